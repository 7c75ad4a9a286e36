//! Reads lines into memory, as sets of shapes for each height.

use super::tables::Tables;
use crate::error::Result;
use crate::format::lines::{CHUNK_HEIGHTS, Run, Runs};
use crate::verify::bits::Bits;
use crate::verify::require;
use std::ops::Range;

pub const HEIGHTS: usize = CHUNK_HEIGHTS as usize;

/// A set of shapes for each of the heights of one chunk.
pub type Chunk<const W: usize> = [Bits<W>; HEIGHTS];

#[inline(always)]
pub fn add_to<const W: usize>(chunk: &mut Chunk<W>, other: &Chunk<W>) {
    chunk.iter_mut().zip(other).for_each(|(own, &other)| *own |= other);
}

/// Consecutive chunks that are all alike.
#[derive(Clone)]
pub struct Stretch<const W: usize> {
    pub cells: Chunk<W>,
    pub chunks: Range<u32>,
}

/// The P cells of a line, by ascending height.
pub type Line<const W: usize> = Vec<Stretch<W>>;

/// Drops the stretches below the chunk `number`. Returns that chunk's cells if it has any, and the first
/// later chunk that may differ from it.
#[inline(always)]
pub fn advance<'a, const W: usize>(
    line: &mut &'a [Stretch<W>],
    number: u32,
) -> (Option<&'a Chunk<W>>, u32) {
    while let [first, rest @ ..] = *line {
        if first.chunks.start > number {
            return (None, first.chunks.start);
        } else if first.chunks.end > number {
            return (Some(&first.cells), first.chunks.end);
        }
        *line = rest;
    }
    (None, u32::MAX)
}

pub fn at_height<const W: usize>(line: &[Stretch<W>], height: u32) -> Bits<W> {
    let number = height / CHUNK_HEIGHTS;
    let mut rest = &line[line.partition_point(|stretch| stretch.chunks.end <= number)..];
    advance(&mut rest, number).0.map_or(Bits::NONE, |cells| cells[height as usize % HEIGHTS])
}

/// Reads a whole line of the block under check, and rejects any run beyond the chunk of `last_height`.
/// `written` is filled with the encoded runs, one for each stretch of the result.
pub fn read_own<'a, const W: usize>(
    mut runs: Runs<'a>,
    shapes: usize,
    last_height: u32,
    written: &mut Vec<Run<'a>>,
) -> Result<Line<W>> {
    written.clear();
    while let Some(run) = runs.next_run()? {
        require!(run.chunks.end - 1 <= last_height / CHUNK_HEIGHTS, "a line runs past its end");
        written.push(run);
    }
    let mut line = Vec::with_capacity(written.len());
    for run in written.iter() {
        line.push(Stretch { cells: [Bits::NONE; HEIGHTS], chunks: run.chunks.clone() });
        let cells = &mut line.last_mut().expect("it was just added").cells;
        run.for_each_cell(shapes as u32, |height, shape| cells[height].insert(shape as u32))?;
    }
    Ok(line)
}

/// Adds the cells with y > 2x to a checked line of row `x`, as far as a move that is not far can reach
/// them. Each has the value of its target under the move 2x.
pub fn add_cells_beyond<const W: usize>(line: &mut Line<W>, x: u32, tables: &Tables<W>) {
    let (top, f) = (2 * x / 3, tables.f as usize);
    let at_top = at_height(line, top);
    if at_top == Bits::NONE {
        return;
    }
    let mut beyond = vec![Bits::NONE; 2 * f + 1];
    for source in at_top.members().flat_map(|shape| &tables.sources[shape as usize]) {
        beyond[source.heights] |= source.shapes;
    }
    if at_top.contains(tables.pure() as u32) {
        beyond[f + 1..].fill(tables.all);
    }
    // The chunk of the top is the line's last, and becomes a stretch of its own.
    let (number, last) = (top / CHUNK_HEIGHTS, line.len() - 1);
    if line[last].chunks.start < number {
        line.push(Stretch { chunks: number..number + 1, ..line[last] });
        line[last].chunks.end = number;
    }
    for (height, shapes) in (top..).zip(beyond).skip(1) {
        let number = height / CHUNK_HEIGHTS;
        if height.is_multiple_of(CHUNK_HEIGHTS) {
            line.push(Stretch { cells: [Bits::NONE; HEIGHTS], chunks: number..number + 1 });
        }
        line.last_mut().expect("it has a P cell").cells[height as usize % HEIGHTS] = shapes;
    }
}

