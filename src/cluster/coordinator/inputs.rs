//! Writes an order, which lists every stored piece that it may read by its digest.

use super::scheduler::{AssignedTask, Assignment};
use crate::campaign::executor::queue::TaskQueue;
use crate::campaign::task::{Job, SegmentJob, Stage};
use crate::cluster::protocol::{
    BatchItem, Input, JournalOutline, Listed, Order, SegmentItem, Work,
};
use crate::engines::SegmentId;
use crate::error::{Error, Result};
use crate::format::name::Engine;
use crate::store::Catalogue;
use rustc_hash::FxHashMap;

/// An order has the places of this many of the journal's last batches. A worker asks for earlier ones.
const LAST_BATCHES: usize = 32;

/// Returns the order for an assignment, and the segments that its checks take as true. Fails with
/// [`Error::Evicted`] if an input has been evicted.
pub fn order_for(
    Assignment { tasks, .. }: &Assignment,
    epoch: u64,
    queue: &TaskQueue,
    catalogue: &Catalogue,
) -> Result<(Order, Vec<SegmentId>)> {
    let mut inputs = Inputs { catalogue, blocks: FxHashMap::default(), grounds: vec![] };
    let (mut items, mut batches) = (vec![], vec![]);
    for &AssignedTask { id, may_check_own } in tasks {
        let shapes = queue.task(id).shapes;
        match queue.task(id).job {
            Job::Segment(ref job) => {
                inputs.add(job)?;
                items.push(SegmentItem { name: job.segment.name(), shapes, may_check_own });
            }
            Job::CheckBatch(index, digest) => {
                batches.push(BatchItem { index, digest, may_check_own })
            }
            Job::Search(..) | Job::CheckClaims(_) => {}
        }
    }
    let stored = if items.is_empty() { catalogue.batches() } else { &[] };
    let last = stored[stored.len().saturating_sub(LAST_BATCHES)..].iter().map(|batch| batch.place);
    let journal = JournalOutline { length: stored.len() as u32, last: last.collect() };
    let work = match &queue.task(tasks[0].id).job {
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
    blocks: FxHashMap<(Engine, Vec<u32>), Input>,
    /// The segments that the checks take as true. Each must be verified for a verdict to count.
    grounds: Vec<SegmentId>,
}

impl Inputs<'_> {
    fn add(&mut self, job: &SegmentJob) -> Result<()> {
        for input in job.inputs() {
            // Earlier segments and a child's period are read only in part, so they are not fetched ahead.
            let is_recent = input.core != job.segment.core || input.index + 1 >= job.segment.index;
            self.list(&input, is_recent)?;
            self.grounds
                .extend((job.stage == Stage::Check && input != job.segment).then_some(input));
        }
        Ok(())
    }

    fn list(&mut self, input: &SegmentId, is_recent: bool) -> Result<()> {
        let (engine, core) = input.block();
        let block = self.catalogue.block(engine, core).filter(|it| it.found.covers(input.index));
        let block =
            block.ok_or_else(|| Error::Internal(format!("the store has no {:?}", input.name())))?;
        let new =
            || Input { core: core.to_vec(), summary: block.summary(block.found), listed: vec![] };
        let listed = &mut self.blocks.entry((engine, core.to_vec())).or_insert_with(new).listed;
        for index in input.holders(block.found.segments, block.found.tail) {
            let place = block
                .segment(index)
                .and_then(|it| it.place)
                .ok_or_else(|| block.name_of(index).evicted())?;
            let is_needed = is_recent && index == input.index;
            match listed.binary_search_by_key(&index, |listed| listed.index) {
                Ok(at) => listed[at].is_needed |= is_needed,
                Err(at) => listed.insert(at, Listed { index, place, is_needed }),
            }
        }
        Ok(())
    }
}
