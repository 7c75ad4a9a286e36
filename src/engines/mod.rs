//! The engines, each of which builds, looks up and prices its own pieces.
//!
//! This file is all that the planner, the certifier, mending, proofs and the cluster know of blocks:
//! what a segment is called, what it needs, and what it costs.

pub mod cone;
mod cpu;
pub mod estimates;
pub mod finite;
pub mod gcd2;
pub mod gcd3;
mod shapes;
#[cfg(test)]
pub mod testing;

use crate::error::{Error, Result};
use crate::format::lines::MAX_SHAPES;
use crate::format::name::{Engine, SegmentName};
use crate::format::segment::{Segment, SegmentSource, Tail};
use crate::pool::Pool;
use crate::position::{Position, Semigroup};
use crate::stop::Stop;
use estimates::{ConeCost, Inventory};
use rustc_hash::FxHashSet;
use std::ops::Range;
use std::sync::Arc;

/// A core of multiplicity m has a block of 2^(m − 1) shapes in its cone, and ranks have 32 bits.
pub const MAX_MULTIPLICITY: u32 = 32;
pub const MAX_FROBENIUS: u64 = 4095;

/// Refuses a core beyond the limits, whatever the budget.
pub fn accepts(engine: Engine, core: &Semigroup) -> Result<()> {
    let (what, value, limit) = if core.multiplicity() > MAX_MULTIPLICITY {
        ("multiplicity", core.multiplicity().into(), MAX_MULTIPLICITY.into())
    } else if core.frobenius() > MAX_FROBENIUS {
        ("Frobenius number", core.frobenius(), MAX_FROBENIUS)
    } else if engine == Engine::Gcd3 && cone::fewest_shapes(core) > MAX_SHAPES.into() {
        return Err(gcd3::too_many_shapes());
    } else {
        return Ok(());
    };
    let part = match engine {
        Engine::Gcd2 => "half",
        Engine::Gcd3 => "third",
    };
    Err(Error::TooLarge(format!(
        "its {part} has {what} {value}, and the tablebase's limit is {limit}"
    )))
}

/// The cores that the moves which keep the gcd lead to. A block rests on their blocks.
pub fn children(core: &Semigroup) -> impl Iterator<Item = Semigroup> + '_ {
    core.gaps().map(|gap| core.adjoin(gap))
}

/// Builds segments of every kind, for many threads at once.
pub struct Builder {
    gcd2: gcd2::Tablebase,
    pool: Arc<Pool>,
}

impl Builder {
    pub fn new(pool: &Arc<Pool>) -> Self {
        Builder { gcd2: gcd2::Tablebase::new(pool), pool: pool.clone() }
    }

