//! The long positions that an undecided position hinges on. No known rule can prove one P.

use super::cases::Graph;
use super::outcomes::Knowledge;
use crate::error::Result;
use crate::position::{ListedMoves, Position, theorems};
use std::collections::BTreeSet;

/// Whether a position is long, with a prime gcd of 3 or more.
pub fn is_hinge(position: &Position) -> bool {
    position.gcd() >= 3 && theorems::is_prime(position.gcd()) && !theorems::is_short(position)
}

/// The undecided positions that `children` lead to from `start`, which is among them.
fn undecided_from(
    knowledge: &Knowledge,
    start: &Position,
    children: impl Fn(&Position) -> Vec<Position>,
) -> Result<BTreeSet<Position>> {
    let (mut reached, mut waiting) = (BTreeSet::new(), vec![start.clone()]);
    while let Some(position) = waiting.pop() {
        if !reached.contains(&position) && knowledge.outcome(&position)?.is_none() {
            waiting.extend(children(&position));
            reached.insert(position);
        }
    }
    Ok(reached)
}

/// The children with the same gcd, if the position is short.
fn children_if_short(position: &Position) -> Vec<Position> {
    let moves = ListedMoves::if_short(position).map_or(vec![], |moves| moves.same_gcd);
    moves.into_iter().map(|n| position.adjoin(n)).collect()
}

/// The undecided positions that moves through undecided short positions reach, with the same gcd.
pub fn undecided_through_short(
    knowledge: &Knowledge,
    start: &Position,
) -> Result<BTreeSet<Position>> {
    undecided_from(knowledge, start, children_if_short)
}

/// The hinges of a position, ascending: the long positions among those that [`undecided_through_short`]
/// gives.
pub fn hinges(knowledge: &Knowledge, start: &Position) -> Result<Vec<Position>> {
    Ok(undecided_through_short(knowledge, start)?.into_iter().filter(is_hinge).collect())
}

/// The hinges of a graph's last position, as far as the graph goes.
pub fn among(graph: &Graph) -> Vec<Position> {
    let mut reached = BTreeSet::from_iter(graph.0.len().checked_sub(1));
    let mut hinges = BTreeSet::new();
    while let Some(node) = reached.pop_last().map(|place| &graph.0[place]) {
        if is_hinge(&node.position) {
            hinges.insert(node.position.clone());
        } else if theorems::is_short(&node.position) {
            reached.extend(node.moves.iter().map(|&(_, child)| child));
        }
    }
    Vec::from_iter(hinges)
}

/// The position's hinges, and the hinges of their undecided short children, since a move to such a child
/// could yet win in a hinge.
pub fn all_that_could_help(knowledge: &Knowledge, start: &Position) -> Result<Vec<Position>> {
    let children = |position: &Position| match position.reduced().filter(|_| is_hinge(position)) {
        Some(core) => {
            let children = core.gaps().filter_map(|gap| gap.checked_mul(position.gcd()));
            children.map(|n| position.adjoin(n)).filter(theorems::is_short).collect()
        }
        None => children_if_short(position),
    };
    Ok(undecided_from(knowledge, start, children)?.into_iter().filter(is_hinge).collect())
}
