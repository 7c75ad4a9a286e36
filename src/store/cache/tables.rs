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

/// Reading a batch at all costs as much as so many of its bytes.
const BYTES_PER_BATCH: u64 = if cfg!(test) { 64 } else { 4096 };

/// No merger is larger, which bounds the wait for one and the disk that it needs.
const MOST_MERGED_BYTES: u64 = 8 << 30;

/// Nor is one larger than this part of the disk budget, as its parts stand beside it for a while.
const MERGERS_IN_BUDGET: u64 = 16;

/// About a million members.
const LARGEST_DRAFT: u64 = 48 << 20;

/// A writer leaves no longer a tail than this, which takes some milliseconds to read.
const LAST_TAIL: u64 = if cfg!(test) { 1 << 10 } else { 256 << 10 };

/// Or this long a one, if a question can pass over it.
const LAST_UNCHECKED_TAIL: u64 = if cfg!(test) { 1 << 10 } else { 16 << 20 };

/// More tables than this, as an interrupted start leaves, are merged at the next.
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

    /// Room on disk for a new table.
    fn reserve(&self, bytes: u64) -> Result<Reservation> {
        Space::new(tempfile::env::temp_dir(), self.tables().disk.clone()).reserve(bytes)
    }

    /// Whether its batches are on a disk, and not behind a network.
    fn is_at_hand(&self) -> bool {
        false
    }

    /// How much of it a writer seals before it ends, if a question needs so many batches.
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

/// How much sealing is worth it.
#[derive(Clone, Copy)]
pub struct Sealing {
    /// So many bytes at the journal's end may stay without a table.
    pub tail: u64,
    /// What a new table may take of the memory.
    pub draft: u64,
    pub most_merged: u64,
}

impl Sealing {
    /// For a command with so much memory.
    pub fn within(memory: u64) -> Self {
        let draft = (memory / 16).clamp(1, if cfg!(test) { 16 << 10 } else { LARGEST_DRAFT });
        // A draft is about a third larger than its batches.
        Sealing { tail: draft / 3 * 2, draft, most_merged: MOST_MERGED_BYTES }
    }

    pub fn leaving_no_tail(self) -> Self {
        Sealing { tail: 0, ..self }
    }
}

struct Entry {
    table: Arc<Table>,
    /// `None` for a temporary file.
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

pub struct Tables {
    /// Where new tables go, and old ones may be deleted. Without it they are temporary files.
    home: Option<PathBuf>,
    disk: DiskBudget,
    /// By ascending batches.
    entries: Mutex<Vec<Entry>>,
    /// The bytes of the tables that count against the disk budget.
    bytes: Arc<AtomicU64>,
    /// Lowered when the disk has no room for a merger, so that it is not tried again and again.
    room_for_merger: AtomicU64,
    damage: Mutex<Vec<Error>>,
    notices: Mutex<Vec<String>>,
}

impl Tables {
    /// With the tables in `folder`, which only its store's writer may change.
    pub fn open(folder: Option<PathBuf>, is_writer: bool, disk: DiskBudget) -> Self {
        let files = folder.iter().flat_map(std::fs::read_dir).flatten().flatten();
        let paths = Vec::from_iter(files.map(|file| file.path()));
        let (entries, bytes, damage, notices) = Default::default();
        let (home, room_for_merger) = (folder.filter(|_| is_writer), u64::MAX.into());
        let tables = Tables { home, disk, entries, bytes, room_for_merger, damage, notices };
        let mut found = vec![];
        for path in paths {
            let opened = File::open(&path).at(&path).and_then(|file| Table::open(&file, &path));
            match opened {
                _ if path.extension().is_none_or(|it| it != "table") => tables.remove_draft(&path),
                Ok(table) => found.push(tables.entry(table, Some(path))),
                Err(damage @ Error::Damaged { .. }) => {
                    tables.remove(Some(&path));
                    tables.damage.lock().push(damage);
                }
                // The writer has just merged it into another.
                Err(_) => {}
            }
        }
        // A kill can leave a merger beside its parts.
        found.sort_by_key(|entry| (entry.table.batches().start, !entry.table.batches().end));
        let mut end = 0;
        tables.retain(&mut found, |entry| {
            let is_new = entry.table.batches().start >= end;
            end = if is_new { entry.table.batches().end } else { end };
            is_new
        });
        *tables.entries.lock() = found;
        tables
    }

    pub fn are_kept(&self) -> bool {
        self.home.is_some()
    }

