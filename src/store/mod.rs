//! The store: a [`ledger`] of results, which is kept for good, and a [`cache`] of bulk, which is not.
//!
//! So "known" and "readable" are two questions. docs/store.md describes the files. The store judges
//! nothing: it keeps what it is given.

mod cache;
pub mod frame;
mod journal;
pub mod layout;
mod ledger;
mod lock;
mod opening;
pub mod record;
mod released;
mod scrub;
pub mod seal;
mod segments;
mod writer;

pub use cache::holds::Hold;
pub use cache::space::{default_budget, is_full_disk, is_out_of_space};
pub use cache::tables;
pub use ledger::block::Block;
pub use ledger::catalogue::{Catalogue, ClaimState, StoredClaim};
pub use ledger::digests::of_segment as digest_of;
pub use ledger::entry::{SegmentFacts, Trust};
pub use scrub::Depth;
pub use segments::{Added, VerifiedRows};

use crate::disk::DiskBudget;
use crate::error::{AtPath, Error, Result};
use crate::format::claim::{Cases, Claim, Grounds};
use crate::format::name::SegmentName;
use crate::format::{CHECKER_VERSION, Digest};
use crate::stop::Stop;
use cache::packs::{Content, PackLength, PackReader, Packs};
use cache::space::Space;
use cache::tables::Tables;
use layout::Layout;
use ledger::entry::{Entry, Subject};
use ledger::log::LogFile;
use lock::{Lock, WithoutLocks};
use opening::StoreContents;
use parking_lot::{Mutex, RwLockReadGuard};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use writer::{KeptLedger, Shared, Writer};

/// How a store's writer may use its disk.
#[derive(Clone, Debug, Default)]
pub struct StoreOptions {
    /// The disk budget, which files outside the store may share. If `None`, the store takes its default.
    pub disk: Option<DiskBudget>,
    /// Whether to write even on a file system that has no locks, as `--no-lock` asks.
    pub may_do_without_locks: bool,
    /// Where large temporary files go, if not into the store.
    pub scratch: Option<PathBuf>,
    /// Whether the start may take a second longer, to look for damage.
    pub is_thorough: bool,
    /// Is called with messages that say how far the migration of an older store has come.
    pub tell: Option<fn(&str)>,
    /// Interrupts a migration, which then leaves the store as it was.
    pub stop: Stop,
}

/// How an audit is left.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AuditExit {
    Ended,
    /// A later audit can go on from here.
    Stopped,
}

/// Whether a process may change a store's files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The one process that holds the store's lock.
    Writer,
    /// Any other process. The writer may be changing the files meanwhile.
    Reader,
}

/// An open store. Every method may be called from many threads at once, unless it says otherwise.
pub struct Store {
    /// The paths of the store's files. `None` for a scratch store that has no base.
    layout: Option<Layout>,
    disk: DiskBudget,
    shared: Arc<Shared>,
    packs: Arc<PackReader>,
    tables: Tables,
    /// Lock the writer before the catalogue, so that entries are applied in the order they are written.
    writer: Mutex<Writer>,
    damage: Mutex<Vec<Error>>,
    checkpoint: Vec<u8>,
    spill_directory: PathBuf,
    /// The writer's lock on the directory. Readers and scratch stores have none.
    lock: Option<Lock>,
}

impl Store {
    pub fn exists(root: &Path) -> bool {
        Layout { root: root.into() }.exists()
    }

    /// Fails, with advice for the user, unless there is a store at `root`.
    pub fn require(root: &Path) -> Result<()> {
        Self::exists(root).then_some(()).ok_or_else(|| {
            Error::Input(format!(
                "there is no store at {}; `sylver search` starts one, and --store names another",
                root.display()
            ))
        })
    }

