//! Makes again what damage took from a store.

use super::rejoin::rejoin_orphans;
use super::steps::{cover, deciding, search_to_the_end};
use crate::campaign::certifier::Vigilance;
use crate::campaign::main_loop::Campaign;
use crate::error::{Error, Result};
use crate::format::claim::Step;
use crate::position::{Position, Semigroup};
use crate::stop::Stop;
use crate::store::tables::{Journal, Sealing};
use crate::verify::JournalChecker;
use rustc_hash::FxHashSet;
use std::time::Duration;

/// A claim that a loss withdrew is derived again at once if its price is no more than this.
const MENDING_PRICE: f64 = 600.0;

/// A finite one is searched for this long whatever its price, as most of its proof is still there.
const MENDING_SEARCH: Duration = Duration::from_secs(20);

/// After a loss: rebuilds the segments that stored ones rest on, the journal, and the withdrawn claims.
pub fn mend(campaign: &mut Campaign, stop: &Stop) -> Result<()> {
    let catalogue = campaign.store().catalogue();
    let Some(claims) = catalogue.to_mend().map(<[_]>::to_vec) else { return Ok(()) };
    let held = Vec::from_iter(catalogue.blocks().filter_map(|(half, block)| {
        Some((Semigroup::generated_by(half.iter().copied())?, block.last_index()?))
    }));
    drop(catalogue);
    let mut lost = FxHashSet::default();
    for (half, index) in held {
        stop.check()?;
        let needed = half.gaps().map(|gap| half.adjoin(gap)).chain([half.clone()]);
        let is_lost = |half: &Semigroup| !campaign.knowledge.block(half).covers(index);
        lost.extend(needed.filter(is_lost).map(|half| (half, index)));
    }
    campaign.observer().begin("rebuilding what was lost", None);
    match cover(campaign, Vec::from_iter(lost), stop) {
        Ok(()) | Err(Error::TooLarge(_)) => campaign.knowledge.derive_all_even()?,
        Err(error) => return Err(error),
    }

    let is_journal_whole = rejoin_orphans(campaign, stop)?;

    // In their old order, so that each finds the claims that it rests on.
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
            campaign.pursue(deciding(vec![position], MENDING_PRICE), Vigilance::Nothing, stop)?;
        }
    }
    if is_journal_whole { campaign.store().note_mended() } else { Ok(()) }
}

fn is_in_journal(campaign: &Campaign, position: &Position, stop: &Stop) -> Result<bool> {
    let (store, mut journal) = (&**campaign.store(), JournalChecker::default());
    let (length, sealing) = (store.journal_length(), Sealing::within(campaign.budget.memory));
    journal.rely_on(store.tables().cover(store, length, sealing, stop)?, length);
    Ok(position.gcd() == 1 && journal.contains(position.generators()))
}

fn decide(campaign: &mut Campaign, position: &Position, stop: &Stop) -> Result<()> {
    if campaign.knowledge.outcome(position)?.is_none() {
        campaign.pursue(
            deciding(vec![position.clone()], MENDING_PRICE),
            Vigilance::Nothing,
            stop,
        )?;
    }
    stop.check()
}

fn search_for_a_while(campaign: &mut Campaign, position: &Position, stop: &Stop) -> Result<()> {
    if position.gcd() != 1 || campaign.knowledge.outcome(position)?.is_some() {
        return Ok(());
    }
    match search_to_the_end(campaign, position, &stop.within(Some(MENDING_SEARCH))) {
        Ok(_) | Err(Error::Stopped | Error::TooLarge(_)) => stop.check(),
        Err(error) => Err(error),
    }
}
