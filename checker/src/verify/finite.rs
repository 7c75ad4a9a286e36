//! A finite position as a bitset: bit n is set if n is a member.

use super::require;
use crate::error::{Error, Result};
use crate::format::varint;

/// The largest gap that a member of the journal may have.
const MAX_GAP: u64 = 1 << 18;
const MAX_MULTIPLICITY: u64 = 1 << 12;

/// A bitset of more words than this is seldom the shorter key.
const LONGEST_PLAIN_KEY: usize = 4;

/// A finite position. All numbers beyond the words are members. The last word holds the largest gap, except
/// in the result of `play`, which may end in words with no gap until it is `trimmed`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Finite<Words = Vec<u64>> {
    pub words: Words,
}

/// A position that borrows its words.
pub type View<'a> = Finite<&'a [u64]>;

impl Finite {
    /// The set whose gaps in residue class i are the first `kunz[i − 1]`, all of them at least 1.
    pub fn from_kunz(kunz: &[u32]) -> Result<Self> {
        let m = kunz.len() as u64 + 1;
        let apery_set = || (1..).zip(kunz).map(|(residue, &gaps)| residue + m * u64::from(gaps));
        let largest = apery_set().max().unwrap_or(m);
        if largest - m > MAX_GAP || m > MAX_MULTIPLICITY {
            return Err(Error::TooLarge(format!(
                "a member of the journal has multiplicity {m} and the gap {}, and the limits are \
                 {MAX_MULTIPLICITY} and {MAX_GAP}",
                largest - m
            )));
        }
        let mut words = vec![u64::MAX; (largest - m) as usize / 64 + 1];
        for least in apery_set() {
            for gap in (least % m..least).step_by(m as usize) {
                words[gap as usize / 64] &= !(1 << (gap % 64));
            }
        }
        Ok(Finite { words })
    }

    pub fn view(&self) -> View<'_> {
        Finite { words: &self.words }
    }
}

impl<'a> View<'a> {
    /// The same position without the words that follow its largest gap.
    pub fn trimmed(self) -> Self {
        let gaps_end = self.words.iter().rposition(|&word| word != u64::MAX);
        Finite { words: &self.words[..gaps_end.map_or(0, |last| last + 1)] }
    }

    /// Checks that the sum of two members is a member. A set made from Kunz coordinates is closed under
    /// adding the multiplicity already, so only the Apéry set is tried.
    pub fn check_closed(&self) -> Result<()> {
        for n in self.apery_set() {
            let stays = |word| self.shifted(word, n) & !self.words[word] == 0;
            require!((0..self.words.len()).all(stays), "it is not closed under adding {n}");
        }
        Ok(())
    }

    pub fn contains(&self, n: u32) -> bool {
        self.word(n as usize / 64) >> (n % 64) & 1 == 1
    }

    /// The gaps above 1, ascending.
    pub fn moves(&self) -> impl Iterator<Item = u32> {
        set_bits(self.words.iter().map(|word| !word)).skip(1)
    }

    /// Writes the position after the move `n` into as many words as this one has.
    #[inline(always)]
    pub fn play(&self, n: u32, after: &mut [u64]) {
        after.copy_from_slice(self.words);
        // Each round doubles the multiples of n that are added, until one was a member anyway.
        let mut multiple = n;
        while !self.contains(multiple) {
            for word in (0..after.len()).rev() {
                after[word] |= Finite { words: &*after }.shifted(word, multiple);
            }
            multiple *= 2;
        }
    }

    /// Whether the position is symmetric and is not {2,3}, whose only gap is 1. It must be trimmed.
    pub fn is_n_by_symmetry(&self) -> bool {
        let genus = self.genus();
        let above_gaps = self.words.last().map_or(0, |word| word.leading_ones());
        let conductor = 64 * self.words.len() as u32 - above_gaps;
        genus > 1 && 2 * genus == conductor
    }

