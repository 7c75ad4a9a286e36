//! Drops the finite P-positions that no claim rests on.

use super::mend::mend;
use super::steps::establish;
use crate::campaign::certifier::merge::replace_journal;
use crate::campaign::knowledge::grounds::Ground;
use crate::campaign::main_loop::Campaign;
use crate::error::{Error, Result};
use crate::format::claim::Step;
use crate::position::Position;
use crate::proof::{Checker, Limits, NeededMembers, totals_of};
use crate::stop::Stop;
use crate::store::tables::{Journal, Sealing};
use crate::store::{Store, StoredClaim};

#[derive(serde::Serialize)]
pub struct Compaction {
    pub dropped_finite_p_positions: u64,
    pub finite_p_positions: u64,
    pub freed_bytes: u64,
    pub disk_bytes: u64,
}

/// The members that are kept go through a fresh checker, and take the journal's place in one step.
pub fn compact(campaign: &mut Campaign, stop: &Stop) -> Result<Compaction> {
    let (store, budget) = (campaign.store().clone(), campaign.budget);
    let (members_before, bytes_before) = (totals_of(&store).finite_positions, store.disk_bytes());
    let sealing = Sealing::within(budget.memory).leaving_no_tail();
    campaign.recovering(|campaign| {
        mend(campaign, stop)?;
        if store.catalogue().to_mend().is_some() {
            let reason = "the store must be mended first, which needs more --memory or disk";
            return Err(Error::TooLarge(reason.into()));
        }
        establish(campaign, &[Ground::whole_journal(&store)], stop)?;
        // The engines are done, and their memory is needed.
        campaign.forget();
        let observer = campaign.observer();
        observer.begin("finding what the results rest on", Some(store.journal_length().into()));
        let passed = &mut |batches: u32| observer.advance(batches.into());
        let needed = NeededMembers::among(
            &store,
            &claimed_members(&store),
            budget.memory / 2,
            stop,
            passed,
        )?;
        if needed.count() < totals_of(&store).finite_positions {
            observer.begin("checking what is kept", Some(needed.count()));
            let (disk, directory) = (store.disk().clone(), store.spill_directory());
            let checked = budget.thread_pool()?.install(|| {
                let mut checker =
                    Checker::new(Limits { memory: budget.memory, disk, directory }, stop)?;
                needed.for_each(&store, stop, &mut |batch| {
                    observer.advance(batch.members.into());
                    checker.take(crate::proof::Piece::Batch(batch))
                })?;
                checker.finish()
            })?;
            observer.begin("replacing the journal", None);
            replace_journal(&store, &checked, stop)?;
        }
        store.delete_dead_batches(stop)?;
        store.tables().cover(&*store, store.journal_length(), sealing, stop).map(drop)
    })?;
    campaign.close()?;
    let (finite_p_positions, disk_bytes) = (totals_of(&store).finite_positions, store.disk_bytes());
    Ok(Compaction {
        dropped_finite_p_positions: members_before.saturating_sub(finite_p_positions),
        finite_p_positions,
        freed_bytes: bytes_before.saturating_sub(disk_bytes),
        disk_bytes,
    })
}

/// The finite positions that claims call P. Those that are cells need not be in the journal.
fn claimed_members(store: &Store) -> Vec<Vec<u32>> {
    let catalogue = store.catalogue();
    let called_p =
        catalogue.claims().iter().flat_map(StoredClaim::with_inner_claims).filter_map(|claim| {
            let position = || Position::new(&claim.position).ok();
            match claim.step {
                Step::Journal => position(),
                Step::Move(n @ 2..) => Some(position()?.adjoin(n)),
                _ => None,
            }
        });
    called_p.filter(|position| position.gcd() == 1).map(|p| p.generators().to_vec()).collect()
}