    /// Opens the store as its one writer, creating, mending or migrating it as needed.
    pub fn open_writer(root: &Path, options: &StoreOptions) -> Result<Self> {
        if root.exists() && !root.is_dir() {
            return Err(Error::Input(format!("the store {} is not a directory", root.display())));
        }
        std::fs::create_dir_all(root).at(root)?;
        let layout = Layout { root: root.into() };
        layout.refuse_foreign()?;
        // A store of a later format must be left untouched, even by the lock.
        ledger::manifest::Manifest::read(&layout)?;
        let without_locks =
            if options.may_do_without_locks { WithoutLocks::GoAhead } else { WithoutLocks::Refuse };
        let lock = Lock::take(&layout, without_locks)?;
        let reader = PackReader::new(Some(layout.clone()));
        let (found, log) = opening::to_write(&layout, &reader, options)?;

        let default = || DiskBudget::new(Some(default_budget(root, layout.disk_bytes())));
        let disk = options.disk.clone().unwrap_or_else(default);
        let last_pack = scrub::placed_packs(&found.catalogue).last().copied().unwrap_or(0);
        let packs = Packs::of_store(reader.clone(), layout.clone(), disk.clone(), last_pack)?;
        let (checkpoint, space) =
            (found.checkpoint.clone(), disk.count(layout.bytes_beside_cache()));
        let ledger = KeptLedger {
            layout: layout.clone(),
            log,
            checkpoint,
            space,
            growth_allowed_to_stay: 0,
        };
        let mut store = Self::assemble(Some(layout), found, reader, packs, Some(ledger), disk);
        (store.lock, store.spill_directory) =
            (Some(lock), options.scratch.clone().unwrap_or(root.into()));

        store.scrub(Depth::RecentPacks(if options.is_thorough { 1 << 30 } else { 32 << 20 }))?;
        store.take_up_packs();
        let patience = Duration::from_millis(if options.is_thorough { 700 } else { 20 });
        // The scrub can fail only by running out of time, which does no harm here.
        let _ = store.tables.scrub(&Stop::default().within(Some(patience)));
        let needed = store.catalogue().needed_batches() as u32;
        store.tables.note_gap(&store, needed)?;
        Ok(store)
    }

    /// Opens the store as [`Store::open_writer`] does. If it exists but is locked or read-only, this returns a
    /// scratch store that starts from it, together with the reason why it cannot be written to.
    pub fn open_writer_or_scratch(
        root: &Path,
        options: &StoreOptions,
    ) -> Result<(Self, Option<String>)> {
        use std::io::ErrorKind::{PermissionDenied, ReadOnlyFilesystem};
        let refusal = match Self::open_writer(root, options) {
            Err(Error::Input(refusal)) if Self::exists(root) => refusal,
            Err(Error::Io { source, .. })
                if Self::exists(root)
                    && [PermissionDenied, ReadOnlyFilesystem].contains(&source.kind()) =>
            {
                format!("the store {} is read-only", root.display())
            }
            opened => return opened.map(|store| (store, None)),
        };
        // The failed attempt has charged nothing to the budget, as a writer takes the lock before it counts.
        Self::open_scratch(Some(root), options.disk.clone()).map(|store| (store, Some(refusal)))
    }

    /// Opens a snapshot of the store, even while a writer is at work. Whatever is added to it is not kept.
    pub fn open_reader(root: &Path) -> Result<Self> {
        Self::require(root).and_then(|()| Self::open_scratch(Some(root), None))
    }

    /// A store that starts with what `base` holds, if that exists, and leaves nothing behind. Only its
    /// own temporary files count against the budget.
    pub fn open_scratch(base: Option<&Path>, disk: Option<DiskBudget>) -> Result<Self> {
        let layout = base.map(|root| Layout { root: root.into() }).filter(Layout::exists);
        let found = layout.as_ref().map(opening::to_read).transpose()?.unwrap_or_default();
        let (disk, reader) =
            (disk.unwrap_or_else(temporary_budget), PackReader::new(layout.clone()));
        let packs = Packs::temporary(reader.clone(), disk.clone());
        let store = Self::assemble(layout, found, reader, packs, None, disk);
        store.scrub(Depth::Listing).map(|()| store)
    }

    fn assemble(
        layout: Option<Layout>,
        StoreContents { catalogue, checkpoint, damage }: StoreContents,
        reader: Arc<PackReader>,
        packs: Packs,
        ledger: Option<KeptLedger>,
        disk: DiskBudget,
    ) -> Self {
        let role = if ledger.is_some() { Role::Writer } else { Role::Reader };
        let tables = Tables::open(layout.as_ref().map(Layout::tables), role, disk.clone());
        let shared = Arc::new(Shared { catalogue: catalogue.into(), ..Shared::default() });
        let home =
            ledger.as_ref().map_or_else(tempfile::env::temp_dir, |it| it.layout.root.clone());
        let space = Space::new(home, disk.clone());
        let writer = Writer { shared: shared.clone(), ledger, packs, space, disk: disk.clone() };
        Store {
            layout,
            disk,
            shared,
            packs: reader,
            tables,
            writer: writer.into(),
            damage: damage.into(),
            checkpoint,
            spill_directory: tempfile::env::temp_dir(),
            lock: None,
        }
    }

