//! What the finite search and the checker each hold of the journal: its later members in memory, and
//! the earlier ones in sealed tables. Either can drop its memory at any time, and start again from
//! the tables.

use crate::engines::finite::{FiniteEngine, Verdict};
use crate::error::{Error, Result};
use crate::format::Digest;
use crate::format::journal::Batch;
use crate::pool::{Borrower, Loan, Pool};
use crate::position::Position;
use crate::stop::Stop;
use crate::store::tables::{Journal, LinkedBatch, Sealing};
use crate::table::Table;
use crate::verify::JournalChecker;
use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Looking members up in the tables makes a search take about half as long again. So once searches have run
/// for `LEAST_CREDIT`, as much time again goes to loading the journal into memory, from its end back. That
/// is done only if the journal takes at most one part in `LOADED_PART` of the pool.
const LOADED_PART: u64 = 8;
const LEAST_CREDIT: Duration = Duration::from_millis(if cfg!(test) { 1 } else { 1000 });

/// Seals the batches that are due into tables, borrowing memory for that, and returns how many batches the
/// tables cover. The caller must hold no loan.
pub fn seal(journal: &dyn Journal, length: u32, pool: &Arc<Pool>, stop: &Stop) -> Result<u32> {
    let sealing = Sealing::within(pool.size());
    let _loan = pool.borrow(2 * sealing.draft, stop)?;
    let tables = journal.tables().cover(journal, length, sealing, stop)?;
    Ok(tables.last().map_or(0, |table| table.batches().end))
}

/// Seals the batches that are due, unless that would mean waiting for memory. A later start is then quick.
pub fn seal_for_later(journal: &dyn Journal, pool: &Arc<Pool>, stop: &Stop) -> Result<()> {
    let (sealing, length) = (Sealing::within(pool.size()), journal.journal_length());
    let mut loan = pool.empty_loan();
    if !journal.is_within(journal.tables().end()..length, sealing.tail)?
        && loan.resize(2 * sealing.draft, 0)
    {
        journal.tables().cover(journal, length, sealing, stop)?;
    }
    Ok(())
}

/// The tables that hold the batches before `end`, which have been sealed before.
fn tables_before(
    journal: &dyn Journal,
    end: u32,
    pool: &Pool,
    stop: &Stop,
) -> Result<Vec<Arc<Table>>> {
    if end == 0 {
        return Ok(vec![]);
    }
    let sealing = Sealing::within(pool.size()).leaving_no_tail();
    let mut tables = journal.tables().cover(journal, end, sealing, stop)?;
    tables.retain(|table| table.batches().start < end);
    Ok(tables)
}

pub struct Searcher {
    engine: FiniteEngine,
    /// The engine's memory holds the batches in `start..loaded`, and those in `own`, which it wrote itself.
    start: u32,
    loaded: u32,
    own: Mutex<FxHashSet<u32>>,
    /// The time that its searches have earned for bringing earlier batches into memory.
    credit: Duration,
}

impl Borrower for Searcher {
    fn loan(&self) -> &Loan {
        self.engine.loan()
    }
}

/// Appends a batch to the journal, and returns its index.
pub type KeepBatch<'a> = &'a (dyn Fn(Batch) -> Result<u32> + Sync);

