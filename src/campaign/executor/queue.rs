//! The tasks that an executor holds: which may start, and which wait for others.

use crate::campaign::task::{Done, Ending, Job, SegmentJob, Stage, Task};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// The seconds of work for each core that are kept ready, to last while the frontier chooses more.
const READY_SECONDS: f64 = 0.4;

/// The queue takes segments up to this many seconds for each core, counting those that wait for others.
/// More could be wasted, as their goal may be decided meanwhile. While none is ready the limit is higher,
/// so as to reach some that are.
const HELD_SECONDS: f64 = 1.5;
const HELD_SECONDS_WHILE_STARVING: f64 = 4.0;
const MOST_TASKS: usize = 100_000;

/// Beyond this many cores, the queue holds more seconds of work for each core. A cone's chains of dependent
/// tasks are as long on any machine, so filling more cores means reaching further into the cone.
pub const FEW_CORES: usize = 16;

/// A search or check that is estimated at more than this many seconds gets several cores.
const WIDE_SECONDS: f64 = 0.05;

/// Numbers tasks in the order of their submission.
pub type TaskId = u64;

/// How many segments are ready, and the sum of their estimated times.
#[derive(Clone, Copy, Default)]
pub struct Backlog {
    pub count: usize,
    pub seconds: f64,
}

struct QueuedTask {
    task: Task,
    waiting_for: usize,
    followers: Vec<TaskId>,
}

#[derive(Default)]
pub struct TaskQueue {
    entries: FxHashMap<TaskId, QueuedTask>,
    next_id: TaskId,
    segments: FxHashMap<SegmentJob, TaskId>,
    failures: FxHashMap<SegmentJob, String>,
    ready_segments: BTreeSet<(Stage, TaskId)>,
    /// Searches, and checks of the journal and of claims. A machine runs one of these at a time.
    ready_finite: BTreeSet<(Stage, TaskId)>,
    /// The estimated seconds of the segments that are ready, and of all the segments in the queue.
    ready_seconds: f64,
    held_seconds: f64,
    searches: usize,
    /// How many tasks other than segments there are, counting ended ones until their results are taken.
    finite_tasks: usize,
    finished: Vec<Done>,
}

impl TaskQueue {
    pub fn push(&mut self, mut task: Task) {
        let (id, after) = (self.next_id, std::mem::take(&mut task.after));
        self.next_id += 1;
        let failure = after.iter().find_map(|job| self.failures.get(job)).cloned();
        // A task that is no longer here has succeeded.
        let earlier =
            Vec::from_iter(after.iter().filter_map(|job| self.segments.get(job).copied()));
        for earlier in &earlier {
            self.entries.get_mut(earlier).expect("it is listed").followers.push(id);
        }
        match &task.job {
            Job::Segment(job) => {
                self.segments.entry(job.clone()).or_insert(id);
                self.held_seconds += task.seconds;
            }
            Job::Search(..) => self.searches += 1,
            Job::CheckBatch(..) | Job::CheckClaims(_) => {}
        }
        self.finite_tasks += usize::from(!matches!(task.job, Job::Segment(_)));
        self.entries.insert(id, QueuedTask { task, waiting_for: earlier.len(), followers: vec![] });
        match failure {
            Some(reason) => self.finish(id, Ending::Failed(reason), 0.0),
            None if earlier.is_empty() => self.make_ready(id),
            None => {}
        }
    }

    fn make_ready(&mut self, id: TaskId) {
        let task = &self.entries[&id].task;
        if let Job::Segment(job) = &task.job {
            self.ready_seconds += task.seconds;
            self.ready_segments.insert((job.stage, id));
        } else {
            self.ready_finite.insert((task.job.stage(), id));
        }
    }

    pub fn task(&self, id: TaskId) -> &Task {
        &self.entries[&id].task
    }

    pub fn take_segment(&mut self) -> Option<TaskId> {
        let (_, id) = self.ready_segments.pop_first()?;
        self.ready_seconds -= self.task(id).seconds;
        Some(id)
    }

    pub fn take_finite(&mut self) -> Option<TaskId> {
        self.ready_finite.pop_first().map(|(_, id)| id)
    }

    /// Ends a task. Those that wait for it may then start, or fail with it.
    pub fn finish(&mut self, id: TaskId, ending: Ending, core_seconds: f64) {
        let mut ended = vec![(id, core_seconds)];
        while let Some((id, core_seconds)) = ended.pop() {
            let Some(QueuedTask { task, followers, .. }) = self.entries.remove(&id) else {
                continue;
            };
            match &task.job {
                Job::Segment(job) => {
                    self.held_seconds -= task.seconds;
                    if self.segments.get(job) == Some(&id) {
                        self.segments.remove(job);
                    }
                    match &ending {
                        Ending::Failed(reason) | Ending::Rejected { reason, .. } => {
                            self.failures.insert(job.clone(), reason.clone());
                        }
                        _ => {}
                    }
                }
                Job::Search(..) => self.searches -= 1,
                Job::CheckBatch(..) | Job::CheckClaims(_) => {}
            }
            match ending {
                Ending::Failed(_) => ended.extend(followers.into_iter().map(|id| (id, 0.0))),
                // The followers need not be released, as the campaign cancels all tasks after these
                // endings.
                Ending::Rejected { .. } => {}
                _ if ending.is_cut_short() => {}
                _ => followers.into_iter().for_each(|follower| self.release(follower)),
            }
            self.finished.push(Done { task, ending: ending.clone(), core_seconds });
        }
    }

