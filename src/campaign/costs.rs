//! Estimates of work, in seconds of one core. They only order the work, and never decide anything.

use super::plan::Kind;
use crate::format::segment::{SegmentSource, rows_of_segment};
use crate::position::{Position, Semigroup};
use crate::stop::Stop;
use crate::store::Store;
use crate::tablebase::cone;
use rayon::ThreadPool;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

/// Counting goes no further than this, so that it stays quick and small beside the building.
const MOST_BLOCKS_COUNTED: u64 = 300_000;

/// The halves counted between two looks at the limits, and the fewest that are worth other threads.
const HALVES_PER_THREAD: usize = 16;
const FEWEST_SHARED: usize = 8;

const STORED_BYTES_PER_SHAPE: u64 = 3;
const STORED_BYTES_PER_BLOCK: u64 = 600;

/// What a cone still lacks.
#[derive(Clone, Copy, Debug, Default)]
pub struct ConeCost {
    pub blocks: u64,
    pub shapes: u64,
    pub seconds: f64,
    /// Counting stopped early, so these are lower bounds.
    pub is_partial: bool,
}

impl ConeCost {
    pub fn stored_bytes(&self) -> u64 {
        let blocks = self.blocks * STORED_BYTES_PER_BLOCK;
        self.shapes.saturating_mul(STORED_BYTES_PER_SHAPE).saturating_add(blocks)
    }
}

/// Remembers the shape counts of blocks that are not built yet.
pub struct Costs {
    shapes: FxHashMap<Vec<u32>, u64>,
    /// Whether what is built is checked too.
    with_checks: bool,
}

impl Costs {
    pub fn new(with_checks: bool) -> Self {
        Costs { shapes: FxHashMap::default(), with_checks }
    }

    pub fn shapes(&mut self, store: &Store, half: &Semigroup) -> u64 {
        self.known_shapes(store, half).unwrap_or_else(|| {
            let shapes = cone::count_shapes(half);
            self.remember(half, shapes);
            shapes
        })
    }

    pub(super) fn known_shapes(&self, store: &Store, half: &Semigroup) -> Option<u64> {
        let stored = || Some(store.summary(half.generators()).shapes.into()).filter(|&n| n > 0);
        self.shapes.get(half.generators()).copied().or_else(stored)
    }

    fn remember(&mut self, half: &Semigroup, shapes: u64) {
        if self.shapes.len() as u64 > MOST_BLOCKS_COUNTED {
            self.shapes.clear();
        }
        self.shapes.insert(half.generators().to_vec(), shapes);
    }

    /// Building segments `first..=last` of one block, and checking them if that is done too.
    pub fn block_seconds(&self, half: &Semigroup, shapes: u64, first: u32, last: u32) -> f64 {
        let kinds = [Kind::Build, Kind::Check].into_iter().take(1 + usize::from(self.with_checks));
        let one =
            |index| kinds.clone().map(|k| segment_seconds(k, half, shapes, index)).sum::<f64>();
        // From some index on, all segments are equally long.
        let alike = first.max(8).min(last);
        (first..alike).map(one).sum::<f64>() + f64::from(last - alike + 1) * one(last)
    }

    /// The cost of covering segment `index` of the half's block, counted until it passes
    /// `most_seconds` or `stop` falls due. A block not built yet is taken to die early, as most do.
    ///
    /// It goes down a genus at a time. The largest blocks then come first, so few need counting to
    /// show that a cone is too dear.
    pub fn cone(
        &mut self,
        (store, pool): (&Store, &ThreadPool),
        (root, index): (&Semigroup, u32),
        most_seconds: f64,
        stop: &Stop,
    ) -> ConeCost {
        let mut cost = ConeCost::default();
        let is_lacking = |half: &Semigroup| !store.summary(half.generators()).covers(index);
        let mut level = Vec::from_iter(is_lacking(root).then(|| root.clone()));
        while !level.is_empty() {
            let (mut next, mut seen) = (vec![], FxHashSet::default());
            for halves in level.chunks(HALVES_PER_THREAD * pool.current_num_threads()) {
                if cost.seconds > most_seconds
                    || cost.blocks >= MOST_BLOCKS_COUNTED
                    || (cost.blocks > 0 && stop.is_due())
                {
                    return ConeCost { is_partial: true, ..cost };
                }
                let look = |half: &Semigroup| {
                    let shapes = self.known_shapes(store, half);
                    let larger = half.special_gaps().map(|gap| half.adjoin(gap));
                    let shapes = shapes.unwrap_or_else(|| cone::count_shapes(half));
                    (shapes, Vec::from_iter(larger.filter(is_lacking)))
                };
                let looks: Vec<(u64, Vec<Semigroup>)> = if halves.len() < FEWEST_SHARED {
                    halves.iter().map(look).collect()
                } else {
                    pool.install(|| halves.par_iter().map(look).collect())
                };
                for (half, (shapes, larger)) in halves.iter().zip(looks) {
                    let built = store.summary(half.generators()).segments;
                    if built == 0 {
                        self.remember(half, shapes);
                    }
                    let last = if built == 0 { 0 } else { index };
                    cost.blocks += 1;
                    cost.shapes = cost.shapes.saturating_add(shapes);
                    cost.seconds += self.block_seconds(half, shapes, built, last);
                    next.extend(
                        larger.into_iter().filter(|h| seen.insert(h.generators().to_vec())),
                    );
                }
            }
            level = next;
        }
        cost
    }
}

/// Every shape has about one move for each gap, and a row of a live block costs by its cells.
pub fn segment_seconds(kind: Kind, half: &Semigroup, shapes: u64, index: u32) -> f64 {
    let (moves, rows) = (half.genus() as f64 + 1.0, rows_of_segment(index).len() as f64);
    let per_shape = 1.6e-8 * moves + if index == 0 { 0.0 } else { 2e-9 * rows };
    let build = 5e-5 + 4e-6 * moves + 2e-7 * rows + per_shape * shapes as f64;
    match kind {
        Kind::Build => build,
        Kind::Check => 0.7 * build,
    }
}

/// A first guess at searching a finite position. The positions that contain it fill part of the
/// box below its Kunz coordinates, and the search visits a part of those.
pub fn finite_seconds(position: &Position) -> f64 {
    let Some(semigroup) = position.reduced() else { return f64::MAX };
    let log_box: f64 = semigroup.kunz().map(|count| (count as f64 + 1.0).ln()).sum();
    2e-5 + 2e-9 * semigroup.genus() as f64 * (0.55 * log_box).min(200.0).exp()
}
