//! The cache: the cells of segments, the journal's batches, and the tables over those. All of it can
//! be made again, and goes when the disk budget needs the room.

pub mod eviction;
pub mod holds;
pub mod packs;
pub mod space;
pub mod tables;
