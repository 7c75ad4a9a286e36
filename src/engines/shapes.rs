//! The shapes of a block's core H, as a tree in which every move is one step from its parent's move.
//!
//! A shape is H together with a + H for each of its generators a, which are gaps. Its
//! parent lacks the largest generator, and the root is the pure shape. Nodes are numbered by
//! largest generator, so each gap has one *level* of consecutive nodes: one for every earlier node
//! that does not hold that gap, in the same order. A bitmap of those nodes and a popcount therefore
//! add a generator to a shape, with no hashing and whatever the multiplicity.
//!
//! A shape's *rank* is its place in the order of the format, which is this tree's post-order.

use super::cpu::vectorised;
use crate::position::Semigroup;
use smallvec::SmallVec;
use std::ops::Range;

/// The pure shape's node.
pub const PURE: u32 = 0;

/// For 32 consecutive nodes: which of them lack a level's gap, and the first of their children in that
/// level.
#[derive(Clone, Copy)]
struct ChildLink {
    lacking: u32,
    first_child: u32,
}

/// Adds one gap to shapes.
#[derive(Clone, Copy)]
pub struct Adder<'a>(&'a [ChildLink]);

impl Adder<'_> {
    /// The shape with the gap added. The generators of `node` must all be below the gap.
    #[inline(always)]
    pub fn add_to(self, node: u32) -> u32 {
        let ChildLink { lacking, first_child } = self.0[node as usize / 32];
        let up_to_node = lacking << (31 - node % 32);
        let child = (first_child + up_to_node.count_ones()).wrapping_sub(1);
        std::hint::select_unpredictable(up_to_node >> 31 == 1, child, node)
    }
}

/// The part of the tree that other blocks need: about 5 bytes a shape.
pub struct Links {
    /// Which of `links` belong to each number's level, for the numbers up to the Frobenius number. The
    /// range is empty for a member of the core.
    ranges: Vec<Range<usize>>,
    links: Vec<ChildLink>,
}

impl Links {
    /// Returns the adder for the gap `n`, or `None` if `n` is in the core and so in every shape already.
    #[inline(always)]
    pub fn adder(&self, n: u32) -> Option<Adder<'_>> {
        let range = self.ranges.get(n as usize).filter(|range| !range.is_empty())?;
        Some(Adder(&self.links[range.clone()]))
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.ranges[..]) + size_of_val(&self.links[..])
    }
}

/// The nodes whose largest generator is `gap`.
pub struct Level {
    pub gap: u32,
    pub nodes: Range<usize>,
}

pub struct Shapes {
    pub frobenius: u32,
    pub levels: Vec<Level>,
    pub links: Links,
    pub parents: Vec<u32>,
    pub nodes_by_rank: Vec<u32>,
}

impl Shapes {
    /// `None` if there are more than `limit` shapes.
    pub fn new(half: &Semigroup, limit: usize) -> Option<Self> {
        let gaps: Vec<u32> = half.gaps().collect();
        let frobenius = gaps.last().copied().unwrap_or(0);
        let links = Links { ranges: vec![0..0; frobenius as usize + 1], links: vec![] };
        let mut shapes =
            Shapes { frobenius, levels: vec![], links, parents: vec![PURE], nodes_by_rank: vec![] };
        let is_member: Vec<bool> = (0..=frobenius).map(|n| half.contains(n.into())).collect();
        for gaps in gaps.chunks(32) {
            vectorised(
                #[inline(always)]
                || shapes.grow(&is_member, gaps, limit),
            )?;
        }
        shapes.links.links.shrink_to_fit();
        shapes.nodes_by_rank = post_order(&shapes.parents);
        Some(shapes)
    }

    /// Adds the levels of up to 32 more gaps.
    #[inline(always)]
    fn grow(&mut self, is_member: &[bool], gaps: &[u32], limit: usize) -> Option<()> {
        let outside = |generator: u32| {
            let is_covered = |gap: u32| gap >= generator && is_member[(gap - generator) as usize];
            gaps.iter().rev().fold(0u32, |bits, &gap| bits << 1 | u32::from(!is_covered(gap)))
        };
        // For each node, which of `gaps` it lacks.
        let mut lacks = vec![u32::MAX; self.len()];
        for level in &self.levels {
            let outside = outside(level.gap);
            for node in level.nodes.clone() {
                lacks[node] = lacks[self.parents[node] as usize] & outside;
            }
        }
        for (bit, &gap) in gaps.iter().enumerate() {
            let (start, first_link) = (self.len(), self.links.links.len());
            for (group, lacks) in lacks.chunks(32).enumerate() {
                let bits = lacks.iter().enumerate().map(|(i, lacks)| (lacks >> bit & 1) << i);
                let lacking = bits.fold(0, |lacking, bit| lacking | bit);
                self.links
                    .links
                    .push(ChildLink { lacking, first_child: self.parents.len() as u32 });
                let mut rest = lacking;
                self.parents.extend((0..lacking.count_ones()).map(|_| {
                    let parent = 32 * group as u32 + rest.trailing_zeros();
                    rest &= rest - 1;
                    parent
                }));
            }
            if self.len() > limit {
                return None;
            }
            let outside = outside(gap);
            lacks.resize(self.len(), 0);
            for node in start..self.len() {
                lacks[node] = lacks[self.parents[node] as usize] & outside;
            }
            self.links.ranges[gap as usize] = first_link..self.links.links.len();
            self.levels.push(Level { gap, nodes: start..self.len() });
        }
        Some(())
    }

