//! What the catalogue keeps of one block. Every command loads all of these, so they are small.

use super::entry::{SegmentFacts, Trust};
use crate::format::Digest;
use crate::format::name::{Engine, SegmentName};
use crate::format::segment::{BlockSummary, SegmentHead, Tail};
use crate::store::record::Place;
use smallvec::SmallVec;

#[derive(Debug)]
pub struct StoredSegment {
    pub index: u32,
    pub facts: SegmentFacts,
    /// Where the segment's cells are, or `None` if they have been evicted.
    pub place: Option<Place>,
    pub trust: Trust,
}

/// A summary of a block's first few segments, with none missing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extent {
    /// How many segments the extent has.
    pub segments: u32,
    pub shapes: u32,
    /// The tail of the extent's last segment.
    pub tail: Tail,
    /// Lets [`Block::summary`] skip its scan: deep blocks have thousands of segments and no winning row.
    has_winning_rows: bool,
}

impl Extent {
    /// Whether the value of every cell in the rows of segment `index` follows from these segments.
    pub fn covers(self, index: u32) -> bool {
        self.tail.ends_block() || index < self.segments
    }
}

/// The segments of one block. After damage to the ledger, some may be missing from the middle.
#[derive(Debug)]
pub struct Block {
    pub engine: Engine,
    core: Box<[u32]>,
    /// The known segments, by ascending index. Most blocks have only one.
    segments: SmallVec<[StoredSegment; 1]>,
    /// The segments before the first that is missing.
    pub found: Extent,
    /// The segments before the first that does not count as verified.
    pub verified: Extent,
}

impl Block {
    pub(super) fn new(engine: Engine, core: &[u32]) -> Self {
        let (segments, found, verified) = Default::default();
        Block { engine, core: core.into(), segments, found, verified }
    }

    /// The minimal generators of the block's position, divided by their gcd.
    pub fn core(&self) -> &[u32] {
        &self.core
    }

    pub fn name_of(&self, index: u32) -> SegmentName {
        SegmentName { engine: self.engine, core: self.core.to_vec(), index }
    }

    fn find(&self, index: u32) -> Result<usize, usize> {
        self.segments.binary_search_by_key(&index, |segment| segment.index)
    }

    /// All the known segments, including any that come after a missing one.
    pub fn segments(&self) -> &[StoredSegment] {
        &self.segments
    }

    pub fn segment(&self, index: u32) -> Option<&StoredSegment> {
        self.find(index).ok().map(|at| &self.segments[at])
    }

    pub(super) fn segment_mut(&mut self, index: u32) -> Option<&mut StoredSegment> {
        self.find(index).ok().map(|at| &mut self.segments[at])
    }

    /// Whether the segment is known, and its cells are not in the cache.
    pub fn is_evicted(&self, index: u32) -> bool {
        self.segment(index).is_some_and(|segment| segment.place.is_none())
    }

    pub fn head(&self, segment: &StoredSegment) -> SegmentHead {
        let SegmentFacts { shapes, tail, .. } = segment.facts;
        let (core, winning_rows) = (self.core.to_vec(), segment.facts.winning_rows.to_vec());
        SegmentHead { engine: self.engine, core, index: segment.index, shapes, winning_rows, tail }
    }

    pub fn digest(&self, index: u32) -> Option<Digest> {
        self.segment(index).map(|segment| segment.facts.digest)
    }

    /// Summarizes the segments of `extent`, which must be this block's `found` or its `verified`.
    pub fn summary(&self, extent: Extent) -> BlockSummary {
        let Extent { segments, shapes, tail, has_winning_rows } = extent;
        let counted = self.segments[..if has_winning_rows { segments as usize } else { 0 }].iter();
        // An unchecked segment must have no say about the rows of another, whose check would rely on that.
        let own_rows = counted.flat_map(|segment| {
            let rows = self.engine.rows_of_segment(segment.index);
            segment.facts.winning_rows.iter().copied().filter(move |row| rows.contains(row))
        });
        let winning_rows = own_rows.collect();
        BlockSummary { engine: self.engine, segments, shapes, winning_rows, tail }
    }

    /// Adds a segment, in place of any other with its index. Here and below, a segment counts as verified if
    /// its trust is at least `standard`.
    pub(super) fn add(&mut self, segment: StoredSegment, standard: Trust) {
        match self.find(segment.index) {
            Ok(same) => {
                self.segments[same] = segment;
                self.recount(standard);
            }
            Err(next) => {
                self.segments.insert(next, segment);
                self.catch_up(standard);
            }
        }
    }

    pub(super) fn remove(&mut self, index: u32, standard: Trust) {
        if let Ok(at) = self.find(index) {
            self.segments.remove(at);
            self.recount(standard);
        }
    }

    /// A mark for any other digest than the segment's has no effect.
    pub(super) fn mark(&mut self, index: u32, digest: Digest, trust: Trust, standard: Trust) {
        if let Some(segment) = self.segment_mut(index).filter(|it| it.facts.is_named_by(digest)) {
            (segment.trust, segment.facts.digest) = (segment.trust.max(trust), digest);
            self.catch_up(standard);
        }
    }

    /// Turns the marks of an audit into ordinary ones.
    pub(super) fn forget_audit(&mut self, standard: Trust) {
        self.segments.iter_mut().for_each(|it| it.trust = it.trust.min(Trust::Marked));
        self.recount(standard);
    }

    /// Extends `found` and `verified` over the segments that now follow on from them.
    fn catch_up(&mut self, standard: Trust) {
        for (extent, least) in [(&mut self.found, Trust::Unchecked), (&mut self.verified, standard)]
        {
            while !extent.tail.ends_block()
                && let Some(next) = self.segments.get(extent.segments as usize)
                && next.index == extent.segments
                && next.trust >= least
            {
                *extent = Extent {
                    segments: next.index + 1,
                    shapes: next.facts.shapes,
                    tail: next.facts.tail,
                    has_winning_rows: extent.has_winning_rows
                        || !next.facts.winning_rows.is_empty(),
                };
            }
        }
    }

    pub(super) fn recount(&mut self, standard: Trust) {
        (self.found, self.verified) = Default::default();
        self.catch_up(standard);
    }
}
