//! Lines in memory, and the rows that a block must remember to go on.

use super::masks::{Chunk, Mask};
use super::moves::SideMoves;
use crate::error::Result;
use crate::format::lines::{CHUNK_HEIGHTS, Runs};
use std::ops::Range;

/// The P cells of a line, as runs of equal chunks. The two lists go in step, by ascending height.
#[derive(Clone, Copy)]
pub struct Line<'a, const W: usize> {
    pub runs: &'a [Range<u32>],
    pub chunks: &'a [Chunk<W>],
}

impl<'a, const W: usize> Line<'a, W> {
    #[inline(always)]
    pub fn chunk(self, number: u32) -> Option<&'a Chunk<W>> {
        let place = self.runs.partition_point(|run| run.end <= number);
        self.runs.get(place).filter(|run| run.start <= number).map(|_| &self.chunks[place])
    }

    #[inline(always)]
    pub fn at_height(self, height: u32) -> Mask<W> {
        let chunk = self.chunk(height / CHUNK_HEIGHTS);
        chunk.map_or(Mask::NONE, |chunk| chunk.0[(height % CHUNK_HEIGHTS) as usize])
    }
}

/// A line that grows upward.
#[derive(Default)]
pub struct GrowingLine<const W: usize> {
    runs: Vec<Range<u32>>,
    chunks: Vec<Chunk<W>>,
}

impl<const W: usize> GrowingLine<W> {
    #[inline(always)]
    pub fn line(&self) -> Line<'_, W> {
        Line { runs: &self.runs, chunks: &self.chunks }
    }

    #[inline(always)]
    pub fn push(&mut self, run: Range<u32>, chunk: &Chunk<W>) {
        self.runs.push(run);
        self.chunks.push(*chunk);
    }

    /// Repeats the last chunk up to the chunk `end`.
    pub fn repeat_until(&mut self, end: u32) {
        self.runs.last_mut().into_iter().for_each(|run| run.end = end);
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.runs.clear();
        self.chunks.clear();
    }

    /// Replaces the line's contents with the stored `runs`.
    #[inline(always)]
    pub fn read(&mut self, mut runs: Runs<'_>, shapes: usize) -> Result<()> {
        self.clear();
        while let Some(run) = runs.next_run()? {
            let mut chunk = Chunk::NONE;
            run.for_each_cell(shapes as u32, |height, shape| chunk.0[height].insert(shape))?;
            self.push(run.chunks, &chunk);
        }
        Ok(())
    }

    /// Adds the *margin* of a line of row `x`: the cells beyond its end, as far as later lines can move to
    /// them. Each has the value of the cell that the move 2x leads to.
    #[inline(always)]
    pub fn add_margin(&mut self, x: u32, moves: &SideMoves<W>) {
        let (top, f) = (2 * x / 3, moves.frobenius as usize);
        if self.runs.last().is_none_or(|run| run.end <= top / CHUNK_HEIGHTS) {
            return;
        }
        let (at_top, mut margin) = (self.line().at_height(top), vec![Mask::NONE; 2 * f + 2]);
        at_top.for_each(|shape| {
            moves.strikes_above(shape).for_each(|strike| margin[strike.rise] |= strike.shapes);
        });
        if at_top.contains(moves.pure()) {
            margin[f + 1..].fill(moves.all);
        }
        for (height, shapes) in (top..).zip(margin).filter(|(_, shapes)| !shapes.is_empty()) {
            self.chunk_alone(height / CHUNK_HEIGHTS).0[(height % CHUNK_HEIGHTS) as usize] = shapes;
        }
    }

    /// Makes this chunk, which is the last or a later one, a run of its own.
    fn chunk_alone(&mut self, number: u32) -> &mut Chunk<W> {
        let last = self.runs.len() - 1;
        if self.runs[last].end <= number {
            self.push(number..number + 1, &Chunk::NONE);
        } else if self.runs[last].start < number {
            self.runs[last].end = number;
            self.push(number..number + 1, &self.chunks[last].clone());
        }
        self.chunks.last_mut().expect("it has the chunk")
    }
}

/// The lines of one row, by shape, each with its margin.
#[derive(Default)]
pub struct Row<const W: usize> {
    /// For each line, where its runs end in `lines`, which holds those of all the lines one after another.
    ends: Vec<u32>,
    lines: GrowingLine<W>,
}

impl<const W: usize> Row<W> {
    /// A line that has not been added is empty.
    #[inline(always)]
    pub fn line(&self, shape: usize) -> Line<'_, W> {
        let end = self.ends.get(shape).map_or(0, |&end| end as usize);
        let start = if shape == 0 || end == 0 { 0 } else { self.ends[shape - 1] as usize };
        Line { runs: &self.lines.runs[start..end], chunks: &self.lines.chunks[start..end] }
    }

    #[inline(always)]
    pub fn push(&mut self, line: Line<'_, W>) {
        self.lines.runs.extend_from_slice(line.runs);
        self.lines.chunks.extend_from_slice(line.chunks);
        self.ends.push(self.lines.runs.len() as u32);
    }
}

/// The current row and the 3f rows before it, which are all that a near move can reach.
pub struct Window<const W: usize> {
    /// Each row is at its number modulo the length, which is a power of two.
    rows: Vec<Row<W>>,
    reach: u32,
}

impl<const W: usize> Window<W> {
    pub fn new(frobenius: u32) -> Self {
        let length = (3 * frobenius as usize + 4).next_power_of_two();
        Window { rows: (0..length).map(|_| Row::default()).collect(), reach: 3 * frobenius }
    }

    #[inline(always)]
    pub fn row(&self, x: u32) -> &Row<W> {
        &self.rows[x as usize & (self.rows.len() - 1)]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, x: u32) -> &mut Row<W> {
        let place = x as usize & (self.rows.len() - 1);
        &mut self.rows[place]
    }

    /// Starts an empty row `x`. It reuses the memory of the row in its class modulo 3 that has just gone
    /// out of reach.
    pub fn begin_row(&mut self, x: u32) {
        let spent = x.checked_sub(self.reach + 3).map(|spent| std::mem::take(self.row_mut(spent)));
        let mut row = spent.unwrap_or_default();
        row.ends.clear();
        row.lines.clear();
        *self.row_mut(x) = row;
    }
}
