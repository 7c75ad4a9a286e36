//! Looks outcomes up, which writes nothing.

use super::blocks::{BlockFact, block_facts};
use crate::engines::SegmentId;
use crate::engines::gcd2::cells::Cell;
use crate::error::{Error, Result};
use crate::format::claim::Step;
use crate::format::name::Engine;
use crate::format::segment::{BlockSummary, SegmentSource};
use crate::position::{Outcome, Position, Semigroup, theorems};
use crate::store::{Catalogue, Store};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::cell::RefCell;
use std::sync::Arc;

/// The values of cells are dropped beyond this many, as all can be read again.
const MOST_CELLS_KEPT: usize = 100_000;

pub fn outcome_of(step: Step) -> Outcome {
    if step.proves_p() { Outcome::P } else { Outcome::N }
}

/// The P-positions among the ledger's claims, skipping the first `from` claims.
pub fn claimed_p_positions(catalogue: &Catalogue, from: usize) -> impl Iterator<Item = &[u32]> {
    let claims = catalogue.claims().iter().skip(from).map(|stored| &stored.claim);
    claims.filter(|claim| claim.step.proves_p()).map(|claim| &claim.position[..])
}

/// The moves from `position` into claimed P-positions, ascending.
pub fn moves_into_claims(catalogue: &Catalogue, position: &Position) -> Vec<u32> {
    let mut moves =
        Vec::from_iter(claimed_p_positions(catalogue, 0).filter_map(|p| position.move_to(p)));
    moves.sort_unstable();
    moves.dedup();
    moves
}

/// Whether a block holds every odd move that Quiet End leaves in a short position.
pub fn covers_loud_moves(half: &Semigroup, block: &BlockSummary) -> bool {
    half.is_symmetric() && 2 * u64::from(block.horizon()) > half.frobenius().max(3)
}

/// The theorem that makes a position P with nothing else known.
pub fn p_by_theorem(position: &Position) -> Option<Step> {
    let pairing = theorems::is_paired(position).then_some(Step::Pairing);
    pairing.or(theorems::is_winning_prime(position).then_some(Step::Prime))
}

/// Whether look-ups read the store's blocks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TablebaseUse {
    On,
    /// Only finite search and the theorems decide positions.
    Off,
}

pub struct Lookup {
    store: Arc<Store>,
    /// The outcomes claimed since this was made, if the tablebase is turned off. The store's blocks are
    /// then ignored, and so are its earlier claims, which may rest on them. It is `None` while the
    /// tablebase is in use.
    pub(super) own_claims: Option<FxHashMap<Position, Outcome>>,
    /// The outcomes read from cells so far, as reading one means unpacking its segment.
    cells: RefCell<FxHashMap<Position, Outcome>>,
}

impl Lookup {
    pub fn new(store: Arc<Store>, tablebase: TablebaseUse) -> Self {
        let own_claims = (tablebase == TablebaseUse::Off).then(FxHashMap::default);
        Lookup { store, own_claims, cells: RefCell::default() }
    }

    pub fn store(&self) -> &Arc<Store> {
        &self.store
    }

    pub fn uses_tablebase(&self) -> bool {
        self.own_claims.is_none()
    }

    /// The block that a segment is in.
    pub fn block_of(&self, segment: &SegmentId) -> BlockSummary {
        self.store.summary(segment.engine, segment.core.generators())
    }

    /// The first segment of a position's own block, if a tablebase may be used for it.
    pub fn first_segment(&self, position: &Position) -> Option<SegmentId> {
        self.own_claims.is_none().then(|| SegmentId::first_of(position)).flatten()
    }

    /// What the winning rows of blocks say of a position, if the tablebase may be used.
    pub(super) fn block_facts(&self, position: &Position) -> SmallVec<[BlockFact; 2]> {
        let catalogue = self.own_claims.is_none().then(|| self.store.catalogue());
        catalogue.iter().flat_map(|catalogue| block_facts(catalogue, position)).collect()
    }

    /// The gcd-2 block of a half.
    pub fn block(&self, half: &Semigroup) -> BlockSummary {
        self.store.summary(Engine::Gcd2, half.generators())
    }

    /// The half of a position with gcd 2, if the tablebase may be used for it.
    pub fn half(&self, position: &Position) -> Option<Semigroup> {
        position.half().filter(|_| self.own_claims.is_none())
    }

    /// The cell of a finite position, if the tablebase may be used for it.
    pub fn cell(&self, position: &Position) -> Option<Cell> {
        (self.own_claims.is_none() && position.gcd() == 1).then(|| Cell::of(position)).flatten()
    }

    /// The outcome that the position's own claim gives it.
    pub fn claimed(&self, position: &Position) -> Option<Outcome> {
        match &self.own_claims {
            Some(own) => own.get(position).copied(),
            None => self
                .store
                .catalogue()
                .steps(position.generators())
                .next()
                .map(|it| outcome_of(it.step)),
        }
    }

    /// The outcome, if the ledger or a theorem gives it directly. Evicting never changes it.
    pub fn outcome(&self, position: &Position) -> Result<Option<Outcome>> {
        Ok(self.outcome_by(position, |fact| !fact.hides_winning_move(position)))
    }

    /// As [`Lookup::outcome`], where it is enough to know that a move to this position loses. It can be N
    /// though no winning move in it is at hand.
    pub fn outcome_after_move(&self, position: &Position) -> Option<Outcome> {
        self.outcome_by(position, |_| true)
    }

    fn outcome_by(
        &self,
        position: &Position,
        counts: impl Fn(&BlockFact) -> bool,
    ) -> Option<Outcome> {
        let by_block = || self.block_facts(position).into_iter().find(counts).map(|it| it.outcome);
        (theorems::is_ender(position).then_some(Outcome::N))
            .or_else(|| self.claimed(position))
            .or_else(by_block)
            .or_else(|| p_by_theorem(position).map(outcome_of))
    }

    /// As [`Lookup::outcome`], and for a finite position also from its cell, if the cache has that.
    pub fn outcome_with_cells(&self, position: &Position) -> Result<Option<Outcome>> {
        match self.outcome_insisting_on_cells(position) {
            Err(Error::Evicted { .. }) => Ok(None),
            outcome => outcome,
        }
    }

    /// As [`Lookup::outcome_with_cells`], but a cell that has been evicted is [`Error::Evicted`].
    pub fn outcome_insisting_on_cells(&self, position: &Position) -> Result<Option<Outcome>> {
        let mut cells = self.cells.borrow_mut();
        if let known @ Some(_) = self.outcome(position)?.or(cells.get(position).copied()) {
            return Ok(known);
        }
        let outcome =
            self.cell(position).map(|cell| cell.outcome(&*self.store)).transpose()?.flatten();
        if cells.len() >= MOST_CELLS_KEPT {
            cells.clear();
        }
        cells.extend(outcome.map(|outcome| (position.clone(), outcome)));
        Ok(outcome)
    }
}
