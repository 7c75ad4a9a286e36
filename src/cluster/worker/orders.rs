//! The life of an order at a worker: taken from a shard, leased, done, reported, acknowledged.

use super::storage::OrderStorage;
use super::supply::OrderContext;
use super::{Worker, blocks, finite};
use crate::campaign::executor::engines::Engines;
use crate::campaign::task::{Ending, Job, Stage};
use crate::cluster::frames::Frame;
use crate::cluster::link::RETRY_PAUSE;
use crate::cluster::protocol::{FrameName, Report, Request, TaskResult, Ticket, Welcome, Work};
use crate::error::{Error, Result};
use crate::finite::Verdict;
use crate::stop::Stop;
use crate::store::frame::unarchive;
use async_nats::jetstream::consumer::{AckPolicy, pull};
use async_nats::jetstream::{AckKind, Message};
use futures_util::StreamExt;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};
use tokio::sync::{OnceCell, oneshot};
use tokio::time::sleep;

/// An order whose lease has run out twice may be what kills the workers that take it.
const MOST_DELIVERIES: i64 = 2;

/// The coordinator puts no more into a shard than its worker has room for, so a pull takes all.
const ORDERS_PER_PULL: usize = 4096;

/// The most bytes of frames that go with a report.
const ENCLOSED_BYTES: usize = 256 << 10;

/// An order in hand. If it is delivered again meanwhile, both deliveries share the work.
#[derive(Default)]
struct Held {
    is_cancelled: Arc<AtomicBool>,
    is_reported: OnceCell<bool>,
}

/// A worker's service under one coordinator.
pub struct Term {
    pub coordinator: u64,
    pub lease: Duration,
    worker: Arc<Worker>,
    floor: AtomicU64,
    held: Mutex<BTreeMap<u64, Arc<Held>>>,
}

impl Term {
    pub fn new(worker: Arc<Worker>, welcome: &Welcome) -> Arc<Self> {
        let lease = Duration::try_from_secs_f64(welcome.lease_seconds).unwrap_or(RETRY_PAUSE);
        let (floor, held) = Default::default();
        Arc::new(Term { coordinator: welcome.coordinator, lease, worker, floor, held })
    }

    pub fn cancel_below(&self, floor: u64) {
        self.floor.fetch_max(floor, Relaxed);
        self.held
            .lock()
            .range(..floor)
            .for_each(|(_, held)| held.is_cancelled.store(true, Relaxed));
    }

    pub async fn until_idle(&self) {
        while !self.held.lock().is_empty() {
            sleep(Duration::from_millis(10)).await;
        }
    }

    /// Never returns. Whatever goes wrong with the server, it starts over.
    pub async fn take_orders(self: Arc<Self>, shard: String) {
        loop {
            self.worker.link.while_connected(self.pull(&shard)).await;
            sleep(RETRY_PAUSE).await;
        }
    }

    async fn pull(self: &Arc<Self>, shard: &str) -> Option<()> {
        let link = &self.worker.link;
        let config = pull::Config {
            durable_name: Some(shard.into()),
            filter_subject: link.names.tasks(shard),
            ack_policy: AckPolicy::Explicit,
            ack_wait: self.lease,
            max_ack_pending: -1,
            ..pull::Config::default()
        };
        let consumer = link
            .jetstream
            .create_consumer_on_stream(config, link.names.task_stream())
            .await
            .ok()?;
        loop {
            // A frozen worker's pull must lapse before its leases do, or it would get them again.
            let pull = consumer.batch().max_messages(ORDERS_PER_PULL).expires(self.lease / 2);
            let mut messages = pull.messages().await.ok()?;
            while let Some(message) = messages.next().await {
                tokio::spawn(self.clone().hold(message.ok()?));
            }
        }
    }

    /// Renews the lease until the coordinator has stored the report, and only then acknowledges.
    async fn hold(self: Arc<Self>, message: Message) {
        let ticket = unarchive::<Ticket>(&message.payload);
        let Some(ticket) = ticket else { return drop(message.ack_with(AckKind::Term).await) };
        self.cancel_below(ticket.floor);
        let held = self.held.lock().entry(ticket.number).or_default().clone();
        held.is_cancelled.fetch_or(ticket.number < self.floor.load(Relaxed), Relaxed);
        let deliveries = message.info().map_or(1, |info| info.delivered);
        let stop = Stop::on_signal(held.is_cancelled.clone());
        let context = OrderContext { network: tokio::runtime::Handle::current(), stop };
        let work = async || self.fulfil(&ticket, deliveries, &context).await.is_ok();
        let renew = async {
            loop {
                sleep(self.lease / 4).await;
                let _ = self.worker.link.while_connected(message.ack_with(AckKind::Progress)).await;
            }
        };
        let is_reported = tokio::select! {
            is_reported = held.is_reported.get_or_init(work) => *is_reported,
            never = renew => never,
        };
        let floor = self.floor.load(Relaxed);
        let is_withdrawn = ticket.number < floor && floor != u64::MAX;
        let ack = if is_reported || is_withdrawn {
            AckKind::Ack
        } else {
            AckKind::Nak(Some(RETRY_PAUSE))
        };
        let _ = self.worker.link.while_connected(message.ack_with(ack)).await;
        self.held.lock().remove(&ticket.number);
    }

