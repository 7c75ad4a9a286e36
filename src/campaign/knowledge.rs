//! What follows from the store and the theorems with no further computing.

use super::session::Session;
use crate::error::Result;
use crate::format::claim::{Claim, Step};
use crate::format::segment::{SegmentSource, Tail};
use crate::position::{Outcome, Position, Semigroup, theorems};
use crate::store::Catalogue;
use crate::tablebase::cells::Cell;

/// The outcomes remembered are dropped beyond this many, as all can be looked up again.
const MOST_REMEMBERED: usize = 100_000;

pub(super) fn outcome_of(step: Step) -> Outcome {
    if step.proves_p() { Outcome::P } else { Outcome::N }
}

/// The half of a position with gcd 2.
pub(super) fn half_of(position: &Position) -> Option<Semigroup> {
    (position.gcd() == 2).then(|| position.reduced()).flatten()
}

/// The moves that the Short rule asks about in a short position: those that keep the gcd, and
/// those coprime to it. `None` if they do not fit in 32 bits.
pub(super) fn short_moves(position: &Position) -> Option<(Vec<u32>, Vec<u32>)> {
    const MOST_MOVES: u64 = 1 << 20;
    let (gcd, core) = (position.gcd(), position.reduced()?);
    if core.genus() > MOST_MOVES || u32::try_from(core.frobenius() * u64::from(gcd)).is_err() {
        return None;
    }
    Some((core.gaps().map(|gap| gcd * gap).collect(), theorems::loud_moves(&core, gcd).collect()))
}

/// The moves from `position` into the P-positions claimed from place `from` on, ascending.
pub(super) fn moves_into_claims(
    catalogue: &Catalogue,
    position: &Position,
    from: usize,
) -> Vec<u32> {
    let claims = catalogue.claims().iter().skip(from).map(|stored| &stored.claim);
    let p_positions = claims.filter(|claim| claim.step.proves_p());
    let mut moves: Vec<u32> = p_positions.filter_map(|c| position.move_to(&c.position)).collect();
    moves.sort_unstable();
    moves.dedup();
    moves
}

impl Session {
    pub(super) fn claim(&mut self, position: &Position, step: Step) -> Result<Outcome> {
        self.store.add_claim(Claim { position: position.generators().to_vec(), step })?;
        Ok(self.remember(position, outcome_of(step)))
    }

    fn remember(&mut self, position: &Position, outcome: Outcome) -> Outcome {
        if self.outcomes.len() >= MOST_REMEMBERED && self.settings.use_tablebase {
            self.outcomes.clear();
        }
        self.outcomes.insert(position.clone(), outcome);
        outcome
    }

    /// The outcome, if a claim, a block or a theorem gives it directly.
    pub fn known(&mut self, position: &Position) -> Result<Option<Outcome>> {
        if let Some(&outcome) = self.outcomes.get(position) {
            return Ok(Some(outcome));
        }
        if theorems::is_ender(position) {
            return Ok(Some(Outcome::N));
        }
        // Without the tablebase, stored claims are left alone too: they may rest on it.
        if self.settings.use_tablebase {
            if let Some((step, _)) = self.store.catalogue().steps(position.generators()).next() {
                return Ok(Some(outcome_of(step)));
            }
            if half_of(position).is_some_and(|half| self.has_odd_winner(&half)) {
                return Ok(Some(Outcome::N));
            }
            if let Some(cell) = Cell::of(position)
                && let Some(outcome) = cell.outcome(&self.store)?
            {
                return Ok(Some(self.remember(position, outcome)));
            }
        }
        if theorems::is_paired(position) {
            return self.claim(position, Step::Pairing).map(Some);
        }
        if theorems::is_winning_prime(position) {
            return self.claim(position, Step::Prime).map(Some);
        }
        Ok(None)
    }

    fn has_odd_winner(&self, half: &Semigroup) -> bool {
        let catalogue = self.store.catalogue();
        catalogue.block(half.generators()).is_some_and(|b| !b.found.winning_rows.is_empty())
    }

