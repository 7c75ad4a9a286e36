//! The coordinator's store, as far as one order lets a worker see it.

use super::epoch::Epoch;
use super::resources::Worker;
use super::supply::OrderContext;
use crate::campaign::executor::engines::Storage;
use crate::cluster::frames::CheckedFrame;
use crate::cluster::protocol::{FrameName, Input, Listed, Order, Reply, Request, Work};
use crate::error::{Error, Result};
use crate::format::Digest;
use crate::format::journal::Batch;
use crate::format::name::{Engine, SegmentName};
use crate::format::segment::{BlockSummary, Segment, SegmentSource};
use crate::store::record::Place;
use crate::store::tables::{self, LinkedBatch, Tables};
use crate::store::{Added, Store};
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// A digest of a batch's members alone. Unlike its frame's, it does not depend on the batch before it.
pub fn content_digest(batch: &Batch) -> Digest {
    blake3::hash(&batch.packed).into()
}

pub struct OrderStorage {
    pub worker: Arc<Worker>,
    pub context: OrderContext,
    pub epoch: Arc<Epoch>,
    /// The blocks that the order may read, sorted by engine and core.
    pub inputs: Vec<Input>,
    /// The segments built, which go with the report.
    pub built: Mutex<Vec<CheckedFrame>>,
}

impl OrderStorage {
    pub fn new(worker: Arc<Worker>, context: OrderContext, order: Order) -> (Self, Work) {
        let Order { epoch, work, mut inputs, journal } = order;
        let epoch = worker.epoch(epoch);
        inputs.sort_unstable_by(|a, b| a.block().cmp(&b.block()));
        let first = journal.length.saturating_sub(journal.last.len() as u32);
        epoch.places.lock().extend((first..).zip(journal.last));
        epoch.journal_length.fetch_max(journal.length, Relaxed);
        (OrderStorage { worker, context, epoch, inputs, built: Mutex::default() }, work)
    }

    fn input(&self, engine: Engine, core: &[u32]) -> Option<&Input> {
        Some(&self.inputs[self.inputs.binary_search_by_key(&(engine, core), Input::block).ok()?])
    }

    pub fn listed(&self, name: &SegmentName) -> Result<&Listed> {
        let input = self.input(name.engine, &name.core);
        let listed = input.and_then(|input| input.listed.iter().find(|it| it.index == name.index));
        listed.ok_or_else(|| Error::Internal(format!("the order does not list {name:?}")))
    }

    fn known_place(&self, index: u32) -> Option<Place> {
        self.epoch.places.lock().get(&index).copied()
    }
}

impl SegmentSource for OrderStorage {
    fn summary(&self, engine: Engine, core: &[u32]) -> BlockSummary {
        self.input(engine, core).map_or(BlockSummary::empty(engine), |input| input.summary.clone())
    }

    fn segment(&self, engine: Engine, core: &[u32], index: u32) -> Result<Segment> {
        let name = SegmentName::new(engine, core, index);
        let (place, context) = (self.listed(&name)?.place, &self.context);
        let piece = FrameName::Segment(name);
        let frame = context.network.block_on(self.worker.supply.fetch(piece, place, context))?;
        frame.segment().ok_or_else(|| Error::Internal("a listed piece is no segment".into()))
    }
}

impl Storage for OrderStorage {
    fn blocks(&self) -> &dyn SegmentSource {
        self
    }

    fn keep_segment(&self, segment: Segment) -> Result<Added> {
        let frame = CheckedFrame::of_segment(segment)?;
        self.worker.note_made(frame.blob().digest);
        self.worker.supply.keep(&frame);
        self.built.lock().push(frame);
        Ok(Added::New)
    }

    fn keep_batch(&self, batch: Batch) -> Result<u32> {
        let (worker, context) = (&self.worker, &self.context);
        let frame = CheckedFrame::of_batch(Digest::default(), &batch)?;
        let request =
            Request::Append { worker: worker.id, epoch: self.epoch.id, batch: frame.blob() };
        worker.note_made(content_digest(&batch));
        let Reply::Appended { index } =
            context.network.block_on(worker.supply.deliver(&[frame], &request, context))?
        else {
            return Err(Error::Internal("the coordinator no longer wants this search".into()));
        };
        self.epoch.journal_length.fetch_max(index + 1, Relaxed);
        worker.observer.found_finite(batch.members.into());
        Ok(index)
    }

    fn store(&self) -> Option<&Store> {
        None
    }
}

impl tables::Journal for OrderStorage {
    fn journal_length(&self) -> u32 {
        self.epoch.journal_length.load(Relaxed)
    }

    fn batch_place(&self, index: u32) -> Result<Place> {
        let (supply, context) = (&self.worker.supply, &self.context);
        let request = Request::ListBatches { epoch: self.epoch.id, from: index };
        if self.known_place(index).is_none()
            && let Reply::Batches(places) =
                context.network.block_on(supply.ask(&request, context))?
        {
            self.epoch.places.lock().extend((index..).zip(places));
        }
        let missing = || Error::Internal(format!("the journal has no batch {index}"));
        self.known_place(index).ok_or_else(missing)
    }

    fn read_batch(&self, index: u32) -> Result<LinkedBatch> {
        let (supply, context) = (&self.worker.supply, &self.context);
        let place = self.batch_place(index)?;
        let frame =
            context.network.block_on(supply.fetch(FrameName::Batch(index), place, context))?;
        let missing = || Error::Internal(format!("the journal's piece {index} is no batch"));
        let (previous, batch) = frame.batch().ok_or_else(missing)?;
        Ok(LinkedBatch { previous, batch, digest: place.digest })
    }

    fn tables(&self) -> &Tables {
        &self.epoch.tables
    }
}
