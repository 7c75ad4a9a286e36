//! Reads a file in place, and survives if the file is cut or goes away meanwhile.
//!
//! The system reports such a loss with the signal SIGBUS, which would end the process. The handler
//! here puts zeros where the lost pages were, so the reader's checksums fail as for any other damage.
#![allow(unsafe_code)]

use memmap2::Mmap;
use parking_lot::Mutex;
use std::ffi::{c_int, c_void};
use std::fs::File;
use std::io;
use std::ops::Deref;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

/// The addresses of one map. Slots are reused and never freed, so that the handler can walk their
/// list without taking a lock.
struct Slot {
    start: AtomicUsize,
    /// The address just past the map, or 0 while the slot is unused.
    end: AtomicUsize,
    next: OnceLock<&'static Slot>,
}

static FIRST_SLOT: Slot = Slot::unused();

/// Held by whoever is claiming a slot.
static CLAIMING: Mutex<()> = Mutex::new(());

/// What the signal handler needs to know about the system. It is filled in before the first map is made.
struct System {
    page_bytes: usize,
    earlier_action: libc::sigaction,
}

static SYSTEM: OnceLock<System> = OnceLock::new();

impl Slot {
    const fn unused() -> Self {
        Slot { start: AtomicUsize::new(0), end: AtomicUsize::new(0), next: OnceLock::new() }
    }

    fn claim(bytes: &[u8]) -> &'static Slot {
        let (_alone, mut slot) = (CLAIMING.lock(), &FIRST_SLOT);
        while slot.end.load(SeqCst) != 0 {
            slot = slot.next.get_or_init(|| Box::leak(Box::new(Slot::unused())));
        }
        slot.start.store(bytes.as_ptr_range().start as usize, SeqCst);
        slot.end.store(bytes.as_ptr_range().end as usize, SeqCst);
        slot
    }

    /// The end of this slot's map, if `address` lies in it.
    fn end_after(&self, address: usize) -> Option<usize> {
        // Reading the end twice shows whether the slot has changed hands in between.
        let (end, start) = (self.end.load(SeqCst), self.start.load(SeqCst));
        ((start..end).contains(&address) && self.end.load(SeqCst) == end).then_some(end)
    }
}

/// The bytes of a mapped file. Any of them may turn to zeros if the file is cut, so readers must test a
/// checksum.
pub struct MappedFile {
    map: Mmap,
    slot: &'static Slot,
}

impl MappedFile {
    pub fn of(file: &File) -> io::Result<Self> {
        SYSTEM.get_or_init(install_handler);
        // SAFETY: sylver never rewrites such a file in place. If someone else does, the reader sees
        // other bytes, and every reader tests a checksum and indexes only within bounds.
        let map = unsafe { Mmap::map(file) }?;
        Ok(MappedFile { slot: Slot::claim(&map), map })
    }
}

impl Deref for MappedFile {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.map
    }
}

impl Drop for MappedFile {
    fn drop(&mut self) {
        self.slot.end.store(0, SeqCst);
    }
}

fn install_handler() -> System {
    // SAFETY: all zeros is a valid `sigaction`, both pointers are to live values, and the handler has
    // the signature that SA_SIGINFO calls for.
    unsafe {
        let [mut action, mut earlier_action]: [libc::sigaction; 2] = std::mem::zeroed();
        action.sa_sigaction = on_bus_error as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(libc::SIGBUS, &action, &mut earlier_action);
        System { page_bytes: libc::sysconf(libc::_SC_PAGESIZE) as usize, earlier_action }
    }
}

extern "C" fn on_bus_error(signal: c_int, details: *mut libc::siginfo_t, _: *mut c_void) {
    let Some(system) = SYSTEM.get() else { return };
    // SAFETY: the system passes valid details to a handler that was installed with SA_SIGINFO.
    let address = unsafe { (*details).si_addr() } as usize;
    let mut slots = std::iter::successors(Some(&FIRST_SLOT), |slot| slot.next.get().copied());
    if let Some(end) = slots.find_map(|slot| slot.end_after(address)) {
        let page = address - address % system.page_bytes;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_FIXED;
        // SAFETY: these pages belong to a map that the interrupted thread is reading, and so is alive.
        let zeros = unsafe { libc::mmap(page as _, end - page, libc::PROT_READ, flags, -1, 0) };
        if zeros != libc::MAP_FAILED {
            return;
        }
    }
    // SAFETY: both calls are allowed in a handler. They hand the signal to whoever had it before.
    unsafe {
        libc::sigaction(signal, &system.earlier_action, std::ptr::null_mut());
        libc::raise(signal);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::Write;

    #[test]
    fn the_part_of_a_file_that_is_cut_off_reads_as_zeros() {
        let files = [(); 2].map(|()| {
            let mut file = tempfile::tempfile().unwrap();
            file.write_all(&vec![1; 1 << 20]).unwrap();
            file
        });
        let maps = files.each_ref().map(|file| MappedFile::of(file).unwrap());
        files[1].set_len(100_000).unwrap();
        let ones = maps.map(|map| map.iter().filter(|&&byte| byte == 1).count());
        assert_eq!(ones, [1 << 20, 100_000]);
    }
}
