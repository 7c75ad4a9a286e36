//! What the parts of a campaign hand to each other: tasks, their results, and room for more.

use crate::finite::Verdict;
use crate::format::Digest;
use crate::format::claim::Claim;
use crate::format::segment::{BlockSummary, SegmentSource};
use crate::position::{Position, Semigroup};
use crate::store::{Store, StoredClaim};
use std::fmt;
use std::time::Duration;

/// Checks come first, so that results are verified soon after they are found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Stage {
    Check,
    Build,
}

impl Stage {
    /// The segments of the half's block that have passed this stage.
    pub fn passed(self, store: &Store, half: &Semigroup) -> BlockSummary {
        match self {
            Stage::Build => store.summary(half.generators()),
            Stage::Check => store.verified().summary(half.generators()),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SegmentJob {
    pub stage: Stage,
    pub half: Semigroup,
    pub index: u32,
}

/// Claims to check in order. All that they rest on is verified, or comes earlier among them.
#[derive(Clone, Debug, Default)]
pub struct ClaimsJob {
    pub claims: Vec<StoredClaim>,
    /// The verified claims that they rest on.
    pub premises: Vec<Claim>,
    pub reads_journal: bool,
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
            Job::Segment(SegmentJob { stage, half, index }) => {
                let verb = if *stage == Stage::Build { "building" } else { "checking" };
                write!(out, "{verb} segment {index} of {}", Position::twice(half))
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
    /// Those of the tasks submitted earlier that must succeed first.
    pub after: Vec<SegmentJob>,
    /// Estimates: the shapes of its block if it has one, and its time on one core.
    pub shapes: u64,
    pub seconds: f64,
    pub account: Account,
}

impl Task {
    /// One that has no block, and waits for no other.
    pub fn new(job: Job, seconds: f64, account: Account) -> Self {
        Task { job, after: vec![], shapes: 0, seconds, account }
    }
}

/// How a task ended.
#[derive(Clone, Debug)]
pub enum Ending {
    /// The segment is in the store, and its block has this many shapes.
    Built(u64),
    /// The checker accepted this many pieces. Only a job of claims has more than one.
    Accepted(usize),
    /// The checker rejected the piece. The `suspects` are unchecked segments from the same maker.
    Rejected {
        reason: String,
        suspects: Vec<(Semigroup, u32)>,
    },
    /// The P-position that this rests on is in the store's journal.
    Decided(Verdict),
    /// A search ran out of its time, after this many core-seconds beside loading the journal.
    Paused(f64),
    /// It cannot be done in this run, for this reason.
    Failed(String),
    Cancelled,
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
    /// Its clock: the time since it began, times its cores.
    pub core_seconds: f64,
    /// It has no task at all.
    pub is_idle: bool,
    pub takes_segments: bool,
    pub takes_searches: bool,
    pub memory: BlockMemory,
}

/// The memory for building one block.
#[derive(Clone, Copy, Debug)]
pub struct BlockMemory {
    /// The largest pool.
    pub pool: u64,
    /// The `--memory` that this is a part of.
    pub budget: u64,
}
