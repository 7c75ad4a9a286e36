//! Appends records to the newest pack, and keeps the indexes and the manifest in step.

use super::frame::{self, HEADER_BYTES};
use super::inspection::{InspectedPack, Inspection, map_file};
use super::layout::Layout;

use super::record::{Entry, Index, Manifest, PackState, Place, Record};
use super::space::Space;
use crate::disk::DiskBudget;
use crate::error::{AtPath, Result};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;

/// A full pack gets its index and is left alone, so a crash leaves at most this much to scan.
const PACK_BYTES: u64 = if cfg!(test) { 32 << 10 } else { 128 << 20 };

/// An entry of the index is at most this much longer than its frame without the bulk.
const INDEX_ENTRY_BYTES: usize = 16;

/// The number of a scratch store's one pack, an unlinked temporary file.
pub const SCRATCH_PACK: u32 = u32::MAX;

pub struct Log {
    /// `None` in a scratch store.
    layout: Option<Layout>,
    full_packs: Vec<PackState>,
    open: OpenPack,
    space: Space,
    has_cases: bool,
    pub checkpoint: Vec<u8>,
}

struct OpenPack {
    file: Arc<File>,
    path: PathBuf,
    state: PackState,
    index: Index,
    index_is_stale: bool,
}

impl OpenPack {
    fn create(layout: &Layout, number: u32) -> Result<Self> {
        frame::replace_file(&layout.pack(number), [])?;
        let state = PackState { number, synced: HEADER_BYTES as u64, indexed: false };
        let index = Index { covered: state.synced, entries: vec![] };
        Self::reopen(layout, InspectedPack { state, index, ..InspectedPack::default() })
    }

    fn reopen(layout: &Layout, pack: InspectedPack) -> Result<Self> {
        let path = layout.pack(pack.state.number);
        let file = Arc::new(File::options().read(true).write(true).open(&path).at(&path)?);
        super::lock::hold_pack(&file);
        Ok(OpenPack { file, path, state: pack.state, index: pack.index, index_is_stale: false })
    }
}

impl Log {
    pub fn scratch(disk: &DiskBudget) -> Result<(Self, Arc<File>)> {
        let path = tempfile::env::temp_dir();
        let file = Arc::new(tempfile::tempfile().at(&path)?);
        let space = Space::new(path.clone(), disk.count(0));
        let state = PackState { number: SCRATCH_PACK, ..PackState::default() };
        let index = Index::default();
        let open = OpenPack { file: file.clone(), path, state, index, index_is_stale: false };
        Ok((
            Log {
                layout: None,
                full_packs: vec![],
                open,
                space,
                has_cases: false,
                checkpoint: vec![],
            },
            file,
        ))
    }

    /// Puts right what `inspection` found, and updates it. The caller holds the lock.
    pub fn open(layout: &Layout, inspection: &mut Inspection, disk: &DiskBudget) -> Result<Self> {
        std::fs::create_dir_all(layout.packs()).at(&layout.packs())?;
        if inspection.has_loss() {
            // First, so that a crash in the repair cannot hide the loss.
            let number = inspection.packs.last().map_or(0, |pack| pack.state.number) + 1;
            let lost = inspection.packs.iter().flat_map(|pack| pack.lost_claims.iter().cloned());
            let (mut frames, mut index) =
                (vec![], Index { covered: HEADER_BYTES as u64, entries: vec![] });
            // The loss withdraws these claims with all others, and so has them derived again.
            for record in lost.map(Record::Claim).chain([Record::Loss]) {
                let (frame, digest) = frame::encode(&frame::archive(&record), &[])?;
                let place = Place {
                    pack: number,
                    offset: index.covered,
                    length: frame.len() as u32,
                    digest,
                };
                index.covered += frame.len() as u64;
                index.entries.push(Entry { record, place });
                frames.push(frame);
            }
            frame::replace_file(&layout.pack(number), frames.iter().map(Vec::as_slice))?;
            inspection.packs.push(InspectedPack {
                state: PackState { number, ..PackState::default() },
                index,
                index_is_stale: true,
                ..InspectedPack::default()
            });
        }
        for pack in &mut inspection.packs {
            tidy(layout, pack)?;
        }

        layout.discard_drafts();
        let open = match inspection.packs.last() {
            Some(last) => OpenPack::reopen(
                layout,
                InspectedPack {
                    state: last.state,
                    index: Index { covered: last.index.covered, entries: last.entries().collect() },
                    ..Default::default()
                },
            )?,
            None => {
                write_manifest(layout, vec![], &inspection.checkpoint, inspection.has_cases)?;
                OpenPack::create(layout, 1)?
            }
        };
        let states = inspection.packs.iter().map(|pack| pack.state);
        let mut log = Log {
            layout: Some(layout.clone()),
            full_packs: states.filter(|state| state.number != open.state.number).collect(),
            open,
            space: Space::new(layout.root.clone(), disk.count(layout.bytes_beside_tables())),
            has_cases: inspection.has_cases,
            checkpoint: inspection.checkpoint.clone(),
        };
        log.sync()?;
        Ok(log)
    }

