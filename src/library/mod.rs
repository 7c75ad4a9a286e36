//! The public library: a solver that lives long, and the two calls that need none.

mod messages;
mod options;
mod results;
mod solver;
mod verifying;

pub use options::{Cancel, Options};
pub use results::{Event, Explanation};
pub use solver::{Solver, solve};
pub use verifying::verify;
