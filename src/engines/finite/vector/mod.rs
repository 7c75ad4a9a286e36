//! The vector instructions of the search, and a portable version in plain Rust that gives the same results.

#[cfg(target_arch = "aarch64")]
mod arm;
#[cfg(target_arch = "x86_64")]
mod x86;

#[cfg(target_arch = "aarch64")]
pub use arm::{native, prefetch};
#[cfg(target_arch = "x86_64")]
pub use x86::{native, prefetch};

use super::kunz::{Kunz, Lane};

/// When a prefetched cache line will be read.
#[derive(Clone, Copy)]
pub enum ReadTime {
    /// The line is read soon, so it goes into the first-level cache.
    Soon,
    /// The line is read after other paths have had their turns. It waits in the second-level cache, which
    /// can have more lines on their way than the first.
    NextTurn,
}

/// Arithmetic on unsigned lanes.
#[derive(Clone, Copy, Debug)]
pub enum Operation {
    Min,
    SaturatingAdd,
}

/// An instruction set that this processor is known to have.
pub trait Vectors: Copy + Send + Sync {
    /// Combines each lane of `a` with the same lane of `b`.
    fn zip<L: Lane, const N: usize>(
        self,
        operation: Operation,
        a: Kunz<L, N>,
        b: Kunz<L, N>,
    ) -> Kunz<L, N>;

    /// Rotates the lanes below the modulus. `order` gives the place that each of their bytes comes
    /// from. The spare lanes may take any value.
    fn rotate<L: Lane, const N: usize>(
        self,
        a: Kunz<L, N>,
        order: Kunz<L, N>,
        modulus: usize,
    ) -> Kunz<L, N>;

    /// Bit `i` says whether `values[i] <= bound`.
    fn at_most<L: Lane>(self, values: &[L; 64], bound: L) -> u64;

    /// Bit `i` says whether lane `lanes[i]` of `a` is above `bounds[i]`.
    fn exceed<L: Lane, const N: usize>(
        self,
        a: Kunz<L, N>,
        lanes: &[u8; 64],
        bounds: &[L; 64],
    ) -> u64;

    /// Runs `work`, which must be inlined, compiled for this instruction set.
    #[inline(always)]
    fn run<R>(self, work: impl FnOnce() -> R) -> R {
        work()
    }
}

/// Plain Rust, for any processor.
#[derive(Clone, Copy)]
pub struct Portable;

impl Vectors for Portable {
    #[inline(always)]
    fn zip<L: Lane, const N: usize>(
        self,
        operation: Operation,
        mut a: Kunz<L, N>,
        b: Kunz<L, N>,
    ) -> Kunz<L, N> {
        for (a, &b) in a.0.iter_mut().zip(&b.0) {
            *a = match operation {
                Operation::Min => b.min(*a),
                Operation::SaturatingAdd => a.saturating_add(b),
            };
        }
        a
    }

    #[inline(always)]
    fn rotate<L: Lane, const N: usize>(
        self,
        a: Kunz<L, N>,
        order: Kunz<L, N>,
        modulus: usize,
    ) -> Kunz<L, N> {
        let mut twice = [a.0; 2];
        let twice = twice.as_flattened_mut();
        twice[modulus..][..N].copy_from_slice(&a.0);
        let first_byte = bytemuck::bytes_of(&order)[0];
        Kunz::first_of(&twice[usize::from(first_byte) / size_of::<L>()..])
    }

    #[inline(always)]
    fn at_most<L: Lane>(self, values: &[L; 64], bound: L) -> u64 {
        mask_of(std::array::from_fn(|i| u8::from(values[i] <= bound)))
    }

    #[inline(always)]
    fn exceed<L: Lane, const N: usize>(
        self,
        a: Kunz<L, N>,
        lanes: &[u8; 64],
        bounds: &[L; 64],
    ) -> u64 {
        mask_of(std::array::from_fn(|i| u8::from(a.0[usize::from(lanes[i]) % N] > bounds[i])))
    }
}

#[inline(always)]
fn mask_of(flags: [u8; 64]) -> u64 {
    // Multiplying by this gathers the lowest bits of eight bytes in the top byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    flags.as_chunks().0.iter().rev().fold(0, |mask, &group| {
        (mask << 8) | (u64::from_le_bytes(group).wrapping_mul(GATHER) >> 56)
    })
}

/// No vector code is written for this architecture.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
pub fn native() -> Option<impl Vectors> {
    None::<Portable>
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
pub fn prefetch<T>(_: *const T, _: ReadTime) {}
