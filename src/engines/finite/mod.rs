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
mod sealed;
mod search;
mod table;
mod team;
mod turns;
mod vector;
mod words;

use crate::error::{Error, Result};
use crate::format::journal::Batch;
use crate::pool::Loan;
use crate::position::Position;
use crate::stop::Stop;
use crate::table::Table;
use crate::units::show_size;
use known::{Known, VectorSize};
use kunz::Coordinates;
use parking_lot::Mutex;
use recorder::{AppendBatch, Recorder};
use scratch::Scratch;
use sealed::Sealed;
use search::Search;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use team::{Interrupt, Marks, Team};
use turns::{Crew, Turn, take_turns};
use vector::{Portable, Vectors};

/// A search starts with one path, and others join it after this many polls of the clock. Small positions
/// are decided before then.
const SOLO_POLLS: u64 = 4;

/// Paths take turns once this many P-positions are known. With fewer, the filter stays in the processor's
/// cache, and taking turns costs up to a fifth more time. The choice is made when a round begins, and one
/// begins when the table doubles at 786,432.
const MEMBERS_FOR_TURNS: u64 = 750_000;

/// How many members have their slots fetched together while a batch is loaded.
const LOAD_GROUP: usize = 32;

/// The most bytes in a batch before compression, give or take one member.
const MAX_BATCH_BYTES: u64 = 1 << 18;

/// The bytes of memory that each byte of a batch takes on its way to the journal, as it is drafted,
/// compressed and copied.
const BATCH_OVERHEAD: u64 = 8;

/// The outcome of a finite position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The position is P, and is in the journal.
    P,
    /// The position is N. This move wins, and the position after it is in the journal.
    N(u32),
}

/// Decides finite positions, and remembers every P-position that it meets.
pub struct FiniteEngine {
    memory: EngineLoan,
    known: Known,
    recorder: Recorder,
    scratch: Scratch,
    is_out_of_room: bool,
    members_for_turns: u64,
}

/// What one round of a search decides, and who works on it.
struct Round<'a> {
    root: &'a Coordinates,
    sealed: &'a Sealed<'a>,
    crew: Crew,
    /// How often a path may poll before it ends the round, so that a larger crew can take over.
    polls: u64,
}

/// The engine's loan, which grows and shrinks with its tables and scratch.
struct EngineLoan {
    loan: Loan,
    /// The size of the first loan. The loan never shrinks below it.
    least: u64,
}

impl EngineLoan {
    fn pool_size(&self) -> u64 {
        self.loan.pool().size()
    }

    /// The bytes set aside for batches on their way to the journal.
    fn for_batches(&self) -> u64 {
        FiniteEngine::least_memory(self.pool_size()) / 2
    }

    /// Resizes the loan to cover `bytes` and the batches, and returns whether the pool allowed that.
    fn can_have(&mut self, bytes: u64) -> bool {
        let bytes = self.least.max(bytes + self.for_batches());
        self.loan.resize(bytes, bytes)
    }
}

impl FiniteEngine {
    /// The engine keeps at least the bytes of `loan`, and borrows more as it needs them.
    pub fn new(loan: Loan) -> Self {
        let (known, recorder, scratch) = Default::default();
        let memory = EngineLoan { least: loan.bytes(), loan };
        FiniteEngine {
            memory,
            known,
            recorder,
            scratch,
            is_out_of_room: false,
            members_for_turns: MEMBERS_FOR_TURNS,
        }
    }

    /// The bytes that a new engine should borrow from a pool of this size.
    pub fn least_memory(pool_size: u64) -> u64 {
        (pool_size / 8).min(64 << 20)
    }

    pub fn loan(&self) -> &Loan {
        &self.memory.loan
    }

    /// Whether the pool has refused this engine memory. The search can go on in a new engine that reads the
    /// results so far from sealed tables.
    pub fn is_out_of_room(&self) -> bool {
        self.is_out_of_room
    }

    fn no_room(&mut self) -> Error {
        self.is_out_of_room = true;
        let memory = show_size(self.memory.pool_size());
        Error::TooLarge(format!("the finite search needs more than {memory} of memory"))
    }

    fn grow(&mut self, size: VectorSize, stop: &Stop) -> Result<()> {
        let FiniteEngine { memory, known, scratch, .. } = self;
        // The table comes first: a search can go on with fewer paths and hints, but not without it.
        let can_have = |bytes| {
            memory.can_have(bytes + scratch.bytes()) || {
                *scratch = Scratch::default();
                memory.can_have(bytes)
            }
        };
        let has_grown = known.grow(size, can_have, stop)?;
        self.return_spare_memory();
        if has_grown { Ok(()) } else { Err(self.no_room()) }
    }

