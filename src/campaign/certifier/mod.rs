//! The only code that marks a piece verified, or voids it. It has the checker's jobs run, and knows
//! nothing of the engines.

pub mod checks;
mod claims;
pub mod merge;
mod seal;
pub mod statements;
pub mod voiding;

pub use checks::{Certifier, Vigilance};
pub use claims::FiniteSearches;
