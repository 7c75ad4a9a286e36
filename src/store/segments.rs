//! Puts segments into a store, and reads them back.

use super::cache::holds::Hold;
use super::cache::packs::Content;
use super::ledger::block::Block;
use super::ledger::digests;
use super::ledger::entry::{Entry, SegmentFacts};
use super::record::Record;
use super::{Catalogue, Store};
use crate::error::{Error, Result};
use crate::format::name::{Engine, SegmentName};
use crate::format::segment::{BlockSummary, Segment, SegmentSource};

/// How a segment that was handed to the store compares with what the ledger says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Added {
    /// The ledger did not know the segment, and now does.
    New,
    /// The segment has the digest that the ledger has for it, and so keeps its mark.
    Same,
    /// The ledger has another digest for this segment. The store has not changed.
    Different,
}

impl Store {
    /// Makes the segment known and readable, unless the ledger has another in its place.
    pub fn add_segment(&self, segment: Segment) -> Result<Added> {
        let (digest, Segment { head, packed_rows }) = (digests::of_segment(&segment), segment);
        let (mut writer, name) = (self.writer.lock(), head.name());
        let known = self.catalogue().segment(&name).map(|it| (it.facts.digest, it.place));
        match known {
            Some((other, _)) if other != digest => return Ok(Added::Different),
            Some((_, Some(_))) => return Ok(Added::Same),
            Some((_, None)) | None => {}
        }
        let place =
            writer.put(&Record::of_segment(head.clone()), &packed_rows, Content::Segment, 0)?;
        let (facts, place) = (SegmentFacts::of(&head, digest, place.length), Some(place));
        let (entry, added) = match known {
            Some(_) => (Entry::Placed { name, place }, Added::Same),
            None => (Entry::Segment { name, facts, place, mark: None }, Added::New),
        };
        // Evicting now could take the very pack that the entry names.
        writer.record_without_evicting(vec![entry]).map(|()| added)
    }

    /// As [`Store::add_segment`], for a segment whose cells are not at hand.
    pub fn add_evicted_segment(&self, name: SegmentName, facts: SegmentFacts) -> Result<Added> {
        let mut writer = self.writer.lock();
        let known = self.catalogue().segment(&name).map(|it| it.facts.digest);
        match known {
            Some(digest) => Ok(if digest == facts.digest { Added::Same } else { Added::Different }),
            None => {
                writer.make_room(0)?;
                writer
                    .record(vec![Entry::Segment { name, facts, place: None, mark: None }])
                    .map(|()| Added::New)
            }
        }
    }

    /// Reads a segment with its cells. Fails with [`Error::Evicted`] if it is known but no longer in the cache.
    pub fn read_segment(&self, name: &SegmentName) -> Result<Segment> {
        loop {
            let catalogue = self.catalogue();
            let block = catalogue.block(name.engine, &name.core);
            let known = block.and_then(|it| {
                it.segment(name.index).map(|segment| (it.head(segment), segment.place))
            });
            drop(catalogue);
            let (head, place) =
                known.ok_or_else(|| Error::Internal(format!("the store has no {name:?}")))?;
            let place = place.ok_or_else(|| name.clone().evicted())?;
            let read = self.packs.bulk(place);
            // Another thread may have evicted it between the look-up and the read.
            let has_moved =
                || self.catalogue().segment(name).and_then(|it| it.place) != Some(place);
            if read.is_ok() || !has_moved() {
                return read.map(|packed_rows| Segment { head, packed_rows });
            }
        }
    }

    /// Spares these blocks from eviction for as long as anything else can go.
    pub fn hold<'a>(&self, blocks: impl Iterator<Item = (Engine, &'a [u32])>) -> Hold {
        self.shared.holds.hold(blocks)
    }

    /// Notes that these segments of a block are wanted, which keeps them in the cache for longer.
    pub fn note_use(&self, block: &Block, indexes: std::ops::Range<u32>) {
        let places = indexes.filter_map(|index| block.segment(index)?.place);
        places.for_each(|place| self.shared.recency.lock().note_use(place.pack));
    }

    /// A view of the store in which each block's summary counts only its verified segments.
    pub fn verified(&self) -> Verified<'_> {
        Verified(self)
    }
}

/// The store itself offers all the segments that it knows, verified or not.
impl SegmentSource for Store {
    fn summary(&self, engine: Engine, core: &[u32]) -> BlockSummary {
        let catalogue = self.catalogue();
        catalogue.block(engine, core).map_or(BlockSummary::empty(engine), |it| it.summary(it.found))
    }

    fn segment(&self, engine: Engine, core: &[u32], index: u32) -> Result<Segment> {
        self.read_segment(&SegmentName::new(engine, core, index))
    }
}

/// A store's verified blocks.
pub struct Verified<'a>(&'a Store);

impl SegmentSource for Verified<'_> {
    fn summary(&self, engine: Engine, core: &[u32]) -> BlockSummary {
        VerifiedRows(&self.0.catalogue()).summary(engine, core)
    }

    fn segment(&self, engine: Engine, core: &[u32], index: u32) -> Result<Segment> {
        self.0.segment(engine, core, index)
    }
}

/// What the ledger says of the verified blocks. It reads no cells, and so takes no lock.
pub struct VerifiedRows<'a>(pub &'a Catalogue);

impl SegmentSource for VerifiedRows<'_> {
    fn summary(&self, engine: Engine, core: &[u32]) -> BlockSummary {
        let block = self.0.block(engine, core);
        block.map_or(BlockSummary::empty(engine), |it| it.summary(it.verified))
    }

    fn segment(&self, engine: Engine, core: &[u32], index: u32) -> Result<Segment> {
        Err(SegmentName::new(engine, core, index).evicted())
    }
}
