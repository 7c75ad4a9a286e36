//! Reads a store's files as they are, and notes what is wrong with them. It changes nothing.

use super::frame::{self, HEADER_BYTES};
use super::layout::Layout;

use super::record::{ArchivedIndex, Entry, Index, Manifest, PackState, Place, Record};
use crate::error::{AtPath, Error, Result};
use crate::format::claim::Claim;
use crate::spill::map_to_read;
use memmap2::Mmap;
use rkyv::rancor;
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// How much is read beyond the indexes. A frame's checksum is also tested whenever it is used.
#[derive(Clone, Copy, Debug)]
pub enum Depth<'a> {
    IndexesOnly,
    /// The packs changed last, up to so many bytes, for as long as a start may take.
    RecentPacks(u64),
    Packs(&'a [PathBuf]),
    AllPacks,
}

const RECENT_PACKS_TIME: Duration = Duration::from_millis(1000);

pub fn map_file(path: &Path) -> Result<Mmap> {
    std::fs::File::open(path).and_then(|file| map_to_read(&file)).at(path)
}

/// An index file whose checksum holds, to be read in place.
#[derive(Debug)]
pub struct StoredIndex {
    map: Mmap,
    covered: u64,
    count: usize,
}

impl StoredIndex {
    fn of(map: Mmap, pack: u32) -> Option<Self> {
        let index =
            rkyv::access::<ArchivedIndex, rancor::Error>(frame::sole_frame(&map)?.head).ok()?;
        let (covered, count) = (index.covered.to_native(), index.entries.len());
        let is_inside = |place: &super::record::ArchivedPlace| {
            let end = place.offset.to_native().checked_add(place.length.to_native().into());
            place.pack == pack && end.is_some_and(|end| end <= covered)
        };
        let belongs = index.entries.iter().all(|entry| is_inside(&entry.place));
        belongs.then_some(StoredIndex { map, covered, count })
    }

    fn entries(&self) -> impl Iterator<Item = Entry> + '_ {
        let head = frame::split(&self.map[HEADER_BYTES..]).map_or(&[][..], |frame| frame.head);
        let index = rkyv::access::<ArchivedIndex, rancor::Error>(head).into_iter();
        let entries = index.flat_map(|index| index.entries.iter());
        entries.flat_map(rkyv::deserialize::<Entry, rancor::Failure>)
    }
}

#[derive(Debug, Default)]
pub struct InspectedPack {
    pub state: PackState,
    /// Every whole record: those of the index file if they are still there, and then the others, with
    /// the end of the last.
    pub stored: Option<StoredIndex>,
    pub index: Index,
    /// The claims that the index file lists, and the pack has lost.
    pub lost_claims: Vec<Claim>,
    /// The index file does not hold them all.
    pub index_is_stale: bool,
    /// The file holds other bytes besides, such as a write that a crash cut short.
    pub is_untidy: bool,
    /// Bytes that were known to be on disk are gone or altered.
    pub is_damaged: bool,
}

impl InspectedPack {
    pub fn count(&self) -> usize {
        self.stored.as_ref().map_or(0, |stored| stored.count) + self.index.entries.len()
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry> + '_ {
        let stored = self.stored.iter().flat_map(StoredIndex::entries);
        stored.chain(self.index.entries.iter().cloned())
    }

    /// Brings all the records into `index`.
    pub fn load(&mut self) {
        if self.stored.is_some() {
            (self.index.entries, self.stored) = (self.entries().collect(), None);
        }
    }
}

#[derive(Debug, Default)]
pub struct Inspection {
    pub packs: Vec<InspectedPack>,
    pub checkpoint: Vec<u8>,
    /// Whether it is of format 2.
    pub has_cases: bool,
    /// Each an [`Error::Damaged`].
    pub damage: Vec<Error>,
}

impl Inspection {
    pub fn of(layout: &Layout, depth: Depth<'_>) -> Result<Self> {
        let mut inspection = Inspection::default();
        // The manifest comes first: beside a writer, the packs only ever run ahead of it.
        let manifest = inspection.read_manifest(layout)?;
        let mut states: BTreeMap<u32, PackState> = BTreeMap::new();
        for number in layout.pack_numbers()? {
            states.insert(number, PackState { number, ..PackState::default() });
        }
        match &manifest {
            Some(manifest) => states.extend(manifest.packs.iter().map(|&p| (p.number, p))),
            None if states.is_empty() => {}
            None => {
                let manifest = layout.manifest();
                let detail = if manifest.exists() { CHECKSUM_FAILS } else { MISSING };
                inspection.note(manifest, detail.into());
            }
        }

        let mut states: Vec<PackState> = states.into_values().collect();
        let modified = |number| layout.pack(number).metadata().and_then(|m| m.modified()).ok();
        states.sort_by_cached_key(|state| std::cmp::Reverse(modified(state.number)));
        let (start, mut bytes_met) = (Instant::now(), 0u64);
        for state in states {
            let in_full = match depth {
                Depth::IndexesOnly => false,
                Depth::RecentPacks(most) => {
                    bytes_met = bytes_met.saturating_add(state.synced);
                    bytes_met <= most && start.elapsed() < RECENT_PACKS_TIME
                }
                Depth::Packs(paths) => paths.contains(&layout.pack(state.number)),
                Depth::AllPacks => true,
            };
            let pack = inspection.read_pack(layout, state, in_full, manifest.is_some())?;
            inspection.packs.push(pack);
        }
        inspection.packs.sort_by_key(|pack| pack.state.number);
        if manifest.is_none() {
            let has_cases = |pack: &InspectedPack| {
                pack.entries().any(|it| matches!(it.record, Record::Cases(_)))
            };
            inspection.has_cases = inspection.packs.iter().any(has_cases);
        }
        Ok(inspection)
    }

