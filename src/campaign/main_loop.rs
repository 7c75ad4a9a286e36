//! The campaign: its parts, the loop that joins them, and recovery from faults.

use super::announcer::{Announcer, WhenToTell};
use super::certifier::{Certifier, FiniteSearches, Vigilance};
use super::executor::Executor;
use super::executor::local::Local;
use super::frontier::checkpoint::Checkpoint;
use super::frontier::chooser::Conclusion;
use super::frontier::{Aim, Frontier, News, Next};
use super::housekeeper::{Chore, Housekeeper};
use super::knowledge::Knowledge;
use super::knowledge::lookup::TablebaseUse;
use super::observer::Observer;
use super::planner::{Need, is_met};
use super::run_record::RunRecord;
use super::scope::Classification;
use super::settings::Settings;
use super::status::Status;
use super::task::{Capacity, Done};
use crate::budget::Budget;
use crate::engines::{SegmentId, with_all_needs};
use crate::error::{Error, Result};
use crate::format::name::Engine;
use crate::stop::Stop;
use crate::store::tables::{Journal, Sealing};
use crate::store::{Depth, Hold, Store};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How often the store is saved, which is the most work that a power cut can lose. A killed process loses
/// only the tasks in hand.
const SAVE_INTERVAL: Duration = Duration::from_secs(3);

/// More faults than this in one run point to the machine or the program, not to chance.
const MOST_RECOVERIES: usize = 8;

/// Work that finds the same segment evicted this often needs more at one time than the disk can hold.
const MOST_RESTORINGS: usize = 3;

/// The frontier is asked for at most this many steps before results are taken in again.
const STEPS_PER_TURN: usize = 64;

