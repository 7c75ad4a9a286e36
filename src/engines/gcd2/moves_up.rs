//! The odd moves above x, which stay in their row, listed by the shape that they lead to.

use crate::engines::MAX_MULTIPLICITY;
use crate::engines::cpu::prefetch;
use crate::engines::shapes::{PURE, Shapes};
use crate::position::Semigroup;
use std::hint::select_unpredictable;

const WORDS_IN_LINE: usize = 4;

/// One cache line of the shapes that have a move up to one target shape, as bits of a row's words. They
/// cluster in a few words, about one for each of the target's generators. A line always holds the same
/// number of words, so reading it needs no branch, and no pass is needed to count them.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct UpLine {
    /// The first entry is for the target's own word, and the rest are for the nearest other words.
    bits: [u64; WORDS_IN_LINE + 1],
    words: [u32; WORDS_IN_LINE + 1],
    /// The index of the next line with that target, or 0 if there is none.
    next: u32,
}

const _: () = assert!(size_of::<UpLine>() == 64);

impl UpLine {
    /// The unused places name different words, so that writes to them do not wait for each other.
    const EMPTY: UpLine = UpLine { bits: [0; WORDS_IN_LINE + 1], words: [0, 0, 1, 2, 3], next: 0 };
}

#[derive(Default)]
pub struct MovesUp {
    /// The first line of each shape, indexed by rank, followed by the overflow lines.
    lines: Vec<UpLine>,
    /// A copy of each first line's `next`, indexed by rank, so that a second line can be fetched without
    /// waiting for the first.
    second_lines: Vec<u32>,
    /// How far each shape's first line is filled, indexed by node.
    progress: Vec<LineFill>,
    /// The children of node n in the tree of shapes are `children[starts[n]..starts[n + 1]]`.
    starts: Vec<u32>,
    /// Each child's node and largest generator. The children of one parent ascend.
    children: Vec<(u32, u32)>,
}

/// How far a shape's first line is filled. This is kept apart from the lines, as reading a line would wait
/// for memory.
#[derive(Clone, Copy, Default)]
struct LineFill {
    /// The shapes in the current word that have a move to this shape.
    sources: u64,
    rank: u32,
    /// How many entries of the first line are in use for words other than the shape's own.
    used: u32,
}

/// A node that waits for its visit, and whose parent has had its own.
#[derive(Clone, Copy, Default)]
struct PendingNode {
    node: u32,
    /// The node's largest generator.
    gap: u32,
    /// `targets[first..end]` are where the parent's moves below `gap` lead. The node's own targets will be
    /// written from `end` on.
    first: u32,
    end: u32,
}

impl MovesUp {
    /// The bytes for each shape, as measured.
    pub fn bytes_per_shape(half: &Semigroup) -> u64 {
        72 + 9 * half.genus() / 4 + 3 * u64::from(half.multiplicity())
    }

    /// Lists the moves up of every shape. Let a be a shape's largest generator. A move above a leads to one
    /// of its children in the tree. A move below a leads where the parent's same move does, with a added.
    /// So the ranks are taken in descending order, which has parents first, and only the targets along one
    /// path of the tree are held.
    #[inline(always)]
    pub fn compute(&mut self, shapes: &Shapes) {
        self.list_children(shapes);
        let MovesUp { lines, second_lines, progress, starts, children } = self;
        lines.clear();
        lines.reserve((2 + shapes.levels.len() / 24) * shapes.len());
        lines.resize(shapes.len(), UpLine::EMPTY);
        second_lines.clear();
        second_lines.resize(shapes.len(), 0);
        progress.resize(shapes.len(), LineFill::default());
        let (progress, starts, children) = (&mut progress[..], &starts[..], &children[..]);
        for (rank, &node) in (0..).zip(&shapes.nodes_by_rank) {
            progress[node as usize] = LineFill { sources: 0, rank, used: 0 };
        }
        // A path has no more nodes than the multiplicity, and each has a move for a gap at most.
        let most = shapes.levels.len() * MAX_MULTIPLICITY as usize + 1;
        let (targets, visits) =
            (&mut vec![PURE; most][..], &mut vec![PendingNode::default(); most][..]);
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
                let PendingNode { node, gap, first, end } = visits[waiting];
                let (earlier, own) = targets.split_at_mut(end as usize);
                if let Some(adder) = shapes.links.adder(gap) {
                    for (target, &parents) in own.iter_mut().zip(&earlier[first as usize..]) {
                        *target = reach(adder.add_to(parents));
                    }
                }
                let own = starts[node as usize] as usize..starts[node as usize + 1] as usize;
                for (&(node, gap), place) in children[own].iter().zip(2 * end - first..) {
                    targets[place as usize] = reach(node);
                    visits[waiting] = PendingNode { node, gap, first: end, end: place };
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

    /// Sets in `row` the shapes that a line lists, except those in the target's own word. Returns the bits
    /// for that word, and the index of the next line or 0.
    ///
    /// The index of a shape's first line is its rank. Its further lines list no shape in its own word or
    /// the one after.
    #[inline(always)]
    pub fn strike(&self, line: usize, row: &mut [u64]) -> (u64, u32) {
        let UpLine { bits, words, next } = &self.lines[line];
        prefetch(&self.lines, *next as usize);
        words.iter().zip(bits).skip(1).for_each(|(&word, bits)| row[word as usize] |= bits);
        (bits[0], *next)
    }

    #[cfg(test)]
    pub fn bytes(&self) -> usize {
        size_of_val(&self.lines[..]) + 32 * self.progress.len()
    }
}

/// Moves the sources that a shape has gathered in `word` into its first line. `word` is nearer to the shape
/// than all the words entered before, so if the line is full, those move to an overflow line.
#[inline(always)]
fn enter(
    (lines, second_lines): (&mut Vec<UpLine>, &mut [u32]),
    LineFill { sources, rank, used }: &mut LineFill,
    word: u32,
) {
    let (bits, is_elsewhere) = (std::mem::take(sources), *rank / 64 != word);
    *used += u32::from(is_elsewhere);
    if *used > WORDS_IN_LINE as u32 {
        let (full, next) = (lines[*rank as usize], lines.len() as u32);
        lines.push(full);
        second_lines[*rank as usize] = next;
        (lines[*rank as usize], *used) = (UpLine { next, ..UpLine::EMPTY }, 1);
    }
    let (line, place) = (&mut lines[*rank as usize], select_unpredictable(is_elsewhere, *used, 0));
    (line.bits[place as usize], line.words[place as usize]) = (bits, word);
}
