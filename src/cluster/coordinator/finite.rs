//! Hands out finite searches, and the checks of the journal that they fill.

use super::dispatcher::{Dispatcher, Finished};
use super::placing::{Objection, WorkerSlot, choose, shard_of};
use super::terms::MOST_ATTEMPTS;
use crate::campaign::executor::queue::{TaskId, TaskQueue};
use crate::campaign::task::{Ending, Job};
use crate::cluster::protocol::{BatchItem, TaskResult, Work, WorkerId};
use crate::error::Result;
use crate::finite::Verdict;
use crate::format::Digest;
use crate::stop::Stop;
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};

/// An order that is out. Each task has with it whether its maker may check it.
struct Sent {
    shard: WorkerId,
    is_search: bool,
    tasks: Vec<(TaskId, bool)>,
}

#[derive(Default)]
pub struct FiniteOrders {
    searches: BTreeSet<TaskId>,
    batches: BTreeMap<u32, (Digest, TaskId)>,
    sent: FxHashMap<u64, Sent>,
    failed_on: FxHashMap<TaskId, Vec<WorkerId>>,
}

impl FiniteOrders {
    pub fn failing(&self) -> usize {
        self.failed_on.len()
    }

    /// Claims are checked here and now, as they rest on the store's marks.
    pub fn send(
        &mut self,
        dispatcher: &Dispatcher,
        queue: &mut TaskQueue,
        stop: &Stop,
    ) -> Result<()> {
        while let Some(id) = queue.take_finite() {
            match &queue.task(id).job {
                job @ Job::CheckClaims(_) => {
                    queue.finish(id, dispatcher.check_here(job, stop)?, 0.0)
                }
                job => self.offer(id, job),
            }
        }
        self.send_batches(dispatcher)?;
        self.send_searches(dispatcher, queue)
    }

    fn offer(&mut self, id: TaskId, job: &Job) {
        match *job {
            Job::CheckBatch(index, digest) => _ = self.batches.insert(index, (digest, id)),
            _ => _ = self.searches.insert(id),
        }
    }

    fn failed_on(&self, id: TaskId) -> &[WorkerId] {
        self.failed_on.get(&id).map_or(&[], Vec::as_slice)
    }

    /// Each position goes to a worker of its own, which searches it on all of its threads.
    fn send_searches(&mut self, dispatcher: &Dispatcher, queue: &TaskQueue) -> Result<()> {
        let mut idle = dispatcher.crew();
        idle.retain(|slot| !self.sent.values().any(|sent| sent.is_search && sent.shard == slot.id));
        while let Some(&id) = self.searches.first()
            && let Job::Search(position, limit) = &queue.task(id).job
        {
            // After a rejection the shards move, so that a faulty worker is not asked for ever.
            let shard = shard_of(position.generators()) ^ dispatcher.epoch;
            let objection = |slot: &WorkerSlot| Objection::to(slot, &[], self.failed_on(id));
            let Some((&WorkerSlot { id: worker, .. }, _)) =
                choose(&idle, objection, |s| s.distance(shard))
            else {
                break;
            };
            let (position, seconds) = (position.generators().to_vec(), limit.as_secs_f64());
            let order = dispatcher
                .send(worker, Work::Search { position, seconds, journal: dispatcher.journal() })?;
            self.sent
                .insert(order, Sent { shard: worker, is_search: true, tasks: vec![(id, false)] });
            self.searches.remove(&id);
            idle.retain(|slot| slot.id != worker);
        }
        Ok(())
    }

    /// Each batch goes to the least burdened of the workers that did not make it. They go in rounds,
    /// as a worker that met them out of order would have to load the journal again.
    fn send_batches(&mut self, dispatcher: &Dispatcher) -> Result<()> {
        if self.batches.is_empty() || self.sent.values().any(|sent| !sent.is_search) {
            return Ok(());
        }
        let (crew, is_settled) = (dispatcher.crew(), dispatcher.roster().is_settled());
        let mut dealt: BTreeMap<WorkerId, Vec<(BatchItem, TaskId)>> = BTreeMap::new();
        while let Some((&index, &(digest, id))) = self.batches.first_key_value() {
            let objection = |slot: &WorkerSlot| {
                Objection::to(slot, dispatcher.makers_of(&digest), self.failed_on(id))
            };
            let burden = |slot: &WorkerSlot| {
                (1 + dealt.get(&slot.id).map_or(0, Vec::len)) as f64 / slot.threads as f64
            };
            let chosen = choose(&crew, objection, burden).filter(|(_, o)| is_settled || !o.made_it);
            let Some((slot, Objection { made_it: may_check_own, .. })) = chosen else { break };
            dealt
                .entry(slot.id)
                .or_default()
                .push((BatchItem { index, digest, may_check_own }, id));
            self.batches.remove(&index);
        }
        for (worker, items) in dealt {
            let tasks = items.iter().map(|(item, id)| (*id, item.may_check_own)).collect();
            let batches = items.into_iter().map(|(item, _)| item).collect();
            let order = dispatcher
                .send(worker, Work::CheckJournal { batches, journal: dispatcher.journal() })?;
            self.sent.insert(order, Sent { shard: worker, is_search: false, tasks });
        }
        Ok(())
    }

