//! The library's way in: one question, one answer, and nothing left on disk.

use crate::budget::Budget;
use crate::campaign::{self, Answer, Campaign, Question, Settings, Silent};
use crate::error::Result;
use crate::position::Position;
use crate::stop::Stop;
use crate::store::Store;
use std::sync::Arc;
use std::time::Duration;

/// How [`solve`] goes about its work. Start from the default, and set the fields that matter.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// List every winning move that can be found.
    pub all_moves: bool,
    /// Have the checker accept the result.
    pub verify: bool,
    /// Without a limit, a position that is out of reach is worked on for ever.
    pub time: Option<Duration>,
    /// By default, the cores that this process may use.
    pub threads: Option<usize>,
    /// In bytes. By default, half of what the machine or control group allows.
    pub memory: Option<u64>,
}

/// Finds the outcome of a position. A limit reached is no error: the outcome is then `None`.
///
/// ```
/// let mut options = sylver::Options::default();
/// options.all_moves = true;
/// options.verify = true;
/// let answer = sylver::solve(&"9,10,12".parse()?, &options)?;
/// assert_eq!(answer.outcome, Some(sylver::Outcome::N));
/// assert_eq!(answer.winning_moves, [11, 13, 14, 17]);
/// assert!(answer.complete && answer.verified);
/// # Ok::<(), sylver::Error>(())
/// ```
pub fn solve(position: &Position, options: &Options) -> Result<Answer> {
    let Options { all_moves, verify, time, threads, memory } = *options;
    let (stop, budget) = (Stop::default().within(time), Budget::new(threads, memory, None)?);
    let store = Store::open_scratch(None, None)?;
    let mut campaign = Campaign::new(store, budget, Settings::default(), Arc::new(Silent))?;
    campaign::solve(&mut campaign, position, Question { all_moves, verify }, &stop)
}
