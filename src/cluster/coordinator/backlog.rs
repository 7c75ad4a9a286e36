//! The tasks of a plan that may start, and how they are dealt out as orders.
//!
//! A task waits with the worker that owns its shard. Each worker has just enough orders to fetch
//! for one while it computes another, and takes from others when it runs dry.

use super::placing::{Hand, Objection, choose, shard_of};
use crate::campaign::plan::Task;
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

/// A half's genus and its task's place in the plan. Low genus has the longest chain of blocks
/// above it, so taking it first keeps many tasks ready.
type Turn = (u64, usize);

/// Tasks of one kind for one worker: each one's place, and whether the worker made what it checks.
pub type Deal = (WorkerId, Vec<(usize, bool)>);

pub struct Backlog<'a> {
    plan: &'a [Task],
    crew: Vec<Hand>,
    unplaced: Vec<usize>,
    waiting: BTreeMap<WorkerId, BTreeSet<Turn>>,
    waiting_seconds: f64,
    orders_out: FxHashMap<WorkerId, usize>,
    makers: FxHashMap<usize, Vec<WorkerId>>,
    pub failed_on: FxHashMap<usize, Vec<WorkerId>>,
}

fn memory_needed(task: &Task) -> u64 {
    Tablebase::memory_needed(&task.half, task.shapes, task.index)
}

