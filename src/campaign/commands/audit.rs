//! Checks a store afresh, and takes in or recomputes what comes from elsewhere.

use super::mend::mend;
use super::steps::{admit, cover, establish, search_to_the_end, verify_pending};
use crate::campaign::certifier::merge::merge;
use crate::campaign::certifier::voiding;
use crate::campaign::knowledge::grounds::Ground;
use crate::campaign::main_loop::Campaign;
use crate::campaign::settings::Bounds;
use crate::error::{Error, Result};
use crate::finite::Verdict;

use crate::position::{Position, Semigroup};
use crate::proof::{Checked, Recipe, Totals};
use crate::stop::Stop;
use crate::store::Store;
use crate::verify::name;
use std::sync::Arc;

/// Withdraws every mark and checks the store again, or goes on with such a check. What is false or
/// damaged is added to `faults`, and made again.
pub fn audit(campaign: &mut Campaign, faults: &mut Vec<String>, stop: &Stop) -> Result<()> {
    let mut claims = voiding::begin_audit(campaign.store())?;
    campaign.forget();
    let is_whole = campaign.recovering(|campaign| {
        let result = mend(campaign, stop).and_then(|()| verify_pending(campaign, stop));
        if let Err(fault @ (Error::Rejected(_) | Error::Damaged { .. })) = &result {
            faults.push(fault.to_string());
        }
        if matches!(result, Err(Error::Rejected(_))) && !claims.is_empty() {
            voiding::count_as_lost(campaign.store(), std::mem::take(&mut claims))?;
        }
        result
    })?;
    if !is_whole {
        return Err(Error::TooLarge(
            "part of the store needs a larger --memory or more disk".into(),
        ));
    }
    campaign.store().end_audit()
}

/// Merges a checked stream into the store, and returns what was new.
pub fn import(campaign: &mut Campaign, checked: &Checked, stop: &Stop) -> Result<Totals> {
    let mut added = Totals::default();
    campaign.recovering(|campaign| {
        // The journal is verified only up to its first batch without a mark.
        let journal = Ground::whole_journal(campaign.store());
        if checked.totals.finite_positions > 0 && !establish(campaign, &[journal], stop)? {
            return Err(Error::TooLarge(
                "this store's journal must be checked first, and needs more --memory or disk"
                    .into(),
            ));
        }
        if merge(campaign.store(), checked, &mut added, stop)? {
            return Ok(());
        }
        // The checker finds the store's own segment false, and the merge is then repeated.
        verify_pending(campaign, stop).map(drop)
    })?;
    Ok(added)
}

/// Computes what a recipe names, and returns the store that holds it. None of it is checked.
pub fn follow(mut campaign: Campaign, recipe: &Recipe, stop: &Stop) -> Result<Arc<Store>> {
    let flaw = |numbers: &[u32], what: &str| {
        Error::Rejected(format!("the recipe names {}, which is {what}", name(numbers)))
    };
    let mut segments = vec![];
    for (generators, index) in &recipe.blocks {
        stop.check()?;
        crate::verify::genus(generators)?;
        let half = Semigroup::generated_by(generators.iter().copied());
        let half = half.ok_or_else(|| flaw(generators, "no half"))?;
        admit(&mut campaign, &half, *index, Bounds::default())?;
        segments.push((half, *index));
    }
    campaign.observer().begin("computing the recipe's blocks", None);
    cover(&mut campaign, segments, stop)?;
    campaign.observer().begin("searching the recipe's finite positions", None);
    for member in &recipe.members {
        let position = Position::new(member).ok().filter(|position| position.gcd() == 1);
        let position = position.ok_or_else(|| flaw(member, "no finite position"))?;
        if search_to_the_end(&mut campaign, &position, stop)? != Verdict::P {
            return Err(flaw(member, "not P"));
        }
    }
    Ok(campaign.store().clone())
}
