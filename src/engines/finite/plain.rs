//! Marks the search's types as plain data. Vectors can then be read as words, and the nodes and tables of
//! any vector size can be laid out in one buffer of bytes.
#![allow(unsafe_code)]

use super::kunz::{Kunz, Lane};
use super::moves::SpanTables;
use super::node::Span;
use bytemuck::{Pod, Zeroable};

const fn assert_no_padding<L, const N: usize>() {
    assert!(size_of::<Kunz<L, N>>() == size_of::<[L; N]>());
    assert!(size_of::<Span<L, N>>() == 64 + 128 + 512 + 2 * 64 * size_of::<[L; N]>());
    assert!(size_of::<SpanTables<L, N>>() == 64 + 64 * size_of::<L>() + 256 * size_of::<[L; N]>());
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
unsafe impl<L: Lane, const N: usize> Zeroable for SpanTables<L, N> {}
// SAFETY: as above.
unsafe impl<L: Lane, const N: usize> Pod for SpanTables<L, N> {}
