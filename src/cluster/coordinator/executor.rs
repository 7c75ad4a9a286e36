//! The campaign's queue of tasks, served by a cluster. Only on this thread do the workers' pieces meet
//! the store, so they go in one at a time, and never while another is being voided.

use super::gateway::{Event, Gateway};
use super::inputs::order_for;
use super::referee::{Referee, Submission};
use super::scheduler::{Assignment, Scheduler};
use super::terms::Terms;
use crate::budget::Budget;
use crate::campaign::Observer;
use crate::campaign::executor::Executor;
use crate::campaign::executor::local::Local;
use crate::campaign::executor::queue::{TaskId, TaskQueue};
use crate::campaign::planner::{Need, is_met};
use crate::campaign::task::{Capacity, Done, Ending, Job, Task};
use crate::cluster::connect::Access;
use crate::cluster::frames::Frame;
use crate::cluster::link;
use crate::cluster::overview::Presence;
use crate::cluster::protocol::{FrameName, Reply, Report, TaskResult, WorkerId};
use crate::engines::SegmentId;
use crate::error::{Error, Result};
use crate::format::Digest;
use crate::format::segment::SegmentSource;
use crate::stop::Stop;
use crate::store::Store;
use crate::units::{show_counted, show_seconds, show_size};
use crossbeam::channel::{self, Receiver};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};
use tokio::sync::oneshot;

/// A task that has failed this often is given up until the next run.
const MOST_ATTEMPTS: usize = 3;

const TICK: Duration = Duration::from_millis(50);

/// Workers that were waiting for the run have joined by then.
const SETTLING_TIME: Duration = Duration::from_millis(1500);

/// A stall is explained after this long, or after three leases if that is sooner.
const LONGEST_QUIET: Duration = Duration::from_secs(60);

const BATCHES_LISTED: usize = 1024;

/// An order that is out.
struct PendingOrder {
    assignment: Assignment,
    /// For each check, the piece that it is about.
    subjects: Vec<Option<Digest>>,
    /// What its checks take as true.
    grounds: Vec<SegmentId>,
}

pub struct Coordinator {
    store: Arc<Store>,
    gateway: Arc<Gateway>,
    thread: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
    events: Receiver<Event>,
    queue: TaskQueue,
    /// Claims rest on the store's marks, so they are checked on this machine. That may mean sealing and
    /// merging tables, for which the workers must not wait.
    claims: Local,
    scheduler: Scheduler,
    referee: Referee,
    pending: BTreeMap<u64, PendingOrder>,
    failed_on: FxHashMap<TaskId, Vec<WorkerId>>,
    /// The roster's version that the scheduler has, and whether it was settled.
    roster_seen: Option<(u64, bool)>,
    /// The core-seconds of the workers that were present, up to this moment.
    clock: (f64, Instant),
    /// When a worker last delivered something, and how many stalls have been explained since.
    progress: (Instant, u32),
}

impl Coordinator {
    /// Connects, and sets up the run on the server. Dropping it clears the run away again.
    pub fn start(
        access: &Access,
        terms: Terms,
        store: Arc<Store>,
        observer: Arc<dyn Observer>,
    ) -> Result<Self> {
        let claims = Local::new(store.clone(), Budget::single(terms.memory))?;
        let (runtime, (sender, events)) = (link::runtime()?, channel::unbounded());
        let (gateway, subscribers) =
            runtime.block_on(Gateway::open(access, terms, observer, sender))?;
        let ((close, closing), start) = (oneshot::channel(), Instant::now());
        let serving = gateway.clone().serve(subscribers, closing);
        let thread = std::thread::Builder::new().spawn(move || runtime.block_on(serving));
        let thread =
            thread.map_err(|error| Error::Internal(format!("cannot start a thread: {error}")))?;
        Ok(Coordinator {
            referee: Referee::new(store.clone(), gateway.clone()),
            store,
            gateway,
            thread: Some((close, thread)),
            events,
            queue: TaskQueue::default(),
            claims,
            scheduler: Scheduler::default(),
            pending: BTreeMap::new(),
            failed_on: FxHashMap::default(),
            roster_seen: None,
            clock: (0.0, start),
            progress: (start, 0),
        })
    }

