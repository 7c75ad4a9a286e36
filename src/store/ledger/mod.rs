//! The ledger: what each piece says, its gains and its mark, and the claims with their grounds. It
//! is small, and is kept for good. It also notes where the cache has each piece's bulk, if anywhere.

pub mod block;
pub mod catalogue;
pub mod digests;
pub mod entry;
pub mod log;
pub mod manifest;
