//! Searches finite positions and checks the journal, one order at a time.

use super::orders::Computed;
use super::storage::{OrderStorage, content};
use super::supply::OrderContext;
use super::{Epoch, Worker};
use crate::campaign::executor::journals::seal;
use crate::campaign::task::Job;
use crate::cluster::frames::Frame;
use crate::cluster::protocol::{BatchItem, Journal, TaskResult};
use crate::error::Error;
use crate::error::Result;
use crate::position::Position;
use crate::store::tables::Journal as _;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

pub async fn search(
    worker: &Arc<Worker>,
    epoch: Arc<Epoch>,
    position: &[u32],
    seconds: f64,
    journal: Journal,
    context: &OrderContext,
) -> Result<Computed> {
    let job = Job::Search(
        Position::new(position)?,
        Duration::try_from_secs_f64(seconds).unwrap_or_default(),
    );
    let (engines, context) = (epoch.finite.clone().lock_owned().await, context.clone());
    catch_up(worker, &epoch, &journal, &context).await?;
    let work = move |worker: &Worker| {
        let storage = OrderStorage::new(worker, &context, &epoch, &[], journal);
        Ok((vec![worker.run(&engines, &job, &storage, &context)?], vec![]))
    };
    compute(worker, work).await
}

pub async fn check(
    worker: &Arc<Worker>,
    epoch: Arc<Epoch>,
    batches: Vec<BatchItem>,
    journal: Journal,
    context: &OrderContext,
) -> Result<Computed> {
    let (engines, context) = (epoch.finite.clone().lock_owned().await, context.clone());
    catch_up(worker, &epoch, &journal, &context).await?;
    let work = move |worker: &Worker| {
        let storage = OrderStorage::new(worker, &context, &epoch, &[], journal);
        let mut results = vec![];
        for &BatchItem { index, digest, may_check_own } in &batches {
            results.push(
                match !may_check_own && worker.has_made(&content(&storage.read_batch(index)?.batch))
                {
                    true => TaskResult::Own,
                    false => {
                        worker.run(&engines, &Job::CheckBatch(index, digest), &storage, &context)?
                    }
                },
            );
            if !matches!(results.last(), Some(TaskResult::Accepted | TaskResult::Own)) {
                break;
            }
        }
        results.resize(batches.len(), TaskResult::Skipped);
        Ok((results, vec![]))
    };
    compute(worker, work).await
}

/// Fetches and seals the journal up to its tail. For a worker that joins late this takes long, so it
/// leaves the computing threads to the blocks.
async fn catch_up(
    worker: &Arc<Worker>,
    epoch: &Arc<Epoch>,
    journal: &Journal,
    context: &OrderContext,
) -> Result<()> {
    let (worker, epoch, journal, context) =
        (worker.clone(), epoch.clone(), journal.clone(), context.clone());
    let fetch = move || {
        if epoch.has_caught_up.load(Relaxed) {
            return Ok(());
        }
        let storage = OrderStorage::new(&worker, &context, &epoch, &[], journal);
        seal(&storage, storage.journal_length(), &worker.memory, &context.stop)?;
        epoch.has_caught_up.store(true, Relaxed);
        Ok(())
    };
    let fetched = tokio::task::spawn_blocking(fetch).await;
    fetched.unwrap_or_else(|_| Err(Error::Internal("fetching the journal failed".into())))
}

/// One computing thread waits for the finite ones, and takes up nothing else meanwhile.
async fn compute(
    worker: &Arc<Worker>,
    work: impl FnOnce(&Worker) -> Result<(Vec<TaskResult>, Vec<Frame>)> + Send + 'static,
) -> Result<Computed> {
    let on_finite_threads = |worker: &Worker| {
        let ending = std::thread::scope(|scope| {
            scope.spawn(|| worker.finite_pool.install(|| work(worker))).join()
        });
        ending.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    };
    worker.compute(worker.pool.current_num_threads(), on_finite_threads).await
}
