//! The moves of an infinite position that are worth a look, a residue class at a time.

use crate::position::{Position, Semigroup};
use rustc_hash::FxHashSet;

/// A hinge's winners come early or, as far as is known, never. Its near moves end this far above
/// its last move that keeps the gcd.
const NEAR_MARGIN: u64 = 64;

pub fn last_near_move(hinge: &Position, core: &Semigroup) -> u32 {
    u32::try_from(core.frobenius() * u64::from(hinge.gcd()) + NEAR_MARGIN).unwrap_or(u32::MAX)
}

/// The moves in ascending order. Within a residue class of the least generator, a larger move leaves
/// a harder position, so a class can be ended at its first move that is too dear.
pub struct Moves {
    modulus: u32,
    ended: FxHashSet<u32>,
    rest: std::ops::RangeInclusive<u32>,
}

impl Moves {
    pub fn up_to(position: &Position, last: u32) -> Self {
        Moves { modulus: position.generators()[0], ended: FxHashSet::default(), rest: 2..=last }
    }

    /// Discards the moves above `n` in its class.
    pub fn end_class(&mut self, n: u32) {
        self.ended.insert(n % self.modulus);
    }

    pub fn all_classes_have_ended(&self) -> bool {
        self.ended.len() == self.modulus as usize
    }
}

impl Iterator for Moves {
    type Item = u32;

    fn next(&mut self) -> Option<u32> {
        if self.all_classes_have_ended() {
            return None;
        }
        self.rest.find(|n| !self.ended.contains(&(n % self.modulus)))
    }
}

/// Whether neither the move `n` nor any larger one in its residue class can be shown to win. `core`
/// is the position over its gcd, and `child` is the position after `n`.
pub fn is_hopeless_from(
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
