//! The odd moves below x, listed by the shape that they lead to. They are the same in every row.
//!
//! A loop that both reads and writes a table at random is kept apart from writes whose address depends on
//! what it reads. In a single loop, each iteration would wait for the one before.

use crate::engines::cpu::prefetch;
use crate::engines::shapes::{PURE, Shapes};
use crate::error::Result;
use crate::position::Semigroup;
use crate::stop::Stop;
use std::hint::select_unpredictable;
use std::mem::{replace, swap, take};

/// How many cache lines ahead to prefetch, which is enough to cover a trip to memory.
const FETCH_AHEAD: usize = 16;

pub const GROUPS_IN_LINE: usize = 5;

/// The cells in one word of a row whose moves lead to the same cell.
#[derive(Clone, Copy, Default)]
struct Group {
    bits: u64,
    /// The word that holds the cells, counted from the first word of the row that their move leads to.
    word: u32,
    /// The node of the shape that their move leads to.
    target: u32,
}

/// One cache line of groups with the same target. It always holds the same number, so reading it needs no
/// branch.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct DownLine {
    bits: [u64; GROUPS_IN_LINE],
    words: [u32; GROUPS_IN_LINE],
    /// The index of the next line with that target, or 0 if there is none.
    next: u32,
}

const _: () = assert!(size_of::<DownLine>() == 64);

impl DownLine {
    /// The unused places name different words, so that writes to them do not wait for each other.
    const EMPTY: DownLine = DownLine { bits: [0; GROUPS_IN_LINE], words: [0, 1, 2, 3, 4], next: 0 };
}

/// Where a group is stored: 8 times the index of its line, plus its place in that line.
#[derive(Clone, Copy)]
struct GroupPlace(u32);

impl GroupPlace {
    /// The last place of line 0, which belongs to no target. It looks full, so a target's first group
    /// starts a new line.
    const NONE: GroupPlace = GroupPlace(GROUPS_IN_LINE as u32 - 1);

    fn first_of(line: u32) -> Self {
        GroupPlace(8 * line)
    }

    fn line(self) -> u32 {
        self.0 / 8
    }

    fn place(self) -> usize {
        self.0 as usize % 8
    }
}

/// For each shape, the cells in the next f rows that have a move down to it. When threads share a block,
/// each has one of these for its share of the moves.
#[derive(Default)]
pub struct MovesDown {
    /// The first line of each shape's list, or 0 if that is empty, indexed by rank.
    heads: Vec<u32>,
    lists: TargetLists,
    grouper: Grouper,
    /// The lines that `strike` has to read for the current row.
    queue: Vec<u32>,
}

impl MovesDown {
    /// The bytes for each shape that every thread's part takes for its own tables and half-empty lines.
    pub const OWN_BYTES_PER_SHAPE: u64 = 108;

    /// The bytes for each shape that the lists of all parts take together, as measured. Some blocks of a
    /// few thousand shapes take more.
    pub fn bytes_per_shape(half: &Semigroup) -> u64 {
        let (f, m) = (half.frobenius(), u64::from(half.multiplicity()));
        8 + 5 * f / 2 + 10 * f.saturating_sub(250) / m
    }

    /// Lists the moves down by j, j + m, j + 2m, … rows for each j in `first_moves`, where m is the half's
    /// multiplicity.
    ///
    /// The move down by j + m rows leads where the move by j and then the move by m do. So only the first
    /// move of each class is played in every shape. Each later one is played once for each group of the
    /// move before, and those are soon few.
    #[inline(always)]
    pub fn compute(
        &mut self,
        (shapes, m): (&Shapes, u32),
        first_moves: impl Iterator<Item = u32>,
        stop: &Stop,
    ) -> Result<()> {
        let MovesDown { heads, lists, grouper, .. } = self;
        lists.reset(shapes);
        grouper.reset(shapes, m);
        for first in first_moves.take_while(|&j| j <= shapes.frobenius) {
            stop.check()?;
            lists.enter(grouper.first_move((shapes, m), first));
            for _ in (first + m..=shapes.frobenius).step_by(m as usize) {
                lists.enter(grouper.next_move((shapes, m)));
            }
        }
        heads.clear();
        heads.extend(shapes.nodes_by_rank.iter().map(|&node| lists.last[node as usize].line()));
        Ok(())
    }

