//! Builds a whole cone for its own sake, and says what one will cost.

use super::steps::{admit, cover};
use crate::campaign::Bounds;
use crate::campaign::Campaign;
use crate::campaign::frontier::costs::stock;
use crate::engines::gcd2::cost::{self, CHECK_RATIO};
use crate::engines::gcd2::{self, cone};
use crate::error::{Error, Result};
use crate::position::{Position, Semigroup};
use crate::stop::Stop;
use crate::units::{show_count, show_estimate, show_size};
use std::time::Duration;

/// Counting a cone exactly stops after this long, and an estimate takes its place.
const COUNTING_TIME: Duration = Duration::from_secs(1);

const ESTIMATING_TIME: Duration = Duration::from_millis(300);

/// What the cone still lacks, in words, and its shapes if `stop` left the time to count them.
pub fn describe_cone(campaign: &Campaign, half: &Semigroup, stop: &Stop) -> (String, Option<u64>) {
    let store = &|half: &Semigroup| stock(campaign.store(), half);
    let counted = Some(cost::count_cone(store, half, || stop.is_due())).filter(|c| !c.is_partial);
    let estimating = Stop::default().within(Some(ESTIMATING_TIME));
    let cost = counted.unwrap_or_else(|| {
        cost::estimate_cone(store, half, 0, f64::INFINITY, cost::rough_shapes, &estimating)
    });
    let checks = if campaign.settings.verify_as_it_goes { CHECK_RATIO } else { 0.0 };
    let words = format!(
        "the cone of {} lacks {}{} blocks with {} shapes: {} of one core, and about {} of disk",
        Position::twice(half),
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

/// Says what the half's cone will cost, if any of it is missing.
pub fn announce_cone(campaign: &Campaign, half: &Semigroup, stop: &Stop) -> Option<u64> {
    if gcd2::accepts(half).is_err() || campaign.knowledge.block(half).covers(0) {
        return None;
    }
    let counting = stop.time_left().map_or(COUNTING_TIME, |left| COUNTING_TIME.min(left / 4));
    let (words, shapes) = describe_cone(campaign, half, &stop.within(Some(counting)));
    campaign.observer().announce(&words);
    shapes
}

pub fn build_whole_cone(
    campaign: &mut Campaign,
    root: &Semigroup,
    bounds: Bounds,
    stop: &Stop,
) -> Result<()> {
    let name = Position::twice(root);
    let shapes = announce_cone(campaign, root, stop);
    admit(campaign, root, 0, bounds).map_err(|error| match error {
        Error::Disk(reason) => Error::Disk(format!("{name}: {reason}")),
        error => Error::TooLarge(format!("{name}: {error}")),
    })?;
    let passes = 1 + u64::from(campaign.settings.verify_as_it_goes);
    campaign
        .observer()
        .begin(&format!("the cone of {name}"), shapes.map(|n| n.saturating_mul(passes)));
    cover(campaign, vec![(root.clone(), 0)], stop)?;

    let index = bounds.last_listed_segment();
    let halves = cone::halves(root, |_| true).map(|half| stop.check().map(|()| (half, index)));
    let mut segments = halves.collect::<Result<Vec<_>>>()?;
    segments.sort_by(|(a, _), (b, _)| a.generators().cmp(b.generators()));
    campaign.observer().begin(&format!("the blocks still alive in the cone of {name}"), None);
    cover(campaign, segments, stop)
}
