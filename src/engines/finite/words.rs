//! Zeroed arrays of atomic words, in maps of their own.
#![allow(unsafe_code)]

use crate::error::{Error, Result};

use crate::units::show_size;
use memmap2::{MmapMut, MmapRaw};
use std::ops::Deref;

use std::ptr::NonNull;
use std::sync::atomic::{AtomicU32, AtomicU64};

/// An atomic integer.
///
/// # Safety
///
/// Every pattern of bits must be a value, and a page must be aligned enough for one.
pub unsafe trait Word: Sync {}

// SAFETY: it has the layout of an integer.
unsafe impl Word for AtomicU32 {}
// SAFETY: as above.
unsafe impl Word for AtomicU64 {}

pub struct Words<W: Word = AtomicU64> {
    words: NonNull<[W]>,
    private_bytes: u64,
    _map: Option<MmapRaw>,
}

// SAFETY: a `Words` owns its map, and lends it only as atomics.
unsafe impl<W: Word> Send for Words<W> {}
// SAFETY: as above.
unsafe impl<W: Word> Sync for Words<W> {}

impl<W: Word> Default for Words<W> {
    fn default() -> Self {
        Words { words: NonNull::from(&[][..]), private_bytes: 0, _map: None }
    }
}

impl<W: Word> Words<W> {
    pub fn in_memory(count: usize) -> Result<Self> {
        let bytes = (count * size_of::<W>()) as u64;
        let map = MmapMut::map_anon(bytes as usize).map_err(|error| {
            Error::TooLarge(format!("cannot get {} of memory: {error}", show_size(bytes)))
        })?;
        // Only advice: look-ups are random, so they miss the TLB on small pages.
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        Ok(Self::over(map.into(), bytes))
    }

    fn over(map: MmapRaw, private_bytes: u64) -> Self {
        let start = NonNull::new(map.as_mut_ptr().cast()).expect("a map is never at address 0");
        let words = NonNull::slice_from_raw_parts(start, map.len() / size_of::<W>());
        Words { words, private_bytes, _map: Some(map) }
    }

    pub fn private_bytes(&self) -> u64 {
        self.private_bytes
    }
}

impl<W: Word> Deref for Words<W> {
    type Target = [W];

    #[inline(always)]
    fn deref(&self) -> &[W] {
        // SAFETY: the slice is empty, or covers a page-aligned, writable map that lives as long as
        // `self`. Nothing else reaches the map: it is anonymous.
        unsafe { self.words.as_ref() }
    }
}
