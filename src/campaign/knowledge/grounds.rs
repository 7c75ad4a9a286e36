//! What outcomes rest on, as the knowledge sees it when it makes a claim. That tells the certifier
//! what to check first. The checker works out for itself what a step needs, and says what it used.

use super::blocks::block_facts;
use super::lookup::{Lookup, outcome_of};
use crate::engines::SegmentId;
use crate::engines::gcd2::cells::Cell;
use crate::format::claim::{Branch, Cases, Claim, Grounds, Step};
use crate::format::name::{Engine, SegmentName};
use crate::position::{ListedMoves, Outcome, Position, moves_keeping_gcd, theorems};
use crate::store::{Catalogue, Store, StoredClaim};
use std::sync::Arc;

/// One thing that may have to be checked.
#[derive(Clone, Debug)]
pub enum Ground {
    Claim(StoredClaim),
    Segment(SegmentId),
    /// The first so many batches of the journal.
    Journal(usize),
}

impl Ground {
    pub fn whole_journal(store: &Store) -> Self {
        Ground::Journal(store.catalogue().batches().len())
    }

    pub fn is_verified(&self, store: &Store) -> bool {
        self.is_verified_in(&store.catalogue())
    }

    pub fn is_verified_in(&self, catalogue: &Catalogue) -> bool {
        match self {
            Ground::Claim(stored) => catalogue.is_verified(stored),
            Ground::Segment(segment) => {
                let (engine, core) = segment.block();
                catalogue
                    .block(engine, core)
                    .is_some_and(|block| block.verified.covers(segment.index))
            }
            Ground::Journal(batches) => catalogue.verified_batches() >= *batches,
        }
    }
}

/// The outcome that a claim or a winning row gives a position, with that claim or segment. A verified one
/// is preferred.
pub fn in_ledger(catalogue: &Catalogue, position: &Position) -> Option<(Outcome, Ground)> {
    let claims = catalogue.claims_on(position.generators());
    let claims =
        claims.map(|stored| (outcome_of(stored.claim.step), Ground::Claim(stored.clone())));
    let facts =
        block_facts(catalogue, position).map(|it| (it.outcome, Ground::Segment(it.segment)));
    claims.chain(facts).min_by_key(|(_, ground)| !ground.is_verified_in(catalogue))
}

/// A checker that knows the verified claims among some grounds.
pub fn checker_with(catalogue: &Catalogue, grounds: &[Ground]) -> crate::verify::ClaimChecker {
    let mut checker = crate::verify::ClaimChecker::default();
    for ground in grounds {
        if let Ground::Claim(stored) = ground
            && catalogue.is_verified(stored)
        {
            checker.recall(&stored.claim);
        }
    }
    checker
}

/// These pieces, as the ledger and a proof name them.
pub fn named<'a>(pieces: impl IntoIterator<Item = &'a Ground>) -> Grounds {
    let mut grounds = Grounds::default();
    for piece in pieces {
        match piece {
            Ground::Claim(stored) => grounds.claims.push(stored.claim.clone()),
            Ground::Segment(segment) => _ = grounds.segments.insert(segment.name()),
            Ground::Journal(_) => {}
        }
    }
    grounds
}

/// The claim or the segment that a known outcome rests on. `None` for a theorem that needs no claim,
/// and for a member of the journal that has none.
pub fn of_outcome(lookup: &Lookup, position: &Position, outcome: Outcome) -> Option<Ground> {
    if theorems::is_ender(position) {
        return None;
    }
    let catalogue = lookup.store().catalogue();
    let claims = catalogue.claims_on(position.generators());
    let agreeing = claims.filter(|stored| outcome_of(stored.claim.step) == outcome);
    let claim =
        agreeing.min_by_key(|stored| !catalogue.is_verified(stored)).cloned().map(Ground::Claim);
    drop(catalogue);
    let facts = lookup.block_facts(position).into_iter().filter(|fact| fact.outcome == outcome);
    match facts.min_by_key(|fact| !fact.is_verified) {
        // A gcd-3 cone is large beside the search that a claim rests on, and would swell a proof.
        Some(fact) if fact.is_verified && fact.segment.engine == Engine::Gcd2 => {
            Some(Ground::Segment(fact.segment))
        }
        Some(fact) => claim.or(Some(Ground::Segment(fact.segment))),
        // Cells can be evicted, so a claim is the better ground where they would be read.
        None => claim.or_else(|| {
            let segment = lookup.cell(position)?.segment();
            lookup.block_of(&segment).covers(segment.index).then_some(Ground::Segment(segment))
        }),
    }
}

