//! Looks up finite positions as cells of the gcd-2 tablebase.

use super::reader::RowReader;
use crate::engines::SegmentId;
use crate::engines::shapes::Shapes;
use crate::error::{Error, Result};
use crate::format::name::Engine;
use crate::format::segment::{SegmentSource, segment_of_row};
use crate::position::{Outcome, Position, Semigroup, moves_keeping_gcd};

/// A finite position as a cell in the block of its whole even part. Such a cell is always closed.
#[derive(Clone, Debug)]
pub struct Cell {
    pub half: Semigroup,
    pub row: u32,
    /// The generators of the cell's shape, ascending from 0.
    shape: Vec<u32>,
}

impl Cell {
    /// `None` if the position is infinite, or its half is beyond the tablebase's limits.
    pub fn of(position: &Position) -> Option<Self> {
        let (even, odd): (Vec<u32>, Vec<u32>) =
            position.generators().iter().partition(|n| n.is_multiple_of(2));
        let least_odd = *odd.first()?;
        if position.generators()[0] > 2 * crate::engines::MAX_MULTIPLICITY {
            return None;
        }
        let sums = odd.iter().flat_map(|a| odd.iter().map(move |b| a / 2 + b / 2 + 1));
        let half = Semigroup::generated_by(even.iter().map(|n| n / 2).chain(sums))?;
        crate::engines::accepts(Engine::Gcd2, &half).ok()?;
        let shape = odd.iter().map(|n| (n - least_odd) / 2).collect();
        #[cfg(test)]
        let shape = crate::testing::Fault::ShapeMisread
            .spoil(shape, |shape: &mut Vec<u32>| shape.truncate(1));
        Some(Cell { half, row: least_odd / 2, shape })
    }

    /// Whether its position has just one odd generator. The block's winning rows then give its outcome.
    pub fn is_pure(&self) -> bool {
        self.shape == [0]
    }

    /// The segment that holds the cell's row.
    pub fn segment(&self) -> SegmentId {
        SegmentId::of_half(self.half.clone(), segment_of_row(self.row))
    }

    /// `None` if the block does not cover the cell's row.
    pub fn outcome(&self, source: &dyn SegmentSource) -> Result<Option<Outcome>> {
        let mut reader = RowReader::new(source, self.half.generators());
        let summary = reader.summary();
        if !summary.covers(segment_of_row(self.row)) {
            return Ok(None);
        }
        let count = summary.shapes;
        let is_p = if self.is_pure() {
            summary.winning_rows.contains(&self.row)
        } else {
            let p_cells = reader.row(self.row)?;
            !p_cells.is_empty()
                && p_cells.contains(&shapes_of(&self.half, count)?.rank(self.shape.iter().copied()))
        };
        Ok(Some(if is_p { Outcome::P } else { Outcome::N }))
    }

    /// The moves that can win in `position`, which is this cell's, ascending. `winning_rows` are the
    /// block's rows so far whose pure cell is P. A move down by more than f rows leads to a pure cell, so
    /// of those only the moves to `winning_rows` are listed.
    pub fn likely_moves(&self, position: &Position, winning_rows: &[u32]) -> Vec<u32> {
        let reach = self.half.frobenius() as u32;
        let rows = self.row.saturating_sub(reach).max(1)..=self.row + reach;
        let odd = rows.chain(winning_rows.iter().copied()).map(|row| 2 * row + 1);
        let mut moves: Vec<u32> = odd.chain(moves_keeping_gcd(&self.half, 2)).collect();
        moves.sort_unstable();
        moves.dedup();
        moves.retain(|&n| position.is_legal(n));
        moves
    }
}

fn shapes_of(half: &Semigroup, count: u32) -> Result<Shapes> {
    let shapes = Shapes::new(half, count as usize).filter(|shapes| shapes.len() == count as usize);
    shapes.ok_or_else(|| {
        Error::Rejected(format!("the block of {} lacks shapes", Position::twice(half)))
    })
}
