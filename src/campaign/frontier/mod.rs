//! Chooses the next task by what it is likely to yield. docs/choosing-work.md has the policy.
//!
//! It knows nothing of how or where a task runs, and its only clock is the executor's count of
//! core-seconds. It never states an outcome: it points to where one follows, and the knowledge
//! derives that for itself.

mod agenda;
mod agendas;
mod appraiser;
mod case_hunt;
pub mod checkpoint;
pub mod chooser;
pub mod citations;
mod conditional_ways;
pub mod costs;
mod gcd2_ways;
pub mod goals;
mod leads;
mod leaves;
mod move_ways;
mod moves;
pub mod odds;
mod open_bets;
mod outlook;
mod pace;
mod pursuit;
mod short_ways;
mod state;
mod walk;
mod ways;

pub use chooser::{Aim, Frontier};
pub use outlook::withdraw_spent_ways;
pub use state::{News, Next};

#[cfg(test)]
mod tests;
