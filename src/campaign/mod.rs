//! Decides what to compute, has it computed and checked, and draws the conclusions.
//!
//! A [`Session`] owns a store. Goals are positions to decide; exploring one lists jobs; a job's
//! blocks become a plan of tasks; an [`Executor`] runs them. docs/search.md has the policy.

mod admission;
mod audit;
pub mod checkpoint;
mod cones;
pub mod costs;
pub mod executor;
mod explore;
mod goal;
mod knowledge;
mod local;
mod observer;
mod openings;
pub mod plan;
pub mod responses;
pub mod schedule;
mod search;
mod session;
mod solve;
pub mod status;
pub mod verification;

pub use cones::DEFAULT_ROWS;
pub use observer::{Observer, Silent};
pub use search::{Stopped, Target};
pub use session::{Session, Settings, Shares};
pub use solve::{Answer, Question, explain};

#[cfg(test)]
mod tests;
