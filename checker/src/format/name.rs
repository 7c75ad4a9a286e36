//! The names of segments, which are the same in every store.

use crate::error::Error;
use serde::{Deserialize, Serialize};

/// An engine that builds blocks in segments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Engine {
    Gcd2,
}

impl Engine {
    /// The gcd of the positions whose blocks it builds.
    pub fn gcd(self) -> u32 {
        match self {
            Engine::Gcd2 => 2,
        }
    }

    pub fn for_gcd(gcd: u32) -> Option<Self> {
        [Engine::Gcd2].into_iter().find(|engine| engine.gcd() == gcd)
    }

    /// The version of the check of its segments. Marks by any other version do not count.
    pub fn checker_version(self) -> u32 {
        match self {
            Engine::Gcd2 => 1,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SegmentName {
    pub engine: Engine,
    /// The minimal generators of the block's position over its gcd. For gcd 2 that is its half.
    pub core: Vec<u32>,
    pub index: u32,
}

impl SegmentName {
    pub fn of_half(half: &[u32], index: u32) -> Self {
        SegmentName { engine: Engine::Gcd2, core: half.to_vec(), index }
    }

    /// The error for reading this segment's cells when a store no longer has them.
    pub fn evicted(self) -> Error {
        Error::Evicted { gcd: self.engine.gcd(), core: self.core, index: self.index }
    }
}
