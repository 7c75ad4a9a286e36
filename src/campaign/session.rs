//! A store at work: its executor, its bookkeeping, and recovery from damage.

use super::checkpoint::Checkpoint;
use super::costs::Costs;
use super::executor::{Attempt, Context, Executor};
use super::local::Local;
use super::observer::Observer;
use super::plan::{Failures, Kind, Planner, Task};
use super::schedule::SYNC_INTERVAL;
use super::verification::CheckedJournal;
use crate::budget::Budget;
use crate::error::{Error, Result};
use crate::position::{Outcome, Position, Semigroup};
use crate::spill::Room;
use crate::stop::Stop;
use crate::store::{Depth, Store};
use crate::units::show_count;
use rustc_hash::{FxHashMap, FxHashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// More faults than this in one run point to the machine or the program, not to chance.
const MOST_RECOVERIES: usize = 8;

/// Long enough that threads seldom wait at a plan's end, and short enough to plan quickly.
pub(super) const LONGEST_PLAN_SECONDS: f64 = 20.0;

/// Which engines a session may use, and how far.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// Check every piece as soon as it is made.
    pub verify_as_it_goes: bool,
    pub use_tablebase: bool,
    pub use_finite_search: bool,
    /// Blocks are extended to no more than the segments that hold this many rows.
    pub rows: Option<u32>,
    /// Where a position has infinitely many moves to try, none above this is tried.
    pub max_answer: Option<u32>,
}

impl Default for Settings {
    fn default() -> Self {
        Settings {
            verify_as_it_goes: false,
            use_tablebase: true,
            use_finite_search: true,
            rows: None,
            max_answer: None,
        }
    }
}

/// The memory budget, divided among the parts that are in use.
#[derive(Clone, Copy, Debug)]
pub struct Shares {
    pub tablebase: u64,
    pub block_checker: u64,
    pub finite: u64,
    pub journal_checker: u64,
}

impl Shares {
    /// A fifth is kept for the catalogue, the frontier and the allocator's slack.
    pub fn of(memory: u64, settings: Settings, checks: bool) -> Self {
        let (blocks, finite) = (settings.use_tablebase, settings.use_finite_search);
        let weights = [(blocks, 4), (blocks && checks, 3), (finite, 3), (finite && checks, 3)];
        let weights = weights.map(|(is_used, weight)| u64::from(is_used) * weight);
        let unit = memory / 5 * 4 / weights.iter().sum::<u64>().max(1);
        let [tablebase, block_checker, finite, journal_checker] = weights.map(|w| w * unit);
        Shares { tablebase, block_checker, finite, journal_checker }
    }
}

pub struct Session {
    pub store: Store,
    pub settings: Settings,
    pub pool: rayon::ThreadPool,
    pub observer: Arc<dyn Observer>,
    pub(super) memory: u64,
    pub(super) executor: Box<dyn Executor>,
    pub(super) costs: Costs,
    pub(super) journal: CheckedJournal,
    pub(super) checkpoint: Checkpoint,
    /// Whether the checkpoint is saved, which marks the store as holding a run.
    pub(super) is_a_run: bool,
    /// Outcomes already looked up or derived.
    pub(super) outcomes: FxHashMap<Position, Outcome>,
    pub(super) failed_blocks: Failures,
    pub(super) failed_searches: FxHashMap<Position, String>,
    /// The claims before this place are verified, or cannot be in this run.
    pub(super) claims_tried: usize,
    warnings: FxHashSet<String>,
    /// All are read again at each repair, since a store that is only read keeps its damage.
    damaged: Vec<PathBuf>,
    recoveries: usize,
    last_sync: Instant,
}

