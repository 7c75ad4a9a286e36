//! Hands out segments to build and check, and decides what the reports count for.

use super::backlog::{Backlog, Deal};
use super::dispatcher::{Dispatcher, Finished};
use super::inputs::Inputs;
use super::terms::MOST_ATTEMPTS;
use crate::campaign::executor::queue::{TaskId, TaskQueue};
use crate::campaign::task::{Ending, Job, SegmentJob, Stage};
use crate::cluster::protocol::{Item, TaskResult, Work, WorkerId};
use crate::error::Result;
use crate::format::Digest;
use crate::format::segment::{Segment, Tail, rows_of_segment};
use crate::position::{Position, Semigroup};
use crate::stop::Stop;
use crate::store::Store;
use rustc_hash::FxHashMap;

/// An order that is out.
struct Sent {
    shard: WorkerId,
    /// Each task; and for a check, the digest of the segment, and whether its maker may check it.
    tasks: Vec<(TaskId, Option<Digest>, bool)>,
    /// What its checks take as true.
    grounds: Vec<Digest>,
}

#[derive(Default)]
pub struct SegmentOrders {
    backlog: Backlog,
    sent: FxHashMap<u64, Sent>,
    crew_version: Option<u64>,
}

fn job_of(queue: &TaskQueue, id: TaskId) -> &SegmentJob {
    let Job::Segment(job) = &queue.task(id).job else { unreachable!("only segments come here") };
    job
}

fn stored(store: &Store, job: &SegmentJob) -> Option<Digest> {
    store.catalogue().block(job.half.generators())?.digest(job.index)
}

/// The stored segment that a check is about.
fn subject(store: &Store, job: &SegmentJob) -> Option<Digest> {
    stored(store, job).filter(|_| job.stage == Stage::Check)
}

impl SegmentOrders {
    /// The count of the tasks that could start, and their seconds.
    pub fn unsent(&self) -> (usize, f64) {
        self.backlog.size()
    }

    pub fn failing(&self) -> usize {
        self.backlog.failed_on.len()
    }

    pub fn has_sent(&self, order: u64) -> bool {
        self.sent.contains_key(&order)
    }

    /// Sends as many of the tasks that may start as the workers have room for.
    pub fn send(&mut self, dispatcher: &Dispatcher, queue: &mut TaskQueue) -> Result<()> {
        while let Some(id) = queue.take_segment() {
            self.offer(id, dispatcher, queue);
        }
        let roster = dispatcher.roster();
        if self.crew_version.replace(roster.crew_version) != Some(roster.crew_version) {
            self.backlog.set_crew(roster.crew());
        }
        let is_settled = roster.is_settled();
        drop(roster);
        for (id, reason) in self.backlog.place(is_settled) {
            self.give_up(id, &reason, dispatcher, queue);
        }
        self.backlog
            .deal()
            .into_iter()
            .try_for_each(|deal| self.send_order(deal, dispatcher, queue))
    }

    fn offer(&mut self, id: TaskId, dispatcher: &Dispatcher, queue: &TaskQueue) {
        let job = job_of(queue, id);
        let makers = subject(&dispatcher.store, job).map_or(&[][..], |d| dispatcher.makers_of(&d));
        self.backlog.add(id, job, queue.task(id), makers);
    }

    fn send_order(
        &mut self,
        (shard, dealt): Deal,
        dispatcher: &Dispatcher,
        queue: &TaskQueue,
    ) -> Result<()> {
        let catalogue = dispatcher.store.catalogue();
        let (mut inputs, mut items, mut tasks) = (Inputs::new(&catalogue), vec![], vec![]);
        for &(id, may_check_own) in &dealt {
            let (job, shapes) = (job_of(queue, id), queue.task(id).shapes);
            inputs.add(job)?;
            items.push(Item {
                half: job.half.generators().to_vec(),
                index: job.index,
                shapes,
                may_check_own,
            });
            tasks.push((id, subject(&dispatcher.store, job), may_check_own));
        }
        let (inputs, grounds) = inputs.finish();
        let work = match job_of(queue, dealt[0].0).stage {
            Stage::Build => Work::Build { items, inputs },
            Stage::Check => Work::Check { items, inputs },
        };
        self.sent.insert(dispatcher.send(shard, work)?, Sent { shard, tasks, grounds });
        Ok(())
    }

