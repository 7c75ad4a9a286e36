//! Which workers are likely to hold which segments, by the orders that they were given.

use lru::LruCache;
use rustc_hash::FxBuildHasher;

/// Workers are taken to hold no more than so many of the segments that were read last.
const SEGMENTS_HELD: usize = 1 << 17;

/// A hash of a half and an index. A collision can only place a task less well.
pub type Tag = u64;

/// Workers go by their places in the scheduler's list.
pub struct Holdings(LruCache<Tag, Vec<usize>, FxBuildHasher>);

impl Default for Holdings {
    fn default() -> Self {
        Holdings(LruCache::unbounded_with_hasher(FxBuildHasher))
    }
}

impl Holdings {
    pub fn add(&mut self, worker: usize, tags: impl Iterator<Item = Tag>) {
        for tag in tags {
            let holders = self.0.get_or_insert_mut(tag, Vec::new);
            if !holders.contains(&worker) {
                holders.push(worker);
            }
        }
        while self.0.len() > SEGMENTS_HELD {
            self.0.pop_lru();
        }
    }

    /// For each worker, the sizes of the `reads` that it would have to fetch.
    pub fn lacks(&self, reads: &[(Tag, u64)], workers: usize) -> Vec<u64> {
        let mut lacks = vec![reads.iter().map(|(_, size)| size).sum(); workers];
        for (tag, size) in reads {
            self.0.peek(tag).into_iter().flatten().for_each(|&holder| lacks[holder] -= size);
        }
        lacks
    }

    /// `places` has the new place of each worker that stays.
    pub fn renumber(&mut self, places: &[Option<usize>]) {
        for (_, holders) in &mut self.0 {
            *holders = Vec::from_iter(holders.iter().filter_map(|&holder| places[holder]));
        }
    }
}
