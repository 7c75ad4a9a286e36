//! The known P-positions: a table for each size of Kunz vector.
//!
//! A position's own key, whatever root it was reached from, is its counts modulo its multiplicity,
//! in the smallest vector that holds them. A search that reaches it from a larger multiplicity or
//! from wider lanes adds an *alias*: its vector as that search sees it. Aliases are few, spare the
//! search from converting vectors, and are not journalled.

use super::kunz::{Coordinates, Kunz, Lane, in_smallest_vector};
use super::table::KeyTable;
use crate::error::Result;
use crate::stop::Stop;
use crossbeam::utils::CachePadded;

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// The size of a Kunz vector, which picks its table. The values 0 to 2 stand for 16, 32 and 64 lanes of one
/// byte, and 3 to 5 for as many lanes of two bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VectorSize(usize);

impl VectorSize {
    const COUNT: usize = 6;

    #[inline(always)]
    fn of<L, const N: usize>() -> VectorSize {
        VectorSize(3 * (size_of::<L>() - 1) + N / 32)
    }

    fn key_words(self) -> usize {
        [2, 4, 8, 4, 8, 16][self.0]
    }
}

/// The progress of copying a full table into a larger one. It is kept because a stop may interrupt the
/// copying.
struct Growth {
    size: VectorSize,
    larger: KeyTable,
    slots_copied: usize,
}

#[derive(Default)]
pub struct Known {
    tables: [KeyTable; VectorSize::COUNT],
    /// How many positions the tables hold, not counting aliases.
    members: CachePadded<AtomicU64>,
    growth: Option<Growth>,
}

impl Known {
    pub fn len(&self) -> u64 {
        self.members.load(Relaxed)
    }

    pub fn private_bytes(&self) -> u64 {
        let larger = self.growth.iter().map(|growth| &growth.larger);
        self.tables.iter().chain(larger).map(KeyTable::private_bytes).sum()
    }

    #[inline(always)]
    pub fn table<L: Lane, const N: usize>(&self) -> &KeyTable {
        &self.tables[VectorSize::of::<L, N>().0]
    }

    #[inline(always)]
    pub fn contains<L: Lane, const N: usize>(&self, kunz: &Kunz<L, N>) -> bool {
        self.table::<L, N>().contains(kunz.words())
    }

    pub fn contains_position(&self, position: &Coordinates) -> bool {
        in_smallest_vector!(position, |kunz| self.contains(&kunz))
    }

    /// Inserts a key and returns whether it is new. Only one thread at a time may call this. If the table
    /// is full, the error gives the size to pass to [`Known::grow`].
    #[inline(always)]
    pub fn insert<L: Lane, const N: usize>(&self, kunz: &Kunz<L, N>) -> Result<bool, VectorSize> {
        self.check_room::<L, N>()?;
        Ok(self.table::<L, N>().insert(kunz.words()))
    }

    #[inline(always)]
    pub fn check_room<L: Lane, const N: usize>(&self) -> Result<(), VectorSize> {
        if self.table::<L, N>().is_full() { Err(VectorSize::of::<L, N>()) } else { Ok(()) }
    }

    /// Like [`Known::insert`], but for a position's own key, so it also counts the position.
    #[inline(always)]
    pub fn insert_member<L: Lane, const N: usize>(
        &self,
        kunz: &Kunz<L, N>,
    ) -> Result<bool, VectorSize> {
        let is_new = self.insert(kunz)?;
        self.members.store(self.len() + u64::from(is_new), Relaxed);
        Ok(is_new)
    }

    /// Inserts positions read from the journal, and removes each from `members`, so the call can be
    /// repeated after a full table has grown. All their slots are fetched first, so that the waits overlap.
    pub fn load(&mut self, members: &mut Vec<Coordinates>) -> Result<(), VectorSize> {
        for member in &*members {
            in_smallest_vector!(member, |kunz| self.fetch(&kunz));
        }
        while let Some(member) = members.last() {
            in_smallest_vector!(member, |kunz| self.insert_member(&kunz))?;
            members.pop();
        }
        Ok(())
    }

    /// Starts to bring what an insertion will touch into the processor's cache.
    #[inline(always)]
    pub fn fetch<L: Lane, const N: usize>(&self, kunz: &Kunz<L, N>) {
        self.table::<L, N>().fetch(kunz.words());
    }

    /// Doubles the table for `size` if it is full. It stays full until the copying is done, so no key is
    /// inserted meanwhile. Returns false if `can_have` refuses the bytes that all tables, old and new,
    /// would take during the copying.
    pub fn grow(
        &mut self,
        size: VectorSize,
        can_have: impl FnOnce(u64) -> bool,
        stop: &Stop,
    ) -> Result<bool> {
        self.finish_growth(stop)?;
        let table = &self.tables[size.0];
        if table.is_full() {
            if !can_have(self.private_bytes() + 2 * table.private_bytes()) {
                return Ok(false);
            }
            let larger = table.doubled(size.key_words())?;
            self.growth = Some(Growth { size, larger, slots_copied: 0 });
        }
        self.finish_growth(stop).map(|()| true)
    }

    fn finish_growth(&mut self, stop: &Stop) -> Result<()> {
        const SLOTS_BETWEEN_CHECKS: usize = 1 << 14;
        while let Some(Growth { size, larger, slots_copied }) = &mut self.growth {
            let table = &mut self.tables[size.0];
            let end = table.slot_count().min(*slots_copied + SLOTS_BETWEEN_CHECKS);
            let copy = match size.key_words() {
                2 => KeyTable::copy_to::<2>,
                4 => KeyTable::copy_to::<4>,
                8 => KeyTable::copy_to::<8>,
                _ => KeyTable::copy_to::<16>,
            };
            copy(table, larger, *slots_copied..end);
            *slots_copied = end;
            if end == table.slot_count() {
                *table = std::mem::take(larger);
                self.growth = None;
            } else {
                stop.check()?;
            }
        }
        Ok(())
    }
}
