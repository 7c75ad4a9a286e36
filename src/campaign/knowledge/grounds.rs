//! What outcomes rest on. This is only a guide to what to check first: the checker works out for
//! itself what a step needs.

use super::outcomes::{Knowledge, outcome_of};
use crate::format::claim::{Claim, Step};
use crate::format::segment::{SegmentSource, segment_of_row};
use crate::position::theorems::{self, ShortMoves};
use crate::position::{Outcome, Position, Semigroup};
use crate::store::{Store, StoredClaim};
use crate::tablebase::cells::Cell;

#[derive(Clone, Debug)]
pub enum Ground {
    Claim(StoredClaim),
    Segment(Semigroup, u32),
    /// This many batches of the journal.
    Journal(usize),
}

impl Ground {
    pub fn whole_journal(store: &Store) -> Self {
        Ground::Journal(store.catalogue().batches().len())
    }

    pub fn is_verified(&self, store: &Store) -> bool {
        match self {
            Ground::Claim(stored) => store.catalogue().is_marked(&stored.digest),
            Ground::Segment(half, index) => {
                store.verified().summary(half.generators()).covers(*index)
            }
            Ground::Journal(batches) => store.catalogue().verified_batches() >= *batches,
        }
    }
}

/// What a known outcome rests on directly; `None` for a theorem that needs no claim.
pub fn of_outcome(knowledge: &Knowledge, position: &Position, outcome: Outcome) -> Option<Ground> {
    if theorems::is_ender(position) {
        return None;
    }
    let store = knowledge.store();
    let catalogue = store.catalogue();
    let claims = catalogue.claims_on(position.generators());
    let agreeing = claims.filter(|stored| outcome_of(stored.claim.step) == outcome);
    let claim = agreeing.min_by_key(|stored| !catalogue.is_marked(&stored.digest)).cloned();
    drop(catalogue);
    let cell = knowledge.cell(position).map(|cell| (cell.half, segment_of_row(cell.row)));
    let odd_winner = knowledge.half(position).filter(|_| outcome == Outcome::N).and_then(|half| {
        let row = *knowledge.block(&half).winning_rows.first()?;
        Some((half, segment_of_row(row)))
    });
    let segment = cell.or(odd_winner).filter(|(half, index)| knowledge.block(half).covers(*index));
    let is_finite_p = position.gcd() == 1 && outcome == Outcome::P;
    match (claim.map(Ground::Claim), segment.map(|(half, index)| Ground::Segment(half, index))) {
        (_, Some(segment)) if segment.is_verified(store) => Some(segment),
        (claim, segment) => claim.or(segment).or(is_finite_p.then(|| Ground::whole_journal(store))),
    }
}

pub fn of_stored(knowledge: &Knowledge, stored: &StoredClaim) -> Vec<Ground> {
    stored.with_inner_claims().flat_map(|claim| of_claim(knowledge, claim)).collect()
}

fn of_claim(knowledge: &Knowledge, claim: &Claim) -> Vec<Ground> {
    // A claim that names no position has no grounds, and the checker says what is wrong.
    if claim.position.iter().any(|&n| n <= 1) || claim.step == Step::Move(0) {
        return vec![];
    }
    let position = Position::generated_by(claim.position.iter().copied());
    let after = |moves: Vec<u32>, outcome: Outcome| -> Vec<Ground> {
        let children = moves.into_iter().map(|n| position.adjoin(n)).filter(|c| *c != position);
        children.filter_map(|child| of_outcome(knowledge, &child, outcome)).collect()
    };
    match (claim.step, knowledge.half(&position)) {
        (Step::Move(n), _) => after(vec![n], Outcome::P),
        (Step::Short, _) => {
            ShortMoves::of(&position).map_or(vec![], |m| after(m.all(), Outcome::N))
        }
        (Step::Periodic, Some(half)) => {
            let last = knowledge.block(&half).segments.saturating_sub(1);
            let mut grounds = after(half.gaps().map(|gap| 2 * gap).collect(), Outcome::N);
            grounds.push(Ground::Segment(half, last));
            grounds
        }
        (Step::Cell, _) => Cell::of(&position)
            .map_or(vec![], |cell| vec![Ground::Segment(cell.half, segment_of_row(cell.row))]),
        (Step::Journal, _) => vec![Ground::whole_journal(knowledge.store())],
        _ => vec![],
    }
}
