//! The plumbing that the engines, the store and the checker all use: errors, the budgets of memory
//! and disk, maps of files, and time limits. Nothing here knows the game.
//!
//! Only `sylver` and its checker use it, and it may change at any time.

pub mod disk;
pub mod error;
pub mod mapped;
pub mod pool;
pub mod spill;
pub mod stop;
pub mod threads;
pub mod units;
