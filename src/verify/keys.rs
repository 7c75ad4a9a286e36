//! A set of finite positions, by exact keys of about a byte for each residue class.

use crate::format::varint;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;

/// Writes the key of a semigroup: its multiplicity m, then the m − 1 steps between the members of
/// its Apéry set, ascending from 0. No key is the start of another.
pub fn write_key(key: &mut Vec<u8>, multiplicity: u32, apery_set: impl Iterator<Item = u32>) {
    key.clear();
    varint::write(key, multiplicity);
    let mut previous = 0;
    for n in apery_set.skip(1) {
        varint::write(key, n - previous);
        previous = n;
    }
}

/// The keys in the order of arrival, and a hash table of where each one starts.
#[derive(Default)]
pub struct KeySet {
    keys: Vec<u8>,
    count: usize,
    /// 0 if free. Otherwise 1 + the key's start, and above that some bits of its hash, which only
    /// save looking at keys that differ.
    slots: Vec<u64>,
}

const START: u64 = (1 << 44) - 1;

impl KeySet {
    /// Where `key` starts. An earlier key starts earlier.
    pub fn find(&self, key: &[u8]) -> Option<usize> {
        let hash = FxBuildHasher.hash_one(key);
        let taken = probes(hash, self.slots.len()).map(|slot| self.slots[slot]);
        let alike = taken.take_while(|&slot| slot != 0).filter(|slot| (slot ^ hash) & !START == 0);
        alike.map(|slot| (slot & START) as usize - 1).find(|&at| self.keys[at..].starts_with(key))
    }

    /// Where the next key will start.
    pub fn end(&self) -> usize {
        self.keys.len()
    }

    pub fn insert(&mut self, key: &[u8]) {
        if self.find(key).is_some() {
            return;
        }
        self.count += 1;
        if slots_for(self.count) > self.slots.len() {
            // The old table goes first, so that there are never two.
            self.slots = vec![];
            self.slots = vec![0; slots_for(self.count)];
            split(&self.keys).for_each(|(start, key)| place(&mut self.slots, start, key));
        }
        place(&mut self.slots, self.keys.len(), key);
        self.keys.extend(key);
    }

    pub fn insert_all(&mut self, other: &KeySet) {
        split(&other.keys).for_each(|(_, key)| self.insert(key));
    }

    /// The most memory that the union with `other` takes.
    pub fn bytes_with(&self, other: &KeySet) -> u64 {
        (self.keys.len() + other.keys.len() + 8 * slots_for(self.count + other.count)) as u64
    }
}

fn slots_for(count: usize) -> usize {
    (count + count / 3 + 1).next_power_of_two()
}

fn probes(hash: u64, slots: usize) -> impl Iterator<Item = usize> {
    (0..slots).map(move |step| (hash as usize).wrapping_add(step) & (slots - 1))
}

fn place(slots: &mut [u64], start: usize, key: &[u8]) {
    let hash = FxBuildHasher.hash_one(key);
    if let Some(free) = probes(hash, slots.len()).find(|&slot| slots[slot] == 0) {
        slots[free] = hash & !START | (start as u64 + 1);
    }
}

/// Each key with its start.
fn split(keys: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let mut rest = keys;
    std::iter::from_fn(move || {
        let start = keys.len() - rest.len();
        for _ in 1..varint::read(&mut rest).ok()? {
            varint::read(&mut rest).ok()?;
        }
        Some((start, &keys[start..keys.len() - rest.len()]))
    })
}
