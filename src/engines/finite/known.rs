//! The known P-positions: a table for each size of Kunz vector.
//!
//! A position's own key, whatever root it was reached from, is its counts modulo its multiplicity,
//! in the smallest vector that holds them. A search that reaches it from a larger multiplicity or
//! from wider lanes adds an *alias*: its vector as that search sees it. Aliases are few, spare the
//! search from converting vectors, and are not journalled.

use super::kunz::{Coordinates, Kunz, Lane, in_smallest_vector};
use super::table::Table;
use crate::error::Result;
use crate::stop::Stop;
use crossbeam::utils::CachePadded;

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// Which table a position belongs in: 16, 32 or 64 lanes of one byte, then of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size(usize);

impl Size {
    const COUNT: usize = 6;

    #[inline(always)]
    fn of<L, const N: usize>() -> Size {
        Size(3 * (size_of::<L>() - 1) + N / 32)
    }

    fn key_words(self) -> usize {
        [2, 4, 8, 4, 8, 16][self.0]
    }
}

/// A table on its way into a larger one. A stop may interrupt the copying.
struct Growth {
    size: Size,
    larger: Table,
    slots_copied: usize,
}

#[derive(Default)]
pub struct Known {
    tables: [Table; Size::COUNT],
    /// The positions, not counting aliases.
    members: CachePadded<AtomicU64>,
    growth: Option<Growth>,
}

impl Known {
    pub fn len(&self) -> u64 {
        self.members.load(Relaxed)
    }

    pub fn private_bytes(&self) -> u64 {
        let larger = self.growth.iter().map(|growth| &growth.larger);
        self.tables.iter().chain(larger).map(Table::private_bytes).sum()
    }

    #[inline(always)]
    pub fn table<L: Lane, const N: usize>(&self) -> &Table {
        &self.tables[Size::of::<L, N>().0]
    }

    #[inline(always)]
    pub fn contains<L: Lane, const N: usize>(&self, kunz: &Kunz<L, N>) -> bool {
        self.table::<L, N>().contains(kunz.words())
    }

    pub fn contains_position(&self, position: &Coordinates) -> bool {
        in_smallest_vector!(position, |kunz| self.contains(&kunz))
    }

    /// Whether the key is new. For one thread at a time. The error names a full table for `grow`.
    #[inline(always)]
    pub fn insert<L: Lane, const N: usize>(&self, kunz: &Kunz<L, N>) -> Result<bool, Size> {
        self.check_room::<L, N>()?;
        Ok(self.table::<L, N>().insert(kunz.words()))
    }

    #[inline(always)]
    pub fn check_room<L: Lane, const N: usize>(&self) -> Result<(), Size> {
        if self.table::<L, N>().is_full() { Err(Size::of::<L, N>()) } else { Ok(()) }
    }

    /// `insert`, for a position's own key.
    #[inline(always)]
    pub fn insert_member<L: Lane, const N: usize>(&self, kunz: &Kunz<L, N>) -> Result<bool, Size> {
        let is_new = self.insert(kunz)?;
        self.members.store(self.len() + u64::from(is_new), Relaxed);
        Ok(is_new)
    }

    /// Adds members of the journal, and takes them off the list. Their slots are fetched first, so that
    /// the waits overlap.
    pub fn load(&mut self, members: &mut Vec<Coordinates>) -> Result<(), Size> {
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

    /// Makes room in a full table. Until that is done it stays full, and so does not change.
    /// False if `can_have` refuses the bytes that all tables would take meanwhile.
    pub fn grow(
        &mut self,
        size: Size,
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
                2 => Table::copy_to::<2>,
                4 => Table::copy_to::<4>,
                8 => Table::copy_to::<8>,
                _ => Table::copy_to::<16>,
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
