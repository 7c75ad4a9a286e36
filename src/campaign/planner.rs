//! Turns "this segment is wanted" into tasks, a few at a time, each after those that it needs.

use super::task::{Account, Done, Ending, Job, SegmentJob, Stage, Task};
use crate::engines::SegmentId;
use crate::engines::estimates::rough_shapes;
use crate::format::name::SegmentName;
use crate::store::Store;
use crate::units::show_size;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::collections::VecDeque;
use std::hash::BuildHasher;

/// A plan ends once it has this many seconds of work for each core, or `PLAN_TASKS` tasks. Each plan walks
/// down from its root again, so it should not be tiny, and its goal may be decided meanwhile, so it should
/// not be long.
const PLAN_SECONDS_PER_CORE: f64 = 0.1;
const PLAN_TASKS: usize = 256;

/// Each task holds its inputs in the cache, so a cache that is short of room gets far smaller plans.
const CRAMPED_TASKS_PER_CORE: usize = 8;

/// A root is a wanted segment that a plan works toward. If one segment has been rebuilt this often for the
/// same root, the root does not fit the disk, and is given up.
const MOST_REBUILDS: u8 = 4;

/// The counts of rebuilds start afresh when they are kept for this many roots.
const MOST_ROOTS_COUNTED: usize = 4096;

/// What is wanted of the rows of a segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// The ledger records the segment's results.
    Known,
    /// The segment is known, and the cache has its cells too.
    Readable,
    /// The checker has accepted the segment.
    Verified,
}

#[derive(Clone, Debug)]
pub struct Want {
    pub need: Need,
    pub segment: SegmentId,
    pub account: Account,
}

/// Where a segment stands after planning for it.
#[derive(Clone, Debug, PartialEq)]
pub enum Standing {
    Covered,
    /// The last task that the segment needs has been handed to the executor.
    Submitted(SegmentJob),
    /// Nothing more can be planned until this task is done, as the task may end its block.
    Behind(SegmentJob),
    /// The plan became full before it reached the segment.
    Unfinished,
    Failed(String),
}

/// The next job toward a need.
struct NextJob {
    job: SegmentJob,
    /// Whether the need is met once this job is done.
    is_last: bool,
    is_rebuilding: bool,
}

/// The next job toward a need, or `None` if the need is met. Wanted cells that are in the cache are noted
/// as used, which puts off their eviction.
fn next_job(store: &Store, need: Need, segment: &SegmentId) -> Option<NextJob> {
    let (catalogue, (engine, core)) = (store.catalogue(), segment.block());
    let block = catalogue.block(engine, core);
    let (found, verified) = block.map(|it| (it.found, it.verified)).unwrap_or_default();
    let extending = |stage, index| NextJob {
        job: SegmentJob { stage, segment: segment.at(index) },
        is_last: index >= segment.index,
        is_rebuilding: false,
    };
    match need {
        Need::Verified if verified.covers(segment.index) => None,
        Need::Verified => Some(extending(Stage::Check, verified.segments)),
        _ if !found.covers(segment.index) => Some(extending(Stage::Build, found.segments)),
        Need::Known => None,
        Need::Readable => {
            let (block, holders) = (block?, segment.holders(found.segments, found.tail));
            store.note_use(block, holders.clone());
            let mut evicted = holders.filter(|&index| block.is_evicted(index));
            let first = evicted.next()?;
            // A segment needs the one before it, so a run of evicted ones is built from its start.
            let start = (0..=first).rev().take_while(|&index| block.is_evicted(index)).last()?;
            let job = SegmentJob { stage: Stage::Build, segment: segment.at(start) };
            Some(NextJob {
                job,
                is_last: start == first && evicted.next().is_none(),
                is_rebuilding: true,
            })
        }
    }
}

/// Whether the store has what is wanted of a segment.
pub fn is_met(store: &Store, need: Need, segment: &SegmentId) -> bool {
    next_job(store, need, segment).is_none()
}

/// A stage and a block, whose first segment stands for it.
type BlockKey = (Stage, SegmentName);

fn block_key(stage: Stage, segment: &SegmentId) -> BlockKey {
    (stage, SegmentName { index: 0, ..segment.name() })
}

/// A hash of a segment's name. A collision can only make a root seem too large for the disk.
type SegmentHash = u64;

/// A task that has been handed to the executor, and has not ended yet.
struct SubmittedTask {
    account: Account,
    /// The wanted segment that the task was planned for.
    root: SegmentHash,
}

/// Whether the planner goes on to later wants while an earlier one waits for a task.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Overlap {
    #[default]
    Always,
    /// Until something has to be rebuilt. That shows the cache to be short of room, and then the cones of
    /// several wants would push each other out of it.
    UntilRebuilding,
    Never,
}

