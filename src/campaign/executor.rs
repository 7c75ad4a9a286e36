//! Where tasks run: on this machine's threads, or on a cluster.

use super::observer::Observer;
use super::plan::Task;
use super::verification::CheckedJournal;
use crate::error::Result;
use crate::finite::Verdict;
use crate::position::Position;
use crate::stop::Stop;
use crate::store::Store;
use std::time::Duration;

/// What an executor works on.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub store: &'a Store,
    pub pool: &'a rayon::ThreadPool,
    pub observer: &'a dyn Observer,
    pub stop: &'a Stop,
}

/// A task that cannot be done in this run: its place in the plan, and the reason.
pub type Failure = (usize, String);

/// How an attempt on a finite position ended.
pub enum Attempt {
    /// The P-position that this rests on is in the store's journal.
    Decided(Verdict),
    /// Its time ran out, after this long.
    Paused(Duration),
    /// It cannot be done in this run, for this reason.
    Failed(String),
}

/// Does the computing, and puts the results into the store as they come.
///
/// A piece that the checker rejects is voided, and the call returns `Error::Rejected`. Any error
/// leaves the store with all the work finished so far.
pub trait Executor {
    /// The cores at work.
    fn cores(&self) -> usize;

    /// Seconds of one core's work that are worth handing over at once, to keep all cores busy.
    fn grain(&self) -> f64;

    /// How many finite positions are best searched side by side.
    fn finite_slots(&self) -> usize;

    /// The largest `memory` that a tablebase here can have.
    fn tablebase_memory(&self) -> u64;

    /// Runs every task but those that fail, and those that come after one that fails.
    fn run(&mut self, context: Context<'_>, plan: &[Task]) -> Result<Vec<Failure>>;

    /// Searches each position for at most `limit`.
    fn search(
        &mut self,
        context: Context<'_>,
        positions: &[Position],
        limit: Duration,
    ) -> Result<Vec<Attempt>>;

    /// Checks and marks the rest of the journal.
    fn check_journal(&mut self, context: Context<'_>, journal: &mut CheckedJournal) -> Result<()> {
        journal.check_rest(context)
    }

    /// Drops all that is remembered of the store, some of which has been voided or lost.
    fn forget(&mut self);
}
