//! What both of the coordinator's threads see: the workers, and the orders that each has out.

use super::scheduler::WorkerSlot;
use crate::campaign::Observer;
use crate::campaign::task::BlockMemory;
use crate::cluster::frames::CheckedFrame;
use crate::cluster::overview::{self, FailedTask, Overview, Presence, Totals, WorkerOverview};
use crate::cluster::protocol::{
    CHUNK_BYTES, Hello, Reply, Ticket, WorkerId, WorkerReport, version,
};
use crate::units::show_size;
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::Notify;

/// A worker is dismissed after this many wrong results. One may be a stray bit, but more point to the machine.
const MOST_WRONG_RESULTS: u32 = 2;

/// A worker's rates are averaged over between one and two spans of this length.
const RATE_SPAN: Duration = Duration::from_secs(30);

const MOST_FAILURES_LISTED: usize = 20;

/// An order as its worker collects it.
pub struct SentOrder {
    pub frame: CheckedFrame,
    /// How many tasks the order has.
    pub tasks: usize,
}

/// What a worker said when it last asked for orders.
#[derive(Clone, Copy, Default)]
pub struct LastPoll {
    /// The worker had collected no order from this number on.
    pub next: u64,
    /// Whether it was waiting for pieces to arrive or to leave.
    pub is_transferring: bool,
}

/// A worker's totals at one moment.
#[derive(Clone, Copy)]
struct WorkerSample {
    at: Instant,
    totals: Totals,
}

/// What the overview says of the run as a whole.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RunState {
    Running,
    Ended,
}

/// A worker that has greeted this coordinator, whether or not it is still present.
pub struct KnownWorker {
    pub hello: Hello,
    pub presence: Presence,
    pub totals: Totals,
    /// The orders that the worker has not yet reported on, by their numbers.
    pub orders: BTreeMap<u64, SentOrder>,
    pub last_poll: LastPoll,
    /// Wakes the worker's waiting poll when its orders change.
    pub has_news: Arc<Notify>,
    greeted: Instant,
    /// The totals at two earlier times, the older first. The rates in the overview are worked out from them.
    samples: [WorkerSample; 2],
}

pub struct Roster {
    pub workers: BTreeMap<WorkerId, KnownWorker>,
    /// A counter that grows whenever a worker's presence changes.
    pub version: u64,
    /// When the streams were made, or the server came back. `None` while it does not answer.
    pub reopened: Option<Instant>,
    /// The number that the next order will get.
    pub next_number: u64,
    /// The run's counts. What depends on the workers is filled in on demand.
    pub counts: Overview,
    /// The names of the workers that were refused, so that the user is warned of each only once.
    refused: FxHashSet<String>,
    observer: Arc<dyn Observer>,
}

impl Roster {
    pub fn new(server: String, run: String, observer: Arc<dyn Observer>) -> Self {
        let (counts, reopened) =
            (Overview { server, run, ..Overview::default() }, Some(Instant::now()));
        let (workers, version, next_number, refused) = Default::default();
        Roster { workers, version, reopened, next_number, counts, refused, observer }
    }

    pub fn present(&self) -> Vec<WorkerSlot> {
        let slot = |&KnownWorker {
                        hello: Hello { id, threads, memory: budget, pool, .. }, ..
                    }: &KnownWorker| {
            WorkerSlot { id, threads, memory: BlockMemory { pool, budget } }
        };
        self.workers.values().filter(|m| m.presence == Presence::Present).map(slot).collect()
    }

    /// Looks up a worker that must have greeted. Only such workers get orders, and none is ever removed.
    pub fn known(&mut self, worker: WorkerId) -> &mut KnownWorker {
        self.workers.get_mut(&worker).expect("it has greeted")
    }

    /// Looks up a worker, unless it is unknown or has been dismissed.
    pub fn trusted(&self, worker: WorkerId) -> Option<&KnownWorker> {
        self.workers.get(&worker).filter(|known| known.presence != Presence::Dismissed)
    }

    /// Whether this is a trusted worker's whole answer to the very order that it has out.
    pub fn awaits(&self, report: &WorkerReport) -> bool {
        let order = self.trusted(report.worker).and_then(|known| known.orders.get(&report.number));
        order.is_some_and(|SentOrder { frame, tasks }| {
            frame.blob().digest == report.order && *tasks == report.results.len()
        })
    }

    /// The worker's orders from the number `next` on, as far as they fit a message.
    pub fn orders_from(&mut self, worker: WorkerId, next: u64) -> Reply {
        let known = self.workers.get(&worker).filter(|m| m.presence == Presence::Present);
        let Some(KnownWorker { orders, .. }) = known else { return Reply::Stale };
        let mut room = CHUNK_BYTES + size_of::<Ticket>();
        let tickets =
            orders.range(next..).map_while(|(&number, SentOrder { frame: order, tasks })| {
                let frame = Some(order.bytes()).filter(|bytes| bytes.len() <= CHUNK_BYTES);
                room =
                    room.checked_sub(size_of::<Ticket>() + frame.map_or(0, |bytes| bytes.len()))?;
                let (tasks, frame) = (*tasks as u32, frame.map(|bytes| bytes.to_vec()));
                Some(Ticket { number, tasks, order: order.blob(), frame })
            });
        let floor = orders.keys().next().copied().unwrap_or(self.next_number);
        Reply::Orders { tickets: tickets.collect(), floor }
    }

