//! Mixed-radix Nim: the games whose Sprague-Grundy function is σ, the sum without carry.

mod board;
mod minimal;
mod winning;

pub use board::NimBoard;
pub use minimal::minimal_games;
pub use winning::{WinningMoves, winning_moves};

use crate::error::{Error, Result};
use crate::units::show_count;
use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::str::FromStr;

// The limits on heaps and radices together keep σ within 64 bits.
const MAX_HEAP: u64 = 1_000_000_000_000_000;
const MAX_RADIX: u64 = 1000;

const MAX_HEAPS: usize = 64;

/// The test for C_max keeps a set of carries, one bit for each heap that a move takes from.
const MAX_CARRIES: usize = 10;

/// The radices of a mixed-radix base, least significant first. The last one repeats for all higher places.
#[derive(Clone, Debug)]
pub struct Base(Vec<u64>);

impl Base {
    pub fn radices(&self) -> &[u64] {
        &self.0
    }

    /// The weight and radix of each place, through the highest digit of `n`.
    fn places(&self, n: u64) -> impl Iterator<Item = DigitPlace> + '_ {
        let radices = self.0.iter().chain(self.0.last().into_iter().cycle());
        radices.scan(1, move |weight, &radix| {
            let place = (*weight <= n).then_some(DigitPlace { weight: *weight, radix })?;
            *weight = weight.saturating_mul(radix);
            Some(place)
        })
    }

    /// σ: adds the heaps digit by digit, without carry.
    pub fn sigma(&self, heaps: &[u64]) -> u64 {
        self.places(largest(heaps)).map(|place| place.sum(heaps) * place.weight).sum()
    }

    /// Whether ord(Σc) = min ord(cᵢ): in the lowest place with a digit, the digits do not cancel.
    pub fn is_in_c_ord(&self, taken: &[u64]) -> bool {
        let lowest = self.places(largest(taken)).find(|p| taken.iter().any(|&n| p.digit(n) != 0));
        lowest.is_some_and(|place| place.sum(taken) != 0)
    }

    /// Whether the move is in C_max: that is, whether taking `taken` changes σ, whatever the heaps.
    pub fn is_in_c_max(&self, taken: &[u64]) -> Result<bool> {
        if self.is_in_c_ord(taken) {
            return Ok(true);
        }
        let taken: Vec<u64> = taken.iter().copied().filter(|&n| n != 0).collect();
        if taken.len() > MAX_CARRIES {
            return Err(Error::Input(format!(
                "a move outside C_ord may take from at most {MAX_CARRIES} heaps to be tested for C_max"
            )));
        }
        // Each bitmask says which heaps carry into this place when `taken` is added. The set holds those
        // that some heaps can produce while σ is unchanged in all lower places.
        let mut carries = BTreeSet::from([0u32]);
        let places = self.places(largest(&taken)).count() + 1;
        for place in self.places(u64::MAX).take(places) {
            let mut next = BTreeSet::new();
            for carry in carries {
                let added = |heap: usize| place.digit(taken[heap]) + u64::from(carry >> heap & 1);
                let heaps_where = |test: &dyn Fn(u64) -> bool| -> u32 {
                    (0..taken.len()).map(|heap| u32::from(test(added(heap))) << heap).sum()
                };
                if (0..taken.len()).map(added).sum::<u64>() % place.radix == 0 {
                    let (must, may) = (heaps_where(&|t| t == place.radix), heaps_where(&|t| t > 0));
                    next.extend((must..=may).filter(|new| new & must == must && new & !may == 0));
                }
            }
            carries = next;
        }
        Ok(carries.is_empty())
    }
}

impl FromStr for Base {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        parse_list(text, "radix", 2..=MAX_RADIX).map(Base)
    }
}

#[derive(Clone, Copy)]
struct DigitPlace {
    weight: u64,
    radix: u64,
}

impl DigitPlace {
    fn digit(self, n: u64) -> u64 {
        n / self.weight % self.radix
    }

    fn sum(self, heaps: &[u64]) -> u64 {
        heaps.iter().map(|&n| self.digit(n)).sum::<u64>() % self.radix
    }
}

fn largest(heaps: &[u64]) -> u64 {
    heaps.iter().copied().max().unwrap_or(0)
}

/// Reads `3 5 6`, `3,5,6` or `(3, 5, 6)`.
pub fn parse_heaps(text: &str) -> Result<Vec<u64>> {
    parse_list(text, "heap size", 0..=MAX_HEAP)
}

/// Reads what a move takes from each heap. If `heaps` is given, there must be that many numbers.
pub fn parse_move(text: &str, heaps: Option<usize>) -> Result<Vec<u64>> {
    let taken = parse_list(text, "number to take", 0..=MAX_HEAP)?;
    if let Some(heaps) = heaps.filter(|&heaps| heaps != taken.len()) {
        let found = taken.len();
        return Err(Error::Input(format!("a move needs {heaps} numbers, one a heap, not {found}")));
    }
    if largest(&taken) == 0 {
        return Err(Error::Input("a move must take something".into()));
    }
    Ok(taken)
}

/// The line without its comment, unless that leaves nothing to read.
pub fn content(line: &str) -> Option<&str> {
    line.split('#').next().filter(|text| !text.chars().all(is_separator))
}

fn is_separator(c: char) -> bool {
    c.is_whitespace() || ",;，\"".contains(c)
}

fn parse_list(text: &str, what: &str, range: RangeInclusive<u64>) -> Result<Vec<u64>> {
    let text = text.trim_matches(is_separator);
    let unwrap = |(open, close)| text.strip_prefix(open)?.strip_suffix(close);
    let inside = [('(', ')'), ('[', ']'), ('{', '}')].into_iter().find_map(unwrap).unwrap_or(text);
    let number = |token: &str| {
        token.parse().ok().filter(|n| range.contains(n)).ok_or_else(|| {
            Error::Input(format!(
                "`{token:.40}` is not a {what}: expected a whole number from {} to {}",
                range.start(),
                show_count(*range.end())
            ))
        })
    };
    let tokens = inside.split(is_separator).filter(|token| !token.is_empty());
    let numbers: Vec<u64> = tokens.take(MAX_HEAPS + 1).map(number).collect::<Result<_>>()?;
    if !(1..=MAX_HEAPS).contains(&numbers.len()) {
        return Err(Error::Input(format!(
            "expected a list of 1 to {MAX_HEAPS} numbers, each a {what}"
        )));
    }
    Ok(numbers)
}

#[cfg(test)]
mod tests;
