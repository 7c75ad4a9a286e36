//! Runs a campaign's tasks on other machines, through a NATS JetStream server.
//!
//! The coordinator's store is the truth. All that the server holds can be made again from it, so
//! any process may die at any time. docs/cluster.md is the guide.

mod connect;
mod coordinator;
mod frames;
mod link;
mod memory;
pub mod overview;
mod protocol;
mod window;
mod worker;

pub use connect::{Access, Secret};
pub use coordinator::{Coordinator, Terms};
pub use worker::{WorkerOptions, serve};
