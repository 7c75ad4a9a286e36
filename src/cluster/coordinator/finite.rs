//! Hands out finite searches, and the checks of the journal that they fill.

use super::MOST_ATTEMPTS;
use super::desk::Desk;
use super::placing::{Hand, Objection, choose, shard_of};
use crate::campaign::executor::{Attempt, Context};
use crate::campaign::verification::{CheckedJournal, void_batches};
use crate::cluster::protocol::{BatchItem, Outcome, Work, WorkerId};
use crate::error::{Error, Result};
use crate::finite::Verdict;
use crate::format::Digest;
use crate::position::Position;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use std::time::Duration;

/// A round of checks has this many batches for each worker, which is some seconds of work.
const BATCHES_PER_ROUND: usize = 32;

/// Notes a failure, and returns the reason for giving up if it was the last that is allowed.
fn last_straw(
    desk: &Desk,
    failed_on: &mut Vec<WorkerId>,
    worker: WorkerId,
    outcome: Outcome,
) -> Option<String> {
    failed_on.push(worker);
    let Outcome::Failed(reason) = outcome else {
        return (failed_on.len() >= MOST_ATTEMPTS)
            .then(|| "the reports do not fit the order".into());
    };
    let board = desk.board();
    let name = board.name(worker);
    (failed_on.len() >= MOST_ATTEMPTS)
        .then(|| format!("it failed {MOST_ATTEMPTS} times, last on the worker {name}: {reason}"))
}

/// Each position goes to a worker of its own, which searches it on all of its threads.
pub fn search(
    desk: &mut Desk,
    context: Context<'_>,
    positions: &[Position],
    limit: Duration,
) -> Result<Vec<Attempt>> {
    let mut attempts: BTreeMap<usize, Attempt> = BTreeMap::new();
    let mut failed_on: Vec<Vec<WorkerId>> = vec![vec![]; positions.len()];
    let mut unsent: Vec<usize> = (0..positions.len()).rev().collect();
    let mut sent: FxHashMap<u64, (usize, WorkerId)> = FxHashMap::default();
    while attempts.len() < positions.len() {
        let mut idle = desk.crew();
        idle.retain(|hand| sent.values().all(|&(_, busy)| busy != hand.id));
        while let Some(&place) = unsent.last() {
            let position = positions[place].generators();
            // After a rejection the shards move, so that a faulty worker is not asked for ever.
            let shard = shard_of(position) ^ desk.epoch;
            let objection = |hand: &Hand| Objection::to(hand, &[], &failed_on[place]);
            let Some((&Hand { id, .. }, _)) = choose(&idle, objection, |h| h.distance(shard))
            else {
                break;
            };
            let seconds =
                context.stop.within(Some(limit)).time_left().unwrap_or(limit).as_secs_f64();
            let work = Work::Search {
                position: position.to_vec(),
                seconds,
                journal: Desk::journal(context.store),
            };
            sent.insert(desk.send(id, work)?, (place, id));
            idle.retain(|hand| hand.id != id);
            unsent.pop();
        }
        let failing =
            (0..positions.len()).filter(|p| !failed_on[*p].is_empty() && !attempts.contains_key(p));
        desk.board().set_backlog(unsent.len(), failing.count());

        let Some(mut finished) = desk.next(context)? else { continue };
        let (Some((place, _)), Some(outcome)) =
            (sent.remove(&finished.number), finished.outcomes.pop())
        else {
            continue;
        };
        let (position, worker) = (&positions[place], finished.worker);
        let attempt = match outcome {
            Outcome::Decided(None) => Attempt::Decided(Verdict::P),
            Outcome::Decided(Some(n)) if position.is_legal(n) => Attempt::Decided(Verdict::N(n)),
            Outcome::Paused { seconds } => {
                Attempt::Paused(Duration::try_from_secs_f64(seconds).unwrap_or(limit))
            }
            outcome => {
                match last_straw(desk, &mut failed_on[place], worker, outcome) {
                    Some(reason) => {
                        desk.board().give_up(format!("the search of {position}"), &reason);
                        attempts.insert(place, Attempt::Failed(reason));
                    }
                    None => unsent.push(place),
                }
                continue;
            }
        };
        desk.board().credit(worker, |totals| totals.tasks += 1);
        attempts.insert(place, attempt);
    }
    Ok(attempts.into_values().collect())
}

