//! The odd moves below x, listed by the shape that they lead to. They are the same in every row.

use super::cpu::prefetch;
use super::shapes::{PURE, Shapes};
use crate::error::Result;
use crate::position::Semigroup;
use crate::stop::Stop;
use std::hint::select_unpredictable;
use std::ops::Range;

/// In groups, and in cells: enough to cover a trip to memory.
const FETCH_AHEAD: usize = 16;

/// Beyond this Frobenius number each class is grouped twice, to count it and to list it, which more
/// than halves the memory.
const LARGEST_GROUPED_ONCE: u32 = 127;

/// Cells in one word of a row, whose moves lead to one cell.
#[derive(Clone, Copy, Default)]
#[repr(C, packed(4))]
struct Cells {
    bits: u64,
    /// Counted from the first word of the row that their move leads to.
    word: u32,
}

#[derive(Clone, Copy, Default)]
struct Group {
    cells: Cells,
    target: u32,
}

/// For each shape, the cells in the next f rows that have one of some moves down to it.
#[derive(Default)]
pub struct MovesDown {
    /// By rank, a range of `cells`.
    starts: Vec<u32>,
    cells: Vec<Cells>,
    /// By node: the next place in its range.
    places: Vec<u32>,
    grouper: Grouper,
    spans: Vec<Range<u32>>,
}

impl MovesDown {
    /// The bytes for each shape, as measured. Some blocks of a few thousand shapes take more.
    pub fn bytes_per_shape(half: &Semigroup) -> u64 {
        let (f, m) = (half.frobenius(), u64::from(half.multiplicity()));
        match f <= LARGEST_GROUPED_ONCE.into() {
            true => 16 + 11 * f / 2,
            false => 3 * f + 10 * f.saturating_sub(250) / m,
        }
    }

    /// Lists the moves down by each of `first_moves` rows, and by any multiple of m more.
    #[inline(always)]
    pub fn compute(
        &mut self,
        (shapes, m): (&Shapes, u32),
        first_moves: impl Iterator<Item = u32>,
        stop: &Stop,
    ) -> Result<()> {
        let MovesDown { starts, cells, places, grouper, .. } = self;
        let first_moves = Vec::from_iter(first_moves.take_while(|&j| j <= shapes.frobenius));
        let is_grouped_once = shapes.frobenius <= LARGEST_GROUPED_ONCE;
        let rounds = first_moves.chunks(if is_grouped_once { m as usize } else { 1 });
        shift(shapes, m, &mut grouper.images_by_m);
        places.clear();
        places.resize(shapes.len(), 0);
        for moves in rounds.clone() {
            grouper.group((shapes, m), moves, stop)?;
            grouper.groups().iter().for_each(|group| places[group.target as usize] += 1);
        }
        starts.clear();
        let mut end = 0;
        starts.extend(shapes.nodes_by_rank.iter().map(|&node| {
            let start = end;
            end += std::mem::replace(&mut places[node as usize], start);
            start
        }));
        starts.push(end);
        cells.resize(end as usize, Cells::default());
        for moves in rounds {
            if !is_grouped_once {
                grouper.group((shapes, m), moves, stop)?;
            }
            let groups = grouper.groups();
            for (at, group) in groups.iter().enumerate() {
                if let Some(soon) = groups.get(at + FETCH_AHEAD) {
                    prefetch(cells, places[soon.target as usize] as usize);
                }
                let place = &mut places[group.target as usize];
                cells[*place as usize] = group.cells;
                *place += 1;
            }
        }
        Ok(())
    }

    /// Marks as N the cells with a move down to one of `ranks`, in the row that `struck` starts with.
    #[inline(always)]
    pub fn strike(&mut self, ranks: &[u32], struck: &mut [u64]) {
        let MovesDown { starts, cells, spans, .. } = self;
        spans.clear();
        spans.extend(ranks.iter().map(|&rank| starts[rank as usize]..starts[rank as usize + 1]));
        // Many shapes are the target of no move down.
        let mut kept = 0;
        for at in 0..spans.len() {
            spans[kept] = spans[at].clone();
            kept += usize::from(!spans[at].is_empty());
        }
        for (at, span) in spans[..kept].iter().enumerate() {
            if let Some(soon) = spans.get(at + FETCH_AHEAD / 2) {
                prefetch(cells, soon.start as usize);
                prefetch(cells, soon.end as usize);
            }
            for &Cells { bits, word } in &cells[span.start as usize..span.end as usize] {
                struck[word as usize] |= bits;
            }
        }
    }