    pub fn len(&self) -> usize {
        self.parents.len()
    }

    /// The levels of the gaps that are at least `n`.
    pub fn levels_from(&self, n: u32) -> &[Level] {
        &self.levels[self.levels.partition_point(|level| level.gap < n)..]
    }

    /// Maps shapes into the tree of `target` by adding `shift` to every generator. `levels` must be the
    /// last levels of this tree. Their nodes' `images` are filled in from those of the earlier nodes, which
    /// must be there already. `visit` is called with each such node's entry in `items`, and its image.
    #[inline(always)]
    pub fn map_into<T>(
        &self,
        target: &Links,
        (levels, shift): (&[Level], u32),
        images: &mut [u32],
        items: &mut [T],
        mut visit: impl FnMut(&mut T, u32),
    ) {
        for level in levels {
            let (earlier, own) = images[..level.nodes.end].split_at_mut(level.nodes.start);
            let pairs = own.iter_mut().zip(&self.parents[level.nodes.clone()]);
            let nodes = pairs.zip(&mut items[level.nodes.clone()]);
            match target.adder(level.gap + shift) {
                Some(adder) => nodes.for_each(|((image, &p), item)| {
                    *image = adder.add_to(earlier[p as usize]);
                    visit(item, *image);
                }),
                None => nodes.for_each(|((image, &p), item)| {
                    *image = earlier[p as usize];
                    visit(item, *image);
                }),
            }
        }
    }

    /// The node of the shape that the ascending `members` generate.
    fn node_of(&self, members: impl IntoIterator<Item = u32>) -> u32 {
        let adders = members.into_iter().filter_map(|n| self.links.adder(n));
        adders.fold(PURE, |node, adder| adder.add_to(node))
    }

    /// The rank of the shape that the ascending `members` generate.
    pub fn rank(&self, members: impl IntoIterator<Item = u32>) -> u32 {
        let node = self.node_of(members);
        self.nodes_by_rank.iter().position(|&n| n == node).expect("every node has a rank") as u32
    }

    /// The generators other than 0 of the shape with this rank, descending.
    pub fn generators(&self, rank: u32) -> impl Iterator<Item = u32> + '_ {
        let node = self.nodes_by_rank[rank as usize];
        let path = std::iter::successors(Some(node), |&node| Some(self.parents[node as usize]));
        path.take_while(|&node| node != PURE).map(|node| {
            self.levels[self.levels.partition_point(|level| level.nodes.end <= node as usize)].gap
        })
    }
}

/// The shapes of a small core, each with its generators at hand. Here a shape is known by its rank.
pub struct RankedShapes {
    tree: Shapes,
    ranks_by_node: Vec<u32>,
    generators: Vec<SmallVec<[u32; 8]>>,
}

impl RankedShapes {
    /// `None` if there are more than `limit` shapes.
    pub fn new(core: &Semigroup, limit: usize) -> Option<Self> {
        let tree = Shapes::new(core, limit)?;
        let mut ranks_by_node = vec![0; tree.len()];
        (0..)
            .zip(&tree.nodes_by_rank)
            .for_each(|(rank, &node)| ranks_by_node[node as usize] = rank);
        let ascending = |rank| {
            let mut generators = SmallVec::from_iter(tree.generators(rank).chain([0]));
            generators.reverse();
            generators
        };
        let generators = (0..tree.len() as u32).map(ascending).collect();
        Some(RankedShapes { tree, ranks_by_node, generators })
    }

    pub fn len(&self) -> usize {
        self.tree.len()
    }

    /// The minimal generators of a shape, ascending from 0.
    #[inline(always)]
    pub fn generators(&self, shape: usize) -> &[u32] {
        &self.generators[shape]
    }

    /// The shape that 0 and the ascending `members` generate.
    pub fn rank_of(&self, members: impl IntoIterator<Item = u32>) -> u32 {
        self.ranks_by_node[self.tree.node_of(members) as usize]
    }

    /// The rank of the shape that `shape` and `n` generate together.
    pub fn rank_with(&self, shape: usize, n: u32) -> u32 {
        let generators = self.generators(shape);
        let Err(place) = generators.binary_search(&n) else { return shape as u32 };
        let (below, above) = generators.split_at(place);
        self.rank_of(below.iter().chain([&n]).chain(above).copied())
    }
}

/// The nodes in post-order, given that parents and elder siblings have lower numbers.
fn post_order(parents: &[u32]) -> Vec<u32> {
    let mut sizes = vec![1u32; parents.len()];
    for node in (1..parents.len()).rev() {
        sizes[parents[node] as usize] += sizes[node];
    }
    let mut nodes = vec![PURE; parents.len()];
    let mut next_rank = vec![0u32; parents.len()];
    for node in 1..parents.len() {
        let first = next_rank[parents[node] as usize];
        next_rank[parents[node] as usize] += sizes[node];
        next_rank[node] = first;
        nodes[(first + sizes[node] - 1) as usize] = node as u32;
    }
    nodes
}
