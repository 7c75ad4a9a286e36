//! The memory of a search that holds no outcome. It is kept from one search to the next.

use super::hints::Hints;
use super::words::Words;
use crate::error::Result;
use std::sync::atomic::AtomicU32;

/// The memory that a path starts with, which holds some forty everyday positions.
const FIRST_PATH_BYTES: u64 = 256 << 10;

/// Most hints are used soon after they are left, so four times as many would answer only 2% more
/// moves. They are sized when a round begins, and the table may double before the next.
const HINTS_PER_MEMBER: u64 = 4;
const FEWEST_HINTS: u64 = 1 << 12;
const MOST_HINTS: u64 = 1 << 25;

#[derive(Default)]
pub struct Scratch {
    hints: Words<AtomicU32>,
    /// Shared out evenly among the paths in use.
    paths: Vec<u8>,
}

impl Scratch {
    pub fn bytes(&self) -> u64 {
        self.hints.private_bytes() + self.paths.len() as u64
    }

    /// Readies hints for a table of so many members: within `most` bytes, and as far as `can_have`
    /// grants the bytes of all scratch.
    pub fn serve(
        &mut self,
        members: u64,
        most: u64,
        can_have: impl FnOnce(u64) -> bool,
    ) -> Result<()> {
        const HINT_BYTES: u64 = size_of::<AtomicU32>() as u64;
        let wanted = (HINTS_PER_MEMBER * members).min(MOST_HINTS).min(most / HINT_BYTES);
        let mut count = 1 << wanted.max(FEWEST_HINTS).ilog2();
        if count > self.hints.len()
            && !can_have(count as u64 * HINT_BYTES + self.paths.len() as u64)
        {
            count = self.hints.len().max(FEWEST_HINTS as usize);
        }
        if self.hints.len() != count {
            // The old memory goes first.
            self.hints = Words::default();
            self.hints = Words::in_memory(count)?;
        }
        Ok(())
    }

    /// Gives the paths more memory, if `can_have` grants the bytes of all scratch.
    pub fn widen_paths(&mut self, count: usize, can_have: impl FnOnce(u64) -> bool) -> bool {
        let bytes = (2 * self.paths.len() as u64).max(FIRST_PATH_BYTES * count as u64);
        let is_granted = can_have(bytes + self.hints.private_bytes());
        if is_granted {
            // The old memory goes first. The new is zeroed by the system, as it is touched.
            self.paths = vec![];
            self.paths = vec![0; usize::try_from(bytes).unwrap_or(isize::MAX as usize)];
        }
        is_granted
    }

    /// Frees the paths if all scratch takes more than `memory` bytes.
    pub fn shrink_to(&mut self, memory: u64) {
        if self.bytes() > memory {
            self.paths = vec![];
        }
    }

    /// For each of so many paths, the hints and its room.
    pub fn shares(&mut self, count: usize) -> impl Iterator<Item = (Hints<'_>, &mut [u8])> {
        let (hints, share) = (Hints(&self.hints), self.paths.len() / count);
        let mut rest = &mut self.paths[..];
        (0..count).map(move |_| (hints, rest.split_off_mut(..share).unwrap_or_default()))
    }
}
