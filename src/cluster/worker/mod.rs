//! A worker: it greets the coordinator, takes orders from its shards, and computes.
//!
//! This thread does the talking, so leases are renewed however busy the computing threads are.

mod blocks;
mod finite;
mod orders;
mod storage;
mod supply;

use super::link::{self, Access, Link, RETRY_PAUSE};
use super::protocol::{Greeting, Hello, Order, Welcome, WorkerId, version};
use super::{cache_share, pool_size};
use crate::budget::Budget;
use crate::campaign::Observer;
use crate::campaign::executor::engines::Engines;
use crate::disk::DiskBudget;
use crate::error::{Error, Result};
use crate::format::Digest;
use crate::pool::Pool;
use crate::stop::Stop;
use crate::store::layout::Layout;
use crate::store::record::Place;
use crate::store::tables::Tables;
use orders::Term;
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::time::{Duration, Instant};
use supply::Supply;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

/// How often a worker with no coordinator asks for one, and any worker looks for a signal.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

const GREETING_TIME: Duration = Duration::from_secs(2);

/// A silence shorter than this is not worth a message.
const NOTABLE_SILENCE: Duration = Duration::from_secs(3);

/// The record of what this worker made starts afresh at this size. The coordinator has its own.
const MOST_REMEMBERED: usize = 1 << 18;

/// What a worker offers, and for how long.
pub struct Posting {
    pub name: String,
    pub budget: Budget,
    /// The coordinator's store, if this machine can see it.
    pub store: Option<PathBuf>,
    /// Leave when there has been no coordinator for this long.
    pub patience: Option<Duration>,
}

/// What a worker did before it left.
#[derive(serde::Serialize)]
pub struct Service {
    pub name: String,
    pub tasks: u64,
    pub fetched_bytes: u64,
}

struct Worker {
    id: WorkerId,
    memory: Arc<Pool>,
    disk: DiskBudget,
    /// The folder of the store's tables, if this machine can see it.
    tables: Option<PathBuf>,
    link: Link,
    supply: Supply,
    pool: rayon::ThreadPool,
    /// Finite work has threads of its own. One of them that took up a block while it waited for the others
    /// could wait for ever for the memory that its own search holds.
    finite_pool: rayon::ThreadPool,
    observer: Arc<dyn Observer>,
    epoch: Mutex<Option<Arc<Epoch>>>,
    /// The pieces made here. It lets a resumed run still have them checked elsewhere.
    made: Mutex<FxHashSet<Digest>>,
    tasks: AtomicU64,
}

/// All that is remembered of one state of the store.
struct Epoch {
    id: u64,
    /// The journal, as far as it has been heard of.
    journal_length: AtomicU32,
    places: Mutex<FxHashMap<u32, Place>>,
    tables: Tables,
    has_caught_up: AtomicBool,
    blocks: Mutex<Arc<blocks::BlockEngines>>,
    /// Held while a search or a check of the journal runs, as each takes all the threads.
    finite: Arc<tokio::sync::Mutex<Engines>>,
}

/// Serves the run until `stop`, or until the worker's patience ends.
pub fn serve(
    access: &Access,
    posting: Posting,
    observer: Arc<dyn Observer>,
    stop: &Stop,
) -> Result<Service> {
    let runtime = link::runtime()?;
    let link = runtime.block_on(Link::open(access))?;
    let Posting { name, budget, store, patience } = posting;
    let worker = Arc::new(Worker {
        id: fastrand::u64(..),
        memory: Pool::for_threads(pool_size(budget.memory), budget.threads),
        disk: DiskBudget::new(budget.disk),
        tables: store.clone().map(|root| Layout { root }.tables()),
        supply: Supply::new(link.clone(), store, cache_share(budget.memory)),
        link,
        pool: budget.thread_pool()?,
        finite_pool: budget.thread_pool()?,
        observer,
        epoch: Mutex::default(),
        made: Mutex::default(),
        tasks: 0.into(),
    });
    let Budget { threads, memory, .. } = budget;
    let hello =
        Hello { version: version(), name, id: worker.id, threads, memory, is_leaving: false };
    let mut attendance =
        Attendance { worker: worker.clone(), term: None, shards: FxHashMap::default() };
    let ending = runtime.block_on(async {
        let stopped = async {
            while !stop.is_due() {
                sleep(POLL_INTERVAL).await;
            }
        };
        let ending = tokio::select! {
            ending = attendance.attend(&hello, patience) => ending,
            () = stopped => Ok(()),
        };
        attendance.leave(&hello).await;
        ending
    });
    // Computing threads may still be waiting on the network, and end with the process.
    std::mem::forget(runtime);
    let (tasks, fetched_bytes) = (worker.tasks.load(Relaxed), worker.supply.fetched_bytes());
    ending.map(|()| Service { name: hello.name, tasks, fetched_bytes })
}

