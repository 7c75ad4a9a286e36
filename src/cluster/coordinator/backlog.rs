//! The segments that may start, and how they are dealt out as orders.
//!
//! A task waits with the worker that owns its shard. Each worker has just enough orders to fetch
//! for one while it computes another, and takes from others when it runs dry.

use super::placing::{Objection, WorkerSlot, choose, shard_of};
use crate::campaign::executor::queue::TaskId;
use crate::campaign::task::{SegmentJob, Stage, Task};
use crate::cluster::protocol::WorkerId;
use crate::tablebase::Tablebase;
use crate::units::show_size;
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};

const ORDERS_PER_THREAD: usize = 2;
const MOST_TASKS_PER_ORDER: usize = 128;

/// An order is filled up to this much work, and more in a large cluster, so that the coordinator
/// handles no more than some hundreds a second.
const ORDER_SECONDS: f64 = 0.1;
const ORDER_SECONDS_PER_CORE: f64 = 0.002;

/// A half's genus and its task. Low genus has the longest chain of blocks
/// above it, so taking it first keeps many tasks ready.
type Turn = (u64, TaskId);

/// Tasks of one kind for one worker: each with whether the worker made what it checks.
pub type Deal = (WorkerId, Vec<(TaskId, bool)>);

/// What dealing needs to know of a task.
struct Entry {
    stage: Stage,
    genus: u64,
    shard: u64,
    seconds: f64,
    memory: u64,
    makers: Vec<WorkerId>,
}

#[derive(Default)]
pub struct Backlog {
    entries: FxHashMap<TaskId, Entry>,
    /// Of all entries.
    seconds: f64,
    crew: Vec<WorkerSlot>,
    unplaced: Vec<TaskId>,
    waiting: BTreeMap<WorkerId, BTreeSet<Turn>>,
    orders_out: FxHashMap<WorkerId, usize>,
    pub failed_on: FxHashMap<TaskId, Vec<WorkerId>>,
}

impl Backlog {
    /// The count of its tasks, and their seconds.
    pub fn size(&self) -> (usize, f64) {
        (self.entries.len(), self.seconds)
    }

    /// For a check, `makers` are the workers that built its segment.
    pub fn add(&mut self, id: TaskId, job: &SegmentJob, task: &Task, makers: &[WorkerId]) {
        let entry = Entry {
            stage: job.stage,
            genus: job.half.genus(),
            shard: shard_of(job.half.generators()),
            seconds: task.seconds,
            memory: Tablebase::memory_needed(&job.half, task.shapes, job.index),
            makers: makers.to_vec(),
        };
        self.seconds += entry.seconds;
        self.entries.insert(id, entry);
        self.unplaced.push(id);
    }

    fn remove(&mut self, id: TaskId) {
        self.seconds -= self.entries.remove(&id).map_or(0.0, |entry| entry.seconds);
    }

    pub fn set_crew(&mut self, crew: Vec<WorkerSlot>) {
        let waiting = std::mem::take(&mut self.waiting).into_values().flatten();
        self.unplaced.extend(waiting.map(|(_, id)| id));
        self.crew = crew;
    }

    pub fn note_order_done(&mut self, worker: WorkerId) {
        self.orders_out.entry(worker).and_modify(|orders| *orders -= 1);
    }

    fn objection(&self, id: TaskId) -> impl Fn(&WorkerSlot) -> Objection {
        let failed_on = self.failed_on.get(&id).map_or(&[][..], Vec::as_slice);
        let makers = &self.entries[&id].makers;
        move |slot| Objection::to(slot, makers, failed_on)
    }

    /// Gives new tasks their workers, and returns those that no worker has the memory for, each
    /// with the reason. Until the crew `is_settled`, a task waits for one that suits it.
    pub fn place(&mut self, is_settled: bool) -> Vec<(TaskId, String)> {
        let Some(most) = self.crew.iter().map(|slot| slot.memory.pool).max() else {
            return vec![];
        };
        let mut too_large = vec![];
        for id in std::mem::take(&mut self.unplaced) {
            let Entry { memory: need, shard, genus, .. } = self.entries[&id];
            let able = self.crew.iter().filter(|slot| slot.memory.pool >= need);
            match choose(able, self.objection(id), |slot| slot.distance(shard)) {
                Some((slot, objection)) if is_settled || !objection.made_it => {
                    self.waiting.entry(slot.id).or_default().insert((genus, id));
                }
                None if is_settled => {
                    let (need, most) = (show_size(need), show_size(most));
                    let reason = format!(
                        "it needs {need} for the tablebase, and no worker's --memory gives that \
                         more than {most}"
                    );
                    self.remove(id);
                    too_large.push((id, reason));
                }
                _ => self.unplaced.push(id),
            }
        }
        too_large
    }

    /// The orders that workers have room for now. Idle threads are served first, so that a few
    /// tasks spread over the cluster, and only they take tasks from other workers' shards.
    pub fn deal(&mut self) -> Vec<Deal> {
        let mut deals = vec![];
        for (depth, may_take_others) in [(1, false), (1, true), (ORDERS_PER_THREAD, false)] {
            for slot in self.crew.clone() {
                while !self.waiting.is_empty()
                    && self.orders_out.get(&slot.id).is_none_or(|&n| n < depth * slot.threads)
                    && let Some(tasks) = self.fill_order(&slot, may_take_others)
                {
                    *self.orders_out.entry(slot.id).or_default() += 1;
                    deals.push((slot.id, tasks));
                }
            }
        }
        deals
    }