    /// Tells the scheduler who is present, and takes back the orders of those who are not. Only a
    /// worker that fell silent costs its tasks an attempt, as one of them may have killed it.
    fn follow_roster(&mut self) {
        let mut roster = self.gateway.roster.lock();
        let is_settled = roster.reopened.is_some_and(|at| at.elapsed() > SETTLING_TIME);
        if self.roster_seen.replace((roster.version, is_settled))
            == Some((roster.version, is_settled))
        {
            return;
        }
        self.scheduler.set_workers(roster.present(), is_settled);
        if is_settled && roster.present().is_empty() {
            let (server, run) = (&roster.counts.server, &roster.counts.run);
            self.gateway.observer.announce(&format!(
                "waiting for a worker; start one with `sylver worker --server {server} --run {run}`"
            ));
        }
        let gone =
            roster.members.values_mut().filter(|member| member.presence != Presence::Present);
        let orders = gone.map(|m| (std::mem::take(&mut m.orders), m.presence == Presence::Lost));
        let orders = Vec::from_iter(orders);
        drop(roster);
        for (orders, is_lost) in orders {
            for PendingOrder { assignment, .. } in
                Vec::from_iter(orders.keys().filter_map(|number| self.pending.remove(number)))
            {
                for (id, _) in assignment.tasks {
                    match is_lost {
                        true => self.fail(id, assignment.worker, "the worker died or fell silent"),
                        false => self.offer(id),
                    }
                }
            }
        }
    }

    fn offer(&mut self, id: TaskId) {
        let task = self.queue.task(id);
        let makers = self.referee.makers(self.referee.subject(&task.job)).to_vec();
        let failed_on = self.failed_on.get(&id).cloned().unwrap_or_default();
        self.scheduler.add((id, task), makers, failed_on, &self.store);
    }

    fn fail(&mut self, id: TaskId, worker: WorkerId, reason: &str) {
        let failed_on = self.failed_on.entry(id).or_default();
        failed_on.push(worker);
        if failed_on.len() < MOST_ATTEMPTS {
            return self.offer(id);
        }
        let name = self.gateway.roster.lock().member(worker).hello.name.clone();
        self.give_up(
            id,
            format!("it failed {MOST_ATTEMPTS} times, last on the worker {name}: {reason}"),
        );
    }

    fn give_up(&mut self, id: TaskId, reason: String) {
        let task = self.queue.task(id).job.to_string();
        self.queue.finish(id, Ending::Failed(format!("{task}: {reason}")), 0.0);
        self.gateway.roster.lock().give_up(task, reason);
        self.failed_on.remove(&id);
    }

    /// Sends as many of the tasks that may start as the workers have room for.
    fn send_orders(&mut self) -> Result<()> {
        self.follow_roster();
        while let Some(id) = self.queue.take_finite().or_else(|| self.queue.take_segment()) {
            self.offer(id);
        }
        for (id, need) in self.scheduler.take_too_large() {
            let (need, most) = (show_size(need), show_size(self.scheduler.memory().pool));
            self.give_up(
                id,
                format!("it needs {need} for the tablebase, and no worker's --memory gives that more than {most}"),
            );
        }
        for assignment in self.scheduler.assign() {
            let (epoch, queue) = (self.referee.epoch, &self.queue);
            let order = order_for(&assignment, epoch, queue, &self.store.catalogue());
            if let Err(Error::Evicted { .. }) = order {
                self.cut_short(&assignment, &Ending::InputEvicted);
                continue;
            }
            let (order, grounds) = order?;
            let frame = Frame::of_order(&order)?;
            let subject =
                |&(id, _): &(TaskId, bool)| self.referee.subject(&self.queue.task(id).job);
            let subjects = Vec::from_iter(assignment.tasks.iter().map(subject));
            let mut roster = self.gateway.roster.lock();
            let number = roster.next_number;
            roster.next_number += 1;
            let member = roster.member(assignment.worker);
            member.orders.insert(number, (frame, subjects.len()));
            member.has_news.notify_one();
            self.pending.insert(number, PendingOrder { assignment, subjects, grounds });
        }
        let running: usize = self.pending.values().map(|order| order.subjects.len()).sum();
        let tasks = &mut self.gateway.roster.lock().counts.tasks;
        (tasks.waiting, tasks.failing) =
            ((self.queue.len() - running) as u64, self.failed_on.len() as u64);
        Ok(())
    }

    /// Ends the tasks of an order unfinished. The campaign then cancels all the others.
    fn cut_short(&mut self, assignment: &Assignment, ending: &Ending) {
        assignment.tasks.iter().for_each(|&(id, _)| self.queue.finish(id, ending.clone(), 0.0));
    }

