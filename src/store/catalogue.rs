//! What the log amounts to: its records replayed in order, without their bulk.

use super::record::{Entry, Place, Record};
use crate::format::Digest;
use crate::format::claim::{Cases, Claim, Step};
use crate::format::segment::{BlockSummary, SegmentHead, Tail};
use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::hash::BuildHasher;
use std::sync::Arc;

/// The segments of one half. After a loss, some may be missing from the middle.
#[derive(Debug, Default)]
pub struct Block {
    /// By ascending index.
    segments: Vec<(SegmentHead, Place)>,
    /// The segments before the first that is missing.
    pub found: BlockSummary,
    /// The segments before the first that lacks a mark.
    pub verified: BlockSummary,
}

impl Block {
    pub fn segment(&self, index: u32) -> Option<&(SegmentHead, Place)> {
        find(&self.segments, index).ok().map(|at| &self.segments[at])
    }

    pub fn digest(&self, index: u32) -> Option<Digest> {
        self.segment(index).map(|(_, place)| place.digest)
    }

    /// The highest segment held, even beyond a missing one.
    pub fn last_index(&self) -> Option<u32> {
        self.segments.last().map(|(head, _)| head.index)
    }

    pub fn digests_from(&self, index: u32) -> impl Iterator<Item = Digest> + '_ {
        let later = self.segments.iter().filter(move |(head, _)| head.index >= index);
        later.map(|(_, place)| place.digest)
    }

    /// A block has a segment for as long as it is in the catalogue.
    fn half(&self) -> &[u32] {
        &self.segments[0].0.half
    }

    fn catch_up(&mut self, marks: &FxHashSet<Digest>) {
        for (summary, needs_mark) in [(&mut self.found, false), (&mut self.verified, true)] {
            while summary.tail == Tail::Open
                && let Some((head, place)) =
                    find(&self.segments, summary.segments).ok().map(|at| &self.segments[at])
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

fn find(segments: &[(SegmentHead, Place)], index: u32) -> Result<usize, usize> {
    segments.binary_search_by_key(&index, |(head, _)| head.index)
}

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
    /// Each block's place among those: by its half, and by the digest of each of its segments that
    /// lacks a mark.
    places: HashTable<u32>,
    unmarked: FxHashMap<Digest, u32>,
    batches: Vec<StoredBatch>,
    verified_batches: usize,
    claims: Vec<StoredClaim>,
    claims_by_position: FxHashMap<Vec<u32>, Vec<usize>>,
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
        let marks = FxHashSet::with_capacity_and_hasher(records / 2, FxBuildHasher);
        Catalogue { checker, blocks, places, marks, ..Catalogue::default() }
    }

    pub(super) fn apply(&mut self, Entry { record, place }: Entry) {
        match record {
            Record::Segment(head) => self.add_segment(head, place),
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
                self.marks.insert(digest);
                if let Some(at) = self.unmarked.remove(&digest) {
                    self.blocks[at as usize].catch_up(&self.marks);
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
                self.blocks.iter_mut().for_each(|block| block.verified = BlockSummary::default());
                self.index_blocks();
                self.audit_is_unfinished = true;
            }
            Record::Audited => self.audit_is_unfinished = false,
        }
        let unverified = self.batches[self.verified_batches..].iter();
        self.verified_batches += unverified.take_while(|b| self.is_marked(&b.place.digest)).count();
    }

    fn add_segment(&mut self, head: SegmentHead, place: Place) {
        let at = self.place_of(&head.half).unwrap_or(self.blocks.len());
        self.unmarked.insert(place.digest, at as u32);
        let Some(block) = self.blocks.get_mut(at) else {
            self.blocks.push(Block { segments: vec![(head, place)], ..Block::default() });
            self.index_block(at);
            return self.blocks[at].catch_up(&self.marks);
        };
        match find(&block.segments, head.index) {
            Ok(same) => {
                block.segments[same] = (head, place);
                block.recount(&self.marks);
            }
            Err(next) => {
                block.segments.insert(next, (head, place));
                block.catch_up(&self.marks);
            }
        }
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
        self.unmarked.clear();
        for at in 0..self.blocks.len() {
            self.index_block(at);
            let unmarked = self.blocks[at].digests_from(0).filter(|it| !self.marks.contains(it));
            self.unmarked.extend(unmarked.map(|digest| (digest, at as u32)));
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
        let mut has_segments = false;
        for block in &mut self.blocks {
            if block.segments.extract_if(.., |(_, place)| digests.contains(&place.digest)).count()
                > 0
            {
                block.recount(&self.marks);
                has_segments = true;
            }
        }
        if has_segments {
            self.blocks.retain(|block| !block.segments.is_empty());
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
