//! Makes again what damage took from a store.

use super::rejoin::rejoin_orphans;
use super::steps::{cover, deciding, search_to_the_end};
use crate::campaign::certifier::Vigilance;
use crate::campaign::main_loop::Campaign;
use crate::error::{Error, Result};
use crate::format::claim::Step;
use crate::position::{Position, Semigroup};
use crate::stop::Stop;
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

    rejoin_orphans(campaign, stop)?;

    // In their old order, so that each finds the claims that it rests on.
    campaign.observer().begin("deriving the results again", None);
    for claim in claims {
        let Ok(position) = Position::new(&claim.position) else { continue };
        match claim.step {
            Step::Move(n @ 2..) => {
                decide(campaign, position.after(n), stop)?;
                if position.is_legal(n) {
                    campaign.knowledge.derive_move(&position, n)?;
                }
            }
            _ => decide(campaign, position.clone(), stop)?,
        }
        if campaign.knowledge.claimed(&position).is_none() {
            campaign.pursue(deciding(vec![position], MENDING_PRICE), Vigilance::Nothing, stop)?;
        }
    }
    campaign.store().note_mended()
}

fn decide(campaign: &mut Campaign, position: Position, stop: &Stop) -> Result<()> {
    if position.gcd() == 1 && campaign.knowledge.outcome(&position)?.is_none() {
        match search_to_the_end(campaign, &position, &stop.within(Some(MENDING_SEARCH))) {
            Ok(_) | Err(Error::Stopped | Error::TooLarge(_)) => stop.check()?,
            Err(error) => return Err(error),
        }
    }
    if campaign.knowledge.outcome(&position)?.is_some() {
        return stop.check();
    }
    campaign.pursue(deciding(vec![position], MENDING_PRICE), Vigilance::Nothing, stop).map(drop)
}
