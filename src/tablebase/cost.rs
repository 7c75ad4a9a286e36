//! What blocks and cones cost, estimated without counting them. Estimates only order the work.

use super::cone;
use crate::format::segment::{BlockSummary, SegmentSource, rows_of_segment};
use crate::position::Semigroup;
use crate::stop::Stop;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::hash::BuildHasher;

/// A close estimate of a block is the mean of so many rough ones.
const ROUGH_IN_CLOSE: u64 = 32;

/// The halves of one genus that stand for all of a cone's. A few put most cones of hours at a
/// third of their cost, and some at a twentieth, and the search would choose just those. So the
/// sample grows with the root of the seconds, and takes about a thousandth of them or less.
const FEWEST_SAMPLED: usize = 6;
const MOST_SAMPLED: usize = 400;
const SAMPLED_PER_ROOT_SECOND: f64 = 6.0;

/// An exact count goes no further than this, so that it stays small beside the building.
const MOST_BLOCKS_COUNTED: u64 = 300_000;

const STORED_BYTES_PER_SHAPE: u64 = 3;
const STORED_BYTES_PER_BLOCK: u64 = 600;

/// Checking a segment takes this part of the time that building it does.
pub const CHECK_RATIO: f64 = 0.7;

/// Seconds of one core. Every shape has about one move for each gap, and a row of a live block
/// costs by its cells.
pub fn build_seconds(half: &Semigroup, shapes: u64, index: u32) -> f64 {
    let (moves, rows) = (half.genus() as f64 + 1.0, rows_of_segment(index).len() as f64);
    let per_shape = 1.6e-8 * moves + if index == 0 { 0.0 } else { 2e-9 * rows };
    5e-5 + 4e-6 * moves + 2e-7 * rows + per_shape * shapes as f64
}

/// Building a whole cone from nothing, to within a few times. Its count of large blocks goes
/// with about the fourth power of the root's genus.
pub fn guess_cone_seconds(root: &Semigroup, shapes: u64) -> f64 {
    build_seconds(root, shapes, 0) * (root.genus() as f64 / 8.0).powi(4).max(1.0)
}

/// Building a block from where it is through segment `last`. One that is not begun is taken to die
/// in its first segment, as most do.
fn block_seconds(half: &Semigroup, built: &BlockSummary, shapes: u64, last: u32) -> f64 {
    let (first, last) = (built.segments, if built.segments == 0 { 0 } else { last });
    // From some index on, all segments are equally long.
    let alike = first.max(8).min(last);
    let one = |index| build_seconds(half, shapes, index);
    (first..alike).map(one).sum::<f64>() + f64::from(last - alike + 1) * one(last)
}

/// Mostly within a third of the count, in some microseconds.
pub fn rough_shapes(half: &Semigroup) -> u64 {
    sample_shapes(half, FxBuildHasher.hash_one(half))
}

/// Mostly within a twentieth, in a millisecond.
pub fn close_shapes(half: &Semigroup) -> u64 {
    (0..ROUGH_IN_CLOSE)
        .map(|seed| sample_shapes(half, seed) as f64 / ROUGH_IN_CLOSE as f64)
        .sum::<f64>() as u64
}

/// Decides the gaps in ascending order, as the exact count does. But of the ideals so far that leave
/// equally many later gaps free, one drawn at random stands for all.
fn sample_shapes(half: &Semigroup, seed: u64) -> u64 {
    const WINDOW: u32 = u128::BITS;
    // Bit k stands for the number k above the gap at hand.
    let members =
        (0..WINDOW).fold(0u128, |bits, n| bits | u128::from(half.contains(n.into())) << n);
    let (mut gaps_ahead, mut random) = (!members, fastrand::Rng::with_seed(seed));
    // Each is the numbers that an ideal must hold, and how many ideals it stands for.
    let (mut ideals, mut strata) = (vec![(0u128, 1.0)], [(0u128, 0.0); WINDOW as usize + 1]);
    let mut at = 0;
    for gap in half.gaps() {
        for n in at..gap {
            gaps_ahead =
                gaps_ahead >> 1 | u128::from(!half.contains((n + WINDOW).into())) << (WINDOW - 1);
        }
        for (forced, weight) in ideals.drain(..) {
            let forced = forced.checked_shr(gap - at).unwrap_or(0);
            for choice in
                [forced | members].into_iter().chain((forced & 1 == 0).then_some(forced | 1))
            {
                let stratum = &mut strata[(gaps_ahead & !choice).count_ones() as usize];
                stratum.1 += weight;
                let is_drawn = random.f64() * stratum.1 <= weight;
                stratum.0 = std::hint::select_unpredictable(is_drawn, choice, stratum.0);
            }
        }
        let used = &mut strata[..=gaps_ahead.count_ones() as usize];
        ideals.extend(used.iter_mut().map(std::mem::take).filter(|&(_, weight)| weight > 0.0));
        at = gap;
    }
    ideals.iter().map(|(_, weight)| weight).sum::<f64>() as u64
}

