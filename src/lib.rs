//! An engine for Sylver coinage, Conway's game of naming numbers that are not sums of earlier ones.
//!
//! [`solve`] decides a [`Position`]. Long searches, stores and proofs belong to the `sylver`
//! command, whose `--json` output is the interface for programs.

mod budget;
mod campaign;
mod cli;
mod cluster;
mod export;
mod finite;
#[cfg(fuzzing)]
pub mod fuzzing;
mod games;
mod input;
mod position;
mod proof;
mod report;
mod solver;
mod store;
mod tablebase;
#[cfg(test)]
mod testing;
mod units;

use sylver_checker::{disk, error, format, pool, spill, stop, table, verify};

pub use campaign::Answer;
#[doc(hidden)]
pub use cli::run_command_line;
pub use error::{Error, Result};
pub use position::{Outcome, Position};
pub use solver::{Options, solve};
