//! Lists a store's verified P-positions, and apart from those its conditional ones.

use super::bulk::for_each_segment;
use crate::campaign::Campaign;
use crate::campaign::knowledge::assuming::Assuming;
use crate::campaign::knowledge::conditional::{Assumption, Conditional};
use crate::campaign::status::Status;
use crate::engines::SegmentId;
use crate::error::Result;
use crate::export::Filter;
use crate::export::conditional::{ConditionalRow, RowAssumption};
use crate::format::name::Engine;
use crate::position::Position;
use crate::stop::Stop;
use crate::store::{ClaimState, Store};
use crate::units::show_counted;
use std::collections::BTreeSet;

/// Calls `visit` once on each verified P-position that passes the filter: in order if they are infinite,
/// and as a stream if finite. Evicted blocks are built again. Positions that finite search has dropped
/// cannot be restored, so a warning counts them.
pub fn for_each_p_position(
    campaign: &mut Campaign,
    filter: &Filter,
    stop: &Stop,
    mut visit: impl FnMut(&Position) -> Result<()>,
) -> Result<()> {
    let store = campaign.store().clone();
    if filter.gcd != Some(1) {
        return filter.claimed(&store, ClaimState::Verified).iter().try_for_each(visit);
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

pub struct ConditionalListing {
    pub rows: Vec<ConditionalRow>,
    /// Whether any position is left out because it is not verified.
    pub has_unverified: bool,
}

/// The conditional P-positions that pass the filter, ascending, as far as the checker accepts them.
pub fn conditional_p_positions(store: &Store, filter: &Filter) -> ConditionalListing {
    let results = Status::of(store).conditional_results().into_iter().map(|(position, _)| position);
    let (catalogue, mut assuming) = (store.catalogue(), Assuming::default());
    let blocks = catalogue.blocks().filter(|block| block.engine == Engine::Gcd3);
    let blocks = blocks.filter_map(|block| SegmentId::new(block.engine, block.core(), 0));
    let mut positions = BTreeSet::new();
    for position in results.chain(blocks.map(|first| first.position())) {
        let steps =
            assuming.result(&catalogue, &position).into_iter().flat_map(|it| it.conditional_steps);
        positions.extend(
            steps
                .filter(|it| it.step.winning_move().is_none())
                .map(|it| Position::named(it.position)),
        );
    }
    let (mut rows, mut has_unverified) = (vec![], false);
    for position in positions.into_iter().filter(|position| filter.passes(position)) {
        let result =
            assuming.result(&catalogue, &position).map(|it| Conditional::by(&catalogue, &it));
        let Some(result) = result.filter(|it| it.verified) else {
            has_unverified = true;
            continue;
        };
        let assumed = |it: Assumption| RowAssumption {
            no_winner_up_to: it.no_winner_up_to.unwrap_or(0),
            position: it.position,
        };
        rows.push(ConditionalRow::new(position, result.assumes.into_iter().map(assumed).collect()));
    }
    ConditionalListing { rows, has_unverified }
}
