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

/// Whether a segment that ends at this row looks for a period. A look reads the whole block, so there
/// are only four for each doubling of the horizon.
pub fn is_looked_for(end: u32) -> bool {
    end >> end.trailing_zeros() < 8
}

/// The tail of a block with no pure P cell, whose segment `index` has the rows `rows` and holds
/// `new`. The period is the least possible, and so is the preperiod.
pub fn find_tail(
    source: &dyn SegmentSource,
    half: &Semigroup,
    (index, rows): (u32, Range<u32>),
    new: &Rows,
    stop: &Stop,
) -> Result<Tail> {
    let (end, f) = (rows.end, half.frobenius() as u32);
    if !is_looked_for(end) {
        return Ok(Tail::Open);
    }
    let Some((least_start, step)) = children_repeat(source, half, index, end) else {
        return Ok(Tail::Open);
    };
    let history = || History {
        stored: RowReader::new(source, half.generators()),
        first_new: rows.start,
        new,
    };
    let (mut early, mut late) = (history(), history());
    // Row by row from `top` down to `bottom`: the first that differs from the one a period later.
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

/// A row above f from which every child repeats, and their common period, if that is below `end`.
/// A child that was completed only in a later segment does not count, so that the answer does not
/// depend on what else has been built.
fn children_repeat(
    source: &dyn SegmentSource,
    half: &Semigroup,
    index: u32,
    end: u32,
) -> Option<(u32, u32)> {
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
    Some((start, step as u32))
}
