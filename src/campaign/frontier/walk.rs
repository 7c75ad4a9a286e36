//! One walk over the goals: it appraises each, and gathers the attempts that are worth making.

use super::agenda::Draft;
use super::appraiser::Appraiser;
use super::case_hunt::CaseHunt;
use super::goals::{ConditionalUse, Goal};
use super::ways::Appraisal;
use crate::campaign::knowledge::hinges;
use crate::error::Result;
use crate::position::Position;
use rustc_hash::FxHashSet;

/// Ways are listed up to this many times the allowance, as one may serve several goals.
const SHARING_MARGIN: f64 = 2.0;

/// A goal whose least price is this many times too high is passed over, until the time has doubled.
const OUT_OF_REACH: f64 = 3.0;

/// A conditional result gains this part of a goal's worth. So a proof is taken wherever it is as cheap.
const CONDITIONAL_GAIN: f64 = 0.6;

/// One step that deepens a hinge's block may cost these core-seconds plus all those spent so far, and no
/// more.
const FIRST_FAR_STEP: f64 = 30.0;

/// The assumptions of a reply that would win count for this many times the reply's own worth.
const OPENING_STAKE: f64 = 100.0;

/// The settings of one walk.
#[derive(Clone, Copy)]
pub struct WalkRules {
    pub allowance: f64,
    /// The core-seconds spent so far on this pursuit (`now`), and in all runs (`all_seconds`).
    pub now: f64,
    pub all_seconds: f64,
    pub conditional_use: ConditionalUse,
    /// Whether far moves are tried in hinges, and whether in assumptions. There may be no end of either.
    pub tries_hinges: bool,
    pub deepens_assumptions: bool,
}

/// What a walk has found.
#[derive(Default)]
pub struct WalkResults {
    /// The attempts toward outcomes and conditional results.
    pub draft: Draft,
    /// The attempts on the far moves of assumptions and hinges.
    pub far_draft: Draft,
    /// Allowances at which the walk would have found more ways.
    pub further_allowances: Vec<f64>,
    /// Each goal that was appraised, with its ways to an outcome.
    pub appraisals: Vec<(Position, Appraisal)>,
    /// The goals that have a conditional result for the first time.
    pub newly_conditional: Vec<Position>,
    /// Lines of play along which an outcome follows from what is known.
    pub leads: Vec<Vec<Position>>,
    /// The positions that have no way at any price.
    pub stalled: Vec<Position>,
    /// An estimate of the seconds that the walk took.
    pub effort: f64,
}

pub struct Walk<'a> {
    appraiser: Appraiser<'a>,
    rules: WalkRules,
    results: WalkResults,
}

impl<'a> Walk<'a> {
    pub fn new(appraiser: Appraiser<'a>, rules: WalkRules) -> Self {
        Walk { appraiser, rules, results: WalkResults::default() }
    }

    pub fn finish(self) -> WalkResults {
        let effort = self.appraiser.effort();
        WalkResults {
            effort,
            leads: self.appraiser.findings,
            stalled: self.appraiser.stalled,
            ..self.results
        }
    }

    /// Gathers all that is worth trying for one goal. `nearly_spent` names the goals that have next to no way left.
    pub fn visit(
        &mut self,
        position: &Position,
        goal: &mut Goal,
        case_hunt: &mut CaseHunt,
        nearly_spent: &FxHashSet<String>,
    ) -> Result<()> {
        let Some(appraisal) = self.appraise(position, goal)? else {
            return self.seek_far_winners(position, goal, None);
        };
        if appraisal.outcome.is_none() {
            let (is_new, knowledge) =
                (self.seek_conditional(position, goal)?, self.appraiser.terms.knowledge);
            let is_due = is_new || appraisal.is_barren();
            if case_hunt.consider(position, is_due, self.rules.now, knowledge, nearly_spent)? {
                // A proof by cases is at hand, so any conditional result is no news.
                goal.assumes.clear();
                return Ok(());
            }
            self.results.newly_conditional.extend(is_new.then(|| position.clone()));
            self.seek_far_winners(position, goal, Some(&appraisal))?;
        }
        self.results.appraisals.push((position.clone(), appraisal));
        Ok(())
    }

