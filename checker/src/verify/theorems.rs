//! The theorems that the checker takes on trust, and the conditions under which they apply.
//!
//! Positions are given by their minimal generators.

use super::semigroup::{Semigroup, Sums, gcd};
use crate::error::Result;
use crate::format::name::Engine;

/// A theorem that a step names. docs/mathematics.md lists all that the checker assumes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Theorem {
    Symmetric,
    QuietEnd,
    Prime,
    Pairing,
    Periodicity,
}

/// The lemmas that every block of this kind rests on besides the [`Theorem`]s, by their names in
/// docs/mathematics.md.
pub fn lemmas(engine: Engine) -> &'static [&'static str] {
    match engine {
        Engine::Gcd2 => &["closure", "the table of moves", "Dead"],
        Engine::Gcd3 => &["moves with gcd 3", "closure with gcd 3", "far moves", "repeats"],
    }
}

impl Theorem {
    pub fn name(self) -> &'static str {
        match self {
            Theorem::Symmetric => "Symmetric",
            Theorem::QuietEnd => "Quiet End",
            Theorem::Prime => "Prime",
            Theorem::Pairing => "Pairing",
            Theorem::Periodicity => "Periodicity",
        }
    }

    pub fn statement(self) -> &'static str {
        match self {
            Theorem::Symmetric => "a finite symmetric position other than {2,3} is N (Hutchings)",
            Theorem::QuietEnd => {
                "if S is symmetric and z in S is coprime to g, then gS with z is symmetric \
                 (Winning Ways)"
            }
            Theorem::Prime => "{p} is P for a prime p of at least 5 (Hutchings)",
            Theorem::Pairing => {
                "a position with 8, 12 and both or neither of each pair is P (Winning Ways; Blok)"
            }
            Theorem::Periodicity => {
                "a block with gcd 2 that meets the three conditions for a period repeats for ever"
            }
        }
    }
}

pub fn is_prime(n: u32) -> bool {
    n > 1 && (2..=n.isqrt()).all(|divisor| !n.is_multiple_of(divisor))
}

/// Whether the position is finite, symmetric and not {2,3}, and therefore N. Every coprime pair is symmetric.
pub fn is_n_by_symmetry(position: &[u32]) -> Result<bool> {
    Ok(gcd(position) == 1
        && position != [2, 3]
        && (position.len() == 2 || Semigroup::core_of(position)?.is_symmetric()))
}

/// Why Pairing does not apply, if it does not.
pub fn flaw_in_pairing(position: &[u32]) -> Option<String> {
    let sums_modulo = |modulus: u32| {
        let mut sums = Sums::multiples_of(modulus);
        position.iter().for_each(|&n| sums.include(n));
        sums
    };
    let Some(sums) = position.first().filter(|&&least| least <= 8).map(|&least| sums_modulo(least))
    else {
        return Some("it lacks 8".into());
    };
    if let Some(n) = [8, 12].into_iter().find(|&n| !sums.contains(n)) {
        return Some(format!("it lacks {n}"));
    }
    // From 8 on, adding 8 takes pairs to pairs. So it is enough to try the members below 16, and
    // the least member of each residue class of 8.
    let by_eights = sums_modulo(8);
    let mut members = (2..16).filter(|&n| sums.contains(n)).chain(by_eights.apery_set());
    members.find_map(|n| {
        let mate = mate(n).filter(|&mate| !sums.contains(mate))?;
        Some(format!("it has {n} without {mate}"))
    })
}

/// The other number of `n`'s pair in the pairing strategy, if it has one. The pairs are 2 and 3, 4 and 6, and
/// for k ≥ 1, 4k+1 and 4k+3, and 8k+2 and 8k+6.
pub fn mate(n: u64) -> Option<u64> {
    match (n, n % 8) {
        (2, _) => Some(3),
        (3, _) => Some(2),
        (4, _) => Some(6),
        (6, _) => Some(4),
        (_, 1 | 5) => Some(n + 2),
        (_, 3 | 7) => Some(n - 2),
        (_, 2) => Some(n + 4),
        (_, 6) => Some(n - 4),
        _ => None,
    }
}
