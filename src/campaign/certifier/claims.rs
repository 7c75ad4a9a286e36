//! The claims that wait to be checked, in an order in which each comes after its premises.
//!
//! What a claim reads may have been evicted since it was made. The first claim then waits while its
//! cells are built again, or while its member of the journal is found again.

use super::seal::SEAL;
use crate::campaign::knowledge::grounds::Ground;
use crate::campaign::planner::{Need, Planner, Want, is_met};
use crate::campaign::task::{Account, ClaimToCheck, ClaimsJob, Ending, Job, Stage, Task, Verdict};
use crate::engines::SegmentId;
use crate::error::Result;
use crate::format::Digest;
use crate::format::claim::Grounds;
use crate::position::Position;
use crate::store::{Hold, Store, StoredClaim, Trust};
use rustc_hash::FxHashSet;
use std::collections::VecDeque;
use std::time::Duration;

/// Whether a finite search may start, to find again an evicted member that a claim needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FiniteSearches {
    Allowed,
    HeldBack,
}

const CLAIMS_PER_JOB: usize = 256;

/// An estimate of checking one claim, on one core.
const SECONDS_PER_CLAIM: f64 = 1e-4;

/// A search for a lost member of the journal pauses after this long, so that checks of batches get a turn.
const SEARCH_SLICE: Duration = Duration::from_secs(2);

/// A claim whose inputs have been made again this often, and are gone once more, does not fit the disk.
const MOST_REMAKES: usize = 8;

struct WaitingClaim {
    stored: StoredClaim,
    /// The claims and segments that must be verified first.
    to_verify: Vec<Ground>,
    /// The segments whose cells the check of this claim reads.
    cells: Vec<SegmentId>,
    /// The members of the journal that the claim rests on, and how many batches are likely to hold them.
    members: Vec<Vec<u32>>,
    batches: usize,
    /// How often its cells or members have had to be made again.
    remakes: usize,
    _hold: Option<Hold>,
}

/// What the first claim is waiting for, beside the checks of its grounds.
#[derive(Default)]
enum Front {
    #[default]
    Nothing,
    /// A job is running that checks the first claim, and perhaps some after it.
    Check,
    /// The journal lacks this member, and no search for it is out.
    Member(Position),
    Search(Position),
}

#[derive(Default)]
pub struct ClaimQueue {
    waiting: VecDeque<WaitingClaim>,
    front: Front,
    /// The digests of the claims that are waiting, or whose premises are being looked for.
    wanted: FxHashSet<Digest>,
    /// The digests of the claims that cannot be checked in this run.
    failed: FxHashSet<Digest>,
    /// The most batches that any waiting claim has asked for.
    batches_wanted: usize,
}

impl ClaimQueue {
    /// Notes that the claim is to be checked. Returns false if that was noted before.
    pub fn begin_wanting(&mut self, stored: &StoredClaim) -> bool {
        self.wanted.insert(stored.digest)
    }

    /// Adds a claim to the end of the queue. The claims among `to_verify` must be verified, or have been
    /// pushed before.
    pub fn push(
        &mut self,
        stored: StoredClaim,
        to_verify: Vec<Ground>,
        grounds: &Grounds,
        store: &Store,
    ) {
        let cells = Vec::from_iter(grounds.cells.iter().filter_map(SegmentId::named));
        let (members, catalogue) = (grounds.members.clone(), store.catalogue());
        let batches = if members.is_empty() { 0 } else { catalogue.batches().len() };
        // An audit wants all claims at once, and the cache could not hold the cells of them all.
        let is_new = catalogue.trust_of_claim(&stored.digest) == Trust::Unchecked;
        let _hold = is_new.then(|| store.hold(cells.iter().map(SegmentId::block)));
        self.batches_wanted = self.batches_wanted.max(batches);
        self.waiting.push_back(WaitingClaim {
            stored,
            to_verify,
            cells,
            members,
            batches,
            remakes: 0,
            _hold,
        });
    }

    pub fn batches_wanted(&self) -> usize {
        self.batches_wanted
    }

    pub fn is_about_to_read_journal(&self) -> bool {
        !matches!(self.front, Front::Member(_))
            && self.waiting.iter().any(|claim| claim.batches > 0)
    }

    /// The next check or search, if any. Cells that must be built again are asked of the `planner`.
    /// `failed_batch` is the first that cannot be checked in this run.
    pub fn next_task(
        &mut self,
        store: &Store,
        planner: &mut Planner,
        failed_batch: Option<usize>,
        searches: FiniteSearches,
    ) -> Option<Task> {
        match &self.front {
            Front::Member(position) if searches == FiniteSearches::Allowed => {
                let job = Job::Search(position.clone(), SEARCH_SLICE);
                self.front = Front::Search(position.clone());
                return Some(Task {
                    is_rebuilding: true,
                    ..Task::new(job, 1.0, Account::default())
                });
            }
            Front::Member(_) | Front::Search(_) | Front::Check => return None,
            Front::Nothing => {}
        }
        while self
            .waiting
            .front()
            .is_some_and(|it| self.is_hopeless(it, store, planner, failed_batch))
        {
            self.give_up_first();
        }
        let job = self.ready_claims(store);
        if job.claims.is_empty() {
            self.rebuild_cells_of_first(store, planner);
            return None;
        }
        self.front = Front::Check;
        let seconds = SECONDS_PER_CLAIM * job.claims.len() as f64;
        Some(Task::new(Job::CheckClaims(job), seconds, Account::default()))
    }

