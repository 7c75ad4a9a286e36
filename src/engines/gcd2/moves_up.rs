//! The odd moves above x, which stay in their row, listed by the shape that they lead to.

use crate::engines::MAX_MULTIPLICITY;
use crate::engines::cpu::prefetch;
use crate::engines::shapes::{PURE, Shapes};
use crate::position::Semigroup;
use std::hint::select_unpredictable;

const WORDS_IN_LINE: usize = 4;

/// Shapes with a move up to one shape, as bits of a row's words. They cluster in a few words, about
/// one for each of its generators. A fixed count of those needs no branch, and no pass to count them.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line {
    /// First those in the shape's own word, and then those in the nearest others.
    bits: [u64; WORDS_IN_LINE + 1],
    words: [u32; WORDS_IN_LINE + 1],
    /// The line with more of them, or 0.
    next: u32,
}

const _: () = assert!(size_of::<Line>() == 64);

impl Line {
    /// Spare entries name different words, so that their writes do not wait for each other.
    const EMPTY: Line = Line { bits: [0; WORDS_IN_LINE + 1], words: [0, 0, 1, 2, 3], next: 0 };
}

#[derive(Default)]
pub struct MovesUp {
    /// By rank, and then those that overflowed.
    lines: Vec<Line>,
    /// By rank, a copy of `next`, so that a second line can be fetched without waiting for the first.
    second_lines: Vec<u32>,
    /// By node.
    progress: Vec<Progress>,
    /// By node, a range of `children`, which ascend and come each with its largest generator.
    starts: Vec<u32>,
    children: Vec<(u32, u32)>,
}

/// How far a shape's lines are filled. It is kept apart from them, as reading one would wait for memory.
#[derive(Clone, Copy, Default)]
struct Progress {
    /// The shapes of the word at hand that have a move to it.
    sources: u64,
    rank: u32,
    /// Of the entries in its first line, for words other than its own.
    used: u32,
}

/// A node whose parent has been visited.
#[derive(Clone, Copy, Default)]
struct Visit {
    node: u32,
    gap: u32,
    /// In the list of targets, its parent's that are below `gap`. Its own will follow them.
    first: u32,
    end: u32,
}

impl MovesUp {
    /// The bytes for each shape, as measured.
    pub fn bytes_per_shape(half: &Semigroup) -> u64 {
        72 + 9 * half.genus() / 4 + 3 * u64::from(half.multiplicity())
    }

    /// A move beyond a shape's largest generator a leads to its child. A move below a leads to
    /// where its parent's does, with a added. So the ranks are taken in descending order, which has
    /// parents first, and only the lists along one path are held.
    #[inline(always)]
    pub fn compute(&mut self, shapes: &Shapes) {
        self.list_children(shapes);
        let MovesUp { lines, second_lines, progress, starts, children } = self;
        lines.clear();
        lines.reserve((2 + shapes.levels.len() / 24) * shapes.len());
        lines.resize(shapes.len(), Line::EMPTY);
        second_lines.clear();
        second_lines.resize(shapes.len(), 0);
        progress.resize(shapes.len(), Progress::default());
        let (progress, starts, children) = (&mut progress[..], &starts[..], &children[..]);
        for (rank, &node) in (0..).zip(&shapes.nodes_by_rank) {
            progress[node as usize] = Progress { sources: 0, rank, used: 0 };
        }
        // A path has no more nodes than the multiplicity, and each has a move for a gap at most.
        let most = shapes.levels.len() * MAX_MULTIPLICITY as usize + 1;
        let (targets, visits) = (&mut vec![PURE; most][..], &mut vec![Visit::default(); most][..]);
        let reached = &mut vec![PURE; 64 * shapes.levels.len() + 1][..];
        let mut waiting = 1;
        for (word, nodes) in shapes.nodes_by_rank.chunks(64).enumerate().rev() {
            let mut count = 0;
            for bit in (0..nodes.len()).rev().map(|bit| 1 << bit) {
                let mut reach = |target: u32| {
                    let sources = &mut progress[target as usize].sources;
                    reached[count] = target;
                    count += usize::from(*sources == 0);
                    *sources |= bit;
                    target
                };
                waiting -= 1;
                let Visit { node, gap, first, end } = visits[waiting];
                let (earlier, own) = targets.split_at_mut(end as usize);
                if let Some(adder) = shapes.links.adder(gap) {
                    for (target, &parents) in own.iter_mut().zip(&earlier[first as usize..]) {
                        *target = reach(adder.add_to(parents));
                    }
                }
                let own = starts[node as usize] as usize..starts[node as usize + 1] as usize;
                for (&(node, gap), place) in children[own].iter().zip(2 * end - first..) {
                    targets[place as usize] = reach(node);
                    visits[waiting] = Visit { node, gap, first: end, end: place };
                    waiting += 1;
                }
            }
            for &target in &reached[..count] {
                enter((lines, second_lines), &mut progress[target as usize], word as u32);
            }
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

    pub fn line_count(&self) -> usize {
        self.lines.len()
    }

    #[inline(always)]
    pub fn fetch(&self, rank: usize) {
        prefetch(&self.lines, rank);
        prefetch(&self.lines, self.second_lines.get(rank).map_or(0, |&line| line as usize));
    }

    /// Sets in `row` the shapes of a line, but for those in its own word. Returns those, and the next line or 0.
    ///
    /// A shape's first line is its rank. The next one has none in that shape's word or the one after.
    #[inline(always)]
    pub fn strike(&self, line: usize, row: &mut [u64]) -> (u64, u32) {
        let Line { bits, words, next } = &self.lines[line];
        prefetch(&self.lines, *next as usize);
        words.iter().zip(bits).skip(1).for_each(|(&word, bits)| row[word as usize] |= bits);
        (bits[0], *next)
    }

    #[cfg(test)]
    pub fn bytes(&self) -> usize {
        size_of_val(&self.lines[..]) + 32 * self.progress.len()
    }
}

/// Enters a shape's sources in `word`, which is nearer to it than all before, in its first line.
#[inline(always)]
fn enter(
    (lines, second_lines): (&mut Vec<Line>, &mut [u32]),
    Progress { sources, rank, used }: &mut Progress,
    word: u32,
) {
    let (bits, is_elsewhere) = (std::mem::take(sources), *rank / 64 != word);
    *used += u32::from(is_elsewhere);
    if *used > WORDS_IN_LINE as u32 {
        let (full, next) = (lines[*rank as usize], lines.len() as u32);
        lines.push(full);
        second_lines[*rank as usize] = next;
        (lines[*rank as usize], *used) = (Line { next, ..Line::EMPTY }, 1);
    }
    let (line, place) = (&mut lines[*rank as usize], select_unpredictable(is_elsewhere, *used, 0));
    (line.bits[place as usize], line.words[place as usize]) = (bits, word);
}
