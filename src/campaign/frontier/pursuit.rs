//! Works toward goals. Now and then a walk appraises them all, and draws up an agenda of the ways
//! whose price is within an allowance, times the goal's worth. The allowance grows when they run out.

use super::agenda::{Accounts, Agenda, Dispatch};
use super::appraiser::Appraiser;
use super::case_hunt::{CaseHunt, nearly_spent};
use super::goals::{ConditionalUse, Goals, Prospect};
use super::leaves::{Pricing, Terms};
use super::odds::{self, OddsTable};
use super::outlook::{self, Forecaster};
use super::state::{FrontierState, News, Next};
use super::walk::{Walk, WalkRules};
use super::ways::Bet;
use crate::campaign::knowledge::Knowledge;
use crate::campaign::knowledge::lookup::claimed_p_positions;
use crate::campaign::settings::Bounds;
use crate::campaign::task::{Capacity, Done, Ending, Job};
use crate::error::Result;
use crate::position::{Outcome, Position, theorems};
use crate::stop::Stop;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::VecDeque;

const FIRST_ALLOWANCE: f64 = 0.002;
const GROWTH: f64 = 1.5;

/// While tasks are out, the allowance rises to feed idle cores only up to this many times the
/// core-seconds so far. Otherwise a quick question would wait for dear work that it does not need.
const SPECULATION: f64 = 8.0;

/// A walk is due after work of this many times its own cost, and of this part of all so far.
const WORK_PER_WALK: f64 = 60.0;
const PART_PER_WALK: f64 = 0.03;

/// The allowance falls while the agenda has this many times the work done between two walks.
const AMPLE_AGENDA: f64 = 10.0;

/// A search shares the cores with cones only while its rate is at least this part of theirs.
const SEARCH_RATE_SHARE: f64 = 0.7;

/// The far moves of assumptions and blocked goals get this part of the time, while any other goal is open.
const BLOCKED_SHARE: f64 = 0.05;
const BLOCKED_SLICE: f64 = 0.2;

/// A question that has its conditional answer still tries the ways to a proof up to this price.
const LAST_PROOF_PRICE: f64 = 1.0;

/// Between walks, the goals that lack a price get one this often by the clock.
const FORECAST_SECONDS: f64 = 1.0;

/// What the last walk found, and what has happened since.
#[derive(Default)]
struct LastWalk {
    at: f64,
    effort: f64,
    /// The least allowance at which it would have found more.
    next_allowance: Option<f64>,
    has_news: bool,
    /// The next one has begun, and waits for some claims to be derived.
    is_put_off: bool,
    /// No goal had a way, at any price that the pursuit may pay.
    is_all_blocked: bool,
}

pub struct Pursuit {
    goals: Goals,
    bounds: Bounds,
    most_allowance: f64,
    allowance: f64,
    agenda: Agenda,
    far_agenda: Agenda,
    accounts: Accounts,
    walk: LastWalk,
    /// The executor's clock when the pursuit began, and the core-seconds since.
    start: Option<f64>,
    now: f64,
    blocked_seconds: f64,
    forecaster: Forecaster,
    /// Lines to derive along, and the starts of those handed out.
    findings: VecDeque<Vec<Position>>,
    derived: Vec<Position>,
    case_hunt: CaseHunt,
    claims_seen: usize,
    /// Each with its cost so far.
    open_bets: FxHashMap<Position, (Bet, f64)>,
    stalled: FxHashSet<Position>,
    pub is_over: bool,
}

