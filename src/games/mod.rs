//! Nim-values, the census and the companion games.
