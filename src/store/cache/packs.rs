//! The files of the cache. A pack is evicted whole, by deleting it, so nothing is ever copied.
//!
//! Segments of about the same size share a pack, as they are about equally worth keeping, and batches
//! have packs of their own. Packs are never synced: what a power cut takes from them is built again.

use crate::disk::{DiskBudget, Reservation};
use crate::error::{AtPath, Error, Result};
use crate::format::Digest;
use crate::store::frame;
use crate::store::layout::Layout;
use crate::store::record::Place;
use parking_lot::RwLock;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::ErrorKind;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;

/// Packs from this number on are temporary files with no name.
const FIRST_TEMPORARY: u32 = 1 << 31;

/// A pack is full at the budget divided by one of these counts. Temporary packs are fewer, as each keeps a file
/// open.
const PACKS_IN_BUDGET: u64 = 1024;
const TEMPORARY_PACKS_IN_BUDGET: u64 = 32;
const PACK_BYTES: std::ops::RangeInclusive<u64> = 16 << 10..=16 << 20;

/// Segments below this size all share one kind of pack.
const SMALL_SEGMENT_BYTES: u64 = 1 << 10;

/// A file system gives out space in units of about this size.
const ALLOCATION_BYTES: u64 = 4 << 10;

/// The kind of bulk in a frame, which decides the pack that it goes into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Segment,
    Batch,
}

/// A class of frames that share packs. Segments are classed by the logarithm of their size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Shelf {
    Segments(u32),
    Batches,
}

/// Reads frames, from many threads at once.
pub struct PackReader {
    /// The store whose named packs it reads, if there is one.
    layout: Option<Layout>,
    temporary: RwLock<FxHashMap<u32, Arc<File>>>,
}

impl PackReader {
    pub fn new(layout: Option<Layout>) -> Arc<Self> {
        Arc::new(PackReader { layout, temporary: RwLock::default() })
    }

    /// The path of a pack's file. A temporary pack has no name, so this gives its directory instead.
    pub fn path(&self, pack: u32) -> PathBuf {
        let layout = self.layout.as_ref().filter(|_| pack < FIRST_TEMPORARY);
        layout.map_or_else(tempfile::env::temp_dir, |layout| layout.pack(pack))
    }

    /// The bulk of the frame at `place`, or [`Error::Damaged`] if that frame is not there. It is read
    /// rather than mapped: most frames are a few pages, and unmapping stalls other threads.
    pub fn bulk(&self, place: Place) -> Result<Vec<u8>> {
        let (path, mut bytes) = (self.path(place.pack), vec![0; place.length as usize]);
        let file = match place.pack {
            ..FIRST_TEMPORARY => File::open(&path).map(Arc::new),
            _ => self.temporary.read().get(&place.pack).cloned().ok_or(ErrorKind::NotFound.into()),
        };
        let detail = match file.and_then(|file| file.read_exact_at(&mut bytes, place.offset)) {
            Ok(()) => match frame::decode(&bytes).filter(|frame| frame.digest == place.digest) {
                Some(frame) => return Ok(frame.bulk.to_vec()),
                None => frame::CHECKSUM_FAILS,
            },
            Err(error) if frame::is_gone(&error) => frame::MISSING,
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => frame::CUT_SHORT,
            Err(error) => return Err(error).at(&path),
        };
        Err(Error::Damaged { path, detail: detail.into() })
    }
}

/// A pack's number, and the length of its file in bytes.
#[derive(Clone, Copy)]
pub struct PackLength {
    pub pack: u32,
    pub length: u64,
}

/// A pack that is open for appending.
struct OpenPack {
    number: u32,
    file: Arc<File>,
}

struct Pack {
    length: u64,
    space: Reservation,
}

/// The packs that this process may append to and delete.
pub struct Packs {
    reader: Arc<PackReader>,
    /// The store that the packs belong to. Without one they are temporary files.
    home: Option<Layout>,
    disk: DiskBudget,
    /// A pack that has reached this length gets no more frames.
    full_bytes: u64,
    all: BTreeMap<u32, Pack>,
    /// The pack that each shelf is filling.
    filling: FxHashMap<Shelf, OpenPack>,
    next_number: u32,
}

impl Packs {
    pub fn temporary(reader: Arc<PackReader>, disk: DiskBudget) -> Self {
        let full_bytes =
            (disk.limit_for_bulk() / TEMPORARY_PACKS_IN_BUDGET).max(*PACK_BYTES.start());
        let (all, filling) = Default::default();
        Packs { reader, home: None, disk, full_bytes, all, filling, next_number: FIRST_TEMPORARY }
    }

