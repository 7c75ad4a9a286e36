//! Makes all changes to a store, one at a time, and evicts to keep it within its budget.

use super::cache::eviction;
use super::cache::holds::{Holds, Recency};
use super::cache::packs::{Content, Packs};
use super::cache::space::{Space, is_out_of_space};
use super::frame;
use super::layout::Layout;
use super::ledger::catalogue::Catalogue;
use super::ledger::entry::Entry;
use super::ledger::log::{Edition, Log, LogFile};
use super::ledger::manifest::Manifest;
use super::record::{Place, Record};
use crate::disk::{DiskBudget, Reservation};
use crate::error::Result;
use parking_lot::{Mutex, RwLock};
use std::sync::Arc;

/// Ranking the packs takes a moment, so each eviction frees an extra share of the limit: one part in this many.
const PART_FREED_AHEAD: u64 = 128;

/// Evicting and rebuilding add entries that soon say nothing. In a full store those may take one part in this
/// many of the limit, before the ledger is written afresh. More would crowd out the cache, and so cause more of them.
const PART_FOR_STALE_ENTRIES: u64 = 16;

/// What the writer shares with the store's readers.
#[derive(Default)]
pub struct Shared {
    pub catalogue: RwLock<Catalogue>,
    pub holds: Arc<Holds>,
    pub recency: Mutex<Recency>,
}

/// The ledger on disk, which a scratch store does without.
pub struct KeptLedger {
    pub layout: Layout,
    pub log: Log,
    pub checkpoint: Vec<u8>,
    /// Counts the ledger, the manifest and any other file that is neither a pack nor a table.
    pub space: Reservation,
    /// The log's growth when there was last no room to write it afresh. The next try waits for more.
    pub growth_allowed_to_stay: u64,
}

pub struct Writer {
    pub shared: Arc<Shared>,
    pub ledger: Option<KeptLedger>,
    pub packs: Packs,
    pub space: Space,
    pub disk: DiskBudget,
}

impl Writer {
    /// Records entries, after evicting if the store is over its limit. They go in even if there is no room for
    /// bulk, as they say what the bulk has already shown.
    pub fn record(&mut self, entries: Vec<Entry>) -> Result<()> {
        if self.ledger.is_some() {
            self.evict_for(0)?;
        }
        self.record_without_evicting(entries)
    }

    pub fn record_without_evicting(&mut self, entries: Vec<Entry>) -> Result<()> {
        if let Some(KeptLedger { log, space, .. }) = &mut self.ledger {
            let group = log.encode(&entries);
            log.append(&group)?;
            space.add(2 * group.len() as u64);
        }
        let mut catalogue = self.shared.catalogue.write();
        entries.into_iter().for_each(|entry| catalogue.apply(entry));
        Ok(())
    }

    /// Puts a piece's bulk into the cache, if `spare` more bytes fit beside it.
    pub fn put(
        &mut self,
        head: &Record,
        bulk: &[u8],
        content: Content,
        spare: u64,
    ) -> Result<Place> {
        let (frame, digest) = frame::encode(&frame::archive(head), bulk)?;
        let bytes = Packs::most_growth(frame.len()) + spare;
        if self.space.shortage(bytes) > 0 && self.is_ledger_crowding() {
            self.write_new_edition()?;
            self.sync()?;
            self.ledger
                .iter_mut()
                .for_each(|ledger| ledger.growth_allowed_to_stay = ledger.log.growth());
        }
        self.make_room(bytes)?;
        let place = self.packs.append(content, &frame, digest)?;
        self.shared.recency.lock().note_write(place.pack, frame.len() as u64);
        Ok(place)
    }

    fn is_ledger_crowding(&self) -> bool {
        let allowed = self.space.limit() / PART_FOR_STALE_ENTRIES;
        self.ledger.as_ref().is_some_and(|it| it.log.growth() > allowed + it.growth_allowed_to_stay)
    }

    /// Evicts segments until `bytes` more fit. [`Error::Disk`] if evicting them all is not enough.
    pub fn make_room(&mut self, bytes: u64) -> Result<()> {
        // Nothing is evicted in vain for what could not fit an empty cache.
        if bytes <= self.space.limit() && self.evict_for(bytes)? {
            Ok(())
        } else {
            Err(self.space.refusal())
        }
    }

    /// Evicts if `bytes` more do not fit, and says whether they fit afterwards.
    fn evict_for(&mut self, bytes: u64) -> Result<bool> {
        let shortage = self.space.shortage(bytes);
        Ok(shortage == 0
            || self.evict(shortage.saturating_add(self.space.limit() / PART_FREED_AHEAD))?
                >= shortage)
    }

