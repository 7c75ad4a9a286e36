//! Works toward goals. [`Pursuit::choose`] is the whole policy.
//!
//! Now and then a *walk* prices the ways to every goal, and puts those that are cheap enough on an *agenda*.
//! Between two walks, tasks are handed out from the agenda, and their results are followed up.

use super::agenda::AgendaKind;
use super::agendas::Agendas;
use super::appraiser::Appraiser;
use super::case_hunt::nearly_spent;
use super::goals::{ConditionalUse, Goals, Prospect};
use super::leads::Leads;
use super::leaves::{Pricing, Terms};
use super::odds::OddsTable;
use super::open_bets::OpenBets;
use super::outlook::{self, Forecaster};
use super::pace::{Pace, WalkReport};
use super::state::{FrontierState, News, Next};
use super::walk::{Walk, WalkResults, WalkRules};
use crate::campaign::knowledge::Knowledge;
use crate::campaign::settings::Bounds;
use crate::campaign::task::{Capacity, Done, Ending, Job};
use crate::error::Result;
use crate::position::{Outcome, Position};
use crate::stop::Stop;

/// A question that has its conditional answer still tries the ways to a proof up to this price.
const LAST_PROOF_PRICE: f64 = 1.0;

/// Between walks, the goals that lack a price get one this often by the clock.
const FORECAST_SECONDS: f64 = 1.0;

/// What a pursuit does next.
enum Choice {
    /// Give the campaign something to derive or to compute.
    Hand(Next),
    /// Draw up new agendas.
    Walk {
        allowance: f64,
    },
    /// Estimate the goals that are too dear to work on, for `status` to show.
    Forecast,
    /// Do nothing until a task ends.
    Wait,
    End,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Working,
    /// A walk has taken up new goals, and goes on once their leads have been followed.
    WalkPutOff,
    Over,
}

/// What a pursuit can see of the campaign.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub knowledge: &'a Knowledge,
    pub capacity: Capacity,
    pub stop: &'a Stop,
}

pub struct Pursuit {
    goals: Goals,
    bounds: Bounds,
    phase: Phase,
    pace: Pace,
    agendas: Agendas,
    leads: Leads,
    bets: OpenBets,
    forecaster: Forecaster,
}

impl Pursuit {
    /// The policy: the first of these that applies is done next.
    fn choose(&mut self, around: Surroundings<'_>, state: &mut FrontierState) -> Result<Choice> {
        let Surroundings { knowledge, capacity, .. } = around;
        let Pursuit { goals, pace, agendas, .. } = self;
        // Drawing a conclusion costs next to nothing, and may make other work needless.
        if let Some(lead) = self.leads.next() {
            return Ok(Choice::Hand(lead));
        }
        if goals.have_run_out() {
            return Ok(Choice::End);
        }
        if self.phase == Phase::WalkPutOff {
            return Ok(Choice::Walk { allowance: pace.allowance });
        }
        if pace.is_walk_due(capacity) {
            return Ok(Choice::Walk {
                allowance: pace.allowance_for_due_walk(capacity, goals.open.len()),
            });
        }
        if let Some(tasks) = agendas.next_tasks(goals, pace.now, knowledge, state, capacity)? {
            return Ok(Choice::Hand(Next::Run(tasks)));
        }
        if agendas.take_failure() {
            pace.note_news();
        }
        let is_busy = state.has_tasks_out() || !(agendas.main.is_empty() || capacity.is_idle);
        if is_busy && let Some(allowance) = pace.allowance_for_idle_cores(capacity) {
            return Ok(Choice::Walk { allowance });
        }
        if is_busy && pace.now > self.forecaster.at + FORECAST_SECONDS * capacity.cores as f64 {
            return Ok(Choice::Forecast);
        }
        if !is_busy && let Some(allowance) = pace.allowance_for_new_work() {
            return Ok(Choice::Walk { allowance });
        }
        Ok(if is_busy || !agendas.far.is_empty() { Choice::Wait } else { Choice::End })
    }

    /// The pursuit ends when the goals are decided, or no way is left with a price up to `most_allowance`. Only if
    /// that is infinite does it try the far moves of hinges, of which there is no end.
    pub fn new(goals: Goals, bounds: Bounds, most_allowance: f64) -> Self {
        let (agendas, leads, bets, forecaster) = Default::default();
        let (phase, pace) = (Phase::Working, Pace::new(most_allowance));
        Pursuit { goals, bounds, phase, pace, agendas, leads, bets, forecaster }
    }

    pub fn is_over(&self) -> bool {
        self.phase == Phase::Over
    }

