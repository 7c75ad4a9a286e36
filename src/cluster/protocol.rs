//! What the coordinator and its workers say to each other, and where.
//!
//! The greeting is JSON, so that any release can be told why it is refused. The rest is rkyv.
//! Bulk travels as the store's own frames, each named by its digest.

use crate::format::name::{Engine, SegmentName};
use crate::format::segment::BlockSummary;
use crate::format::{CHECKER_VERSION, Digest};
use crate::store::record::Place;
use rkyv::{Archive, Deserialize, Serialize};

/// The protocol's version. Raise it with any change to this file's types, subjects or streams.
const PROTOCOL: u32 = 6;

/// The most bulk in one message. It passes even a slow link well within a lease.
pub const CHUNK_BYTES: usize = 64 << 10;

/// Each coordinator process draws its id at random, so that nothing meant for one reaches the next.
pub type CoordinatorId = u64;

/// Each worker process draws its id at random.
pub type WorkerId = u64;

/// Names the release, the protocol and the checker. A coordinator takes only workers that agree on all three.
pub fn version() -> String {
    format!("{} (protocol {PROTOCOL}, checker {CHECKER_VERSION})", env!("CARGO_PKG_VERSION"))
}

/// The streams and subjects of the run with this name.
#[derive(Clone, Debug)]
pub struct Names(pub String);

impl Names {
    pub fn hello(&self) -> String {
        format!("sylver.{}.hello", self.0)
    }

    pub fn requests(&self, coordinator: CoordinatorId) -> String {
        format!("sylver.{}.request.{coordinator}", self.0)
    }

    pub fn lease_stream(&self) -> String {
        format!("sylver-leases-{}", self.0)
    }

    /// The subject of a worker's lease. `worker` is the worker's id, or `*` for all workers.
    pub fn lease(&self, coordinator: CoordinatorId, worker: impl std::fmt::Display) -> String {
        format!("sylver.{}.lease.{coordinator}.{worker}", self.0)
    }

    pub fn blob_stream(&self) -> String {
        format!("sylver-blobs-{}", self.0)
    }

    pub fn blobs(&self) -> String {
        format!("sylver.{}.blob.*", self.0)
    }

    pub fn chunk(&self, digest: Digest, number: usize) -> String {
        format!("sylver.{}.blob.{}-{number}", self.0, blake3::Hash::from(digest))
    }
}

/// A worker's greeting, or its farewell. Every release has `version` and `name`.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct Hello {
    pub version: String,
    pub name: String,
    pub id: WorkerId,
    pub threads: usize,
    pub memory: u64,
    /// The bytes of `memory` that the worker's engines may use.
    pub pool: u64,
    pub is_leaving: bool,
}

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Greeting {
    Welcome(Welcome),
    Refused(String),
}

#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct Welcome {
    pub coordinator: CoordinatorId,
    pub lease: std::time::Duration,
}

/// A frame in the server's cache.
#[derive(Archive, Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq)]
pub struct Blob {
    pub digest: Digest,
    pub length: u32,
}

impl From<Place> for Blob {
    fn from(Place { digest, length, .. }: Place) -> Self {
        Blob { digest, length }
    }
}

/// An order on its way to a worker.
#[derive(Archive, Serialize, Deserialize, Clone, Debug)]
pub struct Ticket {
    pub number: u64,
    /// How many tasks the order has, and so how many results its report must have.
    pub tasks: u32,
    /// Names the frame whose head is the [`Order`].
    pub order: Blob,
    /// The bytes of the order's frame. If they are too long for a message, the worker downloads them instead.
    pub frame: Option<Vec<u8>>,
}

/// Some tasks of one kind for one worker, with a list of all that they may read.
#[derive(Archive, Serialize, Deserialize, Clone, Debug)]
pub struct Order {
    /// The epoch changes whenever the store may have lost a piece. All that engines remember is then stale.
    pub epoch: u64,
    pub work: Work,
    /// The blocks that the order's segments read.
    pub inputs: Vec<Input>,
    /// The state of the journal. It is left empty in an order to build or check segments.
    pub journal: JournalOutline,
}

#[derive(Archive, Serialize, Deserialize, Clone, Debug)]
pub enum Work {
    Build(Vec<SegmentItem>),
    Check(Vec<SegmentItem>),
    /// Search the finite position with these generators, for this many seconds.
    Search(Vec<u32>, f64),
    /// Check these batches, in ascending order, taking all others before them as true.
    CheckJournal(Vec<BatchItem>),
}

