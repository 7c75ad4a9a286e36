//! What the ledger amounts to: its entries, replayed in order.

use super::block::{Block, StoredSegment};
use super::digests;
use super::entry::{DroppedMembers, Entry, Mark, StoredBatch, Subject, Trust};
use crate::format::claim::{Cases, Claim, Grounds, Step};
use crate::format::name::{Engine, SegmentName};
use crate::format::{CHECKER_VERSION, Digest};
use crate::store::record::Place;
use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::hash::BuildHasher;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct StoredClaim {
    pub claim: Claim,
    /// The branches of a claim by cases.
    pub cases: Option<Arc<Cases>>,
    /// The grounds that the checker used, or until the claim is checked, those that it was derived from. `None`
    /// if the claim comes from a store of format 1 or 2, and has not been checked since.
    pub grounds: Option<Arc<Grounds>>,
    pub digest: Digest,
}

/// A segment, by its block's number and its own index in that block.
#[derive(Clone, Copy, Debug)]
struct SegmentSlot {
    block: u32,
    index: u32,
}

/// Whether a claim counts as verified. Verified claims sort first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ClaimState {
    Verified,
    Unverified,
}

/// The step by which a claim decides its position.
pub struct ClaimedStep {
    pub step: Step,
    pub is_verified: bool,
}

/// All that the store knows, held in memory: blocks, batches and claims, and how far each is checked.
#[derive(Debug)]
pub struct Catalogue {
    /// The least trust that counts as verified in this process.
    standard: Trust,
    /// The blocks, numbered in the order in which they were begun. One whose segments are all void stays,
    /// empty.
    blocks: Vec<Block>,
    /// Each block's number, which is its index in `blocks`, found by its engine and core.
    block_numbers: HashTable<u32>,
    /// The segments that were put into each pack, by its number. Some may since have left it.
    pack_contents: FxHashMap<u32, Vec<SegmentSlot>>,
    batches: Vec<StoredBatch>,
    /// How far each batch has been checked, in the same order.
    batch_trusts: Vec<Trust>,
    verified_batches: usize,
    batch_bytes: u64,
    /// The batches that were cut off from the journal because an earlier one was damaged.
    orphans: Vec<StoredBatch>,
    dropped: DroppedMembers,
    claims: Vec<StoredClaim>,
    /// The indexes in `claims` of the claims on each position.
    claims_by_position: FxHashMap<Vec<u32>, Vec<usize>>,
    /// How far each claim has been checked, by its digest.
    claim_trusts: FxHashMap<Digest, Trust>,
    /// The claims that were withdrawn, until they have been derived again.
    to_mend: Option<Vec<Claim>>,
    /// If an audit has begun and not ended, the identity of the directory in which it began.
    unfinished_audit: Option<Digest>,
}

impl Default for Catalogue {
    fn default() -> Self {
        Catalogue {
            standard: Trust::Marked,
            blocks: vec![],
            block_numbers: HashTable::new(),
            pack_contents: FxHashMap::default(),
            batches: vec![],
            batch_trusts: vec![],
            verified_batches: 0,
            batch_bytes: 0,
            orphans: vec![],
            dropped: DroppedMembers::default(),
            claims: vec![],
            claims_by_position: FxHashMap::default(),
            claim_trusts: FxHashMap::default(),
            to_mend: None,
            unfinished_audit: None,
        }
    }
}

