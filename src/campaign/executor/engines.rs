//! Runs one job, for this process's threads and for a cluster's workers alike.

use super::journals::{CheckedJournal, Searcher, seal_for_later};
use crate::campaign::task::{ClaimsJob, Ending, Job, SegmentJob, Stage};
use crate::error::{Error, Result};
use crate::format::Digest;
use crate::format::journal::Batch;
use crate::format::segment::{Segment, SegmentSource};
use crate::pool::{Kept, Pool};
use crate::position::Position;
use crate::stop::Stop;
use crate::store::Store;
use crate::store::tables::Journal;
use crate::tablebase::Tablebase;
use crate::verify::{BlockChecker, ClaimChecker, JournalChecker};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Where a job finds its inputs and leaves what it makes: a store, or a worker's view of one.
pub trait Storage: Journal {
    fn blocks(&self) -> &dyn SegmentSource;

    fn keep_segment(&self, segment: Segment) -> Result<()>;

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

    fn keep_batch(&self, batch: Batch) -> Result<u32> {
        self.add_batch(batch).map(|()| self.journal_length() - 1)
    }

    fn store(&self) -> Option<&Store> {
        Some(self)
    }
}

/// Both engines and the checker, with all that they remember of one store.
pub struct Engines {
    pool: Arc<Pool>,
    tablebase: Tablebase,
    block_checker: BlockChecker,
    searcher: Arc<Kept<Searcher>>,
    checked: Arc<Kept<CheckedJournal>>,
}

impl Engines {
    pub fn new(pool: &Arc<Pool>) -> Self {
        Engines {
            pool: pool.clone(),
            tablebase: Tablebase::new(pool),
            block_checker: BlockChecker::new(pool),
            searcher: Kept::new(pool),
            checked: Kept::new(pool),
        }
    }

    /// Segments may run side by side. Any other job takes the threads of the current rayon pool,
    /// and only one of those may run at a time.
    pub fn run(&self, job: &Job, storage: &dyn Storage, stop: &Stop) -> Result<Ending> {
        let attempt = || {
            #[cfg(test)]
            assert!(!crate::testing::Fault::Panic.is_planted(), "a planted fault");
            stop.check()?;
            if !matches!(job, Job::Segment(_)) && storage.tables().are_kept() {
                seal_for_later(storage, &self.pool, stop)?;
            }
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
        // The time runs from when the journal has been read.
        let mut slice: Option<(Instant, Stop)> = None;
        let search_stop =
            || slice.get_or_insert_with(|| (Instant::now(), stop.within(Some(limit)))).1.clone();
        let keep = |batch| storage.keep_batch(batch);
        let verdict = self.searcher.with(|slot| {
            Searcher::decide(slot, position, (storage, &keep), &self.pool, stop, search_stop)
        });
        let seconds = slice.map_or(0.0, |(start, _)| start.elapsed().as_secs_f64());
        match verdict {
            Err(Error::Stopped) => {
                Ok(Ending::Paused(seconds * rayon::current_num_threads() as f64))
            }
            verdict => verdict.map(Ending::Decided),
        }
    }

    fn check_batch(
        &self,
        index: u32,
        digest: &Digest,
        storage: &dyn Storage,
        stop: &Stop,
    ) -> Result<Ending> {
        let check = |slot: &mut Option<CheckedJournal>| {
            // A checker that held later members would let a batch rest on itself.
            let journal =
                CheckedJournal::assuming(slot, (index, false), storage, &self.pool, stop)?;
            journal.check_next(digest, storage, stop).map(|()| Ending::Accepted(1))
        };
        storage.tables().retrying(stop, || self.checked.with(check))
    }

    fn check_claims(&self, job: &ClaimsJob, storage: &dyn Storage, stop: &Stop) -> Result<Ending> {
        let store = storage.store();
        let store =
            store.ok_or_else(|| Error::Internal("claims are checked at the store".into()))?;
        let check = |journal: &JournalChecker| {
            let mut checker = ClaimChecker::default();
            job.premises.iter().for_each(|premise| checker.recall(premise));
            for (accepted, stored) in job.claims.iter().enumerate() {
                let verdict = stop.check().and_then(|()| match &stored.cases {
                    Some(cases) => checker.check_cases(cases, &store.verified(), journal, stop),
                    None => checker.check(&stored.claim, &store.verified(), journal),
                });
                match verdict {
                    Ok(_) => {}
                    // This one comes first in the next job, and meets its error there.
                    Err(_) if accepted > 0 => return Ok(Ending::Accepted(accepted)),
                    Err(error) => return Err(error),
                }
            }
            Ok(Ending::Accepted(job.claims.len()))
        };
        if !job.reads_journal {
            return check(&JournalChecker::default());
        }
        let verified = store.catalogue().verified_batches() as u32;
        let with_journal = |slot: &mut Option<CheckedJournal>| {
            check(
                &CheckedJournal::assuming(slot, (verified, true), store, &self.pool, stop)?.checker,
            )
        };
        store.tables().retrying(stop, || self.checked.with(with_journal))
    }
}