impl<'a> Backlog<'a> {
    pub fn new(plan: &'a [Task]) -> Self {
        let (crew, unplaced, waiting, orders_out, makers, failed_on) = Default::default();
        Backlog {
            plan,
            crew,
            unplaced,
            waiting,
            waiting_seconds: 0.0,
            orders_out,
            makers,
            failed_on,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.unplaced.is_empty() && self.waiting.is_empty()
    }

    /// For a check, `makers` are the workers that built its segment.
    pub fn add(&mut self, place: usize, makers: &[WorkerId]) {
        self.makers.insert(place, makers.to_vec());
        self.unplaced.push(place);
    }

    pub fn set_crew(&mut self, crew: Vec<Hand>) {
        let waiting = std::mem::take(&mut self.waiting).into_values().flatten();
        self.unplaced.extend(waiting.map(|(_, place)| place));
        (self.crew, self.waiting_seconds) = (crew, 0.0);
    }

    pub fn note_order_done(&mut self, worker: WorkerId) {
        self.orders_out.entry(worker).and_modify(|orders| *orders -= 1);
    }

    fn objection(&self, place: usize) -> impl Fn(&Hand) -> Objection {
        let [makers, failed_on] =
            [&self.makers, &self.failed_on].map(|by| by.get(&place).map_or(&[][..], Vec::as_slice));
        move |hand| Objection::to(hand, makers, failed_on)
    }

    /// Gives new tasks their workers, and returns those that no worker has the memory for, each
    /// with the reason. Until the crew `is_settled`, a task waits for one that suits it.
    pub fn place(&mut self, is_settled: bool) -> Vec<(usize, String)> {
        let Some(most) = self.crew.iter().map(|hand| hand.tablebase).max() else { return vec![] };
        let mut too_large = vec![];
        for place in std::mem::take(&mut self.unplaced) {
            let task = &self.plan[place];
            let (need, shard) = (memory_needed(task), shard_of(task.half.generators()));
            let able = self.crew.iter().filter(|hand| hand.tablebase >= need);
            match choose(able, self.objection(place), |hand| hand.distance(shard)) {
                Some((hand, objection)) if is_settled || !objection.made_it => {
                    self.waiting.entry(hand.id).or_default().insert((task.half.genus(), place));
                    self.waiting_seconds += task.seconds;
                }
                None if is_settled => {
                    let (need, most) = (show_size(need), show_size(most));
                    let reason = format!(
                        "it needs {need} for the tablebase, and no worker's --memory gives that \
                         more than {most}"
                    );
                    too_large.push((place, reason));
                }
                _ => self.unplaced.push(place),
            }
        }
        too_large
    }

    /// The orders that workers have room for now. Idle threads are served first, so that a few
    /// tasks spread over the cluster, and only they take tasks from other workers' shards.
    pub fn deal(&mut self) -> Vec<Deal> {
        let mut deals = vec![];
        for (depth, may_take_others) in [(1, false), (1, true), (ORDERS_PER_THREAD, false)] {
            for hand in self.crew.clone() {
                while !self.waiting.is_empty()
                    && self.orders_out.get(&hand.id).is_none_or(|&n| n < depth * hand.threads)
                    && let Some(tasks) = self.fill_order(&hand, may_take_others)
                {
                    *self.orders_out.entry(hand.id).or_default() += 1;
                    deals.push((hand.id, tasks));
                }
            }
        }
        deals
    }

    fn fill_order(&mut self, hand: &Hand, may_take_others: bool) -> Option<Vec<(usize, bool)>> {
        let mut owners = vec![hand.id];
        if may_take_others {
            owners.extend(self.waiting.keys());
            owners[1..].sort_by_key(|owner| std::cmp::Reverse(self.waiting[owner].len()));
        }
        let picked = |owner| Some((owner, self.pick(hand, owner)?)).filter(|(_, t)| !t.is_empty());
        let (owner, turns) = owners.into_iter().find_map(picked)?;
        let waiting = self.waiting.get_mut(&owner)?;
        turns.iter().for_each(|turn| _ = waiting.remove(turn));
        if waiting.is_empty() {
            self.waiting.remove(&owner);
        }
        let mut tasks = vec![];
        for (_, place) in turns {
            self.waiting_seconds -= self.plan[place].seconds;
            tasks.push((place, self.objection(place)(hand).made_it));
            self.makers.remove(&place);
        }
        Some(tasks)
    }

    /// The first tasks of one kind that wait with `owner`, and suit `hand` no worse.
    fn pick(&self, hand: &Hand, owner: WorkerId) -> Option<Vec<Turn>> {
        let waiting = self.waiting.get(&owner)?;
        let owner = self.crew.iter().find(|other| other.id == owner)?;
        let suits = |&&(_, place): &&Turn| {
            let objection = self.objection(place);
            objection(hand) <= objection(owner)
                && memory_needed(&self.plan[place]) <= hand.tablebase
        };
        let cores = self.crew.iter().map(|hand| hand.threads).sum::<usize>() as f64;
        let longest = ORDER_SECONDS.max(ORDER_SECONDS_PER_CORE * cores);
        let mut room = longest.min(self.waiting_seconds / cores / ORDERS_PER_THREAD as f64);
        let mut turns: Vec<Turn> = vec![];
        for &(genus, place) in waiting.iter().take(MOST_TASKS_PER_ORDER).filter(suits) {
            // A task that has failed goes alone, so that it takes no others down with it.
            let (task, has_failed) = (&self.plan[place], self.failed_on.contains_key(&place));
            if turns
                .first()
                .is_none_or(|&(_, first)| self.plan[first].kind == task.kind && !has_failed)
            {
                turns.push((genus, place));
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
    use crate::campaign::plan::Kind;
    use crate::position::Semigroup;

    const SMALL: Hand = Hand { id: 1, threads: 1, tablebase: 1 << 20 };
    const LARGE: Hand = Hand { id: 2, threads: 1, tablebase: 1 << 30 };

    fn task(n: u32, shapes: u64) -> Task {
        let half = Semigroup::generated_by([2, 2 * n + 3]).unwrap();
        Task { kind: Kind::Check, half, index: 0, shapes, seconds: 0.01, after: vec![] }
    }

    /// Each task's place, its worker, and whether that may check its own.
    fn deal_all(backlog: &mut Backlog<'_>) -> Vec<(usize, WorkerId, bool)> {
        let mut dealt = vec![];
        while let deals @ [_, ..] = &backlog.deal()[..] {
            for (worker, tasks) in deals {
                dealt.extend(tasks.iter().map(|&(place, is_own)| (place, *worker, is_own)));
                backlog.note_order_done(*worker);
            }
        }
        dealt.sort_unstable();
        dealt
    }

    #[test]
    fn an_idle_worker_takes_neither_its_own_work_to_check_nor_more_than_it_can_hold() {
        let plan = Vec::from_iter((0..60).map(|n| task(n, if n < 30 { 10 } else { 10_000 })));
        let mut backlog = Backlog::new(&plan);
        backlog.set_crew(vec![SMALL, LARGE]);
        (0..60).for_each(|place| backlog.add(place, if place < 30 { &[SMALL.id] } else { &[] }));
        assert!(backlog.place(true).is_empty());
        assert_eq!(deal_all(&mut backlog), Vec::from_iter((0..60).map(|p| (p, LARGE.id, false))));
    }

    #[test]
    fn a_lone_worker_gets_its_own_work_or_a_refusal_only_once_the_crew_is_settled() {
        let plan = [task(0, 10), task(1, 10_000)];
        let mut backlog = Backlog::new(&plan);
        backlog.set_crew(vec![SMALL]);
        (0..2).for_each(|place| backlog.add(place, &[SMALL.id]));
        assert!(backlog.place(false).is_empty() && backlog.deal().is_empty());
        assert!(matches!(&backlog.place(true)[..], [(1, reason)] if reason.contains("1.00 MiB")));
        assert_eq!(deal_all(&mut backlog), [(0, SMALL.id, true)]);
        assert!(backlog.is_empty());
    }
}
