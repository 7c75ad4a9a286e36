//! Does the work of one order, from exactly the pieces that it lists.

use super::epoch::{Epoch, listed};
use super::resources::Worker;
use super::storage::{OrderStorage, content};
use super::supply::OrderContext;
use crate::campaign::executor::engines::Engines;
use crate::campaign::executor::journals::seal;
use crate::campaign::task::{Ending, Job, SegmentJob, Stage};
use crate::cluster::frames::Frame;
use crate::cluster::protocol::{BatchItem, Input, Item, Journal, Listed, Order, TaskResult, Work};
use crate::error::{Error, Result};
use crate::finite::Verdict;
use crate::position::{Position, Semigroup};
use crate::store::tables::Journal as _;
use futures_util::future::try_join_all;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// A result for each task, and a frame for each that is `Built`.
pub struct Yield {
    pub results: Vec<TaskResult>,
    pub frames: Vec<Frame>,
}

/// The yield, and the core-seconds spent on it.
pub async fn perform(
    worker: &Arc<Worker>,
    order: Order,
    context: &OrderContext,
) -> Result<(Yield, f64)> {
    let scene = (worker.clone(), worker.epoch(order.epoch), context.clone());
    match order.work {
        Work::Build { items, inputs } => segments(scene, Stage::Build, items, inputs).await,
        Work::Check { items, inputs } => segments(scene, Stage::Check, items, inputs).await,
        Work::Search { position, seconds, journal } => {
            let limit = Duration::try_from_secs_f64(seconds).unwrap_or_default();
            let job = Job::Search(Position::new(&position)?, limit);
            finite(scene, journal, move |engines, storage| Ok(vec![run(engines, &job, storage)?]))
                .await
        }
        Work::CheckJournal { batches, journal } => {
            finite(scene, journal, move |engines, storage| {
                check_batches(engines, &batches, storage)
            })
            .await
        }
    }
}

/// What a computing thread takes along.
type Scene = (Arc<Worker>, Arc<Epoch>, OrderContext);

/// Fetches ahead what the order is sure to read, and then takes each item through `stage`.
async fn segments(
    scene: Scene,
    stage: Stage,
    items: Vec<Item>,
    inputs: Vec<Input>,
) -> Result<(Yield, f64)> {
    let (worker, epoch, context) = scene;
    let (blocks, supply) = (epoch.engines_for(&inputs), &worker.supply);
    let (mut room, mut fetches) = (supply.capacity / 2, vec![]);
    for (half, Listed { index, place, is_needed }) in listed(&inputs) {
        if *is_needed && !supply.holds(&place.digest) && u64::from(place.length) <= room {
            room -= u64::from(place.length);
            fetches.push(supply.segment(half, *index, *place, &context));
        }
    }
    try_join_all(fetches).await?;
    let threads = worker.clone();
    let work = move || {
        let storage = OrderStorage::new(&worker, &context, &epoch, &inputs, Journal::default());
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
            let result =
                run(&blocks.engines, &Job::Segment(SegmentJob { stage, half, index }), &storage)?;
            if let TaskResult::Built(blob) = &result {
                blocks.admit(&generators, index, blob.digest);
                worker.observer.found_block(if index == 0 { shapes } else { 0 });
            }
            results.push(result);
        }
        Ok(Yield { results, frames: storage.built.into_inner() })
    };
    threads.compute(false, work).await
}

/// Finite orders run one at a time. The first one seals the journal up to its tail. For a worker that
/// joins late that takes long, so it leaves the computing threads to the blocks.
async fn finite(
    (worker, epoch, context): Scene,
    journal: Journal,
    work: impl FnOnce(&Engines, &OrderStorage<'_>) -> Result<Vec<TaskResult>> + Send + 'static,
) -> Result<(Yield, f64)> {
    let engines = epoch.finite.clone().lock_owned().await;
    if !epoch.has_caught_up.load(Relaxed) {
        let (worker, epoch, context, journal) =
            (worker.clone(), epoch.clone(), context.clone(), journal.clone());
        let sealed = tokio::task::spawn_blocking(move || {
            let storage = OrderStorage::new(&worker, &context, &epoch, &[], journal);
            seal(&storage, storage.journal_length(), &worker.memory, &context.stop)
                .map(|_| epoch.has_caught_up.store(true, Relaxed))
        });
        sealed.await.map_err(|_| Error::Internal("fetching the journal failed".into()))??;
    }
    let threads = worker.clone();
    let work = move || {
        let results = work(&engines, &OrderStorage::new(&worker, &context, &epoch, &[], journal))?;
        Ok(Yield { results, frames: vec![] })
    };
    threads.compute(true, work).await
}

fn check_batches(
    engines: &Engines,
    batches: &[BatchItem],
    storage: &OrderStorage<'_>,
) -> Result<Vec<TaskResult>> {
    let mut results = vec![];
    for &BatchItem { index, digest, may_check_own } in batches {
        if !may_check_own && storage.worker.has_made(&content(&storage.read_batch(index)?.batch)) {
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
fn run(engines: &Engines, job: &Job, storage: &OrderStorage<'_>) -> Result<TaskResult> {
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
        Ok(Ending::Failed(reason)) => failure(worker, &Error::TooLarge(reason), context)?,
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
