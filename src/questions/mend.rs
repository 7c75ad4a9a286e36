//! Makes again what damage or a rejection took from a store.

use super::bulk::lacking_members;
use super::rejoin::rejoin_orphans;
use super::steps::{deciding, search_to_the_end};
use crate::campaign::certifier::Vigilance;
use crate::campaign::planner::{Need, is_met};
use crate::campaign::{Bounds, Campaign};
use crate::engines::SegmentId;
use crate::error::{Error, Result};
use crate::format::claim::Step;
use crate::position::Position;
use crate::stop::Stop;
use crate::store::Block;
use rustc_hash::FxHashSet;
use std::time::Duration;

/// A claim that a loss withdrew is derived again at once if its price is no more than this.
const MENDING_PRICE: f64 = 600.0;

/// A withdrawn finite position is searched for this long whatever its price, as most of its proof is still
/// there.
const MENDING_SEARCH: Duration = Duration::from_secs(20);

/// After damage or a rejection: rejoins the journal, rebuilds the segments that known ones rest on, and
/// derives the withdrawn claims again.
pub fn mend(campaign: &mut Campaign, stop: &Stop) -> Result<()> {
    rejoin_orphans(campaign, stop)?;
    let catalogue = campaign.store().catalogue();
    let Some(claims) = catalogue.to_mend().map(<[_]>::to_vec) else { return Ok(()) };
    let last_of =
        |block: &Block| SegmentId::new(block.engine, block.core(), block.segments().last()?.index);
    let known = Vec::from_iter(catalogue.blocks().filter_map(last_of));
    drop(catalogue);
    let mut lost = FxHashSet::default();
    for segment in known {
        stop.check()?;
        let needed = segment.needs().into_iter().chain([segment]);
        lost.extend(needed.filter(|it| !is_met(campaign.store(), Need::Known, it)));
    }
    campaign.observer().begin("rebuilding what was lost", None);
    match campaign.cover(Need::Known, Vec::from_iter(lost), stop) {
        Ok(()) | Err(Error::TooLarge(_)) => campaign.knowledge.derive_from_blocks()?,
        Err(error) => return Err(error),
    }

    // The claims are derived in their old order, so that each finds the claims that it rests on.
    campaign.observer().begin("deriving the results again", None);
    for claim in claims {
        let Ok(position) = Position::new(&claim.position) else { continue };
        if claim.step == Step::Cases {
            campaign.knowledge.derive_by_cases(&position)?;
        }
        let winner = claim.step.winning_move().filter(|&n| position.is_legal(n));
        let target = winner.map_or_else(|| position.clone(), |n| position.adjoin(n));
        // Cheapest first: the journal, then any way that is cheap, and last a search at any price.
        if is_in_journal(campaign, &target, stop)? {
            search_for_a_while(campaign, &target, stop)?;
        }
        decide(campaign, &target, stop)?;
        search_for_a_while(campaign, &target, stop)?;
        winner.map(|n| campaign.knowledge.derive_move(&position, n)).transpose()?;
        if campaign.knowledge.claimed(&position).is_none() {
            campaign.pursue(
                deciding(vec![position], Bounds::default(), MENDING_PRICE),
                Vigilance::Nothing,
                stop,
            )?;
        }
    }
    campaign.store().note_mended()
}

fn is_in_journal(campaign: &Campaign, position: &Position, stop: &Stop) -> Result<bool> {
    Ok(position.gcd() == 1
        && lacking_members(campaign, &[position.generators().to_vec()], stop)?.is_empty())
}

fn decide(campaign: &mut Campaign, position: &Position, stop: &Stop) -> Result<()> {
    if campaign.knowledge.outcome_with_cells(position)?.is_none() {
        campaign.pursue(
            deciding(vec![position.clone()], Bounds::default(), MENDING_PRICE),
            Vigilance::Nothing,
            stop,
        )?;
    }
    stop.check()
}

fn search_for_a_while(campaign: &mut Campaign, position: &Position, stop: &Stop) -> Result<()> {
    if position.gcd() != 1 || campaign.knowledge.outcome_with_cells(position)?.is_some() {
        return Ok(());
    }
    match search_to_the_end(campaign, position, &stop.within(Some(MENDING_SEARCH))) {
        Ok(_) | Err(Error::Stopped | Error::TooLarge(_)) => stop.check(),
        Err(error) => Err(error),
    }
}
