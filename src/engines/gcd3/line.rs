//! Decides the cells of one line, a chunk at a time from its lowest height.
//!
//! Moves to a child, and moves on the line's own side, lead to the same height of a finished line. So they
//! are gathered for a whole chunk at once. Moves on the larger side stay in the line, so each P cell
//! strikes the later cells that can move to it.

use super::children::ChildReader;
use super::closure::Closure;
use super::ended::Ended;
use super::masks::{Chunk, HEIGHTS, Mask};
use super::moves::SideMoves;
use super::rows::{GrowingLine, Line, Window};
use super::struck::Struck;
use crate::error::Result;
use crate::format::lines::{CHUNK_HEIGHTS, LineWriter};

/// A P cell of an earlier row whose larger side is the smaller side of some line, so that the line's first
/// cells can move to it. The fields describe the P cell's smaller side.
#[derive(Clone, Copy)]
pub struct CellBelow {
    pub height: u32,
    pub shape: u32,
}

/// What deciding a line changes, kept from one line to the next.
pub struct LineWorkspace<'a, const W: usize> {
    /// The children that are alive in the current row.
    pub children: Vec<ChildReader<'a, W>>,
    /// The children that the current line may still read: each one's index in `children`, and its cursor
    /// for [`ChildReader::chunk`].
    pub child_cursors: Vec<(usize, usize)>,
    pub struck: Struck<W>,
    /// A buffer for the places of one chunk's P cells, in the form that the writer takes.
    pub places: Vec<u16>,
    pub found: GrowingLine<W>,
    pub writer: LineWriter,
}

/// Decides the line of the side (`x`, `shape`). It borrows the tables and earlier rows that this needs.
pub struct LineSweep<'a, const W: usize> {
    pub x: u32,
    pub shape: usize,
    /// No cell above this height is P. It falls when the line finds a P cell whose larger side is pure.
    pub last_height: u32,
    pub moves: &'a SideMoves<W>,
    pub closure: &'a Closure<'a, W>,
    pub window: &'a Window<W>,
    /// The ended sides in the class of the larger side.
    pub ended: &'a Ended<W>,
}

/// The extra facts about a chunk near either end of a line, where cells can be unclosed.
struct Edge<const W: usize> {
    /// The cells that are closed.
    closed: Chunk<W>,
    /// The unclosed cells that are already known to be P.
    forced: Chunk<W>,
}

/// The height of the least number above `x` in the other class.
pub fn first_height(x: u32) -> u32 {
    (x + 1) / 3
}

impl<'a, const W: usize> LineSweep<'a, W> {
    /// Puts the line's P cells into the workspace's `found` and `writer`.
    #[inline(always)]
    pub fn run(mut self, below: &[CellBelow], work: &mut LineWorkspace<'_, W>) -> Result<()> {
        let (first, f) = (first_height(self.x), self.moves.frobenius);
        let mut number = first / CHUNK_HEIGHTS;
        self.strike_from_below(below, &mut work.struck);
        let mut earlier = self.earlier_lines();
        work.child_cursors.clear();
        work.child_cursors.extend((0..work.children.len()).map(|child| (child, 0)));
        // `repeats` counts the consecutive whole, closed chunks whose P cells were those of `previous`.
        let (mut previous, mut repeats) = (Chunk::NONE, 0);
        loop {
            let live = self.ended.next_live_chunk(number);
            if live * CHUNK_HEIGHTS > self.last_height {
                return Ok(());
            } else if live > number {
                work.struck.advance(live - number);
                (number, repeats) = (live, 0);
            }
            let (mut lost, mut same_until) = (*self.ended.chunk(number), 0);
            let is_at_edge = !self.closed_chunks().contains(&number);
            let edge = if is_at_edge { Some(self.edge(number, &mut work.children)?) } else { None };
            // In the first rows most chunks have no closed cell, and so no move to follow.
            if edge.as_ref().is_none_or(|edge| !edge.closed.is_empty()) {
                same_until = add_earlier_lines(&mut earlier, number, &mut lost)
                    .min(self.add_children(work, number, &mut lost)?);
            }
            let found = match &edge {
                None => self.decide(number, &lost, None, work),
                Some(edge) => self.decide(number, &lost, Some(edge), work),
            };
            work.struck.advance(1);
            let is_empty = found.is_empty();
            if !is_empty {
                work.found.push(number..number + 1, &found);
            }
            let is_plain = !is_at_edge && number * CHUNK_HEIGHTS >= first;
            repeats = if !is_plain {
                0
            } else if found == previous {
                repeats + 1
            } else {
                1
            };
            (previous, number) = (found, number + 1);
            // The strikes ahead are now what they were a chunk ago, so the line repeats while its inputs do.
            if repeats > f.div_ceil(CHUNK_HEIGHTS) {
                let end = self.closed_chunks().end.min(self.last_height / CHUNK_HEIGHTS);
                let end = self.ended.same_until(number - 1, same_until.min(end));
                if end > number {
                    work.writer.repeat_until(end);
                    if !is_empty {
                        work.found.repeat_until(end);
                    }
                    number = end;
                }
            }
        }
    }

