//! Looks a position up, and computes nothing.

use super::answer::Answer;
use super::solve::describe_step;
use crate::campaign::knowledge::Knowledge;
use crate::campaign::status::Finding;
use crate::campaign::task::Stage;
use crate::engines::SegmentId;
use crate::error::Result;
use crate::format::claim::Step;
use crate::position::{Outcome, Position};

/// The answer that a claim, a block or a theorem gives directly.
pub fn known(knowledge: &Knowledge, position: &Position) -> Result<Answer> {
    let store = knowledge.store();
    let mut finding = Finding::of(&store.catalogue(), position);
    for stage in [Stage::Check, Stage::Build] {
        let block = SegmentId::first_of(position).map(|first| stage.passed(store, &first));
        let winning_moves = Vec::from_iter(block.iter().flat_map(|block| block.winning_moves()));
        let verified = stage == Stage::Check;
        let adds_something = finding.outcome.is_none() || verified && !finding.verified;
        if adds_something && !winning_moves.is_empty() {
            finding =
                Finding { outcome: Some(Outcome::N), winning_moves, one_of: vec![], verified };
        }
    }
    let claimed = || {
        store.catalogue().steps(position.generators()).find(|it| it.is_verified == finding.verified)
    };
    let step =
        finding.winning_moves.first().map(|&n| Step::Move(n)).or(claimed().map(|it| it.step));
    if step.is_none() {
        finding.outcome = knowledge.outcome_with_cells(position)?;
    }
    let reason = match (step, finding.outcome) {
        (Some(step), _) => describe_step(position, step),
        (None, Some(_)) => "by a theorem, or a cell of the tablebase".into(),
        (None, None) => "it has not been worked out".into(),
    };
    let answer = Answer::new(position, finding, reason).with_evidence(knowledge);
    let conditional = answer.conditional.as_ref().map(|it| format!("it is {}", it.describe()));
    Ok(Answer { reason: conditional.unwrap_or(answer.reason), ..answer })
}
