//! Picks from a store's journal the members that some positions rest on.

use crate::error::{Error, Result};
use crate::format::journal::{Batch, BatchWriter};
use crate::spill::Room;
use crate::stop::Stop;
use crate::store::Store;
use crate::store::tables::{Journal, Sealing};
use crate::verify::{Needs, name};

/// The size of the new batches. It is the same as a search uses, so that damage to one loses little.
const BATCH_BYTES: usize = 1 << 18;

/// The members of the journal that some positions rest on, by ascending batch.
pub struct NeededMembers(Vec<NeededInBatch>);

struct NeededInBatch {
    /// The batch's index in the journal.
    index: u32,
    /// For each member of the batch, in order, whether it is needed.
    needed: Vec<bool>,
}

/// What to do about a wanted position that is not in the journal.
#[derive(Clone, Copy, PartialEq, Eq)]
enum IfAbsent {
    Reject,
    Skip,
}

impl NeededMembers {
    /// Finds the members that these positions rest on. A position that is not in the journal is rejected.
    pub fn of(store: &Store, positions: &[Vec<u32>], memory: u64, stop: &Stop) -> Result<Self> {
        store.tables().retrying(stop, || {
            Self::trace(store, positions, IfAbsent::Reject, memory, stop, &mut |_| {})
        })
    }

    /// As [`NeededMembers::of`], but skips positions that are not in the journal. The journal is read
    /// backwards, and `passed` is told after each step how many more batches have been dealt with.
    pub fn among(
        store: &Store,
        positions: &[Vec<u32>],
        memory: u64,
        stop: &Stop,
        passed: &mut dyn FnMut(u32),
    ) -> Result<Self> {
        // Damage could hide a member.
        store.tables().scrub(stop)?;
        Self::trace(store, positions, IfAbsent::Skip, memory, stop, passed)
    }

    fn trace(
        store: &Store,
        positions: &[Vec<u32>],
        if_absent: IfAbsent,
        memory: u64,
        stop: &Stop,
        passed: &mut dyn FnMut(u32),
    ) -> Result<Self> {
        let length = if positions.is_empty() { 0 } else { store.journal_length() };
        let sealing = Sealing::within(memory).leaving_no_tail();
        let tables = store.tables().cover(store, length, sealing, stop)?;
        let room = Room { memory, directory: store.spill_directory(), disk: store.disk().clone() };
        let (mut needs, mut batches) = (Needs::new(room, tables), vec![]);
        for position in positions {
            stop.check()?;
            if !needs.want(position)? && if_absent == IfAbsent::Reject {
                return Err(Error::Rejected(format!("{} is not in the journal", name(position))));
            }
        }
        let mut unread = length;
        while let Some(index) = needs.last_batch() {
            let needed = needs.take(&store.batch(index as usize)?, stop)?;
            batches.push(NeededInBatch { index, needed });
            passed(std::mem::replace(&mut unread, index) - index);
        }
        passed(unread);
        batches.reverse();
        Ok(NeededMembers(batches))
    }

    pub fn count(&self) -> u64 {
        self.0.iter().flat_map(|batch| &batch.needed).filter(|&&is_needed| is_needed).count() as u64
    }

    /// Packs the needed members into new batches, in the journal's order, and calls `visit` with each batch.
    pub fn for_each(
        &self,
        store: &Store,
        stop: &Stop,
        visit: &mut dyn FnMut(Batch) -> Result<()>,
    ) -> Result<()> {
        let mut writer = BatchWriter::default();
        for NeededInBatch { index, needed } in &self.0 {
            stop.check()?;
            let mut needed = needed.iter();
            store.batch(*index as usize)?.for_each(|member| {
                if needed.next() == Some(&true) {
                    writer.push(member);
                }
                if writer.bytes() < BATCH_BYTES {
                    return Ok(());
                }
                visit(std::mem::take(&mut writer).finish())
            })?;
        }
        if writer.bytes() == 0 { Ok(()) } else { visit(writer.finish()) }
    }
}
