//! The frontier: it hands out the tasks for one aim at a time, and is charged for all of them.

use super::checkpoint::Checkpoint;
use super::costs::Costs;
use super::goals::Goals;
use super::pursuit::{Pursuit, Surroundings};
use super::state::{FrontierState, News, Next};
use crate::campaign::knowledge::Knowledge;
use crate::campaign::planner::{Need, Want};
use crate::campaign::settings::Bounds;
use crate::campaign::task::{Account, Capacity, Done, Ending, Job, Stage, Task};
use crate::engines::finite::Verdict;
use crate::engines::{SegmentId, accepts};
use crate::error::Result;
use crate::position::Position;
use crate::stop::Stop;
use crate::store::Store;
use std::time::Duration;

/// A search for `Aim::Search` pauses after this long, so that checks get a turn.
const SEARCH_SLICE: Duration = Duration::from_secs(10);

/// What the frontier works toward.
pub enum Aim {
    /// The frontier hands out nothing, so that only the certifier has tasks.
    Checks,
    /// Decide these goals, by ways that cost at most `most_price`.
    Goals { goals: Goals, bounds: Bounds, most_price: f64 },
    /// Make these segments known, or readable.
    Segments(Need, Vec<SegmentId>),
    /// Search one finite position to the end, even if its outcome is known.
    Search(Position),
}

/// How an aim ended.
#[derive(Clone, Debug, Default)]
pub struct Conclusion {
    /// For `Aim::Goals`: whether every goal has an outcome.
    pub all_decided: bool,
    /// For `Aim::Goals`: whether any goal is left with nothing to try within the bounds and budgets.
    pub any_exhausted: bool,
    /// For `Aim::Search`: the search's result, if it reached one.
    pub verdict: Option<Verdict>,
    /// The first reason why some work could not be done.
    pub obstacle: Option<String>,
}

#[derive(Default)]
enum Course {
    /// Build the segments that have been asked of the planner, if there are any.
    #[default]
    Listed,
    Goals(Box<Pursuit>),
    Search(Position),
}

pub struct Frontier {
    state: FrontierState,
    course: Course,
    conclusion: Conclusion,
    /// The executor's clock when it was last read, and how much of it no task has been charged for.
    clock: f64,
    uncharged: f64,
}

impl Frontier {
    /// `with_checks` says whether what is built is checked too.
    pub fn new(checkpoint: Checkpoint, with_checks: bool) -> Self {
        let state =
            FrontierState { checkpoint, costs: Costs::new(with_checks), ..Default::default() };
        Frontier {
            state,
            course: Course::Listed,
            conclusion: Conclusion::default(),
            clock: 0.0,
            uncharged: 0.0,
        }
    }

    pub fn checkpoint(&self) -> &Checkpoint {
        &self.state.checkpoint
    }

    pub fn checkpoint_mut(&mut self) -> &mut Checkpoint {
        &mut self.state.checkpoint
    }

    pub fn aim_at(&mut self, aim: Aim) {
        self.course = match aim {
            Aim::Checks => Course::Listed,
            Aim::Goals { goals, bounds, most_price } => {
                Course::Goals(Box::new(Pursuit::new(goals, bounds, most_price)))
            }
            Aim::Segments(need, segments) => {
                let wants = segments.into_iter().map(|segment| Want {
                    need,
                    segment,
                    account: Account::default(),
                });
                wants.for_each(|want| self.state.planner.want(want));
                Course::Listed
            }
            Aim::Search(position) => Course::Search(position),
        };
    }

    /// Ends the aim. The executor must have dropped its tasks.
    pub fn conclude(&mut self) -> Conclusion {
        self.drop_tasks();
        if let Course::Goals(mut pursuit) = std::mem::take(&mut self.course) {
            self.conclusion.all_decided = pursuit.all_are_decided();
            self.conclusion.any_exhausted = pursuit.has_exhausted_goal();
        }
        std::mem::take(&mut self.conclusion)
    }

    /// Whether tasks are out that the aim no longer needs.
    pub fn has_moot_tasks(&self) -> bool {
        matches!(&self.course, Course::Goals(pursuit) if pursuit.is_over())
            && self.state.has_tasks_out()
    }

    /// Forgets the tasks that were handed out, because the executor has dropped them.
    pub fn drop_tasks(&mut self) {
        self.state.planner.clear();
        self.state.searching.clear();
    }

    /// The executor has dropped its tasks, and those that the aim still needs are to be handed out again.
    pub fn recall_tasks(&mut self) {
        match &mut self.course {
            Course::Listed => self.state.planner.recall(),
            Course::Goals(pursuit) => {
                pursuit.recall();
                self.state.planner.clear();
            }
            Course::Search(_) => {}
        }
        self.state.searching.clear();
    }

    /// Whether any work has been ruled out or given up because it does not fit the disk.
    pub fn has_lacked_disk(&self) -> bool {
        self.state.has_lacked_disk || self.state.planner.has_lacked_disk
    }

