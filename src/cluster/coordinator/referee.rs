//! Decides what a worker's results count for, and puts its pieces into the store.

use super::gateway::Gateway;
use crate::campaign::executor::engines::Engines;
use crate::campaign::task::{Ending, Job, SegmentJob, Stage};
use crate::cluster::frames::CheckedFrame;
use crate::cluster::overview::Totals;
use crate::cluster::protocol::{Reply, TaskResult, WorkerId};
use crate::engines::SegmentId;
use crate::engines::finite::Verdict;
use crate::error::{Error, Result};
use crate::format::Digest;
use crate::format::segment::{Segment, Tail};
use crate::pool::Pool;
use crate::stop::Stop;
use crate::store::{Added, Store};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

/// One task of a report.
pub struct Submission<'a> {
    pub worker: WorkerId,
    pub job: &'a Job,
    pub result: TaskResult,
    /// The segment's frame, if the result is `Built`.
    pub frame: Option<CheckedFrame>,
    /// For a check, the piece that the order named, if all that it took as true is verified.
    pub subject: Option<Digest>,
    pub may_check_own: bool,
    pub core_seconds: f64,
}

pub struct Referee {
    /// Names the present state of the store. It changes whenever the store may have lost a piece.
    pub epoch: u64,
    store: Arc<Store>,
    gateway: Arc<Gateway>,
    /// Who made each piece that is still to be checked, as far as this run knows.
    makers: FxHashMap<Digest, Vec<WorkerId>>,
    /// Where each batch of this epoch went in the journal, by the digest that it came with.
    appended: FxHashMap<Digest, u32>,
}

impl Referee {
    pub fn new(store: Arc<Store>, gateway: Arc<Gateway>) -> Self {
        let (makers, appended) = Default::default();
        Referee { epoch: fastrand::u64(..), store, gateway, makers, appended }
    }

    /// Starts a new epoch, which makes the workers drop all that they remember of the store. The referee keeps
    /// only the makers of batches and unverified segments that the store still has.
    pub fn begin_epoch(&mut self) {
        let (store, mut makers) = (self.store.clone(), std::mem::take(&mut self.makers));
        let catalogue = store.catalogue();
        let held: FxHashSet<Digest> = (catalogue.blocks())
            .flat_map(|block| &block.segments()[block.verified.segments as usize..])
            .map(|segment| segment.facts.digest)
            .chain(catalogue.batches().iter().map(|batch| batch.place.digest))
            .collect();
        makers.retain(|digest, _| held.contains(digest));
        *self = Referee { makers, ..Referee::new(store.clone(), self.gateway.clone()) };
    }

    fn stored(&self, job: &SegmentJob) -> Option<Digest> {
        Some(self.store.catalogue().segment(&job.segment.name())?.facts.digest)
    }

    /// The stored piece that a check is about.
    pub fn subject(&self, job: &Job) -> Option<Digest> {
        match job {
            Job::Segment(job) if job.stage == Stage::Check => self.stored(job),
            Job::CheckBatch(_, digest) => Some(*digest),
            _ => None,
        }
    }

    pub fn makers(&self, piece: Option<Digest>) -> &[WorkerId] {
        piece.and_then(|digest| self.makers.get(&digest)).map_or(&[], Vec::as_slice)
    }

    fn note_maker(&mut self, digest: Digest, worker: WorkerId) {
        if !self.makers(Some(digest)).contains(&worker) {
            self.makers.entry(digest).or_default().push(worker);
        }
    }

    fn note_made(&mut self, digest: Digest, worker: WorkerId, frame: &CheckedFrame) {
        self.gateway.roster.lock().counts.built_bytes += frame.bytes().len() as u64;
        if self.gateway.terms.checks_as_it_goes {
            self.note_maker(digest, worker);
        }
    }

    fn credit(&self, worker: WorkerId, add: impl FnOnce(&mut Totals)) {
        add(&mut self.gateway.roster.lock().known(worker).totals);
    }

