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
    held: (Range<u32>, Rows),
}

impl<'a> RowReader<'a> {
    pub fn new(source: &'a dyn SegmentSource, half: &'a [u32]) -> Self {
        RowReader {
            source,
            half,
            summary: source.summary(Engine::Gcd2, half),
            held: Default::default(),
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
            // The last period built, which for a short period lies in one segment.
            Tail::Periodic { period, .. } if row >= horizon && (1..=horizon).contains(&period) => {
                horizon - period + (row - horizon) % period
            }
            _ => row,
        };
        if !self.held.0.contains(&row) {
            self.fetch(row)?;
        }
        Ok(self.held.1.row((row - self.held.0.start) as usize))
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
        self.held = (rows, segment.unpack()?);
        Ok(())
    }
}
