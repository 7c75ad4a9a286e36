//! Gives disk space back. Every result stays, and so does every mark.

use super::mend::mend;
use super::steps::{establish, lack_of_room};
use crate::campaign::Campaign;
use crate::campaign::certifier::merge::keep_only;
use crate::campaign::knowledge::grounds::{self, Ground};
use crate::error::{Error, Result};
use crate::proof::NeededMembers;
use crate::spill::Room;
use crate::stop::Stop;
use crate::store::tables::{Journal, Sealing};
use crate::store::{Store, is_out_of_space};
use crate::verify::JournalChecker;

/// What a store holds, for comparing it before and after.
#[derive(Clone, Copy)]
pub struct Holding {
    members: u64,
    bytes: u64,
}

impl Holding {
    pub fn of(store: &Store) -> Self {
        Holding { members: store.catalogue().members_in(usize::MAX), bytes: store.disk_bytes() }
    }
}

#[derive(serde::Serialize)]
pub struct Compaction {
    pub dropped_finite_p_positions: u64,
    pub finite_p_positions: u64,
    /// The segments whose cells are not in the store afterwards.
    pub evicted_segments: u64,
    pub freed_bytes: u64,
    pub disk_bytes: u64,
    pub ledger_bytes: u64,
}

/// What `compact` leaves in the store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keep {
    /// Blocks, and the finite P-positions that results rest on, as far as the budget has room for them.
    WhatIsNeeded,
    ResultsOnly,
}

/// Shrinks the store to what `keep` says. `before` must be measured when the store is opened, since a
/// campaign starts by fitting the store to its budget.
pub fn compact(
    campaign: &mut Campaign,
    keep: Keep,
    before: Holding,
    stop: &Stop,
) -> Result<Compaction> {
    let store = campaign.store().clone();
    match keep {
        Keep::ResultsOnly => {
            campaign.evict_journal()?;
            store.evict_segments(u64::MAX)?;
        }
        Keep::WhatIsNeeded => match campaign
            .sparing_journal(|campaign| campaign.recovering(stop, |it| thin_journal(it, stop)))
        {
            Err(error) if matches!(error, Error::Disk(_)) || is_out_of_space(&error) => {
                campaign.observer().warn("there is no room to sort out the finite P-positions, so all of them are dropped");
                campaign.evict_journal()?;
            }
            thinned => thinned?,
        },
    }
    store.shorten_ledger()?;
    campaign.close()?;
    let (after, catalogue) = (Holding::of(&store), store.catalogue());
    let segments = catalogue.blocks().flat_map(|block| block.segments());
    Ok(Compaction {
        dropped_finite_p_positions: before.members.saturating_sub(after.members),
        finite_p_positions: after.members,
        evicted_segments: segments.filter(|segment| segment.place.is_none()).count() as u64,
        freed_bytes: before.bytes.saturating_sub(after.bytes),
        disk_bytes: after.bytes,
        ledger_bytes: store.ledger_bytes(),
    })
}

/// Drops the members that no claim rests on. The others take the journal's place in one step.
fn thin_journal(campaign: &mut Campaign, stop: &Stop) -> Result<()> {
    let (store, budget) = (campaign.store().clone(), campaign.budget);
    if store.free_room() == 0 && store.journal_length() > 0 {
        return Err(store.disk().refusal());
    }
    mend(campaign, stop)?;
    if store.catalogue().to_mend().is_some() || !store.catalogue().orphans().is_empty() {
        return Err(lack_of_room(campaign, "the store must be mended first, which"));
    }
    establish(campaign, &[Ground::whole_journal(&store)], stop)?;
    // The engines are done, and their memory is needed.
    campaign.forget();
    let (claims, observer) = (store.catalogue().claims().to_vec(), campaign.observer());
    let members =
        claims.iter().flat_map(|it| grounds::of_stored(campaign.knowledge(), it).members.clone());
    observer.begin("finding what the results rest on", Some(store.journal_length().into()));
    let passed = &mut |batches: u32| observer.advance(batches.into());
    let needed =
        NeededMembers::among(&store, &Vec::from_iter(members), budget.memory / 2, stop, passed)?;
    if needed.count() < Holding::of(&store).members {
        observer.begin("checking what is kept", Some(needed.count()));
        let room = Room {
            memory: budget.memory / 2,
            directory: store.spill_directory(),
            disk: store.disk().clone(),
        };
        let keep = || {
            keep_only(&store, &needed, JournalChecker::new(room), stop, &|it| {
                observer.advance(it.into())
            })
        };
        budget.thread_pool()?.install(keep)?;
    }
    let sealing = Sealing::within(budget.memory).leaving_no_tail();
    store.tables().cover(&*store, store.journal_length(), sealing, stop).map(drop)
}