impl Pursuit {
    /// It ends when the goals are decided, or no way is left with a price up to `most_allowance`.
    /// Only if that is infinite does it try the far moves of hinges, of which there is no end.
    pub fn new(goals: Goals, bounds: Bounds, most_allowance: f64) -> Self {
        Pursuit {
            goals,
            bounds,
            most_allowance,
            allowance: FIRST_ALLOWANCE,
            agenda: Agenda::default(),
            far_agenda: Agenda::default(),
            accounts: Accounts::default(),
            walk: LastWalk { has_news: true, ..LastWalk::default() },
            start: None,
            now: 0.0,
            blocked_seconds: 0.0,
            forecaster: Forecaster::default(),
            findings: VecDeque::new(),
            derived: vec![],
            case_hunt: CaseHunt::default(),
            claims_seen: usize::MAX,
            open_bets: FxHashMap::default(),
            stalled: FxHashSet::default(),
            is_over: false,
        }
    }

    /// The executor has dropped its tasks, so the agenda must be drawn up again.
    pub fn recall(&mut self) {
        self.walk.has_news = true;
    }

    pub fn has_exhausted_goal(&self) -> bool {
        self.goals.open.values().any(|goal| goal.prospect == Prospect::Exhausted)
    }

    pub fn all_are_decided(&mut self) -> bool {
        self.goals.are_all_decided()
    }

    pub fn next(
        &mut self,
        knowledge: &Knowledge,
        state: &mut FrontierState,
        capacity: Capacity,
        stop: &Stop,
    ) -> Result<Option<Next>> {
        self.now = capacity.core_seconds - *self.start.get_or_insert(capacity.core_seconds);
        while !self.is_over {
            self.notice(knowledge, state)?;
            if let Some(line) = self.findings.pop_front() {
                self.derived.push(line[0].clone());
                return Ok(Some(Next::Derive(line)));
            }
            if let Some(goal) = self.case_hunt.promising.pop() {
                self.derived.push(goal.clone());
                self.walk.has_news = true;
                return Ok(Some(Next::DeriveByCases(goal)));
            }
            let allowance = if self.goals.have_run_out() {
                None
            } else if self.walk.is_put_off {
                Some(self.allowance)
            } else if self.is_walk_due(capacity) {
                Some(self.allowance_for_due_walk(capacity))
            } else if let Some(next) = self.next_tasks(knowledge, state, capacity)? {
                return Ok(Some(next));
            } else if state.has_tasks_out() || !(self.agenda.is_empty() || capacity.is_idle) {
                let Some(allowance) = self.allowance_for_idle_cores(capacity) else {
                    if self.now > self.forecaster.at + FORECAST_SECONDS * capacity.cores as f64 {
                        self.forecast(knowledge, state, capacity, stop)?;
                        continue;
                    }
                    return Ok(None);
                };
                Some(allowance)
            } else {
                self.allowance_for_new_work()
            };
            match allowance {
                Some(allowance) => self.walk(allowance, knowledge, state, capacity, stop)?,
                None if !self.far_agenda.is_empty() && !self.goals.have_run_out() => {
                    return Ok(None);
                }
                None => {
                    self.settle_bets(knowledge, state)?;
                    self.is_over = true;
                }
            }
        }
        Ok(None)
    }

    /// Drops the goals that are decided, and finds those that are one move from a new P-position.
    fn notice(&mut self, knowledge: &Knowledge, state: &mut FrontierState) -> Result<()> {
        for position in std::mem::take(&mut self.derived) {
            if knowledge.claimed(&position).is_some() {
                self.walk.has_news = true;
                self.goals.settle(&position, state);
            }
        }
        let catalogue = knowledge.store().catalogue();
        let seen = std::mem::replace(&mut self.claims_seen, catalogue.claims().len());
        let newcomers = std::mem::take(&mut self.goals.newcomers);
        // A mate may be far beyond the moves that an appraisal tries.
        self.findings.extend(
            newcomers.iter().filter_map(|it| Some(vec![it.clone(), theorems::paired_child(it)?])),
        );
        let has_new = claimed_p_positions(&catalogue, seen).next().is_some();
        for (watched, from) in
            [(newcomers, 0), (if has_new { self.goals.watched() } else { vec![] }, seen)]
        {
            for target in claimed_p_positions(&catalogue, from).take_while(|_| !watched.is_empty())
            {
                let parents = watched.iter().filter(|goal| goal.move_to(target).is_some());
                let target = || Position::generated_by(target.iter().copied());
                self.findings.extend(parents.map(|goal| vec![goal.clone(), target()]));
            }
        }
        Ok(())
    }

