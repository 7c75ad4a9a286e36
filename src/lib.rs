//! An engine for Sylver coinage, Conway's game of naming numbers that are not sums of earlier ones.
//!
//! [`solve`] answers one question about a [`Position`]. A [`Solver`] answers many, keeps what it has
//! worked out, and can use the store of a campaign. [`verify`] checks a proof file. Long searches belong to
//! the `sylver` command.
//!
//! ```
//! use sylver::{Options, Outcome, Position, Solver};
//!
//! let options = Options::default();
//! let mut solver = Solver::new(&options)?;
//! let answer = solver.solve(&Position::new(&[4, 10])?, &options)?;
//! assert_eq!((answer.outcome, answer.winning_moves), (Some(Outcome::N), vec![6]));
//! # Ok::<(), sylver::Error>(())
//! ```
//!
//! The default feature `cluster` adds only to the command. Without it, NATS and TLS are not compiled.
// The campaign has parts that only a cluster calls.
#![cfg_attr(not(feature = "cluster"), allow(dead_code))]

mod budget;
mod campaign;
mod cli;
mod cluster;
mod engines;
mod export;
#[cfg(fuzzing)]
pub mod fuzzing;
mod games;
mod input;
mod library;
mod output;
mod position;
mod proof;
mod questions;
mod report;
mod store;
#[cfg(test)]
mod testing;
mod units;

use sylver_base::{disk, error, pool, spill, stop};
use sylver_checker::{format, table, verify};

pub use campaign::knowledge::bounds::Bound;
pub use campaign::knowledge::conditional::{Assumption, Conditional, ConditionalOutcome};
#[doc(hidden)]
pub use cli::{run_command_line, run_command_line_with};
pub use error::{Error, Result};
pub use export::Filter;
pub use library::{Cancel, Event, Explanation, Options, Solver, solve, verify};
pub use position::{Outcome, Position};
pub use questions::Answer;
