//! The campaign: its four parts, the loop that joins them, and recovery from faults.

use super::announcer::Announcer;
use super::certifier::{Certifier, Vigilance};
use super::executor::Executor;
use super::executor::local::Local;
use super::frontier::checkpoint::Checkpoint;
use super::frontier::chooser::Conclusion;
use super::frontier::{Aim, Frontier, Next};
use super::knowledge::Knowledge;
use super::observer::Observer;
use super::run_record::RunRecord;
use super::scope::Classification;
use super::settings::Settings;
use super::status::Status;
use super::task::Done;
use crate::budget::Budget;
use crate::error::{Error, Result};
use crate::stop::Stop;
use crate::store::tables::{Journal, Sealing};
use crate::store::{Depth, Store};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// The most work that a power cut can take. A killed process loses only the tasks in hand.
const SAVE_INTERVAL: Duration = Duration::from_secs(3);

/// More faults than this in one run point to the machine or the program, not to chance.
const MOST_RECOVERIES: usize = 8;

/// The frontier is asked no more often than this before results are taken in again.
const STEPS_PER_TURN: usize = 64;

pub struct Campaign {
    pub(super) knowledge: Knowledge,
    pub(super) frontier: Frontier,
    pub(super) executor: Box<dyn Executor>,
    pub(super) certifier: Certifier,
    pub(super) announcer: Announcer,
    pub settings: Settings,
    pub(super) budget: Budget,
    /// Only a search has one, and saves the checkpoint, which marks the store as holding a run.
    pub(super) run: Option<RunRecord>,
    /// The account of a search that has surveyed.
    pub survey: Option<Classification>,
    last_save: Instant,
    /// All are read again at each repair, since a store that is only read keeps its damage.
    damaged: Vec<PathBuf>,
    recoveries: usize,
}

impl Campaign {
    pub fn new(
        store: impl Into<Arc<Store>>,
        budget: Budget,
        settings: Settings,
        observer: Arc<dyn Observer>,
    ) -> Result<Self> {
        let store: Arc<Store> = store.into();
        let checkpoint = Checkpoint::decode(store.checkpoint());
        let mut announcer = Announcer::new(observer, settings.verify_as_it_goes);
        announcer.tell_of_damage(&store);
        Ok(Campaign {
            frontier: Frontier::new(checkpoint, settings.verify_as_it_goes),
            executor: Box::new(Local::new(store.clone(), budget)?),
            knowledge: Knowledge::new(store, settings.use_tablebase),
            certifier: Certifier::default(),
            announcer,
            settings,
            budget,
            run: None,
            survey: None,
            last_save: Instant::now(),
            damaged: vec![],
            recoveries: 0,
        })
    }

    /// From now on the computing is done by `executor`, not on this process's threads.
    pub fn set_executor(&mut self, executor: Box<dyn Executor>) {
        self.executor = executor;
    }

    pub fn knowledge(&self) -> &Knowledge {
        &self.knowledge
    }

    pub fn store(&self) -> &Arc<Store> {
        self.knowledge.store()
    }

    pub fn observer(&self) -> &Arc<dyn Observer> {
        self.announcer.observer()
    }

    pub fn status(&self) -> Status {
        Status::without_spent_ways(self.store(), self.frontier.checkpoint().clone())
    }

    /// The loop. It ends when neither the frontier nor the certifier has anything left to do.
    fn drive(&mut self, stop: &Stop) -> Result<()> {
        loop {
            let mut steps = 0;
            while steps < STEPS_PER_TURN
                && let Some(next) =
                    self.frontier.next(&self.knowledge, self.executor.capacity(), stop)?
            {
                match next {
                    Next::Run(tasks) => {
                        tasks.into_iter().for_each(|task| self.executor.submit(task))
                    }
                    Next::Derive(line) => self.knowledge.derive_along(&line)?,
                    Next::DeriveByCases(goal) => self.knowledge.derive_by_cases(&goal)?,
                }
                steps += 1;
            }
            if self.frontier.has_moot_tasks() {
                self.cancel_tasks()?;
            }
            self.certifier.feed(&self.knowledge, &mut *self.executor);
            self.report()?;
            if steps == 0 && self.executor.capacity().is_idle {
                return Ok(());
            }
            stop.check()?;
            for done in self.executor.results(stop)? {
                self.take_in(&done)?;
            }
        }
    }

    fn take_in(&mut self, done: &Done) -> Result<()> {
        self.knowledge.record(done)?;
        self.certifier.follow(done, &self.knowledge, &mut *self.executor)?;
        self.frontier.record(done, &self.knowledge);
        self.announcer.tell_of_task(done);
        Ok(())
    }

    /// Keeps what the tasks have done so far. The certifier's are submitted again.
    fn cancel_tasks(&mut self) -> Result<()> {
        let taken = self.executor.cancel().iter().try_for_each(|done| self.take_in(done));
        self.frontier.drop_tasks();
        self.certifier.recall();
        taken
    }

    fn report(&mut self) -> Result<()> {
        self.announcer.tell(self.frontier.take_news(), self.knowledge.store());
        if self.last_save.elapsed() >= SAVE_INTERVAL { self.save() } else { Ok(()) }
    }

    /// Works toward an aim, and checks what the certifier wants. No task outlives the call, and an
    /// error leaves the store with all the work that was finished.
    pub(super) fn pursue(
        &mut self,
        aim: Aim,
        vigilance: Vigilance,
        stop: &Stop,
    ) -> Result<Conclusion> {
        let checks_all = self.settings.verify_as_it_goes;
        self.certifier.watch(if checks_all { Vigilance::Everything } else { vigilance });
        self.frontier.aim_at(aim);
        let (driven, cancelled) = (self.drive(stop), self.cancel_tasks());
        self.certifier.clear();
        let conclusion = self.frontier.conclude();
        match driven {
            // A stop is the least informative error, so any other takes its place.
            Ok(()) | Err(Error::Stopped) => cancelled.and(driven).map(|()| conclusion),
            Err(error) => Err(error),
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
                    self.store().repair(Depth::Packs(&self.damaged))?;
                    self.announcer.tell_of_damage(self.knowledge.store());
                }
                Err(Error::Rejected(reason)) if self.recoveries < MOST_RECOVERIES => {
                    self.observer().warn(&format!(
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
        self.knowledge.forget();
        self.certifier = Certifier::default();
    }

    /// Makes all that is done survive a power cut.
    pub(super) fn save(&mut self) -> Result<()> {
        self.frontier.read_clock(self.executor.capacity().core_seconds);
        if let Some(run) = &self.run {
            let progress = run.update(self.knowledge.store(), self.frontier.checkpoint_mut());
            self.observer().sum_up(progress);
        }
        self.last_save = Instant::now();
        self.store().sync(self.run.is_some().then(|| self.frontier.checkpoint().encode()))
    }

    /// Leaves the store on disk and indexed.
    pub fn close(&mut self) -> Result<()> {
        let store = self.knowledge.store();
        let needed = store.catalogue().needed_batches() as u32;
        store.tables().finish(&**store, needed, Sealing::within(self.budget.memory / 2));
        self.announcer.tell_of_tables(store);
        let indexed = self.store().close();
        self.save().and(indexed)
    }
}
