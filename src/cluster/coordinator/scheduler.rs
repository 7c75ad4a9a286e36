//! Which worker gets which of the tasks that may start. It knows neither the network nor the
//! clock, so the simulation runs this very code.
//!
//! A segment goes to the worker that has most of what it reads. Each thread has one order to compute,
//! and one to fetch for meanwhile.

use super::holdings::{Holdings, SegmentRead, SegmentTag};
use crate::campaign::executor::queue::{Backlog, FEW_CORES, TaskId, TaskQueue};
use crate::campaign::task::{BlockMemory, Capacity, Job, SegmentJob, Stage, Task};
use crate::cluster::protocol::WorkerId;
use crate::store::Store;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::collections::BTreeMap;
use std::hash::BuildHasher;

const ORDERS_PER_THREAD: usize = 2;

/// An order is filled up to this many seconds of work, or this many for each core if that is more, so that the
/// coordinator handles no more than some hundreds of orders a second.
const ORDER_SECONDS: f64 = 0.2;
const ORDER_SECONDS_PER_CORE: f64 = 0.002;

/// Orders are made up from this many of the most urgent segments. Those that need the least fetching go first.
const CANDIDATES: usize = 64;
/// A candidate goes first, whatever it must fetch, once more than this many tasks have overtaken it.
const MOST_OVERTAKEN: u64 = 256;

/// The most batches in an order. The report on them fits the smallest message that a server may allow.
const BATCHES_PER_ORDER: usize = 128;

/// A segment waits for a busy worker if that saves fetching more than this many times the segment's own size,
/// for each thread that stays idle meanwhile.
const TOLERATED_FETCH: u64 = 3;

/// Only this many of a segment's inputs, the largest, count in placing it. They are nearly all that it reads.
const READS_WEIGHED: usize = 32;

/// What the scheduler knows of a worker that is present.
#[derive(Clone, Copy, Debug)]
pub struct WorkerSlot {
    pub id: WorkerId,
    pub threads: usize,
    pub memory: BlockMemory,
}

/// The tasks of one order are of one kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum OrderKind {
    Segments,
    Search,
    Journal,
}

/// The tasks that go to one worker as one order.
pub struct Assignment {
    pub worker: WorkerId,
    pub kind: OrderKind,
    pub tasks: Vec<AssignedTask>,
}

#[derive(Clone, Copy)]
pub struct AssignedTask {
    pub id: TaskId,
    /// The worker made the piece that this task checks, and is given it for want of a better worker.
    pub may_check_own: bool,
}

/// A task that no worker has the memory for.
#[derive(Debug, PartialEq, Eq)]
pub struct TooLarge {
    pub id: TaskId,
    /// The bytes of memory that it needs.
    pub need: u64,
}

/// Whether more workers are expected to join in a moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Attendance {
    /// The run has just opened, or its server is away or has just come back.
    #[default]
    Joining,
    /// Every worker that was waiting for the run has had the time to join.
    Settled,
}

/// A task's position in the line of ready tasks. The fields are compared in order, and the least goes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct PlaceInLine {
    kind: OrderKind,
    /// A segment's account, and 0 for other tasks. The frontier opens accounts best first, so a cone is
    /// finished before a lesser one is begun.
    account: u64,
    /// A batch's index, or the genus of a segment's core if the cluster has many cores, or else 0. Low genus
    /// has the longest chain of blocks above it, so taking it first keeps many tasks ready. Few cores do
    /// better with the planner's order, which refutes a candidate sooner.
    rank: u64,
    id: TaskId,
}

/// What speaks against giving a task to a worker. The weightiest field comes first, and the least is best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Objection {
    lacks_memory: bool,
    /// The worker made the piece that the task checks.
    made_it: bool,
    /// How often the task has failed on this worker.
    failures: usize,
}

/// A segment, with the worker that could take it now.
struct Offer {
    /// The shapes that the worker would fetch for each second of work. The lowest price goes first.
    price: f64,
    /// The worker's index in the scheduler's list.
    at: usize,
    turn: PlaceInLine,
}

/// The segments chosen for one order, and the sum of their estimated times.
#[derive(Default)]
struct Bundle {
    seconds: f64,
    turns: Vec<PlaceInLine>,
}

