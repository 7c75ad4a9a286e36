//! The sides of one class that a far move has ended, so that none of their later cells is P.

use super::masks::{Chunk, Mask};
use super::rows::Line;
use crate::format::lines::{CHUNK_HEIGHTS, LineWriter};

pub struct Ended<const W: usize> {
    first_chunk: u32,
    /// The ended sides in each chunk from `first_chunk` on. No side beyond the last of these is ended.
    chunks: Vec<Chunk<W>>,
    /// For each of those chunks, whether all its sides are ended.
    is_full: Vec<bool>,
    all: Mask<W>,
}

impl<const W: usize> Ended<W> {
    /// Starts with no side ended. Sides below `first_chunk` will not be recorded.
    pub fn new(first_chunk: u32, all: Mask<W>) -> Self {
        Ended { first_chunk, chunks: vec![], is_full: vec![], all }
    }

    /// Ends the larger side of each P cell in `line`, up to `last_height`.
    pub fn add(&mut self, line: Line<'_, W>, last_height: u32) {
        let chunks = self.first_chunk..last_height / CHUNK_HEIGHTS + 1;
        for (run, cells) in line.runs.iter().zip(line.chunks) {
            for number in run.start.max(chunks.start)..run.end.min(chunks.end) {
                let place = (number - self.first_chunk) as usize;
                if place >= self.chunks.len() {
                    self.chunks.resize(place + 1, Chunk::NONE);
                    self.is_full.resize(place + 1, false);
                }
                let heights = self.chunks[place].0.iter_mut().zip(&cells.0);
                let last_offset = (last_height - number * CHUNK_HEIGHTS) as usize;
                heights.take(last_offset + 1).for_each(|(ended, &new)| *ended |= new);
                self.is_full[place] = self.chunks[place].0.iter().all(|&it| it == self.all);
            }
        }
    }

    #[inline(always)]
    pub fn chunk(&self, number: u32) -> &Chunk<W> {
        self.chunks.get((number - self.first_chunk) as usize).unwrap_or(&Chunk::NONE)
    }

    #[inline(always)]
    pub fn contains(&self, height: u32, shape: usize) -> bool {
        self.chunk(height / CHUNK_HEIGHTS).0[(height % CHUNK_HEIGHTS) as usize].contains(shape)
    }

    /// The first chunk from `number` on that has a side which is not ended.
    #[inline(always)]
    pub fn next_live_chunk(&self, number: u32) -> u32 {
        let later = self.is_full.get((number - self.first_chunk) as usize..).unwrap_or_default();
        number + later.iter().take_while(|&&is_full| is_full).count() as u32
    }

    /// The first chunk after `number` that differs from it, or `end` if that comes first.
    pub fn same_until(&self, number: u32, end: u32) -> u32 {
        let listed_end = self.first_chunk + self.chunks.len() as u32;
        let mut later = number + 1..end.min(listed_end + 1);
        later.find(|&later| self.chunk(later) != self.chunk(number)).unwrap_or(end)
    }

    /// Writes the sides from `first_height` on, as a line of `row`.
    pub fn write(&self, row: u32, first_height: u32, shapes: usize, writer: &mut LineWriter) {
        writer.begin_line(row);
        for (number, chunk) in (self.first_chunk..).zip(&self.chunks) {
            let mut places = vec![];
            for (offset, ended) in chunk.0.iter().enumerate() {
                if number * CHUNK_HEIGHTS + offset as u32 >= first_height {
                    ended.for_each(|shape| places.push((offset * shapes + shape) as u16));
                }
            }
            writer.push_chunk(number, &places);
        }
        writer.end_line();
    }
}