    /// `Error::Disk` if the whole cone of a segment does not fit the store's cache.
    pub fn admit_to_disk(&mut self, store: &Store, segment: &SegmentId) -> Result<()> {
        let admitted = self.state.costs.admit_to_disk(store, segment, store.room_for_cache());
        admitted.inspect_err(|_| self.state.has_lacked_disk = true)
    }

    /// Whether covering a segment is estimated at no more than so many core-seconds.
    pub fn costs_at_most(
        &mut self,
        store: &Store,
        segment: &SegmentId,
        seconds: f64,
        stop: &Stop,
    ) -> bool {
        accepts(segment.engine, &segment.core).is_ok()
            && self.state.costs.cone(store, segment, seconds, stop) <= seconds
    }

    pub fn take_news(&mut self) -> Vec<News> {
        std::mem::take(&mut self.state.news)
    }

    /// Why a block cannot be built any further in this run.
    pub fn failure(&self, segment: &SegmentId) -> Option<&String> {
        self.state.planner.failure(Stage::Build, segment)
    }

    /// What to do next toward the aim, or `None` if there is nothing to do until a task ends.
    pub fn next(
        &mut self,
        knowledge: &Knowledge,
        capacity: Capacity,
        stop: &Stop,
    ) -> Result<Option<Next>> {
        let Frontier { state, course, conclusion, .. } = self;
        state.planner.cores = capacity.cores;
        match course {
            Course::Goals(pursuit) => {
                return pursuit.next(Surroundings { knowledge, capacity, stop }, state);
            }
            Course::Search(position) => {
                let is_over = conclusion.verdict.is_some() || conclusion.obstacle.is_some();
                let job = (!is_over
                    && capacity.takes_searches
                    && state.searching.insert(position.clone()))
                .then(|| Job::Search(position.clone(), SEARCH_SLICE));
                return Ok(job.map(|job| Next::Run(vec![Task::new(job, 1.0, Account::default())])));
            }
            Course::Listed if capacity.takes_segments => {}
            Course::Listed => return Ok(None),
        }
        stop.check()?;
        let tasks = state.planner.plan_wanted(knowledge.store());
        Ok((!tasks.is_empty()).then_some(Next::Run(tasks)))
    }

    /// Takes in a task that has ended. This is the one place where a task's time is charged.
    pub fn record(&mut self, done: &Done, knowledge: &Knowledge) {
        let Frontier { state, course, conclusion, .. } = self;
        state.planner.record(done);
        let is_for_far_moves = match course {
            Course::Goals(pursuit) => pursuit.record(done, knowledge, state),
            _ => false,
        };
        if let Job::Search(position, _) = &done.task.job {
            state.searching.remove(position);
            let spent = &mut state.checkpoint.finite_seconds;
            let is_aimed_at = matches!(course, Course::Search(aim) if aim == position);
            match &done.ending {
                Ending::Decided(verdict) => {
                    spent.remove(&position.to_string());
                    conclusion.verdict = is_aimed_at.then_some(*verdict).or(conclusion.verdict);
                }
                Ending::Paused(seconds) => {
                    *spent.entry(position.to_string()).or_default() += seconds
                }
                Ending::Failed(reason) => {
                    _ = state.failed_searches.insert(position.clone(), reason.clone())
                }
                _ => {}
            }
        }
        match &done.ending {
            Ending::Built(_) | Ending::Accepted(_) => {
                if let Job::Segment(job) = &done.task.job {
                    state.costs.record(job, done.task.seconds, done.core_seconds);
                }
            }
            Ending::Failed(reason)
                if done.task.job.stage() == Stage::Build && !done.task.is_rebuilding =>
            {
                conclusion.obstacle.get_or_insert(reason.clone());
            }
            _ => {}
        }
        let time = &mut state.checkpoint.core_seconds_by_kind;
        *match &done.task.job {
            _ if done.task.is_rebuilding => &mut time.rebuilding,
            _ if is_for_far_moves => &mut time.blocked,
            Job::Search(..) => &mut time.finite_search,
            job if job.stage() == Stage::Build => &mut time.building,
            _ => &mut time.checking,
        } += done.core_seconds;
        self.add_uncharged(-done.core_seconds);
    }

    /// Takes in the executor's clock. What no task is charged for counts as idle.
    pub fn read_clock(&mut self, core_seconds: f64) {
        let passed = core_seconds - std::mem::replace(&mut self.clock, core_seconds);
        self.add_uncharged(passed.max(0.0));
    }

    fn add_uncharged(&mut self, seconds: f64) {
        let checkpoint = &mut self.state.checkpoint;
        let before = self.uncharged.max(0.0);
        self.uncharged += seconds;
        let idle = &mut checkpoint.core_seconds_by_kind.idle;
        *idle = (*idle + self.uncharged.max(0.0) - before).max(0.0);
        checkpoint.core_seconds = checkpoint.core_seconds_by_kind.total();
    }
}