impl Searcher {
    /// Searches a position with the searcher in `slot`, and makes a new one if that is missing or runs out
    /// of room. `search_stop` is called when the search itself begins, after the journal has been loaded.
    pub fn decide(
        slot: &mut Option<Self>,
        position: &Position,
        journal: &dyn Journal,
        keep: KeepBatch<'_>,
        pool: &Arc<Pool>,
        stop: &Stop,
        mut search_stop: impl FnMut() -> Stop,
    ) -> Result<Verdict> {
        let (length, tail) = (journal.journal_length(), Sealing::within(pool.size()).tail);
        if let Some(searcher) = slot.as_mut() {
            while searcher.own.get_mut().remove(&searcher.loaded) {
                searcher.loaded += 1;
            }
            if !journal.is_within(searcher.loaded..length, 4 * tail)? {
                *slot = None;
            }
        }
        let mut least_memory = FiniteEngine::least_memory(pool.size());
        loop {
            let is_fresh = slot.is_none();
            let searcher = match slot {
                Some(searcher) => searcher,
                None => {
                    let start = seal(journal, journal.journal_length(), pool, stop)?;
                    let engine = FiniteEngine::new(pool.borrow(least_memory, stop)?);
                    slot.insert(Searcher {
                        engine,
                        start,
                        loaded: start,
                        own: Mutex::default(),
                        credit: Duration::ZERO,
                    })
                }
            };
            let loaded = searcher
                .catch_up(journal, stop)
                .and_then(|()| searcher.reach_back(journal, pool, stop));
            let verdict = loaded.and_then(|()| {
                let tables = tables_before(journal, searcher.start, pool, stop)?;
                let (Searcher { engine, own, credit, .. }, began) =
                    (&mut *searcher, Instant::now());
                let append = |batch| keep(batch).map(|index| _ = own.lock().insert(index));
                let verdict = engine.solve(position, &tables, &search_stop(), &append);
                *credit += began.elapsed();
                verdict
            });
            if !searcher.engine.is_out_of_room() {
                return verdict;
            }
            let has_found_some = !searcher.own.get_mut().is_empty();
            *slot = None;
            // All that the searcher held goes into the tables, or the next one would only be full again.
            let sealing = Sealing::within(pool.size());
            let loan = pool.borrow(2 * sealing.draft, stop)?;
            let length = journal.journal_length();
            journal.tables().cover(journal, length, sealing.leaving_no_tail(), stop)?;
            drop(loan);
            if is_fresh && !has_found_some {
                if least_memory >= pool.size() {
                    return verdict;
                }
                least_memory *= 2;
            }
        }
    }

    fn reach_back(&mut self, journal: &dyn Journal, pool: &Pool, stop: &Stop) -> Result<()> {
        if self.credit < LEAST_CREDIT {
            return Ok(());
        }
        let spent = stop.within(Some(std::mem::take(&mut self.credit)));
        if journal.is_at_hand() && journal.is_within(0..self.loaded, pool.size() / LOADED_PART)? {
            while self.start > 0 && !spent.is_due() {
                self.engine.load(&journal.read_batch(self.start - 1)?.batch)?;
                self.start -= 1;
            }
        }
        Ok(())
    }

    fn catch_up(&mut self, journal: &dyn Journal, stop: &Stop) -> Result<()> {
        while self.loaded < journal.journal_length() {
            stop.check()?;
            if !self.own.get_mut().remove(&self.loaded) {
                self.engine.load(&journal.read_batch(self.loaded)?.batch)?;
            }
            self.loaded += 1;
        }
        Ok(())
    }
}

/// A checker that takes the journal's first batches as true.
pub struct CheckedJournal {
    pub checker: JournalChecker,
    loan: Loan,
    /// The checker holds the batches before `length`: those from `start` on in its memory, and the earlier
    /// ones in tables.
    start: u32,
    length: u32,
    last: Digest,
    /// The checker has itself accepted all the batches from this index on. The earlier ones are taken as
    /// true.
    assumed: u32,
}

impl Borrower for CheckedJournal {
    fn loan(&self) -> &Loan {
        &self.loan
    }
}

/// Which of the journal's batches a checker is to hold.
#[derive(Clone, Copy)]
pub enum HeldBatches {
    /// The first so many, and no others.
    Exactly(u32),
    /// The first so many, and perhaps later ones that the checker has itself accepted.
    AtLeast(u32),
}

