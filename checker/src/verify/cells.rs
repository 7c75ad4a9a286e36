//! Reads a block's cells, by row or by shape.

use super::bits::Bits;
use super::{block_name, name, require, too_large};
use crate::error::Result;
use crate::format::name::{Engine, SegmentName};
use crate::format::segment::{Rows, Segment, SegmentSource, Tail, segment_of_row};
use std::ops::Range;

/// How many rows a band has.
pub const BAND: u32 = 128;

/// Some of one shape's cells in a *band* of 128 consecutive rows, each as its offset in the band.
pub type Band = Bits<2>;

/// A set of cells in consecutive bands, indexed by band and then by shape.
pub type Cells = Vec<Vec<Band>>;

/// Reads segment `index` of a block, and rejects the result if the source returns any other segment.
pub fn fetch(
    source: &dyn SegmentSource,
    engine: Engine,
    core: &[u32],
    index: u32,
) -> Result<Segment> {
    let segment = source.segment(engine, core, index)?;
    let is_it = segment.head.name() == SegmentName::new(engine, core, index);
    require!(is_it, "another segment stands for segment {index} of {}", block_name(engine, core));
    Ok(segment)
}

/// The P cells of a segment, if unpacking them takes at most `memory` bytes.
pub fn unpack(segment: &Segment, memory: u64) -> Result<Rows> {
    let head = &segment.head;
    let size = zstd::zstd_safe::get_frame_content_size(&segment.packed_rows).ok().flatten();
    // A size that the rows cannot have is for `Segment::unpack` to reject.
    let possible = head.rows().len() as u64 * (u64::from(head.shapes) + 5);
    let need = 5 * size.filter(|&size| size <= possible).unwrap_or(0);
    if need > memory {
        return Err(too_large(
            &format!("the cells of the half {}", name(&head.core)),
            need,
            memory,
        ));
    }
    segment.unpack()
}

/// Reads the rows of one gcd-2 block, as far as they are known.
pub struct RowReader<'a> {
    pub source: &'a dyn SegmentSource,
    pub memory: u64,
    pub half: &'a [u32],
    pub shapes: usize,
    /// The rows from this one on follow from `tail`.
    pub horizon: u32,
    pub tail: Tail,
    /// The segments read so far.
    pub loaded: Vec<LoadedSegment>,
}

/// The unpacked P cells of a segment, with the numbers of its rows.
pub struct LoadedSegment {
    pub rows: Range<u32>,
    pub cells: Rows,
}

impl RowReader<'_> {
    /// The places of a row's P cells. A dead row has none, and one beyond an open block's horizon is
    /// an error.
    pub fn row(&mut self, row: u32) -> Result<&[u32]> {
        let Some(row) = stored_row(row, self.horizon, self.tail)? else { return Ok(&[]) };
        let place = self.loaded.iter().position(|segment| segment.rows.contains(&row));
        let place = place.unwrap_or(self.loaded.len());
        if place == self.loaded.len() {
            self.load(row)?;
        }
        let LoadedSegment { rows, cells } = &self.loaded[place];
        Ok(cells.row((row - rows.start) as usize))
    }

    /// The P cells of some whole bands.
    pub fn cells(&mut self, rows: Range<u32>) -> Result<Cells> {
        let band = |first: u32| {
            let mut band = vec![Band::NONE; self.shapes];
            for offset in 0..BAND {
                self.row(first + offset)?.iter().for_each(|&at| band[at as usize].insert(offset));
            }
            Ok(band)
        };
        rows.step_by(BAND as usize).map(band).collect()
    }

    fn load(&mut self, row: u32) -> Result<()> {
        let segment = fetch(self.source, Engine::Gcd2, self.half, segment_of_row(row))?;
        let (stated, shapes, half) = (segment.head.shapes, self.shapes, || name(self.half));
        require!(
            stated as usize == shapes,
            "the half {} has {shapes} shapes, not {stated}",
            half()
        );
        require!(segment.head.rows().contains(&row), "the half {} lacks row {row}", half());
        self.loaded.push(LoadedSegment {
            rows: segment.head.rows(),
            cells: unpack(&segment, self.memory)?,
        });
        Ok(())
    }
}

/// The row below `horizon` that equals `row`, or `None` if the block is dead there. Nothing is known
/// beyond the horizon of an open block, so that is an error.
pub fn stored_row(row: u32, horizon: u32, tail: Tail) -> Result<Option<u32>> {
    let stored = match tail {
        Tail::Dead { preperiod } if row >= preperiod => return Ok(None),
        Tail::Periodic { preperiod, period } if row >= horizon => {
            row.checked_sub(preperiod).and_then(|n| n.checked_rem(period)).map(|n| preperiod + n)
        }
        Tail::Open | Tail::Dead { .. } | Tail::Periodic { .. } => Some(row),
    };
    require!(stored.is_some_and(|row| row < horizon), "row {row} is beyond the checked rows");
    Ok(stored)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_beyond_the_horizon_is_known_only_from_a_tail_that_covers_it() {
        let row_300 = |tail| stored_row(300, 256, tail).ok();
        assert_eq!(row_300(Tail::Open), None);
        assert_eq!(row_300(Tail::Dead { preperiod: 301 }), None);
        assert_eq!(row_300(Tail::Periodic { preperiod: 5, period: 0 }), None);
        assert_eq!(row_300(Tail::Dead { preperiod: 200 }), Some(None));
        assert_eq!(row_300(Tail::Periodic { preperiod: 5, period: 10 }), Some(Some(10)));
        assert_eq!(stored_row(255, 256, Tail::Open).ok(), Some(Some(255)));
    }
}
