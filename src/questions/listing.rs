//! Lists a store's verified P-positions.

use super::bulk::for_each_segment;
use crate::campaign::Campaign;
use crate::error::Result;
use crate::export::Filter;
use crate::position::Position;
use crate::stop::Stop;
use crate::units::show_counted;

/// Shows each position that passes the filter once: in order if they are infinite, and as a stream if
/// finite. Evicted blocks are built again. What finite search has dropped cannot be, so that is told.
pub fn for_each_p_position(
    campaign: &mut Campaign,
    filter: &Filter,
    stop: &Stop,
    mut visit: impl FnMut(&Position) -> Result<()>,
) -> Result<()> {
    let store = campaign.store().clone();
    if filter.gcd != Some(1) {
        return filter.claimed(&store, true).iter().try_for_each(visit);
    }
    let mut segments = filter.segments(&store);
    let shapes = campaign.announce_rebuilding(segments.iter().cloned(), 0.0, stop)?;
    campaign.observer().begin("listing the finite P-positions", Some(shapes).filter(|&it| it > 0));
    for_each_segment(campaign, &mut segments, stop, |it| {
        filter.for_each_in(&it, stop, &mut visit)
    })?;
    // The rebuilt blocks are done with, and the journal needs room to be sifted.
    (!store.is_kept()).then(|| store.evict_segments(u64::MAX)).transpose()?;
    campaign.recovering(stop, |_| filter.outside_blocks(&store, stop))?.for_each(stop, visit)?;

    let catalogue = store.catalogue();
    let orphans: u64 = catalogue.orphans().iter().map(|batch| u64::from(batch.members)).sum();
    let dropped =
        catalogue.dropped_members().evicted + catalogue.dropped_members().discarded + orphans;
    if dropped > 0 {
        campaign.observer().warn(&format!(
            "{} from finite search {} been dropped from the store. Only those that a result names or a \
             block holds are listed",
            show_counted(dropped, "P-position"),
            if dropped == 1 { "has" } else { "have" },
        ));
    }
    Ok(())
}
