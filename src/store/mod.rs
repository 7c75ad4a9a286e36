//! The store: one append-only log of segments, journal batches, claims and verified marks.
//!
//! docs/store.md describes the files. The store judges nothing: it keeps what it is given.

mod catalogue;
pub mod frame;
mod inspection;
pub mod layout;
mod lock;
mod log;
mod map;
pub mod record;
mod space;

pub use catalogue::{Catalogue, StoredClaim};
pub use inspection::Depth;

use crate::error::{AtPath, Error, Result};
use crate::format::claim::Claim;
use crate::format::journal::Batch;
use crate::format::segment::{BlockSummary, Segment, SegmentSource};
use crate::format::{CHECKER_VERSION, Digest};
use inspection::Inspection;
use layout::Layout;
use lock::Lock;
use log::{Log, SCRATCH_PACK};
use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use record::{Place, Record};
use std::fs::File;
use std::io::ErrorKind;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// How a store may use its disk.
#[derive(Clone, Debug, Default)]
pub struct StoreOptions {
    pub disk: Option<u64>,
    pub may_do_without_locks: bool,
}

enum Access {
    Reader,
    Writer { _lock: Lock },
    Scratch(Arc<File>),
}

/// An open store. Every method may be called from many threads at once.
pub struct Store {
    /// `None` for a scratch store over nothing.
    layout: Option<Layout>,
    access: Access,
    disk: Option<u64>,
    /// Locked before `catalogue`, so that records are applied in the order they are written.
    log: Option<Mutex<Log>>,
    catalogue: RwLock<Catalogue>,
    damage: Mutex<Vec<Error>>,
    checkpoint: Vec<u8>,
}

impl Store {
    pub fn exists(root: &Path) -> bool {
        Layout { root: root.into() }.exists()
    }

    /// Opens the store as its one writer, creating or repairing it as needed.
    pub fn open_writer(root: &Path, options: &StoreOptions) -> Result<Self> {
        let disk = options.disk;
        if root.exists() && !root.is_dir() {
            return Err(Error::Input(format!("the store {} is not a directory", root.display())));
        }
        std::fs::create_dir_all(root).at(root)?;
        let layout = Layout { root: root.into() };
        layout.refuse_foreign()?;
        let access = Access::Writer { _lock: Lock::take(&layout, options.may_do_without_locks)? };
        let mut inspection = Inspection::of(&layout, Depth::RecentPacks)?;
        let log = Log::open(&layout, &mut inspection, disk)?;
        Ok(Self::assemble(Some(layout), access, disk, Some(log), inspection))
    }

    /// The store as it is now, also beside a writer.
    pub fn open_reader(root: &Path) -> Result<Self> {
        let layout = Layout { root: root.into() };
        if !layout.exists() {
            return Err(Error::Input(format!(
                "there is no store at {}; `sylver search` starts one, and --store names another",
                root.display()
            )));
        }
        let inspection = Inspection::of(&layout, Depth::IndexesOnly)?;
        Ok(Self::assemble(Some(layout), Access::Reader, None, None, inspection))
    }

    /// A store that starts with what `base` holds, if that exists, and leaves nothing behind.
    pub fn open_scratch(base: Option<&Path>, disk: Option<u64>) -> Result<Self> {
        let layout = base.map(|root| Layout { root: root.into() }).filter(Layout::exists);
        let inspection = layout.as_ref().map(|layout| Inspection::of(layout, Depth::IndexesOnly));
        let inspection = inspection.transpose()?.unwrap_or_default();
        let has_loss = inspection.has_loss();
        let (log, file) = Log::scratch(disk)?;
        let store = Self::assemble(layout, Access::Scratch(file), disk, Some(log), inspection);
        if has_loss {
            store.append(Record::Loss, &[])?;
        }
        Ok(store)
    }

    fn assemble(
        layout: Option<Layout>,
        access: Access,
        disk: Option<u64>,
        log: Option<Log>,
        mut inspection: Inspection,
    ) -> Self {
        Store {
            layout,
            access,
            disk,
            log: log.map(Mutex::new),
            damage: Mutex::new(std::mem::take(&mut inspection.damage)),
            checkpoint: std::mem::take(&mut inspection.checkpoint),
            catalogue: RwLock::new(replay(inspection)),
        }
    }

