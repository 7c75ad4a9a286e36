//! Submits each check once all that it takes as true is checked, and marks what is accepted.

use super::claims::{ClaimQueue, FiniteSearches};
use super::seal::SEAL;
use super::voiding::{Culprit, void_rejected};
use crate::campaign::executor::Executor;
use crate::campaign::knowledge::Knowledge;
use crate::campaign::knowledge::grounds::{self, Ground};
use crate::campaign::planner::{Need, Overlap, Planner, Want, is_met};
use crate::campaign::task::{Account, Done, Ending, Job, SegmentJob, Stage, Task, Verdict};
use crate::engines::SegmentId;
use crate::error::{Error, Result};
use crate::format::Digest;
use crate::format::name::Engine;
use crate::store::Store;
use rustc_hash::FxHashSet;

const BATCHES_OUT_PER_CORE: usize = 32;
const MOST_SEGMENTS_OUT_PER_CORE: usize = 32;

/// An estimate of checking one member of the journal, on one core.
const SECONDS_PER_MEMBER: f64 = 1e-5;

/// What is checked without being asked for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Vigilance {
    #[default]
    Nothing,
    /// Only the pieces that can keep growing for as long as a question lasts: the journal, and the gcd-3
    /// blocks.
    Searches,
    Everything,
}

#[derive(Default)]
pub struct Certifier {
    vigilance: Vigilance,
    segments: Planner,
    /// How many of the journal's batches, from its start, are to be checked, and how many have been
    /// submitted.
    batches_wanted: usize,
    batches_submitted: usize,
    /// The account of the search that last added to the journal. Checks of batches are charged to it.
    journal_account: Account,
    /// Digests of batches that are accepted but not yet marked. Batches may be checked side by side, but
    /// must be marked in order.
    accepted_batches: FxHashSet<Digest>,
    /// The first batch that cannot be checked in this run.
    failed_batch: Option<usize>,
    claims: ClaimQueue,
    /// How many of the store's claims have already been queued under `Vigilance::Everything`.
    claims_seen: usize,
}

impl Certifier {
    /// Checks from now on what `vigilance` says, beside what is wanted.
    pub fn watch(&mut self, vigilance: Vigilance) {
        self.vigilance = vigilance;
    }

    /// Has a ground checked, after all that it rests on.
    pub fn want(&mut self, ground: &Ground, knowledge: &Knowledge) {
        let store = knowledge.store();
        match ground {
            _ if ground.is_verified(store) => {}
            Ground::Segment(segment) => self.want_segment(segment.clone(), Account::default()),
            Ground::Journal(batches) => self.batches_wanted = self.batches_wanted.max(*batches),
            Ground::Claim(stored) if self.claims.begin_wanting(stored) => {
                let grounds = grounds::of_stored(knowledge, stored);
                let catalogue = store.catalogue();
                let claims = grounds.claims.iter().filter_map(|it| catalogue.stored(it)).cloned();
                let segments = grounds.segments.iter().filter_map(SegmentId::named);
                let to_verify =
                    Vec::from_iter(claims.map(Ground::Claim).chain(segments.map(Ground::Segment)));
                drop(catalogue);
                to_verify.iter().for_each(|ground| self.want(ground, knowledge));
                self.claims.push(stored.clone(), to_verify, &grounds, store);
            }
            Ground::Claim(_) => {}
        }
    }

    fn watches(&self, segment: &SegmentId) -> bool {
        match self.vigilance {
            Vigilance::Nothing => false,
            Vigilance::Searches => segment.engine == Engine::Gcd3,
            Vigilance::Everything => true,
        }
    }

    fn want_segment(&mut self, segment: SegmentId, account: Account) {
        self.segments.want(Want { need: Need::Verified, segment, account });
    }

