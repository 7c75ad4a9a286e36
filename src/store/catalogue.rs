//! What the log amounts to: its records replayed in order, without their bulk.

use super::record::{Entry, Place, Record};
use crate::format::Digest;
use crate::format::claim::{Claim, Step};
use crate::format::segment::{BlockSummary, SegmentHead, Tail};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

/// The segments of one half. After a loss, some may be missing from the middle.
#[derive(Debug, Default)]
pub struct Block {
    segments: BTreeMap<u32, (SegmentHead, Place)>,
    /// The segments before the first that is missing.
    pub found: BlockSummary,
    /// The segments before the first that lacks a mark.
    pub verified: BlockSummary,
}

impl Block {
    pub fn segment(&self, index: u32) -> Option<&(SegmentHead, Place)> {
        self.segments.get(&index)
    }

    pub fn digest(&self, index: u32) -> Option<Digest> {
        self.segments.get(&index).map(|(_, place)| place.digest)
    }

    /// The highest segment held, even beyond a missing one.
    pub fn last_index(&self) -> Option<u32> {
        self.segments.keys().next_back().copied()
    }

    pub fn digests_from(&self, index: u32) -> impl Iterator<Item = Digest> + '_ {
        self.segments.range(index..).map(|(_, (_, place))| place.digest)
    }

    fn catch_up(&mut self, marks: &FxHashSet<Digest>) {
        for (summary, needs_mark) in [(&mut self.found, false), (&mut self.verified, true)] {
            while summary.tail == Tail::Open
                && let Some((head, place)) = self.segments.get(&summary.segments)
                && (!needs_mark || marks.contains(&place.digest))
            {
                summary.extend(head);
            }
        }
    }

    fn recount(&mut self, marks: &FxHashSet<Digest>) {
        (self.found, self.verified) = Default::default();
        self.catch_up(marks);
    }
}

#[derive(Clone, Debug)]
pub struct StoredClaim {
    pub claim: Claim,
    pub digest: Digest,
}

#[derive(Clone, Copy, Debug)]
pub struct StoredBatch {
    pub members: u32,
    pub place: Place,
}

#[derive(Debug, Default)]
pub struct Catalogue {
    checker: u32,
    blocks: FxHashMap<Vec<u32>, Block>,
    /// The half of each segment, by its digest.
    halves: FxHashMap<Digest, Vec<u32>>,
    batches: Vec<StoredBatch>,
    verified_batches: usize,
    claims: Vec<StoredClaim>,
    claims_by_position: FxHashMap<Vec<u32>, Vec<usize>>,
    marks: FxHashSet<Digest>,
    /// After a loss and until it is mended: the claims that it withdrew.
    to_mend: Option<Vec<Claim>>,
    /// Until then too: the members of the batches that came after a lost one.
    orphaned_members: u64,
    audit_is_unfinished: bool,
}

impl Catalogue {
    /// Only the marks of this version of the checker count.
    pub(super) fn new(checker: u32) -> Self {
        Catalogue { checker, ..Catalogue::default() }
    }

