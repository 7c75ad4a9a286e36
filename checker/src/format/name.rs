//! The names of segments, which are the same in every store.

use super::{lines, segment};
use crate::error::Error;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// An engine that builds blocks in segments. A block has a *row* for each move that is coprime to the gcd.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    rkyv::Archive,
    rkyv::Serialize,
    rkyv::Deserialize,
)]
pub enum Engine {
    Gcd2,
    Gcd3,
}

impl Engine {
    pub const ALL: [Engine; 2] = [Engine::Gcd2, Engine::Gcd3];

    /// The gcd of the positions whose blocks it builds.
    pub fn gcd(self) -> u32 {
        match self {
            Engine::Gcd2 => 2,
            Engine::Gcd3 => 3,
        }
    }

    pub fn for_gcd(gcd: u32) -> Option<Self> {
        Self::ALL.into_iter().find(|engine| engine.gcd() == gcd)
    }

    /// The version of the check of this engine's segments. A store's mark that a segment is verified counts
    /// only if it has this version.
    pub fn checker_version(self) -> u32 {
        match self {
            Engine::Gcd2 | Engine::Gcd3 => 1,
        }
    }

    pub fn rows_of_segment(self, index: u32) -> Range<u32> {
        match self {
            Engine::Gcd2 => segment::rows_of_segment(index),
            Engine::Gcd3 => lines::rows_of_segment(index),
        }
    }

    pub fn segment_of_row(self, row: u32) -> u32 {
        match self {
            Engine::Gcd2 => segment::segment_of_row(row),
            Engine::Gcd3 => lines::segment_of_row(row),
        }
    }

    /// The move that a row decides. For gcd 3 the rows of the multiples of 3 are empty.
    pub fn move_of_row(self, row: u32) -> u32 {
        match self {
            Engine::Gcd2 => row.saturating_mul(2).saturating_add(1),
            Engine::Gcd3 => row,
        }
    }

    /// The row of the last move up to `n` that has one.
    pub fn row_of_move(self, n: u32) -> u32 {
        match self {
            Engine::Gcd2 => n.saturating_sub(1) / 2,
            Engine::Gcd3 => n,
        }
    }

    /// The first segment by which every coprime move up to `n` is decided.
    pub fn segment_of_move(self, n: u32) -> u32 {
        self.segment_of_row(self.row_of_move(n))
    }

    /// The number up to which a block's first `segments` segments decide every coprime move.
    pub fn last_move(self, segments: u32) -> u32 {
        self.move_of_row(self.rows_of_segment(segments).start).saturating_sub(1)
    }
}

/// Identifies a segment: its block, by engine and core, and its index in that block.
#[derive(
    Clone,
    Debug,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    rkyv::Archive,
    rkyv::Serialize,
    rkyv::Deserialize,
)]
pub struct SegmentName {
    pub engine: Engine,
    /// The minimal generators of the block's position divided by its gcd. For gcd 2 this is called the
    /// *half*.
    pub core: Vec<u32>,
    pub index: u32,
}

impl SegmentName {
    pub fn new(engine: Engine, core: &[u32], index: u32) -> Self {
        SegmentName { engine, core: core.to_vec(), index }
    }

    pub fn of_half(half: &[u32], index: u32) -> Self {
        Self::new(Engine::Gcd2, half, index)
    }

    /// The error for reading this segment's cells when a store no longer has them.
    pub fn evicted(self) -> Error {
        Error::Evicted { gcd: self.engine.gcd(), core: self.core, index: self.index }
    }
}
