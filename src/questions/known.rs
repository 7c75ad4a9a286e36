//! Looks a position up, and computes nothing.

use super::solve::{Answer, describe_step};
use crate::campaign::knowledge::Knowledge;
use crate::campaign::status::Finding;
use crate::campaign::task::Stage;
use crate::engines::SegmentId;
use crate::error::Result;
use crate::format::claim::Step;
use crate::position::{Outcome, Position};

/// What a claim, a block or a theorem gives directly.
pub fn known(knowledge: &Knowledge, position: &Position) -> Result<Answer> {
    let store = knowledge.store();
    let mut finding = Finding::of(&store.catalogue(), position);
    for stage in [Stage::Check, Stage::Build] {
        let block = position
            .half()
            .map(|half| stage.passed(store, &SegmentId::of_half(half, 0)))
            .unwrap_or_default();
        let verified = stage == Stage::Check;
        let adds_something = finding.outcome.is_none() || verified && !finding.verified;
        if adds_something && !block.winning_rows.is_empty() {
            let winning_moves = block.winning_rows.iter().map(|row| 2 * row + 1).collect();
            finding =
                Finding { outcome: Some(Outcome::N), winning_moves, one_of: vec![], verified };
        }
    }
    let claimed =
        || store.catalogue().steps(position.generators()).find(|it| it.1 == finding.verified);
    let step = finding.winning_moves.first().map(|&n| Step::Move(n)).or(claimed().map(|it| it.0));
    if step.is_none() {
        finding.outcome = knowledge.outcome_with_cells(position)?;
    }
    let reason = match (step, finding.outcome) {
        (Some(step), _) => describe_step(position, step),
        (None, Some(_)) => "by a theorem, or a cell of the tablebase".into(),
        (None, None) => "it has not been worked out".into(),
    };
    Ok(Answer::new(position, finding, reason))
}
