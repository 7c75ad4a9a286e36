//! Decides whether an answer, or the strategy that goes with one, is verified.

use super::answer::Answer;
use crate::campaign::knowledge::grounds::Ground;
use crate::store::{Store, StoredClaim};

/// How an attempt to have something checked has ended. A rejection is an error instead.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Checking {
    NotAskedFor,
    Passed,
    /// A limit ended the check before it had a verdict.
    CutShort {
        why: String,
    },
}

/// What an answer says of the moves beyond those that it names.
pub enum MoveList {
    /// Nothing, as the question was not for all the winning moves.
    NotAskedFor,
    /// Other moves may win too.
    Partial { why: String },
    /// No other move wins, on these grounds. The checker has not confirmed that they rule out every other move.
    Complete { grounds: Vec<Ground> },
    /// The checker has confirmed, from these verified grounds, that no other move wins.
    Confirmed { grounds: Vec<Ground> },
}

impl MoveList {
    pub fn is_complete(&self) -> bool {
        matches!(self, MoveList::Complete { .. } | MoveList::Confirmed { .. })
    }

    pub fn grounds(&self) -> &[Ground] {
        match self {
            MoveList::Complete { grounds } | MoveList::Confirmed { grounds } => grounds,
            MoveList::NotAskedFor | MoveList::Partial { .. } => &[],
        }
    }

    /// The list without its claim to be complete, which could not be checked. A verified outcome with a partial
    /// list is worth more than an answer that is not verified at all.
    pub fn cut_down(self, why: &str) -> Self {
        match self {
            MoveList::Partial { .. } => self,
            _ => MoveList::Partial { why: format!("the list is not verified, as {why}") },
        }
    }

    pub fn describe(&self) -> Option<String> {
        match self {
            MoveList::NotAskedFor => None,
            MoveList::Partial { why } => Some(format!("other moves may win too: {why}")),
            MoveList::Complete { .. } | MoveList::Confirmed { .. } => {
                Some("no other move wins".into())
            }
        }
    }
}

/// How far an answer can be trusted.
#[derive(Debug, PartialEq, Eq)]
pub enum Assurance {
    /// The checker has accepted all that the answer says.
    Verified,
    /// An engine has found it. If a check was asked for, `obstacle` says what kept that from ending.
    Found { obstacle: Option<String> },
}

impl Assurance {
    /// The assurance of an answer that states these claims and this list. The marks in the store decide, and
    /// `checking` only explains why some are lacking.
    pub fn of(store: &Store, claims: &[StoredClaim], list: &MoveList, checking: Checking) -> Self {
        let is_verified = !claims.is_empty()
            && !matches!(list, MoveList::Complete { .. })
            && list.grounds().iter().all(|ground| ground.is_verified(store))
            && claims.iter().all(|claim| store.catalogue().is_verified(claim));
        match checking {
            _ if is_verified => Assurance::Verified,
            Checking::CutShort { why } => Assurance::Found { obstacle: Some(why) },
            Checking::NotAskedFor | Checking::Passed => Assurance::Found { obstacle: None },
        }
    }

    /// The assurance of a strategy for a solved position. `is_each_confirmed` says whether the checker has
    /// confirmed each answer and family that it lists, and `cover` tells of the check that no move is left out.
    pub fn of_strategy(solved: &Answer, is_each_confirmed: bool, cover: &Checking) -> Self {
        // A strategy that a limit has cut short says so, and makes no claim to cover all moves.
        match solved.verified && is_each_confirmed && *cover != Checking::NotAskedFor {
            true => Assurance::Verified,
            false => Assurance::Found { obstacle: None },
        }
    }

    pub fn is_verified(&self) -> bool {
        *self == Assurance::Verified
    }

    pub fn describe(&self) -> Option<String> {
        match self {
            Assurance::Found { obstacle: Some(why) } => Some(format!("not verified: {why}")),
            _ => None,
        }
    }
}
