//! An engine for Sylver coinage.

mod budget;
mod campaign;
mod cli;
mod error;
mod export;
mod finite;
mod format;
mod games;
mod input;
mod position;
mod proof;
mod stop;
mod store;
mod tablebase;
#[cfg(test)]
mod testing;
mod units;
mod verify;

#[doc(hidden)]
pub use cli::run_command_line;
pub use error::{Error, Result};
pub use position::{Outcome, Position};