    fn release(&mut self, id: TaskId) {
        let Some(entry) = self.entries.get_mut(&id) else { return };
        entry.waiting_for -= 1;
        if entry.waiting_for == 0 {
            self.make_ready(id);
        }
    }

    pub fn has_results(&self) -> bool {
        !self.finished.is_empty()
    }

    pub fn has_finite_tasks(&self) -> bool {
        self.finite_tasks > 0
    }

    pub fn take_results(&mut self) -> Vec<Done> {
        let finite = self.finished.iter().filter(|it| !matches!(it.task.job, Job::Segment(_)));
        self.finite_tasks -= finite.count();
        std::mem::take(&mut self.finished)
    }

    /// Drops every task, and returns the results so far.
    pub fn clear(&mut self) -> Vec<Done> {
        std::mem::take(self).finished
    }

    /// How many tasks have not ended.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_idle(&self) -> bool {
        self.entries.is_empty() && self.finished.is_empty()
    }

    /// Whether the queue has room for more segments on this many cores. `taken` describes the
    /// segments that were taken from the queue and have not begun.
    pub fn takes_segments(&self, cores: usize, taken: Backlog) -> bool {
        let count = taken.count + self.ready_segments.len();
        let seconds = taken.seconds + self.ready_seconds;
        let most_held = if count == 0 { HELD_SECONDS_WHILE_STARVING } else { HELD_SECONDS };
        let most_held = most_held * (cores as f64 / FEW_CORES as f64).max(1.0);
        // A cone of long tasks needs as many of them in view as a cone of short ones.
        let least_held = cores * if count < cores { cores.max(2) } else { 2 };
        (count < cores || seconds < READY_SECONDS * cores as f64)
            && (self.held_seconds < most_held * cores as f64 || self.segments.len() < least_held)
            && self.entries.len() < MOST_TASKS
    }

    /// Whether the queue has room for another search. Each machine gets one to run, and the next one
    /// waiting.
    pub fn takes_searches(&self, machines: usize) -> bool {
        self.searches < 2 * machines
    }
}

/// Shares one machine's cores among the tasks of a queue.
pub struct Cores {
    pub count: usize,
    /// How many cores are in use. A task on several cores may take some that are still busy, so this may
    /// exceed `count`.
    pub busy: usize,
    runs_finite: bool,
}

impl Cores {
    pub fn new(count: usize) -> Self {
        Cores { count, busy: 0, runs_finite: false }
    }

    /// A task to start now, and the cores that it takes. Finite work scales less well than blocks
    /// do, so beside them it gets half of the cores.
    pub fn start(&mut self, queue: &mut TaskQueue) -> Option<(TaskId, usize)> {
        if self.busy >= self.count {
            return None;
        }
        // On a single core, the two sorts of work take turns in the order of their submission. A
        // quick search goes first, as a proof may need hundreds of them, one after the other.
        let is_turn = self.count > 1
            || queue
                .ready_finite
                .first()
                .is_some_and(|&(_, id)| queue.task(id).seconds <= WIDE_SECONDS)
            || queue
                .ready_segments
                .first()
                .is_none_or(|first| queue.ready_finite.first() < Some(first));
        let finite = (is_turn && !self.runs_finite).then(|| queue.take_finite()).flatten();
        let started = match finite {
            Some(id) if queue.segments.is_empty() => (id, self.count),
            Some(id) if queue.task(id).seconds > WIDE_SECONDS => (id, self.count.div_ceil(2)),
            Some(id) => (id, 1),
            None => (queue.take_segment()?, 1),
        };
        self.runs_finite |= finite.is_some();
        self.busy += started.1;
        Some(started)
    }

    pub fn release(&mut self, job: &Job, width: usize) {
        self.runs_finite &= matches!(job, Job::Segment(_));
        self.busy -= width;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::campaign::task::Account;
    use crate::position::Semigroup;

    fn job(n: u32) -> SegmentJob {
        let half = Semigroup::generated_by([2, 2 * n + 1]).unwrap();
        SegmentJob { stage: Stage::Build, segment: crate::engines::SegmentId::of_half(half, 0) }
    }

    fn task(n: u32, after: &[u32]) -> Task {
        let after = after.iter().map(|&earlier| job(earlier)).collect();
        Task { after, ..Task::new(Job::Segment(job(n)), 1.0, Account(n.into())) }
    }

    #[test]
    fn a_task_waits_for_those_before_it_and_fails_with_them_even_if_it_comes_late() {
        let mut queue = TaskQueue::default();
        [task(0, &[]), task(1, &[0]), task(2, &[0, 1])].into_iter().for_each(|t| queue.push(t));
        assert_eq!([queue.take_segment(), queue.take_segment()], [Some(0), None]);
        queue.finish(0, Ending::Built(1), 1.0);
        assert_eq!([queue.take_segment(), queue.take_segment()], [Some(1), None]);
        queue.finish(1, Ending::Failed("too large".into()), 1.0);
        queue.push(task(3, &[2]));
        queue.push(task(4, &[0]));
        assert_eq!([queue.take_segment(), queue.take_segment()], [Some(4), None]);
        let failed =
            queue.take_results().into_iter().filter(|d| matches!(d.ending, Ending::Failed(_)));
        assert!(failed.map(|done| done.task.account.0).eq([1, 2, 3]));
    }
}
