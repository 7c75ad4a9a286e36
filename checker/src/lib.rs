//! The formats and the rules that a verdict rests on. docs/verification.md is its guide.
//!
//! It is a crate of its own so that it cannot reach an engine, and so that it is compiled with
//! overflow checks where the engines are not. Only `sylver` uses it, and it may change at any time.

pub mod format;
pub mod proof;
pub mod table;
pub mod verify;

use sylver_base::{disk, error, mapped, pool, spill, stop, threads, units};
