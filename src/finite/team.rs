//! What the threads of one search share.
//!
//! All start at the root. A thread marks each position that it expands, and leaves a position that
//! another has marked until it has nothing else to try. Marks are hashes, and only steer the
//! threads: a collision costs time and changes no outcome.

use super::known::{Known, Size};
use super::node::Cramped;
use super::recorder::{Journal, Recorder};
use crate::error::Error;
use crate::stop::Stop;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

const MARKS_PER_THREAD: usize = 512;

/// Why a thread leaves a position undecided.
#[derive(Debug)]
pub enum Interrupt {
    /// Another thread has left the position at this depth of the path, and has likely decided it.
    Overtaken(usize),
    /// Another thread has ended the round.
    Halted,
    /// The position is worth more threads.
    Outgrown,
    /// This table must grow.
    Full(Size),
    /// The path does not fit the thread's share of memory.
    Cramped,
    /// The stop fell due, or the journal failed.
    Failed(Box<Error>),
}

impl From<Error> for Interrupt {
    fn from(error: Error) -> Self {
        Interrupt::Failed(Box::new(error))
    }
}

impl From<Cramped> for Interrupt {
    fn from(_: Cramped) -> Self {
        Interrupt::Cramped
    }
}

/// One round of a search, which lasts until any thread decides the root or is interrupted.
pub struct Team<'a> {
    pub known: &'a Known,
    pub recorder: &'a Recorder,
    pub journal: Journal<'a>,
    pub stop: &'a Stop,
    /// A batch is handed over once it has this many numbers.
    pub batch_numbers: usize,
    pub marks: Marks,
    pub halted: AtomicBool,
}

/// The positions that are being expanded.
pub struct Marks(Vec<AtomicU64>);

/// The mark of one position, which is never 0.
#[derive(Clone, Copy)]
pub struct Mark(u64);

impl Mark {
    pub fn new(hash: u64) -> Self {
        Mark(hash | 1)
    }
}

impl Marks {
    pub fn new(threads: usize) -> Self {
        let slots = if threads > 1 { threads * MARKS_PER_THREAD } else { 0 };
        Marks((0..slots).map(|_| AtomicU64::new(0)).collect())
    }

    pub fn is_set(&self, mark: Mark) -> bool {
        self.slot(mark).is_some_and(|slot| slot.load(Relaxed) == mark.0)
    }

    /// Whether this call set the mark, which it cannot if the slot is in use.
    pub fn set(&self, mark: Mark) -> bool {
        self.slot(mark)
            .is_some_and(|slot| slot.compare_exchange(0, mark.0, Relaxed, Relaxed).is_ok())
    }

    pub fn clear(&self, mark: Mark) {
        if let Some(slot) = self.slot(mark) {
            let _ = slot.compare_exchange(mark.0, 0, Relaxed, Relaxed);
        }
    }

    fn slot(&self, mark: Mark) -> Option<&AtomicU64> {
        self.0.get((((mark.0 >> 32) * self.0.len() as u64) >> 32) as usize)
    }
}
