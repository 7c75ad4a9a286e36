//! Admits one writer to a store.
//!
//! The file `lock` is what every release locks, but someone may delete it. So a writer also locks
//! the directory, which holds on its own host, and the pack that it appends to, which holds wherever
//! `lock` does.

use super::layout::Layout;
use crate::error::{AtPath, Error, Result};
use rustix::io::Errno;
use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;

/// Held until it is dropped or the process ends.
pub struct Lock {
    file: File,
    _directory: File,
}

impl Lock {
    /// `may_do_without` accepts a file system that has no locks.
    pub fn take(layout: &Layout, may_do_without: bool) -> Result<Self> {
        let path = layout.lock();
        let open = |path| File::options().read(true).write(true).open(path);
        let directory = File::open(&layout.root).at(&layout.root)?;
        // Some network file systems cannot lock a directory, and the files are enough there.
        if let Err(TryLockError::WouldBlock) = directory.try_lock() {
            return Err(taken(layout));
        }
        let newest_pack = layout.pack_numbers()?.into_iter().max().map(|n| open(layout.pack(n)));
        if let Some(Ok(pack)) = newest_pack
            && let Err(TryLockError::WouldBlock) = pack.try_lock()
        {
            return Err(taken(layout));
        }
        let file = File::options().read(true).write(true).create(true).truncate(false).open(&path);
        let file = file.at(&path)?;
        judge(file.try_lock(), layout, may_do_without)?;

        let host = sysinfo::System::host_name().unwrap_or_default();
        let holder = format!("process {} on {host}\n", std::process::id());
        // The name only improves a message, so a full disk need not fail here.
        let _ = file.set_len(0).and_then(|()| file.write_all_at(holder.as_bytes(), 0));
        Ok(Lock { file, _directory: directory })
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // A name that stayed would look like a stale lock.
        let _ = self.file.set_len(0);
    }
}

/// Shows that a pack is being appended to, for as long as `pack` is open. The lock is shared, as one
/// writer may open its pack again.
pub fn hold_pack(pack: &File) {
    // `Lock::take` has dealt with a file system that has no locks.
    let _ = pack.try_lock_shared();
}

fn judge(attempt: Result<(), TryLockError>, layout: &Layout, may_do_without: bool) -> Result<()> {
    match attempt {
        Ok(()) => Ok(()),
        Err(TryLockError::WouldBlock) => Err(taken(layout)),
        Err(TryLockError::Error(error)) if !means_no_locks(&error) => Err(error).at(&layout.lock()),
        Err(_) if may_do_without => Ok(()),
        Err(TryLockError::Error(error)) => Err(Error::Input(format!(
            "the file system of {} has no locks ({error}), and two writers would damage the store. \
             Put it elsewhere, or add --no-lock if you are sure to run only one at a time",
            layout.root.display()
        ))),
    }
}

fn means_no_locks(error: &io::Error) -> bool {
    let codes = [Errno::NOLCK, Errno::NOSYS, Errno::OPNOTSUPP];
    error.kind() == ErrorKind::Unsupported
        || Errno::from_io_error(error).is_some_and(|code| codes.contains(&code))
}

fn taken(layout: &Layout) -> Error {
    let holder = std::fs::read_to_string(layout.lock()).unwrap_or_default();
    let holder = if holder.is_empty() { holder } else { format!(" ({})", holder.trim()) };
    Error::Input(format!(
        "the store {} is locked: another sylver is writing to it{holder}. Wait for it, or use \
         another --store",
        layout.root.display()
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::{Store, StoreOptions};

    #[test]
    fn a_file_system_without_locks_is_named_and_can_be_accepted() {
        let layout = Layout { root: "lustre".into() };
        let failing = |code: Errno| Err(TryLockError::Error(code.into()));
        for code in [Errno::NOSYS, Errno::NOLCK, Errno::OPNOTSUPP] {
            let refusal = judge(failing(code), &layout, false).unwrap_err().to_string();
            assert!(refusal.contains("has no locks") && refusal.contains("--no-lock"), "{refusal}");
            assert!(judge(failing(code), &layout, true).is_ok());
        }
        assert!(judge(failing(Errno::IO), &layout, true).is_err());
        assert!(judge(Err(TryLockError::WouldBlock), &layout, true).is_err());
    }

    #[test]
    fn a_writer_on_another_host_is_seen_by_its_pack_alone() {
        let folder = tempfile::tempdir().unwrap();
        let layout = Layout { root: folder.path().into() };
        let store = Store::open_writer(folder.path(), &StoreOptions::default()).unwrap();
        // Another host would see neither the deleted file nor the lock on the directory.
        let elsewhere = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink(layout.packs(), elsewhere.path().join("packs")).unwrap();
        let seen_from_there = Layout { root: elsewhere.path().into() };
        assert!(Lock::take(&seen_from_there, false).is_err());
        drop(store);
        assert!(Lock::take(&seen_from_there, false).is_ok());
        assert_eq!(std::fs::read(layout.lock()).unwrap(), b"");
    }
}