    /// Queues a check of every known segment that does not count as verified, and returns their total of
    /// shapes. They are queued in the order in which they were built, so that what one needs is likely to
    /// be in the cache.
    pub fn want_all_segments(&mut self, store: &Store) -> Result<u64> {
        let (catalogue, mut shapes, mut lasts) = (store.catalogue(), 0, vec![]);
        for block in catalogue.blocks().filter(|it| it.verified.segments < it.found.segments) {
            let last = SegmentId::new(block.engine, block.core(), block.found.segments - 1);
            let no_core =
                || format!("the store has a block of {:?}, which is no core", block.core());
            lasts.push(last.ok_or_else(|| Error::Rejected(no_core()))?);
            let unchecked = block.found.segments - block.verified.segments;
            shapes += u64::from(block.found.shapes) * u64::from(unchecked);
        }
        self.segments.overlap = Overlap::UntilRebuilding;
        // A deep block is left to a parent that is as deep, so that a cone is checked one index at a time.
        // If it ran ahead, its early segments would be evicted before the parent read them.
        let deep = lasts.iter().filter(|last| last.index > 0);
        let left_to_a_parent = FxHashSet::from_iter(deep.flat_map(SegmentId::needs));
        for last in lasts.into_iter().filter(|it| it.index == 0 || !left_to_a_parent.contains(it)) {
            self.want_segment(last, Account::default());
        }
        Ok(shapes)
    }

    /// Submits the checks that can start, and the work that rebuilds their evicted inputs. That work
    /// includes finite searches only if `searches` allows them.
    pub fn feed(
        &mut self,
        knowledge: &Knowledge,
        executor: &mut dyn Executor,
        searches: FiniteSearches,
    ) {
        let store = knowledge.store();
        if self.vigilance >= Vigilance::Searches {
            self.want(&Ground::whole_journal(store), knowledge);
        }
        if self.vigilance == Vigilance::Everything {
            let new = store.catalogue().claims()[self.claims_seen..].to_vec();
            self.claims_seen += new.len();
            new.into_iter().for_each(|stored| self.want(&Ground::Claim(stored), knowledge));
        }
        self.segments.cores = executor.capacity().cores;
        // While earlier checks are out, more wait for room. They would otherwise run ever further ahead
        // of the executor, and hold more inputs than the cache has room for.
        if self.segments.tasks_out() < MOST_SEGMENTS_OUT_PER_CORE * self.segments.cores.max(1)
            || executor.capacity().takes_segments
        {
            self.submit_segments(store, executor);
        }
        let had_wants = self.segments.has_wants();
        let task = self.claims.next_task(store, &mut self.segments, self.failed_batch, searches);
        if !had_wants {
            self.submit_segments(store, executor);
        }
        self.batches_wanted = self.batches_wanted.max(self.claims.batches_wanted());
        self.submit_batches(store, executor);
        task.into_iter().for_each(|task| executor.submit(task));
    }

    fn submit_segments(&mut self, store: &Store, executor: &mut dyn Executor) {
        // One round of planning is submitted even if the executor is full, or building would starve the
        // checks.
        while self.segments.has_wants() {
            self.segments.plan_wanted(store).into_iter().for_each(|task| executor.submit(task));
            if !executor.capacity().takes_segments {
                break;
            }
        }
    }

    fn submit_batches(&mut self, store: &Store, executor: &mut dyn Executor) {
        let (verified, length) =
            (store.catalogue().verified_batches(), store.catalogue().batches().len());
        let most_out = verified + BATCHES_OUT_PER_CORE * executor.capacity().cores;
        let last = self.batches_wanted.min(most_out).min(self.failed_batch.unwrap_or(length));
        for index in self.batches_submitted.max(verified)..last {
            let batch = store.catalogue().batches()[index];
            let job = Job::CheckBatch(index as u32, batch.place.digest);
            let seconds = SECONDS_PER_MEMBER * f64::from(batch.members);
            executor.submit(Task::new(job, seconds, self.journal_account));
            self.batches_submitted = index + 1;
        }
    }

    /// Whether evicting the journal now would mean searching again for a claim that is about to be checked.
    pub fn is_about_to_read_journal(&self) -> bool {
        self.claims.is_about_to_read_journal()
    }

    /// Whether a check has been given up because what it needs does not fit the disk.
    pub fn has_lacked_disk(&self) -> bool {
        self.segments.has_lacked_disk
    }

