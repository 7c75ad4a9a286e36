//! The coordinator's network thread. It greets workers, and brings their requests to the dispatcher.

use super::roster::Roster;
use super::terms::Terms;
use crate::campaign::Observer;
use crate::cluster::blobs::in_turns;
use crate::cluster::frames::Frame;
use crate::cluster::link::{Access, Link};
use crate::cluster::overview::REFRESH_INTERVAL;
use crate::cluster::protocol::{Blob, FrameName, Reply, Report, Request, TaskResult, WorkerId};
use crate::error::{Error, Result};
use crate::format::Digest;
use crate::store::frame::{archive, unarchive};
use async_nats::{Message, Subscriber};
use crossbeam::channel::Sender;
use futures_util::StreamExt;
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;
use tokio::sync::{Semaphore, oneshot};
use tokio::time::timeout;

/// How long another coordinator of the same run gets to answer, and the server to clear up.
const SHORT_WAIT: Duration = Duration::from_secs(1);

/// The frames on their way through this process, in KiB. It bounds the memory that they take, and
/// keeps the server from dropping the coordinator as a slow client.
const KIB_IN_TRANSIT: u32 = 32 << 10;

const FRAMES_AT_ONCE: usize = 32;

/// Something that needs the store, or the campaign's attention.
pub enum Event {
    /// With the frames of its `Built` results, in order. The worker is told once the sender drops.
    Report(Report, Vec<Frame>, oneshot::Sender<()>),
    Append {
        worker: WorkerId,
        epoch: u64,
        batch: Frame,
        reply: oneshot::Sender<Reply>,
    },
    ListBatches {
        epoch: u64,
        from: u32,
        reply: oneshot::Sender<Reply>,
    },
    Read(FrameName, oneshot::Sender<Frame>),
    CrewChanged,
    Fatal(Error),
}

pub struct Gateway {
    pub link: Link,
    pub roster: Mutex<Roster>,
    pub observer: Arc<dyn Observer>,
    /// An order may not have reached the queue.
    pub queue_is_broken: AtomicBool,
    events: Sender<Event>,
    transit: Semaphore,
    refills: Semaphore,
}

impl Gateway {
    /// The gateway, and its subscriptions to greetings and to requests.
    pub async fn open(
        access: &Access,
        terms: Terms,
        observer: Arc<dyn Observer>,
        events: Sender<Event>,
    ) -> Result<(Arc<Self>, [Subscriber; 2])> {
        let link = Link::open(access).await?;
        let (server, run) = (&access.server, &access.run);
        if let Ok(Ok(_)) =
            timeout(SHORT_WAIT, link.client.request(link.names.hello(), "{}".into())).await
        {
            return Err(Error::Input(format!(
                "the run `{run}` on {server} has a coordinator already; name this one with --run"
            )));
        }
        let gateway = Arc::new(Gateway {
            link,
            roster: Mutex::new(Roster::new(terms, observer.clone())),
            observer,
            queue_is_broken: false.into(),
            events,
            transit: Semaphore::new(KIB_IN_TRANSIT as usize),
            refills: Semaphore::new(FRAMES_AT_ONCE),
        });
        gateway.make_queue().await?;
        let subscribe = async |subject: String| {
            let subscriber = gateway.link.client.subscribe(subject).await;
            subscriber.map_err(|error| Error::Input(format!("cannot listen on {server}: {error}")))
        };
        let requests = subscribe(gateway.link.names.requests()).await?;
        let greetings = subscribe(gateway.link.names.hello()).await?;
        Ok((gateway, [greetings, requests]))
    }

    /// Works until the sender of `closing` is dropped.
    pub async fn serve(
        self: Arc<Self>,
        [mut greetings, mut requests]: [Subscriber; 2],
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
        let keep_queue = async { self.tell(Event::Fatal(self.keep_queue().await)) };
        let keep_overview = async {
            loop {
                self.write_overview(true).await;
                tokio::time::sleep(REFRESH_INTERVAL).await;
            }
        };
        tokio::select! {
            _ = closing => {}
            _ = async { tokio::join!(listen, keep_queue, keep_overview) } => {}
        }
        drop((greetings, requests));
        let _ = timeout(SHORT_WAIT, self.link.while_connected(self.delete_streams())).await;
    }

