//! The campaign's queue of tasks, served by a cluster. Only on this thread do the workers' pieces meet
//! the store, so they go in one at a time, and never while another is being voided.

use super::gateway::{Gateway, GatewayEvent};
use super::inputs::order_for;
use super::referee::{Referee, Submission};
use super::roster::{LastPoll, RunState, SentOrder};
use super::scheduler::{AssignedTask, Assignment, Attendance, Scheduler, TooLarge};
use super::terms::ClusterTerms;
use crate::budget::Budget;
use crate::campaign::Observer;
use crate::campaign::executor::Executor;
use crate::campaign::executor::local::Local;
use crate::campaign::executor::queue::{TaskId, TaskQueue};
use crate::campaign::planner::{Need, is_met};
use crate::campaign::task::{Capacity, Done, Ending, Job, Task};
use crate::cluster::connect::Access;
use crate::cluster::frames::CheckedFrame;
use crate::cluster::link;
use crate::cluster::overview::Presence;
use crate::cluster::protocol::{FrameName, Reply, TaskResult, WorkerId, WorkerReport};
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

/// How long the workers that were waiting for the run get to join it.
const SETTLING_TIME: Duration = Duration::from_millis(1500);

/// A stall is explained after this long, or after three leases if that is sooner.
const LONGEST_QUIET: Duration = Duration::from_secs(60);

/// The most places of batches in one reply to a worker.
const BATCHES_LISTED: usize = 1024;

/// An order that has been given to a worker, and not yet reported on.
struct PendingOrder {
    assignment: Assignment,
    /// For each task, the digest of the piece that it checks, or `None` if it is no check.
    subjects: Vec<Option<Digest>>,
    /// The segments that the order's checks take as true.
    grounds: Vec<SegmentId>,
}

/// The thread on which the gateway runs.
struct NetworkThread {
    /// Dropping this tells the thread to clear up and end.
    close: oneshot::Sender<()>,
    handle: JoinHandle<()>,
}

/// The state of the roster that the scheduler was last told of.
#[derive(Clone, Copy, PartialEq, Eq)]
struct RosterSeen {
    version: u64,
    attendance: Attendance,
}

/// The time that the workers' cores have offered, whether or not it was used.
struct CoreClock {
    core_seconds: f64,
    counted_until: Instant,
}

/// The time since a worker last delivered something, or since an idle cluster was given work.
struct Quiet {
    since: Instant,
    /// How often the user has been warned of this stall.
    warnings: u32,
}

impl Quiet {
    fn starting(since: Instant) -> Self {
        Quiet { since, warnings: 0 }
    }
}

pub struct Coordinator {
    store: Arc<Store>,
    gateway: Arc<Gateway>,
    thread: Option<NetworkThread>,
    events: Receiver<GatewayEvent>,
    queue: TaskQueue,
    /// Checks claims on this machine, as they rest on the store's marks. It has a thread of its own, because a
    /// check may mean sealing and merging tables, for which the workers must not wait.
    claims: Local,
    scheduler: Scheduler,
    referee: Referee,
    pending: BTreeMap<u64, PendingOrder>,
    /// For each task that is being tried again, the worker of each failed attempt.
    failed_on: FxHashMap<TaskId, Vec<WorkerId>>,
    roster_seen: Option<RosterSeen>,
    clock: CoreClock,
    quiet: Quiet,
}

impl Coordinator {
    /// Connects, and sets up the run on the server. Dropping it clears the run away again.
    pub fn start(
        access: &Access,
        terms: ClusterTerms,
        store: Arc<Store>,
        observer: Arc<dyn Observer>,
    ) -> Result<Self> {
        let claims = Local::new(store.clone(), Budget::single(terms.memory))?;
        let (runtime, (sender, events)) = (link::runtime()?, channel::unbounded());
        let (gateway, subscriptions) =
            runtime.block_on(Gateway::open(access, terms, observer, sender))?;
        let ((close, closing), start) = (oneshot::channel(), Instant::now());
        let serving = gateway.clone().serve(subscriptions, closing);
        let thread = std::thread::Builder::new().spawn(move || runtime.block_on(serving));
        let thread =
            thread.map_err(|error| Error::Internal(format!("cannot start a thread: {error}")))?;
        Ok(Coordinator {
            referee: Referee::new(store.clone(), gateway.clone()),
            store,
            gateway,
            thread: Some(NetworkThread { close, handle: thread }),
            events,
            queue: TaskQueue::default(),
            claims,
            scheduler: Scheduler::default(),
            pending: BTreeMap::new(),
            failed_on: FxHashMap::default(),
            roster_seen: None,
            clock: CoreClock { core_seconds: 0.0, counted_until: start },
            quiet: Quiet::starting(start),
        })
    }

