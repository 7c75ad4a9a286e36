//! Builds and checks the segments of an order, from exactly the pieces that it lists.

use super::orders::Done;
use super::supply::Errand;
use super::{Epoch, Worker};
use crate::campaign::Shares;
use crate::cluster::frames::Frame;
use crate::cluster::protocol::{Input, Item, Listed, Outcome};
use crate::error::{Error, Result};
use crate::format::Digest;
use crate::format::segment::{BlockSummary, Segment, SegmentSource};
use crate::position::Semigroup;
use crate::tablebase::Tablebase;
use crate::verify::BlockChecker;
use futures_util::future::try_join_all;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// The engines start afresh after this many segments, which bounds the record of their digests.
const MOST_SEGMENTS_SEEN: usize = 1 << 20;

/// Both engines remember segments by half and index. So each pair of engines serves only orders
/// that agree on the digest of every segment that it has seen.
pub struct Engines {
    tablebase: Tablebase,
    checker: BlockChecker,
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

impl Engines {
    pub fn new(shares: Shares) -> Self {
        let (tablebase, checker) =
            (Tablebase::new(shares.tablebase), BlockChecker::new(shares.block_checker));
        Engines { tablebase, checker, seen: Mutex::default() }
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

fn engines_for(current: &Mutex<Arc<Engines>>, shares: Shares, inputs: &[Input]) -> Arc<Engines> {
    let mut engines = current.lock();
    if !engines.admit(inputs) {
        *engines = Arc::new(Engines::new(shares));
        engines.admit(inputs);
    }
    engines.clone()
}

/// The blocks as an order lists them.
struct Source<'a> {
    worker: &'a Worker,
    errand: &'a Errand,
    inputs: FxHashMap<&'a [u32], &'a Input>,
}

impl Source<'_> {
    fn listed(&self, half: &[u32], index: u32) -> Result<&Listed> {
        let listed =
            self.inputs.get(half).and_then(|input| input.listed.iter().find(|l| l.index == index));
        listed.ok_or_else(|| {
            Error::Input(format!("the order lists no segment {index} of the half {half:?}"))
        })
    }
}

impl SegmentSource for Source<'_> {
    fn summary(&self, half: &[u32]) -> BlockSummary {
        let summary = |&&Input { segments, shapes, ref winning_rows, tail, .. }: &&Input| {
            BlockSummary { segments, shapes, winning_rows: winning_rows.clone(), tail }
        };
        self.inputs.get(half).map(summary).unwrap_or_default()
    }

    fn segment(&self, half: &[u32], index: u32) -> Result<Segment> {
        let (place, Errand { network, stop }) = (self.listed(half, index)?.place, self.errand);
        let frame = network.block_on(self.worker.supply.segment(half, index, place, stop))?;
        frame.segment().ok_or_else(|| Error::Input("a listed piece is no segment".into()))
    }
}

/// Fetches ahead what the order is sure to read, and then has `task` done for each item.
async fn each_item(
    worker: &Arc<Worker>,
    epoch: &Epoch,
    (items, inputs): (Vec<Item>, Vec<Input>),
    errand: &Errand,
    task: fn(&Engines, &Source<'_>, &Item, &mut Vec<Frame>) -> Result<Outcome>,
) -> Result<Done> {
    let (engines, supply) = (engines_for(&epoch.blocks, epoch.shares, &inputs), &worker.supply);
    let (mut room, mut fetches) = (supply.capacity / 2, vec![]);
    for (half, Listed { index, place, is_needed }) in listed(&inputs) {
        if *is_needed && !supply.holds(&place.digest) && u64::from(place.length) <= room {
            room -= u64::from(place.length);
            fetches.push(supply.segment(half, *index, *place, &errand.stop));
        }
    }
    try_join_all(fetches).await?;
    let errand = errand.clone();
    let work = move |worker: &Worker| {
        let inputs = inputs.iter().map(|input| (&input.half[..], input)).collect();
        let source = Source { worker, errand: &errand, inputs };
        let (mut outcomes, mut frames) = (vec![], vec![]);
        for item in &items {
            errand.stop.check()?;
            let outcome = task(&engines, &source, item, &mut frames);
            outcomes.push(outcome.or_else(|error| worker.failure(error, &errand))?);
            worker.observer.advance(item.shapes);
        }
        Ok((outcomes, frames))
    };
    worker.compute(work).await
}

pub async fn build(
    worker: &Arc<Worker>,
    epoch: &Epoch,
    items: Vec<Item>,
    inputs: Vec<Input>,
    errand: &Errand,
) -> Result<Done> {
    each_item(worker, epoch, (items, inputs), errand, build_one).await
}

pub async fn check(
    worker: &Arc<Worker>,
    epoch: &Epoch,
    items: Vec<Item>,
    inputs: Vec<Input>,
    errand: &Errand,
) -> Result<Done> {
    each_item(worker, epoch, (items, inputs), errand, check_one).await
}

fn build_one(
    engines: &Engines,
    source: &Source<'_>,
    item: &Item,
    frames: &mut Vec<Frame>,
) -> Result<Outcome> {
    let half = Semigroup::generated_by(item.half.iter().copied());
    let half = half.ok_or_else(|| Error::Input(format!("{:?} is no half", item.half)))?;
    let frame = Frame::of_segment(engines.tablebase.build(
        source,
        &half,
        item.index,
        &source.errand.stop,
    )?)?;
    let blob = frame.blob();
    engines.seen.lock().admit(&item.half, item.index, blob.digest);
    source.worker.note_made(blob.digest);
    source.worker.supply.keep(&frame);
    frames.push(frame);
    Ok(Outcome::Built(blob))
}

fn check_one(
    engines: &Engines,
    source: &Source<'_>,
    item: &Item,
    _: &mut Vec<Frame>,
) -> Result<Outcome> {
    if !item.may_check_own
        && source.worker.has_made(&source.listed(&item.half, item.index)?.place.digest)
    {
        return Ok(Outcome::Own);
    }
    match engines.checker.check(source, &item.half, item.index, &source.errand.stop) {
        Err(Error::Rejected(reason)) => Ok(Outcome::Rejected(reason)),
        checked => checked.map(|()| Outcome::Accepted),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::campaign::Settings;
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
        let shares = Shares::of(32 << 20, Settings::default(), true);
        let current = Mutex::new(Arc::new(Engines::new(shares)));
        let first = engines_for(&current, shares, &[input(&[2, 3], 1)]);
        let agreeing = engines_for(&current, shares, &[input(&[2, 5], 2), input(&[2, 3], 1)]);
        let differing = engines_for(&current, shares, &[input(&[2, 3], 3)]);
        let back = engines_for(&current, shares, &[input(&[2, 3], 1)]);
        assert!(Arc::ptr_eq(&first, &agreeing));
        assert!(!Arc::ptr_eq(&first, &differing) && !Arc::ptr_eq(&differing, &back));
    }
}
