//! Prices the ways to N that try a position's moves one at a time, and those of a hinge.

use super::appraiser::Appraiser;
use super::moves::{Moves, is_hopeless_from, last_near_move};
use super::odds::BetKind;
use super::ways::Appraisal;
use crate::campaign::knowledge::bounds::Bound;
use crate::campaign::knowledge::hinges::is_hinge;
use crate::error::Result;
use crate::position::{Outcome, Position, theorems};
use std::rc::Rc;

/// In a finite position beyond the engines' limits, the moves up to `LAST_SMALL_MOVE` are tried, by ways
/// that cost at most `SMALL_MOVE_PRICE`.
const LAST_SMALL_MOVE: u32 = 64;
const SMALL_MOVE_PRICE: f64 = 0.1;

/// Looking at the first `FREE_LOOKS` moves of a position is free. Beyond them, the looks count against the
/// ceiling too.
const FREE_LOOKS: u32 = 256;
const PRICE_PER_LOOK: f64 = 2e-4;

/// Of 181 long positions with gcd 3 and a coprime winner, none has its least winner above this move. A
/// block that takes at most `QUICK_BLOCK_SECONDS` for each doubling is built that far before its position
/// counts as blocked.
const LAST_LIKELY_WINNER: u32 = 400;
const QUICK_BLOCK_SECONDS: f64 = 2.0;

impl Appraiser<'_> {
    /// A finite position that no engine can take may still be won by a move that leaves a small one.
    /// `all` is the position's appraisal so far.
    pub(super) fn small_moves(
        &mut self,
        position: &Position,
        mut all: Appraisal,
        ceiling: f64,
    ) -> Result<Appraisal> {
        for n in (2..=LAST_SMALL_MOVE).filter(|&n| position.is_legal(n)) {
            let child = position.adjoin(n);
            match self.outcome_with_cells(&child)? {
                Some(Outcome::P) => return Ok(self.conclude(position, Some(child))),
                Some(Outcome::N) => continue,
                None => {}
            }
            let search = self.leaves.finite(&child, BetKind::Finite, Outcome::N, f64::MAX);
            let cheap = self.leaves.search_or_cell(&child, search, SMALL_MOVE_PRICE);
            cheap.ways.iter().for_each(|way| all.offer(way.as_move(position, n), ceiling));
        }
        Ok(all)
    }

    /// A hinge's near moves are tried one at a time, and all together by its block. A block that is quick
    /// goes on a little further, to where nearly all winners have come.
    pub(super) fn hinge_as_n(&mut self, hinge: &Position, ceiling: f64) -> Result<Appraisal> {
        let mut appraisal = self.any_move(hinge, ceiling)?;
        let bound = Bound::of(&self.terms.knowledge.store().catalogue(), hinge);
        let (None, Some(bound), Some(core)) = (appraisal.outcome, bound, hinge.reduced()) else {
            return Ok(appraisal);
        };
        let has_near_moves = bound.no_winner_up_to + 2 < last_near_move(hinge, &core);
        let most = match bound.no_winner_up_to {
            // Finite search can always try the near moves, so a dear block need not be noted as a way.
            _ if has_near_moves => ceiling.max(QUICK_BLOCK_SECONDS),
            ..LAST_LIKELY_WINNER => QUICK_BLOCK_SECONDS,
            _ => return Ok(appraisal),
        };
        if let Some(way) = self.leaves.deeper_block(hinge, most) {
            appraisal.offer(way, ceiling);
        }
        Ok(appraisal)
    }

    /// The ways to N by a move, of which there are infinitely many. A hinge's far moves are left out.
    pub(super) fn any_move(&mut self, position: &Position, ceiling: f64) -> Result<Appraisal> {
        let (core, bound) = (position.reduced(), self.terms.bounds.last_move());
        let last_near =
            core.as_ref().filter(|_| is_hinge(position)).map(|core| last_near_move(position, core));
        let has_block = self.terms.knowledge.half(position).is_some();
        let is_symmetric = theorems::has_symmetric_core(position);
        let kind = if has_block || is_symmetric { BetKind::Finite } else { BetKind::NearMove };
        let mut moves = Moves::up_to(position, last_near.map_or(bound, |near| near.min(bound)));
        let (mut appraisal, mut looks) = (Appraisal::default(), 0);
        while let Some(n) = moves.next() {
            looks += 1;
            if looks > FREE_LOOKS && f64::from(looks) * PRICE_PER_LOOK > ceiling {
                appraisal.leave_out(f64::from(looks) * PRICE_PER_LOOK);
                return Ok(appraisal);
            }
            let child = position.adjoin(n);
            let as_p = match self.outcome_after_move(&child)? {
                _ if is_hopeless_from(position, core.as_ref(), n, &child) => {
                    moves.end_class(n);
                    continue;
                }
                Some(outcome) => Rc::new(Appraisal::decided(outcome)),
                None if self.shown.as_ref() == Some(position) && !theorems::is_short(&child) => {
                    if child.gcd() == 1 || !is_symmetric {
                        moves.end_class(n);
                    }
                    continue;
                }
                None if child.gcd() == 1 => {
                    Rc::new(self.leaves.finite(&child, kind, Outcome::P, ceiling))
                }
                None => self.appraise(&child, Outcome::P, ceiling)?,
            };
            if as_p.outcome == Some(Outcome::P) {
                return Ok(self.conclude(position, Some(child)));
            }
            if as_p.bars_harder {
                moves.end_class(n);
            }
            appraisal.absorb(&as_p, ceiling, |way| way.as_move(position, n));
        }
        if !moves.all_classes_have_ended() && last_near.is_none_or(|near| near > bound) {
            appraisal
                .obstacle
                .get_or_insert(format!("no move up to {bound} is known to win in {position}"));
        }
        Ok(appraisal)
    }
}
