//! What outcomes rest on, as the knowledge sees it when it makes a claim. That tells the certifier
//! what to check first. The checker works out for itself what a step needs, and says what it used.

use super::lookup::{Lookup, outcome_of};
use crate::engines::SegmentId;
use crate::engines::gcd2::cells::Cell;
use crate::format::claim::{Branch, Cases, Claim, Grounds, Step};
use crate::format::name::SegmentName;
use crate::format::segment::segment_of_row;
use crate::position::{ListedMoves, Outcome, Position, moves_keeping_gcd, theorems};
use crate::store::{Store, StoredClaim};
use std::sync::Arc;

/// One thing that may have to be checked.
#[derive(Clone, Debug)]
pub enum Ground {
    Claim(StoredClaim),
    Segment(SegmentId),
    /// This many batches of the journal.
    Journal(usize),
}

impl Ground {
    pub fn whole_journal(store: &Store) -> Self {
        Ground::Journal(store.catalogue().batches().len())
    }

    pub fn is_verified(&self, store: &Store) -> bool {
        let catalogue = store.catalogue();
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
    let cell = lookup.cell(position);
    let reads_cells = cell.as_ref().is_some_and(|cell| !cell.is_pure());
    let odd_winner = lookup.half(position).filter(|_| outcome == Outcome::N).and_then(|half| {
        let row = *lookup.block(&half).winning_rows.first()?;
        Some(SegmentId::of_half(half, segment_of_row(row)))
    });
    let segment = cell.map(|cell| cell.segment()).or(odd_winner);
    match segment.filter(|it| lookup.block(&it.core).covers(it.index)).map(Ground::Segment) {
        // Cells can be evicted, so a claim is the better ground where they would be read.
        Some(segment) if !reads_cells && segment.is_verified(lookup.store()) => Some(segment),
        segment => claim.or(segment),
    }
}

/// The grounds that the ledger has for a claim. Only for one from an older store are they worked out.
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
            Step::Cell => Cell::of(&position).into_iter().for_each(|cell| self.add_cell(&cell)),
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
                (Some(Ground::Segment(_)), Some(cell)) => self.add_cell(&cell),
                (Some(Ground::Segment(segment)), None) => {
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
