//! A set of byte strings, compared exactly, which moves to files as it outgrows its memory.

use crate::error::{Error, Result};
use crate::spill::{Array, Room};
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;
use std::hint::black_box;

/// The keys in the order of arrival, each after its length, and a hash table of where each starts.
/// A call that fails leaves the set as it was.
#[derive(Default)]
pub struct KeySet {
    room: Room,
    keys: Array<u8>,
    end: usize,
    count: usize,
    /// The hash table. A free slot is 0. Any other holds 1 + a key's start in its low bits, and above that
    /// some bits of the key's hash, which only save comparing keys that differ.
    slots: Array<u64>,
}

/// The bits of a slot that hold 1 + a key's start.
const START_MASK: u64 = (1 << 44) - 1;
const LENGTH_BYTES: usize = size_of::<u16>();

impl KeySet {
    pub fn new(room: Room) -> Self {
        KeySet { room, ..KeySet::default() }
    }

    /// The offset at which `key` starts, if it is in the set. A key that was inserted earlier starts earlier.
    pub fn find(&self, key: &[u8]) -> Option<usize> {
        self.starts_alike(hash(key)).find(|&at| key_at(&self.keys, at).0 == key)
    }

    /// The starts of the keys that may have this hash, judging by the bits of it that their slots hold.
    fn starts_alike(&self, hash: u64) -> impl Iterator<Item = usize> {
        let slots = &self.slots[..];
        let taken = probes(hash, slots.len()).map(|slot| slots[slot]).take_while(|&slot| slot != 0);
        taken
            .filter(move |slot| (slot ^ hash) & !START_MASK == 0)
            .map(|slot| (slot & START_MASK) as usize - 1)
    }

    /// Brings the first slot for each hash into the processor's cache, all at once.
    fn touch_slots(&self, hashes: impl Iterator<Item = u64>) {
        let slots = &self.slots[..];
        let homes = hashes.filter_map(|hash| probes(hash, slots.len()).next());
        black_box(homes.fold(0, |all, slot| all ^ slots[slot]));
    }

    /// Replaces each hash with a guess at where its key starts, for [`KeySet::contains`]. A wrong guess is
    /// the start of some other key, or 0. The hashes are handled together so that the waits for memory
    /// overlap.
    pub fn guess_starts(&self, hashes: &mut [u64]) {
        let keys = &self.keys[..];
        self.touch_slots(hashes.iter().copied());
        hashes.iter_mut().for_each(|at| *at = self.starts_alike(*at).next().unwrap_or(0) as u64);
        black_box(hashes.iter().fold(0, |all, &at| all ^ keys.get(at as usize).unwrap_or(&0)));
    }

    /// Whether `key` is in the set. That is quickest if `guess`, from `guess_starts`, is its start.
    pub fn contains(&self, key: &[u8], guess: u64) -> bool {
        self.count > 0 && key_at(&self.keys, guess as usize).0 == key || self.find(key).is_some()
    }

    /// Where the next key will start.
    pub fn end(&self) -> usize {
        self.end
    }

    /// The bytes that the keys and the slots take, in memory or in files.
    pub fn bytes(&self) -> u64 {
        (self.end + size_of_val(&self.slots[..])) as u64
    }

    pub fn insert(&mut self, key: &[u8]) -> Result<()> {
        self.reserve(1, LENGTH_BYTES + key.len())?;
        self.insert_reserved(key);
        Ok(())
    }

    pub fn insert_all(&mut self, other: &KeySet) -> Result<()> {
        self.reserve(other.count, other.end)?;
        let keys = Vec::from_iter(keys_with_starts(&other.keys[..other.end]).map(|(_, key)| key));
        for group in keys.chunks(64) {
            self.touch_slots(group.iter().map(|key| hash(key)));
            group.iter().for_each(|key| self.insert_reserved(key));
        }
        Ok(())
    }

    fn insert_reserved(&mut self, key: &[u8]) {
        if self.find(key).is_some() {
            return;
        }
        let length = u16::try_from(key.len()).expect("the limit on multiplicity keeps keys short");
        let (head, rest) = self.keys[self.end..].split_at_mut(LENGTH_BYTES);
        head.copy_from_slice(&length.to_le_bytes());
        rest[..key.len()].copy_from_slice(key);
        fill_slot(&mut self.slots, self.end, key);
        self.end += LENGTH_BYTES + key.len();
        self.count += 1;
    }

