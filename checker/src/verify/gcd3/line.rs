//! Checks one line, given every cell that its moves can lead to outside it.
//!
//! The line of the side (x, I) has the cells with a larger side (y, J), for x < y ≤ 2x. The *height* of
//! that side is y/3, rounded down.

use super::lines::{Chunk, EndedSides, HEIGHTS, Stretch, add_to, advance, at_height};
use super::tables::{Above, LEAST_SOURCES, Tables};
use crate::error::{Error, Result};
use crate::format::lines::{CHUNK_HEIGHTS, Run};
use crate::verify::bits::Bits;
use crate::verify::require;
use std::ops::RangeInclusive;

/// A P cell in an earlier row whose larger side is the side (x, I) of the line under check. The fields
/// describe the cell's smaller side.
#[derive(Clone, Copy)]
pub struct CellBelow {
    pub height: u32,
    pub shape: usize,
}

/// The cells of a line, at one height, that lack one of their own sums. Each is given by its shape J.
struct Unclosed<const W: usize> {
    unclosed: Bits<W>,
    /// The unclosed cells in which naming a missing sum leads to a P cell, and which must therefore be P.
    p_by_sum: Bits<W>,
}

/// The cells of a line that can move to a P cell by way of the gap `gap` of the core.
pub struct ByChild<'a, const W: usize> {
    pub gap: u32,
    pub line: &'a [Stretch<W>],
}

/// The inputs for checking the line of the side (`x`, `shape`).
pub struct LineCheck<'a, const W: usize> {
    pub tables: &'a Tables<W>,
    pub x: u32,
    pub shape: usize,
    /// The heights at which a cell can be P. By the lemma on far moves, all above them are N.
    pub heights: RangeInclusive<u32>,
    /// The P cells that the segment gives for this line.
    pub stated: &'a [Stretch<W>],
    /// The same cells in their encoded form, one run for each stretch of `stated`.
    pub written: &'a [Run<'a>],
    /// The earlier lines of the same row.
    pub same_row: &'a [Vec<Stretch<W>>],
    pub children: &'a [ByChild<'a, W>],
    /// The core's pseudo-Frobenius numbers: the gaps g for which g plus any positive member is a member.
    pub pseudo_frobenius: &'a [u32],
    /// The ended sides in the class of the larger side.
    pub ended: &'a EndedSides<W>,
}

/// The cells that can move, on their larger side, to a P cell met so far. It is a ring that starts
/// at the chunk at hand, and has room for f heights above that.
pub struct Ahead<const W: usize> {
    ring: Vec<Bits<W>>,
    start: usize,
}

impl<const W: usize> Ahead<W> {
    pub fn new(f: u32) -> Self {
        Ahead { ring: vec![Bits::NONE; (f as usize + HEIGHTS).next_power_of_two()], start: 0 }
    }

    #[inline(always)]
    fn add(&mut self, offset: usize, Above { shapes, heights }: &Above<W>) {
        let place = self.start.wrapping_add(offset).wrapping_add(*heights) & (self.ring.len() - 1);
        self.ring[place] |= *shapes;
    }

    /// Takes out the chunk at hand, and goes on to the next.
    #[inline(always)]
    fn take_chunk(&mut self) -> Chunk<W> {
        let (start, length) = (self.start, self.ring.len());
        self.start = (start + HEIGHTS) & (length - 1);
        let chunk = self.ring[start..].first_chunk_mut().expect("the ring is made of whole chunks");
        std::mem::replace(chunk, [Bits::NONE; HEIGHTS])
    }
}

