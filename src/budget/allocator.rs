//! What the process really holds, and how to keep the allocator's slack within a budget.

use mimalloc::sys::{mi_option_arena_purge_immediate_size, mi_option_arena_purge_min_size};

/// In huge pages the slack is 100 MiB or more, for which a smaller budget has too little room.
const LEAST_FOR_HUGE_PAGES: u64 = 1 << 30;

/// Below this budget, memory goes back to the system in small pieces too, and large ones at once.
const LEAST_FOR_LAZY_PURGES: u64 = 2 << 30;
const SMALL_PURGE_KIB: std::ffi::c_long = 64;

/// Freed memory lingers for a moment, in case it is wanted again. A piece above this part of the budget may not.
const PART_THAT_MAY_LINGER: u64 = 32;

/// Changes settings of the whole process. The allocator's own suit a larger budget.
pub fn fit_to(memory: u64) {
    if memory < LEAST_FOR_LAZY_PURGES {
        let kib = (memory / PART_THAT_MAY_LINGER) >> 10;
        mimalloc::option_set(mi_option_arena_purge_immediate_size, kib as _);
        mimalloc::option_set(mi_option_arena_purge_min_size, SMALL_PURGE_KIB);
    }
    if memory < LEAST_FOR_HUGE_PAGES {
        // A kernel that refuses has none.
        #[cfg(target_os = "linux")]
        let _ = rustix::thread::disable_transparent_huge_pages(true);
    }
}

/// Whether the process can do with `most` bytes. True where the system does not tell.
pub fn can_hold_within(most: u64) -> bool {
    let fits = || private_memory().is_none_or(|held| held <= most);
    fits() || {
        mimalloc::collect(true);
        fits()
    }
}

/// What the process holds that no file backs.
fn private_memory() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let field = status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?;
    Some(field.split_whitespace().next()?.parse::<u64>().ok()? << 10)
}
