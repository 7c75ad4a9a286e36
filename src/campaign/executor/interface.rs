//! What every executor does: this process's threads, a cluster, or a simulation.

use crate::campaign::task::{Capacity, Done, Task};
use crate::error::Result;
use crate::stop::Stop;

/// Runs tasks. It puts segments and batches into the store as they come, and never marks or voids one.
pub trait Executor: Send {
    fn capacity(&mut self) -> Capacity;

    /// Takes a task, whatever the capacity. The task fails if any in its `after` list fails.
    fn submit(&mut self, task: Task);

    /// The tasks that have ended, each after those that it needed. If there is none, it waits a
    /// moment for one.
    fn results(&mut self, stop: &Stop) -> Result<Vec<Done>>;

    /// Drops every task, and returns those that had begun. Nothing reaches the store afterwards.
    fn cancel(&mut self) -> Vec<Done>;

    /// Drops all that the engines remember of the store, some of which has been voided or lost. No task may
    /// be queued or running.
    fn forget(&mut self);

    /// Drops all that the engines remember of the journal, which has been evicted. No search, and no check
    /// of batches or claims, may be queued or running.
    fn forget_journal(&mut self);
}
