//! Turns "cover this segment" into tasks, a few at a time, each after those that it needs.

use super::task::{Account, Done, Ending, Job, SegmentJob, Stage, Task};
use crate::position::Semigroup;
use crate::store::Store;
use crate::tablebase::cost::{CHECK_RATIO, build_seconds, rough_shapes};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;

/// A plan ends at either size. Each walks down from its root again, so it should not be tiny, and
/// its goal may be decided meanwhile, so it should not be long.
const PLAN_SECONDS_PER_CORE: f64 = 0.1;
const PLAN_TASKS: usize = 256;

/// Where a segment stands after planning for it.
#[derive(Clone, Debug, PartialEq)]
pub enum Standing {
    Covered,
    /// Its own task is out.
    Submitted(SegmentJob),
    /// Nothing more can be planned until this task is done, as it may end its block.
    Behind(SegmentJob),
    /// The plan is full.
    Unfinished,
    Failed(String),
}

type BlockKey = (Stage, Vec<u32>);

fn key(stage: Stage, half: &Semigroup) -> BlockKey {
    (stage, half.generators().to_vec())
}

type Want = (SegmentJob, Account);

#[derive(Default)]
pub struct Planner {
    /// The executor's.
    pub cores: usize,
    /// The task that is out for each block. There is at most one for each stage.
    submitted: FxHashMap<BlockKey, Want>,
    /// What has failed for good in this run, and why.
    failures: FxHashMap<BlockKey, String>,
    wanted: VecDeque<Want>,
    /// Wanted too, once the task for this block is done.
    parked: FxHashMap<BlockKey, Vec<Want>>,
}

impl Planner {
    pub fn want(&mut self, job: SegmentJob, account: Account) {
        self.wanted.push_back((job, account));
    }

    /// Whether [`Planner::plan_wanted`] has anything to look at.
    pub fn has_wants(&self) -> bool {
        !self.wanted.is_empty()
    }

    /// The next tasks toward what is wanted.
    pub fn plan_wanted(&mut self, store: &Store) -> Vec<Task> {
        let mut plan = Plan::new(self.cores, Account::default());
        while !plan.is_full()
            && let Some((job, account)) = self.wanted.pop_front()
        {
            plan.account = account;
            match self.reach(&mut plan, store, job.clone()) {
                Standing::Unfinished => self.wanted.push_front((job, account)),
                Standing::Behind(SegmentJob { stage, half, .. }) => {
                    self.parked.entry(key(stage, &half)).or_default().push((job, account));
                }
                Standing::Covered | Standing::Submitted(_) | Standing::Failed(_) => {}
            }
        }
        plan.tasks
    }

    /// The next tasks toward one segment.
    pub fn plan(
        &mut self,
        store: &Store,
        job: SegmentJob,
        account: Account,
    ) -> (Vec<Task>, Standing) {
        let mut plan = Plan::new(self.cores, account);
        let standing = self.reach(&mut plan, store, job);
        (plan.tasks, standing)
    }

    pub fn has_tasks_out(&self) -> bool {
        !self.submitted.is_empty()
    }

    pub fn is_out(&self, SegmentJob { stage, half, index }: &SegmentJob) -> bool {
        self.submitted.get(&key(*stage, half)).is_some_and(|(job, _)| job.index == *index)
    }

    /// Why a block's next segment cannot pass `stage` in this run.
    pub fn failure(&self, stage: Stage, half: &Semigroup) -> Option<&String> {
        self.failures.get(&key(stage, half))
    }

    pub fn record(&mut self, Done { task, ending, .. }: &Done) {
        let Job::Segment(job) = &task.job else { return };
        if matches!(ending, Ending::Cancelled) || !self.is_out(job) {
            return;
        }
        let key = key(job.stage, &job.half);
        self.submitted.remove(&key);
        self.wanted.extend(self.parked.remove(&key).into_iter().flatten());
        if let Ending::Failed(reason) = ending {
            self.failures.insert(key, reason.clone());
        }
    }

