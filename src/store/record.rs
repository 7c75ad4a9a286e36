//! What the store's log can say. Later records may rest on earlier ones, never the reverse.

use crate::format::Digest;
use crate::format::claim::{Cases, Claim};
use crate::format::segment::SegmentHead;
use rkyv::{Archive, Deserialize, Serialize};

/// The head of a frame in a pack.
#[derive(Archive, Serialize, Deserialize, Clone, Debug)]
pub enum Record {
    /// Its packed rows are the frame's bulk.
    Segment(SegmentHead),
    /// A batch of the journal, as the frame's bulk. It counts only directly after the batch whose
    /// digest is `previous`, or first if that is zero, so the journal never has a hole.
    Batch {
        previous: Digest,
        members: u32,
    },
    Claim(Claim),
    /// This version of the checker accepted the segment, batch or claim with this digest, and
    /// had accepted everything that it rests on.
    Verified {
        digest: Digest,
        checker: u32,
    },
    /// The checker rejected these pieces, or something that they rest on.
    Void(Vec<Digest>),
    /// Records were lost, so every claim so far may lack its grounds and is to be derived again.
    Loss,
    /// All that the losses so far took away has been rebuilt.
    Mended,
    /// Every mark so far is withdrawn, for a fresh check of the whole store.
    Audit,
    /// That check has ended.
    Audited,
    /// A claim by cases, with its branches. It needs format 2.
    Cases(Cases),
}

/// Where a frame is.
#[derive(Archive, Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub pack: u32,
    pub offset: u64,
    pub length: u32,
    pub digest: Digest,
}

#[derive(Archive, Serialize, Deserialize, Clone, Debug)]
pub struct Entry {
    pub record: Record,
    pub place: Place,
}

/// The records in the first `covered` bytes of a pack, so that opening need not read them.
#[derive(Archive, Serialize, Deserialize, Clone, Debug, Default)]
pub struct Index {
    pub covered: u64,
    pub entries: Vec<Entry>,
}

/// The number of each pack, and how many of its bytes are known to be on disk. The frontier's
/// checkpoint is the bulk of the same frame.
#[derive(Archive, Serialize, Deserialize, Clone, Debug, Default)]
pub struct Manifest {
    pub packs: Vec<PackState>,
}

#[derive(Archive, Serialize, Deserialize, Clone, Copy, Debug, Default)]
pub struct PackState {
    pub number: u32,
    pub synced: u64,
    pub indexed: bool,
}