    /// N, with its claim recorded, if the legal move `n` is known to win.
    pub(super) fn try_move(&mut self, position: &Position, n: u32) -> Result<Option<Outcome>> {
        match self.known(&position.after(n))? {
            Some(Outcome::P) => self.claim(position, Step::Move(n)).map(Some),
            _ => Ok(None),
        }
    }

    /// The outcome of 2 · `half`, if it follows from its block and its children's outcomes.
    pub(super) fn derive_even(&mut self, half: &Semigroup) -> Result<Option<Outcome>> {
        if self.has_odd_winner(half) {
            return Ok(Some(Outcome::N));
        }
        let position = Position::scaled(half, 2);
        if let Some(outcome) = self.known(&position)? {
            return Ok(Some(outcome));
        }
        let mut all_lose = true;
        for gap in half.gaps() {
            match self.known(&Position::scaled(&half.adjoin(gap), 2))? {
                Some(Outcome::P) => return self.claim(&position, Step::Move(2 * gap)).map(Some),
                Some(Outcome::N) => {}
                None => all_lose = false,
            }
        }
        let block = self.store.summary(half.generators());
        let covers_loud_moves = 2 * u64::from(block.horizon()) > half.frobenius().max(3);
        match block.tail {
            _ if !all_lose => Ok(None),
            _ if half.is_symmetric() && covers_loud_moves => {
                self.claim(&position, Step::Short).map(Some)
            }
            Tail::Periodic { .. } => self.claim(&position, Step::Periodic).map(Some),
            _ => Ok(None),
        }
    }

    /// Derives all that can be about the stored blocks that have no odd winner.
    pub fn derive_all_even(&mut self) -> Result<()> {
        let catalogue = self.store.catalogue();
        let alive = catalogue.blocks().filter(|(_, block)| block.found.winning_rows.is_empty());
        let halves = alive.filter_map(|(half, _)| Semigroup::generated_by(half.iter().copied()));
        let is_unclaimed = |half: &Semigroup| {
            catalogue.steps(Position::scaled(half, 2).generators()).next().is_none()
        };
        let mut halves: Vec<Semigroup> = halves.filter(is_unclaimed).collect();
        drop(catalogue);
        halves.sort_by_cached_key(|half| (half.genus(), half.generators().to_vec()));
        halves.iter().try_for_each(|half| self.derive_even(half).map(drop))
    }

    /// The outcome, if it is known or one move leads to a P-position claimed after `claims_seen`.
    pub(super) fn look(
        &mut self,
        position: &Position,
        claims_seen: &mut usize,
    ) -> Result<Option<Outcome>> {
        if let Some(outcome) = self.known(position)? {
            return Ok(Some(outcome));
        }
        let moves = moves_into_claims(&self.store.catalogue(), position, *claims_seen);
        *claims_seen = self.store.catalogue().claims().len();
        moves.first().map_or(Ok(None), |&n| self.try_move(position, n))
    }

    /// Makes sure that a position with this known outcome has a claim of its own, which for N
    /// names a move unless a theorem stands in for one.
    pub(super) fn conclude(&mut self, position: &Position, outcome: Outcome) -> Result<()> {
        if self.store.catalogue().steps(position.generators()).next().is_some() {
            return Ok(());
        }
        let odd_moves = |rows: Vec<u32>| rows.into_iter().map(|row| 2 * row + 1).collect();
        let moves: Vec<u32> = match (outcome, Cell::of(position), half_of(position)) {
            (Outcome::P, ..) => return self.claim(position, Step::Cell).map(drop),
            _ if theorems::is_ender(position) => {
                return self.claim(position, Step::Symmetric).map(drop);
            }
            (_, Some(cell), _) => cell
                .likely_moves(position, &self.store.summary(cell.half.generators()).winning_rows),
            (_, _, Some(half)) => odd_moves(self.store.summary(half.generators()).winning_rows),
            _ => vec![],
        };
        for n in moves {
            if self.try_move(position, n)?.is_some() {
                return Ok(());
            }
        }
        Err(crate::Error::Rejected(format!(
            "the store has {position} as N, but no winning move for it; run `sylver verify`"
        )))
    }
}
