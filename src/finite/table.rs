//! A set of exact keys of one length, with a Bloom filter in front.
//!
//! A slot is the key's words and nothing else, found by linear probing. The first word of a key is
//! never 0, is written last, and no slot is written twice. So any number of threads may read while
//! one inserts, and none sees a torn key.

use super::words::Words;
use crate::error::Result;
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

/// The words in the longest key.
const MAX_KEY_WORDS: usize = 16;

const FIRST_SLOTS: usize = 256;
const SLOTS_PER_FILTER_WORD: usize = 8;

/// SplitMix64, for constants that only need to look random.
const fn scramble(seed: usize) -> u64 {
    let mut x = (seed as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

/// The sets of four bits that a key may set in its word of the filter.
static PATTERNS: [u64; 1024] = {
    let mut patterns = [0u64; 1024];
    let (mut index, mut seed) = (0, 0);
    while index < patterns.len() {
        patterns[index] |= 1 << (scramble(seed) % 64);
        index += (patterns[index].count_ones() == 4) as usize;
        seed += 1;
    }
    patterns
};

#[inline(always)]
pub fn hash(key: &[u64]) -> u64 {
    let mut hash = 0;
    for (index, [low, high]) in key.as_chunks().0.iter().enumerate() {
        let (low, high) = (low ^ scramble(2 * index), high ^ scramble(2 * index + 1));
        let product = u128::from(low) * u128::from(high);
        hash ^= product as u64 ^ (product >> 64) as u64;
    }
    hash.wrapping_mul(scramble(MAX_KEY_WORDS) | 1)
}

/// Spreads hashes over `0..count` in order, so that copying a table writes the new one in order.
#[inline(always)]
fn spread(hash: u64, count: usize) -> usize {
    ((u128::from(hash) * count as u128) >> 64) as usize
}

#[inline(always)]
fn pattern(hash: u64) -> u64 {
    PATTERNS[(hash >> 16) as usize % PATTERNS.len()]
}

/// The default has no slots.
#[derive(Default)]
pub struct Table {
    filter: Words,
    keys: Words,
    slots: usize,
    len: Count,
}

/// On a cache line of its own, or each insertion would take the rest from all readers.
type Count = crossbeam::utils::CachePadded<AtomicUsize>;

impl Table {
    /// An empty table with twice the slots. What does not fit `memory` goes to `spill_dir`.
    pub fn doubled(&self, key_words: usize, memory: u64, spill_dir: &Path) -> Result<Table> {
        let slots = (2 * self.slots).max(FIRST_SLOTS);
        // Half at most, to leave room for the filter of the next table.
        let filter_words = (slots / SLOTS_PER_FILTER_WORD).min((memory / 16) as usize).max(1);
        let words = slots * key_words;
        let fits = (words + filter_words) as u64 * 8 <= memory;
        let keys = if fits { Words::in_memory(words)? } else { Words::on_disk(words, spill_dir)? };
        Ok(Table { filter: Words::in_memory(filter_words)?, keys, slots, len: Count::default() })
    }

    pub fn len(&self) -> usize {
        self.len.load(Relaxed)
    }

    pub fn slots(&self) -> usize {
        self.slots
    }

    pub fn is_full(&self) -> bool {
        self.len() >= self.slots / 4 * 3
    }

    pub fn private_bytes(&self) -> u64 {
        self.filter.private_bytes() + self.keys.private_bytes()
    }

    #[inline(always)]
    pub fn contains(&self, key: &[u64]) -> bool {
        let hash = hash(key);
        let word = self.filter.get(spread(hash, self.filter.len()));
        word.is_some_and(|word| pattern(hash) & !word.load(Relaxed) == 0)
            && self.vacancy(key, hash).is_none()
    }

    /// Only one thread at a time may insert, and not into a full table.
    #[inline(always)]
    pub fn insert(&self, key: &[u64]) {
        let hash = hash(key);
        let Some(slot) = self.vacancy(key, hash) else { return };
        slot.iter().zip(key).skip(1).for_each(|(word, &value)| word.store(value, Relaxed));
        slot[0].store(key[0], Release);
        let word = &self.filter[spread(hash, self.filter.len())];
        word.store(word.load(Relaxed) | pattern(hash), Relaxed);
        self.len.store(self.len() + 1, Relaxed);
    }

    /// Inserts the keys in some of the slots into `other`.
    pub fn copy_to(&self, other: &Table, slots: Range<usize>, key_words: usize) {
        let mut key = [0; MAX_KEY_WORDS];
        for slot in self.keys[slots.start * key_words..slots.end * key_words].chunks(key_words) {
            key.iter_mut().zip(slot).for_each(|(value, word)| *value = word.load(Relaxed));
            if key[0] != 0 {
                other.insert(&key[..key_words]);
            }
        }
    }

    /// The empty slot where `key` belongs, or `None` if it is present.
    #[inline(always)]
    fn vacancy(&self, key: &[u64], hash: u64) -> Option<&[AtomicU64]> {
        let mut index = spread(hash, self.slots);
        loop {
            let slot = &self.keys[index * key.len()..][..key.len()];
            let first = slot[0].load(Acquire);
            if first == 0 {
                return Some(slot);
            }
            let rest = slot.iter().zip(key).skip(1);
            if rest.fold(first ^ key[0], |all, (word, value)| all | (word.load(Relaxed) ^ value))
                == 0
            {
                return None;
            }
            index = (index + 1) & (self.slots - 1);
        }
    }
}