impl Session {
    /// `checks` says whether the checker will be used, and so needs its share of the memory.
    pub fn new(
        store: Store,
        budget: Budget,
        (settings, checks): (Settings, bool),
        observer: Arc<dyn Observer>,
    ) -> Result<Self> {
        // Whatever this run is for, what an earlier one left may need checking or mending.
        let has_journal = !store.catalogue().batches().is_empty();
        let use_finite_search =
            settings.use_finite_search || has_journal || store.catalogue().to_mend().is_some();
        let checks = checks || settings.verify_as_it_goes;
        let use_tablebase =
            settings.use_tablebase || (checks && store.catalogue().block_count() > 0);
        let in_use = Settings { use_tablebase, use_finite_search, ..settings };
        let shares = Shares::of(budget.memory, in_use, checks);
        let journal_room =
            Room { memory: shares.journal_checker, directory: store.spill_directory() };
        let mut session = Session {
            checkpoint: Checkpoint::decode(store.checkpoint()),
            store,
            settings,
            pool: budget.thread_pool()?,
            observer,
            memory: budget.memory,
            executor: Box::new(Local::new(budget.threads, shares)),
            costs: Costs::new(settings.verify_as_it_goes),
            journal: CheckedJournal::new(journal_room),
            is_a_run: false,
            outcomes: FxHashMap::default(),
            failed_blocks: Failures::default(),
            failed_searches: FxHashMap::default(),
            claims_tried: 0,
            warnings: FxHashSet::default(),
            damaged: vec![],
            recoveries: 0,
            last_sync: Instant::now(),
        };
        session.report_damage();
        Ok(session)
    }

    /// From now on the computing is done by `executor`, not on this process's threads.
    pub fn set_executor(&mut self, executor: Box<dyn Executor>) {
        self.executor = executor;
    }