    fn ceiling(&self, goal: &Goal) -> f64 {
        SHARING_MARGIN * self.rules.allowance * goal.worth
    }

    /// Takes in the ways to a goal's outcome, and returns their appraisal. It is `None` if the goal is
    /// still out of reach, and has been passed over.
    fn appraise(&mut self, position: &Position, goal: &mut Goal) -> Result<Option<Appraisal>> {
        let (ceiling, now) = (self.ceiling(goal), self.rules.now);
        if goal.least_price > OUT_OF_REACH * ceiling && now < 2.0 * goal.appraised_at + 1.0 {
            self.results.further_allowances.push(goal.least_price / goal.worth);
            return Ok(None);
        }
        let appraisal = self.appraiser.goal(position, ceiling)?;
        self.take_in(&appraisal, goal.worth);
        (goal.least_price, goal.appraised_at) = (appraisal.least_price().unwrap_or(0.0), now);
        Ok(Some(appraisal))
    }

    /// Adds the attempts of an appraisal's ways to the draft. `gain` is the worth that any of those ways
    /// would gain.
    fn take_in(&mut self, appraisal: &Appraisal, gain: f64) {
        for way in &appraisal.ways {
            way.attempts
                .iter()
                .for_each(|attempt| self.results.draft.add(attempt, gain / way.price));
        }
        self.results.further_allowances.extend(appraisal.beyond.map(|price| price / gain));
    }

    /// Notes an undecided goal's conditional result, or else takes in the ways to one. Says whether it has
    /// a result that it did not have before.
    fn seek_conditional(&mut self, position: &Position, goal: &mut Goal) -> Result<bool> {
        if self.rules.conditional_use == ConditionalUse::Nothing
            || !position.gcd().is_multiple_of(3)
        {
            return Ok(false);
        }
        let result = self.appraiser.conditional_result(position);
        let conclusion = result.as_ref().and_then(|it| it.implication.steps.last());
        goal.would_be_p = conclusion.is_some_and(|last| last.step.winning_move().is_none());
        let assumes = Vec::from_iter(result.iter().flat_map(|it| it.assumptions()));
        let had_none = std::mem::replace(&mut goal.assumes, assumes).is_empty();
        if result.is_none() {
            let ways =
                self.appraiser.conditional_ways(position, CONDITIONAL_GAIN * self.ceiling(goal))?;
            self.take_in(&ways, CONDITIONAL_GAIN * goal.worth);
            let least = ways.least_price().map_or(f64::MAX, |price| price / CONDITIONAL_GAIN);
            goal.least_price = goal.least_price.min(least);
        }
        Ok(had_none && result.is_some())
    }

    /// Takes in the far moves that could decide a goal: in its assumptions if it has any, or else in its
    /// hinges if it is blocked. Each doubling of a bound has about the same chance, so the cheapest and the
    /// most depended on come first.
    fn seek_far_winners(
        &mut self,
        position: &Position,
        goal: &Goal,
        appraisal: Option<&Appraisal>,
    ) -> Result<()> {
        let mut attempts = vec![];
        if self.rules.deepens_assumptions {
            attempts.extend(goal.assumes.iter().flat_map(|it| self.appraiser.deepenings(it)));
        }
        let is_blocked = appraisal.is_some_and(|it| it.is_barren() && it.obstacle.is_none());
        if goal.assumes.is_empty() && is_blocked && self.rules.tries_hinges {
            for hinge in hinges::all_that_could_help(self.appraiser.terms.knowledge, position)? {
                attempts.extend(
                    self.appraiser.far_moves(&hinge, FIRST_FAR_STEP + self.rules.all_seconds)?,
                );
            }
        }
        // If the goal would be P, an opening's result depends on it too, and openings are what the search
        // is for.
        let stake = if goal.would_be_p { OPENING_STAKE * goal.worth } else { goal.worth };
        for mut attempt in attempts {
            attempt.line.push(position.clone());
            self.results.far_draft.add(&attempt, stake / attempt.seconds);
        }
        Ok(())
    }
}
