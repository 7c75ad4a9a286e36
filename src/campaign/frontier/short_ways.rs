//! Prices the way to P for a position with only finitely many moves left to refute, such as a short one.

use super::appraiser::{Appraiser, LEAST_CHANCE};
use super::odds::{self, BetClass, BetKind};
use super::ways::{Appraisal, Attempt, Bet, Way};
use crate::engines::finite;
use crate::error::Result;
use crate::position::{ListedMoves, Outcome, Position, theorems};

/// The chance that a position is P, given that none of its moves to a smaller gcd has won.
const SURVIVOR_CHANCE: f64 = 0.5;
/// The chance that a child turns out N when nothing but far moves is left to show it.
const STALLED_CHANCE: f64 = 0.05;

/// To price showing a child N, its ways are added up until the chance that they all fail is at most this.
const STANDING_CHANCE: f64 = 0.3;

/// Proving a short position P costs about this many times what refuting its finite children does.
const SHORT_PROOF_FACTOR: f64 = 4.0;

impl Appraiser<'_> {
    /// The way to P for a position with no gcd-2 block, for which the Short rule is the only one left. The
    /// finite children come first, and the others have only a rough price until those are all N.
    pub(super) fn short_as_p(&mut self, position: &Position, ceiling: f64) -> Result<Appraisal> {
        let Some(ListedMoves { same_gcd, loud, .. }) = ListedMoves::if_short(position) else {
            let is_too_large = theorems::is_prime(position.gcd())
                && (theorems::is_short(position) || position.reduced().is_none());
            return Ok(if is_too_large {
                Appraisal::impossible(format!("{position} is too large to analyse"))
            } else {
                Appraisal::default()
            });
        };
        let hardest = loud.last().and_then(|&z| position.adjoin(z).reduced());
        let class = BetClass::new(
            BetKind::ShortByMoves,
            hardest.map_or(0.0, |all| finite::cost::proof_seconds(&all)),
        );
        let (odds, mut estimate, mut attempts) = (self.terms.odds.get(class), 0.0, vec![]);
        for z in loud.into_iter().rev() {
            let child = position.adjoin(z);
            let as_n = self.appraise(&child, Outcome::N, f64::MAX)?;
            match (as_n.outcome, as_n.ways.first()) {
                (Some(Outcome::P), _) => return Ok(self.conclude(position, Some(child))),
                (Some(Outcome::N), _) => continue,
                (None, None) => {
                    return Ok(Appraisal::impossible(as_n.obstacle.clone().unwrap_or_default()));
                }
                (None, Some(way)) => {
                    estimate += SHORT_PROOF_FACTOR * way.seconds;
                    attempts.extend(way.as_move(position, z).attempts);
                }
            }
            if estimate * odds.markup() > ceiling {
                return Ok(Appraisal::too_dear(estimate * odds.markup()));
            }
        }
        let open = match self.open_children(position, same_gcd.into_iter())? {
            Ok(open) => open,
            Err(decided) => return Ok(decided),
        };
        let bet = Bet { position: position.clone(), class, estimate };
        if attempts.is_empty() {
            let mut appraisal = self.all_must_lose(position, &open, ceiling)?;
            let bet = |way: Way| Bet { estimate: way.seconds, ..bet.clone() };
            appraisal.ways =
                appraisal.ways.into_iter().map(|way| way.clone().betting(bet(way))).collect();
            return Ok(appraisal);
        }
        // Most such bets are lost before it comes to these children, but every win pays for them.
        let later: f64 = open.iter().map(|(_, child)| self.leaves.typical_refutation(child)).sum();
        if later > ceiling {
            return Ok(Appraisal::too_dear(later));
        }
        let stalled = open.iter().filter(|(_, child)| self.terms.stalled.contains(child)).count();
        let chance =
            (odds.chance * STALLED_CHANCE.powi(stalled as i32)).max(LEAST_CHANCE.min(odds.chance));
        let (seconds, if_lost) = (estimate * odds.won_ratio, estimate * odds.lost_ratio);
        let price = odds::price(seconds + later, if_lost, chance);
        if price > ceiling {
            return Ok(Appraisal { beyond: Some(price), ..Appraisal::default() });
        }
        attempts.sort_by(|a: &Attempt, b| a.seconds.total_cmp(&b.seconds));
        let mut appraisal = self
            .refuted_first(position, Way { seconds, chance, price, by_move: None, attempts })?
            .betting(bet);
        appraisal.ways.iter_mut().for_each(|way| way.seconds += later);
        Ok(appraisal)
    }

    /// The one way to P, in which every open child is shown N. Its cost is the sum of the children's costs.
    pub(super) fn all_must_lose(
        &mut self,
        position: &Position,
        open: &[(u32, Position)],
        ceiling: f64,
    ) -> Result<Appraisal> {
        let (mut seconds, mut chance, mut attempts) = (0.0, SURVIVOR_CHANCE, vec![]);
        let (mut appraisal, mut all_lose) = (Appraisal::default(), true);
        for (n, child) in open {
            let as_n = self.appraise(child, Outcome::N, ceiling)?;
            match as_n.outcome {
                Some(Outcome::P) => return Ok(self.conclude(position, Some(child.clone()))),
                Some(Outcome::N) => continue,
                None if as_n.is_barren() && as_n.obstacle.is_some() => {
                    return Ok(Appraisal {
                        obstacle: as_n.obstacle.clone(),
                        ..Appraisal::default()
                    });
                }
                None => all_lose = false,
            }
            let mut standing = 1.0;
            for way in &as_n.ways {
                if standing > STANDING_CHANCE {
                    seconds += standing * way.chance * way.price;
                    standing *= 1.0 - way.chance;
                    attempts.extend(way.as_move(position, *n).attempts);
                }
            }
            match as_n.beyond {
                _ if standing <= STANDING_CHANCE => {}
                Some(price) => {
                    seconds += standing * price;
                    appraisal.leave_out(price);
                }
                None => chance = (chance * (1.0 - standing).max(STALLED_CHANCE)).max(LEAST_CHANCE),
            }
            if seconds / chance > ceiling {
                return Ok(Appraisal { beyond: Some(seconds / chance), ..Appraisal::default() });
            }
        }
        if all_lose {
            return Ok(self.conclude(position, None));
        }
        if !attempts.is_empty() {
            attempts.sort_by(|a: &Attempt, b| a.seconds.total_cmp(&b.seconds));
            appraisal.offer(
                Way { seconds, chance, price: seconds / chance, by_move: None, attempts },
                ceiling,
            );
        }
        Ok(appraisal)
    }
}