/// What a cone still lacks.
#[derive(Clone, Copy, Debug, Default)]
pub struct ConeCost {
    pub blocks: u64,
    pub shapes: u64,
    /// To build, on one core.
    pub seconds: f64,
    /// The walk stopped early, so these are too low.
    pub is_partial: bool,
    /// The halves that the walk looked at.
    pub visits: u32,
}

impl ConeCost {
    pub fn stored_bytes(&self) -> u64 {
        let blocks = self.blocks * STORED_BYTES_PER_BLOCK;
        self.shapes.saturating_mul(STORED_BYTES_PER_SHAPE).saturating_add(blocks)
    }

    fn add(&mut self, copies: f64, shapes: u64, seconds: f64) {
        self.blocks = self.blocks.saturating_add(copies.round() as u64);
        self.shapes = self.shapes.saturating_add((copies * shapes as f64) as u64);
        self.seconds += copies * seconds;
        self.visits += 1;
    }
}

/// The cost of covering segment `index` of the root's block, summed until it passes `most_seconds`
/// or the stop is due.
pub fn estimate_cone(
    source: &dyn SegmentSource,
    root: &Semigroup,
    index: u32,
    most_seconds: f64,
    shapes_of: impl FnMut(&Semigroup) -> u64,
    stop: &Stop,
) -> ConeCost {
    let is_enough = |cost: &ConeCost| cost.seconds > most_seconds || stop.is_due();
    match source.summary(root.generators()) {
        built if built.covers(index) => ConeCost::default(),
        built if built.segments == 0 => sample_new_blocks(source, root, is_enough, shapes_of),
        _ => sum_deeper_rows(source, root, index, is_enough),
    }
}

/// Takes ever wider samples, until one is wide enough for the cost that it shows.
fn sample_new_blocks(
    source: &dyn SegmentSource,
    root: &Semigroup,
    is_enough: impl Fn(&ConeCost) -> bool,
    mut shapes_of: impl FnMut(&Semigroup) -> u64,
) -> ConeCost {
    let (mut width, mut visits) = (FEWEST_SAMPLED, 0);
    loop {
        let cost = sample_levels(source, root, width, &is_enough, &mut shapes_of);
        let wanted = MOST_SAMPLED.min((SAMPLED_PER_ROOT_SECOND * cost.seconds.sqrt()) as usize);
        visits += cost.visits;
        if cost.is_partial || wanted < 2 * width {
            return ConeCost { visits, ..cost };
        }
        width = wanted;
    }
}

/// Goes down a genus at a time, with `width` weighted halves standing for each level. The largest
/// blocks come first, so few levels show that a cone is too dear.
///
/// A half lies directly above one half of the cone for each of its generators that the root lacks,
/// so each of those passes on that fraction of its weight.
fn sample_levels(
    source: &dyn SegmentSource,
    root: &Semigroup,
    width: usize,
    is_enough: impl Fn(&ConeCost) -> bool,
    mut shapes_of: impl FnMut(&Semigroup) -> u64,
) -> ConeCost {
    let (mut cost, mut level) = (ConeCost::default(), vec![(root.clone(), 1.0)]);
    let mut random = fastrand::Rng::with_seed(0);
    while !level.is_empty() {
        let mut next: FxHashMap<Semigroup, f64> = FxHashMap::default();
        for (half, weight) in level {
            let shapes = shapes_of(&half);
            cost.add(weight, shapes, build_seconds(&half, shapes, 0));
            if is_enough(&cost) {
                return ConeCost { is_partial: true, ..cost };
            }
            for larger in half.special_gaps().map(|gap| half.adjoin(gap)) {
                if source.summary(larger.generators()).segments == 0 {
                    let new = larger.generators().iter().filter(|&&n| !root.contains(n.into()));
                    let share = weight / new.count() as f64;
                    *next.entry(larger).or_default() += share;
                }
            }
        }
        level = thin_out(Vec::from_iter(next), width, &mut random);
    }
    cost
}

/// Systematic sampling, which keeps the total weight.
fn thin_out(
    level: Vec<(Semigroup, f64)>,
    width: usize,
    random: &mut fastrand::Rng,
) -> Vec<(Semigroup, f64)> {
    if level.len() <= width {
        return level;
    }
    let stride = level.iter().map(|(_, weight)| weight).sum::<f64>() / width as f64;
    let mut passed = random.f64();
    let draw = |(half, weight): (Semigroup, f64)| {
        passed += weight / stride;
        let draws = passed.floor();
        passed -= draws;
        (draws > 0.0).then_some((half, draws * stride))
    };
    level.into_iter().filter_map(draw).collect()
}

