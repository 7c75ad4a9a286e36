//! Reads files as people and spreadsheets save them.

mod cells;
mod table;
mod text;

pub use text::{name_of, read_text};

use crate::error::{Error, Result};
use crate::position::Position;
use std::path::Path;

/// Each position of a list or table with its 1-based line number, or that line's error.
///
/// A line's error names neither the file nor the line. A file without rows gives an empty list.
pub fn read_positions(path: &Path) -> Result<Vec<(usize, Result<Position>)>> {
    table::positions(&read_text(path)?)
        .map_err(|cause| Error::Input(format!("{}: {cause}", name_of(path).display())))
}

#[cfg(test)]
mod tests;