    /// The executor has dropped its tasks, so the agenda must be drawn up again.
    pub fn recall(&mut self) {
        self.pace.note_news();
    }

    pub fn has_exhausted_goal(&self) -> bool {
        self.goals.open.values().any(|goal| goal.prospect == Prospect::Exhausted)
    }

    pub fn all_are_decided(&mut self) -> bool {
        self.goals.are_all_decided()
    }

    /// What the campaign should do next, or `None` if there is nothing until a task ends.
    pub fn next(
        &mut self,
        around: Surroundings<'_>,
        state: &mut FrontierState,
    ) -> Result<Option<Next>> {
        self.pace.read_clock(around.capacity);
        while !self.is_over() {
            self.take_stock(around.knowledge, state);
            match self.choose(around, state)? {
                Choice::Hand(next) => {
                    // Cases may decide a later position than the goal, which only a walk would notice.
                    if matches!(next, Next::DeriveByCases(_)) {
                        self.pace.note_news();
                    }
                    return Ok(Some(next));
                }
                Choice::Walk { allowance } => self.walk(allowance, around, state)?,
                Choice::Forecast => self.forecast(around, state)?,
                Choice::Wait => break,
                Choice::End => {
                    self.bets.settle(around.knowledge, state)?;
                    self.phase = Phase::Over;
                }
            }
        }
        Ok(None)
    }

    /// Drops the goals that are decided, and finds those that are one move from a P-position.
    fn take_stock(&mut self, knowledge: &Knowledge, state: &mut FrontierState) {
        if self.leads.settle_goals(&mut self.goals, knowledge, state) {
            self.pace.note_news();
        }
        self.leads.look_for_winning_moves(&mut self.goals, knowledge);
    }

    fn walk(
        &mut self,
        allowance: f64,
        around: Surroundings<'_>,
        state: &mut FrontierState,
    ) -> Result<()> {
        around.stop.check()?;
        self.bets.settle(around.knowledge, state)?;
        let next_entry = self.goals.weigh(allowance, around.knowledge, state);
        self.pace.allowance = allowance;
        self.take_stock(around.knowledge, state);
        // The goals that are one move from a known P-position need no appraisal, so they are settled first.
        if !self.leads.lines.is_empty() {
            self.phase = Phase::WalkPutOff;
            return Ok(());
        }
        self.phase = Phase::Working;
        let mut results = self.appraise_goals(around, state)?;
        self.leads.lines.extend(std::mem::take(&mut results.leads));
        if self.take_in_conditional_results(std::mem::take(&mut results.newly_conditional), state) {
            return self.walk(self.pace.most_allowance, around, state);
        }
        results.further_allowances.extend(next_entry);
        self.adopt(results, around.knowledge, state)?;
        self.forecast(around, state)
    }

    fn appraise_goals(
        &mut self,
        around: Surroundings<'_>,
        state: &mut FrontierState,
    ) -> Result<WalkResults> {
        let (odds, rules) = (OddsTable::of(&state.checkpoint.bets), self.walk_rules(state));
        let nearly_spent = nearly_spent(&state.checkpoint);
        let terms = terms(around, &odds, self.bounds, &self.bets, Pricing::ForWork);
        let mut walk = Walk::new(Appraiser::new(terms, state), rules);
        for (position, goal) in &mut self.goals.open {
            walk.visit(position, goal, &mut self.leads.case_hunt, &nearly_spent)?;
        }
        Ok(walk.finish())
    }

    /// Makes the attempts of a walk the new agendas, and puts each goal's prospect into words.
    fn adopt(
        &mut self,
        results: WalkResults,
        knowledge: &Knowledge,
        state: &mut FrontierState,
    ) -> Result<()> {
        let WalkResults { draft, far_draft, mut further_allowances, effort, .. } = results;
        let (main, next_rate) = draft.finish((1.0 - 1e-9) / self.pace.allowance, AgendaKind::Main);
        further_allowances.extend(next_rate.map(|rate| 1.0 / rate));
        let next_allowance = further_allowances.into_iter().reduce(f64::min);
        let only_far_is_left =
            main.is_empty() && next_allowance.is_none_or(|it| it > self.pace.most_allowance);
        self.pace.note_walk(WalkReport { effort, agenda_seconds: main.seconds, next_allowance });
        self.agendas.replace(main, far_draft.finish(0.0, AgendaKind::FarMoves).0, only_far_is_left);
        for (position, appraisal) in results.appraisals {
            // A goal that has stalled gives its rank to the next, which changes their worth.
            if outlook::describe(
                &mut self.goals,
                &position,
                &appraisal,
                self.pace.now,
                knowledge,
                state,
            )? {
                self.pace.note_news();
            }
        }
        self.bets.stalled.extend(results.stalled);
        Ok(())
    }

