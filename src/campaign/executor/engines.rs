//! Runs one job, for this process's threads and for a cluster's workers alike.

use super::journals::{CheckedJournal, HeldBatches, Searcher, seal_for_later};
use crate::campaign::task::{ClaimToCheck, ClaimsJob, Ending, Job, SegmentJob, Stage};
use crate::engines::Builder;
use crate::error::{Error, Result};
use crate::format::Digest;
use crate::format::journal::Batch;
use crate::format::name::{Engine, SegmentName};
use crate::format::segment::{BlockSummary, Segment, SegmentSource};
use crate::pool::{Kept, Pool};
use crate::position::Position;
use crate::stop::Stop;
use crate::store::tables::Journal;
use crate::store::{Added, Store, digest_of};
use crate::verify::{BlockChecker, ClaimChecker, JournalChecker};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Where a job finds its inputs and leaves what it makes: a store, or a worker's view of one.
pub trait Storage: Journal {
    fn blocks(&self) -> &dyn SegmentSource;

    fn keep_segment(&self, segment: Segment) -> Result<Added>;

    /// Appends to the journal, and returns the batch's index.
    fn keep_batch(&self, batch: Batch) -> Result<u32>;

    /// The store itself, with its marks. A worker has none, and so checks no claims.
    fn store(&self) -> Option<&Store>;
}

impl Storage for Store {
    fn blocks(&self) -> &dyn SegmentSource {
        self
    }

    fn keep_segment(&self, segment: Segment) -> Result<Added> {
        self.add_segment(segment)
    }

    fn keep_batch(&self, batch: Batch) -> Result<u32> {
        self.add_batch(batch)
    }

    fn store(&self) -> Option<&Store> {
        Some(self)
    }
}

/// The engines and the checker, with all that they remember of one store.
pub struct Engines {
    pool: Arc<Pool>,
    builder: Builder,
    block_checker: BlockChecker,
    searcher: Arc<Kept<Searcher>>,
    checked: Arc<Kept<CheckedJournal>>,
}

impl Engines {
    pub fn new(pool: &Arc<Pool>) -> Self {
        Engines {
            pool: pool.clone(),
            builder: Builder::new(pool),
            block_checker: BlockChecker::new(pool),
            searcher: Kept::new(pool),
            checked: Kept::new(pool),
        }
    }

