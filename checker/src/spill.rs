//! Room for tables that outgrow the memory budget: maps of unlinked files.
#![allow(unsafe_code)]

use crate::error::{AtPath, Error, Result};
use crate::units::show_size;
use bytemuck::Pod;
use memmap2::{Advice, MmapMut};
use std::io::{self, ErrorKind};
use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};

/// So many zeros. The file's blocks are reserved first, since a full disk under a map is a SIGBUS.
pub fn map_new_file(bytes: u64, directory: &Path) -> Result<MmapMut> {
    let map = || -> io::Result<MmapMut> {
        std::fs::create_dir_all(directory)?;
        let mut file = tempfile::tempfile_in(directory)?;
        match rustix::fs::fallocate(&file, rustix::fs::FallocateFlags::empty(), 0, bytes) {
            // NFS before 4.2, for one.
            Err(rustix::io::Errno::OPNOTSUPP) => {
                io::copy(&mut io::Read::take(io::repeat(0), bytes), &mut file)?;
                file.sync_data()?;
            }
            reserved => reserved?,
        }
        // SAFETY: the file has no name and is closed here, so only this map can change it.
        unsafe { MmapMut::map_mut(&file) }
    };
    let no_room = [ErrorKind::StorageFull, ErrorKind::QuotaExceeded, ErrorKind::FileTooLarge];
    match map() {
        Err(error) if no_room.contains(&error.kind()) => Err(Error::Disk(format!(
            "a table of finite P-positions has outgrown memory and needs {} in {}: {error}",
            show_size(bytes),
            directory.display()
        ))),
        map => {
            let map = map.at(directory)?;
            // Only advice: reading ahead would push useful pages out.
            let _ = map.advise(Advice::Random);
            Ok(map)
        }
    }
}

/// What a table may take of the memory, and where the rest of it goes.
#[derive(Clone, Debug)]
pub struct Room {
    pub memory: u64,
    pub directory: PathBuf,
}

impl Default for Room {
    /// All in memory.
    fn default() -> Self {
        Room { memory: u64::MAX, directory: PathBuf::new() }
    }
}

impl Room {
    /// So many zeros: in memory if they fit beside `taken` bytes, and otherwise in a file.
    /// If none can be made, the work is as much too large as if there were no disk.
    pub fn zeros<T: Pod>(&self, count: usize, taken: u64) -> Result<Array<T>> {
        let bytes = (count * size_of::<T>()) as u64;
        if bytes <= self.memory.saturating_sub(taken) {
            return Ok(Array::Memory(vec![T::zeroed(); count]));
        }
        map_new_file(bytes, &self.directory).map(Array::File).map_err(|error| {
            Error::TooLarge(format!("a larger --memory is needed, or room for a file: {error}"))
        })
    }
}

pub enum Array<T> {
    Memory(Vec<T>),
    File(MmapMut),
}

impl<T: Pod> Array<T> {
    /// What counts against the memory budget, which a file's pages do not.
    pub fn private_bytes(&self) -> u64 {
        match self {
            Array::Memory(items) => size_of_val(&items[..]) as u64,
            Array::File(_) => 0,
        }
    }

    /// For one pass from the start, during which the system should read ahead in a file.
    pub fn read_in_order(&self, read: impl FnOnce(&[T])) {
        let advise = |advice| {
            if let Array::File(map) = self {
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
            Array::File(map) => bytemuck::cast_slice(map),
        }
    }
}

impl<T: Pod> DerefMut for Array<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        match self {
            Array::Memory(items) => items,
            Array::File(map) => bytemuck::cast_slice_mut(map),
        }
    }
}
