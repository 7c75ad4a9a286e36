//! The part of exploring that bets on a child: N needs only one move that leads to P.

use super::{Explorer, PROBE_ODDS, Reach};
use crate::campaign::Settings;
use crate::campaign::costs::finite_seconds;
use crate::campaign::knowledge::half_of;
use crate::error::Result;
use crate::finite::FiniteEngine;
use crate::format::claim::Step;
use crate::position::{MAX_NUMBER, Outcome, Position, Semigroup, theorems};
use num_integer::Integer;
use rustc_hash::FxHashSet;

/// The odds against a child of each kind being the P-position that its parent needs.
pub(super) const SHORT_ODDS: f64 = 3.0;
const FINITE_ODDS: f64 = 12.0;
const LONG_ODDS: f64 = 30.0;

/// The parent's block settles every odd move at once, so a search that finds N there is wasted.
const FINITE_ODDS_BESIDE_A_BLOCK: f64 = 40.0;

/// Proving a short position P costs about this many times its hardest finite child.
const SHORT_PROOF_FACTOR: f64 = 4.0;

/// What it costs just to look at one more move.
const SECONDS_PER_LOOK: f64 = 2e-5;

impl Explorer<'_> {
    /// Looks for one winning move among infinitely many. Within a residue class of the least
    /// generator, a larger move leaves a harder position, so a class ends at the first too dear.
    pub(super) fn hunt(
        &mut self,
        position: &Position,
        core: Option<&Semigroup>,
        odds: f64,
    ) -> Result<Option<Outcome>> {
        let modulus = position.generators()[0];
        let Settings { max_answer, rows, .. } = self.session.settings;
        let bound = max_answer.or(rows.map(|rows| rows.saturating_mul(2)));
        let last = bound.unwrap_or(MAX_NUMBER).min(MAX_NUMBER);
        let mut ended: FxHashSet<u32> = FxHashSet::default();
        let mut looks = 0.0;
        for n in 2..=last {
            if ended.len() == modulus as usize {
                return Ok(None);
            }
            if ended.contains(&(n % modulus)) {
                continue;
            }
            looks += 1.0;
            if looks > 256.0 && self.afford(looks * SECONDS_PER_LOOK * odds) == Reach::Beyond {
                return Ok(None);
            }
            self.stop.check()?;
            let child = position.after(n);
            let reach = match self.session.known(&child)? {
                _ if is_hopeless_from(position, core, n, &child) => Reach::Beyond,
                Some(Outcome::P) => return self.session.claim(position, Step::Move(n)).map(Some),
                Some(Outcome::N) => Reach::Within,
                None if child.gcd() == 1 => self.finite_candidate(position, &child, looks, odds)?,
                None => {
                    let (reach, child_odds) = self.candidate(&child, odds)?;
                    if let Some(odds) = child_odds
                        && let Some(outcome) = self.try_child(position, n, odds)?
                    {
                        return Ok(Some(outcome));
                    }
                    reach
                }
            };
            if reach == Reach::Beyond {
                ended.insert(n % modulus);
            }
        }
        if ended.len() < modulus as usize {
            self.block(format!("no move up to {last} is known to win in {position}"));
        }
        Ok(None)
    }

    /// Offers a finite child, which is the last of the `looks` moves looked at so far.
    fn finite_candidate(
        &mut self,
        parent: &Position,
        child: &Position,
        looks: f64,
        odds: f64,
    ) -> Result<Reach> {
        let has_block = parent.gcd() == 2 && self.session.settings.use_tablebase;
        let child_odds = if has_block { FINITE_ODDS_BESIDE_A_BLOCK } else { FINITE_ODDS };
        // Without Quiet End the children go on for ever, and each shares most of its search with
        // those before it, which the estimate does not know.
        let is_endless = !has_block && !theorems::has_symmetric_core(parent);
        // Far children are many, so their odds must grow faster than their count, or they would
        // take nearly all the time from the near ones.
        let probe_odds = is_endless.then_some(PROBE_ODDS.max(looks * looks / 2048.0));
        self.path.push(child.clone());
        let reach = self.finite(child, probe_odds, odds * child_odds);
        self.path.pop();
        reach
    }

    /// Whether children as large as this undecided one could be proved P within the allowance, and
    /// the odds at which to explore it, if it is worth that.
    fn candidate(&mut self, child: &Position, odds: f64) -> Result<(Reach, Option<f64>)> {
        let is_short = theorems::is_short(child);
        let seconds = match half_of(child).filter(|_| self.session.settings.use_tablebase) {
            Some(half) => self.cone_seconds(&half, 0, self.allowance / odds / SHORT_ODDS)?,
            None if is_short => self.short_proof_seconds(child),
            None if child.reduced().is_none() => None,
            None => return Ok((Reach::Within, None)),
        };
        let Some(seconds) = seconds else { return Ok((Reach::Beyond, None)) };
        let child_odds = odds * if is_short { SHORT_ODDS } else { LONG_ODDS };
        let is_worth_it = self.afford(seconds * child_odds) == Reach::Within;
        Ok((self.afford(seconds * odds * SHORT_ODDS), is_worth_it.then_some(child_odds)))
    }

    fn short_proof_seconds(&mut self, position: &Position) -> Option<f64> {
        let last = u32::try_from(position.reduced()?.frobenius()).ok()?;
        let coprime = (2..=last).rev().find(|z| z.gcd(&position.gcd()) == 1);
        let Some(hardest) = coprime.map(|z| position.after(z)) else { return Some(0.0) };
        if let Err(error) = FiniteEngine::accepts(&hardest) {
            self.block(format!("{hardest}: {error}"));
            return None;
        }
        Some(SHORT_PROOF_FACTOR * finite_seconds(&hardest))
    }
}

/// Whether neither the move `n` nor any larger one in its residue class can be shown to win.
fn is_hopeless_from(
    position: &Position,
    core: Option<&Semigroup>,
    n: u32,
    child: &Position,
) -> bool {
    /// No larger move can bring 8 and 12 into a position, as Pairing needs.
    const LAST_PAIRING_MOVE: u32 = 12;
    let gcd = child.gcd();
    // Such a child is symmetric over its gcd exactly when the position is.
    let glued = core.filter(|core| gcd < position.gcd() && core.contains((n / gcd).into()));
    match gcd {
        _ if child == position => true,
        1 => glued.is_some_and(Semigroup::is_symmetric),
        2 => false,
        3 => glued.is_some_and(|core| !core.is_symmetric()),
        _ => n > LAST_PAIRING_MOVE,
    }
}
