//! The shapes of a core H, and what moves and sums do to them.
//!
//! A shape is held as its least member in each class modulo m, the multiplicity of the block's core. A
//! child holds m too, so its shapes are held in the same way.

use crate::verify::bits::Bits;
use crate::verify::shapes::Half;
use std::collections::HashMap;

pub struct Shapes {
    /// The least members of H itself.
    core: Vec<u32>,
    /// Each shape's minimal generators, with 0, in the order of the format.
    pub generators: Vec<Vec<u32>>,
    least_members: Vec<Vec<u32>>,
    places: HashMap<Vec<u32>, usize>,
}

impl Shapes {
    /// `None` if there are more than `limit`. The `modulus` must be in the core.
    pub fn of(core: &Half, modulus: u32, limit: usize) -> Option<Self> {
        let least = |class: u32| (class..).step_by(modulus as usize).find(|&n| core.contains(n));
        let mut generators = vec![];
        core.for_each_shape(|others| {
            generators.push([&[0], others].concat());
            generators.len() <= limit
        });
        let core = (0..modulus).map(least).collect::<Option<_>>()?;
        let mut shapes = Shapes { core, generators, least_members: vec![], places: HashMap::new() };
        let sets = shapes.generators.iter().map(|it| shapes.generated_by(it.iter().copied()));
        shapes.least_members = sets.collect();
        shapes.places = shapes.least_members.iter().cloned().zip(0..).collect();
        (shapes.count() <= limit).then_some(shapes)
    }

    pub fn count(&self) -> usize {
        self.generators.len()
    }

    /// The least members of H together with each of `numbers` plus H.
    fn generated_by(&self, numbers: impl Iterator<Item = u32>) -> Vec<u32> {
        let mut least = self.core.clone();
        for n in numbers {
            let (below, from) = least.split_at_mut(n as usize % self.core.len());
            let pairs = from.iter_mut().chain(below).zip(&self.core);
            pairs.for_each(|(least, member)| *least = (*least).min(n + member));
        }
        least
    }

    /// The place of the shape that 0 and `numbers` generate.
    pub fn place(&self, numbers: impl Iterator<Item = u32>) -> usize {
        self.places[&self.generated_by(numbers)]
    }

    pub fn holds(&self, shape: usize, n: u32) -> bool {
        n >= self.least_members[shape][n as usize % self.core.len()]
    }

    /// The place of the shape after the move `n`, which is above its least member.
    pub fn after(&self, shape: usize, n: u32) -> usize {
        self.place(self.generators[shape].iter().copied().chain([n]))
    }

    /// The largest number that the shape lacks in each class.
    pub fn last_gaps(&self, shape: usize) -> impl Iterator<Item = u32> {
        self.least_members[shape]
            .iter()
            .filter_map(|least| least.checked_sub(self.core.len() as u32))
    }
}

/// Some shapes, so many heights above another side.
#[derive(Clone, Copy)]
pub struct Above<const W: usize> {
    pub shapes: Bits<W>,
    pub heights: usize,
}

/// A shape has at least this many entries in [`Tables::sources`], so that most take no counting.
pub const LEAST_SOURCES: usize = 2;

/// For a core whose shapes number at most 64 · `W`.
pub struct Tables<const W: usize> {
    pub shapes: Shapes,
    pub f: u32,
    pub all: Bits<W>,
    /// For each shape, where each move that is not far takes a side: how many heights down, and to which shape.
    pub targets: Vec<Vec<(u32, usize)>>,
    /// For each shape, the sides that such a move takes to it. Those at its own height come first.
    pub sources: Vec<Vec<Above<W>>>,
    /// For each number up to f, the shapes J that hold it, and those for which J + J does.
    holding: Vec<Bits<W>>,
    pub doubles_holding: Vec<Bits<W>>,
}

impl<const W: usize> Tables<W> {
    pub fn new(core: &Half, shapes: Shapes) -> Self {
        let (f, count) = (core.frobenius, shapes.count());
        let none_above = |heights| Above { shapes: Bits::NONE, heights };
        let (mut targets, mut sources) = (vec![], vec![vec![none_above(0)]; count]);
        for (shape, generators) in shapes.generators.iter().enumerate() {
            let lacking = core.gaps.iter().filter(|&&gap| !shapes.holds(shape, gap));
            let down = (1..=f).map(|d| (d, shapes.place(generators.iter().map(|n| n + d))));
            let own = Vec::from_iter(lacking.map(|&gap| (0, shapes.after(shape, gap))).chain(down));
            for &(heights, target) in &own {
                let sources = &mut sources[target];
                let known = sources.iter().position(|it| it.heights == heights as usize);
                let place = known.unwrap_or(sources.len());
                sources.extend(known.is_none().then(|| none_above(heights as usize)));
                sources[place].shapes.insert(shape as u32);
            }
            targets.push(own);
        }
        sources.iter_mut().for_each(|it| it.resize(it.len().max(LEAST_SOURCES), none_above(0)));
        let those =
            |has: &dyn Fn(usize) -> bool| Bits::of(|it| (it as usize) < count && has(it as usize));
        let holding = Vec::from_iter((0..=f).map(|n| those(&|shape| shapes.holds(shape, n))));
        let doubles = |n| (0..=n).fold(Bits::NONE, |all, k| all | holding[k] & holding[n - k]);
        let doubles_holding = (0..=f as usize).map(doubles).collect();
        Tables { all: those(&|_| true), shapes, f, targets, sources, holding, doubles_holding }
    }

    /// The place of the shape H.
    pub fn pure(&self) -> usize {
        self.shapes.count() - 1
    }

    pub fn holding(&self, n: u32) -> Bits<W> {
        self.holding.get(n as usize).copied().unwrap_or(self.all)
    }
}