    /// Takes over the packs of earlier runs. For eviction, a lower number counts as less recently used. The
    /// newest packs that have room go on being filled.
    fn take_up_packs(&self) {
        let (mut writer, catalogue) = (self.writer.lock(), self.catalogue());
        let lengths = Vec::from_iter(writer.packs.lengths());
        lengths.iter().for_each(|&PackLength { pack, length }| {
            self.shared.recency.lock().note_write(pack, length)
        });
        let of_journal = cache::eviction::packs_of_journal(&catalogue);
        for &PackLength { pack, .. } in lengths.iter().rev() {
            match (catalogue.segments_in(pack).next(), of_journal.contains(&pack)) {
                (Some((_, first)), false) => {
                    writer.packs.reopen(pack, Content::Segment, first.facts.bytes.into())
                }
                (None, true) => writer.packs.reopen(pack, Content::Batch, 0),
                // A pack of format 1 or 2 may have both, and gets no more of either.
                (Some(_), true) | (None, false) => {}
            }
        }
    }

    /// Locks the catalogue for reading. Writing to the store while holding the guard would deadlock.
    pub fn catalogue(&self) -> RwLockReadGuard<'_, Catalogue> {
        self.shared.catalogue.read_recursive()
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
        self.spill_directory.clone()
    }

    /// Whether what is added outlives the process.
    pub fn is_kept(&self) -> bool {
        self.lock.is_some()
    }

    pub fn disk(&self) -> &DiskBudget {
        &self.disk
    }

    /// The bytes of all the files in the store's directory.
    pub fn disk_bytes(&self) -> u64 {
        self.layout.as_ref().map_or(0, Layout::disk_bytes)
    }

    /// The part of [`Store::disk_bytes`] that is never evicted.
    pub fn ledger_bytes(&self) -> u64 {
        self.layout.as_ref().map_or(0, Layout::ledger_bytes)
    }

    /// The budget that a writer would take by default.
    pub fn default_budget(&self) -> u64 {
        let root = self.layout.as_ref().map_or_else(tempfile::env::temp_dir, |it| it.root.clone());
        default_budget(&root, self.disk_bytes())
    }

    /// How many bytes the cache can hold, within the budget and on this disk.
    pub fn room_for_cache(&self) -> u64 {
        self.writer.lock().room_for_cache(self.tables.bytes())
    }

    /// How many more bytes of bulk can be written before anything has to be evicted.
    pub fn free_room(&self) -> u64 {
        self.writer.lock().space.limit().saturating_sub(self.disk.used())
    }

    /// Whether the disk itself allows less than the budget does.
    pub fn is_short_of_disk(&self) -> bool {
        self.writer.lock().space.is_short_of_disk()
    }

    /// Evicts segments until `bytes` are freed or none is left, and returns what it freed.
    pub fn evict_segments(&self, bytes: u64) -> Result<u64> {
        self.writer.lock().evict(bytes)
    }

    /// Evicts segments until `bytes` more fit. [`Error::Disk`] if evicting them all is not enough.
    pub fn make_room(&self, bytes: u64) -> Result<()> {
        self.writer.lock().make_room(bytes)
    }

    /// If `error` says that one of the store's own files has met a full disk or a quota, the store evicts, and
    /// stays below its present size from now on. Returns whether the write is worth another try.
    pub fn give_way_to_full_disk(&self, error: &Error) -> Result<bool> {
        let is_own = |path: &Path| match self.layout.as_ref().filter(|_| self.is_kept()) {
            Some(layout) => layout.claims_name(path),
            None => path == tempfile::env::temp_dir(),
        };
        if !is_out_of_space(error) || !matches!(error, Error::Io { path, .. } if is_own(path)) {
            return Ok(false);
        }
        let mut writer = self.writer.lock();
        let had_room = writer.room_for_cache(self.tables.bytes()) > 0 && self.disk.used() > 0;
        writer.space.note_failed_write();
        let shortage = writer.space.shortage(0);
        writer.evict(shortage).map(|_| had_room)
    }

    fn record(&self, entry: Entry) -> Result<()> {
        self.writer.lock().record(vec![entry])
    }

    /// Adds a claim, unless the store already has it with the same cases. Returns the claim's digest.
    pub fn add_claim(
        &self,
        claim: Claim,
        cases: Option<Cases>,
        grounds: Grounds,
    ) -> Result<Digest> {
        let (mut writer, digest) =
            (self.writer.lock(), ledger::digests::of_claim(&claim, cases.as_ref()));
        if self.catalogue().claims_on(&claim.position).all(|stored| stored.digest != digest) {
            let (cases, grounds) = (cases.map(Arc::new), Some(grounds.into()));
            writer.record(vec![Entry::Claim { claim, cases, grounds }])?;
        }
        Ok(digest)
    }

    fn mark(&self, subject: Subject, digest: Digest, checker: u32) -> Result<()> {
        let mark =
            self.catalogue().standard().mark(checker).expect("the standard asks for a check");
        self.record(Entry::Verified { subject, digest, mark })
    }

    /// Records that the checker accepted the segment that has this digest, and all that it rests on.
    pub fn mark_segment(&self, _: seal::Seal, name: SegmentName, digest: Digest) -> Result<()> {
        let checker = name.engine.checker_version();
        self.mark(Subject::Segment(name), digest, checker)
    }

    /// As [`Store::mark_segment`], for a batch of the journal.
    pub fn mark_batch(&self, _: seal::Seal, index: u32, digest: Digest) -> Result<()> {
        self.mark(Subject::Batch(index), digest, CHECKER_VERSION)
    }

    /// As [`Store::mark_segment`], for a claim. `grounds` are those that the checker used.
    pub fn mark_claim(
        &self,
        _: seal::Seal,
        position: &[u32],
        digest: Digest,
        grounds: Grounds,
    ) -> Result<()> {
        let subject = Subject::Claim { position: position.to_vec(), grounds: Some(grounds.into()) };
        self.mark(subject, digest, CHECKER_VERSION)
    }

    /// Forgets all these pieces in one step.
    pub fn void(
        &self,
        _: seal::Seal,
        Voided { segments, batches_from, claims, claims_to_mend }: Voided,
    ) -> Result<()> {
        let (mut writer, mut entries) =
            (self.writer.lock(), vec![Entry::Void { segments, claims }]);
        if !claims_to_mend.is_empty() {
            entries.extend(Catalogue::withdrawing(&claims_to_mend));
        }
        entries.extend(batches_from.map(|length| journal::cut(&self.catalogue(), length)));
        writer.record_and_sweep(entries)
    }

    /// Records that all the withdrawn claims have been derived again, as far as they are true.
    pub fn note_mended(&self) -> Result<()> {
        self.record(Entry::Mended)
    }

    /// Whether an audit was begun in this very directory, and stopped. The checks in a store that has come
    /// from elsewhere are someone else's, and so are those of the base of a scratch store.
    pub fn has_stopped_audit(&self) -> bool {
        self.identity().is_some_and(|own| self.catalogue().unfinished_audit() == Some(own))
    }

    fn identity(&self) -> Option<Digest> {
        self.layout.as_ref().filter(|_| self.is_kept())?.identity()
    }

    /// Begins an audit, or resumes one that was stopped in this directory. In this process only the audit's own
    /// checks then count as verified. Other processes still count all marks.
    pub fn begin_audit(&self) -> Result<()> {
        if !self.has_stopped_audit() {
            // A fresh check takes nothing from tables that someone else may have written.
            self.tables.clear();
            self.record(Entry::AuditBegun { directory: self.identity().unwrap_or_default() })?;
        }
        self.shared.catalogue.write().set_standard(Trust::Audited);
        Ok(())
    }

    /// All marks count again in this process.
    pub fn leave_audit(&self, exit: AuditExit) -> Result<()> {
        self.shared.catalogue.write().set_standard(Trust::Marked);
        match exit {
            AuditExit::Ended => self.record(Entry::AuditEnded),
            AuditExit::Stopped => Ok(()),
        }
    }

    /// Makes the ledger survive a power cut, with a new checkpoint if one is given.
    pub fn sync(&self, checkpoint: Option<Vec<u8>>) -> Result<()> {
        // Most of the waiting is done here, where it holds up no other thread.
        let files = self.writer.lock().ledger.as_ref().map(|ledger| ledger.log.files());
        files.iter().flatten().try_for_each(LogFile::sync)?;
        let (mut writer, has_checkpoint) = (self.writer.lock(), checkpoint.is_some());
        if let (Some(ledger), Some(checkpoint)) = (&mut writer.ledger, checkpoint) {
            ledger.checkpoint = checkpoint;
        }
        match writer.sync() {
            // The ledger is on disk by now, and the old manifest only promises less of it.
            Err(error) if is_out_of_space(&error) && !has_checkpoint => Ok(()),
            synced => synced,
        }
    }

    /// Writes the ledger afresh, without what has been superseded, unless there is no room for that.
    pub fn shorten_ledger(&self) -> Result<()> {
        self.writer.lock().write_new_edition()
    }
}

/// What the checker's rejection takes away.
#[derive(Default)]
pub struct Voided {
    pub segments: Vec<SegmentName>,
    /// The journal's batches from this one on.
    pub batches_from: Option<usize>,
    /// The digests of the claims that are dropped for good.
    pub claims: Vec<Digest>,
    /// More claims, which are to be derived again as far as they are true.
    pub claims_to_mend: Vec<StoredClaim>,
}

/// The default budget for a command that has only temporary files.
pub fn temporary_budget() -> DiskBudget {
    DiskBudget::new(Some(default_budget(&tempfile::env::temp_dir(), 0)))
}

#[cfg(test)]
mod tests;
