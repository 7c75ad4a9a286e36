//! The record formats, and the rules by which records are accepted or rejected. A verified result rests on
//! this code. docs/refereeing.md is a guide to it.
//!
//! The checker is a crate of its own so that it cannot call an engine, and so that it is compiled with
//! overflow checks, which the engines are not. Only `sylver` uses it, and its interface may change at any
//! time.

pub mod format;
pub mod proof;
pub mod table;
pub mod verify;

use sylver_base::{disk, error, mapped, pool, spill, stop, threads, units};
