//! Merges what has been checked elsewhere into a store.

use super::recheck::RecheckVerdict;
use super::steps::{establish, lack_of_room, verify_pending};
use crate::campaign::Campaign;
use crate::campaign::certifier::merge::Merge;
use crate::campaign::checkpoint::Checkpoint;
use crate::campaign::knowledge::grounds::Ground;
use crate::campaign::knowledge::lookup::{claimed_p_positions, outcome_of};
use crate::error::Result;
use crate::position::theorems::{LEAST_OPEN_OPENING, needs_replies, replies};
use crate::position::{Outcome, Position};
use crate::proof::Totals;
use crate::stop::Stop;
use num_integer::Integer;
use std::collections::BTreeMap;

/// An import looks at no reply above this, or one claim could make `status` list millions of them.
const LAST_LISTED_REPLY: u32 = 1000;

/// Merges the checked pieces into the store, and returns the totals of what was new. A merge that is
/// stopped can simply be repeated.
pub fn import(campaign: &mut Campaign, verdict: &RecheckVerdict, stop: &Stop) -> Result<Totals> {
    let (mut added, store) = (Totals::default(), campaign.store().clone());
    campaign.recovering(stop, |campaign| {
        // The journal is verified only up to its first batch without a mark.
        let journal = Ground::whole_journal(&store);
        if verdict.totals.finite_positions > 0
            && !campaign.sparing_journal(|it| establish(it, &[journal], stop))?
        {
            return Err(lack_of_room(
                campaign,
                "this store's journal must be checked first, which",
            ));
        }
        let mut merge = Merge::new(&store, &mut added);
        verdict.for_each_piece(&mut |piece| merge.take(piece, stop))?;
        if merge.agrees {
            return Ok(());
        }
        // The checker finds the store's own segment false, and the merge is then repeated.
        verify_pending(campaign, stop).map(drop)
    })?;
    let mut checkpoint = Checkpoint::decode(store.checkpoint());
    let goals = verdict
        .goals
        .iter()
        .flat_map(|goal| openings_in(&goal.claim.position, Some(outcome_of(goal.claim.step))));
    // The steps of an implication name openings as claims do, and their outcomes play no part in that.
    let steps =
        verdict.implications.iter().flat_map(|it| &it.steps).filter(|it| it.position.len() <= 2);
    let goals = goals.chain(steps.flat_map(|it| openings_in(&it.position, None)));
    for (opening, reply) in goals.chain(verdict.openings.clone()) {
        let last = checkpoint.openings.entry(opening).or_default();
        *last = reply.min(LAST_LISTED_REPLY).max(*last);
    }
    checkpoint.openings.retain(|&opening, _| Position::new(&[opening]).is_ok());
    store.sync((!checkpoint.openings.is_empty()).then(|| checkpoint.encode()))?;
    campaign.recovering(stop, |it| answer_replies(it, &checkpoint.openings, stop))?;
    Ok(added)
}

/// The open problems that a claim is about: each such opening, with the largest reply to it that it names.
fn openings_in(position: &[u32], outcome: Option<Outcome>) -> Vec<(u32, u32)> {
    // A pair is a reply to either of its numbers. A P-position of three answers two replies to the least.
    let openings = match (position.len(), outcome) {
        (1 | 2, _) => position,
        (3, Some(Outcome::P)) => &position[..1],
        _ => &[],
    };
    let last_reply = |opening: u32| {
        let is_reply = |n: &u32| *n != opening && *n <= LAST_LISTED_REPLY && n.gcd(&opening) > 1;
        let last = position.iter().copied().filter(is_reply).max();
        last.or((position.len() == 1).then_some(0)).map(|reply| (opening, reply))
    };
    let is_open_problem = |&n: &u32| n >= LEAST_OPEN_OPENING && needs_replies(n);
    openings.iter().copied().filter(is_open_problem).filter_map(last_reply).collect()
}

/// Claims and checks the answers that follow in one step from what the store now holds.
fn answer_replies(
    campaign: &mut Campaign,
    openings: &BTreeMap<u32, u32>,
    stop: &Stop,
) -> Result<()> {
    let store = campaign.store().clone();
    let earlier_claims = store.catalogue().claims().len();
    // A move adds at most one generator to a pair.
    let catalogue = store.catalogue();
    let p_positions = claimed_p_positions(&catalogue, 0).filter(|it| it.len() <= 3);
    let p_positions = Vec::from_iter(p_positions.map(<[u32]>::to_vec));
    drop(catalogue);
    let mut settle = |position: Position| -> Result<bool> {
        stop.check()?;
        let knowledge = &mut campaign.knowledge;
        if knowledge.claimed(&position).is_none() {
            let winner = p_positions.iter().filter_map(|it| position.move_to(it)).min();
            winner.map(|n| knowledge.derive_move(&position, n)).transpose()?;
            knowledge.derive_along(std::slice::from_ref(&position))?;
        }
        Ok(knowledge.claimed(&position).is_some())
    };
    for (&opening, &last) in openings {
        if settle(Position::generated_by([opening]))? || !needs_replies(opening) {
            continue;
        }
        // `status` lists the replies up to the last, and any more up to the least open one.
        for reply in replies(opening).take_while(|&reply| reply <= LAST_LISTED_REPLY) {
            if !settle(Position::generated_by([opening, reply]))? && reply >= last {
                break;
            }
        }
    }
    let derived = store.catalogue().claims()[earlier_claims..].to_vec();
    establish(campaign, &Vec::from_iter(derived.into_iter().map(Ground::Claim)), stop).map(drop)
}
