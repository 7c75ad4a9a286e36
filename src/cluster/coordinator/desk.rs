//! Sends orders and takes in reports, on the campaign's thread. Only here does the store meet the
//! cluster, so pieces go in one at a time, and never while another is being voided.

use super::Terms;
use super::board::{Board, Flight};
use super::office::{Event, Office};
use super::placing::Hand;
use crate::campaign::Observer;
use crate::campaign::executor::Context;
use crate::campaign::schedule::SYNC_INTERVAL;
use crate::cluster::frames::Frame;
use crate::cluster::link::{self, Access};
use crate::cluster::protocol::{Journal, Order, Outcome, Piece, Reply, Work, WorkerId};
use crate::error::{Error, Result};
use crate::format::Digest;
use crate::format::segment::SegmentSource;
use crate::store::Store;
use crossbeam::channel::{self, Receiver};
use parking_lot::MutexGuard;
use rustc_hash::FxHashMap;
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
    pub outcomes: Vec<Outcome>,
    /// One for each `Built` outcome.
    pub frames: Vec<Frame>,
    _stored: oneshot::Sender<()>,
}

pub struct Desk {
    /// Who made each piece that is still to be checked, as far as this run knows.
    pub makers: FxHashMap<Digest, Vec<WorkerId>>,
    office: Arc<Office>,
    network: Handle,
    thread: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
    events: Receiver<Event>,
    pub epoch: u64,
    /// Where each batch of this epoch went in the journal, by the digest that it came with.
    appended: FxHashMap<Digest, u32>,
    last_sync: Instant,
    /// The crew for which the user was last told that there is none.
    told_of_crew: Option<u64>,
}

impl Desk {
    pub fn open(access: &Access, terms: Terms, observer: Arc<dyn Observer>) -> Result<Self> {
        let (runtime, (sender, events)) = (link::runtime()?, channel::unbounded());
        let (office, subscribers) =
            runtime.block_on(Office::open(access, terms, observer, sender))?;
        let (network, (close, closing)) = (runtime.handle().clone(), oneshot::channel());
        let serving = office.clone().serve(subscribers, closing);
        let thread = std::thread::Builder::new().spawn(move || runtime.block_on(serving));
        let thread =
            thread.map_err(|error| Error::Input(format!("cannot start a thread: {error}")))?;
        Ok(Desk {
            makers: FxHashMap::default(),
            office,
            network,
            thread: Some((close, thread)),
            events,
            epoch: fastrand::u64(..),
            appended: FxHashMap::default(),
            last_sync: Instant::now(),
            told_of_crew: None,
        })
    }

