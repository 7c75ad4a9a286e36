//! What the process really holds, and how to keep the allocator's slack within a budget.

use mimalloc::sys::{mi_option_arena_purge_immediate_size, mi_option_arena_purge_min_size};

/// In huge pages the slack is 100 MiB or more, for which a smaller budget has too little room.
const LEAST_FOR_HUGE_PAGES: u64 = 1 << 30;

/// Freed memory lingers for a moment, in case it is wanted again. Without huge pages, a piece above this
/// part of the budget may not. With them the allocator's own limit, 32 MiB, is as low.
const PART_THAT_MAY_LINGER: u64 = 32;

/// The allocator gives back only whole huge pages unless it is told otherwise.
const SMALL_PURGE_KIB: std::ffi::c_long = 64;

/// Changes settings of the whole process. The allocator's own suit a larger budget.
pub fn fit_to(memory: u64) {
    if memory < LEAST_FOR_HUGE_PAGES {
        let kib = (memory / PART_THAT_MAY_LINGER) >> 10;
        mimalloc::option_set(mi_option_arena_purge_immediate_size, kib as _);
        purge_small_pieces();
        // A kernel that refuses has none.
        #[cfg(target_os = "linux")]
        let _ = rustix::thread::disable_transparent_huge_pages(true);
    }
}

/// Whether the process can do with `most` bytes. True where the system does not tell.
pub fn can_hold_within(most: u64) -> bool {
    let fits = || private_memory().is_none_or(|held| held <= most);
    fits() || {
        purge_small_pieces();
        mimalloc::collect(true);
        fits()
    }
}

/// This splits huge pages, and so waits until memory is short.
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
