//! How much may be written: within `--disk`, and never so much that the disk is full.

use crate::disk::{DiskBudget, Reservation};
use crate::error::{Error, Result};
use crate::units::show_size;
use std::io;
use std::path::{Path, PathBuf};

/// How much of the disk is left free for the ledger and for other users. A small disk keeps an eighth.
const MOST_RESERVED: u64 = 256 << 20;
/// The file system is asked for its free space again after this many bytes have been written.
const BYTES_BETWEEN_LOOKS: u64 = 8 << 20;

const LARGEST_DEFAULT: u64 = 100 << 30;

/// The free space and the size of a file system, in bytes.
struct FileSystem {
    free: u64,
    size: u64,
}

/// The file system that `directory` is or will be on, or `None` if that does not report its size.
fn file_system_of(directory: &Path) -> Option<FileSystem> {
    let candidates = directory.ancestors().chain([Path::new(".")]);
    let disk = candidates.filter_map(|path| rustix::fs::statvfs(path).ok()).next()?;
    let [free, size] = [disk.f_bavail, disk.f_blocks].map(|n| n.saturating_mul(disk.f_frsize));
    (disk.f_blocks > 0).then_some(FileSystem { free, size })
}

/// The budget for files in `directory` that take `taken` bytes now, if the user names none.
pub fn default_budget(directory: &Path, taken: u64) -> u64 {
    default_budget_with(file_system_of(directory).map_or(u64::MAX, |it| it.free), taken)
}

fn default_budget_with(free: u64, taken: u64) -> u64 {
    (free.saturating_add(taken) / 2).min(LARGEST_DEFAULT).max(taken)
}

/// Tracks three limits on the size of the files: the budget, the disk's free space and any quota.
pub struct Space {
    directory: PathBuf,
    disk: DiskBudget,
    /// What all the files could take before the disk is nearly full, as of the last look.
    fits_disk: u64,
    written_since_look: u64,
    /// A little less than the files took when a write last failed for want of space, as it does under a quota.
    fits_quota: u64,
}

impl Space {
    pub fn new(directory: PathBuf, disk: DiskBudget) -> Self {
        let (fits_disk, fits_quota) = (u64::MAX, u64::MAX);
        let mut space = Space { directory, disk, fits_disk, written_since_look: 0, fits_quota };
        space.look();
        space
    }

    fn look(&mut self) {
        // A file system that will not say still fails the write when it is full.
        self.fits_disk =
            file_system_of(&self.directory).map_or(u64::MAX, |FileSystem { free, size }| {
                self.disk.used().saturating_add(free).saturating_sub(MOST_RESERVED.min(size / 8))
            });
        self.written_since_look = 0;
    }

    /// The size that all the files together may reach by writing bulk data.
    pub fn limit(&self) -> u64 {
        self.disk.limit_for_bulk().min(self.fits_disk).min(self.fits_quota)
    }

    /// Whether the disk itself allows less than the budget does.
    pub fn is_short_of_disk(&self) -> bool {
        self.limit() < self.disk.limit_for_bulk()
    }

    /// Keeps the files a little below their present size from now on, as a write has failed at it.
    pub fn note_failed_write(&mut self) {
        self.fits_quota = self.limit().min(self.disk.used()) / 8 * 7;
    }

    /// How much must be freed before `bytes` can be written.
    pub fn shortage(&mut self, bytes: u64) -> u64 {
        let needed = self.disk.used().saturating_add(bytes);
        self.written_since_look += bytes.min(BYTES_BETWEEN_LOOKS);
        if self.written_since_look >= BYTES_BETWEEN_LOOKS || needed > self.fits_disk {
            self.look();
        }
        needed.saturating_sub(self.limit())
    }

    /// The error for a shortage that nothing can make up for.
    pub fn refusal(&self) -> Error {
        if !self.is_short_of_disk() {
            return self.disk.refusal();
        }
        let (directory, limit) = (self.directory.display(), show_size(self.limit()));
        Error::Disk(format!("the disk of {directory} is full once the files take {limit}"))
    }

    /// Reserves room for one file of this size, or fails. Nothing is evicted for it.
    pub fn reserve(mut self, bytes: u64) -> Result<Reservation> {
        if self.shortage(bytes) > 0 { Err(self.refusal()) } else { Ok(self.disk.count(bytes)) }
    }
}

/// Whether a write has failed for want of space, or at a limit on the size of files.
pub fn is_full_disk(error: &Error) -> bool {
    is_out_of_space(error)
        || matches!(error, Error::Io { source, .. } if source.kind() == io::ErrorKind::FileTooLarge)
}

/// Whether a write has failed in a way that deleting other files would mend.
pub fn is_out_of_space(error: &Error) -> bool {
    use io::ErrorKind::{QuotaExceeded, StorageFull};
    matches!(error, Error::Io { source, .. } if [StorageFull, QuotaExceeded].contains(&source.kind()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_is_half_of_the_room_and_never_less_than_the_store() {
        let in_gib = |free: u64, taken: u64| default_budget_with(free << 30, taken << 30) >> 30;
        assert_eq!([in_gib(80, 0), in_gib(60, 20), in_gib(10, 70)], [40, 40, 70]);
        assert_eq!([in_gib(5000, 0), in_gib(5000, 300)], [100, 300]);
    }
}
