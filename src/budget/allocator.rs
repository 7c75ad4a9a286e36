//! What the process really holds, and how to keep the allocator's slack within a budget.

use mimalloc::sys::{mi_option_arena_purge_immediate_size, mi_option_arena_purge_min_size};

/// The least budget that uses huge pages. They waste 100 MiB or more, which a smaller one cannot spare.
const LEAST_FOR_HUGE_PAGES: u64 = 1 << 30;

/// The allocator keeps freed memory for a moment, in case it is wanted again. Without huge pages, a piece
/// larger than the budget divided by this is given back at once. With them, the allocator's own limit of 32 MiB
/// is low enough.
const PART_THAT_MAY_LINGER: u64 = 32;

/// The allocator gives back only whole huge pages unless it is told otherwise.
const SMALL_PURGE_KIB: std::ffi::c_long = 64;

/// Tunes the allocator, for the whole process, to a small budget. Its defaults suit a large one.
pub fn fit_to(memory: u64) {
    if memory < LEAST_FOR_HUGE_PAGES {
        let kib = (memory / PART_THAT_MAY_LINGER) >> 10;
        mimalloc::option_set(mi_option_arena_purge_immediate_size, kib as _);
        purge_small_pieces();
        // A kernel that refuses this call has no transparent huge pages to disable.
        #[cfg(target_os = "linux")]
        let _ = rustix::thread::disable_transparent_huge_pages(true);
    }
}

/// Whether the process holds at most `most` bytes, if need be after giving freed memory back to the system.
/// True where the system does not tell.
pub fn can_hold_within(most: u64) -> bool {
    let fits = || private_memory().is_none_or(|held| held <= most);
    fits() || {
        purge_small_pieces();
        mimalloc::collect(true);
        fits()
    }
}

/// Lets the allocator give back small pieces. That splits huge pages, so it is done only if memory is short.
fn purge_small_pieces() {
    mimalloc::option_set(mi_option_arena_purge_min_size, SMALL_PURGE_KIB);
}

/// What the process holds that no file backs, as Activity Monitor counts it.
#[cfg(target_os = "macos")]
#[allow(unsafe_code)]
fn private_memory() -> Option<u64> {
    let mut usage = std::mem::MaybeUninit::<libc::rusage_info_v0>::zeroed();
    // SAFETY: the buffer has the type that this flavour fills in, and all zeros is a valid value of it.
    unsafe {
        let status =
            libc::proc_pid_rusage(libc::getpid(), libc::RUSAGE_INFO_V0, usage.as_mut_ptr().cast());
        (status == 0).then(|| usage.assume_init().ri_phys_footprint)
    }
}

/// What the process holds that no file backs.
#[cfg(not(target_os = "macos"))]
fn private_memory() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let field = status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?;
    Some(field.split_whitespace().next()?.parse::<u64>().ok()? << 10)
}