    fn return_spare_memory(&mut self) {
        self.scratch.shrink_to(self.memory.pool_size() / 8);
        self.memory.can_have(self.known.private_bytes() + self.scratch.bytes());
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
            if group.len() == LOAD_GROUP { self.load_group(&mut group) } else { Ok(()) }
        })?;
        self.load_group(&mut group)
    }

    fn load_group(&mut self, group: &mut Vec<Coordinates>) -> Result<()> {
        while let Err(size) = self.known.load(group) {
            self.grow(size, &Stop::default())?;
        }
        Ok(())
    }

    /// Decides `position` on the threads of the current rayon pool. The members of `tables` must be in
    /// the journal already.
    ///
    /// Every new P-position goes to `journal` before this returns, also with an error. If `journal`
    /// itself fails, the next call offers it the same batch again before any other.
    pub fn solve(
        &mut self,
        position: &Position,
        tables: &[Arc<Table>],
        stop: &Stop,
        journal: &(dyn Fn(Batch) -> Result<()> + Sync),
    ) -> Result<Verdict> {
        match vector::native() {
            Some(vectors) => self.solve_with(vectors, position, tables, stop, journal),
            None => self.solve_with(Portable, position, tables, stop, journal),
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
        tables: &[Arc<Table>],
        stop: &Stop,
        journal: AppendBatch<'_>,
    ) -> Result<Verdict> {
        let (root, sealed) = (Coordinates::of(position)?, Sealed::new(tables));
        self.recorder.retry(journal)?;
        let mut largest = Crew { threads: rayon::current_num_threads(), takes_turns: true };
        let mut is_small = true;
        // Each round starts again from the root, and the table soon leads it back to where it was.
        let verdict = loop {
            let takes_turns = largest.takes_turns && self.known.len() >= self.members_for_turns;
            let wanted = Crew { takes_turns, ..largest };
            let crew = if is_small { Crew::SOLO } else { wanted };
            let polls = if crew == wanted { u64::MAX } else { SOLO_POLLS };
            let round = Round { root: &root, sealed: &sealed, crew, polls };
            match self.run_round(vectors, round, stop, journal) {
                Ok(verdict) => break Ok(verdict),
                Err(Interrupt::Failed(error)) => break Err(*error),
                Err(Interrupt::Full(size)) => {
                    // Growing can take long, and members must not wait for it.
                    self.recorder.flush(journal)?;
                    self.grow(size, stop)?;
                }
                Err(Interrupt::Cramped) if self.widen_paths(crew.paths()) => {}
                Err(Interrupt::Cramped) if crew == Crew::SOLO => break Err(self.no_room()),
                Err(Interrupt::Cramped | Interrupt::NoStacks) => largest = crew.with_fewer_paths(),
                Err(Interrupt::Outgrown | Interrupt::Halted | Interrupt::Overtaken(_)) => {
                    is_small = false;
                }
            }
        };
        self.return_spare_memory();
        self.recorder.flush(journal)?;
        verdict
    }

    /// Gives this many paths more memory, and returns whether the pool allowed that.
    fn widen_paths(&mut self, paths: usize) -> bool {
        let FiniteEngine { memory, known, scratch, .. } = self;
        scratch.widen_paths(paths, |bytes| memory.can_have(bytes + known.private_bytes()))
    }

    /// Searches from the root until any path ends. Of the paths' endings, the one with the highest
    /// [`precedence`] is returned.
    fn run_round(
        &mut self,
        vectors: impl Vectors,
        Round { root, sealed, crew, polls }: Round<'_>,
        stop: &Stop,
        journal: AppendBatch<'_>,
    ) -> Result<Verdict, Interrupt> {
        let FiniteEngine { ref mut memory, ref known, ref recorder, ref mut scratch, .. } = *self;
        let most = memory.pool_size() / 16;
        scratch.resize_hints(known.len(), most, |bytes| {
            memory.can_have(bytes + known.private_bytes())
        })?;
        let batch_bytes = memory.for_batches() / (crew.threads as u64 + 1) / BATCH_OVERHEAD;
        let batch_bytes = batch_bytes.min(MAX_BATCH_BYTES) as usize;
        let (marks, halted) = (Marks::new(crew.paths()), false.into());
        let team = Team { known, sealed, recorder, journal, stop, batch_bytes, marks, halted };
        let ending = Mutex::new(Err(Interrupt::Halted));
        let end = |own| {
            team.halted.store(true, Relaxed);
            let mut ending = ending.lock();
            if precedence(&own) > precedence(&ending) {
                *ending = own;
            }
        };
        let search = |share, turn: Turn| end(Search::run(&team, vectors, turn, share, polls, root));
        let work = |shares: Vec<_>| match shares.try_into() {
            Ok(shares) => {
                take_turns(shares, search).unwrap_or_else(|_| end(Err(Interrupt::NoStacks)))
            }
            Err(lone) => lone.into_iter().for_each(|share| search(share, Turn::ALONE)),
        };
        let mut shares = scratch.shares(crew.paths());
        let of_threads =
            (0..crew.threads).map(|_| shares.by_ref().take(crew.paths() / crew.threads).collect());
        if crew.threads == 1 {
            of_threads.for_each(work);
        } else {
            rayon::scope(|scope| of_threads.for_each(|shares| scope.spawn(|_| work(shares))));
        }
        ending.into_inner()
    }
}

/// Ranks the ways in which a path can end. A failure, such as the journal's, must be reported even if
/// another path has a verdict. A verdict in turn outranks a stop.
fn precedence(ending: &Result<Verdict, Interrupt>) -> u8 {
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
