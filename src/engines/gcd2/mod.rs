//! The gcd-2 tablebase: every position with a given even part, solved at once.
//!
//! docs/mathematics.md defines halves, shapes, cells and blocks. This module builds one segment at
//! a time and reads cells back. What to build, and in what order, is the campaign's business.

pub mod answers;
pub mod cells;
mod children;
mod closure;
pub mod cost;
mod even_moves;
mod moves_down;
mod moves_up;
mod period;
mod plane;
mod reader;
mod sweep;
mod workspace;

use super::cpu::vectorised;
use super::shapes::Shapes;
use super::{accepts, cone};
use crate::error::{Error, Result};
use crate::format::name::Engine;
use crate::format::segment::{
    Rows, Segment, SegmentHead, SegmentSource, Tail, rows_of_segment, segment_of_row,
};
use crate::pool::Pool;
use crate::position::{Position, Semigroup};
use crate::stop::Stop;
use crate::units::{show_count, show_size};
use children::{Child, ChildCache};
use even_moves::EvenMoves;
use moves_down::MovesDown;
use moves_up::MovesUp;
use reader::RowReader;
use std::ops::Range;
use std::sync::Arc;
use sweep::Moves;
use sylver_base::threads::side_by_side;
use workspace::{Workspace, Workspaces};

/// The earlier segments of its own block that building or checking segment `index` reads.
pub fn earlier_segments_read(half: &Semigroup, index: u32) -> Range<u32> {
    /// The checker reads rows this many at a time.
    const ROWS_AT_ONCE: u64 = 128;
    let rows = rows_of_segment(index);
    let reach = (half.frobenius() + 1).next_multiple_of(ROWS_AT_ONCE);
    let first_row = u64::from(rows.start).saturating_sub(reach) as u32;
    if period::is_looked_for(rows.end) { 0..index } else { segment_of_row(first_row)..index }
}

/// Builds segments, for many threads at once.
pub struct Tablebase {
    children: ChildCache,
    workspaces: Arc<Workspaces>,
}

impl Tablebase {
    pub fn new(pool: &Arc<Pool>) -> Self {
        Tablebase { children: ChildCache::new(pool), workspaces: Workspaces::new(pool) }
    }

    /// The pool that this segment of a block with so many shapes needs.
    pub fn memory_needed(half: &Semigroup, shapes: u64, index: u32) -> u64 {
        let (shared, own) = bytes_per_shape(half, index);
        shapes.saturating_mul(shared + own)
    }

    /// Builds segment `index` of the half's block. `source` must hold the block's earlier segments,
    /// and cover that segment in every child.
    pub fn build(
        &self,
        source: &dyn SegmentSource,
        half: &Semigroup,
        index: u32,
        stop: &Stop,
    ) -> Result<Segment> {
        let shapes = self.shapes_within_budget(half, index)?;
        let (count, (shared, own)) = (shapes.len() as u32, bytes_per_shape(half, index));
        let mut loan =
            self.workspaces.borrow(shared * u64::from(count), own * u64::from(count), stop)?;
        let Workspace { parts, up, sweep } = &mut loan.workspace;
        let rows = rows_of_segment(index);

        let mut own = RowReader::new(source, half.generators());
        let mut earlier = Rows::default();
        for row in rows.start.saturating_sub(shapes.frobenius)..rows.start {
            own.row(row)?.iter().for_each(|&rank| earlier.push(rank));
            earlier.end_row();
        }
        let earlier_win = own.summary().winning_rows.first().copied().filter(|&r| r < rows.start);

        self.list_moves(source, (half, &shapes, index), (parts, up), stop)?;
        let (mut evens, down): (Vec<_>, _) =
            parts.iter_mut().map(|(even, down)| (even, down)).unzip();
        let even = evens.pop().expect("there is a thread");
        evens.iter().for_each(|other| even.join(other));
        let moves = Moves { shapes: &shapes, even, up, down };
        let found = vectorised(
            #[inline(always)]
            || sweep.run(moves, rows.clone(), &earlier, earlier_win, stop),
        )?;

        let wins = rows.clone().zip(found.iter()).filter(|(_, p)| p.last() == Some(&(count - 1)));
        let winning_rows: Vec<u32> = wins.map(|(row, _)| row).collect();
        let first_win = earlier_win.or(winning_rows.first().copied());
        let tail = match first_win.map(|row| row + shapes.frobenius + 1) {
            Some(preperiod) if preperiod <= rows.end => Tail::Dead { preperiod },
            Some(_) => Tail::Open,
            None => period::find_tail(source, half, (index, rows), &found, stop)?,
        };
        self.children.insert(half, index, Child::from_rows(shapes, &found));
        let (engine, core) = (Engine::Gcd2, half.generators().to_vec());
        let head = SegmentHead { engine, core, index, shapes: count, winning_rows, tail };
        Ok(Segment { head, packed_rows: found.pack() })
    }

