//! Keeps sealed tables over the journal, so that no command has to read all of it.
//!
//! They hold nothing but what the journal does. So they are never synced, and one that is damaged,
//! missing or of another journal is simply made again.

use super::space::{Space, is_full_disk};
use crate::disk::{DiskBudget, Reservation};
use crate::error::{AtPath, Error, Result};
use crate::format::Digest;
use crate::format::journal::Batch;
use crate::stop::Stop;
use crate::store::Role;
use crate::store::frame::{discard, rename};
use crate::store::record::Place;
use crate::table::{Draft, Plan, Table};
use crate::units::show_count;
use parking_lot::Mutex;
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// The fixed cost of reading a batch, as the number of bytes that would take as long.
const BYTES_PER_BATCH: u64 = if cfg!(test) { 64 } else { 4096 };

/// The largest table that merging may make. This bounds the time and the disk that a merge needs.
const MOST_MERGED_BYTES: u64 = 8 << 30;

/// A merged table is also at most the disk budget divided by this, as its parts stay on disk until it is done.
const MERGED_TABLES_IN_BUDGET: u64 = 16;

/// The most memory for a draft, which is a table still being collected. It holds about a million members.
const LARGEST_DRAFT: u64 = 48 << 20;

/// The most bytes at the journal's end that a writer leaves in no table. They take milliseconds to read.
const LAST_TAIL: u64 = if cfg!(test) { 1 << 10 } else { 256 << 10 };

/// A writer may leave a tail this long if its batches are unchecked and a question can pass over them.
const LAST_UNCHECKED_TAIL: u64 = if cfg!(test) { 1 << 10 } else { 16 << 20 };

/// If there are more tables than this, as an interrupted start leaves, their next use merges them.
const MOST_UNMERGED: usize = 12;

const NOTICE_INTERVAL: Duration = Duration::from_secs(5);

/// A batch of the journal. Its digest covers that of the batch before it.
pub struct LinkedBatch {
    pub previous: Digest,
    pub batch: Batch,
    pub digest: Digest,
}

/// A store's journal, or a worker's view of it.
pub trait Journal: Sync {
    fn journal_length(&self) -> u32;

    fn batch_place(&self, index: u32) -> Result<Place>;

    fn read_batch(&self, index: u32) -> Result<LinkedBatch>;

    fn tables(&self) -> &Tables;

    /// Reserves room on disk for a new table.
    fn reserve(&self, bytes: u64) -> Result<Reservation> {
        Space::new(tempfile::env::temp_dir(), self.tables().disk.clone()).reserve(bytes)
    }

    /// Whether the journal's batches are read from a disk, and not over a network.
    fn is_at_hand(&self) -> bool {
        false
    }

    /// How many batches a writer seals into tables before it ends, if a question needs the first `needed`.
    fn length_to_seal(&self, needed: u32) -> u32 {
        let length = self.journal_length();
        match self.is_within(needed..length, LAST_UNCHECKED_TAIL) {
            Ok(true) => needed,
            _ => length,
        }
    }

