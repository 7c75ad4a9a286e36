//! Keeps the store within `--disk`, and stops it before the disk is full.

use crate::disk::Reservation;
use crate::error::{AtPath, Error, Result};
use crate::units::show_size;
use std::io;
use std::path::PathBuf;

/// Left free for the indexes and the manifest, and for the machine's other users.
const MOST_RESERVED: u64 = 256 << 20;
const BYTES_BETWEEN_LOOKS: u64 = 8 << 20;

pub struct Space {
    directory: PathBuf,
    used: Reservation,
    /// This much can be written before the file system is asked again.
    granted: u64,
}

impl Space {
    pub fn new(directory: PathBuf, used: Reservation) -> Self {
        Space { directory, used, granted: 0 }
    }

    /// Accounts for `bytes` about to be written. If `may_refuse`, fails when they do not fit.
    pub fn take(&mut self, bytes: u64, may_refuse: bool) -> Result<()> {
        if may_refuse && bytes > self.granted {
            self.granted = self.spare(bytes)?.min(bytes + BYTES_BETWEEN_LOOKS);
        }
        self.granted = self.granted.saturating_sub(bytes);
        if may_refuse {
            return self.used.ask(bytes);
        }
        self.used.add(bytes);
        Ok(())
    }

    /// For one file of this size.
    pub fn taking(mut self, bytes: u64) -> Result<Reservation> {
        self.take(bytes, true).map(|()| self.used)
    }

    fn spare(&self, wanted: u64) -> Result<u64> {
        let disk = match rustix::fs::statvfs(&self.directory) {
            Ok(disk) if disk.f_blocks > 0 => disk,
            // A file system that will not say still fails the write when it is full.
            _ => return Ok(u64::MAX),
        };
        let [free, size] = [disk.f_bavail, disk.f_blocks].map(|n| n.saturating_mul(disk.f_frsize));
        let spare = free.saturating_sub(MOST_RESERVED.min(size / 8));
        if spare < wanted {
            let message = format!("the disk is full, but for {} of free space", show_size(free));
            return Err(io::Error::new(io::ErrorKind::StorageFull, message)).at(&self.directory);
        }
        Ok(spare)
    }
}

pub fn is_full_disk(error: &Error) -> bool {
    use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
    let full = [StorageFull, QuotaExceeded, FileTooLarge];
    matches!(error, Error::Io { source, .. } if full.contains(&source.kind()))
}
