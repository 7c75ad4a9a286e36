//! What blocks and cones cost, estimated without counting them. Estimates only order the work.

use crate::engines::cone;
use crate::engines::estimates::{ConeCost, Inventory, Stock};
use crate::format::segment::rows_of_segment;
use crate::position::Semigroup;
use crate::stop::Stop;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

/// A cone's cost is estimated from a sample of its halves of each genus, whose size lies between these
/// bounds. A small sample puts most cones that take hours at a third of their cost, and some at a
/// twentieth, and the search would choose just those. So the sample grows with the square root of the
/// estimated seconds, and takes about a thousandth of that time or less.
const FEWEST_SAMPLED: usize = 6;
const MOST_SAMPLED: usize = 400;
const SAMPLED_PER_ROOT_SECOND: f64 = 6.0;

/// An exact count stops after this many blocks, so that it stays cheap compared with building them.
const MOST_BLOCKS_COUNTED: u64 = 300_000;

/// The bytes that a block's first segment takes in the cache: so many for each shape, and a fixed part.
const STORED_BYTES_PER_SHAPE: f64 = 2.0;
const STORED_BYTES_PER_BLOCK: f64 = 200.0;

/// How many halves of each genus are sampled when only a cone's size in bytes is wanted.
const SAMPLED_FOR_SIZE: usize = 12;

/// The time to check a segment, as a fraction of the time to build it.
pub const CHECK_RATIO: f64 = 0.7;

/// Estimates the seconds that one processor core takes to build segment `index` of the half's block. Every
/// shape has about one move for each gap, and later segments also pay for each of their cells.
pub fn build_seconds(half: &Semigroup, shapes: u64, index: u32) -> f64 {
    let (moves, rows) = (half.genus() as f64 + 1.0, rows_of_segment(index).len() as f64);
    let per_shape = 1.6e-8 * moves + if index == 0 { 0.0 } else { 2e-9 * rows };
    5e-5 + 4e-6 * moves + 2e-7 * rows + per_shape * shapes as f64
}

/// Estimates the seconds to build a whole cone from nothing, to within a factor of a few. The count of its
/// large blocks grows with about the fourth power of the root's genus.
pub fn guess_cone_seconds(root: &Semigroup, shapes: u64) -> f64 {
    build_seconds(root, shapes, 0) * (root.genus() as f64 / 8.0).powi(4).max(1.0)
}

/// Estimates the bytes of a whole cone's first segments, to within a factor of a few.
pub fn guess_cone_bytes(root: &Semigroup, shapes: u64) -> f64 {
    first_segment_bytes(shapes) * (root.genus() as f64 / 8.0).powi(4).max(1.0)
}

fn first_segment_bytes(shapes: u64) -> f64 {
    STORED_BYTES_PER_BLOCK + STORED_BYTES_PER_SHAPE * shapes as f64
}

/// Estimates the seconds to build the segments of one block that have these `indexes`.
fn segments_seconds(half: &Semigroup, shapes: u64, indexes: Range<u32>) -> f64 {
    // From some index on, all segments are equally long.
    let alike = indexes.start.max(8).min(indexes.end);
    let one = |index| build_seconds(half, shapes, index);
    (indexes.start..alike).map(one).sum::<f64>() + f64::from(indexes.end - alike) * one(alike)
}

impl ConeCost {
    /// Adds the cost of the first segment of `copies` blocks like this one. That segment is not readable,
    /// so if `stock` knows the block it was evicted, and counts as rebuilding.
    fn add_first_segment(&mut self, copies: f64, half: &Semigroup, shapes: u64, stock: Stock) {
        let seconds = copies * build_seconds(half, shapes, 0);
        if stock.segments > 0 {
            self.rebuilding_seconds += seconds;
        } else {
            self.blocks = self.blocks.saturating_add(copies.round() as u64);
            self.shapes = self.shapes.saturating_add((copies * shapes as f64) as u64);
            self.seconds += seconds;
        }
        self.bytes += copies * first_segment_bytes(shapes);
        self.visits += 1;
    }
}