    fn next_tasks(
        &mut self,
        knowledge: &Knowledge,
        state: &mut FrontierState,
        capacity: Capacity,
    ) -> Result<Option<Next>> {
        let Pursuit { goals, agenda, far_agenda, accounts, .. } = self;
        let is_goal = |position: &Position| goals.open.contains_key(position);
        let mut dispatch = Dispatch { knowledge, is_goal: &is_goal, accounts, state };
        let is_all_blocked = self.walk.is_all_blocked;
        let has_share = self.blocked_seconds + BLOCKED_SLICE <= BLOCKED_SHARE * self.now;
        if (is_all_blocked || has_share)
            && capacity.takes_segments
            && let Some(tasks) = far_agenda.next_segments(&mut dispatch)?
        {
            return Ok(Some(Next::Run(tasks)));
        }
        if capacity.takes_segments
            && let Some(tasks) = agenda.next_segments(&mut dispatch)?
        {
            return Ok(Some(Next::Run(tasks)));
        }
        self.walk.has_news |= std::mem::take(&mut agenda.has_met_failure);
        self.walk.has_news |= std::mem::take(&mut far_agenda.has_met_failure);
        let mut search = None;
        if capacity.takes_searches && (is_all_blocked || has_share) {
            search = far_agenda.next_search(
                &mut dispatch,
                0.0,
                if is_all_blocked { f64::MAX } else { BLOCKED_SLICE },
            )?;
        }
        if capacity.takes_searches && search.is_none() {
            let least_rate = if capacity.takes_segments {
                0.0
            } else {
                SEARCH_RATE_SHARE * agenda.best_cone_rate()
            };
            search = agenda.next_search(&mut dispatch, least_rate, f64::MAX)?;
        }
        Ok(search.map(|task| Next::Run(vec![task])))
    }

    /// Whether so much has been done that the agenda is likely to be out of date.
    fn is_walk_due(&self, capacity: Capacity) -> bool {
        let cores = capacity.cores as f64;
        let least = (WORK_PER_WALK * self.walk.effort).max(0.1 * cores);
        self.walk.has_news
            && self.now - self.walk.at > least.max((PART_PER_WALK * self.now).min(30.0 * cores))
    }

    /// A long agenda only makes the walks dear, as most of it is never reached.
    fn allowance_for_due_walk(&self, capacity: Capacity) -> f64 {
        let is_ample = self.agenda.seconds
            > AMPLE_AGENDA * (self.now - self.walk.at).max(capacity.cores as f64);
        if is_ample && self.goals.open.len() > 1 { self.allowance / GROWTH } else { self.allowance }
    }

    fn raised_allowance(&self) -> Option<f64> {
        let next = self.walk.next_allowance.filter(|&next| next <= self.most_allowance)?;
        Some(next.max((GROWTH * self.allowance).min(self.most_allowance)))
    }

    fn allowance_for_idle_cores(&self, capacity: Capacity) -> Option<f64> {
        let has_rested = self.now - self.walk.at >= 4.0 * self.walk.effort * capacity.cores as f64;
        let raised = self.raised_allowance().filter(|&raised| raised <= SPECULATION * self.now);
        raised
            .or((self.walk.has_news && has_rested).then_some(self.allowance))
            .filter(|_| capacity.takes_segments)
    }

    fn allowance_for_new_work(&self) -> Option<f64> {
        let raised = self.raised_allowance();
        let modest = raised.filter(|&raised| raised <= SPECULATION * self.now);
        modest.or(self.walk.has_news.then_some(self.allowance)).or(raised)
    }

