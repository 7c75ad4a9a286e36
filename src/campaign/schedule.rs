//! Runs a plan's tasks, each as soon as those before it are done.

use super::executor::{Context, Failure};
use super::plan::Task;
use crate::error::{Error, Result};
use crossbeam::channel::{self, RecvTimeoutError};
use parking_lot::{Condvar, Mutex};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

/// The most work that a power cut can take. A killed process loses only the tasks in hand.
pub const SYNC_INTERVAL: Duration = Duration::from_secs(3);

/// The tasks of a plan that may start, earliest first.
pub struct ReadyTasks {
    ready: BinaryHeap<Reverse<usize>>,
    waiting_for: Vec<usize>,
    followers: Vec<Vec<usize>>,
}

impl ReadyTasks {
    pub fn new(plan: &[Task]) -> Self {
        let mut followers = vec![vec![]; plan.len()];
        for (place, task) in plan.iter().enumerate() {
            task.after.iter().for_each(|&earlier| followers[earlier].push(place));
        }
        let waiting_for: Vec<usize> = plan.iter().map(|task| task.after.len()).collect();
        let ready = (0..plan.len()).filter(|&place| waiting_for[place] == 0).map(Reverse).collect();
        ReadyTasks { ready, waiting_for, followers }
    }

    pub fn take(&mut self) -> Option<usize> {
        self.ready.pop().map(|Reverse(place)| place)
    }

    pub fn finish(&mut self, place: usize) {
        for follower in std::mem::take(&mut self.followers[place]) {
            self.waiting_for[follower] -= 1;
            if self.waiting_for[follower] == 0 {
                self.ready.push(Reverse(follower));
            }
        }
    }
}

struct Progress {
    tasks: ReadyTasks,
    running: usize,
    failures: Vec<Failure>,
    error: Option<Error>,
}

impl Progress {
    /// A stop is the least informative error, so any other takes its place.
    fn abort(&mut self, error: Error) {
        if matches!(self.error, None | Some(Error::Stopped)) {
            self.error = Some(error);
        }
    }
}

/// Calls `work` for each task on the pool's threads, while this thread keeps the store synced.
/// `Error::TooLarge` fails one task; any other error ends the run.
pub fn run_plan(
    context: Context<'_>,
    plan: &[Task],
    work: impl Fn(&Task) -> Result<()> + Sync,
) -> Result<Vec<Failure>> {
    let tasks = ReadyTasks::new(plan);
    let progress = Mutex::new(Progress { tasks, running: 0, failures: vec![], error: None });
    let changed = Condvar::new();
    let serve = || {
        let mut state = progress.lock();
        while state.error.is_none() {
            let Some(place) = state.tasks.take() else {
                if state.running == 0 {
                    break;
                }
                changed.wait(&mut state);
                continue;
            };
            state.running += 1;
            drop(state);
            let attempt = || context.stop.check().and_then(|()| work(&plan[place]));
            // A panic must not leave the other threads waiting for this task.
            let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(attempt));
            state = progress.lock();
            state.running -= 1;
            match result {
                Ok(Ok(())) => state.tasks.finish(place),
                Ok(Err(Error::TooLarge(reason))) => state.failures.push((place, reason)),
                Ok(Err(error)) => state.abort(error),
                Err(_) => state.abort(Error::Input("a task failed with an internal error".into())),
            }
            changed.notify_all();
        }
    };
    context.pool.in_place_scope(|scope| {
        let (serving, all_done) = channel::bounded::<()>(0);
        for serving in vec![serving; context.pool.current_num_threads().min(plan.len())] {
            scope.spawn(|_| {
                serve();
                drop(serving);
            });
        }
        while all_done.recv_timeout(SYNC_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            if let Err(error) = context.store.sync(None) {
                progress.lock().abort(error);
            }
        }
    });
    let Progress { failures, error, .. } = progress.into_inner();
    error.map_or(Ok(failures), Err)
}
