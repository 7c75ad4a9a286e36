//! Sends orders and takes in reports, on the campaign's thread. Only here does the store meet the
//! cluster, so pieces go in one at a time, and never while another is being voided.

use super::gateway::{Event, Gateway};
use super::placing::WorkerSlot;
use super::roster::{PendingOrder, Roster};
use super::terms::Terms;
use crate::campaign::Observer;
use crate::campaign::executor::engines::Engines;
use crate::campaign::task::{Ending, Job};
use crate::cluster::frames::Frame;
use crate::cluster::link::{self, Access};
use crate::cluster::protocol::{
    FrameName, Journal, Order, Reply, Report, TaskResult, Work, WorkerId,
};
use crate::error::{Error, Result};
use crate::format::Digest;
use crate::format::segment::SegmentSource;
use crate::pool::Pool;
use crate::stop::Stop;
use crate::store::Store;
use crossbeam::channel::{self, Receiver};
use parking_lot::MutexGuard;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};
use tokio::runtime::Handle;
use tokio::sync::oneshot;

const TICK: Duration = Duration::from_millis(100);

/// How many places of batches go with an order, and how many in a reply.
const LAST_BATCHES: usize = 32;
const BATCHES_LISTED: usize = 4096;

/// The one report that counts for an order. Dropping it lets the worker acknowledge the order.
pub struct Finished {
    pub number: u64,
    pub worker: WorkerId,
    pub results: Vec<TaskResult>,
    /// One for each `Built` result.
    pub frames: Vec<Frame>,
    pub core_seconds: f64,
    _stored: oneshot::Sender<()>,
}

pub struct Dispatcher {
    /// Who made each piece that is still to be checked, as far as this run knows.
    pub makers: FxHashMap<Digest, Vec<WorkerId>>,
    pub store: Arc<Store>,
    gateway: Arc<Gateway>,
    network: Handle,
    thread: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
    events: Receiver<Event>,
    pub epoch: u64,
    /// Where each batch of this epoch went in the journal, by the digest that it came with.
    appended: FxHashMap<Digest, u32>,
    /// For claims, and for a second opinion.
    checker: Engines,
    /// The crew for which the user was last told that there is none.
    told_of_crew: Option<u64>,
}

impl Dispatcher {
    pub fn open(
        access: &Access,
        terms: Terms,
        store: Arc<Store>,
        observer: Arc<dyn Observer>,
    ) -> Result<Self> {
        let checker = own_checker(&terms);
        let (runtime, (sender, events)) = (link::runtime()?, channel::unbounded());
        let (gateway, subscribers) =
            runtime.block_on(Gateway::open(access, terms, observer, sender))?;
        let (network, (close, closing)) = (runtime.handle().clone(), oneshot::channel());
        let serving = gateway.clone().serve(subscribers, closing);
        let thread = std::thread::Builder::new().spawn(move || runtime.block_on(serving));
        let thread =
            thread.map_err(|error| Error::Internal(format!("cannot start a thread: {error}")))?;
        Ok(Dispatcher {
            makers: FxHashMap::default(),
            gateway,
            network,
            thread: Some((close, thread)),
            events,
            epoch: fastrand::u64(..),
            appended: FxHashMap::default(),
            checker,
            store,
            told_of_crew: None,
        })
    }