    /// `source` must have all that the segment [needs](SegmentId::needs).
    pub fn build(
        &self,
        source: &dyn SegmentSource,
        id: &SegmentId,
        stop: &Stop,
    ) -> Result<Segment> {
        match id.engine {
            Engine::Gcd2 => self.gcd2.build(source, &id.core, id.index, stop),
            Engine::Gcd3 => gcd3::build(source, &id.core, id.index, &self.pool, stop),
        }
    }
}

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

    /// The first segment of a position's own block, if an engine takes its gcd and its core can be tabulated.
    pub fn first_of(position: &Position) -> Option<Self> {
        let engine = Engine::for_gcd(position.gcd())?;
        Some(SegmentId { engine, core: position.reduced()?, index: 0 })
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
        let earlier = match self.engine {
            Engine::Gcd2 => gcd2::earlier_segments_read(&self.core, self.index),
            Engine::Gcd3 => gcd3::earlier_segments_read(&self.core, self.index),
        };
        let children = children(&self.core).map(|core| SegmentId {
            engine: self.engine,
            core,
            index: self.index,
        });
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
        match tail {
            Tail::Periodic { preperiod, .. } if self.index >= segments => {
                self.engine.segment_of_row(preperiod)..segments
            }
            Tail::Dead { .. } if self.index >= segments => 0..0,
            Tail::Open | Tail::Dead { .. } | Tail::Periodic { .. } => self.index..self.index + 1,
        }
    }

    /// `Error::TooLarge` if a block with so many shapes is beyond its engine's limit.
    pub fn accepts_shapes(&self, shapes: u64) -> Result<()> {
        let is_beyond = self.engine == Engine::Gcd3 && shapes > MAX_SHAPES.into();
        if is_beyond { Err(gcd3::too_many_shapes()) } else { Ok(()) }
    }

    /// An estimate for one core, if its block has so many shapes.
    pub fn build_seconds(&self, shapes: u64) -> f64 {
        match self.engine {
            Engine::Gcd2 => gcd2::cost::build_seconds(&self.core, shapes, self.index),
            Engine::Gcd3 => gcd3::cost::build_seconds(&self.core, shapes, self.index),
        }
    }

    /// Checking it takes this part of the time that building it does.
    pub fn check_ratio(&self) -> f64 {
        match self.engine {
            Engine::Gcd2 => gcd2::cost::CHECK_RATIO,
            Engine::Gcd3 => gcd3::cost::CHECK_RATIO,
        }
    }

    /// The pool that building it takes, if its block has so many shapes.
    pub fn memory_needed(&self, shapes: u64) -> u64 {
        match self.engine {
            Engine::Gcd2 => gcd2::Tablebase::memory_needed(&self.core, shapes, self.index),
            Engine::Gcd3 => gcd3::cost::memory_needed(&self.core, shapes, self.index),
        }
    }

    /// What it takes to make it readable, summed until that passes `most_seconds` or the stop is due.
    pub fn estimate_cone(
        &self,
        inventory: Inventory<'_>,
        most_seconds: f64,
        shapes_of: impl FnMut(&Semigroup) -> u64,
        stop: &Stop,
    ) -> ConeCost {
        let estimate = match self.engine {
            Engine::Gcd2 => gcd2::cost::estimate_cone,
            Engine::Gcd3 => gcd3::cost::estimate_cone,
        };
        estimate(inventory, &self.core, self.index, most_seconds, shapes_of, stop)
    }

    /// The seconds that it takes from an empty store, to within a few times, from its own block's shapes.
    pub fn guess_cone_seconds(&self, shapes: u64) -> f64 {
        match self.engine {
            Engine::Gcd2 => gcd2::cost::guess_cone_seconds(&self.core, shapes),
            Engine::Gcd3 => gcd3::cost::guess_cone_seconds(&self.core, shapes, self.index),
        }
    }

    /// [`SegmentId::cone_bytes`] to within a few times, from its own block's shapes.
    pub fn guess_cone_bytes(&self, shapes: u64) -> f64 {
        match self.engine {
            Engine::Gcd2 => gcd2::cost::guess_cone_bytes(&self.core, shapes),
            Engine::Gcd3 => gcd3::cost::guess_cone_bytes(&self.core, shapes, self.index),
        }
    }

    /// What the cache must hold at one time to reach it, apart from [`ConeCost::deep_bytes`].
    pub fn cone_bytes(
        &self,
        inventory: Inventory<'_>,
        shapes_of: impl FnMut(&Semigroup) -> u64,
    ) -> f64 {
        match self.engine {
            Engine::Gcd2 => gcd2::cost::whole_cone_bytes(&self.core, shapes_of),
            Engine::Gcd3 => gcd3::cost::cone_bytes(inventory, &self.core, self.index, shapes_of),
        }
    }
}

/// Follows the needs of `roots` down, and returns each segment that it meets once, after all that it
/// needs. `stored_for` says which segments a need stands for, or none to go no further there.
pub fn with_all_needs<E>(
    roots: impl IntoIterator<Item = SegmentId>,
    mut stored_for: impl FnMut(&SegmentId) -> Result<Vec<u32>, E>,
) -> Result<Vec<SegmentId>, E> {
    enum WalkStep {
        Need(SegmentId),
        Enter(SegmentId),
        Leave(SegmentId),
    }
    let (mut seen, mut ordered) = (FxHashSet::default(), vec![]);
    for root in roots {
        let mut stack = vec![WalkStep::Need(root)];
        while let Some(visit) = stack.pop() {
            match visit {
                WalkStep::Need(need) => {
                    stack.extend(
                        stored_for(&need)?.into_iter().map(|it| WalkStep::Enter(need.at(it))),
                    );
                }
                WalkStep::Enter(segment) if seen.insert(segment.name()) => {
                    let needs = segment.needs();
                    stack.push(WalkStep::Leave(segment));
                    stack.extend(needs.into_iter().map(WalkStep::Need));
                }
                WalkStep::Enter(_) => {}
                WalkStep::Leave(segment) => ordered.push(segment),
            }
        }
    }
    Ok(ordered)
}
