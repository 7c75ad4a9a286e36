//! What users ask of a campaign. Each command is a few aims for the frontier, and a few grounds for
//! the certifier.

pub mod analyse;
pub mod audit;
pub mod compact;
pub mod cones;
pub mod judge;
pub mod known;
pub mod mend;
pub mod prove;
pub mod recheck;
mod rejoin;
pub mod responses;
pub mod search;
pub mod solve;
mod steps;
mod survey;
pub mod wording;
