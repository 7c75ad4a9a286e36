//! All that a worker remembers of one state of the coordinator's store.

use crate::campaign::executor::engines::Engines;
use crate::cluster::protocol::{Input, Listed};
use crate::format::Digest;
use crate::format::name::SegmentName;
use crate::pool::Pool;
use crate::store::record::Place;
use crate::store::tables::Tables;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32};

/// The engines start afresh after this many segments, which bounds the record of their digests.
const MOST_SEGMENTS_SEEN: usize = 1 << 20;

pub struct Epoch {
    pub id: u64,
    /// How many batches the journal has, as far as this worker has heard.
    pub journal_length: AtomicU32,
    /// The places of the batches that this worker has heard of, by their indexes.
    pub places: Mutex<FxHashMap<u32, Place>>,
    pub tables: Tables,
    /// Whether the worker has fetched the journal and sealed it into tables in this epoch.
    pub has_caught_up: AtomicBool,
    /// The engines for finite work. A search or a check of the journal locks them, as each takes all the
    /// threads.
    pub finite: Arc<tokio::sync::Mutex<Engines>>,
    blocks: Mutex<Arc<BlockEngines>>,
    pool: Arc<Pool>,
}

/// The engines remember segments by name. So each set of engines serves only orders
/// that agree on the digest of every segment that it has seen.
pub struct BlockEngines {
    pub engines: Engines,
    /// The digest of each segment that these engines have seen, or `None` once they must not be used any more.
    seen: Mutex<Option<Digests>>,
}

type Digests = FxHashMap<SegmentName, Digest>;

impl BlockEngines {
    fn new(pool: &Arc<Pool>) -> Arc<Self> {
        Arc::new(BlockEngines {
            engines: Engines::new(pool),
            seen: Some(FxHashMap::default()).into(),
        })
    }

    /// Notes a segment's digest. Returns false if these engines have ever seen two digests for one segment, and
    /// so must not be used any more.
    pub fn admit(&self, name: SegmentName, digest: Digest) -> bool {
        let mut seen = self.seen.lock();
        seen.take_if(|seen| *seen.entry(name).or_insert(digest) != digest);
        seen.is_some()
    }
}

pub fn listed(inputs: &[Input]) -> impl Iterator<Item = (SegmentName, &Listed)> {
    inputs.iter().flat_map(|input| {
        let (engine, core) = input.block();
        input.listed.iter().map(move |it| (SegmentName::new(engine, core, it.index), it))
    })
}

impl Epoch {
    pub fn new(id: u64, pool: &Arc<Pool>, tables: Tables) -> Self {
        let (finite, blocks) =
            (Arc::new(Engines::new(pool).into()), BlockEngines::new(pool).into());
        let ((journal_length, places, has_caught_up), pool) = (Default::default(), pool.clone());
        Epoch { id, journal_length, places, tables, has_caught_up, finite, blocks, pool }
    }

    /// Engines that may serve an order with these inputs: the present ones if they can, or else new ones.
    pub fn engines_for(&self, inputs: &[Input]) -> Arc<BlockEngines> {
        let admits = |engines: &BlockEngines| {
            listed(inputs).all(|(name, it)| engines.admit(name, it.place.digest))
        };
        let mut engines = self.blocks.lock();
        let has_room =
            engines.seen.lock().as_ref().is_some_and(|seen| seen.len() < MOST_SEGMENTS_SEEN);
        if !has_room || !admits(&engines) {
            *engines = BlockEngines::new(&self.pool);
            admits(&engines);
        }
        engines.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::disk::DiskBudget;
    use crate::format::name::Engine;
    use crate::format::segment::BlockSummary;
    use crate::store::Role;

    fn input(half: &[u32], digest: u8) -> Input {
        let place = Place { pack: 0, offset: 0, length: 0, digest: [digest; 32] };
        let listed = vec![Listed { index: 0, place, is_needed: true }];
        Input { core: half.to_vec(), summary: BlockSummary::empty(Engine::Gcd2), listed }
    }

    #[test]
    fn engines_that_saw_other_bytes_for_a_segment_are_not_used_again() {
        let tables = Tables::open(None, Role::Reader, DiskBudget::new(None));
        let epoch = Epoch::new(0, &Pool::new(32 << 20), tables);
        let first = epoch.engines_for(&[input(&[2, 3], 1)]);
        let agreeing = epoch.engines_for(&[input(&[2, 5], 2), input(&[2, 3], 1)]);
        let differing = epoch.engines_for(&[input(&[2, 3], 3)]);
        let back = epoch.engines_for(&[input(&[2, 3], 1)]);
        assert!(Arc::ptr_eq(&first, &agreeing));
        assert!(!Arc::ptr_eq(&first, &differing) && !Arc::ptr_eq(&differing, &back));
    }
}