    /// Marks as N the cells that have a move down to a P cell. `ranks` are the P cells of one row, and
    /// `struck` holds that row and the rows after it.
    #[inline(always)]
    pub fn strike(&mut self, ranks: &[u32], struck: &mut [u64]) {
        let (heads, lines) = (&self.heads[..], &self.lists.lines[..]);
        let queue = at_least(&mut self.queue, lines.len() + FETCH_AHEAD);
        let mut end = 0;
        for &rank in ranks {
            queue[end] = heads[rank as usize];
            end += usize::from(heads[rank as usize] != 0);
        }
        queue[..FETCH_AHEAD].iter().for_each(|&line| prefetch(lines, line as usize));
        let mut at = 0;
        while at < end {
            prefetch(lines, queue[at + FETCH_AHEAD] as usize);
            let DownLine { bits, words, next } = &lines[queue[at] as usize];
            words.iter().zip(bits).for_each(|(&word, bits)| struck[word as usize] |= bits);
            queue[end] = *next;
            (at, end) = (at + 1, end + usize::from(*next != 0));
        }
    }

    #[cfg(test)]
    pub fn bytes(&self) -> usize {
        let Grouper { groups, earlier, merged, .. } = &self.grouper;
        28 * self.heads.len()
            + (size_of::<DownLine>() + 4) * self.lists.lines.len()
            + 16 * (groups.len() + earlier.len())
            + 8 * (merged.len() + self.lists.entries.len())
    }
}

/// Returns the first `count` items, growing the vector if need be. Their values are arbitrary.
#[inline(always)]
fn at_least<T: Clone + Default>(items: &mut Vec<T>, count: usize) -> &mut [T] {
    items.resize(items.len().max(count), T::default());
    &mut items[..count]
}

/// The groups of each target, as linked lists of cache lines.
#[derive(Default)]
struct TargetLists {
    lines: Vec<DownLine>,
    /// The place of the last group entered for each target, indexed by node.
    last: Vec<GroupPlace>,
    /// For each group that is being entered: its place, and the place of the previous group with its
    /// target.
    entries: Vec<(u32, u32)>,
}

impl TargetLists {
    #[inline(always)]
    fn reset(&mut self, shapes: &Shapes) {
        self.lines.clear();
        self.lines.reserve((2 + shapes.frobenius as usize / 24) * shapes.len());
        self.lines.push(DownLine::EMPTY);
        self.last.clear();
        self.last.resize(shapes.len(), GroupPlace::NONE);
    }

    #[inline(always)]
    fn enter(&mut self, groups: &[Group]) {
        let (last, entries) = (&mut self.last[..], at_least(&mut self.entries, groups.len()));
        let mut count = self.lines.len() as u32;
        for (group, entries) in groups.iter().zip(&mut *entries) {
            let last = &mut last[group.target as usize];
            let is_full = last.place() == GROUPS_IN_LINE - 1;
            let entry =
                select_unpredictable(is_full, GroupPlace::first_of(count), GroupPlace(last.0 + 1));
            *entries = (entry.0, replace(last, entry).0);
            count += u32::from(is_full);
        }
        assert!(count < 1 << 29, "a list of moves has outgrown its 32-bit entries, at 32 GiB");
        self.lines.resize(count as usize, DownLine::EMPTY);
        let lines = &mut self.lines[..];
        for (at, (group, &(entry, before))) in groups.iter().zip(&*entries).enumerate() {
            if let Some(&(soon, _)) = entries.get(at + FETCH_AHEAD) {
                prefetch(lines, GroupPlace(soon).line() as usize);
            }
            let (line, place) = (GroupPlace(entry).line() as usize, GroupPlace(entry).place());
            (lines[line].bits[place], lines[line].words[place]) = (group.bits, group.word);
            lines[select_unpredictable(place == 0, line, 0)].next = GroupPlace(before).line();
        }
    }
}

