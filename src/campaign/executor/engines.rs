//! Runs one job, for this process's threads and for a cluster's workers alike.

use crate::campaign::settings::Shares;
use crate::campaign::task::{ClaimsJob, Ending, Job, SegmentJob, Stage};
use crate::error::{Error, Result};
use crate::finite::FiniteEngine;
use crate::format::Digest;
use crate::format::journal::Batch;
use crate::format::segment::{Segment, SegmentSource};
use crate::position::Position;
use crate::spill::Room;
use crate::stop::Stop;
use crate::store::Store;
use crate::tablebase::Tablebase;
use crate::verify::{BlockChecker, ClaimChecker, JournalChecker};
use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// A batch of the journal. Its digest covers that of the batch before it.
pub struct LinkedBatch {
    pub previous: Digest,
    pub batch: Batch,
    pub digest: Digest,
}

/// Where a job finds its inputs and leaves what it makes: a store, or a worker's view of one.
pub trait Storage: Sync {
    fn blocks(&self) -> &dyn SegmentSource;

    fn keep_segment(&self, segment: Segment) -> Result<()>;

    fn journal_length(&self) -> u32;

    fn read_batch(&self, index: u32) -> Result<LinkedBatch>;

    /// Appends to the journal, and returns the batch's index.
    fn keep_batch(&self, batch: Batch) -> Result<u32>;

    /// The store itself, with its marks. A worker has none, and so checks no claims.
    fn store(&self) -> Option<&Store>;
}

impl Storage for Store {
    fn blocks(&self) -> &dyn SegmentSource {
        self
    }

    fn keep_segment(&self, segment: Segment) -> Result<()> {
        self.add_segment(segment)
    }

    fn journal_length(&self) -> u32 {
        self.catalogue().batches().len() as u32
    }

    fn read_batch(&self, index: u32) -> Result<LinkedBatch> {
        let batch = self.batch(index as usize)?;
        let digest = |index: u32| self.catalogue().batches()[index as usize].place.digest;
        let previous = index.checked_sub(1).map(digest).unwrap_or_default();
        Ok(LinkedBatch { previous, batch, digest: digest(index) })
    }

    fn keep_batch(&self, batch: Batch) -> Result<u32> {
        self.add_batch(batch).map(|()| self.journal_length() - 1)
    }

    fn store(&self) -> Option<&Store> {
        Some(self)
    }
}

/// Both engines and the checker, with all that they remember of one store.
pub struct Engines {
    shares: Shares,
    spill_directory: PathBuf,
    tablebase: Tablebase,
    block_checker: BlockChecker,
    /// Each is made when it is first needed.
    finite: Mutex<Option<FiniteTable>>,
    checked: Mutex<Option<CheckedJournal>>,
}

impl Engines {
    pub fn new(shares: Shares, spill_directory: PathBuf) -> Self {
        Engines {
            shares,
            spill_directory,
            tablebase: Tablebase::new(shares.tablebase),
            block_checker: BlockChecker::new(shares.block_checker),
            finite: Mutex::default(),
            checked: Mutex::default(),
        }
    }

    /// Segments may run side by side. Any other job takes the threads of the current rayon pool,
    /// and only one of those may run at a time.
    pub fn run(&self, job: &Job, storage: &dyn Storage, stop: &Stop) -> Result<Ending> {
        let attempt = || {
            #[cfg(test)]
            assert!(!crate::testing::Fault::Panic.is_planted(), "a planted fault");
            stop.check()?;
            match job {
                Job::Segment(segment) => self.segment(segment, storage, stop),
                Job::Search(position, limit) => self.search(position, *limit, storage, stop),
                Job::CheckBatch(index, digest) => self.check_batch(*index, digest, storage, stop),
                Job::CheckClaims(claims) => self.check_claims(claims, storage, stop),
            }
        };
        match catch_unwind(AssertUnwindSafe(attempt)) {
            Ok(Err(Error::Rejected(reason))) if job.stage() == Stage::Check => {
                Ok(Ending::Rejected { reason, suspects: vec![] })
            }
            Ok(Err(Error::TooLarge(reason))) => Ok(Ending::Failed(reason)),
            Ok(Err(Error::Stopped)) => Ok(Ending::Cancelled),
            Ok(ending) => ending,
            Err(_) => Err(Error::Internal("a task failed with an internal error".into())),
        }
    }

    fn segment(&self, job: &SegmentJob, storage: &dyn Storage, stop: &Stop) -> Result<Ending> {
        let SegmentJob { stage, half, index } = job;
        if *stage == Stage::Check {
            self.block_checker.check(storage.blocks(), half.generators(), *index, stop)?;
            return Ok(Ending::Accepted(1));
        }
        let segment = self.tablebase.build(storage.blocks(), half, *index, stop)?;
        let shapes = segment.head.shapes.into();
        storage.keep_segment(segment).map(|()| Ending::Built(shapes))
    }

