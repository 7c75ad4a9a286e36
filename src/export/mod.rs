//! Lists of P-positions, for other programs to read.

mod formats;

pub use formats::{Format, Kind, ListWriter};
