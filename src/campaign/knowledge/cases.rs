//! Finds proofs by cases: assume that an undecided position is N, then that it is P, and see
//! whether some move wins both ways. It sees only a graph, so what it assumes can reach no store.

use crate::format::claim::{Assumption, Branch, Cases, Claim, Step};
use crate::position::{Outcome, Position};

const MOST_NESTED_SPLITS: usize = 4;

/// How many moves one search may follow, which takes some hundredths of a second.
const MOST_LOOKS: usize = 10_000_000;

/// How many random guesses at all the unknown outcomes are tried first. If a position is not won under one
/// such guess, no proof by cases can win it.
const TRIAL_WORLDS: u64 = 64;

/// An undecided position, with its moves that are not known to lose.
#[derive(Clone, Debug)]
pub struct GraphNode {
    pub position: Position,
    /// Each move, with the place of the node that it leads to.
    pub moves: Vec<(u32, usize)>,
    /// The step that makes the position P if all of `moves` lose.
    pub if_all_lose: Option<Step>,
}

/// A graph of undecided positions, in which each node comes after the nodes that its moves lead to.
#[derive(Clone, Debug, Default)]
pub struct Graph(pub Vec<GraphNode>);

/// What a node is under some assumptions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NodeValue {
    Unknown,
    Assumed(Outcome),
    Derived(Step),
}

impl NodeValue {
    pub fn outcome(self) -> Option<Outcome> {
        match self {
            NodeValue::Unknown => None,
            NodeValue::Assumed(outcome) => Some(outcome),
            NodeValue::Derived(step) => Some(if step.proves_p() { Outcome::P } else { Outcome::N }),
        }
    }

    fn is_won(self) -> bool {
        matches!(self, NodeValue::Derived(Step::Move(_)))
    }
}

/// Places of nodes, each with the outcome that is assumed of it.
type Assumed = Vec<(usize, Outcome)>;

impl Graph {
    /// Derives what follows if `assume` gives the outcome of some nodes that do not follow already.
    pub fn values(&self, mut assume: impl FnMut(usize) -> Option<Outcome>) -> Vec<NodeValue> {
        let mut values: Vec<NodeValue> = vec![];
        for (place, GraphNode { moves, if_all_lose, .. }) in self.0.iter().enumerate() {
            let is = |child: usize, outcome| values[child].outcome() == Some(outcome);
            let winner = moves.iter().find(|&&(_, child)| is(child, Outcome::P));
            let all_lose = || moves.iter().all(|&(_, child)| is(child, Outcome::N));
            let step = winner.map(|&(n, _)| Step::Move(n)).or(if_all_lose.filter(|_| all_lose()));
            let value =
                step.map(NodeValue::Derived).or_else(|| assume(place).map(NodeValue::Assumed));
            values.push(value.unwrap_or(NodeValue::Unknown));
        }
        values
    }

    fn values_if(&self, assumed: &Assumed) -> Vec<NodeValue> {
        self.values(|place| assumed.iter().find(|it| it.0 == place).map(|it| it.1))
    }

    /// Finds a proof by cases for the last node if it can, and otherwise for another node. The cases nest
    /// as little as they can.
    pub fn find_cases(&self) -> Option<Cases> {
        let plain = self.values(|_| None);
        let mut hopeful =
            Vec::from_iter((0..self.0.len()).rev().filter(|&it| plain[it] == NodeValue::Unknown));
        let mut random = fastrand::Rng::with_seed(0);
        for world in 0..TRIAL_WORLDS {
            // The first worlds have few P-positions, and the last many.
            let outcome =
                |_| Some(if random.u64(..TRIAL_WORLDS) < world { Outcome::P } else { Outcome::N });
            let values = self.values(outcome);
            hopeful.retain(|&place| values[place].is_won());
        }
        let looks: usize = self.0.iter().map(|node| 1 + node.moves.len()).sum();
        hopeful.iter().take(8).find_map(|&goal| {
            let mut tries_left = MOST_LOOKS / looks;
            let leaves = (1..=MOST_NESTED_SPLITS)
                .find_map(|depth| self.split(goal, vec![], depth, &mut tries_left))?;
            let branches = leaves.iter().map(|assumed| self.branch(goal, assumed)).collect();
            Some(Cases { position: self.name(goal), branches })
        })
    }

    /// The assumptions of each branch in which a move wins `goal`, after at most `depth` more splits.
    fn split(
        &self,
        goal: usize,
        assumed: Assumed,
        depth: usize,
        tries_left: &mut usize,
    ) -> Option<Vec<Assumed>> {
        *tries_left = tries_left.checked_sub(1)?;
        let values = self.values_if(&assumed);
        if values[goal].is_won() {
            return Some(vec![assumed]);
        }
        (0..goal).filter(|&place| depth > 0 && values[place] == NodeValue::Unknown).find_map(
            |place| {
                let mut leaves = vec![];
                for outcome in [Outcome::N, Outcome::P] {
                    let deeper = [&assumed[..], &[(place, outcome)]].concat();
                    leaves.extend(self.split(goal, deeper, depth - 1, tries_left)?);
                }
                Some(leaves)
            },
        )
    }

    /// The branch of a proof for these assumptions, with only the claims that the goal's claim rests on.
    fn branch(&self, goal: usize, assumed: &Assumed) -> Branch {
        let (values, mut is_needed, mut claims) =
            (self.values_if(assumed), vec![false; goal + 1], vec![]);
        is_needed[goal] = true;
        for place in (0..=goal).rev() {
            let (true, NodeValue::Derived(step)) = (is_needed[place], values[place]) else {
                continue;
            };
            claims.push(Claim { position: self.name(place), step });
            for &(n, child) in &self.0[place].moves {
                is_needed[child] |= step.winning_move().is_none_or(|winner| winner == n);
            }
        }
        claims.reverse();
        let assumption = |&(place, outcome): &(usize, Outcome)| Assumption {
            position: self.name(place),
            is_p: outcome == Outcome::P,
        };
        Branch { assumptions: assumed.iter().map(assumption).collect(), claims }
    }

    fn name(&self, place: usize) -> Vec<u32> {
        self.0[place].position.generators().to_vec()
    }
}
