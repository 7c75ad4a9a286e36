//! A child's P cells, as the cells of its parent that can move to them.
//!
//! Several lines of the parent lead to one line of the child, and most of them end early. So each run of
//! the child is put into the parent's shapes once, and only when a line asks for it.

use super::masks::{Chunk, Mask};
use crate::engines::shapes::RankedShapes;
use crate::error::Result;
use crate::format::lines::{Lines, Run, Runs};

#[derive(Default)]
struct ChildLine<'a> {
    unread: Runs<'a>,
    /// The runs read so far, each with the place of its cells in [`ChildReader::mapped`] once they are there.
    runs: Vec<(Run<'a>, Option<u32>)>,
}

pub struct ChildReader<'a, const W: usize> {
    /// The gap that the child adds to the parent's core. The move that leads to the child is three times
    /// this.
    pub gap: u32,
    /// For each shape of the parent, its shape in the child.
    images: Vec<u32>,
    /// For each shape of the child, the parent's shapes that become it.
    preimages: Vec<Mask<W>>,
    /// The child's stored lines after the current row.
    later_lines: Lines<'a>,
    /// The child has no P cell from this row on.
    end_row: u32,
    /// The child's lines in the current row, indexed by the child's shape.
    lines: Vec<ChildLine<'a>>,
    /// The chunks of the current row's runs that have been put into the parent's shapes.
    mapped: Vec<Chunk<W>>,
}

impl<'a, const W: usize> ChildReader<'a, W> {
    pub fn new(
        gap: u32,
        parent: &RankedShapes,
        shapes: &RankedShapes,
        later_lines: Lines<'a>,
        end_row: u32,
    ) -> Self {
        let image = |shape| shapes.rank_of(parent.generators(shape).iter().copied());
        let images = Vec::from_iter((0..parent.len()).map(image));
        let mut preimages = vec![Mask::NONE; shapes.len()];
        images.iter().enumerate().for_each(|(shape, &it)| preimages[it as usize].insert(shape));
        let lines = (0..shapes.len()).map(|_| ChildLine::default()).collect();
        ChildReader { gap, images, preimages, later_lines, end_row, lines, mapped: vec![] }
    }

    /// Goes on to row `x`, which must be the next row that has lines. Returns false if the child is dead
    /// there.
    #[inline(always)]
    pub fn begin_row(&mut self, x: u32) -> Result<bool> {
        if x >= self.end_row {
            return Ok(false);
        }
        self.mapped.clear();
        for line in &mut self.lines {
            line.unread = self.later_lines.next_line(x)?;
            line.runs.clear();
        }
        Ok(true)
    }

    /// Returns the cells in chunk `number` of the parent's line with this `shape` that can move to a P cell
    /// of the child, and the number of the first later chunk that may differ.
    ///
    /// `cursor` counts the runs known to lie below the chunk. The caller keeps it from one chunk to the
    /// next.
    #[inline(always)]
    pub fn chunk(
        &mut self,
        shape: usize,
        number: u32,
        cursor: &mut usize,
    ) -> Result<(Option<&Chunk<W>>, u32)> {
        let line = &mut self.lines[self.images[shape] as usize];
        loop {
            if *cursor == line.runs.len() {
                let Some(run) = line.unread.next_run()? else { return Ok((None, u32::MAX)) };
                line.runs.push((run, None));
            }
            if line.runs[*cursor].0.chunks.end > number {
                break;
            }
            *cursor += 1;
        }
        let (run, place) = &mut line.runs[*cursor];
        if run.chunks.start > number {
            return Ok((None, run.chunks.start));
        }
        let place = match *place {
            Some(place) => place as usize,
            None => {
                let next = *place.insert(self.mapped.len() as u32) as usize;
                self.mapped.push(Chunk::NONE);
                let (chunk, preimages) = (&mut self.mapped[next], &self.preimages[..]);
                run.for_each_cell(
                    preimages.len() as u32,
                    #[inline(always)]
                    |height, shape| chunk.0[height] |= preimages[shape],
                )?;
                next
            }
        };
        Ok((Some(&self.mapped[place]), run.chunks.end))
    }
}
