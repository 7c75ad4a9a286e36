//! Whether a piece of work is within the limits, the bounds and the memory budget.

use super::plan::Kind;
use super::session::Session;
use crate::error::{Error, Result};
use crate::finite::FiniteEngine;
use crate::format::segment::{MAX_ROWS, SegmentSource, segment_of_row};
use crate::position::{Position, Semigroup};
use crate::tablebase::{self, Tablebase};
use crate::units::{show_count, show_size};

impl Session {
    /// The segment to aim for next in a block that is not deep enough: twice its horizon.
    pub(super) fn next_depth(&self, half: &Semigroup) -> u32 {
        let built = self.store.summary(half.generators());
        let rows = built.horizon().saturating_mul(2).min(self.settings.rows.unwrap_or(MAX_ROWS));
        segment_of_row(rows.saturating_sub(1)).max(built.segments)
    }

    /// `Error::TooLarge` if a limit or the budget rules out covering this segment.
    pub(super) fn admit(&mut self, half: &Semigroup, index: u32) -> Result<()> {
        tablebase::accepts(half)?;
        if self.store.summary(half.generators()).covers(index) {
            return Ok(());
        }
        let rows = self.settings.rows.unwrap_or(MAX_ROWS).min(MAX_ROWS);
        if index > segment_of_row(rows.saturating_sub(1)) {
            return Err(Error::TooLarge(format!(
                "it needs more than {} rows",
                show_count(rows.into())
            )));
        }
        let key = (Kind::Build, half.generators().to_vec());
        if let Some(reason) = self.failed_blocks.get(&key) {
            return Err(Error::TooLarge(reason.clone()));
        }
        let shapes = self.costs.shapes(&self.store, half);
        let (needed, held) =
            (Tablebase::memory_needed(half, shapes, index), self.executor.tablebase_memory());
        if needed > held {
            let whole_budget = needed as f64 * self.memory as f64 / held.max(1) as f64;
            return Err(Error::TooLarge(format!(
                "its block has at least {} shapes, and would need --memory of about {}",
                show_count(shapes),
                show_size(whole_budget as u64)
            )));
        }
        Ok(())
    }

    /// The seconds already spent on searching a position, or `Error::TooLarge` if a limit or the
    /// budget rules that out.
    pub(super) fn admit_search(&self, position: &Position) -> Result<f64> {
        FiniteEngine::accepts(position)?;
        if let Some(reason) = self.failed_searches.get(position) {
            return Err(Error::TooLarge(reason.clone()));
        }
        Ok(self.checkpoint.finite_seconds.get(&position.to_string()).copied().unwrap_or(0.0))
    }
}