/// The grounds that the ledger records for a claim. A claim from an older store has none recorded, so its
/// grounds are worked out.
pub fn of_stored(lookup: &Lookup, stored: &StoredClaim) -> Arc<Grounds> {
    stored.grounds.clone().unwrap_or_else(|| match &stored.cases {
        Some(cases) => of_cases(lookup, cases).into(),
        None => of_claim(lookup, &stored.claim).into(),
    })
}

pub fn of_claim(lookup: &Lookup, claim: &Claim) -> Grounds {
    let mut gatherer = Gatherer { lookup, in_branch: vec![], grounds: Grounds::default() };
    gatherer.add_step(claim);
    gatherer.grounds
}

pub fn of_cases(lookup: &Lookup, cases: &Cases) -> Grounds {
    let mut gatherer = Gatherer { lookup, in_branch: vec![], grounds: Grounds::default() };
    for Branch { assumptions, claims } in &cases.branches {
        let assumed = assumptions.iter().map(|assumption| &assumption.position);
        gatherer.in_branch = assumed.chain(claims.iter().map(|claim| &claim.position)).collect();
        claims.iter().for_each(|claim| gatherer.add_step(claim));
    }
    gatherer.grounds
}

struct Gatherer<'a> {
    lookup: &'a Lookup,
    /// The positions that the branch at hand assumes or derives, which need no ground outside it.
    in_branch: Vec<&'a Vec<u32>>,
    grounds: Grounds,
}

impl Gatherer<'_> {
    fn add_step(&mut self, claim: &Claim) {
        // A claim that names no position has no grounds, and the checker says what is wrong.
        if claim.position.iter().any(|&n| n <= 1) || claim.step == Step::Move(0) {
            return;
        }
        let position = Position::generated_by(claim.position.iter().copied());
        match claim.step {
            Step::Move(n) => self.add_children(&position, vec![n], Outcome::P),
            Step::Short => {
                let moves = ListedMoves::if_short(&position).map_or(vec![], |moves| moves.all());
                self.add_children(&position, moves, Outcome::N);
            }
            Step::Periodic => {
                let Some(half) = self.lookup.half(&position) else { return };
                self.add_children(&position, moves_keeping_gcd(&half, 2).collect(), Outcome::N);
                let last = self.lookup.block(&half).segments.saturating_sub(1);
                self.grounds.segments.insert(SegmentName::of_half(half.generators(), last));
            }
            Step::Cell => match self.lookup.block_facts(&position).first() {
                Some(fact) => _ = self.grounds.segments.insert(fact.segment.name()),
                None => Cell::of(&position).into_iter().for_each(|cell| self.add_cell(&cell)),
            },
            Step::Journal => self.grounds.members.push(claim.position.clone()),
            Step::Symmetric | Step::Prime | Step::Pairing | Step::Cases => {}
        }
    }

    fn add_children(&mut self, position: &Position, moves: Vec<u32>, outcome: Outcome) {
        for child in moves.into_iter().map(|n| position.adjoin(n)).filter(|it| it != position) {
            if self.in_branch.iter().any(|&it| it == child.generators()) {
                continue;
            }
            match (of_outcome(self.lookup, &child, outcome), self.lookup.cell(&child)) {
                (Some(Ground::Claim(stored)), _) => self.grounds.claims.push(stored.claim),
                (Some(Ground::Segment(segment)), Some(cell)) if segment == cell.segment() => {
                    self.add_cell(&cell)
                }
                (Some(Ground::Segment(segment)), _) => {
                    _ = self.grounds.segments.insert(segment.name())
                }
                (Some(Ground::Journal(_)) | None, _) => {
                    let is_member = child.gcd() == 1 && outcome == Outcome::P;
                    self.grounds.members.extend(is_member.then(|| child.generators().to_vec()));
                }
            }
        }
    }

    fn add_cell(&mut self, cell: &Cell) {
        self.grounds.segments.insert(cell.segment().name());
        self.grounds.cells.extend((!cell.is_pure()).then(|| cell.segment().name()));
    }
}
