//! A store's journal of finite P-positions.
//!
//! Each batch may rest on all before it, and a search would not find the same batches again. So the
//! journal is evicted whole, and a new generation starts from nothing.

use super::Store;
use super::cache::packs::Content;
use super::cache::space::is_out_of_space;
use super::cache::tables::{Journal, LinkedBatch, Tables};
use super::ledger::catalogue::Catalogue;
use super::ledger::entry::{DroppedMembers, Entry, StoredBatch, Subject};
use super::record::{Place, Record};
use crate::disk::Reservation;
use crate::error::{Error, Result};
use crate::format::journal::Batch;
use crate::format::{CHECKER_VERSION, Digest};

/// The entry that leaves the journal with its first `length` batches, and counts nothing as dropped.
pub(super) fn cut(catalogue: &Catalogue, length: usize) -> Entry {
    let (orphans, dropped) = (catalogue.orphans().to_vec(), DroppedMembers::default());
    Entry::JournalCut { length: length as u32, orphans, dropped }
}

fn members_of(batches: &[StoredBatch]) -> u64 {
    batches.iter().map(|batch| u64::from(batch.members)).sum()
}

impl Store {
    /// Appends to the journal, and returns the batch's index. It leaves room for the journal's tables.
    pub fn add_batch(&self, Batch { members, packed }: Batch) -> Result<u32> {
        let spare = self.tables.bytes_to_come(self)?;
        let mut writer = self.writer.lock();
        let (previous, index) = (self.catalogue().last_batch(), self.journal_length());
        let place =
            writer.put(&Record::Batch { previous, members }, &packed, Content::Batch, spare)?;
        // Evicting now could take the very pack that the entry names.
        let entry = Entry::Batch { previous, batch: StoredBatch { members, place } };
        writer.record_without_evicting(vec![entry]).map(|()| index)
    }

    /// Reads a batch's members from its pack.
    pub fn read(&self, batch: StoredBatch) -> Result<Batch> {
        Ok(Batch { members: batch.members, packed: self.packs.bulk(batch.place)? })
    }

    pub fn batch(&self, index: usize) -> Result<Batch> {
        self.read(self.stored_batch(index)?)
    }

    fn stored_batch(&self, index: usize) -> Result<StoredBatch> {
        let batch = self.catalogue().batches().get(index).copied();
        batch.ok_or_else(|| Error::Internal(format!("the journal has no batch {index}")))
    }

    /// What evicting the journal would give back to the budget, with its tables.
    pub fn journal_bytes(&self) -> u64 {
        let writer = self.writer.lock();
        let packs = super::cache::eviction::packs_of_journal(&self.catalogue());
        packs.iter().filter_map(|&pack| writer.packs.length(pack)).sum::<u64>()
            + self.tables.bytes()
    }

    /// Evicts the whole journal with its tables. Every claim keeps its mark. No search or check of the
    /// journal may be running.
    pub fn evict_journal(&self) -> Result<()> {
        self.tables.clear();
        let (mut writer, catalogue) = (self.writer.lock(), self.catalogue());
        if catalogue.batches().is_empty() && catalogue.orphans().is_empty() {
            return Ok(());
        }
        let dropped = DroppedMembers {
            evicted: members_of(catalogue.batches()),
            evicted_verified: catalogue.members_in(catalogue.marked_batches()),
            discarded: members_of(catalogue.orphans()),
        };
        let mut only_batches = super::cache::eviction::packs_of_journal(&catalogue);
        only_batches.retain(|&pack| catalogue.segments_in(pack).next().is_none());
        drop(catalogue);
        let entry = || vec![Entry::JournalCut { length: 0, orphans: vec![], dropped }];
        writer.packs.stop_filling(Content::Batch);
        match writer.record_and_sweep(entry()) {
            // On a full disk the files must go before the ledger can hear of it.
            Err(error) if is_out_of_space(&error) => {
                only_batches
                    .into_iter()
                    .try_for_each(|pack| writer.packs.delete(pack).map(drop))?;
                writer.record_and_sweep(entry())
            }
            recorded => recorded,
        }
    }

    /// Deletes the orphans, which are the batches that damage has cut off from the journal. `lost` counts those
    /// of their members that have not been appended to the journal again.
    pub fn discard_orphans(&self, lost: u64) -> Result<()> {
        let dropped = DroppedMembers { discarded: lost, ..DroppedMembers::default() };
        let mut writer = self.writer.lock();
        let length = self.journal_length();
        writer.record_and_sweep(vec![Entry::JournalCut { length, orphans: vec![], dropped }])
    }

    /// Leaves out the unchecked batches that a search left at the journal's end, unless a claim or a
    /// table may rest on them. A question would have to check them all before any of its own.
    pub fn pass_over_unchecked_tail(&self) -> Result<()> {
        let sealed = self.tables.end() as usize;
        let entry = cut(&self.catalogue(), sealed.max(self.catalogue().needed_batches()));
        self.record(entry)
    }

    /// Replaces the whole journal, in one step, with the batches that `batches` passes to its callback, and
    /// marks them as verified. Nothing is evicted to make room for them. No other thread may be using the
    /// store.
    pub fn replace_journal(
        &self,
        _: super::seal::Seal,
        batches: impl FnOnce(&mut dyn FnMut(Batch) -> Result<()>) -> Result<()>,
    ) -> Result<()> {
        let mark = self
            .catalogue()
            .standard()
            .mark(CHECKER_VERSION)
            .expect("the standard asks for a check");
        let (mut previous, mut entries, mut kept) = (Digest::default(), vec![], 0);
        self.writer.lock().packs.stop_filling(Content::Batch);
        let written = batches(&mut |Batch { members, packed }| {
            let mut writer = self.writer.lock();
            if writer.space.shortage(2 * packed.len() as u64 + (8 << 10)) > 0 {
                return Err(writer.space.refusal());
            }
            let place =
                writer.put(&Record::Batch { previous, members }, &packed, Content::Batch, 0)?;
            let (subject, digest) = (Subject::Batch(entries.len() as u32 / 2), place.digest);
            entries.push(Entry::Batch { previous, batch: StoredBatch { members, place } });
            entries.push(Entry::Verified { subject, digest, mark });
            (previous, kept) = (digest, kept + u64::from(members));
            Ok(())
        });
        if let Err(error) = written {
            return self.writer.lock().sweep().and(Err(error));
        }
        let discarded = members_of(self.catalogue().batches()).saturating_sub(kept);
        let dropped = DroppedMembers { discarded, ..DroppedMembers::default() };
        entries.insert(0, Entry::JournalCut { length: 0, orphans: vec![], dropped });
        self.tables.clear();
        self.writer.lock().record_and_sweep(entries)
    }
}

impl Journal for Store {
    fn journal_length(&self) -> u32 {
        self.catalogue().batches().len() as u32
    }

    fn batch_place(&self, index: u32) -> Result<Place> {
        Ok(self.stored_batch(index as usize)?.place)
    }

    fn read_batch(&self, index: u32) -> Result<LinkedBatch> {
        let digest = |index| self.batch_place(index).map(|place| place.digest);
        let previous = index.checked_sub(1).map(digest).transpose()?.unwrap_or_default();
        Ok(LinkedBatch { previous, batch: self.batch(index as usize)?, digest: digest(index)? })
    }

    fn reserve(&self, bytes: u64) -> Result<Reservation> {
        let mut writer = self.writer.lock();
        writer.make_room(bytes).map(|()| self.disk.count(bytes))
    }

    fn is_at_hand(&self) -> bool {
        true
    }

    fn tables(&self) -> &Tables {
        &self.tables
    }
}
