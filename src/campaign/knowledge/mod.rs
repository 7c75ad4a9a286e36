//! What the store and the theorems say, and what follows from that. It knows nothing of time, cost
//! or threads.

pub mod assuming;
mod blocks;
pub mod bounds;
pub mod cases;
pub mod conditional;
pub mod grounds;
pub mod hinges;
pub mod lookup;
pub mod outcomes;
pub mod prospects;

pub use outcomes::Knowledge;

#[cfg(test)]
mod tests;