    fn search(
        &self,
        position: &Position,
        limit: Duration,
        storage: &dyn Storage,
        stop: &Stop,
    ) -> Result<Ending> {
        let mut table = self.finite.lock();
        let is_first = table.is_none();
        let table = table.get_or_insert_with(|| FiniteTable {
            engine: FiniteEngine::new(self.shares.finite, self.spill_directory.clone()),
            loaded: 0,
            own: Mutex::default(),
        });
        // The checker will need its own copy of the journal, so a spare thread loads it meanwhile.
        // A failure comes up again when the checker is needed, and is dealt with there.
        let load_checker = || {
            let is_worth_it =
                is_first && self.shares.journal_checker > 0 && rayon::current_num_threads() > 1;
            if let Some(store) = storage.store().filter(|_| is_worth_it) {
                let _ = self.with_verified_journal(store, stop, |_| Ok(()));
            }
        };
        rayon::join(|| table.catch_up(storage, stop), load_checker).0?;

        let FiniteTable { engine, own, .. } = table;
        let journal = |batch| storage.keep_batch(batch).map(|index| _ = own.lock().insert(index));
        let start = Instant::now();
        match engine.solve(position, &stop.within(Some(limit)), &journal) {
            Err(Error::Stopped) => Ok(Ending::Paused(
                start.elapsed().as_secs_f64() * rayon::current_num_threads() as f64,
            )),
            verdict => verdict.map(Ending::Decided),
        }
    }

    fn checked_journal(&self) -> CheckedJournal {
        let room =
            Room { memory: self.shares.journal_checker, directory: self.spill_directory.clone() };
        CheckedJournal {
            checker: JournalChecker::new(room),
            length: 0,
            last: Digest::default(),
            assumed: 0,
        }
    }

    fn check_batch(
        &self,
        index: u32,
        digest: &Digest,
        storage: &dyn Storage,
        stop: &Stop,
    ) -> Result<Ending> {
        let mut journal = self.checked.lock();
        // A checker that holds later members would let a batch rest on itself.
        journal.take_if(|journal| journal.length > index);
        let journal = journal.get_or_insert_with(|| self.checked_journal());
        journal.assume_up_to(index, storage, stop)?;
        let next = journal.read_next(storage)?;
        if next.digest != *digest {
            return Err(Error::Internal(format!("batch {index} is not the one to check")));
        }
        journal.checker.check(&next.batch, stop)?;
        (journal.length, journal.last) = (index + 1, next.digest);
        Ok(Ending::Accepted(1))
    }

    /// Lends a checker that holds every verified batch, and has taken no other on trust.
    fn with_verified_journal<T>(
        &self,
        store: &Store,
        stop: &Stop,
        work: impl FnOnce(&JournalChecker) -> Result<T>,
    ) -> Result<T> {
        let verified = store.catalogue().verified_batches() as u32;
        let mut journal = self.checked.lock();
        journal.take_if(|journal| journal.assumed > verified);
        let journal = journal.get_or_insert_with(|| self.checked_journal());
        journal.assume_up_to(verified, store, stop)?;
        work(&journal.checker)
    }

    fn check_claims(&self, job: &ClaimsJob, storage: &dyn Storage, stop: &Stop) -> Result<Ending> {
        let store = storage.store();
        let store =
            store.ok_or_else(|| Error::Internal("claims are checked at the store".into()))?;
        let check = |journal: &JournalChecker| {
            let mut checker = ClaimChecker::default();
            job.premises.iter().for_each(|premise| checker.recall(premise));
            for (accepted, claim) in job.claims.iter().enumerate() {
                match stop.check().and_then(|()| checker.check(claim, &store.verified(), journal)) {
                    Ok(_) => {}
                    // This one comes first in the next job, and meets its error there.
                    Err(_) if accepted > 0 => return Ok(Ending::Accepted(accepted)),
                    Err(error) => return Err(error),
                }
            }
            Ok(Ending::Accepted(job.claims.len()))
        };
        match job.reads_journal {
            true => self.with_verified_journal(store, stop, check),
            false => check(&JournalChecker::default()),
        }
    }
}

struct FiniteTable {
    engine: FiniteEngine,
    /// It holds the journal's batches before this one, and its own.
    loaded: u32,
    own: Mutex<FxHashSet<u32>>,
}

impl FiniteTable {
    fn catch_up(&mut self, storage: &dyn Storage, stop: &Stop) -> Result<()> {
        while self.loaded < storage.journal_length() {
            stop.check()?;
            if !self.own.get_mut().remove(&self.loaded) {
                self.engine.load(&storage.read_batch(self.loaded)?.batch)?;
            }
            self.loaded += 1;
        }
        Ok(())
    }
}

/// The checker's own copy of the journal.
struct CheckedJournal {
    checker: JournalChecker,
    /// It holds just so many batches, the last of which has this digest.
    length: u32,
    last: Digest,
    /// It has itself accepted all from this one on.
    assumed: u32,
}

impl CheckedJournal {
    fn assume_up_to(&mut self, length: u32, storage: &dyn Storage, stop: &Stop) -> Result<()> {
        while self.length < length {
            stop.check()?;
            let next = self.read_next(storage)?;
            self.assumed = self.length + 1;
            self.checker.recall(&next.batch)?;
            (self.length, self.last) = (self.length + 1, next.digest);
        }
        Ok(())
    }

    fn read_next(&self, storage: &dyn Storage) -> Result<LinkedBatch> {
        let next = storage.read_batch(self.length)?;
        if next.previous != self.last {
            return Err(Error::Internal(format!(
                "batch {} belongs to another journal",
                self.length
            )));
        }
        Ok(next)
    }
}
