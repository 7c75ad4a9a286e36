//! Proof files: the checker's reader and writer, and the choice of what goes into one.

mod members;
mod select;

pub use members::NeededMembers;
pub use select::{Selection, all_segments, needed_segments, totals_of};
pub use sylver_checker::proof::*;

#[cfg(test)]
mod tests;
