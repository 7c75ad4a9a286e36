//! How a run uses its cluster.

use std::path::PathBuf;
use std::time::Duration;

#[derive(Clone, Debug)]
pub struct ClusterTerms {
    /// A worker that is silent for this long loses its tasks.
    pub lease: Duration,
    /// After this long with no server, the run stops with an error.
    pub longest_outage: Duration,
    /// The most bytes in the server's cache.
    pub server_cache: u64,
    /// Whether pieces are checked during the run. Only then does the coordinator note who made each.
    pub checks_as_it_goes: bool,
    /// The store's directory, which gets the overview.
    pub store: PathBuf,
    /// What the coordinator may use to check claims, and as much again to settle a dispute between two workers.
    pub memory: u64,
}
