//! What both of the coordinator's threads see: the workers, and the orders that are out.

use super::placing::WorkerSlot;
use super::terms::Terms;
use crate::campaign::Observer;
use crate::campaign::task::BlockMemory;
use crate::cluster::frames::Frame;
use crate::cluster::link::Link;
use crate::cluster::overview::{
    self, FailedTask, Overview, Presence, Tasks, Totals, WorkerOverview,
};
use crate::cluster::pool_size;
use crate::cluster::protocol::{Greeting, Hello, Report, Welcome, WorkerId, version};
use crate::units::show_size;
use rustc_hash::FxHashSet;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// One wrong result may be a stray bit. This many point to the machine.
const MOST_WRONG_RESULTS: u32 = 2;

/// Rates are taken over one to two such spans.
const RATE_SPAN: Duration = Duration::from_secs(30);

const MOST_FAILURES_LISTED: usize = 20;

struct Member {
    hello: Hello,
    presence: Presence,
    last_heard: Instant,
    totals: Totals,
    /// The totals at two earlier times, the older first.
    samples: [(Instant, Totals); 2],
}

/// An order that has not been reported on.
pub struct PendingOrder {
    /// The worker whose shard it is in.
    pub shard: WorkerId,
    pub frame: Frame,
    pub tasks: usize,
    /// The server has confirmed that it is in the present queue.
    pub is_queued: bool,
}

pub struct Roster {
    pub terms: Terms,
    pub coordinator: u64,
    /// Part of every shard's name, so that nothing meant for a lost queue can act on its successor.
    pub queue: u32,
    /// When the queue was made, or the server came back. Workers need a moment to notice.
    pub reopened: Instant,
    pub pending: BTreeMap<u64, PendingOrder>,
    pub next_number: u64,
    /// Grows whenever the workers that are present change.
    pub crew_version: u64,
    /// A worker has been dismissed since the queue was made. It may acknowledge orders whose
    /// reports no longer count, so all are queued again.
    pub has_dismissed: bool,
    pub built_bytes: u64,
    pub refilled_bytes: u64,
    pub self_checked: u64,
    tasks: Tasks,
    members: BTreeMap<WorkerId, Member>,
    refused: FxHashSet<String>,
    failures: Vec<FailedTask>,
    observer: Arc<dyn Observer>,
}

impl Roster {
    pub fn new(terms: Terms, observer: Arc<dyn Observer>) -> Self {
        Roster {
            terms,
            coordinator: fastrand::u64(..),
            queue: 0,
            reopened: Instant::now(),
            pending: BTreeMap::new(),
            next_number: 0,
            crew_version: 0,
            has_dismissed: false,
            tasks: Tasks::default(),
            built_bytes: 0,
            refilled_bytes: 0,
            self_checked: 0,
            members: BTreeMap::new(),
            refused: FxHashSet::default(),
            failures: vec![],
            observer,
        }
    }

    fn heartbeat(&self) -> Duration {
        (self.terms.lease / 5).min(Duration::from_secs(1))
    }

    /// Whether every worker that was already waiting has had the time to say so.
    pub fn is_settled(&self) -> bool {
        self.reopened.elapsed() > self.heartbeat() + Duration::from_millis(500)
    }

    /// No order below this number is still wanted.
    pub fn floor(&self) -> u64 {
        self.pending.keys().next().copied().unwrap_or(self.next_number)
    }

    pub fn shard_name(&self, shard: WorkerId) -> String {
        format!("{:x}-{shard:x}", self.queue)
    }

    fn slot(&self, Hello { id, threads, memory, .. }: &Hello) -> WorkerSlot {
        WorkerSlot {
            id: *id,
            threads: *threads,
            memory: BlockMemory { pool: pool_size(*memory), budget: *memory },
        }
    }

    fn present(&self) -> impl Iterator<Item = &Hello> {
        self.members.values().filter(|m| m.presence == Presence::Present).map(|m| &m.hello)
    }

    pub fn crew(&self) -> Vec<WorkerSlot> {
        self.present().map(|hello| self.slot(hello)).collect()
    }

    pub fn name(&self, worker: WorkerId) -> &str {
        self.members.get(&worker).map_or("unknown", |member| &member.hello.name)
    }

    pub fn is_trusted(&self, worker: WorkerId) -> bool {
        self.members.get(&worker).is_some_and(|member| member.presence != Presence::Dismissed)
    }

    /// Whether this is a trusted worker's whole answer to the very order that is out.
    pub fn awaits(&self, report: &Report) -> bool {
        self.is_trusted(report.worker)
            && self.pending.get(&report.number).is_some_and(|order| {
                order.frame.blob().digest == report.order && order.tasks == report.results.len()
            })
    }

    pub fn credit(&mut self, worker: WorkerId, add: impl FnOnce(&mut Totals)) {
        if let Some(member) = self.members.get_mut(&worker) {
            add(&mut member.totals);
        }
    }

