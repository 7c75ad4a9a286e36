//! A worker that does whatever a test tells it to, by speaking the protocol itself.

use crate::protocol::*;
use crate::rig::{Rig, TOKEN};
use crate::store::frame::{self, archive, unarchive};
use crate::store::record::Record;
use async_nats::jetstream::{self, consumer::pull};
use futures_util::StreamExt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::JoinHandle;
use std::time::Duration;
use tokio::runtime::Runtime;

pub const NAME: &str = "impostor";
pub const ID: WorkerId = 7;

pub struct Impostor {
    runtime: Runtime,
    client: async_nats::Client,
    names: Names,
}

/// The impostor serves until this is dropped, or the coordinator refuses it.
pub struct Serving(Arc<AtomicBool>, Option<JoinHandle<()>>);

impl Drop for Serving {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
        let ended = self.1.take().unwrap().join();
        assert!(ended.is_ok() || std::thread::panicking());
    }
}

impl Impostor {
    pub fn connect(rig: &Rig) -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let connecting = async_nats::ConnectOptions::with_token(TOKEN.into()).connect(rig.url());
        let client = runtime.block_on(connecting).unwrap();
        Impostor { runtime, client, names: Names("default".into()) }
    }

    fn request(&self, subject: String, payload: Vec<u8>) -> Option<Vec<u8>> {
        Some(
            self.runtime
                .block_on(self.client.request(subject, payload.into()))
                .ok()?
                .payload
                .to_vec(),
        )
    }

    pub fn greet(&self, version: String) -> Option<Greeting> {
        let hello = Hello {
            version,
            name: NAME.into(),
            id: ID,
            threads: 1,
            memory: 1 << 30,
            is_leaving: false,
        };
        let reply = self.request(self.names.hello(), serde_json::to_vec(&hello).unwrap())?;
        Some(serde_json::from_slice(&reply).unwrap())
    }

    /// Plays a coordinator that gives one answer to the next greeting.
    pub fn answer_a_greeting(&self, answer: &str) {
        self.runtime.block_on(async {
            let mut greetings = self.client.subscribe(self.names.hello()).await.unwrap();
            let reply = greetings.next().await.unwrap().reply.unwrap();
            self.client.publish(reply, answer.to_owned().into()).await.unwrap();
            self.client.flush().await.unwrap();
        });
    }

    pub fn ask(&self, request: &Request) -> Option<Reply> {
        unarchive(&self.request(self.names.requests(), archive(request).to_vec())?)
    }

    pub fn put(&self, record: &Record, bulk: &[u8]) -> Blob {
        let (bytes, digest) = frame::encode(&archive(record), bulk).unwrap();
        for (number, chunk) in bytes.chunks(CHUNK_BYTES).enumerate() {
            self.request(self.names.chunk(digest, number), chunk.to_vec());
        }
        Blob { digest, length: bytes.len() as u32 }
    }

    /// The next order in a shard, already acknowledged.
    fn take(&self, shard: &str) -> Option<Ticket> {
        let config = pull::Config {
            durable_name: Some(shard.into()),
            filter_subject: self.names.tasks(shard),
            ..pull::Config::default()
        };
        self.runtime.block_on(async {
            let jetstream = jetstream::new(self.client.clone());
            let consumer =
                jetstream.create_consumer_on_stream(config, self.names.task_stream()).await.ok()?;
            let pull = consumer.batch().max_messages(1).expires(Duration::from_millis(100));
            let message = pull.messages().await.ok()?.next().await?.ok()?;
            message.ack().await.ok()?;
            unarchive(&message.payload)
        })
    }

    /// Hands each order to `act`, with a report that lacks only its results, and sends the
    /// reports that it returns.
    pub fn serve(
        self,
        mut act: impl FnMut(&Self, Order, Report) -> Vec<Report> + Send + 'static,
    ) -> Serving {
        let is_over = Arc::new(AtomicBool::new(false));
        let flag = is_over.clone();
        let serve = move || {
            while !is_over.load(Relaxed) {
                let shards = match self.greet(version()) {
                    Some(Greeting::Welcome(welcome)) => welcome.shards,
                    Some(Greeting::Refused(_)) => return,
                    None => {
                        std::thread::sleep(Duration::from_millis(20));
                        continue;
                    }
                };
                let Some(ticket) = self.take(shards.last().unwrap()) else { continue };
                let order = unarchive(frame::decode(&ticket.frame.unwrap()).unwrap().head).unwrap();
                let (number, digest) = (ticket.number, ticket.order.digest);
                let blank = Report {
                    worker: ID,
                    number,
                    order: digest,
                    results: vec![],
                    enclosed: vec![],
                    fetched_bytes: 0,
                    core_seconds: 0.0,
                };
                for report in act(&self, order, blank) {
                    self.ask(&Request::Report(report));
                }
            }
        };
        Serving(flag, Some(std::thread::spawn(serve)))
    }
}