    fn is_hopeless(
        &self,
        claim: &WaitingClaim,
        store: &Store,
        planner: &Planner,
        failed_batch: Option<usize>,
    ) -> bool {
        let has_failed = |ground: &Ground| match ground {
            Ground::Claim(stored) => self.failed.contains(&stored.digest),
            Ground::Segment(segment) => planner.failure(Stage::Check, segment).is_some(),
            Ground::Journal(_) => false,
        };
        let is_lost = |it: &SegmentId| {
            planner.failure(Stage::Build, it).is_some() && !is_met(store, Need::Readable, it)
        };
        self.failed.contains(&claim.stored.digest)
            || claim.remakes > MOST_REMAKES + claim.members.len()
            || failed_batch.is_some_and(|failed| failed < claim.batches)
            || claim.to_verify.iter().any(|ground| has_failed(ground) && !ground.is_verified(store))
            || claim.cells.iter().any(is_lost)
    }

    fn give_up_first(&mut self) {
        self.failed.extend(self.waiting.pop_front().map(|claim| claim.stored.digest));
        self.front = Front::Nothing;
    }

    /// A job for the longest run of claims, from the front of the queue, that can be checked now: their
    /// cells are readable, and their grounds are verified or come earlier in the same job.
    fn ready_claims(&self, store: &Store) -> ClaimsJob {
        let was_searched_again = self.waiting.front().is_some_and(|first| first.remakes > 0);
        let (mut job, mut taken) =
            (ClaimsJob { was_searched_again, ..ClaimsJob::default() }, FxHashSet::default());
        for WaitingClaim { stored, to_verify, cells, members, batches, .. } in
            self.waiting.iter().take(CLAIMS_PER_JOB)
        {
            let is_taken = |g: &&Ground| matches!(g, Ground::Claim(c) if taken.contains(&c.digest));
            let outside = Vec::from_iter(to_verify.iter().filter(|ground| !is_taken(ground)));
            let is_ready = Ground::Journal(*batches).is_verified(store)
                && outside.iter().all(|ground| ground.is_verified(store))
                && cells.iter().all(|segment| is_met(store, Need::Readable, segment));
            if !is_ready {
                break;
            }
            job.premises.extend(outside.into_iter().filter_map(|ground| match ground {
                Ground::Claim(premise) => Some(premise.claim.clone()),
                Ground::Segment(_) | Ground::Journal(_) => None,
            }));
            taken.insert(stored.digest);
            job.claims.push(ClaimToCheck { stored: stored.clone(), members: members.clone() });
        }
        job
    }

    /// Asks the planner for the first claim's evicted cells. It does so only when the planner has nothing
    /// else to do, so that nothing is asked for twice.
    fn rebuild_cells_of_first(&mut self, store: &Store, planner: &mut Planner) {
        let is_free = !planner.has_wants() && planner.tasks_out() == 0;
        let Some(first) = self.waiting.front_mut().filter(|_| is_free) else { return };
        let evicted = first.cells.iter().filter(|segment| !is_met(store, Need::Readable, segment));
        evicted.for_each(|it| {
            planner.want(Want {
                need: Need::Readable,
                segment: it.clone(),
                account: Account::default(),
            })
        });
        if planner.has_wants() {
            (first.remakes, first._hold) =
                (first.remakes + 1, Some(store.hold(first.cells.iter().map(SegmentId::block))));
        }
    }

    /// Marks the claims that a check has accepted.
    pub fn follow_check(&mut self, ending: &Ending, store: &Store) -> Result<()> {
        match ending {
            Ending::ClaimsAccepted(used) => {
                self.front = Front::Nothing;
                for (claim, grounds) in self.waiting.drain(..used.len()).zip(used) {
                    store.mark_claim(
                        SEAL,
                        &claim.stored.claim.position,
                        claim.stored.digest,
                        grounds.clone(),
                    )?;
                }
            }
            Ending::LacksMember(position) => self.front = Front::Member(position.clone()),
            Ending::Failed(_) => self.give_up_first(),
            Ending::InputEvicted => self.waiting.iter_mut().take(1).for_each(|it| it.remakes += 1),
            _ => {}
        }
        Ok(())
    }

    /// Takes in the end of any search. If it was for the first claim's member, returns that claim.
    pub fn follow_search(
        &mut self,
        position: &Position,
        ending: &Ending,
        store: &Store,
    ) -> Option<StoredClaim> {
        let is_awaited = matches!(&self.front, Front::Search(awaited) if awaited == position);
        let first = self.waiting.front_mut().filter(|_| is_awaited)?;
        let stored = first.stored.clone();
        match ending {
            Ending::Decided(Verdict::P) => {
                (first.batches, first.remakes) =
                    (store.catalogue().batches().len(), first.remakes + 1);
                (self.front, self.batches_wanted) = (Front::Nothing, first.batches);
            }
            Ending::Failed(_) => self.give_up_first(),
            _ => self.front = Front::Member(position.clone()),
        }
        Some(stored)
    }

    /// Stops waiting for the check or search in progress, because the executor has dropped its tasks.
    pub fn recall(&mut self) {
        self.front = Front::Nothing;
    }

    /// Stops waiting for batches, because the journal has been evicted. The check of each claim will find
    /// out which members it lacks.
    pub fn forget_journal(&mut self) {
        self.waiting.iter_mut().for_each(|claim| claim.batches = 0);
        self.batches_wanted = 0;
    }

    /// Empties the queue, and says whether any claim was still waiting. Failed claims are still remembered.
    pub fn clear(&mut self) -> bool {
        let failed = std::mem::take(&mut self.failed);
        !std::mem::replace(self, ClaimQueue { failed, ..ClaimQueue::default() }).waiting.is_empty()
    }
}
