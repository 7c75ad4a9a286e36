//! Lets vectors of any size be read as words, and their spans share one thread's memory.
#![allow(unsafe_code)]

use super::kunz::{Kunz, Lane};
use super::moves::Numbers;
use super::node::Span;
use bytemuck::{Pod, Zeroable};

const fn assert_no_padding<L, const N: usize>() {
    assert!(size_of::<Kunz<L, N>>() == size_of::<[L; N]>());
    assert!(size_of::<Span<L, N>>() == 64 + 128 + 512 + 2 * 64 * size_of::<[L; N]>());
    assert!(size_of::<Numbers<L, N>>() == 64 + 64 * size_of::<L>() + 256 * size_of::<[L; N]>());
}

// These are all the sizes that `in_smallest_vector` makes.
const _: () = {
    assert_no_padding::<u8, 16>();
    assert_no_padding::<u8, 32>();
    assert_no_padding::<u8, 64>();
    assert_no_padding::<u16, 16>();
    assert_no_padding::<u16, 32>();
    assert_no_padding::<u16, 64>();
};

// SAFETY: the three types are `repr(C)`, hold only integers, and have no padding, as asserted above.
unsafe impl<L: Lane, const N: usize> Zeroable for Kunz<L, N> {}
// SAFETY: as above.
unsafe impl<L: Lane, const N: usize> Pod for Kunz<L, N> {}
// SAFETY: as above.
unsafe impl<L: Lane, const N: usize> Zeroable for Span<L, N> {}
// SAFETY: as above.
unsafe impl<L: Lane, const N: usize> Pod for Span<L, N> {}
// SAFETY: as above.
unsafe impl<L: Lane, const N: usize> Zeroable for Numbers<L, N> {}
// SAFETY: as above.
unsafe impl<L: Lane, const N: usize> Pod for Numbers<L, N> {}
