//! What a campaign may use, and how far it may go.

use crate::format::segment::{MAX_ROWS, segment_of_row};
use crate::position::MAX_NUMBER;
use crate::store::Store;

/// The rows that a whole cone or a survey is built to, unless told otherwise.
pub const DEFAULT_ROWS: u32 = 512;

/// Which engines a campaign may use.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// Check every piece as soon as it is made.
    pub verify_as_it_goes: bool,
    pub use_tablebase: bool,
    pub use_finite_search: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Settings { verify_as_it_goes: false, use_tablebase: true, use_finite_search: true }
    }
}

impl Settings {
    /// The engines that need memory. Whatever a run is for, what an earlier one left in the store may
    /// need checking or mending.
    pub fn in_use(self, store: &Store, checks: bool) -> Self {
        let catalogue = store.catalogue();
        let has_finite_work = !catalogue.batches().is_empty() || catalogue.to_mend().is_some();
        Settings {
            use_tablebase: self.use_tablebase || (checks && catalogue.block_count() > 0),
            use_finite_search: self.use_finite_search || has_finite_work,
            ..self
        }
    }
}

/// How far the attempts on a position go. The default sets no bound.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bounds {
    /// Blocks are extended to no more than the segments that hold this many rows.
    pub rows: Option<u32>,
    /// Where a position has infinitely many moves to try, none above this is tried.
    pub max_answer: Option<u32>,
}

impl Bounds {
    pub fn most_rows(&self) -> u32 {
        self.rows.unwrap_or(MAX_ROWS).min(MAX_ROWS)
    }

    /// The last segment of a whole cone's or a survey's blocks.
    pub fn last_listed_segment(&self) -> u32 {
        segment_of_row(self.rows.unwrap_or(DEFAULT_ROWS).saturating_sub(1))
    }

    pub fn last_move(&self) -> u32 {
        let bound = self.max_answer.or(self.rows.map(|rows| rows.saturating_mul(2)));
        bound.unwrap_or(MAX_NUMBER).min(MAX_NUMBER)
    }
}

/// The memory budget, divided among the parts that are in use.
#[derive(Clone, Copy, Debug)]
pub struct Shares {
    pub tablebase: u64,
    pub block_checker: u64,
    pub finite: u64,
    pub journal_checker: u64,
}

impl Shares {
    pub fn of(memory: u64, settings: Settings, checks: bool) -> Self {
        let (blocks, finite) = (settings.use_tablebase, settings.use_finite_search);
        let weights = [(blocks, 4), (blocks && checks, 3), (finite, 3), (finite && checks, 3)];
        let weights = weights.map(|(is_used, weight)| u64::from(is_used) * weight);
        let unit = crate::budget::usable(memory) / weights.iter().sum::<u64>().max(1);
        let [tablebase, block_checker, finite, journal_checker] = weights.map(|w| w * unit);
        Shares { tablebase, block_checker, finite, journal_checker }
    }
}
