//! What the frontier remembers between runs. It steers the search and holds no outcome.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Stored as JSON in the manifest. Positions are keyed by their canonical names.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Checkpoint {
    /// Each opening that a search has taken up, with the highest reply that it has looked at.
    pub openings: BTreeMap<u32, u32>,
    /// The generators of each position given to `search --position`.
    pub positions: Vec<Vec<u32>>,
    /// The goals that are still open.
    pub goals: BTreeMap<String, GoalState>,
    /// Core-seconds spent so far on each finite position that is not yet decided.
    pub finite_seconds: BTreeMap<String, f64>,
    /// Core-seconds of searching, over all runs.
    pub core_seconds: f64,
    pub history: Vec<Sample>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct GoalState {
    pub core_seconds: f64,
    /// The cheapest job left, in words, and its estimate in core-seconds. With no estimate, the
    /// words say why nothing can be done.
    pub next_task: Option<String>,
    pub next_seconds: Option<f64>,
}

/// The store's totals at one moment of the campaign.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Sample {
    pub core_seconds: f64,
    pub blocks: u64,
    pub shapes: u64,
    pub p_positions: u64,
    pub finite_p_positions: u64,
    pub answered_replies: u64,
}

impl Checkpoint {
    /// An empty or unreadable checkpoint starts the frontier afresh, which loses no result.
    pub fn decode(bytes: &[u8]) -> Self {
        serde_json::from_slice(bytes).unwrap_or_default()
    }

    pub fn encode(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("a checkpoint holds only numbers, strings, lists and maps")
    }

    /// Samples thin out as the campaign grows, so the history stays at a few hundred of them.
    pub fn wants_sample(&self) -> bool {
        self.history.last().is_none_or(|last| self.core_seconds > 1.03 * last.core_seconds + 1.0)
    }
}
