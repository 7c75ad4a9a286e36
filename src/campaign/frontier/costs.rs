//! What work will cost, and whether the limits, the bounds and the budgets allow it.

use crate::campaign::settings::Bounds;
use crate::campaign::task::{BlockMemory, SegmentJob, Stage};
use crate::engines::estimates::{Stock, close_shapes, rough_shapes};
use crate::engines::{SegmentId, accepts, cone};
use crate::error::{Error, Result};
use crate::format::name::{Engine, SegmentName};
use crate::format::segment::{BlockSummary, SegmentSource};
use crate::position::Semigroup;
use crate::stop::Stop;
use crate::store::Store;
use crate::units::{show_count, show_size};
use rustc_hash::FxHashMap;

/// Estimates are dropped beyond this many, as all can be made again.
const MOST_KEPT: usize = 200_000;

/// The sum of a cone's cost goes on to this many times the limit asked about, so that it still serves when
/// the limit rises.
const OVERSHOOT: f64 = 4.0;

/// A cone that was too dear is summed again once the building done in this run has grown by this factor.
const STALE_GROWTH: f64 = 1.5;

/// The measured pace starts as if this many seconds of work had matched their estimates exactly, so that
/// the first few tasks cannot swing it.
const PACE_SECONDS: f64 = 2.0;

/// What it costs the campaign's thread to look at one half of a cone, and to count its shapes.
const SECONDS_PER_HALF: f64 = 8e-6;
const SECONDS_PER_ROUGH_COUNT: f64 = 3e-5;
const SECONDS_PER_CLOSE_COUNT: f64 = 1e-3;

/// A second of rebuilding is priced as this many. It gains nothing new, and what it puts into the
/// cache pushes out other blocks, which may have to be rebuilt in turn.
const REBUILDING_MARKUP: f64 = 2.0;

/// A cone whose size is guessed at less than this part of the room is taken to fit, with no sample.
const SURELY_FITS: f64 = 0.2;

/// What the store has of a block.
pub fn stock(store: &Store, engine: Engine, core: &Semigroup) -> Stock {
    let catalogue = store.catalogue();
    let Some(block) = catalogue.block(engine, core.generators()) else {
        return Stock::default();
    };
    let (found, last) = (block.found, block.found.segments.saturating_sub(1));
    Stock {
        segments: found.segments,
        shapes: found.shapes,
        has_ended: found.tail.ends_block(),
        first_is_evicted: block.is_evicted(0),
        last_is_evicted: block.is_evicted(last),
        last_bytes: block.segment(last).map_or(0, |segment| segment.facts.bytes),
    }
}

#[derive(Clone, Copy)]
struct Estimate {
    seconds: f64,
    /// The part of `seconds` that is for rebuilding evicted blocks, before `REBUILDING_MARKUP` is applied.
    rebuilding_seconds: f64,
    /// What the rows after the first segments will take in the cache.
    deep_bytes: f64,
    is_partial: bool,
    built_seconds: f64,
}

/// The seconds that all segments so far were estimated at, and the seconds that they really took.
#[derive(Default)]
struct MeasuredPace {
    estimated_seconds: f64,
    real_seconds: f64,
}

#[derive(Default)]
pub struct Costs {
    /// Whether what is built is checked too.
    with_checks: bool,
    shapes: FxHashMap<Vec<u32>, u64>,
    close_shapes: FxHashMap<Vec<u32>, u64>,
    cones: FxHashMap<SegmentName, Estimate>,
    /// The bytes that each segment's cone takes in the cache, not counting `Estimate::deep_bytes`.
    cone_bytes: FxHashMap<SegmentName, f64>,
    /// The sum of the estimated seconds of all the segments built in this run.
    built_seconds: f64,
    pace: MeasuredPace,
    /// The seconds that estimating has taken, itself an estimate.
    pub effort: f64,
}

impl Costs {
    pub fn new(with_checks: bool) -> Self {
        Costs { with_checks, ..Costs::default() }
    }

    /// The time of some work together with its check, if there is one. The engine gives the `check_ratio`.
    pub fn with_checks(&self, build_seconds: f64, check_ratio: f64) -> f64 {
        build_seconds * if self.with_checks { 1.0 + check_ratio } else { 1.0 }
    }

