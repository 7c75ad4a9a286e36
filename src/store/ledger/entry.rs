//! What the ledger can say. Later entries may rest on earlier ones, never the reverse.
//!
//! Entries are written with postcard, which numbers variants and fields by their order. So a new
//! variant goes last, and any other change is a new format.

use crate::format::Digest;
use crate::format::claim::{Cases, Claim, Grounds};
use crate::format::name::SegmentName;
use crate::format::segment::{SegmentHead, Tail};
use crate::store::record::Place;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use std::sync::Arc;

#[derive(Serialize, Deserialize, Clone, Debug)]
pub enum Entry {
    /// A segment that the store did not know. A ledger that is written afresh has its mark here too.
    Segment {
        name: SegmentName,
        facts: SegmentFacts,
        place: Option<Place>,
        mark: Option<Mark>,
    },
    /// The cells of a known segment have been built again, or have been found damaged.
    Placed {
        name: SegmentName,
        place: Option<Place>,
    },
    /// The segments in the pack with this number are no longer there.
    Evicted {
        pack: u32,
    },
    /// A batch of the journal. It counts only directly after the batch whose digest is `previous`,
    /// or first if that is zero, so the journal never has a hole.
    Batch {
        previous: Digest,
        batch: StoredBatch,
    },
    /// The journal keeps only its first `length` batches. `orphans` replaces the list of batches that damage
    /// has cut off from it, and `dropped` is added to the running counts.
    JournalCut {
        length: u32,
        orphans: Vec<StoredBatch>,
        dropped: DroppedMembers,
    },
    /// A claim. Its `grounds` are `None` if it comes from a store of format 1 or 2.
    Claim {
        claim: Claim,
        cases: Option<Arc<Cases>>,
        grounds: Option<Arc<Grounds>>,
    },
    /// The checker accepted this piece when it had this digest, and had accepted all that it rests on.
    Verified {
        subject: Subject,
        digest: Digest,
        mark: Mark,
    },
    /// The checker rejected these pieces, or something that they rest on. Claims go by their digests.
    Void {
        segments: Vec<SegmentName>,
        claims: Vec<Digest>,
    },
    /// These claims have been withdrawn, and are to be derived again as far as they are true.
    ToMend(Vec<Claim>),
    /// All that was withdrawn so far has been derived again.
    Mended,
    /// An audit begins: a fresh check of the whole store, for which earlier marks do not count. It can be
    /// resumed only in the directory where it began, whose identity is `directory`.
    AuditBegun {
        directory: Digest,
    },
    AuditEnded,
}

/// What a segment says, which outlives its cells.
#[derive(Serialize, Deserialize, Clone, Debug, PartialEq, Eq)]
pub struct SegmentFacts {
    pub shapes: u32,
    pub winning_rows: SmallVec<[u32; 4]>,
    pub tail: Tail,
    /// The digest of the segment's name, these facts and the uncompressed cells. In a store of format 1 or 2
    /// that is only being read, it is [`NO_DIGEST_YET`] until the segment is checked.
    pub digest: Digest,
    /// What the cells take in the cache.
    pub bytes: u32,
}

/// Stands in for a digest that has not been worked out. No data has it.
pub const NO_DIGEST_YET: Digest = [0; 32];

impl SegmentFacts {
    /// Whether a check of the cells with this digest is a check of this segment.
    pub fn is_named_by(&self, checked: Digest) -> bool {
        self.digest == checked || self.digest == NO_DIGEST_YET
    }

    pub fn of(head: &SegmentHead, digest: Digest, bytes: u32) -> Self {
        let SegmentHead { shapes, tail, .. } = *head;
        SegmentFacts { shapes, winning_rows: head.winning_rows[..].into(), tail, digest, bytes }
    }
}

#[derive(Serialize, Deserialize, Clone, Copy, Debug)]
pub struct StoredBatch {
    pub members: u32,
    /// Where the batch's frame is. The frame's digest covers that of the batch before it.
    pub place: Place,
}

/// Counts of the finite P-positions that have left the journal.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DroppedMembers {
    /// The members that were evicted to make room on disk.
    pub evicted: u64,
    /// How many of the evicted members were verified.
    pub evicted_verified: u64,
    /// The members that `compact` found no use for, or that were lost to damage.
    pub discarded: u64,
}

/// The piece that a mark is for.
#[derive(Serialize, Deserialize, Clone, Debug)]
pub enum Subject {
    Segment(SegmentName),
    /// The batch with this index in the journal.
    Batch(u32),
    /// A claim on this position, with exactly what the checker used if that is known.
    Claim {
        position: Vec<u32>,
        grounds: Option<Arc<Grounds>>,
    },
}

#[derive(Serialize, Deserialize, Clone, Copy, Debug)]
pub struct Mark {
    /// The version of the check that was passed. Marks by any other version do not count.
    pub checker: u32,
    /// Whether the check was part of the audit that is under way.
    pub by_audit: bool,
}

/// How far a piece has been checked, from least to most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trust {
    #[default]
    Unchecked,
    Marked,
    /// The audit that is under way has checked the piece.
    Audited,
}

impl Mark {
    /// The trust that this mark gives, if the present version of its check is `checker`.
    pub fn trust(self, checker: u32) -> Trust {
        match (self.checker == checker, self.by_audit) {
            (false, _) => Trust::Unchecked,
            (true, false) => Trust::Marked,
            (true, true) => Trust::Audited,
        }
    }
}

impl Trust {
    /// The mark that records this trust, or `None` for an unchecked piece.
    pub fn mark(self, checker: u32) -> Option<Mark> {
        match self {
            Trust::Unchecked => None,
            Trust::Marked => Some(Mark { checker, by_audit: false }),
            Trust::Audited => Some(Mark { checker, by_audit: true }),
        }
    }
}