    #[cfg(test)]
    pub fn bytes(&self) -> usize {
        20 * self.places.len()
            + size_of_val(&self.cells[..])
            + size_of_val(&self.grouper.groups[..])
    }
}

#[derive(Default)]
struct Grouper {
    /// Those before `count`, but for the first.
    groups: Vec<Group>,
    count: usize,
    /// By node: the last group with that target.
    places: Vec<u32>,
    images: Vec<u32>,
    images_by_m: Vec<u32>,
}

impl Grouper {
    fn groups(&self) -> &[Group] {
        &self.groups[1..self.count]
    }

    /// The move down by j + m rows leads where that by j does, and then that by m. So only the first
    /// move of each class is played in every shape, and each later one in the groups of the one
    /// before, which soon are few.
    #[inline(always)]
    fn group(
        &mut self,
        (shapes, m): (&Shapes, u32),
        first_moves: &[u32],
        stop: &Stop,
    ) -> Result<()> {
        let Grouper { groups, count, places, images, images_by_m } = self;
        places.clear();
        places.resize(shapes.len(), 0);
        let stride = shapes.len().div_ceil(64) as u32;
        let mut merger = Merger { places, count: 1, first_of_word: 1 };
        for &first in first_moves {
            stop.check()?;
            if first < m {
                shift(shapes, first, images);
            }
            let images = if first < m { &images[..] } else { &images_by_m[..] };
            let mut start = merger.count;
            groups.resize(groups.len().max(start + shapes.len()), Group::default());
            for (word, nodes) in (first * stride..).zip(shapes.nodes_by_rank.chunks(64)) {
                merger.first_of_word = merger.count;
                for (bit, &node) in nodes.iter().enumerate() {
                    merger.add(groups, Cells { bits: 1 << bit, word }, images[node as usize]);
                }
            }
            for _ in (first + m..=shapes.frobenius).step_by(m as usize) {
                let (end, mut last_word) = (merger.count, 0);
                groups.resize(groups.len().max(2 * end - start), Group::default());
                for before in start..end {
                    let Group { cells: Cells { bits, word }, target } = groups[before];
                    let is_first = std::mem::replace(&mut last_word, word) != word;
                    merger.first_of_word =
                        select_unpredictable(is_first, merger.count, merger.first_of_word);
                    let cells = Cells { bits, word: word + m * stride };
                    merger.add(groups, cells, images_by_m[target as usize]);
                }
                start = end;
            }
        }
        *count = merger.count;
        Ok(())
    }
}

/// Where the move down by `j` rows leads from each node.
#[inline(always)]
fn shift(shapes: &Shapes, j: u32, images: &mut Vec<u32>) {
    images.resize(shapes.len(), PURE);
    let root = shapes.links.adder(j).map_or(PURE, |adder| adder.add_to(PURE));
    shapes.map_into(&shapes.links, (root, j), images, drop);
}

/// Makes one group of the cells in a word that have the same target.
struct Merger<'a> {
    places: &'a mut [u32],
    count: usize,
    first_of_word: usize,
}

impl Merger<'_> {
    #[inline(always)]
    fn add(&mut self, groups: &mut [Group], Cells { bits, word }: Cells, target: u32) {
        let last = &mut self.places[target as usize];
        let is_new = (*last as usize) < self.first_of_word;
        let place = select_unpredictable(is_new, self.count, *last as usize);
        (*last, self.count) = (place as u32, self.count + usize::from(is_new));
        let bits = bits | select_unpredictable(is_new, 0, groups[place].cells.bits);
        groups[place] = Group { cells: Cells { bits, word }, target };
    }
}