/// The cost of making segment `index` of the root's block readable, summed until it passes
/// `most_seconds` or the stop is due. A block that is not begun is taken to die in its first segment,
/// as most do.
pub fn estimate_cone(
    inventory: Inventory<'_>,
    root: &Semigroup,
    index: u32,
    most_seconds: f64,
    shapes_of: impl FnMut(&Semigroup) -> u64,
    stop: &Stop,
) -> ConeCost {
    let is_enough = |cost: &ConeCost| cost.all_seconds() > most_seconds || stop.is_due();
    let stock = inventory(root);
    if stock.segments == 0 || stock.covers(index) && stock.lacks_first() {
        let mut cost = sample_first_segments(inventory, root, is_enough, shapes_of);
        let later = 1..stock.segments.min(index.saturating_add(1)).max(1);
        cost.rebuilding_seconds += segments_seconds(root, stock.shapes.into(), later);
        return cost;
    }
    let (mut cost, highest_evicted) = sum_deeper_rows(inventory, root, index, is_enough);
    cost.deep_bytes = if stock.first_is_evicted { 0.0 } else { cost.bytes };
    if let Some(half) =
        highest_evicted.filter(|half| !cost.is_partial && inventory(half).lacks_first())
    {
        let first = sample_first_segments(inventory, &half, is_enough, shapes_of);
        cost.rebuilding_seconds += first.all_seconds();
        (cost.is_partial, cost.visits) = (first.is_partial, cost.visits + first.visits);
    }
    cost
}

/// Estimates the bytes that the first segments of a whole cone take in the cache, from a small sample.
pub fn whole_cone_bytes(root: &Semigroup, shapes_of: impl FnMut(&Semigroup) -> u64) -> f64 {
    sample_levels(&|_| Stock::default(), root, SAMPLED_FOR_SIZE, |_| false, shapes_of).bytes
}

/// Takes ever wider samples, until one is wide enough for the cost that it shows.
fn sample_first_segments(
    inventory: Inventory<'_>,
    root: &Semigroup,
    is_enough: impl Fn(&ConeCost) -> bool,
    mut shapes_of: impl FnMut(&Semigroup) -> u64,
) -> ConeCost {
    let (mut width, mut visits) = (FEWEST_SAMPLED, 0);
    loop {
        let cost = sample_levels(inventory, root, width, &is_enough, &mut shapes_of);
        let wanted =
            MOST_SAMPLED.min((SAMPLED_PER_ROOT_SECOND * cost.all_seconds().sqrt()) as usize);
        visits += cost.visits;
        if cost.is_partial || wanted < 2 * width {
            return ConeCost { visits, ..cost };
        }
        width = wanted;
    }
}

