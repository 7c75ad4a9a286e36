//! The search's vector instructions for x86-64, with AVX2.
#![allow(unsafe_code)]

use super::{Kunz, Lane, Operation, Portable, ReadTime, Vectors};
use bytemuck::{cast, cast_slice, cast_slice_mut};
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

/// Asks for the line at `address` to be brought into the processor's cache.
#[inline(always)]
pub fn prefetch<T>(address: *const T, need: ReadTime) {
    // SAFETY: every x86-64 processor has the instructions, and they are harmless at any address.
    unsafe {
        match need {
            ReadTime::Soon => _mm_prefetch::<_MM_HINT_T0>(address.cast()),
            ReadTime::NextTurn => _mm_prefetch::<_MM_HINT_T1>(address.cast()),
        }
    }
}

/// Byte `i` of the result is byte `order[i]` of `a`. It needs AVX2.
#[inline(always)]
unsafe fn shuffle(a: __m256i, order: __m256i) -> __m256i {
    // SAFETY: the caller answers for the feature.
    unsafe {
        // The instruction shuffles within each 16-byte half, so bit 4 of the order picks the half to read.
        let low = _mm256_shuffle_epi8(_mm256_permute2x128_si256::<0x00>(a, a), order);
        let high = _mm256_shuffle_epi8(_mm256_permute2x128_si256::<0x11>(a, a), order);
        _mm256_blendv_epi8(low, high, _mm256_slli_epi16::<3>(order))
    }
}

impl Vectors for Avx2 {
    #[inline(always)]
    fn zip<L: Lane, const N: usize>(
        self,
        operation: Operation,
        mut a: Kunz<L, N>,
        b: Kunz<L, N>,
    ) -> Kunz<L, N> {
        if const { size_of::<[L; N]>() == 16 } {
            let (a, b) = (cast(a), cast(b));
            // SAFETY: only `native` makes an `Avx2`, after detecting the feature.
            return cast(unsafe {
                match operation {
                    Operation::Min => _mm_min_epu8(a, b),
                    Operation::SaturatingAdd => _mm_adds_epu8(a, b),
                }
            });
        }
        let (own, other) = (cast_slice_mut::<L, [u8; 32]>(&mut a.0), cast_slice(&b.0));
        for index in 0..own.len() {
            let (a, b) = (cast(own[index]), cast::<[u8; 32], _>(other[index]));
            // SAFETY: as above.
            own[index] = cast(unsafe {
                match (operation, size_of::<L>()) {
                    (Operation::Min, 1) => _mm256_min_epu8(a, b),
                    (Operation::Min, _) => _mm256_min_epu16(a, b),
                    (Operation::SaturatingAdd, 1) => _mm256_adds_epu8(a, b),
                    (Operation::SaturatingAdd, _) => _mm256_adds_epu16(a, b),
                }
            });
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
        // SAFETY: only `native` makes an `Avx2`, after detecting the feature.
        unsafe {
            if const { size_of::<[L; N]>() == 16 } {
                cast(_mm_shuffle_epi8(cast(a), cast(order)))
            } else if const { size_of::<[L; N]>() == 32 } {
                cast(shuffle(cast(a), cast(order)))
            } else {
                Portable.rotate(a, order, modulus)
            }
        }
    }

    #[inline(always)]
    fn at_most<L: Lane>(self, values: &[L; 64], bound: L) -> u64 {
        let (vectors, bound) = (cast_slice::<L, [u8; 32]>(values), bound.into());
        let mut mask = 0;
        for half in 0..2 {
            // SAFETY: only `native` makes an `Avx2`, after detecting the feature.
            let bits = unsafe {
                let excess = if size_of::<L>() == 1 {
                    _mm256_subs_epu8(cast(vectors[half]), _mm256_set1_epi8(bound as i8))
                } else {
                    let bound = _mm256_set1_epi16(bound as i16);
                    let low = _mm256_subs_epu16(cast(vectors[2 * half]), bound);
                    let high = _mm256_subs_epu16(cast(vectors[2 * half + 1]), bound);
                    _mm256_permute4x64_epi64::<0b11_01_10_00>(_mm256_packs_epi16(low, high))
                };
                _mm256_movemask_epi8(_mm256_cmpeq_epi8(excess, _mm256_setzero_si256()))
            };
            mask |= u64::from(bits as u32) << (32 * half);
        }
        mask
    }

    #[inline(always)]
    fn exceed<L: Lane, const N: usize>(
        self,
        a: Kunz<L, N>,
        lanes: &[u8; 64],
        bounds: &[L; 64],
    ) -> u64 {
        if const { size_of::<L>() > 1 || N > 32 } {
            return Portable.exceed(a, lanes, bounds);
        }
        let (lanes, bounds): ([__m256i; 2], [__m256i; 2]) = (cast(*lanes), cast(*bounds));
        let mut at_most = 0;
        for half in 0..2 {
            // SAFETY: only `native` makes an `Avx2`, after detecting the feature.
            let bits = unsafe {
                let counts = match N {
                    16 => _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(cast(a)), lanes[half]),
                    _ => shuffle(cast(a), lanes[half]),
                };
                let least = _mm256_min_epu8(counts, bounds[half]);
                _mm256_movemask_epi8(_mm256_cmpeq_epi8(least, counts))
            };
            at_most |= u64::from(bits as u32) << (32 * half);
        }
        !at_most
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