    fn walk_rules(&self, state: &FrontierState) -> WalkRules {
        let (conditional_use, is_endless) =
            (self.goals.conditional_use, self.pace.most_allowance.is_infinite());
        let has_last_move = self.bounds.max_answer.is_some();
        WalkRules {
            allowance: self.pace.allowance,
            now: self.pace.now,
            all_seconds: state.checkpoint.core_seconds.max(self.pace.now),
            conditional_use,
            tries_hinges: is_endless,
            deepens_assumptions: has_last_move
                || is_endless && conditional_use == ConditionalUse::Progress,
        }
    }

    /// Tells of these goals' new conditional results. Says whether that has answered the question, so that only
    /// cheap ways are left to try, and the agenda must be drawn up again.
    fn take_in_conditional_results(
        &mut self,
        goals: Vec<Position>,
        state: &mut FrontierState,
    ) -> bool {
        if self.goals.conditional_use == ConditionalUse::Answer {
            let is_answered = self.goals.open.values().all(|goal| !goal.assumes.is_empty());
            let is_news =
                is_answered && self.pace.most_allowance > LAST_PROOF_PRICE && !goals.is_empty();
            self.pace.most_allowance =
                if is_news { LAST_PROOF_PRICE } else { self.pace.most_allowance };
            return is_news;
        }
        for goal in goals {
            let served = self.goals.replies_served(&goal).into_iter();
            let won = served.filter(|_| self.goals.open[&goal].would_be_p);
            let openings = won.map(|(opening, _)| Position::generated_by([opening]));
            state.news.extend([goal.clone()].into_iter().chain(openings).map(News::Conditional));
        }
        false
    }

    fn forecast(&mut self, around: Surroundings<'_>, state: &mut FrontierState) -> Result<()> {
        let odds = OddsTable::of(&state.checkpoint.bets);
        let terms = terms(around, &odds, self.bounds, &self.bets, Pricing::ForShow);
        let leads =
            self.forecaster.price_dear_goals(&mut self.goals, self.pace.now, terms, state)?;
        self.leads.lines.extend(leads);
        self.forecaster.price_conditional_ways(&mut self.goals, self.pace.now, terms, state)
    }

    /// Charges a task to its goals and bets, and says whether it was for far moves.
    pub fn record(
        &mut self,
        done: &Done,
        knowledge: &Knowledge,
        state: &mut FrontierState,
    ) -> bool {
        let Some(purpose) = self.agendas.accounts.purpose(done.task.account) else { return false };
        for line in purpose.lines.iter().filter(|line| self.goals.open.contains_key(&line[0])) {
            let goal = state.checkpoint.goals.entry(line[0].to_string()).or_default();
            goal.core_seconds += done.core_seconds / purpose.lines.len() as f64;
        }
        self.bets.charge(&purpose.bets, done, state);
        if may_decide(done, &purpose.lines, knowledge) {
            self.leads.lines.extend(purpose.lines.iter().cloned());
        }
        if !matches!(done.ending, Ending::Accepted(_) | Ending::ClaimsAccepted(_)) {
            self.pace.note_news();
        }
        let is_for_far_moves = purpose.is_for_far_moves;
        self.agendas.far_seconds += if is_for_far_moves { done.core_seconds } else { 0.0 };
        is_for_far_moves
    }
}

fn terms<'a>(
    Surroundings { knowledge, capacity, stop }: Surroundings<'a>,
    odds: &'a OddsTable,
    bounds: Bounds,
    bets: &'a OpenBets,
    pricing: Pricing,
) -> Terms<'a> {
    let (memory, room) = (capacity.memory, knowledge.store().room_for_cache());
    Terms { knowledge, odds, bounds, memory, room, stop, stalled: &bets.stalled, pricing }
}

/// Whether a task's result may decide something along the lines of play that it served. A block in the middle of
/// a cone does not, unless its position is P: one with a coprime winner says nothing of the positions above it.
fn may_decide(done: &Done, lines: &[Vec<Position>], knowledge: &Knowledge) -> bool {
    let (Job::Segment(job), Ending::Built(_)) = (&done.task.job, &done.ending) else {
        return matches!(done.ending, Ending::Decided(_));
    };
    let own = job.segment.position();
    let ends_in_block =
        |line: &Vec<Position>| line.last().is_some_and(|last| *last == own || last.gcd() == 1);
    knowledge.claimed(&own) == Some(Outcome::P) || lines.iter().any(ends_in_block)
}
