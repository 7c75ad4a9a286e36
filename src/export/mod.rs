//! Lists of P-positions, for other programs to read.

mod distinct;
mod formats;
mod select;

pub use formats::{Format, Kind, ListWriter};
pub use select::Filter;
