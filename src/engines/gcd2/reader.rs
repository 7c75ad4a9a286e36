//! Reads a block row by row, with one segment in memory at a time.

use crate::error::{Error, Result};
use crate::format::name::Engine;
use crate::format::segment::{
    BlockSummary, Rows, SegmentSource, Tail, rows_of_segment, segment_of_row,
};
use std::ops::Range;

pub struct RowReader<'a> {
    source: &'a dyn SegmentSource,
    half: &'a [u32],
    summary: BlockSummary,
    /// The rows of the segment that is in memory, and their P cells.
    held_range: Range<u32>,
    held_rows: Rows,
}

impl<'a> RowReader<'a> {
    pub fn new(source: &'a dyn SegmentSource, half: &'a [u32]) -> Self {
        RowReader {
            source,
            half,
            summary: source.summary(Engine::Gcd2, half),
            held_range: 0..0,
            held_rows: Rows::default(),
        }
    }

    pub fn summary(&self) -> &BlockSummary {
        &self.summary
    }

    /// The ranks of the P cells in a row that the block covers.
    #[inline]
    pub fn row(&mut self, row: u32) -> Result<&[u32]> {
        let horizon = self.summary.horizon();
        let row = match self.summary.tail {
            Tail::Dead { preperiod } if row >= preperiod => return Ok(&[]),
            // Read from the last period that was built, which lies in one segment if the period is short.
            Tail::Periodic { period, .. } if row >= horizon && (1..=horizon).contains(&period) => {
                horizon - period + (row - horizon) % period
            }
            _ => row,
        };
        if !self.held_range.contains(&row) {
            self.fetch(row)?;
        }
        Ok(self.held_rows.row((row - self.held_range.start) as usize))
    }

    #[cold]
    fn fetch(&mut self, row: u32) -> Result<()> {
        let index = segment_of_row(row);
        let segment = self.source.segment(Engine::Gcd2, self.half, index)?;
        let rows = segment.head.rows();
        if !rows.contains(&row) || segment.head.shapes != self.summary.shapes {
            return Err(Error::Rejected(format!(
                "rows {:?} of the half {:?} do not match the rest of the block",
                rows_of_segment(index),
                self.half
            )));
        }
        self.held_rows = segment.unpack()?;
        self.held_range = rows;
        Ok(())
    }
}