    /// What they take of the disk budget.
    pub fn bytes(&self) -> u64 {
        self.bytes.load(Relaxed)
    }

    /// About how much the tables for the journal's unsealed end will take, at most that of one draft.
    pub fn bytes_to_come(&self, journal: &dyn Journal) -> Result<u64> {
        // Waiting for a merger to end would hold up the search.
        let Some(sealed) = self.entries.try_lock().map(|entries| unbroken(&entries).1) else {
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

    /// How far a long sealing has come.
    pub fn take_notices(&self) -> Vec<String> {
        std::mem::take(&mut self.notices.lock())
    }

    /// Tables for the journal from its start, with no gap, that leave only a tail of the first
    /// `length` batches uncovered. They may cover more.
    pub fn cover(
        &self,
        journal: &dyn Journal,
        length: u32,
        sealing: Sealing,
        stop: &Stop,
    ) -> Result<Vec<Arc<Table>>> {
        let mut entries = self.entries.lock();
        self.drop_foreign(&mut entries, journal)?;
        let mut may_merge = entries.len() > MOST_UNMERGED;
        loop {
            let (count, end) = unbroken(&entries);
            let gap = end..entries.get(count).map_or(length, |next| next.table.batches().start);
            let is_done = end >= length
                || count == entries.len() && journal.is_within(gap.clone(), sealing.tail)?;
            if !is_done {
                self.seal(&mut entries, count, gap, journal, sealing, stop)?;
                may_merge = true;
            } else if !(may_merge && self.merge_some(&mut entries, journal, sealing, stop)?) {
                return Ok(entries[..count].iter().map(|entry| entry.table.clone()).collect());
            }
        }
    }

    /// Names the first table that is missing, if a writer that ended well would have left one.
    pub fn note_gap(&self, journal: &dyn Journal, needed: u32) -> Result<()> {
        let mut entries = self.entries.lock();
        self.drop_foreign(&mut entries, journal)?;
        let (count, start) = unbroken(&entries);
        let next_table = entries.get(count).map(|it| it.table.batches().start);
        let end = next_table.unwrap_or(journal.length_to_seal(needed));
        if count < entries.len() || !journal.is_within(start..end, LAST_TAIL)? {
            self.notices.lock().extend(self.path_for(start..end).map(|path| {
                format!("{} is missing, and will be built from the journal", path.display())
            }));
        }
        Ok(())
    }

    /// Leaves only a short tail, as far as that takes a moment. It is no loss if this fails.
    pub fn finish(&self, journal: &dyn Journal, needed: u32, sealing: Sealing) {
        const MOMENT: Duration = Duration::from_millis(700);
        let (length, stop) = (journal.length_to_seal(needed), Stop::default().within(Some(MOMENT)));
        let is_short = journal.is_within(self.end()..length, 4 * LARGEST_DRAFT);
        if self.are_kept() && is_short.is_ok_and(|is_short| is_short) {
            let sealing = Sealing { tail: LAST_TAIL, most_merged: LARGEST_DRAFT, ..sealing };
            let _ = self.cover(journal, length, sealing, &stop);
        }
    }

    /// Damage can hide a member, so `work` is done again if it ends in a rejection and there is any.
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
        unbroken(&self.entries.lock()).1
    }

    /// Reads the tables in full, newest first, and drops the damaged ones. Says whether there were any.
    pub fn scrub(&self, stop: &Stop) -> Result<bool> {
        let mut entries = self.entries.lock();
        let all = 0..entries.len();
        self.scrub_some(&mut entries, all, stop)
    }

    pub fn clear(&self) {
        self.retain(&mut self.entries.lock(), |_| false);
        self.room_for_merger.store(u64::MAX, Relaxed);
    }

    fn scrub_some(
        &self,
        entries: &mut Vec<Entry>,
        some: Range<usize>,
        stop: &Stop,
    ) -> Result<bool> {
        let mut has_damage = false;
        for place in some.rev() {
            if !entries[place].table.is_whole(stop)? {
                let path = entries.remove(place).path;
                self.remove(path.as_deref());
                let (path, detail) =
                    (path.unwrap_or_else(tempfile::env::temp_dir), "a checksum fails");
                self.damage.lock().push(Error::Damaged { path, detail: detail.into() });
                has_damage = true;
            }
        }
        Ok(has_damage)
    }

    /// Batches may have been voided, lost or compacted since a table was made.
    fn drop_foreign(&self, entries: &mut Vec<Entry>, journal: &dyn Journal) -> Result<()> {
        let mut belongs = vec![];
        for Entry { table, .. } in &*entries {
            let Range { start, end } = table.batches();
            let is_in_range = start < end && end <= journal.journal_length();
            belongs.push(is_in_range && journal.batch_place(end - 1)?.digest == table.digest());
        }
        let mut belongs = belongs.into_iter();
        self.retain(entries, |_| belongs.next() == Some(true));
        Ok(())
    }

    /// Fills a gap with tables, which go in from `place` on.
    fn seal(
        &self,
        entries: &mut Vec<Entry>,
        mut place: usize,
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
                entries.insert(place, self.write(&draft.plan(), next.digest, journal, stop)?);
                (place, draft) = (place + 1, Draft::new(draft.next_batch()));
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
        entries: &mut Vec<Entry>,
        journal: &dyn Journal,
        sealing: Sealing,
        stop: &Stop,
    ) -> Result<bool> {
        let room =
            self.room_for_merger.load(Relaxed).min(self.disk.limit_for_bulk() / MERGERS_IN_BUDGET);
        let most_merged = sealing.most_merged.min(room);
        let run_until = |end: usize| {
            let (mut start, mut bytes) = (end - 1, entries[end - 1].table.bytes());
            while let Some(earlier) = start.checked_sub(1).map(|at| entries[at].table.bytes())
                && earlier <= bytes + bytes / 2
                && earlier + bytes <= most_merged
            {
                (start, bytes) = (start - 1, bytes + earlier);
            }
            start..end
        };
        let Some(run) = (2..=unbroken(entries).0).rev().map(run_until).find(|run| run.len() > 1)
        else {
            return Ok(false);
        };
        // A merger's own checksums would hide the damage of its parts.
        if self.scrub_some(entries, run.clone(), stop)? {
            return Ok(true);
        }
        let parts = Vec::from_iter(entries[run.clone()].iter().map(|entry| &*entry.table));
        let merged = match self.write(
            &Plan::merging(&parts),
            parts[run.len() - 1].digest(),
            journal,
            stop,
        ) {
            // It would only have made look-ups quicker.
            Err(error) if matches!(error, Error::Disk(_)) || is_full_disk(&error) => {
                let bytes: u64 = parts.iter().map(|part| part.bytes()).sum();
                self.room_for_merger.store(bytes / 2, Relaxed);
                return Ok(true);
            }
            merged => merged?,
        };
        // A part that was cut while it was being read has given zeros in place of its members.
        if self
            .scrub_some(entries, run.clone(), stop)
            .inspect_err(|_| self.remove(merged.path.as_deref()))?
        {
            self.remove(merged.path.as_deref());
            return Ok(true);
        }
        entries.splice(run, [merged]).for_each(|part| self.remove(part.path.as_deref()));
        Ok(true)
    }

    fn write(
        &self,
        plan: &Plan<'_>,
        digest: Digest,
        journal: &dyn Journal,
        stop: &Stop,
    ) -> Result<Entry> {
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
        Ok(Entry { table: Arc::new(Table::open(&file, name)?), path, _space: space })
    }

    fn counting(&self, reservation: Reservation) -> TableSpace {
        self.bytes.fetch_add(reservation.bytes(), Relaxed);
        TableSpace { reservation, total: self.bytes.clone() }
    }

    fn entry(&self, table: Table, path: Option<PathBuf>) -> Entry {
        let _space =
            self.counting(self.disk.count(if self.are_kept() { table.bytes() } else { 0 }));
        Entry { table: Arc::new(table), path, _space }
    }

    fn retain(&self, entries: &mut Vec<Entry>, mut is_wanted: impl FnMut(&Entry) -> bool) {
        let unwanted = entries.extract_if(.., |entry| !is_wanted(entry));
        unwanted.for_each(|entry| self.remove(entry.path.as_deref()));
    }

    fn remove_draft(&self, path: &Path) {
        self.remove(Some(path).filter(|path| path.extension().is_some_and(|it| it == "new")));
    }

    /// A file that stays is passed over at the next start too.
    fn remove(&self, path: Option<&Path>) {
        path.filter(|_| self.are_kept()).into_iter().for_each(|path| drop(discard(path)));
    }
}

/// How many of the tables follow each other from the journal's start, and where they end.
fn unbroken(entries: &[Entry]) -> (usize, u32) {
    let mut end = 0;
    let follows = |entry: &&Entry| {
        let batches = entry.table.batches();
        (batches.start == end).then(|| end = batches.end).is_some()
    };
    (entries.iter().take_while(follows).count(), end)
}
