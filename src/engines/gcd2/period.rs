//! Finds out whether a block that is still alive repeats.

use super::reader::RowReader;
use crate::error::Result;
use crate::format::name::Engine;
use crate::format::segment::{Rows, SegmentSource, Tail};
use crate::position::Semigroup;
use crate::stop::Stop;
use num_integer::Integer;
use std::ops::Range;

/// A block's stored rows, and after them the segment just built.
struct History<'a> {
    stored: RowReader<'a>,
    first_new: u32,
    new: &'a Rows,
}

impl History<'_> {
    fn row(&mut self, row: u32) -> Result<&[u32]> {
        match row.checked_sub(self.first_new) {
            Some(offset) => Ok(self.new.row(offset as usize)),
            None => self.stored.row(row),
        }
    }
}

/// Whether a segment that ends at this row looks for a period. Looking reads the whole block, so it is done
/// only four times for each doubling of the rows.
pub fn is_looked_for(end: u32) -> bool {
    end >> end.trailing_zeros() < 8
}

/// Works out the tail of a block that has no pure P cell. Its segment `index` has just been built, and
/// `new` holds the P cells of its `rows`. The period is the least possible, and so is the preperiod.
pub fn find_tail(
    source: &dyn SegmentSource,
    half: &Semigroup,
    index: u32,
    rows: Range<u32>,
    new: &Rows,
    stop: &Stop,
) -> Result<Tail> {
    let (end, f) = (rows.end, half.frobenius() as u32);
    if !is_looked_for(end) {
        return Ok(Tail::Open);
    }
    let Some(Repetition { least_start, step }) = children_repeat(source, half, index, end) else {
        return Ok(Tail::Open);
    };
    let history = || History {
        stored: RowReader::new(source, half.generators()),
        first_new: rows.start,
        new,
    };
    let (mut early, mut late) = (history(), history());
    // Finds the last row in `bottom..top` that differs from the row one period later.
    let mut last_difference = |bottom: u32, top: u32, period: u32| -> Result<Option<u32>> {
        for row in (bottom..top).rev() {
            if row % 1024 == 0 {
                stop.check()?;
            }
            if early.row(row)? != late.row(row + period)? {
                return Ok(Some(row));
            }
        }
        Ok(None)
    };
    for period in (step..=end.saturating_sub(least_start)).step_by(step as usize) {
        let start = end - period;
        if last_difference(start - f, start, period)?.is_none() {
            let difference = last_difference(least_start - f, start - f, period)?;
            let preperiod = difference.map_or(least_start - f, |row| row + 1);
            return Ok(Tail::Periodic { preperiod, period });
        }
    }
    Ok(Tail::Open)
}

/// Where and how often all the children of a block repeat.
struct Repetition {
    /// The least row above f from which every child repeats.
    least_start: u32,
    /// The least common multiple of their periods. Only its multiples are tried as the block's period.
    step: u32,
}

/// How the children repeat, if all of them do and their common period is below `end`. A child that was
/// completed only in a later segment than `index` does not count, so that the answer does not depend on
/// what else has been built.
fn children_repeat(
    source: &dyn SegmentSource,
    half: &Semigroup,
    index: u32,
    end: u32,
) -> Option<Repetition> {
    let (mut start, mut step) = (half.frobenius() as u32 + 1, 1u64);
    for gap in half.gaps() {
        let child = source.summary(Engine::Gcd2, half.adjoin(gap).generators());
        let (preperiod, period) = match child.tail {
            _ if child.segments > index + 1 => return None,
            Tail::Open => return None,
            Tail::Dead { preperiod } => (preperiod, 1),
            Tail::Periodic { preperiod, period } => (preperiod, period),
        };
        start = start.max(preperiod);
        step = Some(step.lcm(&period.into())).filter(|step| (1..end.into()).contains(step))?;
    }
    Some(Repetition { least_start: start, step: step as u32 })
}