    /// An acceptance counts only if the store still holds the very segment that was in the order,
    /// and has a mark on everything that the check took as true.
    pub fn take_in(
        &mut self,
        mut finished: Finished,
        dispatcher: &mut Dispatcher,
        queue: &mut TaskQueue,
        stop: &Stop,
    ) -> Result<()> {
        let Some(Sent { shard, tasks, grounds }) = self.sent.remove(&finished.number) else {
            return Ok(());
        };
        self.backlog.note_order_done(shard);
        let (store, worker) = (dispatcher.store.clone(), finished.worker);
        let is_grounded = grounds.iter().all(|digest| store.catalogue().is_marked(digest));
        let estimate: f64 = tasks.iter().map(|&(id, ..)| queue.task(id).seconds).sum();
        let mut frames = finished.frames.iter();
        for ((id, digest, may_check_own), result) in
            tasks.into_iter().zip(finished.results.drain(..))
        {
            let job = job_of(queue, id);
            let frame = matches!(result, TaskResult::Built(_)).then(|| frames.next()).flatten();
            let ending = match (result, digest, frame) {
                (TaskResult::Built(_), None, Some(frame)) => {
                    keep(frame.segment(), job, worker, dispatcher)?
                }
                (TaskResult::Accepted, Some(digest), _)
                    if is_grounded && Some(digest) == subject(&store, job) =>
                {
                    if !dispatcher.may_judge(worker, &digest, may_check_own) {
                        self.offer(id, dispatcher, queue);
                        continue;
                    }
                    Ending::Accepted(1)
                }
                (TaskResult::Rejected(reason), Some(digest), _) => {
                    settle_dispute(&queue.task(id).job, (digest, worker), reason, dispatcher, stop)?
                }
                (TaskResult::Own, Some(digest), _) if !may_check_own => {
                    dispatcher.note_maker(digest, worker);
                    self.offer(id, dispatcher, queue);
                    continue;
                }
                (TaskResult::Failed(reason), ..) => Ending::Failed(reason),
                _ => Ending::Failed("its report does not fit the order".into()),
            };
            match ending {
                Ending::Failed(reason) => {
                    self.fail(id, worker, &reason, dispatcher, queue);
                    continue;
                }
                Ending::Accepted(_) => {
                    digest.into_iter().for_each(|digest| _ = dispatcher.makers.remove(&digest));
                    let shapes = u64::from(Stage::Build.passed(&store, &job.half).shapes);
                    dispatcher.roster().credit(worker, |totals| totals.shapes_checked += shapes);
                }
                _ => {}
            }
            dispatcher.roster().credit(worker, |totals| totals.tasks += 1);
            self.backlog.failed_on.remove(&id);
            let is_rejected = matches!(ending, Ending::Rejected { .. });
            queue.finish(id, ending, finished.core_seconds * queue.task(id).seconds / estimate);
            // All tasks are about to be cancelled, and one fault must not be blamed twice.
            if is_rejected {
                break;
            }
        }
        Ok(())
    }

    fn fail(
        &mut self,
        id: TaskId,
        worker: WorkerId,
        reason: &str,
        dispatcher: &Dispatcher,
        queue: &mut TaskQueue,
    ) {
        let failed_on = self.backlog.failed_on.entry(id).or_default();
        failed_on.push(worker);
        if failed_on.len() < MOST_ATTEMPTS {
            return self.offer(id, dispatcher, queue);
        }
        let name = dispatcher.roster().name(worker).to_owned();
        let reason =
            format!("it failed {MOST_ATTEMPTS} times, last on the worker {name}: {reason}");
        self.give_up(id, &reason, dispatcher, queue);
    }

    fn give_up(
        &mut self,
        id: TaskId,
        reason: &str,
        dispatcher: &Dispatcher,
        queue: &mut TaskQueue,
    ) {
        let SegmentJob { stage, half, index } = job_of(queue, id);
        let verb = if *stage == Stage::Build { "building" } else { "checking" };
        let task = format!("{verb} segment {index} of {}", Position::twice(half));
        queue.finish(id, Ending::Failed(format!("{task}: {reason}")), 0.0);
        dispatcher.roster().give_up(task, reason);
        self.backlog.failed_on.remove(&id);
    }
}

fn keep(
    segment: Option<Segment>,
    job: &SegmentJob,
    maker: WorkerId,
    dispatcher: &mut Dispatcher,
) -> Result<Ending> {
    let Some(segment) = segment.filter(|segment| is_well_formed(segment, job)) else {
        dispatcher.roster().blame(maker, "returned something else than the segment asked for");
        return Ok(Ending::Failed("its result is not the segment asked for".into()));
    };
    let shapes = u64::from(segment.head.shapes);
    dispatcher.store.add_segment(segment)?;
    stored(&dispatcher.store, job)
        .into_iter()
        .for_each(|digest| dispatcher.note_maker(digest, maker));
    dispatcher.roster().credit(maker, |totals| totals.shapes_built += shapes);
    Ok(Ending::Built(shapes))
}

/// Checks a rejected segment here, to learn which of two workers is at fault. If it is wrong, all
/// else that its maker built and no one has checked is suspect.
fn settle_dispute(
    job: &Job,
    (digest, judge): (Digest, WorkerId),
    reason: String,
    dispatcher: &Dispatcher,
    stop: &Stop,
) -> Result<Ending> {
    let makers = match dispatcher.check_here(job, stop)? {
        accepted @ Ending::Accepted(_) => {
            dispatcher
                .roster()
                .blame(judge, &format!("rejected a segment that is right: {reason}"));
            return Ok(accepted);
        }
        Ending::Rejected { .. } => dispatcher.makers_of(&digest),
        // With no second opinion nobody is blamed, but the rejection stands.
        _ => &[],
    };
    makers.iter().for_each(|&maker| dispatcher.roster().blame(maker, "returned a wrong block"));
    let is_suspect =
        |digest: Digest| dispatcher.makers_of(&digest).iter().any(|m| makers.contains(m));
    let catalogue = dispatcher.store.catalogue();
    let suspects = catalogue.blocks().filter_map(|(half, block)| {
        let mut unchecked = block.verified.segments..block.found.segments;
        let index = unchecked.find(|&index| block.digest(index).is_some_and(is_suspect))?;
        Some((Semigroup::generated_by(half.iter().copied())?, index))
    });
    Ok(Ending::Rejected { reason, suspects: suspects.collect() })
}

/// The campaign computes with a head before any check, so its numbers must be in range.
fn is_well_formed(Segment { head, .. }: &Segment, job: &SegmentJob) -> bool {
    let rows = rows_of_segment(job.index);
    let tail_fits = match head.tail {
        Tail::Open => true,
        Tail::Dead { preperiod } => (rows.start..=rows.end).contains(&preperiod),
        Tail::Periodic { preperiod, period } => {
            period > 0 && preperiod.saturating_add(period) <= rows.end
        }
    };
    (head.half == job.half.generators() && head.index == job.index && head.shapes > 0)
        && head.winning_rows.iter().all(|row| *row > 0 && rows.contains(row))
        && tail_fits
}
