//! The command's allocator.
//!
//! It replaces glibc's allocator. With that one, the caches of blocks in many sizes fragment the heap beyond
//! the memory budget, and a long search spends up to a third of its time looking for free chunks.
#![allow(unsafe_code)]

use mimalloc::MiMalloc;
use mimalloc::sys::{mi_option_arena_max_object_size, mi_option_arena_reserve};
use rustix::process::{Resource, getrlimit};
use std::alloc::{GlobalAlloc, Layout};
use std::sync::Once;

/// `ulimit` counts addresses that are reserved, and the allocator never gives back those of its arenas.
/// So under a limit the arenas are small, and large objects stay out of them.
const LIMITED_ARENA_KIB: std::ffi::c_long = 32 << 10;
const LIMITED_OBJECT_KIB: std::ffi::c_long = 4 << 10;

/// A wrapper of mimalloc that reserves few addresses under a `ulimit`, and exits with advice if memory runs
/// out.
pub struct Heap;

/// Sets the allocator's options on the first allocation, which the standard library makes before `main`.
#[inline]
fn prepare() {
    static PREPARED: Once = Once::new();
    PREPARED.call_once(|| {
        if [Resource::Data, Resource::As].into_iter().any(|it| getrlimit(it).current.is_some()) {
            mimalloc::option_set(mi_option_arena_reserve, LIMITED_ARENA_KIB);
            mimalloc::option_set(mi_option_arena_max_object_size, LIMITED_OBJECT_KIB);
            // zstd uses the C library's allocator, which would reserve 64 MiB for each thread.
            #[cfg(target_env = "gnu")]
            // SAFETY: it only sets a number.
            unsafe {
                libc::mallopt(libc::M_ARENA_MAX, 1)
            };
        }
    });
}

#[inline]
fn or_exit(memory: *mut u8) -> *mut u8 {
    if memory.is_null() { exit_for_lack_of_memory() } else { memory }
}

/// Prints advice and ends the process. To a store this is like a kill, so only the tasks in hand are lost.
#[cold]
fn exit_for_lack_of_memory() -> ! {
    const MESSAGE: &str = "error: the system has refused more memory; give a smaller --memory or \
        fewer --threads, or raise the limits that `ulimit -v` and `ulimit -d` show\n";
    // SAFETY: the pointer and the length are those of one string. Neither call allocates.
    unsafe {
        libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
        libc::_exit(2)
    }
}

// SAFETY: each method hands its arguments to mimalloc as they are, and returns what that returns.
unsafe impl GlobalAlloc for Heap {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        prepare();
        // SAFETY: the caller has promised what mimalloc asks for.
        or_exit(unsafe { MiMalloc.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        prepare();
        // SAFETY: the caller has promised what mimalloc asks for.
        or_exit(unsafe { MiMalloc.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        // SAFETY: the caller has promised what mimalloc asks for.
        or_exit(unsafe { MiMalloc.realloc(memory, layout, new_size) })
    }

    #[inline]
    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: the caller has promised what mimalloc asks for.
        unsafe { MiMalloc.dealloc(memory, layout) }
    }
}