    /// Learns from a segment that was built or checked.
    pub fn record(
        &mut self,
        SegmentJob { stage, segment }: &SegmentJob,
        estimate: f64,
        seconds: f64,
    ) {
        self.pace.estimated_seconds += estimate;
        self.pace.real_seconds += seconds;
        self.built_seconds +=
            if *stage == Stage::Build { self.on_this_machine(segment, estimate) } else { 0.0 };
    }

    /// Converts an estimate of building time to this machine's pace, and adds the time for checks if they are on.
    fn on_this_machine(&self, segment: &SegmentId, build_seconds: f64) -> f64 {
        self.with_checks(build_seconds, segment.check_ratio())
            * (self.pace.real_seconds + PACE_SECONDS)
            / (self.pace.estimated_seconds + PACE_SECONDS)
    }

    /// A rough estimate of the number of shapes in the block of this half.
    pub fn shapes(&mut self, half: &Semigroup) -> u64 {
        if let Some(&shapes) = self.shapes.get(half.generators()) {
            return shapes;
        }
        if self.shapes.len() >= MOST_KEPT {
            self.shapes.clear();
        }
        self.effort += SECONDS_PER_ROUGH_COUNT;
        *self.shapes.entry(half.generators().to_vec()).or_insert(rough_shapes(half))
    }

    /// An estimate of the shapes in a segment's block. It is a close one only where the number decides
    /// whether the block is allowed, or fits the memory.
    pub fn shapes_to_admit(&mut self, segment: &SegmentId, memory: BlockMemory) -> u64 {
        let (core, shapes) = (&segment.core, self.shapes(&segment.core));
        let load = segment.at(0).memory_needed(shapes) as f64 / memory.pool as f64;
        let is_near_limit = segment.accepts_shapes(shapes / 2).is_ok()
            && segment.accepts_shapes(shapes.saturating_mul(2)).is_err();
        if !(0.3..3.0).contains(&load) && !is_near_limit {
            return shapes;
        }
        *self.close_shapes.entry(core.generators().to_vec()).or_insert_with(|| {
            self.effort += SECONDS_PER_CLOSE_COUNT;
            close_shapes(core)
        })
    }

    /// The seconds for the cone of a block that is not begun, with no sample unless one is at hand.
    pub fn guess_cone(&mut self, segment: &SegmentId) -> f64 {
        let shapes = self.shapes(&segment.core);
        let guess = self.on_this_machine(segment, segment.guess_cone_seconds(shapes));
        match self.cones.get(&segment.name()) {
            Some(sample) if sample.is_partial => guess.max(sample.seconds),
            Some(sample) => sample.seconds,
            None => guess,
        }
    }

    /// The seconds that covering a segment takes. Above `most`, it may be only a lower bound.
    pub fn cone(&mut self, store: &Store, segment: &SegmentId, most: f64, stop: &Stop) -> f64 {
        let (key, (engine, core)) = (segment.name(), segment.block());
        let still_holds = |known: &&Estimate| match known.seconds > most {
            true => self.built_seconds <= STALE_GROWTH * known.built_seconds + known.seconds / 4.0,
            false => {
                !known.is_partial && self.built_seconds <= known.built_seconds + known.seconds / 8.0
            }
        };
        if let Some(known) = self.cones.get(&key).filter(still_holds) {
            return known.seconds;
        }
        // Most candidates are far too dear, which their own block shows with no counting.
        if store.summary(engine, core).segments == 0 {
            let least = segment.at(0).build_seconds(cone::fewest_shapes(&segment.core));
            if self.on_this_machine(segment, least) > most {
                return self.on_this_machine(segment, least);
            }
        }
        let far_enough = OVERSHOOT * most / self.on_this_machine(segment, 1.0);
        let inventory = |core: &_| stock(store, engine, core);
        let cone = segment.estimate_cone(&inventory, far_enough, |core| self.shapes(core), stop);
        let rebuilding_seconds = self.on_this_machine(segment, cone.rebuilding_seconds)
            / self.with_checks(1.0, segment.check_ratio());
        let seconds =
            self.on_this_machine(segment, cone.seconds) + REBUILDING_MARKUP * rebuilding_seconds;
        let (built_seconds, is_partial, deep_bytes) =
            (self.built_seconds, cone.is_partial, cone.deep_bytes);
        self.effort += SECONDS_PER_HALF * f64::from(cone.visits);
        if self.cones.len() >= MOST_KEPT {
            self.cones.clear();
        }
        self.cones.insert(
            key,
            Estimate { seconds, rebuilding_seconds, deep_bytes, is_partial, built_seconds },
        );
        seconds
    }