#[derive(Default)]
pub struct Planner {
    /// How many tasks the executor can run at once.
    pub cores: usize,
    /// Whether a root has been given up because it does not fit the disk.
    pub has_lacked_disk: bool,
    pub overlap: Overlap,
    submitted: FxHashMap<SegmentJob, SubmittedTask>,
    /// What has failed for good in this run, and why.
    failures: FxHashMap<BlockKey, String>,
    wanted: VecDeque<Want>,
    /// Wants that are set aside until a task is done, keyed by that task.
    parked: FxHashMap<SegmentJob, Vec<Want>>,
    /// For each root that is not reached yet, how often each segment has been rebuilt for it.
    rebuilds: FxHashMap<SegmentHash, FxHashMap<SegmentHash, u8>>,
}

impl Planner {
    pub fn want(&mut self, want: Want) {
        self.wanted.push_back(want);
    }

    /// Whether [`Planner::plan_wanted`] has anything to look at.
    pub fn has_wants(&self) -> bool {
        let is_calm = self.parked.is_empty() && self.submitted.len() < self.most_tasks();
        !self.wanted.is_empty() && (self.overlap != Overlap::Never || is_calm)
    }

    /// The most tasks in one plan.
    fn most_tasks(&self) -> usize {
        match self.overlap {
            Overlap::Never => CRAMPED_TASKS_PER_CORE * self.cores.max(1),
            Overlap::Always | Overlap::UntilRebuilding => PLAN_TASKS,
        }
    }

    /// The next tasks toward what is wanted.
    pub fn plan_wanted(&mut self, store: &Store) -> Vec<Task> {
        let mut plan = Plan::new(self.cores, self.most_tasks());
        while !plan.is_full()
            && self.has_wants()
            && let Some(want) = self.wanted.pop_front()
        {
            match self.reach_root(&mut plan, store, &want) {
                Standing::Unfinished => self.wanted.push_front(want),
                Standing::Behind(job) => self.parked.entry(job).or_default().push(want),
                Standing::Covered | Standing::Submitted(_) | Standing::Failed(_) => {}
            }
        }
        plan.tasks
    }

    /// The next tasks toward one segment.
    pub fn plan(&mut self, store: &Store, want: &Want) -> (Vec<Task>, Standing) {
        let mut plan = Plan::new(self.cores, self.most_tasks());
        let standing = self.reach_root(&mut plan, store, want);
        (plan.tasks, standing)
    }

    pub fn tasks_out(&self) -> usize {
        self.submitted.len()
    }

    pub fn is_out(&self, job: &SegmentJob) -> bool {
        self.submitted.contains_key(job)
    }

    /// Why the segment's block cannot pass `stage` any further in this run.
    pub fn failure(&self, stage: Stage, segment: &SegmentId) -> Option<&String> {
        (!self.failures.is_empty()).then(|| self.failures.get(&block_key(stage, segment)))?
    }

    pub fn record(&mut self, Done { task, ending, .. }: &Done) {
        let Job::Segment(job) = &task.job else { return };
        let Some(SubmittedTask { root, .. }) =
            (!ending.is_cut_short()).then(|| self.submitted.remove(job)).flatten()
        else {
            return;
        };
        // These go first, as what was made for them could be evicted before a later turn.
        let released = self.parked.remove(job).into_iter().flatten();
        released.rev().for_each(|want| self.wanted.push_front(want));
        let own = FxBuildHasher.hash_one(&job.segment);
        if let Ending::Failed(reason) = ending {
            self.failures.insert(block_key(job.stage, &job.segment), reason.clone());
        } else if own == root {
            self.rebuilds.remove(&root);
        } else if task.is_rebuilding {
            if self.rebuilds.len() >= MOST_ROOTS_COUNTED {
                self.rebuilds.clear();
            }
            *self.rebuilds.entry(root).or_default().entry(own).or_default() += 1;
        }
    }

    /// Wants the submitted tasks again, before anything else, because the executor has dropped them.
    pub fn recall(&mut self) {
        let parked = self.parked.drain().flat_map(|(_, wants)| wants);
        let submitted = self.submitted.drain().map(|(job, SubmittedTask { account, .. })| {
            let need = if job.stage == Stage::Check { Need::Verified } else { Need::Readable };
            Want { need, segment: job.segment, account }
        });
        let mut recalled = Vec::from_iter(parked.chain(submitted));
        recalled.sort_by_cached_key(|want| std::cmp::Reverse(want.segment.core.genus()));
        recalled.into_iter().for_each(|want| self.wanted.push_front(want));
    }

    /// Forgets all wants and submitted tasks. The executor must have dropped its tasks.
    pub fn clear(&mut self) {
        (self.submitted, self.wanted, self.parked, self.overlap) = Default::default();
    }

