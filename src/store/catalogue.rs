//! What the log amounts to: its records replayed in order, without their bulk.

use super::block::{Block, StoredSegment};
use super::record::{Entry, Place, Record};
use crate::format::Digest;
use crate::format::claim::{Cases, Claim, Step};
use crate::format::segment::SegmentHead;
use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::hash::BuildHasher;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct StoredClaim {
    pub claim: Claim,
    /// Those of a claim by cases.
    pub cases: Option<Arc<Cases>>,
    pub digest: Digest,
}

impl StoredClaim {
    /// The claim, and those inside its branches, which hold only there.
    pub fn with_inner_claims(&self) -> impl Iterator<Item = &Claim> {
        let branches = self.cases.iter().flat_map(|cases| &cases.branches);
        [&self.claim].into_iter().chain(branches.flat_map(|branch| &branch.claims))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct StoredBatch {
    pub members: u32,
    pub place: Place,
}

#[derive(Debug, Default)]
pub struct Catalogue {
    checker: u32,
    blocks: Vec<Block>,
    /// Each block's place among those, by its half.
    places: HashTable<u32>,
    /// Each segment's block and index, by its digest.
    segments: HashTable<(u32, u32)>,
    batches: Vec<StoredBatch>,
    verified_batches: usize,
    claims: Vec<StoredClaim>,
    claims_by_position: FxHashMap<Vec<u32>, Vec<usize>>,
    /// Those of all but the segments held, which carry their own.
    marks: FxHashSet<Digest>,
    /// After a loss and until it is mended: the claims that it withdrew.
    to_mend: Option<Vec<Claim>>,
    /// The batches that came after a lost one.
    orphans: Vec<StoredBatch>,
    audit_is_unfinished: bool,
}

impl Catalogue {
    /// Only the marks of this version of the checker count. About half of the `records` to come are marks.
    pub(super) fn new(checker: u32, records: usize) -> Self {
        let (blocks, places) =
            (Vec::with_capacity(records / 2), HashTable::with_capacity(records / 2));
        let segments = HashTable::with_capacity(records / 2);
        Catalogue { checker, blocks, places, segments, ..Catalogue::default() }
    }

    pub(super) fn apply(&mut self, Entry { record, place }: Entry) {
        match record {
            Record::Segment(head) => self.add_segment(&head, place),
            Record::Batch { previous, members } if previous == self.last_batch() => {
                self.batches.push(StoredBatch { members, place });
            }
            Record::Claim(claim) => {
                self.add_claim(StoredClaim { claim, cases: None, digest: place.digest })
            }
            Record::Cases(cases) => self.add_claim(StoredClaim {
                claim: cases.claim(),
                cases: Some(Arc::new(cases)),
                digest: place.digest,
            }),
            Record::Verified { digest, checker } if checker == self.checker => {
                match self.segment_with(&digest).map(|(at, segment)| (at, segment.index)) {
                    Some((at, index)) => self.blocks[at].mark(index),
                    None => _ = self.marks.insert(digest),
                }
            }
            Record::Batch { members, .. } => self.orphans.push(StoredBatch { members, place }),
            Record::Verified { .. } => {}
            Record::Void(digests) => self.void(&digests.into_iter().collect()),
            Record::Loss => {
                let withdrawn = self.take_claims();
                withdrawn.iter().for_each(|stored| _ = self.marks.remove(&stored.digest));
                let to_mend = self.to_mend.get_or_insert_default();
                to_mend.extend(withdrawn.into_iter().map(|stored| stored.claim));
            }
            Record::Mended => self.to_mend = None,
            Record::Audit => {
                self.marks.clear();
                self.verified_batches = 0;
                self.blocks.iter_mut().for_each(Block::withdraw_marks);
                self.audit_is_unfinished = true;
            }
            Record::Audited => self.audit_is_unfinished = false,
        }
        let unverified = self.batches[self.verified_batches..].iter();
        self.verified_batches +=
            unverified.take_while(|b| self.marks.contains(&b.place.digest)).count();
    }

    fn add_segment(&mut self, head: &SegmentHead, place: Place) {
        let at = self.place_of(&head.half).unwrap_or_else(|| {
            self.blocks.push(Block::new(&head.half));
            self.index_block(self.blocks.len() - 1);
            self.blocks.len() - 1
        });
        // A segment that was lost and is built again has the same digest, and so its old mark.
        self.blocks[at].add(StoredSegment::new(head, place, self.marks.remove(&place.digest)));
        self.index_segment(at, head.index);
    }

    fn segment_with(&self, digest: &Digest) -> Option<(usize, &StoredSegment)> {
        self.segments.iter_hash(FxBuildHasher.hash_one(digest)).find_map(|&(at, index)| {
            let segment = self.blocks[at as usize].segment(index)?;
            (segment.place.digest == *digest).then_some((at as usize, segment))
        })
    }

    fn index_segment(&mut self, at: usize, index: u32) {
        let hash = |&(at, index): &(u32, u32)| {
            FxBuildHasher.hash_one(self.blocks[at as usize].digest(index).unwrap_or_default())
        };
        self.segments.insert_unique(hash(&(at as u32, index)), (at as u32, index), hash);
    }

    fn place_of(&self, half: &[u32]) -> Option<usize> {
        let is_it = |&at: &u32| self.blocks[at as usize].half() == half;
        self.places.find(FxBuildHasher.hash_one(half), is_it).map(|&at| at as usize)
    }

    fn index_block(&mut self, at: usize) {
        let hash = |&at: &u32| FxBuildHasher.hash_one(self.blocks[at as usize].half());
        self.places.insert_unique(hash(&(at as u32)), at as u32, hash);
    }

    fn index_blocks(&mut self) {
        self.places.clear();
        self.segments.clear();
        for at in 0..self.blocks.len() {
            self.index_block(at);
            for held in 0..self.blocks[at].segments().len() {
                self.index_segment(at, self.blocks[at].segments()[held].index);
            }
        }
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
        digests.iter().for_each(|digest| _ = self.marks.remove(digest));
        if digests.iter().any(|digest| self.segment_with(digest).is_some()) {
            self.blocks.retain_mut(|block| {
                block.remove(|digest| digests.contains(digest));
                !block.segments().is_empty()
            });
            self.index_blocks();
        }
        self.orphans.retain(|orphan| !digests.contains(&orphan.place.digest));
        let kept = self.batches.iter().take_while(|batch| !digests.contains(&batch.place.digest));
        self.batches.truncate(kept.count());
        self.verified_batches = 0;
        if self.claims.iter().any(|stored| digests.contains(&stored.digest)) {
            let claims = self.take_claims().into_iter();
            claims
                .filter(|c| !digests.contains(&c.digest))
                .for_each(|stored| self.add_claim(stored));
        }
    }

    pub(super) fn last_batch(&self) -> Digest {
        self.batches.last().map_or(Digest::default(), |batch| batch.place.digest)
    }

    pub fn is_marked(&self, digest: &Digest) -> bool {
        self.marks.contains(digest)
            || self.segment_with(digest).is_some_and(|(_, segment)| segment.is_marked)
    }

    pub fn block(&self, half: &[u32]) -> Option<&Block> {
        self.place_of(half).map(|at| &self.blocks[at])
    }

    /// Each half's generators and block, in no particular order.
    pub fn blocks(&self) -> impl Iterator<Item = (&[u32], &Block)> {
        self.blocks.iter().map(|block| (block.half(), block))
    }

    /// The journal, in order.
    pub fn batches(&self) -> &[StoredBatch] {
        &self.batches
    }

    /// How many batches, from the first on, are verified.
    pub fn verified_batches(&self) -> usize {
        self.verified_batches
    }

    /// The verified batches, or all of them if an unverified claim may rest on the others.
    pub fn needed_batches(&self) -> usize {
        let all_are_needed = self.to_mend().is_some()
            || self.claims().iter().any(|stored| !self.is_marked(&stored.digest));
        if all_are_needed { self.batches().len() } else { self.verified_batches() }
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

    /// Those of a loss that has been mended are only waiting to be deleted.
    pub fn orphans(&self) -> &[StoredBatch] {
        if self.to_mend.is_some() { &self.orphans } else { &[] }
    }

    pub fn audit_is_unfinished(&self) -> bool {
        self.audit_is_unfinished
    }
}
