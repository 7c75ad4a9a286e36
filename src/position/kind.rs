//! The classes of positions, by their gcd and symmetry.

use super::{Position, theorems};

/// The classes of docs/mathematics.md.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Finite,
    Short,
    Long,
    /// With composite gcd, or the start of the game.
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
