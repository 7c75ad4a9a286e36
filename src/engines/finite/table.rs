//! A set of exact keys of one length, with a Bloom filter in front.
//!
//! A slot is the key's words and nothing else, found by linear probing. The first word of a key is
//! never 0, is written last, and no slot is written twice. So any number of threads may read while
//! one inserts, and none sees a torn key.

use super::vector::{ReadTime, prefetch};
use super::words::Words;
use crate::error::Result;
use std::ops::Range;

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

const FIRST_SLOTS: usize = 256;
const WORDS_PER_LINE: usize = 8;
const SLOTS_PER_FILTER_WORD: usize = 4;

/// SplitMix64, for constants that only need to look random.
const fn scramble(seed: usize) -> u64 {
    let mut x = (seed as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

/// Random sets of five bits. Each key picks one, rotates it, and sets it in its word of the filter.
static PATTERNS: [u64; 256] = {
    let mut patterns = [0u64; 256];
    let (mut index, mut seed) = (0, 0);
    while index < patterns.len() {
        patterns[index] |= 1 << (scramble(seed) % 64);
        index += (patterns[index].count_ones() == 5) as usize;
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
    hash
}

#[inline(always)]
fn pattern(hash: u64) -> u64 {
    PATTERNS[(hash >> 8) as usize % PATTERNS.len()].rotate_left(hash as u32)
}

/// A Bloom filter, which every key in its table passes, and few others.
#[derive(Clone, Copy)]
pub struct BloomFilter<'a> {
    /// The number of words is a power of two.
    words: &'a [AtomicU64],
}

impl<'a> BloomFilter<'a> {
    #[inline(always)]
    pub fn passes(self, hash: u64) -> bool {
        pattern(hash) & !self.word(hash).load(Relaxed) == 0
    }

    /// Starts to bring what `passes` reads into the processor's cache.
    #[inline(always)]
    pub fn fetch(self, hash: u64) {
        prefetch(self.word(hash), ReadTime::NextTurn);
    }

    #[inline(always)]
    fn word(self, hash: u64) -> &'a AtomicU64 {
        &self.words[(hash >> 16) as usize & (self.words.len() - 1)]
    }
}

/// A view of a table's slots, as words. The number of words is a power of two.
#[derive(Clone, Copy)]
pub struct Slots<'a> {
    words: &'a [AtomicU64],
    shift: u32,
}

impl<'a> Slots<'a> {
    /// Starts to bring the slots for this hash into the processor's cache.
    #[inline(always)]
    pub fn fetch(self, hash: u64) {
        prefetch(self.words.as_ptr().wrapping_add(self.home(hash, WORDS_PER_LINE)), ReadTime::Soon);
    }

    #[inline(always)]
    pub fn fetch_beyond_home(self, hash: u64) {
        prefetch(
            self.words.as_ptr().wrapping_add(self.home(hash, WORDS_PER_LINE) + WORDS_PER_LINE),
            ReadTime::Soon,
        );
    }

    #[inline(always)]
    pub fn contain(self, key: &[u64], hash: u64) -> bool {
        self.vacancy(key, hash).is_none()
    }

    /// A quick test of the key's first cache line. True proves that it is present, but false proves
    /// nothing.
    #[inline(always)]
    pub fn have_at_home(self, key: &[u64], hash: u64) -> bool {
        // Most keys are in their first line, but at a place that a branch could not predict.
        let line = &self.words[self.home(hash, key.len())..][..key.len().max(WORDS_PER_LINE)];
        let mut likely = 0;
        for start in (key.len()..line.len()).step_by(key.len()) {
            let matches = line[start].load(Relaxed) == key[0];
            likely = std::hint::select_unpredictable(matches, start, likely);
        }
        let slot = &line[likely..][..key.len()];
        is_key(slot[0].load(Acquire), slot, key)
    }

    /// The word at which the search for a key begins, which starts a cache line.
    #[inline(always)]
    fn home(self, hash: u64, key_words: usize) -> usize {
        (hash >> self.shift) as usize & !(key_words.max(WORDS_PER_LINE) - 1)
    }