    pub fn has_loss(&self) -> bool {
        self.packs.iter().any(|pack| pack.is_damaged)
    }

    fn note(&mut self, path: PathBuf, detail: String) {
        self.damage.push(Error::Damaged { path, detail });
    }

    fn read_manifest(&mut self, layout: &Layout) -> Result<Option<Manifest>> {
        let path = layout.manifest();
        let Some(bytes) = frame::read_if_present(&path)? else { return Ok(None) };
        frame::refuse_later_format(&bytes, &path)?;
        let Some(frame) = frame::sole_frame(&bytes) else {
            return layout.refuse_foreign().map(|()| None);
        };
        (self.checkpoint, self.has_cases) =
            (frame.bulk.to_vec(), frame::version_of(&bytes) > Some(1));
        Ok(frame::unarchive(frame.head))
    }

    fn read_index(&mut self, layout: &Layout, state: PackState) -> Result<Option<StoredIndex>> {
        let path = layout.index(state.number);
        let index = match map_file(&path) {
            Err(Error::Io { source, .. }) if source.kind() == ErrorKind::NotFound => {
                if state.indexed {
                    self.note(path, MISSING.into());
                }
                return Ok(None);
            }
            map => StoredIndex::of(map?, state.number),
        };
        if index.is_none() {
            self.note(path, CHECKSUM_FAILS.into());
        }
        Ok(index)
    }

    fn read_pack(
        &mut self,
        layout: &Layout,
        state: PackState,
        in_full: bool,
        version_is_known: bool,
    ) -> Result<InspectedPack> {
        let path = layout.pack(state.number);
        let mut stored_index = self.read_index(layout, state)?;
        let indexed = stored_index.as_ref().map(|index| index.covered);
        let promised = state.synced.max(indexed.unwrap_or(0));
        let mut pack = InspectedPack { state, ..InspectedPack::default() };
        match path.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                self.note(path, MISSING.into());
                let lost_claims = lost_claims(stored_index, &pack.index);
                return Ok(InspectedPack {
                    is_damaged: true,
                    is_untidy: true,
                    lost_claims,
                    ..pack
                });
            }
            metadata => metadata.at(&path)?,
        };
        let bytes = map_file(&path)?;
        if !version_is_known {
            frame::refuse_later_format(&bytes, &path)?;
        }

        let is_cut_short = (bytes.len() as u64) < promised;
        pack.stored = stored_index.take_if(|_| !in_full && !is_cut_short);
        pack.index.covered =
            pack.stored.as_ref().map_or(0, |it| it.covered).max(HEADER_BYTES as u64);
        let is_altered = scan(&bytes, state.number, promised, &mut pack.index);
        let header_is_wrong = !bytes.starts_with(&frame::header());
        if is_cut_short {
            self.note(path, format!("it is cut short, at {} of {promised} bytes", bytes.len()));
        } else if is_altered || header_is_wrong {
            self.note(path, CHECKSUM_FAILS.into());
        }
        pack.is_damaged = is_cut_short || is_altered;
        pack.lost_claims = lost_claims(stored_index.filter(|_| pack.is_damaged), &pack.index);
        pack.is_untidy =
            pack.is_damaged || header_is_wrong || pack.index.covered != bytes.len() as u64;
        pack.index_is_stale = indexed != Some(pack.index.covered);
        Ok(pack)
    }
}

fn lost_claims(listed: Option<StoredIndex>, whole: &Index) -> Vec<Claim> {
    let Some(listed) = listed else { return vec![] };
    let whole = FxHashSet::from_iter(whole.entries.iter().map(|entry| entry.place.digest));
    let lost = listed.entries().filter(|entry| !whole.contains(&entry.place.digest));
    let claim = |entry: Entry| match entry.record {
        Record::Claim(claim) => Some(claim),
        Record::Cases(cases) => Some(cases.claim()),
        _ => None,
    };
    lost.filter_map(claim).collect()
}

const MISSING: &str = "it is missing";
pub const CHECKSUM_FAILS: &str = "a checksum fails";

/// Adds the records after `index.covered`, and says whether any of the first `promised` bytes are
/// broken. Beyond those, a broken frame is just where a crash ended the log.
fn scan(bytes: &[u8], pack: u32, promised: u64, index: &mut Index) -> bool {
    let mut offset = index.covered as usize;
    let mut is_altered = false;
    while offset < bytes.len() {
        let frame = frame::decode(&bytes[offset..]);
        match frame.and_then(|frame| Some((frame::unarchive(frame.head)?, frame))) {
            Some((record, frame)) => {
                let (length, digest) = (frame.bytes.len() as u32, frame.digest);
                let place = Place { pack, offset: offset as u64, length, digest };
                index.entries.push(Entry { record, place });
                offset += frame.bytes.len();
                index.covered = offset as u64;
            }
            // With no promise on record, whole frames further on are worth looking for.
            None if offset as u64 >= promised && promised > 0 => break,
            None => {
                let next = frame::next_marker(bytes, offset);
                is_altered |= promised > 0 || next.is_some();
                offset = next.unwrap_or(bytes.len());
            }
        }
    }
    is_altered
}