    pub(super) fn apply(&mut self, Entry { record, place }: Entry) {
        match record {
            Record::Segment(head) => {
                self.halves.insert(place.digest, head.half.clone());
                let block = self.blocks.entry(head.half.clone()).or_default();
                match block.segments.insert(head.index, (head, place)) {
                    Some(_) => block.recount(&self.marks),
                    None => block.catch_up(&self.marks),
                }
            }
            Record::Batch { previous, members } if previous == self.last_batch() => {
                self.batches.push(StoredBatch { members, place });
            }
            Record::Claim(claim) => self.add_claim(StoredClaim { claim, digest: place.digest }),
            Record::Verified { digest, checker } if checker == self.checker => {
                self.marks.insert(digest);
                if let Some(block) = self.halves.get(&digest).and_then(|h| self.blocks.get_mut(h)) {
                    block.catch_up(&self.marks);
                }
            }
            Record::Batch { members, .. } => self.orphaned_members += u64::from(members),
            Record::Verified { .. } => {}
            Record::Void(digests) => self.void(&digests.into_iter().collect()),
            Record::Loss => {
                let withdrawn = self.take_claims();
                withdrawn.iter().for_each(|stored| _ = self.marks.remove(&stored.digest));
                let to_mend = self.to_mend.get_or_insert_default();
                to_mend.extend(withdrawn.into_iter().map(|stored| stored.claim));
            }
            Record::Mended => (self.to_mend, self.orphaned_members) = (None, 0),
            Record::Audit => {
                self.marks.clear();
                self.verified_batches = 0;
                self.blocks.values_mut().for_each(|block| block.verified = BlockSummary::default());
                self.audit_is_unfinished = true;
            }
            Record::Audited => self.audit_is_unfinished = false,
        }
        let unverified = self.batches[self.verified_batches..].iter();
        self.verified_batches += unverified.take_while(|b| self.is_marked(&b.place.digest)).count();
    }

    fn add_claim(&mut self, stored: StoredClaim) {
        let places = self.claims_by_position.entry(stored.claim.position.clone()).or_default();
        places.push(self.claims.len());
        self.claims.push(stored);
    }

    fn take_claims(&mut self) -> Vec<StoredClaim> {
        self.claims_by_position.clear();
        std::mem::take(&mut self.claims)
    }

    fn void(&mut self, digests: &FxHashSet<Digest>) {
        self.marks.retain(|digest| !digests.contains(digest));
        for half in digests.iter().filter_map(|digest| self.halves.remove(digest)) {
            if let Some(block) = self.blocks.get_mut(&half) {
                block.segments.retain(|_, (_, place)| !digests.contains(&place.digest));
                block.recount(&self.marks);
            }
        }
        self.blocks.retain(|_, block| !block.segments.is_empty());
        let kept = self.batches.iter().take_while(|batch| !digests.contains(&batch.place.digest));
        self.batches.truncate(kept.count());
        self.verified_batches = 0;
        let claims = self.take_claims().into_iter();
        claims.filter(|c| !digests.contains(&c.digest)).for_each(|stored| self.add_claim(stored));
    }

    pub(super) fn last_batch(&self) -> Digest {
        self.batches.last().map_or(Digest::default(), |batch| batch.place.digest)
    }

    pub fn is_marked(&self, digest: &Digest) -> bool {
        self.marks.contains(digest)
    }

    pub fn block(&self, half: &[u32]) -> Option<&Block> {
        self.blocks.get(half)
    }

    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// Each half's generators and block, in no particular order.
    pub fn blocks(&self) -> impl Iterator<Item = (&[u32], &Block)> {
        self.blocks.iter().map(|(half, block)| (&half[..], block))
    }

    /// The journal, in order.
    pub fn batches(&self) -> &[StoredBatch] {
        &self.batches
    }

    /// How many batches, from the first on, are verified.
    pub fn verified_batches(&self) -> usize {
        self.verified_batches
    }

    /// Every claim, each after those that it rests on.
    pub fn claims(&self) -> &[StoredClaim] {
        &self.claims
    }

    pub fn claims_on(&self, position: &[u32]) -> impl Iterator<Item = &StoredClaim> + use<'_> {
        let places = self.claims_by_position.get(position).into_iter().flatten();
        places.map(|&place| &self.claims[place])
    }

    /// The steps claimed for a position, each with whether it is verified.
    pub fn steps(&self, position: &[u32]) -> impl Iterator<Item = (Step, bool)> + use<'_> {
        self.claims_on(position).map(|stored| (stored.claim.step, self.is_marked(&stored.digest)))
    }

    pub fn to_mend(&self) -> Option<&[Claim]> {
        self.to_mend.as_deref()
    }

    pub fn orphaned_members(&self) -> u64 {
        self.orphaned_members
    }

    pub fn audit_is_unfinished(&self) -> bool {
        self.audit_is_unfinished
    }
}