    fn blame(&self, worker: WorkerId, fault: &str) {
        self.gateway.roster.lock().blame(worker, fault);
    }

    /// Decides how a task has ended. `None` if it must go to another worker, through no fault of this one. An
    /// acceptance counts only for the very piece that the store holds, and one by the piece's maker only if the
    /// order allowed that.
    pub fn judge(&mut self, submission: Submission<'_>, stop: &Stop) -> Result<Option<Ending>> {
        let Submission { worker, job, result, frame, subject, may_check_own, .. } = submission;
        let subject = subject.filter(|_| subject == self.subject(job));
        Ok(Some(match (job, result, subject, frame) {
            (Job::Segment(job), _, _, Some(frame)) if job.stage == Stage::Build => {
                self.keep(&frame, job, worker, stop)?
            }
            (_, TaskResult::Accepted, Some(digest), _) => {
                if !may_check_own && self.makers(subject).contains(&worker) {
                    return Ok(None);
                }
                // If two workers made the same bytes, each checks the other's too.
                let is_own = self.makers.remove(&digest).is_some_and(|makers| makers == [worker]);
                self.gateway.roster.lock().counts.self_checked += u64::from(is_own);
                if let Job::Segment(job) = job {
                    let shapes = u64::from(Stage::Build.passed(&self.store, &job.segment).shapes);
                    self.credit(worker, |totals| totals.shapes_checked += shapes);
                }
                Ending::Accepted(digest)
            }
            (_, TaskResult::Rejected(reason), Some(_), _) => {
                self.settle_dispute(job, worker, reason, stop)?
            }
            (_, TaskResult::Own, Some(digest), _) if !may_check_own => {
                self.note_maker(digest, worker);
                return Ok(None);
            }
            (Job::CheckBatch(..), TaskResult::Skipped, ..) => return Ok(None),
            (Job::Search(..), TaskResult::Decided(None), ..) => Ending::Decided(Verdict::P),
            (Job::Search(position, _), TaskResult::Decided(Some(n)), ..)
                if position.is_legal(n) =>
            {
                Ending::Decided(Verdict::N(n))
            }
            (Job::Search(..), TaskResult::Paused { core_seconds }, ..) => {
                Ending::Paused(core_seconds.max(0.0).min(submission.core_seconds))
            }
            (_, TaskResult::Failed(reason), ..) => Ending::Failed(reason),
            _ => Ending::Failed("its report does not fit the order".into()),
        }))
    }

    fn keep(
        &mut self,
        frame: &CheckedFrame,
        job: &SegmentJob,
        maker: WorkerId,
        stop: &Stop,
    ) -> Result<Ending> {
        let Some(segment) = frame.segment().filter(|segment| is_well_formed(segment, job)) else {
            self.blame(maker, "returned something else than the segment asked for");
            return Ok(Ending::Failed("its result is not the segment asked for".into()));
        };
        let shapes = u64::from(segment.head.shapes);
        match self.store.add_segment(segment) {
            Ok(Added::New) => {
                self.stored(job).into_iter().for_each(|it| self.note_made(it, maker, frame))
            }
            Ok(Added::Same) => {}
            Ok(Added::Different) => return self.settle_difference(job, maker, stop),
            Err(Error::Disk(reason)) => return Ok(Ending::OutOfDisk(reason)),
            Err(error) => return Err(error),
        }
        self.credit(maker, |totals| totals.shapes_built += shapes);
        Ok(Ending::Built(shapes))
    }

    /// Builds here a segment that has come back with another digest than the ledger has. A faulty
    /// worker must not be able to void what has been verified.
    fn settle_difference(&self, job: &SegmentJob, maker: WorkerId, stop: &Stop) -> Result<Ending> {
        let engines = Engines::new(&Pool::new(self.gateway.terms.memory));
        match engines.run(&Job::Segment(job.clone()), &*self.store, stop)? {
            Ending::Cancelled => Err(Error::Stopped),
            built @ Ending::Built(_) => {
                self.blame(maker, "returned a wrong block");
                Ok(built)
            }
            ending => Ok(ending),
        }
    }

