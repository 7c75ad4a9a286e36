//! The shapes of a half H: the sets I of naturals with 0 in I and I + H ⊆ I.
//!
//! A shape is known by its place in the format's order, where I comes before J if the least number
//! in just one of them is in I. Each shape but H is its *parent* joined with a + H, where a is its
//! largest minimal generator. Every map between shapes is derived along those links.

use super::semigroup::Semigroup;
use super::{name, require};
use crate::error::{Error, Result};
use crate::stop::Stop;

/// A half of multiplicity m has at least 2^(m−1) shapes, and a block counts them in 32 bits.
const MAX_MULTIPLICITY: u32 = 32;
const MAX_FROBENIUS: u64 = 1 << 16;

/// A semigroup that is small enough to have a block.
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

    /// Whether adding any positive member to `gap` gives a member.
    pub fn is_pseudo_frobenius(&self, gap: u32) -> bool {
        self.semigroup.generators.iter().all(|&n| self.contains(gap + n))
    }

    /// Shows each shape's minimal generators other than 0, in order, while `visit` returns true.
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

/// The shape is `parent` joined with `generator` + H. The parent comes later in the order.
#[derive(Clone, Copy)]
struct Link {
    parent: u32,
    generator: u32,
}

/// All the shapes of a half, with the table of I ∪ (j + H).
pub struct Shapes {
    /// For each shape but the last, which is H.
    links: Vec<Link>,
    /// For each j up to twice the Frobenius number, where its column of `joins` starts.
    columns: Vec<usize>,
    /// A column that maps each shape to itself, for the members of H, then one for each gap.
    joins: Vec<u32>,
}

impl Shapes {
    /// `None` if there are more than `limit`.
    pub fn of(half: &Half, limit: u32, stop: &Stop) -> Result<Option<Self>> {
        let Some(links) = Self::links(half, limit) else { return Ok(None) };
        let count = links.len() + 1;
        let mut columns = vec![0; 2 * half.frobenius as usize + 1];
        let mut joins = Vec::with_capacity(count * (half.gaps.len() + 1));
        joins.extend(0..count as u32);
        for &gap in &half.gaps {
            columns[gap as usize] = joins.len();
            joins.extend_from_within(..count);
        }
        // A j above the generators of I is in I already, or makes a shape whose parent is I.
        for (shape, link) in links.iter().enumerate() {
            joins[columns[link.generator as usize] + link.parent as usize] = shape as u32;
        }
        // A smaller j is joined to the parent first. The last generator then comes under the
        // case above.
        for &j in &half.gaps {
            stop.check()?;
            let column = columns[j as usize];
            for (shape, link) in links.iter().enumerate().rev() {
                if j < link.generator {
                    let without = joins[column + link.parent as usize] as usize;
                    joins[column + shape] = joins[columns[link.generator as usize] + without];
                }
            }
        }
        Ok(Some(Shapes { links, columns, joins }))
    }

    fn links(half: &Half, limit: u32) -> Option<Vec<Link>> {
        let mut links: Vec<Link> = vec![];
        // The shapes whose parent is yet to come, each with its count of generators.
        let mut orphans: Vec<(usize, usize)> = vec![];
        half.for_each_shape(|generators| {
            while let Some((child, _)) = orphans.pop_if(|orphan| orphan.1 > generators.len()) {
                links[child].parent = links.len() as u32;
            }
            orphans.push((links.len(), generators.len()));
            links.push(Link { parent: 0, generator: generators.last().copied().unwrap_or(0) });
            links.len() <= limit as usize
        });
        (links.len() <= limit as usize).then(|| {
            links.pop();
            links
        })
    }

    pub fn count(&self) -> usize {
        self.links.len() + 1
    }

    /// The shape H.
    pub fn pure(&self) -> u32 {
        self.links.len() as u32
    }

    /// I ∪ (j + H).
    fn join(&self, shape: u32, j: u32) -> u32 {
        self.joins[self.columns[j as usize] + shape as usize]
    }

    /// For each I, I ∪ (j + H).
    pub fn joined(&self, j: u32) -> &[u32] {
        &self.joins[self.columns[j as usize]..][..self.count()]
    }

    /// For each I, H ∪ (j + I).
    pub fn shifted(&self, j: u32) -> Vec<u32> {
        self.derive(self.join(self.pure(), j), |image, a| self.join(image, j + a))
    }

    /// For each I, I + I: the shape generated by the sums of two of its generators.
    pub fn doubled(&self) -> Vec<u32> {
        let mut images = vec![self.pure(); self.count()];
        for (shape, link) in self.links.iter().enumerate().rev() {
            let mut image = self.join(images[link.parent as usize], link.generator);
            let mut other = shape;
            while let Some(earlier) = self.links.get(other) {
                image = self.join(image, link.generator + earlier.generator);
                other = earlier.parent as usize;
            }
            images[shape] = image;
        }
        images
    }

    /// For each I, the place of I + ⟨g⟩ among the shapes of H + ⟨g⟩; and the count of those.
    ///
    /// They are the shapes of H with g + I ⊆ I, in the same order. Any other I has the same image
    /// as the larger shape I ∪ (g + I), which comes before it.
    pub fn in_child(&self, g: u32) -> (Vec<u32>, usize) {
        let pure = self.join(self.pure(), g);
        let mut images = self.derive(pure, |image, a| self.join(self.join(image, a), g + a));
        let mut count = 0;
        for shape in 0..images.len() {
            let larger = images[shape] as usize;
            images[shape] = count;
            images[shape] = images[larger];
            count += u32::from(larger == shape);
        }
        (images, count as usize)
    }

    /// A value for each shape: `pure` for H, and for any other shape `step` of its parent's value
    /// and its last generator.
    pub fn derive<T: Copy>(&self, pure: T, step: impl Fn(T, u32) -> T) -> Vec<T> {
        let mut values = vec![pure; self.count()];
        for (shape, link) in self.links.iter().enumerate().rev() {
            values[shape] = step(values[link.parent as usize], link.generator);
        }
        values
    }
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
    fn every_map_agrees_with_arithmetic_on_sets() {
        for generators in
            [&[1][..], &[2, 3], &[2, 15], &[4, 5, 11], &[5, 7], &[6, 8, 9], &[3, 13, 17]]
        {
            let half = Half::new(generators).unwrap();
            let shapes = Shapes::of(&half, u32::MAX, &Stop::default()).unwrap().unwrap();
            let sets = ideals(&half);
            let h = sets[shapes.pure() as usize];
            let agrees = |places: &[u32], among: &[u64], image: &dyn Fn(u64) -> u64| {
                places.iter().map(|&place| among[place as usize]).eq(sets.iter().map(|&i| image(i)))
            };
            assert!(agrees(&shapes.doubled(), &sets, &|i| sum(i, i)));
            for j in 1..=half.frobenius {
                assert!(agrees(shapes.joined(j), &sets, &|i| i | h << j));
                assert!(agrees(&shapes.shifted(j), &sets, &|i| h | i << j));
            }
            for &g in &half.gaps {
                let child =
                    ideals(&Half::new(&half.semigroup.with(g).unwrap().generators).unwrap());
                let (places, count) = shapes.in_child(g);
                assert_eq!(count, child.len());
                assert!(agrees(&places, &child, &|i| sum(i, child[count - 1])));
            }
            let one_short = sets.len() as u32 - 1;
            assert!(Shapes::of(&half, one_short, &Stop::default()).unwrap().is_none());
        }
    }
}
