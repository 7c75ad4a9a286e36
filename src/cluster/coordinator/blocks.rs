//! Runs a plan of segments on the workers, and decides what their reports count for.

use super::MOST_ATTEMPTS;
use super::backlog::{Backlog, Deal};
use super::desk::{Desk, Finished};
use super::inputs::Inputs;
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
use crate::verify::BlockChecker;
use rustc_hash::{FxHashMap, FxHashSet};

/// An order that is out.
struct Sent {
    shard: WorkerId,
    /// Each task's place in the plan; and for a check, the digest of the segment, and whether its
    /// maker may check it.
    tasks: Vec<(usize, Option<Digest>, bool)>,
    /// What its checks take as true.
    grounds: Vec<Digest>,
}

struct Run<'a> {
    desk: &'a mut Desk,
    context: Context<'a>,
    plan: &'a [Task],
    ready: ReadyTasks,
    backlog: Backlog<'a>,
    sent: FxHashMap<u64, Sent>,
    failures: Vec<Failure>,
    /// Neither sent, done nor given up.
    unsent: usize,
}

pub fn run(desk: &mut Desk, context: Context<'_>, plan: &[Task]) -> Result<Vec<Failure>> {
    let (ready, backlog) = (ReadyTasks::new(plan), Backlog::new(plan));
    let (sent, failures, unsent) = (FxHashMap::default(), vec![], plan.len());
    let mut run = Run { desk, context, plan, ready, backlog, sent, failures, unsent };
    let mut crew_version = None;
    loop {
        while let Some(place) = run.ready.take() {
            run.offer(place);
        }
        let board = run.desk.board();
        if crew_version.replace(board.crew_version) != Some(board.crew_version) {
            run.backlog.set_crew(board.crew());
        }
        let is_settled = board.is_settled();
        drop(board);
        run.backlog.place(is_settled).into_iter().for_each(|(place, why)| run.give_up(place, why));
        run.backlog.deal().into_iter().try_for_each(|deal| run.send(deal))?;
        if run.sent.is_empty() && run.backlog.is_empty() {
            return Ok(run.failures);
        }
        run.desk.board().set_backlog(run.unsent, run.backlog.failed_on.len());
        if let Some(finished) = run.desk.next(context)? {
            run.take_in(finished)?;
        }
    }
}

impl Run<'_> {
    /// The stored segment that a check is about.
    fn subject(&self, place: usize) -> Option<Digest> {
        Some(place)
            .filter(|&place| self.plan[place].kind == Kind::Check)
            .and_then(|p| self.stored(p))
    }

    fn stored(&self, place: usize) -> Option<Digest> {
        let Task { half, index, .. } = &self.plan[place];
        self.context.store.catalogue().block(half.generators())?.digest(*index)
    }

    fn offer(&mut self, place: usize) {
        let makers = self.subject(place).map_or(&[][..], |digest| self.desk.makers_of(&digest));
        self.backlog.add(place, makers);
    }

    fn send(&mut self, (shard, dealt): Deal) -> Result<()> {
        let catalogue = self.context.store.catalogue();
        let (mut inputs, mut items, mut tasks) = (Inputs::new(&catalogue), vec![], vec![]);
        for &(place, may_check_own) in &dealt {
            let task @ Task { half, index, shapes, .. } = &self.plan[place];
            inputs.add(task)?;
            let half = half.generators().to_vec();
            items.push(Item { half, index: *index, shapes: *shapes, may_check_own });
            tasks.push((place, self.subject(place), may_check_own));
        }
        let (inputs, grounds) = inputs.finish();
        let work = match self.plan[dealt[0].0].kind {
            Kind::Build => Work::Build { items, inputs },
            Kind::Check => Work::Check { items, inputs },
        };
        self.unsent -= dealt.len();
        self.sent.insert(self.desk.send(shard, work)?, Sent { shard, tasks, grounds });
        Ok(())
    }

    /// An acceptance becomes a mark only if the store still holds the very segment that was in the
    /// order, and has a mark on everything that the check took as true.
    fn take_in(&mut self, mut finished: Finished) -> Result<()> {
        let Some(Sent { shard, tasks, grounds }) = self.sent.remove(&finished.number) else {
            return Ok(());
        };
        self.backlog.note_order_done(shard);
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
                        self.offer(place);
                    }
                }
                (Outcome::Rejected(reason), Some(digest), _) => {
                    self.settle_dispute(place, digest, worker, reason)?;
                    self.mark(place, digest, worker)?;
                }
                (Outcome::Own, Some(digest), _) if !may_check_own => {
                    self.desk.note_maker(digest, worker);
                    self.offer(place);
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
        self.stored(place).into_iter().for_each(|digest| self.desk.note_maker(digest, worker));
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
        self.backlog.failed_on.remove(&place);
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
        let held: FxHashSet<Digest> = (catalogue.blocks())
            .flat_map(|(_, block)| block.digests_from(block.verified.segments))
            .chain(catalogue.batches().iter().map(|batch| batch.place.digest))
            .collect();
        self.desk.makers.retain(|digest, _| held.contains(digest));
        Err(Error::Rejected(reason))
    }

    fn fail(&mut self, place: usize, worker: WorkerId, reason: &str) {
        let failed_on = self.backlog.failed_on.entry(place).or_default();
        failed_on.push(worker);
        if failed_on.len() < MOST_ATTEMPTS {
            return self.offer(place);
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
        self.backlog.failed_on.remove(&place);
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