/// Estimates the cost of the first segments that a cone lacks. It goes down a genus at a time, with `width`
/// weighted halves standing for each level. The largest blocks come first, so a few levels are enough to
/// show that a cone is too costly.
///
/// A half is reached from one half of the level before for each of its generators that the root lacks. So
/// each of those halves passes on its weight divided by that count.
fn sample_levels(
    inventory: Inventory<'_>,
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
            let stock = inventory(&half);
            let shapes = if stock.segments > 0 { stock.shapes.into() } else { shapes_of(&half) };
            cost.add_first_segment(weight, &half, shapes, stock);
            if is_enough(&cost) {
                return ConeCost { is_partial: true, ..cost };
            }
            for larger in half.special_gaps().map(|gap| half.adjoin(gap)) {
                if inventory(&larger).lacks_first() {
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

/// Reduces a level of halves and their weights to about `width` by systematic sampling, which keeps the
/// total weight.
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

/// Sums the cost of extending the blocks of a cone to segment `index`. Few blocks outlive their first
/// segment, so all that do are visited. The cost's bytes are for all their rows, old and new.
///
/// Also returns the first half visited whose last segment is evicted, so that its rows must be built again.
fn sum_deeper_rows(
    inventory: Inventory<'_>,
    root: &Semigroup,
    index: u32,
    is_enough: impl Fn(&ConeCost) -> bool,
) -> (ConeCost, Option<Semigroup>) {
    let (mut cost, mut highest_evicted) = (ConeCost::default(), None);
    let mut stack = Vec::from_iter((!inventory(root).covers(index)).then(|| root.clone()));
    let mut seen = FxHashSet::default();
    while let Some(half) = stack.pop() {
        let stock = inventory(&half);
        let (shapes, last) = (u64::from(stock.shapes), stock.segments.saturating_sub(1));
        (cost.blocks, cost.shapes, cost.visits) =
            (cost.blocks + 1, cost.shapes + shapes, cost.visits + 1);
        cost.seconds += segments_seconds(&half, shapes, stock.segments..index.saturating_add(1));
        let bytes_per_row = f64::from(stock.last_bytes) / rows_of_segment(last).len().max(1) as f64;
        cost.bytes += bytes_per_row * f64::from(rows_of_segment(index).end);
        if stock.last_is_evicted {
            cost.rebuilding_seconds += segments_seconds(&half, shapes, 1..stock.segments);
            highest_evicted.get_or_insert(half.clone());
        }
        if is_enough(&cost) {
            return (ConeCost { is_partial: true, ..cost }, highest_evicted);
        }
        let lacking =
            crate::engines::children(&half).filter(|child| !inventory(child).covers(index));
        stack.extend(lacking.filter(|child| seen.insert(child.clone())));
    }
    (cost, highest_evicted)
}

/// Counts the cost of a cone's unreadable first segments block by block, until `is_due` says to stop.
pub fn count_cone(
    inventory: Inventory<'_>,
    root: &Semigroup,
    is_due: impl Fn() -> bool,
) -> ConeCost {
    let mut cost = ConeCost::default();
    for half in cone::cores(root, |half| inventory(half).lacks_first()) {
        if u64::from(cost.visits) >= MOST_BLOCKS_COUNTED || (cost.visits > 0 && is_due()) {
            return ConeCost { is_partial: true, ..cost };
        }
        let stock = inventory(&half);
        let shapes =
            if stock.segments > 0 { stock.shapes.into() } else { cone::count_shapes(&half) };
        cost.add_first_segment(1.0, &half, shapes, stock);
    }
    cost
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engines::estimates::rough_shapes;

    /// An inventory that has the first segments of the whole cones of `roots`, and nothing else.
    fn stock_in_cones(roots: &[Semigroup], half: &Semigroup) -> Stock {
        let holds = |root: &Semigroup| root.generators().iter().all(|&n| half.contains(n.into()));
        Stock { segments: roots.iter().any(holds).into(), ..Stock::default() }
    }

    fn half(generators: &[u32]) -> Semigroup {
        Semigroup::generated_by(generators.iter().copied()).unwrap()
    }

    #[test]
    fn a_cone_is_guessed_from_its_root_to_within_a_few_times() {
        let empty = |_: &Semigroup| Stock::default();
        for generators in [&[8, 10, 17][..], &[8, 13], &[8, 19, 36], &[9, 15, 16], &[9, 11]] {
            let root = half(generators);
            let exact = count_cone(&empty, &root, || false);
            let ratio = guess_cone_seconds(&root, cone::count_shapes(&root)) / exact.seconds;
            assert!((0.3..3.0).contains(&ratio), "{generators:?}: {ratio}");
        }
    }

    #[test]
    fn what_a_dear_cone_still_lacks_is_estimated_closely() {
        let roots = [[8, 22, 51], [8, 21, 35], [9, 21, 22], [12, 15, 25]].map(|it| half(&it));
        let built = |it: &Semigroup| stock_in_cones(&roots, it);
        for generators in [[8, 26, 47], [9, 24, 29], [12, 15, 29], [12, 15, 28]] {
            let root = half(&generators);
            let lacking = cone::cores(&root, |it| built(it).segments == 0);
            let whole: f64 = lacking.map(|it| build_seconds(&it, rough_shapes(&it), 0)).sum();
            let estimate =
                estimate_cone(&built, &root, 0, f64::MAX, rough_shapes, &Stop::default());
            let ratio = estimate.seconds / whole;
            assert!((0.7..1.4).contains(&ratio), "{generators:?}: {ratio}");
        }
    }

    #[test]
    fn a_cone_is_estimated_from_a_few_of_its_halves() {
        let empty = |_: &Semigroup| Stock::default();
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
