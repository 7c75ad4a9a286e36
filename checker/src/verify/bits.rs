//! Sets of small numbers, as bits.

use std::array::from_fn;
use std::hint::select_unpredictable;
use std::ops::{BitAnd, BitOr, BitOrAssign, Not};

/// A set of numbers below 64 · `WORDS`. Larger ones are dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bits<const WORDS: usize>(pub [u64; WORDS]);

impl<const WORDS: usize> Bits<WORDS> {
    pub const NONE: Self = Bits([0; WORDS]);

    pub fn of(is_member: impl Fn(u32) -> bool) -> Self {
        let mut set = Self::NONE;
        (0..64 * WORDS as u32).filter(|&n| is_member(n)).for_each(|n| set.insert(n));
        set
    }

    pub fn insert(&mut self, n: u32) {
        self.0[n as usize / 64] |= 1 << (n % 64);
    }

    pub fn without(mut self, n: u32) -> Self {
        self.0[n as usize / 64] &= !(1 << (n % 64));
        self
    }

    pub fn contains(&self, n: u32) -> bool {
        self.0[n as usize / 64] >> (n % 64) & 1 == 1
    }

    /// The same test as `==`, written so that it compiles to inline code and never to a call.
    #[inline(always)]
    pub fn is_same(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).fold(0, |differing, (own, other)| differing | own ^ other) == 0
    }

    /// The members, ascending.
    pub fn members(self) -> impl Iterator<Item = u32> {
        (0..).zip(self.0).flat_map(|(place, word)| {
            let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            rests.take_while(|&rest| rest != 0).map(move |rest| 64 * place + rest.trailing_zeros())
        })
    }

    /// The least member, or 64 · `WORDS` if there is none.
    pub fn least(&self) -> u32 {
        let or_later =
            |later: u32, &word: &u64| word.trailing_zeros() + u32::from(word == 0) * later;
        self.0.iter().rfold(0, or_later)
    }

    /// The greatest member, or 0 if there is none.
    pub fn greatest(&self) -> u32 {
        let or_earlier = |earlier: u32, (&word, first): (&u64, u32)| {
            select_unpredictable(word == 0, earlier, 64 * first + (word | 1).ilog2())
        };
        self.0.iter().zip(0..WORDS as u32).fold(0, or_earlier)
    }

    /// The set with `n` added to each member.
    pub fn plus(&self, n: u32) -> Self {
        let (words, bits) = (n as usize / 64, n % 64);
        let mut moved = self.0;
        if words > 0 {
            moved = from_fn(|at| at.checked_sub(words).map_or(0, |from| self.0[from]));
        }
        let carry = |at: usize| if at == 0 { 0 } else { moved[at - 1] >> 1 >> (63 - bits) };
        Bits(from_fn(|at| moved[at] << bits | carry(at)))
    }

    /// Like [`Bits::plus`] for an `n` from 1 to 63, where `below` holds the 64 · `WORDS` numbers just before
    /// this set's. The members that the addition carries out of the top of `below` enter at the bottom.
    pub fn plus_after(&self, below: &Self, n: u32) -> Self {
        let before = |at: usize| if at == 0 { below.0[WORDS - 1] } else { self.0[at - 1] };
        Bits(from_fn(|at| self.0[at] << n | before(at) >> (64 - n)))
    }
}

impl<const WORDS: usize> BitOr for Bits<WORDS> {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Bits(from_fn(|at| self.0[at] | other.0[at]))
    }
}

impl<const WORDS: usize> BitOrAssign for Bits<WORDS> {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl<const WORDS: usize> BitAnd for Bits<WORDS> {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Bits(from_fn(|at| self.0[at] & other.0[at]))
    }
}

impl<const WORDS: usize> Not for Bits<WORDS> {
    type Output = Self;

    fn not(self) -> Self {
        Bits(self.0.map(|word| !word))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adding_moves_each_member_across_words() {
        let is_member = |n: u32| n.wrapping_mul(0x9e37_79b9) >> 31 == 1;
        let (low, high) = (Bits::<3>::of(is_member), Bits::<3>::of(|n| is_member(n + 192)));
        for n in 0..200 {
            let moved = Bits::of(|k| k >= n && is_member(k - n));
            assert_eq!(low.plus(n), moved);
            assert_eq!(moved.least(), (0..192).find(|&k| moved.contains(k)).unwrap_or(192));
            assert_eq!(moved.greatest(), (0..192).rfind(|&k| moved.contains(k)).unwrap_or(0));
        }
        for n in 1..64 {
            assert_eq!(high.plus_after(&low, n), Bits::of(|k| is_member(k + 192 - n)));
        }
    }
}