/// Workers check batches side by side, each taking the batches before it as true. So a verdict
/// becomes a mark only when all those have theirs. A batch's digest covers every batch before it.
pub fn check_journal(
    desk: &mut Desk,
    context: Context<'_>,
    own: &mut CheckedJournal,
) -> Result<()> {
    let store = context.store;
    let first_unverified = || {
        let catalogue = store.catalogue();
        catalogue.batches().get(catalogue.verified_batches()).map(|batch| batch.place.digest)
    };
    let mut accepted: FxHashSet<Digest> = FxHashSet::default();
    let mut rejected: FxHashMap<Digest, (WorkerId, String)> = FxHashMap::default();
    let mut failed_on: FxHashMap<Digest, Vec<WorkerId>> = FxHashMap::default();
    let mut given_up: FxHashMap<Digest, String> = FxHashMap::default();
    let mut sent: FxHashMap<u64, Vec<BatchItem>> = FxHashMap::default();
    while let Some(first) = first_unverified() {
        if accepted.remove(&first) {
            store.mark(first)?;
            desk.makers.remove(&first);
            continue;
        }
        if let Some((judge, reason)) = rejected.remove(&first) {
            // The coordinator's own check shows which of two workers is at fault.
            let suspects = desk.makers.clone();
            let start = store.catalogue().verified_batches();
            let verdict = own.check_rest(context);
            let is_wrong = store.catalogue().batches().len() == start;
            match &verdict {
                Err(Error::Rejected(_)) if is_wrong => (suspects.get(&first).into_iter().flatten())
                    .for_each(|&maker| desk.board().blame(maker, "returned wrong P-positions")),
                Ok(()) => desk.board().blame(judge, "rejected P-positions that are right"),
                // With no second opinion nobody is blamed, but the rejection stands.
                Err(Error::TooLarge(_)) if store.catalogue().verified_batches() == start => {
                    void_batches(store, start)?;
                    return Err(Error::Rejected(reason));
                }
                Err(_) => {}
            }
            return verdict;
        }
        if let Some(reason) = given_up.remove(&first) {
            let index = store.catalogue().verified_batches();
            desk.board().give_up(format!("checking batch {index} of the journal"), &reason);
            return Err(Error::TooLarge(reason));
        }
        if sent.is_empty() {
            for (worker, batches) in deal(desk, context, &accepted, &failed_on) {
                let work =
                    Work::CheckJournal { batches: batches.clone(), journal: Desk::journal(store) };
                sent.insert(desk.send(worker, work)?, batches);
            }
        }
        let Some(mut finished) = desk.next(context)? else { continue };
        let (worker, batches) =
            (finished.worker, sent.remove(&finished.number).unwrap_or_default());
        for (BatchItem { digest, may_check_own, .. }, outcome) in
            batches.into_iter().zip(finished.outcomes.drain(..))
        {
            match outcome {
                Outcome::Accepted if desk.may_judge(worker, &digest, may_check_own) => {
                    accepted.insert(digest);
                    desk.board().credit(worker, |totals| totals.tasks += 1);
                }
                Outcome::Rejected(reason) => _ = rejected.insert(digest, (worker, reason)),
                Outcome::Own if !may_check_own => desk.note_maker(digest, worker),
                Outcome::Accepted | Outcome::Skipped => {}
                outcome => {
                    let reason =
                        last_straw(desk, failed_on.entry(digest).or_default(), worker, outcome);
                    given_up.extend(reason.map(|reason| (digest, reason)));
                }
            }
        }
    }
    Ok(())
}

/// The next round: each batch to the least burdened of the workers that did not make it.
fn deal(
    desk: &Desk,
    Context { store, .. }: Context<'_>,
    accepted: &FxHashSet<Digest>,
    failed_on: &FxHashMap<Digest, Vec<WorkerId>>,
) -> BTreeMap<WorkerId, Vec<BatchItem>> {
    let (crew, catalogue) = (desk.crew(), store.catalogue());
    let is_settled = desk.board().is_settled();
    let pending = (0..).zip(catalogue.batches()).skip(catalogue.verified_batches());
    let pending = pending.filter(|(_, batch)| !accepted.contains(&batch.place.digest));
    let mut dealt: BTreeMap<WorkerId, Vec<BatchItem>> = BTreeMap::new();
    for (index, batch) in pending.clone().take(BATCHES_PER_ROUND * crew.len()) {
        let digest = batch.place.digest;
        let failed_on = failed_on.get(&digest).map_or(&[][..], Vec::as_slice);
        let objection = |hand: &Hand| Objection::to(hand, desk.makers_of(&digest), failed_on);
        let burden = |hand: &Hand| {
            (1 + dealt.get(&hand.id).map_or(0, Vec::len)) as f64 / hand.threads as f64
        };
        let chosen = choose(&crew, objection, burden).filter(|(_, o)| is_settled || !o.made_it);
        let Some((hand, Objection { made_it: may_check_own, .. })) = chosen else { break };
        dealt.entry(hand.id).or_default().push(BatchItem { index, digest, may_check_own });
    }
    let waiting = pending.clone().count() - dealt.values().map(Vec::len).sum::<usize>();
    let failing = pending.filter(|(_, batch)| failed_on.contains_key(&batch.place.digest));
    desk.board().set_backlog(waiting, failing.count());
    dealt
}
