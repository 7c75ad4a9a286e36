//! The life of an order at a worker: taken from a shard, leased, done, reported, acknowledged.

use super::supply::Errand;
use super::{Worker, blocks, finite};
use crate::cluster::frames::Frame;
use crate::cluster::link::RETRY_PAUSE;
use crate::cluster::protocol::{Outcome, Piece, Report, Request, Ticket, Welcome, Work};
use crate::error::{Error, Result};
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
use std::time::Duration;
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
        let errand = Errand { network: tokio::runtime::Handle::current(), stop };
        let work = async || self.fulfil(&ticket, deliveries, &errand).await.is_ok();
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

    async fn fulfil(&self, ticket: &Ticket, deliveries: i64, errand: &Errand) -> Result<()> {
        errand.stop.check()?;
        let (worker, supply) = (&self.worker, &self.worker.supply);
        let enclosed =
            ticket.frame.clone().and_then(|bytes| Frame::matching(ticket.order, bytes.into()));
        let frame = match enclosed {
            Some(frame) => frame,
            None => {
                supply.download(Piece::Order(ticket.number), ticket.order, &errand.stop).await?
            }
        };
        let order = frame.order().ok_or_else(|| Error::Input("the order is unreadable".into()))?;
        let (epoch, tasks) = (worker.epoch_of(&order), order.work.tasks());
        let done = match order.work {
            _ if deliveries > MOST_DELIVERIES => Err(Error::Input(format!(
                "{MOST_DELIVERIES} workers died or fell silent while they had it"
            ))),
            Work::Build { items, inputs } => {
                blocks::build(worker, &epoch, items, inputs, errand).await
            }
            Work::Check { items, inputs } => {
                blocks::check(worker, &epoch, items, inputs, errand).await
            }
            Work::Search { position, seconds, journal } => {
                finite::search(worker, epoch, (position, seconds), journal, errand).await
            }
            Work::CheckJournal { batches, journal } => {
                finite::check(worker, epoch, batches, journal, errand).await
            }
        };
        let send = async |(outcomes, frames): Done| {
            let (number, order) = (ticket.number, ticket.order.digest);
            let fetched_bytes = supply.take_unreported_bytes();
            let mut room = ENCLOSED_BYTES;
            let enclosed = frames.iter().map_while(|frame| {
                room = room.checked_sub(frame.bytes().len())?;
                Some(frame.bytes().to_vec())
            });
            let (worker, enclosed) = (worker.id, enclosed.collect());
            let report = Report { worker, number, order, outcomes, enclosed, fetched_bytes };
            supply.deliver(&frames, &Request::Report(report), &errand.stop).await.map(drop)
        };
        let sent = match done {
            Ok(done) => send(done).await,
            Err(error) => Err(error),
        };
        match sent {
            Ok(()) => _ = worker.tasks.fetch_add(tasks as u64, Relaxed),
            Err(error) => send((vec![worker.failure(error, errand)?; tasks], vec![])).await?,
        }
        Ok(())
    }
}

/// An outcome for each task, and a frame for each that is `Built`.
pub type Done = (Vec<Outcome>, Vec<Frame>);

impl Worker {
    /// Runs `work` on the computing threads. A panic fails the order, and not the worker.
    pub(super) async fn compute(
        self: &Arc<Self>,
        work: impl FnOnce(&Worker) -> Result<Done> + Send + 'static,
    ) -> Result<Done> {
        let (worker, (sender, result)) = (self.clone(), oneshot::channel());
        self.pool
            .spawn_fifo(move || _ = sender.send(catch_unwind(AssertUnwindSafe(|| work(&worker)))));
        result.await.ok().and_then(|result| result.ok()).unwrap_or_else(|| {
            // The engines may have been left half way through a change.
            self.epoch.lock().take();
            Err(Error::Input("the task failed with an internal error".into()))
        })
    }

    /// The outcome for an error, unless the order has been cancelled and needs none.
    pub(super) fn failure(&self, error: Error, errand: &Errand) -> Result<Outcome> {
        errand.stop.check()?;
        self.observer.warn(&format!("a task failed: {error}"));
        Ok(Outcome::Failed(error.to_string()))
    }
}
