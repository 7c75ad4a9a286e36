//! Conditional results as users see them, and their check.

use super::assuming::{Assuming, Derivation};
use super::bounds::{Bound, Reach, passes_check};
use super::grounds::{self, Ground};
use crate::error::Result;
use crate::format::evidence::{self, ConditionalClaim, ConditionalStep, Implication};
use crate::position::Position;
use crate::stop::Stop;
use crate::store::{Catalogue, VerifiedRows};
use crate::units::{show_count, show_joined, show_winners};
use crate::verify::JournalChecker;
use serde::Serialize;

/// The outcome that a position has if some assumptions hold. It is no [`Outcome`](crate::Outcome), and
/// nothing turns it into one. See [`Conditional`] for an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum ConditionalOutcome {
    /// The player to move would lose.
    P,
    /// The player to move would win.
    N,
}

/// That no move coprime to 3 wins in a long position with gcd 3. It is not proved. See [`Conditional`] for
/// an example.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Assumption {
    /// The position that it is about.
    pub position: Position,
    /// How far it is known to hold. It is `None` only in what a proof file with no bounds says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub no_winner_up_to: Option<u32>,
}

/// What an undecided position is if some assumptions hold, which are not proved.
///
/// ```
/// let answer = sylver::solve(&"12,15,21".parse()?, &Default::default())?;
/// let conditional = answer.conditional.unwrap();
/// assert_eq!((answer.outcome, conditional.outcome), (None, sylver::ConditionalOutcome::P));
/// assert_eq!(conditional.assumes[0].position, answer.position);
/// # Ok::<(), sylver::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Conditional {
    /// What the position would be.
    pub outcome: ConditionalOutcome,
    /// For N, a move that would win.
    pub winning_moves: Vec<u32>,
    /// Whether the checker has accepted the implication, and each bound that is stated.
    pub verified: bool,
    /// All the assumptions that it takes.
    pub assumes: Vec<Assumption>,
}

impl Conditional {
    /// The conditional result of a position, if it has one.
    pub(crate) fn of(catalogue: &Catalogue, position: &Position) -> Option<Self> {
        Some(Self::by(catalogue, &Assuming::default().result(catalogue, position)?))
    }

    /// The result of a derivation, with the bounds that the ledger has for its assumptions.
    pub(crate) fn by(catalogue: &Catalogue, derivation: &Derivation) -> Self {
        let bound_of = |position: &Position| Some(Bound::of(catalogue, position)?.no_winner_up_to);
        let unchecked = Self::unchecked(&derivation.implication, bound_of);
        let is_verified = |Assumption { position, no_winner_up_to }: &Assumption| {
            no_winner_up_to.is_some_and(|up_to| passes_check(catalogue, position, up_to))
        };
        let verified =
            unchecked.assumes.iter().all(is_verified) && check(catalogue, derivation).is_ok();
        Conditional { verified, ..unchecked }
    }

    /// What a proof file that the checker has accepted says, with the bounds that it proves.
    pub(crate) fn checked(implication: &Implication, bounds: &[evidence::Bound]) -> Self {
        let bound_of = |position: &Position| {
            bounds.iter().filter(|it| it.position == position.generators()).map(|it| it.up_to).max()
        };
        Conditional { verified: true, ..Self::unchecked(implication, bound_of) }
    }

    fn unchecked(implication: &Implication, bound_of: impl Fn(&Position) -> Option<u32>) -> Self {
        let winner = implication.steps.last().and_then(|last| last.step.winning_move());
        let positions = implication.assumes.iter().cloned().map(Position::named);
        Conditional {
            outcome: if winner.is_some() { ConditionalOutcome::N } else { ConditionalOutcome::P },
            winning_moves: Vec::from_iter(winner),
            verified: false,
            assumes: positions
                .map(|position| Assumption { no_winner_up_to: bound_of(&position), position })
                .collect(),
        }
    }

    /// Whether this only repeats the conditional result of a smaller position. An opening's result never
    /// does.
    pub(crate) fn is_routine(&self, position: &Position) -> bool {
        position.generators().len() > 1
            && self
                .winning_moves
                .iter()
                .any(|&n| crate::position::theorems::is_routine_answer(position, n))
    }

    /// The conclusion in words, such as `N by 15`. It must never be shown without its condition.
    pub(crate) fn conclusion(&self) -> String {
        format!("{:?}{}", self.outcome, show_winners(&self.winning_moves, &[]))
    }

    pub(crate) fn condition(&self) -> String {
        let positions = Vec::from_iter(self.assumes.iter().map(|it| &it.position));
        format!("no move coprime to 3 wins in {}", show_joined(&positions, "or"))
    }

    /// How far all of its assumptions are known to hold.
    pub(crate) fn least_bound(&self) -> Option<u32> {
        self.assumes.iter().map(|it| it.no_winner_up_to).min().flatten()
    }

    /// The result and how far it can be trusted, to follow the words "it is".
    pub(crate) fn describe(&self) -> String {
        let searched = self
            .least_bound()
            .map(|last| format!(", but none up to {} does", show_count(last.into())));
        let trust =
            if self.verified { "the implication is verified" } else { "found, not verified" };
        format!(
            "{} if {}; that is not proved{} ({trust})",
            self.conclusion(),
            self.condition(),
            searched.unwrap_or_default(),
        )
    }

    /// The implication alone, as a sentence for a paper.
    pub(crate) fn sentence(&self, position: &Position) -> String {
        let start = match self.assumes.is_empty() {
            true => "With no assumption,".into(),
            false => format!("If {}, then", self.condition()),
        };
        let trust =
            if self.verified { "verified as an implication" } else { "found, not verified" };
        format!("{start} {position} is {} ({trust})", self.conclusion())
    }
}

/// The steps of a derivation that depend on its assumptions, a line each.
pub fn argument(catalogue: &Catalogue, derivation: &Derivation) -> Vec<String> {
    let line = |ConditionalClaim { position, step }: &ConditionalClaim| {
        let position = Position::named(position.clone());
        match step {
            ConditionalStep::Move(n) => {
                format!("{position} would be N by {n}, which leads to {}", position.adjoin(*n))
            }
            ConditionalStep::Short => {
                format!(
                    "{position} would be P: it is short, and every move that Quiet End leaves would lose"
                )
            }
            ConditionalStep::Assumed => {
                let bound =
                    Bound::of(catalogue, &position).map(|it| format!(", and {}", it.describe(3)));
                format!(
                    "{position} would be P: every multiple of 3 would lose{}",
                    bound.unwrap_or_default()
                )
            }
        }
    };
    derivation.conditional_steps.iter().map(line).collect()
}

/// All the pieces that a derivation and the bounds of its assumptions rest on.
pub fn grounds_with_bounds(catalogue: &Catalogue, derivation: &Derivation) -> Vec<Ground> {
    let reaches = derivation.assumptions().filter_map(|it| Reach::found(catalogue, &it, u32::MAX));
    derivation.grounds.iter().cloned().chain(reaches.flat_map(|reach| reach.grounds)).collect()
}

/// Puts an implication through the checker, which sees only what is verified. No mark is kept of that.
pub fn check(catalogue: &Catalogue, derivation: &Derivation) -> Result<()> {
    let (blocks, journal) = (VerifiedRows(catalogue), JournalChecker::default());
    let checker = grounds::checker_with(catalogue, &derivation.grounds);
    checker
        .check_implication(&derivation.implication, &blocks, &journal, &Stop::default())
        .map(drop)
}
