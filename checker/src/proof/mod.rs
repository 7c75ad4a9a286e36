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
use crate::format::journal::Batch;
use crate::format::segment::Segment;

/// One thing for the checker to accept.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    Segment(Segment),
    Batch(Batch),
    Claim(Claim),
    Cases(Cases),
}

/// What a recipe holds in place of segments and batches.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Recipe {
    /// Halves, each to be built with its cone through the segment of this index.
    pub blocks: Vec<(Vec<u32>, u32)>,
    /// Finite positions to be shown P by search.
    pub members: Vec<Vec<u32>>,
}

/// What a proof file says before its pieces.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Heading {
    /// What the file proves: the last steps, which rest on the pieces. There is at least one.
    pub goals: Vec<Claim>,
    pub recipe: Option<Recipe>,
}

/// Takes the pieces of a stream in turn.
pub type Sink<'a> = &'a mut dyn FnMut(Piece) -> Result<()>;
