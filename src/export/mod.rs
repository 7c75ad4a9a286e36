//! Lists of P-positions and tables of results, for papers and other programs.

pub mod conditional;
mod delimited;
mod distinct;
mod formats;
pub mod grid;
mod latex;
mod select;

pub use delimited::Delimited;
pub use formats::{Format, ListWriter};
pub use select::Filter;
