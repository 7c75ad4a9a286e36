//! How far the coprime moves of an undecided position are known to lose. It follows from the ledger alone,
//! so every command gives the same figure.

use super::grounds::{self, Ground};
use crate::engines::SegmentId;
use crate::format::evidence;
use crate::position::{MAX_NUMBER, Outcome, Position, Semigroup, theorems};
use crate::stop::Stop;
use crate::store::{Catalogue, VerifiedRows};
use crate::units::{show_count, trust_name};

/// A bound goes at most this far beyond the last move that the ledger refutes. In a position such as
/// {6,1073741824}, Hutchings' theorem alone refutes millions of moves, one at a time.
const MOST_MOVES_BY_THEOREM: u32 = 256;

/// How far a long position with this core must have been searched before anything is stated on the
/// assumption that it has no coprime winner.
pub fn least_bound(core: &Semigroup) -> u32 {
    (25 * core.frobenius()).clamp(1000, u32::MAX.into()) as u32
}

/// No move up to some number that is coprime to a position's gcd wins in it. The gcd is 2 or 3.
///
/// ```
/// let mut options = sylver::Options::default();
/// (options.max_answer, options.verify) = (Some(200), true);
/// let bound = sylver::solve(&"12,15,21".parse()?, &options)?.bound.unwrap();
/// assert!(bound.no_winner_up_to >= 200 && bound.verified);
/// # Ok::<(), sylver::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Bound {
    /// It is 2,000,000,000, the largest move that can be named, if every such move is known to lose.
    pub no_winner_up_to: u32,
    /// Whether the checker has accepted everything that the figure rests on.
    pub verified: bool,
}

impl Bound {
    /// The position's bound, or `None` if its gcd is not 2 or 3, or its block has a winner.
    ///
    /// Checks run behind a search, so there are two figures. The verified one is given if it is at least
    /// half of the one found, unless only the one found is enough for the position to be assumed.
    pub(crate) fn of(catalogue: &Catalogue, position: &Position) -> Option<Self> {
        let first = SegmentId::first_of(position)?;
        let reach = |evidence| Reach::of(catalogue, position, &first, evidence, MAX_NUMBER);
        let found = reach(Evidence::Found)?.last_move;
        let verified = reach(Evidence::Verified)?.last_move;
        let least_to_assume = (position.gcd() == 3).then(|| least_bound(&first.core));
        let would_hide_result =
            least_to_assume.is_some_and(|least| verified < least && least <= found);
        let is_enough = verified >= found / 2 && !would_hide_result;
        Some(Bound {
            no_winner_up_to: if is_enough { verified } else { found },
            verified: is_enough && passes_check(catalogue, position, verified),
        })
    }

    /// A bound that the checker has just accepted.
    pub(crate) fn checked(no_winner_up_to: u32) -> Self {
        Bound { no_winner_up_to: no_winner_up_to.min(MAX_NUMBER), verified: true }
    }

    pub(crate) fn is_every_move(self) -> bool {
        self.no_winner_up_to == MAX_NUMBER
    }

    /// The bound in words, for a position with this gcd.
    pub(crate) fn describe(self, gcd: u32) -> String {
        let moves = if gcd == 2 { "odd move".into() } else { format!("move coprime to {gcd}") };
        let up_to = match self.is_every_move() {
            true => String::new(),
            false => format!(" up to {}", show_count(self.no_winner_up_to.into())),
        };
        format!("no {moves}{up_to} wins ({})", trust_name(self.verified))
    }
}

/// Whether the checker, which sees only what is verified, accepts that no coprime move up to `up_to` wins.
pub(super) fn passes_check(catalogue: &Catalogue, position: &Position, up_to: u32) -> bool {
    let bound = evidence::Bound { position: position.generators().to_vec(), up_to };
    Reach::found(catalogue, position, up_to).is_some_and(|reach| {
        let checker = grounds::checker_with(catalogue, &reach.grounds);
        checker.check_bound(&bound, &VerifiedRows(catalogue), &Stop::default()).is_ok()
    })
}

/// A bound, with the pieces that it rests on.
pub struct Reach {
    pub last_move: u32,
    pub grounds: Vec<Ground>,
}

/// Which results a bound may rest on.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Evidence {
    /// All that are known, checked or not.
    Found,
    Verified,
}

impl Reach {
    /// The bound from all that is known, checked or not. It looks no further than it takes to pass the move
    /// `most`.
    pub fn found(catalogue: &Catalogue, position: &Position, most: u32) -> Option<Self> {
        Self::of(catalogue, position, &SegmentId::first_of(position)?, Evidence::Found, most)
    }

    /// The position's own block gives the first moves, and finite search may have gone on from there.
    fn of(
        catalogue: &Catalogue,
        position: &Position,
        first: &SegmentId,
        evidence: Evidence,
        most: u32,
    ) -> Option<Self> {
        let (engine, core) = first.block();
        let mut reach = Reach { last_move: 1, grounds: vec![] };
        // By Quiet End no later move wins in a short position.
        let is_short = first.core.is_symmetric();
        let last_loud = if is_short { first.core.frobenius().max(3) } else { u64::MAX };
        let last = last_loud.min(most.min(MAX_NUMBER).into()) as u32;
        if let Some(block) = catalogue.block(engine, core) {
            let summary = block.summary(match evidence {
                Evidence::Found => block.found,
                Evidence::Verified => block.verified,
            });
            if !summary.winning_rows.is_empty() {
                return None;
            } else if summary.segments > 0 {
                let covered = engine.last_move(summary.segments).min(MAX_NUMBER);
                reach.last_move = if summary.tail.ends_block() { MAX_NUMBER } else { covered };
                reach.grounds.push(Ground::Segment(first.at(summary.segment_deciding(last))));
            }
        }
        let mut last_in_ledger = reach.last_move;
        for n in (reach.last_move + 1..=last).filter(|n| n % engine.gcd() != 0) {
            let child = position.adjoin(n);
            if n - last_in_ledger > MOST_MOVES_BY_THEOREM {
                return Some(reach);
            } else if !theorems::is_ender(&child) {
                last_in_ledger = n;
                let counts = |it: &(Outcome, Ground)| {
                    evidence == Evidence::Found || it.1.is_verified_in(catalogue)
                };
                let Some((Outcome::N, ground)) =
                    grounds::in_ledger(catalogue, &child).filter(counts)
                else {
                    return Some(reach);
                };
                reach.grounds.push(ground);
            }
            reach.last_move = n;
        }
        Some(Reach { last_move: most.min(MAX_NUMBER), ..reach })
    }
}
