//! Puts each goal's prospect into words, for `status`: its likeliest way, or its hinges.

use super::appraiser::Appraiser;
use super::checkpoint::{Checkpoint, ConditionalWay, GoalState};
use super::goals::{ConditionalUse, Goal, Goals, Prospect};
use super::leaves::{Pricing, Terms};
use super::state::{FrontierState, News};
use super::ways::{Appraisal, Way};
use crate::campaign::knowledge::lookup::claimed_p_positions;
use crate::campaign::knowledge::{Knowledge, hinges};
use crate::error::Result;
use crate::position::{Position, theorems};
use crate::store::Catalogue;
use crate::units::show_list;

/// The parts of the time that go to pricing the ways beyond the allowance, only to show them: first
/// roughly for every goal, and then closely for those that are worth most. The last part is for the ways
/// to a conditional result.
const ROUGH_SHARE: f64 = 0.02;
const CLOSE_SHARE: f64 = 0.005;
const CONDITIONAL_SHARE: f64 = 0.003;
const FIRST_SECONDS: f64 = 0.01;

/// The limit on one round of this pricing. No task is handed out meanwhile, so a round must end before the
/// executor runs out of work.
const MOST_SECONDS_AT_ONCE: f64 = 0.15;

/// The ceiling is raised by this factor until a way is found.
const CEILING_GROWTH: f64 = 4.0;

