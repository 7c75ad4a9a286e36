//! What an open position has cost so far, and what it still needs.

use super::finding::Finding;
use crate::campaign::frontier::checkpoint::{Checkpoint, GoalState};
use crate::campaign::knowledge::assuming::Assuming;
use crate::campaign::knowledge::bounds::Bound;
use crate::campaign::knowledge::conditional::Conditional;
use crate::position::Position;
use crate::store::Catalogue;
use crate::units::{show_chance, show_estimate};
use serde::Serialize;

/// The time spent on an open position, and what it still needs. It is empty for a decided position.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Outlook {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub core_seconds: Option<f64>,
    /// The position's likeliest way to an answer, or why it has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_task: Option<String>,
    /// The whole cost of that way, and its chance of success.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_task_core_seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_task_chance: Option<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub blocked_on: Vec<Vec<u32>>,
    /// How far its own coprime moves have been searched, and those of each position that it is blocked on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bound: Option<Bound>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hinges: Vec<Hinge>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conditional: Option<Conditional>,
    /// What the search last made of the position, which later evidence may outdate.
    #[serde(skip)]
    pub(crate) known: Option<GoalState>,
}

/// A long position that another hinges on, with its bound.
#[derive(Clone, Debug, Serialize)]
pub struct Hinge {
    pub position: Position,
    #[serde(flatten)]
    pub bound: Bound,
}

impl Hinge {
    /// The hinge with its bound, or `None` if it has no bound, as when a coprime move has been found to win
    /// in it.
    pub fn of(catalogue: &Catalogue, position: Position) -> Option<Self> {
        Some(Hinge { bound: Bound::of(catalogue, &position)?, position })
    }

    pub fn describe(&self) -> String {
        format!("in {}, {}", self.position, self.bound.describe(self.position.gcd()))
    }
}

impl Outlook {
    /// Adds what the ledger shows of an open position, short of its outcome.
    pub(super) fn add_evidence(
        &mut self,
        catalogue: &Catalogue,
        assuming: &mut Assuming,
        position: &Position,
    ) {
        let hinges = self.blocked_on.iter().filter_map(|hinge| Position::new(hinge).ok());
        let hinges = hinges.filter(|hinge| hinge != position);
        self.hinges = hinges.filter_map(|hinge| Hinge::of(catalogue, hinge)).collect();
        self.bound = Bound::of(catalogue, position);
        self.conditional =
            assuming.result(catalogue, position).map(|it| Conditional::by(catalogue, &it));
        if let Some(known) = self.known.take() {
            let loses = |n: u32| assuming.is_n(catalogue, &position.adjoin(n));
            let shown = known.in_view_of_conditions(position, self.conditional.is_some(), loses);
            (self.next_task, self.next_task_core_seconds, self.next_task_chance) =
                (shown.next_task, shown.next_seconds, shown.chance);
        }
    }

    /// What the frontier last made of a position.
    pub(super) fn of(checkpoint: &Checkpoint, position: &Position, finding: &Finding) -> Self {
        let state = checkpoint.goals.get(&position.to_string()).cloned();
        match (state, position.generators()) {
            _ if finding.outcome.is_some() => Outlook::default(),
            (_, [n]) if checkpoint.openings.get(n).is_some_and(|&highest| highest > 0) => Outlook {
                next_task: Some(format!("a winning reply to the opening {n}")),
                ..Outlook::default()
            },
            (Some(known), _) => Outlook {
                known: Some(known.clone()),
                core_seconds: Some(known.core_seconds),
                next_task: known.next_task,
                next_task_core_seconds: known.next_seconds,
                next_task_chance: known.chance,
                blocked_on: known.blocked_on,
                ..Outlook::default()
            },
            (None, _) => Outlook::default(),
        }
    }

    /// The way's cost and chance, in words.
    pub fn price(&self) -> Option<String> {
        let cost = format!("{} of one core", show_estimate(self.next_task_core_seconds?));
        Some(match self.next_task_chance.map(show_chance) {
            Some(chance) => format!("{cost}, {chance}"),
            None => cost,
        })
    }
}
