//! An executor with a virtual clock and any number of cores. A task takes its estimated time, so a
//! run on it is the same every time.

use super::engines::Engines;
use super::interface::Executor;
use super::queue::{Backlog, Cores, TaskId, TaskQueue};
use crate::campaign::task::{BlockMemory, Capacity, Done, Ending, Job, SegmentJob, Stage, Task};
use crate::engines::finite::{self, Verdict};
use crate::error::{Error, Result};
use crate::format::name::Engine;
use crate::format::segment::{Rows, Segment, SegmentHead, Tail};
use crate::pool::Pool;
use crate::position::{Position, theorems};
use crate::stop::Stop;
use crate::store::Store;
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::Arc;
use std::time::Duration;

const MEMORY: u64 = 64 << 30;
const TICK: Duration = Duration::from_millis(20);

/// A search takes this part of the estimate for proving its position P.
const SEARCH_RATIO: f64 = 0.05;

/// Where results come from. Those that are invented are accepted unchecked, and mean nothing.
#[derive(Clone, Copy, PartialEq)]
pub enum World {
    Real,
    Invented,
}

/// What a simulation has done.
#[derive(Default)]
pub struct Trace {
    /// The jobs, in the order in which they started.
    pub jobs: Vec<Job>,
    pub busy_core_seconds: f64,
}

struct RunningTask {
    start: Duration,
    /// How many cores the task takes.
    width: usize,
}

pub struct Simulated {
    store: Arc<Store>,
    world: World,
    engines: Engines,
    pool: rayon::ThreadPool,
    queue: TaskQueue,
    cores: Cores,
    /// The running tasks, keyed by the time at which they end.
    running: BTreeMap<(Duration, TaskId), RunningTask>,
    now: Duration,
    /// The run is stopped at this time.
    end: Duration,
    searched: FxHashMap<Position, f64>,
    pub trace: Arc<Mutex<Trace>>,
}

impl Simulated {
    pub fn new(store: Arc<Store>, world: World, cores: usize, core_seconds: f64) -> Self {
        Simulated {
            store,
            world,
            engines: Engines::new(&Pool::new(MEMORY)),
            pool: rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap(),
            queue: TaskQueue::default(),
            cores: Cores::new(cores),
            running: BTreeMap::new(),
            now: Duration::ZERO,
            end: Duration::from_secs_f64(core_seconds / cores as f64),
            searched: FxHashMap::default(),
            trace: Arc::default(),
        }
    }

    fn seconds_left(&self, position: &Position) -> f64 {
        let whole = SEARCH_RATIO
            * position.reduced().map_or(f64::MAX, |all| finite::cost::proof_seconds(&all));
        (whole - self.searched.get(position).unwrap_or(&0.0)).max(1e-4)
    }

    fn start_tasks(&mut self) {
        while let Some((id, width)) = self.cores.start(&mut self.queue) {
            let task = self.queue.task(id);
            let seconds = match &task.job {
                Job::Search(position, limit) => {
                    (self.seconds_left(position) / width as f64).min(limit.as_secs_f64())
                }
                _ => task.seconds / width as f64,
            };
            self.trace.lock().jobs.push(task.job.clone());
            self.running.insert(
                (self.now + Duration::from_secs_f64(seconds), id),
                RunningTask { start: self.now, width },
            );
        }
    }

    fn pass_time(&mut self, until: Duration) {
        let passed = until.min(self.end).saturating_sub(self.now).as_secs_f64();
        self.trace.lock().busy_core_seconds +=
            passed * self.cores.busy.min(self.cores.count) as f64;
        self.now = until;
    }

    /// Lets the cores work up to the time `until`, while the campaign does nothing.
    fn advance(&mut self, until: Duration) {
        self.start_tasks();
        while let Some(first) = self.running.first_entry().filter(|first| first.key().0 <= until) {
            let ((end, id), RunningTask { start, width }) = first.remove_entry();
            self.pass_time(end);
            let (job, seconds) =
                (self.queue.task(id).job.clone(), (end - start).as_secs_f64() * width as f64);
            let ending = self.perform(&job, self.queue.task(id).shapes, seconds).unwrap();
            self.cores.release(&job, width);
            self.queue.finish(id, ending, seconds);
            self.start_tasks();
        }
        self.pass_time(until);
    }

