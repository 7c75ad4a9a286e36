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
    /// The runs read so far, each with the place of its cells in [`Child::mapped`] once they are there.
    runs: Vec<(Run<'a>, Option<u32>)>,
}

pub struct Child<'a, const W: usize> {
    /// The parent's move to it, over 3.
    pub gap: u32,
    /// For each shape of the parent, its shape in the child.
    images: Vec<u32>,
    /// For each shape of the child, the parent's shapes that become it.
    preimages: Vec<Mask<W>>,
    later_lines: Lines<'a>,
    /// The child has no P cell from this row on.
    end_row: u32,
    /// The lines of the row at hand, by the child's shapes.
    lines: Vec<ChildLine<'a>>,
    mapped: Vec<Chunk<W>>,
}

impl<'a, const W: usize> Child<'a, W> {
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
        Child { gap, images, preimages, later_lines, end_row, lines, mapped: vec![] }
    }

    /// Goes on to row `x`, which must be the next that has lines. False if the child is dead there.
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

    /// The cells of the parent's line with this `shape` that can move to a P cell of the child, in the chunk
    /// `number`; and the first later chunk that may differ. `cursor` is how many runs are known to lie lower.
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
