//! The outcomes that follow from the winning rows of blocks. Those are in the ledger, so evicting never
//! changes them.

use crate::engines::{MAX_MULTIPLICITY, SegmentId};
use crate::format::name::Engine;
use crate::position::{Outcome, Position, Semigroup};
use crate::store::Catalogue;

/// What one segment says of a position.
pub struct BlockFact {
    pub segment: SegmentId,
    pub outcome: Outcome,
    pub is_verified: bool,
}

impl BlockFact {
    /// A finite position that a gcd-3 block shows N has a winning move, but that block does not say which.
    pub fn hides_winning_move(&self, position: &Position) -> bool {
        self.segment.engine == Engine::Gcd3 && self.outcome == Outcome::N && position.gcd() == 1
    }
}

/// What the blocks of each engine say of a position: that a coprime move wins in it, or that it comes from a
/// block's position by such a move, which wins or loses.
pub fn block_facts(catalogue: &Catalogue, position: &Position) -> impl Iterator<Item = BlockFact> {
    let gcd = position.gcd();
    let engines = Engine::ALL.into_iter().filter(move |engine| gcd == 1 || gcd == engine.gcd());
    engines.filter_map(|engine| fact_by(engine, catalogue, position))
}

fn fact_by(engine: Engine, catalogue: &Catalogue, position: &Position) -> Option<BlockFact> {
    let (gcd, generators) = (engine.gcd(), position.generators());
    let mut coprime = generators.iter().copied().filter(|n| n % gcd != 0);
    let last_move = coprime.next();
    if coprime.next().is_some() || generators[0] > gcd * MAX_MULTIPLICITY {
        return None;
    }
    // The position holds the gcd times that move, so its block's core holds the move itself.
    let parts = generators.iter().map(|&n| if n % gcd == 0 { n / gcd } else { n });
    let core = Semigroup::generated_by(parts)?;
    let block = catalogue.block(engine, core.generators())?;
    let summary = block.summary(block.found);
    let (outcome, n) = match last_move {
        Some(n) => (if summary.wins(n)? { Outcome::P } else { Outcome::N }, n),
        None => (Outcome::N, summary.winning_moves().next()?),
    };
    let index = summary.segment_deciding(n);
    let is_verified = block.verified.covers(index);
    Some(BlockFact { segment: SegmentId { engine, core, index }, outcome, is_verified })
}
