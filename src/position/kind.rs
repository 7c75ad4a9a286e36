//! The classes of positions, by their gcd and symmetry.

use super::{Position, theorems};

/// The class of a position, as docs/mathematics.md defines them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The gcd is 1.
    Finite,
    /// The gcd is prime, and the position divided by it is known to be symmetric.
    Short,
    /// The gcd is prime, and the position is not short.
    Long,
    /// The gcd is composite, or this is the start of the game.
    Composite,
}

impl Kind {
    pub fn of(position: &Position) -> Self {
        match position.gcd() {
            1 => Kind::Finite,
            gcd if !theorems::is_prime(gcd) => Kind::Composite,
            _ if theorems::is_short(position) => Kind::Short,
            _ => Kind::Long,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Kind::Finite => "finite",
            Kind::Short => "short",
            Kind::Long => "long",
            Kind::Composite => "composite",
        }
    }
}
