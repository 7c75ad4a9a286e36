//! The shapes of a half H: the sets I of naturals with 0 in I and I + H ⊆ I.
//!
//! A shape is known by its place in the format's order, where I comes before J if the least number
//! in just one of them is in I. Each shape but H is its *parent* with one more member, its largest
//! minimal generator.

use super::bits::Bits;
use super::semigroup::Semigroup;
use super::{name, require};
use crate::error::{Error, Result};

/// A half of multiplicity m has at least 2^(m−1) shapes, and a block counts them in 32 bits.
const MAX_MULTIPLICITY: u32 = 32;
const MAX_FROBENIUS: u64 = 1 << 16;

/// A semigroup that is small enough to have a block: the half of a gcd-2 block, or the core of a gcd-3 block.
pub struct Half {
    pub semigroup: Semigroup,
    pub frobenius: u32,
    pub gaps: Vec<u32>,
    is_gap: Vec<bool>,
}

impl Half {
    pub fn new(generators: &[u32]) -> Result<Self> {
        let shown = || name(generators);
        let semigroup = Semigroup::generated_by(generators.iter().copied())?;
        require!(semigroup.generators == generators, "{} are not minimal generators", shown());
        let (multiplicity, frobenius) = (semigroup.multiplicity(), semigroup.frobenius());
        if multiplicity > MAX_MULTIPLICITY || frobenius > MAX_FROBENIUS {
            return Err(Error::TooLarge(format!(
                "the half {} has multiplicity {multiplicity} and Frobenius number {frobenius}, and \
                 the limits are {MAX_MULTIPLICITY} and {MAX_FROBENIUS}",
                shown()
            )));
        }
        let is_gap = (0..=frobenius).map(|n| !semigroup.contains(n)).collect();
        let gaps = semigroup.gaps().map(|gap| gap as u32).collect();
        Ok(Half { semigroup, frobenius: frobenius as u32, gaps, is_gap })
    }

    pub fn contains(&self, n: u32) -> bool {
        self.is_gap.get(n as usize) != Some(&true)
    }

    /// The gaps that are congruent to `class` modulo the multiplicity, descending.
    pub fn gaps_of_class(&self, class: u32) -> Vec<u32> {
        let m = self.semigroup.multiplicity();
        self.gaps.iter().rev().copied().filter(|gap| gap % m == class).collect()
    }

    /// Whether adding any positive member to `gap` gives a member.
    pub fn is_pseudo_frobenius(&self, gap: u32) -> bool {
        self.semigroup.generators.iter().all(|&n| self.contains(gap + n))
    }

    /// Calls `visit` on each shape's minimal generators other than 0, in the order of shapes, until it
    /// returns false.
    pub fn for_each_shape(&self, mut visit: impl FnMut(&[u32]) -> bool) {
        self.extend_shape(&mut vec![], &mut self.gaps.clone(), 0, &mut visit);
    }

    /// `stack[start..]` holds the numbers above the last of `generators` that their shape lacks.
    /// Any of them can be the next generator, and a smaller one gives earlier shapes.
    fn extend_shape(
        &self,
        generators: &mut Vec<u32>,
        stack: &mut Vec<u32>,
        start: usize,
        visit: &mut impl FnMut(&[u32]) -> bool,
    ) -> bool {
        let end = stack.len();
        for chosen in start..end {
            for later in chosen + 1..end {
                if !self.contains(stack[later] - stack[chosen]) {
                    stack.push(stack[later]);
                }
            }
            generators.push(stack[chosen]);
            if !self.extend_shape(generators, stack, end, visit) {
                return false;
            }
            generators.pop();
            stack.truncate(end);
        }
        visit(generators)
    }
}

/// All the shapes of a half, whose gaps are below 64 · `W`.
pub struct Shapes<const W: usize> {
    /// The members of each shape, indexed by its place. The last shape is H.
    pub sets: Vec<Bits<W>>,
    /// For each shape but the last, its largest minimal generator.
    generators: Vec<u32>,
    /// For each shape but the last, the place of its parent, which is later than its own.
    parents: Vec<u32>,
    /// A hash table of places, mostly empty. An empty slot holds the count of shapes.
    places: Vec<u32>,
}