    fn perform(&mut self, job: &Job, shapes: u64, seconds: f64) -> Result<Ending> {
        let run =
            |job: &Job| self.pool.install(|| self.engines.run(job, &*self.store, &Stop::default()));
        Ok(match job {
            Job::Search(position, _) if seconds < 0.99 * self.seconds_left(position) => {
                *self.searched.entry(position.clone()).or_default() += seconds;
                Ending::Paused(seconds)
            }
            Job::Search(position, _) if self.world == World::Real => {
                run(&Job::Search(position.clone(), Duration::MAX))?
            }
            Job::Search(position, _) if is_invented_p(position) => Ending::Decided(Verdict::P),
            Job::Search(position, _) => {
                Ending::Decided(Verdict::N(position.reduced().unwrap().frobenius() as u32))
            }
            _ if self.world == World::Real => run(job)?,
            Job::Segment(job) if job.stage == Stage::Build => {
                let segment = invented_segment(job, shapes as u32);
                self.store.add_segment(segment).map(|_| Ending::Built(shapes))?
            }
            Job::CheckClaims(job) => {
                Ending::ClaimsAccepted(vec![Default::default(); job.claims.len()])
            }
            Job::Segment(job) => Ending::Accepted(
                self.store.catalogue().segment(&job.segment.name()).unwrap().facts.digest,
            ),
            Job::CheckBatch(_, digest) => Ending::Accepted(*digest),
        })
    }
}

/// Draws whether a position is P in the invented world. As in the real game, a position then has a few
/// winning moves, and none to a symmetric one.
fn is_invented_p(position: &Position) -> bool {
    let draw = fastrand::Rng::with_seed(FxBuildHasher.hash_one(position)).f64();
    draw < 0.2
        && draw < 2.0 / position.reduced().unwrap().genus() as f64
        && !theorems::is_ender(position)
}

/// A segment of a block that has no P cells but pure ones.
fn invented_segment(SegmentJob { segment, .. }: &SegmentJob, shapes: u32) -> Segment {
    let (engine, position) = (segment.engine, segment.position());
    let last = (2 * segment.core.frobenius() as u32 + 2).min(engine.rows_of_segment(0).end - 1);
    let wins = |row: &u32| {
        let n = engine.move_of_row(*row);
        n > 1 && n % engine.gcd() != 0 && is_invented_p(&position.adjoin(n))
    };
    let winning_rows = Vec::from_iter((1..last).filter(wins).filter(|_| segment.index == 0));
    let tail = match (winning_rows.last(), engine) {
        (Some(last), _) => Tail::Dead { preperiod: last + 1 },
        (None, Engine::Gcd2) => Tail::Periodic { preperiod: 0, period: 1 },
        (None, Engine::Gcd3) => Tail::Open,
    };
    let (core, index) = (segment.core.generators().to_vec(), segment.index);
    let (head, mut cells) =
        (SegmentHead { engine, core, index, shapes, winning_rows, tail }, Rows::default());
    head.rows().for_each(|_| cells.end_row());
    Segment { head, packed_rows: cells.pack() }
}

impl Executor for Simulated {
    fn capacity(&mut self) -> Capacity {
        self.advance(self.now);
        let cores = self.cores.count;
        Capacity {
            cores,
            core_seconds: self.now.as_secs_f64() * cores as f64,
            is_idle: self.queue.is_idle(),
            takes_segments: self.queue.takes_segments(cores, Backlog::default()),
            takes_searches: self.queue.takes_searches(1),
            has_finite_tasks: self.queue.has_finite_tasks(),
            memory: BlockMemory { pool: MEMORY / 8, budget: MEMORY },
        }
    }

    fn submit(&mut self, task: Task) {
        self.advance(self.now);
        self.queue.push(task);
    }

    fn results(&mut self, _: &Stop) -> Result<Vec<Done>> {
        self.advance(self.now);
        if self.now >= self.end {
            return Err(Error::Stopped);
        }
        if let Some(&(first_end, _)) =
            self.running.keys().next().filter(|_| !self.queue.has_results())
        {
            self.advance(first_end.min(self.now + TICK));
        }
        Ok(self.queue.take_results())
    }

    fn cancel(&mut self) -> Vec<Done> {
        self.running.clear();
        self.cores = Cores::new(self.cores.count);
        self.queue.clear()
    }

    fn forget(&mut self) {
        self.engines = Engines::new(&Pool::new(MEMORY));
    }

    fn forget_journal(&mut self) {
        self.engines.forget_journal();
    }
}
