//! Runs tasks, and keeps its cores full. It knows nothing of why a task is wanted.

pub mod engines;
pub mod interface;
pub mod journals;
pub mod local;
pub mod queue;
#[cfg(test)]
pub mod simulated;

pub use interface::Executor;