    /// It is only for display, so a full or slow disk must not disturb the run.
    async fn write_overview(self: &Arc<Self>, running: bool) {
        let gateway = self.clone();
        let _ = tokio::task::spawn_blocking(move || gateway.write_overview_now(running)).await;
    }

    pub fn write_overview_now(&self, running: bool) {
        let mut roster = self.roster.lock();
        let (overview, store) = (roster.overview(&self.link, running), roster.terms.store.clone());
        drop(roster);
        let _ = overview.write(&store);
    }

    fn tell(&self, event: Event) {
        // With no dispatcher, the run is over.
        let _ = self.events.send(event);
    }

    async fn greet(&self, message: Message) {
        let hello = serde_json::from_slice(&message.payload).unwrap_or_default();
        let greeting = {
            let mut roster = self.roster.lock();
            let crew_version = roster.crew_version;
            let greeting = roster.greet(hello);
            if roster.crew_version != crew_version {
                self.tell(Event::CrewChanged);
            }
            greeting
        };
        self.reply(message, serde_json::to_vec(&greeting).expect("its keys are strings")).await;
    }

    /// A reply that is lost only makes the worker ask again.
    async fn reply(&self, message: Message, bytes: Vec<u8>) {
        if let Some(subject) = message.reply {
            let _ = self.link.client.publish(subject, bytes.into()).await;
        }
    }

    async fn answer(self: Arc<Self>, message: Message) {
        let reply = match unarchive(&message.payload) {
            Some(Request::Report(report)) => Some(self.take_report(report).await),
            Some(Request::Append { worker, epoch, batch }) => {
                let _room = self.make_room(batch.length.into()).await;
                match self.link.get(batch).await {
                    Ok(Some(batch)) => {
                        self.ask(|reply| Event::Append { worker, epoch, batch, reply }).await
                    }
                    _ => Some(Reply::Missing),
                }
            }
            Some(Request::Refill(piece, digest)) => self.refill(piece, digest).await,
            Some(Request::ListBatches { epoch, from }) => {
                self.ask(|reply| Event::ListBatches { epoch, from, reply }).await
            }
            None => None,
        };
        self.reply(message, archive(&reply.unwrap_or(Reply::Stale)).to_vec()).await;
    }

    async fn ask<T>(&self, event: impl FnOnce(oneshot::Sender<T>) -> Event) -> Option<T> {
        let (sender, answer) = oneshot::channel();
        self.tell(event(sender));
        answer.await.ok()
    }

    async fn make_room(&self, bytes: u64) -> impl Sized {
        self.transit.acquire_many((bytes >> 10).min(KIB_IN_TRANSIT.into()) as u32).await
    }

    async fn take_report(&self, mut report: Report) -> Reply {
        let built = |result: &TaskResult| {
            if let TaskResult::Built(blob) = result { Some(*blob) } else { None }
        };
        let blobs: Vec<_> = report.results.iter().filter_map(built).collect();
        let _room = self.make_room(blobs.iter().map(|blob| u64::from(blob.length)).sum()).await;
        if !self.roster.lock().awaits(&report) {
            return Reply::Stale;
        }
        let enclosed = std::mem::take(&mut report.enclosed).into_iter().map(Some);
        let get = async |(blob, enclosed): (Blob, Option<Vec<u8>>)| match enclosed {
            Some(bytes) => Ok(Frame::matching(blob, bytes.into())),
            None => self.link.get(blob).await,
        };
        let gets = blobs.into_iter().zip(enclosed.chain(std::iter::repeat(None))).map(&get);
        let gets = in_turns(gets, FRAMES_AT_ONCE);
        let frames = gets.await.ok().and_then(|frames| frames.into_iter().collect());
        let Some(frames) = frames else { return Reply::Missing };
        self.ask(|stored| Event::Report(report, frames, stored)).await;
        Reply::Done
    }

    async fn refill(&self, piece: FrameName, digest: Digest) -> Option<Reply> {
        let _turn = self.refills.acquire().await;
        let frame = self.ask(|reply| Event::Read(piece, reply)).await;
        let frame = frame.filter(|frame| frame.blob().digest == digest)?;
        self.roster.lock().refilled_bytes += frame.bytes().len() as u64;
        Some(if self.link.put(&frame).await.is_ok() { Reply::Done } else { Reply::Missing })
    }
}
