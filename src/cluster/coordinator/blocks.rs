//! Runs a plan of segments on the workers.
//!
//! A task that may start waits with the worker that owns its shard. Each worker has just enough
//! orders to fetch for one while it computes another, and takes from others when it runs dry.

use super::MOST_ATTEMPTS;
use super::desk::{Desk, Finished};
use super::inputs::Inputs;
use super::placing::{Hand, Objection, choose, shard_of};
use crate::campaign::executor::{Context, Failure};
use crate::campaign::plan::{Kind, Task};
use crate::campaign::schedule::ReadyTasks;
use crate::campaign::verification::void_segment;
use crate::cluster::frames::Frame;
use crate::cluster::protocol::{Item, Outcome, Work, WorkerId};
use crate::error::{Error, Result};
use crate::format::Digest;
use crate::format::segment::{Segment, Tail, rows_of_segment};
use crate::position::{Position, Semigroup};
use crate::tablebase::Tablebase;
use crate::units::show_size;
use crate::verify::BlockChecker;
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};

const ORDERS_PER_THREAD: usize = 2;
const MOST_TASKS_PER_ORDER: usize = 128;

/// An order is filled up to this much work, and more in a large cluster, so that the coordinator
/// handles no more than some hundreds a second.
const ORDER_SECONDS: f64 = 0.1;
const ORDER_SECONDS_PER_CORE: f64 = 0.002;

/// An order that is out.
struct Sent {
    shard: WorkerId,
    /// Each task's place in the plan; and for a check, the digest of the segment, and whether its
    /// maker may check it.
    tasks: Vec<(usize, Option<Digest>, bool)>,
    grounds: Vec<Digest>,
}

struct Run<'a> {
    desk: &'a mut Desk,
    context: Context<'a>,
    plan: &'a [Task],
    ready: ReadyTasks,
    crew: Vec<Hand>,
    crew_version: Option<u64>,
    /// Tasks that may start, and have no worker yet.
    unplaced: Vec<usize>,
    waiting: BTreeMap<WorkerId, BTreeSet<usize>>,
    waiting_seconds: f64,
    sent: FxHashMap<u64, Sent>,
    orders_out: FxHashMap<WorkerId, usize>,
    failed_on: FxHashMap<usize, Vec<WorkerId>>,
    failures: Vec<Failure>,
    /// Neither sent, done nor given up.
    unsent: usize,
}

pub fn run(desk: &mut Desk, context: Context<'_>, plan: &[Task]) -> Result<Vec<Failure>> {
    let mut run = Run {
        desk,
        context,
        plan,
        ready: ReadyTasks::new(plan),
        crew: vec![],
        crew_version: None,
        unplaced: vec![],
        waiting: BTreeMap::new(),
        waiting_seconds: 0.0,
        sent: FxHashMap::default(),
        orders_out: FxHashMap::default(),
        failed_on: FxHashMap::default(),
        failures: vec![],
        unsent: plan.len(),
    };
    loop {
        run.place_tasks();
        run.send_orders()?;
        if run.sent.is_empty() && run.unplaced.is_empty() && run.waiting.is_empty() {
            return Ok(run.failures);
        }
        let mut board = run.desk.board();
        (board.tasks.waiting, board.tasks.failing) =
            (run.unsent as u64, run.failed_on.len() as u64);
        drop(board);
        if let Some(finished) = run.desk.next(context)? {
            run.take_in(finished)?;
        }
    }
}

fn memory_needed(task: &Task) -> u64 {
    Tablebase::memory_needed(&task.half, task.shapes, task.index)
}

