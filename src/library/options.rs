//! How a call goes about its work, and how it is stopped.

use crate::budget::Budget;
use crate::error::Result;
use crate::questions::Question;
use crate::stop::Stop;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// How a call goes about its work. Start from the default, and set the fields that matter. A
/// [`Solver`](crate::Solver) takes `threads` and `memory` once, when it is made.
///
/// ```
/// let mut options = sylver::Options::default();
/// options.time = Some(std::time::Duration::from_millis(50));
/// assert_eq!(sylver::solve(&"16".parse()?, &options)?.outcome, None);
/// # Ok::<(), sylver::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// List every winning move that can be found.
    pub all_moves: bool,
    /// Have the checker accept the result.
    pub verify: bool,
    /// Where no rule bounds the winning moves, search them up to this and no further.
    pub max_answer: Option<u32>,
    /// Let [`Solver::prove`](crate::Solver::prove) take a conditional result in place of an outcome.
    pub conditional: bool,
    /// The time limit of one call. Without one, a position that is out of reach is worked on for ever.
    pub time: Option<Duration>,
    /// How many threads to compute on. By default, the cores that this process may use.
    pub threads: Option<usize>,
    /// The memory budget in bytes. By default, half of what the machine or control group allows.
    pub memory: Option<u64>,
    /// Ends the call early, as its time limit would.
    pub cancel: Cancel,
}

impl Options {
    pub(super) fn stop(&self) -> Stop {
        Stop::on_signal(self.cancel.0.clone()).within(self.time)
    }

    pub(super) fn question(&self) -> Question {
        Question { all_moves: self.all_moves, verify: self.verify, max_answer: self.max_answer }
    }

    pub(super) fn budget(&self) -> Result<Budget> {
        Budget::new(self.threads, self.memory, None)
    }
}

/// Stops calls from another thread. All of its clones are one switch, which stays on.
///
/// ```
/// let options = sylver::Options::default();
/// let cancel = options.cancel.clone();
/// std::thread::spawn(move || cancel.cancel());
/// assert_eq!(sylver::solve(&"16".parse()?, &options)?.outcome, None);
/// # Ok::<(), sylver::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// Every call with these options returns soon, with what it has. See [`Cancel`] for an example.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}