    /// The empty slot where `key` belongs, or `None` if it is present.
    #[inline(always)]
    fn vacancy(self, key: &[u64], hash: u64) -> Option<&'a [AtomicU64]> {
        let mut start = self.home(hash, key.len());
        loop {
            let slot = &self.words[start..][..key.len()];
            match slot[0].load(Acquire) {
                0 => return Some(slot),
                first if is_key(first, slot, key) => return None,
                _ => start = (start + key.len()) & (self.words.len() - 1),
            }
        }
    }
}

/// Whether `slot`, whose `first` word has been read, holds `key`.
#[inline(always)]
fn is_key(first: u64, slot: &[AtomicU64], key: &[u64]) -> bool {
    let mut difference = first ^ key[0];
    for index in 1..key.len() {
        difference |= slot[index].load(Relaxed) ^ key[index];
    }
    difference == 0
}

/// A set of keys of one length. The default table has no slots, and counts as full.
#[derive(Default)]
pub struct KeyTable {
    filter: Words,
    keys: Words,
    slot_count: usize,
    len: Count,
}

/// The count of keys. It has a cache line of its own, or each insertion would evict the table's other
/// fields from the readers' caches.
type Count = crossbeam::utils::CachePadded<AtomicUsize>;

impl KeyTable {
    /// An empty table with twice the slots.
    pub fn doubled(&self, key_words: usize) -> Result<KeyTable> {
        let slot_count = (2 * self.slot_count).max(FIRST_SLOTS);
        let filter = Words::in_memory(slot_count / SLOTS_PER_FILTER_WORD)?;
        let keys = Words::in_memory(slot_count * key_words)?;
        Ok(KeyTable { filter, keys, slot_count, len: Count::default() })
    }

    pub fn slot_count(&self) -> usize {
        self.slot_count
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.len.load(Relaxed) >= self.slot_count / 4 * 3
    }

    pub fn private_bytes(&self) -> u64 {
        self.filter.private_bytes() + self.keys.private_bytes()
    }

    /// This and [`KeyTable::slots`] may only be used on a table that has slots.
    #[inline(always)]
    pub fn filter(&self) -> BloomFilter<'_> {
        // This check spares each look-up its own bounds check.
        assert!(!self.filter.is_empty());
        BloomFilter { words: &self.filter }
    }

    #[inline(always)]
    pub fn slots(&self) -> Slots<'_> {
        Slots { words: &self.keys, shift: self.keys.len().leading_zeros() + 65 - usize::BITS }
    }

    #[inline(always)]
    pub fn contains(&self, key: &[u64]) -> bool {
        let hash = hash(key);
        self.slot_count > 0 && self.filter().passes(hash) && self.slots().contain(key, hash)
    }

    #[inline(always)]
    pub fn fetch(&self, key: &[u64]) {
        if self.slot_count > 0 {
            self.filter().fetch(hash(key));
            self.slots().fetch(hash(key));
        }
    }

    /// Inserts a key and returns whether it is new. Only one thread at a time may insert, and not into a
    /// full table.
    #[inline(always)]
    pub fn insert(&self, key: &[u64]) -> bool {
        let hash = hash(key);
        let Some(slot) = self.slots().vacancy(key, hash) else { return false };
        slot.iter().zip(key).skip(1).for_each(|(word, &value)| word.store(value, Relaxed));
        slot[0].store(key[0], Release);
        let word = self.filter().word(hash);
        word.store(word.load(Relaxed) | pattern(hash), Relaxed);
        self.len.store(self.len.load(Relaxed) + 1, Relaxed);
        true
    }

    /// Inserts the keys in some of the slots into `other`. A key's slot rises with its hash in
    /// every table, so the slots are read and written in order.
    pub fn copy_to<const KEY_WORDS: usize>(&self, other: &KeyTable, slots: Range<usize>) {
        for slot in &self.keys.as_chunks::<KEY_WORDS>().0[slots] {
            let key: [u64; KEY_WORDS] = std::array::from_fn(|word| slot[word].load(Relaxed));
            if key[0] != 0 {
                other.insert(&key);
            }
        }
    }
}
