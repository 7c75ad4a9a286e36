//! The vector instructions of the search, and their portable twin.
#![allow(unsafe_code)]

/// Arithmetic on unsigned lanes. Sums and differences saturate.
#[derive(Clone, Copy, Debug)]
pub enum Operation {
    Min,
    Plus,
    Minus,
}

/// An instruction set that this processor is known to have.
pub trait Vectors: Copy + Send + Sync {
    fn zip_u8(self, operation: Operation, a: [u8; 16], b: [u8; 16]) -> [u8; 16];

    fn zip_u16(self, operation: Operation, a: [u16; 8], b: [u16; 8]) -> [u16; 8];

    /// Bit `i` says whether `values[i] <= bound`.
    fn bytes_at_most(self, values: &[u8; 64], bound: u8) -> u64;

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
    fn zip_u8(self, operation: Operation, a: [u8; 16], b: [u8; 16]) -> [u8; 16] {
        std::array::from_fn(|i| match operation {
            Operation::Min => a[i].min(b[i]),
            Operation::Plus => a[i].saturating_add(b[i]),
            Operation::Minus => a[i].saturating_sub(b[i]),
        })
    }

    #[inline(always)]
    fn zip_u16(self, operation: Operation, a: [u16; 8], b: [u16; 8]) -> [u16; 8] {
        std::array::from_fn(|i| match operation {
            Operation::Min => a[i].min(b[i]),
            Operation::Plus => a[i].saturating_add(b[i]),
            Operation::Minus => a[i].saturating_sub(b[i]),
        })
    }

    #[inline(always)]
    fn bytes_at_most(self, values: &[u8; 64], bound: u8) -> u64 {
        // Multiplying by this gathers the lowest bits of eight bytes in the top byte.
        const GATHER: u64 = 0x0102_0408_1020_4080;
        let flags: [u8; 64] = std::array::from_fn(|i| u8::from(values[i] <= bound));
        let groups = flags.as_chunks().0.iter().rev();
        groups.fold(0, |mask, &group| {
            (mask << 8) | (u64::from_le_bytes(group).wrapping_mul(GATHER) >> 56)
        })
    }
}

#[cfg(target_arch = "x86_64")]
pub use x86::native;

#[cfg(target_arch = "x86_64")]
mod x86 {
    use super::{Operation, Vectors};
    use bytemuck::cast;
    use std::arch::x86_64::*;

    #[derive(Clone, Copy)]
    struct Avx2;

    /// AVX2, if the processor has it.
    pub fn native() -> Option<impl Vectors> {
        let present = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("lzcnt")
            && is_x86_feature_detected!("popcnt");
        present.then_some(Avx2)
    }

    impl Vectors for Avx2 {
        #[inline(always)]
        fn zip_u8(self, operation: Operation, a: [u8; 16], b: [u8; 16]) -> [u8; 16] {
            let (a, b) = (cast(a), cast(b));
            // SAFETY: only `native` makes an `Avx2`, after detecting the feature.
            cast(unsafe {
                match operation {
                    Operation::Min => _mm_min_epu8(a, b),
                    Operation::Plus => _mm_adds_epu8(a, b),
                    Operation::Minus => _mm_subs_epu8(a, b),
                }
            })
        }

        #[inline(always)]
        fn zip_u16(self, operation: Operation, a: [u16; 8], b: [u16; 8]) -> [u16; 8] {
            let (a, b) = (cast(a), cast(b));
            // SAFETY: only `native` makes an `Avx2`, after detecting the feature.
            cast(unsafe {
                match operation {
                    Operation::Min => _mm_min_epu16(a, b),
                    Operation::Plus => _mm_adds_epu16(a, b),
                    Operation::Minus => _mm_subs_epu16(a, b),
                }
            })
        }

        #[inline(always)]
        fn bytes_at_most(self, values: &[u8; 64], bound: u8) -> u64 {
            let [low, high]: [__m256i; 2] = cast(*values);
            // SAFETY: only `native` makes an `Avx2`, after detecting the feature.
            unsafe {
                let bound = _mm256_set1_epi8(bound as i8);
                let low = _mm256_cmpeq_epi8(_mm256_min_epu8(low, bound), low);
                let high = _mm256_cmpeq_epi8(_mm256_min_epu8(high, bound), high);
                let (low, high) = (_mm256_movemask_epi8(low), _mm256_movemask_epi8(high));
                u64::from(low as u32) | (u64::from(high as u32) << 32)
            }
        }

        #[inline(always)]
        fn run<R>(self, work: impl FnOnce() -> R) -> R {
            #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
            fn enabled<R>(work: impl FnOnce() -> R) -> R {
                work()
            }
            // SAFETY: only `native` makes an `Avx2`, after detecting these features.
            unsafe { enabled(work) }
        }
    }
}

#[cfg(target_arch = "aarch64")]
pub use arm::native;

#[cfg(target_arch = "aarch64")]
mod arm {
    use super::{Operation, Vectors};
    use bytemuck::cast;
    use std::arch::aarch64::*;

    #[derive(Clone, Copy)]
    struct Neon;

    /// NEON, if the processor has it.
    pub fn native() -> Option<impl Vectors> {
        std::arch::is_aarch64_feature_detected!("neon").then_some(Neon)
    }

    impl Vectors for Neon {
        #[inline(always)]
        fn zip_u8(self, operation: Operation, a: [u8; 16], b: [u8; 16]) -> [u8; 16] {
            let (a, b) = (cast(a), cast(b));
            // SAFETY: only `native` makes a `Neon`, after detecting the feature.
            cast(unsafe {
                match operation {
                    Operation::Min => vminq_u8(a, b),
                    Operation::Plus => vqaddq_u8(a, b),
                    Operation::Minus => vqsubq_u8(a, b),
                }
            })
        }

        #[inline(always)]
        fn zip_u16(self, operation: Operation, a: [u16; 8], b: [u16; 8]) -> [u16; 8] {
            let (a, b) = (cast(a), cast(b));
            // SAFETY: only `native` makes a `Neon`, after detecting the feature.
            cast(unsafe {
                match operation {
                    Operation::Min => vminq_u16(a, b),
                    Operation::Plus => vqaddq_u16(a, b),
                    Operation::Minus => vqsubq_u16(a, b),
                }
            })
        }

        #[inline(always)]
        fn bytes_at_most(self, values: &[u8; 64], bound: u8) -> u64 {
            const BITS: [u8; 16] = [1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128];
            values.as_chunks::<16>().0.iter().rev().fold(0, |mask, group| {
                // SAFETY: only `native` makes a `Neon`, and both loads read arrays of 16 bytes.
                let (low, high) = unsafe {
                    let passed = vcleq_u8(vld1q_u8(group.as_ptr()), vdupq_n_u8(bound));
                    let bits = vandq_u8(passed, vld1q_u8(BITS.as_ptr()));
                    (vaddv_u8(vget_low_u8(bits)), vaddv_u8(vget_high_u8(bits)))
                };
                (mask << 16) | (u64::from(high) << 8) | u64::from(low)
            })
        }
    }
}

/// No vector code is written for this architecture.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
pub fn native() -> Option<impl Vectors> {
    None::<Portable>
}
