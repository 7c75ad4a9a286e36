//! Runs a kernel with the best instructions that this processor has, chosen at run time.
//!
//! The kernels are plain Rust that the compiler vectorises. Each is compiled twice on x86-64: for
//! AVX2, and for the baseline that every such processor has. NEON is the baseline on AArch64.
#![allow(unsafe_code)]

#[cfg(test)]
thread_local! {
    pub static FORCE_PORTABLE: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

/// Runs `kernel`, compiled for AVX2 if the processor has it. The closure, and all that it calls, must be
/// `#[inline(always)]` to gain anything.
#[inline(always)]
pub fn vectorised<R>(kernel: impl FnOnce() -> R) -> R {
    #[cfg(test)]
    if FORCE_PORTABLE.get() {
        return kernel();
    }
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("popcnt")
    {
        #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
        fn with_avx2<R>(kernel: impl FnOnce() -> R) -> R {
            kernel()
        }
        // SAFETY: each feature that the function enables has just been detected.
        return unsafe { with_avx2(kernel) };
    }
    kernel()
}

/// Asks for an item to be brought into the cache. It changes no result.
#[inline(always)]
pub fn prefetch<T>(items: &[T], place: usize) {
    let _address = items.as_ptr().wrapping_add(place);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE is part of x86-64, and a prefetch may be given any address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
}