    fn reach_root(&mut self, plan: &mut Plan, store: &Store, want: &Want) -> Standing {
        (plan.account, plan.root) = (want.account, FxBuildHasher.hash_one(&want.segment));
        let standing = self.reach(plan, store, want.need, &want.segment);
        if !std::mem::take(&mut plan.is_thrashing) {
            if standing == Standing::Covered {
                self.rebuilds.remove(&plan.root);
            }
            return standing;
        }
        let reason = format!(
            "what {} rests on does not fit the {} that --disk leaves for it; raise --disk to go on",
            want.segment.position(),
            show_size(store.room_for_cache())
        );
        let stage = if want.need == Need::Verified { Stage::Check } else { Stage::Build };
        self.failures.insert(block_key(stage, &want.segment), reason.clone());
        self.has_lacked_disk = true;
        Standing::Failed(reason)
    }

    /// Walks the cone depth first, so that a block comes soon after the children that it reads most.
    fn reach(
        &mut self,
        plan: &mut Plan,
        store: &Store,
        need: Need,
        segment: &SegmentId,
    ) -> Standing {
        let Some(next) = next_job(store, need, segment) else { return Standing::Covered };
        let (job, is_last) = (&next.job, next.is_last);
        let standing = if self.submitted.contains_key(job) {
            Standing::Submitted(next.job)
        } else if let Some(reason) = self.failure(job.stage, segment) {
            Standing::Failed(reason.clone())
        } else if let Some(blocker) = plan.held_up.get(job) {
            Standing::Behind(blocker.clone())
        } else {
            let standing = self.plan_segment(plan, store, &next);
            match &standing {
                Standing::Behind(blocker) => _ = plan.held_up.insert(next.job, blocker.clone()),
                Standing::Failed(reason) => {
                    _ = self.failures.insert(block_key(job.stage, segment), reason.clone())
                }
                Standing::Covered | Standing::Submitted(_) | Standing::Unfinished => {}
            }
            standing
        };
        match standing {
            Standing::Submitted(job) if !is_last => Standing::Behind(job),
            standing => standing,
        }
    }

    fn plan_segment(&mut self, plan: &mut Plan, store: &Store, next: &NextJob) -> Standing {
        let (NextJob { job, is_rebuilding, .. }, segment) = (next, &next.job.segment);
        let counts = self.rebuilds.get(&plan.root).filter(|_| *is_rebuilding);
        if counts.and_then(|it| it.get(&FxBuildHasher.hash_one(segment))) >= Some(&MOST_REBUILDS) {
            plan.is_thrashing = true;
            return Standing::Unfinished;
        }
        let inputs = job.inputs();
        let hold = store.hold(inputs.iter().map(SegmentId::block));
        let to_verify =
            inputs.iter().filter(|&input| job.stage == Stage::Check && input != segment);
        let needs = to_verify
            .map(|it| (Need::Verified, it))
            .chain(inputs.iter().map(|it| (Need::Readable, it)));
        let (mut after, mut held_up) = (vec![], None);
        for (need, input) in needs {
            if plan.is_full() {
                return Standing::Unfinished;
            }
            match self.reach(plan, store, need, input) {
                Standing::Covered => {}
                Standing::Submitted(earlier) => after.push(earlier),
                behind @ Standing::Behind(_) => held_up = Some(behind),
                ended @ (Standing::Unfinished | Standing::Failed(_)) => return ended,
            }
        }
        if let Some(behind) = held_up {
            return behind;
        }
        let shapes = match Stage::Build.passed(store, segment).shapes {
            0 => rough_shapes(&segment.core),
            counted => counted.into(),
        };
        let seconds = match job.stage {
            Stage::Build => segment.build_seconds(shapes),
            Stage::Check => segment.check_ratio() * segment.build_seconds(shapes),
        };
        plan.seconds_left -= seconds;
        if *is_rebuilding && self.overlap == Overlap::UntilRebuilding {
            self.overlap = Overlap::Never;
        }
        let task = Task::new(Job::Segment(job.clone()), seconds, plan.account);
        plan.tasks.push(Task {
            after,
            shapes,
            is_rebuilding: *is_rebuilding,
            _hold: Some(hold.into()),
            ..task
        });
        self.submitted
            .insert(job.clone(), SubmittedTask { account: plan.account, root: plan.root });
        Standing::Submitted(job.clone())
    }
}

#[derive(Default)]
struct Plan {
    /// The account and the hash of the root that is being planned for.
    account: Account,
    root: SegmentHash,
    tasks: Vec<Task>,
    seconds_left: f64,
    most_tasks: usize,
    /// The jobs found to be behind another task, each with that task. They need no second walk.
    held_up: FxHashMap<SegmentJob, SegmentJob>,
    /// Whether the root needs a segment that has been rebuilt for it too often.
    is_thrashing: bool,
}

impl Plan {
    fn new(cores: usize, most_tasks: usize) -> Self {
        Plan {
            seconds_left: PLAN_SECONDS_PER_CORE * cores.max(2) as f64,
            most_tasks,
            ..Plan::default()
        }
    }

    fn is_full(&self) -> bool {
        self.seconds_left <= 0.0 || self.tasks.len() >= self.most_tasks
    }
}