#[derive(Default)]
struct ReadyTask {
    is_check: bool,
    seconds: f64,
    memory: u64,
    shapes: u64,
    /// A hash of the task's segment, or for a search, of the position's least generators.
    tag: SegmentTag,
    /// The largest segments that the task reads.
    reads: Vec<SegmentRead>,
    makers: Vec<WorkerId>,
    failed_on: Vec<WorkerId>,
    /// How many tasks had been assigned when it became a candidate.
    candidate_since: Option<u64>,
}

impl ReadyTask {
    fn objection(&self, WorkerSlot { id, memory, .. }: &WorkerSlot) -> Objection {
        let failures = self.failed_on.iter().filter(|other| *other == id).count();
        Objection {
            lacks_memory: memory.pool < self.memory,
            made_it: self.makers.contains(id),
            failures,
        }
    }
}

struct WorkerLoad {
    slot: WorkerSlot,
    /// How many orders the worker has, indexed by [`OrderKind`].
    orders: [usize; 3],
}

impl WorkerLoad {
    /// Whether the worker is searching or checking the journal. That may take long, so no order queues behind
    /// it.
    fn has_finite_work(&self) -> bool {
        self.orders[OrderKind::Search as usize] + self.orders[OrderKind::Journal as usize] > 0
    }

    /// Whether the worker has fewer than `depth` orders for each thread, or fewer than one if it has finite
    /// work.
    fn has_room(&self, depth: usize) -> bool {
        let depth = if self.has_finite_work() { 1 } else { depth };
        self.orders.iter().sum::<usize>() < depth * self.slot.threads
    }

    fn idle_threads(&self) -> usize {
        self.slot.threads.saturating_sub(self.orders.iter().sum())
    }
}

#[derive(Default)]
pub struct Scheduler {
    workers: Vec<WorkerLoad>,
    holdings: Holdings,
    attendance: Attendance,
    ready: BTreeMap<PlaceInLine, ReadyTask>,
    segments: Backlog,
    /// An upper bound on the memory that any ready task needs.
    largest: u64,
    /// How many tasks have been assigned so far.
    assigned: u64,
    /// Varies the choice of searchers, so that searches move to other workers when a run starts over after a
    /// fault.
    salt: u64,
}

impl Scheduler {
    pub fn set_workers(&mut self, slots: Vec<WorkerSlot>, attendance: Attendance) {
        let new_index =
            |worker: &WorkerLoad| slots.iter().position(|slot| slot.id == worker.slot.id);
        self.holdings.renumber(&Vec::from_iter(self.workers.iter().map(new_index)));
        let mut earlier = FxHashMap::from_iter(self.workers.drain(..).map(|w| (w.slot.id, w)));
        let new = |slot| WorkerLoad { slot, orders: [0; 3] };
        self.workers.extend(slots.into_iter().map(|s| earlier.remove(&s.id).unwrap_or(new(s))));
        self.attendance = attendance;
    }

    fn is_settled(&self) -> bool {
        self.attendance == Attendance::Settled
    }

    fn workers(&self) -> impl Iterator<Item = &WorkerSlot> {
        self.workers.iter().map(|worker| &worker.slot)
    }

    pub fn cores(&self) -> usize {
        self.workers().map(|slot| slot.threads).sum::<usize>().max(1)
    }

    /// The memory of the largest worker. It is unlimited until it is known who the workers are.
    pub fn memory(&self) -> BlockMemory {
        let most = self.workers().map(|slot| slot.memory).max_by_key(|memory| memory.pool);
        most.filter(|_| self.is_settled())
            .unwrap_or(BlockMemory { pool: u64::MAX, budget: u64::MAX })
    }

    pub fn capacity(&self, queue: &TaskQueue, core_seconds: f64) -> Capacity {
        Capacity {
            cores: self.cores(),
            core_seconds,
            is_idle: queue.is_idle(),
            takes_segments: queue.takes_segments(self.cores(), self.segments),
            takes_searches: queue.takes_searches(self.searchers().len().max(1)),
            has_finite_tasks: queue.has_finite_tasks(),
            memory: self.memory(),
        }
    }