    /// Each part takes a share of the even moves and of the moves down.
    fn list_moves(
        &self,
        source: &dyn SegmentSource,
        (half, shapes, index): (&Semigroup, &Shapes, u32),
        (parts, up): (&mut [(EvenMoves, MovesDown)], &mut MovesUp),
        stop: &Stop,
    ) -> Result<()> {
        let (count, m) = (parts.len(), half.multiplicity());
        let list = |(part, (even, down)): (usize, &mut (EvenMoves, MovesDown))| {
            vectorised(
                #[inline(always)]
                || even.reset(half, shapes, rows_of_segment(index)),
            );
            for gap in half.gaps().skip(part).step_by(count) {
                stop.check()?;
                #[cfg(test)]
                if crate::testing::Fault::EvenMoveForgotten.is_planted() && gap == 3 {
                    continue;
                }
                if let Some(child) = self.children.get(source, &half.adjoin(gap), index)? {
                    vectorised(
                        #[inline(always)]
                        || even.add(half, shapes, gap, &child),
                    );
                }
            }
            let first_moves = (1..=m).skip(part).step_by(count);
            vectorised(
                #[inline(always)]
                || down.compute((shapes, m), first_moves, stop),
            )
        };
        // The moves up are the first part's, or beside several parts have a thread of their own.
        let (own, beside) = if count == 1 { (Some(up), None) } else { (None, Some(up)) };
        let ups = std::iter::once(own).chain(std::iter::repeat_with(|| None));
        let shares = parts.iter_mut().enumerate().map(Some).zip(ups);
        side_by_side(shares.chain(beside.map(|up| (None, Some(up)))), |(part, up)| {
            part.map_or(Ok(()), list)?;
            up.into_iter().for_each(|up| {
                vectorised(
                    #[inline(always)]
                    || up.compute(shapes),
                )
            });
            Ok(())
        })
        .map(drop)
    }

    fn shapes_within_budget(&self, half: &Semigroup, index: u32) -> Result<Shapes> {
        accepts(Engine::Gcd2, half)?;
        // The odd moves, at most f a shape, are counted in 32 bits.
        let addressable = u64::from(u32::MAX) / (half.frobenius() + 2);
        let affordable = self.workspaces.capacity() / Self::memory_needed(half, 1, index);
        Shapes::new(half, addressable.min(affordable) as usize).ok_or_else(|| {
            let (position, shapes) = (Position::twice(half), cone::count_shapes(half));
            let need = if shapes > addressable {
                format!("beyond the limit of {} for such a block", show_count(addressable))
            } else {
                let needed = Self::memory_needed(half, shapes, index);
                format!("which need {} of memory", show_size(needed))
            };
            Error::TooLarge(format!(
                "the block of {position} has at least {} shapes, {need}",
                show_count(shapes)
            ))
        })
    }
}

/// A build's memory: what its threads share, and what each has of its own. A test holds it against the lists.
fn bytes_per_shape(half: &Semigroup, index: u32) -> (u64, u64) {
    const TREE: u64 = 16;
    let (f, planes) = (half.frobenius(), rows_of_segment(index).len() as u64 / 8);
    // The P cells found, as a list and as planes, and the rows that the sweep holds.
    let cells = 2 * planes + 40 + f / 8;
    // The planes of even moves and of one child, the closure with its plane, and maps of the tree.
    let own = 2 * planes + 60 + f / 3 + MovesDown::OWN_BYTES_PER_SHAPE;
    (TREE + MovesUp::bytes_per_shape(half) + MovesDown::bytes_per_shape(half) + cells, own)
}

#[cfg(test)]
pub(crate) mod tests;
