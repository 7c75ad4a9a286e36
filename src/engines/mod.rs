//! The engines, each of which builds, looks up and prices its own pieces.
//!
//! This file is all that the planner, the certifier, mending, proofs and the cluster know of blocks:
//! what a segment is called, what it needs, and what it costs.

pub mod finite;
pub mod gcd2;

use crate::format::name::{Engine, SegmentName};
use crate::format::segment::Tail;
use crate::position::{Position, Semigroup};
use rustc_hash::FxHashSet;
use std::ops::Range;

/// A segment's name, with its block's core ready to compute with.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SegmentId {
    pub engine: Engine,
    /// The block's position over its gcd. For gcd 2 that is its half.
    pub core: Semigroup,
    pub index: u32,
}

impl SegmentId {
    pub fn of_half(half: Semigroup, index: u32) -> Self {
        SegmentId { engine: Engine::Gcd2, core: half, index }
    }

    /// `None` unless `core` is the list of a semigroup's minimal generators.
    pub fn new(engine: Engine, core: &[u32], index: u32) -> Option<Self> {
        let semigroup = Semigroup::generated_by(core.iter().copied());
        Some(SegmentId { engine, core: semigroup.filter(|it| it.generators() == core)?, index })
    }

    pub fn named(name: &SegmentName) -> Option<Self> {
        Self::new(name.engine, &name.core, name.index)
    }

    pub fn name(&self) -> SegmentName {
        SegmentName {
            engine: self.engine,
            core: self.core.generators().to_vec(),
            index: self.index,
        }
    }

    /// The engine and the core, by which a store finds the block.
    pub fn block(&self) -> (Engine, &[u32]) {
        (self.engine, self.core.generators())
    }

    /// The position whose block it is in.
    pub fn position(&self) -> Position {
        Position::scaled(&self.core, self.engine.gcd())
    }

    /// Another segment of the same block.
    pub fn at(&self, index: u32) -> Self {
        SegmentId { index, ..self.clone() }
    }

    /// The segments whose rows it takes to build or check this one. Each must be readable, and for a
    /// check also verified. A block that has ended earlier has those rows in [`SegmentId::holders`].
    pub fn needs(&self) -> Vec<SegmentId> {
        let (children, earlier) = match self.engine {
            Engine::Gcd2 => {
                (gcd2::children(&self.core), gcd2::earlier_segments_read(&self.core, self.index))
            }
        };
        let children =
            children.map(|core| SegmentId { engine: self.engine, core, index: self.index });
        children.chain(earlier.map(|index| self.at(index))).collect()
    }

    /// Whether the segment with this name is this one, or needs it through any chain of others.
    pub fn is_ground_of(&self, name: &SegmentName) -> bool {
        name.engine == self.engine
            && name.index >= self.index
            && name.core.iter().all(|&n| self.core.contains(n.into()))
    }

    /// The stored segments that give this one's rows, in a block that covers them with so many
    /// `segments` and this `tail`.
    pub fn holders(&self, segments: u32, tail: Tail) -> Range<u32> {
        match self.engine {
            Engine::Gcd2 => gcd2::segments_holding(self.index, segments, tail),
        }
    }

    /// A quick estimate of its block's count of shapes.
    pub fn rough_shapes(&self) -> u64 {
        match self.engine {
            Engine::Gcd2 => gcd2::cost::rough_shapes(&self.core),
        }
    }

    /// An estimate for one core, if its block has so many shapes.
    pub fn build_seconds(&self, shapes: u64) -> f64 {
        match self.engine {
            Engine::Gcd2 => gcd2::cost::build_seconds(&self.core, shapes, self.index),
        }
    }

    /// An estimate for one core, if its block has so many shapes.
    pub fn check_seconds(&self, shapes: u64) -> f64 {
        match self.engine {
            Engine::Gcd2 => gcd2::cost::CHECK_RATIO * self.build_seconds(shapes),
        }
    }

    /// The pool that building it takes, if its block has so many shapes.
    pub fn memory_needed(&self, shapes: u64) -> u64 {
        match self.engine {
            Engine::Gcd2 => gcd2::Tablebase::memory_needed(&self.core, shapes, self.index),
        }
    }
}

/// Follows the needs of `roots` down, and returns each segment that it meets once, after all that it
/// needs. `stored_for` says which segments a need stands for, or none to go no further there.
pub fn with_all_needs<E>(
    roots: impl IntoIterator<Item = SegmentId>,
    mut stored_for: impl FnMut(&SegmentId) -> Result<Vec<u32>, E>,
) -> Result<Vec<SegmentId>, E> {
    enum Visit {
        Need(SegmentId),
        Enter(SegmentId),
        Leave(SegmentId),
    }
    let (mut seen, mut ordered) = (FxHashSet::default(), vec![]);
    for root in roots {
        let mut stack = vec![Visit::Need(root)];
        while let Some(visit) = stack.pop() {
            match visit {
                Visit::Need(need) => {
                    stack
                        .extend(stored_for(&need)?.into_iter().map(|it| Visit::Enter(need.at(it))));
                }
                Visit::Enter(segment) if seen.insert(segment.name()) => {
                    let needs = segment.needs();
                    stack.push(Visit::Leave(segment));
                    stack.extend(needs.into_iter().map(Visit::Need));
                }
                Visit::Enter(_) => {}
                Visit::Leave(segment) => ordered.push(segment),
            }
        }
    }
    Ok(ordered)
}
