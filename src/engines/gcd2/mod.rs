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
use children::{ChildCache, ChildPlanes};
use moves_down::MovesDown;
use moves_up::MovesUp;
use reader::RowReader;
use std::ops::Range;
use std::sync::Arc;
use sweep::BlockMoves;
use sylver_base::threads::side_by_side;
use workspace::{ThreadPart, Workspace, Workspaces};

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

    /// The bytes of the pool that building segment `index` takes on one thread, if the block has this many
    /// shapes.
    pub fn memory_needed(half: &Semigroup, shapes: u64, index: u32) -> u64 {
        let BytesPerShape { shared, per_thread } = bytes_per_shape(half, index);
        shapes.saturating_mul(shared + per_thread)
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
        let count = shapes.len() as u32;
        let BytesPerShape { shared, per_thread } = bytes_per_shape(half, index);
        let mut loan = self.workspaces.borrow(
            shared * u64::from(count),
            per_thread * u64::from(count),
            stop,
        )?;
        let rows = rows_of_segment(index);

        let mut reader = RowReader::new(source, half.generators());
        let mut earlier = Rows::default();
        for row in rows.start.saturating_sub(shapes.frobenius)..rows.start {
            reader.row(row)?.iter().for_each(|&rank| earlier.push(rank));
            earlier.end_row();
        }
        let earlier_win =
            reader.summary().winning_rows.first().copied().filter(|&r| r < rows.start);

        self.list_moves(source, half, &shapes, index, &mut loan.workspace, stop)?;
        let Workspace { parts, up, sweep } = &mut loan.workspace;
        let (mut evens, down): (Vec<_>, _) =
            parts.iter_mut().map(|ThreadPart { even, down }| (even, down)).unzip();
        let even = evens.pop().expect("there is a thread");
        evens.iter().for_each(|other| even.join(other));
        let moves = BlockMoves { shapes: &shapes, even, up, down };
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
            None => period::find_tail(source, half, index, rows, &found, stop)?,
        };
        self.children.insert(half, index, ChildPlanes::from_rows(shapes, &found));
        let (engine, core) = (Engine::Gcd2, half.generators().to_vec());
        let head = SegmentHead { engine, core, index, shapes: count, winning_rows, tail };
        Ok(Segment { head, packed_rows: found.pack() })
    }

    /// Lists all the moves of segment `index` in the workspace. Each of its parts takes a share of the even
    /// moves and of the moves down, on a thread of its own.
    fn list_moves(
        &self,
        source: &dyn SegmentSource,
        half: &Semigroup,
        shapes: &Shapes,
        index: u32,
        Workspace { parts, up, .. }: &mut Workspace,
        stop: &Stop,
    ) -> Result<()> {
        let (count, m) = (parts.len(), half.multiplicity());
        let list = |(part, ThreadPart { even, down }): (usize, &mut ThreadPart)| {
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
        // A lone part also lists the moves up. With several parts, the moves up get a thread of their own.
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
        // A shape has at most f odd moves, and all of a block's are counted in 32 bits.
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

/// The memory that a build takes for each shape of its block.
struct BytesPerShape {
    /// The bytes that all its threads share.
    shared: u64,
    /// The further bytes that each thread has of its own.
    per_thread: u64,
}

/// Estimates the memory to build segment `index`. A test compares the estimate with the real size of the
/// lists of moves.
fn bytes_per_shape(half: &Semigroup, index: u32) -> BytesPerShape {
    const TREE: u64 = 16;
    let (f, planes) = (half.frobenius(), rows_of_segment(index).len() as u64 / 8);
    // The P cells found, as a list and as planes, and the rows that the sweep holds.
    let cells = 2 * planes + 40 + f / 8;
    // The planes of even moves and of one child, the closure with its plane, and maps of the tree.
    let per_thread = 2 * planes + 60 + f / 3 + MovesDown::OWN_BYTES_PER_SHAPE;
    let shared = TREE + MovesUp::bytes_per_shape(half) + MovesDown::bytes_per_shape(half) + cells;
    BytesPerShape { shared, per_thread }
}

#[cfg(test)]
pub(crate) mod tests;