    /// The parts that computing borrows side by side.
    pub(super) fn split<'a>(
        &'a mut self,
        stop: &'a Stop,
    ) -> (&'a mut dyn Executor, &'a mut CheckedJournal, Context<'a>) {
        let Session { store, pool, observer, executor, journal, .. } = self;
        (&mut **executor, journal, Context { store, pool, observer: &**observer, stop })
    }

    pub(super) fn warn_once(&mut self, message: String) {
        if self.warnings.insert(message.clone()) {
            self.observer.warn(&message);
        }
    }

    fn report_damage(&mut self) {
        for error in self.store.take_damage() {
            self.warn_once(format!("{error}; what was lost will be rebuilt"));
        }
        let orphans = self.store.catalogue().orphaned_members();
        if orphans > 0 {
            self.warn_once(format!(
                "{} finite P-positions may rest on lost ones, and will be found again as they are needed",
                show_count(orphans)
            ));
        }
    }

    /// Does `work`, and again after each fault that has been put right: a damaged file set aside,
    /// or a piece that the checker rejected voided.
    pub fn recovering<T>(&mut self, mut work: impl FnMut(&mut Self) -> Result<T>) -> Result<T> {
        loop {
            match work(self) {
                Err(Error::Damaged { path, .. }) if self.recoveries < MOST_RECOVERIES => {
                    self.recoveries += usize::from(self.damaged.contains(&path));
                    self.damaged.push(path);
                    self.store.repair(Depth::Packs(&self.damaged))?;
                    self.report_damage();
                }
                Err(Error::Rejected(reason)) if self.recoveries < MOST_RECOVERIES => {
                    self.observer.warn(&format!(
                        "the checker rejected a result, which will be made again: {reason}"
                    ));
                    self.recoveries += 1;
                }
                result => return result,
            }
            self.forget();
        }
    }

    /// To be called when something in the store has been voided or lost.
    pub fn forget(&mut self) {
        self.executor.forget();
        self.journal.forget();
        self.outcomes.clear();
        self.claims_tried = 0;
    }

    /// Saves the checkpoint if it is some seconds old.
    pub(super) fn sync_if_due(&mut self) -> Result<()> {
        if self.last_sync.elapsed() >= SYNC_INTERVAL { self.sync() } else { Ok(()) }
    }

    pub(super) fn sync(&mut self) -> Result<()> {
        if self.is_a_run && self.checkpoint.wants_sample() {
            self.sample();
        }
        self.last_sync = Instant::now();
        self.store.sync(self.is_a_run.then(|| self.checkpoint.encode()))
    }

    /// Leaves the store on disk and indexed.
    pub fn close(&mut self) -> Result<()> {
        self.sync()?;
        self.store.close()
    }

    pub(super) fn planner(&mut self, seconds_each: f64) -> Planner<'_> {
        let most = (seconds_each * self.executor.cores() as f64).max(self.executor.grain());
        Planner::new(&self.store, &mut self.costs, &self.failed_blocks, most)
    }

    /// What to plan for a segment that is wanted: checks come first, as they bring builds along.
    pub(super) fn kinds(&self) -> &'static [Kind] {
        if self.settings.verify_as_it_goes { &[Kind::Check, Kind::Build] } else { &[Kind::Build] }
    }

    /// Runs a plan, and draws the conclusions about the even positions that it touched.
    pub(super) fn run_plan(&mut self, plan: &[Task], stop: &Stop) -> Result<()> {
        let (executor, _, context) = self.split(stop);
        for (place, reason) in executor.run(context, plan)? {
            let Task { kind, half, .. } = &plan[place];
            if *kind == Kind::Check {
                self.warn_once(format!("some results stay unverified: {reason}"));
            }
            self.failed_blocks.insert((*kind, half.generators().to_vec()), reason);
        }
        for task in plan.iter().filter(|task| task.kind == Kind::Build) {
            self.derive_even(&task.half)?;
        }
        Ok(())
    }

    /// Gives each position a search of at most `limit`. A run's first search waits for its engine
    /// to load the journal, so the checker loads its own copy meanwhile.
    pub(super) fn search_finite(
        &mut self,
        positions: &[Position],
        limit: Duration,
        stop: &Stop,
    ) -> Result<Vec<Attempt>> {
        let loads_too = self.settings.verify_as_it_goes
            && self.pool.current_num_threads() > 1
            && self.journal.is_behind(&self.store);
        let (executor, journal, context) = self.split(stop);
        let store = context.store;
        std::thread::scope(|scope| {
            if loads_too {
                // A failure comes up again when the checker is needed, and is dealt with there.
                scope.spawn(|| _ = journal.load(store, stop));
            }
            executor.search(context, positions, limit)
        })
    }

    /// Does `kinds` for each of these segments and all that it needs. If a task that failed is in
    /// the way, does the rest and returns its reason.
    pub fn cover(
        &mut self,
        kinds: &[Kind],
        segments: &[(Semigroup, u32)],
        stop: &Stop,
    ) -> Result<Option<String>> {
        let mut wanted: Vec<&(Semigroup, u32)> = segments.iter().collect();
        loop {
            let start = Instant::now();
            let is_done = |kind: Kind, half, index| kind.done(&self.store, half).covers(index);
            wanted.retain(|(half, index)| !kinds.iter().all(|&kind| is_done(kind, half, *index)));
            let mut planner = self.planner(LONGEST_PLAN_SECONDS);
            for (half, index) in &wanted {
                stop.check()?;
                kinds.iter().for_each(|&kind| planner.add(kind, half, *index));
                if planner.is_full() {
                    break;
                }
            }
            let Planner { tasks, obstacle, .. } = planner;
            if tasks.is_empty() {
                return Ok(obstacle);
            }
            let result = self.run_plan(&tasks, stop);
            self.charge(start);
            result?;
            self.sync_if_due()?;
        }
    }

    /// Adds the time since `start` to the campaign's total, and returns it in core-seconds.
    pub(super) fn charge(&mut self, start: Instant) -> f64 {
        let seconds = start.elapsed().as_secs_f64() * self.executor.cores() as f64;
        self.checkpoint.core_seconds += seconds;
        seconds
    }
}
