//! Builds a whole cone for its own sake, and says what one will cost.

use super::steps::{admit, cover};
use crate::campaign::Bounds;
use crate::campaign::Campaign;
use crate::campaign::frontier::costs::stock;
use crate::engines::estimates::rough_shapes;
use crate::engines::gcd2::cost::count_cone;
use crate::engines::{SegmentId, accepts, cone};
use crate::error::{Error, Result};
use crate::format::name::Engine;
use crate::position::Semigroup;
use crate::stop::Stop;
use crate::units::{show_count, show_estimate, show_size};
use std::time::Duration;

/// Counting a cone exactly stops after this long, and an estimate takes its place.
const COUNTING_TIME: Duration = Duration::from_secs(1);

const ESTIMATING_TIME: Duration = Duration::from_millis(300);

/// A deep cone is built in stages, of which this many must fit the cache.
const STAGES_IN_CACHE: u64 = 4;

/// What the cone still lacks, in words, and its shapes if `stop` left the time to count them.
pub fn describe_cone(campaign: &Campaign, root: &SegmentId, stop: &Stop) -> (String, Option<u64>) {
    let inventory = &|core: &Semigroup| stock(campaign.store(), root.engine, core);
    let counted =
        (root.engine == Engine::Gcd2).then(|| count_cone(inventory, &root.core, || stop.is_due()));
    let counted = counted.filter(|cost| !cost.is_partial);
    let estimating = Stop::default().within(Some(ESTIMATING_TIME));
    let cost = counted
        .unwrap_or_else(|| root.estimate_cone(inventory, f64::INFINITY, rough_shapes, &estimating));
    let checks = if campaign.settings.verify_as_it_goes { root.check_ratio() } else { 0.0 };
    let words = format!(
        "the cone of {} lacks {}{} blocks with {} shapes: {} of one core, and about {} of disk",
        root.position(),
        match counted {
            Some(_) => "",
            None if cost.is_partial => "at least ",
            None => "some ",
        },
        show_count(cost.blocks),
        show_count(cost.shapes),
        show_estimate(cost.seconds * (1.0 + checks) + cost.rebuilding_seconds),
        show_size(cost.bytes as u64),
    );
    (words, counted.map(|cost| cost.shapes))
}

/// Says what a segment's cone will cost, if any of it is missing.
pub fn announce_cone(campaign: &Campaign, root: &SegmentId, stop: &Stop) -> Option<u64> {
    if accepts(root.engine, &root.core).is_err()
        || campaign.knowledge.block_of(root).covers(root.index)
    {
        return None;
    }
    let counting = stop.time_left().map_or(COUNTING_TIME, |left| COUNTING_TIME.min(left / 4));
    let (words, shapes) = describe_cone(campaign, root, &stop.within(Some(counting)));
    campaign.observer().announce(&words);
    shapes
}

/// Builds every block in the cone of the block that `first` begins, as far as the bounds say.
pub fn build_whole_cone(
    campaign: &mut Campaign,
    first: &SegmentId,
    bounds: Bounds,
    stop: &Stop,
) -> Result<()> {
    let (name, last) = (first.position(), first.at(bounds.last_listed_segment(first.engine)));
    // Nearly all of a gcd-2 cone is in its first segments, and a gcd-3 cone goes on at the same rate.
    let bulk = if first.engine == Engine::Gcd2 { first } else { &last };
    admit(campaign, bulk, bounds).map_err(|error| match error {
        Error::Disk(reason) => Error::Disk(format!("{name}: {reason}")),
        error => Error::TooLarge(format!("{name}: {error}")),
    })?;
    let shapes = announce_cone(campaign, bulk, stop);
    let passes = 1 + u64::from(campaign.settings.verify_as_it_goes);
    campaign
        .observer()
        .begin(&format!("the cone of {name}"), shapes.map(|n| n.saturating_mul(passes)));
    cover(campaign, vec![first.clone()], stop)?;

    let cores = cone::cores(&first.core, |_| true).map(|core| stop.check().map(|()| core));
    let mut cores = cores.collect::<Result<Vec<_>>>()?;
    cores.sort_by_cached_key(|core| (core.genus(), core.generators().to_vec()));
    let mut alive =
        Vec::from_iter(cores.into_iter().map(|core| SegmentId { core, ..last.clone() }));
    loop {
        alive.retain(|it| !campaign.knowledge.block_of(it).covers(last.index));
        let reached = alive.iter().map(|it| campaign.knowledge.block_of(it).segments).min();
        let Some(reached) = reached else { return Ok(()) };
        let index = last.index.min(reached.saturating_add(segments_at_once(campaign, &alive) - 1));
        let last_move = show_count(last.engine.last_move(index + 1).into());
        let activity =
            format!("the blocks still alive in the cone of {name}, up to the move {last_move}");
        campaign.observer().begin(&activity, None);
        cover(campaign, alive.iter().map(|it| it.at(index)).collect(), stop)?;
    }
}

/// How many segments each of these blocks gains in one stage. A child that ran further ahead could be evicted
/// before its parents had read it.
fn segments_at_once(campaign: &Campaign, alive: &[SegmentId]) -> u32 {
    let store = campaign.store();
    let bytes = alive.iter().map(|it| u64::from(stock(store, it.engine, &it.core).last_bytes));
    let fitting = store.room_for_cache() / STAGES_IN_CACHE / bytes.sum::<u64>().max(1);
    // The first segments are short, and so say little of the later ones.
    let built = alive.iter().map(|it| campaign.knowledge.block_of(it).segments).min().unwrap_or(0);
    fitting.clamp(1, (4 * built).max(1).into()) as u32
}
