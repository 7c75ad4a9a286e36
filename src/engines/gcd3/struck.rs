//! The cells ahead in a line that can move to one of its P cells.

use super::masks::{Chunk, HEIGHTS, Mask};
use super::moves::{Strike, Strikes};

/// The struck cells, in a ring buffer of heights. It reaches from the current chunk's first height to f
/// above its last.
pub struct Struck<const W: usize> {
    ring: Vec<Mask<W>>,
    /// The index in `ring` of the current chunk's first height.
    start: usize,
}

impl<const W: usize> Struck<W> {
    pub fn new(frobenius: u32) -> Self {
        let length = (frobenius as usize + HEIGHTS + 1).next_power_of_two();
        Struck { ring: vec![Mask::NONE; length], start: 0 }
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.ring.fill(Mask::NONE);
    }

    #[inline(always)]
    pub fn ahead(&mut self) -> Ahead<'_, W> {
        Ahead { ring: &mut self.ring, start: self.start }
    }

    /// Moves up by this many chunks, and clears the heights that are left behind.
    #[inline(always)]
    pub fn advance(&mut self, chunks: u32) {
        for _ in 0..(chunks as usize).min(self.ring.len() / HEIGHTS) {
            self.ring[self.start..][..HEIGHTS].copy_from_slice(&Chunk::NONE.0);
            self.start = (self.start + HEIGHTS) & (self.ring.len() - 1);
        }
    }
}

/// A view of the ring, valid until the line moves on to another chunk.
pub struct Ahead<'a, const W: usize> {
    ring: &'a mut [Mask<W>],
    start: usize,
}

impl<const W: usize> Ahead<'_, W> {
    /// The struck cells `offset` heights above the chunk's first.
    #[inline(always)]
    pub fn at(&mut self, offset: usize) -> &mut Mask<W> {
        &mut self.ring[(self.start + offset) & (self.ring.len() - 1)]
    }

    /// Strikes the cells that can move down to a P cell, which is `offset` heights into the current chunk.
    #[inline(always)]
    pub fn strike_above(&mut self, offset: usize, strikes: &Strikes<W>, all_rare: &[Strike<W>]) {
        for strike in &strikes.usual {
            *self.at(offset + strike.rise) |= strike.shapes;
        }
        if !strikes.rare.is_empty() {
            for strike in &all_rare[strikes.rare.start as usize..strikes.rare.end as usize] {
                *self.at(offset + strike.rise) |= strike.shapes;
            }
        }
    }
}