    /// Whether the batches are quicker to read than `most` bytes of the journal.
    fn is_within(&self, batches: Range<u32>, most: u64) -> Result<bool> {
        let mut bytes = 0;
        for index in batches {
            bytes += u64::from(self.batch_place(index)?.length) + BYTES_PER_BATCH;
            if bytes > most {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// Limits on the work of sealing batches into tables.
#[derive(Clone, Copy)]
pub struct Sealing {
    /// How many bytes at the journal's end may stay without a table.
    pub tail: u64,
    /// How many bytes of memory the draft of a new table may take.
    pub draft: u64,
    /// The size in bytes of the largest table that merging may make.
    pub most_merged: u64,
}

impl Sealing {
    /// The limits that suit a command with `memory` bytes.
    pub fn within(memory: u64) -> Self {
        let draft = (memory / 16).clamp(1, if cfg!(test) { 16 << 10 } else { LARGEST_DRAFT });
        // A draft is about a third larger than its batches.
        Sealing { tail: draft / 3 * 2, draft, most_merged: MOST_MERGED_BYTES }
    }

    pub fn leaving_no_tail(self) -> Self {
        Sealing { tail: 0, ..self }
    }
}

struct OpenTable {
    table: Arc<Table>,
    /// The table's file, or `None` if that is temporary and has no name.
    path: Option<PathBuf>,
    _space: TableSpace,
}

/// Counts a table against the disk budget and in the total of all tables, until it is dropped.
struct TableSpace {
    reservation: Reservation,
    total: Arc<AtomicU64>,
}

impl Drop for TableSpace {
    fn drop(&mut self) {
        self.total.fetch_sub(self.reservation.bytes(), Relaxed);
    }
}

/// The sealed tables of one journal.
pub struct Tables {
    /// The folder in which this process may write and delete tables. Without one, new tables are temporary.
    home: Option<PathBuf>,
    disk: DiskBudget,
    /// The tables, in the order of the batches that they cover. There may be gaps between them.
    open_tables: Mutex<Vec<OpenTable>>,
    /// The bytes of the tables that count against the disk budget.
    bytes: Arc<AtomicU64>,
    /// A further limit on the size of a merged table. It is lowered when a merge finds no room on disk, so that
    /// the same merge is not tried again and again.
    room_for_merge: AtomicU64,
    damage: Mutex<Vec<Error>>,
    notices: Mutex<Vec<String>>,
}

impl Tables {
    /// Opens the tables in `folder`. Only the store's writer adds or deletes files there.
    pub fn open(folder: Option<PathBuf>, role: Role, disk: DiskBudget) -> Self {
        let files = folder.iter().flat_map(std::fs::read_dir).flatten().flatten();
        let paths = Vec::from_iter(files.map(|file| file.path()));
        let (open_tables, bytes, damage, notices) = Default::default();
        let (home, room_for_merge) = (folder.filter(|_| role == Role::Writer), u64::MAX.into());
        let tables = Tables { home, disk, open_tables, bytes, room_for_merge, damage, notices };
        let mut found = vec![];
        for path in paths {
            let opened = File::open(&path).at(&path).and_then(|file| Table::open(&file, &path));
            match opened {
                _ if path.extension().is_none_or(|it| it != "table") => tables.remove_draft(&path),
                Ok(table) => found.push(tables.adopt(table, Some(path))),
                Err(damage @ Error::Damaged { .. }) => {
                    tables.remove(Some(&path));
                    tables.damage.lock().push(damage);
                }
                // The file may be gone, as the writer may just have merged it into another.
                Err(_) => {}
            }
        }
        // A kill can leave a merged table beside its parts. The merged one sorts first, and is kept.
        found.sort_by_key(|open| (open.table.batches().start, !open.table.batches().end));
        let mut end = 0;
        tables.retain(&mut found, |open| {
            let is_new = open.table.batches().start >= end;
            end = if is_new { open.table.batches().end } else { end };
            is_new
        });
        *tables.open_tables.lock() = found;
        tables
    }

    /// Whether new tables outlive the process.
    pub fn are_kept(&self) -> bool {
        self.home.is_some()
    }

    /// The bytes that the tables take of the disk budget.
    pub fn bytes(&self) -> u64 {
        self.bytes.load(Relaxed)
    }

    /// About how much the tables for the journal's unsealed end will take, at most that of one draft.
    pub fn bytes_to_come(&self, journal: &dyn Journal) -> Result<u64> {
        // Waiting for a merge to end would hold up the search.
        let Some(sealed) = self.open_tables.try_lock().map(|all| unbroken(&all).end) else {
            return Ok(0);
        };
        let mut bytes = 0;
        for index in sealed..journal.journal_length() {
            bytes += u64::from(journal.batch_place(index)?.length) / 4 * 5;
            if bytes >= LARGEST_DRAFT {
                break;
            }
        }
        Ok(bytes)
    }

    /// An [`Error::Damaged`] for each table that has been found damaged since the last call.
    pub fn take_damage(&self) -> Vec<Error> {
        std::mem::take(&mut self.damage.lock())
    }

    /// The messages for the user since the last call, such as how far a long sealing has come.
    pub fn take_notices(&self) -> Vec<String> {
        std::mem::take(&mut self.notices.lock())
    }

    /// Returns tables that cover the journal from its start with no gap, sealing and merging as needed. Of the
    /// first `length` batches, at most a tail of `sealing.tail` bytes is left out. They may also cover later
    /// batches.
    pub fn cover(
        &self,
        journal: &dyn Journal,
        length: u32,
        sealing: Sealing,
        stop: &Stop,
    ) -> Result<Vec<Arc<Table>>> {
        let mut open_tables = self.open_tables.lock();
        self.drop_foreign(&mut open_tables, journal)?;
        let mut may_merge = open_tables.len() > MOST_UNMERGED;
        loop {
            let Unbroken { count, end } = unbroken(&open_tables);
            let gap = end..open_tables.get(count).map_or(length, |next| next.table.batches().start);
            let is_done = end >= length
                || count == open_tables.len() && journal.is_within(gap.clone(), sealing.tail)?;
            if !is_done {
                self.seal(&mut open_tables, count, gap, journal, sealing, stop)?;
                may_merge = true;
            } else if !(may_merge && self.merge_some(&mut open_tables, journal, sealing, stop)?) {
                return Ok(open_tables[..count].iter().map(|open| open.table.clone()).collect());
            }
        }
    }

    /// Adds a notice that names the first missing table, if a writer that ended well would have left one.
    pub fn note_gap(&self, journal: &dyn Journal, needed: u32) -> Result<()> {
        let mut open_tables = self.open_tables.lock();
        self.drop_foreign(&mut open_tables, journal)?;
        let Unbroken { count, end: start } = unbroken(&open_tables);
        let next_table = open_tables.get(count).map(|it| it.table.batches().start);
        let end = next_table.unwrap_or(journal.length_to_seal(needed));
        if count < open_tables.len() || !journal.is_within(start..end, LAST_TAIL)? {
            self.notices.lock().extend(self.path_for(start..end).map(|path| {
                format!("{} is missing, and will be built from the journal", path.display())
            }));
        }
        Ok(())
    }

    /// Seals all but a short tail of the journal before a writer ends, as far as that takes only a moment. A
    /// failure is ignored, as the tables can be built later.
    pub fn finish(&self, journal: &dyn Journal, needed: u32, sealing: Sealing) {
        const MOMENT: Duration = Duration::from_millis(700);
        let (length, stop) = (journal.length_to_seal(needed), Stop::default().within(Some(MOMENT)));
        let is_short = journal.is_within(self.end()..length, 4 * LARGEST_DRAFT);
        if self.are_kept() && is_short.is_ok_and(|is_short| is_short) {
            let sealing = Sealing { tail: LAST_TAIL, most_merged: LARGEST_DRAFT, ..sealing };
            let _ = self.cover(journal, length, sealing, &stop);
        }
    }

    /// Runs `work`. A damaged table can hide a member, so if `work` ends in a rejection and a scrub then finds
    /// damage, `work` runs once more.
    pub fn retrying<T>(&self, stop: &Stop, mut work: impl FnMut() -> Result<T>) -> Result<T> {
        match work() {
            Err(Error::Rejected(_)) if self.scrub(stop)? => work(),
            result => result,
        }
    }

    fn path_for(&self, Range { start, end }: Range<u32>) -> Option<PathBuf> {
        self.home.as_ref().map(|home| home.join(format!("{start:08}-{end:08}.table")))
    }

    /// The first batch that the tables from the journal's start do not cover.
    pub fn end(&self) -> u32 {
        unbroken(&self.open_tables.lock()).end
    }

    /// Reads the tables in full, newest first, and drops the damaged ones. Says whether there were any.
    pub fn scrub(&self, stop: &Stop) -> Result<bool> {
        let mut open_tables = self.open_tables.lock();
        let all = 0..open_tables.len();
        self.scrub_some(&mut open_tables, all, stop)
    }

    pub fn clear(&self) {
        self.retain(&mut self.open_tables.lock(), |_| false);
        self.room_for_merge.store(u64::MAX, Relaxed);
    }

    fn scrub_some(
        &self,
        open_tables: &mut Vec<OpenTable>,
        some: Range<usize>,
        stop: &Stop,
    ) -> Result<bool> {
        let mut has_damage = false;
        for at in some.rev() {
            if !open_tables[at].table.is_whole(stop)? {
                let path = open_tables.remove(at).path;
                self.remove(path.as_deref());
                let (path, detail) =
                    (path.unwrap_or_else(tempfile::env::temp_dir), "a checksum fails");
                self.damage.lock().push(Error::Damaged { path, detail: detail.into() });
                has_damage = true;
            }
        }
        Ok(has_damage)
    }

    /// Drops the tables that do not match the journal, whose batches may have been voided, lost or compacted
    /// since.
    fn drop_foreign(&self, open_tables: &mut Vec<OpenTable>, journal: &dyn Journal) -> Result<()> {
        let mut belongs = vec![];
        for OpenTable { table, .. } in &*open_tables {
            let Range { start, end } = table.batches();
            let is_in_range = start < end && end <= journal.journal_length();
            belongs.push(is_in_range && journal.batch_place(end - 1)?.digest == table.digest());
        }
        let mut belongs = belongs.into_iter();
        self.retain(open_tables, |_| belongs.next() == Some(true));
        Ok(())
    }

    /// Seals the batches of `gap` into new tables, and inserts those into the list from the index `at` on.
    fn seal(
        &self,
        open_tables: &mut Vec<OpenTable>,
        mut at: usize,
        gap: Range<u32>,
        journal: &dyn Journal,
        sealing: Sealing,
        stop: &Stop,
    ) -> Result<()> {
        if !self.are_kept() && !journal.is_within(gap.clone(), 4 * LARGEST_DRAFT)? {
            let notice = "building temporary tables of the finite P-positions. A command that \
                          writes to their store builds them once and for all";
            self.notices.lock().push(notice.into());
        }
        let (mut draft, mut told) = (Draft::new(gap.start), Instant::now());
        let mut previous = gap.start.checked_sub(1).map(|last| journal.batch_place(last));
        for index in gap.clone() {
            stop.check()?;
            let next = journal.read_batch(index)?;
            let expected = previous.take().transpose()?.map(|place| place.digest);
            if expected.is_some_and(|digest| digest != next.previous) {
                return Err(Error::Internal(format!("batch {index} belongs to another journal")));
            }
            previous = Some(journal.batch_place(index));
            // No checker accepts a batch that is malformed, so what it adds is never evidence.
            match draft.add(&next.batch) {
                Ok(()) | Err(Error::Rejected(_)) => {}
                Err(error) => return Err(error),
            }
            if draft.bytes() >= sealing.draft || index + 1 == gap.end {
                open_tables.insert(at, self.write(&draft.plan(), next.digest, journal, stop)?);
                (at, draft) = (at + 1, Draft::new(draft.next_batch()));
            }
            if told.elapsed() >= NOTICE_INTERVAL {
                let [done, all] = [index, gap.end].map(|n| show_count((n - gap.start).into()));
                self.notices.lock().push(format!("building tables: {done} of {all} batches"));
                told = Instant::now();
            }
        }
        Ok(())
    }

    /// Merges the newest run of tables in which none is much larger than all after it. So a member is
    /// written a few times at most, and a look-up meets few tables. False if nothing changed.
    fn merge_some(
        &self,
        open_tables: &mut Vec<OpenTable>,
        journal: &dyn Journal,
        sealing: Sealing,
        stop: &Stop,
    ) -> Result<bool> {
        let room = self
            .room_for_merge
            .load(Relaxed)
            .min(self.disk.limit_for_bulk() / MERGED_TABLES_IN_BUDGET);
        let most_merged = sealing.most_merged.min(room);
        let run_until = |end: usize| {
            let (mut start, mut bytes) = (end - 1, open_tables[end - 1].table.bytes());
            while let Some(earlier) = start.checked_sub(1).map(|at| open_tables[at].table.bytes())
                && earlier <= bytes + bytes / 2
                && earlier + bytes <= most_merged
            {
                (start, bytes) = (start - 1, bytes + earlier);
            }
            start..end
        };
        let Some(run) =
            (2..=unbroken(open_tables).count).rev().map(run_until).find(|run| run.len() > 1)
        else {
            return Ok(false);
        };
        // A merged table gets new checksums, which would hide any damage in its parts.
        if self.scrub_some(open_tables, run.clone(), stop)? {
            return Ok(true);
        }
        let parts = Vec::from_iter(open_tables[run.clone()].iter().map(|open| &*open.table));
        let merged = match self.write(
            &Plan::merging(&parts),
            parts[run.len() - 1].digest(),
            journal,
            stop,
        ) {
            // A merge only makes look-ups quicker, so a lack of room for it is no error.
            Err(error) if matches!(error, Error::Disk(_)) || is_full_disk(&error) => {
                let bytes: u64 = parts.iter().map(|part| part.bytes()).sum();
                self.room_for_merge.store(bytes / 2, Relaxed);
                return Ok(true);
            }
            merged => merged?,
        };
        // A part that was cut while it was being read has given zeros in place of its members.
        if self
            .scrub_some(open_tables, run.clone(), stop)
            .inspect_err(|_| self.remove(merged.path.as_deref()))?
        {
            self.remove(merged.path.as_deref());
            return Ok(true);
        }
        open_tables.splice(run, [merged]).for_each(|part| self.remove(part.path.as_deref()));
        Ok(true)
    }

    fn write(
        &self,
        plan: &Plan<'_>,
        digest: Digest,
        journal: &dyn Journal,
        stop: &Stop,
    ) -> Result<OpenTable> {
        let folder = self.home.clone().unwrap_or_else(tempfile::env::temp_dir);
        std::fs::create_dir_all(&folder).at(&folder)?;
        let space = self.counting(journal.reserve(plan.most_bytes())?);
        let path = self.path_for(plan.batches());
        let draft = path.as_ref().map(|path| path.with_extension("new"));
        let name = draft.as_deref().unwrap_or(&folder);
        let mut options = File::options();
        let file = match &draft {
            Some(draft) => options.read(true).write(true).create(true).truncate(true).open(draft),
            None => tempfile::tempfile_in(&folder),
        };
        let file = file.at(name)?;
        let written = plan.write(&file, name, digest, stop).and_then(|()| match &path {
            Some(path) => rename(name, path).at(path),
            None => Ok(()),
        });
        written.inspect_err(|_| self.remove(draft.as_deref()))?;
        Ok(OpenTable { table: Arc::new(Table::open(&file, name)?), path, _space: space })
    }

    fn counting(&self, reservation: Reservation) -> TableSpace {
        self.bytes.fetch_add(reservation.bytes(), Relaxed);
        TableSpace { reservation, total: self.bytes.clone() }
    }

    fn adopt(&self, table: Table, path: Option<PathBuf>) -> OpenTable {
        let _space =
            self.counting(self.disk.count(if self.are_kept() { table.bytes() } else { 0 }));
        OpenTable { table: Arc::new(table), path, _space }
    }

    fn retain(
        &self,
        open_tables: &mut Vec<OpenTable>,
        mut is_wanted: impl FnMut(&OpenTable) -> bool,
    ) {
        let unwanted = open_tables.extract_if(.., |open| !is_wanted(open));
        unwanted.for_each(|open| self.remove(open.path.as_deref()));
    }

    fn remove_draft(&self, path: &Path) {
        self.remove(Some(path).filter(|path| path.extension().is_some_and(|it| it == "new")));
    }

    /// Deletes a file if this process is the writer. A failure is harmless: the next start skips the file too.
    fn remove(&self, path: Option<&Path>) {
        path.filter(|_| self.are_kept()).into_iter().for_each(|path| drop(discard(path)));
    }
}

/// The tables that follow each other from the journal's start, with no gap.
struct Unbroken {
    count: usize,
    /// The first batch that these tables do not cover.
    end: u32,
}

fn unbroken(open_tables: &[OpenTable]) -> Unbroken {
    let mut end = 0;
    let follows = |open: &&OpenTable| {
        let batches = open.table.batches();
        (batches.start == end).then(|| end = batches.end).is_some()
    };
    let count = open_tables.iter().take_while(follows).count();
    Unbroken { count, end }
}
