//! The places where an outcome may follow from what is known. The frontier only points to them, and the
//! knowledge derives what does follow.

use super::case_hunt::CaseHunt;
use super::goals::Goals;
use super::state::{FrontierState, Next};
use crate::campaign::knowledge::Knowledge;
use crate::campaign::knowledge::lookup::claimed_p_positions;
use crate::position::{Position, theorems};
use crate::store::Catalogue;
use std::collections::VecDeque;

pub struct Leads {
    /// Lines of play, each from a goal down to a position whose outcome may be known now.
    pub lines: VecDeque<Vec<Position>>,
    pub case_hunt: CaseHunt,
    /// The goals whose leads have been handed out, and which may be decided by now.
    followed: Vec<Position>,
    /// How many of the store's claims have been searched for new P-positions.
    claims_seen: usize,
}

impl Default for Leads {
    fn default() -> Self {
        let (lines, case_hunt, followed) = Default::default();
        Leads { lines, case_hunt, followed, claims_seen: usize::MAX }
    }
}

impl Leads {
    /// Hands out the next lead for the knowledge to follow.
    pub fn next(&mut self) -> Option<Next> {
        if let Some(line) = self.lines.pop_front() {
            self.followed.push(line[0].clone());
            return Some(Next::Derive(line));
        }
        let goal = self.case_hunt.promising.pop()?;
        self.followed.push(goal.clone());
        Some(Next::DeriveByCases(goal))
    }

    /// Drops the goals that a lead has decided, and says whether there were any.
    pub fn settle_goals(
        &mut self,
        goals: &mut Goals,
        knowledge: &Knowledge,
        state: &mut FrontierState,
    ) -> bool {
        let mut decided = std::mem::take(&mut self.followed);
        decided.retain(|position| knowledge.claimed(position).is_some());
        decided.iter().for_each(|position| goals.settle(position, state));
        !decided.is_empty()
    }

    /// Adds a lead for each goal that is one move from a P-position, where the goal or that position is new.
    pub fn look_for_winning_moves(&mut self, goals: &mut Goals, knowledge: &Knowledge) {
        let catalogue = knowledge.store().catalogue();
        let first_new = std::mem::replace(&mut self.claims_seen, catalogue.claims().len());
        let newcomers = std::mem::take(&mut goals.newcomers);
        // A mate may be far beyond the moves that an appraisal tries.
        let by_pairing =
            newcomers.iter().filter_map(|it| Some(vec![it.clone(), theorems::paired_child(it)?]));
        self.lines.extend(by_pairing);
        self.add_moves_into_claims(&newcomers, &catalogue, 0);
        if claimed_p_positions(&catalogue, first_new).next().is_some() {
            self.add_moves_into_claims(&goals.watched(), &catalogue, first_new);
        }
    }

    fn add_moves_into_claims(
        &mut self,
        goals: &[Position],
        catalogue: &Catalogue,
        first_claim: usize,
    ) {
        for target in claimed_p_positions(catalogue, first_claim).take_while(|_| !goals.is_empty())
        {
            let parents = goals.iter().filter(|goal| goal.move_to(target).is_some());
            let target = || Position::generated_by(target.iter().copied());
            self.lines.extend(parents.map(|goal| vec![goal.clone(), target()]));
        }
    }
}
