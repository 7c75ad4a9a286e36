//! Checks a whole store afresh. A piece loses its mark only if it fails the check, or rests on one that
//! does.

use super::bulk::seconds_to_find;
use super::mend::mend;
use super::steps::{lack_of_room, verify_pending};
use crate::campaign::Campaign;
use crate::campaign::knowledge::grounds::{self, Ground};
use crate::error::{Error, Result};
use crate::proof::all_segments;
use crate::stop::Stop;
use crate::store::AuditExit;
use std::collections::BTreeSet;

/// Checks the store again, or goes on with such a check. What is false or damaged is added to
/// `faults`, and made again.
pub fn audit(campaign: &mut Campaign, faults: &mut Vec<String>, stop: &Stop) -> Result<()> {
    campaign.store().begin_audit()?;
    campaign.forget();
    let is_whole = announce_remaking(campaign, stop).and_then(|()| {
        campaign.recovering(stop, |campaign| {
            let result = mend(campaign, stop).and_then(|()| verify_pending(campaign, stop));
            if let Err(fault @ (Error::Rejected(_) | Error::Damaged { .. })) = &result {
                faults.push(fault.to_string());
            }
            result
        })
    });
    let exit = if matches!(is_whole, Ok(true)) { AuditExit::Ended } else { AuditExit::Stopped };
    campaign.store().leave_audit(exit)?;
    if is_whole? { Ok(()) } else { Err(lack_of_room(campaign, "part of the store")) }
}

/// Says what it will take to make again the evicted pieces that are still to be checked.
pub fn announce_remaking(campaign: &Campaign, stop: &Stop) -> Result<()> {
    let (store, mut members) = (campaign.store(), BTreeSet::new());
    let catalogue = store.catalogue();
    if catalogue.dropped_members().evicted > 0 {
        for stored in catalogue.claims().iter().filter(|stored| !catalogue.is_verified(stored)) {
            members
                .extend(grounds::of_stored(campaign.knowledge(), stored).members.iter().cloned());
        }
    }
    let unchecked = all_segments(store)
        .into_iter()
        .filter(|it| !Ground::Segment(it.clone()).is_verified(store));
    campaign.announce_rebuilding(unchecked, seconds_to_find(&members), stop).map(drop)
}
