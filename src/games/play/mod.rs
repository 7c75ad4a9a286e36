//! A game in progress: its legal moves, why a move is illegal, and the engine's advice.

mod advice;

pub use advice::{Advice, MoveVerdict};

use crate::error::{Error, Result};
use crate::position::{MAX_MULTIPLICITY, MAX_NUMBER, Position, Semigroup};
use crate::units::show_count;

/// A position with its table of sums, which answers for any number at once.
#[derive(Clone, Debug)]
pub struct Board {
    pub position: Position,
    gcd: u32,
    /// The position divided by its gcd. `None` at the start of the game.
    core: Option<Semigroup>,
}

/// One term of a sum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Term {
    pub times: u32,
    pub number: u32,
}

impl Board {
    pub fn new(position: Position) -> Result<Self> {
        let (gcd, core) = (position.gcd(), position.reduced());
        if gcd > 0 && core.is_none() {
            return Err(Error::Input(format!(
                "{position} is too large to play: its least number may be at most {} times its gcd",
                show_count(MAX_MULTIPLICITY.into())
            )));
        }
        Ok(Board { position, gcd, core })
    }

    /// Whether the player to move has lost.
    pub fn is_over(&self) -> bool {
        self.position.generators() == [2, 3]
    }

    fn is_sum(&self, n: u32) -> bool {
        let holds = |core: &Semigroup| core.contains((n / self.gcd).into());
        n.is_multiple_of(self.gcd) && self.core.as_ref().is_none_or(holds)
    }

    /// All legal moves, ascending.
    fn moves(&self) -> impl Iterator<Item = u32> + '_ {
        let last = self.core.as_ref().filter(|_| self.gcd == 1).map(Semigroup::frobenius);
        let last = last.map_or(MAX_NUMBER, |last| last.min(MAX_NUMBER.into()) as u32);
        (2..=last).filter(|&n| !self.is_sum(n))
    }

    /// The legal moves that the gcd divides, ascending, and their count. These are finitely many,
    /// and any other number above 1 is legal too.
    pub fn legal_multiples(&self) -> (impl Iterator<Item = u64> + '_, u64) {
        let gaps = self.core.iter().flat_map(Semigroup::gaps);
        let multiples = gaps.map(|gap| u64::from(gap) * u64::from(self.gcd)).filter(|&n| n > 1);
        let genus = self.core.as_ref().map_or(0, Semigroup::genus);
        (multiples, genus - u64::from(self.gcd == 1))
    }

    /// `n` as a sum of the generators, ascending, or `None` if it is not one.
    pub fn as_sum(&self, n: u32) -> Option<Vec<Term>> {
        if !self.is_sum(n) {
            return None;
        }
        let (mut rest, mut terms) = (n, vec![]);
        for &number in self.position.generators().iter().rev() {
            // If taking it k times leaves a sum, so does taking it fewer times: bisect.
            let (mut times, mut too_many) = (0, rest / number + 1);
            while too_many - times > 1 {
                let middle = times.midpoint(too_many);
                *if self.is_sum(rest - middle * number) { &mut times } else { &mut too_many } =
                    middle;
            }
            rest -= times * number;
            terms.extend((times > 0).then_some(Term { times, number }));
        }
        terms.reverse();
        Some(terms)
    }

    /// The board after the legal move `n`.
    pub fn after(&self, n: u32) -> Result<Self> {
        Board::new(self.position.adjoin(n))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::position;

    #[test]
    fn a_number_is_legal_or_a_sum() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..200 {
            let factor = random.u32(1..5);
            let numbers = Vec::from_iter((0..random.u32(..5)).map(|_| factor * random.u32(2..20)));
            let board = Board::new(position(&numbers)).unwrap();
            let legal = Vec::from_iter((2..400).filter(|&n| board.position.is_legal(n)));
            assert_eq!(Vec::from_iter(board.moves().take_while(|&n| n < 400)), legal);
            for n in (2..400).chain([MAX_NUMBER]) {
                let Some(terms) = board.as_sum(n) else {
                    assert!(board.position.is_legal(n), "{n} in {numbers:?}");
                    continue;
                };
                assert_eq!(terms.iter().map(|term| term.times * term.number).sum::<u32>(), n);
                assert!(terms.iter().all(|term| numbers.contains(&term.number)));
            }
        }
    }

    #[test]
    fn lists_the_legal_multiples_of_the_gcd() {
        let cases: [(&[u32], &[u64]); 5] = [
            (&[], &[]),
            (&[7], &[]),
            (&[2, 3], &[]),
            (&[3, 5], &[2, 4, 7]),
            (&[6, 8], &[2, 4, 10]),
        ];
        for (numbers, expected) in cases {
            let board = Board::new(position(numbers)).unwrap();
            let (moves, count) = board.legal_multiples();
            assert_eq!((&Vec::from_iter(moves)[..], count), (expected, expected.len() as u64));
        }
    }
}
