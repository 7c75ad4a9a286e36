//! The cells of a segment of a gcd-3 block, as bytes. docs/proof-format.md has the layout.
//!
//! A *line* is a set of pairs of a *height* and a shape. Eight consecutive heights are a *chunk*, and a
//! line is written as *runs* of equal chunks, so that a long pattern takes no more room than a short one.

use super::{malformed, varint};
use crate::error::Result;
use std::ops::Range;

pub const CHUNK_HEIGHTS: u32 = 8;

/// The most shapes that a gcd-3 block may have. A block's P cells grow with the square of its count of
/// shapes, and a segment of a larger block would not fit a record.
pub const MAX_SHAPES: u32 = 4096;

/// The last move in each of the first segments. Each later segment covers [`LATER_MOVES`] more moves.
const FIRST_ENDS: [u32; 10] = [50, 100, 150, 200, 300, 400, 500, 600, 800, 1000];
const LATER_MOVES: u32 = 250;

/// This byte stands for 255 N cells. Any other byte b stands for b N cells and then one P cell.
const SKIP: u8 = u8::MAX;

/// The rows of segment `index`. The row of a move is the move itself.
pub fn rows_of_segment(index: u32) -> Range<u32> {
    let last = FIRST_ENDS.len() as u32 - 1;
    let end = |index: u32| {
        let later = index.saturating_sub(last).saturating_mul(LATER_MOVES);
        later.saturating_add(FIRST_ENDS[index.min(last) as usize] + 1)
    };
    index.checked_sub(1).map_or(0, end)..end(index)
}

pub fn segment_of_row(row: u32) -> u32 {
    let last = FIRST_ENDS.len() - 1;
    let early = FIRST_ENDS[..last].partition_point(|&end| end < row) as u32;
    early + row.saturating_sub(FIRST_ENDS[last]).div_ceil(LATER_MOVES)
}

/// The chunk from which the runs of a line in this row are counted.
pub fn first_chunk(row: u32) -> u32 {
    row / 3 / CHUNK_HEIGHTS
}

/// The lines of a segment that have not been read yet.
#[derive(Clone, Copy)]
pub struct Lines<'a>(pub &'a [u8]);

impl<'a> Lines<'a> {
    #[inline(always)]
    pub fn next_line(&mut self, row: u32) -> Result<Runs<'a>> {
        Ok(Runs { rest: counted_bytes(&mut self.0)?, next_chunk: first_chunk(row) })
    }
}

/// Takes a length off the front of `bytes`, and then that many bytes, which it returns.
#[inline(always)]
fn counted_bytes<'a>(bytes: &mut &'a [u8]) -> Result<&'a [u8]> {
    let length = varint::read(bytes)? as usize;
    bytes.split_off(..length).ok_or_else(|| malformed("a line is cut short"))
}

/// The runs of one line that have not been read yet. They come by ascending height.
#[derive(Clone, Copy, Default)]
pub struct Runs<'a> {
    rest: &'a [u8],
    next_chunk: u32,
}

impl<'a> Runs<'a> {
    #[inline(always)]
    pub fn next_run(&mut self) -> Result<Option<Run<'a>>> {
        if self.rest.is_empty() {
            return Ok(None);
        }
        let start = self.next_chunk.saturating_add(varint::read(&mut self.rest)?);
        let end = start.saturating_add(varint::read(&mut self.rest)?);
        if end == start || end > u32::MAX / 3 / CHUNK_HEIGHTS {
            return Err(malformed("a run has no chunks, or lies beyond all heights"));
        }
        let cells = counted_bytes(&mut self.rest)?;
        if cells.last().is_none_or(|&last| last == SKIP) {
            return Err(malformed("a run does not end in a P cell"));
        }
        self.next_chunk = end;
        Ok(Some(Run { chunks: start..end, cells }))
    }
}

/// Consecutive chunks of a line that all have the same P cells.
#[derive(Clone)]
pub struct Run<'a> {
    pub chunks: Range<u32>,
    cells: &'a [u8],
}

impl Run<'_> {
    /// Calls `visit` on the P cells that each chunk of the run has, in order, with the cell's height in the
    /// chunk and its shape. `shapes` is the block's count of shapes, from 1 to [`MAX_SHAPES`].
    #[inline(always)]
    pub fn for_each_cell(&self, shapes: u32, mut visit: impl FnMut(usize, usize)) -> Result<()> {
        let (shapes, mut next) = (u64::from(shapes), 0u64);
        // For numbers this small, multiplying by this and shifting is an exact division by `shapes`.
        let reciprocal = u64::from(u32::MAX / shapes as u32) + 1;
        for &byte in self.cells {
            let place = next.wrapping_add(byte.into());
            if place >= shapes * u64::from(CHUNK_HEIGHTS) {
                return Err(malformed("a cell lies beyond its chunk"));
            }
            next = place;
            if byte != SKIP {
                let height = place.wrapping_mul(reciprocal) >> 32;
                visit(height as usize, place.wrapping_sub(height.wrapping_mul(shapes)) as usize);
                next = place.wrapping_add(1);
            }
        }
        Ok(())
    }
}

