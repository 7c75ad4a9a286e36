//! Picks from a store's journal the members that some positions rest on.

use crate::error::{Error, Result};
use crate::format::journal::{Batch, BatchWriter};
use crate::spill::Room;
use crate::stop::Stop;
use crate::store::Store;
use crate::store::tables::{Journal, Sealing};
use crate::verify::{Needs, name};

/// As large as a search makes them, so that damage to one loses little.
const BATCH_BYTES: usize = 1 << 18;

/// Some batches, ascending, each with whether each of its members is needed.
pub struct NeededMembers(Vec<(u32, Vec<bool>)>);

impl NeededMembers {
    /// Each position must be a member.
    pub fn of(store: &Store, positions: &[Vec<u32>], memory: u64, stop: &Stop) -> Result<Self> {
        store
            .tables()
            .retrying(stop, || Self::trace(store, (positions, true), memory, stop, &mut |_| {}))
    }

    /// The positions that are no members are passed over. The journal is read backwards, and `passed`
    /// hears of each count of batches that is left behind.
    pub fn among(
        store: &Store,
        positions: &[Vec<u32>],
        memory: u64,
        stop: &Stop,
        passed: &mut dyn FnMut(u32),
    ) -> Result<Self> {
        // Damage could hide a member.
        store.tables().scrub(stop)?;
        Self::trace(store, (positions, false), memory, stop, passed)
    }

    fn trace(
        store: &Store,
        (positions, are_members): (&[Vec<u32>], bool),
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
            if !needs.want(position)? && are_members {
                return Err(Error::Rejected(format!("{} is not in the journal", name(position))));
            }
        }
        let mut unread = length;
        while let Some(index) = needs.last_batch() {
            batches.push((index, needs.take(&store.batch(index as usize)?, stop)?));
            passed(std::mem::replace(&mut unread, index) - index);
        }
        passed(unread);
        batches.reverse();
        Ok(NeededMembers(batches))
    }

    pub fn count(&self) -> u64 {
        self.0.iter().flat_map(|(_, needed)| needed).filter(|&&is_needed| is_needed).count() as u64
    }

    /// Shows them in new batches, in the journal's order.
    pub fn for_each(
        &self,
        store: &Store,
        stop: &Stop,
        visit: &mut dyn FnMut(Batch) -> Result<()>,
    ) -> Result<()> {
        let mut writer = BatchWriter::default();
        for (index, needed) in &self.0 {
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