    /// One write, so that killing the process loses nothing that was appended.
    pub fn append(&mut self, record: Record, bulk: &[u8]) -> Result<Entry> {
        if matches!(record, Record::Cases(_)) && !std::mem::replace(&mut self.has_cases, true) {
            // First, or a release that reads only format 1 would take the record for damage.
            self.sync()?;
        }
        let (bytes, digest) = frame::encode(&frame::archive(&record), bulk)?;
        // Small records still go in at the limit: they say what the bulk has already shown.
        let in_index = bytes.len() - bulk.len() + INDEX_ENTRY_BYTES;
        self.space.take((bytes.len() + in_index) as u64, !bulk.is_empty())?;
        if self.open.index.covered >= PACK_BYTES {
            self.start_next_pack()?;
        }
        let open = &mut self.open;
        let offset = open.index.covered;
        #[cfg(test)]
        frame::crash::step(&open.path).at(&open.path)?;
        open.file.write_all_at(&bytes, offset).at(&open.path)?;
        let place = Place { pack: open.state.number, offset, length: bytes.len() as u32, digest };
        let entry = Entry { record, place };
        open.index.covered += bytes.len() as u64;
        if self.layout.is_some() {
            open.index.entries.push(entry.clone());
            open.index_is_stale = true;
        }
        Ok(entry)
    }

    pub fn next_pack_number(&self) -> u32 {
        self.open.state.number + 1
    }

    fn start_next_pack(&mut self) -> Result<()> {
        let Some(layout) = self.layout.clone() else { return Ok(()) };
        self.close()?;
        let next = OpenPack::create(&layout, self.open.state.number + 1)?;
        self.full_packs.push(std::mem::replace(&mut self.open, next).state);
        Ok(())
    }

    /// Makes all that was appended, and the checkpoint, survive a power cut.
    pub fn sync(&mut self) -> Result<()> {
        let Some(layout) = &self.layout else { return Ok(()) };
        self.open.file.sync_data().at(&self.open.path)?;
        self.open.state.synced = self.open.index.covered;
        let packs = self.full_packs.iter().copied().chain([self.open.state]).collect();
        write_manifest(layout, packs, &self.checkpoint, self.has_cases)
    }

    /// The file that [`Log::sync`] would wait for, to wait for it without holding up appends.
    pub fn unsynced_file(&self) -> Option<(Arc<File>, PathBuf)> {
        self.layout.as_ref().map(|_| (self.open.file.clone(), self.open.path.clone()))
    }

    /// Syncs, and indexes the open pack for a quick next start. Appending may go on.
    pub fn close(&mut self) -> Result<()> {
        let Some(layout) = &self.layout else { return Ok(()) };
        if self.open.index_is_stale {
            self.open.file.sync_data().at(&self.open.path)?;
            write_index(layout, self.open.state.number, &self.open.index)?;
            (self.open.index_is_stale, self.open.state.indexed) = (false, true);
        }
        self.sync()
    }
}

/// Rewrites a pack with only the records that are wanted. A kill leaves the old pack or the new one.
pub fn thin_pack(
    layout: &Layout,
    inspection: &mut Inspection,
    place: usize,
    is_wanted: impl FnMut(&Entry) -> bool,
) -> Result<()> {
    let pack = &mut inspection.packs[place];
    pack.load();
    pack.index.entries.retain(is_wanted);
    // First, or the shorter file would pass for a damaged one. With nothing promised, a broken frame
    // is not taken for the pack's end.
    (pack.state.synced, pack.state.indexed, pack.is_untidy) = (0, false, true);
    let states = inspection.packs.iter().map(|pack| pack.state).collect();
    write_manifest(layout, states, &inspection.checkpoint, inspection.has_cases)?;
    tidy(layout, &mut inspection.packs[place])
}

fn write_manifest(
    layout: &Layout,
    packs: Vec<PackState>,
    checkpoint: &[u8],
    has_cases: bool,
) -> Result<()> {
    let (frame, _) = frame::encode(&frame::archive(&Manifest { packs }), checkpoint)?;
    frame::replace_file_with(&layout.manifest(), if has_cases { 2 } else { 1 }, |write| {
        write(&frame)
    })
}

fn write_index(layout: &Layout, number: u32, index: &Index) -> Result<()> {
    let (frame, _) = frame::encode(&frame::archive(index), &[])?;
    frame::replace_file(&layout.index(number), [&frame[..]])
}

/// Leaves the pack with nothing but its whole records, on disk and indexed.
fn tidy(layout: &Layout, pack: &mut InspectedPack) -> Result<()> {
    let (path, index_path) = (layout.pack(pack.state.number), layout.index(pack.state.number));
    if pack.is_untidy || pack.index_is_stale {
        pack.load();
    }
    if pack.is_untidy {
        let old = path.exists().then(|| map_file(&path)).transpose()?;
        let old = old.as_deref().unwrap_or_default();
        if pack.is_damaged && path.exists() {
            layout.set_aside(&path)?;
        }
        // Frames are about to move, and an old index must never describe the new file.
        if index_path.exists() {
            frame::discard(&index_path).at(&index_path)?;
        }
        let frames = pack.index.entries.iter().map(|entry| entry.place);
        frame::replace_file(&path, frames.map(|p| &old[p.offset as usize..][..p.length as usize]))?;
        pack.index.covered = HEADER_BYTES as u64;
        for entry in &mut pack.index.entries {
            entry.place.offset = pack.index.covered;
            pack.index.covered += u64::from(entry.place.length);
        }
    }
    if pack.is_untidy || pack.index_is_stale {
        File::open(&path).and_then(|file| file.sync_data()).at(&path)?;
        write_index(layout, pack.state.number, &pack.index)?;
    }
    (pack.state.synced, pack.state.indexed) = (pack.index.covered, true);
    Ok(())
}
