//! Searches finite positions and checks the journal, each with its own copy of the journal so far.

use super::orders::Done;
use super::supply::Errand;
use super::{Epoch, Worker};
use crate::cluster::frames::Frame;
use crate::cluster::protocol::{BatchItem, Journal, Outcome, Piece, Reply, Request};
use crate::error::{Error, Result};
use crate::finite::{FiniteEngine, Verdict};
use crate::format::Digest;
use crate::format::journal::Batch;
use crate::position::Position;
use crate::spill::Room;
use crate::store::record::Place;
use crate::verify::JournalChecker;
use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Each is made when it is first needed.
#[derive(Default)]
pub struct Engines {
    table: Option<Table>,
    ledger: Option<Ledger>,
}

struct Table {
    engine: FiniteEngine,
    /// It holds the journal's batches before this one, and its own.
    loaded: u32,
    own: Mutex<FxHashSet<u32>>,
}

struct Ledger {
    checker: JournalChecker,
    /// It holds just so many batches, the last of which has this digest.
    length: u32,
    last: Digest,
}

/// Reads the store's journal, forwards.
struct Reader<'a> {
    worker: &'a Worker,
    errand: &'a Errand,
    epoch: u64,
    /// The places of some batches, and the index of the first of them.
    known: (Vec<Place>, u32),
}

impl<'a> Reader<'a> {
    fn new(
        worker: &'a Worker,
        errand: &'a Errand,
        epoch: u64,
        Journal { length, last }: Journal,
    ) -> Self {
        let first = length.saturating_sub(last.len() as u32);
        Reader { worker, errand, epoch, known: (last, first) }
    }

    fn known_place(&self, index: u32) -> Option<Place> {
        self.known.0.get(index.checked_sub(self.known.1)? as usize).copied()
    }

    /// The batch, between the digest of the one before it and its own.
    fn read(&mut self, index: u32) -> Result<(Digest, Batch, Digest)> {
        let (supply, Errand { network, stop }) = (&self.worker.supply, self.errand);
        let request = Request::ListBatches { epoch: self.epoch, from: index };
        if self.known_place(index).is_none()
            && let Reply::Batches(places) = network.block_on(supply.ask(&request, stop))?
        {
            self.known = (places, index);
        }
        let missing = || Error::Input(format!("the journal has no batch {index}"));
        let place = self.known_place(index).ok_or_else(missing)?;
        let frame = network.block_on(supply.fetch(Piece::Batch(index), place, stop))?;
        let (previous, batch) = frame.batch().ok_or_else(missing)?;
        Ok((previous, batch, place.digest))
    }
}

/// A batch has this digest wherever it is in the journal.
fn content(batch: &Batch) -> Digest {
    blake3::hash(&batch.packed).into()
}