impl Run<'_> {
    /// The stored segment that a check is about.
    fn subject(&self, place: usize) -> Option<Digest> {
        let Task { half, index, .. } = Some(&self.plan[place]).filter(|t| t.kind == Kind::Check)?;
        self.context.store.catalogue().block(half.generators())?.digest(*index)
    }

    fn objection(&self, place: usize) -> impl Fn(&Hand) -> Objection {
        let makers = self.subject(place).map_or(&[][..], |digest| self.desk.makers_of(&digest));
        let failed_on = self.failed_on.get(&place).map_or(&[][..], Vec::as_slice);
        move |hand| Objection::to(hand, makers, failed_on)
    }

    fn place_tasks(&mut self) {
        let board = self.desk.board();
        if self.crew_version.replace(board.crew_version) != Some(board.crew_version) {
            self.crew = board.crew();
            self.unplaced.extend(std::mem::take(&mut self.waiting).into_values().flatten());
            self.waiting_seconds = 0.0;
        }
        let is_settled = board.is_settled() && !self.crew.is_empty();
        drop(board);
        self.unplaced.extend(std::iter::from_fn(|| self.ready.take()));
        for place in std::mem::take(&mut self.unplaced) {
            let task = &self.plan[place];
            let (need, shard) = (memory_needed(task), shard_of(task.half.generators()));
            let able = self.crew.iter().filter(|hand| hand.tablebase >= need);
            match choose(able, self.objection(place), |hand| hand.distance(shard)) {
                Some((hand, objection)) if is_settled || !objection.made_it => {
                    self.waiting.entry(hand.id).or_default().insert(place);
                    self.waiting_seconds += task.seconds;
                }
                None if is_settled => {
                    let most = self.crew.iter().map(|hand| hand.tablebase).max().unwrap_or(0);
                    let (need, most) = (show_size(need), show_size(most));
                    let reason = format!(
                        "it needs {need} for the tablebase, and no worker's --memory gives that \
                         more than {most}"
                    );
                    self.give_up(place, reason);
                }
                _ => self.unplaced.push(place),
            }
        }
    }

    /// Idle threads are served first, so that a few tasks spread over the cluster.
    fn send_orders(&mut self) -> Result<()> {
        for depth in 1..=ORDERS_PER_THREAD {
            for may_steal in [false, true] {
                for hand in self.crew.clone() {
                    while !self.waiting.is_empty()
                        && self.orders_out.get(&hand.id).is_none_or(|&n| n < depth * hand.threads)
                        && let Some(places) = self.fill_order(&hand, may_steal)
                    {
                        self.send(hand, places)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn fill_order(&mut self, hand: &Hand, may_steal: bool) -> Option<Vec<usize>> {
        let mut owners = vec![hand.id];
        if may_steal {
            owners.extend(self.waiting.keys());
            owners[1..].sort_by_key(|owner| std::cmp::Reverse(self.waiting[owner].len()));
        }
        let (owner, places) = owners.into_iter().find_map(|owner| {
            Some((owner, self.pick(hand, owner)?)).filter(|(_, places)| !places.is_empty())
        })?;
        let waiting = self.waiting.get_mut(&owner)?;
        places.iter().for_each(|place| _ = waiting.remove(place));
        if waiting.is_empty() {
            self.waiting.remove(&owner);
        }
        self.waiting_seconds -= places.iter().map(|&place| self.plan[place].seconds).sum::<f64>();
        Some(places)
    }

    /// The first tasks of one kind that wait with `owner`, and suit `hand` no worse.
    fn pick(&self, hand: &Hand, owner: WorkerId) -> Option<Vec<usize>> {
        let owners_hand = self.crew.iter().find(|other| other.id == owner)?;
        let suits = |&&place: &&usize| {
            owner == hand.id || {
                let objection = self.objection(place);
                objection(hand) <= objection(owners_hand)
                    && memory_needed(&self.plan[place]) <= hand.tablebase
            }
        };
        let cores = self.crew.iter().map(|hand| hand.threads).sum::<usize>() as f64;
        let longest = ORDER_SECONDS.max(ORDER_SECONDS_PER_CORE * cores);
        let mut room = longest.min(self.waiting_seconds / cores / ORDERS_PER_THREAD as f64);
        let mut places: Vec<usize> = vec![];
        for &place in self.waiting.get(&owner)?.iter().take(MOST_TASKS_PER_ORDER).filter(suits) {
            // A task that has failed goes alone, so that it takes no others down with it.
            let (task, has_failed) = (&self.plan[place], self.failed_on.contains_key(&place));
            if places.first().is_none_or(|&first| self.plan[first].kind == task.kind && !has_failed)
            {
                places.push(place);
                room -= task.seconds;
                if room <= 0.0 || has_failed {
                    break;
                }
            }
        }
        Some(places)
    }

    fn send(&mut self, hand: Hand, places: Vec<usize>) -> Result<()> {
        let catalogue = self.context.store.catalogue();
        let (mut inputs, mut items, mut tasks) = (Inputs::new(&catalogue), vec![], vec![]);
        for &place in &places {
            let task @ Task { half, index, shapes, .. } = &self.plan[place];
            inputs.add(task)?;
            let (half, may_check_own) =
                (half.generators().to_vec(), self.objection(place)(&hand).made_it);
            items.push(Item { half, index: *index, shapes: *shapes, may_check_own });
            tasks.push((place, self.subject(place), may_check_own));
        }
        let (inputs, grounds) = inputs.finish();
        let work = match self.plan[places[0]].kind {
            Kind::Build => Work::Build { items, inputs },
            Kind::Check => Work::Check { items, inputs },
        };
        self.unsent -= places.len();
        self.sent.insert(self.desk.send(hand.id, work)?, Sent { shard: hand.id, tasks, grounds });
        *self.orders_out.entry(hand.id).or_default() += 1;
        Ok(())
    }

    fn take_in(&mut self, mut finished: Finished) -> Result<()> {
        let Some(Sent { shard, tasks, grounds }) = self.sent.remove(&finished.number) else {
            return Ok(());
        };
        self.orders_out.entry(shard).and_modify(|orders| *orders -= 1);
        self.unsent += tasks.len();
        let (store, worker) = (self.context.store, finished.worker);
        let is_grounded = grounds.iter().all(|digest| store.catalogue().is_marked(digest));
        let mut frames = finished.frames.iter();
        for ((place, subject, may_check_own), outcome) in
            tasks.into_iter().zip(finished.outcomes.drain(..))
        {
            let frame = matches!(outcome, Outcome::Built(_)).then(|| frames.next()).flatten();
            match (outcome, subject, frame) {
                (Outcome::Built(_), None, Some(frame)) => self.keep(place, worker, frame)?,
                (Outcome::Accepted, Some(digest), _)
                    if is_grounded && subject == self.subject(place) =>
                {
                    if self.desk.may_judge(worker, &digest, may_check_own) {
                        self.mark(place, digest, worker)?;
                    } else {
                        self.unplaced.push(place);
                    }
                }
                (Outcome::Rejected(reason), Some(digest), _) => {
                    self.settle_dispute(place, digest, worker, reason)?;
                    self.mark(place, digest, worker)?;
                }
                (Outcome::Own, Some(digest), _) if !may_check_own => {
                    self.desk.note_maker(digest, worker);
                    self.unplaced.push(place);
                }
                (Outcome::Failed(reason), ..) => self.fail(place, worker, &reason),
                _ => self.fail(place, worker, "its report does not fit the order"),
            }
        }
        Ok(())
    }

    fn keep(&mut self, place: usize, worker: WorkerId, frame: &Frame) -> Result<()> {
        let task = &self.plan[place];
        let Some(segment) = frame.segment().filter(|segment| is_well_formed(segment, task)) else {
            self.desk.board().blame(worker, "returned something else than the segment asked for");
            self.fail(place, worker, "its result is not the segment asked for");
            return Ok(());
        };
        self.context.store.add_segment(segment)?;
        let stored = self
            .context
            .store
            .catalogue()
            .block(task.half.generators())
            .and_then(|b| b.digest(task.index));
        stored.into_iter().for_each(|digest| self.desk.note_maker(digest, worker));
        self.desk.board().credit(worker, |totals| totals.shapes_built += task.shapes);
        self.finish(place, worker);
        Ok(())
    }

    fn mark(&mut self, place: usize, digest: Digest, worker: WorkerId) -> Result<()> {
        self.context.store.mark(digest)?;
        self.desk.makers.remove(&digest);
        self.desk.board().credit(worker, |totals| totals.shapes_checked += self.plan[place].shapes);
        self.finish(place, worker);
        Ok(())
    }

    fn finish(&mut self, place: usize, worker: WorkerId) {
        self.desk.board().credit(worker, |totals| totals.tasks += 1);
        self.context.observer.advance(self.plan[place].shapes);
        self.ready.finish(place);
        self.failed_on.remove(&place);
        self.unsent -= 1;
    }

    /// Checks a rejected segment here, to learn which of two workers is at fault. If it is wrong,
    /// nothing else that its maker built and no one has checked is kept either.
    fn settle_dispute(
        &mut self,
        place: usize,
        digest: Digest,
        judge: WorkerId,
        reason: String,
    ) -> Result<()> {
        let (Context { store, stop, .. }, Task { half, index, .. }) =
            (self.context, &self.plan[place]);
        let checker = BlockChecker::new(self.desk.board().terms.memory);
        match checker.check(store, half.generators(), *index, stop) {
            Ok(()) => {
                self.desk
                    .board()
                    .blame(judge, &format!("rejected a segment that is right: {reason}"));
                return Ok(());
            }
            Err(Error::Rejected(_)) => {}
            Err(Error::TooLarge(_)) => _ = self.desk.makers.remove(&digest),
            Err(error) => return Err(error),
        }
        void_segment(store, half, *index)?;
        for maker in self.desk.makers.remove(&digest).unwrap_or_default() {
            self.desk.board().blame(maker, "returned a wrong block");
            let catalogue = store.catalogue();
            let suspects = catalogue.blocks().filter_map(|(half, block)| {
                let is_suspect = |&index: &u32| {
                    block.digest(index).is_some_and(|d| self.desk.makers_of(&d).contains(&maker))
                };
                let index = (block.verified.segments..block.found.segments).find(is_suspect)?;
                Some((Semigroup::generated_by(half.iter().copied())?, index))
            });
            let suspects = Vec::from_iter(suspects);
            drop(catalogue);
            suspects.iter().try_for_each(|(half, index)| void_segment(store, half, *index))?;
        }
        let catalogue = store.catalogue();
        let held: rustc_hash::FxHashSet<Digest> = (catalogue.blocks())
            .flat_map(|(_, block)| block.digests_from(block.verified.segments))
            .chain(catalogue.batches().iter().map(|batch| batch.place.digest))
            .collect();
        self.desk.makers.retain(|digest, _| held.contains(digest));
        Err(Error::Rejected(reason))
    }

    fn fail(&mut self, place: usize, worker: WorkerId, reason: &str) {
        let failed_on = self.failed_on.entry(place).or_default();
        failed_on.push(worker);
        if failed_on.len() < MOST_ATTEMPTS {
            return self.unplaced.push(place);
        }
        let name = self.desk.board().name(worker).to_owned();
        self.give_up(
            place,
            format!("it failed {MOST_ATTEMPTS} times, last on the worker {name}: {reason}"),
        );
    }

    fn give_up(&mut self, place: usize, reason: String) {
        let Task { kind, half, index, .. } = &self.plan[place];
        let verb = if *kind == Kind::Build { "building" } else { "checking" };
        let task = format!("{verb} segment {index} of {}", Position::scaled(half, 2));
        self.failures.push((place, format!("{task}: {reason}")));
        self.desk.board().give_up(task, &reason);
        self.failed_on.remove(&place);
        self.unsent -= 1;
    }
}

/// The campaign computes with a head before any check, so its numbers must be in range.
fn is_well_formed(Segment { head, .. }: &Segment, task: &Task) -> bool {
    let rows = rows_of_segment(task.index);
    let tail_fits = match head.tail {
        Tail::Open => true,
        Tail::Dead { preperiod } => (rows.start..=rows.end).contains(&preperiod),
        Tail::Periodic { preperiod, period } => {
            period > 0 && preperiod.saturating_add(period) <= rows.end
        }
    };
    (head.half == task.half.generators() && head.index == task.index && head.shapes > 0)
        && head.winning_rows.iter().all(|row| *row > 0 && rows.contains(row))
        && tail_fits
}
