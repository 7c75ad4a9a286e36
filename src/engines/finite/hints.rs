//! A lossy cache of N-positions and their winning moves, which all threads share.
//!
//! An entry holds 16 bits of a position's hash, and a move. It only says what to look up first, so
//! a collision costs time and changes no outcome.

use super::vector::{ReadTime, prefetch};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

/// A view of the cache. The number of entries must be a power of two.
#[derive(Clone, Copy)]
pub struct Hints<'a>(pub &'a [AtomicU32]);

impl<'a> Hints<'a> {
    #[inline(always)]
    pub fn fetch(self, hash: u64, need: ReadTime) {
        prefetch(self.entry(hash), need);
    }

    /// Returns whether the entry's 16 bits of hash match `hash`, and the entry's move. The move means
    /// nothing without a match. This is not an `Option`, so that the caller needs no branch.
    #[inline(always)]
    pub fn get(self, hash: u64) -> (bool, u16) {
        let entry = self.entry(hash).load(Relaxed);
        (entry as u16 == hash as u16, (entry >> 16) as u16)
    }

    #[inline(always)]
    pub fn put(self, hash: u64, reply: usize) {
        self.entry(hash).store((reply as u32) << 16 | u32::from(hash as u16), Relaxed);
    }

    #[inline(always)]
    fn entry(self, hash: u64) -> &'a AtomicU32 {
        &self.0[(hash >> 16) as usize & (self.0.len() - 1)]
    }
}
