//! What can be proved about a position short of its outcome. None of these types is a claim, so no
//! look-up of an outcome can return one.

use serde::Serialize;

/// No move up to `up_to` that is coprime to the position's gcd wins in it. The gcd is 2 or 3.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Bound {
    pub position: Vec<u32>,
    pub up_to: u32,
}

/// If no move coprime to 3 wins in any of the positions that it `assumes`, then each of its steps holds.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Implication {
    /// The positions in which no move coprime to 3 is assumed to win. Each must be long, with gcd 3.
    pub assumes: Vec<Vec<u32>>,
    /// The steps in order. Each may rest on the earlier ones, and the last is the conclusion.
    pub steps: Vec<ConditionalClaim>,
}

/// An outcome that holds under the assumptions of its implication.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct ConditionalClaim {
    pub position: Vec<u32>,
    pub step: ConditionalStep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub enum ConditionalStep {
    /// N: this move is legal, and leads to a P-position.
    Move(u32),
    /// P: short, and every move that Quiet End leaves leads to N.
    Short,
    /// P: it is among the assumptions, and every move that keeps the gcd leads to N.
    Assumed,
}

impl ConditionalStep {
    pub fn winning_move(self) -> Option<u32> {
        if let ConditionalStep::Move(n) = self { Some(n) } else { None }
    }
}
