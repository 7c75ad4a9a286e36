//! The odd moves between the shapes of one block, which are the same in every row.

use super::cpu::prefetch;
use super::shapes::{PURE, Shapes};
use crate::error::Result;
use crate::stop::Stop;
use std::ops::Range;

/// In stretches: enough to cover a trip to memory.
const FETCH_AHEAD: usize = 24;

/// For each node, the shapes that its odd moves above x lead to, by ascending move.
#[derive(Default)]
pub struct MovesUp {
    starts: Vec<u32>,
    targets: Vec<u32>,
    filled: Vec<u32>,
}

impl MovesUp {
    /// A move beyond a shape's largest generator a leads to its child. A move below a leads to
    /// where its parent's does, with a added.
    #[inline(always)]
    pub fn compute(&mut self, shapes: &Shapes) {
        let MovesUp { starts, targets, filled } = self;
        starts.clear();
        starts.resize(shapes.len() + 1, 0);
        filled.clear();
        filled.resize(shapes.len(), 0);
        for (node, &parent) in shapes.parents.iter().enumerate().skip(1) {
            filled[node] = starts[parent as usize + 1];
            starts[node + 1] = filled[node];
            starts[parent as usize + 1] += 1;
        }
        (1..starts.len()).for_each(|i| starts[i] += starts[i - 1]);
        targets.resize(starts[shapes.len()] as usize, PURE);
        for level in &shapes.levels {
            let Some(adder) = shapes.links.adder(level.gap) else { continue };
            for node in level.nodes.clone() {
                let (earlier, own) = targets.split_at_mut(starts[node] as usize);
                let inherited = filled[node] as usize;
                let parents = &mut earlier[starts[shapes.parents[node] as usize] as usize..];
                for (target, &parents_target) in own[..inherited].iter_mut().zip(&*parents) {
                    *target = adder.add_to(parents_target);
                }
                parents[inherited] = node as u32;
            }
        }
    }

    #[inline(always)]
    pub fn span(&self, node: u32) -> Range<u32> {
        self.starts[node as usize]..self.starts[node as usize + 1]
    }

    /// The lists of all nodes, each in its span.
    pub fn items(&self) -> &[u32] {
        &self.targets
    }
}

/// Cells with consecutive ranks within one word of a row.
#[derive(Clone, Copy, Default)]
pub struct Run {
    /// Counted from the first word of the row that their move leads to.
    pub word: u32,
    first_bit: u8,
    last_bit: u8,
}

impl Run {
    #[inline(always)]
    pub fn bits(self) -> u64 {
        u64::MAX << self.first_bit & u64::MAX >> (63 - self.last_bit)
    }
}

/// Ranks up to `last`, from just after the stretch before, whose move has one target.
#[derive(Clone, Copy, Default)]
struct Stretch {
    last: u32,
    target: u32,
}

/// For each node, the cells in the next f rows that have an odd move below x to it.
#[derive(Default)]
pub struct MovesDown {
    starts: Vec<u32>,
    runs: Vec<Run>,
    stretches: Vec<Stretch>,
    images: Vec<u32>,
    /// Ranks, each with its node.
    walk: Vec<(u32, u32)>,
}

impl MovesDown {
    #[inline(always)]
    pub fn compute(&mut self, shapes: &Shapes, stop: &Stop) -> Result<()> {
        let count = self.list_stretches(shapes, stop)?;
        let MovesDown { starts, runs, stretches, .. } = self;
        starts.clear();
        starts.resize(shapes.len() + 2, 0);
        for stretch in &stretches[..count] {
            starts[stretch.target as usize + 2] += 1;
        }
        (1..starts.len()).for_each(|i| starts[i] += starts[i - 1]);
        runs.resize(count, Run::default());
        let last_rank = shapes.len() as u32 - 1;
        let mut word = shapes.len().div_ceil(64) as u32;
        let mut first_bit = 0;
        for (place, &Stretch { last, target }) in stretches[..count].iter().enumerate() {
            if let Some(soon) = stretches[..count].get(place + FETCH_AHEAD) {
                prefetch(runs, starts[soon.target as usize + 1] as usize);
            }
            let next = &mut starts[target as usize + 1];
            let last_bit = (last % 64) as u8;
            runs[*next as usize] = Run { word, first_bit, last_bit };
            *next += 1;
            let ends_word = (last_bit == 63) | (last == last_rank);
            word += u32::from(ends_word);
            first_bit = std::hint::select_unpredictable(ends_word, 0, last_bit + 1);
        }
        Ok(())
    }

    /// The move down j rows adds j to every generator, so generators above f − j make no
    /// difference to it. In post-order the shapes that have some come just before the ancestor
    /// that has none, and share its target: only those ancestors are visited.
    #[inline(always)]
    fn list_stretches(&mut self, shapes: &Shapes, stop: &Stop) -> Result<usize> {
        let MovesDown { stretches, images, walk, .. } = self;
        images.resize(shapes.len(), PURE);
        walk.clear();
        walk.extend((0..).zip(shapes.nodes_by_rank.iter().copied()));
        let mut count = 0;
        let mut levels = shapes.levels.len();
        for j in 1..=shapes.frobenius {
            if shapes.levels[..levels].last().is_some_and(|last| last.gap + j > shapes.frobenius) {
                levels -= 1;
                prune(walk, shapes.levels[levels].nodes.start as u32, &shapes.parents);
            }
            let root = shapes.links.adder(j).map_or(PURE, |adder| adder.add_to(PURE));
            shapes.map_into(&shapes.links, (root, j), levels, images);
            if stretches.len() < count + walk.len() {
                stretches.resize(count + walk.len(), Stretch::default());
            }
            // No node has this number, so the next stretch is a new one.
            const NONE: u32 = u32::MAX;
            let mut previous = NONE;
            for &(last, node) in walk.iter() {
                let target = images[node as usize];
                count += usize::from(target != previous);
                stretches[count - 1] = Stretch { last, target };
                previous = std::hint::select_unpredictable(last % 64 == 63, NONE, target);
            }
            if walk.len() > 1 << 16 {
                stop.check()?;
            }
        }
        Ok(count)
    }

    #[inline(always)]
    pub fn span(&self, node: u32) -> Range<u32> {
        self.starts[node as usize]..self.starts[node as usize + 1]
    }

    /// The lists of all nodes, each in its span.
    pub fn items(&self) -> &[Run] {
        &self.runs
    }
}

/// Drops the nodes from `limit` on, which are one level. The last rank of each word stays, with its
/// parent's node, so that no stretch crosses a word.
#[inline(always)]
fn prune(walk: &mut Vec<(u32, u32)>, limit: u32, parents: &[u32]) {
    let mut kept = 0;
    for i in 0..walk.len() {
        let (rank, mut node) = walk[i];
        if (rank % 64 == 63) & (node >= limit) {
            node = parents[node as usize];
        }
        walk[kept] = (rank, node);
        kept += usize::from(node < limit);
    }
    walk.truncate(kept);
}