    /// The height of 2x, where the line ends.
    #[inline(always)]
    fn top(&self) -> u32 {
        2 * self.x / 3
    }

    /// The chunks in which every cell of the line is closed.
    #[inline(always)]
    fn closed_chunks(&self) -> std::ops::Range<u32> {
        let f = self.moves.frobenius;
        let start = if self.x > 3 * f { 0 } else { f / CHUNK_HEIGHTS + 1 };
        start..self.top().saturating_sub(f) / CHUNK_HEIGHTS
    }

    #[inline(always)]
    fn strike_from_below(&mut self, below: &[CellBelow], struck: &mut Struck<W>) {
        let first = first_height(self.x);
        struck.clear();
        for &CellBelow { height, shape } in below {
            for strike in self.moves.strikes_above(shape as usize) {
                if let Some(above_first) =
                    (height as usize + strike.rise).checked_sub(first as usize)
                {
                    *struck.ahead().at(first as usize % HEIGHTS + above_first) |= strike.shapes;
                }
            }
            if shape as usize == self.moves.pure() {
                self.last_height = self.last_height.min(height + self.moves.frobenius);
            }
        }
    }

    /// The earlier lines that this line's own side can reach by a near move, leaving out those with no P
    /// cell.
    #[inline(always)]
    fn earlier_lines(&self) -> Vec<Line<'a, W>> {
        let targets = &self.moves.targets[self.shape];
        let mut lines = Vec::with_capacity(targets.len());
        for target in targets.iter().take_while(|target| 3 * target.drop < self.x) {
            let line = self.window.row(self.x - 3 * target.drop).line(target.shape as usize);
            if !line.runs.is_empty() {
                lines.push(line);
            }
        }
        lines
    }

    /// Adds to `lost` the cells of chunk `number` that can move to a child's P cell. Returns the first
    /// later chunk that may differ.
    #[inline(always)]
    fn add_children(
        &self,
        LineWorkspace { children, child_cursors, .. }: &mut LineWorkspace<'_, W>,
        number: u32,
        lost: &mut Chunk<W>,
    ) -> Result<u32> {
        let (mut same_until, mut place) = (u32::MAX, 0);
        while let Some((child, cursor)) = child_cursors.get_mut(place) {
            let (cells, end) = children[*child].chunk(self.shape, number, cursor)?;
            if let Some(cells) = cells {
                lost.add(cells);
            }
            same_until = same_until.min(end);
            if end == u32::MAX { _ = child_cursors.swap_remove(place) } else { place += 1 }
        }
        Ok(same_until)
    }

    /// The heights of a chunk that lie in the line, as offsets.
    #[inline(always)]
    fn offsets(&self, number: u32) -> std::ops::Range<usize> {
        let base = number * CHUNK_HEIGHTS;
        let end = (self.last_height + 1 - base).min(CHUNK_HEIGHTS);
        first_height(self.x).saturating_sub(base) as usize..end as usize
    }

    /// Puts the P cells of a chunk into the writer, and returns them. A closed cell is P unless it is
    /// `lost` or struck. An unclosed cell is P exactly when one of its missing sums leads to a P cell.
    #[inline(always)]
    fn decide(
        &mut self,
        number: u32,
        lost: &Chunk<W>,
        edge: Option<&Edge<W>>,
        LineWorkspace { struck, places, writer, .. }: &mut LineWorkspace<'_, W>,
    ) -> Chunk<W> {
        // With all of these in local variables, the loop over the cells reads nothing else from memory.
        let (moves, strikes, all) = (self.moves, &self.moves.strikes[..], self.moves.all);
        let (mut struck, places, mut count) = (struck.ahead(), &mut places[..], 0);
        let (mut offsets, mut found) = (self.offsets(number), Chunk::NONE);
        while let Some(offset) = offsets.next() {
            let height = number * CHUNK_HEIGHTS + offset as u32;
            let closed = edge.map_or(all, |edge| edge.closed.0[offset]);
            let forced = edge.map_or(Mask::NONE, |edge| edge.forced.0[offset]);
            let mut open = closed & !(lost.0[offset] | *struck.at(offset)) | forced;
            let mut last_found = usize::MAX;
            for word in 0..W {
                let (mut rest, mut found_word) = (open.0[word], 0);
                while rest != 0 {
                    let shape = 64 * word + rest.trailing_zeros() as usize;
                    let (strikes, bit) = (&strikes[shape], rest & rest.wrapping_neg());
                    if edge.is_none() {
                        rest &= !strikes.level.0[word];
                        open = open & !strikes.level;
                    } else {
                        let lacking =
                            self.closure.lacking_a_sum_of(shape, self.shape, self.top() - height);
                        open = open & !(strikes.level & closed) | strikes.level & lacking;
                        open.0[word] &= !bit;
                        rest = open.0[word];
                    }
                    struck.strike_above(offset, strikes, &moves.rare_strikes);
                    places[count] = (offset * moves.count + shape) as u16;
                    (count, found_word, last_found) = (count + 1, found_word | bit, shape);
                }
                found.0[offset].0[word] = found_word;
            }
            // A P cell whose larger side is pure ends the line f heights later, which can be in this chunk.
            if last_found == moves.pure() {
                self.last_height = self.last_height.min(height + moves.frobenius);
                offsets.end = self.offsets(number).end;
            }
        }
        writer.push_chunk(number, &places[..count]);
        found
    }

    /// Works out which cells of chunk `number` are closed, and which of the others a child or an earlier
    /// line of this row shows to be P.
    #[inline(always)]
    fn edge(&self, number: u32, children: &mut [ChildReader<'_, W>]) -> Result<Edge<W>> {
        let LineSweep { x, shape, closure, .. } = *self;
        let height = |offset: usize| number * CHUNK_HEIGHTS + offset as u32;
        let y = |offset: usize| 3 * height(offset) + 3 - x % 3;
        let mut edge = Edge { closed: Chunk::NONE, forced: Chunk::NONE };
        for offset in self.offsets(number) {
            edge.closed.0[offset] = closure.holding_all_sums(shape, self.top() - height(offset));
        }
        if number >= self.closed_chunks().start {
            return Ok(edge);
        }
        let mut reopen = |offset: usize, unclosed: Mask<W>, targets: Option<&Chunk<W>>| {
            edge.closed.0[offset] = edge.closed.0[offset] & !unclosed;
            edge.forced.0[offset] |= targets.map_or(Mask::NONE, |it| it.0[offset] & unclosed);
        };
        let least_sum = (x + y(self.offsets(number).start)) / 3;
        for &gap in closure.pseudo_frobenius.iter().filter(|&&gap| gap >= least_sum) {
            let child = children.iter_mut().find(|child| child.gap == gap);
            let targets = child.map(|it| it.chunk(shape, number, &mut 0)).transpose()?;
            for offset in self.offsets(number) {
                if let Some(rest) = gap.checked_sub((x + y(offset)) / 3) {
                    reopen(
                        offset,
                        closure.whose_sum_holds(shape, rest),
                        targets.and_then(|it| it.0),
                    );
                }
            }
        }
        for gain in &closure.gains[shape] {
            let targets = self.window.row(x).line(gain.shape).chunk(number);
            for offset in self.offsets(number) {
                if let Some(rest) = gain.number.checked_sub((2 * y(offset) - x) / 3) {
                    reopen(offset, closure.whose_double_holds(rest), targets);
                }
            }
        }
        Ok(edge)
    }
}

/// Adds chunk `number` of each of `lines` to `lost`, and drops their runs below it. Returns the first later
/// chunk that may differ.
#[inline(always)]
fn add_earlier_lines<const W: usize>(
    lines: &mut Vec<Line<'_, W>>,
    number: u32,
    lost: &mut Chunk<W>,
) -> u32 {
    let (mut same_until, mut place) = (u32::MAX, 0);
    while let Some(line) = lines.get_mut(place) {
        while line.runs.first().is_some_and(|run| run.end <= number) {
            *line = Line { runs: &line.runs[1..], chunks: &line.chunks[1..] };
        }
        let Some(run) = line.runs.first() else {
            lines.swap_remove(place);
            continue;
        };
        if run.start <= number {
            lost.add(&line.chunks[0]);
        }
        same_until = same_until.min(if run.start <= number { run.end } else { run.start });
        place += 1;
    }
    same_until
}
