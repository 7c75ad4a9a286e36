//! Submits each check once all that it takes as true is checked, and marks what is accepted.

use super::voiding::void_rejected;
use crate::campaign::executor::Executor;
use crate::campaign::knowledge::Knowledge;
use crate::campaign::knowledge::grounds::{self, Ground};
use crate::campaign::planner::Planner;
use crate::campaign::task::{Account, ClaimsJob, Done, Ending, Job, SegmentJob, Stage, Task};
use crate::error::{Error, Result};
use crate::format::Digest;
use crate::position::{Position, Semigroup};
use crate::store::{Store, StoredClaim};
use rustc_hash::FxHashSet;
use std::collections::VecDeque;

const CLAIMS_PER_JOB: usize = 256;
const BATCHES_OUT_PER_CORE: usize = 32;

/// Estimates, on one core.
const SECONDS_PER_CLAIM: f64 = 1e-4;
const SECONDS_PER_MEMBER: f64 = 1e-5;

/// What is checked without being asked for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Vigilance {
    #[default]
    Nothing,
    Journal,
    Everything,
}

#[derive(Default)]
pub struct Certifier {
    vigilance: Vigilance,
    segments: Planner,
    /// The journal is wanted up to the first of these batches, and is out up to the second.
    batches_wanted: usize,
    batches_submitted: usize,
    /// Whose search added to the journal last.
    journal_account: Account,
    /// Batches may be checked side by side, but each mark waits for those before it.
    accepted_batches: FxHashSet<Digest>,
    /// The first batch that cannot be checked in this run.
    failed_batch: Option<usize>,
    /// Each with its grounds, and after the claims among those.
    claims: VecDeque<(StoredClaim, Vec<Ground>)>,
    claims_wanted: FxHashSet<Digest>,
    /// The first of `claims` are out.
    has_claims_out: bool,
    /// The store's claims before this place have been wanted.
    claims_seen: usize,
    failed_claims: FxHashSet<Digest>,
}

impl Certifier {
    /// Checks from now on what `vigilance` says, beside what is wanted.
    pub fn watch(&mut self, vigilance: Vigilance) {
        self.vigilance = vigilance;
    }

    /// Has a ground checked, after all that it rests on.
    pub fn want(&mut self, ground: &Ground, knowledge: &Knowledge) {
        match ground {
            _ if ground.is_verified(knowledge.store()) => {}
            Ground::Segment(half, index) => self.want_segment(half, *index, Account::default()),
            Ground::Journal(batches) => self.batches_wanted = self.batches_wanted.max(*batches),
            Ground::Claim(stored) if self.claims_wanted.insert(stored.digest) => {
                let grounds = grounds::of_stored(knowledge, stored);
                grounds.iter().for_each(|ground| self.want(ground, knowledge));
                self.claims.push_back((stored.clone(), grounds));
            }
            Ground::Claim(_) => {}
        }
    }

    fn want_segment(&mut self, half: &Semigroup, index: u32, account: Account) {
        self.segments.want(SegmentJob { stage: Stage::Check, half: half.clone(), index }, account);
    }

    /// Wants every stored segment that lacks a mark, and returns their shapes.
    pub fn want_all_segments(&mut self, store: &Store) -> Result<u64> {
        let catalogue = store.catalogue();
        let unchecked = catalogue.blocks().filter(|(_, b)| b.verified.segments < b.found.segments);
        let (mut unchecked, mut shapes) = (Vec::from_iter(unchecked), 0);
        unchecked.sort_unstable_by_key(|&(generators, _)| generators);
        for (generators, block) in unchecked {
            let half = Semigroup::generated_by(generators.iter().copied());
            let half = half.filter(|half| half.generators() == generators).ok_or_else(|| {
                Error::Rejected(format!(
                    "the store has a block of {generators:?}, which is no half"
                ))
            })?;
            shapes += u64::from(block.found.shapes)
                * u64::from(block.found.segments - block.verified.segments);
            self.want_segment(&half, block.found.segments - 1, Account::default());
        }
        Ok(shapes)
    }

    /// Submits the checks that can start.
    pub fn feed(&mut self, knowledge: &Knowledge, executor: &mut dyn Executor) {
        let store = knowledge.store();
        if self.vigilance >= Vigilance::Journal {
            self.want(&Ground::whole_journal(store), knowledge);
        }
        if self.vigilance == Vigilance::Everything {
            let new = store.catalogue().claims()[self.claims_seen..].to_vec();
            self.claims_seen += new.len();
            new.into_iter().for_each(|stored| self.want(&Ground::Claim(stored), knowledge));
        }
        self.segments.cores = executor.capacity().cores;
        loop {
            self.segments.plan_wanted(store).into_iter().for_each(|task| executor.submit(task));
            if !self.segments.has_wants() || !executor.capacity().takes_segments {
                break;
            }
        }
        self.submit_batches(store, executor);
        if let Some(job) = self.next_claims(store) {
            let seconds = SECONDS_PER_CLAIM * job.claims.len() as f64;
            executor.submit(Task::new(Job::CheckClaims(job), seconds, Account::default()));
        }
    }

    fn submit_batches(&mut self, store: &Store, executor: &mut dyn Executor) {
        let verified = store.catalogue().verified_batches();
        let last =
            self.batches_wanted.min(verified + BATCHES_OUT_PER_CORE * executor.capacity().cores);
        for index in
            self.batches_submitted.max(verified)..last.min(self.failed_batch.unwrap_or(last))
        {
            let batch = store.catalogue().batches()[index];
            let job = Job::CheckBatch(index as u32, batch.place.digest);
            executor.submit(Task::new(
                job,
                SECONDS_PER_MEMBER * f64::from(batch.members),
                self.journal_account,
            ));
            self.batches_submitted = index + 1;
        }
    }

