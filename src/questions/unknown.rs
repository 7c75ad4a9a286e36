//! What can be said, and checked, of a position that a question leaves unknown.

use super::answer::Answer;
use super::cones::describe_cone;
use super::steps::{admit, establish, limit_reached};
use crate::campaign::certifier::statements::confirm_bound;
use crate::campaign::knowledge::assuming::Assuming;
use crate::campaign::knowledge::bounds::Reach;
use crate::campaign::knowledge::{conditional, prospects};
use crate::campaign::{Bounds, Campaign};
use crate::engines::SegmentId;
use crate::error::Result;
use crate::format::evidence;
use crate::position::{MAX_NUMBER, Position, theorems};
use crate::stop::Stop;
use crate::units::show_estimate;
use std::time::Duration;

/// The cone of a position that is left unknown is counted for this long.
const COUNTING_TIME: Duration = Duration::from_millis(100);

/// Checks the position's bound and its conditional result, as far as the limits allow.
pub fn verify_evidence(campaign: &mut Campaign, position: &Position, stop: &Stop) -> Result<()> {
    let catalogue = campaign.store().catalogue();
    let reach = Reach::found(&catalogue, position, MAX_NUMBER);
    let result = Assuming::default().result(&catalogue, position);
    let mut grounds = result.map_or(vec![], |it| conditional::grounds_with_bounds(&catalogue, &it));
    grounds.extend(reach.iter().flat_map(|reach| reach.grounds.iter().cloned()));
    drop(catalogue);
    let is_established = limit_reached(establish(campaign, &grounds, stop), stop)? == Ok(true);
    let Some(Reach { last_move, grounds }) = reach.filter(|_| is_established) else {
        return Ok(());
    };
    let bound = evidence::Bound { position: position.generators().to_vec(), up_to: last_move };
    limit_reached(confirm_bound(&campaign.knowledge, &bound, &grounds, stop), stop).map(drop)
}

/// The reason of an answer with no outcome. `limit` is what ended the work, if anything did.
pub fn describe_unknown(
    campaign: &mut Campaign,
    Answer { position, conditional, bound, .. }: &Answer,
    limit: Option<String>,
    stop: &Stop,
) -> String {
    let mut parts = Vec::from_iter(limit);
    if let Some(conditional) = conditional {
        parts.push(format!("it is {}", conditional.describe()));
        let is_told = conditional.assumes.iter().any(|it| it.position == *position);
        let bound = bound.filter(|bound| !is_told && !bound.is_every_move());
        parts.extend(bound.map(|bound| format!("in the position itself, {}", bound.describe(3))));
        return parts.join("; ");
    }
    let goal = campaign.frontier.checkpoint().goals.get(&position.to_string());
    parts.extend(goal.and_then(|goal| match (&goal.next_task, goal.next_seconds) {
        (Some(way), Some(seconds)) => Some(format!(
            "the most promising attempt, {way}, needs {} of one core",
            show_estimate(seconds)
        )),
        (why, _) => why.clone(),
    }));
    let has_named_obstacle = goal.is_some_and(|goal| goal.has_obstacle);
    let counting = || Stop::default().within(Some(COUNTING_TIME));
    if let Some(half) = campaign.knowledge.half(position) {
        let first = SegmentId::of_half(half, 0);
        if campaign.knowledge.block_of(&first).segments == 0 && !has_named_obstacle {
            match admit(campaign, &first, Bounds::default()) {
                Ok(()) if stop.signalled() => {}
                Ok(()) => parts.push(describe_cone(campaign, &first, &counting()).0),
                Err(error) => parts.push(error.to_string()),
            }
        }
    } else if position.gcd() > 2 && !theorems::is_short(position) {
        parts.push("only a winning move could decide it, as no rule can prove it P".into());
    }
    parts.extend(prospects::what_is_established(&campaign.knowledge, position, &counting()));
    parts.join("; ")
}
