//! A question about one position, and its answer.

use crate::campaign::Bounds;
use crate::campaign::certifier::Vigilance;
use crate::campaign::knowledge::Knowledge;
use crate::campaign::knowledge::bounds::Bound;
use crate::campaign::knowledge::conditional::Conditional;
use crate::campaign::status::{Finding, serialize_outcome};
use crate::position::{Outcome, Position, theorems};

/// What is known of a position. It serialises as a line of `sylver solve --json`.
///
/// ```
/// let answer = sylver::solve(&"4,10".parse()?, &Default::default())?;
/// assert_eq!(answer.reason, "6 leads to the P-position {4,6}");
/// let json = serde_json::to_string(&answer).unwrap();
/// assert!(json.starts_with(r#"{"position":[4,10],"outcome":"N","winning_moves":[6],"#));
/// # Ok::<(), sylver::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Answer {
    /// The position asked about.
    pub position: Position,
    /// The outcome, or `None` if it is unknown.
    #[serde(serialize_with = "serialize_outcome")]
    pub outcome: Option<Outcome>,
    /// The winning moves that are known, ascending. There may be none for an N-position that rests on a
    /// theorem.
    pub winning_moves: Vec<u32>,
    /// For a position that is N by cases, with no winning move known: at least one of these wins.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub one_of: Vec<u32>,
    /// Whether no other move wins.
    pub complete: bool,
    /// Whether the checker has accepted everything that this answer rests on.
    pub verified: bool,
    /// The period in the odd move, where the proof used one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub period: Option<u32>,
    /// For an unknown position with gcd 2 or 3, how far its coprime moves have been searched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bound: Option<Bound>,
    /// For an unknown position, what it is if some assumptions hold. That is no outcome.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conditional: Option<Conditional>,
    /// How the outcome is known, or what is missing, in words.
    pub reason: String,
}

impl Answer {
    pub(crate) fn new(position: &Position, finding: Finding, reason: String) -> Self {
        let Finding { outcome, winning_moves, one_of, verified } = finding;
        let (position, complete) = (position.clone(), outcome == Some(Outcome::P));
        Answer {
            position,
            outcome,
            winning_moves,
            one_of,
            complete,
            verified,
            period: None,
            bound: None,
            conditional: None,
            reason,
        }
    }

    /// Adds the bound and the conditional result that the ledger gives, if the outcome is unknown.
    pub(crate) fn with_evidence(self, knowledge: &Knowledge) -> Self {
        if self.outcome.is_some() {
            return self;
        }
        let (catalogue, position) = (knowledge.store().catalogue(), &self.position);
        let conditional = knowledge.uses_tablebase().then(|| Conditional::of(&catalogue, position));
        Answer {
            bound: Bound::of(&catalogue, position),
            conditional: conditional.flatten(),
            ..self
        }
    }

    /// Whether the question is answered as far as any rule allows, with no limit in the way.
    pub(crate) fn settles(&self, question: Question) -> bool {
        let position = &self.position;
        let can_be_listed = matches!(position.gcd(), 1 | 2) || theorems::is_short(position);
        self.outcome.is_some()
            && (self.verified || !question.verify)
            && (self.complete || !question.all_moves || !can_be_listed)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Question {
    pub all_moves: bool,
    pub verify: bool,
    /// Where a position has infinitely many moves to try, none above this is tried.
    pub max_answer: Option<u32>,
}

impl Question {
    pub const fn verified() -> Self {
        Question { all_moves: false, verify: true, max_answer: None }
    }

    /// A question that is to be verified has the journal and the gcd-3 blocks checked as they grow. Otherwise a
    /// search left unfinished would use up the time of the next position to be verified.
    pub fn vigilance(self) -> Vigilance {
        if self.verify { Vigilance::Searches } else { Vigilance::Nothing }
    }

    pub fn bounds(self) -> Bounds {
        Bounds::up_to(self.max_answer)
    }
}
