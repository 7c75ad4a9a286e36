//! The bytes of packs and of the manifest: a header, then checksummed frames.
//!
//! ```text
//! header  "SYLVER\0\n" | format version: u32
//! frame   marker: 4 bytes | digest: 32 bytes | head length: u32 | bulk length: u32 | head | bulk
//! ```
//! Numbers are little-endian. The digest is BLAKE3 of all that follows it in the frame.

use crate::error::{AtPath, Error, Result};
use crate::format::Digest;
use rkyv::api::high::{HighDeserializer, HighSerializer, HighValidator};
use rkyv::bytecheck::CheckBytes;
use rkyv::rancor;
use rkyv::ser::allocator::ArenaHandle;
use rkyv::util::AlignedVec;
use std::fs::File;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

pub const MAGIC: &[u8; 8] = b"SYLVER\0\n";
pub const FORMAT_VERSION: u32 = 3;
pub const HEADER_BYTES: usize = MAGIC.len() + 4;

const MARKER: &[u8; 4] = b"\xf5REC";
const DIGEST_END: usize = MARKER.len() + size_of::<Digest>();
const PREFIX_BYTES: usize = DIGEST_END + 8;

/// What can be wrong with a damaged file.
pub const MISSING: &str = "it is missing";
pub const CUT_SHORT: &str = "it is cut short";
pub const CHECKSUM_FAILS: &str = "a checksum fails";

pub fn header() -> Vec<u8> {
    [&MAGIC[..], &FORMAT_VERSION.to_le_bytes()].concat()
}

pub fn version_of(bytes: &[u8]) -> Option<u32> {
    bytes.strip_prefix(MAGIC)?.first_chunk().map(|&version| u32::from_le_bytes(version))
}

/// The parts of a frame, borrowed from its bytes. [`decode`] tests their checksum, and [`split`] does not.
pub struct FrameParts<'a> {
    pub digest: Digest,
    pub head: &'a [u8],
    pub bulk: &'a [u8],
    /// The whole frame.
    pub bytes: &'a [u8],
}

pub fn encode(head: &[u8], bulk: &[u8]) -> Result<(Vec<u8>, Digest)> {
    let size = PREFIX_BYTES + head.len() + bulk.len();
    if u32::try_from(size).is_err() {
        return Err(Error::TooLarge(format!("a record of {size} bytes is above the 4 GiB limit")));
    }
    let lengths = [head, bulk].map(|part| (part.len() as u32).to_le_bytes());
    let mut bytes = [MARKER, &Digest::default()[..], &lengths[0], &lengths[1], head, bulk].concat();
    let digest = *blake3::hash(&bytes[DIGEST_END..]).as_bytes();
    bytes[MARKER.len()..DIGEST_END].copy_from_slice(&digest);
    Ok((bytes, digest))
}

/// The frame at the start of `bytes`, if it is whole.
pub fn decode(bytes: &[u8]) -> Option<FrameParts<'_>> {
    split(bytes).filter(|frame| blake3::hash(&frame.bytes[DIGEST_END..]) == frame.digest)
}

/// As [`decode`], with the checksum left untested.
pub fn split(bytes: &[u8]) -> Option<FrameParts<'_>> {
    let (&digest, rest) = bytes.strip_prefix(MARKER)?.split_first_chunk()?;
    let (&head, rest) = rest.split_first_chunk()?;
    let (&bulk, rest) = rest.split_first_chunk()?;
    let (head, rest) = rest.split_at_checked(u32::from_le_bytes(head) as usize)?;
    let bulk = rest.get(..u32::from_le_bytes(bulk) as usize)?;
    let bytes = &bytes[..PREFIX_BYTES + head.len() + bulk.len()];
    Some(FrameParts { digest, head, bulk, bytes })
}

/// Where the next frame after a broken one at `offset` may start.
pub fn next_marker(bytes: &[u8], offset: usize) -> Option<usize> {
    Some(offset + 1 + memchr::memmem::find(bytes.get(offset + 1..)?, MARKER)?)
}

