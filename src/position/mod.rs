//! Positions: their canonical names, how they are read, and the theorems that apply to them.

mod invariants;
mod kind;
mod minimal;
mod moves;
mod parse;
mod semigroup;
pub(crate) mod theorems;

pub(crate) use kind::Kind;
pub(crate) use moves::{ListedMoves, moves_keeping_gcd};
pub(crate) use parse::{Naming, excerpt, parse_moves, parse_numbers};
pub(crate) use semigroup::{MAX_MULTIPLICITY, Semigroup};

use crate::error::{Error, Result};
use num_integer::Integer;
use serde::{Deserialize, Serialize};
use std::fmt;

/// The largest number that a position may be given.
pub(crate) const MAX_NUMBER: u32 = 2_000_000_000;

/// The most numbers that a position may be given.
pub(crate) const MAX_NUMBERS: usize = 1000;

/// Who wins a position with best play.
///
/// ```
/// let answer = sylver::solve(&"4,6".parse()?, &Default::default())?;
/// assert_eq!(answer.outcome, Some(sylver::Outcome::P));
/// # Ok::<(), sylver::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Outcome {
    /// The player to move loses.
    P,
    /// The player to move wins.
    N,
}

/// The numbers that can no longer be named, known by their minimal generators.
///
/// ```
/// let position: sylver::Position = "⟨26, 16, 42⟩".parse()?;
/// assert_eq!(position.generators(), [16, 26]);
/// assert_eq!(position.to_string(), "{16,26}");
/// assert_eq!(serde_json::to_string(&position).unwrap(), "[16,26]");
/// assert_eq!(serde_json::from_str::<sylver::Position>("[26,42,16]").unwrap(), position);
/// # Ok::<(), sylver::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(transparent)]
pub struct Position {
    generators: Vec<u32>,
}

impl Position {
    /// The position after `numbers` have been named, in any order and with any repeats.
    ///
    /// Each must be from 2 to 2,000,000,000, and there may be up to 1,000 of them. More than 4
    /// may be refused if all are above 65,536.
    ///
    /// ```
    /// let position = sylver::Position::new(&[7, 5, 12, 5])?;
    /// assert_eq!(position.generators(), [5, 7]);
    /// assert!(sylver::Position::new(&[1]).is_err());
    /// # Ok::<(), sylver::Error>(())
    /// ```
    pub fn new(numbers: &[u32]) -> Result<Self> {
        if numbers.len() > MAX_NUMBERS {
            return Err(Error::Input(format!(
                "a position may have at most {MAX_NUMBERS} numbers, and this has {}",
                numbers.len()
            )));
        }
        if let Some(bad) = numbers.iter().find(|n| !(2..=MAX_NUMBER).contains(n)) {
            let token = bad.to_string();
            return Err(if *bad < 2 {
                parse::too_small(&token)
            } else {
                parse::above_limit(&token, MAX_NUMBER)
            });
        }
        if minimal::is_too_costly(numbers) {
            return Err(Error::Input(
                "this position has too many numbers for their size: the limit is 4 numbers, or a \
                 least number of 65,536, unless they lie close together"
                    .into(),
            ));
        }
        Ok(Self::generated_by(numbers.iter().copied()))
    }

    /// As [`Position::new`], for numbers already known to be above 1.
    pub(crate) fn generated_by(numbers: impl IntoIterator<Item = u32>) -> Self {
        Position { generators: minimal::minimal_generators(numbers.into_iter().collect()) }
    }

    /// Wraps `generators` without a check. They must be minimal and ascending.
    pub(crate) fn named(generators: Vec<u32>) -> Self {
        Position { generators }
    }

    /// `factor` times `semigroup`. The product must not hold 1.
    pub(crate) fn scaled(semigroup: &Semigroup, factor: u32) -> Self {
        Position { generators: semigroup.generators().iter().map(|n| n * factor).collect() }
    }

    /// The position with gcd 2 that is twice `half`.
    pub(crate) fn twice(half: &Semigroup) -> Self {
        Self::scaled(half, 2)
    }

    /// The position divided by 2, if its gcd is 2 and the result is not too large to tabulate.
    pub(crate) fn half(&self) -> Option<Semigroup> {
        (self.gcd() == 2).then(|| self.reduced()).flatten()
    }

    /// The minimal generators, ascending. The start of the game has none.
    ///
    /// ```
    /// assert_eq!(sylver::Position::new(&[10, 4, 6])?.generators(), [4, 6]);
    /// # Ok::<(), sylver::Error>(())
    /// ```
    pub fn generators(&self) -> &[u32] {
        &self.generators
    }

    /// The greatest common divisor: 1 for a finite position, and 0 at the start of the game.
    ///
    /// ```
    /// assert_eq!(sylver::Position::new(&[15, 27])?.gcd(), 3);
    /// # Ok::<(), sylver::Error>(())
    /// ```
    pub fn gcd(&self) -> u32 {
        self.generators.iter().fold(0, |gcd, n| gcd.gcd(n))
    }

    /// Whether `n` may be named: it is above 1, and not a sum of the generators.
    ///
    /// ```
    /// let position = sylver::Position::new(&[5, 7])?;
    /// assert!(position.is_legal(8) && !position.is_legal(12) && !position.is_legal(1));
    /// # Ok::<(), sylver::Error>(())
    /// ```
    pub fn is_legal(&self, n: u32) -> bool {
        n > 1 && self.adjoin(n) != *self
    }

    /// The position after `n`, which must be above 1.
    pub(crate) fn adjoin(&self, n: u32) -> Self {
        Self::generated_by(self.generators.iter().copied().chain([n]))
    }

    /// The position divided by its gcd. `None` at the start, or if it is too large to tabulate.
    pub(crate) fn reduced(&self) -> Option<Semigroup> {
        let gcd = self.gcd();
        Semigroup::generated_by(self.generators.iter().map(|n| n / gcd))
    }

    /// Whether every number that `other` rules out is ruled out here too.
    pub(crate) fn includes(&self, other: &Position) -> bool {
        Self::generated_by(self.generators.iter().chain(&other.generators).copied()) == *self
    }

    /// The one move that leads from here to the position with the minimal generators `target`.
    pub(crate) fn move_to(&self, target: &[u32]) -> Option<u32> {
        let mut new = target.iter().filter(|n| !self.generators.contains(n));
        let (&n, None) = (new.next()?, new.next()) else { return None };
        (n > 1 && self.adjoin(n).generators == target).then_some(n)
    }
}

impl fmt::Display for Position {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let numbers: Vec<String> = self.generators.iter().map(u32::to_string).collect();
        formatter.pad(&format!("{{{}}}", numbers.join(",")))
    }
}

impl<'de> Deserialize<'de> for Position {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Position::new(&Vec::deserialize(from)?).map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests;