/// Makes one group of the cells in a word that have the same target.
#[derive(Default)]
struct Grouper {
    /// The first `count` of these are the groups of the current move.
    groups: Vec<Group>,
    count: usize,
    /// The groups of the move before, which goes down m rows less.
    earlier: Vec<Group>,
    /// The cells of the current word that lead to each target, indexed by node. All are 0 between words.
    sources: Vec<u64>,
    /// The serial number of the last group made for each target, indexed by node. The numbers start at 1
    /// and run on from one move to the next.
    serials: Vec<u32>,
    next_serial: u32,
    /// For each earlier group: the group that it goes into, and its target.
    merged: Vec<(u32, u32)>,
    /// Where the current first move leads from each node.
    images: Vec<u32>,
    /// Where the move down by m rows leads from each node.
    images_by_m: Vec<u32>,
}

impl Grouper {
    #[inline(always)]
    fn reset(&mut self, shapes: &Shapes, m: u32) {
        shift(shapes, m, &mut self.images_by_m);
        self.sources.resize(shapes.len(), 0);
        self.serials.clear();
        self.serials.resize(shapes.len(), 0);
        self.next_serial = 1;
    }

    /// The groups of the move down by `j` rows, which is m at most.
    #[inline(always)]
    fn first_move(&mut self, (shapes, m): (&Shapes, u32), j: u32) -> &[Group] {
        if j < m {
            shift(shapes, j, &mut self.images);
        }
        let images = if j < m { &self.images[..] } else { &self.images_by_m[..] };
        let (sources, groups) = (&mut self.sources[..], at_least(&mut self.groups, shapes.len()));
        let (first_word, mut count) = (j * shapes.len().div_ceil(64) as u32, 0);
        let mut targets = [PURE; 64];
        for (word, nodes) in (first_word..).zip(shapes.nodes_by_rank.chunks(64)) {
            let (mut firsts, mut bit) = (0, 1u64);
            for (target, &node) in targets.iter_mut().zip(nodes) {
                *target = images[node as usize];
                let sources = &mut sources[*target as usize];
                firsts |= select_unpredictable(*sources == 0, bit, 0);
                *sources |= bit;
                bit <<= 1;
            }
            let start = count;
            count += firsts.count_ones() as usize;
            for group in &mut groups[start..count] {
                let target = targets[firsts.trailing_zeros() as usize % 64];
                *group = Group { bits: take(&mut sources[target as usize]), word, target };
                firsts &= firsts - 1;
            }
        }
        self.count = count;
        &groups[..count]
    }

    /// The groups of the move that goes down m rows further than the previous move.
    #[inline(always)]
    fn next_move(&mut self, (shapes, m): (&Shapes, u32)) -> &[Group] {
        swap(&mut self.groups, &mut self.earlier);
        let (earlier, images) = (&self.earlier[..self.count], &self.images_by_m[..]);
        let (serials, merged) = (&mut self.serials[..], at_least(&mut self.merged, earlier.len()));
        let first = self.next_serial;
        let (mut next, mut first_of_word, mut last_word) = (first, first, 0);
        for (group, merged) in earlier.iter().zip(&mut *merged) {
            let starts_word = replace(&mut last_word, group.word) != group.word;
            first_of_word = select_unpredictable(starts_word, next, first_of_word);
            let target = images[group.target as usize];
            let serial = &mut serials[target as usize];
            let is_new = *serial < first_of_word;
            *serial = select_unpredictable(is_new, next, *serial);
            *merged = (*serial - first, target);
            next += u32::from(is_new);
        }
        (self.next_serial, self.count) = (next, (next - first) as usize);
        let groups = at_least(&mut self.groups, self.count);
        groups.fill(Group::default());
        let further = m * shapes.len().div_ceil(64) as u32;
        for (earlier, &(place, target)) in earlier.iter().zip(&*merged) {
            let group = &mut groups[place as usize];
            *group =
                Group { bits: group.bits | earlier.bits, word: earlier.word + further, target };
        }
        groups
    }
}

/// Where the move down by `j` rows leads from each node.
#[inline(always)]
fn shift(shapes: &Shapes, j: u32, images: &mut Vec<u32>) {
    images.resize(shapes.len(), PURE);
    images[PURE as usize] = shapes.links.adder(j).map_or(PURE, |adder| adder.add_to(PURE));
    shapes.map_into(
        &shapes.links,
        (&shapes.levels, j),
        images,
        &mut vec![(); shapes.len()],
        |(), _| (),
    );
}