impl<const W: usize> LineCheck<'_, W> {
    /// Checks the line, chunk by chunk. `targets` are the lines that its moves to a child, and its near moves
    /// on the smaller side, lead to. `below` has the P cells of earlier rows that a near move on the larger
    /// side can reach.
    pub fn run(
        &self,
        targets: &mut Vec<&[Stretch<W>]>,
        below: &[CellBelow],
        ahead: &mut Ahead<W>,
    ) -> Result<()> {
        let (first, f) = (*self.heights.start(), self.tables.f);
        let (mut number, last_chunk) = (first / CHUNK_HEIGHTS, self.heights.end() / CHUNK_HEIGHTS);
        let is_inside =
            |it: &Stretch<W>| it.chunks.start >= number && it.chunks.end <= last_chunk + 1;
        require!(self.stated.iter().all(is_inside), "it has a P cell where none can be");
        ahead.ring.fill(Bits::NONE);
        for &CellBelow { height, shape } in below {
            for source in &self.tables.sources[shape] {
                if let Some(heights) =
                    (height as usize + source.heights).checked_sub(first as usize)
                {
                    ahead.add(first as usize % HEIGHTS, &Above { heights, ..*source });
                }
            }
        }
        // The stated chunks from `alike_since` to the one at hand are all alike, and wholly in the line.
        let (mut rest, mut alike_since, mut alike_until) = (self.stated, 0, 0);
        while number <= last_chunk {
            let (stated, until) = advance(&mut rest, number);
            if until != alike_until {
                (alike_since, alike_until) = (number.max(first.div_ceil(CHUNK_HEIGHTS)), until);
            }
            let live = self.ended.next_with_live_side(number).min(until);
            if stated.is_none() && live > number {
                (number..live)
                    .take(ahead.ring.len() / HEIGHTS)
                    .for_each(|_| _ = ahead.take_chunk());
                number = live;
                continue;
            }
            if stated.is_some() {
                self.look_ahead(&self.written[self.stated.len() - rest.len()], ahead)?;
            }
            let mut wins = ahead.take_chunk();
            add_to(&mut wins, self.ended.chunk(number));
            let mut same_until = until;
            targets.retain_mut(|target| {
                let (cells, until) = advance(target, number);
                cells.into_iter().for_each(|cells| add_to(&mut wins, cells));
                same_until = same_until.min(until);
                until != u32::MAX
            });
            self.compare(number, stated.unwrap_or(&[Bits::NONE; HEIGHTS]), &wins)?;
            // By the lemma on repeats, a later chunk with the same inputs needs no check of its own.
            let repeats =
                number >= alike_since + f.div_ceil(CHUNK_HEIGHTS) && self.is_closed(number);
            let limit = same_until.min(last_chunk).min(self.end_of_closed_chunks());
            let next = if repeats { self.ended.same_until(number, limit) } else { 0 };
            number = next.max(number + 1);
        }
        Ok(())
    }

    /// Adds to `ahead` the cells that have a near move on their larger side to a P cell in one chunk of
    /// `run`.
    #[inline(always)]
    fn look_ahead(&self, run: &Run<'_>, ahead: &mut Ahead<W>) -> Result<()> {
        let sources = &self.tables.sources[..];
        run.for_each_cell(
            sources.len() as u32,
            #[inline(always)]
            |offset, shape| {
                let (usual, rare) = sources[shape].split_at(LEAST_SOURCES);
                usual.iter().for_each(|source| ahead.add(offset, source));
                rare.iter().for_each(|source| ahead.add(offset, source));
            },
        )
    }

    /// The first chunk in which a sum within the smaller side may be missing from the larger.
    fn end_of_closed_chunks(&self) -> u32 {
        (2 * self.x / 3).saturating_sub(self.tables.f) / CHUNK_HEIGHTS
    }

    /// Whether every cell of a chunk is sure to be closed. Before `end_of_closed_chunks`, a sum can be
    /// missing only if y ≤ 3f.
    fn is_closed(&self, number: u32) -> bool {
        let is_high = self.x.max(3 * number * CHUNK_HEIGHTS) > 3 * self.tables.f;
        is_high && number < self.end_of_closed_chunks()
    }

    /// Rejects the chunk unless its `stated` P cells are just those that the rules give. `wins` are its cells
    /// that have a move to a P cell.
    #[inline(always)]
    fn compare(&self, number: u32, stated: &Chunk<W>, wins: &Chunk<W>) -> Result<()> {
        let (base, is_closed) = (number * CHUNK_HEIGHTS, self.is_closed(number));
        for offset in 0..HEIGHTS {
            let (height, mut expected) = (base + offset as u32, self.tables.all & !wins[offset]);
            if !self.heights.contains(&height) {
                expected = Bits::NONE;
            } else if !is_closed {
                let Unclosed { unclosed, p_by_sum } = self.unclosed(height, stated[offset]);
                expected = expected & !unclosed | p_by_sum;
            }
            if !expected.is_same(&stated[offset]) {
                return Err(self.fault(height, stated[offset], expected));
            }
        }
        Ok(())
    }

    #[cold]
    fn fault(&self, height: u32, stated: Bits<W>, expected: Bits<W>) -> Error {
        let shape = (stated & !expected | expected & !stated).least();
        let (given, truth) = if stated.contains(shape) { ('P', 'N') } else { ('N', 'P') };
        let y = 3 * height + 3 - self.x % 3;
        Error::Rejected(format!(
            "its cell with {y} and shape {shape} is given as {given}, but is {truth}"
        ))
    }

    /// Finds the cells at a height that lack one of their sums. `stated` are the P cells that the segment
    /// gives at that height. Using them is not circular, since a sum leads only to an earlier one.
    fn unclosed(&self, height: u32, stated: Bits<W>) -> Unclosed<W> {
        let Self { tables, x, shape, .. } = *self;
        let y = 3 * height + 3 - x % 3;
        let (mut unclosed, mut p_by_sum) = (Bits::NONE, Bits::NONE);

        // A sum 2x + 3n within the smaller side is y + 3(depth + n).
        let depth = (2 * x - y) / 3;
        let is_sum = |n: u32| tables.doubles_holding[n as usize].contains(shape as u32);
        for n in (depth..=tables.f).filter(|n| is_sum(n - depth)) {
            unclosed |= tables.all & !tables.holding(n);
        }
        for target in stated.members().take_while(|_| depth <= tables.f) {
            // A side that moves to the target and lacks one of its generators does so by that generator.
            for &n in &tables.shapes.generators[target as usize] {
                if n >= depth && is_sum(n - depth) {
                    p_by_sum |= tables.sources[target as usize][0].shapes & !tables.holding(n);
                }
            }
        }
        if y > 3 * tables.f {
            return Unclosed { unclosed, p_by_sum };
        }

        // A sum 2y + 3n within the larger side is x + 3((2y − x)/3 + n).
        for gap in tables.shapes.last_gaps(shape) {
            if let Some(n) = gap.checked_sub((2 * y - x) / 3) {
                let (lacking, target) =
                    (tables.doubles_holding[n as usize], tables.shapes.after(shape, gap));
                unclosed |= lacking;
                p_by_sum |= lacking & at_height(&self.same_row[target], height);
            }
        }
        // A sum of the two sides is 3((x + y)/3 + n).
        for &gap in self.pseudo_frobenius {
            if let Some(n) = gap.checked_sub((x + y) / 3) {
                let rests =
                    tables.shapes.generators[shape].iter().filter_map(|it| n.checked_sub(*it));
                let lacking = rests.fold(Bits::NONE, |all, rest| all | tables.holding(rest));
                let child = self.children.iter().find(|child| child.gap == gap);
                unclosed |= lacking;
                p_by_sum |=
                    lacking & child.map_or(Bits::NONE, |child| at_height(child.line, height));
            }
        }
        Unclosed { unclosed, p_by_sum }
    }
}
