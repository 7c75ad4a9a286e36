//! All the code that a verified result rests on. docs/verification.md is its guide.
//!
//! It is a crate of its own so that it cannot reach an engine, and so that it is compiled with
//! overflow checks where the engines are not. Only `sylver` uses it, and it may change at any time.

pub mod disk;
pub mod error;
pub mod format;
pub mod pool;
pub mod proof;
pub mod spill;
pub mod stop;
pub mod table;
pub mod threads;
pub mod units;
pub mod verify;
