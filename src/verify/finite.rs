//! A finite position as a bitset: bit n is set if n is a member.

use super::keys::write_key;
use super::require;
use crate::error::{Error, Result};

/// No member of the journal has a larger gap.
pub const MAX_GAP: u64 = 1 << 18;
const MAX_MULTIPLICITY: u64 = 1 << 12;

/// The words reach the Frobenius number plus the multiplicity, and all beyond them are members.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Finite {
    words: Vec<u64>,
}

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
        let mut words = vec![u64::MAX; largest as usize / 64 + 1];
        for least in apery_set() {
            for gap in (least % m..least).step_by(m as usize) {
                words[gap as usize / 64] &= !(1 << (gap % 64));
            }
        }
        Ok(Finite { words })
    }

    /// Checks that the sum of two members is a member. Adding the multiplicity is safe already.
    pub fn check_closed(&self) -> Result<()> {
        for n in self.apery_set() {
            let stays = |word| self.shifted(word, n) & !self.words[word] == 0;
            require!((0..self.words.len()).all(stays), "it is not closed under adding {n}");
        }
        Ok(())
    }

    pub fn contains(&self, n: u32) -> bool {
        self.words.get(n as usize / 64).is_none_or(|word| word >> (n % 64) & 1 == 1)
    }

    /// The gaps above 1, ascending.
    pub fn moves(&self) -> impl Iterator<Item = u32> {
        set_bits(self.words.iter().map(|word| !word)).skip(1)
    }

    /// Becomes the position after the move `n` in `before`.
    pub fn set_to_after(&mut self, before: &Finite, n: u32) {
        self.words.clone_from(&before.words);
        // Each round doubles the multiples of n that are added, until one was a member anyway.
        let mut multiple = n;
        while !before.contains(multiple) {
            for word in (0..self.words.len()).rev() {
                self.words[word] |= self.shifted(word, multiple);
            }
            multiple *= 2;
        }
    }

    /// Symmetric, and not {2,3}, whose only gap is 1.
    pub fn is_n_by_symmetry(&self) -> bool {
        let genus: u32 = self.words.iter().map(|word| word.count_zeros()).sum();
        let conductor = self
            .words
            .iter()
            .rposition(|&word| word != u64::MAX)
            .map_or(0, |last| 64 * (last as u32 + 1) - self.words[last].leading_ones());
        genus > 1 && 2 * genus == conductor
    }

    pub fn write_key(&self, key: &mut Vec<u8>) {
        write_key(key, self.multiplicity(), self.apery_set());
    }

    pub fn multiplicity(&self) -> u32 {
        set_bits(self.words.iter().copied()).nth(1).unwrap_or(1)
    }

    /// The least member of each residue class of the multiplicity, ascending.
    pub fn apery_set(&self) -> impl Iterator<Item = u32> {
        let m = self.multiplicity();
        set_bits((0..self.words.len()).map(move |word| self.words[word] & !self.shifted(word, m)))
    }

    /// One word of the set moved up by `n`.
    fn shifted(&self, word: usize, n: u32) -> u64 {
        let below = |words: u32| word.checked_sub(words as usize).map_or(0, |at| self.words[at]);
        let pair = u128::from(below(n / 64)) << 64 | u128::from(below(n / 64 + 1));
        (pair << (n % 64) >> 64) as u64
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