    /// The executor has dropped its tasks, so they are wanted again.
    pub fn recall(&mut self) {
        self.wanted.extend(self.submitted.drain().map(|(_, want)| want));
        self.wanted.extend(self.parked.drain().flat_map(|(_, wants)| wants));
    }

    /// Wants nothing any more. The executor must have dropped its tasks.
    pub fn clear(&mut self) {
        let (cores, failures) = (self.cores, std::mem::take(&mut self.failures));
        *self = Planner { cores, failures, ..Planner::default() };
    }

    /// Walks the cone depth first, so that a block comes soon after the children that it reads most.
    fn reach(&mut self, plan: &mut Plan, store: &Store, wanted: SegmentJob) -> Standing {
        let passed = wanted.stage.passed(store, &wanted.half);
        if passed.covers(wanted.index) {
            return Standing::Covered;
        }
        let (key, index) = (key(wanted.stage, &wanted.half), wanted.index);
        let standing = if let Some((job, _)) = self.submitted.get(&key) {
            Standing::Submitted(job.clone())
        } else if let Some(reason) = self.failures.get(&key) {
            Standing::Failed(reason.clone())
        } else if let Some(blocker) = plan.held_up.get(&key) {
            Standing::Behind(blocker.clone())
        } else {
            let standing =
                self.plan_segment(plan, store, SegmentJob { index: passed.segments, ..wanted });
            match &standing {
                Standing::Behind(blocker) => _ = plan.held_up.insert(key, blocker.clone()),
                Standing::Failed(reason) => _ = self.failures.insert(key, reason.clone()),
                _ => {}
            }
            standing
        };
        match standing {
            Standing::Submitted(job) if job.index < index => Standing::Behind(job),
            standing => standing,
        }
    }

    fn plan_segment(&mut self, plan: &mut Plan, store: &Store, job: SegmentJob) -> Standing {
        let SegmentJob { stage, ref half, index } = job;
        let children = half.gaps().map(|gap| SegmentJob { stage, half: half.adjoin(gap), index });
        let own =
            (stage == Stage::Check).then(|| SegmentJob { stage: Stage::Build, ..job.clone() });
        let (mut after, mut held_up) = (vec![], None);
        for need in children.chain(own) {
            if plan.is_full() {
                return Standing::Unfinished;
            }
            match self.reach(plan, store, need) {
                Standing::Covered => {}
                Standing::Submitted(earlier) => after.push(earlier),
                behind @ Standing::Behind(_) => held_up = Some(behind),
                ended @ (Standing::Unfinished | Standing::Failed(_)) => return ended,
            }
        }
        if let Some(behind) = held_up {
            return behind;
        }
        let shapes = match Stage::Build.passed(store, half).shapes {
            0 => rough_shapes(half),
            counted => counted.into(),
        };
        let ratio = if stage == Stage::Check { CHECK_RATIO } else { 1.0 };
        let (seconds, account) = (ratio * build_seconds(half, shapes, index), plan.account);
        plan.seconds_left -= seconds;
        plan.tasks.push(Task { job: Job::Segment(job.clone()), after, shapes, seconds, account });
        self.submitted.insert(key(stage, half), (job.clone(), account));
        Standing::Submitted(job)
    }
}

#[derive(Default)]
struct Plan {
    account: Account,
    tasks: Vec<Task>,
    seconds_left: f64,
    /// The blocks found to be behind another task, which need no second walk.
    held_up: FxHashMap<BlockKey, SegmentJob>,
}

impl Plan {
    fn new(cores: usize, account: Account) -> Self {
        Plan {
            account,
            seconds_left: PLAN_SECONDS_PER_CORE * cores.max(2) as f64,
            ..Plan::default()
        }
    }

    fn is_full(&self) -> bool {
        self.seconds_left <= 0.0 || self.tasks.len() >= PLAN_TASKS
    }
}