impl Catalogue {
    pub(in crate::store) fn apply(&mut self, entry: Entry) {
        match entry {
            Entry::Segment { name, facts, place, mark } => {
                let trust = mark.map(|mark| mark.trust(name.engine.checker_version()));
                let (index, trust) = (name.index, trust.unwrap_or_default());
                let at = self.begin_block(&name);
                self.blocks[at]
                    .add(StoredSegment { index, facts, place: None, trust }, self.standard);
                self.set_place(at, index, place);
            }
            Entry::Placed { name, place } => {
                if let Some(at) = self.block_number(name.engine, &name.core) {
                    self.set_place(at, name.index, place);
                }
            }
            Entry::Evicted { pack } => {
                for slot in self.pack_contents.remove(&pack).unwrap_or_default() {
                    if let Some(segment) = self.blocks[slot.block as usize].segment_mut(slot.index)
                    {
                        segment.place.take_if(|place| place.pack == pack);
                    }
                }
            }
            Entry::Batch { previous, batch } if previous == self.last_batch() => {
                self.batches.push(batch);
                self.batch_trusts.push(Trust::Unchecked);
                self.batch_bytes += u64::from(batch.place.length);
            }
            Entry::Batch { batch, .. } => self.orphans.push(batch),
            Entry::JournalCut { length, orphans, dropped } => {
                self.cut_journal(length as usize, orphans, dropped);
            }
            Entry::Claim { claim, cases, grounds } => {
                let digest = digests::of_claim(&claim, cases.as_deref());
                self.add_claim(StoredClaim { claim, cases, grounds, digest });
            }
            Entry::Verified { subject, digest, mark } => self.mark(subject, digest, mark),
            Entry::Void { segments, claims } => self.void(&segments, &claims.into_iter().collect()),
            Entry::ToMend(claims) => self.to_mend.get_or_insert_default().extend(claims),
            Entry::Mended => self.to_mend = None,
            Entry::AuditBegun { directory } => self.set_audit(Some(directory)),
            Entry::AuditEnded => self.set_audit(None),
        }
        let unverified = self.batch_trusts[self.verified_batches..].iter();
        self.verified_batches += unverified.take_while(|&&trust| trust >= self.standard).count();
    }