    /// Notes a worker's greeting or farewell. An error is the reason for refusing the worker.
    pub fn greet(&mut self, hello: Hello) -> Result<(), String> {
        if hello.version != version() || hello.threads == 0 {
            let reason = format!(
                "the worker is sylver {} and the coordinator is sylver {}; run the same release on \
                 every machine",
                hello.version,
                version()
            );
            if !hello.name.is_empty() && self.refused.insert(hello.name.clone()) {
                self.observer.warn(&format!("refused the worker {}: {reason}", hello.name));
            }
            return Err(reason);
        }
        let presence = if hello.is_leaving { Presence::Left } else { Presence::Present };
        let (id, greeted) = (hello.id, Instant::now());
        let (totals, orders, last_poll, has_news) = Default::default();
        let samples = [WorkerSample { at: greeted, totals }; 2];
        let new = KnownWorker {
            hello,
            presence: Presence::Left,
            totals,
            orders,
            last_poll,
            has_news,
            greeted,
            samples,
        };
        let known = self.workers.entry(id).or_insert(new);
        known.greeted = greeted;
        if known.presence == Presence::Dismissed {
            let count = known.totals.wrong_results;
            return Err(format!(
                "this worker returned {count} wrong results; test the machine's memory"
            ));
        }
        self.set_presence(id, presence);
        Ok(())
    }

    fn set_presence(&mut self, worker: WorkerId, presence: Presence) {
        let known = self.workers.get_mut(&worker).filter(|known| known.presence != presence);
        let Some(known) = known else { return };
        known.presence = presence;
        self.version += 1;
        let (Hello { name, threads, memory, .. }, observer) = (&known.hello, &self.observer);
        match presence {
            Presence::Present => observer.announce(&format!(
                "the worker {name} joined: --threads {threads}, --memory {}",
                show_size(*memory)
            )),
            Presence::Left => observer.announce(&format!("the worker {name} left")),
            Presence::Lost => {
                observer.warn(&format!("the worker {name} is silent; others take its tasks"))
            }
            Presence::Dismissed => {
                observer.warn(&format!("the worker {name} is dismissed for its wrong results"));
            }
        }
    }

    /// Drops the workers that have no lease on the server, though they have been able to take one
    /// since before `deadline`.
    pub fn expire(&mut self, has_lease: impl Fn(WorkerId) -> bool, deadline: Instant) {
        for WorkerSlot { id, .. } in self.present() {
            let since = self.reopened.map(|reopened| reopened.max(self.workers[&id].greeted));
            if !has_lease(id) && since.is_some_and(|since| since < deadline) {
                self.set_presence(id, Presence::Lost);
            }
        }
    }

    pub fn blame(&mut self, worker: WorkerId, fault: &str) {
        let Some(known) = self.workers.get_mut(&worker) else { return };
        known.totals.wrong_results += 1;
        self.observer.warn(&format!("the worker {} {fault}", known.hello.name));
        if known.totals.wrong_results >= MOST_WRONG_RESULTS {
            self.set_presence(worker, Presence::Dismissed);
        }
    }

    pub fn give_up(&mut self, task: String, reason: String) {
        self.counts.tasks.failed += 1;
        if self.counts.failures.len() < MOST_FAILURES_LISTED {
            self.observer.warn(&format!("gave up {task} until the next --resume: {reason}"));
            self.counts.failures.push(FailedTask { task, reason });
        }
    }

    pub fn overview(&mut self, state: RunState) -> Overview {
        let workers = self.workers.values_mut().map(|known| {
            let KnownWorker { hello, presence, totals, samples, orders, .. } = known;
            if samples[1].at.elapsed() > RATE_SPAN {
                *samples = [samples[1], WorkerSample { at: Instant::now(), totals: *totals }];
            }
            let seconds = samples[0].at.elapsed().as_secs_f64().max(0.1);
            let rate = |count: fn(&Totals) -> u64| {
                (count(totals) - count(&samples[0].totals)) as f64 / seconds
            };
            WorkerOverview {
                name: hello.name.clone(),
                state: *presence,
                threads: hello.threads,
                memory: hello.memory,
                running: orders.values().map(|order| order.tasks as u64).sum(),
                totals: *totals,
                shapes_per_second: rate(|t| t.shapes_built + t.shapes_checked).round(),
                finite_p_positions_per_second: rate(|t| t.finite_p_positions).round(),
            }
        });
        let mut workers: Vec<WorkerOverview> = workers.collect();
        workers.sort_by(|a, b| a.name.cmp(&b.name));
        let sum = |count: fn(&WorkerOverview) -> u64| workers.iter().map(count).sum();
        let running = state == RunState::Running;
        let mut overview = Overview { running, updated: overview::now(), ..self.counts.clone() };
        overview.tasks.running = sum(|worker| worker.running);
        overview.tasks.done = sum(|worker| worker.totals.tasks);
        overview.fetched_bytes = sum(|worker| worker.totals.fetched_bytes);
        Overview { workers, ..overview }
    }
}
