//! One thread's lossy cache of N-positions and their winning moves.
//!
//! An entry holds 16 bits of a position's hash, and a move. It only says what to look up first, so
//! a collision costs time and changes no outcome.

use super::vector::prefetch;

pub struct Hints<'a>(pub &'a mut [[u16; 2]]);

impl Hints<'_> {
    /// The same hints. A copy in a local variable can stay in registers.
    #[inline(always)]
    pub fn reborrow(&mut self) -> Hints<'_> {
        Hints(self.0)
    }

    #[inline(always)]
    pub fn fetch(&self, hash: u64) {
        prefetch(self.0.as_ptr().wrapping_add(self.index(hash)));
    }

    /// The move noted for the position with this hash, or for one like it.
    #[inline(always)]
    pub fn get(&self, hash: u64) -> Option<usize> {
        let [tag, reply] = self.0[self.index(hash)];
        (tag == hash as u16).then_some(reply.into())
    }

    #[inline(always)]
    pub fn put(&mut self, hash: u64, reply: usize) {
        self.0[self.index(hash)] = [hash as u16, reply as u16];
    }

    #[inline(always)]
    fn index(&self, hash: u64) -> usize {
        (((hash >> 32) * self.0.len() as u64) >> 32) as usize
    }
}
