//! Which blocks are about to be read, or were read lately. Eviction spares those.

use crate::format::name::Engine;
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::collections::hash_map::Entry;
use std::hash::BuildHasher;
use std::sync::Arc;

/// A hash of a block's name. A collision can only keep a block in the cache for longer.
type BlockHash = u64;

fn hash_of(engine: Engine, core: &[u32]) -> BlockHash {
    FxBuildHasher.hash_one((engine, core))
}

/// How many holds there are on each block that has any.
#[derive(Debug, Default)]
pub struct Holds(Mutex<FxHashMap<BlockHash, u32>>);

impl Holds {
    pub fn is_held(&self, engine: Engine, core: &[u32]) -> bool {
        self.0.lock().contains_key(&hash_of(engine, core))
    }

    /// Holds these blocks, each named by its engine and core. They need not exist yet.
    pub fn hold<'a>(self: &Arc<Self>, blocks: impl Iterator<Item = (Engine, &'a [u32])>) -> Hold {
        let hashes = Vec::from_iter(blocks.map(|(engine, core)| hash_of(engine, core)));
        let mut counts = self.0.lock();
        hashes.iter().for_each(|&hash| *counts.entry(hash).or_default() += 1);
        Hold { holds: self.clone(), hashes }
    }
}

/// A hold on some blocks. Until it is dropped, they are evicted only if nothing else is left to evict.
#[derive(Debug)]
pub struct Hold {
    holds: Arc<Holds>,
    hashes: Vec<BlockHash>,
}

impl Drop for Hold {
    fn drop(&mut self) {
        let mut counts = self.holds.0.lock();
        for &hash in &self.hashes {
            if let Entry::Occupied(mut count) = counts.entry(hash) {
                *count.get_mut() -= 1;
                if *count.get() == 0 {
                    count.remove();
                }
            }
        }
    }
}

/// When each pack was last used. Time is counted in bytes written, as those are what push packs out.
#[derive(Debug, Default)]
pub struct Recency {
    now: u64,
    last_used: FxHashMap<u32, u64>,
}

impl Recency {
    pub fn note_write(&mut self, pack: u32, bytes: u64) {
        self.now += bytes;
        self.last_used.insert(pack, self.now);
    }

    pub fn note_use(&mut self, pack: u32) {
        self.last_used.entry(pack).and_modify(|last| *last = self.now);
    }

    pub fn forget(&mut self, pack: u32) {
        self.last_used.remove(&pack);
    }

    /// The bytes that have been written since the pack was last used.
    pub fn idle_bytes(&self, pack: u32) -> u64 {
        self.now - self.last_used.get(&pack).copied().unwrap_or(0)
    }
}
