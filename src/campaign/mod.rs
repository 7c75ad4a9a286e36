//! Decides what to compute, has it computed and checked, and draws the conclusions.
//!
//! A [`Campaign`] owns five parts, none of which sees it: the [`knowledge`] in the store, the
//! [`frontier`] that chooses tasks, an [`executor`] that runs them, the [`certifier`], and the
//! [`housekeeper`] of the disk. [`main_loop`] joins them.

mod announcer;
pub mod certifier;
pub mod executor;
pub mod frontier;
pub mod gains;
mod housekeeper;
pub mod knowledge;
mod main_loop;
mod observer;
pub mod planner;
pub mod run_record;
pub mod scope;
mod settings;
pub mod status;
pub mod task;

pub use announcer::WhenToTell;
pub use frontier::{checkpoint, citations, odds};
pub use main_loop::Campaign;
pub use observer::{Observer, Silent};
pub use settings::{Bounds, Settings};
