//! Reads a store's files as they are, and notes what is wrong with them. It changes nothing.

use super::frame::{self, HEADER_BYTES};
use super::layout::Layout;
use super::map::map_file;
use super::record::{Entry, Index, Manifest, PackState, Place};
use crate::error::{AtPath, Error, Result};
use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// How much is read beyond the indexes. A frame's checksum is also tested whenever it is used.
#[derive(Clone, Copy, Debug)]
pub enum Depth<'a> {
    IndexesOnly,
    /// The packs changed last, for as long as a start may take.
    RecentPacks,
    Packs(&'a [PathBuf]),
    AllPacks,
}

const RECENT_PACKS_TIME: Duration = Duration::from_millis(1500);

#[derive(Debug, Default)]
pub struct InspectedPack {
    pub state: PackState,
    /// Every whole record, and the end of the last.
    pub index: Index,
    /// The index file does not hold them all.
    pub index_is_stale: bool,
    /// The file holds other bytes besides, such as a write that a crash cut short.
    pub is_untidy: bool,
    /// Bytes that were known to be on disk are gone or altered.
    pub is_damaged: bool,
}

#[derive(Debug, Default)]
pub struct Inspection {
    pub packs: Vec<InspectedPack>,
    pub checkpoint: Vec<u8>,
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
        let start = Instant::now();
        for state in states {
            let in_full = match depth {
                Depth::IndexesOnly => false,
                Depth::RecentPacks => start.elapsed() < RECENT_PACKS_TIME,
                Depth::Packs(paths) => paths.contains(&layout.pack(state.number)),
                Depth::AllPacks => true,
            };
            let pack = inspection.read_pack(layout, state, in_full, manifest.is_some())?;
            inspection.packs.push(pack);
        }
        inspection.packs.sort_by_key(|pack| pack.state.number);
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
        self.checkpoint = frame.bulk.to_vec();
        Ok(frame::unarchive(frame.head))
    }

    fn read_index(&mut self, layout: &Layout, state: PackState) -> Result<Option<Index>> {
        let path = layout.index(state.number);
        let Some(bytes) = frame::read_if_present(&path)? else {
            if state.indexed {
                self.note(path, MISSING.into());
            }
            return Ok(None);
        };
        let index = frame::sole_frame(&bytes).and_then(|frame| frame::unarchive(frame.head));
        let belongs = |index: &Index| index.entries.iter().all(|e| e.place.pack == state.number);
        let index = index.filter(belongs);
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
        let stored_index = self.read_index(layout, state)?;
        let indexed = stored_index.as_ref().map(|index| index.covered);
        let promised = state.synced.max(indexed.unwrap_or(0));
        let mut pack = InspectedPack { state, ..InspectedPack::default() };
        match path.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                self.note(path, MISSING.into());
                return Ok(InspectedPack { is_damaged: true, is_untidy: true, ..pack });
            }
            metadata => metadata.at(&path)?,
        };
        let bytes = map_file(&path)?;
        if !version_is_known {
            frame::refuse_later_format(&bytes, &path)?;
        }

        let is_cut_short = (bytes.len() as u64) < promised;
        pack.index = stored_index.filter(|_| !in_full && !is_cut_short).unwrap_or_default();
        pack.index.covered = pack.index.covered.max(HEADER_BYTES as u64);
        let is_altered = scan(&bytes, state.number, promised, &mut pack.index);
        let header_is_wrong = !bytes.starts_with(&frame::header());
        if is_cut_short {
            self.note(path, format!("it is cut short, at {} of {promised} bytes", bytes.len()));
        } else if is_altered || header_is_wrong {
            self.note(path, CHECKSUM_FAILS.into());
        }
        pack.is_damaged = is_cut_short || is_altered;
        pack.is_untidy =
            pack.is_damaged || header_is_wrong || pack.index.covered != bytes.len() as u64;
        pack.index_is_stale = indexed != Some(pack.index.covered);
        Ok(pack)
    }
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
