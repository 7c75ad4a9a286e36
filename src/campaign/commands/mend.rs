//! Makes again what damage took from a store.

use super::steps::{cover, deciding};
use crate::campaign::certifier::Vigilance;
use crate::campaign::main_loop::Campaign;
use crate::error::{Error, Result};
use crate::format::claim::Step;
use crate::position::{Position, Semigroup};
use crate::stop::Stop;
use rustc_hash::FxHashSet;

/// A claim that a loss withdrew is derived again at once if its price is no more than this.
const MENDING_PRICE: f64 = 600.0;

/// After a loss: rebuilds the segments that stored ones rest on, then the withdrawn claims.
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

    // In their old order, so that each finds the claims that it rests on.
    for claim in claims {
        let Ok(position) = Position::new(&claim.position) else { continue };
        let winner = if let Step::Move(n @ 2..) = claim.step { Some(n) } else { None };
        if let Some(n) = winner {
            campaign.pursue(
                deciding(vec![position.after(n)], MENDING_PRICE),
                Vigilance::Nothing,
                stop,
            )?;
            campaign.knowledge.derive_move(&position, n)?;
        }
        campaign.pursue(deciding(vec![position], MENDING_PRICE), Vigilance::Nothing, stop)?;
    }
    campaign.store().note_mended()
}
