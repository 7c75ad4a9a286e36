//! The coordinator's network thread. It greets workers, hands them their orders, and brings what
//! needs the store to the campaign's thread.

use super::roster::{LastPoll, Roster, RunState};
use super::streams::Streams;
use super::terms::ClusterTerms;
use crate::campaign::Observer;
use crate::cluster::connect::Access;
use crate::cluster::frames::CheckedFrame;
use crate::cluster::link::Link;
use crate::cluster::overview::REFRESH_INTERVAL;
use crate::cluster::protocol::{
    Blob, CoordinatorId, FrameName, Greeting, Reply, Request, TaskResult, Welcome, WorkerId,
    WorkerReport,
};
use crate::error::{Error, Result};
use crate::format::Digest;
use crate::stop::Stop;
use crate::store::frame::{archive, unarchive};
use async_nats::{Message, Subscriber};
use crossbeam::channel::Sender;
use futures_util::StreamExt;
use futures_util::future::try_join_all;
use parking_lot::Mutex;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};
use tokio::time::timeout;

/// How long another coordinator of the same run gets to answer, the server to clear up, and a poll
/// to wait for an order.
const SHORT_WAIT: Duration = Duration::from_secs(1);

/// The most KiB of reported frames that may wait in this process at once. It bounds their memory.
const KIB_IN_TRANSIT: u32 = 64 << 10;
const REFILLS_AT_ONCE: usize = 32;

/// Something that needs the store, or the campaign's attention.
pub enum GatewayEvent {
    /// A worker's report, the frames of its `Built` results in order, and the permit for those frames' memory.
    Report(WorkerReport, Vec<CheckedFrame>, OwnedSemaphorePermit),
    Append {
        worker: WorkerId,
        epoch: u64,
        batch: CheckedFrame,
        reply: oneshot::Sender<Reply>,
    },
    ListBatches {
        epoch: u64,
        from: u32,
        reply: oneshot::Sender<Reply>,
    },
    /// Asks for a frame from the store or the roster, to refill the server's cache.
    Read(FrameName, oneshot::Sender<CheckedFrame>),
    /// A worker has greeted. This only wakes the campaign's thread.
    Greeted,
    Fatal(Error),
}

/// The two kinds of message that the coordinator listens for.
pub struct Subscriptions {
    greetings: Subscriber,
    requests: Subscriber,
}

pub struct Gateway {
    pub roster: Mutex<Roster>,
    pub observer: Arc<dyn Observer>,
    pub terms: ClusterTerms,
    link: Link,
    id: CoordinatorId,
    events: Sender<GatewayEvent>,
    transit: Arc<Semaphore>,
    refills: Semaphore,
}

impl Gateway {
    /// Connects, takes the run over unless another coordinator answers for it, and starts listening.
    pub async fn open(
        access: &Access,
        terms: ClusterTerms,
        observer: Arc<dyn Observer>,
        events: Sender<GatewayEvent>,
    ) -> Result<(Arc<Self>, Subscriptions)> {
        let Access { server, run, .. } = access;
        let gateway = Arc::new(Gateway {
            link: Link::open(access).await?,
            roster: Mutex::new(Roster::new(server.clone(), run.clone(), observer.clone())),
            observer,
            terms,
            id: fastrand::u64(..),
            events,
            transit: Arc::new(Semaphore::new(KIB_IN_TRANSIT as usize)),
            refills: Semaphore::new(REFILLS_AT_ONCE),
        });
        let Link { client, names, .. } = &gateway.link;
        let subscribe = async |subject: String| {
            let subscriber = client.subscribe(subject).await;
            subscriber.map_err(|error| Error::Input(format!("cannot listen on {server}: {error}")))
        };
        let take_over = async {
            if let Ok(Ok(_)) = timeout(SHORT_WAIT, client.request(names.hello(), "{}".into())).await
            {
                return Err(Error::Input(format!(
                    "the run `{run}` on {server} has a coordinator already; name this one with --run"
                )));
            }
            gateway.streams().make().await?;
            gateway.roster.lock().reopened = Some(std::time::Instant::now());
            let requests = subscribe(names.requests(gateway.id)).await?;
            Ok(Subscriptions { greetings: subscribe(names.hello()).await?, requests })
        };
        let subscriptions = gateway.link.unless_denied(take_over).await?;
        Ok((gateway, subscriptions))
    }