pub struct Campaign {
    pub knowledge: Knowledge,
    pub frontier: Frontier,
    pub executor: Box<dyn Executor>,
    pub certifier: Certifier,
    pub announcer: Announcer,
    housekeeper: Housekeeper,
    pub settings: Settings,
    pub budget: Budget,
    /// The record of this run. Only `sylver search` has one, and the checkpoint is saved only if there is
    /// one.
    pub run: Option<RunRecord>,
    /// What a survey has classified, if this run made one.
    pub survey: Option<Classification>,
    last_save: Instant,
    /// The files that have been found damaged in this run.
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
        let tablebase = if settings.use_tablebase { TablebaseUse::On } else { TablebaseUse::Off };
        let when =
            if settings.verify_as_it_goes { WhenToTell::OnceVerified } else { WhenToTell::AtOnce };
        let mut announcer = Announcer::new(observer, when);
        announcer.tell_of_damage(&store);
        let mut campaign = Campaign {
            frontier: Frontier::new(checkpoint, settings.verify_as_it_goes),
            executor: Box::new(Local::new(store.clone(), budget)?),
            knowledge: Knowledge::new(store, tablebase),
            certifier: Certifier::default(),
            announcer,
            housekeeper: Housekeeper::default(),
            settings,
            budget,
            run: None,
            survey: None,
            last_save: Instant::now(),
            damaged: vec![],
            recoveries: 0,
        };
        campaign.fit_to_budget().map(|()| campaign)
    }

    /// Shrinks a store that is larger than its budget, as after the budget has been lowered. The journal is
    /// evicted first if it takes more than half of the cache.
    fn fit_to_budget(&mut self) -> Result<()> {
        let store = self.store().clone();
        if store.disk().limit().is_none_or(|limit| store.disk_bytes() <= limit) || !store.is_kept()
        {
            return Ok(());
        }
        if store.journal_bytes() > store.room_for_cache() / 2 {
            self.evict_journal()?;
        }
        match store.make_room(0) {
            // The ledger alone is too large, which the first work that needs room will say.
            Err(Error::Disk(_)) => Ok(()),
            made => made,
        }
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
        Status::in_full(self.store(), self.frontier.checkpoint().clone())
    }

    /// Whether any work has been ruled out or given up because it does not fit the disk.
    pub fn has_lacked_disk(&self) -> bool {
        self.frontier.has_lacked_disk()
            || self.certifier.has_lacked_disk()
            || self.housekeeper.has_lacked_disk
    }

    /// The campaign's main loop. It ends when neither the frontier nor the certifier has anything left to
    /// do.
    fn drive(&mut self, stop: &Stop) -> Result<()> {
        loop {
            self.do_chore()?;
            let (mut steps, may_search) = (0, self.housekeeper.chore == Chore::Nothing);
            while steps < STEPS_PER_TURN {
                let capacity = self.executor.capacity();
                let capacity =
                    Capacity { takes_searches: capacity.takes_searches && may_search, ..capacity };
                match self.frontier.next(&self.knowledge, capacity, stop)? {
                    Some(Next::Run(tasks)) => {
                        tasks.into_iter().for_each(|task| self.executor.submit(task))
                    }
                    Some(Next::Derive(line)) => self.knowledge.derive_along(&line)?,
                    Some(Next::DeriveByCases(goal)) => self.knowledge.derive_by_cases(&goal)?,
                    None => break,
                }
                steps += 1;
            }
            if self.frontier.has_moot_tasks() {
                self.cancel_tasks()?;
            }
            let searches =
                if may_search { FiniteSearches::Allowed } else { FiniteSearches::HeldBack };
            self.certifier.feed(&self.knowledge, &mut *self.executor, searches);
            self.report()?;
            if steps == 0 && may_search && self.executor.capacity().is_idle {
                return Ok(());
            }
            stop.check()?;
            for done in self.executor.results(stop)? {
                self.take_in(done)?;
            }
        }
    }

    fn take_in(&mut self, mut done: Done) -> Result<()> {
        let (cores, searched_bytes) =
            (self.executor.capacity().cores, &mut self.frontier.checkpoint_mut().finite_bytes);
        self.housekeeper.review(&mut done, cores, self.knowledge.store(), searched_bytes);
        self.knowledge.record(&done)?;
        self.certifier.follow(&done, &self.knowledge, &mut *self.executor)?;
        self.frontier.record(&done, &self.knowledge);
        self.announcer.tell_of_task(&done);
        Ok(())
    }

    /// Cancels all tasks, and keeps what they have done so far. Tasks that are still wanted will be handed
    /// out again.
    fn cancel_tasks(&mut self) -> Result<()> {
        let taken = self.executor.cancel().into_iter().try_for_each(|done| self.take_in(done));
        self.frontier.recall_tasks();
        self.certifier.recall();
        taken
    }

    /// Does what the housekeeper asks for, as far as it can be done now.
    fn do_chore(&mut self) -> Result<()> {
        if matches!(self.housekeeper.chore, Chore::PlanAgain | Chore::MakeRoom(_)) {
            self.cancel_tasks()?;
        }
        match std::mem::take(&mut self.housekeeper.chore) {
            Chore::Nothing | Chore::PlanAgain => Ok(()),
            Chore::MakeRoom(reason) if self.store().journal_bytes() == 0 => {
                Err(Error::Disk(reason))
            }
            Chore::MakeRoom(_) => self.evict_journal(),
            Chore::RetireJournal => {
                self.certifier.feed(&self.knowledge, &mut *self.executor, FiniteSearches::HeldBack);
                let Capacity { has_finite_tasks, is_idle, .. } = self.executor.capacity();
                if has_finite_tasks || self.certifier.is_about_to_read_journal() && !is_idle {
                    self.housekeeper.chore = Chore::RetireJournal;
                    return Ok(());
                }
                self.evict_journal()
            }
        }
    }

    /// Evicts the whole journal. No search, and no check of batches or claims, may be queued or running.
    pub fn evict_journal(&mut self) -> Result<()> {
        self.executor.forget_journal();
        self.certifier.forget_journal();
        self.store().evict_journal()?;
        self.housekeeper.note_journal(self.knowledge.store());
        Ok(())
    }

    /// Does `work`, during which the journal is evicted only if nothing else makes room.
    pub fn sparing_journal<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let was_spared = std::mem::replace(&mut self.housekeeper.spares_journal, true);
        let result = work(self);
        self.housekeeper.spares_journal = was_spared;
        result
    }

    fn report(&mut self) -> Result<()> {
        let mut news = self.frontier.take_news();
        if self.run.is_some() {
            // `sylver search` rebuilds evicted blocks all the time, so there that is no news.
            news.retain(|it| !matches!(it, News::Rebuilding { .. }));
        }
        self.announcer.tell(news, self.knowledge.store());
        if self.last_save.elapsed() >= SAVE_INTERVAL { self.save() } else { Ok(()) }
    }

    /// Works toward an aim, and checks what the certifier wants. No task outlives the call, and an
    /// error leaves the store with all the work that was finished.
    pub fn pursue(&mut self, aim: Aim, vigilance: Vigilance, stop: &Stop) -> Result<Conclusion> {
        let checks_all = self.settings.verify_as_it_goes;
        self.certifier.watch(if checks_all { Vigilance::Everything } else { vigilance });
        self.frontier.aim_at(aim);
        self.housekeeper.note_journal(self.knowledge.store());
        self.housekeeper.chore = Chore::Nothing;
        let (driven, cancelled) = (self.drive(stop), self.cancel_tasks());
        self.certifier.clear();
        let conclusion = self.frontier.conclude();
        match driven {
            // A stop is the least informative error, so any other takes its place.
            Ok(()) | Err(Error::Stopped) => cancelled.and(driven).map(|()| conclusion),
            Err(error) => Err(error),
        }
    }

    /// Makes these segments known, or readable, with all that they need. If something is in the way, it
    /// does the rest and gives the reason as `Error::TooLarge` or `Error::Disk`.
    pub fn cover(&mut self, need: Need, segments: Vec<SegmentId>, stop: &Stop) -> Result<()> {
        self.pursue(Aim::Segments(need, segments.clone()), Vigilance::Nothing, stop)?;
        let Some(lacking) = segments.iter().find(|it| !is_met(self.store(), need, it)) else {
            return Ok(());
        };
        Err(match self.frontier.failure(lacking).cloned() {
            Some(reason) if self.has_lacked_disk() => Error::Disk(reason),
            Some(reason) => Error::TooLarge(reason),
            None if need == Need::Readable => self.store().disk().refusal(),
            None => {
                Error::Internal(format!("the block of {} was left unfinished", lacking.position()))
            }
        })
    }

    /// Announces the time that it will take to rebuild the evicted ones among these segments and all that
    /// they need, plus `search_seconds`, if that is more than a few seconds. Returns the number of shapes
    /// to rebuild.
    pub fn announce_rebuilding(
        &self,
        segments: impl IntoIterator<Item = SegmentId>,
        search_seconds: f64,
        stop: &Stop,
    ) -> Result<u64> {
        let catalogue = self.store().catalogue();
        let evicted = with_all_needs(segments, |need| {
            let (engine, core) = need.block();
            let Some(block) = catalogue.block(engine, core) else { return Ok(vec![]) };
            let holders = need.holders(block.found.segments, block.found.tail);
            stop.check().map(|()| holders.filter(|&index| block.is_evicted(index)).collect())
        })?;
        let shapes =
            |it: &SegmentId| catalogue.segment(&it.name()).map_or(0, |it| it.facts.shapes.into());
        self.announcer.tell_of_rebuilding(
            search_seconds + evicted.iter().map(|it| it.build_seconds(shapes(it))).sum::<f64>(),
        );
        Ok(evicted.iter().map(shapes).sum())
    }

    /// Does `work`, and does it again after each fault that can be put right: damage is set aside, a piece
    /// that the checker rejected is voided, an evicted segment is built again, or room is made on a full
    /// disk.
    pub fn recovering<T>(
        &mut self,
        stop: &Stop,
        mut work: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let (mut restored, mut holds): (Vec<SegmentId>, _) = Default::default();
        let mut to_restore: Option<SegmentId> = None;
        loop {
            let restoring =
                to_restore.take().map_or(Ok(()), |segment| self.restore(segment, &mut holds, stop));
            match restoring.and_then(|()| work(self)) {
                Err(Error::Evicted { gcd, core, index }) => {
                    let segment =
                        Engine::for_gcd(gcd).and_then(|it| SegmentId::new(it, &core, index));
                    let segment = segment.ok_or(Error::Evicted { gcd, core, index })?;
                    if restored.iter().filter(|&it| *it == segment).count() >= MOST_RESTORINGS {
                        return Err(self.store().disk().refusal());
                    }
                    restored.push(segment.clone());
                    to_restore = Some(segment);
                    continue;
                }
                Err(Error::Damaged { path, .. }) if self.recoveries < MOST_RECOVERIES => {
                    self.recoveries += usize::from(self.damaged.contains(&path));
                    self.store().scrub(Depth::Pack(&path))?;
                    self.damaged.push(path);
                    self.announcer.tell_of_damage(self.knowledge.store());
                }
                Err(Error::Rejected(reason))
                    if self.recoveries < MOST_RECOVERIES && self.settings.mends_what_is_false =>
                {
                    self.observer().warn(&format!(
                        "the checker rejected a result, which will be made again: {reason}"
                    ));
                    self.recoveries += 1;
                }
                Err(error) if self.store().give_way_to_full_disk(&error)? => {
                    self.observer()
                        .warn(&format!("{error}; the store will take less room from now on"));
                }
                result => return result,
            }
            self.forget();
        }
    }

    /// Builds an evicted segment again, and keeps it in the cache for as long as `holds` last.
    fn restore(&mut self, segment: SegmentId, holds: &mut Vec<Hold>, stop: &Stop) -> Result<()> {
        holds.push(self.store().hold([segment.block()].into_iter()));
        let shapes = self.announce_rebuilding([segment.clone()], 0.0, stop)?;
        self.observer()
            .begin(&format!("building the block of {} again", segment.position()), Some(shapes));
        self.cover(Need::Readable, vec![segment], stop)
    }

    /// Drops all that the parts remember of the store. Call it when something in the store has been voided
    /// or lost, or to free their memory.
    pub fn forget(&mut self) {
        self.executor.forget();
        self.knowledge.forget();
        self.certifier = Certifier::default();
    }

    /// Warns of the cited results that the engine has come to contradict. They then count for nothing.
    pub fn review_citations(&mut self) {
        let citations = &mut self.frontier.checkpoint_mut().citations;
        let contradictions = citations.review(&self.knowledge.store().catalogue());
        contradictions.iter().for_each(|words| self.observer().warn(words));
    }

    /// Makes all that is done survive a power cut.
    pub fn save(&mut self) -> Result<()> {
        self.frontier.read_clock(self.executor.capacity().core_seconds);
        self.review_citations();
        if let Some(run) = &self.run {
            let progress = run.update(self.knowledge.store(), self.frontier.checkpoint_mut());
            self.observer().sum_up(progress);
        }
        self.last_save = Instant::now();
        self.store().sync(self.run.is_some().then(|| self.frontier.checkpoint().encode()))
    }

    /// Leaves the store on disk, with tables that make the next start quick.
    pub fn close(&mut self) -> Result<()> {
        let store = self.knowledge.store();
        let needed = store.catalogue().needed_batches() as u32;
        store.tables().finish(&**store, needed, Sealing::within(self.budget.memory / 2));
        self.announcer.tell_of_tables(store);
        if self.run.is_some() {
            // This may shorten the ledger, so it comes before the run's growth is measured.
            store.sync(None)?;
        }
        self.save()
    }
}
