//! A set of byte strings, compared exactly, in little more memory than they take.

use crate::format::varint;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;

/// The keys in the order of arrival, each after its length, and a hash table of where each starts.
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
        alike.map(|slot| (slot & START) as usize - 1).find(|&at| key_at(&self.keys, at).0 == key)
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
        varint::write(&mut self.keys, key.len() as u32);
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

/// The key that starts at `start`, and where the next one does.
fn key_at(keys: &[u8], start: usize) -> (&[u8], usize) {
    let mut rest = &keys[start..];
    let length = varint::read(&mut rest).expect("each key is stored after its length") as usize;
    (&rest[..length], keys.len() - rest.len() + length)
}

/// Each key with its start.
fn split(keys: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let start = next;
        let (key, end) = (start < keys.len()).then(|| key_at(keys, start))?;
        next = end;
        Some((start, key))
    })
}
