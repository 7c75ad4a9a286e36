//! What the frontier keeps from one aim to the next, and what it hands out.

use super::checkpoint::Checkpoint;
use super::costs::Costs;
use crate::campaign::planner::Planner;
use crate::campaign::task::Task;
use crate::position::Position;
use rustc_hash::{FxHashMap, FxHashSet};

pub enum Next {
    Run(Vec<Task>),
    /// An outcome may follow along this line of play, working from its end back to its start.
    Derive(Vec<Position>),
    /// This position, or a later one, can be shown N by cases.
    DeriveByCases(Position),
}

/// What a user may want to hear.
#[derive(Clone, Debug, PartialEq)]
pub enum News {
    Activity(String),
    ReplyDecided {
        opening: u32,
        reply: u32,
    },
    /// Why nothing but far moves, or nothing at all, is left to try for a reply.
    ReplyStalled {
        opening: u32,
        reply: u32,
        why: String,
    },
    /// Work is beginning that will spend this many core-seconds on building evicted blocks again.
    Rebuilding {
        seconds: f64,
    },
    /// This goal or opening has come to have a conditional result.
    Conditional(Position),
    PositionBlocked {
        why: String,
    },
}

#[derive(Default)]
pub struct FrontierState {
    pub checkpoint: Checkpoint,
    pub costs: Costs,
    pub planner: Planner,
    /// The finite positions whose search has been handed to the executor and has not ended.
    pub searching: FxHashSet<Position>,
    /// The finite positions whose search has failed for good in this run, each with the reason.
    pub failed_searches: FxHashMap<Position, String>,
    /// Whether a way has been ruled out because it does not fit the disk.
    pub has_lacked_disk: bool,
    pub news: Vec<News>,
}

impl FrontierState {
    pub fn has_tasks_out(&self) -> bool {
        !self.searching.is_empty() || self.planner.tasks_out() > 0
    }

    /// The core-seconds that a finite position's search has had, over all runs.
    pub fn seconds_searched(&self, position: &Position) -> f64 {
        let spent = &self.checkpoint.finite_seconds;
        (!spent.is_empty())
            .then(|| spent.get(&position.to_string()))
            .flatten()
            .copied()
            .unwrap_or(0.0)
    }
}
