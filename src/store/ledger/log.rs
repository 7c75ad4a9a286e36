//! The ledger's two files, which hold the same bytes so that either can mend the other.
//!
//! ```text
//! file   "SYLVER\0\n" | format version: u32 | edition: u64 | first length: u64 | XXH3 of those: u64 | groups
//! group  "\xf5LED" | length: u32 | XXH3 of the entries, seeded with the edition: u64 | entries
//! ```
//! The entries of one group take effect together or not at all. When the files have grown long they
//! are written afresh, as the next edition, without what has been superseded.

use super::catalogue::Catalogue;
use super::entry::Entry;
use super::manifest::Promise;
use crate::error::{AtPath, Error, Result};
use crate::store::Role;
use crate::store::frame;
use crate::store::layout::Layout;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

const MARKER: &[u8; 4] = b"\xf5LED";
const GROUP_PREFIX_BYTES: usize = MARKER.len() + 4 + 8;
const HEADER_BYTES: usize = frame::HEADER_BYTES + 3 * 8;

/// How many entries go into each group when a new edition is written.
const ENTRIES_PER_GROUP: usize = 64;

/// A new edition is due when the files have doubled, and grown by at least this much.
const LEAST_GROWTH: u64 = 16 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Header {
    edition: u64,
    /// The length of the file when this edition was written.
    first_length: u64,
}

impl Header {
    fn encode(self) -> Vec<u8> {
        let numbers = [self.edition, self.first_length].map(u64::to_le_bytes);
        let bytes = [&frame::header(), numbers.as_flattened()].concat();
        [&bytes[..], &xxh3_64(&bytes).to_le_bytes()].concat()
    }

    fn of(file: &[u8]) -> Option<Self> {
        let (numbers, _) = file.get(frame::HEADER_BYTES..HEADER_BYTES)?.as_chunks();
        let [edition, first_length] = [numbers[0], numbers[1]].map(u64::from_le_bytes);
        Some(Header { edition, first_length }).filter(|header| file.starts_with(&header.encode()))
    }
}

fn encode_group(entries: &[Entry], edition: u64, bytes: &mut Vec<u8>) {
    let body = postcard::to_stdvec(entries).expect("entries can all be written");
    let length = u32::try_from(body.len()).expect("a group is far below 4 GiB");
    let checksum = xxh3_64_with_seed(&body, edition);
    [MARKER, &length.to_le_bytes()[..], &checksum.to_le_bytes(), &body]
        .iter()
        .for_each(|part| bytes.extend_from_slice(part));
}

/// The whole group at `offset` and its entries, if its checksum holds.
fn decode_group(file: &[u8], offset: usize, edition: u64) -> Option<(&[u8], Vec<Entry>)> {
    let (&length, rest) = file.get(offset..)?.strip_prefix(MARKER)?.split_first_chunk()?;
    let (&checksum, rest) = rest.split_first_chunk()?;
    let body = rest.get(..u32::from_le_bytes(length) as usize)?;
    let holds = xxh3_64_with_seed(body, edition) == u64::from_le_bytes(checksum);
    let entries = holds.then(|| postcard::from_bytes(body).ok())??;
    Some((&file[offset..][..GROUP_PREFIX_BYTES + body.len()], entries))
}

/// The ledger as its files have it. Reading changes nothing.
#[derive(Default)]
pub struct Reading {
    pub catalogue: Catalogue,
    /// An [`Error::Damaged`] for each file that was found cut, altered or missing.
    pub damage: Vec<Error>,
    /// Whether entries that were known to be on disk are in neither file.
    pub has_loss: bool,
    header: Option<Header>,
    /// The bytes that each file should hold.
    whole: Vec<u8>,
    /// The bytes that the two files do hold, or `None` for a file that is missing or was not read.
    copies: [Option<Vec<u8>>; 2],
}