    /// A batch of this worker does not fit the disk, which ends its searches.
    fn end_searches_of(&mut self, worker: WorkerId, reason: String) {
        let is_search = |order: &PendingOrder| {
            matches!(self.queue.task(order.assignment.tasks[0].0).job, Job::Search(..))
        };
        let own =
            self.pending.iter().filter(|(_, it)| it.assignment.worker == worker && is_search(it));
        for number in Vec::from_iter(own.map(|(&number, _)| number)) {
            let order = self.pending.remove(&number).expect("it is listed");
            self.cut_short(&order.assignment, &Ending::OutOfDisk(reason.clone()));
        }
    }

    /// Whether something that a job reads has been evicted since it was planned.
    fn has_lost_input(&self, job: &Job) -> bool {
        matches!(job, Job::Segment(job) if !job.inputs().iter().all(|it| is_met(&self.store, Need::Readable, it)))
    }

    fn handle(&mut self, event: Event, stop: &Stop) -> Result<()> {
        match event {
            Event::Report(report, frames, _room) => self.take_in(report, frames, stop)?,
            Event::Append { worker, epoch, batch, reply } => {
                self.progress = (Instant::now(), 0);
                let _ = reply.send(match self.referee.append(worker, epoch, &batch) {
                    Err(Error::Disk(reason)) => {
                        self.end_searches_of(worker, reason);
                        Reply::Stale
                    }
                    appended => appended?,
                });
            }
            Event::ListBatches { epoch, from, reply } if epoch == self.referee.epoch => {
                let catalogue = self.store.catalogue();
                let batches = catalogue.batches().iter().skip(from as usize).take(BATCHES_LISTED);
                let _ = reply.send(Reply::Batches(batches.map(|batch| batch.place).collect()));
            }
            Event::Read(name, reply) => _ = self.read(name)?.map(|frame| reply.send(frame).is_ok()),
            Event::Fatal(error) => return Err(error),
            Event::ListBatches { .. } | Event::Greeted => {}
        }
        Ok(())
    }

    /// Only the first report on an order counts.
    fn take_in(&mut self, report: Report, frames: Vec<Frame>, stop: &Stop) -> Result<()> {
        let (worker, mut roster) = (report.worker, self.gateway.roster.lock());
        let order = roster.awaits(&report).then(|| self.pending.remove(&report.number)).flatten();
        let Some(PendingOrder { assignment, subjects, grounds }) = order else { return Ok(()) };
        roster.member(worker).orders.remove(&report.number);
        roster.member(worker).totals.fetched_bytes += report.fetched_bytes;
        drop(roster);
        self.scheduler.release(worker, assignment.kind);
        self.progress = (Instant::now(), 0);
        let is_grounded = grounds.iter().all(|it| is_met(&self.store, Need::Verified, it));
        let spent =
            Duration::try_from_secs_f64(report.core_seconds).unwrap_or_default().as_secs_f64();
        let estimate = |id: TaskId, queue: &TaskQueue| queue.task(id).seconds.max(1e-9);
        let whole: f64 = assignment.tasks.iter().map(|&(id, _)| estimate(id, &self.queue)).sum();
        let mut frames = frames.into_iter();
        for (((id, may_check_own), subject), result) in
            assignment.tasks.into_iter().zip(subjects).zip(report.results)
        {
            let (job, core_seconds) =
                (&self.queue.task(id).job, spent * estimate(id, &self.queue) / whole);
            let frame = matches!(result, TaskResult::Built(_)).then(|| frames.next()).flatten();
            let subject = subject.filter(|_| is_grounded);
            let submission =
                Submission { worker, job, result, frame, subject, may_check_own, core_seconds };
            match self.referee.judge(submission, stop)? {
                None => self.offer(id),
                Some(Ending::Failed(_)) if self.has_lost_input(&self.queue.task(id).job) => {
                    self.queue.finish(id, Ending::InputEvicted, core_seconds);
                }
                Some(Ending::Failed(reason)) => self.fail(id, worker, &reason),
                Some(ending) => {
                    let is_rejected = matches!(ending, Ending::Rejected { .. });
                    self.gateway.roster.lock().member(worker).totals.tasks += 1;
                    self.failed_on.remove(&id);
                    self.queue.finish(id, ending, core_seconds);
                    // All tasks are about to be cancelled, and one fault must not be blamed twice.
                    if is_rejected {
                        break;
                    }
                }
            }
        }
        Ok(())
    }

