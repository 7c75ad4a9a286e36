//! Proof files. docs/proof-format.md has the format.
//!
//! Everything here is a stream of [`Piece`]s, each after those that it rests on: `file` writes
//! and reads one, and `check` judges one.

mod check;
mod conclusions;
mod encoding;
mod file;
mod shelf;

pub use check::{Checked, Checker, Limits, Totals};
pub use conclusions::{AcceptedClaim, Conclusions, period_of};
pub use encoding::MAX_LIST;
pub use file::{ProofReader, ProofWriter, VERSIONS};

use crate::error::Result;
use crate::format::claim::{Cases, Claim};
use crate::format::evidence::{Bound, Implication};
use crate::format::journal::Batch;
use crate::format::name::SegmentName;
use crate::format::segment::Segment;

/// One thing for the checker to accept.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    Segment(Segment),
    Batch(Batch),
    Claim(Claim),
    Cases(Cases),
}

/// A *recipe* is a proof file that only names its blocks and finite positions, for the reader to compute
/// again. These names stand in place of its segments and batches.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Recipe {
    /// Segments, each to be built with all that it rests on.
    pub blocks: Vec<SegmentName>,
    /// Finite positions to be shown P by search.
    pub members: Vec<Vec<u32>>,
}

/// What a proof file proves. The goals are checked last, and rest on its pieces. There is at least one.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Goals {
    pub claims: Vec<Claim>,
    pub bounds: Vec<Bound>,
    pub implications: Vec<Implication>,
}

impl Goals {
    pub fn of_claims(claims: Vec<Claim>) -> Self {
        Goals { claims, ..Goals::default() }
    }
}

/// What a proof file says before its pieces.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Heading {
    pub goals: Goals,
    pub recipe: Option<Recipe>,
}

/// A callback that is given the pieces of a stream in turn.
pub type Sink<'a> = &'a mut dyn FnMut(Piece) -> Result<()>;
