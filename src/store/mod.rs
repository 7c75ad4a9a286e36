//! The store: one append-only log of segments, journal batches, claims and verified marks.
//!
//! docs/store.md describes the files. The store judges nothing: it keeps what it is given.

mod block;
mod catalogue;
pub mod frame;
mod inspection;
pub mod layout;
mod lock;
mod log;
pub mod record;
mod space;
pub mod tables;

pub use catalogue::{Catalogue, StoredBatch, StoredClaim};
pub use inspection::Depth;
pub use space::is_full_disk;

use crate::disk::DiskBudget;
use crate::error::{AtPath, Error, Result};
use crate::format::claim::{Cases, Claim};
use crate::format::journal::Batch;
use crate::format::segment::{BlockSummary, Segment, SegmentSource};
use crate::format::{CHECKER_VERSION, Digest};
use crate::stop::Stop;
use inspection::Inspection;
use layout::Layout;
use lock::Lock;
use log::{Log, SCRATCH_PACK};
use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use record::{Entry, Place, Record};
use rustc_hash::FxHashSet;
use std::fs::File;
use std::io::ErrorKind;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use tables::{Journal, LinkedBatch, Tables};

/// How a store may use its disk.
#[derive(Clone, Debug, Default)]
pub struct StoreOptions {
    pub disk: Option<u64>,
    pub may_do_without_locks: bool,
    /// Where large temporary files go, if not into the store.
    pub scratch: Option<PathBuf>,
    /// Whether the start may take a second longer, to look for damage.
    pub is_thorough: bool,
}

enum Access {
    Reader,
    Writer { _lock: Lock, scratch: PathBuf },
    Scratch(Arc<File>),
}

