//! What a campaign may use, and how far it may go.

use crate::format::name::Engine;
use crate::format::segment::MAX_ROWS;
use crate::position::MAX_NUMBER;

/// The rows that a whole cone or a survey with gcd 2 is built to, unless told otherwise.
const DEFAULT_ROWS: u32 = 512;

/// The last move that a whole cone with gcd 3 decides, unless told otherwise.
const DEFAULT_LAST_MOVE: u32 = 1000;

/// Which engines a campaign may use, and how it checks their work.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// Check every piece as soon as it is made.
    pub verify_as_it_goes: bool,
    pub use_tablebase: bool,
    /// Whether a piece that the checker rejects is made again. Otherwise the first rejection ends the work.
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
    /// Blocks with gcd 2 are extended to no more than the segments that hold this many rows.
    pub rows: Option<u32>,
    /// Where a position has infinitely many moves to try, none above this is tried.
    pub max_answer: Option<u32>,
}

impl Bounds {
    /// Bounds that try no move above `max_answer`. They limit the rows too, or a run could not be sure to
    /// end.
    pub fn up_to(max_answer: Option<u32>) -> Self {
        Bounds { rows: max_answer.map(|most| most.div_ceil(2).max(DEFAULT_ROWS)), max_answer }
    }

    /// The last segment that any block may be extended to.
    pub fn last_segment(&self, engine: Engine) -> u32 {
        let rows = match engine {
            Engine::Gcd2 => self.rows.unwrap_or(MAX_ROWS),
            Engine::Gcd3 => self.last_move() + 1,
        };
        engine.segment_of_row(rows.min(MAX_ROWS).saturating_sub(1))
    }

    /// The last segment of a whole cone's or a survey's blocks.
    pub fn last_listed_segment(&self, engine: Engine) -> u32 {
        match engine {
            Engine::Gcd2 => Bounds { rows: self.rows.or(Some(DEFAULT_ROWS)), ..*self },
            Engine::Gcd3 if self.rows.is_some() => *self,
            Engine::Gcd3 => Bounds::up_to(self.max_answer.or(Some(DEFAULT_LAST_MOVE))),
        }
        .last_segment(engine)
    }

    pub fn last_move(&self) -> u32 {
        let bound = self.max_answer.or(self.rows.map(|rows| rows.saturating_mul(2)));
        bound.unwrap_or(MAX_NUMBER).min(MAX_NUMBER)
    }
}