impl<const W: usize> Shapes<W> {
    /// Lists the shapes of `half`. Returns `None` if there are more than `limit`.
    pub fn of(half: &Half, limit: u32) -> Option<Self> {
        let h = Bits::of(|n| half.contains(n));
        let (mut sets, mut generators) = (vec![], vec![]);
        half.for_each_shape(|own| {
            sets.push(own.iter().fold(h, |set, &a| set | h.plus(a)));
            generators.extend(own.last());
            sets.len() <= limit as usize
        });
        let count = u32::try_from(sets.len()).ok().filter(|&count| count <= limit)?;
        sets.shrink_to_fit();
        let places = vec![count; (4 * sets.len()).next_power_of_two()];
        let mut shapes = Shapes { sets, generators, parents: vec![], places };
        for place in 0..count {
            let slot = shapes.slot_of(shapes.sets[place as usize]);
            shapes.places[slot] = place;
        }
        let parents = shapes.sets.iter().zip(&shapes.generators).map(|(set, &a)| set.without(a));
        shapes.parents = shapes.places_of(parents);
        Some(shapes)
    }

    pub fn count(&self) -> usize {
        self.sets.len()
    }

    /// The place of the shape H.
    pub fn pure(&self) -> usize {
        self.sets.len() - 1
    }

    /// The place of each set. Looking at all their first slots before comparing any lets the waits
    /// for memory overlap.
    #[inline(always)]
    pub fn places_of(&self, sets: impl Iterator<Item = Bits<W>> + Clone) -> Vec<u32> {
        let mut places = Vec::from_iter(sets.clone().map(|set| self.places[self.first_slot(set)]));
        for (place, set) in places.iter_mut().zip(sets) {
            if self.sets.get(*place as usize) != Some(&set) {
                *place = self.places[self.slot_of(set)];
            }
        }
        places
    }

    #[inline(always)]
    fn first_slot(&self, set: Bits<W>) -> usize {
        (hash(&set) >> (64 - self.places.len().ilog2())) as usize
    }

    /// The slot with the set's place, or else the empty one where that belongs.
    #[inline(always)]
    fn slot_of(&self, set: Bits<W>) -> usize {
        let mut slot = self.first_slot(set);
        while self.sets.get(self.places[slot] as usize).is_some_and(|&other| other != set) {
            slot = (slot + 1) & (self.places.len() - 1);
        }
        slot
    }

    /// For each I, the place of I + I. If I is its parent P with a added, then I + I = (P + P) ∪ (a + I).
    pub fn doubled(&self) -> Vec<u32> {
        let sums =
            self.derive(self.sets[self.pure()], |sum, shape, a| sum | self.sets[shape].plus(a));
        self.places_of(sums.iter().copied())
    }

    /// A value for each shape: `pure` for H, and for any other shape `step` of its parent's value,
    /// its own place and its last generator.
    pub fn derive<T: Copy>(&self, pure: T, step: impl Fn(T, usize, u32) -> T) -> Vec<T> {
        let mut values = vec![pure; self.count()];
        for (shape, (&parent, &a)) in self.parents.iter().zip(&self.generators).enumerate().rev() {
            values[shape] = step(values[parent as usize], shape, a);
        }
        values
    }
}

fn hash<const W: usize>(set: &Bits<W>) -> u64 {
    set.0
        .iter()
        .fold(0, |hash, word| (hash ^ word ^ word >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Sets of numbers below 64.
    fn sum(a: u64, b: u64) -> u64 {
        (0..64).filter(|n| a >> n & 1 == 1).fold(0, |sums, n| sums | b << n)
    }

    /// Tries every set of gaps, and sorts by the definition of the order.
    fn ideals(half: &Half) -> Vec<u64> {
        let members = half.gaps.iter().fold(u64::MAX, |set, gap| set ^ 1 << gap);
        let sets = half.gaps.iter().fold(vec![members], |sets, gap| {
            sets.iter().flat_map(|set| [*set, set | 1 << gap]).collect()
        });
        let mut ideals: Vec<u64> = sets.into_iter().filter(|&i| sum(i, members) == i).collect();
        ideals.sort_by_key(|ideal| !ideal.reverse_bits());
        ideals
    }

    #[test]
    fn the_shapes_are_all_the_ideals_in_order() {
        for generators in
            [&[1][..], &[2, 3], &[2, 15], &[4, 5, 11], &[5, 7], &[6, 8, 9], &[3, 13, 17]]
        {
            let half = Half::new(generators).unwrap();
            let (shapes, sets) = (Shapes::<1>::of(&half, u32::MAX).unwrap(), ideals(&half));
            assert!(shapes.sets.iter().map(|set| set.0[0]).eq(sets.iter().copied()));
            assert!(
                shapes.places_of(shapes.sets.iter().copied()).into_iter().eq(0..sets.len() as u32)
            );
            let doubled = shapes.doubled().into_iter().map(|place| sets[place as usize]);
            assert!(doubled.eq(sets.iter().map(|&i| sum(i, i))));
            assert!(Shapes::<1>::of(&half, sets.len() as u32 - 1).is_none());
        }
    }
}