    fn walk(
        &mut self,
        allowance: f64,
        knowledge: &Knowledge,
        state: &mut FrontierState,
        capacity: Capacity,
        stop: &Stop,
    ) -> Result<()> {
        stop.check()?;
        self.settle_bets(knowledge, state)?;
        let next_entry = self.goals.weigh(allowance, knowledge, state);
        self.allowance = allowance;
        self.notice(knowledge, state)?;
        // The goals that are one move from a known P-position need no appraisal.
        self.walk.is_put_off = !self.findings.is_empty();
        if self.walk.is_put_off {
            return Ok(());
        }
        let (odds, stalled) =
            (OddsTable::of(&state.checkpoint.bets), std::mem::take(&mut self.stalled));
        let terms = Terms {
            knowledge,
            odds: &odds,
            bounds: self.bounds,
            memory: capacity.memory,
            room: knowledge.store().room_for_cache(),
            stop,
            stalled: &stalled,
            pricing: Pricing::ForWork,
        };
        let (nearly_spent, rules) = (nearly_spent(&state.checkpoint), self.walk_rules(state));
        let (mut walk, mut appraisals, mut newly_conditional) =
            (Walk::new(Appraiser::new(terms, state), rules), vec![], vec![]);
        for (position, goal) in &mut self.goals.open {
            let Some(appraisal) = walk.appraise(position, goal)? else {
                walk.seek_far_winners(position, goal, false)?;
                continue;
            };
            if appraisal.outcome.is_none() {
                let is_new = walk.seek_conditional(position, goal)?;
                let is_due = is_new || appraisal.is_barren();
                if self.case_hunt.consider(position, is_due, self.now, knowledge, &nearly_spent)? {
                    // A proof by cases is at hand, so any conditional result is no news.
                    goal.assumes.clear();
                    continue;
                }
                newly_conditional.extend(is_new.then(|| position.clone()));
                let is_blocked = appraisal.is_barren() && appraisal.obstacle.is_none();
                walk.seek_far_winners(position, goal, is_blocked)?;
            }
            appraisals.push((position.clone(), appraisal));
        }
        let Walk { appraiser, draft, far_draft, further_allowances: mut beyond, .. } = walk;
        let effort = appraiser.effort();
        let Appraiser { findings, stalled: newly_stalled, .. } = appraiser;
        self.findings.extend(findings);
        if self.take_in_conditional_results(newly_conditional, state) {
            self.stalled = stalled;
            return self.walk(self.most_allowance, knowledge, state, capacity, stop);
        }

        beyond.extend(next_entry);
        let (agenda, next_rate) = draft.finish((1.0 - 1e-9) / allowance, false);
        beyond.extend(next_rate.map(|rate| 1.0 / rate));
        self.walk = LastWalk {
            at: self.now,
            effort,
            is_all_blocked: agenda.is_empty() && beyond.iter().all(|&it| it > self.most_allowance),
            next_allowance: beyond.into_iter().reduce(f64::min),
            has_news: false,
            is_put_off: false,
        };
        (self.agenda, self.far_agenda) = (agenda, far_draft.finish(0.0, true).0);
        self.far_agenda.is_aside = !self.walk.is_all_blocked;
        for (position, appraisal) in appraisals {
            // The rank of a goal that has stalled goes to the next.
            self.walk.has_news |= outlook::describe(
                &mut self.goals,
                &position,
                &appraisal,
                self.now,
                knowledge,
                state,
            )?;
        }
        self.stalled = stalled;
        self.stalled.extend(newly_stalled);
        self.forecast(knowledge, state, capacity, stop)
    }

