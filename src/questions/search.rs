//! One run of `sylver search`, from resuming to its last checkpoint.

use super::cones::{announce_cone, build_whole_cone};
use super::mend::mend;
use super::steps::{verify_pending, what_is_next};
use super::survey::Survey;
use crate::budget::Budget;
use crate::campaign::Bounds;
use crate::campaign::Campaign;
use crate::campaign::WhenToTell;
use crate::campaign::certifier::Vigilance;
use crate::campaign::frontier::Aim;
use crate::campaign::frontier::goals::{ConditionalUse, Goals, products};
use crate::campaign::run_record::RunRecord;
use crate::campaign::scope::{Classification, Scope};
use crate::engines::SegmentId;
use crate::error::{Error, Result};
use crate::position::Position;
use crate::stop::Stop;
use crate::units::{show_counted, show_size};
use serde::Serialize;
use std::time::Duration;

/// After the stop, the checker gets this long for the results found last.
const LAST_CHECKS: Duration = Duration::from_millis(1500);

/// What a run works on.
#[derive(Clone, Debug)]
pub enum Target {
    /// Every opening whose prime factors are all among `primes`.
    Products {
        primes: Vec<u32>,
        max_opening: Option<u32>,
        max_reply: Option<u32>,
    },
    Opening {
        opening: u32,
        max_reply: Option<u32>,
    },
    Position(Position),
    /// The whole cone of a position, named by the first segment of that position's block.
    WholeCone(SegmentId),
    /// Every position of a scope, with the core-time that each undecided one may take.
    Survey(Scope, Duration),
}

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Stopped {
    /// Every opening or position asked for has an outcome.
    Decided,
    /// Nothing is left to do within the bounds and budgets.
    Exhausted,
    Time,
    Signal,
    Disk,
}

/// Works on the targets in turn. An error leaves the store with all the work that was finished.
pub fn search(
    campaign: &mut Campaign,
    targets: &[Target],
    bounds: Bounds,
    stop: &Stop,
) -> Result<Stopped> {
    let (Budget { threads, memory, .. }, disk) = (campaign.budget, campaign.store().disk().limit());
    campaign.frontier.checkpoint_mut().disk_budget_bytes = disk;
    campaign.observer().announce(&format!(
        "this run may use {}, {} of memory and {} of disk",
        show_counted(threads as u64, "thread"),
        show_size(memory),
        show_size(disk.unwrap_or(u64::MAX)),
    ));
    campaign.run = Some(RunRecord::begin(campaign.status(), campaign.frontier.checkpoint_mut()));
    let positions = &mut campaign.frontier.checkpoint_mut().positions;
    for target in targets {
        let named = match target {
            Target::Position(position) => position.generators().to_vec(),
            Target::WholeCone(first) => first.position().generators().to_vec(),
            _ => continue,
        };
        if !positions.contains(&named) {
            positions.push(named);
        }
    }
    campaign.recovering(stop, Campaign::save)?;

    let ending = campaign.recovering(stop, |campaign| {
        mend(campaign, stop)?;
        catch_up(campaign, stop)?;
        targets.iter().try_fold(false, |_, target| work_on(campaign, target.clone(), bounds, stop))
    });
    let stopped = match ending {
        Ok(true) => Ok(Stopped::Decided),
        Ok(false) => Ok(Stopped::Exhausted),
        Err(Error::Stopped) if stop.signalled() => Ok(Stopped::Signal),
        Err(Error::Stopped) => Ok(Stopped::Time),
        Err(Error::TooLarge(reason)) => {
            campaign.observer().warn(&format!("left unknown: {reason}"));
            Ok(if campaign.has_lacked_disk() { Stopped::Disk } else { Stopped::Exhausted })
        }
        Err(Error::Disk(reason)) => {
            campaign.observer().warn(&reason);
            Ok(Stopped::Disk)
        }
        Err(error) => Err(error),
    };
    let wound_up = if stopped.is_ok() { wind_up(campaign) } else { Ok(()) };
    let closed = campaign.close();
    stopped.and_then(|stopped| wound_up.and(closed).map(|()| stopped))
}

/// Works on one target, and says whether it is then decided.
fn work_on(campaign: &mut Campaign, target: Target, bounds: Bounds, stop: &Stop) -> Result<bool> {
    let decide = |campaign: &mut Campaign, goals: Goals| {
        let aim = Aim::Goals { goals, bounds, most_price: f64::INFINITY };
        campaign.pursue(aim, Vigilance::Nothing, stop)
    };
    let decide_replies = |campaign: &mut Campaign, goals: Goals| match decide(campaign, goals)? {
        conclusion if conclusion.any_exhausted && campaign.has_lacked_disk() => Err(Error::Disk(
            "all that is left to try needs more disk; `sylver status` says how much".into(),
        )),
        conclusion => Ok(conclusion.all_decided),
    };
    let is_decided = match target {
        Target::Products { primes, max_opening, max_reply } => {
            let openings =
                products(primes).take_while(move |&n| max_opening.is_none_or(|last| n <= last));
            decide_replies(campaign, Goals::of_openings(Box::new(openings), max_reply))?
        }
        Target::Opening { opening, max_reply } => decide_replies(
            campaign,
            Goals::of_openings(Box::new([opening].into_iter()), max_reply),
        )?,
        Target::Position(position) => {
            if let (None, Some(half)) = (campaign.knowledge.outcome(&position)?, position.half()) {
                announce_cone(campaign, &SegmentId::of_half(half, 0), stop);
            }
            if !decide(campaign, Goals::named(vec![position.clone()], ConditionalUse::Progress))?
                .all_decided
            {
                return Err(Error::TooLarge(what_is_next(campaign, &position).unwrap_or_default()));
            }
            true
        }
        Target::WholeCone(first) => {
            build_whole_cone(campaign, &first, bounds, stop)?;
            let position = first.position();
            campaign.knowledge.derive_from_blocks()?;
            campaign.knowledge.derive_along(std::slice::from_ref(&position))?;
            campaign.knowledge.claimed(&position).is_some()
        }
        Target::Survey(scope, effort) => {
            let mut account = Classification::default();
            let surveyed =
                Survey { scope: &scope, effort, bounds }.run(campaign, &mut account, stop);
            campaign.survey = Some(account);
            surveyed.map(|()| false)?
        }
    };
    catch_up(campaign, stop)?;
    Ok(is_decided)
}

/// Draws the conclusions that are still to be drawn, and checks what is still to be checked.
fn catch_up(campaign: &mut Campaign, stop: &Stop) -> Result<()> {
    if campaign.settings.verify_as_it_goes {
        verify_pending(campaign, stop).map(drop)
    } else {
        campaign.knowledge.derive_from_blocks()
    }
}

fn wind_up(campaign: &mut Campaign) -> Result<()> {
    match catch_up(campaign, &Stop::default().within(Some(LAST_CHECKS))) {
        Ok(()) | Err(Error::Stopped | Error::Disk(_)) => {}
        Err(error) => return Err(error),
    }
    campaign.announcer.tell_of_replies(campaign.knowledge.store(), WhenToTell::AtOnce);
    campaign.announcer.tell_of_conditional_results(campaign.knowledge.store(), WhenToTell::AtOnce);
    Ok(())
}