    /// Adds a task that may start. For a check, `makers` are the workers that made its piece.
    pub fn add(
        &mut self,
        (id, task): (TaskId, &Task),
        makers: Vec<WorkerId>,
        failed_on: Vec<WorkerId>,
        store: &Store,
    ) {
        let (seconds, shapes) = (task.seconds, task.shapes);
        let mut ready = ReadyTask { seconds, shapes, makers, failed_on, ..ReadyTask::default() };
        let turn = match &task.job {
            Job::Segment(job @ SegmentJob { stage, segment }) => {
                ready.is_check = *stage == Stage::Check;
                ready.memory = segment.memory_needed(shapes);
                ready.tag = FxBuildHasher.hash_one(segment);
                ready.reads = largest_reads(job, store);
                self.segments.count += 1;
                self.segments.seconds += seconds;
                let genus = if self.cores() > FEW_CORES { segment.core.genus() } else { 0 };
                PlaceInLine { kind: OrderKind::Segments, account: task.account.0, rank: genus, id }
            }
            Job::Search(position, _) => {
                // Positions that agree in their least generators meet the same P-positions.
                ready.tag = FxBuildHasher.hash_one(position.generators().chunks(3).next());
                PlaceInLine { kind: OrderKind::Search, account: 0, rank: 0, id }
            }
            Job::CheckBatch(index, _) => {
                PlaceInLine { kind: OrderKind::Journal, account: 0, rank: u64::from(*index), id }
            }
            Job::CheckClaims(_) => unreachable!("the coordinator checks claims itself"),
        };
        self.largest = self.largest.max(ready.memory);
        self.ready.insert(turn, ready);
    }

    fn remove(&mut self, turn: &PlaceInLine) -> ReadyTask {
        let task = self.ready.remove(turn).expect("it is ready");
        if turn.kind == OrderKind::Segments {
            self.segments.count -= 1;
            self.segments.seconds -= task.seconds;
        }
        task
    }

    /// Takes out the tasks that no worker has the memory for, each with what it needs.
    pub fn take_too_large(&mut self) -> Vec<TooLarge> {
        let most = self.memory().pool;
        if self.largest <= most {
            return vec![];
        }
        self.largest = most;
        let turns =
            Vec::from_iter(self.ready.iter().filter(|(_, t)| t.memory > most).map(|t| *t.0));
        turns.iter().map(|turn| TooLarge { id: turn.id, need: self.remove(turn).memory }).collect()
    }

    /// Frees a worker's room for one order, which has been reported on or taken back.
    pub fn release(&mut self, worker: WorkerId, kind: OrderKind) {
        if let Some(worker) = self.workers.iter_mut().find(|load| load.slot.id == worker) {
            worker.orders[kind as usize] -= 1;
        }
    }

    /// Forgets all tasks and orders.
    pub fn clear(&mut self) {
        self.workers.iter_mut().for_each(|worker| worker.orders = [0; 3]);
        self.ready.clear();
        (self.segments, self.salt) = (Backlog::default(), self.salt + 1);
    }

    /// The orders that workers have room for now. Idle threads are served first.
    pub fn assign(&mut self) -> Vec<Assignment> {
        let mut assignments = self.assign_batches();
        assignments.extend(self.assign_searches());
        for depth in 1..=ORDERS_PER_THREAD {
            while let round @ [_, ..] = &mut self.assign_segments(depth)[..] {
                assignments.extend(round.iter().map(|(at, turns)| self.commit(*at, turns)));
            }
        }
        assignments
    }

    fn of_kind(&self, kind: OrderKind) -> impl Iterator<Item = (&PlaceInLine, &ReadyTask)> {
        let first = PlaceInLine { kind, account: 0, rank: 0, id: 0 };
        let last = PlaceInLine { kind, account: u64::MAX, rank: u64::MAX, id: TaskId::MAX };
        self.ready.range(first..=last)
    }

