//! Prices the ways to an outcome for a position with gcd 2, which has a block of its own.

use super::appraiser::{Appraiser, DEAR_SECONDS};
use super::costs;
use super::leaves::Pricing;
use super::odds::{BetClass, BetKind};
use super::ways::{Action, Appraisal, Bet, Way};
use crate::campaign::knowledge::lookup::covers_loud_moves;
use crate::engines::{SegmentId, accepts};
use crate::error::Result;
use crate::format::name::Engine;
use crate::format::segment::Tail;
use crate::position::{Outcome, Position, Semigroup, moves_keeping_gcd};

/// The chance that doubling its rows decides a block that is still open.
const DEEPER_CHANCE: f64 = 0.3;

/// The cells after the odd moves up to this lie in small blocks, which are quick to read.
const LAST_SMALL_ODD_MOVE: u32 = 15;

impl Appraiser<'_> {
    pub(super) fn new_block_as_p(
        &mut self,
        position: &Position,
        half: &Semigroup,
        ceiling: f64,
    ) -> Result<Appraisal> {
        if let Err(error) = accepts(Engine::Gcd2, half) {
            return Ok(Appraisal::impossible(format!("{position}: {error}")));
        }
        // A harder position may be short where this one is long.
        let as_short = self.leaves.even_class(BetKind::ShortEven, half);
        let least_markup = self.terms.odds.get(as_short).markup();
        let first = SegmentId::of_half(half.clone(), 0);
        let estimate = match self.leaves.cone(&first, ceiling / least_markup) {
            Ok(seconds) if seconds * least_markup > ceiling => {
                return Ok(Appraisal::too_dear(seconds * least_markup));
            }
            Ok(seconds) => seconds,
            Err(obstacle) => return Ok(Appraisal::impossible(obstacle)),
        };
        let class = if half.is_symmetric() {
            as_short
        } else {
            BetClass { kind: BetKind::LongEven, ..as_short }
        };
        let (odds, mut appraisal) = (self.terms.odds.get(class), Appraisal::default());
        if estimate * odds.markup() > ceiling {
            appraisal.leave_out(estimate * odds.markup());
            return Ok(appraisal);
        }
        if let Err(decided) = self.open_children(position, moves_keeping_gcd(half, 2))? {
            return Ok(decided);
        }
        // A way that is worked on tries its cheap refutations first. One that is only shown must at least
        // not be refuted already.
        if self.terms.pricing != Pricing::ForWork && estimate > DEAR_SECONDS {
            for child in (3..=LAST_SMALL_ODD_MOVE).step_by(2).map(|n| position.adjoin(n)) {
                if self.outcome_with_cells(&child)? == Some(Outcome::P) {
                    return Ok(self.conclude(position, Some(child)));
                }
            }
        }
        let way =
            Way::direct(position, Action::Cover(first), estimate * odds.won_ratio, odds.chance);
        let way = Way { price: estimate * odds.markup(), ..way };
        Ok(self.refuted_first(position, way)?.betting(Bet {
            position: position.clone(),
            class,
            estimate,
        }))
    }

    /// The ways to N for a position with gcd 2 whose block is not begun. The block tries every odd move at
    /// once, but a child's smaller cone or search may make it needless.
    pub(super) fn new_block_as_n(
        &mut self,
        position: &Position,
        half: &Semigroup,
        ceiling: f64,
    ) -> Result<Appraisal> {
        let first = SegmentId::of_half(half.clone(), 0);
        let own = self.leaves.cone(&first, ceiling);
        let mut appraisal = match own {
            Ok(seconds) if seconds <= DEAR_SECONDS.min(ceiling) => {
                self.open_children(position, moves_keeping_gcd(half, 2))?.err().unwrap_or_default()
            }
            Ok(seconds) if seconds <= ceiling => {
                Appraisal { beyond: None, ..self.any_move(position, seconds)? }
            }
            _ => self.any_move(position, ceiling)?,
        };
        match own {
            _ if appraisal.outcome.is_some() => {}
            Ok(seconds) => {
                appraisal.offer(Way::direct(position, Action::Cover(first), seconds, 1.0), ceiling)
            }
            Err(obstacle) => appraisal.obstacle = Some(obstacle),
        }
        Ok(appraisal)
    }

    /// Appraises a position with gcd 2 whose block is begun and has no odd winner so far. What is left to
    /// try is deeper rows, and the even moves.
    pub(super) fn begun_block(
        &mut self,
        position: &Position,
        half: &Semigroup,
        want: Outcome,
        ceiling: f64,
    ) -> Result<Appraisal> {
        let open = match self.open_children(position, moves_keeping_gcd(half, 2))? {
            Ok(open) => open,
            Err(decided) => return Ok(decided),
        };
        let (block, mut own) = (self.terms.knowledge.block(half), Appraisal::default());
        let needs_rows = block.tail == Tail::Open && !covers_loud_moves(half, &block);
        if needs_rows {
            let next =
                SegmentId::of_half(half.clone(), costs::next_depth(&block, self.terms.bounds));
            match self.leaves.cone(&next, ceiling * DEEPER_CHANCE) {
                Ok(seconds) => own.offer(
                    Way::direct(position, Action::Cover(next), seconds, DEEPER_CHANCE),
                    ceiling,
                ),
                Err(obstacle) => own.obstacle = Some(obstacle),
            }
        }
        if want == Outcome::P && needs_rows {
            // Deeper rows must come first, and building them deepens the children's blocks too.
            return Ok(own);
        } else if want == Outcome::P {
            return self.all_must_lose(position, &open, ceiling);
        }
        for (n, child) in open {
            let as_p = self.appraise(&child, Outcome::P, ceiling)?;
            if as_p.outcome == Some(Outcome::P) {
                return Ok(self.conclude(position, Some(child)));
            }
            own.absorb(&as_p, ceiling, |way| way.as_move(position, n));
        }
        Ok(own)
    }
}
