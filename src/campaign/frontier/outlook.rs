//! Puts each goal's prospect into words, for `status`: its likeliest way, or its hinges.

use super::appraiser::Appraiser;
use super::checkpoint::GoalState;
use super::goals::{Goal, Goals, Prospect};
use super::leaves::Terms;
use super::state::{FrontierState, News};
use super::ways::{Appraisal, Way};
use crate::campaign::knowledge::{Knowledge, hinges};
use crate::error::Result;
use crate::position::{Position, theorems};
use crate::units::{show_list, show_seconds};

/// The part of the time that goes to pricing the ways beyond the allowance, only to show them.
const SHARE: f64 = 0.01;
const FIRST_SECONDS: f64 = 0.01;

/// The ceiling is raised by this factor until a way is found.
const CEILING_GROWTH: f64 = 4.0;

/// A finite or a long child is seldom P. It may be the best buy, but it is no likely answer.
fn is_long_shot(goal: &Position, way: &Way) -> bool {
    !hinges::is_hinge(goal) && way.by_move.is_some_and(|n| !theorems::is_short(&goal.after(n)))
}

/// Takes in an appraisal of a goal, and says whether the goal has newly stalled.
pub fn describe(
    goals: &mut Goals,
    position: &Position,
    appraisal: &Appraisal,
    now: f64,
    knowledge: &Knowledge,
    state: &mut FrontierState,
) -> Result<bool> {
    let (served, is_alone) = (goals.replies_served(position), goals.open.len() == 1);
    let Some(goal) = goals.open.get_mut(position).filter(|_| appraisal.outcome.is_none()) else {
        return Ok(false);
    };
    let known = state.checkpoint.goals.entry(position.to_string()).or_default();
    let blank = GoalState { core_seconds: known.core_seconds, ..GoalState::default() };
    let before = std::mem::take(&mut goal.prospect);
    let likely = appraisal.ways.iter().find(|way| !is_long_shot(position, way));
    if likely.is_none() && !appraisal.is_barren() {
        match &goal.likeliest {
            // What was said of it stands until it is priced again, or its way has failed.
            Some(hoped_for) if knowledge.outcome(hoped_for)?.is_none() => return Ok(false),
            Some(_) => (goal.likeliest, goal.described_at) = (None, None),
            // So does what an earlier run said.
            None if goal.described_at.is_none()
                && appraisal.ways.is_empty()
                && known.next_task.is_some() =>
            {
                return Ok(false);
            }
            None => {}
        }
    }
    if let Some(way) = likely.or(appraisal.ways.first()) {
        let (next_task, next_seconds, chance) =
            (Some(way.describe(position)), Some(way.seconds), Some(way.chance));
        *known = GoalState { next_task, next_seconds, chance, ..blank };
        if likely.is_some() {
            let hoped_for = way.by_move.map_or_else(|| position.clone(), |n| position.after(n));
            (goal.likeliest, goal.described_at) = (Some(hoped_for), Some(now));
        }
        return Ok(false);
    }
    if let Some(price) = appraisal.beyond {
        let words =
            format!("no way that is expected to take under {}", show_seconds(price.max(1.0)));
        *known = GoalState { next_task: Some(words), ..blank };
        return Ok(false);
    }

    let hinges =
        if appraisal.obstacle.is_none() { hinges::hinges(knowledge, position)? } else { vec![] };
    let why = match (&appraisal.obstacle, &hinges[..]) {
        (Some(obstacle), _) => obstacle.clone(),
        (None, []) => format!("no rule can prove {position} P, and no move is left to try"),
        (None, [own]) if own == position => {
            format!("{position} is blocked, as none of its near moves wins")
        }
        (None, _) => format!("{position} is blocked on {}", show_list(&hinges)),
    };
    (goal.prospect, goal.likeliest) =
        (if hinges.is_empty() { Prospect::Exhausted } else { Prospect::Blocked }, None);
    let blocked_on = Vec::from_iter(hinges.iter().map(|hinge| hinge.generators().to_vec()));
    let is_news = goal.prospect != before || blocked_on != known.blocked_on;
    if is_news {
        state.news.extend(served.iter().map(|&(opening, reply)| News::ReplyStalled {
            opening,
            reply,
            why: why.clone(),
        }));
        if served.is_empty() && is_alone && goal.prospect == Prospect::Blocked {
            state.news.push(News::PositionBlocked { why: why.clone() });
        }
    }
    *known = GoalState { next_task: Some(why), blocked_on, ..blank };
    Ok(is_news)
}

/// Prices the goals that have no likely way within the allowance.
#[derive(Default)]
pub struct Forecaster {
    seconds_used: f64,
}

impl Forecaster {
    /// Goes as far as its share of the time allows, and returns the lines along which it found that
    /// an outcome follows.
    pub fn price_dear_goals(
        &mut self,
        goals: &mut Goals,
        now: f64,
        terms: Terms<'_>,
        state: &mut FrontierState,
    ) -> Result<Vec<Vec<Position>>> {
        let is_stale = |goal: &Goal| {
            goal.prospect == Prospect::Open
                && goal.least_price > 0.0
                && goal.described_at != Some(now)
        };
        let mut stale = Vec::from_iter(goals.open.iter_mut().filter(|(_, goal)| is_stale(goal)));
        // Words age faster for a goal that is worth more, and one that has none comes first.
        let urgency =
            |goal: &Goal| goal.worth.sqrt() * goal.described_at.map_or(1e9, |at| now - at);
        stale.sort_by(|a, b| urgency(b.1).total_cmp(&urgency(a.1)));
        let (mut appraiser, mut appraisals) =
            (Appraiser::new(Terms { is_for_show: true, ..terms }, state), vec![]);
        let budget = FIRST_SECONDS + SHARE * now - self.seconds_used;
        for (position, goal) in stale {
            let mut ceiling = goal.least_price;
            while appraiser.effort() < budget {
                ceiling *= CEILING_GROWTH;
                let appraisal = appraiser.goal(position, ceiling)?;
                let Some(price) = appraisal.beyond.filter(|_| appraisal.ways.is_empty()) else {
                    goal.described_at = Some(now);
                    appraisals
                        .extend((!appraisal.is_barren()).then(|| (position.clone(), appraisal)));
                    break;
                };
                ceiling = ceiling.max(price);
            }
        }
        self.seconds_used += appraiser.effort();
        let findings = appraiser.findings;
        for (position, appraisal) in appraisals {
            describe(goals, &position, &appraisal, now, terms.knowledge, state)?;
        }
        Ok(findings)
    }
}