    fn walk_rules(&self, state: &FrontierState) -> WalkRules {
        let (conditional_use, is_endless) =
            (self.goals.conditional_use, self.most_allowance.is_infinite());
        let has_last_move = self.bounds.max_answer.is_some();
        WalkRules {
            allowance: self.allowance,
            now: self.now,
            all_seconds: state.checkpoint.core_seconds.max(self.now),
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
                is_answered && self.most_allowance > LAST_PROOF_PRICE && !goals.is_empty();
            self.most_allowance = if is_news { LAST_PROOF_PRICE } else { self.most_allowance };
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

    fn forecast(
        &mut self,
        knowledge: &Knowledge,
        state: &mut FrontierState,
        capacity: Capacity,
        stop: &Stop,
    ) -> Result<()> {
        let (odds, stalled) = (&OddsTable::of(&state.checkpoint.bets), &self.stalled);
        let (bounds, memory, pricing) = (self.bounds, capacity.memory, Pricing::ForShow);
        let room = knowledge.store().room_for_cache();
        let terms = Terms { knowledge, odds, bounds, memory, room, stop, stalled, pricing };
        self.findings.extend(self.forecaster.price_dear_goals(
            &mut self.goals,
            self.now,
            terms,
            state,
        )?);
        Ok(())
    }

    /// A bet on a position that has stalled is lost, as it can no longer be shown P.
    fn settle_bets(&mut self, knowledge: &Knowledge, state: &mut FrontierState) -> Result<()> {
        for (position, (bet, cost)) in std::mem::take(&mut self.open_bets) {
            match knowledge.outcome(&position)? {
                None if !self.stalled.contains(&position) => {
                    _ = self.open_bets.insert(position, (bet, cost))
                }
                outcome => odds::tally(
                    &mut state.checkpoint.bets,
                    bet.class,
                    outcome == Some(Outcome::P),
                    cost,
                    bet.estimate,
                ),
            }
        }
        Ok(())
    }

    /// Charges a task to its goals and bets, and says whether it was for blocked goals.
    pub fn record(
        &mut self,
        done: &Done,
        knowledge: &Knowledge,
        state: &mut FrontierState,
    ) -> bool {
        let Some(purpose) = self.accounts.purpose(done.task.account) else { return false };
        for line in purpose.lines.iter().filter(|line| self.goals.open.contains_key(&line[0])) {
            let goal = state.checkpoint.goals.entry(line[0].to_string()).or_default();
            goal.core_seconds += done.core_seconds / purpose.lines.len() as f64;
        }
        // The journal is checked a batch at a time, so a search is taken to have its part of that.
        let (is_search, is_check) = (
            matches!(done.task.job, Job::Search(..)),
            matches!(done.task.job, Job::CheckBatch(..)),
        );
        for bet in &purpose.bets {
            // A check can come after its bet is settled, and must not open it again.
            if matches!(done.ending, Ending::Built(_) | Ending::Decided(_) | Ending::Paused(_)) {
                self.open_bets.entry(bet.position.clone()).or_insert_with(|| (bet.clone(), 0.0));
            }
            if let Some((_, cost)) = self.open_bets.get_mut(&bet.position).filter(|_| !is_check) {
                *cost += if is_search {
                    state.costs.with_checks(done.core_seconds)
                } else {
                    done.core_seconds
                };
            }
        }
        // A block with an odd winner says nothing of the positions that it is a child of.
        let may_decide = match (&done.task.job, &done.ending) {
            (Job::Segment(job), Ending::Built(_)) => {
                let own = job.segment.position();
                knowledge.claimed(&own) == Some(Outcome::P)
                    || purpose
                        .lines
                        .iter()
                        .any(|line| line.last().is_some_and(|last| *last == own || last.gcd() == 1))
            }
            (_, ending) => matches!(ending, Ending::Decided(_)),
        };
        if may_decide {
            self.findings.extend(purpose.lines.iter().cloned());
        }
        self.walk.has_news |=
            !matches!(done.ending, Ending::Accepted(_) | Ending::ClaimsAccepted(_));
        self.blocked_seconds += if purpose.is_for_blocked { done.core_seconds } else { 0.0 };
        purpose.is_for_blocked
    }
}