    /// Makes room for `count` more keys that take `bytes` in all. When memory runs short the keys move to a
    /// file before the slots do, since keys are written in order and slots at random.
    fn reserve(&mut self, count: usize, bytes: usize) -> Result<()> {
        let (count, end) = (self.count + count, self.end + bytes);
        if end as u64 > START_MASK {
            return Err(Error::TooLarge("the finite P-positions take more than 16 TiB".into()));
        }
        let slots = (count + count / 3 + 1).next_power_of_two().max(self.slots.len());
        let slot_bytes = (slots * size_of::<u64>()) as u64;
        let for_keys = self.room.memory.saturating_sub(slot_bytes);
        if end > self.keys.len() || self.keys.private_bytes() > for_keys {
            let mut keys = self.room.zeros(self.keys.len().max(2 * end), slot_bytes)?;
            self.keys.read_in_order(|old| keys[..self.end].copy_from_slice(&old[..self.end]));
            self.keys = keys;
        }
        if slots > self.slots.len() {
            // Zeros take no memory until they are written, and by then the old table has gone.
            self.slots = self.room.zeros(slots, 0)?;
            let KeySet { keys, end, slots, .. } = self;
            keys.read_in_order(|keys| {
                keys_with_starts(&keys[..*end])
                    .for_each(|(start, key)| fill_slot(slots, start, key))
            });
        }
        Ok(())
    }
}

pub fn hash(key: &[u8]) -> u64 {
    FxBuildHasher.hash_one(key)
}

fn probes(hash: u64, slots: usize) -> impl Iterator<Item = usize> {
    (0..slots).map(move |step| (hash as usize).wrapping_add(step) & (slots - 1))
}

fn fill_slot(slots: &mut [u64], start: usize, key: &[u8]) {
    let hash = hash(key);
    if let Some(free) = probes(hash, slots.len()).find(|&slot| slots[slot] == 0) {
        slots[free] = hash & !START_MASK | (start as u64 + 1);
    }
}

/// The key that starts at `start`, and where the next one does.
fn key_at(keys: &[u8], start: usize) -> (&[u8], usize) {
    let length = usize::from(u16::from_le_bytes([keys[start], keys[start + 1]]));
    let end = start + LENGTH_BYTES + length;
    (&keys[end - length..end], end)
}

/// The start and the bytes of each key, in the order of arrival.
fn keys_with_starts(keys: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let start = next;
        let (key, end) = (start < keys.len()).then(|| key_at(keys, start))?;
        next = end;
        Some((start, key))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashMap;

    fn random_key(random: &mut fastrand::Rng) -> Vec<u8> {
        let length = if random.u8(..50) == 0 { random.usize(250..300) } else { random.usize(..9) };
        (0..length).map(|_| random.u8(..3)).collect()
    }

    #[test]
    fn the_set_is_the_same_in_memory_and_in_files() {
        let mut homes = vec![];
        for memory in [0, 10_000, 70_000, u64::MAX] {
            let mut set =
                KeySet::new(Room { memory, directory: std::env::temp_dir(), ..Room::default() });
            let (mut random, mut starts) = (fastrand::Rng::with_seed(5), HashMap::new());
            for _ in 0..8000 {
                let key = random_key(&mut random);
                assert_eq!(set.find(&key), starts.get(&key).copied());
                starts.entry(key.clone()).or_insert(set.end());
                set.insert(&key).unwrap();
                assert!(set.keys.private_bytes() + set.slots.private_bytes() <= memory);
            }
            assert!(starts.iter().all(|(key, &start)| set.find(key) == Some(start)));
            homes.push((set.slots.private_bytes() > 0, set.keys.private_bytes() > 0));
        }
        assert_eq!(homes, [(false, false), (false, false), (true, false), (true, true)]);
    }

    #[test]
    fn a_set_with_no_room_for_a_file_stays_as_it_was() {
        let no_directory = tempfile::NamedTempFile::new().unwrap();
        for memory in (100..3000).step_by(100) {
            let mut set = KeySet::new(Room {
                memory,
                directory: no_directory.path().into(),
                ..Room::default()
            });
            let pair = |n: u32| {
                let mut pair = KeySet::default();
                [2 * n, 2 * n + 1].iter().for_each(|n| pair.insert(&n.to_le_bytes()).unwrap());
                pair
            };
            let taken = (0..1000).position(|n| set.insert_all(&pair(n)).is_err()).unwrap() as u32;
            assert!(taken > 0);
            for n in 0..2 * taken + 2 {
                assert_eq!(set.find(&n.to_le_bytes()).is_some(), n < 2 * taken);
            }
        }
    }
}
