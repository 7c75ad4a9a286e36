//! Adds pieces that have been checked elsewhere to a store, with their marks.

use super::seal::SEAL;
use crate::error::{Error, Result};
use crate::format::Digest;
use crate::format::journal::Batch;
use crate::format::name::SegmentName;
use crate::format::segment::Segment;
use crate::proof::{AcceptedClaim, NeededMembers, Totals};
use crate::stop::Stop;
use crate::store::{Added, SegmentFacts, Store, digest_of};
use crate::verify::JournalChecker;
use rustc_hash::FxHashSet;

/// A piece that the checker has accepted in this run.
pub enum CheckedPiece {
    Segment(Segment),
    /// A segment whose cells have been evicted since.
    EvictedSegment(SegmentName, SegmentFacts),
    Batch(Batch),
    Claim(AcceptedClaim),
}

/// Takes pieces in an order in which each comes after all that it rests on. So a merge that is stopped
/// leaves a sound store, and can simply be repeated.
pub struct Merge<'a> {
    store: &'a Store,
    /// Counts the pieces that were new to the store.
    added: &'a mut Totals,
    /// False once the store has a segment that differs from the checked one. The pieces from there on
    /// are left unmarked, to be checked again with what the store does hold.
    pub agrees: bool,
    /// Hashes of the batches in the store's journal, once a batch has been offered.
    batches: Option<FxHashSet<blake3::Hash>>,
    /// False once a batch has not fitted the disk, as the later ones may rest on it.
    takes_batches: bool,
}

impl<'a> Merge<'a> {
    /// If any batch is to come, the store's own journal must be verified.
    pub fn new(store: &'a Store, added: &'a mut Totals) -> Self {
        Merge { store, added, agrees: true, batches: None, takes_batches: true }
    }

    pub fn take(&mut self, piece: CheckedPiece, stop: &Stop) -> Result<()> {
        stop.check()?;
        match piece {
            CheckedPiece::Segment(segment) => {
                let (head, bytes) = (&segment.head, segment.packed_rows.len() as u32);
                let (name, facts) =
                    (head.name(), SegmentFacts::of(head, digest_of(&segment), bytes));
                self.segment(name, facts, Some(segment))
            }
            CheckedPiece::EvictedSegment(name, facts) => self.segment(name, facts, None),
            CheckedPiece::Batch(batch) => self.batch(batch, stop),
            CheckedPiece::Claim(accepted) => self.claim(accepted),
        }
    }

    fn segment(
        &mut self,
        name: SegmentName,
        facts: SegmentFacts,
        cells: Option<Segment>,
    ) -> Result<()> {
        let (store, digest, shapes) = (self.store, facts.digest, facts.shapes);
        let found =
            store.catalogue().block(name.engine, &name.core).map(|it| it.found).unwrap_or_default();
        let added = match cells {
            _ if name.index >= found.segments && found.tail.ends_block() => Added::Different,
            Some(segment) => match store.add_segment(segment) {
                Err(Error::Disk(_)) => store.add_evicted_segment(name.clone(), facts)?,
                added => added?,
            },
            None => store.add_evicted_segment(name.clone(), facts)?,
        };
        match added {
            Added::New => self.added.count_segment(name.index, shapes),
            Added::Same => {}
            Added::Different => self.agrees = false,
        }
        let is_verified = store
            .catalogue()
            .block(name.engine, &name.core)
            .is_some_and(|it| it.verified.covers(name.index));
        if self.agrees && !is_verified { store.mark_segment(SEAL, name, digest) } else { Ok(()) }
    }

    fn batch(&mut self, batch: Batch, stop: &Stop) -> Result<()> {
        let store = self.store;
        if self.batches.is_none() {
            let hash = |index| {
                stop.check().and_then(|()| store.batch(index)).map(|it| blake3::hash(&it.packed))
            };
            let length = store.catalogue().batches().len();
            self.batches = Some((0..length).map(hash).collect::<Result<_>>()?);
        }
        if !self.takes_batches
            || self.batches.as_ref().is_some_and(|it| it.contains(&blake3::hash(&batch.packed)))
        {
            return Ok(());
        }
        let members = u64::from(batch.members);
        match store.add_batch(batch) {
            // The claims keep their marks all the same, as they do when the journal is evicted.
            Err(Error::Disk(_)) => self.takes_batches = false,
            added => {
                let (index, digest): (u32, Digest) = (added?, store.catalogue().last_batch());
                self.added.finite_positions += members;
                store.mark_batch(SEAL, index, digest)?;
            }
        }
        Ok(())
    }

    fn claim(&mut self, AcceptedClaim { claim, cases, grounds }: AcceptedClaim) -> Result<()> {
        let (store, position) = (self.store, claim.position.clone());
        let before = store.catalogue().claims().len();
        let digest = store.add_claim(claim, cases, grounds.clone())?;
        self.added.claims += (store.catalogue().claims().len() - before) as u64;
        let is_verified = store.catalogue().trust_of_claim(&digest) >= store.catalogue().standard();
        if self.agrees && !is_verified {
            store.mark_claim(SEAL, &position, digest, grounds)
        } else {
            Ok(())
        }
    }
}

/// Replaces the store's journal by just these members. They go through `checker`, which must be fresh, on
/// the current rayon pool. `checked` is called with the number of members in each batch that passes.
pub fn keep_only(
    store: &Store,
    members: &NeededMembers,
    mut checker: JournalChecker,
    stop: &Stop,
    checked: &dyn Fn(u32),
) -> Result<()> {
    store.replace_journal(SEAL, |add| {
        members.for_each(store, stop, &mut |batch| {
            checker.check(&batch, stop)?;
            checked(batch.members);
            add(batch)
        })
    })
}
