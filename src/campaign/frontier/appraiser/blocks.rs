//! The ways to the outcome of a position with gcd 2.

use super::{Appraiser, DEAR_SECONDS};
use crate::campaign::frontier::costs;
use crate::campaign::frontier::odds::{BetClass, BetKind};
use crate::campaign::frontier::ways::{Action, Appraisal, Bet, Way};
use crate::campaign::knowledge::outcomes::covers_loud_moves;
use crate::error::Result;
use crate::format::segment::Tail;
use crate::position::{Outcome, Position, Semigroup};
use crate::tablebase;

/// That twice the rows decide a block that is still open.
const DEEPER_CHANCE: f64 = 0.3;

impl Appraiser<'_> {
    pub(super) fn new_block_as_p(
        &mut self,
        position: &Position,
        half: &Semigroup,
        ceiling: f64,
    ) -> Result<Appraisal> {
        if let Err(error) = tablebase::accepts(half) {
            return Ok(Appraisal::impossible(format!("{position}: {error}")));
        }
        // A harder position may be short where this one is long.
        let as_short = self.leaves.even_class(BetKind::ShortEven, half);
        let least_markup = self.terms.odds.get(as_short).markup();
        let estimate = match self.leaves.cone(half, 0, ceiling / least_markup) {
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
        if let Err(decided) = self.open_children(position, half.gaps().map(|gap| 2 * gap))? {
            return Ok(decided);
        }
        let way = Way::direct(
            position,
            Action::Cover(half.clone(), 0),
            estimate * odds.won_ratio,
            odds.chance,
        );
        let way = Way { price: estimate * odds.markup(), ..way };
        self.refuted_first(way, Bet { position: position.clone(), class, estimate })
    }

    /// The block tries every odd move at once, but a child's smaller cone or search may spare it.
    pub(super) fn new_block_as_n(
        &mut self,
        position: &Position,
        half: &Semigroup,
        ceiling: f64,
    ) -> Result<Appraisal> {
        let own = self.leaves.cone(half, 0, ceiling);
        let mut appraisal = match own {
            Ok(seconds) if seconds <= DEAR_SECONDS.min(ceiling) => self
                .open_children(position, half.gaps().map(|gap| 2 * gap))?
                .err()
                .unwrap_or_default(),
            Ok(seconds) if seconds <= ceiling => {
                Appraisal { beyond: None, ..self.any_move(position, seconds)? }
            }
            _ => self.any_move(position, ceiling)?,
        };
        match own {
            _ if appraisal.outcome.is_some() => {}
            Ok(seconds) => appraisal.offer(
                Way::direct(position, Action::Cover(half.clone(), 0), seconds, 1.0),
                ceiling,
            ),
            Err(obstacle) => appraisal.obstacle = Some(obstacle),
        }
        Ok(appraisal)
    }

    /// Gcd 2, where no odd move has won so far: what is left is deeper rows, and the even moves.
    pub(super) fn begun_block(
        &mut self,
        position: &Position,
        half: &Semigroup,
        want: Outcome,
        ceiling: f64,
    ) -> Result<Appraisal> {
        let open = match self.open_children(position, half.gaps().map(|gap| 2 * gap))? {
            Ok(open) => open,
            Err(decided) => return Ok(decided),
        };
        let (block, mut own) = (self.terms.knowledge.block(half), Appraisal::default());
        let needs_rows = block.tail == Tail::Open && !covers_loud_moves(half, &block);
        if needs_rows {
            let index = costs::next_depth(&block, self.terms.bounds);
            match self.leaves.cone(half, index, ceiling * DEEPER_CHANCE) {
                Ok(seconds) => own.offer(
                    Way::direct(
                        position,
                        Action::Cover(half.clone(), index),
                        seconds,
                        DEEPER_CHANCE,
                    ),
                    ceiling,
                ),
                Err(obstacle) => own.obstacle = Some(obstacle),
            }
        }
        if want == Outcome::P && needs_rows {
            // The rows come first, and they take the children along.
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
