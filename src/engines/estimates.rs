//! What the estimates of both tablebases start from, and what they give. Estimates only order the work.

use crate::position::Semigroup;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;

/// How many rough estimates are averaged to make a close one.
const ROUGH_IN_CLOSE: u64 = 32;

/// Estimates the number of shapes in some microseconds, mostly to within a third.
pub fn rough_shapes(half: &Semigroup) -> u64 {
    sample_shapes(half, FxBuildHasher.hash_one(half))
}

/// Estimates the number of shapes in about a millisecond, mostly to within a twentieth.
pub fn close_shapes(half: &Semigroup) -> u64 {
    (0..ROUGH_IN_CLOSE)
        .map(|seed| sample_shapes(half, seed) as f64 / ROUGH_IN_CLOSE as f64)
        .sum::<f64>() as u64
}

/// Estimates the number of shapes by deciding the gaps in ascending order, as the exact count does. But of
/// the ideals so far that leave equally many later gaps free, one drawn at random stands for all.
fn sample_shapes(half: &Semigroup, seed: u64) -> u64 {
    const WINDOW: u32 = u128::BITS;
    // In these bitsets, bit k stands for the current gap plus k.
    let members =
        (0..WINDOW).fold(0u128, |bits, n| bits | u128::from(half.contains(n.into())) << n);
    let (mut gaps_ahead, mut random) = (!members, fastrand::Rng::with_seed(seed));
    // Each pair holds the numbers that an ideal must contain, and how many ideals it stands for.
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

/// What a store has of one block, as far as costs depend on it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stock {
    /// How many segments are known. The other fields mean nothing without any.
    pub segments: u32,
    pub shapes: u32,
    /// The block is dead or periodic, and so has no more segments.
    pub has_ended: bool,
    pub first_is_evicted: bool,
    pub last_is_evicted: bool,
    /// The bytes that the last segment takes in the cache.
    pub last_bytes: u32,
}

impl Stock {
    pub fn covers(self, index: u32) -> bool {
        self.has_ended || index < self.segments
    }

    pub fn lacks_first(self) -> bool {
        self.segments == 0 || self.first_is_evicted
    }
}

/// Gives the stock of each core's block.
pub type Inventory<'a> = &'a dyn Fn(&Semigroup) -> Stock;

/// The estimated cost of building what a cone still lacks.
#[derive(Clone, Copy, Debug, Default)]
pub struct ConeCost {
    /// How many blocks must be built or extended, not counting those that are only built again.
    pub blocks: u64,
    /// The total number of shapes in those blocks.
    pub shapes: u64,
    /// The seconds that one processor core takes to build or extend those blocks.
    pub seconds: f64,
    /// The seconds to rebuild the evicted blocks that they need.
    pub rebuilding_seconds: f64,
    /// The bytes that the results take in the cache.
    pub bytes: f64,
    /// The bytes that the later rows of blocks already begun take in the cache, if all those rows must stay
    /// there.
    pub deep_bytes: f64,
    /// Whether the walk over the cone stopped early, in which case the other figures are too low.
    pub is_partial: bool,
    /// How many blocks the walk looked at.
    pub visits: u32,
}

impl ConeCost {
    /// Adds the cost of another cone, which must have no block in common with those counted so far.
    pub fn add(&mut self, other: &ConeCost) {
        (self.blocks, self.shapes) =
            (self.blocks.saturating_add(other.blocks), self.shapes.saturating_add(other.shapes));
        self.seconds += other.seconds;
        self.rebuilding_seconds += other.rebuilding_seconds;
        self.bytes += other.bytes;
        (self.is_partial, self.visits) =
            (self.is_partial || other.is_partial, self.visits + other.visits);
    }

    pub fn all_seconds(&self) -> f64 {
        self.seconds + self.rebuilding_seconds
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engines::cone;

    #[test]
    fn shapes_are_estimated_closely() {
        for generators in [&[1][..], &[2, 301], &[4, 5, 11], &[8, 13], &[8, 19, 36], &[12, 16, 19]]
        {
            let half = Semigroup::generated_by(generators.iter().copied()).unwrap();
            let exact = cone::count_shapes(&half);
            for (estimate, factor) in [(rough_shapes(&half), 1.6), (close_shapes(&half), 1.1)] {
                let ratio = estimate as f64 / exact as f64;
                assert!((1.0 / factor..=factor).contains(&ratio), "{generators:?}: {ratio}");
            }
        }
    }
}