    /// Marks what the checker accepted. What it rejected is voided, with `Error::Rejected`.
    pub fn follow(
        &mut self,
        done: &Done,
        knowledge: &Knowledge,
        executor: &mut dyn Executor,
    ) -> Result<()> {
        let (store, account) = (knowledge.store(), done.task.account);
        let mut reject = |culprit: Culprit<'_>, suspects: &[SegmentId], reason: &str| {
            executor.cancel();
            void_rejected(knowledge, culprit, suspects).and(Err(Error::Rejected(reason.into())))
        };
        self.segments.record(done);
        match (&done.task.job, &done.ending) {
            (job, Ending::Rejected { reason, suspects }) => {
                return reject(Culprit::of(job), suspects, reason);
            }
            (Job::Segment(job), Ending::Built(_)) if self.watches(&job.segment) => {
                self.want_segment(job.segment.clone(), account);
            }
            (Job::Segment(job), &Ending::Accepted(digest)) => {
                let is_marked = mark_segment(store, job, digest)?;
                if !is_marked {
                    let reason = format!(
                        "the cells of {} are not those that the ledger names",
                        job.segment.position()
                    );
                    return reject(Culprit::Segment(&job.segment), &[], &reason);
                }
            }
            (Job::Search(position, _), ending) => {
                self.journal_account = account;
                if let Some(stored) = self.claims.follow_search(position, ending, store)
                    && let Ending::Decided(Verdict::N(n)) = ending
                {
                    let reason = format!("{position} is given as P, but the move {n} wins in it");
                    return reject(Culprit::Claim(&stored), &[], &reason);
                }
            }
            (Job::CheckBatch(..), &Ending::Accepted(digest)) => self.mark_batch(store, digest)?,
            (&Job::CheckBatch(index, _), Ending::Failed(_)) => {
                self.failed_batch =
                    Some(self.failed_batch.unwrap_or(usize::MAX).min(index as usize));
            }
            (Job::CheckClaims(_), ending) => self.claims.follow_check(ending, store)?,
            _ => {}
        }
        Ok(())
    }

    fn mark_batch(&mut self, store: &Store, digest: Digest) -> Result<()> {
        self.accepted_batches.insert(digest);
        let first_unverified = || {
            let catalogue = store.catalogue();
            let index = catalogue.verified_batches();
            catalogue.batches().get(index).map(|batch| (index as u32, batch.place.digest))
        };
        while let Some((index, digest)) =
            first_unverified().filter(|(_, it)| self.accepted_batches.remove(it))
        {
            store.mark_batch(SEAL, index, digest)?;
        }
        Ok(())
    }

    /// The executor has dropped its tasks, so they are to be submitted again.
    pub fn recall(&mut self) {
        self.segments.recall();
        self.claims.recall();
        self.accepted_batches.clear();
        self.batches_submitted = 0;
    }

    /// Forgets all checks of batches. Call it when the journal is evicted, while no task is using it.
    pub fn forget_journal(&mut self) {
        self.claims.forget_journal();
        self.accepted_batches.clear();
        (self.batches_wanted, self.batches_submitted, self.failed_batch) = (0, 0, None);
    }

    /// Empties all the queues of checks. The executor must have dropped its tasks.
    pub fn clear(&mut self) {
        self.recall();
        self.segments.clear();
        if self.claims.clear() {
            self.claims_seen = 0;
        }
        self.batches_wanted = 0;
    }
}

/// Marks a segment as verified, or returns false if the checked cells have another digest than the ledger
/// has for them. A mark also vouches for all that the segment rests on, so this confirms that those are
/// verified instead of trusting the executor's order.
fn mark_segment(
    store: &Store,
    SegmentJob { segment, .. }: &SegmentJob,
    checked: Digest,
) -> Result<bool> {
    let is_next = Stage::Check.passed(store, segment).segments >= segment.index;
    if !is_next || !segment.needs().iter().all(|need| is_met(store, Need::Verified, need)) {
        let (index, position) = (segment.index, segment.position());
        return Err(Error::Internal(format!(
            "segment {index} of {position} was checked before what it rests on"
        )));
    }
    let name = segment.name();
    let is_it = store.catalogue().segment(&name).is_some_and(|it| it.facts.is_named_by(checked));
    if is_it { store.mark_segment(SEAL, name, checked).map(|()| true) } else { Ok(false) }
}
