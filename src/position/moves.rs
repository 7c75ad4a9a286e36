//! Which moves of a position matter.

use super::{Position, Semigroup, theorems};
use num_integer::Integer;

/// The moves of a position that can be listed.
#[derive(Default)]
pub struct ListedMoves {
    /// The moves that keep the gcd. In a finite position that is every move.
    pub same_gcd: Vec<u32>,
    /// In a short position, the moves coprime to the gcd that Quiet End does not rule out.
    pub loud: Vec<u32>,
    /// Whether every other move is known to lose, as it is in a finite or a short position.
    pub are_all_that_can_win: bool,
}

impl ListedMoves {
    /// Lists the moves of `position`. Returns `None` at the start of the game, or if the moves are too many
    /// or do not fit in 32 bits.
    pub fn of(position: &Position) -> Option<Self> {
        const MOST_MOVES: u64 = 1 << 20;
        let (gcd, core) = (position.gcd(), position.reduced()?);
        if core.genus() > MOST_MOVES || u32::try_from(core.frobenius() * u64::from(gcd)).is_err() {
            return None;
        }
        let is_short = theorems::is_short(position);
        let loud = match *position.generators() {
            // Quiet End does not cover the moves to {2,3}.
            [n @ (2 | 3)] => vec![5 - n],
            _ if is_short => core.gaps().filter(|&n| n > 1 && n.gcd(&gcd) == 1).collect(),
            _ => vec![],
        };
        let same_gcd = moves_keeping_gcd(&core, gcd).collect();
        Some(ListedMoves { same_gcd, loud, are_all_that_can_win: gcd == 1 || is_short })
    }

    /// As [`ListedMoves::of`], but only for a short position: the moves that the Short rule asks about.
    pub fn if_short(position: &Position) -> Option<Self> {
        theorems::is_short(position).then(|| Self::of(position)).flatten()
    }

    pub fn all(self) -> Vec<u32> {
        [self.same_gcd, self.loud].concat()
    }
}

/// The moves that keep the gcd in `gcd` times `core`, ascending. They must fit in 32 bits.
pub fn moves_keeping_gcd(core: &Semigroup, gcd: u32) -> impl Iterator<Item = u32> + '_ {
    core.gaps().map(move |gap| gap * gcd).filter(|&n| n > 1)
}
