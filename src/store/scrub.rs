//! Finds the pieces whose bulk is damaged or gone. A segment then counts as evicted, and the journal
//! ends before its first lost batch. No result and no mark is lost with them.

use super::Store;
use super::frame;
use super::ledger::catalogue::Catalogue;
use super::ledger::entry::{DroppedMembers, Entry, StoredBatch};
use super::record::Place;
use crate::error::{Error, Result};
use rustc_hash::FxHashSet;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// How much of the packs is read. A frame's checksum is also tested whenever it is used.
#[derive(Clone, Copy, Debug)]
pub enum Depth<'a> {
    /// No pack is read, so only those that are missing are found.
    Listing,
    /// The newest packs, up to so many bytes, for as long as a start may take.
    RecentPacks(u64),
    /// Only the pack with this path is read.
    Pack(&'a PathBuf),
    AllPacks,
}

const RECENT_PACKS_TIME: Duration = Duration::from_millis(1000);

fn places(catalogue: &Catalogue) -> impl Iterator<Item = Place> + '_ {
    let segments = catalogue.blocks().flat_map(|block| block.segments()).filter_map(|it| it.place);
    segments.chain(catalogue.batches().iter().chain(catalogue.orphans()).map(|batch| batch.place))
}

/// The numbers of the packs in which the ledger places anything.
pub fn placed_packs(catalogue: &Catalogue) -> BTreeSet<u32> {
    FxHashSet::from_iter(places(catalogue).map(|place| place.pack)).into_iter().collect()
}

impl Store {
    /// Looks for damaged bulk, and drops it from the store. [`Store::take_damage`] then names the files. No
    /// task may be running.
    pub fn scrub(&self, depth: Depth<'_>) -> Result<()> {
        let lost = self.lost_places(depth)?;
        let is_lost = |place: Place| lost.contains(&(place.pack, place.offset));
        let (catalogue, mut entries) = (self.catalogue(), vec![]);
        for block in catalogue.blocks().filter(|_| !lost.is_empty()) {
            let segments = block.segments().iter().filter(|it| it.place.is_some_and(is_lost));
            entries.extend(
                segments.map(|it| Entry::Placed { name: block.name_of(it.index), place: None }),
            );
        }
        let length = catalogue.batches().iter().take_while(|batch| !is_lost(batch.place)).count();
        let detached = catalogue.batches()[length..].iter().chain(catalogue.orphans());
        let (gone, orphans): (Vec<StoredBatch>, _) =
            detached.partition(|batch| is_lost(batch.place));
        if !gone.is_empty() {
            let discarded = gone.iter().map(|batch| u64::from(batch.members)).sum();
            let dropped = DroppedMembers { discarded, ..DroppedMembers::default() };
            entries.push(Entry::JournalCut { length: length as u32, orphans, dropped });
        }
        drop(catalogue);
        let mut writer = self.writer.lock();
        if entries.is_empty() { writer.sweep() } else { writer.record_and_sweep(entries) }
    }

    /// The frames that are damaged or gone, each as the number of its pack and its offset there.
    fn lost_places(&self, depth: Depth<'_>) -> Result<FxHashSet<(u32, u64)>> {
        let mut lost = FxHashSet::default();
        let Some(layout) = &self.layout else { return Ok(lost) };
        let present = FxHashSet::from_iter(layout.pack_numbers()?);
        let mut by_pack: BTreeMap<u32, Vec<Place>> = BTreeMap::new();
        let is_of_interest =
            |place: &Place| !matches!(depth, Depth::Listing) || !present.contains(&place.pack);
        places(&self.catalogue())
            .filter(is_of_interest)
            .for_each(|it| by_pack.entry(it.pack).or_default().push(it));

        let (start, mut bytes_met) = (Instant::now(), 0u64);
        for (pack, places) in by_pack.into_iter().rev() {
            let (path, length) = (self.packs.path(pack), self.writer.lock().packs.length(pack));
            let is_read = match depth {
                Depth::Listing => false,
                Depth::RecentPacks(most) => {
                    bytes_met += length.unwrap_or(0);
                    bytes_met <= most && start.elapsed() < RECENT_PACKS_TIME
                }
                Depth::Pack(wanted) => *wanted == path,
                Depth::AllPacks => true,
            };
            let mut first_flaw = None;
            for place in places {
                let flaw = match length {
                    None if !present.contains(&pack) => Some(frame::MISSING.into()),
                    Some(length) if length < place.end() => Some(frame::CUT_SHORT.into()),
                    _ if is_read => match self.packs.bulk(place) {
                        Ok(_) => None,
                        Err(Error::Damaged { detail, .. }) => Some(detail),
                        Err(error) => return Err(error),
                    },
                    _ => None,
                };
                lost.extend(flaw.is_some().then_some((pack, place.offset)));
                first_flaw = first_flaw.or(flaw);
            }
            // A store's writer may evict a pack at any time, so to anyone else a missing one is no damage.
            let flaw = first_flaw.filter(|flaw| self.is_kept() || flaw != frame::MISSING);
            self.damage.lock().extend(flaw.map(|detail| Error::Damaged { path, detail }));
        }
        Ok(lost)
    }
}