    fn streams(&self) -> Streams<'_> {
        Streams {
            link: &self.link,
            coordinator: self.id,
            terms: &self.terms,
            observer: &*self.observer,
        }
    }

    /// Works until the sender of `closing` is dropped.
    pub async fn serve(
        self: Arc<Self>,
        Subscriptions { mut greetings, mut requests }: Subscriptions,
        closing: oneshot::Receiver<()>,
    ) {
        let listen = async {
            loop {
                tokio::select! {
                    Some(message) = greetings.next() => self.greet(message).await,
                    Some(message) = requests.next() => drop(tokio::spawn(self.clone().answer(message))),
                    else => break,
                }
            }
        };
        let keep_overview = async {
            loop {
                // The overview is only for display, so a slow disk must not disturb the run.
                let gateway = self.clone();
                let _ =
                    tokio::task::spawn_blocking(move || gateway.write_overview(RunState::Running))
                        .await;
                tokio::time::sleep(REFRESH_INTERVAL).await;
            }
        };
        let streams = self.streams();
        tokio::select! {
            _ = closing => {}
            _ = async { tokio::join!(listen, keep_overview) } => {}
            Err(error) = self.link.unless_denied(streams.keep(&self.roster)) => {
                self.tell(GatewayEvent::Fatal(error))
            }
        }
        drop((greetings, requests));
        let _ = timeout(SHORT_WAIT, self.link.once(streams.delete())).await;
    }

    pub fn write_overview(&self, state: RunState) {
        let overview = self.roster.lock().overview(state);
        let _ = overview.write(&self.terms.store);
    }

    fn tell(&self, event: GatewayEvent) {
        // With no one to hear it, the run is over.
        let _ = self.events.send(event);
    }

    async fn ask<T>(&self, event: impl FnOnce(oneshot::Sender<T>) -> GatewayEvent) -> Option<T> {
        let (sender, answer) = oneshot::channel();
        self.tell(event(sender));
        answer.await.ok()
    }

    async fn greet(&self, message: Message) {
        let hello = serde_json::from_slice(&message.payload).unwrap_or_default();
        let welcome = Greeting::Welcome(Welcome { coordinator: self.id, lease: self.terms.lease });
        let greeting = self.roster.lock().greet(hello).map_or_else(Greeting::Refused, |()| welcome);
        self.tell(GatewayEvent::Greeted);
        self.reply(message, serde_json::to_vec(&greeting).expect("its keys are strings")).await;
    }

    /// Replies to a message. A failure is ignored, as a lost reply only makes the worker ask again.
    async fn reply(&self, message: Message, bytes: Vec<u8>) {
        if let Some(subject) = message.reply {
            let _ = self.link.client.publish(subject, bytes.into()).await;
        }
    }

    async fn answer(self: Arc<Self>, message: Message) {
        let reply = match unarchive(&message.payload) {
            Some(Request::Poll { worker, next, is_transferring }) => {
                self.poll(worker, next, is_transferring).await
            }
            Some(Request::Report(report)) => self.take_report(report).await,
            Some(Request::Append { worker, epoch, batch }) => {
                self.append(worker, epoch, batch).await
            }
            Some(Request::Refill(name, digest)) => self.refill(name, digest).await,
            Some(Request::ListBatches { epoch, from }) => {
                self.ask(|reply| GatewayEvent::ListBatches { epoch, from, reply }).await
            }
            // The request was damaged on its way. This reply makes the worker send it again.
            None => Some(Reply::Missing),
        };
        self.reply(message, archive(&reply.unwrap_or(Reply::Stale)).to_vec()).await;
    }

    async fn poll(&self, worker: WorkerId, next: u64, is_transferring: bool) -> Option<Reply> {
        let has_news = {
            let mut roster = self.roster.lock();
            let known = roster.workers.get_mut(&worker)?;
            known.last_poll = LastPoll { next, is_transferring };
            known.orders.range(next..).next().is_none().then(|| known.has_news.clone())
        };
        if let Some(has_news) = has_news {
            let _ = timeout(SHORT_WAIT, has_news.notified()).await;
        }
        Some(self.roster.lock().orders_from(worker, next))
    }

    async fn make_room(&self, blobs: &[Blob]) -> Option<OwnedSemaphorePermit> {
        let kib = blobs.iter().map(|blob| u64::from(blob.length)).sum::<u64>() >> 10;
        self.transit.clone().acquire_many_owned(kib.min(KIB_IN_TRANSIT.into()) as u32).await.ok()
    }

    async fn get(&self, blob: Blob, enclosed: Option<Vec<u8>>) -> Result<CheckedFrame, ()> {
        let frame = match enclosed {
            Some(bytes) => CheckedFrame::matching(blob, bytes.into()),
            None => self.link.get(blob, &Stop::default()).await.ok().flatten(),
        };
        frame.ok_or(())
    }

    async fn append(&self, worker: WorkerId, epoch: u64, blob: Blob) -> Option<Reply> {
        let _room = self.make_room(&[blob]).await;
        let Ok(batch) = self.get(blob, None).await else { return Some(Reply::Missing) };
        self.ask(|reply| GatewayEvent::Append { worker, epoch, batch, reply }).await
    }

    async fn take_report(&self, mut report: WorkerReport) -> Option<Reply> {
        let blobs = Vec::from_iter(report.results.iter().filter_map(|result| match result {
            TaskResult::Built(blob) => Some(*blob),
            _ => None,
        }));
        let room = self.make_room(&blobs).await.filter(|_| self.roster.lock().awaits(&report))?;
        let mut enclosed = std::mem::take(&mut report.enclosed).into_iter();
        let frames = try_join_all(blobs.into_iter().map(|blob| self.get(blob, enclosed.next())));
        let Ok(frames) = frames.await else { return Some(Reply::Missing) };
        self.tell(GatewayEvent::Report(report, frames, room));
        Some(Reply::Done)
    }

    async fn refill(&self, name: FrameName, digest: Digest) -> Option<Reply> {
        let _turn = self.refills.acquire().await;
        let frame = self.ask(|reply| GatewayEvent::Read(name, reply)).await;
        let frame = frame.filter(|frame| frame.blob().digest == digest)?;
        self.roster.lock().counts.refilled_bytes += frame.bytes().len() as u64;
        if let Err(error) = self.link.put(&frame, &Stop::default()).await {
            self.observer.warn(&error.to_string());
        }
        Some(Reply::Done)
    }
}
