//! Takes back what the checker rejected, and all that rests on it. No other mark is ever taken away.

use super::seal::SEAL;
use crate::campaign::knowledge::{Knowledge, grounds};
use crate::campaign::task::Job;
use crate::engines::SegmentId;
use crate::error::Result;
use crate::format::claim::{Claim, Grounds};
use crate::format::name::SegmentName;
use crate::stop::Stop;
use crate::store::tables::{Journal, Sealing};
use crate::store::{Store, StoredClaim, Trust, Voided};
use crate::verify::JournalChecker;
use rustc_hash::{FxHashMap, FxHashSet};

/// The memory for sealing tables, in the rare case that a batch with a mark is rejected.
const SEALING_MEMORY: u64 = 64 << 20;

/// The piece that the checker has rejected, or that came back different when it was built again.
#[derive(Clone, Copy)]
pub enum Culprit<'a> {
    Segment(&'a SegmentId),
    /// The batch with this index.
    Batch(usize),
    Claim(&'a StoredClaim),
    /// Something that no mark covers, such as a list of moves.
    Unmarked,
}

impl<'a> Culprit<'a> {
    /// The piece that is at fault if this job ends in a rejection.
    pub fn of(job: &'a Job) -> Self {
        match job {
            Job::Segment(job) => Culprit::Segment(&job.segment),
            Job::CheckBatch(index, _) => Culprit::Batch(*index as usize),
            Job::CheckClaims(job) => {
                job.claims.first().map_or(Culprit::Unmarked, |it| Culprit::Claim(&it.stored))
            }
            Job::Search(..) => Culprit::Unmarked,
        }
    }
}

/// Voids the culprit, the `suspects` and all that rests on them. Any claim without a mark may have been
/// derived from the culprit, so all such claims go too. Voided claims that had a mark are noted, to be
/// derived again as far as they are true. No task may be running, as it could build on what is voided.
pub fn void_rejected(
    knowledge: &Knowledge,
    culprit: Culprit<'_>,
    suspects: &[SegmentId],
) -> Result<()> {
    let (store, mut voided) = (knowledge.store(), Voided::default());
    let mut false_segments = Vec::from_iter(suspects);
    let (mut false_claims, mut lost_members) = (FxHashSet::default(), None);
    match culprit {
        Culprit::Segment(segment) => false_segments.push(segment),
        Culprit::Batch(index) => {
            voided.batches_from = Some(index);
            let is_marked = index < store.catalogue().marked_batches();
            lost_members = is_marked.then(|| MembersFrom::batch(store, index)).transpose()?;
        }
        Culprit::Claim(stored) => _ = false_claims.insert(stored.claim.clone()),
        Culprit::Unmarked => {}
    }
    let is_void =
        |name: &SegmentName| false_segments.iter().any(|segment| segment.is_ground_of(name));
    let catalogue = store.catalogue();
    for block in catalogue.blocks().filter(|_| !false_segments.is_empty()) {
        voided
            .segments
            .extend(block.segments().iter().map(|it| block.name_of(it.index)).filter(is_void));
    }

    let is_marked =
        |stored: &&StoredClaim| catalogue.trust_of_claim(&stored.digest) > Trust::Unchecked;
    let (marked, unmarked): (Vec<_>, Vec<_>) = catalogue.claims().iter().partition(is_marked);
    let mut standing =
        Vec::from_iter(marked.into_iter().map(|it| (it, grounds::of_stored(knowledge, it))));
    // A claim's grounds may be later claims than itself, so one pass is not enough.
    loop {
        let falls = |stored: &StoredClaim, grounds: &Grounds, false_claims: &FxHashSet<Claim>| {
            [&stored.claim].into_iter().chain(&grounds.claims).any(|it| false_claims.contains(it))
                || grounds.segments.iter().any(is_void)
                || lost_members
                    .as_ref()
                    .is_some_and(|lost| grounds.members.iter().any(|it| lost.has(it)))
        };
        let fallen = Vec::from_iter(
            standing.extract_if(.., |(it, grounds)| falls(it, grounds, &false_claims)),
        );
        if fallen.is_empty() {
            break;
        }
        false_claims.extend(fallen.iter().map(|(stored, _)| stored.claim.clone()));
        voided.claims_to_mend.extend(fallen.into_iter().map(|(stored, _)| stored.clone()));
    }
    // An audit is asked about the whole store, so it derives the unmarked claims again too.
    match catalogue.standard() {
        Trust::Audited => voided.claims_to_mend.extend(unmarked.into_iter().cloned()),
        Trust::Marked | Trust::Unchecked => {
            voided.claims.extend(unmarked.iter().map(|it| it.digest))
        }
    }
    // Mending goes through them in the order in which they were made.
    let places =
        FxHashMap::from_iter(catalogue.claims().iter().enumerate().map(|(at, it)| (it.digest, at)));
    voided.claims_to_mend.sort_by_key(|stored| places[&stored.digest]);
    drop(standing);
    drop(catalogue);
    store.void(SEAL, voided)
}

/// The members that the journal has only from some batch on.
struct MembersFrom {
    earlier: JournalChecker,
    all: JournalChecker,
}

impl MembersFrom {
    fn batch(store: &Store, index: usize) -> Result<Self> {
        let (length, sealing) =
            (store.journal_length(), Sealing::within(SEALING_MEMORY).leaving_no_tail());
        let tables = store.tables().cover(store, length, sealing, &Stop::default())?;
        let [earlier, all] = [index as u32, length].map(|limit| {
            let mut journal = JournalChecker::default();
            journal.rely_on(tables.clone(), limit);
            journal
        });
        Ok(MembersFrom { earlier, all })
    }

    fn has(&self, position: &[u32]) -> bool {
        self.all.contains(position) && !self.earlier.contains(position)
    }
}
