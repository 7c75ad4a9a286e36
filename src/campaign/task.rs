//! What the parts of a campaign hand to each other: tasks, their results, and room for more.

use crate::engines::SegmentId;
pub use crate::engines::finite::Verdict;
use crate::format::Digest;
use crate::format::claim::{Claim, Grounds};
use crate::format::segment::BlockSummary;
use crate::position::Position;
use crate::store::{Hold, Store, StoredClaim};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

/// Whether a job checks or builds. `Check` sorts first and so runs first, so that results are verified soon
/// after they are found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Stage {
    Check,
    Build,
}

impl Stage {
    /// The segments that have passed this stage, of the block that `segment` is in.
    pub fn passed(self, store: &Store, segment: &SegmentId) -> BlockSummary {
        let (catalogue, (engine, core)) = (store.catalogue(), segment.block());
        let summary = catalogue.block(engine, core).map(|block| match self {
            Stage::Build => block.summary(block.found),
            Stage::Check => block.summary(block.verified),
        });
        summary.unwrap_or(BlockSummary::empty(engine))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SegmentJob {
    pub stage: Stage,
    pub segment: SegmentId,
}

impl SegmentJob {
    /// The segments whose rows this job reads: those that its segment needs, and for a check that segment
    /// too.
    pub fn inputs(&self) -> Vec<SegmentId> {
        let mut inputs = self.segment.needs();
        inputs.extend((self.stage == Stage::Check).then(|| self.segment.clone()));
        inputs
    }
}

/// Claims to check in order. All that they rest on is verified, or comes earlier among them.
#[derive(Clone, Debug, Default)]
pub struct ClaimsJob {
    pub claims: Vec<ClaimToCheck>,
    /// The verified claims that `claims` rest on.
    pub premises: Vec<Claim>,
    /// Whether a member of the first claim has been searched for again already.
    pub was_searched_again: bool,
}

#[derive(Clone, Debug)]
pub struct ClaimToCheck {
    pub stored: StoredClaim,
    /// The members of the journal that the claim rests on.
    pub members: Vec<Vec<u32>>,
}

#[derive(Clone, Debug)]
pub enum Job {
    Segment(SegmentJob),
    /// Search a finite position for at most this long.
    Search(Position, Duration),
    /// Check the batch of the journal with this index and digest, taking those before it as true.
    CheckBatch(u32, Digest),
    CheckClaims(ClaimsJob),
}

impl Job {
    pub fn stage(&self) -> Stage {
        match self {
            Job::Segment(segment) => segment.stage,
            Job::Search(..) => Stage::Build,
            Job::CheckBatch(..) | Job::CheckClaims(_) => Stage::Check,
        }
    }
}

impl fmt::Display for Job {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Job::Segment(SegmentJob { stage, segment }) => {
                let verb = if *stage == Stage::Build { "building" } else { "checking" };
                write!(out, "{verb} segment {} of {}", segment.index, segment.position())
            }
            Job::Search(position, _) => write!(out, "searching {position}"),
            Job::CheckBatch(index, _) => write!(out, "checking batch {index} of the journal"),
            Job::CheckClaims(_) => write!(out, "checking claims"),
        }
    }
}

/// Whom a task's time is charged to. Only the frontier knows what it stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Account(pub u64);

#[derive(Clone, Debug)]
pub struct Task {
    pub job: Job,
    /// The tasks submitted earlier that must succeed before this one starts.
    pub after: Vec<SegmentJob>,
    /// Estimates of the shapes in the task's block, if it has one, and of the task's time on one core.
    pub shapes: u64,
    pub seconds: f64,
    pub account: Account,
    /// Whether the task makes again what the store has evicted.
    pub is_rebuilding: bool,
    /// Keeps the task's inputs in the cache for as long as the task exists.
    pub _hold: Option<Arc<Hold>>,
}

impl Task {
    /// A task that has no block, and waits for no other task.
    pub fn new(job: Job, seconds: f64, account: Account) -> Self {
        Task { job, after: vec![], shapes: 0, seconds, account, is_rebuilding: false, _hold: None }
    }
}

/// How a task ended.
#[derive(Clone, Debug)]
pub enum Ending {
    /// The segment is in the store, and its block has this many shapes.
    Built(u64),
    /// The checker accepted the segment or the batch that has this digest.
    Accepted(Digest),
    /// The checker accepted the job's first few claims. For each of them, this has the grounds that it
    /// used.
    ClaimsAccepted(Vec<Grounds>),
    /// The job's first claim rests on this position, which is not among the journal's verified members.
    LacksMember(Position),
    /// The checker rejected the piece, or it was built again with another digest. The `suspects` are
    /// unchecked segments from the same maker.
    Rejected {
        reason: String,
        suspects: Vec<SegmentId>,
    },
    /// A search has decided its position. The P-position that the verdict rests on is in the store's
    /// journal.
    Decided(Verdict),
    /// A search ran out of its time, after this many core-seconds, not counting the loading of the journal.
    Paused(f64),
    /// The task cannot be done in this run, for this reason.
    Failed(String),
    /// Something that the task had to read was evicted after the task was planned.
    InputEvicted,
    /// There was no room on disk for what the task made, for this reason.
    OutOfDisk(String),
    Cancelled,
}

impl Ending {
    /// Whether the task is still to be done. All other tasks are then cancelled too.
    pub fn is_cut_short(&self) -> bool {
        matches!(self, Ending::InputEvicted | Ending::OutOfDisk(_) | Ending::Cancelled)
    }
}

#[derive(Clone, Debug)]
pub struct Done {
    pub task: Task,
    pub ending: Ending,
    pub core_seconds: f64,
}

/// What an executor has, and can take now.
#[derive(Clone, Copy, Debug)]
pub struct Capacity {
    pub cores: usize,
    /// The executor's clock: the time since it began, times its cores.
    pub core_seconds: f64,
    /// Whether the executor has no task at all.
    pub is_idle: bool,
    pub takes_segments: bool,
    pub takes_searches: bool,
    /// Whether the executor has a search, or a check of batches or claims, whose result has not been
    /// collected.
    pub has_finite_tasks: bool,
    pub memory: BlockMemory,
}

/// The memory for building one block.
#[derive(Clone, Copy, Debug)]
pub struct BlockMemory {
    /// The size in bytes of the largest memory pool that a block can be built in.
    pub pool: u64,
    /// The whole `--memory` budget that `pool` is a part of.
    pub budget: u64,
}
