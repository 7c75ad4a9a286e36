//! The gcd-3 tablebase: every finite position with given multiples of 3, solved a row at a time.
//!
//! docs/mathematics.md defines sides, cells, lines and rows. The *height* of a side is a third of its least
//! member. This module builds one segment at a time. What to build is the campaign's business.

pub mod cells;
mod children;
mod closure;
pub mod cost;
mod ended;
mod line;
mod masks;
mod moves;
mod rows;
mod struck;
mod sweep;

use super::cpu::vectorised;
use super::shapes::RankedShapes;
use crate::error::{Error, Result};
use crate::format::lines::{self, Lines, MAX_SHAPES, rows_of_segment, segment_of_row};
use crate::format::name::Engine;
use crate::format::segment::{Segment, SegmentHead, SegmentSource, Tail};
use crate::pool::Pool;
use crate::position::{Position, Semigroup};
use crate::stop::Stop;
use crate::units::{show_count, show_size};
use children::ChildReader;
use std::ops::Range;
use std::sync::Arc;
use sweep::RowSweep;

/// The earlier segments of its own block that building or checking segment `index` reads.
pub fn earlier_segments_read(core: &Semigroup, index: u32) -> Range<u32> {
    let reach = (3 * core.frobenius()).clamp(1, u32::MAX.into()) as u32;
    segment_of_row(rows_of_segment(index).start.saturating_sub(reach))..index
}

/// The error for a block with more than [`MAX_SHAPES`] shapes.
pub fn too_many_shapes() -> Error {
    let most = show_count(MAX_SHAPES.into());
    Error::TooLarge(format!("its block has more than {most} shapes, which is the limit for gcd 3"))
}

/// Builds segment `index` of the block of 3 times `core`. `source` must hold the block's earlier segments,
/// and cover that segment in every child.
pub fn build(
    source: &dyn SegmentSource,
    core: &Semigroup,
    index: u32,
    pool: &Arc<Pool>,
    stop: &Stop,
) -> Result<Segment> {
    super::accepts(Engine::Gcd3, core)?;
    let shapes = RankedShapes::new(core, MAX_SHAPES as usize).ok_or_else(too_many_shapes)?;
    let needed = cost::memory_needed(core, shapes.len() as u64, index);
    if needed > pool.size() {
        return Err(Error::TooLarge(format!(
            "the block of {} has {} shapes, which need {} of memory",
            Position::scaled(core, 3),
            show_count(shapes.len() as u64),
            show_size(needed)
        )));
    }
    let _loan = pool.borrow(needed, stop)?;
    let build = match shapes.len().div_ceil(64) {
        1 => Build::with_words::<1>,
        2 => Build::with_words::<2>,
        3..=4 => Build::with_words::<4>,
        5..=8 => Build::with_words::<8>,
        9..=24 => Build::with_words::<24>,
        _ => Build::with_words::<64>,
    };
    build(&Build { source, core, shapes, index, stop })
}

struct Build<'a> {
    source: &'a dyn SegmentSource,
    core: &'a Semigroup,
    shapes: RankedShapes,
    index: u32,
    stop: &'a Stop,
}

/// The segment of a child block that has the same index as the one being built.
struct ChildSegment {
    gap: u32,
    shapes: RankedShapes,
    lines: Vec<u8>,
    end_row: u32,
}

impl Build<'_> {
    /// Builds the segment. `W` words must be enough for one bit for each shape.
    fn with_words<const W: usize>(&self) -> Result<Segment> {
        let (rows, segments) = (rows_of_segment(self.index), self.child_segments()?);
        let children = segments.iter().map(|ChildSegment { gap, shapes, lines, end_row }| {
            ChildReader::<W>::new(*gap, &self.shapes, shapes, Lines(lines), *end_row)
        });
        let mut winners = self.source.summary(Engine::Gcd3, self.core.generators()).winning_rows;
        winners.retain(|&row| row < rows.start);
        let mut sweep =
            RowSweep::new(self.core, &self.shapes, children.collect(), rows.start, winners);
        self.recall(&mut sweep)?;
        for x in rows.clone() {
            self.stop.check()?;
            if sweep.dead_from().is_none_or(|dead| x < dead) {
                vectorised(
                    #[inline(always)]
                    || sweep.decide_row(x),
                )?;
            }
        }
        let dead_from = sweep.dead_from().filter(|&dead| dead <= rows.end);
        let head = SegmentHead {
            engine: Engine::Gcd3,
            core: self.core.generators().to_vec(),
            index: self.index,
            shapes: self.shapes.len() as u32,
            winning_rows: sweep.winners.iter().copied().filter(|row| rows.contains(row)).collect(),
            tail: dead_from.map_or(Tail::Open, |preperiod| Tail::Dead { preperiod }),
        };
        Ok(Segment { head, packed_rows: sweep.finish(dead_from.is_none().then_some(rows.end)) })
    }

    /// Reads the segment with this index from each child that is not dead before it.
    fn child_segments(&self) -> Result<Vec<ChildSegment>> {
        let mut segments = vec![];
        for gap in self.core.gaps() {
            self.stop.check()?;
            let child = self.core.adjoin(gap);
            let summary = self.source.summary(Engine::Gcd3, child.generators());
            if !summary.covers(self.index) {
                let child = Position::scaled(&child, 3);
                return Err(Error::Internal(format!("{child} lacks segment {}", self.index)));
            } else if self.index < summary.segments {
                let segment = self.source.segment(Engine::Gcd3, child.generators(), self.index)?;
                let shapes = RankedShapes::new(&child, self.shapes.len());
                segments.push(ChildSegment {
                    gap,
                    shapes: shapes.expect("a child has fewer shapes than its parent"),
                    lines: lines::unpack(&segment.packed_rows)?,
                    end_row: segment.head.rows().end,
                });
            }
        }
        Ok(segments)
    }

    /// Gives the sweep the last 3f rows before the segment, and the sides that earlier ones have ended.
    fn recall<const W: usize>(&self, sweep: &mut RowSweep<'_, W>) -> Result<()> {
        let start = rows_of_segment(self.index).start;
        let first_kept = start.saturating_sub(3 * self.core.frobenius() as u32);
        for index in earlier_segments_read(self.core, self.index) {
            self.stop.check()?;
            let segment = self.source.segment(Engine::Gcd3, self.core.generators(), index)?;
            let bytes = lines::unpack(&segment.packed_rows)?;
            let rest = vectorised(
                #[inline(always)]
                || sweep.recall_rows(Lines(&bytes), rows_of_segment(index), first_kept),
            )?;
            if index + 1 == self.index {
                sweep.recall_ended_sides(rest, start)?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
pub(crate) mod tests;
