//! Which workers are likely to hold which segments, by the orders that they were given.

use lru::LruCache;
use rustc_hash::FxBuildHasher;

/// How many segments are tracked. Those that were assigned longest ago are forgotten first.
const SEGMENTS_HELD: usize = 1 << 17;

/// A hash of a segment's name. A collision can only send a task to a worker that has more to fetch.
pub type SegmentTag = u64;

/// A segment that a task reads. Its count of shapes stands for its size.
pub struct SegmentRead {
    pub tag: SegmentTag,
    pub shapes: u64,
}

/// The workers that probably hold each segment. A worker is named by its index in the scheduler's list.
pub struct Holdings(LruCache<SegmentTag, Vec<usize>, FxBuildHasher>);

impl Default for Holdings {
    fn default() -> Self {
        Holdings(LruCache::unbounded_with_hasher(FxBuildHasher))
    }
}

impl Holdings {
    pub fn add(&mut self, worker: usize, tags: impl Iterator<Item = SegmentTag>) {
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

    /// For each worker, the total shapes of those `reads` that it would have to fetch.
    pub fn lacks(&self, reads: &[SegmentRead], workers: usize) -> Vec<u64> {
        let mut lacks = vec![reads.iter().map(|read| read.shapes).sum(); workers];
        for SegmentRead { tag, shapes } in reads {
            self.0.peek(tag).into_iter().flatten().for_each(|&holder| lacks[holder] -= shapes);
        }
        lacks
    }

    /// Follows a change in the list of workers. `new_indexes` maps each old index to the new, or to `None` if
    /// that worker has gone.
    pub fn renumber(&mut self, new_indexes: &[Option<usize>]) {
        for (_, holders) in &mut self.0 {
            *holders = Vec::from_iter(holders.iter().filter_map(|&holder| new_indexes[holder]));
        }
    }
}
