//! The real campaign and scheduler, on a simulated cluster with a virtual clock.
//!
//! A task takes its estimated time, and its result is invented. An order is sent, fetched for,
//! computed on one of its worker's threads, and returned. Each link carries one transfer at a time.

use super::scheduler::{AssignedTask, Assignment, Attendance, Scheduler, WorkerSlot};
use crate::budget::Budget;
use crate::campaign::executor::Executor;
use crate::campaign::executor::queue::TaskQueue;
use crate::campaign::task::{BlockMemory, Capacity, Done, Ending, Job, Stage, Task};
use crate::campaign::{Bounds, Campaign, Settings, Silent};
use crate::cluster::protocol::WorkerId;
use crate::error::Result;
use crate::format::name::Engine;
use crate::format::segment::{Rows, Segment, SegmentHead, Tail};
use crate::position::Semigroup;
use crate::questions;
use crate::stop::Stop;
use crate::store::Store;
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::collections::{BTreeMap, VecDeque};
use std::hash::BuildHasher;
use std::sync::Arc;
use std::time::{Duration, Instant};

const BYTES_PER_SHAPE: f64 = 2.3;
/// 10 Gbit/s, for the server and for each worker.
const BYTES_PER_SECOND: f64 = 1.25e9;
const LATENCY: Duration = Duration::from_micros(2500);
const TICK: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, Debug)]
struct Model {
    workers: usize,
    threads: usize,
    has_shared_store: bool,
    /// Whether the real time that the campaign's thread takes is added to the virtual clock.
    counts_thinking: bool,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    now: Duration,
    busy_seconds: f64,
    built_bytes: f64,
    fetched_bytes: f64,
}

#[derive(Default)]
struct Machine {
    /// When its link is next free.
    link: Duration,
    held: FxHashSet<u64>,
    busy_threads: usize,
    fetched: VecDeque<Assignment>,
}

enum Milestone {
    Fetched,
    Computed,
    Returned,
}

/// When the server's link is next free, in each direction.
#[derive(Default)]
struct ServerLink {
    outward: Duration,
    inward: Duration,
}

struct Cluster {
    model: Model,
    store: Arc<Store>,
    queue: TaskQueue,
    scheduler: Scheduler,
    machines: Vec<Machine>,
    server: ServerLink,
    /// What will happen next to each order, keyed by when it happens and then by the order's first task.
    milestones: BTreeMap<(Duration, u64), (Milestone, Assignment)>,
    makers: FxHashMap<Semigroup, WorkerId>,
    thinking_since: Instant,
    tally: Tally,
    outcome: Arc<Mutex<Tally>>,
}

fn carry(link: &mut Duration, start: Duration, bytes: f64) -> Duration {
    *link = start.max(*link) + Duration::from_secs_f64(bytes / BYTES_PER_SECOND);
    *link
}

/// A block that the move 3 ends, as far as the campaign can tell.
fn invented(half: &Semigroup, shapes: u64) -> Segment {
    let (half, shapes, tail) =
        (half.generators().to_vec(), shapes as u32, Tail::Dead { preperiod: 2 });
    let (head, mut cells) = (
        SegmentHead {
            engine: Engine::Gcd2,
            core: half,
            index: 0,
            shapes,
            winning_rows: vec![1],
            tail,
        },
        Rows::default(),
    );
    head.rows().for_each(|_| cells.end_row());
    Segment { head, packed_rows: cells.pack() }
}

impl Cluster {
    fn schedule(&mut self, at: Duration, milestone: Milestone, order: Assignment) {
        self.milestones.insert((at, order.tasks[0].id), (milestone, order));
    }