    /// Evicts packs of segments until `bytes` are freed or none is left, and returns what it freed.
    /// Packs that are held go last. A task that then finds its input gone is planned again.
    pub fn evict(&mut self, bytes: u64) -> Result<u64> {
        let shared = self.shared.clone();
        let order =
            eviction::order(self.packs.lengths(), &shared.catalogue.read(), &shared.recency.lock());
        let (mut freed, mut held) = (0, vec![]);
        for pack in order {
            if freed >= bytes {
                break;
            }
            if eviction::is_held(pack, &shared.catalogue.read(), &shared.holds) {
                held.push(pack);
            } else {
                freed += self.evict_pack(pack)?;
            }
        }
        for pack in held {
            if freed >= bytes {
                break;
            }
            freed += self.evict_pack(pack)?;
        }
        Ok(freed)
    }

    /// Evicts one pack, and returns the bytes freed. The eviction is recorded before the file is deleted, or a
    /// kill would leave the pack to be reported as missing. On a full disk it has to be the other way round.
    fn evict_pack(&mut self, pack: u32) -> Result<u64> {
        let entry = || vec![Entry::Evicted { pack }];
        match self.record_without_evicting(entry()) {
            Err(error) if is_out_of_space(&error) => {
                let freed = self.delete(pack)?;
                self.record_without_evicting(entry()).map(|()| freed)
            }
            recorded => recorded.and_then(|()| self.delete(pack)),
        }
    }

    fn delete(&mut self, pack: u32) -> Result<u64> {
        self.shared.recency.lock().forget(pack);
        self.packs.delete(pack)
    }

    /// Records entries that leave some pieces without use, and deletes the packs that hold no others.
    pub fn record_and_sweep(&mut self, entries: Vec<Entry>) -> Result<()> {
        self.record_without_evicting(entries)?;
        self.sweep()
    }

    /// Deletes the packs in which the ledger places nothing.
    pub fn sweep(&mut self) -> Result<()> {
        let catalogue = self.shared.catalogue.read();
        let of_journal = eviction::packs_of_journal(&catalogue);
        let is_unused = |pack: &u32| {
            !of_journal.contains(pack) && catalogue.segments_in(*pack).next().is_none()
        };
        let unused = Vec::from_iter(self.packs.lengths().map(|it| it.pack).filter(is_unused));
        drop(catalogue);
        unused.into_iter().try_for_each(|pack| self.delete(pack).map(drop))
    }

    /// Writes the ledger afresh, without what has been superseded, unless there is no room for that.
    pub fn write_new_edition(&mut self) -> Result<()> {
        let Some(earlier) = self.ledger.as_ref().map(|it| it.log.promise().edition) else {
            return Ok(());
        };
        // Evicting adds entries, so the edition that counts is the one made after it.
        let edition_of = |shared: &Shared| Edition::of(&shared.catalogue.read(), earlier);
        let mut edition = edition_of(&self.shared);
        if self.space.shortage(edition.disk_bytes()) > 0 {
            let fits_budget = |it: &Self| {
                it.disk.used() + edition.disk_bytes() <= it.disk.limit().unwrap_or(u64::MAX)
            };
            if !fits_budget(self)
                && (self.evict_for(edition.disk_bytes()).map(|_| !fits_budget(self)))?
            {
                return Ok(());
            }
            edition = edition_of(&self.shared);
        }
        let KeptLedger { layout, log, space, .. } =
            self.ledger.as_mut().expect("it has an edition");
        space.add(edition.disk_bytes());
        let replaced = log.replace(layout, &edition);
        *space = self.disk.count(layout.bytes_beside_cache());
        replaced.or_else(|error| if is_out_of_space(&error) { Ok(()) } else { Err(error) })
    }

    /// Makes all that was recorded, and the checkpoint, survive a power cut.
    pub fn sync(&mut self) -> Result<()> {
        let Some(KeptLedger { log, checkpoint, .. }) = &self.ledger else { return Ok(()) };
        // The new manifest stands beside the old one for a moment.
        let manifest_bytes = checkpoint.len() as u64;
        if log.is_due_for_new_edition() {
            self.write_new_edition()?;
        }
        self.evict_for(manifest_bytes)?;
        let KeptLedger { layout, log, checkpoint, space, .. } =
            self.ledger.as_mut().expect("it is there");
        log.files().iter().try_for_each(LogFile::sync)?;
        space.add(manifest_bytes);
        let written = Manifest::write(layout, log.promise(), checkpoint);
        *space = self.disk.count(layout.bytes_beside_cache());
        written
    }

    /// What the cache could hold: all that may be written, less the files that cannot be evicted.
    /// `table_bytes` are those of the journal's tables, which are part of the cache.
    pub fn room_for_cache(&self, table_bytes: u64) -> u64 {
        let others = self.disk.used().saturating_sub(self.packs.bytes() + table_bytes);
        self.space.limit().saturating_sub(others)
    }
}
