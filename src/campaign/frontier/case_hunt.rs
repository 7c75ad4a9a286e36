//! Says when a proof by cases is worth looking for: once a goal has no other way, or next to none.

use super::checkpoint::{Checkpoint, GoalState};
use crate::campaign::knowledge::Knowledge;
use crate::error::Result;
use crate::position::Position;
use rustc_hash::{FxHashMap, FxHashSet};

/// The names of the goals whose likeliest way is quick and all but hopeless. That is so when
/// nearly all their moves are known to lose, and the rest are blocked.
pub fn nearly_spent(checkpoint: &Checkpoint) -> FxHashSet<String> {
    let is_it = |goal: &GoalState| {
        goal.next_seconds
            .zip(goal.chance)
            .is_some_and(|(seconds, chance)| seconds < 1.0 && chance < 1e-3)
    };
    checkpoint.goals.iter().filter(|(_, goal)| is_it(goal)).map(|(name, _)| name.clone()).collect()
}

#[derive(Default)]
pub struct CaseHunt {
    /// The goals where a proof by cases has been found, of the goal itself or of a later position, and is
    /// still to be claimed.
    pub promising: Vec<Position>,
    /// When each goal was last tried, and what was undecided after it then.
    tried: FxHashMap<Position, (f64, Vec<Position>)>,
}

impl CaseHunt {
    /// Looks for a proof by cases if that is due for this goal. If there is one, adds the goal to
    /// `promising` and returns true.
    pub fn consider(
        &mut self,
        goal: &Position,
        has_no_way: bool,
        now: f64,
        knowledge: &Knowledge,
        nearly_spent: &FxHashSet<String>,
    ) -> Result<bool> {
        let is_due = self.tried.get(goal).is_none_or(|(at, _)| now > 2.0 * at);
        if !(has_no_way || goal.gcd() == 3 && is_due && nearly_spent.contains(&goal.to_string())) {
            return Ok(false);
        }
        let graph = knowledge.undecided_graph(goal)?;
        let undecided = Vec::from_iter(graph.0.iter().map(|node| node.position.clone()));
        let before = self.tried.insert(goal.clone(), (now, undecided.clone()));
        let is_promising =
            before.is_none_or(|(_, was)| was != undecided) && graph.find_cases().is_some();
        self.promising.extend(is_promising.then(|| goal.clone()));
        Ok(is_promising)
    }
}
