//! The known P-positions: a table for each size of Kunz vector, under one memory budget.
//!
//! A position has one key, whatever root it was reached from: its counts modulo its own
//! multiplicity, in the smallest vector that holds them. The first zero after lane 0 gives the
//! multiplicity away, so equal keys in one table are equal positions.

use super::kunz::{Kunz, Lane};
use super::table::Table;
use crate::error::Result;
use crate::stop::Stop;
use std::path::PathBuf;

/// Which table a position belongs in: 16, 32 or 64 lanes of one byte, then of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size(usize);

impl Size {
    const COUNT: usize = 6;

    #[inline(always)]
    fn of<L, const N: usize>(_: &Kunz<L, N>) -> Size {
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

pub struct Known {
    tables: [Table; Size::COUNT],
    growth: Option<Growth>,
    memory: u64,
    spill_dir: PathBuf,
}

impl Known {
    pub fn new(memory: u64, spill_dir: PathBuf) -> Self {
        Known { tables: Default::default(), growth: None, memory, spill_dir }
    }

    pub fn len(&self) -> u64 {
        self.tables.iter().map(|table| table.len() as u64).sum()
    }

    pub fn private_bytes(&self) -> u64 {
        let larger = self.growth.iter().map(|growth| &growth.larger);
        self.tables.iter().chain(larger).map(Table::private_bytes).sum()
    }

    /// The modulus of `kunz` must be its multiplicity, here and in `insert`.
    #[inline(always)]
    pub fn contains<L: Lane, const N: usize>(&self, kunz: &Kunz<L, N>) -> bool {
        if size_of::<L>() > 1 && kunz.fits_bytes() {
            let kunz = kunz.resize::<u8, N>();
            return self.tables[Size::of(&kunz).0].contains(kunz.words());
        }
        self.tables[Size::of(kunz).0].contains(kunz.words())
    }

    /// For one thread at a time. If the table is full, the error names it for `grow`.
    pub fn insert<L: Lane, const N: usize>(&self, kunz: &Kunz<L, N>) -> Result<(), Size> {
        if size_of::<L>() > 1 && kunz.fits_bytes() {
            return self.insert(&kunz.resize::<u8, N>());
        }
        let table = &self.tables[Size::of(kunz).0];
        if table.is_full() {
            return Err(Size::of(kunz));
        }
        table.insert(kunz.words());
        Ok(())
    }

    /// Makes room in a full table. Until that is done it stays full, and so does not change.
    pub fn grow(&mut self, size: Size, stop: &Stop) -> Result<()> {
        self.finish_growth(stop)?;
        let table = &self.tables[size.0];
        if table.is_full() {
            let free = self.memory.saturating_sub(self.private_bytes());
            let larger = table.doubled(size.key_words(), free, &self.spill_dir)?;
            self.growth = Some(Growth { size, larger, slots_copied: 0 });
        }
        self.finish_growth(stop)
    }

    fn finish_growth(&mut self, stop: &Stop) -> Result<()> {
        const SLOTS_BETWEEN_CHECKS: usize = 1 << 14;
        while let Some(Growth { size, larger, slots_copied }) = &mut self.growth {
            let table = &mut self.tables[size.0];
            let end = table.slots().min(*slots_copied + SLOTS_BETWEEN_CHECKS);
            table.copy_to(larger, *slots_copied..end, size.key_words());
            *slots_copied = end;
            if end == table.slots() {
                *table = std::mem::take(larger);
                self.growth = None;
            } else {
                stop.check()?;
            }
        }
        Ok(())
    }
}
