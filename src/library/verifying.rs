//! Checks a proof file, with no store.

use super::messages::reword_error;
use super::options::Options;
use crate::campaign::knowledge::outcomes::outcome_of;
use crate::campaign::recheck::Check;
use crate::campaign::status::Finding;
use crate::campaign::{Answer, Silent, describe_step};
use crate::disk::DiskBudget;
use crate::error::Result;
use crate::format::claim::Claim;
use crate::position::Position;
use std::path::Path;
use std::sync::Arc;

/// Checks a proof file or a recipe, and returns what it proves. It is an error unless all of it holds:
/// [`Rejected`](crate::Error::Rejected) or [`Damaged`](crate::Error::Damaged) if the file is at fault.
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
    let (budget, directory) = (options.budget().map_err(reword_error)?, &tempfile::env::temp_dir());
    let (disk, stop) = (DiskBudget::new(budget.disk), &options.stop());
    let check = Check { budget, observer: Arc::new(Silent), directory, disk, stop };
    let (goals, checked) = check.proof(file.as_ref()).map_err(reword_error)?;
    let answer = |goal: &Claim| {
        let position = Position::new(&goal.position)?;
        let finding = Finding {
            outcome: Some(outcome_of(goal.step)),
            winning_moves: Vec::from_iter(goal.step.winning_move()),
            one_of: checked.one_of(goal).to_vec(),
            verified: true,
        };
        let period = checked.period_of(goal).and_then(|period| period.try_into().ok());
        Ok(Answer {
            period,
            ..Answer::new(&position, finding, describe_step(&position, goal.step))
        })
    };
    goals.iter().map(answer).collect()
}
