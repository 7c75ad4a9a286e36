//! The bets that have had some work and are not decided yet. Each goes into the record of odds once it is.

use super::odds;
use super::state::FrontierState;
use super::ways::Bet;
use crate::campaign::knowledge::Knowledge;
use crate::campaign::task::{Done, Ending, Job};
use crate::engines::finite;
use crate::error::Result;
use crate::position::{Outcome, Position};
use rustc_hash::{FxHashMap, FxHashSet};

struct OpenBet {
    bet: Bet,
    core_seconds: f64,
}

#[derive(Default)]
pub struct OpenBets {
    by_position: FxHashMap<Position, OpenBet>,
    /// The positions for which a walk has found no way at any price.
    pub stalled: FxHashSet<Position>,
}

impl OpenBets {
    /// Adds a task's time to the cost of the bets that it served.
    pub fn charge(&mut self, bets: &[Bet], done: &Done, state: &FrontierState) {
        let core_seconds = match done.task.job {
            // The journal is checked a batch at a time, so each search is charged an estimate of its part.
            Job::Search(..) => {
                state.costs.with_checks(done.core_seconds, finite::cost::CHECK_RATIO)
            }
            Job::CheckBatch(..) => 0.0,
            _ => done.core_seconds,
        };
        // A check can come after its bet is settled, and must not open it again.
        let opens_bets =
            matches!(done.ending, Ending::Built(_) | Ending::Decided(_) | Ending::Paused(_));
        for bet in bets {
            if opens_bets && !self.by_position.contains_key(&bet.position) {
                self.by_position
                    .insert(bet.position.clone(), OpenBet { bet: bet.clone(), core_seconds: 0.0 });
            }
            if let Some(open) = self.by_position.get_mut(&bet.position) {
                open.core_seconds += core_seconds;
            }
        }
    }

    /// Records the bets whose positions are decided. One on a position that has stalled is lost, as that can no
    /// longer be shown P.
    pub fn settle(&mut self, knowledge: &Knowledge, state: &mut FrontierState) -> Result<()> {
        for (position, open) in std::mem::take(&mut self.by_position) {
            let outcome = knowledge.outcome(&position)?;
            if outcome.is_none() && !self.stalled.contains(&position) {
                self.by_position.insert(position, open);
                continue;
            }
            let (OpenBet { bet, core_seconds }, is_won) = (open, outcome == Some(Outcome::P));
            odds::tally(&mut state.checkpoint.bets, bet.class, is_won, core_seconds, bet.estimate);
        }
        Ok(())
    }
}
