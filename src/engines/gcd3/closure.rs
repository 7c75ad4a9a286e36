//! Which cells of a line are not closed. Each of those has the value that a missing sum leads to.
//!
//! In the cell of (x, I) and (y, J), a sum of the two sides can be missing from 3H, or a sum within the
//! larger side from the smaller, only while x is below 3f. A sum within the smaller side can be missing
//! from the larger only in the last f heights of the line.

use super::masks::Mask;
use crate::engines::shapes::RankedShapes;
use crate::position::Semigroup;

/// A number that a shape lacks and can gain alone, with the shape that it then becomes.
pub struct Gain {
    pub number: u32,
    pub shape: usize,
}

pub struct Closure<'a, const W: usize> {
    shapes: &'a RankedShapes,
    all: Mask<W>,
    /// For each number up to the Frobenius number, the shapes that hold it.
    holding: Vec<Mask<W>>,
    /// For each number up to the Frobenius number, the shapes J for which J + J holds it.
    doubles_holding: Vec<Mask<W>>,
    /// For each shape I, the least member of I + I in each class modulo the multiplicity, as far as those
    /// are at most the Frobenius number.
    least_sums: Vec<Vec<u32>>,
    /// The core's pseudo-Frobenius numbers. If a sum of the two sides is missing from 3H, then three times
    /// one of these is such a sum too.
    pub pseudo_frobenius: Vec<u32>,
    /// The gains of each shape. If a sum within the larger side is missing from the smaller side, then a
    /// gain of the smaller side's shape is such a sum too.
    pub gains: Vec<Vec<Gain>>,
}

impl<'a, const W: usize> Closure<'a, W> {
    pub fn new(core: &Semigroup, shapes: &'a RankedShapes) -> Self {
        let (f, multiplicity) = (core.frobenius() as usize, core.multiplicity());
        let members = Vec::from_iter((0..=f).filter(|&n| core.contains(n as u64)));
        let all = Mask::of(0..shapes.len());
        let mut holding = vec![Mask::NONE; f + 1];
        for shape in 0..shapes.len() {
            for &generator in shapes.generators(shape) {
                let sums = members.iter().map(|member| member + generator as usize);
                sums.take_while(|&n| n <= f).for_each(|n| holding[n].insert(shape));
            }
        }
        let doubles =
            |n: usize| (0..=n).fold(Mask::NONE, |all, k| all | holding[k] & holding[n - k]);
        let doubles_holding = Vec::from_iter((0..=f).map(doubles));
        let mut least_sums = vec![vec![]; shapes.len()];
        for (n, &with_sum) in doubles_holding.iter().enumerate() {
            let lower = n.checked_sub(multiplicity as usize).map(|lower| doubles_holding[lower]);
            let as_least = with_sum & !lower.unwrap_or(Mask::NONE);
            as_least.for_each(|shape| least_sums[shape].push(n as u32));
        }
        let mut gains = Vec::from_iter((0..shapes.len()).map(|_| vec![]));
        for (number, &with_number) in (0..).zip(&holding) {
            let with_next = holding.get((number + multiplicity) as usize).copied().unwrap_or(all);
            (with_next & !with_number).for_each(|shape| {
                gains[shape].push(Gain { number, shape: shapes.rank_with(shape, number) as usize });
            });
        }
        let pseudo_frobenius = core.gaps().filter(|&gap| core.is_pseudo_frobenius(gap)).collect();
        Closure { shapes, all, holding, doubles_holding, least_sums, pseudo_frobenius, gains }
    }

    #[inline(always)]
    fn holding(&self, n: u32) -> Mask<W> {
        self.holding.get(n as usize).copied().unwrap_or(self.all)
    }

    /// The shapes J for which `shape` + J holds `n`.
    #[inline(always)]
    pub fn whose_sum_holds(&self, shape: usize, n: u32) -> Mask<W> {
        let rests = self.shapes.generators(shape).iter().filter_map(|&it| n.checked_sub(it));
        rests.fold(Mask::NONE, |all, rest| all | self.holding(rest))
    }

    /// The shapes J for which J + J holds `n`, which is at most the Frobenius number.
    #[inline(always)]
    pub fn whose_double_holds(&self, n: u32) -> Mask<W> {
        self.doubles_holding[n as usize]
    }

    /// The larger sides that hold every sum within a smaller side with this shape, at `depth` heights below
    /// the end of its line.
    #[inline(always)]
    pub fn holding_all_sums(&self, shape: usize, depth: u32) -> Mask<W> {
        self.least_sums[shape].iter().fold(self.all, |all, sum| all & self.holding(depth + sum))
    }

    /// The shapes of the larger sides that lack some generator of the shape `larger` which is a sum within
    /// the smaller side. That side has this `shape`, and the cells are `depth` heights below the end of its
    /// line.
    #[inline(always)]
    pub fn lacking_a_sum_of(&self, larger: usize, shape: usize, depth: u32) -> Mask<W> {
        let mut lacking = Mask::NONE;
        for &generator in &self.shapes.generators(larger)[1..] {
            if generator >= depth && self.whose_double_holds(generator - depth).contains(shape) {
                lacking |= !self.holding(generator);
            }
        }
        lacking
    }
}
