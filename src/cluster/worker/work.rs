//! Does the work of one order, from exactly the pieces that it lists.

use super::epoch::listed;
use super::resources::{Computed, WorkKind, Worker};
use super::storage::{OrderStorage, content_digest};
use super::supply::OrderContext;
use crate::campaign::executor::engines::Engines;
use crate::campaign::executor::journals::seal;
use crate::campaign::task::{Ending, Job, SegmentJob, Stage};
use crate::cluster::protocol::{BatchItem, FrameName, Listed, SegmentItem, TaskResult, Work};
use crate::engines::SegmentId;
use crate::engines::finite::Verdict;
use crate::error::{Error, Result};
use crate::position::Position;
use crate::store::tables::Journal as _;
use futures_util::future::try_join_all;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// A result for each task, and the core-seconds spent on them.
type OrderResults = Computed<Vec<TaskResult>>;

pub async fn perform(work: Work, storage: Arc<OrderStorage>) -> Result<OrderResults> {
    match work {
        Work::Build(items) => segments(storage, Stage::Build, items).await,
        Work::Check(items) => segments(storage, Stage::Check, items).await,
        Work::Search(position, seconds) => {
            let limit = Duration::try_from_secs_f64(seconds).unwrap_or_default();
            let job = Job::Search(Position::new(&position)?, limit);
            finite(storage, move |engines, storage| Ok(vec![run(engines, &job, storage)?])).await
        }
        Work::CheckJournal(batches) => {
            finite(storage, move |engines, storage| check_batches(engines, &batches, storage)).await
        }
    }
}

/// Fetches ahead what the order is sure to read, and then takes each item through `stage`.
async fn segments(
    storage: Arc<OrderStorage>,
    stage: Stage,
    items: Vec<SegmentItem>,
) -> Result<OrderResults> {
    let (worker, blocks) = (storage.worker.clone(), storage.epoch.engines_for(&storage.inputs));
    let (mut room, mut fetches) = (worker.supply.capacity / 2, vec![]);
    for (name, Listed { place, is_needed, .. }) in listed(&storage.inputs) {
        if *is_needed && !worker.supply.holds(&place.digest) && u64::from(place.length) <= room {
            room -= u64::from(place.length);
            let piece = FrameName::Segment(name);
            fetches.push(worker.supply.fetch(piece, *place, &storage.context));
        }
    }
    try_join_all(fetches).await?;
    let result = move |SegmentItem { name, shapes, may_check_own }| {
        let segment = SegmentId::named(&name);
        let segment = segment.ok_or_else(|| Error::Internal(format!("{name:?} is no segment")))?;
        if stage == Stage::Check
            && !may_check_own
            && storage.worker.has_made(&storage.listed(&name)?.place.digest)
        {
            return Ok(TaskResult::Own);
        }
        let job = Job::Segment(SegmentJob { stage, segment });
        let result = run(&blocks.engines, &job, &storage)?;
        if let TaskResult::Built(blob) = &result {
            storage.worker.observer.found_block(if name.index == 0 { shapes } else { 0 });
            blocks.admit(name, blob.digest);
        }
        Ok(result)
    };
    worker.compute(WorkKind::Segments, move || items.into_iter().map(result).collect()).await
}

/// Finite orders run one at a time. The first one seals the journal up to its tail. For a worker that
/// joins late that takes long, so it leaves the computing threads to the blocks.
async fn finite(
    storage: Arc<OrderStorage>,
    work: impl FnOnce(&Engines, &OrderStorage) -> Result<Vec<TaskResult>> + Send + 'static,
) -> Result<OrderResults> {
    let engines = storage.epoch.finite.clone().lock_owned().await;
    if !storage.epoch.has_caught_up.load(Relaxed) {
        let own = storage.clone();
        let sealing =
            move || seal(&*own, own.journal_length(), &own.worker.memory, &own.context.stop);
        let sealed = tokio::task::spawn_blocking(sealing).await;
        sealed.map_err(|_| Error::Internal("fetching the journal failed".into()))??;
        storage.epoch.has_caught_up.store(true, Relaxed);
    }
    storage.worker.clone().compute(WorkKind::Finite, move || work(&engines, &storage)).await
}

fn check_batches(
    engines: &Engines,
    batches: &[BatchItem],
    storage: &OrderStorage,
) -> Result<Vec<TaskResult>> {
    let mut results = vec![];
    for &BatchItem { index, digest, may_check_own } in batches {
        if !may_check_own
            && storage.worker.has_made(&content_digest(&storage.read_batch(index)?.batch))
        {
            results.push(TaskResult::Own);
            continue;
        }
        results.push(run(engines, &Job::CheckBatch(index, digest), storage)?);
        if !matches!(results.last(), Some(TaskResult::Accepted)) {
            break;
        }
    }
    results.resize(batches.len(), TaskResult::Skipped);
    Ok(results)
}

/// Runs one task. It is an error only if the order has been cancelled.
fn run(engines: &Engines, job: &Job, storage: &OrderStorage) -> Result<TaskResult> {
    let OrderStorage { worker, context, .. } = storage;
    let ending = engines.run(job, storage, &context.stop);
    context.stop.check()?;
    Ok(match ending {
        Ok(Ending::Built(_)) => {
            TaskResult::Built(storage.built.lock().last().expect("it is kept").blob())
        }
        Ok(Ending::Accepted(_)) => TaskResult::Accepted,
        Ok(Ending::Rejected { reason, .. }) => TaskResult::Rejected(reason),
        Ok(Ending::Decided(Verdict::P)) => TaskResult::Decided(None),
        Ok(Ending::Decided(Verdict::N(n))) => TaskResult::Decided(Some(n)),
        Ok(Ending::Paused(core_seconds)) => TaskResult::Paused { core_seconds },
        Ok(Ending::Failed(reason) | Ending::OutOfDisk(reason)) => {
            failure(worker, &Error::TooLarge(reason), context)?
        }
        Ok(
            ending @ (Ending::ClaimsAccepted(_) | Ending::LacksMember(_) | Ending::InputEvicted),
        ) => failure(
            worker,
            &Error::Internal(format!("only the store's own tasks end as {ending:?}")),
            context,
        )?,
        Ok(Ending::Cancelled) => return Err(Error::Stopped),
        Err(error) => {
            if let Error::Internal(_) = error {
                // The engines may have been left half way through a change.
                worker.forget();
            }
            failure(worker, &error, context)?
        }
    })
}

/// The result for an error, unless the order has been cancelled and needs none.
pub fn failure(worker: &Worker, error: &Error, context: &OrderContext) -> Result<TaskResult> {
    context.stop.check()?;
    worker.observer.warn(&format!("a task failed: {error}"));
    Ok(TaskResult::Failed(error.to_string()))
}