    /// The seconds of rebuilding in the latest estimate for covering a segment.
    pub fn rebuilding_seconds(&self, segment: &SegmentId) -> f64 {
        self.cones.get(&segment.name()).map_or(0.0, |it| it.rebuilding_seconds)
    }

    /// `Error::Disk` if what a segment's cone needs at one time does not fit a cache with so much `room`.
    /// It would then push out the very blocks that it is about to read.
    pub fn admit_to_disk(&mut self, store: &Store, segment: &SegmentId, room: u64) -> Result<()> {
        let (key, inventory) = (segment.name(), |core: &_| stock(store, segment.engine, core));
        let deep_bytes = self.cones.get(&key).map_or(0.0, |it| it.deep_bytes);
        let guess = segment.guess_cone_bytes(self.shapes(&segment.core));
        let bytes = match self.cone_bytes.get(&key) {
            Some(&bytes) => bytes,
            None if guess < SURELY_FITS * room as f64 => guess,
            None => {
                let bytes = segment.cone_bytes(&inventory, |it| {
                    self.effort += SECONDS_PER_HALF;
                    Some(inventory(it).shapes.into())
                        .filter(|&known| known > 0)
                        .unwrap_or_else(|| self.shapes(it))
                });
                if self.cone_bytes.len() >= MOST_KEPT {
                    self.cone_bytes.clear();
                }
                *self.cone_bytes.entry(key).or_insert(bytes)
            }
        };
        if bytes + deep_bytes <= room as f64 {
            return Ok(());
        }
        Err(Error::Disk(format!(
            "its cone would need --disk of about {}",
            show_size(budget_for(store, bytes + deep_bytes, room))
        )))
    }
}

/// The `--disk` under which a cache that has `room` now would hold so many bytes.
pub fn budget_for(store: &Store, bytes: f64, room: u64) -> u64 {
    let beside_cache = store.disk().limit_for_bulk().saturating_sub(room).min(store.disk().used());
    ((bytes + beside_cache as f64) * 16.0 / 15.0) as u64
}

/// The segment to aim for next in a block that is not deep enough: twice its horizon.
pub fn next_depth(built: &BlockSummary, bounds: Bounds) -> u32 {
    let doubled =
        built.engine.segment_of_move(built.engine.last_move(built.segments).saturating_mul(2));
    doubled.min(bounds.last_segment(built.engine)).max(built.segments)
}

/// `Error::TooLarge` if a limit or the budget rules out covering this segment. `shapes` is asked
/// only of a block that is not begun.
pub fn admit(
    store: &Store,
    segment: &SegmentId,
    bounds: Bounds,
    memory: BlockMemory,
    shapes: impl FnOnce() -> u64,
) -> Result<()> {
    let (engine, core) = segment.block();
    accepts(engine, &segment.core)?;
    let built = store.summary(engine, core);
    if built.covers(segment.index) {
        return Ok(());
    }
    if segment.index > bounds.last_segment(engine) {
        let rows = engine.rows_of_segment(bounds.last_segment(engine)).end;
        return Err(Error::TooLarge(format!(
            "it needs more than {} rows",
            show_count(rows.into())
        )));
    }
    let shapes = if built.segments > 0 { built.shapes.into() } else { shapes() };
    segment.accepts_shapes(shapes)?;
    let needed = segment.memory_needed(shapes);
    if needed > memory.pool {
        if needed == u64::MAX {
            return Err(Error::TooLarge("its block has too many shapes for any --memory".into()));
        }
        let whole_budget = needed as f64 * memory.budget as f64 / memory.pool.max(1) as f64;
        return Err(Error::TooLarge(format!(
            "its block has some {} shapes, and would need --memory of about {}",
            show_count(shapes),
            show_size(whole_budget as u64)
        )));
    }
    Ok(())
}