    /// Do not write to the store while holding this.
    pub fn catalogue(&self) -> RwLockReadGuard<'_, Catalogue> {
        self.catalogue.read_recursive()
    }

    /// The damage found since the last call, each an [`Error::Damaged`], to be shown to the user.
    pub fn take_damage(&self) -> Vec<Error> {
        std::mem::take(&mut self.damage.lock())
    }

    /// The frontier's checkpoint as it was when the store was opened; empty if there was none.
    pub fn checkpoint(&self) -> &[u8] {
        &self.checkpoint
    }

    /// Where large temporary files belong.
    pub fn spill_directory(&self) -> PathBuf {
        match (&self.access, &self.layout) {
            (Access::Writer { .. }, Some(layout)) => layout.root.clone(),
            _ => std::env::temp_dir(),
        }
    }

    /// The bytes of all the files in the store's directory.
    pub fn disk_bytes(&self) -> u64 {
        self.layout.as_ref().map_or(0, Layout::disk_bytes)
    }

    /// The verified segments alone.
    pub fn verified(&self) -> Verified<'_> {
        Verified(self)
    }

    fn log(&self) -> Result<&Mutex<Log>> {
        self.log
            .as_ref()
            .ok_or_else(|| Error::Internal("the store is open for reading only".into()))
    }

    fn append(&self, record: Record, bulk: &[u8]) -> Result<()> {
        self.append_with(|_| Some(record), bulk)
    }

    fn append_with(
        &self,
        record: impl FnOnce(&Catalogue) -> Option<Record>,
        bulk: &[u8],
    ) -> Result<()> {
        let mut log = self.log()?.lock();
        let Some(record) = record(&self.catalogue()) else { return Ok(()) };
        let entry = log.append(record, bulk)?;
        self.catalogue.write().apply(entry);
        Ok(())
    }

    /// Does nothing if the store has that segment already.
    pub fn add_segment(&self, Segment { head, packed_rows }: Segment) -> Result<()> {
        let record = |catalogue: &Catalogue| {
            let held = catalogue.block(&head.half).and_then(|block| block.segment(head.index));
            held.is_none().then_some(Record::Segment(head))
        };
        self.append_with(record, &packed_rows)
    }

    /// Appends to the journal.
    pub fn add_batch(&self, Batch { members, packed }: Batch) -> Result<()> {
        self.append_with(|c| Some(Record::Batch { previous: c.last_batch(), members }), &packed)
    }

    /// Does nothing if the store has that claim already.
    pub fn add_claim(&self, claim: Claim) -> Result<()> {
        let record = |catalogue: &Catalogue| {
            let is_held = catalogue.steps(&claim.position).any(|(step, _)| step == claim.step);
            (!is_held).then_some(Record::Claim(claim))
        };
        self.append_with(record, &[])
    }

    /// Records that the checker accepted the piece with this digest, and all that it rests on.
    pub fn mark(&self, digest: Digest) -> Result<()> {
        self.append(Record::Verified { digest, checker: CHECKER_VERSION }, &[])
    }

    /// Forgets these pieces. A voided batch takes the rest of the journal with it.
    pub fn void(&self, digests: Vec<Digest>) -> Result<()> {
        self.append(Record::Void(digests), &[])
    }

    /// Withdraws every claim, to be derived again from what is left.
    pub fn note_loss(&self) -> Result<()> {
        self.append(Record::Loss, &[])
    }

    pub fn note_mended(&self) -> Result<()> {
        self.append(Record::Mended, &[])
    }

    /// Withdraws every mark, unless a fresh check is already under way.
    pub fn begin_audit(&self) -> Result<()> {
        self.append_with(|c| (!c.audit_is_unfinished()).then_some(Record::Audit), &[])
    }

    pub fn end_audit(&self) -> Result<()> {
        self.append_with(|c| c.audit_is_unfinished().then_some(Record::Audited), &[])
    }

    /// Makes everything so far survive a power cut, with a new checkpoint if one is given.
    pub fn sync(&self, checkpoint: Option<Vec<u8>>) -> Result<()> {
        let unsynced = self.log()?.lock().unsynced_file();
        if let Some((file, path)) = unsynced {
            file.sync_data().at(&path)?;
        }
        let mut log = self.log()?.lock();
        if let Some(checkpoint) = checkpoint {
            log.checkpoint = checkpoint;
        }
        log.sync()
    }

    /// Syncs, and writes the index that makes the next start quick.
    pub fn close(&self) -> Result<()> {
        self.log()?.lock().close()
    }

    /// Reads packs in full, and goes on without what is damaged; [`Store::take_damage`] names it.
    /// No other thread may be using the store.
    pub fn repair(&self, depth: Depth<'_>) -> Result<()> {
        let Some(layout) = &self.layout else { return Ok(()) };
        let mut log = self.log()?.lock();
        log.sync()?;
        let mut inspection = Inspection::of(layout, depth)?;
        self.damage.lock().append(&mut inspection.damage);
        if let Access::Writer { .. } = self.access {
            *log = Log::open(layout, &mut inspection, self.disk)?;
            *self.catalogue.write() = replay(inspection);
        } else if inspection.has_loss() {
            *self.catalogue.write() = replay(inspection);
            drop(log);
            self.note_loss()?;
        }
        Ok(())
    }

    pub fn batch(&self, index: usize) -> Result<Batch> {
        let batch = self.catalogue().batches().get(index).copied();
        let batch =
            batch.ok_or_else(|| Error::Internal(format!("the journal has no batch {index}")))?;
        Ok(Batch { members: batch.members, packed: self.bulk(batch.place)? })
    }

    /// Read rather than mapped: most frames are a few pages, and unmapping stalls other threads.
    fn bulk(&self, place: Place) -> Result<Vec<u8>> {
        let mut bytes = vec![0; place.length as usize];
        let (path, read) = match (&self.access, &self.layout) {
            (Access::Scratch(file), _) if place.pack == SCRATCH_PACK => {
                (std::env::temp_dir(), file.read_exact_at(&mut bytes, place.offset))
            }
            (_, layout) => {
                let path = layout.as_ref().map(|l| l.pack(place.pack)).unwrap_or_default();
                let read =
                    File::open(&path).and_then(|f| f.read_exact_at(&mut bytes, place.offset));
                (path, read)
            }
        };
        let detail = match read {
            Err(error) if error.kind() == ErrorKind::NotFound => "it is missing",
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => "it is cut short",
            Err(error) => return Err(error).at(&path),
            Ok(()) => match frame::decode(&bytes).filter(|frame| frame.digest == place.digest) {
                Some(frame) => return Ok(frame.bulk.to_vec()),
                None => inspection::CHECKSUM_FAILS,
            },
        };
        Err(Error::Damaged { path, detail: detail.into() })
    }
}