/// Few blocks of a cone outlive their first segment, so all of those are visited.
fn sum_deeper_rows(
    source: &dyn SegmentSource,
    root: &Semigroup,
    index: u32,
    is_enough: impl Fn(&ConeCost) -> bool,
) -> ConeCost {
    let (mut cost, mut stack) = (ConeCost::default(), vec![root.clone()]);
    let mut seen = FxHashSet::default();
    while let Some(half) = stack.pop() {
        let built = source.summary(half.generators());
        let shapes = built.shapes.into();
        cost.add(1.0, shapes, block_seconds(&half, &built, shapes, index));
        if is_enough(&cost) {
            return ConeCost { is_partial: true, ..cost };
        }
        let children = half.gaps().map(|gap| half.adjoin(gap));
        let lacking = children.filter(|child| !source.summary(child.generators()).covers(index));
        stack.extend(lacking.filter(|child| seen.insert(child.clone())));
    }
    cost
}

/// The blocks of a cone that are not begun, counted exactly until `is_due` says to stop.
pub fn count_cone(
    source: &dyn SegmentSource,
    root: &Semigroup,
    is_due: impl Fn() -> bool,
) -> ConeCost {
    let mut cost = ConeCost::default();
    for half in cone::halves(root, |half| source.summary(half.generators()).segments == 0) {
        if cost.blocks >= MOST_BLOCKS_COUNTED || (cost.blocks > 0 && is_due()) {
            return ConeCost { is_partial: true, ..cost };
        }
        let shapes = cone::count_shapes(&half);
        cost.add(1.0, shapes, build_seconds(&half, shapes, 0));
    }
    cost
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::Result;
    use crate::format::segment::Segment;
    use crate::store::Store;

    fn half(generators: &[u32]) -> Semigroup {
        Semigroup::generated_by(generators.iter().copied()).unwrap()
    }

    #[test]
    fn shapes_are_estimated_closely() {
        for generators in [&[1][..], &[2, 301], &[4, 5, 11], &[8, 13], &[8, 19, 36], &[12, 16, 19]]
        {
            let half = half(generators);
            let exact = cone::count_shapes(&half);
            for (estimate, factor) in [(rough_shapes(&half), 1.6), (close_shapes(&half), 1.1)] {
                let ratio = estimate as f64 / exact as f64;
                assert!((1.0 / factor..=factor).contains(&ratio), "{generators:?}: {ratio}");
            }
        }
    }

    #[test]
    fn a_cone_is_guessed_from_its_root_to_within_a_few_times() {
        let empty = Store::open_scratch(None, None).unwrap();
        for generators in [&[8, 10, 17][..], &[8, 13], &[8, 19, 36], &[9, 15, 16], &[9, 11]] {
            let root = half(generators);
            let exact = count_cone(&empty, &root, || false);
            let ratio = guess_cone_seconds(&root, cone::count_shapes(&root)) / exact.seconds;
            assert!((0.3..3.0).contains(&ratio), "{generators:?}: {ratio}");
        }
    }

    /// It has the whole cones of these halves.
    struct Cones(Vec<Semigroup>);

    impl SegmentSource for Cones {
        fn summary(&self, generators: &[u32]) -> BlockSummary {
            let own = half(generators);
            let holds =
                |root: &Semigroup| root.generators().iter().all(|&n| own.contains(n.into()));
            BlockSummary { segments: self.0.iter().any(holds).into(), ..BlockSummary::default() }
        }

        fn segment(&self, _: &[u32], _: u32) -> Result<Segment> {
            unreachable!("an estimate reads no segment")
        }
    }

    #[test]
    fn what_a_dear_cone_still_lacks_is_estimated_closely() {
        let built =
            Cones([[8, 22, 51], [8, 21, 35], [9, 21, 22], [12, 15, 25]].map(|it| half(&it)).into());
        for generators in [[8, 26, 47], [9, 24, 29], [12, 15, 29], [12, 15, 28]] {
            let root = half(&generators);
            let lacking = cone::halves(&root, |it| built.summary(it.generators()).segments == 0);
            let whole: f64 = lacking.map(|it| build_seconds(&it, rough_shapes(&it), 0)).sum();
            let estimate =
                estimate_cone(&built, &root, 0, f64::MAX, rough_shapes, &Stop::default());
            let ratio = estimate.seconds / whole;
            assert!((0.7..1.4).contains(&ratio), "{generators:?}: {ratio}");
        }
    }

    #[test]
    fn a_cone_is_estimated_from_a_few_of_its_halves() {
        let empty = Store::open_scratch(None, None).unwrap();
        for generators in [&[8, 10, 17][..], &[8, 13], &[9, 11], &[9, 15, 16]] {
            let exact = count_cone(&empty, &half(generators), || false);
            let estimate = estimate_cone(
                &empty,
                &half(generators),
                0,
                f64::INFINITY,
                rough_shapes,
                &Stop::default(),
            );
            let ratio = estimate.seconds / exact.seconds;
            assert!((0.6..1.6).contains(&ratio), "{generators:?}: {ratio}");
            assert!(u64::from(estimate.visits) < exact.blocks && !estimate.is_partial);
        }
        let too_dear =
            estimate_cone(&empty, &half(&[8, 13]), 0, 0.001, rough_shapes, &Stop::default());
        assert!(too_dear.is_partial && too_dear.visits == 1);
    }
}
