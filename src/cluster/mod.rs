//! Runs a campaign's tasks on other machines, through a NATS JetStream server.
//!
//! The coordinator's store is the truth. All that the server holds can be made again from it, so
//! any process may die at any time. docs/cluster.md is the guide.

#[cfg(feature = "cluster")]
mod connect;
#[cfg(feature = "cluster")]
mod coordinator;
#[cfg(feature = "cluster")]
mod frames;
#[cfg(feature = "cluster")]
mod link;
#[cfg(feature = "cluster")]
mod protocol;
#[cfg(feature = "cluster")]
mod window;
#[cfg(feature = "cluster")]
mod worker;

// Any build can show how a cluster run went.
pub mod overview;

#[cfg(feature = "cluster")]
pub use connect::{Access, Secret};
#[cfg(feature = "cluster")]
pub use coordinator::{ClusterTerms, Coordinator};
#[cfg(feature = "cluster")]
pub use worker::{WorkerOptions, serve};