    fn fill_order(
        &mut self,
        slot: &WorkerSlot,
        may_take_others: bool,
    ) -> Option<Vec<(TaskId, bool)>> {
        let mut owners = vec![slot.id];
        if may_take_others {
            owners.extend(self.waiting.keys());
            owners[1..].sort_by_key(|owner| std::cmp::Reverse(self.waiting[owner].len()));
        }
        let picked = |owner| Some((owner, self.pick(slot, owner)?)).filter(|(_, t)| !t.is_empty());
        let (owner, turns) = owners.into_iter().find_map(picked)?;
        let waiting = self.waiting.get_mut(&owner)?;
        turns.iter().for_each(|turn| _ = waiting.remove(turn));
        if waiting.is_empty() {
            self.waiting.remove(&owner);
        }
        let mut tasks = vec![];
        for (_, id) in turns {
            tasks.push((id, self.objection(id)(slot).made_it));
            self.remove(id);
        }
        Some(tasks)
    }

    /// The first tasks of one kind that wait with `owner`, and suit `slot` no worse.
    fn pick(&self, slot: &WorkerSlot, owner: WorkerId) -> Option<Vec<Turn>> {
        let waiting = self.waiting.get(&owner)?;
        let owner = self.crew.iter().find(|other| other.id == owner)?;
        let suits = |&&(_, id): &&Turn| {
            let objection = self.objection(id);
            objection(slot) <= objection(owner) && self.entries[&id].memory <= slot.memory.pool
        };
        let cores = self.crew.iter().map(|slot| slot.threads).sum::<usize>() as f64;
        let longest = ORDER_SECONDS.max(ORDER_SECONDS_PER_CORE * cores);
        let mut room = longest.min(self.seconds / cores / ORDERS_PER_THREAD as f64);
        let mut turns: Vec<Turn> = vec![];
        for &(genus, id) in waiting.iter().take(MOST_TASKS_PER_ORDER).filter(suits) {
            // A task that has failed goes alone, so that it takes no others down with it.
            let (task, has_failed) = (&self.entries[&id], self.failed_on.contains_key(&id));
            if turns
                .first()
                .is_none_or(|&(_, first)| self.entries[&first].stage == task.stage && !has_failed)
            {
                turns.push((genus, id));
                room -= task.seconds;
                if room <= 0.0 || has_failed {
                    break;
                }
            }
        }
        Some(turns)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::campaign::task::{Account, BlockMemory, Job};
    use crate::position::Semigroup;

    const SMALL: WorkerSlot =
        WorkerSlot { id: 1, threads: 1, memory: BlockMemory { pool: 1 << 20, budget: 0 } };
    const LARGE: WorkerSlot =
        WorkerSlot { id: 2, threads: 1, memory: BlockMemory { pool: 1 << 30, budget: 0 } };

    fn add(backlog: &mut Backlog, n: u32, shapes: u64, makers: &[WorkerId]) {
        let half = Semigroup::generated_by([2, 2 * n + 3]).unwrap();
        let job = SegmentJob { stage: Stage::Check, half, index: 0 };
        let task = Task { shapes, ..Task::new(Job::Segment(job.clone()), 0.01, Account(0)) };
        backlog.add(n.into(), &job, &task, makers);
    }

    /// Each task, its worker, and whether that may check its own.
    fn deal_all(backlog: &mut Backlog) -> Vec<(TaskId, WorkerId, bool)> {
        let mut dealt = vec![];
        while let deals @ [_, ..] = &backlog.deal()[..] {
            for (worker, tasks) in deals {
                dealt.extend(tasks.iter().map(|&(id, is_own)| (id, *worker, is_own)));
                backlog.note_order_done(*worker);
            }
        }
        dealt.sort_unstable();
        dealt
    }

    #[test]
    fn an_idle_worker_takes_neither_its_own_work_to_check_nor_more_than_it_can_hold() {
        let mut backlog = Backlog::default();
        backlog.set_crew(vec![SMALL, LARGE]);
        (0..30).for_each(|n| add(&mut backlog, n, 10, &[SMALL.id]));
        (30..60).for_each(|n| add(&mut backlog, n, 10_000, &[]));
        assert!(backlog.place(true).is_empty());
        assert_eq!(deal_all(&mut backlog), Vec::from_iter((0..60).map(|p| (p, LARGE.id, false))));
    }

    #[test]
    fn a_lone_worker_gets_its_own_work_or_a_refusal_only_once_the_crew_is_settled() {
        let mut backlog = Backlog::default();
        backlog.set_crew(vec![SMALL]);
        add(&mut backlog, 0, 10, &[SMALL.id]);
        add(&mut backlog, 1, 10_000, &[SMALL.id]);
        assert!(backlog.place(false).is_empty() && backlog.deal().is_empty());
        assert!(matches!(&backlog.place(true)[..], [(1, reason)] if reason.contains("1.00 MiB")));
        assert_eq!(deal_all(&mut backlog), [(0, SMALL.id, true)]);
        assert_eq!(backlog.size().0, 0);
    }
}