    fn read(&self, name: FrameName) -> Result<Option<Frame>> {
        let store = &self.store;
        let digest =
            |index: u32| Some(store.catalogue().batches().get(index as usize)?.place.digest);
        match name {
            FrameName::Segment(name)
                if name.index < store.summary(name.engine, &name.core).segments =>
            {
                match store.read_segment(&name) {
                    Err(Error::Evicted { .. }) => Ok(None),
                    segment => Frame::of_segment(segment?).map(Some),
                }
            }
            FrameName::Batch(index) if digest(index).is_some() => {
                let previous = index.checked_sub(1).and_then(digest).unwrap_or_default();
                Frame::of_batch(previous, &store.batch(index as usize)?).map(Some)
            }
            FrameName::Order(number) => {
                let roster = self.gateway.roster.lock();
                Ok(roster.members.values().find_map(|m| Some(m.orders.get(&number)?.0.clone())))
            }
            FrameName::Segment(..) | FrameName::Batch(_) => Ok(None),
        }
    }

    /// Says why nothing has come back for a while, and again whenever that while has doubled.
    fn explain_any_stall(&mut self) {
        let (quiet, told) = (self.progress.0.elapsed(), &mut self.progress.1);
        if quiet < LONGEST_QUIET.min(3 * self.gateway.terms.lease) * (1 << *told) {
            return;
        }
        *told += 1;
        let mut roster = self.gateway.roster.lock();
        let cause = match self.pending.first_key_value() {
            _ if roster.reopened.is_none() => "the server does not answer".into(),
            None => "no worker is present".into(),
            Some((number, PendingOrder { assignment, .. })) => {
                let member = roster.member(assignment.worker);
                let state = match member.received {
                    (next, _) if next <= *number => "has not collected its order",
                    (_, true) => "is waiting for its link to the server",
                    (_, false) => "is still computing",
                };
                let job = &self.queue.task(assignment.tasks[0].0).job;
                format!("the worker {} {state}, with the task of {job}", member.hello.name)
            }
        };
        let (tasks, quiet) =
            (show_counted(self.queue.len() as u64, "task"), show_seconds(quiet.as_secs_f64()));
        self.gateway.observer.warn(&format!("none of {tasks} has ended for {quiet}: {cause}"));
    }
}

impl Executor for Coordinator {
    fn capacity(&mut self) -> Capacity {
        self.follow_roster();
        let (cores, now) = (self.scheduler.cores(), Instant::now());
        self.clock = (self.clock.0 + (now - self.clock.1).as_secs_f64() * cores as f64, now);
        let capacity = self.scheduler.capacity(&self.queue, self.clock.0);
        let has_claims = !self.claims.capacity().is_idle;
        let has_finite_tasks = capacity.has_finite_tasks || has_claims;
        Capacity { is_idle: capacity.is_idle && !has_claims, has_finite_tasks, ..capacity }
    }

    fn submit(&mut self, task: Task) {
        if let Job::CheckClaims(_) = task.job {
            return self.claims.submit(task);
        }
        if self.queue.is_idle() {
            self.progress = (Instant::now(), 0);
        }
        self.queue.push(task);
    }

    /// It returns after each report. The marks that follow from one are then in the store before the
    /// next order rests on them.
    fn results(&mut self, stop: &Stop) -> Result<Vec<Done>> {
        self.send_orders()?;
        let mut done =
            self.claims.results(&stop.within((!self.queue.is_idle()).then_some(Duration::ZERO)))?;
        if done.is_empty() && !self.queue.has_results() && !self.queue.is_idle() {
            match self.events.recv_timeout(TICK) {
                Ok(event) => self.handle(event, stop)?,
                Err(_) => stop.check()?,
            }
            self.explain_any_stall();
        }
        done.extend(self.queue.take_results());
        Ok(done)
    }

    /// No order is out afterwards, so a late report finds nothing to act on.
    fn cancel(&mut self) -> Vec<Done> {
        let mut roster = self.gateway.roster.lock();
        for member in roster.members.values_mut().filter(|member| !member.orders.is_empty()) {
            member.orders.clear();
            member.has_news.notify_one();
        }
        (roster.counts.tasks.waiting, roster.counts.tasks.failing) = (0, 0);
        (self.pending, self.failed_on) = Default::default();
        self.scheduler.clear();
        drop(roster);
        self.claims.cancel().into_iter().chain(self.queue.clear()).collect()
    }

    fn forget(&mut self) {
        self.claims.forget();
        self.referee.begin_epoch();
    }

    fn forget_journal(&mut self) {
        self.claims.forget_journal();
        self.referee.begin_epoch();
    }
}

impl Drop for Coordinator {
    fn drop(&mut self) {
        if let Some((close, thread)) = self.thread.take() {
            drop(close);
            let _ = thread.join();
        }
        self.gateway.write_overview(false);
    }
}