    pub fn greet(&mut self, hello: Hello) -> Greeting {
        let (id, name) = (hello.id, hello.name.clone());
        if hello.version != version() || hello.threads == 0 {
            let reason = format!(
                "the worker is sylver {} and the coordinator is sylver {}; run the same release on \
                 every machine",
                hello.version,
                version()
            );
            if !name.is_empty() && self.refused.insert(name.clone()) {
                self.observer.warn(&format!("refused the worker {name}: {reason}"));
            }
            return Greeting::Refused(reason);
        }
        let (now, totals) = (Instant::now(), Totals::default());
        let presence = if hello.is_leaving { Presence::Left } else { Presence::Present };
        let samples = [(now, totals); 2];
        let new = Member { hello, presence: Presence::Lost, last_heard: now, totals, samples };
        let member = self.members.entry(id).or_insert(new);
        member.last_heard = now;
        if member.presence == Presence::Dismissed {
            return Greeting::Refused(format!(
                "this worker returned {} wrong results; test the machine's memory",
                member.totals.wrong_results
            ));
        }
        self.set_presence(id, presence);
        Greeting::Welcome(Welcome {
            coordinator: self.coordinator,
            shards: self.shards_of(id).map(|shard| self.shard_name(shard)).collect(),
            lease_seconds: self.terms.lease.as_secs_f64(),
            heartbeat_seconds: self.heartbeat().as_secs_f64(),
            floor: self.floor(),
        })
    }

    /// A worker's own shard, and its part of those whose workers are gone but whose orders are not.
    /// The server delivers those orders again when their leases run out.
    fn shards_of(&self, worker: WorkerId) -> impl Iterator<Item = WorkerId> {
        let is_present = |id| self.members.get(id).is_some_and(|m| m.presence == Presence::Present);
        let shards = self.pending.values().map(|order| &order.shard);
        let orphans: BTreeSet<WorkerId> = shards.filter(|id| !is_present(id)).copied().collect();
        let heir =
            |shard: WorkerId| self.present().map(|hello| hello.id).min_by_key(|id| id ^ shard);
        orphans.into_iter().filter(move |&shard| heir(shard) == Some(worker)).chain([worker])
    }

    fn set_presence(&mut self, worker: WorkerId, presence: Presence) {
        let member = self.members.get_mut(&worker).filter(|member| member.presence != presence);
        let Some(member) = member else { return };
        member.presence = presence;
        self.crew_version += 1;
        let Hello { name, threads, memory, .. } = &member.hello;
        match presence {
            Presence::Present => self.observer.announce(&format!(
                "the worker {name} joined: --threads {threads}, --memory {}",
                show_size(*memory)
            )),
            Presence::Left => self.observer.announce(&format!("the worker {name} left")),
            Presence::Lost => {
                self.observer.warn(&format!("the worker {name} is silent; others take its tasks"));
            }
            Presence::Dismissed => {
                self.has_dismissed = true;
                self.observer
                    .warn(&format!("the worker {name} is dismissed for its wrong results"));
            }
        }
    }

    pub fn notice_silence(&mut self) {
        let is_silent = |m: &Member| m.last_heard.max(self.reopened).elapsed() > self.terms.lease;
        let present = self.members.values().filter(|m| m.presence == Presence::Present);
        for worker in Vec::from_iter(present.filter(|m| is_silent(m)).map(|m| m.hello.id)) {
            self.set_presence(worker, Presence::Lost);
        }
    }

    pub fn blame(&mut self, worker: WorkerId, fault: &str) {
        let Some(member) = self.members.get_mut(&worker) else { return };
        member.totals.wrong_results += 1;
        self.observer.warn(&format!("the worker {} {fault}", member.hello.name));
        if member.totals.wrong_results >= MOST_WRONG_RESULTS {
            self.set_presence(worker, Presence::Dismissed);
        }
    }

    /// `unfinished` counts the tasks of the orders that are out too.
    pub fn set_backlog(&mut self, unfinished: usize, failing: usize) {
        let waiting =
            unfinished.saturating_sub(self.pending.values().map(|order| order.tasks).sum());
        (self.tasks.waiting, self.tasks.failing) = (waiting as u64, failing as u64);
    }

    pub fn give_up(&mut self, task: String, reason: &str) {
        self.tasks.failed += 1;
        if self.failures.len() < MOST_FAILURES_LISTED {
            self.observer.warn(&format!("gave up {task} until the next --resume: {reason}"));
            self.failures.push(FailedTask { task, reason: reason.into() });
        }
    }

    pub fn overview(&mut self, link: &Link, running: bool) -> Overview {
        let mut out: BTreeMap<WorkerId, u64> = BTreeMap::new();
        self.pending.values().for_each(|f| *out.entry(f.shard).or_default() += f.tasks as u64);
        let workers = self.members.iter_mut().map(|(id, member)| {
            let Member { hello, presence, totals, samples, .. } = member;
            if samples[1].0.elapsed() > RATE_SPAN {
                *samples = [samples[1], (Instant::now(), *totals)];
            }
            let rate = |count: fn(&Totals) -> u64| {
                (count(totals) - count(&samples[0].1)) as f64
                    / samples[0].0.elapsed().as_secs_f64().max(0.1)
            };
            WorkerOverview {
                name: hello.name.clone(),
                state: *presence,
                threads: hello.threads,
                memory: hello.memory,
                running: out.get(id).copied().unwrap_or(0),
                totals: *totals,
                shapes_per_second: rate(|t| t.shapes_built + t.shapes_checked).round(),
                finite_p_positions_per_second: rate(|t| t.finite_p_positions).round(),
            }
        });
        let mut workers: Vec<WorkerOverview> = workers.collect();
        workers.sort_by(|a, b| a.name.cmp(&b.name));
        let done = workers.iter().map(|worker| worker.totals.tasks).sum();
        Overview {
            server: link.server.clone(),
            run: link.names.0.clone(),
            running,
            updated: overview::now(),
            tasks: Tasks { running: out.values().sum(), done, ..self.tasks },
            failures: self.failures.clone(),
            built_bytes: self.built_bytes,
            fetched_bytes: workers.iter().map(|worker| worker.totals.fetched_bytes).sum(),
            refilled_bytes: self.refilled_bytes,
            self_checked: self.self_checked,
            workers,
        }
    }
}
