//! The state of the cluster, which the coordinator leaves in the store's directory for `status`.

use crate::error::{AtPath, Result};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

pub const REFRESH_INTERVAL: Duration = Duration::from_secs(1);

/// A coordinator that has not refreshed the overview for this long has been killed.
const SILENT_SECONDS: u64 = 30;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Overview {
    pub server: String,
    pub run: String,
    pub running: bool,
    /// When the overview was written, in seconds since 1970.
    pub updated: u64,
    pub workers: Vec<WorkerOverview>,
    pub tasks: Tasks,
    /// The first few tasks that were given up in this run.
    pub failures: Vec<FailedTask>,
    /// The bytes of the segments and batches that workers made.
    pub built_bytes: u64,
    /// The bytes that workers read, from the server or from the store's directory.
    pub fetched_bytes: u64,
    /// The bytes that the coordinator sent to the server because its cache lacked them.
    pub refilled_bytes: u64,
    /// How many pieces were checked by their own maker, for want of another worker.
    pub self_checked: u64,
}

/// How many tasks are in each state.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Tasks {
    pub waiting: u64,
    /// Tasks that have been handed to a worker.
    pub running: u64,
    /// Tasks that have failed, and are being tried again.
    pub failing: u64,
    /// Tasks that have been given up until the next run.
    pub failed: u64,
    pub done: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FailedTask {
    pub task: String,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Presence {
    Present,
    Left,
    /// The worker has been silent for longer than a lease.
    Lost,
    /// The worker was sent away for returning wrong results.
    Dismissed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorkerOverview {
    pub name: String,
    pub state: Presence,
    pub threads: usize,
    pub memory: u64,
    pub running: u64,
    #[serde(flatten)]
    pub totals: Totals,
    /// The rate at which the worker built or checked shapes, over the last minute or so.
    pub shapes_per_second: f64,
    pub finite_p_positions_per_second: f64,
}

/// What one worker has done in this run.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Totals {
    pub tasks: u64,
    pub shapes_built: u64,
    pub shapes_checked: u64,
    pub finite_p_positions: u64,
    pub fetched_bytes: u64,
    pub wrong_results: u32,
}

pub fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs())
}

fn path(store: &Path) -> PathBuf {
    store.join("cluster.json")
}

impl Overview {
    /// Reads the overview of the store's latest cluster run, if it has had one.
    pub fn read(store: &Path) -> Option<Self> {
        let mut overview: Self = serde_json::from_slice(&std::fs::read(path(store)).ok()?).ok()?;
        overview.running &= now() <= overview.updated.saturating_add(SILENT_SECONDS);
        Some(overview)
    }

    pub fn write(&self, store: &Path) -> Result<()> {
        let (path, text) = (path(store), serde_json::to_vec(self).expect("its keys are strings"));
        let temporary = path.with_extension("new");
        std::fs::write(&temporary, text).and_then(|()| std::fs::rename(&temporary, &path)).at(&path)
    }
}