impl Reading {
    /// Reads the ledger. A writer reads both files, so that it can mend them. A reader turns to the second only
    /// if the first falls short.
    pub fn of(layout: &Layout, promise: Option<Promise>, role: Role) -> Result<Self> {
        let [first, second] = layout.ledger_files();
        let mut copies = [frame::read_if_present(&first)?, None];
        if role == Role::Reader {
            let alone = Self::merging(&copies, promise);
            if alone.header.is_some() && !alone.has_loss && promise.is_some() {
                return Ok(alone);
            }
        }
        copies[1] = frame::read_if_present(&second)?;
        let mut reading = Self::merging(&copies, promise);
        let promised = reading.promised(promise);
        let were_written = promise.is_some_and(|promise| promise.edition > 0);
        for (path, copy) in [first, second].into_iter().zip(&copies) {
            let flaw = match (copy.as_deref(), copy.as_deref().and_then(Header::of)) {
                (None, _) => were_written.then_some(frame::MISSING),
                (Some(_), None) => Some(frame::CHECKSUM_FAILS),
                // A kill has come between the two halves of writing a new edition.
                (_, header) if header != reading.header => None,
                (Some(bytes), _) if bytes.len() < promised => Some(frame::CUT_SHORT),
                (Some(bytes), _) => {
                    let is_altered = bytes.get(..promised) != reading.whole.get(..promised);
                    (reading.has_loss || is_altered).then_some(frame::CHECKSUM_FAILS)
                }
            };
            reading.damage.extend(flaw.map(|flaw| Error::Damaged { path, detail: flaw.into() }));
        }
        Ok(Reading { copies, ..reading })
    }

    /// Whether either file has a ledger.
    pub fn is_present(&self) -> bool {
        self.header.is_some()
    }

    /// How many bytes of each file are known to have reached the disk.
    fn promised(&self, promise: Option<Promise>) -> usize {
        let Some(Header { edition, first_length }) = self.header else { return 0 };
        let synced = promise.filter(|promise| promise.edition == edition).map(|it| it.bytes);
        first_length.max(synced.unwrap_or(0)) as usize
    }

    /// Reads the newest edition, or an older one beside it if only that is whole. Nothing is appended
    /// between the writing of the two files, so they then say the same.
    fn merging(copies: &[Option<Vec<u8>>; 2], promise: Option<Promise>) -> Self {
        let files = || copies.iter().flatten().map(Vec::as_slice);
        let mut headers = Vec::from_iter(files().filter_map(Header::of));
        headers.retain(|header| promise.is_none_or(|promise| header.edition >= promise.edition));
        headers.sort_by_key(|header| std::cmp::Reverse(header.edition));
        headers.dedup();
        let mut newest = None;
        for header in headers {
            let reading = Self::of_edition(header, &Vec::from_iter(files()), promise);
            if !reading.has_loss {
                return reading;
            }
            newest.get_or_insert(reading);
        }
        let has_loss = promise.is_some_and(|promise| promise.edition > 0);
        newest.unwrap_or(Reading { has_loss, ..Reading::default() })
    }

    /// Takes each group from whichever file has it whole.
    fn of_edition(header: Header, files: &[&[u8]], promise: Option<Promise>) -> Self {
        let mut reading =
            Reading { header: Some(header), whole: header.encode(), ..Reading::default() };
        let (promised, mut offset) = (reading.promised(promise), HEADER_BYTES);
        let group_at =
            |offset| files.iter().find_map(|it| decode_group(it, offset, header.edition));
        loop {
            if let Some((group, entries)) = group_at(offset) {
                entries.into_iter().for_each(|entry| reading.catalogue.apply(entry));
                reading.whole.extend_from_slice(group);
                offset += group.len();
                continue;
            }
            // Beyond the promise, a broken group is just where a crash ended the ledger.
            if offset >= promised && promise.is_some() {
                return reading;
            }
            let next_in = |file: &&[u8]| memchr::memmem::find(file.get(offset + 1..)?, MARKER);
            let next = files.iter().filter_map(next_in).min();
            reading.has_loss |= offset < promised || next.is_some();
            let Some(distance) = next else { return reading };
            offset += 1 + distance;
        }
    }
}

/// One of the ledger's two files, open for writing.
#[derive(Clone)]
pub struct LogFile {
    file: Arc<File>,
    path: PathBuf,
}

impl LogFile {
    /// Waits until all that has been written to the file is on disk.
    pub fn sync(&self) -> Result<()> {
        self.file.sync_data().at(&self.path)
    }
}

/// The ledger's files, open for appending.
pub struct Log {
    files: [LogFile; 2],
    header: Header,
    length: u64,
    /// A new edition has replaced only one of the files, so nothing more may be appended to these.
    is_superseded: bool,
}

/// The bytes of a new edition.
pub struct Edition {
    header: Header,
    bytes: Vec<u8>,
}

impl Edition {
    /// Encodes the catalogue as the edition that follows the one numbered `earlier`.
    pub fn of(catalogue: &Catalogue, earlier: u64) -> Self {
        let (edition, mut bytes) = (earlier + 1, vec![0; HEADER_BYTES]);
        let mut entries = catalogue.entries().peekable();
        while entries.peek().is_some() {
            let group = Vec::from_iter(entries.by_ref().take(ENTRIES_PER_GROUP));
            encode_group(&group, edition, &mut bytes);
        }
        let header = Header { edition, first_length: bytes.len() as u64 };
        bytes[..HEADER_BYTES].copy_from_slice(&header.encode());
        Edition { header, bytes }
    }