/// Whether a way hopes that a finite or a long child is P, which is seldom so. Such a way may have the
/// lowest price, but it is no likely answer.
fn is_long_shot(goal: &Position, way: &Way) -> bool {
    !hinges::is_hinge(goal) && way.by_move.is_some_and(|n| !theorems::is_short(&goal.adjoin(n)))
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
    let before = std::mem::take(&mut goal.prospect);
    if let Some(way) = appraisal.ways.iter().find(|way| !is_long_shot(position, way)) {
        set_likeliest(goal, position, way, now, known);
        return Ok(false);
    }
    if !appraisal.is_barren() {
        // The goal's description, even from an earlier run, stands until the forecaster comes to the goal.
        if before != Prospect::Open || known.next_task.is_none() {
            (*known, goal.described_at) = (known.saying("no estimate yet".into()), None);
        }
        goal.long_shot = appraisal.ways.first().cloned();
        return Ok(false);
    }

    let hinges =
        if appraisal.obstacle.is_none() { hinges::hinges(knowledge, position)? } else { vec![] };
    let why = match (&appraisal.obstacle, &hinges[..]) {
        (Some(obstacle), _) => obstacle.clone(),
        (None, []) => format!("no rule can prove {position} P, and no move is left to try"),
        (None, [own]) if own == position => {
            format!("{position} is blocked, as none of its small moves wins")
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
    *known =
        GoalState { blocked_on, has_obstacle: appraisal.obstacle.is_some(), ..known.saying(why) };
    Ok(is_news)
}

fn show_way(position: &Position, way: &Way, known: &mut GoalState) {
    let (next_seconds, chance) = (Some(way.seconds), Some(way.chance));
    let hoped_for = way.by_move.map(|n| (n, position.adjoin(n).generators().to_vec()));
    *known = GoalState { next_seconds, chance, hoped_for, ..known.saying(way.describe(position)) };
}

fn set_likeliest(goal: &mut Goal, position: &Position, way: &Way, now: f64, known: &mut GoalState) {
    show_way(position, way, known);
    let hoped_for = way.by_move.map_or_else(|| position.clone(), |n| position.adjoin(n));
    (goal.likeliest, goal.described_at, goal.is_roughly_priced) =
        (Some(hoped_for), Some(now), false);
}

/// Takes the price off each way whose move has since been refuted, or leads to a goal that is now
/// blocked. That can be the work of any command, and only a search prices a goal anew.
pub fn withdraw_spent_ways(checkpoint: &mut Checkpoint, catalogue: &Catalogue) {
    let p_positions = Vec::from_iter(claimed_p_positions(catalogue, 0));
    let why_spent = |known: &GoalState| {
        let (n, child) = known.hoped_for.as_ref()?;
        let child = Position::new(child).ok()?;
        let is_n = catalogue.claims_on(child.generators()).any(|it| !it.claim.step.proves_p());
        if is_n || p_positions.iter().any(|p| child.move_to(p).is_some()) {
            return Some(format!("the move {n} loses, and no other has an estimate yet"));
        }
        let is_blocked = !checkpoint.goals.get(&child.to_string())?.blocked_on.is_empty();
        is_blocked.then(|| format!("the move {n}, to the blocked position {child}"))
    };
    let spent = checkpoint
        .goals
        .iter()
        .filter_map(|(name, known)| Some((name.clone(), known.saying(why_spent(known)?))));
    checkpoint.goals.extend(Vec::from_iter(spent));
}

/// Prices the goals that have no likely way within the allowance.
#[derive(Default)]
pub struct Forecaster {
    rough_seconds: f64,
    close_seconds: f64,
    conditional_seconds: f64,
    /// When the forecaster last ran, on the clock that `price_dear_goals` is given as `now`.
    pub at: f64,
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
        self.at = now;
        let (mut unpriced, mut priced) = (vec![], vec![]);
        let is_dear = |goal: &Goal| goal.prospect == Prospect::Open && goal.least_price > 0.0;
        for (position, goal) in goals.open.iter_mut().filter(|(_, goal)| is_dear(goal)) {
            let needs_price = match (&goal.likeliest, goal.described_at) {
                (Some(hoped_for), _) => terms.knowledge.outcome(hoped_for)?.is_some(),
                (None, at) => at.is_none_or(|at| now > 2.0 * at + 1.0),
            };
            if needs_price {
                unpriced.push((goal.worth, position, goal));
            } else if let Some(at) = goal.described_at.filter(|&at| at < now) {
                // A description is refreshed sooner for a goal that is worth more.
                let age = if goal.is_roughly_priced { now } else { now - at };
                priced.push((goal.worth * age, position, goal));
            }
        }
        let mut findings = vec![];
        for (mut queue, pricing, share, used) in [
            (unpriced, Pricing::RoughlyForShow, ROUGH_SHARE, &mut self.rough_seconds),
            (priced, Pricing::ForShow, CLOSE_SHARE, &mut self.close_seconds),
        ] {
            queue.sort_by(|a, b| b.0.total_cmp(&a.0));
            let budget = MOST_SECONDS_AT_ONCE.min(FIRST_SECONDS + share * now - *used);
            let mut appraiser = Appraiser::new(Terms { pricing, ..terms }, state);
            let mut appraised = vec![];
            for (_, position, goal) in queue {
                let appraise = |it: &mut Appraiser<'_>, ceiling| it.goal(position, ceiling);
                let appraisal = cheapest_ways(&mut appraiser, goal.least_price, budget, appraise)?;
                appraised.extend(appraisal.map(|appraisal| (position, goal, appraisal)));
            }
            *used += appraiser.effort();
            findings.append(&mut appraiser.findings);
            for (position, goal, appraisal) in appraised {
                let known = state.checkpoint.goals.entry(position.to_string()).or_default();
                (goal.likeliest, goal.described_at) = (None, Some(now));
                match (appraisal.ways.first(), appraisal.obstacle, &goal.long_shot) {
                    (Some(way), ..) => set_likeliest(goal, position, way, now, known),
                    (None, Some(obstacle), _) => {
                        let words = format!("no likely answer is within the limits: {obstacle}");
                        *known = GoalState { has_obstacle: true, ..known.saying(words) }
                    }
                    (None, None, Some(way)) => show_way(position, way, known),
                    (None, None, None) => {
                        *known = known.saying("only unlikely answers are left".into())
                    }
                }
                goal.is_roughly_priced = pricing == Pricing::RoughlyForShow;
            }
        }
        Ok(findings)
    }

    /// Prices a way to a conditional result for each goal that could have one, and has none yet.
    pub fn price_conditional_ways(
        &mut self,
        goals: &mut Goals,
        now: f64,
        terms: Terms<'_>,
        state: &mut FrontierState,
    ) -> Result<()> {
        if goals.conditional_use == ConditionalUse::Nothing {
            return Ok(());
        }
        let mut queue = Vec::from_iter(goals.open.iter_mut().filter(|(position, goal)| {
            position.gcd().is_multiple_of(3) && goal.assumes.is_empty()
        }));
        let urgency =
            |goal: &Goal| goal.worth * (now - goal.conditional_way_priced_at.unwrap_or(-now - 1.0));
        queue.sort_by(|a, b| urgency(b.1).total_cmp(&urgency(a.1)));
        let budget = FIRST_SECONDS + CONDITIONAL_SHARE * now - self.conditional_seconds;
        let budget = budget.min(MOST_SECONDS_AT_ONCE);
        let (mut appraiser, mut priced) = (Appraiser::new(terms, state), vec![]);
        for (position, goal) in queue {
            if appraiser.effort() >= budget {
                break;
            }
            // An appraisal that is cut short is wasted, so one that has begun may overdraw the share. If
            // it is cut short even so, the goal waits for its next turn, and does not hold up the others.
            let appraise = |it: &mut Appraiser<'_>, ceiling| it.conditional_ways(position, ceiling);
            let appraisal = cheapest_ways(&mut appraiser, 1.0, MOST_SECONDS_AT_ONCE, appraise)?;
            goal.conditional_way_priced_at = Some(now);
            priced.extend(appraisal.map(|it| (position.to_string(), it.ways.into_iter().next())));
        }
        self.conditional_seconds += appraiser.effort();
        for (name, way) in priced {
            state.checkpoint.goals.entry(name).or_default().conditional_way =
                way.map(|Way { by_move, seconds, chance, .. }| ConditionalWay {
                    by_move,
                    seconds,
                    chance,
                });
        }
        Ok(())
    }
}

/// Raises the ceiling until a goal's appraisal has a way or can have none, and returns that appraisal.
/// Returns `None` once `budget` seconds of effort are used up.
fn cheapest_ways(
    appraiser: &mut Appraiser<'_>,
    mut ceiling: f64,
    budget: f64,
    appraise: impl Fn(&mut Appraiser<'_>, f64) -> Result<Appraisal>,
) -> Result<Option<Appraisal>> {
    while appraiser.effort() < budget {
        ceiling *= CEILING_GROWTH;
        let appraisal = appraise(appraiser, ceiling)?;
        match appraisal.beyond.filter(|_| appraisal.ways.is_empty()) {
            Some(price) => ceiling = ceiling.max(price),
            None => return Ok(Some(appraisal)),
        }
    }
    Ok(None)
}
