//! What a campaign may use, and how far it may go.

use crate::format::segment::{MAX_ROWS, segment_of_row};
use crate::position::MAX_NUMBER;

/// The rows that a whole cone or a survey is built to, unless told otherwise.
pub const DEFAULT_ROWS: u32 = 512;

/// Which engines a campaign may use.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// Check every piece as soon as it is made.
    pub verify_as_it_goes: bool,
    pub use_tablebase: bool,
    /// What the checker rejects is made again. Otherwise the first rejection ends the work.
    pub mends_what_is_false: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Settings { verify_as_it_goes: false, use_tablebase: true, mends_what_is_false: true }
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
