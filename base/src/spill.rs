//! Temporary files as room for sets that outgrow the memory budget.
#![allow(unsafe_code)]

use crate::disk::{DiskBudget, Reservation};
use crate::error::{AtPath, Result};
use bytemuck::Pod;
use memmap2::{Advice, MmapMut};
use rustix::io::Errno;
use std::io;
use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};

/// Maps a new temporary file of `bytes` zeros. Its blocks are reserved first, since writing to a map on a
/// full disk raises SIGBUS.
fn map_new_file(bytes: u64, directory: &Path) -> io::Result<MmapMut> {
    let mut file = tempfile::tempfile_in(directory)?;
    match rustix::fs::fallocate(&file, rustix::fs::FallocateFlags::empty(), 0, bytes) {
        // Some file systems, such as NFS before 4.2, cannot reserve blocks, so the zeros are written out. The
        // two codes are the same on Linux, and differ on macOS.
        Err(code) if [Errno::OPNOTSUPP, Errno::NOTSUP].contains(&code) => {
            io::copy(&mut io::Read::take(io::repeat(0), bytes), &mut file)?;
            file.sync_data()?;
        }
        reserved => reserved?,
    }
    // SAFETY: the file has no name and is closed here, so only this map can change it.
    let map = unsafe { MmapMut::map_mut(&file) }?;
    // Access is random, so reading ahead would push useful pages out. This is only advice, and may fail.
    let _ = map.advise(Advice::Random);
    Ok(map)
}

/// How much memory a large table may take, and the directory and disk budget for what does not fit.
#[derive(Clone, Debug)]
pub struct Room {
    pub memory: u64,
    pub directory: PathBuf,
    pub disk: DiskBudget,
}

impl Default for Room {
    /// No limit on memory, so that nothing goes to a file.
    fn default() -> Self {
        Room { memory: u64::MAX, directory: PathBuf::new(), disk: DiskBudget::default() }
    }
}

impl Room {
    /// An array of `count` zeros. It is in memory if it fits beside the `taken` bytes that are in use
    /// already, and otherwise in a file.
    pub fn zeros<T: Pod>(&self, count: usize, taken: u64) -> Result<Array<T>> {
        let bytes = (count * size_of::<T>()) as u64;
        if bytes <= self.memory.saturating_sub(taken) {
            return Ok(Array::Memory(vec![T::zeroed(); count]));
        }
        let space = self.disk.reserve(bytes)?;
        Ok(Array::File(map_new_file(bytes, &self.directory).at(&self.directory)?, space))
    }
}

/// An array of fixed length, in memory or in a mapped temporary file.
pub enum Array<T> {
    Memory(Vec<T>),
    File(MmapMut, Reservation),
}

impl<T: Pod> Array<T> {
    /// The bytes that count against the memory budget. The pages of a file do not count.
    pub fn private_bytes(&self) -> u64 {
        match self {
            Array::Memory(items) => size_of_val(&items[..]) as u64,
            Array::File(..) => 0,
        }
    }

    /// Calls `read`, which should pass over the array once from its start. If the array is in a file, the
    /// system is told to read ahead meanwhile.
    pub fn read_in_order(&self, read: impl FnOnce(&[T])) {
        let advise = |advice| {
            if let Array::File(map, _) = self {
                let _ = map.advise(advice);
            }
        };
        advise(Advice::Sequential);
        read(self);
        advise(Advice::Random);
    }
}

impl<T> Default for Array<T> {
    fn default() -> Self {
        Array::Memory(vec![])
    }
}

impl<T: Pod> Deref for Array<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match self {
            Array::Memory(items) => items,
            Array::File(map, _) => bytemuck::cast_slice(map),
        }
    }
}

impl<T: Pod> DerefMut for Array<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        match self {
            Array::Memory(items) => items,
            Array::File(map, _) => bytemuck::cast_slice_mut(map),
        }
    }
}
