//! The memory that the threads of a search do not share. It is kept from one search to the next.

use super::hints::Hints;

/// The memory that a thread's path starts with, which holds some forty everyday positions.
const FIRST_PATH_BYTES: u64 = 256 << 10;

/// More hints would hit more often, but would push the filter out of the processor's cache.
const MOST_HINT_BYTES: u64 = 512 << 10;

const BYTES_PER_HINT: u64 = 4;

#[derive(Default)]
pub struct Scratch {
    hints: Vec<[u16; 2]>,
    hints_per_thread: usize,
    /// Shared out evenly among the threads at work.
    paths: Vec<u8>,
}

impl Scratch {
    /// Readies hints for this many threads, within `memory` bytes.
    pub fn serve(&mut self, threads: usize, memory: u64) {
        let bytes = MOST_HINT_BYTES.min(memory / threads as u64);
        self.hints_per_thread = (bytes / BYTES_PER_HINT).max(1) as usize;
        if self.hints.len() != threads * self.hints_per_thread {
            self.hints = vec![[0; 2]; threads * self.hints_per_thread];
        }
    }

    /// Gives the paths more memory, and says whether `memory` bytes for all scratch allowed that.
    pub fn widen_paths(&mut self, threads: usize, memory: u64) -> bool {
        let wanted = (2 * self.paths.len() as u64).max(FIRST_PATH_BYTES * threads as u64);
        let bytes = wanted.min(memory.saturating_sub(self.hint_bytes()));
        let is_more = bytes > self.paths.len() as u64;
        if is_more {
            // The old memory goes first. The new is zeroed by the system, as it is touched.
            self.paths = vec![];
            self.paths = vec![0; usize::try_from(bytes).unwrap_or(isize::MAX as usize)];
        }
        is_more
    }

    /// Frees the paths if all scratch takes more than `memory` bytes.
    pub fn shrink_to(&mut self, memory: u64) {
        if self.hint_bytes() + self.paths.len() as u64 > memory {
            self.paths = vec![];
        }
    }

    /// Each thread's hints, and the room for its path.
    pub fn shares(&mut self, threads: usize) -> impl Iterator<Item = (Hints<'_>, &mut [u8])> {
        let share = self.paths.len() / threads;
        let mut rest = &mut self.paths[..];
        let hints = self.hints.chunks_exact_mut(self.hints_per_thread).take(threads);
        hints.map(move |hints| (Hints(hints), rest.split_off_mut(..share).unwrap_or_default()))
    }

    fn hint_bytes(&self) -> u64 {
        self.hints.len() as u64 * BYTES_PER_HINT
    }
}