    /// Entries that amount to this catalogue, and say nothing twice.
    pub(in crate::store) fn entries(&self) -> impl Iterator<Item = Entry> + '_ {
        let (orphans, dropped) = (self.orphans.clone(), self.dropped);
        let states = [
            self.unfinished_audit.map(|directory| Entry::AuditBegun { directory }),
            self.to_mend.clone().map(Entry::ToMend),
            Some(Entry::JournalCut { length: 0, orphans, dropped }),
        ];
        let segments = self.blocks.iter().flat_map(|block| {
            block.segments().iter().map(|segment| Entry::Segment {
                name: block.name_of(segment.index),
                facts: segment.facts.clone(),
                place: segment.place,
                mark: segment.trust.mark(block.engine.checker_version()),
            })
        });
        let verified = |subject, digest, trust: Trust| {
            trust.mark(CHECKER_VERSION).map(|mark| Entry::Verified { subject, digest, mark })
        };
        let batches = self.batches.iter().enumerate().flat_map(move |(index, &batch)| {
            let previous = index.checked_sub(1).map(|last| self.batches[last].place.digest);
            let subject = Subject::Batch(index as u32);
            let mark = verified(subject, batch.place.digest, self.batch_trusts[index]);
            [Some(Entry::Batch { previous: previous.unwrap_or_default(), batch }), mark]
        });
        let claims = self.claims.iter().cloned().flat_map(move |stored| {
            let StoredClaim { claim, cases, grounds, digest } = stored;
            let subject = Subject::Claim { position: claim.position.clone(), grounds: None };
            let mark = verified(subject, digest, self.trust_of_claim(&digest));
            [Some(Entry::Claim { claim, cases, grounds }), mark]
        });
        states.into_iter().flatten().chain(segments).chain(batches.chain(claims).flatten())
    }

    fn block_number(&self, engine: Engine, core: &[u32]) -> Option<usize> {
        let is_it = |&at: &u32| {
            let block = &self.blocks[at as usize];
            block.engine == engine && block.core() == core
        };
        self.block_numbers.find(FxBuildHasher.hash_one(core), is_it).map(|&at| at as usize)
    }

    /// The number of the segment's block, which is added if it is not there.
    fn begin_block(&mut self, SegmentName { engine, core, .. }: &SegmentName) -> usize {
        self.block_number(*engine, core).unwrap_or_else(|| {
            let at = self.blocks.len() as u32;
            self.blocks.push(Block::new(*engine, core));
            let hash = |&at: &u32| FxBuildHasher.hash_one(self.blocks[at as usize].core());
            self.block_numbers.insert_unique(hash(&at), at, hash);
            at as usize
        })
    }

    fn set_place(&mut self, block: usize, index: u32, place: Option<Place>) {
        let Some(segment) = self.blocks[block].segment_mut(index) else { return };
        segment.place = place;
        if let Some(Place { pack, .. }) = place {
            let slot = SegmentSlot { block: block as u32, index };
            self.pack_contents.entry(pack).or_default().push(slot);
        }
    }

    fn cut_journal(&mut self, length: usize, orphans: Vec<StoredBatch>, dropped: DroppedMembers) {
        self.batches.truncate(length);
        self.batch_trusts.truncate(length);
        self.batch_bytes = self.batches.iter().map(|batch| u64::from(batch.place.length)).sum();
        (self.orphans, self.verified_batches) = (orphans, self.verified_batches.min(length));
        let DroppedMembers { evicted, evicted_verified, discarded } = &mut self.dropped;
        *evicted = evicted.saturating_add(dropped.evicted);
        *evicted_verified = evicted_verified.saturating_add(dropped.evicted_verified);
        *discarded = discarded.saturating_add(dropped.discarded);
    }

    fn add_claim(&mut self, stored: StoredClaim) {
        let numbers = self.claims_by_position.entry(stored.claim.position.clone()).or_default();
        numbers.push(self.claims.len());
        self.claim_trusts.entry(stored.digest).or_default();
        self.claims.push(stored);
    }

    fn mark(&mut self, subject: Subject, digest: Digest, mark: Mark) {
        let trust = mark.trust(CHECKER_VERSION);
        match subject {
            Subject::Segment(SegmentName { engine, core, index }) => {
                if let Some(at) = self.block_number(engine, &core) {
                    let trust = mark.trust(engine.checker_version());
                    self.blocks[at].mark(index, digest, trust, self.standard);
                }
            }
            Subject::Batch(index) => {
                let index = index as usize;
                if self.batches.get(index).is_some_and(|batch| batch.place.digest == digest) {
                    self.batch_trusts[index] = self.batch_trusts[index].max(trust);
                }
            }
            Subject::Claim { position, grounds } => {
                let mut numbers = self.claims_by_position.get(&position).into_iter().flatten();
                if let Some(&at) = numbers.find(|&&at| self.claims[at].digest == digest) {
                    let stored = &mut self.claims[at];
                    stored.grounds = grounds.or(stored.grounds.take());
                    self.claim_trusts.entry(digest).and_modify(|old| *old = trust.max(*old));
                }
            }
        }
    }

    fn void(&mut self, segments: &[SegmentName], claims: &FxHashSet<Digest>) {
        for SegmentName { engine, core, index } in segments.iter().rev() {
            if let Some(at) = self.block_number(*engine, core) {
                self.blocks[at].remove(*index, self.standard);
            }
        }
        self.claim_trusts.retain(|digest, _| !claims.contains(digest));
        self.claims_by_position.clear();
        let kept = std::mem::take(&mut self.claims).into_iter();
        kept.filter(|it| !claims.contains(&it.digest)).for_each(|stored| self.add_claim(stored));
    }

    fn set_audit(&mut self, unfinished: Option<Digest>) {
        self.blocks.iter_mut().for_each(|block| block.forget_audit(self.standard));
        let trusts = self.batch_trusts.iter_mut().chain(self.claim_trusts.values_mut());
        trusts.for_each(|trust| *trust = Trust::Marked.min(*trust));
        (self.unfinished_audit, self.verified_batches) = (unfinished, 0);
    }

    /// The least trust that counts as verified. It is higher in the process that runs an audit.
    pub fn standard(&self) -> Trust {
        self.standard
    }

    pub(in crate::store) fn set_standard(&mut self, standard: Trust) {
        self.standard = standard;
        self.blocks.iter_mut().for_each(|block| block.recount(standard));
        self.verified_batches = self.batch_trusts.iter().take_while(|&&it| it >= standard).count();
    }

    pub(in crate::store) fn unfinished_audit(&self) -> Option<Digest> {
        self.unfinished_audit
    }

    pub fn block(&self, engine: Engine, core: &[u32]) -> Option<&Block> {
        self.block_number(engine, core).map(|at| &self.blocks[at])
    }

    /// The blocks that have any segment, in the order in which they were begun: children before their parents.
    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        self.blocks.iter().filter(|block| !block.segments().is_empty())
    }

    pub fn segment(&self, name: &SegmentName) -> Option<&StoredSegment> {
        self.block(name.engine, &name.core)?.segment(name.index)
    }

    /// The segments whose cells are in the pack with this number, each paired with its block.
    pub fn segments_in(&self, pack: u32) -> impl Iterator<Item = (&Block, &StoredSegment)> {
        self.pack_contents.get(&pack).into_iter().flatten().filter_map(move |slot| {
            let block = &self.blocks[slot.block as usize];
            let is_there = |it: &&StoredSegment| it.place.is_some_and(|place| place.pack == pack);
            Some((block, block.segment(slot.index).filter(is_there)?))
        })
    }

    /// The batches of the journal, oldest first.
    pub fn batches(&self) -> &[StoredBatch] {
        &self.batches
    }

    /// The digest of the journal's last batch, or zero if it has none.
    pub fn last_batch(&self) -> Digest {
        self.batches.last().map_or(Digest::default(), |batch| batch.place.digest)
    }

    /// The bytes that the journal's batches take together.
    pub fn batch_bytes(&self) -> u64 {
        self.batch_bytes
    }

    /// How many batches, from the first on, count as verified.
    pub fn verified_batches(&self) -> usize {
        self.verified_batches
    }

    /// How many batches, from the first on, have any mark.
    pub fn marked_batches(&self) -> usize {
        self.batch_trusts.iter().take_while(|&&trust| trust >= Trust::Marked).count()
    }

    /// How many members the journal's first `batches` batches have.
    pub fn members_in(&self, batches: usize) -> u64 {
        self.batches.iter().take(batches).map(|batch| u64::from(batch.members)).sum()
    }

    /// How many batches, from the first on, a question needs: the verified ones, or all of them if an
    /// unverified or withdrawn claim may rest on the others.
    pub fn needed_batches(&self) -> usize {
        let all_are_needed = self.to_mend().is_some()
            || self.claims().iter().any(|stored| !self.is_verified(stored));
        if all_are_needed { self.batches().len() } else { self.verified_batches() }
    }

    /// The batches that were cut off from the journal because an earlier one was damaged.
    pub fn orphans(&self) -> &[StoredBatch] {
        &self.orphans
    }

    pub fn dropped_members(&self) -> DroppedMembers {
        self.dropped
    }

    /// Every claim, in the order in which they were made.
    pub fn claims(&self) -> &[StoredClaim] {
        &self.claims
    }

    pub fn claims_on(&self, position: &[u32]) -> impl Iterator<Item = &StoredClaim> + use<'_> {
        let numbers = self.claims_by_position.get(position).into_iter().flatten();
        numbers.map(|&at| &self.claims[at])
    }

    /// The best-checked of the stored claims that say just this. Only claims by cases can be several.
    pub fn stored(&self, claim: &Claim) -> Option<&StoredClaim> {
        let same = self.claims_on(&claim.position).filter(|stored| stored.claim == *claim);
        same.min_by_key(|stored| std::cmp::Reverse(self.trust_of_claim(&stored.digest)))
    }

    pub fn trust_of_claim(&self, digest: &Digest) -> Trust {
        self.claim_trusts.get(digest).copied().unwrap_or_default()
    }

    pub fn is_verified(&self, stored: &StoredClaim) -> bool {
        self.trust_of_claim(&stored.digest) >= self.standard
    }

    pub fn state_of(&self, stored: &StoredClaim) -> ClaimState {
        if self.is_verified(stored) { ClaimState::Verified } else { ClaimState::Unverified }
    }

    /// The steps claimed for a position.
    pub fn steps(&self, position: &[u32]) -> impl Iterator<Item = ClaimedStep> + use<'_> {
        self.claims_on(position).map(|stored| ClaimedStep {
            step: stored.claim.step,
            is_verified: self.is_verified(stored),
        })
    }

    /// The claims that were withdrawn and are still to be derived again, or `None` if no mending is due.
    pub fn to_mend(&self) -> Option<&[Claim]> {
        self.to_mend.as_deref()
    }

    /// The entries that withdraw these claims, to be derived again from what is left.
    pub(in crate::store) fn withdrawing(claims: &[StoredClaim]) -> [Entry; 2] {
        let digests = claims.iter().map(|stored| stored.digest).collect();
        let to_mend = claims.iter().map(|stored| stored.claim.clone()).collect();
        [Entry::Void { segments: vec![], claims: digests }, Entry::ToMend(to_mend)]
    }
}
