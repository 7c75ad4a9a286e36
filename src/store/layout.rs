//! The names of a store's files.

use super::frame::{MAGIC, discard};
use crate::error::{AtPath, Error, Result};
use crate::format::Digest;
use std::fs::{File, Metadata};
use std::io::{ErrorKind, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// The files and folders directly in a store, with the drafts that replace some of them.
const OWN_NAMES: [&str; 9] = [
    "manifest",
    "manifest.new",
    "lock",
    "ledger",
    "packs",
    "tables",
    "damaged",
    "cluster.json",
    "cluster.new",
];

/// The paths of the files in the store whose directory is `root`.
#[derive(Clone, Debug)]
pub struct Layout {
    pub root: PathBuf,
}

impl Layout {
    pub fn manifest(&self) -> PathBuf {
        self.root.join("manifest")
    }

    pub fn lock(&self) -> PathBuf {
        self.root.join("lock")
    }

    pub fn ledger(&self) -> PathBuf {
        self.root.join("ledger")
    }

    pub fn ledger_files(&self) -> [PathBuf; 2] {
        ["first", "second"].map(|name| self.ledger().join(name))
    }

    /// An empty file that the writer locks, in case someone deletes `lock`.
    pub fn guard(&self) -> PathBuf {
        self.ledger().join("guard")
    }

    pub fn packs(&self) -> PathBuf {
        self.root.join("packs")
    }

    pub fn pack(&self, number: u32) -> PathBuf {
        self.packs().join(format!("{number:06}.pack"))
    }

    /// Only stores of formats 1 and 2 have indexes.
    pub fn index(&self, number: u32) -> PathBuf {
        self.pack(number).with_extension("index")
    }

    pub fn exists(&self) -> bool {
        self.manifest().exists() || self.packs().exists()
    }

    /// A digest that tells this directory from any copy, which has another inode or time of creation.
    pub fn identity(&self) -> Option<Digest> {
        let found = self.root.metadata().ok()?;
        let facts = format!("{} {} {:?}", found.uid(), found.ino(), found.created().ok());
        Some(blake3::hash(facts.as_bytes()).into())
    }

    pub fn tables(&self) -> PathBuf {
        self.root.join("tables")
    }

    pub fn disk_bytes(&self) -> u64 {
        self.bytes_beside_cache() + bytes_in(&[self.packs(), self.tables()])
    }

    /// The bytes of the ledger's two files and the manifest.
    pub fn ledger_bytes(&self) -> u64 {
        bytes_in(&[self.ledger()]) + self.manifest().metadata().map_or(0, |file| file.len())
    }

    pub fn bytes_beside_cache(&self) -> u64 {
        // The lock's file is left out, as it holds a name only while there is a writer.
        let lock = self.lock().metadata().map_or(0, |file| file.len());
        bytes_in(&[self.root.clone(), self.ledger(), self.root.join("damaged")])
            .saturating_sub(lock)
    }

    /// Deletes what a kill has left of files that were being replaced.
    pub fn discard_drafts(&self) {
        let packs = self.numbers_of("new").into_iter().flatten().map(|number| self.pack(number));
        let replaced = self.ledger_files().into_iter().chain([self.manifest()]).chain(packs);
        let drafts = replaced.map(|path| path.with_extension("new"));
        drafts.filter(|draft| draft.exists()).for_each(|draft| drop(discard(&draft)));
    }

    pub fn discard_indexes(&self) {
        self.index_numbers()
            .into_iter()
            .flatten()
            .for_each(|number| drop(discard(&self.index(number))));
    }

    pub fn discard_tables(&self) {
        let paths =
            std::fs::read_dir(self.tables()).into_iter().flatten().flatten().map(|it| it.path());
        paths
            .filter(|path| path.extension().is_some_and(|it| it == "table"))
            .for_each(|path| drop(discard(&path)));
    }

    pub fn pack_numbers(&self) -> Result<Vec<u32>> {
        self.numbers_of("pack")
    }

    pub fn index_numbers(&self) -> Result<Vec<u32>> {
        self.numbers_of("index")
    }

    /// The numbers of the files among the packs that have this extension.
    fn numbers_of(&self, extension: &str) -> Result<Vec<u32>> {
        let directory = self.packs();
        let files = match std::fs::read_dir(&directory) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(vec![]),
            files => files.at(&directory)?,
        };
        let mut numbers = vec![];
        for file in files {
            let path = file.at(&directory)?.path();
            let number = path.file_stem().and_then(|stem| stem.to_str()?.parse().ok());
            numbers.extend(number.filter(|&n| path == self.pack(n).with_extension(extension)));
        }
        Ok(numbers)
    }

    /// Whether a store here would take `path` for its own. A file system may ignore letter case.
    pub fn claims_name(&self, path: &Path) -> bool {
        let first = path.strip_prefix(&self.root).ok().and_then(|rest| rest.iter().next());
        first.is_some_and(|first| OWN_NAMES.iter().any(|name| first.eq_ignore_ascii_case(name)))
    }

    /// Whether the manifest, the ledger or a pack is one that sylver wrote.
    pub fn has_own_files(&self) -> bool {
        let packs = self.pack_numbers().into_iter().flatten().map(|number| self.pack(number));
        let mut files = [self.manifest()].into_iter().chain(self.ledger_files()).chain(packs);
        files.any(|path| start_of(&path).is_some_and(|bytes| bytes == MAGIC))
    }

    /// Refuses a directory in which a store's file names are taken by something else.
    pub fn refuse_foreign(&self) -> Result<()> {
        let lock = start_of(&self.lock());
        let foreign = match () {
            _ if self.has_own_files() => return Ok(()),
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
}

fn start_of(path: &Path) -> Option<Vec<u8>> {
    let mut bytes = vec![];
    File::open(path).ok()?.take(MAGIC.len() as u64).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

/// The total size of the files directly in these directories. A file that vanishes meanwhile is left out.
fn bytes_in(directories: &[PathBuf]) -> u64 {
    let entries = directories.iter().flat_map(std::fs::read_dir).flatten().flatten();
    let files = entries.flat_map(|entry| entry.metadata()).filter(Metadata::is_file);
    files.map(|file| file.len()).sum()
}
