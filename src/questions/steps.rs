//! The steps that several commands take.

use super::answer::Question;
use crate::campaign::Bounds;
use crate::campaign::Campaign;
use crate::campaign::certifier::Vigilance;
use crate::campaign::frontier::goals::{ConditionalUse, Goals};
use crate::campaign::frontier::{Aim, costs};
use crate::campaign::knowledge::grounds::Ground;
use crate::campaign::planner::Need;
use crate::engines::SegmentId;
use crate::engines::cone;
use crate::engines::finite::Verdict;
use crate::error::{Error, Result};
use crate::position::Position;
use crate::stop::Stop;
use crate::units::show_list;

/// The aim of deciding these positions, by ways of at most `most_price`.
pub fn deciding(positions: Vec<Position>, bounds: Bounds, most_price: f64) -> Aim {
    Aim::Goals { goals: Goals::named(positions, ConditionalUse::Nothing), bounds, most_price }
}

/// As [`deciding`], for one position, for which a conditional result will do.
pub fn answering(position: Position, bounds: Bounds, most_price: f64) -> Aim {
    Aim::Goals { goals: Goals::named(vec![position], ConditionalUse::Answer), bounds, most_price }
}

/// Works on those of these positions that have no claim yet, by ways of at most `most_price`.
pub fn decide_all(
    campaign: &mut Campaign,
    mut positions: Vec<Position>,
    question: Question,
    most_price: f64,
    stop: &Stop,
) -> Result<()> {
    positions.retain(|position| campaign.knowledge.claimed(position).is_none());
    if positions.is_empty() {
        return Ok(());
    }
    campaign
        .pursue(deciding(positions, question.bounds(), most_price), question.vigilance(), stop)
        .map(drop)
}

/// Why a position is still open, as the frontier last saw it.
pub fn what_is_next(campaign: &Campaign, position: &Position) -> Option<String> {
    campaign.frontier.checkpoint().goals.get(&position.to_string())?.next_task.clone()
}

/// Its hinges in words, if the frontier has found the position blocked.
pub fn blocked_on(campaign: &Campaign, position: &Position) -> Option<String> {
    let hinges = &campaign.frontier.checkpoint().goals.get(&position.to_string())?.blocked_on;
    let names = show_list(hinges.iter().cloned().map(Position::named));
    (!hinges.is_empty()).then(|| format!("blocked on {names}"))
}

/// `Error::TooLarge` if a limit or the memory budget rules out covering this segment.
pub fn admit_to_memory(campaign: &mut Campaign, segment: &SegmentId, bounds: Bounds) -> Result<()> {
    let memory = campaign.executor.capacity().memory;
    costs::admit(campaign.store(), segment, bounds, memory, || cone::count_shapes(&segment.core))
}

/// As [`admit_to_memory`], and `Error::Disk` if the segment's cone does not fit the disk.
pub fn admit(campaign: &mut Campaign, segment: &SegmentId, bounds: Bounds) -> Result<()> {
    admit_to_memory(campaign, segment, bounds)?;
    if campaign.knowledge.block_of(segment).covers(segment.index) {
        return Ok(());
    }
    campaign.frontier.admit_to_disk(campaign.knowledge.store(), segment)
}

/// Makes these segments known, as [`Campaign::cover`] does.
pub fn cover(campaign: &mut Campaign, segments: Vec<SegmentId>, stop: &Stop) -> Result<()> {
    campaign.cover(Need::Known, segments, stop)
}

/// The error for `work` that a budget has left undone.
pub fn lack_of_room(campaign: &Campaign, work: &str) -> Error {
    match campaign.has_lacked_disk() {
        true => Error::Disk(format!("{work} needs more disk; raise --disk to go on")),
        false => Error::TooLarge(format!("{work} needs a larger --memory")),
    }
}

pub fn search_to_the_end(
    campaign: &mut Campaign,
    position: &Position,
    stop: &Stop,
) -> Result<Verdict> {
    let conclusion = campaign.pursue(Aim::Search(position.clone()), Vigilance::Nothing, stop)?;
    let obstacle = if campaign.has_lacked_disk() { Error::Disk } else { Error::TooLarge };
    conclusion.verdict.ok_or_else(|| obstacle(conclusion.obstacle.unwrap_or_default()))
}

/// Checks grounds and all that they rest on. False if there is no room for that.
pub fn establish(campaign: &mut Campaign, grounds: &[Ground], stop: &Stop) -> Result<bool> {
    let are_verified =
        |campaign: &Campaign| grounds.iter().all(|g| g.is_verified(campaign.store()));
    if !are_verified(campaign) {
        grounds.iter().for_each(|ground| campaign.certifier.want(ground, &campaign.knowledge));
        campaign.pursue(Aim::Checks, Vigilance::Nothing, stop)?;
    }
    Ok(are_verified(campaign))
}

/// Draws the conclusions still to be drawn, and then checks everything as [`check_all`] does.
pub fn verify_pending(campaign: &mut Campaign, stop: &Stop) -> Result<bool> {
    check_all_segments(campaign, stop)?;
    campaign.knowledge.derive_from_blocks()?;
    check_all(campaign, stop)
}

fn check_all_segments(campaign: &mut Campaign, stop: &Stop) -> Result<()> {
    let shapes = campaign.certifier.want_all_segments(campaign.knowledge.store())?;
    if shapes > 0 {
        campaign.observer().begin("checking stored blocks", Some(shapes));
        campaign.pursue(Aim::Checks, Vigilance::Nothing, stop)?;
    }
    Ok(())
}

/// Checks all that does not count as verified, and says whether everything in the store now does. A
/// later call goes on from where this one stops.
pub fn check_all(campaign: &mut Campaign, stop: &Stop) -> Result<bool> {
    check_all_segments(campaign, stop)?;
    campaign.pursue(Aim::Checks, Vigilance::Everything, stop)?;
    let catalogue = campaign.store().catalogue();
    Ok(catalogue.blocks().all(|block| block.verified.segments == block.found.segments)
        && catalogue.verified_batches() == catalogue.batches().len()
        && catalogue.claims().iter().all(|stored| catalogue.is_verified(stored)))
}

/// Turns an error that means a limit was reached into `Ok(Err(words))`. Any other error stays an error.
pub fn limit_reached<T>(result: Result<T>, stop: &Stop) -> Result<Result<T, String>> {
    match result {
        Ok(value) => Ok(Ok(value)),
        Err(Error::Stopped) if stop.signalled() => Ok(Err("stopped by a signal".into())),
        Err(Error::Stopped) => Ok(Err("the time limit was reached".into())),
        Err(Error::Disk(reason) | Error::TooLarge(reason)) => Ok(Err(reason)),
        Err(error) => Err(error),
    }
}