/// A segment to build or check.
#[derive(Archive, Serialize, Deserialize, Clone, Debug)]
pub struct SegmentItem {
    pub name: SegmentName,
    pub shapes: u64,
    /// Whether the worker may check this segment though it made it, as no better worker is there.
    pub may_check_own: bool,
}

/// A batch of the journal to check.
#[derive(Archive, Serialize, Deserialize, Clone, Debug)]
pub struct BatchItem {
    pub index: u32,
    pub digest: Digest,
    pub may_check_own: bool,
}

/// A block as the store holds it: its summary, and the segments that the order may read.
#[derive(Archive, Serialize, Deserialize, Clone, Debug)]
pub struct Input {
    pub core: Vec<u32>,
    pub summary: BlockSummary,
    pub listed: Vec<Listed>,
}

impl Input {
    /// The engine and the core, which name the block.
    pub fn block(&self) -> (Engine, &[u32]) {
        (self.summary.engine, &self.core)
    }
}

/// A segment that an order may read.
#[derive(Archive, Serialize, Deserialize, Clone, Copy, Debug)]
pub struct Listed {
    pub index: u32,
    pub place: Place,
    /// Whether the segment is sure to be read, and so worth fetching ahead.
    pub is_needed: bool,
}

/// The length of the store's journal, and the places of its last few batches. A worker asks for earlier places
/// with [`Request::ListBatches`].
#[derive(Archive, Serialize, Deserialize, Clone, Debug, Default)]
pub struct JournalOutline {
    pub length: u32,
    pub last: Vec<Place>,
}

/// A message from a worker to the coordinator. Each may safely be sent any number of times.
#[derive(Archive, Serialize, Deserialize, Clone, Debug)]
pub enum Request {
    /// Asks for the worker's orders from the number `next` on, and waits a moment if there is none.
    Poll {
        worker: WorkerId,
        next: u64,
        /// Whether the worker is waiting for pieces to arrive or to leave.
        is_transferring: bool,
    },
    Report(WorkerReport),
    /// Append this batch. A worker sends the next only when this one is in the journal.
    Append {
        worker: WorkerId,
        epoch: u64,
        batch: Blob,
    },
    /// Put the frame with this name and digest into the server's cache again.
    Refill(FrameName, Digest),
    /// Asks for the places of the journal's batches, from the index `from` on.
    ListBatches {
        epoch: u64,
        from: u32,
    },
}

/// Says which frame is meant: a segment by its name, a batch by its index, or an order by its number.
#[derive(Archive, Serialize, Deserialize, Clone, Debug)]
pub enum FrameName {
    Segment(SegmentName),
    Batch(u32),
    Order(u64),
}

#[derive(Archive, Serialize, Deserialize, Clone, Debug)]
pub struct WorkerReport {
    pub worker: WorkerId,
    pub number: u64,
    /// The digest of the order, and so of every piece that the results rest on.
    pub order: Digest,
    /// One result for each task of the order, in the same sequence.
    pub results: Vec<TaskResult>,
    /// The frames of the first few `Built` results, which spares the coordinator fetching them.
    pub enclosed: Vec<Vec<u8>>,
    /// The bytes that the worker has fetched since its last report.
    pub fetched_bytes: u64,
    /// The time that the worker spent computing for this order.
    pub core_seconds: f64,
}

#[derive(Archive, Serialize, Deserialize, Clone, Debug)]
pub enum TaskResult {
    Built(Blob),
    Accepted,
    Rejected(String),
    /// The worker did not check the piece, because it made that piece itself.
    Own,
    /// The worker did not check this batch, because an earlier one of the order was not accepted.
    Skipped,
    /// The position is N by this move, or P if there is none.
    Decided(Option<u32>),
    Paused {
        core_seconds: f64,
    },
    Failed(String),
}

#[derive(Archive, Serialize, Deserialize, Clone, Debug)]
pub enum Reply {
    Done,
    Orders {
        tickets: Vec<Ticket>,
        /// The worker's orders below this number are no longer wanted.
        floor: u64,
    },
    Appended {
        index: u32,
    },
    Batches(Vec<Place>),
    /// A blob that the request names is not in the server's cache.
    Missing,
    /// The request belongs to work that is no longer wanted, or to a worker that must greet again.
    Stale,
}
