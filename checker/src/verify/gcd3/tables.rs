//! The shapes of a core H, and what moves and sums do to them.
//!
//! A shape is held as its least member in each class modulo m, the multiplicity of the block's core. A
//! child holds m too, so its shapes are held in the same way.

use crate::verify::bits::Bits;
use crate::verify::shapes::Half;
use std::collections::HashMap;

/// All the shapes of a core, in the order of the format.
pub struct CoreShapes {
    /// The least member of H itself in each residue class.
    core: Vec<u32>,
    /// Each shape's minimal generators, with 0, in the order of the format.
    pub generators: Vec<Vec<u32>>,
    /// For each shape, its least member in each residue class.
    least_members: Vec<Vec<u32>>,
    /// The place of each shape, by its least members.
    places: HashMap<Vec<u32>, usize>,
}

impl CoreShapes {
    /// Lists the shapes of `core`, or returns `None` if there are more than `limit`. The `modulus` must be a
    /// member of the core.
    pub fn of(core: &Half, modulus: u32, limit: usize) -> Option<Self> {
        let least = |class: u32| (class..).step_by(modulus as usize).find(|&n| core.contains(n));
        let mut generators = vec![];
        core.for_each_shape(|others| {
            generators.push([&[0], others].concat());
            generators.len() <= limit
        });
        let core = (0..modulus).map(least).collect::<Option<_>>()?;
        let mut shapes =
            CoreShapes { core, generators, least_members: vec![], places: HashMap::new() };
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

/// The sides with these `shapes` that lie `heights` heights above some other side.
#[derive(Clone, Copy)]
pub struct Above<const W: usize> {
    pub shapes: Bits<W>,
    pub heights: usize,
}

/// Where a move takes a side: `down` heights lower, and to this shape.
#[derive(Clone, Copy)]
pub struct Target {
    pub down: u32,
    pub shape: usize,
}

/// Each list in [`Tables::sources`] is padded with empty entries to at least this length, so that a loop of
/// fixed length handles most of them.
pub const LEAST_SOURCES: usize = 2;

/// What the near moves and the sums do to the shapes of a core that has at most 64 · `W` of them.
pub struct Tables<const W: usize> {
    pub shapes: CoreShapes,
    /// The Frobenius number of the core.
    pub f: u32,
    /// The set of all the shapes.
    pub all: Bits<W>,
    /// For each shape, where each near move takes a side of that shape.
    pub targets: Vec<Vec<Target>>,
    /// The reverse of `targets`: for each shape, the sides that a near move takes to a side of that shape.
    /// The first entry has the sides at the same height.
    pub sources: Vec<Vec<Above<W>>>,
    /// For each number up to f, the shapes J that hold it.
    holding: Vec<Bits<W>>,
    /// For each number up to f, the shapes J for which J + J holds it.
    pub doubles_holding: Vec<Bits<W>>,
}

impl<const W: usize> Tables<W> {
    pub fn new(core: &Half, shapes: CoreShapes) -> Self {
        let (f, count) = (core.frobenius, shapes.count());
        let none_above = |heights| Above { shapes: Bits::NONE, heights };
        let (mut targets, mut sources) = (vec![], vec![vec![none_above(0)]; count]);
        for (shape, generators) in shapes.generators.iter().enumerate() {
            let lacking = core.gaps.iter().filter(|&&gap| !shapes.holds(shape, gap));
            let lower = (1..=f).map(|down| Target {
                down,
                shape: shapes.place(generators.iter().map(|n| n + down)),
            });
            let level = lacking.map(|&gap| Target { down: 0, shape: shapes.after(shape, gap) });
            let own = Vec::from_iter(level.chain(lower));
            for &Target { down: heights, shape: target } in &own {
                let sources = &mut sources[target];
                let known = sources.iter().position(|it| it.heights == heights as usize);
                let place = known.unwrap_or(sources.len());
                sources.extend(known.is_none().then(|| none_above(heights as usize)));
                sources[place].shapes.insert(shape as u32);
            }
            targets.push(own);
        }
        sources.iter_mut().for_each(|it| it.resize(it.len().max(LEAST_SOURCES), none_above(0)));
        let shapes_where =
            |has: &dyn Fn(usize) -> bool| Bits::of(|it| (it as usize) < count && has(it as usize));
        let holding =
            Vec::from_iter((0..=f).map(|n| shapes_where(&|shape| shapes.holds(shape, n))));
        let doubles = |n| (0..=n).fold(Bits::NONE, |all, k| all | holding[k] & holding[n - k]);
        let doubles_holding = (0..=f as usize).map(doubles).collect();
        Tables {
            all: shapes_where(&|_| true),
            shapes,
            f,
            targets,
            sources,
            holding,
            doubles_holding,
        }
    }

    /// The place of the shape H.
    pub fn pure(&self) -> usize {
        self.shapes.count() - 1
    }

    pub fn holding(&self, n: u32) -> Bits<W> {
        self.holding.get(n as usize).copied().unwrap_or(self.all)
    }
}