pub async fn search(
    worker: &Arc<Worker>,
    epoch: Arc<Epoch>,
    (position, seconds): (Vec<u32>, f64),
    journal: Journal,
    errand: &Errand,
) -> Result<Done> {
    let (position, errand) = (Position::new(&position)?, errand.clone());
    let mut engines = epoch.finite.clone().lock_owned().await;
    let work = move |worker: &Worker| {
        let new = || Table {
            engine: FiniteEngine::new(epoch.shares.finite, std::env::temp_dir()),
            loaded: 0,
            own: Mutex::default(),
        };
        let Table { engine, loaded, own } = engines.table.get_or_insert_with(new);
        // Catching up counts toward the limit, so a late joiner does not hold the others up.
        let (slice, length) =
            (errand.stop.within(Duration::try_from_secs_f64(seconds).ok()), journal.length);
        let mut reader = Reader::new(worker, &errand, epoch.id, journal);
        while *loaded < length {
            if !own.get_mut().remove(loaded) {
                engine.load(&reader.read(*loaded)?.1)?;
            }
            *loaded += 1;
            if slice.is_due() && *loaded < length {
                return Ok((vec![Outcome::Paused { seconds: 0.0 }], vec![]));
            }
        }
        let append = |batch: Batch| {
            let frame = Frame::of_batch(Digest::default(), &batch)?;
            let request =
                Request::Append { worker: worker.id, epoch: epoch.id, batch: frame.blob() };
            worker.note_made(content(&batch));
            match errand.network.block_on(worker.supply.deliver(
                &[frame],
                &request,
                &errand.stop,
            ))? {
                Reply::Appended { index } => _ = own.lock().insert(index),
                _ => {
                    return Err(Error::Input("the coordinator no longer wants this search".into()));
                }
            }
            worker.observer.found_finite(batch.members.into());
            Ok(())
        };
        let start = Instant::now();
        let outcome = match engine.solve(&position, &slice, &append) {
            Ok(Verdict::P) => Outcome::Decided(None),
            Ok(Verdict::N(n)) => Outcome::Decided(Some(n)),
            Err(Error::Stopped) => Outcome::Paused { seconds: start.elapsed().as_secs_f64() },
            Err(error) => return Err(error),
        };
        errand.stop.check().map(|()| (vec![outcome], vec![]))
    };
    worker.compute(work).await
}

pub async fn check(
    worker: &Arc<Worker>,
    epoch: Arc<Epoch>,
    batches: Vec<BatchItem>,
    journal: Journal,
    errand: &Errand,
) -> Result<Done> {
    let (mut engines, errand) = (epoch.finite.clone().lock_owned().await, errand.clone());
    let work = move |worker: &Worker| {
        let mut reader = Reader::new(worker, &errand, epoch.id, journal);
        let mut outcomes = vec![];
        for item in &batches {
            // A checker that holds later members would let a batch rest on itself.
            engines.ledger.take_if(|ledger| ledger.length > item.index);
            let room =
                Room { memory: epoch.shares.journal_checker, directory: std::env::temp_dir() };
            let checker = JournalChecker::new(room);
            let ledger = engines.ledger.get_or_insert(Ledger {
                checker,
                length: 0,
                last: Digest::default(),
            });
            let outcome =
                ledger.check(&mut reader, item).or_else(|error| worker.failure(error, &errand))?;
            let may_go_on = matches!(outcome, Outcome::Accepted | Outcome::Own);
            outcomes.push(outcome);
            if !may_go_on {
                break;
            }
        }
        outcomes.resize(batches.len(), Outcome::Skipped);
        Ok((outcomes, vec![]))
    };
    worker.compute(work).await
}

impl Ledger {
    fn check(&mut self, reader: &mut Reader<'_>, item: &BatchItem) -> Result<Outcome> {
        while self.length < item.index {
            reader.errand.stop.check()?;
            let (batch, digest) = self.read_next(reader)?;
            self.checker.recall(&batch)?;
            (self.length, self.last) = (self.length + 1, digest);
        }
        let (batch, digest) = self.read_next(reader)?;
        if digest != item.digest {
            return Err(Error::Input(format!("batch {} is not the one in the order", item.index)));
        }
        if !item.may_check_own && reader.worker.has_made(&content(&batch)) {
            return Ok(Outcome::Own);
        }
        match self.checker.check(&batch, &reader.errand.stop) {
            Err(Error::Rejected(reason)) => return Ok(Outcome::Rejected(reason)),
            checked => checked?,
        }
        (self.length, self.last) = (self.length + 1, digest);
        Ok(Outcome::Accepted)
    }

    /// The next batch and its digest, which covers the digest of the one before.
    fn read_next(&self, reader: &mut Reader<'_>) -> Result<(Batch, Digest)> {
        let (previous, batch, digest) = reader.read(self.length)?;
        if previous != self.last {
            return Err(Error::Input(format!("batch {} belongs to another journal", self.length)));
        }
        Ok((batch, digest))
    }
}
