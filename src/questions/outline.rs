//! What the second player must answer in a P-position, and the answers that a rule gives.

use crate::engines::gcd2::answers::answers_to_odd_moves;
use crate::error::{Error, Result};
use crate::format::name::Engine;
use crate::format::segment::{SegmentSource, Tail};
use crate::position::{ListedMoves, Position, Semigroup, moves_keeping_gcd, theorems};
use crate::store::Store;
use crate::units::show_count;
use crate::verify::Progression;
use serde::Serialize;

const MOST_MOVES_LISTED: u64 = 1 << 20;

/// Infinitely many moves that are answered alike.
#[derive(Clone, Debug, Serialize)]
pub struct Family {
    pub moves: String,
    pub rule: String,
    /// The moves and their answers as a formula. It is `None` where a theorem shows that an answer exists
    /// without naming it.
    #[serde(flatten)]
    pub progression: Option<Progression>,
    pub verified: bool,
}

impl Family {
    fn by_symmetry(moves: &str, why: &str) -> Self {
        let rule = format!("{why}, which is N by Hutchings' theorem; that names no answer");
        Family { moves: moves.into(), rule, progression: None, verified: false }
    }

    fn of(progression: Progression) -> Self {
        let Progression { first, step, offset } = progression;
        let (moves, rule) = (format!("x = {first} + {step}k"), format!("x{offset:+}"));
        Family { moves, rule, progression: Some(progression), verified: false }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct RuledAnswer {
    pub first_move: u32,
    pub answer: u32,
}

/// The moves of a P-position, each in one of three lists. Nothing in an outline is verified.
#[derive(Default)]
pub struct Outline {
    /// The moves whose answers are still to be found.
    pub open_moves: Vec<u32>,
    /// The answers that Pairing or a periodic block gives.
    pub answers: Vec<RuledAnswer>,
    pub families: Vec<Family>,
}

impl Outline {
    /// The outline of a position, which the store must have as P.
    pub fn of(store: &Store, position: &Position) -> Result<Self> {
        let too_many = || {
            let most = show_count(MOST_MOVES_LISTED);
            Error::TooLarge(format!("{position} has more than {most} moves to list"))
        };
        let core = position.reduced().filter(|core| core.genus() <= MOST_MOVES_LISTED);
        let (open_moves, family) = if theorems::is_paired(position) {
            return Ok(Self::by_pairing(position, core));
        } else if theorems::is_winning_prime(position) {
            (vec![], Some(Family::by_symmetry("every move", "it makes a coprime pair")))
        } else if position.gcd() == 1 {
            (core.ok_or_else(too_many)?.gaps().skip(1).collect(), None)
        } else if theorems::is_short(position) {
            let why = "by Quiet End it makes a symmetric position";
            let moves = ListedMoves::if_short(position).ok_or_else(too_many)?;
            (moves.all(), Some(Family::by_symmetry("every other move", why)))
        } else {
            return Self::by_period(store, position, &position.half().ok_or_else(too_many)?);
        };
        Ok(Outline { open_moves, answers: vec![], families: Vec::from_iter(family) })
    }

    /// The outline of a paired position. `core` is the position divided by its gcd, if its gaps are few
    /// enough to list.
    fn by_pairing(position: &Position, core: Option<Semigroup>) -> Self {
        let (gcd, mut outline) = (position.gcd(), Outline::default());
        let core = core.filter(|_| gcd <= 2);
        let same_gcd = core.iter().flat_map(Semigroup::gaps).map(|gap| gcd * gap);
        let small = [2, 3, 4, 6].into_iter().filter(|&n| position.is_legal(n));
        for first_move in small.chain(same_gcd.filter(|&n| n > 4 && n != 6)) {
            outline.answers.push(RuledAnswer { first_move, answer: theorems::mate(first_move) });
        }
        for (first, step, offset) in [(5, 4, 2), (7, 4, -2), (10, 8, 4), (14, 8, -4)] {
            if core.is_none() || first % gcd != 0 {
                outline.families.push(Family::of(Progression { first, step, offset }));
            }
        }
        outline
    }

    fn by_period(store: &Store, position: &Position, half: &Semigroup) -> Result<Self> {
        let f = half.frobenius() as u32;
        let Tail::Periodic { preperiod, period } =
            store.summary(Engine::Gcd2, half.generators()).tail
        else {
            return Err(Error::TooLarge(format!("the store has lost the block of {position}")));
        };
        let open_moves = moves_keeping_gcd(half, 2).chain((1..=f).map(|row| 2 * row + 1)).collect();
        let mut outline = Outline { open_moves, ..Outline::default() };

        // From this row on, the rows within reach repeat, and no child has a pure P cell.
        let steady = preperiod + f;
        let rows = f + 1..steady + period;
        for (row, answer) in rows.clone().zip(answers_to_odd_moves(store, half, rows)?) {
            let first = 2 * row + 1;
            if row < steady {
                outline.answers.push(RuledAnswer { first_move: first, answer });
            } else {
                let offset = i64::from(answer) - i64::from(first);
                outline.families.push(Family::of(Progression { first, step: 2 * period, offset }));
            }
        }
        Ok(outline)
    }
}