    pub fn take_in(
        &mut self,
        mut finished: Finished,
        dispatcher: &mut Dispatcher,
        queue: &mut TaskQueue,
        stop: &Stop,
    ) -> Result<()> {
        let Some(Sent { tasks, .. }) = self.sent.remove(&finished.number) else { return Ok(()) };
        let (worker, seconds_each) = (finished.worker, finished.core_seconds / tasks.len() as f64);
        for ((id, may_check_own), result) in tasks.into_iter().zip(finished.results.drain(..)) {
            let job = &queue.task(id).job;
            let ending = match (job, result) {
                (Job::Search(..), TaskResult::Decided(None)) => Some(Ending::Decided(Verdict::P)),
                (Job::Search(position, _), TaskResult::Decided(Some(n)))
                    if position.is_legal(n) =>
                {
                    Some(Ending::Decided(Verdict::N(n)))
                }
                (Job::Search(..), TaskResult::Paused { core_seconds }) => {
                    Some(Ending::Paused(core_seconds.max(0.0).min(finished.core_seconds)))
                }
                (Job::CheckBatch(_, digest), TaskResult::Accepted) => dispatcher
                    .may_judge(worker, digest, may_check_own)
                    .then_some(Ending::Accepted(1)),
                (Job::CheckBatch(_, digest), TaskResult::Rejected(reason)) => {
                    Some(settle_dispute(job, (digest, worker), reason, dispatcher, stop)?)
                }
                (Job::CheckBatch(_, digest), TaskResult::Own) if !may_check_own => {
                    dispatcher.note_maker(*digest, worker);
                    None
                }
                (Job::CheckBatch(..), TaskResult::Skipped) => None,
                (_, TaskResult::Failed(reason)) => {
                    self.fail(id, job, (worker, &reason), dispatcher)
                }
                _ => self.fail(id, job, (worker, "its report does not fit the order"), dispatcher),
            };
            let Some(ending) = ending else {
                self.offer(id, job);
                continue;
            };
            if !matches!(ending, Ending::Failed(_)) {
                dispatcher.roster().credit(worker, |totals| totals.tasks += 1);
            }
            if let (Job::CheckBatch(_, digest), Ending::Accepted(_)) = (job, &ending) {
                dispatcher.makers.remove(digest);
            }
            self.failed_on.remove(&id);
            queue.finish(id, ending, seconds_each);
        }
        Ok(())
    }

    /// Notes a failure, which ends the task if it was the last that is allowed.
    fn fail(
        &mut self,
        id: TaskId,
        job: &Job,
        (worker, reason): (WorkerId, &str),
        dispatcher: &Dispatcher,
    ) -> Option<Ending> {
        let failed_on = self.failed_on.entry(id).or_default();
        failed_on.push(worker);
        (failed_on.len() >= MOST_ATTEMPTS).then(|| {
            let mut roster = dispatcher.roster();
            let reason = format!(
                "it failed {MOST_ATTEMPTS} times, last on the worker {}: {reason}",
                roster.name(worker)
            );
            let task = match job {
                Job::Search(position, _) => format!("the search of {position}"),
                _ => "checking a batch of the journal".into(),
            };
            roster.give_up(task, &reason);
            Ending::Failed(reason)
        })
    }
}

/// The coordinator's own check shows which of two workers is at fault.
fn settle_dispute(
    job: &Job,
    (digest, judge): (&Digest, WorkerId),
    reason: String,
    dispatcher: &Dispatcher,
    stop: &Stop,
) -> Result<Ending> {
    match dispatcher.check_here(job, stop)? {
        accepted @ Ending::Accepted(_) => {
            dispatcher.roster().blame(judge, "rejected P-positions that are right");
            return Ok(accepted);
        }
        Ending::Rejected { .. } => (dispatcher.makers_of(digest).iter())
            .for_each(|&maker| dispatcher.roster().blame(maker, "returned wrong P-positions")),
        // With no second opinion nobody is blamed, but the rejection stands.
        _ => {}
    }
    Ok(Ending::Rejected { reason, suspects: vec![] })
}