impl Worker {
    fn epoch_of(&self, order: &Order) -> Arc<Epoch> {
        let mut current = self.epoch.lock();
        current.take_if(|epoch| epoch.id != order.epoch);
        let new = || {
            let blocks = Mutex::new(Arc::new(blocks::BlockEngines::new(&self.memory)));
            let finite = Arc::new(Engines::new(&self.memory).into());
            let tables = Tables::open(self.tables.clone(), false, self.disk.clone());
            let (journal_length, places, has_caught_up) = Default::default();
            Arc::new(Epoch {
                id: order.epoch,
                journal_length,
                places,
                tables,
                has_caught_up,
                blocks,
                finite,
            })
        };
        current.get_or_insert_with(new).clone()
    }

    fn note_made(&self, digest: Digest) {
        let mut made = self.made.lock();
        if made.len() >= MOST_REMEMBERED {
            made.clear();
        }
        made.insert(digest);
    }

    fn has_made(&self, digest: &Digest) -> bool {
        self.made.lock().contains(digest)
    }

    async fn greet(&self, hello: &Hello) -> Option<Greeting> {
        let hello = serde_json::to_vec(hello).expect("its keys are strings");
        let request = self.link.client.request(self.link.names.hello(), hello.into());
        let reply = self.link.while_connected(timeout(GREETING_TIME, request)).await?.ok()?.ok()?;
        let unreadable =
            || Greeting::Refused(format!("the coordinator is not sylver {}", version()));
        Some(serde_json::from_slice(&reply.payload).unwrap_or_else(|_| unreadable()))
    }
}

/// A worker's standing with the coordinator of the moment.
struct Attendance {
    worker: Arc<Worker>,
    term: Option<Arc<Term>>,
    /// The loop that takes orders from each shard.
    shards: FxHashMap<String, JoinHandle<()>>,
}

impl Attendance {
    async fn attend(&mut self, hello: &Hello, patience: Option<Duration>) -> Result<()> {
        let worker = self.worker.clone();
        let (server, run) = (&worker.link.server, &worker.link.names.0);
        let (mut last_heard, mut last_said) = (Instant::now(), String::new());
        loop {
            let (state, pause) = match worker.greet(hello).await {
                Some(Greeting::Refused(reason)) => {
                    return Err(Error::Input(format!(
                        "the coordinator refused this worker: {reason}"
                    )));
                }
                Some(Greeting::Welcome(welcome)) => {
                    last_heard = Instant::now();
                    self.follow(&welcome);
                    let pause = Duration::try_from_secs_f64(welcome.heartbeat_seconds);
                    (format!("serving the run `{run}` on {server}"), pause.unwrap_or(RETRY_PAUSE))
                }
                None if patience.is_some_and(|most| last_heard.elapsed() >= most) => return Ok(()),
                None if self.term.is_some() && last_heard.elapsed() < NOTABLE_SILENCE => {
                    (last_said.clone(), POLL_INTERVAL)
                }
                None if worker.link.is_connected() => (
                    format!("waiting for a coordinator of the run `{run}` on {server}"),
                    POLL_INTERVAL,
                ),
                None => (format!("waiting for the server {server} to come back"), POLL_INTERVAL),
            };
            if self.term.as_ref().is_some_and(|term| last_heard.elapsed() > 3 * term.lease) {
                self.end_term();
            }
            if state != last_said {
                worker.observer.announce(&state);
                worker.observer.begin(&state, None);
                last_said = state;
            }
            sleep(pause).await;
        }
    }

    fn follow(&mut self, welcome: &Welcome) {
        if self.term.as_ref().is_some_and(|term| term.coordinator != welcome.coordinator) {
            self.end_term();
        }
        let term = self.term.get_or_insert_with(|| Term::new(self.worker.clone(), welcome));
        term.cancel_below(welcome.floor);
        self.shards
            .extract_if(|shard, _| !welcome.shards.contains(shard))
            .for_each(|(_, taking)| taking.abort());
        for shard in &welcome.shards {
            let take = || tokio::spawn(term.clone().take_orders(shard.clone()));
            self.shards.entry(shard.clone()).or_insert_with(take);
        }
    }

    /// Drops the orders in hand, and frees the engines' memory.
    fn end_term(&mut self) {
        self.shards.drain().for_each(|(_, taking)| taking.abort());
        self.term.take().inspect(|term| term.cancel_below(u64::MAX));
        self.worker.epoch.lock().take();
    }

    /// Hands back the orders in hand, so that no one waits for their leases to run out.
    async fn leave(&mut self, hello: &Hello) {
        let Some(term) = self.term.clone() else { return };
        self.end_term();
        let farewell = async {
            self.worker.greet(&Hello { is_leaving: true, ..hello.clone() }).await;
            term.until_idle().await;
            let _ = self.worker.link.while_connected(self.worker.link.client.flush()).await;
        };
        let _ = timeout(GREETING_TIME, farewell).await;
    }
}
