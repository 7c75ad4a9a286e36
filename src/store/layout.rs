//! The names of a store's files, and the lock that admits one writer.

use super::frame::MAGIC;
use crate::error::{AtPath, Error, Result};
use std::fs::{File, Metadata, TryLockError};
use std::io::{ErrorKind, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug)]
pub struct Layout {
    pub root: PathBuf,
}

impl Layout {
    pub fn manifest(&self) -> PathBuf {
        self.root.join("manifest")
    }

    pub fn packs(&self) -> PathBuf {
        self.root.join("packs")
    }

    pub fn pack(&self, number: u32) -> PathBuf {
        self.packs().join(format!("{number:06}.pack"))
    }

    pub fn index(&self, number: u32) -> PathBuf {
        self.pack(number).with_extension("index")
    }

    pub fn exists(&self) -> bool {
        self.manifest().exists() || self.packs().exists()
    }

    /// A file that a writer replaces meanwhile is left out, as this is only for display.
    pub fn disk_bytes(&self) -> u64 {
        let directories = [self.root.clone(), self.packs(), self.root.join("damaged")];
        let entries = directories.iter().flat_map(std::fs::read_dir).flatten().flatten();
        let files = entries.flat_map(|entry| entry.metadata()).filter(Metadata::is_file);
        files.map(|file| file.len()).sum()
    }

    /// The numbers of the packs that have a pack file or an index file.
    pub fn pack_numbers(&self) -> Result<Vec<u32>> {
        let directory = self.packs();
        let files = match std::fs::read_dir(&directory) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(vec![]),
            files => files.at(&directory)?,
        };
        let mut numbers = vec![];
        for file in files {
            let path = file.at(&directory)?.path();
            let number = path.file_stem().and_then(|stem| stem.to_str()?.parse().ok());
            numbers.extend(number.filter(|&n| path == self.pack(n) || path == self.index(n)));
        }
        Ok(numbers)
    }

    /// Refuses a directory in which a store's file names are taken by something else.
    pub fn refuse_foreign(&self) -> Result<()> {
        let start = |path: PathBuf| {
            let mut bytes = vec![];
            File::open(path)
                .and_then(|file| file.take(8).read_to_end(&mut bytes))
                .ok()
                .map(|_| bytes)
        };
        let is_ours = |path| start(path).is_some_and(|bytes| bytes == MAGIC);
        let lock = start(self.root.join("lock"));
        let foreign = match () {
            _ if is_ours(self.manifest()) => return Ok(()),
            _ if self.pack_numbers()?.into_iter().any(|n| is_ours(self.pack(n))) => return Ok(()),
            _ if self.manifest().exists() => "manifest",
            _ if lock.is_some_and(|bytes| !b"process ".starts_with(&bytes)) => "lock",
            _ => return Ok(()),
        };
        Err(Error::Input(format!(
            "{} is not a sylver store: its file `{foreign}` belongs to something else",
            self.root.display()
        )))
    }

    /// Keeps a damaged file under `damaged/`, where nothing reads it again.
    pub fn set_aside(&self, path: &Path) -> Result<()> {
        let directory = self.root.join("damaged");
        std::fs::create_dir_all(&directory).at(&directory)?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let mut names = (1..).map(|copy| directory.join(format!("{name}.{copy}")));
        let target = names.find(|target| !target.exists()).expect("the names never run out");
        std::fs::hard_link(path, &target)
            .or_else(|_| std::fs::copy(path, &target).map(drop))
            .at(path)
    }

    /// Held until the file is dropped or the process ends. Linux passes such locks on to NFS.
    pub fn lock(&self) -> Result<File> {
        let path = self.root.join("lock");
        let mut options = File::options();
        let file = options.read(true).write(true).create(true).open(&path).at(&path)?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::Error(error)) => return Err(error).at(&path),
            Err(TryLockError::WouldBlock) => {
                let holder = std::fs::read_to_string(&path).unwrap_or_default();
                return Err(Error::Input(format!(
                    "the store {} is locked: another sylver is writing to it ({}). Wait for it, \
                     or use another --store",
                    self.root.display(),
                    holder.trim()
                )));
            }
        }
        let host = sysinfo::System::host_name().unwrap_or_default();
        let holder = format!("process {} on {host}\n", std::process::id());
        // The name only improves a message, so a full disk need not fail here.
        let _ = file.set_len(0).and_then(|()| file.write_all_at(holder.as_bytes(), 0));
        Ok(file)
    }
}