    /// Filters `among`, which are indexes of workers, down to those that suit the task as well as any worker
    /// does. A maker checks its own work only once it is clear that no other worker is coming.
    fn suited<'a>(
        &'a self,
        task: &'a ReadyTask,
        among: impl IntoIterator<Item = usize> + 'a,
    ) -> impl Iterator<Item = usize> + 'a {
        among.into_iter().filter(move |&at| match task.objection(&self.workers[at].slot) {
            Objection { lacks_memory: false, made_it: false, failures: 0 } => true,
            own @ Objection { lacks_memory: false, made_it, .. }
                if self.is_settled() || !made_it =>
            {
                self.workers().all(|other| task.objection(other) >= own)
            }
            _ => false,
        })
    }

    fn commit(&mut self, at: usize, turns: &[PlaceInLine]) -> Assignment {
        let (worker, kind, mut tasks) = (self.workers[at].slot.id, turns[0].kind, vec![]);
        self.workers[at].orders[kind as usize] += 1;
        self.assigned += turns.len() as u64;
        for turn in turns {
            let task = self.remove(turn);
            self.holdings.add(at, task.reads.iter().map(|read| read.tag).chain([task.tag]));
            tasks.push(AssignedTask { id: turn.id, may_check_own: task.makers.contains(&worker) });
        }
        Assignment { worker, kind, tasks }
    }

    /// Each batch goes to the least burdened of the workers that did not make it. They go in rounds,
    /// as a worker that met them out of order would have to load the journal again.
    fn assign_batches(&mut self) -> Vec<Assignment> {
        if self.workers.iter().any(|worker| worker.orders[OrderKind::Journal as usize] > 0) {
            return vec![];
        }
        let mut orders: BTreeMap<usize, Vec<PlaceInLine>> = BTreeMap::new();
        for (turn, task) in self.of_kind(OrderKind::Journal) {
            let burden = |at: &usize| {
                ((1 + orders.get(at).map_or(0, Vec::len)) << 16) / self.workers[*at].slot.threads
            };
            let Some(at) = self.suited(task, 0..self.workers.len()).min_by_key(burden) else {
                break;
            };
            let order = orders.entry(at).or_default();
            order.push(*turn);
            if order.len() == BATCHES_PER_ORDER {
                break;
            }
        }
        orders.iter().map(|(at, turns)| self.commit(*at, turns)).collect()
    }

    /// The indexes of the workers that may search. Each must load all that the others find, so while there are
    /// blocks to work on, only half of the workers search, and always the same half.
    fn searchers(&self) -> Vec<usize> {
        let mut indexes = Vec::from_iter(0..self.workers.len());
        let has_segments = |worker: &WorkerLoad| worker.orders[OrderKind::Segments as usize] > 0;
        if self.segments.count > 0 || self.workers.iter().any(has_segments) {
            indexes.sort_by_key(|&at| self.workers[at].slot.id.wrapping_mul(2 * self.salt + 1));
            indexes.truncate(self.workers.len().div_ceil(2));
        }
        indexes
    }

    /// Whether a search would take a worker's last thread from an earlier segment that only a searcher can
    /// take. With two workers, that is the check of all that the other builds. Searches go out first and
    /// have no end, so those checks would wait for ever, and once they filled the queue nothing would be built.
    fn would_hold_up_segment(&self, at: usize, search: TaskId, searchers: &[usize]) -> bool {
        let builders = || (0..self.workers.len()).filter(|other| !searchers.contains(other));
        self.workers[at].idle_threads() <= 1
            && self.of_kind(OrderKind::Segments).any(|(&PlaceInLine { id, .. }, task)| {
                id < search
                    && self.suited(task, [at]).next().is_some()
                    && self.suited(task, builders()).next().is_none()
            })
    }

    /// Each position goes to a worker of its own, which searches it on all of its threads.
    fn assign_searches(&mut self) -> Vec<Assignment> {
        let searchers = self.searchers();
        let first = |this: &Self| {
            this.of_kind(OrderKind::Search).find_map(|(turn, task)| {
                let is_free = |at: &usize| {
                    this.workers[*at].orders[OrderKind::Search as usize] == 0
                        && (searchers.contains(at) || !task.failed_on.is_empty())
                        && !this.would_hold_up_segment(*at, turn.id, &searchers)
                };
                let seed = |at: &usize| task.tag ^ this.salt ^ this.workers[*at].slot.id;
                let free = this.suited(task, (0..this.workers.len()).filter(is_free));
                Some((free.min_by_key(|at| fastrand::Rng::with_seed(seed(at)).u64(..))?, *turn))
            })
        };
        std::iter::from_fn(|| first(self).map(|(at, turn)| self.commit(at, &[turn]))).collect()
    }

    /// Chooses the segments of at most one order for each worker that has fewer than `depth` orders a thread.
    /// Each order comes with the index of its worker.
    fn assign_segments(&mut self, depth: usize) -> Vec<(usize, Vec<PlaceInLine>)> {
        let everyone = 0..self.workers.len();
        let open = Vec::from_iter(everyone.clone().filter(|&at| self.workers[at].has_room(depth)));
        let mut offers = vec![];
        let segments = self.of_kind(OrderKind::Segments).take_while(|_| !open.is_empty());
        let candidates =
            segments.filter(|(_, task)| self.suited(task, open.iter().copied()).next().is_some());
        for (turn, task) in candidates.take(CANDIDATES) {
            let lacks = self.holdings.lacks(&task.reads, self.workers.len());
            let takers = self.suited(task, open.iter().copied());
            let at = takers.min_by_key(|&at| lacks[at]).expect("it has a taker");
            let idle = self.workers[at].idle_threads().max(1) as u64;
            let is_worth_the_wait = |&other: &usize| {
                lacks[other] + TOLERATED_FETCH * idle * task.shapes < lacks[at]
                    && !self.workers[other].has_finite_work()
            };
            if self.suited(task, everyone.clone().filter(is_worth_the_wait)).next().is_none() {
                offers.push(Offer { price: lacks[at] as f64 / task.seconds, at, turn: *turn });
            }
        }
        for Offer { price, turn, .. } in &mut offers {
            let task = self.ready.get_mut(turn).expect("it is ready");
            if self.assigned - *task.candidate_since.get_or_insert(self.assigned) > MOST_OVERTAKEN {
                *price = 0.0;
            }
        }
        offers.sort_by(|a, b| a.price.total_cmp(&b.price));
        let cores = self.cores() as f64;
        let longest = ORDER_SECONDS.max(ORDER_SECONDS_PER_CORE * cores);
        let longest = longest.min(self.segments.seconds / cores / ORDERS_PER_THREAD as f64);
        let mut orders: BTreeMap<usize, Bundle> = BTreeMap::new();
        for Offer { at, turn, .. } in offers {
            let (task, Bundle { seconds, turns }) =
                (&self.ready[&turn], orders.entry(at).or_default());
            // A task that has failed goes alone, so that it takes no others down with it.
            let may_join = |first: &ReadyTask| {
                (first.is_check == task.is_check && *seconds + task.seconds <= longest)
                    && (first.failed_on.is_empty() && task.failed_on.is_empty())
            };
            if turns.first().is_none_or(|first| may_join(&self.ready[first])) {
                *seconds += task.seconds;
                turns.push(turn);
            }
        }
        orders.into_iter().map(|(at, bundle)| (at, bundle.turns)).collect()
    }
}

