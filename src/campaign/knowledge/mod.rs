//! What the store and the theorems say, and what follows from that. It knows nothing of time, cost
//! or threads.

pub mod grounds;
pub mod hinges;
pub mod outcomes;

pub use outcomes::Knowledge;
