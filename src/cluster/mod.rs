//! Runs a campaign's tasks on other machines, through a NATS JetStream server.
//!
//! The coordinator's store is the truth. All that the server holds can be made again from it, so
//! any process may die at any time. docs/cluster.md is the guide.

mod blobs;
mod coordinator;
mod frames;
mod link;
pub mod overview;
mod protocol;
mod worker;

pub use coordinator::{Coordinator, Terms};
pub use link::{Access, Secret};
pub use worker::{Posting, serve};

/// A worker keeps this part of its memory for segments as they arrive.
fn cache_share(memory: u64) -> u64 {
    memory / 8
}

/// The pool of a worker's engines. The coordinator works out from this what a worker can take.
fn pool_size(memory: u64) -> u64 {
    crate::budget::usable(memory - cache_share(memory))
}
