//! The search for finite positions. See docs/finite-search.md.

pub mod cost;
mod guess;
mod hints;
mod known;
mod kunz;
mod moves;
mod node;
mod plain;
mod recorder;
mod scratch;
mod search;
mod table;
mod team;
mod vector;
mod words;

use crate::error::{Error, Result};
use crate::format::journal::Batch;
use crate::position::Position;
use crate::stop::Stop;
use crate::units::show_size;
use known::Known;
use kunz::Coordinates;
use parking_lot::Mutex;
use recorder::{Journal, Recorder};
use scratch::Scratch;
use search::Search;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use team::{Interrupt, Marks, Team};
use vector::{Portable, Vectors};

/// One thread looks around this often before it wakes the others, which small positions never need.
const SOLO_POLLS: u64 = 4;

/// The members whose slots are fetched together while a batch is loaded.
const LOAD_GROUP: usize = 32;

/// The most bytes in a batch before compression, give or take one member.
const MAX_BATCH_BYTES: u64 = 1 << 18;

/// The memory that such a byte costs on its way to the journal: drafted, compressed and copied.
const BATCH_OVERHEAD: u64 = 8;

/// The outcome of a finite position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The position is in the journal.
    P,
    /// The position after this move is in the journal.
    N(u32),
}

/// Decides finite positions, and remembers every P-position that it meets.
pub struct FiniteEngine {
    /// Three quarters are for the tables, an eighth for batches, and the rest is scratch.
    /// Deep paths may borrow what the tables leave.
    memory: u64,
    known: Known,
    recorder: Recorder,
    scratch: Scratch,
}

impl FiniteEngine {
    /// An engine within `memory` bytes. Tables that outgrow them move to files in `spill_dir`.
    pub fn new(memory: u64, spill_dir: PathBuf) -> Self {
        let known = Known::new(memory / 4 * 3, spill_dir);
        FiniteEngine { memory, known, recorder: Recorder::default(), scratch: Scratch::default() }
    }

    /// Whether the position is finite and within the limits; the error names the one exceeded.
    pub fn accepts(position: &Position) -> Result<()> {
        Coordinates::of(position).map(drop)
    }

    /// Takes the members of a batch as P. They are not journalled again.
    pub fn load(&mut self, batch: &Batch) -> Result<()> {
        let mut group = Vec::with_capacity(LOAD_GROUP);
        batch.for_each_position(|kunz| {
            // No search here can meet a member that is beyond the limits.
            group.extend(Coordinates::of_member(kunz));
            if group.len() == LOAD_GROUP {
                self.known.load(&group)?;
                group.clear();
            }
            Ok(())
        })?;
        self.known.load(&group)
    }

    /// Decides `position` on the threads of the current rayon pool.
    ///
    /// Every new P-position goes to `journal` before this returns, also with an error. If `journal`
    /// itself fails, the next call offers it the same batch again before any other.
    pub fn solve(
        &mut self,
        position: &Position,
        stop: &Stop,
        journal: &(dyn Fn(Batch) -> Result<()> + Sync),
    ) -> Result<Verdict> {
        match vector::native() {
            Some(vectors) => self.solve_with(vectors, position, stop, journal),
            None => self.solve_with(Portable, position, stop, journal),
        }
    }

    /// How many P-positions are known.
    #[cfg(test)]
    pub fn len(&self) -> u64 {
        self.known.len()
    }

    fn solve_with(
        &mut self,
        vectors: impl Vectors,
        position: &Position,
        stop: &Stop,
        journal: Journal<'_>,
    ) -> Result<Verdict> {
        let root = Coordinates::of(position)?;
        self.recorder.retry(journal)?;
        let mut most_threads = rayon::current_num_threads();
        let mut threads = 1;
        // Each round starts again from the root, and the table soon leads it back to where it was.
        let verdict = loop {
            let polls = if threads < most_threads { SOLO_POLLS } else { u64::MAX };
            match self.round(vectors, &root, (threads, polls), stop, journal) {
                Ok(verdict) => break Ok(verdict),
                Err(Interrupt::Failed(error)) => break Err(*error),
                Err(Interrupt::Full(size)) => {
                    // Growing can take long, and members must not wait for it.
                    self.recorder.flush(journal)?;
                    self.scratch.shrink_to(self.memory / 8);
                    self.known.grow(size, stop)?;
                }
                Err(Interrupt::Cramped)
                    if self.scratch.widen_paths(threads, self.free_for_scratch()) => {}
                Err(Interrupt::Cramped) if threads == 1 => {
                    break Err(Error::TooLarge(format!(
                        "the finite search of {position} needs more than {} of memory",
                        show_size(self.memory)
                    )));
                }
                Err(Interrupt::Cramped) => (threads, most_threads) = (threads / 2, threads / 2),
                Err(Interrupt::Outgrown | Interrupt::Halted | Interrupt::Overtaken(_)) => {
                    threads = most_threads;
                }
            }
        };
        self.scratch.shrink_to(self.memory / 8);
        self.recorder.flush(journal)?;
        verdict
    }

    fn free_for_scratch(&self) -> u64 {
        (self.memory - self.memory / 8).saturating_sub(self.known.private_bytes())
    }

    /// Searches until the first thread ends. A failure of any thread outranks all else.
    fn round(
        &mut self,
        vectors: impl Vectors,
        root: &Coordinates,
        (threads, polls): (usize, u64),
        stop: &Stop,
        journal: Journal<'_>,
    ) -> Result<Verdict, Interrupt> {
        let FiniteEngine { memory, ref known, ref recorder, ref mut scratch } = *self;
        scratch.serve(known.len(), memory / 16)?;
        let batch_memory = memory / 8;
        let batch_bytes = batch_memory / (threads as u64 + 1) / BATCH_OVERHEAD;
        let batch_bytes = batch_bytes.min(MAX_BATCH_BYTES) as usize;
        let (marks, halted) = (Marks::new(threads), false.into());
        let team = Team { known, recorder, journal, stop, batch_bytes, marks, halted };
        let ending = Mutex::new(Err(Interrupt::Halted));
        let work = |share| {
            let own = Search::run(&team, vectors, share, polls, root);
            team.halted.store(true, Relaxed);
            let mut ending = ending.lock();
            if rank(&own) > rank(&ending) {
                *ending = own;
            }
        };
        let shares = scratch.shares(threads);
        if threads == 1 {
            shares.for_each(work);
        } else {
            rayon::scope(|scope| shares.for_each(|share| scope.spawn(|_| work(share))));
        }
        ending.into_inner()
    }
}

/// Which of the threads' endings counts. A journal that failed must be heard even over a verdict.
fn rank(ending: &Result<Verdict, Interrupt>) -> u8 {
    match ending {
        Err(Interrupt::Halted) => 0,
        Err(Interrupt::Failed(error)) if matches!(**error, Error::Stopped) => 2,
        Err(Interrupt::Failed(_)) => 4,
        Err(_) => 1,
        Ok(_) => 3,
    }
}

#[cfg(test)]
mod tests;
