//! The executor that hands its tasks to workers.
//!
//! The campaign's thread decides what to send and stores what comes back, in the [`dispatcher`]. A
//! second thread, the [`gateway`], talks to the server, also while the campaign is thinking.

mod backlog;
mod blocks;
mod dispatcher;
mod executor;
mod finite;
mod gateway;
mod inputs;
mod placing;
mod roster;
mod streams;
mod terms;

pub use executor::Coordinator;
pub use terms::Terms;