/// A line of a child, in the parent's shapes. It is read only as far as it is needed.
#[derive(Default)]
pub struct ChildLine<'a, const W: usize> {
    pub unread: Runs<'a>,
    pub line: Line<W>,
}

impl<const W: usize> ChildLine<'_, W> {
    /// Reads on until the chunk `number` is passed or the line ends. `sources` has, for each shape of the
    /// child, the parent's shapes that the move to the child takes to it.
    pub fn read_through(&mut self, number: u32, sources: &[Bits<W>]) -> Result<()> {
        while self.line.last().is_none_or(|last| last.chunks.end <= number)
            && let Some(run) = self.unread.next_run()?
        {
            self.line.push(Stretch { cells: [Bits::NONE; HEIGHTS], chunks: run.chunks.clone() });
            let cells = &mut self.line.last_mut().expect("it was just added").cells;
            run.for_each_cell(sources.len() as u32, |height, shape| {
                cells[height] |= sources[shape]
            })?;
        }
        Ok(())
    }
}

/// The sides of one class that a far move has ended, from some chunk on.
pub struct EndedSides<const W: usize> {
    first_chunk: u32,
    /// The ended sides in each chunk from `first_chunk` on. No side is ended beyond the last of these chunks.
    chunks: Vec<Chunk<W>>,
    /// For each entry of `chunks`, whether all of its sides are ended.
    is_all_ended: Vec<bool>,
}

impl<const W: usize> EndedSides<W> {
    pub fn from_chunk(first_chunk: u32) -> Self {
        EndedSides { first_chunk, chunks: vec![], is_all_ended: vec![] }
    }

    /// Ends the sides of a line that are at these heights.
    pub fn add(&mut self, line: &[Stretch<W>], heights: Range<u32>, all: Bits<W>) {
        for Stretch { cells, chunks } in line {
            for number in chunks.start.max(self.first_chunk)..chunks.end {
                let place = (number - self.first_chunk) as usize;
                self.chunks.resize(self.chunks.len().max(place + 1), [Bits::NONE; HEIGHTS]);
                self.is_all_ended.resize(self.chunks.len(), false);
                let own = self.chunks[place].iter_mut().zip(cells).zip(number * CHUNK_HEIGHTS..);
                own.filter(|(_, height)| heights.contains(height))
                    .for_each(|((own, &new), _)| *own |= new);
                self.is_all_ended[place] = self.chunks[place] == [all; HEIGHTS];
            }
        }
    }

    pub fn chunk(&self, number: u32) -> &Chunk<W> {
        self.chunks.get((number - self.first_chunk) as usize).unwrap_or(&[Bits::NONE; HEIGHTS])
    }

    pub fn at_height(&self, height: u32) -> Bits<W> {
        self.chunk(height / CHUNK_HEIGHTS)[height as usize % HEIGHTS]
    }

    /// A chunk from which on no side is ended.
    pub fn end(&self) -> u32 {
        self.first_chunk + self.chunks.len() as u32
    }

    /// The first chunk from `number` on in which some side is not ended.
    pub fn next_with_live_side(&self, number: u32) -> u32 {
        let later = self.is_all_ended.iter().skip((number - self.first_chunk) as usize);
        number + later.take_while(|&&is_all_ended| is_all_ended).count() as u32
    }

    /// The first chunk after `number` that differs from it, or `limit` if that is less.
    pub fn same_until(&self, number: u32, limit: u32) -> u32 {
        let mut later = number + 1..limit.min(self.end() + 1);
        later.find(|&later| self.chunk(later) != self.chunk(number)).unwrap_or(limit)
    }
}
