//! Claims: a position's outcome, with the one step that proves it.
//!
//! A step may rest on these, besides earlier claims:
//! - a finite position is P if it is in the journal;
//! - a finite position has the value of its cell, if its even part's block covers its row;
//! - a finite symmetric position other than {2,3} is N;
//! - a position with gcd 2 or 3 is N if its block has a winning row;
//! - a finite position with one generator that 3 does not divide is P just if that wins in its gcd-3 block.

use super::name::SegmentName;
use rkyv::{Archive, Deserialize, Serialize};
use std::collections::BTreeSet;

/// The rule by which a claim follows from what was accepted before it. Each variant gives the outcome that it
/// proves, and then its condition.
#[derive(
    Archive,
    Serialize,
    Deserialize,
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    serde::Serialize,
    serde::Deserialize,
)]
pub enum Step {
    /// N: this move is legal, and leads to a P-position.
    Move(u32),
    /// N: finite, symmetric and not {2,3}.
    Symmetric,
    /// P: a single prime of at least 5.
    Prime,
    /// P: by the pairing strategy.
    Pairing,
    /// P: short, not {2} or {3}, and every move that Quiet End leaves leads to N.
    Short,
    /// P: gcd 2, its block is periodic, and every even move leads to N.
    Periodic,
    /// P: finite, and a P cell of the block of its even part, or of its multiples of 3.
    Cell,
    /// P: finite, and a member of the journal.
    Journal,
    /// N: by the [`Cases`] for this position.
    Cases,
}

impl Step {
    pub fn proves_p(self) -> bool {
        match self {
            Step::Move(_) | Step::Symmetric | Step::Cases => false,
            Step::Prime | Step::Pairing | Step::Short | Step::Periodic => true,
            Step::Cell | Step::Journal => true,
        }
    }

    pub fn winning_move(self) -> Option<u32> {
        if let Step::Move(n) = self { Some(n) } else { None }
    }
}

/// A position's outcome, given by the step that proves it. A position may have several claims, one for each
/// winning move.
#[derive(
    Archive,
    Serialize,
    Deserialize,
    Clone,
    Debug,
    PartialEq,
    Eq,
    Hash,
    serde::Serialize,
    serde::Deserialize,
)]
pub struct Claim {
    /// The minimal generators, ascending.
    pub position: Vec<u32>,
    pub step: Step,
}

/// What one claim, or one proof by cases, rests on directly.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Grounds {
    pub claims: Vec<Claim>,
    /// The segments used. Each rests in turn on its block's earlier segments, and on the segments of the
    /// block's children.
    pub segments: BTreeSet<SegmentName>,
    /// The segments whose cells are read. For any other segment, its winning rows and its tail are enough.
    pub cells: BTreeSet<SegmentName>,
    /// Members of the journal, by their minimal generators.
    pub members: Vec<Vec<u32>>,
}

/// A proof that a position is N: some move wins in each branch, and one of the branches is the truth.
#[derive(
    Archive,
    Serialize,
    Deserialize,
    Clone,
    Debug,
    PartialEq,
    Eq,
    Hash,
    serde::Serialize,
    serde::Deserialize,
)]
pub struct Cases {
    pub position: Vec<u32>,
    pub branches: Vec<Branch>,
}

/// One case of a proof by cases.
#[derive(
    Archive,
    Serialize,
    Deserialize,
    Clone,
    Debug,
    PartialEq,
    Eq,
    Hash,
    serde::Serialize,
    serde::Deserialize,
)]
pub struct Branch {
    /// What this case assumes, from the outermost split inward.
    pub assumptions: Vec<Assumption>,
    /// Claims that hold only under the assumptions. The last names the winning move in the position that the
    /// cases are about.
    pub claims: Vec<Claim>,
}

/// The outcome that a branch supposes a position to have.
#[derive(
    Archive,
    Serialize,
    Deserialize,
    Clone,
    Debug,
    PartialEq,
    Eq,
    Hash,
    serde::Serialize,
    serde::Deserialize,
)]
pub struct Assumption {
    pub position: Vec<u32>,
    pub is_p: bool,
}

impl Cases {
    /// The claim that these cases prove.
    pub fn claim(&self) -> Claim {
        Claim { position: self.position.clone(), step: Step::Cases }
    }

    /// The moves of which at least one wins, ascending.
    pub fn one_of(&self) -> Vec<u32> {
        let ends = self.branches.iter().filter_map(|branch| branch.claims.last());
        Vec::from_iter(BTreeSet::from_iter(ends.filter_map(|claim| claim.step.winning_move())))
    }
}
