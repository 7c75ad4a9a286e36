//! A worker that does whatever a test tells it to, by speaking the protocol itself.

use crate::protocol::*;
use crate::rig::{Rig, TOKEN};
use crate::store::frame::{self, archive, unarchive};
use crate::store::record::Record;
use futures_util::StreamExt;
use std::cell::Cell;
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
    pub id: WorkerId,
    /// Its coordinator, and the first order that it has not collected from that.
    session: Cell<(CoordinatorId, u64)>,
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
        let options = async_nats::ConnectOptions::with_token(TOKEN.into());
        let connecting = options.request_timeout(Some(Duration::from_secs(3))).connect(rig.url());
        let client = runtime.block_on(connecting).unwrap();
        Impostor {
            runtime,
            client,
            names: Names("default".into()),
            id: ID,
            session: Cell::default(),
        }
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

    pub fn greet(&self, version: String, is_leaving: bool) -> Option<Greeting> {
        let hello = Hello {
            version,
            name: NAME.into(),
            id: self.id,
            threads: 1,
            memory: 1 << 30,
            pool: 1 << 29,
            is_leaving,
        };
        let reply = self.request(self.names.hello(), serde_json::to_vec(&hello).unwrap())?;
        let greeting = serde_json::from_slice(&reply).unwrap();
        if let Greeting::Welcome(Welcome { coordinator, .. }) = greeting {
            self.request(self.names.lease(coordinator, self.id), vec![]);
            if self.session.get().0 != coordinator {
                self.session.set((coordinator, 0));
            }
        }
        Some(greeting)
    }

    /// Of all streams on the server.
    pub fn consumers(&self) -> u64 {
        let account = self.request("$JS.API.INFO".into(), vec![]).unwrap();
        serde_json::from_slice::<serde_json::Value>(&account).unwrap()["consumers"]
            .as_u64()
            .unwrap()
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
        unarchive(
            &self.request(self.names.requests(self.session.get().0), archive(request).to_vec())?,
        )
    }

    pub fn put(&self, record: &Record, bulk: &[u8]) -> Blob {
        let (bytes, digest) = frame::encode(&archive(record), bulk).unwrap();
        for (number, chunk) in bytes.chunks(CHUNK_BYTES).enumerate() {
            self.request(self.names.chunk(digest, number), chunk.to_vec());
        }
        Blob { digest, length: bytes.len() as u32 }
    }

    /// Greets and renews its lease, and returns its next order if there is one. The error is a refusal.
    pub fn take(&self) -> Result<Option<Ticket>, String> {
        match self.greet(version(), false) {
            Some(Greeting::Welcome(_)) => {}
            Some(Greeting::Refused(reason)) => return Err(reason),
            None => std::thread::sleep(Duration::from_millis(20)),
        }
        let (coordinator, next) = self.session.get();
        let reply = self.ask(&Request::Poll { worker: self.id, next, is_transferring: false });
        let Some(Reply::Orders { tickets, .. }) = reply else { return Ok(None) };
        let first = tickets.into_iter().next();
        Ok(first.inspect(|ticket| self.session.set((coordinator, ticket.number + 1))))
    }

    /// Hands each order to `act`, with a report that lacks only its results, and sends the
    /// reports that it returns.
    pub fn serve(
        self,
        mut act: impl FnMut(&Self, Order, WorkerReport) -> Vec<WorkerReport> + Send + 'static,
    ) -> Serving {
        let is_over = Arc::new(AtomicBool::new(false));
        let flag = is_over.clone();
        let serve = move || {
            while !is_over.load(Relaxed)
                && let Ok(ticket) = self.take()
            {
                let Some(ticket) = ticket else { continue };
                let order = unarchive(frame::decode(&ticket.frame.unwrap()).unwrap().head).unwrap();
                let (number, digest) = (ticket.number, ticket.order.digest);
                let blank = WorkerReport {
                    worker: self.id,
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

/// How many results a report on this work has.
pub fn tasks(work: &Work) -> usize {
    match work {
        Work::Build(items) | Work::Check(items) => items.len(),
        Work::Search(..) => 1,
        Work::CheckJournal(batches) => batches.len(),
    }
}