    /// The first claims, as far as their grounds are verified or among them.
    fn next_claims(&mut self, store: &Store) -> Option<ClaimsJob> {
        while let Some((stored, grounds)) = self.claims.front()
            && !self.has_claims_out
            && (self.failed_claims.contains(&stored.digest)
                || grounds.iter().any(|g| self.has_failed(g, store)))
        {
            self.failed_claims.insert(stored.digest);
            self.claims.pop_front();
        }
        let (mut job, mut taken) = (ClaimsJob::default(), FxHashSet::default());
        for (stored, grounds) in
            self.claims.iter().take(CLAIMS_PER_JOB).filter(|_| !self.has_claims_out)
        {
            let is_taken = |g: &&Ground| matches!(g, Ground::Claim(c) if taken.contains(&c.digest));
            let outside = Vec::from_iter(grounds.iter().filter(|g| !is_taken(g)));
            if !outside.iter().all(|ground| ground.is_verified(store)) {
                break;
            }
            for ground in outside {
                match ground {
                    Ground::Claim(premise) => job.premises.push(premise.claim.clone()),
                    Ground::Journal(_) => job.reads_journal = true,
                    Ground::Segment(..) => {}
                }
            }
            taken.insert(stored.digest);
            job.claims.push(stored.clone());
        }
        self.has_claims_out |= !job.claims.is_empty();
        (!job.claims.is_empty()).then_some(job)
    }

    fn has_failed(&self, ground: &Ground, store: &Store) -> bool {
        let has_failed = match ground {
            Ground::Claim(stored) => self.failed_claims.contains(&stored.digest),
            Ground::Segment(half, _) => self.segments.failure(Stage::Check, half).is_some(),
            Ground::Journal(batches) => self.failed_batch.is_some_and(|failed| failed < *batches),
        };
        has_failed && !ground.is_verified(store)
    }

    /// Marks what the checker accepted. What it rejected is voided, with `Error::Rejected`.
    pub fn follow(
        &mut self,
        done: &Done,
        knowledge: &Knowledge,
        executor: &mut dyn Executor,
    ) -> Result<()> {
        let (store, account) = (knowledge.store(), done.task.account);
        self.segments.record(done);
        match (&done.task.job, &done.ending) {
            (job, Ending::Rejected { reason, suspects }) => {
                executor.cancel();
                void_rejected(store, job, suspects)?;
                return Err(Error::Rejected(reason.clone()));
            }
            (Job::Segment(job), Ending::Built(_)) if self.vigilance == Vigilance::Everything => {
                self.want_segment(&job.half, job.index, account);
            }
            (Job::Segment(job), Ending::Accepted(_)) => mark_segment(store, job)?,
            (Job::Search(..), _) => self.journal_account = account,
            (Job::CheckBatch(_, digest), Ending::Accepted(_)) => self.mark_batch(store, *digest)?,
            (Job::CheckBatch(index, _), Ending::Failed(_)) => {
                let index = *index as usize;
                self.failed_batch = Some(self.failed_batch.map_or(index, |other| other.min(index)));
            }
            (Job::CheckClaims(_), Ending::Accepted(count)) => {
                self.has_claims_out = false;
                self.claims.drain(..count).try_for_each(|(stored, _)| store.mark(stored.digest))?;
            }
            (Job::CheckClaims(_), Ending::Failed(_)) => {
                self.has_claims_out = false;
                self.failed_claims.extend(self.claims.front().map(|(stored, _)| stored.digest));
            }
            _ => {}
        }
        Ok(())
    }

    fn mark_batch(&mut self, store: &Store, digest: Digest) -> Result<()> {
        self.accepted_batches.insert(digest);
        let first_unverified = || {
            let catalogue = store.catalogue();
            catalogue.batches().get(catalogue.verified_batches()).map(|batch| batch.place.digest)
        };
        while let Some(first) =
            first_unverified().filter(|first| self.accepted_batches.remove(first))
        {
            store.mark(first)?;
        }
        Ok(())
    }

    /// The executor has dropped its tasks, so they are to be submitted again.
    pub fn recall(&mut self) {
        self.segments.recall();
        self.accepted_batches.clear();
        (self.batches_submitted, self.has_claims_out) = (0, false);
    }

    /// Wants nothing any more. The executor must have dropped its tasks.
    pub fn clear(&mut self) {
        self.recall();
        self.segments.clear();
        if !self.claims.is_empty() {
            self.claims_seen = 0;
        }
        self.claims.clear();
        self.claims_wanted.clear();
        self.batches_wanted = 0;
    }
}

/// A mark stands for all that its segment rests on, so the executor's order is not taken on trust.
fn mark_segment(store: &Store, SegmentJob { half, index, .. }: &SegmentJob) -> Result<()> {
    let is_grounded = Stage::Check.passed(store, half).segments >= *index
        && half.gaps().all(|gap| Stage::Check.passed(store, &half.adjoin(gap)).covers(*index));
    let digest = store.catalogue().block(half.generators()).and_then(|block| block.digest(*index));
    let position = Position::twice(half);
    store.mark(digest.filter(|_| is_grounded).ok_or_else(|| {
        Error::Internal(format!(
            "segment {index} of {position} was checked before what it rests on"
        ))
    })?)
}
