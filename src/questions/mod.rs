//! What users ask of a campaign. Each is a few aims for the frontier, and a few grounds for the
//! certifier.

mod all_moves;
pub mod analyse;
mod answer;
mod assurance;
mod audit;
mod bulk;
pub mod compact;
mod cones;
pub mod implied;
mod import;
mod judge;
mod known;
mod listing;
mod mend;
pub mod outline;
pub mod prove;
pub mod recheck;
mod recipe;
mod rejoin;
pub mod responses;
mod search;
mod solve;
mod steps;
mod survey;
mod unknown;
pub mod whole_strategy;
pub mod wording;
mod workshop;

pub use answer::{Answer, Question};
pub use audit::audit;
#[cfg(test)]
pub use cones::build_whole_cone;
pub use import::import;
pub use judge::{Assertion, Ruling, judge, name_a_winner};
pub use known::known;
pub use listing::{ConditionalListing, conditional_p_positions, for_each_p_position};
pub use search::{Stopped, Target, search};
pub use solve::{describe_step, solve, solve_at_price};

#[cfg(test)]
mod tests;
