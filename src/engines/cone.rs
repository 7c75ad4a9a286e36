//! Lists and measures cones without building them.

use crate::position::Semigroup;
use rustc_hash::{FxHashMap, FxHashSet};

/// The number of shapes, or a lower bound if the count would take more than a moment or 32 bits.
/// The half must be within the tablebase's limits.
pub fn count_shapes(half: &Semigroup) -> u64 {
    match half.genus() {
        ..=64 => count_ideals::<1>(half),
        65..=128 => count_ideals::<2>(half),
        129..=512 => count_ideals::<8>(half),
        _ => count_ideals::<64>(half),
    }
}

/// A lower bound on the number of shapes, which takes one pass over the gaps. It counts the shapes that add
/// some least gap, any subset of the gaps less than one multiplicity above it, and all later gaps.
pub fn fewest_shapes(half: &Semigroup) -> u64 {
    let gaps: Vec<u32> = half.gaps().collect();
    let mut end = 0;
    let with_least = gaps.iter().enumerate().map(|(place, gap)| {
        end += gaps[end..].iter().take_while(|&&later| later < gap + half.multiplicity()).count();
        1 << (end - place - 1)
    });
    1 + with_least.sum::<u64>()
}

/// Counts the shapes by deciding for each gap, in ascending order, whether the ideal holds it. All that
/// matters of the choices so far is which later gaps they force into the ideal, and few such sets occur.
fn count_ideals<const WORDS: usize>(half: &Semigroup) -> u64 {
    let gaps: Vec<u32> = half.gaps().collect();
    let most_states = (1 << 22) / (WORDS * gaps.len().max(1));
    let mut counts: Vec<([u64; WORDS], u64)> = vec![([0; WORDS], 1)];
    let mut merged: FxHashMap<[u64; WORDS], u64> = FxHashMap::default();
    let total = |counts: &[([u64; WORDS], u64)]| counts.iter().map(|(_, count)| count).sum::<u64>();
    for (i, &gap) in gaps.iter().enumerate() {
        let mut generated = [0u64; WORDS];
        for (later, &n) in gaps.iter().enumerate().skip(i + 1) {
            generated[later / 64] |= u64::from(half.contains((n - gap).into())) << (later % 64);
        }
        for (mut forced, count) in counts.drain(..) {
            let is_free = forced[i / 64] >> (i % 64) & 1 == 0;
            forced[i / 64] &= !(1 << (i % 64));
            let chosen = is_free.then(|| std::array::from_fn(|w| forced[w] | generated[w]));
            for state in [forced].into_iter().chain(chosen) {
                *merged.entry(state).or_default() += count;
            }
        }
        counts.extend(merged.drain().take(most_states.max(64)));
        // A block with so many shapes cannot be built, and such blocks are the slowest to count.
        if total(&counts) > u32::MAX.into() {
            break;
        }
    }
    total(&counts)
}

/// The cores in a cone, the root first. A core that `is_wanted` refuses is left out, and the walk does not
/// go on through it.
pub fn cores(
    root: &Semigroup,
    mut is_wanted: impl FnMut(&Semigroup) -> bool,
) -> impl Iterator<Item = Semigroup> {
    let mut seen: FxHashSet<Vec<u32>> = FxHashSet::default();
    let mut stack: Vec<Semigroup> = is_wanted(root).then(|| root.clone()).into_iter().collect();
    std::iter::from_fn(move || {
        let half = stack.pop()?;
        let larger = half.special_gaps().map(|gap| half.adjoin(gap));
        stack.extend(larger.filter(|h| seen.insert(h.generators().to_vec()) && is_wanted(h)));
        Some(half)
    })
}