fn replay(inspection: Inspection) -> Catalogue {
    let mut catalogue = Catalogue::new(CHECKER_VERSION);
    let entries = inspection.packs.into_iter().flat_map(|pack| pack.index.entries);
    entries.for_each(|entry| catalogue.apply(entry));
    catalogue
}

impl SegmentSource for Store {
    fn summary(&self, half: &[u32]) -> BlockSummary {
        self.catalogue().block(half).map(|block| block.found.clone()).unwrap_or_default()
    }

    fn segment(&self, half: &[u32], index: u32) -> Result<Segment> {
        let held = self.catalogue().block(half).and_then(|block| block.segment(index).cloned());
        let (head, place) = held.ok_or_else(|| {
            Error::Internal(format!("the store has no segment {index} of the half {half:?}"))
        })?;
        Ok(Segment { head, packed_rows: self.bulk(place)? })
    }
}

/// A store's verified segments.
pub struct Verified<'a>(&'a Store);

impl SegmentSource for Verified<'_> {
    fn summary(&self, half: &[u32]) -> BlockSummary {
        self.0.catalogue().block(half).map(|block| block.verified.clone()).unwrap_or_default()
    }

    fn segment(&self, half: &[u32], index: u32) -> Result<Segment> {
        self.0.segment(half, index)
    }
}

#[cfg(test)]
mod tests;