/// An open store. Every method may be called from many threads at once.
pub struct Store {
    /// `None` for a scratch store over nothing.
    layout: Option<Layout>,
    access: Access,
    disk: DiskBudget,
    tables: Tables,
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
        let disk = DiskBudget::new(options.disk);
        if root.exists() && !root.is_dir() {
            return Err(Error::Input(format!("the store {} is not a directory", root.display())));
        }
        std::fs::create_dir_all(root).at(root)?;
        let layout = Layout { root: root.into() };
        layout.refuse_foreign()?;
        let scratch = options.scratch.clone().unwrap_or(root.into());
        let access =
            Access::Writer { _lock: Lock::take(&layout, options.may_do_without_locks)?, scratch };
        let bytes = if options.is_thorough { 1 << 30 } else { 32 << 20 };
        let mut inspection = Inspection::of(&layout, Depth::RecentPacks(bytes))?;
        let log = Log::open(&layout, &mut inspection, &disk)?;
        let store = Self::assemble(Some(layout), access, disk, Some(log), inspection);
        let patience = Duration::from_millis(if options.is_thorough { 700 } else { 20 });
        // The stop is its only error.
        let _ = store.tables.scrub(&Stop::default().within(Some(patience)));
        let needed = store.catalogue().needed_batches() as u32;
        store.tables.note_gap(&store, needed)?;
        Ok(store)
    }

    pub fn require(root: &Path) -> Result<()> {
        Self::exists(root).then_some(()).ok_or_else(|| {
            Error::Input(format!(
                "there is no store at {}; `sylver search` starts one, and --store names another",
                root.display()
            ))
        })
    }

    /// The store as it is now, also beside a writer.
    pub fn open_reader(root: &Path) -> Result<Self> {
        let layout = Layout { root: root.into() };
        Self::require(root)?;
        let inspection = Inspection::of(&layout, Depth::IndexesOnly)?;
        Ok(Self::assemble(Some(layout), Access::Reader, DiskBudget::default(), None, inspection))
    }

    /// A store that starts with what `base` holds, if that exists, and leaves nothing behind.
    pub fn open_scratch(base: Option<&Path>, disk: Option<u64>) -> Result<Self> {
        Self::open_scratch_within(base, DiskBudget::new(disk))
    }

    /// `open_scratch`, within a budget that other files count against too.
    pub fn open_scratch_within(base: Option<&Path>, disk: DiskBudget) -> Result<Self> {
        let layout = base.map(|root| Layout { root: root.into() }).filter(Layout::exists);
        let inspection = layout.as_ref().map(|layout| Inspection::of(layout, Depth::IndexesOnly));
        let inspection = inspection.transpose()?.unwrap_or_default();
        let has_loss = inspection.has_loss();
        let (log, file) = Log::scratch(&disk)?;
        let store = Self::assemble(layout, Access::Scratch(file), disk, Some(log), inspection);
        if has_loss {
            store.append(Record::Loss, &[])?;
        }
        Ok(store)
    }

    fn assemble(
        layout: Option<Layout>,
        access: Access,
        disk: DiskBudget,
        log: Option<Log>,
        mut inspection: Inspection,
    ) -> Self {
        let is_writer = matches!(access, Access::Writer { .. });
        Store {
            tables: Tables::open(layout.as_ref().map(Layout::tables), is_writer, disk.clone()),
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
        let mut damage = std::mem::take(&mut *self.damage.lock());
        damage.append(&mut self.tables.take_damage());
        damage
    }

    /// The frontier's checkpoint as it was when the store was opened; empty if there was none.
    pub fn checkpoint(&self) -> &[u8] {
        &self.checkpoint
    }

    /// Where large temporary files belong.
    pub fn spill_directory(&self) -> PathBuf {
        match &self.access {
            Access::Writer { scratch, .. } => scratch.clone(),
            _ => tempfile::env::temp_dir(),
        }
    }

    /// Whether what is added outlives the process.
    pub fn is_kept(&self) -> bool {
        matches!(self.access, Access::Writer { .. })
    }

    pub fn disk(&self) -> &DiskBudget {
        &self.disk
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

    /// Does nothing if the store has just these cases already. Returns their digest.
    pub fn add_cases(&self, cases: &Cases) -> Result<Digest> {
        let digest = |catalogue: &Catalogue| {
            let mut claims = catalogue.claims_on(&cases.position);
            claims.find(|stored| stored.cases.as_deref() == Some(cases)).map(|stored| stored.digest)
        };
        self.append_with(|c| digest(c).is_none().then(|| Record::Cases(cases.clone())), &[])?;
        digest(&self.catalogue()).ok_or_else(|| Error::Internal("cases were not kept".into()))
    }

    /// Records that the checker accepted the piece with this digest, and all that it rests on.
    pub fn mark(&self, digest: Digest) -> Result<()> {
        self.append(Record::Verified { digest, checker: CHECKER_VERSION }, &[])
    }

    /// Forgets these pieces. A voided batch takes the rest of the journal with it.
    pub fn void(&self, digests: Vec<Digest>) -> Result<()> {
        self.append(Record::Void(digests), &[])
    }

    /// Voids the unchecked batches that a search left at the journal's end, unless a claim or a table
    /// may rest on them. A question would have to check them all before any of its own.
    pub fn pass_over_unchecked_tail(&self) -> Result<()> {
        let sealed = self.tables.end() as usize;
        let catalogue = self.catalogue();
        let first = catalogue.batches().get(sealed.max(catalogue.needed_batches())).copied();
        drop(catalogue);
        first.map_or(Ok(()), |batch| self.void(vec![batch.place.digest]))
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
        if !self.catalogue().audit_is_unfinished() {
            // A fresh check takes nothing from tables that someone else may have written.
            self.tables.clear();
        }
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
        self.sync(None).and_then(|()| self.reopen(depth))
    }

    fn reopen(&self, depth: Depth<'_>) -> Result<()> {
        let Some(layout) = &self.layout else { return Ok(()) };
        let mut log = self.log()?.lock();
        let mut inspection = Inspection::of(layout, depth)?;
        self.damage.lock().append(&mut inspection.damage);
        if let Access::Writer { .. } = self.access {
            *log = Log::open(layout, &mut inspection, &self.disk)?;
            *self.catalogue.write() = replay(inspection);
        } else if inspection.has_loss() {
            *self.catalogue.write() = replay(inspection);
            drop(log);
            self.note_loss()?;
        }
        Ok(())
    }

    fn own_layout(&self) -> Result<&Layout> {
        let layout = self.layout.as_ref().filter(|_| self.is_kept());
        layout.ok_or_else(|| Error::Internal("only a store's writer changes its packs".into()))
    }

    /// Voids the journal, and adds the batches that `batches` hands over as verified: in one new
    /// pack, and so in one step. No other thread may be using the store.
    pub fn replace_journal(
        &self,
        batches: impl FnOnce(&mut dyn FnMut(Batch) -> Result<()>) -> Result<()>,
    ) -> Result<()> {
        self.close()?;
        let pack = self.own_layout()?.pack(self.log()?.lock().next_pack_number());
        let old = self.catalogue().batches().iter().map(|batch| batch.place.digest).collect();
        let (mut previous, mut space) = (Digest::default(), self.disk.count(0));
        frame::replace_file_with(&pack, 1, |write| {
            let mut add = |record: Record, bulk: &[u8]| {
                let (frame, digest) = frame::encode(&frame::archive(&record), bulk)?;
                space.ask(frame.len() as u64).and_then(|()| write(&frame)).map(|()| digest)
            };
            add(Record::Void(old), &[])?;
            batches(&mut |Batch { members, packed }| {
                previous = add(Record::Batch { previous, members }, &packed)?;
                add(Record::Verified { digest: previous, checker: CHECKER_VERSION }, &[]).map(drop)
            })
        })?;
        self.reopen(Depth::IndexesOnly)
    }

    /// Gives back the space of the batches that are not in the journal, a pack at a time. No other
    /// thread may be using the store.
    pub fn delete_dead_batches(&self, stop: &Stop) -> Result<()> {
        self.close()?;
        let layout = self.own_layout()?;
        let mut inspection = Inspection::of(layout, Depth::IndexesOnly)?;
        if inspection.has_loss() {
            return Err(inspection.damage.remove(0));
        }
        let places = Vec::from_iter(self.catalogue().batches().iter().map(|batch| batch.place));
        let live = FxHashSet::from_iter(places.iter().map(|place| (place.pack, place.offset)));
        let is_dead = |Entry { record, place }: &Entry| {
            matches!(record, Record::Batch { .. }) && !live.contains(&(place.pack, place.offset))
        };
        let thinned = (0..inspection.packs.len()).try_for_each(|at| {
            stop.check()?;
            let has_dead = inspection.packs[at].entries().any(|entry| is_dead(&entry));
            match has_dead {
                true => log::thin_pack(layout, &mut inspection, at, |entry| !is_dead(entry)),
                false => Ok(()),
            }
        });
        self.reopen(Depth::IndexesOnly).and(thinned)
    }

    pub fn read(&self, batch: StoredBatch) -> Result<Batch> {
        Ok(Batch { members: batch.members, packed: self.bulk(batch.place)? })
    }

    pub fn batch(&self, index: usize) -> Result<Batch> {
        self.read(self.stored_batch(index)?)
    }

    fn stored_batch(&self, index: usize) -> Result<StoredBatch> {
        let batch = self.catalogue().batches().get(index).copied();
        batch.ok_or_else(|| Error::Internal(format!("the journal has no batch {index}")))
    }

    /// Read rather than mapped: most frames are a few pages, and unmapping stalls other threads.
    fn bulk(&self, place: Place) -> Result<Vec<u8>> {
        let mut bytes = vec![0; place.length as usize];
        let (path, read) = match (&self.access, &self.layout) {
            (Access::Scratch(file), _) if place.pack == SCRATCH_PACK => {
                (tempfile::env::temp_dir(), file.read_exact_at(&mut bytes, place.offset))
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
    let records = inspection.packs.iter().map(|pack| pack.count()).sum();
    let mut catalogue = Catalogue::new(CHECKER_VERSION, records);
    inspection.packs.into_iter().for_each(|pack| pack.entries().for_each(|it| catalogue.apply(it)));
    catalogue
}

impl Journal for Store {
    fn journal_length(&self) -> u32 {
        self.catalogue().batches().len() as u32
    }

    fn batch_place(&self, index: u32) -> Result<Place> {
        Ok(self.stored_batch(index as usize)?.place)
    }

    fn read_batch(&self, index: u32) -> Result<LinkedBatch> {
        let digest = |index| self.batch_place(index).map(|place| place.digest);
        let previous = index.checked_sub(1).map(digest).transpose()?.unwrap_or_default();
        Ok(LinkedBatch { previous, batch: self.batch(index as usize)?, digest: digest(index)? })
    }

    fn is_at_hand(&self) -> bool {
        true
    }

    fn tables(&self) -> &Tables {
        &self.tables
    }
}

impl SegmentSource for Store {
    fn summary(&self, half: &[u32]) -> BlockSummary {
        self.catalogue().block(half).map(|block| block.summary(block.found)).unwrap_or_default()
    }

    fn segment(&self, half: &[u32], index: u32) -> Result<Segment> {
        let held = self
            .catalogue()
            .block(half)
            .and_then(|block| block.segment(index).map(|it| (block.head(it), it.place)));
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
        self.0
            .catalogue()
            .block(half)
            .map(|block| block.summary(block.verified))
            .unwrap_or_default()
    }

    fn segment(&self, half: &[u32], index: u32) -> Result<Segment> {
        self.0.segment(half, index)
    }
}

#[cfg(test)]
mod tests;