    pub fn roster(&self) -> MutexGuard<'_, Roster> {
        self.gateway.roster.lock()
    }

    pub fn crew(&self) -> Vec<WorkerSlot> {
        self.roster().crew()
    }

    pub fn makers_of(&self, digest: &Digest) -> &[WorkerId] {
        self.makers.get(digest).map_or(&[], Vec::as_slice)
    }

    pub fn note_maker(&mut self, digest: Digest, worker: WorkerId) {
        if self.roster().terms.settings.verify_as_it_goes
            && !self.makers_of(&digest).contains(&worker)
        {
            self.makers.entry(digest).or_default().push(worker);
        }
    }

    /// Whether `worker`'s word on a piece counts. Its maker's does only if the order allowed that.
    pub fn may_judge(&self, worker: WorkerId, digest: &Digest, may_check_own: bool) -> bool {
        let makers = self.makers_of(digest);
        // If two workers made the same bytes, each checks the other's too.
        self.roster().self_checked += u64::from(may_check_own && makers == [worker]);
        may_check_own || !makers.contains(&worker)
    }

    /// Makes workers drop all that they remember of the store.
    pub fn begin_epoch(&mut self) {
        self.epoch = fastrand::u64(..);
        self.appended.clear();
        let checker = own_checker(&self.roster().terms);
        self.checker = checker;
        let catalogue = self.store.catalogue();
        let held: FxHashSet<Digest> = (catalogue.blocks())
            .flat_map(|(_, block)| block.digests_from(block.verified.segments))
            .chain(catalogue.batches().iter().map(|batch| batch.place.digest))
            .collect();
        self.makers.retain(|digest, _| held.contains(digest));
    }

    /// Runs a check on this machine.
    pub fn check_here(&self, job: &Job, stop: &Stop) -> Result<Ending> {
        match self.checker.run(job, &*self.store, stop)? {
            Ending::Cancelled => Err(Error::Stopped),
            ending => Ok(ending),
        }
    }

    pub fn journal(&self) -> Journal {
        let catalogue = self.store.catalogue();
        let batches = catalogue.batches();
        let last = batches[batches.len().saturating_sub(LAST_BATCHES)..].iter();
        Journal { length: batches.len() as u32, last: last.map(|batch| batch.place).collect() }
    }

    /// Queues an order in the worker's shard, and returns its number.
    pub fn send(&self, shard: WorkerId, work: Work) -> Result<u64> {
        let tasks = work.tasks();
        let order = Frame::of_order(&Order { epoch: self.epoch, work })?;
        let mut roster = self.roster();
        let number = roster.next_number;
        roster.next_number += 1;
        roster
            .pending
            .insert(number, PendingOrder { shard, frame: order, tasks, is_queued: false });
        self.network.spawn(self.gateway.clone().publish(number));
        Ok(number)
    }

    pub fn withdraw_orders(&self) {
        let mut roster = self.roster();
        roster.pending.clear();
        roster.set_backlog(0, 0);
    }

    /// Serves the workers until an order is finished, the crew changes, or a moment has passed.
    pub fn next(&mut self, stop: &Stop) -> Result<Option<Finished>> {
        let deadline = Instant::now() + TICK;
        loop {
            stop.check()?;
            match self.events.recv_deadline(deadline) {
                Ok(Event::Report(report, frames, _stored)) => {
                    let mut roster = self.roster();
                    // The same report may have been on its way twice.
                    if roster.awaits(&report) {
                        roster.pending.remove(&report.number);
                        roster.credit(report.worker, |t| t.fetched_bytes += report.fetched_bytes);
                        roster.built_bytes +=
                            frames.iter().map(|f| f.bytes().len() as u64).sum::<u64>();
                        let Report { number, worker, results, core_seconds, .. } = report;
                        let core_seconds = Duration::try_from_secs_f64(core_seconds)
                            .unwrap_or_default()
                            .as_secs_f64();
                        return Ok(Some(Finished {
                            number,
                            worker,
                            results,
                            frames,
                            core_seconds,
                            _stored,
                        }));
                    }
                }
                Ok(Event::Append { worker, epoch, batch, reply }) => {
                    if epoch == self.epoch && self.roster().is_trusted(worker) {
                        let _ = reply.send(self.append(worker, &batch)?);
                    }
                }
                Ok(Event::ListBatches { epoch, from, reply }) if epoch == self.epoch => {
                    let catalogue = self.store.catalogue();
                    let batches =
                        catalogue.batches().iter().skip(from as usize).take(BATCHES_LISTED);
                    let _ = reply.send(Reply::Batches(batches.map(|batch| batch.place).collect()));
                }
                Ok(Event::ListBatches { .. }) => {}
                Ok(Event::Read(piece, reply)) => {
                    if let Some(frame) = self.read(&self.store, piece)? {
                        let _ = reply.send(frame);
                    }
                }
                Ok(Event::Fatal(error)) => return Err(error),
                Ok(Event::CrewChanged) => return Ok(None),
                Err(_) => {
                    self.tell_if_alone();
                    return Ok(None);
                }
            }
        }
    }

    fn tell_if_alone(&mut self) {
        let roster = self.gateway.roster.lock();
        let version = Some(roster.crew_version);
        if roster.is_settled() && self.told_of_crew != version && roster.crew().is_empty() {
            self.told_of_crew = version;
            let (server, run) = (&self.gateway.link.server, &self.gateway.link.names.0);
            self.gateway.observer.announce(&format!(
                "waiting for a worker; start one with `sylver worker --server {server} --run {run}`"
            ));
        }
    }

    /// A worker's batches rest on its earlier ones and on the journal, so they may go in between
    /// those of others. It does not matter whether the search that found them is still wanted.
    fn append(&mut self, worker: WorkerId, frame: &Frame) -> Result<Reply> {
        if let Some(&index) = self.appended.get(&frame.blob().digest) {
            return Ok(Reply::Appended { index });
        }
        let Some((_, batch)) = frame.batch() else { return Ok(Reply::Stale) };
        let (members, index) = (u64::from(batch.members), self.store.catalogue().batches().len());
        self.store.add_batch(batch)?;
        let digest = self.store.catalogue().batches()[index].place.digest;
        self.note_maker(digest, worker);
        self.appended.insert(frame.blob().digest, index as u32);
        let mut roster = self.roster();
        roster.built_bytes += frame.bytes().len() as u64;
        roster.credit(worker, |totals| totals.finite_p_positions += members);
        Ok(Reply::Appended { index: index as u32 })
    }

    fn read(&self, store: &Store, piece: FrameName) -> Result<Option<Frame>> {
        let digest =
            |index: u32| Some(store.catalogue().batches().get(index as usize)?.place.digest);
        match piece {
            FrameName::Segment(half, index) if index < store.summary(&half).segments => {
                Frame::of_segment(store.segment(&half, index)?).map(Some)
            }
            FrameName::Batch(index) if digest(index).is_some() => {
                let previous = index.checked_sub(1).and_then(digest).unwrap_or_default();
                Frame::of_batch(previous, &store.batch(index as usize)?).map(Some)
            }
            FrameName::Order(number) => {
                Ok(self.roster().pending.get(&number).map(|order| order.frame.clone()))
            }
            FrameName::Segment(..) | FrameName::Batch(_) => Ok(None),
        }
    }
}

fn own_checker(terms: &Terms) -> Engines {
    Engines::new(&Pool::new(terms.memory))
}

impl Drop for Dispatcher {
    fn drop(&mut self) {
        if let Some((close, thread)) = self.thread.take() {
            drop(close);
            let _ = thread.join();
        }
        self.gateway.write_overview_now(false);
    }
}
