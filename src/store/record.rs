//! The heads of the frames in packs, and the other records of store formats 1 and 2.

use crate::format::Digest;
use crate::format::claim::{Cases, Claim};
use crate::format::name::Engine;
use crate::format::segment::{SegmentHead, Tail};
use rkyv::{Archive, Deserialize, Serialize};

/// The head of a frame in a pack. The present format writes only segments and batches, and the other variants
/// occur in packs of formats 1 and 2. The archived layout of each variant depends on all of them, so a new one
/// must go last and be no larger than the largest.
#[derive(Archive, Serialize, Deserialize, Clone, Debug)]
pub enum Record {
    /// A segment with gcd 2. Its packed rows are the frame's bulk.
    Segment(FramedHead),
    /// A batch of the journal is the frame's bulk. `previous` is the digest of the batch before it,
    /// or zero for the first.
    Batch {
        previous: Digest,
        members: u32,
    },
    Claim(Claim),
    /// This version of the checker accepted the frame with this digest.
    Verified {
        digest: Digest,
        checker: u32,
    },
    /// The checker rejected these frames, or something that they rest on.
    Void(Vec<Digest>),
    /// Records were lost, so every claim so far is to be derived again.
    Loss,
    /// All that the losses so far took away has been derived again.
    Mended,
    /// Every mark so far is withdrawn, for a fresh check of the whole store.
    Audit,
    /// That fresh check has ended.
    Audited,
    Cases(Cases),
    Gcd3Segment(FramedHead),
}

/// The head of a segment without its engine, which the variant of [`Record`] gives.
#[derive(Archive, Serialize, Deserialize, Clone, Debug)]
pub struct FramedHead {
    core: Vec<u32>,
    index: u32,
    shapes: u32,
    winning_rows: Vec<u32>,
    tail: Tail,
}

impl Record {
    pub fn of_segment(head: SegmentHead) -> Self {
        let SegmentHead { engine, core, index, shapes, winning_rows, tail } = head;
        let framed = FramedHead { core, index, shapes, winning_rows, tail };
        match engine {
            Engine::Gcd2 => Record::Segment(framed),
            Engine::Gcd3 => Record::Gcd3Segment(framed),
        }
    }

    /// Returns `None` unless this record is the head of a segment.
    pub fn into_segment_head(self) -> Option<SegmentHead> {
        let (engine, FramedHead { core, index, shapes, winning_rows, tail }) = match self {
            Record::Segment(framed) => (Engine::Gcd2, framed),
            Record::Gcd3Segment(framed) => (Engine::Gcd3, framed),
            _ => return None,
        };
        Some(SegmentHead { engine, core, index, shapes, winning_rows, tail })
    }
}

/// Where a frame is, and the checksum that it has.
#[derive(
    Archive,
    Serialize,
    Deserialize,
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    serde::Serialize,
    serde::Deserialize,
)]
pub struct Place {
    pub pack: u32,
    pub offset: u64,
    pub length: u32,
    pub digest: Digest,
}

impl Place {
    /// The offset just after the frame.
    pub fn end(self) -> u64 {
        self.offset.saturating_add(self.length.into())
    }
}

/// In formats 1 and 2, one record that a pack's index lists.
#[derive(Archive, Deserialize)]
pub struct IndexedRecord {
    pub record: Record,
    pub place: Place,
}

/// In formats 1 and 2, the records in the first `covered` bytes of a pack.
#[derive(Archive, Deserialize, Default)]
pub struct ReleasedIndex {
    pub covered: u64,
    pub entries: Vec<IndexedRecord>,
}

/// In formats 1 and 2, the head of the manifest's frame.
#[derive(Archive, Deserialize)]
pub struct ReleasedManifest {
    pub packs: Vec<PackState>,
}

/// In formats 1 and 2, what the manifest says of one pack.
#[derive(Archive, Deserialize, Clone, Copy, Default)]
pub struct PackState {
    pub number: u32,
    /// How many of the pack's bytes are known to be on disk.
    pub synced: u64,
    /// Whether the pack should have an index file.
    pub indexed: bool,
}