fn largest_reads(job: &SegmentJob, store: &Store) -> Vec<SegmentRead> {
    let catalogue = store.catalogue();
    let mut reads = Vec::from_iter(job.inputs().iter().filter_map(|input| {
        let (engine, core) = input.block();
        let segment = catalogue.block(engine, core)?.segment(input.index)?;
        Some(SegmentRead {
            tag: FxBuildHasher.hash_one(input),
            shapes: segment.facts.shapes.into(),
        })
    }));
    reads.sort_unstable_by_key(|read| std::cmp::Reverse(read.shapes));
    reads.truncate(READS_WEIGHED);
    reads
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::campaign::task::Account;
    use crate::position::{Position, Semigroup};
    use std::collections::BTreeSet;
    use std::time::Duration;

    const SMALL: WorkerSlot =
        WorkerSlot { id: 1, threads: 1, memory: BlockMemory { pool: 1 << 20, budget: 0 } };
    const LARGE: WorkerSlot =
        WorkerSlot { id: 2, threads: 1, memory: BlockMemory { pool: 1 << 30, budget: 0 } };

    fn add(scheduler: &mut Scheduler, n: u32, shapes: u64, makers: &[WorkerId]) {
        let half = Semigroup::generated_by([2, 2 * n + 3]).unwrap();
        let job = Job::Segment(SegmentJob {
            stage: Stage::Check,
            segment: crate::engines::SegmentId::of_half(half, 0),
        });
        let task = Task { shapes, ..Task::new(job, 0.01, Account(0)) };
        let store = Store::open_scratch(None, None).unwrap();
        scheduler.add((n.into(), &task), makers.to_vec(), vec![], &store);
    }

    #[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
    struct Placement {
        task: TaskId,
        worker: WorkerId,
        may_check_own: bool,
    }

    fn assign_all(scheduler: &mut Scheduler) -> Vec<Placement> {
        let mut assigned = vec![];
        while let assignments @ [_, ..] = &scheduler.assign()[..] {
            for Assignment { worker, kind, tasks } in assignments {
                assigned.extend(tasks.iter().map(|&AssignedTask { id, may_check_own }| {
                    Placement { task: id, worker: *worker, may_check_own }
                }));
                scheduler.release(*worker, *kind);
            }
        }
        assigned.sort_unstable();
        assigned
    }

    #[test]
    fn an_idle_worker_takes_neither_its_own_work_to_check_nor_more_than_it_can_hold() {
        let mut scheduler = Scheduler::default();
        scheduler.set_workers(vec![SMALL, LARGE], Attendance::Settled);
        (0..30).for_each(|n| add(&mut scheduler, n, 10, &[SMALL.id]));
        (30..60).for_each(|n| add(&mut scheduler, n, 10_000, &[]));
        assert_eq!(scheduler.take_too_large(), []);
        let all_to_large = Vec::from_iter((0..60).map(|task| Placement {
            task,
            worker: LARGE.id,
            may_check_own: false,
        }));
        assert_eq!(assign_all(&mut scheduler), all_to_large);
    }

    #[test]
    fn a_long_backlog_of_batches_goes_out_in_order_and_in_short_orders() {
        let (mut scheduler, store) =
            (Scheduler::default(), Store::open_scratch(None, None).unwrap());
        scheduler.set_workers(vec![LARGE], Attendance::Settled);
        for index in 0..1000 {
            let task = Task::new(Job::CheckBatch(index, [0; 32]), 0.01, Account(0));
            scheduler.add((index.into(), &task), vec![], vec![], &store);
        }
        let [first] = &scheduler.assign()[..] else { panic!("one worker gets one order") };
        assert!(first.tasks.iter().map(|task| task.id).eq(0..BATCHES_PER_ORDER as u64));
    }

    #[test]
    fn beside_blocks_one_of_two_workers_searches_unless_a_search_has_failed_on_it() {
        let searchers = |blocks: u32, failed_on: &[WorkerId]| {
            let (mut scheduler, store) =
                (Scheduler::default(), Store::open_scratch(None, None).unwrap());
            scheduler.set_workers(vec![SMALL, LARGE], Attendance::Settled);
            (10..10 + blocks).for_each(|n| add(&mut scheduler, n, 10, &[]));
            for n in 5..9 {
                let job = Job::Search(Position::new(&[n, n + 1]).unwrap(), Duration::ZERO);
                let task = Task::new(job, 0.01, Account(0));
                scheduler.add((n.into(), &task), vec![], failed_on.to_vec(), &store);
            }
            let searches = scheduler.assign().into_iter().filter(|a| a.kind == OrderKind::Search);
            BTreeSet::from_iter(searches.map(|search| search.worker))
        };
        assert_eq!(searchers(0, &[]), [SMALL.id, LARGE.id].into());
        assert_eq!(searchers(1, &[]), [SMALL.id].into());
        assert_eq!(searchers(1, &[SMALL.id]), [LARGE.id].into());
    }

    #[test]
    fn endless_searches_do_not_keep_a_worker_from_the_checks_that_only_it_can_take() {
        for workers in [vec![SMALL, LARGE], vec![SMALL]] {
            let (mut scheduler, store) =
                (Scheduler::default(), Store::open_scratch(None, None).unwrap());
            scheduler.set_workers(workers, Attendance::Settled);
            add(&mut scheduler, 7, 10, &[LARGE.id]);
            let mut order = vec![];
            for n in [5, 6, 8, 9] {
                let job = Job::Search(Position::new(&[n, n + 1]).unwrap(), Duration::ZERO);
                scheduler.add(
                    (n.into(), &Task::new(job, 0.01, Account(0))),
                    vec![],
                    vec![],
                    &store,
                );
                for Assignment { worker, kind, tasks } in scheduler.assign() {
                    order.extend(tasks.iter().map(|task| task.id));
                    scheduler.release(worker, kind);
                }
            }
            assert_eq!(order[..4], [5, 6, 7, 8]);
        }
    }

    #[test]
    fn a_lone_worker_gets_its_own_work_or_a_refusal_only_once_no_other_is_coming() {
        let mut scheduler = Scheduler::default();
        scheduler.set_workers(vec![SMALL], Attendance::Joining);
        add(&mut scheduler, 0, 10, &[SMALL.id]);
        add(&mut scheduler, 1, 10_000, &[SMALL.id]);
        assert!(scheduler.take_too_large().is_empty() && scheduler.assign().is_empty());
        scheduler.set_workers(vec![SMALL], Attendance::Settled);
        assert!(matches!(scheduler.take_too_large()[..], [TooLarge { id: 1, .. }]));
        assert_eq!(
            assign_all(&mut scheduler),
            [Placement { task: 0, worker: SMALL.id, may_check_own: true }]
        );
    }
}
