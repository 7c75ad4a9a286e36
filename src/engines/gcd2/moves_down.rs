//! The odd moves below x, listed by the shape that they lead to. They are the same in every row.
//!
//! A loop that both reads and writes a table at random is kept apart from writes whose address depends on
//! what it reads. Together, each turn would wait for the one before.

use crate::engines::cpu::prefetch;
use crate::engines::shapes::{PURE, Shapes};
use crate::error::Result;
use crate::position::Semigroup;
use crate::stop::Stop;
use std::hint::select_unpredictable;
use std::mem::{replace, swap, take};

/// In lines: enough to cover a trip to memory.
const FETCH_AHEAD: usize = 16;

pub const GROUPS_IN_LINE: usize = 5;

/// Cells in one word of a row, whose moves lead to one cell.
#[derive(Clone, Copy, Default)]
struct Group {
    bits: u64,
    /// Counted from the first word of the row that their move leads to.
    word: u32,
    target: u32,
}

/// Groups with one target. A fixed count of them needs no branch.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line {
    bits: [u64; GROUPS_IN_LINE],
    words: [u32; GROUPS_IN_LINE],
    /// The line with more of them, or 0.
    next: u32,
}

const _: () = assert!(size_of::<Line>() == 64);

impl Line {
    /// Spare entries name different words, so that their writes do not wait for each other.
    const EMPTY: Line = Line { bits: [0; GROUPS_IN_LINE], words: [0, 1, 2, 3, 4], next: 0 };
}

/// A place for a group.
#[derive(Clone, Copy)]
struct Entry(u32);

impl Entry {
    /// The last of line 0, which is no target's.
    const NONE: Entry = Entry(GROUPS_IN_LINE as u32 - 1);

    fn first_of(line: u32) -> Self {
        Entry(8 * line)
    }

    fn line(self) -> u32 {
        self.0 / 8
    }

    fn place(self) -> usize {
        self.0 as usize % 8
    }
}

/// For each shape, the cells in the next f rows that have one of some moves down to it.
#[derive(Default)]
pub struct MovesDown {
    /// By rank, the first of its lines, or 0.
    heads: Vec<u32>,
    lists: Lists,
    grouper: Grouper,
    /// The lines that are due in a row.
    queue: Vec<u32>,
}

impl MovesDown {
    /// For each shape, what each part of a list takes for its tables and its half-empty lines.
    pub const OWN_BYTES_PER_SHAPE: u64 = 108;

    /// The bytes for each shape in all parts together, as measured. Some blocks of a few thousand shapes take more.
    pub fn bytes_per_shape(half: &Semigroup) -> u64 {
        let (f, m) = (half.frobenius(), u64::from(half.multiplicity()));
        8 + 5 * f / 2 + 10 * f.saturating_sub(250) / m
    }

    /// Lists the moves down by each of `first_moves` rows, and by any multiple of m more.
    ///
    /// The move down by j + m rows leads where that by j does, and then that by m. So only the first
    /// move of each class is played in every shape, and each later one in the groups of the one
    /// before, which soon are few.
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

    /// Marks as N the cells with a move down to one of `ranks`, in the row that `struck` starts with.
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
            let Line { bits, words, next } = &lines[queue[at] as usize];
            words.iter().zip(bits).for_each(|(&word, bits)| struck[word as usize] |= bits);
            queue[end] = *next;
            (at, end) = (at + 1, end + usize::from(*next != 0));
        }
    }

    #[cfg(test)]
    pub fn bytes(&self) -> usize {
        let Grouper { groups, earlier, merged, .. } = &self.grouper;
        28 * self.heads.len()
            + (size_of::<Line>() + 4) * self.lists.lines.len()
            + 16 * (groups.len() + earlier.len())
            + 8 * (merged.len() + self.lists.entries.len())
    }
}

/// Room for so many items, whose values do not matter.
#[inline(always)]
fn at_least<T: Clone + Default>(items: &mut Vec<T>, count: usize) -> &mut [T] {
    items.resize(items.len().max(count), T::default());
    &mut items[..count]
}

#[derive(Default)]
struct Lists {
    lines: Vec<Line>,
    /// By node.
    last: Vec<Entry>,
    /// For each group that is being entered: its entry, and that of the one before it with its target.
    entries: Vec<(u32, u32)>,
}

impl Lists {
    #[inline(always)]
    fn reset(&mut self, shapes: &Shapes) {
        self.lines.clear();
        self.lines.reserve((2 + shapes.frobenius as usize / 24) * shapes.len());
        self.lines.push(Line::EMPTY);
        self.last.clear();
        self.last.resize(shapes.len(), Entry::NONE);
    }

    #[inline(always)]
    fn enter(&mut self, groups: &[Group]) {
        let (last, entries) = (&mut self.last[..], at_least(&mut self.entries, groups.len()));
        let mut count = self.lines.len() as u32;
        for (group, entries) in groups.iter().zip(&mut *entries) {
            let last = &mut last[group.target as usize];
            let is_full = last.place() == GROUPS_IN_LINE - 1;
            let entry = select_unpredictable(is_full, Entry::first_of(count), Entry(last.0 + 1));
            *entries = (entry.0, replace(last, entry).0);
            count += u32::from(is_full);
        }
        assert!(count < 1 << 29, "a list of moves has outgrown its 32-bit entries, at 32 GiB");
        self.lines.resize(count as usize, Line::EMPTY);
        let lines = &mut self.lines[..];
        for (at, (group, &(entry, before))) in groups.iter().zip(&*entries).enumerate() {
            if let Some(&(soon, _)) = entries.get(at + FETCH_AHEAD) {
                prefetch(lines, Entry(soon).line() as usize);
            }
            let (line, place) = (Entry(entry).line() as usize, Entry(entry).place());
            (lines[line].bits[place], lines[line].words[place]) = (group.bits, group.word);
            lines[select_unpredictable(place == 0, line, 0)].next = Entry(before).line();
        }
    }
}

/// Makes one group of the cells in a word that have the same target.
#[derive(Default)]
struct Grouper {
    /// The first `count` are those of the move at hand.
    groups: Vec<Group>,
    count: usize,
    earlier: Vec<Group>,
    /// By node: the cells of one word that lead to it. Between words, none.
    sources: Vec<u64>,
    /// By node: the last group with that target, counted over all moves from 1 on.
    serials: Vec<u32>,
    next_serial: u32,
    /// For each earlier group: the group that it goes into, and its target.
    merged: Vec<(u32, u32)>,
    images: Vec<u32>,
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

    /// The groups of the move down by m rows more than the last.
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
