//! Reads files as people and spreadsheets save them.

mod cells;
mod claims;
mod columns;
mod nested;
mod rows;
mod table;
mod text;

pub use claims::Claimed;
pub use rows::read_positions;
pub use table::InputRow;
pub use text::{name_of, read_text};

#[cfg(any(test, fuzzing))]
pub use {
    rows::{Arrival, read_positions_from},
    text::Text,
};

#[cfg(test)]
mod tests;
