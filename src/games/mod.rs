//! Nim-values, the census, play, and the two companion games.

pub mod census;
mod gaps;
pub mod grundy;
pub mod matrix;
pub mod nim;
pub mod play;