/// Writes lines in their canonical form, which has no empty run, and no two equal runs side by side.
#[derive(Default)]
pub struct LineWriter {
    /// The bytes of the chunk that is being added.
    cells: Vec<u8>,
    /// The latest run, which the next chunk may extend.
    run: Range<u32>,
    run_cells: Vec<u8>,
    /// The current line's finished runs, encoded.
    line: Vec<u8>,
    /// The chunk at which those runs end.
    line_end: u32,
    /// The finished lines, encoded.
    lines: Vec<u8>,
}

impl LineWriter {
    pub fn begin_line(&mut self, row: u32) {
        self.line_end = first_chunk(row);
    }

    /// Adds the chunk `number`, whose P cells have these ascending places. The *place* of a cell is its
    /// height in the chunk times the count of shapes, plus its shape.
    #[inline(always)]
    pub fn push_chunk(&mut self, number: u32, places: &[u16]) {
        let gap = |place: u16, previous: u16| place.wrapping_sub(previous).wrapping_sub(1);
        let later = places.iter().zip(places.get(1..).unwrap_or_default());
        let later = later.map(|(&previous, &place)| gap(place, previous));
        let gaps = places.first().copied().into_iter().chain(later);
        self.cells.clear();
        if gaps.clone().fold(0, u16::max) < SKIP.into() {
            self.cells.extend(gaps.map(|gap| gap as u8));
        } else {
            for gap in gaps {
                self.cells.extend(std::iter::repeat_n(SKIP, (gap / u16::from(SKIP)).into()));
                self.cells.push((gap % u16::from(SKIP)) as u8);
            }
        }
        if number == self.run.end && self.cells == self.run_cells {
            self.run.end = number + 1;
        } else {
            self.end_run();
            std::mem::swap(&mut self.run_cells, &mut self.cells);
            self.run = number..number + 1;
        }
    }

    /// Repeats the latest chunk up to the chunk `end`.
    pub fn repeat_until(&mut self, end: u32) {
        self.run.end = end;
    }

    #[inline]
    fn end_run(&mut self) {
        if !self.run_cells.is_empty() {
            varint::write(&mut self.line, self.run.start - self.line_end);
            varint::write(&mut self.line, self.run.end - self.run.start);
            varint::write(&mut self.line, self.run_cells.len() as u32);
            self.line.append(&mut self.run_cells);
            self.line_end = self.run.end;
        }
    }

    pub fn end_line(&mut self) {
        self.end_run();
        varint::write(&mut self.lines, self.line.len() as u32);
        self.lines.append(&mut self.line);
    }

    /// All the lines, as one zstd frame.
    pub fn pack(&self) -> Vec<u8> {
        pack(&self.lines)
    }
}

/// Compresses encoded lines into one zstd frame.
///
/// The level used only shortens what repeats. Most cells are as good as random, and coding them by frequency
/// would take a fifth of the time to save a sixth of the room.
pub fn pack(lines: &[u8]) -> Vec<u8> {
    const LEVEL: i32 = -5;
    super::compress_at_level(lines, LEVEL)
}

/// The unpacked size that the zstd frame states, or 0 if it states none.
pub fn unpacked_size(packed: &[u8]) -> u64 {
    zstd::zstd_safe::get_frame_content_size(packed).ok().flatten().unwrap_or(0)
}

pub fn unpack(packed: &[u8]) -> Result<Vec<u8>> {
    super::decompress(packed, u32::MAX.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn segments_tile_the_moves_and_end_at_round_numbers() {
        for index in 0..40 {
            let rows = rows_of_segment(index);
            assert_eq!(rows.end, rows_of_segment(index + 1).start);
            assert_eq!([segment_of_row(rows.start), segment_of_row(rows.end - 1)], [index; 2]);
        }
        assert_eq!([0, 1, 9, 10].map(rows_of_segment), [0..51, 51..101, 801..1001, 1001..1251]);
        assert_eq!(rows_of_segment(segment_of_row(100_000)).end, 100_001);
    }

    #[test]
    fn every_cell_of_a_chunk_is_read_back_and_equal_chunks_share_a_run() {
        for shapes in [1, 2, 3, 255, 256, 1000, MAX_SHAPES - 1, MAX_SHAPES] {
            for step in [1, 7, 255, 256, 600] {
                let places = (0..8 * shapes as usize).rev().step_by(step).rev();
                let mut writer = LineWriter::default();
                writer.begin_line(100);
                for chunk in [6, 7] {
                    writer.push_chunk(chunk, &Vec::from_iter(places.clone().map(|it| it as u16)));
                }
                writer.end_line();
                let bytes = unpack(&writer.pack()).unwrap();
                let (mut runs, mut read) = (Lines(&bytes).next_line(100).unwrap(), vec![]);
                let run = runs.next_run().unwrap().unwrap();
                run.for_each_cell(shapes, |height, shape| read.push((height, shape))).unwrap();
                let count = shapes as usize;
                assert!(read.into_iter().eq(places.map(|place| (place / count, place % count))));
                assert!(run.chunks == (6..8) && runs.next_run().unwrap().is_none());
            }
        }
    }
}
