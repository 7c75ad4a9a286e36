//! The moves on one side of a cell, which depend on the side's shape alone.
//!
//! A line reads them forward, as the earlier lines that its own side can move to. Within a line they are
//! read backward: each P cell *strikes* the later cells that can move to it.

use super::masks::Mask;
use crate::engines::shapes::RankedShapes;
use crate::position::Semigroup;
use std::ops::Range;

/// Where a move takes a side: to this shape, with a least member that is so many heights lower.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct MoveTarget {
    pub drop: u32,
    pub shape: u32,
}

/// The shapes that can move to a given shape from `rise` heights above it.
#[derive(Clone, Copy)]
pub struct Strike<const W: usize> {
    pub shapes: Mask<W>,
    pub rise: usize,
}

/// This many strikes above a P cell are always made, with no branch. Most shapes have no more.
pub const USUAL_STRIKES: usize = 2;

/// All the sides that can move to one target shape.
#[derive(Clone)]
pub struct Strikes<const W: usize> {
    /// The shapes that can move to the target at its own height, and the target itself.
    pub level: Mask<W>,
    /// The first strikes at greater heights, padded with empty ones.
    pub usual: [Strike<W>; USUAL_STRIKES],
    /// Where any further strikes are in [`SideMoves::rare_strikes`].
    pub rare: Range<u32>,
}

pub struct SideMoves<const W: usize> {
    /// The number of shapes.
    pub count: usize,
    pub frobenius: u32,
    pub all: Mask<W>,
    /// For each shape, the targets of its moves that drop by at most the Frobenius number.
    pub targets: Vec<Vec<MoveTarget>>,
    /// For each shape, the sides that can move to it.
    pub strikes: Vec<Strikes<W>>,
    pub rare_strikes: Vec<Strike<W>>,
}

impl<const W: usize> SideMoves<W> {
    pub fn new(core: &Semigroup, shapes: &RankedShapes) -> Self {
        let (count, frobenius) = (shapes.len(), core.frobenius() as u32);
        let targets = Vec::from_iter((0..count).map(|shape| targets_of(shape, core, shapes)));
        let mut by_target: Vec<Vec<Strike<W>>> = vec![vec![]; count];
        for (shape, targets) in targets.iter().enumerate() {
            for &MoveTarget { drop, shape: target } in targets {
                let (strikes, rise) = (&mut by_target[target as usize], drop as usize);
                let place = strikes.binary_search_by_key(&rise, |it| it.rise);
                let place = place.unwrap_or_else(|place| {
                    strikes.insert(place, Strike { shapes: Mask::NONE, rise });
                    place
                });
                strikes[place].shapes.insert(shape);
            }
        }
        let mut rare_strikes = vec![];
        let arrange = |(shape, strikes): (usize, Vec<Strike<W>>)| {
            let mut strikes = strikes.into_iter().peekable();
            let level = strikes.next_if(|it| it.rise == 0).map_or(Mask::NONE, |it| it.shapes);
            let nothing = Strike { shapes: Mask::NONE, rise: 1 };
            let usual = std::array::from_fn(|_| strikes.next().unwrap_or(nothing));
            let start = rare_strikes.len() as u32;
            rare_strikes.extend(strikes);
            Strikes {
                level: level | Mask::of([shape]),
                usual,
                rare: start..rare_strikes.len() as u32,
            }
        };
        let strikes = by_target.into_iter().enumerate().map(arrange).collect();
        SideMoves { count, frobenius, all: Mask::of(0..count), targets, strikes, rare_strikes }
    }

    #[inline(always)]
    pub fn pure(&self) -> usize {
        self.count - 1
    }

    /// All the strikes above a P cell of this shape.
    #[inline(always)]
    pub fn strikes_above(&self, shape: usize) -> impl Iterator<Item = &Strike<W>> {
        let Strikes { usual, rare, .. } = &self.strikes[shape];
        usual.iter().chain(&self.rare_strikes[rare.start as usize..rare.end as usize])
    }
}

fn targets_of(shape: usize, core: &Semigroup, shapes: &RankedShapes) -> Vec<MoveTarget> {
    let generators = shapes.generators(shape);
    let down = (1..=core.frobenius() as u32).map(|drop| MoveTarget {
        drop,
        shape: shapes.rank_of(generators.iter().map(|generator| generator + drop)),
    });
    let level = core.gaps().map(|gap| MoveTarget { drop: 0, shape: shapes.rank_with(shape, gap) });
    level.filter(|target| target.shape as usize != shape).chain(down).collect()
}