    /// Tells the scheduler who is present, and takes back the orders of those who are not. Only a
    /// worker that fell silent costs its tasks an attempt, as one of them may have killed it.
    fn follow_roster(&mut self) {
        let mut roster = self.gateway.roster.lock();
        let is_settled = roster.reopened.is_some_and(|at| at.elapsed() > SETTLING_TIME);
        let attendance = if is_settled { Attendance::Settled } else { Attendance::Joining };
        let seen = RosterSeen { version: roster.version, attendance };
        if self.roster_seen.replace(seen) == Some(seen) {
            return;
        }
        self.scheduler.set_workers(roster.present(), attendance);
        if is_settled && roster.present().is_empty() {
            let (server, run) = (&roster.counts.server, &roster.counts.run);
            self.gateway.observer.announce(&format!(
                "waiting for a worker; start one with `sylver worker --server {server} --run {run}`"
            ));
        }
        let gone = roster.workers.values_mut().filter(|known| known.presence != Presence::Present);
        let orders = gone.map(|known| (std::mem::take(&mut known.orders), known.presence));
        let orders = Vec::from_iter(orders);
        drop(roster);
        for (orders, presence) in orders {
            for PendingOrder { assignment, .. } in
                Vec::from_iter(orders.keys().filter_map(|number| self.pending.remove(number)))
            {
                for AssignedTask { id, .. } in assignment.tasks {
                    match presence {
                        Presence::Lost => {
                            self.fail(id, assignment.worker, "the worker died or fell silent")
                        }
                        _ => self.offer(id),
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
        let name = self.gateway.roster.lock().known(worker).hello.name.clone();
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
        for TooLarge { id, need } in self.scheduler.take_too_large() {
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
            let frame = CheckedFrame::of_order(&order)?;
            let subject = |task: &AssignedTask| self.referee.subject(&self.queue.task(task.id).job);
            let subjects = Vec::from_iter(assignment.tasks.iter().map(subject));
            let mut roster = self.gateway.roster.lock();
            let number = roster.next_number;
            roster.next_number += 1;
            let known = roster.known(assignment.worker);
            known.orders.insert(number, SentOrder { frame, tasks: subjects.len() });
            known.has_news.notify_one();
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
        assignment.tasks.iter().for_each(|task| self.queue.finish(task.id, ending.clone(), 0.0));
    }

    /// Ends this worker's searches, because a batch that it found does not fit the disk.
    fn end_searches_of(&mut self, worker: WorkerId, reason: String) {
        let is_search = |order: &PendingOrder| {
            matches!(self.queue.task(order.assignment.tasks[0].id).job, Job::Search(..))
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

    fn handle(&mut self, event: GatewayEvent, stop: &Stop) -> Result<()> {
        match event {
            GatewayEvent::Report(report, frames, _room) => self.take_in(report, frames, stop)?,
            GatewayEvent::Append { worker, epoch, batch, reply } => {
                self.quiet = Quiet::starting(Instant::now());
                let _ = reply.send(match self.referee.append(worker, epoch, &batch) {
                    Err(Error::Disk(reason)) => {
                        self.end_searches_of(worker, reason);
                        Reply::Stale
                    }
                    appended => appended?,
                });
            }
            GatewayEvent::ListBatches { epoch, from, reply } if epoch == self.referee.epoch => {
                let catalogue = self.store.catalogue();
                let batches = catalogue.batches().iter().skip(from as usize).take(BATCHES_LISTED);
                let _ = reply.send(Reply::Batches(batches.map(|batch| batch.place).collect()));
            }
            GatewayEvent::Read(name, reply) => {
                _ = self.read(name)?.map(|frame| reply.send(frame).is_ok())
            }
            GatewayEvent::Fatal(error) => return Err(error),
            GatewayEvent::ListBatches { .. } | GatewayEvent::Greeted => {}
        }
        Ok(())
    }

    /// Judges each result of a worker's report. Only the first report on an order counts.
    fn take_in(
        &mut self,
        report: WorkerReport,
        frames: Vec<CheckedFrame>,
        stop: &Stop,
    ) -> Result<()> {
        let (worker, mut roster) = (report.worker, self.gateway.roster.lock());
        let order = roster.awaits(&report).then(|| self.pending.remove(&report.number)).flatten();
        let Some(PendingOrder { assignment, subjects, grounds }) = order else { return Ok(()) };
        roster.known(worker).orders.remove(&report.number);
        roster.known(worker).totals.fetched_bytes += report.fetched_bytes;
        drop(roster);
        self.scheduler.release(worker, assignment.kind);
        self.quiet = Quiet::starting(Instant::now());
        let is_grounded = grounds.iter().all(|it| is_met(&self.store, Need::Verified, it));
        let spent =
            Duration::try_from_secs_f64(report.core_seconds).unwrap_or_default().as_secs_f64();
        let estimate = |id: TaskId, queue: &TaskQueue| queue.task(id).seconds.max(1e-9);
        let whole: f64 = assignment.tasks.iter().map(|task| estimate(task.id, &self.queue)).sum();
        let mut frames = frames.into_iter();
        for ((AssignedTask { id, may_check_own }, subject), result) in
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
                    self.gateway.roster.lock().known(worker).totals.tasks += 1;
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

    fn read(&self, name: FrameName) -> Result<Option<CheckedFrame>> {
        let store = &self.store;
        let digest =
            |index: u32| Some(store.catalogue().batches().get(index as usize)?.place.digest);
        match name {
            FrameName::Segment(name)
                if name.index < store.summary(name.engine, &name.core).segments =>
            {
                match store.read_segment(&name) {
                    Err(Error::Evicted { .. }) => Ok(None),
                    segment => CheckedFrame::of_segment(segment?).map(Some),
                }
            }
            FrameName::Batch(index) if digest(index).is_some() => {
                let previous = index.checked_sub(1).and_then(digest).unwrap_or_default();
                CheckedFrame::of_batch(previous, &store.batch(index as usize)?).map(Some)
            }
            FrameName::Order(number) => {
                let roster = self.gateway.roster.lock();
                let order = roster.workers.values().find_map(|known| known.orders.get(&number));
                Ok(order.map(|order| order.frame.clone()))
            }
            FrameName::Segment(..) | FrameName::Batch(_) => Ok(None),
        }
    }

    /// Says why nothing has come back for a while, and again whenever that while has doubled.
    fn explain_any_stall(&mut self) {
        let (quiet, told) = (self.quiet.since.elapsed(), &mut self.quiet.warnings);
        if quiet < LONGEST_QUIET.min(3 * self.gateway.terms.lease) * (1 << *told) {
            return;
        }
        *told += 1;
        let mut roster = self.gateway.roster.lock();
        let cause = match self.pending.first_key_value() {
            _ if roster.reopened.is_none() => "the server does not answer".into(),
            None => "no worker is present".into(),
            Some((number, PendingOrder { assignment, .. })) => {
                let known = roster.known(assignment.worker);
                let state = match known.last_poll {
                    LastPoll { next, .. } if next <= *number => "has not collected its order",
                    LastPoll { is_transferring: true, .. } => {
                        "is waiting for its link to the server"
                    }
                    LastPoll { is_transferring: false, .. } => "is still computing",
                };
                let job = &self.queue.task(assignment.tasks[0].id).job;
                format!("the worker {} {state}, with the task of {job}", known.hello.name)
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
        self.clock.core_seconds += (now - self.clock.counted_until).as_secs_f64() * cores as f64;
        self.clock.counted_until = now;
        let capacity = self.scheduler.capacity(&self.queue, self.clock.core_seconds);
        let has_claims = !self.claims.capacity().is_idle;
        let has_finite_tasks = capacity.has_finite_tasks || has_claims;
        Capacity { is_idle: capacity.is_idle && !has_claims, has_finite_tasks, ..capacity }
    }

    fn submit(&mut self, task: Task) {
        if let Job::CheckClaims(_) = task.job {
            return self.claims.submit(task);
        }
        if self.queue.is_idle() {
            self.quiet = Quiet::starting(Instant::now());
        }
        self.queue.push(task);
    }

    /// Handles at most one report in each call. So the marks that follow from a report are in the store before
    /// the next order rests on them.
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

    /// Withdraws every order, so that a late report finds nothing to act on.
    fn cancel(&mut self) -> Vec<Done> {
        let mut roster = self.gateway.roster.lock();
        for known in roster.workers.values_mut().filter(|known| !known.orders.is_empty()) {
            known.orders.clear();
            known.has_news.notify_one();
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
        if let Some(NetworkThread { close, handle }) = self.thread.take() {
            drop(close);
            let _ = handle.join();
        }
        self.gateway.write_overview(RunState::Ended);
    }
}
