//! Sets of shapes as bits. The compiler turns these operations into vector instructions.

use crate::format::lines::CHUNK_HEIGHTS;
use std::array::from_fn;
use std::ops::{BitAnd, BitOr, BitOrAssign, Not};

pub const HEIGHTS: usize = CHUNK_HEIGHTS as usize;

/// A set of shapes, by their ranks, which are below 64 · `W`.
#[derive(Clone, Copy, PartialEq)]
pub struct Mask<const W: usize>(pub [u64; W]);

impl<const W: usize> Mask<W> {
    pub const NONE: Self = Mask([0; W]);

    pub fn of(shapes: impl IntoIterator<Item = usize>) -> Self {
        let mut mask = Self::NONE;
        shapes.into_iter().for_each(|shape| mask.insert(shape));
        mask
    }

    #[inline(always)]
    pub fn insert(&mut self, shape: usize) {
        self.0[shape / 64] |= 1 << (shape % 64);
    }

    #[inline(always)]
    pub fn contains(&self, shape: usize) -> bool {
        self.0[shape / 64] >> (shape % 64) & 1 == 1
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.iter().fold(0, |bits, word| bits | word) == 0
    }

    /// Calls `visit` with each shape in the set, in ascending order.
    #[inline(always)]
    pub fn for_each(&self, mut visit: impl FnMut(usize)) {
        for (place, &word) in self.0.iter().enumerate() {
            let mut rest = word;
            while rest != 0 {
                visit(64 * place + rest.trailing_zeros() as usize);
                rest &= rest - 1;
            }
        }
    }
}

impl<const W: usize> BitOr for Mask<W> {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Mask(from_fn(|at| self.0[at] | other.0[at]))
    }
}

impl<const W: usize> BitOrAssign for Mask<W> {
    #[inline(always)]
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl<const W: usize> BitAnd for Mask<W> {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        Mask(from_fn(|at| self.0[at] & other.0[at]))
    }
}

impl<const W: usize> Not for Mask<W> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        Mask(from_fn(|at| !self.0[at]))
    }
}

/// A set of shapes for each height of a chunk. It takes `W` whole cache lines.
#[derive(Clone, Copy, PartialEq)]
#[repr(align(64))]
pub struct Chunk<const W: usize>(pub [Mask<W>; HEIGHTS]);

const _: () = assert!(size_of::<Chunk<3>>() == 3 * 64);

impl<const W: usize> Chunk<W> {
    pub const NONE: Self = Chunk([Mask::NONE; HEIGHTS]);

    #[inline(always)]
    pub fn add(&mut self, other: &Self) {
        for (own, other) in self.0.iter_mut().zip(&other.0) {
            *own |= *other;
        }
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.iter().fold(Mask::NONE, |all, &mask| all | mask).is_empty()
    }
}