    /// A key that no other position has. If the bitset is short, the key is its bytes, and so has an even
    /// length. Otherwise it is the differences between successive members of the Apéry set, written to `room`
    /// and padded with a 0 to an odd length, so that the two forms never collide.
    #[inline]
    pub fn key<'key>(&self, room: &'key mut Vec<u8>) -> &'key [u8]
    where
        'a: 'key,
    {
        if self.words.len() <= LONGEST_PLAIN_KEY {
            return bytemuck::cast_slice(self.words);
        }
        room.clear();
        let mut previous = 0;
        for n in self.apery_set() {
            varint::write(room, n - previous);
            previous = n;
        }
        room.resize(room.len() | 1, 0);
        room
    }

    /// Writes the Kunz coordinates: the count of gaps in each residue class of the multiplicity, from 1 on.
    pub fn write_kunz(&self, kunz: &mut Vec<u32>) {
        let m = self.multiplicity();
        kunz.clear();
        kunz.resize(m as usize - 1, 0);
        self.apery_set().skip(1).for_each(|n| kunz[(n % m) as usize - 1] = n / m);
    }

    pub fn genus(&self) -> u32 {
        self.words.iter().map(|word| word.count_zeros()).sum()
    }

    pub fn multiplicity(&self) -> u32 {
        set_bits((0..).map(|word| self.word(word) & !u64::from(word == 0))).next().unwrap_or(1)
    }

    /// The least member of each residue class of the multiplicity, ascending.
    pub fn apery_set(&self) -> impl Iterator<Item = u32> {
        let m = self.multiplicity();
        let words = 0..=self.words.len() + m as usize / 64;
        set_bits(words.map(move |word| self.word(word) & !self.shifted(word, m)))
    }

    fn word(&self, word: usize) -> u64 {
        self.words.get(word).copied().unwrap_or(u64::MAX)
    }

    /// One word of the set moved up by `n`.
    #[inline(always)]
    fn shifted(&self, word: usize, n: u32) -> u64 {
        let below = |words: u32| word.checked_sub(words as usize).map_or(0, |at| self.word(at));
        below(n / 64) << (n % 64) | below(n / 64 + 1) >> 1 >> (63 - n % 64)
    }
}

fn set_bits(mut words: impl Iterator<Item = u64>) -> impl Iterator<Item = u32> {
    let (mut word, mut end) = (0u64, 0);
    std::iter::from_fn(move || {
        while word == 0 {
            (word, end) = (words.next()?, end + 64);
        }
        let bit = end - 64 + word.trailing_zeros();
        word &= word - 1;
        Some(bit)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashMap;

    /// Which numbers below 2,000 are sums of `numbers`.
    fn sums(numbers: &[u32]) -> Vec<bool> {
        let mut is_sum = vec![true];
        for n in 1..2000usize {
            is_sum.push(numbers.iter().any(|&a| a as usize <= n && is_sum[n - a as usize]));
        }
        is_sum
    }

    #[test]
    fn moves_and_keys_agree_with_sums_on_both_sides_of_each_word() {
        let (mut random, mut keys) = (fastrand::Rng::with_seed(8), HashMap::new());
        for _ in 0..150 {
            // The gaps are the positive numbers below m · depth but for the multiples of m.
            let (m, depth) = (random.u32(2..140), random.u32(1..6));
            let mut numbers: Vec<u32> = (m * depth..m * depth + m).chain([m]).collect();
            let mut played = Finite::from_kunz(&vec![depth; m as usize - 1]).unwrap();
            while let Some(n) = random.choice(Vec::from_iter(played.view().moves())) {
                played.clone().view().play(n, &mut played.words);
                let position = played.view().trimmed();
                numbers.push(n);
                let is_sum = sums(&numbers);
                assert!((0..2000).all(|n| position.contains(n) == is_sum[n as usize]));
                position.check_closed().unwrap();

                let m = *numbers.iter().min().unwrap();
                let is_least =
                    |&n: &u32| is_sum[n as usize] && (n < m || !is_sum[(n - m) as usize]);
                assert!(position.apery_set().eq((0..2000).filter(is_least)));
                let mut kunz = vec![0; m as usize];
                position.apery_set().for_each(|n| kunz[(n % m) as usize] = n / m);
                assert!(Finite::from_kunz(&kunz[1..]).unwrap().view() == position);
                let key = position.key(&mut vec![]).to_vec();
                assert_eq!(*keys.entry(key).or_insert(kunz.clone()), kunz);
            }
        }
        assert!([0, 1].iter().all(|&parity| keys.keys().any(|key| key.len() % 2 == parity)));
    }
}
