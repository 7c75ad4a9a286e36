//! What the store and the theorems say, and what follows from that. It knows nothing of time, cost
//! or threads.

pub mod cases;
pub mod grounds;
pub mod hinges;
pub mod lookup;
pub mod outcomes;
pub mod prospects;

pub use outcomes::Knowledge;
