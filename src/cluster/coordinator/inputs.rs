//! Writes an order, which lists every stored piece that it may read by its digest.

use super::scheduler::Assignment;
use crate::campaign::executor::queue::TaskQueue;
use crate::campaign::task::{Job, SegmentJob, Stage};
use crate::cluster::protocol::{BatchItem, Input, Item, Journal, Listed, Order, Work};
use crate::error::{Error, Result};
use crate::format::Digest;
use crate::format::segment::{Tail, segment_of_row};
use crate::store::Catalogue;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The places of so many batches go with an order. A worker asks for earlier ones.
const LAST_BATCHES: usize = 32;

/// The order, and the pieces that its checks take as true.
pub fn order_for(
    Assignment { tasks, .. }: &Assignment,
    epoch: u64,
    queue: &TaskQueue,
    catalogue: &Catalogue,
) -> Result<(Order, Vec<Digest>)> {
    let mut inputs = Inputs { catalogue, blocks: FxHashMap::default(), grounds: vec![] };
    let (mut items, mut batches) = (vec![], vec![]);
    for &(id, may_check_own) in tasks {
        let shapes = queue.task(id).shapes;
        match queue.task(id).job {
            Job::Segment(ref job @ SegmentJob { ref half, index, .. }) => {
                inputs.add(job)?;
                items.push(Item { half: half.generators().to_vec(), index, shapes, may_check_own });
            }
            Job::CheckBatch(index, digest) => {
                batches.push(BatchItem { index, digest, may_check_own })
            }
            Job::Search(..) | Job::CheckClaims(_) => {}
        }
    }
    let stored = if items.is_empty() { catalogue.batches() } else { &[] };
    let last = stored[stored.len().saturating_sub(LAST_BATCHES)..].iter().map(|batch| batch.place);
    let journal = Journal { length: stored.len() as u32, last: last.collect() };
    let work = match &queue.task(tasks[0].0).job {
        Job::Segment(job) if job.stage == Stage::Build => Work::Build(items),
        Job::Segment(_) => Work::Check(items),
        Job::Search(at, limit) => Work::Search(at.generators().to_vec(), limit.as_secs_f64()),
        Job::CheckBatch(..) | Job::CheckClaims(_) => Work::CheckJournal(batches),
    };
    let (grounds, inputs) = (inputs.grounds, inputs.blocks.into_values().collect());
    Ok((Order { epoch, work, inputs, journal }, grounds))
}

struct Inputs<'a> {
    catalogue: &'a Catalogue,
    blocks: FxHashMap<Vec<u32>, Input>,
    /// The pieces that the checks take as true. Each must be verified for a verdict to count.
    grounds: Vec<Digest>,
}

impl Inputs<'_> {
    fn add(&mut self, SegmentJob { stage, half, index }: &SegmentJob) -> Result<()> {
        let (own, index) = (half.generators(), *index);
        // All but the segment before are read only to find or check a period.
        self.list(own, 0..index, false)?;
        self.list(own, index.saturating_sub(1)..index, true)?;
        if *stage == Stage::Check {
            self.list(own, index..index + 1, true)?;
            self.rest_on(own, 0..index)?;
        }
        for gap in half.gaps() {
            let child = half.adjoin(gap);
            let child = child.generators();
            let found = &self.catalogue.block(child).ok_or_else(|| lacks(child, index))?.found;
            let (read, is_needed) = match found.tail {
                _ if index < found.segments => (index..index + 1, true),
                Tail::Periodic { preperiod, .. } => {
                    (segment_of_row(preperiod)..found.segments, false)
                }
                Tail::Dead { .. } => (0..0, false),
                Tail::Open => return Err(lacks(child, index)),
            };
            self.list(child, read, is_needed)?;
            if *stage == Stage::Check {
                self.rest_on(child, 0..found.segments.min(index + 1))?;
            }
        }
        Ok(())
    }

    fn list(&mut self, half: &[u32], indexes: Range<u32>, is_needed: bool) -> Result<()> {
        // A block that is not begun has the default summary, which need not be sent.
        let Some(block) = self.catalogue.block(half) else { return Ok(()) };
        let input = |half: &Vec<u32>| Input {
            half: half.clone(),
            summary: block.summary(block.found),
            listed: vec![],
        };
        let listed = &mut self.blocks.entry(half.to_vec()).or_insert_with_key(input).listed;
        for index in indexes {
            let place = block.segment(index).ok_or_else(|| lacks(half, index))?.place;
            match listed.binary_search_by_key(&index, |listed| listed.index) {
                Ok(at) => listed[at].is_needed |= is_needed,
                Err(at) => listed.insert(at, Listed { index, place, is_needed }),
            }
        }
        Ok(())
    }

    /// A mark covers all that its segment rests on, so the last of a run of segments stands for all.
    fn rest_on(&mut self, half: &[u32], indexes: Range<u32>) -> Result<()> {
        if let Some(index) = indexes.last() {
            let digest = self.catalogue.block(half).and_then(|block| block.digest(index));
            self.grounds.push(digest.ok_or_else(|| lacks(half, index))?);
        }
        Ok(())
    }
}

fn lacks(half: &[u32], index: u32) -> Error {
    Error::Internal(format!("the store has no segment {index} of the half {half:?}"))
}
