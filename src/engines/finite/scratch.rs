//! The search's working memory: the hints, and the nodes of its paths. It holds no outcomes, so it can be
//! dropped at any time, but it is kept for the next search.

use super::hints::Hints;
use super::words::Words;
use crate::error::Result;
use std::sync::atomic::AtomicU32;

/// The memory that a path starts with, which holds some forty everyday positions.
const FIRST_PATH_BYTES: u64 = 256 << 10;

/// How many hints are kept for each known P-position. Most hints are used soon after they are stored, so
/// four times as many would answer only 2% more moves. They are sized when a round begins, and the table
/// may double before the next.
const HINTS_PER_MEMBER: u64 = 4;
const FEWEST_HINTS: u64 = 1 << 12;
const MOST_HINTS: u64 = 1 << 25;

#[derive(Default)]
pub struct Scratch {
    hints: Words<AtomicU32>,
    /// The memory for the paths' nodes, which is shared out evenly among the paths in use.
    paths: Vec<u8>,
}

/// The scratch that one path works with.
pub struct PathShare<'a> {
    /// The hints, which are the same for all paths.
    pub hints: Hints<'a>,
    /// The path's own memory for its nodes and tables.
    pub room: &'a mut [u8],
}

impl Scratch {
    pub fn bytes(&self) -> u64 {
        self.hints.private_bytes() + self.paths.len() as u64
    }

    /// Sizes the hints for a table with this many `members`, within `most` bytes. They grow only if
    /// `can_have` grants the bytes that all scratch would then take.
    pub fn resize_hints(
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
            // Free the old hints first, so that old and new are never held at once.
            self.hints = Words::default();
            self.hints = Words::in_memory(count)?;
        }
        Ok(())
    }

    /// Gives `count` paths more memory, if `can_have` grants the bytes that all scratch would then take.
    /// Returns whether it did.
    pub fn widen_paths(&mut self, count: usize, can_have: impl FnOnce(u64) -> bool) -> bool {
        let bytes = (2 * self.paths.len() as u64).max(FIRST_PATH_BYTES * count as u64);
        let is_granted = can_have(bytes + self.hints.private_bytes());
        if is_granted {
            // Free the old memory first. The system zeroes the new memory as it is touched.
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

    /// Divides the scratch among `count` paths.
    pub fn shares(&mut self, count: usize) -> impl Iterator<Item = PathShare<'_>> {
        let (hints, share) = (Hints(&self.hints), self.paths.len() / count);
        let mut rest = &mut self.paths[..];
        (0..count).map(move |_| PathShare {
            hints,
            room: rest.split_off_mut(..share).unwrap_or_default(),
        })
    }
}
