//! The odd moves above x, which stay in their row, listed by the shape that they lead to.

use super::MAX_MULTIPLICITY;
use super::cpu::prefetch;
use super::shapes::{PURE, Shapes};
use crate::position::Semigroup;
use std::ops::Range;

const WORDS_IN_LINE: usize = 4;

/// Shapes with a move up to one shape, as bits of a row's words. They cluster in a few words, about
/// one for each of its generators. A fixed count of those needs no branch, and no pass to count them.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line {
    /// First those in the shape's own word, and then one entry for each of `words`.
    bits: [u64; WORDS_IN_LINE + 1],
    words: [u32; WORDS_IN_LINE],
    /// The line with more of them, or 0.
    next: u32,
    used: u32,
}

const _: () = assert!(size_of::<Line>() == 64);

impl Line {
    /// Spare entries name different words, so that their writes do not wait for each other.
    const EMPTY: Line =
        Line { bits: [0; WORDS_IN_LINE + 1], words: [0, 1, 2, 3], next: 0, used: 0 };
}

#[derive(Default)]
pub struct MovesUp {
    /// By rank, and then those that overflowed.
    lines: Vec<Line>,
    /// By node: its rank, and the last word that was found to have a move to it.
    progress: Vec<(u32, u32)>,
    /// By node, a range of `children`, which ascend and come each with its largest generator.
    starts: Vec<u32>,
    children: Vec<(u32, u32)>,
}

/// A node on the way down the tree.
struct Visit {
    node: u32,
    /// Where its targets start in the list, and where the next child is among them.
    first: usize,
    next: usize,
    children: Range<u32>,
}

impl MovesUp {
    /// The bytes for each shape, as measured.
    pub fn bytes_per_shape(half: &Semigroup) -> u64 {
        64 + 2 * half.genus()
    }

    /// A move beyond a shape's largest generator a leads to its child. A move below a leads to
    /// where its parent's does, with a added. So only the lists along one path are held.
    #[inline(always)]
    pub fn compute(&mut self, shapes: &Shapes) {
        self.list_children(shapes);
        let MovesUp { lines, progress, starts, children } = self;
        lines.clear();
        lines.reserve((2 + shapes.levels.len() / 24) * shapes.len());
        lines.resize(shapes.len(), Line::EMPTY);
        progress.resize(shapes.len(), (0, 0));
        // A path has no more nodes than the multiplicity, and each has a move for a gap at most.
        let mut targets = vec![PURE; shapes.levels.len() * MAX_MULTIPLICITY as usize + 1];
        let (mut path, mut rank) = (Vec::<Visit>::new(), 0);
        let (mut node, mut first, mut next) = (PURE, 0, 0);
        loop {
            let own = starts[node as usize]..starts[node as usize + 1];
            let own_children = &children[own.start as usize..own.end as usize];
            targets[next..].iter_mut().zip(own_children).for_each(|(to, child)| *to = child.0);
            let mut visit = Visit { node, first, next, children: own };
            while visit.children.is_empty() {
                progress[visit.node as usize] = (rank, rank / 64);
                add_moves((lines, progress), rank, &targets[visit.first..visit.next]);
                rank += 1;
                let Some(parent) = path.pop() else { return };
                visit = parent;
            }
            let gap;
            (node, gap) = children[visit.children.start as usize];
            first = visit.next + visit.children.len();
            next = first + visit.next - visit.first;
            let adder = shapes.links.adder(gap).expect("a generator is a gap");
            let (earlier, own) = targets.split_at_mut(first);
            let inherited = own.iter_mut().zip(&earlier[visit.first..visit.next]);
            inherited.for_each(|(target, &parents)| *target = adder.add_to(parents));
            (visit.next, visit.children.start) = (visit.next + 1, visit.children.start + 1);
            path.push(visit);
        }
    }

    #[inline(always)]
    fn list_children(&mut self, shapes: &Shapes) {
        let MovesUp { starts, children, .. } = self;
        starts.clear();
        starts.resize(shapes.len() + 2, 0);
        shapes.parents[1..].iter().for_each(|&parent| starts[parent as usize + 2] += 1);
        (1..starts.len()).for_each(|i| starts[i] += starts[i - 1]);
        children.resize(shapes.len(), (PURE, 0));
        for level in &shapes.levels {
            for node in level.nodes.clone() {
                let place = &mut starts[shapes.parents[node] as usize + 1];
                children[*place as usize] = (node as u32, level.gap);
                *place += 1;
            }
        }
    }

    #[inline(always)]
    pub fn fetch(&self, rank: usize) {
        prefetch(&self.lines, rank);
    }

    /// Sets in `row` the shapes with a move to this rank, but returns those in its own word.
    #[inline(always)]
    pub fn strike(&self, rank: usize, row: &mut [u64]) -> u64 {
        let mut line = &self.lines[rank];
        let own = line.bits[0];
        loop {
            line.words
                .iter()
                .zip(&line.bits[1..])
                .for_each(|(&word, bits)| row[word as usize] |= bits);
            if line.next == 0 {
                return own;
            }
            line = &self.lines[line.next as usize];
        }
    }

    #[cfg(test)]
    pub fn bytes(&self) -> usize {
        size_of_val(&self.lines[..]) + 20 * self.progress.len()
    }
}

/// Enters the shape with this rank in the lines of the nodes that it has a move to.
#[inline(always)]
fn add_moves((lines, progress): (&mut Vec<Line>, &mut [(u32, u32)]), rank: u32, targets: &[u32]) {
    let (word, bit) = (rank / 64, 1 << (rank % 64));
    for &target in targets {
        let (target, last_word) = &mut progress[target as usize];
        let is_new = std::mem::replace(last_word, word) != word;
        let mut line = &mut lines[*target as usize];
        let mut used = line.used as usize + usize::from(is_new);
        if used > WORDS_IN_LINE {
            (line, used) = (overflow(lines, *target as usize), 1);
        }
        line.used = used as u32;
        line.bits[used] |= bit;
        // With `used` at 0 this names a spare entry, which holds no bits.
        line.words[used.wrapping_sub(1) % WORDS_IN_LINE] = word;
    }
}

/// Moves the entries of a full line to a new one.
#[inline(always)]
fn overflow(lines: &mut Vec<Line>, rank: usize) -> &mut Line {
    let (full, next) = (lines[rank], lines.len() as u32);
    lines.push(full);
    let line = &mut lines[rank];
    *line = Line { next, ..Line::EMPTY };
    line.bits[0] = full.bits[0];
    line
}