    fn send(&mut self, order: Assignment) {
        let (machine, catalogue) =
            (&mut self.machines[order.worker as usize], self.store.catalogue());
        let mut bytes = 0.0;
        for &AssignedTask { id, .. } in &order.tasks {
            let Job::Segment(job) = &self.queue.task(id).job else { continue };
            for half in job
                .segment
                .core
                .gaps()
                .map(|gap| job.segment.core.adjoin(gap))
                .chain([job.segment.core.clone()])
            {
                let shapes = catalogue
                    .block(Engine::Gcd2, half.generators())
                    .map_or(0, |block| block.found.shapes);
                let is_new = machine.held.insert(FxBuildHasher.hash_one(&half));
                bytes += if is_new { BYTES_PER_SHAPE * f64::from(shapes) } else { 0.0 };
            }
        }
        drop(catalogue);
        self.tally.fetched_bytes += bytes;
        let start = self.tally.now + LATENCY;
        let served = if self.model.has_shared_store {
            start
        } else {
            carry(&mut self.server.outward, start, bytes)
        };
        let end = carry(&mut machine.link, start, bytes).max(served);
        self.schedule(end, Milestone::Fetched, order);
    }

    fn reach(&mut self, now: Duration, milestone: Milestone, order: Assignment) {
        let (worker, tasks) = (order.worker as usize, order.tasks.iter().map(|task| task.id));
        match milestone {
            Milestone::Fetched => self.machines[worker].fetched.push_back(order),
            Milestone::Computed => {
                let builds =
                    tasks.map(|id| self.queue.task(id)).filter(|t| t.job.stage() == Stage::Build);
                let bytes = BYTES_PER_SHAPE * builds.map(|task| task.shapes as f64).sum::<f64>();
                self.tally.built_bytes += bytes;
                self.machines[worker].busy_threads -= 1;
                let end = carry(&mut self.server.inward, now, bytes) + LATENCY;
                self.schedule(end, Milestone::Returned, order);
            }
            Milestone::Returned => {
                for id in tasks {
                    let &Task { ref job, shapes, seconds, .. } = self.queue.task(id);
                    let ending = match job {
                        Job::Segment(job) if job.stage == Stage::Build => {
                            self.makers.insert(job.segment.core.clone(), order.worker);
                            self.store.add_segment(invented(&job.segment.core, shapes)).unwrap();
                            Ending::Built(shapes)
                        }
                        Job::Segment(job) => {
                            let catalogue = self.store.catalogue();
                            Ending::Accepted(
                                catalogue.segment(&job.segment.name()).unwrap().facts.digest,
                            )
                        }
                        _ => unreachable!("only segments are sent out"),
                    };
                    self.queue.finish(id, ending, seconds);
                }
                self.scheduler.release(order.worker, order.kind);
            }
        }
        if self.machines[worker].busy_threads < self.model.threads
            && let Some(order) = self.machines[worker].fetched.pop_front()
        {
            let seconds = order.tasks.iter().map(|task| self.queue.task(task.id).seconds).sum();
            self.tally.busy_seconds += seconds;
            self.machines[worker].busy_threads += 1;
            self.schedule(now + Duration::from_secs_f64(seconds), Milestone::Computed, order);
        }
    }
}

impl Executor for Cluster {
    fn forget_journal(&mut self) {}

    fn capacity(&mut self) -> Capacity {
        let core_seconds = self.tally.now.as_secs_f64() * self.scheduler.cores() as f64;
        self.scheduler.capacity(&self.queue, core_seconds)
    }

    fn submit(&mut self, task: Task) {
        self.queue.push(task);
    }

    fn results(&mut self, _: &Stop) -> Result<Vec<Done>> {
        while let Some(id) = self.queue.take_finite().or_else(|| self.queue.take_segment()) {
            match &self.queue.task(id).job {
                Job::Segment(job) => {
                    let makers = Vec::from_iter(self.makers.get(&job.segment.core).copied());
                    self.scheduler.add((id, self.queue.task(id)), makers, vec![], &self.store);
                }
                Job::CheckClaims(job) => {
                    let grounds = vec![Default::default(); job.claims.len()];
                    self.queue.finish(id, Ending::ClaimsAccepted(grounds), 0.0)
                }
                _ => unreachable!("a whole cone needs no finite search"),
            }
        }
        self.scheduler.assign().into_iter().for_each(|order| self.send(order));
        let thinking = std::mem::replace(&mut self.thinking_since, Instant::now()).elapsed();
        self.tally.now += if self.model.counts_thinking { thinking } else { Duration::ZERO };
        let end = self.tally.now + TICK;
        while !self.queue.has_results() && !self.queue.is_idle() && self.tally.now < end {
            match self.milestones.first_entry().filter(|first| first.key().0 <= end) {
                Some(first) => {
                    let ((at, _), (milestone, order)) = first.remove_entry();
                    self.tally.now = self.tally.now.max(at);
                    self.reach(at, milestone, order);
                }
                None => self.tally.now = end,
            }
        }
        *self.outcome.lock() = self.tally;
        Ok(self.queue.take_results())
    }

