//! Admits one writer to a store.
//!
//! Every release locks the file `lock`, but someone may delete that file. So a writer takes two more locks. One
//! is on the directory, and keeps out writers on the same host. The other is on an empty file beside the
//! ledger, the guard, and works on every file system on which `lock` does.

use super::layout::Layout;
use crate::error::{AtPath, Error, Result};
use rustix::io::Errno;
use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::Path;

/// What a writer does on a file system that has no locks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WithoutLocks {
    Refuse,
    GoAhead,
}

/// The writer's locks on a store. They hold until this is dropped or the process ends.
pub struct Lock {
    file: File,
    directory: File,
    guard: Option<File>,
    /// The id of the process that took the locks. A forked child shares them, and must not release them.
    process: u32,
}

impl Lock {
    /// Takes the locks without waiting, and fails if another writer has any of them.
    pub fn take(layout: &Layout, without_locks: WithoutLocks) -> Result<Self> {
        let path = layout.lock();
        let open = |path: &Path| {
            File::options().read(true).write(true).create(true).truncate(false).open(path)
        };
        let directory = File::open(&layout.root).at(&layout.root)?;
        // Some network file systems cannot lock a directory, and the files are enough there.
        if let Err(TryLockError::WouldBlock) = directory.try_lock() {
            return Err(taken(layout));
        }
        // On a full disk there may be no room for the guard, and the other two locks are then enough.
        let guard =
            std::fs::create_dir_all(layout.ledger()).and_then(|()| open(&layout.guard())).ok();
        if let Some(Err(TryLockError::WouldBlock)) = guard.as_ref().map(File::try_lock) {
            return Err(taken(layout));
        }
        let file = open(&path).at(&path)?;
        judge(file.try_lock(), layout, without_locks)?;

        let host = sysinfo::System::host_name().unwrap_or_default();
        let holder = format!("process {} on {host}\n", std::process::id());
        // The holder's name only improves an error message, so a full disk need not fail here.
        let _ = file.set_len(0).and_then(|()| file.write_all_at(holder.as_bytes(), 0));
        Ok(Lock { file, directory, guard, process: std::process::id() })
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        if self.process == std::process::id() {
            // A holder's name left in the file would look like a stale lock.
            let _ = self.file.set_len(0);
            // Closing the files would not be enough while a forked process has them open too.
            [&self.file, &self.directory]
                .into_iter()
                .chain(&self.guard)
                .for_each(|file| drop(file.unlock()));
        }
    }
}

fn judge(
    attempt: Result<(), TryLockError>,
    layout: &Layout,
    without_locks: WithoutLocks,
) -> Result<()> {
    match attempt {
        Ok(()) => Ok(()),
        Err(TryLockError::WouldBlock) => Err(taken(layout)),
        Err(TryLockError::Error(error)) if !means_no_locks(&error) => Err(error).at(&layout.lock()),
        Err(_) if without_locks == WithoutLocks::GoAhead => Ok(()),
        Err(TryLockError::Error(error)) => Err(Error::Input(format!(
            "the file system of {} has no locks ({error}), and two writers would damage the store. \
             Put it elsewhere, or add --no-lock if you are sure to run only one at a time",
            layout.root.display()
        ))),
    }
}

fn means_no_locks(error: &io::Error) -> bool {
    // The last two are the same on Linux, and differ on macOS.
    let codes = [Errno::NOLCK, Errno::NOSYS, Errno::OPNOTSUPP, Errno::NOTSUP];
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
        for code in [Errno::NOSYS, Errno::NOLCK, Errno::OPNOTSUPP, Errno::NOTSUP] {
            let refusal =
                judge(failing(code), &layout, WithoutLocks::Refuse).unwrap_err().to_string();
            assert!(refusal.contains("has no locks") && refusal.contains("--no-lock"), "{refusal}");
            assert!(judge(failing(code), &layout, WithoutLocks::GoAhead).is_ok());
        }
        assert!(judge(failing(Errno::IO), &layout, WithoutLocks::GoAhead).is_err());
        assert!(judge(Err(TryLockError::WouldBlock), &layout, WithoutLocks::GoAhead).is_err());
    }

    #[test]
    fn a_writer_on_another_host_is_seen_by_its_guard_alone() {
        let folder = tempfile::tempdir().unwrap();
        let layout = Layout { root: folder.path().into() };
        let store = Store::open_writer(folder.path(), &StoreOptions::default()).unwrap();
        // Another host would see neither the deleted file nor the lock on the directory.
        let elsewhere = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink(layout.ledger(), elsewhere.path().join("ledger")).unwrap();
        let seen_from_there = Layout { root: elsewhere.path().into() };
        assert!(Lock::take(&seen_from_there, WithoutLocks::Refuse).is_err());
        drop(store);
        assert!(Lock::take(&seen_from_there, WithoutLocks::Refuse).is_ok());
        assert_eq!(std::fs::read(layout.lock()).unwrap(), b"");
    }
}