    async fn fulfil(&self, ticket: &Ticket, deliveries: i64, context: &OrderContext) -> Result<()> {
        context.stop.check()?;
        let (worker, supply) = (&self.worker, &self.worker.supply);
        let enclosed =
            ticket.frame.clone().and_then(|bytes| Frame::matching(ticket.order, bytes.into()));
        let frame = match enclosed {
            Some(frame) => frame,
            None => {
                supply
                    .download(FrameName::Order(ticket.number), ticket.order, &context.stop)
                    .await?
            }
        };
        let order =
            frame.order().ok_or_else(|| Error::Internal("the order is unreadable".into()))?;
        let (epoch, tasks) = (worker.epoch_of(&order), order.work.tasks());
        let done = match order.work {
            _ if deliveries > MOST_DELIVERIES => Err(Error::Internal(format!(
                "{MOST_DELIVERIES} workers died or fell silent while they had it"
            ))),
            Work::Build { items, inputs } => {
                blocks::run(worker, &epoch, Stage::Build, items, inputs, context).await
            }
            Work::Check { items, inputs } => {
                blocks::run(worker, &epoch, Stage::Check, items, inputs, context).await
            }
            Work::Search { position, seconds, journal } => {
                finite::search(worker, epoch, &position, seconds, journal, context).await
            }
            Work::CheckJournal { batches, journal } => {
                finite::check(worker, epoch, batches, journal, context).await
            }
        };
        let send = async |Computed { results, frames, core_seconds }| {
            let (number, order) = (ticket.number, ticket.order.digest);
            let fetched_bytes = supply.take_unreported_bytes();
            let mut room = ENCLOSED_BYTES;
            let enclosed = frames.iter().map_while(|frame| {
                room = room.checked_sub(frame.bytes().len())?;
                Some(frame.bytes().to_vec())
            });
            let (worker, enclosed) = (worker.id, enclosed.collect());
            let report =
                Report { worker, number, order, results, enclosed, fetched_bytes, core_seconds };
            supply.deliver(&frames, &Request::Report(report), &context.stop).await.map(drop)
        };
        let sent = match done {
            Ok(done) => send(done).await,
            Err(error) => Err(error),
        };
        match sent {
            Ok(()) => _ = worker.tasks.fetch_add(tasks as u64, Relaxed),
            Err(error) => {
                let results = vec![worker.failure(error, context)?; tasks];
                send(Computed { results, frames: vec![], core_seconds: 0.0 }).await?;
            }
        }
        Ok(())
    }
}

/// What an order has yielded.
pub struct Computed {
    /// One for each task, and a frame for each that is `Built`.
    results: Vec<TaskResult>,
    frames: Vec<Frame>,
    core_seconds: f64,
}

impl Worker {
    /// Runs `work`, which takes so many of the computing threads. A panic fails the order, and not
    /// the worker.
    pub(super) async fn compute(
        self: &Arc<Self>,
        threads: usize,
        work: impl FnOnce(&Worker) -> Result<(Vec<TaskResult>, Vec<Frame>)> + Send + 'static,
    ) -> Result<Computed> {
        let (worker, (sender, computed)) = (self.clone(), oneshot::channel());
        let timed = move || {
            let start = Instant::now();
            let (results, frames) = work(&worker)?;
            Ok(Computed {
                results,
                frames,
                core_seconds: start.elapsed().as_secs_f64() * threads as f64,
            })
        };
        self.pool.spawn_fifo(move || _ = sender.send(catch_unwind(AssertUnwindSafe(timed))));
        let computed = computed.await.ok().and_then(|computed| computed.ok());
        computed.unwrap_or_else(|| {
            Err(Error::Internal("the task failed with an internal error".into()))
        })
    }

    /// Runs one task. It is an error only if the order has been cancelled.
    pub(super) fn run(
        &self,
        engines: &Engines,
        job: &Job,
        storage: &OrderStorage<'_>,
        context: &OrderContext,
    ) -> Result<TaskResult> {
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
            Ok(Ending::Failed(reason)) => self.failure(Error::TooLarge(reason), context)?,
            Ok(Ending::Cancelled) => return Err(Error::Stopped),
            Err(error) => {
                if let Error::Internal(_) = error {
                    // The engines may have been left half way through a change.
                    self.epoch.lock().take();
                }
                self.failure(error, context)?
            }
        })
    }

    /// The result for an error, unless the order has been cancelled and needs none.
    pub(super) fn failure(&self, error: Error, context: &OrderContext) -> Result<TaskResult> {
        context.stop.check()?;
        self.observer.warn(&format!("a task failed: {error}"));
        Ok(TaskResult::Failed(error.to_string()))
    }
}
