//! Where a shape goes when it gains the largest number of a residue class that it lacks.
//!
//! Only these places are looked up by their sets. Every move is then followed one such gain at a time.

use super::bits::Bits;
use super::shapes::{Half, Shapes};
use crate::error::Result;
use crate::stop::Stop;
use crate::threads::side_by_side;

/// A table of the shape that results from each such gain, for each shape and each residue class.
pub struct Additions {
    /// The place of the resulting shape, indexed by residue class modulo the multiplicity m and then by
    /// shape. An extra class, numbered m, has no gaps and leaves every shape as it is.
    by_class: Vec<Vec<u32>>,
    /// The class of each number up to f + m: its residue if it is a gap, and m if it is a member of the half.
    class_of: Vec<usize>,
}

impl Additions {
    pub fn new<const W: usize>(
        half: &Half,
        shapes: &Shapes<W>,
        threads: usize,
        stop: &Stop,
    ) -> Result<Self> {
        let m = half.semigroup.multiplicity();
        let classes = Vec::from_iter((0..=m).map(|class| half.gaps_of_class(class)));
        let parts: Vec<Vec<_>> =
            side_by_side(classes.chunks(classes.len().div_ceil(threads)), |classes| {
                classes.iter().map(|gaps| stop.check().map(|()| after_gain(shapes, gaps))).collect()
            })?;
        let class = |n: u32| if half.contains(n) { m } else { n % m } as usize;
        let class_of = (0..=half.frobenius + m).map(class).collect();
        Ok(Additions { by_class: parts.into_iter().flatten().collect(), class_of })
    }

    /// For each I, the place of I ∪ (j + H), where j is the largest number of the class that I lacks.
    /// If I lacks none, that is its own place.
    pub fn of_class(&self, class: u32) -> &[u32] {
        &self.by_class[class as usize]
    }

    /// The place of I ∪ {n}. That must be a shape, and n must be in H or not in I.
    #[inline(always)]
    pub fn with(&self, shape: u32, n: u32) -> u32 {
        self.by_class[self.class_of[n as usize]][shape as usize]
    }
}

/// For each shape, its place after it gains the largest of `gaps` that it lacks. `gaps` are the gaps of one
/// residue class, descending.
fn after_gain<const W: usize>(shapes: &Shapes<W>, gaps: &[u32]) -> Vec<u32> {
    if gaps.is_empty() {
        return Vec::from_iter(0..shapes.count() as u32);
    }
    let (h, mut class) = (shapes.sets[shapes.pure()], Bits::NONE);
    gaps.iter().for_each(|&gap| class.insert(gap));
    // A shape gains j + H, for the gap j that follows in `gaps` its least member of the class, or for
    // the first if it has none. If none follows, it gains nothing.
    let added = Vec::from_iter(gaps.iter().map(|&j| h.plus(j)).chain([Bits::NONE]));
    let mut following = vec![0; 64 * W + 1];
    gaps.iter().zip(1..).for_each(|(&least, at)| following[least as usize] = at);
    let gain = |&set: &Bits<W>| set | added[following[(class & set).least() as usize]];
    shapes.places_of(shapes.sets.iter().map(gain))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shape_with_one_more_number_is_found_wherever_that_is_a_shape() {
        for (generators, threads) in
            [(&[2, 15][..], 1), (&[5, 7], 2), (&[6, 8, 9], 3), (&[3, 40], 9)]
        {
            let half = Half::new(generators).unwrap();
            let shapes = Shapes::<2>::of(&half, u32::MAX).unwrap();
            let (additions, mut found) =
                (Additions::new(&half, &shapes, threads, &Stop::default()).unwrap(), 0);
            for (shape, &set) in (0..).zip(&shapes.sets) {
                for n in 0..=half.frobenius + generators[0] {
                    let larger = set | Bits::of(|k| k == n);
                    if (half.contains(n) || !set.contains(n)) && shapes.sets.contains(&larger) {
                        assert_eq!(shapes.sets[additions.with(shape, n) as usize], larger);
                        found += usize::from(larger != set);
                    }
                }
            }
            assert!(found >= shapes.pure());
        }
    }
}
