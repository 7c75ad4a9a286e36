//! Decides what to compute, has it computed and checked, and draws the conclusions.
//!
//! A [`Campaign`] owns four parts, none of which sees it: the [`knowledge`] in the store, the
//! [`frontier`] that chooses tasks, an [`executor`] that runs them, and the [`certifier`].
//! [`main_loop`] joins them, and [`commands`] is what users ask of it.

mod announcer;
mod certifier;
mod commands;
pub mod executor;
mod frontier;
pub mod knowledge;
mod main_loop;
mod observer;
mod planner;
pub mod run_record;
pub mod scope;
mod settings;
pub mod status;
pub mod task;

pub use commands::audit::{audit, import};
pub use commands::compact::compact;
pub use commands::judge::{Assertion, Ruling, judge, name_a_winner};
pub use commands::known::known;
pub use commands::search::{Stopped, Target, search};
pub use commands::solve::{Answer, Question, describe_step, solve, solve_at_price};
pub use commands::{analyse, prove, recheck, responses, wording};
#[cfg(test)]
pub use commands::{audit::follow, cones::build_whole_cone};
pub use frontier::{checkpoint, odds};
pub use main_loop::Campaign;
pub use observer::{Observer, Silent};
pub use settings::{Bounds, DEFAULT_ROWS, Settings};

#[cfg(test)]
mod tests;
