//! The search's vector instructions for AArch64, with NEON.
#![allow(unsafe_code)]

use super::{Kunz, Lane, Operation, Portable, ReadTime, Vectors};
use bytemuck::{cast, cast_slice, cast_slice_mut};
use std::arch::aarch64::*;

#[derive(Clone, Copy)]
struct Neon;

/// NEON, if the processor has it.
pub fn native() -> Option<impl Vectors> {
    std::arch::is_aarch64_feature_detected!("neon").then_some(Neon)
}

/// Asks for the line at `address` to be brought into the first cache, whatever the need.
#[inline(always)]
pub fn prefetch<T>(address: *const T, _: ReadTime) {
    // SAFETY: every AArch64 processor has the instruction, and it is harmless at any address.
    unsafe {
        std::arch::asm!(
            "prfm pldl1keep, [{}]",
            in(reg) address,
            options(nostack, preserves_flags, readonly),
        );
    }
}

impl Vectors for Neon {
    #[inline(always)]
    fn zip<L: Lane, const N: usize>(
        self,
        operation: Operation,
        mut a: Kunz<L, N>,
        b: Kunz<L, N>,
    ) -> Kunz<L, N> {
        let (own, other) = (cast_slice_mut::<L, [u8; 16]>(&mut a.0), cast_slice(&b.0));
        for index in 0..own.len() {
            let (a, b): ([u8; 16], [u8; 16]) = (own[index], other[index]);
            // SAFETY: only `native` makes a `Neon`, after detecting the feature.
            own[index] = unsafe {
                match (operation, size_of::<L>()) {
                    (Operation::Min, 1) => cast(vminq_u8(cast(a), cast(b))),
                    (Operation::Min, _) => cast(vminq_u16(cast(a), cast(b))),
                    (Operation::SaturatingAdd, 1) => cast(vqaddq_u8(cast(a), cast(b))),
                    (Operation::SaturatingAdd, _) => cast(vqaddq_u16(cast(a), cast(b))),
                }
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
        if const { size_of::<[L; N]>() > 64 } {
            return Portable.rotate(a, order, modulus);
        }
        let mut rotated = order;
        for part in cast_slice_mut::<L, [u8; 16]>(&mut rotated.0) {
            *part = cast(self.shuffle(a, cast(*part)));
        }
        rotated
    }

    #[inline(always)]
    fn at_most<L: Lane>(self, values: &[L; 64], bound: L) -> u64 {
        let (vectors, bound) = (cast_slice::<L, [u8; 16]>(values), bound.into());
        // SAFETY: only `native` makes a `Neon`, after detecting the feature.
        self.mask_of(std::array::from_fn(|quarter| unsafe {
            if size_of::<L>() == 1 {
                vcleq_u8(cast(vectors[quarter]), vdupq_n_u8(bound as u8))
            } else {
                let low = vcleq_u16(cast(vectors[2 * quarter]), vdupq_n_u16(bound as u16));
                let high = vcleq_u16(cast(vectors[2 * quarter + 1]), vdupq_n_u16(bound as u16));
                vcombine_u8(vmovn_u16(low), vmovn_u16(high))
            }
        }))
    }

    #[inline(always)]
    fn exceed<L: Lane, const N: usize>(
        self,
        a: Kunz<L, N>,
        lanes: &[u8; 64],
        bounds: &[L; 64],
    ) -> u64 {
        if const { size_of::<L>() > 1 } {
            return Portable.exceed(a, lanes, bounds);
        }
        let (lanes, bounds): ([uint8x16_t; 4], [uint8x16_t; 4]) = (cast(*lanes), cast(*bounds));
        // SAFETY: only `native` makes a `Neon`, after detecting the feature.
        self.mask_of(std::array::from_fn(|quarter| unsafe {
            vcgtq_u8(self.shuffle(a, lanes[quarter]), bounds[quarter])
        }))
    }
}

impl Neon {
    /// Byte `i` of the result is byte `order[i]` of `a`, which has at most 64.
    #[inline(always)]
    fn shuffle<L: Lane, const N: usize>(self, a: Kunz<L, N>, order: uint8x16_t) -> uint8x16_t {
        // SAFETY: only `native` makes a `Neon`, after detecting the feature.
        unsafe {
            match size_of::<[L; N]>() {
                16 => vqtbl1q_u8(cast(a), order),
                32 => vqtbl2q_u8(cast(a), order),
                _ => vqtbl4q_u8(cast(a), order),
            }
        }
    }

    /// Packs 64 bytes, each all ones or all zeros, into one bit each.
    #[inline(always)]
    fn mask_of(self, [a, b, c, d]: [uint8x16_t; 4]) -> u64 {
        let bits = cast::<[u8; 16], _>([1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128]);
        // SAFETY: only `native` makes a `Neon`, after detecting the feature.
        unsafe {
            let low = vpaddq_u8(vandq_u8(a, bits), vandq_u8(b, bits));
            let high = vpaddq_u8(vandq_u8(c, bits), vandq_u8(d, bits));
            let sums = vpaddq_u8(low, high);
            u64::from_le_bytes(cast(vget_low_u8(vpaddq_u8(sums, sums))))
        }
    }
}
