//! What a worker has for as long as it runs: threads, memory, and its supply of pieces.

use super::epoch::Epoch;
use super::supply::Supply;
use crate::budget::Budget;
use crate::campaign::Observer;
use crate::cluster::link::Link;
use crate::cluster::protocol::WorkerId;
use crate::disk::DiskBudget;
use crate::error::{Error, Result};
use crate::format::Digest;
use crate::pool::Pool;
use crate::store::layout::Layout;
use crate::store::tables::Tables;
use crate::store::{Role, temporary_budget};
use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Instant;

/// The record of what this worker made starts afresh at this size. The coordinator has its own.
const MOST_REMEMBERED: usize = 1 << 18;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WorkKind {
    /// Building or checking segments, which is counted as one thread's time.
    Segments,
    /// A finite search or a check of the journal, which takes all the threads for finite work.
    Finite,
}

/// What some work has returned, and the time that it took.
pub struct Computed<T> {
    pub results: T,
    pub core_seconds: f64,
}

pub struct Worker {
    pub id: WorkerId,
    pub memory: Arc<Pool>,
    pub supply: Supply,
    pub observer: Arc<dyn Observer>,
    pub tasks_done: AtomicU64,
    disk: DiskBudget,
    /// The folder of the store's tables, if this machine can see it.
    tables: Option<PathBuf>,
    threads: rayon::ThreadPool,
    /// Finite work has threads of its own. One of them that took up a block while it waited for the others
    /// could wait for ever for the memory that its own search holds.
    finite_threads: rayon::ThreadPool,
    epoch: Mutex<Option<Arc<Epoch>>>,
    /// The digests of the pieces made here, so that even a resumed run can have them checked by another worker.
    made: Mutex<FxHashSet<Digest>>,
}

impl Worker {
    pub fn new(
        link: Link,
        budget: Budget,
        store: Option<PathBuf>,
        observer: Arc<dyn Observer>,
    ) -> Result<Self> {
        let store = store.map(|root| Layout { root });
        let for_pieces = budget.memory / 8;
        Ok(Worker {
            id: fastrand::u64(..),
            memory: budget.memory_pool(for_pieces),
            disk: budget.disk.map_or_else(temporary_budget, |limit| DiskBudget::new(Some(limit))),
            tables: store.as_ref().map(Layout::tables),
            supply: Supply::new(link, store, for_pieces),
            threads: budget.thread_pool()?,
            finite_threads: budget.thread_pool()?,
            observer,
            epoch: Mutex::default(),
            made: Mutex::default(),
            tasks_done: 0.into(),
        })
    }

    /// The worker's state for the epoch with this id. Its state for any other epoch is dropped.
    pub fn epoch(&self, id: u64) -> Arc<Epoch> {
        let mut current = self.epoch.lock();
        current.take_if(|epoch| epoch.id != id);
        let tables = || Tables::open(self.tables.clone(), Role::Reader, self.disk.clone());
        current.get_or_insert_with(|| Arc::new(Epoch::new(id, &self.memory, tables()))).clone()
    }

    /// Frees the engines, and all that they remember.
    pub fn forget(&self) {
        self.epoch.lock().take();
    }

    pub fn note_made(&self, digest: Digest) {
        let mut made = self.made.lock();
        if made.len() >= MOST_REMEMBERED {
            made.clear();
        }
        made.insert(digest);
    }

    pub fn has_made(&self, digest: &Digest) -> bool {
        self.made.lock().contains(digest)
    }

    /// Runs `work` on a computing thread, and gives the core-seconds that it took. For finite work,
    /// that thread waits for the finite ones. A panic fails the order, and not the worker.
    pub async fn compute<T: Send + 'static>(
        self: &Arc<Self>,
        kind: WorkKind,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<Computed<T>> {
        let (worker, (sender, computed)) = (self.clone(), tokio::sync::oneshot::channel());
        self.threads.spawn_fifo(move || {
            let (start, finite) = (Instant::now(), &worker.finite_threads);
            let (result, threads) = if kind == WorkKind::Finite {
                let result =
                    std::thread::scope(|scope| scope.spawn(|| finite.install(work)).join());
                (result, finite.current_num_threads())
            } else {
                (catch_unwind(AssertUnwindSafe(work)), 1)
            };
            let _ = sender.send((result, start.elapsed().as_secs_f64() * threads as f64));
        });
        match computed.await {
            Ok((Ok(result), core_seconds)) => Ok(Computed { results: result?, core_seconds }),
            _ => Err(Error::Internal("the task failed with an internal error".into())),
        }
    }
}
