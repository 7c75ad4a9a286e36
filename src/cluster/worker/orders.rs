//! The life of an order at a worker: collected, done, and reported.

use super::resources::{Computed, Worker};
use super::storage::OrderStorage;
use super::supply::OrderContext;
use super::work;
use crate::cluster::frames::CheckedFrame;
use crate::cluster::protocol::{
    CHUNK_BYTES, FrameName, Reply, Request, Ticket, Welcome, WorkerReport,
};
use crate::error::{Error, Result};
use crate::stop::Stop;
use crate::store::frame::{archive, unarchive};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// A worker's service under one coordinator. Dropping it cancels the orders in hand.
pub struct Session {
    pub welcome: Welcome,
    worker: Arc<Worker>,
    /// No order from this number on has been collected.
    next: u64,
    /// The flags that cancel the orders in hand.
    in_hand: BTreeMap<u64, Arc<AtomicBool>>,
}

impl Session {
    pub fn new(worker: Arc<Worker>, welcome: Welcome) -> Self {
        Session { welcome, worker, next: 0, in_hand: BTreeMap::new() }
    }

    /// Collects orders and starts each, until the coordinator does not answer or wants another greeting.
    pub async fn take_orders(&mut self) -> Option<()> {
        let worker = self.worker.clone();
        let link = &worker.supply.link;
        let requests = link.names.requests(self.welcome.coordinator);
        loop {
            let is_transferring = link.window.is_busy();
            let poll =
                archive(&Request::Poll { worker: worker.id, next: self.next, is_transferring });
            let ask = || async {
                Some(link.client.request(requests.clone(), poll.to_vec().into()).await)
            };
            let message = link.persist(&Stop::default(), ask).await.ok()?.ok()?;
            let Reply::Orders { tickets, floor } = unarchive(&message.payload)? else {
                return None;
            };
            self.cancel_below(floor);
            for ticket in tickets {
                self.next = ticket.number + 1;
                let stop = Stop::on_signal(self.in_hand.entry(ticket.number).or_default().clone());
                let network = tokio::runtime::Handle::current();
                let context = OrderContext { network, requests: requests.clone(), stop };
                tokio::spawn(fulfil(worker.clone(), ticket, context));
            }
        }
    }

    fn cancel_below(&mut self, floor: u64) {
        let wanted = self.in_hand.split_off(&floor);
        std::mem::replace(&mut self.in_hand, wanted)
            .values()
            .for_each(|flag| flag.store(true, Relaxed));
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.cancel_below(u64::MAX);
        self.worker.forget();
    }
}

/// Every order ends in a report, unless it is cancelled. One that cannot even be read is reported
/// as failed too.
async fn fulfil(worker: Arc<Worker>, ticket: Ticket, context: OrderContext) -> Result<()> {
    let (supply, Ticket { number, order: blob, tasks, frame }) = (&worker.supply, ticket);
    let report = async |Computed { results, core_seconds }, frames: Vec<CheckedFrame>| {
        let mut room = CHUNK_BYTES;
        let enclosed = Vec::from_iter(frames.iter().map_while(|frame| {
            room = room.checked_sub(frame.bytes().len())?;
            Some(frame.bytes().to_vec())
        }));
        let (worker, order, fetched_bytes) =
            (worker.id, blob.digest, supply.take_unreported_bytes());
        let report =
            WorkerReport { worker, number, order, results, enclosed, fetched_bytes, core_seconds };
        supply.deliver(&frames, &Request::Report(report), &context).await.map(drop)
    };
    let done = async {
        let frame = match frame.and_then(|bytes| CheckedFrame::matching(blob, bytes.into())) {
            Some(frame) => frame,
            None => supply.download(FrameName::Order(number), blob, &context).await?,
        };
        let order =
            frame.order().ok_or_else(|| Error::Internal("the order is unreadable".into()))?;
        context.stop.check()?;
        let (storage, work) = OrderStorage::new(worker.clone(), context.clone(), order);
        let storage = Arc::new(storage);
        let results = work::perform(work, storage.clone()).await?;
        let frames = std::mem::take(&mut *storage.built.lock());
        // The storage would keep the epoch's engines alive for as long as the link is down.
        drop(storage);
        report(results, frames).await
    };
    if let Err(error) = done.await {
        let results = vec![work::failure(&worker, &error, &context)?; tasks as usize];
        return report(Computed { results, core_seconds: 0.0 }, vec![]).await;
    }
    worker.tasks_done.fetch_add(tasks.into(), Relaxed);
    Ok(())
}
