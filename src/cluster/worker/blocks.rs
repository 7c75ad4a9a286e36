//! Builds and checks the segments of an order, from exactly the pieces that it lists.

use super::orders::Computed;
use super::storage::OrderStorage;
use super::supply::OrderContext;
use super::{Epoch, Worker};
use crate::campaign::executor::engines::Engines;
use crate::campaign::task::{Job, SegmentJob, Stage};
use crate::cluster::protocol::{Input, Item, Journal, Listed, TaskResult};
use crate::error::{Error, Result};
use crate::format::Digest;
use crate::pool::Pool;
use crate::position::Semigroup;
use futures_util::future::try_join_all;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// The engines start afresh after this many segments, which bounds the record of their digests.
const MOST_SEGMENTS_SEEN: usize = 1 << 20;

/// Both engines remember segments by half and index. So each pair of engines serves only orders
/// that agree on the digest of every segment that it has seen.
pub struct BlockEngines {
    engines: Engines,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    digests: FxHashMap<Vec<u32>, FxHashMap<u32, Digest>>,
    count: usize,
    has_conflict: bool,
}

impl Seen {
    /// False if these engines must not be used any more.
    fn admit(&mut self, half: &[u32], index: u32, digest: Digest) -> bool {
        if !self.digests.contains_key(half) {
            self.digests.insert(half.to_vec(), FxHashMap::default());
        }
        let earlier = self.digests.get_mut(half).and_then(|digests| digests.insert(index, digest));
        self.count += usize::from(earlier.is_none());
        self.has_conflict |= earlier.is_some_and(|earlier| earlier != digest);
        !self.has_conflict
    }
}

impl BlockEngines {
    pub fn new(pool: &Arc<Pool>) -> Self {
        BlockEngines { engines: Engines::new(pool), seen: Mutex::default() }
    }

    fn admit(&self, inputs: &[Input]) -> bool {
        let mut seen = self.seen.lock();
        seen.count < MOST_SEGMENTS_SEEN
            && !seen.has_conflict
            && listed(inputs)
                .all(|(half, listed)| seen.admit(half, listed.index, listed.place.digest))
    }
}

fn listed(inputs: &[Input]) -> impl Iterator<Item = (&[u32], &Listed)> {
    inputs.iter().flat_map(|input| input.listed.iter().map(|listed| (&input.half[..], listed)))
}

fn engines_for(
    current: &Mutex<Arc<BlockEngines>>,
    pool: &Arc<Pool>,
    inputs: &[Input],
) -> Arc<BlockEngines> {
    let mut engines = current.lock();
    if !engines.admit(inputs) {
        *engines = Arc::new(BlockEngines::new(pool));
        engines.admit(inputs);
    }
    engines.clone()
}

/// Fetches ahead what the order is sure to read, and then takes each item through `stage`.
pub async fn run(
    worker: &Arc<Worker>,
    epoch: &Arc<Epoch>,
    stage: Stage,
    items: Vec<Item>,
    inputs: Vec<Input>,
    context: &OrderContext,
) -> Result<Computed> {
    let (blocks, supply) = (engines_for(&epoch.blocks, &worker.memory, &inputs), &worker.supply);
    let (mut room, mut fetches) = (supply.capacity / 2, vec![]);
    for (half, Listed { index, place, is_needed }) in listed(&inputs) {
        if *is_needed && !supply.holds(&place.digest) && u64::from(place.length) <= room {
            room -= u64::from(place.length);
            fetches.push(supply.segment(half, *index, *place, &context.stop));
        }
    }
    try_join_all(fetches).await?;
    let (context, epoch) = (context.clone(), epoch.clone());
    let work = move |worker: &Worker| {
        let storage = OrderStorage::new(worker, &context, &epoch, &inputs, Journal::default());
        let mut results = vec![];
        for Item { half: generators, index, shapes, may_check_own } in items {
            let half = Semigroup::generated_by(generators.iter().copied());
            let half = half.ok_or_else(|| Error::Internal(format!("{generators:?} is no half")))?;
            if stage == Stage::Check
                && !may_check_own
                && worker.has_made(&storage.listed(&generators, index)?.place.digest)
            {
                results.push(TaskResult::Own);
                continue;
            }
            let job = Job::Segment(SegmentJob { stage, half, index });
            let result = worker.run(&blocks.engines, &job, &storage, &context)?;
            if let TaskResult::Built(blob) = &result {
                blocks.seen.lock().admit(&generators, index, blob.digest);
                worker.observer.found_block(if index == 0 { shapes } else { 0 });
            }
            results.push(result);
        }
        Ok((results, storage.built.into_inner()))
    };
    worker.compute(1, work).await
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::segment::Tail;
    use crate::store::record::Place;

    fn input(half: &[u32], digest: u8) -> Input {
        let place = Place { pack: 0, offset: 0, length: 0, digest: [digest; 32] };
        let listed = vec![Listed { index: 0, place, is_needed: true }];
        Input {
            half: half.to_vec(),
            segments: 1,
            shapes: 1,
            winning_rows: vec![],
            tail: Tail::Open,
            listed,
        }
    }

    #[test]
    fn engines_that_saw_other_bytes_for_a_segment_are_not_used_again() {
        let pool = &Pool::new(32 << 20);
        let current = Mutex::new(Arc::new(BlockEngines::new(pool)));
        let first = engines_for(&current, pool, &[input(&[2, 3], 1)]);
        let agreeing = engines_for(&current, pool, &[input(&[2, 5], 2), input(&[2, 3], 1)]);
        let differing = engines_for(&current, pool, &[input(&[2, 3], 3)]);
        let back = engines_for(&current, pool, &[input(&[2, 3], 1)]);
        assert!(Arc::ptr_eq(&first, &agreeing));
        assert!(!Arc::ptr_eq(&first, &differing) && !Arc::ptr_eq(&differing, &back));
    }
}
