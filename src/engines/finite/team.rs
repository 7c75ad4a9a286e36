//! What the paths of one search share. A thread has one path, or a few that take turns.
//!
//! All start at the root. A path marks the positions that it is expanding, and leaves a position
//! that another has marked until it has nothing else to try. Marks are hashes, and only steer the
//! paths: a collision costs time and changes no outcome.
//!
//! Most expansions are over in a microsecond, less than a write to shared memory would cost the threads. So
//! a path publishes its marks only now and then, when it *glances* at those of the others.

use super::known::{Known, VectorSize};
use super::recorder::{AppendBatch, Recorder};
use super::sealed::Sealed;
use crate::error::Error;
use crate::stop::Stop;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

const MARKS_PER_PATH: usize = 512;

/// Why a path leaves a position undecided.
#[derive(Debug)]
pub enum Interrupt {
    /// Another path has left the position at this depth, and has likely decided it.
    Overtaken(usize),
    /// Another path has ended the round.
    Halted,
    /// A lone path has used up its polls, so the position is large enough for more paths.
    Outgrown,
    /// The table for this size of vector is full, and must grow.
    Full(VectorSize),
    /// The path does not fit its share of memory.
    Cramped,
    /// The system refuses the stacks for taking turns, as under `ulimit -v`.
    NoStacks,
    /// The stop fell due, the journal failed, or the search met a limit.
    Failed(Box<Error>),
}

/// There is no room for the search path.
pub struct Cramped;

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

/// What the paths share during one *round*, which lasts until any path decides the root or is interrupted.
pub struct Team<'a> {
    pub known: &'a Known,
    pub sealed: &'a Sealed<'a>,
    pub recorder: &'a Recorder,
    pub journal: AppendBatch<'a>,
    pub stop: &'a Stop,
    /// A batch is handed over once it has this many bytes.
    pub batch_bytes: usize,
    pub marks: Marks,
    pub halted: AtomicBool,
}

/// The hashes of the positions that paths are expanding, in a small lossy table. An empty slot holds 0.
pub struct Marks(Vec<AtomicU64>);

/// One path's hold on a position that it is expanding.
#[derive(Clone, Copy)]
pub struct ExpansionMark {
    /// The position's hash with its lowest bit set, so that it differs from an empty slot.
    hash: u64,
    state: MarkState,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum MarkState {
    /// The mark has not been published.
    Unset,
    /// This path has published the mark.
    SetHere,
    /// Another path had already published the same mark.
    SetElsewhere,
}

impl Marks {
    pub fn new(paths: usize) -> Self {
        let slots = if paths > 1 { paths * MARKS_PER_PATH } else { 0 };
        Marks((0..slots).map(|_| AtomicU64::new(0)).collect())
    }

    /// For this many levels from the root, all paths work on the same move, and take the moves in order.
    /// Moves after a winning one would be searched in vain, and near the root each is a great part of the
    /// whole search. With more than 16 paths it is one level, as they find too little to share below two.
    #[inline(always)]
    pub fn levels_in_order(&self) -> usize {
        if self.0.len() <= 16 * MARKS_PER_PATH { 2 } else { 1 }
    }

    /// Returns the mark for a position that is about to be expanded. Returns `None` instead if another path
    /// has marked it and this one `may_leave` it to that path.
    #[inline(always)]
    pub fn enter(&self, hash: u64, may_leave: bool) -> Option<ExpansionMark> {
        let hash = hash | 1;
        match self.slot(hash).is_some_and(|slot| slot.load(Relaxed) == hash) {
            true if may_leave => None,
            true => Some(ExpansionMark { hash, state: MarkState::SetElsewhere }),
            false => Some(ExpansionMark { hash, state: MarkState::Unset }),
        }
    }

    /// Sets the marks of a path. Returns the least depth at which another path has cleared one.
    pub fn publish(&self, path: &mut [ExpansionMark]) -> Option<usize> {
        for (depth, mark) in path.iter_mut().enumerate() {
            let slot = self.slot(mark.hash)?;
            let current = slot.load(Relaxed);
            if mark.state != MarkState::Unset && current != mark.hash {
                return Some(depth);
            } else if mark.state == MarkState::Unset && current == mark.hash {
                mark.state = MarkState::SetElsewhere;
            } else if current == 0 && slot.compare_exchange(0, mark.hash, Relaxed, Relaxed).is_ok()
            {
                mark.state = MarkState::SetHere;
            }
        }
        None
    }

    /// Ends an expansion. Whoever decides a position clears its mark, which calls off the others.
    #[inline(always)]
    pub fn leave(&self, mark: ExpansionMark, is_decided: bool) {
        if let Some(slot) = self.slot(mark.hash)
            && (is_decided || mark.state == MarkState::SetHere)
            && slot.load(Relaxed) == mark.hash
        {
            let _ = slot.compare_exchange(mark.hash, 0, Relaxed, Relaxed);
        }
    }

    #[inline(always)]
    fn slot(&self, hash: u64) -> Option<&AtomicU64> {
        self.0.get((((hash >> 32) * self.0.len() as u64) >> 32) as usize)
    }
}