pub fn archive<T>(value: &T) -> AlignedVec
where
    T: for<'a> rkyv::Serialize<HighSerializer<AlignedVec, ArenaHandle<'a>, rancor::Error>>,
{
    rkyv::to_bytes(value).expect("records are far below rkyv's 2 GiB limit")
}

/// Reads a value that [`archive`] wrote. Returns `None` if the bytes are not a valid one.
pub fn unarchive<T>(bytes: &[u8]) -> Option<T>
where
    T: rkyv::Archive,
    T::Archived: for<'a> CheckBytes<HighValidator<'a, rancor::Error>>
        + rkyv::Deserialize<T, HighDeserializer<rancor::Error>>,
{
    let mut aligned = AlignedVec::<16>::new();
    aligned.extend_from_slice(bytes);
    rkyv::from_bytes::<T, rancor::Error>(&aligned).ok()
}

/// Whether a file is not there. On NFS, one that another host has deleted is "stale" instead.
pub fn is_gone(error: &std::io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::StaleNetworkFileHandle)
}

/// Reads a file, or returns `None` if it is not there. It tries twice, because on NFS a file that is replaced
/// while it is being read has to be opened again.
pub fn read_if_present(path: &Path) -> Result<Option<Vec<u8>>> {
    match std::fs::read(path).or_else(|_| std::fs::read(path)) {
        Err(error) if is_gone(&error) => Ok(None),
        read => read.map(Some).at(path),
    }
}

pub fn write_at(file: &File, path: &Path, bytes: &[u8], offset: u64) -> Result<()> {
    #[cfg(test)]
    crash::step(path).at(path)?;
    file.write_all_at(bytes, offset).at(path)
}

/// Replaces a file's contents in one step, so that a crash leaves either the old file or the new one.
pub fn replace_file(path: &Path, bytes: &[u8]) -> Result<()> {
    write_draft(path, bytes).and_then(|()| adopt_draft(path))
}

/// Puts on disk, beside `path`, what is to replace it.
pub fn write_draft(path: &Path, bytes: &[u8]) -> Result<()> {
    let draft = path.with_extension("new");
    let written =
        File::create(&draft).and_then(|mut it| it.write_all(bytes).and_then(|()| it.sync_all()));
    written.inspect_err(|_| drop(discard(&draft))).at(path)
}

/// Renames the draft that [`write_draft`] wrote to `path`, and syncs the directory.
pub fn adopt_draft(path: &Path) -> Result<()> {
    rename(&path.with_extension("new"), path).and_then(|()| sync_directory_of(path)).at(path)
}

pub fn rename(from: &Path, to: &Path) -> std::io::Result<()> {
    #[cfg(test)]
    crash::step(to)?;
    std::fs::rename(from, to)
}

pub fn discard(path: &Path) -> std::io::Result<()> {
    #[cfg(test)]
    crash::step(path)?;
    std::fs::remove_file(path)
}

pub fn sync_directory_of(path: &Path) -> std::io::Result<()> {
    let directory = path.parent().filter(|parent| !parent.as_os_str().is_empty());
    match File::open(directory.unwrap_or(Path::new(".")))?.sync_all() {
        // Some network file systems cannot sync a directory.
        Err(error) if matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported) => {
            Ok(())
        }
        synced => synced,
    }
}

/// Lets a test kill a store at a chosen step: from then on nothing reaches its files.
#[cfg(test)]
pub mod crash {
    use parking_lot::Mutex;
    use std::collections::BTreeMap;
    use std::path::{Path, PathBuf};

    static STEPS_LEFT: Mutex<BTreeMap<PathBuf, usize>> = Mutex::new(BTreeMap::new());

    /// Lets the store take only `steps` more steps. Returns how many were left of an earlier limit.
    pub fn after(steps: usize, store: &Path) -> Option<usize> {
        STEPS_LEFT.lock().insert(store.into(), steps)
    }

    pub fn step(file: &Path) -> std::io::Result<()> {
        match STEPS_LEFT.lock().iter_mut().find(|(store, _)| file.starts_with(store)) {
            Some((_, 0)) => return Err(std::io::Error::other("killed")),
            Some((_, steps)) => *steps -= 1,
            None => {}
        }
        Ok(())
    }
}
