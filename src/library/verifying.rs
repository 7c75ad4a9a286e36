//! Checks a proof file, with no store.

use super::messages::reword_error;
use super::options::Options;
use crate::campaign::Silent;
use crate::campaign::knowledge::bounds::Bound;
use crate::campaign::knowledge::conditional::Conditional;
use crate::campaign::knowledge::lookup::outcome_of;
use crate::campaign::status::Finding;
use crate::error::Result;
use crate::format::evidence;
use crate::position::Position;
use crate::questions::recheck::{Opened, ProvedGoal, Recheck};
use crate::questions::{Answer, describe_step};
use crate::store::temporary_budget;
use std::path::Path;
use std::sync::Arc;

/// Checks a proof file or a recipe, and returns what it proves. A bound or an implication comes as an answer with no outcome. It is an error unless all of it holds:
/// [`Rejected`](crate::Error::Rejected) or [`Damaged`](crate::Error::Damaged) if the file is at fault.
/// The check of a recipe keeps its work among the temporary files when it is stopped, and goes on from there.
///
/// ```
/// # let folder = tempfile::tempdir().unwrap();
/// # let file = folder.path().join("my.proof");
/// let options = sylver::Options::default();
/// sylver::Solver::new(&options)?.prove(&["4,10".parse()?], &file, &options)?;
/// assert_eq!(sylver::verify(&file, &options)?[0].winning_moves, [6]);
/// std::fs::write(&file, "{4,10} is P, believe me").unwrap();
/// assert!(sylver::verify(&file, &options).is_err());
/// # Ok::<(), sylver::Error>(())
/// ```
pub fn verify(file: impl AsRef<Path>, options: &Options) -> Result<Vec<Answer>> {
    let (budget, stop) = (options.budget().map_err(reword_error)?, &options.stop());
    let recheck = Recheck {
        budget,
        observer: Arc::new(Silent),
        disk: temporary_budget(),
        destination: None,
        stop,
    };
    let verdict = Opened::of(file.as_ref(), budget.memory).and_then(|file| recheck.file(file));
    let verdict = verdict.map_err(reword_error)?;
    let answer = |ProvedGoal { claim, period, one_of }: &ProvedGoal| {
        let position = Position::new(&claim.position)?;
        let finding = Finding {
            outcome: Some(outcome_of(claim.step)),
            winning_moves: Vec::from_iter(claim.step.winning_move()),
            one_of: one_of.clone(),
            verified: true,
        };
        let period = period.and_then(|period| period.try_into().ok());
        Ok(Answer {
            period,
            ..Answer::new(&position, finding, describe_step(&position, claim.step))
        })
    };
    let of_bound = |evidence::Bound { position, up_to }: &evidence::Bound| {
        let (position, bound) = (Position::new(position)?, Bound::checked(*up_to));
        let reason = bound.describe(position.gcd());
        Ok(Answer { bound: Some(bound), ..Answer::new(&position, Finding::default(), reason) })
    };
    let of_implication = |implication: &evidence::Implication| {
        let position = Position::new(implication.steps.last().map_or(&[], |last| &last.position))?;
        let result = Conditional::checked(implication, &verdict.bounds);
        let reason = result.sentence(&position);
        Ok(Answer {
            conditional: Some(result),
            ..Answer::new(&position, Finding::default(), reason)
        })
    };
    let answers = verdict.goals.iter().map(answer).chain(verdict.bounds.iter().map(of_bound));
    let answers = answers.chain(verdict.implications.iter().map(of_implication)).collect();
    verdict.clear_away();
    answers
}