    pub fn board(&self) -> MutexGuard<'_, Board> {
        self.office.board.lock()
    }

    pub fn crew(&self) -> Vec<Hand> {
        self.board().crew()
    }

    /// `None` until it is known who the workers are.
    pub fn largest_tablebase(&self) -> Option<u64> {
        let board = self.board();
        board.crew().iter().map(|hand| hand.tablebase).max().filter(|_| board.is_settled())
    }

    pub fn makers_of(&self, digest: &Digest) -> &[WorkerId] {
        self.makers.get(digest).map_or(&[], Vec::as_slice)
    }

    pub fn note_maker(&mut self, digest: Digest, worker: WorkerId) {
        if self.board().terms.uses().checker && !self.makers_of(&digest).contains(&worker) {
            self.makers.entry(digest).or_default().push(worker);
        }
    }

    /// Whether `worker`'s word on a piece counts. Its maker's does only if the order allowed that.
    pub fn may_judge(&self, worker: WorkerId, digest: &Digest, may_check_own: bool) -> bool {
        let makers = self.makers_of(digest);
        // If two workers made the same bytes, each checks the other's too.
        self.board().self_checked += u64::from(may_check_own && makers == [worker]);
        may_check_own || !makers.contains(&worker)
    }

    /// Makes workers drop all that they remember of the store.
    pub fn begin_epoch(&mut self) {
        self.epoch = fastrand::u64(..);
        self.appended.clear();
    }

    pub fn journal(store: &Store) -> Journal {
        let catalogue = store.catalogue();
        let batches = catalogue.batches();
        let last = batches[batches.len().saturating_sub(LAST_BATCHES)..].iter();
        Journal { length: batches.len() as u32, last: last.map(|batch| batch.place).collect() }
    }

    /// Queues an order in the worker's shard, and returns its number.
    pub fn send(&self, shard: WorkerId, work: Work) -> Result<u64> {
        let (tasks, uses) = (work.tasks(), self.board().terms.uses());
        let order = Frame::of_order(&Order { epoch: self.epoch, uses, work })?;
        let mut board = self.board();
        let number = board.next_number;
        board.next_number += 1;
        board.flights.insert(number, Flight { shard, order, tasks, is_queued: false });
        self.network.spawn(self.office.clone().publish(number));
        Ok(number)
    }

    pub fn withdraw_orders(&self) {
        let mut board = self.board();
        board.flights.clear();
        board.set_backlog(0, 0);
    }

    /// Serves the workers until an order is finished, the crew changes, or a moment has passed.
    pub fn next(&mut self, context: Context<'_>) -> Result<Option<Finished>> {
        let deadline = Instant::now() + TICK;
        loop {
            context.stop.check()?;
            if self.last_sync.elapsed() >= SYNC_INTERVAL {
                context.store.sync(None)?;
                self.last_sync = Instant::now();
            }
            match self.events.recv_deadline(deadline) {
                Ok(Event::Report(report, frames, _stored)) => {
                    let mut board = self.board();
                    // The same report may have been on its way twice.
                    if board.awaits(&report) {
                        board.flights.remove(&report.number);
                        board.credit(report.worker, |t| t.fetched_bytes += report.fetched_bytes);
                        board.built_bytes +=
                            frames.iter().map(|f| f.bytes().len() as u64).sum::<u64>();
                        let (number, worker, outcomes) =
                            (report.number, report.worker, report.outcomes);
                        return Ok(Some(Finished { number, worker, outcomes, frames, _stored }));
                    }
                }
                Ok(Event::Append { worker, epoch, batch, reply }) => {
                    if epoch == self.epoch && self.board().is_trusted(worker) {
                        let _ = reply.send(self.append(context, worker, &batch)?);
                    }
                }
                Ok(Event::ListBatches { epoch, from, reply }) if epoch == self.epoch => {
                    let catalogue = context.store.catalogue();
                    let batches =
                        catalogue.batches().iter().skip(from as usize).take(BATCHES_LISTED);
                    let _ = reply.send(Reply::Batches(batches.map(|batch| batch.place).collect()));
                }
                Ok(Event::ListBatches { .. }) => {}
                Ok(Event::Read(piece, reply)) => {
                    if let Some(frame) = self.read(context.store, piece)? {
                        let _ = reply.send(frame);
                    }
                }
                Ok(Event::Fatal(error)) => return Err(error),
                Ok(Event::CrewChanged) => return Ok(None),
                Err(_) => {
                    self.tell_if_alone(context.observer);
                    return Ok(None);
                }
            }
        }
    }

    fn tell_if_alone(&mut self, observer: &dyn Observer) {
        let board = self.office.board.lock();
        let version = Some(board.crew_version);
        if board.is_settled() && self.told_of_crew != version && board.crew().is_empty() {
            self.told_of_crew = version;
            let (server, run) = (&self.office.link.server, &self.office.link.names.0);
            observer.announce(&format!(
                "waiting for a worker; start one with `sylver worker --server {server} --run {run}`"
            ));
        }
    }

    /// A worker's batches rest on its earlier ones and on the journal, so they may go in between
    /// those of others. It does not matter whether the search that found them is still wanted.
    fn append(&mut self, context: Context<'_>, worker: WorkerId, frame: &Frame) -> Result<Reply> {
        if let Some(&index) = self.appended.get(&frame.blob().digest) {
            return Ok(Reply::Appended { index });
        }
        let Some((_, batch)) = frame.batch() else { return Ok(Reply::Stale) };
        let (members, index) =
            (u64::from(batch.members), context.store.catalogue().batches().len());
        context.store.add_batch(batch)?;
        context.observer.found_finite(members);
        self.note_maker(context.store.catalogue().batches()[index].place.digest, worker);
        self.appended.insert(frame.blob().digest, index as u32);
        let mut board = self.board();
        board.built_bytes += frame.bytes().len() as u64;
        board.credit(worker, |totals| totals.finite_p_positions += members);
        Ok(Reply::Appended { index: index as u32 })
    }

    fn read(&self, store: &Store, piece: Piece) -> Result<Option<Frame>> {
        let digest =
            |index: u32| Some(store.catalogue().batches().get(index as usize)?.place.digest);
        match piece {
            Piece::Segment(half, index) if index < store.summary(&half).segments => {
                Frame::of_segment(store.segment(&half, index)?).map(Some)
            }
            Piece::Batch(index) if digest(index).is_some() => {
                let previous = index.checked_sub(1).and_then(digest).unwrap_or_default();
                Frame::of_batch(previous, &store.batch(index as usize)?).map(Some)
            }
            Piece::Order(number) => Ok(self.board().flights.get(&number).map(|f| f.order.clone())),
            Piece::Segment(..) | Piece::Batch(_) => Ok(None),
        }
    }
}

impl Drop for Desk {
    fn drop(&mut self) {
        if let Some((close, thread)) = self.thread.take() {
            drop(close);
            let _ = thread.join();
        }
        self.office.write_overview_now(false);
    }
}
