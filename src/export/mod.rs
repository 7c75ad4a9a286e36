//! Lists of verified results.
