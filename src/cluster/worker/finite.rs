//! Searches finite positions and checks the journal, one order at a time.

use super::orders::Computed;
use super::storage::{OrderStorage, content};
use super::supply::OrderContext;
use super::{Epoch, Worker};
use crate::campaign::executor::engines::Storage;
use crate::campaign::task::Job;
use crate::cluster::protocol::{BatchItem, Journal, TaskResult};
use crate::error::Result;
use crate::position::Position;
use std::sync::Arc;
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
    let work = move |worker: &Worker| {
        let storage = OrderStorage::new(worker, &context, epoch.id, &[], journal);
        Ok((vec![worker.run(&engines, &job, &storage, &context)?], vec![]))
    };
    worker.compute(worker.pool.current_num_threads(), work).await
}

pub async fn check(
    worker: &Arc<Worker>,
    epoch: Arc<Epoch>,
    batches: Vec<BatchItem>,
    journal: Journal,
    context: &OrderContext,
) -> Result<Computed> {
    let (engines, context) = (epoch.finite.clone().lock_owned().await, context.clone());
    let work = move |worker: &Worker| {
        let storage = OrderStorage::new(worker, &context, epoch.id, &[], journal);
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
    worker.compute(worker.pool.current_num_threads(), work).await
}