    /// Appends a worker's batch to the journal. It rests only on the journal and on that worker's earlier
    /// batches, so it may go in between those of others. It is kept even if the search that found it is no
    /// longer wanted.
    pub fn append(&mut self, worker: WorkerId, epoch: u64, frame: &CheckedFrame) -> Result<Reply> {
        let is_current =
            epoch == self.epoch && self.gateway.roster.lock().trusted(worker).is_some();
        let Some((_, batch)) = frame.batch().filter(|_| is_current) else {
            return Ok(Reply::Stale);
        };
        if let Some(&index) = self.appended.get(&frame.blob().digest) {
            return Ok(Reply::Appended { index });
        }
        let (members, index) = (u64::from(batch.members), self.store.catalogue().batches().len());
        self.store.add_batch(batch)?;
        let digest = self.store.catalogue().batches()[index].place.digest;
        self.note_made(digest, worker, frame);
        self.appended.insert(frame.blob().digest, index as u32);
        self.credit(worker, |totals| totals.finite_p_positions += members);
        Ok(Reply::Appended { index: index as u32 })
    }

    /// Checks a rejected piece here, to learn which of two workers is at fault. If it is wrong, all
    /// that its maker built and no one has checked is suspect.
    fn settle_dispute(
        &self,
        job: &Job,
        judge: WorkerId,
        reason: String,
        stop: &Stop,
    ) -> Result<Ending> {
        let (right, wrong) = match job {
            Job::Segment(_) => ("a segment that is right", "a wrong block"),
            _ => ("P-positions that are right", "wrong P-positions"),
        };
        let checker = Engines::new(&Pool::new(self.gateway.terms.memory));
        let makers = match checker.run(job, &*self.store, stop)? {
            Ending::Cancelled => return Err(Error::Stopped),
            accepted @ Ending::Accepted(_) => {
                self.blame(judge, &format!("rejected {right}: {reason}"));
                return Ok(accepted);
            }
            cut_short if cut_short.is_cut_short() => return Ok(cut_short),
            Ending::Rejected { .. } => self.makers(self.subject(job)),
            _ => {
                self.gateway.observer.warn(
                    "the coordinator has no room to check a rejected piece again, so the rejection \
                     stands and no worker is blamed",
                );
                &[]
            }
        };
        makers.iter().for_each(|&maker| self.blame(maker, &format!("returned {wrong}")));
        let is_suspect = |piece| self.makers(piece).iter().any(|maker| makers.contains(maker));
        let catalogue = self.store.catalogue();
        let suspects = catalogue.blocks().filter_map(|block| {
            let mut unchecked = block.verified.segments..block.found.segments;
            let index = unchecked.find(|&index| is_suspect(block.digest(index)))?;
            SegmentId::new(block.engine, block.core(), index)
        });
        Ok(Ending::Rejected { reason, suspects: suspects.collect() })
    }
}

/// Whether this is the segment that the job asked for, with the numbers in its head in range. The campaign
/// computes with those before any check.
fn is_well_formed(Segment { head, .. }: &Segment, job: &SegmentJob) -> bool {
    let rows = job.segment.engine.rows_of_segment(job.segment.index);
    let tail_fits = match head.tail {
        Tail::Open => true,
        Tail::Dead { preperiod } => (rows.start..=rows.end).contains(&preperiod),
        Tail::Periodic { preperiod, period } => {
            period > 0 && preperiod.saturating_add(period) <= rows.end
        }
    };
    head.name() == job.segment.name()
        && head.shapes > 0
        && head.winning_rows.iter().all(|row| *row > 0 && rows.contains(row))
        && tail_fits
}
