//! The executor that hands its tasks to workers.
//!
//! The campaign's thread decides what to send and stores what comes back, in the [`executor`]. A
//! second thread, the [`gateway`], talks to the server, also while the campaign is thinking.

mod executor;
mod gateway;
mod holdings;
mod inputs;
mod referee;
mod roster;
mod scheduler;
#[cfg(test)]
mod simulation;
mod streams;
mod terms;

pub use executor::Coordinator;
pub use terms::ClusterTerms;
