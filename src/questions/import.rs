//! Merges what has been checked elsewhere into a store.

use super::recheck::Verdict;
use super::steps::{establish, lack_of_room, verify_pending};
use crate::campaign::Campaign;
use crate::campaign::certifier::merge::Merge;
use crate::campaign::knowledge::grounds::Ground;
use crate::error::Result;
use crate::proof::Totals;
use crate::stop::Stop;

/// Returns what was new. A merge that is stopped can simply be repeated.
pub fn import(campaign: &mut Campaign, verdict: &Verdict, stop: &Stop) -> Result<Totals> {
    let (mut added, store) = (Totals::default(), campaign.store().clone());
    campaign.recovering(stop, |campaign| {
        // The journal is verified only up to its first batch without a mark.
        let journal = Ground::whole_journal(&store);
        if verdict.totals.finite_positions > 0 && !campaign.sparing_journal(|it| establish(it, &[journal], stop))? {
            return Err(lack_of_room(
                campaign,
                "this store's journal must be checked first, which",
            ));
        }
        let mut merge = Merge::new(&store, &mut added);
        verdict.for_each_piece(&mut |piece| merge.take(piece, stop))?;
        if merge.agrees {
            return Ok(());
        }
        // The checker finds the store's own segment false, and the merge is then repeated.
        verify_pending(campaign, stop).map(drop)
    })?;
    Ok(added)
}
