//! How a run uses its cluster.

use crate::campaign::Settings;

use std::path::PathBuf;
use std::time::Duration;

/// A task that has failed this often is given up until the next run.
pub const MOST_ATTEMPTS: usize = 3;

#[derive(Clone, Debug)]
pub struct Terms {
    /// A worker that is silent for this long loses its tasks.
    pub lease: Duration,
    /// The most bytes in the server's cache.
    pub server_cache: u64,
    pub settings: Settings,
    /// The store's directory, which gets the overview.
    pub store: PathBuf,
    /// What the coordinator may use to check claims, and to settle a dispute between two workers.
    pub memory: u64,
}
