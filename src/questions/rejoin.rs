//! Brings back the batches that came after a lost one. Their members are still true, and only what
//! their replies lead to in the lost batch has to be found again.

use super::steps::search_to_the_end;
use crate::campaign::Campaign;
use crate::campaign::executor::journals::{CheckedJournal, HeldBatches};
use crate::engines::finite::Verdict;
use crate::error::{Error, Result};
use crate::pool::Pool;
use crate::position::Position;
use crate::stop::Stop;
use crate::store::tables::Journal;

/// Appends each orphaned batch again, after the members that it lacks, and then deletes the orphans.
/// The checker sees them as it does any new batch. A later call goes on from where this one stops.
///
/// If memory is short for some, all are kept for a run with more. If the disk is, they are dropped.
pub fn rejoin_orphans(campaign: &mut Campaign, stop: &Stop) -> Result<()> {
    let store = campaign.store().clone();
    let orphans = store.catalogue().orphans().to_vec();
    if orphans.is_empty() || !store.is_kept() {
        return Ok(());
    }
    // The executor's pool is nearly idle meanwhile, so this may take a part of the same memory.
    let (pool, mut slot) = (Pool::new(campaign.budget.memory / 4), None);
    let threads = campaign.budget.thread_pool()?;
    let members = orphans.iter().map(|orphan| u64::from(orphan.members)).sum();
    campaign.observer().begin("joining the journal up again", Some(members));
    let mut obstacle = None;
    for (place, &orphan) in orphans.iter().enumerate() {
        // A search for a lacking member may have had the journal evicted, with its orphans.
        if store.catalogue().orphans().is_empty() {
            return Ok(());
        }
        let batch = store.read(orphan)?;
        let mut rejoin = || {
            let all = HeldBatches::Exactly(store.journal_length());
            let checker =
                &mut CheckedJournal::assuming(&mut slot, all, &*store, &pool, stop)?.checker;
            let lacking = match threads.install(|| checker.lacking(&batch, stop)) {
                Ok(Some(lacking)) => lacking,
                // The batch is back in the journal already, or is false. Later batches can do without a
                // false one.
                Ok(None) | Err(Error::Rejected(_)) => return Ok(()),
                Err(error) => return Err(error),
            };
            for generators in lacking {
                if store.catalogue().orphans().is_empty() {
                    return Ok(());
                }
                let all = HeldBatches::Exactly(store.journal_length());
                let held = CheckedJournal::assuming(&mut slot, all, &*store, &pool, stop)?;
                // The search for one lacking member mostly finds the next ones too.
                if !held.checker.contains(&generators)
                    && search_to_the_end(campaign, &Position::named(generators), stop)?
                        != Verdict::P
                {
                    return Ok(());
                }
            }
            if store.catalogue().orphans().is_empty() {
                Ok(())
            } else {
                store.add_batch(batch.clone()).map(drop)
            }
        };
        match rejoin() {
            Err(Error::TooLarge(reason)) => obstacle = obstacle.or(Some(reason)),
            Err(Error::Disk(_)) => {
                return store.discard_orphans(
                    orphans[place..].iter().map(|it| u64::from(it.members)).sum(),
                );
            }
            rejoined => rejoined?,
        }
        campaign.observer().advance(orphan.members.into());
    }
    if let Some(reason) = obstacle {
        campaign.observer().warn(&format!(
            "some finite P-positions are not restored yet, and are kept for a later run: {reason}"
        ));
        return Ok(());
    }
    store.discard_orphans(0)
}
