//! What the catalogue keeps of one block. Every command loads all of these, so they are small.

use super::record::Place;
use crate::format::Digest;
use crate::format::segment::{BlockSummary, SegmentHead, Tail};
use smallvec::SmallVec;

#[derive(Debug)]
pub struct StoredSegment {
    pub index: u32,
    pub shapes: u32,
    winning_rows: SmallVec<[u32; 4]>,
    tail: Tail,
    pub place: Place,
    pub(super) is_marked: bool,
}

impl StoredSegment {
    pub(super) fn new(head: &SegmentHead, place: Place, is_marked: bool) -> Self {
        let SegmentHead { index, shapes, tail, .. } = *head;
        let winning_rows = head.winning_rows[..].into();
        StoredSegment { index, shapes, winning_rows, tail, place, is_marked }
    }
}

/// A block's segments from the first up to some one.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extent {
    pub segments: u32,
    pub shapes: u32,
    /// The last segment's.
    pub tail: Tail,
    /// Deep blocks have thousands of segments, and none yet with a winning row.
    has_winning_rows: bool,
}

/// The segments of one half. After a loss, some may be missing from the middle.
#[derive(Debug)]
pub struct Block {
    half: Box<[u32]>,
    /// By ascending index. Most blocks never get a second.
    segments: SmallVec<[StoredSegment; 1]>,
    /// The segments before the first that is missing.
    pub found: Extent,
    /// The segments before the first that lacks a mark.
    pub verified: Extent,
}

impl Block {
    pub(super) fn new(half: &[u32]) -> Self {
        let (segments, found, verified) = Default::default();
        Block { half: half.into(), segments, found, verified }
    }

    pub(super) fn half(&self) -> &[u32] {
        &self.half
    }

    fn find(&self, index: u32) -> Result<usize, usize> {
        self.segments.binary_search_by_key(&index, |segment| segment.index)
    }

    pub(super) fn segments(&self) -> &[StoredSegment] {
        &self.segments
    }

    pub fn segment(&self, index: u32) -> Option<&StoredSegment> {
        self.find(index).ok().map(|at| &self.segments[at])
    }

    pub fn head(&self, segment: &StoredSegment) -> SegmentHead {
        let StoredSegment { index, shapes, tail, .. } = *segment;
        let (half, winning_rows) = (self.half.to_vec(), segment.winning_rows.to_vec());
        SegmentHead { half, index, shapes, winning_rows, tail }
    }

    pub fn digest(&self, index: u32) -> Option<Digest> {
        self.segment(index).map(|segment| segment.place.digest)
    }

    /// The highest segment held, even beyond a missing one.
    pub fn last_index(&self) -> Option<u32> {
        self.segments.last().map(|segment| segment.index)
    }

    pub fn digests_from(&self, index: u32) -> impl Iterator<Item = Digest> + '_ {
        let later = self.segments.iter().filter(move |segment| segment.index >= index);
        later.map(|segment| segment.place.digest)
    }

    /// `extent` is this block's `found` or its `verified`.
    pub fn summary(&self, extent: Extent) -> BlockSummary {
        let Extent { segments, shapes, tail, has_winning_rows } = extent;
        let counted = self.segments[..if has_winning_rows { segments as usize } else { 0 }].iter();
        let winning_rows = counted.flat_map(|segment| &segment.winning_rows).copied().collect();
        BlockSummary { segments, shapes, winning_rows, tail }
    }

    /// It takes the place of any other with its index.
    pub(super) fn add(&mut self, mut segment: StoredSegment) {
        match self.find(segment.index) {
            Ok(same) => {
                let old = &mut self.segments[same];
                segment.is_marked |= old.is_marked && old.place.digest == segment.place.digest;
                *old = segment;
                self.recount();
            }
            Err(next) => {
                self.segments.insert(next, segment);
                self.catch_up();
            }
        }
    }

    pub(super) fn remove(&mut self, is_void: impl Fn(&Digest) -> bool) {
        self.segments.retain(|segment| !is_void(&segment.place.digest));
        self.recount();
    }

    pub(super) fn mark(&mut self, index: u32) {
        if let Ok(at) = self.find(index) {
            self.segments[at].is_marked = true;
            self.catch_up();
        }
    }

    pub(super) fn withdraw_marks(&mut self) {
        self.segments.iter_mut().for_each(|segment| segment.is_marked = false);
        self.verified = Extent::default();
    }

    fn catch_up(&mut self) {
        for (extent, needs_mark) in [(&mut self.found, false), (&mut self.verified, true)] {
            while extent.tail == Tail::Open
                && let Some(next) = self.segments.get(extent.segments as usize)
                && next.index == extent.segments
                && (next.is_marked || !needs_mark)
            {
                *extent = Extent {
                    segments: next.index + 1,
                    shapes: next.shapes,
                    tail: next.tail,
                    has_winning_rows: extent.has_winning_rows || !next.winning_rows.is_empty(),
                };
            }
        }
    }

    fn recount(&mut self) {
        (self.found, self.verified) = Default::default();
        self.catch_up();
    }
}