    /// Takes over a store's packs. New ones get numbers above `last_number` and above every existing pack's.
    pub fn of_store(
        reader: Arc<PackReader>,
        home: Layout,
        disk: DiskBudget,
        last_number: u32,
    ) -> Result<Self> {
        let mut all = BTreeMap::new();
        for number in home.pack_numbers()? {
            let length = home.pack(number).metadata().at(&home.pack(number))?.len();
            all.insert(number, Pack { length, space: disk.count(allocated(length)) });
        }
        let next_number = all.keys().next_back().map_or(0, |&last| last).max(last_number) + 1;
        let share = disk.limit_for_bulk() / PACKS_IN_BUDGET;
        let full_bytes = share.clamp(*PACK_BYTES.start(), *PACK_BYTES.end());
        let filling = FxHashMap::default();
        Ok(Packs { reader, home: Some(home), disk, full_bytes, all, filling, next_number })
    }

    /// All the packs, by ascending number.
    pub fn lengths(&self) -> impl Iterator<Item = PackLength> + '_ {
        self.all.iter().map(|(&number, pack)| PackLength { pack: number, length: pack.length })
    }

    pub fn length(&self, pack: u32) -> Option<u64> {
        self.all.get(&pack).map(|pack| pack.length)
    }

    /// The bytes that all the packs take on disk.
    pub fn bytes(&self) -> u64 {
        self.all.values().map(|pack| pack.space.bytes()).sum()
    }

    /// The most that appending a frame of this length adds to [`Packs::bytes`].
    pub fn most_growth(frame_bytes: usize) -> u64 {
        allocated((frame::HEADER_BYTES + frame_bytes) as u64)
    }

    fn shelf(&self, content: Content, frame_bytes: u64) -> Shelf {
        let doublings_per_shelf = if self.home.is_some() { 1 } else { 4 };
        let size = frame_bytes.clamp(SMALL_SEGMENT_BYTES, self.full_bytes);
        match content {
            Content::Segment => Shelf::Segments(size.ilog2() / doublings_per_shelf),
            Content::Batch => Shelf::Batches,
        }
    }

    /// Goes on filling a pack of an earlier run, so that many short runs do not leave many small files.
    /// `content` and `frame_bytes` describe a frame in the pack, and decide which shelf it serves.
    pub fn reopen(&mut self, pack: u32, content: Content, frame_bytes: u64) {
        let shelf = self.shelf(content, frame_bytes);
        let has_room = self.length(pack).is_some_and(|length| length < self.full_bytes);
        if has_room
            && !self.filling.contains_key(&shelf)
            && let Ok(file) = File::options().write(true).open(self.reader.path(pack))
        {
            self.filling.insert(shelf, OpenPack { number: pack, file: Arc::new(file) });
        }
    }

    /// The next frame with this content starts a new pack.
    pub fn stop_filling(&mut self, content: Content) {
        self.filling.retain(|&shelf, _| (shelf == Shelf::Batches) != (content == Content::Batch));
    }

    /// Appends a frame to the pack that its shelf is filling. The caller must have made room for the frame.
    pub fn append(&mut self, content: Content, frame: &[u8], digest: Digest) -> Result<Place> {
        let shelf = self.shelf(content, frame.len() as u64);
        let OpenPack { number, file } = match self.filling.remove(&shelf) {
            Some(filling) => filling,
            None => self.create()?,
        };
        let (pack, path) =
            (self.all.get_mut(&number).expect("it is listed"), self.reader.path(number));
        let (offset, header) = (pack.length, frame::header());
        let start = if offset == 0 { header.len() as u64 } else { offset };
        let end = start + frame.len() as u64;
        // A write that fails may have taken the space all the same.
        pack.space.add(allocated(end).saturating_sub(pack.space.bytes()));
        if offset == 0 {
            frame::write_at(&file, &path, &header, 0)?;
        }
        frame::write_at(&file, &path, frame, start)?;
        pack.length = end;
        if end < self.full_bytes {
            self.filling.insert(shelf, OpenPack { number, file });
        }
        Ok(Place { pack: number, offset: start, length: frame.len() as u32, digest })
    }

    fn create(&mut self) -> Result<OpenPack> {
        let (number, path) = (self.next_number, self.reader.path(self.next_number));
        let file = if self.home.is_some() { File::create(&path) } else { tempfile::tempfile() };
        let file = Arc::new(file.at(&path)?);
        if self.home.is_none() {
            self.reader.temporary.write().insert(number, file.clone());
        }
        self.all.insert(number, Pack { length: 0, space: self.disk.count(0) });
        self.next_number += 1;
        Ok(OpenPack { number, file })
    }

    /// Deletes a pack, and returns the bytes that this frees.
    pub fn delete(&mut self, pack: u32) -> Result<u64> {
        self.filling.retain(|_, open| open.number != pack);
        self.reader.temporary.write().remove(&pack);
        if let Some(path) = self.home.as_ref().map(|home| home.pack(pack)) {
            frame::discard(&path)
                .or_else(|error| if frame::is_gone(&error) { Ok(()) } else { Err(error) })
                .at(&path)?;
        }
        Ok(self.all.remove(&pack).map_or(0, |pack| pack.space.bytes()))
    }
}

fn allocated(length: u64) -> u64 {
    length.next_multiple_of(ALLOCATION_BYTES)
}