    fn cancel(&mut self) -> Vec<Done> {
        assert!(self.milestones.is_empty(), "a whole cone leaves no task unfinished");
        self.queue.clear()
    }

    fn forget(&mut self) {}
}

struct Figures {
    /// The speed-up over one core with no link.
    speed_up: f64,
    /// The bytes fetched for each byte built.
    traffic: f64,
}

fn simulate(half: [u32; 2], model: Model) -> Figures {
    let (store, outcome) =
        (Arc::new(Store::open_scratch(None, None).unwrap()), Arc::new(Mutex::default()));
    let (mut scheduler, memory) =
        (Scheduler::default(), BlockMemory { pool: 1 << 40, budget: 1 << 40 });
    let slot = |id| WorkerSlot { id, threads: model.threads, memory };
    scheduler.set_workers(Vec::from_iter((0..model.workers as u64).map(slot)), Attendance::Settled);
    let machines = Vec::from_iter((0..model.workers).map(|_| Machine::default()));
    let (queue, server, milestones, makers, tally) = Default::default();
    let budget = Budget::single(1 << 28);
    let settings = Settings { verify_as_it_goes: true, ..Settings::default() };
    let mut campaign = Campaign::new(store.clone(), budget, settings, Arc::new(Silent)).unwrap();
    let (thinking_since, seen) = (Instant::now(), outcome.clone());
    campaign.set_executor(Box::new(Cluster {
        model,
        store,
        queue,
        scheduler,
        machines,
        server,
        milestones,
        makers,
        thinking_since,
        tally,
        outcome,
    }));
    let cone = crate::engines::SegmentId::new(Engine::Gcd2, &half, 0).unwrap();
    questions::build_whole_cone(&mut campaign, &cone, Bounds::default(), &Stop::default()).unwrap();
    let (status, tally) = (campaign.status(), *seen.lock());
    assert_eq!(status.verified_blocks, status.blocks);
    let seconds = tally.now.as_secs_f64();
    let figures = (tally.busy_seconds / seconds, tally.fetched_bytes / tally.built_bytes);
    println!(
        "{model:?}: {} blocks in {seconds:.1} s; speed-up and traffic {figures:.1?}",
        status.blocks
    );
    let (speed_up, traffic) = figures;
    Figures { speed_up, traffic }
}

#[test]
fn sixteen_workers_fetch_at_most_five_bytes_for_each_that_they_build() {
    let model = Model { workers: 16, threads: 1, has_shared_store: false, counts_thinking: false };
    let Figures { speed_up, traffic } = simulate([8, 15], model);
    assert!(speed_up > 7.0 && traffic <= 5.0, "{speed_up} {traffic}");
}

#[test]
#[ignore = "takes many minutes; docs/performance.md has the command"]
fn the_cone_of_16_62_scales_to_a_thousand_cores() {
    let speed_up = |model| simulate([8, 31], model).speed_up;
    let large = Model { workers: 40, threads: 25, has_shared_store: false, counts_thinking: false };
    let hundred = speed_up(Model { workers: 4, ..large });
    let thousand = speed_up(Model { has_shared_store: true, ..large });
    speed_up(large);
    speed_up(Model { has_shared_store: true, counts_thinking: true, ..large });
    assert!(hundred >= 85.0 && thousand >= 450.0, "{hundred} {thousand}");
}