    /// Runs one job. Jobs on segments may run side by side. Any other job takes the threads of the current
    /// rayon pool, and only one of those may run at a time.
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
            Ok(Err(Error::Evicted { .. })) => Ok(Ending::InputEvicted),
            Ok(Err(Error::Disk(reason))) => Ok(Ending::OutOfDisk(reason)),
            Ok(Err(Error::Stopped)) => Ok(Ending::Cancelled),
            Ok(ending) => ending,
            Err(_) => Err(Error::Internal("a task failed with an internal error".into())),
        }
    }

    /// Drops what the searcher and the checker hold of the journal. No search, and no check of batches or
    /// claims, may be running.
    pub fn forget_journal(&self) {
        self.searcher.with(|slot| *slot = None);
        self.checked.with(|slot| *slot = None);
    }

    fn segment(&self, job: &SegmentJob, storage: &dyn Storage, stop: &Stop) -> Result<Ending> {
        let (blocks, (engine, core), index) =
            (storage.blocks(), job.segment.block(), job.segment.index);
        match job.stage {
            Stage::Check => {
                let subject = WithSubject { subject: blocks.segment(engine, core, index)?, blocks };
                self.block_checker.check(&subject, &job.segment.name(), stop)?;
                Ok(Ending::Accepted(digest_of(&subject.subject)))
            }
            Stage::Build => {
                let segment = self.builder.build(blocks, &job.segment, stop)?;
                let shapes = segment.head.shapes.into();
                Ok(match storage.keep_segment(segment)? {
                    Added::New | Added::Same => Ending::Built(shapes),
                    Added::Different => Ending::Rejected {
                        reason: format!(
                            "segment {index} of {} has come out differently from before",
                            job.segment.position()
                        ),
                        suspects: vec![],
                    },
                })
            }
        }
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
            Searcher::decide(slot, position, storage, &keep, &self.pool, stop, search_stop)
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
            let journal = CheckedJournal::assuming(
                slot,
                HeldBatches::Exactly(index),
                storage,
                &self.pool,
                stop,
            )?;
            journal.check_next(digest, storage, stop).map(|()| Ending::Accepted(*digest))
        };
        storage.tables().retrying(stop, || self.checked.with(check))
    }

    fn check_claims(&self, job: &ClaimsJob, storage: &dyn Storage, stop: &Stop) -> Result<Ending> {
        let store = storage.store();
        let store =
            store.ok_or_else(|| Error::Internal("claims are checked at the store".into()))?;
        let check = |journal: &JournalChecker| {
            let (mut checker, mut accepted, no_journal) =
                (ClaimChecker::default(), vec![], JournalChecker::default());
            job.premises.iter().for_each(|premise| checker.recall(premise));
            for ClaimToCheck { stored, members } in &job.claims {
                let lacking = members.iter().find(|member| !journal.contains(member));
                // A claim that was derived without the journal must not come to rest on it.
                let journal = if members.is_empty() { &no_journal } else { journal };
                let verdict = stop.check().and_then(|()| match &stored.cases {
                    Some(cases) if cases.claim() != stored.claim => Err(Error::Rejected(format!(
                        "the claim on {} comes with the cases of another",
                        crate::verify::name(&stored.claim.position)
                    ))),
                    Some(cases) => checker.check_cases(cases, &store.verified(), journal, stop),
                    None => checker.check(&stored.claim, &store.verified(), journal),
                });
                match (verdict, lacking) {
                    (Ok(used), _) => accepted.push(used.grounds),
                    // This claim will come first in the next job, and its error is reported there.
                    (Err(_), _) if !accepted.is_empty() => break,
                    (Err(error @ (Error::Rejected(_) | Error::Evicted { .. })), Some(member)) => {
                        let member = Position::new(member).ok().filter(|it| it.gcd() == 1);
                        return member.map(Ending::LacksMember).ok_or(error);
                    }
                    (Err(error), _) => return Err(error),
                }
            }
            Ok(Ending::ClaimsAccepted(accepted))
        };
        if job.claims.iter().all(|claim| claim.members.is_empty()) {
            return check(&JournalChecker::default());
        }
        let verified = store.catalogue().verified_batches() as u32;
        let with_journal = |slot: &mut Option<CheckedJournal>| {
            check(
                &CheckedJournal::assuming(
                    slot,
                    HeldBatches::AtLeast(verified),
                    store,
                    &self.pool,
                    stop,
                )?
                .checker,
            )
        };
        // Damage to a table can hide a member, even one that a search has just found there.
        match self.checked.with(with_journal) {
            Ok(Ending::LacksMember(_))
                if job.was_searched_again && store.tables().scrub(stop)? =>
            {
                self.checked.with(with_journal)
            }
            Err(Error::Rejected(_)) if store.tables().scrub(stop)? => {
                self.checked.with(with_journal)
            }
            ending => ending,
        }
    }
}

/// Blocks in which one segment is always read from the same bytes. So the digest that an acceptance
/// names is that of the very cells that were checked.
struct WithSubject<'a> {
    subject: Segment,
    blocks: &'a dyn SegmentSource,
}

impl SegmentSource for WithSubject<'_> {
    fn summary(&self, engine: Engine, core: &[u32]) -> BlockSummary {
        self.blocks.summary(engine, core)
    }

    fn segment(&self, engine: Engine, core: &[u32], index: u32) -> Result<Segment> {
        let is_subject = self.subject.head.name() == SegmentName::new(engine, core, index);
        if is_subject { Ok(self.subject.clone()) } else { self.blocks.segment(engine, core, index) }
    }
}
