//! Shares the cores between two agendas: the main one, and that of the far moves of assumptions and hinges.

use super::agenda::{Accounts, Agenda, Dispatch};
use super::goals::Goals;
use super::state::FrontierState;
use crate::campaign::knowledge::Knowledge;
use crate::campaign::task::{Capacity, Task};
use crate::error::Result;
use crate::position::Position;

/// A search shares the cores with cones only while its rate is at least this part of theirs.
const SEARCH_RATE_SHARE: f64 = 0.7;

/// Far moves get this part of the time while any goal has another way, and a search among them so many
/// core-seconds at once.
const FAR_SHARE: f64 = 0.05;
const FAR_SLICE: f64 = 0.2;

#[derive(Default)]
pub struct Agendas {
    pub main: Agenda,
    pub far: Agenda,
    /// What each task that has been handed out is for.
    pub accounts: Accounts,
    /// The core-seconds that far moves have had in this pursuit.
    pub far_seconds: f64,
    /// Whether no goal has any other way at a price that the pursuit may pay, so far moves get all the time.
    only_far_is_left: bool,
}

impl Agendas {
    pub fn replace(&mut self, main: Agenda, far: Agenda, only_far_is_left: bool) {
        (self.main, self.far, self.only_far_is_left) = (main, far, only_far_is_left);
        self.far.is_aside = !only_far_is_left;
    }

    /// Says whether a cone has been dropped since the last call, because a block in it cannot be built.
    pub fn take_failure(&mut self) -> bool {
        std::mem::take(&mut self.main.has_met_failure)
            | std::mem::take(&mut self.far.has_met_failure)
    }

    /// The best tasks that the executor has room for: segments before searches, and of each the far ones first if
    /// it is their turn. `now` is the core-seconds of the pursuit so far.
    pub fn next_tasks(
        &mut self,
        goals: &Goals,
        now: f64,
        knowledge: &Knowledge,
        state: &mut FrontierState,
        capacity: Capacity,
    ) -> Result<Option<Vec<Task>>> {
        let is_far_turn = self.only_far_is_left || self.far_seconds + FAR_SLICE <= FAR_SHARE * now;
        let is_goal = |position: &Position| goals.open.contains_key(position);
        let mut dispatch =
            Dispatch { knowledge, is_goal: &is_goal, accounts: &mut self.accounts, state };
        if capacity.takes_segments {
            if is_far_turn && let Some(tasks) = self.far.next_segments(&mut dispatch)? {
                return Ok(Some(tasks));
            }
            if let Some(tasks) = self.main.next_segments(&mut dispatch)? {
                return Ok(Some(tasks));
            }
        }
        if !capacity.takes_searches {
            return Ok(None);
        }
        let far_slice = if self.only_far_is_left { f64::MAX } else { FAR_SLICE };
        if is_far_turn && let Some(task) = self.far.next_search(&mut dispatch, 0.0, far_slice)? {
            return Ok(Some(vec![task]));
        }
        let least_rate = if capacity.takes_segments {
            0.0
        } else {
            SEARCH_RATE_SHARE * self.main.best_cone_rate()
        };
        Ok(self.main.next_search(&mut dispatch, least_rate, f64::MAX)?.map(|task| vec![task]))
    }
}