    /// The bytes that the edition's two files take together.
    pub fn disk_bytes(&self) -> u64 {
        2 * self.bytes.len() as u64
    }

    fn write_drafts(&self, layout: &Layout) -> Result<()> {
        let paths = layout.ledger_files();
        let written = paths.iter().try_for_each(|path| frame::write_draft(path, &self.bytes));
        written.inspect_err(|_| layout.discard_drafts())
    }

    fn adopt_drafts(&self, layout: &Layout) -> Result<Log> {
        layout.ledger_files().iter().try_for_each(|path| frame::adopt_draft(path))?;
        Log::open(layout, self.header, self.bytes.len() as u64)
    }
}

impl Log {
    /// Opens the files that were read, after making both whole. The caller holds the store's lock.
    /// Unless they were damaged, this needs no room on disk.
    pub fn resume(layout: &Layout, reading: &Reading, promise: Option<Promise>) -> Result<Self> {
        let header = match reading.header {
            Some(header) if !reading.has_loss => header,
            header => {
                for path in
                    layout.ledger_files().iter().filter(|it| reading.has_loss && it.exists())
                {
                    layout.set_aside(path)?;
                }
                let earlier = header.map(|it| it.edition).max(promise.map(|it| it.edition));
                return Self::create(
                    layout,
                    &Edition::of(&reading.catalogue, earlier.unwrap_or(0)),
                );
            }
        };
        for (path, copy) in layout.ledger_files().iter().zip(&reading.copies) {
            match copy {
                Some(copy) if *copy == reading.whole => {}
                Some(copy) if copy.starts_with(&reading.whole) => {
                    let file = File::options().write(true).open(path);
                    file.and_then(|file| file.set_len(reading.whole.len() as u64)).at(path)?;
                }
                Some(copy) if reading.whole.starts_with(copy) => {
                    let (file, rest) =
                        (File::options().write(true).open(path), &reading.whole[copy.len()..]);
                    file.and_then(|file| file.write_all_at(rest, copy.len() as u64)).at(path)?;
                }
                Some(_) | None => frame::replace_file(path, &reading.whole)?,
            }
        }
        Self::open(layout, header, reading.whole.len() as u64)
    }

    /// Puts an edition in the place of whatever files there are.
    pub fn create(layout: &Layout, edition: &Edition) -> Result<Self> {
        edition.write_drafts(layout).and_then(|()| edition.adopt_drafts(layout))
    }

    fn open(layout: &Layout, header: Header, length: u64) -> Result<Self> {
        let [first, second] = layout.ledger_files().map(|path| {
            File::options()
                .write(true)
                .open(&path)
                .at(&path)
                .map(|file| LogFile { file: Arc::new(file), path })
        });
        Ok(Log { files: [first?, second?], header, length, is_superseded: false })
    }

    /// Goes on with a new edition. If there is no room for it, this one stays usable.
    pub fn replace(&mut self, layout: &Layout, edition: &Edition) -> Result<()> {
        edition.write_drafts(layout)?;
        self.is_superseded = true;
        *self = edition.adopt_drafts(layout)?;
        Ok(())
    }

    /// Encodes these entries as one group, for [`Log::append`].
    pub fn encode(&self, entries: &[Entry]) -> Vec<u8> {
        let mut group = vec![];
        encode_group(entries, self.header.edition, &mut group);
        group
    }

    /// Appends a group with one unbuffered write to each file, so that killing the process does not lose it.
    pub fn append(&mut self, group: &[u8]) -> Result<()> {
        if self.is_superseded {
            return Err(Error::Internal("the ledger could not be written afresh".into()));
        }
        for LogFile { file, path } in &self.files {
            frame::write_at(file, path, group, self.length)?;
        }
        self.length += group.len() as u64;
        Ok(())
    }

    /// What will be on disk once [`Log::files`] have been synced.
    pub fn promise(&self) -> Promise {
        Promise { edition: self.header.edition, bytes: self.length }
    }

    /// Handles to the open files, so that a caller can sync them without holding up appends.
    pub fn files(&self) -> [LogFile; 2] {
        self.files.clone()
    }

    /// The bytes that have been added to both files since this edition was written.
    pub fn growth(&self) -> u64 {
        2 * self.length.saturating_sub(self.header.first_length)
    }

    pub fn is_due_for_new_edition(&self) -> bool {
        self.length > 2 * self.header.first_length + LEAST_GROWTH
    }
}