impl CheckedJournal {
    /// Leaves in `slot` a checker that takes the first batches as true, as many as `batches` says, and no
    /// others.
    pub fn assuming<'a>(
        slot: &'a mut Option<Self>,
        batches: HeldBatches,
        journal: &dyn Journal,
        pool: &Arc<Pool>,
        stop: &Stop,
    ) -> Result<&'a mut Self> {
        let (HeldBatches::Exactly(length) | HeldBatches::AtLeast(length)) = batches;
        let (tail, spare) = (Sealing::within(pool.size()).tail, (pool.size() / 32).min(16 << 20));
        if let Some(held) = slot.as_mut() {
            let trusted = match batches {
                HeldBatches::Exactly(_) => held.length,
                HeldBatches::AtLeast(_) => held.assumed,
            };
            // The checker's hash table may have to double, and is copied for that.
            let bytes = 2 * held.checker.bytes_in_memory() + spare;
            if trusted > length
                || !journal.is_within(held.length..length, 4 * tail)?
                || !held.loan.resize(bytes, bytes)
            {
                *slot = None;
            }
        }
        let held = match slot {
            Some(held) => held,
            None => {
                let start = seal(journal, length, pool, stop)?.min(length);
                let last =
                    start.checked_sub(1).map(|last| journal.batch_place(last)).transpose()?;
                slot.insert(CheckedJournal {
                    checker: JournalChecker::default(),
                    loan: pool.borrow(4 * tail + spare, stop)?,
                    start,
                    length: start,
                    last: last.map(|place| place.digest).unwrap_or_default(),
                    assumed: start,
                })
            }
        };
        held.checker.rely_on(tables_before(journal, held.start, pool, stop)?, held.start);
        while held.length < length {
            stop.check()?;
            let next = held.read_next(journal)?;
            held.assumed = held.length + 1;
            held.checker.recall(&next.batch)?;
            (held.length, held.last) = (held.length + 1, next.digest);
        }
        Ok(held)
    }

    /// Checks the batch after those that it holds, which must have this digest.
    pub fn check_next(
        &mut self,
        digest: &Digest,
        journal: &dyn Journal,
        stop: &Stop,
    ) -> Result<()> {
        let next = self.read_next(journal)?;
        if next.digest != *digest {
            return Err(Error::Internal(format!("batch {} is not the one to check", self.length)));
        }
        self.checker.check(&next.batch, stop)?;
        (self.length, self.last) = (self.length + 1, next.digest);
        Ok(())
    }

    fn read_next(&self, journal: &dyn Journal) -> Result<LinkedBatch> {
        let (index, next) = (self.length, journal.read_batch(self.length)?);
        if next.previous != self.last {
            return Err(Error::Internal(format!("batch {index} belongs to another journal")));
        }
        Ok(next)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::campaign::executor::engines::Engines;
    use crate::campaign::task::Job;
    use crate::store::Store;

    #[test]
    fn a_checker_whose_loan_cannot_grow_starts_again_from_the_tables() {
        let (store, stop) = (Store::open_scratch(None, None).unwrap(), Stop::default());
        let search = Job::Search(Position::new(&[16, 23, 36]).unwrap(), Duration::MAX);
        Engines::new(&Pool::new(8 << 20)).run(&search, &store, &stop).unwrap();
        let starts_within = |bytes| {
            let (pool, mut slot, mut starts) = (Pool::new(bytes), None, FxHashSet::default());
            for index in 0..store.journal_length() {
                let held = CheckedJournal::assuming(
                    &mut slot,
                    HeldBatches::Exactly(index),
                    &store,
                    &pool,
                    &stop,
                );
                let held = held.unwrap();
                assert!(held.checker.bytes_in_memory() <= held.loan.bytes());
                held.check_next(&store.batch_place(index).unwrap().digest, &store, &stop).unwrap();
                starts.insert(held.start);
            }
            starts.len()
        };
        assert_eq!(starts_within(1 << 30), 1);
        assert!(starts_within(256 << 10) > 1);
    }
}
