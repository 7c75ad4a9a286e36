//! The attempts that one walk found worth making, best first, and what each is for.

use super::state::{FrontierState, News};
use super::ways::{Action, Attempt, Bet};
use crate::campaign::knowledge::Knowledge;
use crate::campaign::planner::{Need, Standing, Want};
use crate::campaign::task::{Account, Job, SegmentJob, Task};
use crate::error::Result;
use crate::position::Position;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

/// The limits on one slice of a finite search, in seconds. A search starts from its root each time, so a
/// shorter slice would get nowhere. A longer one would keep the checker waiting.
const SHORTEST_SLICE: f64 = 0.005;
const LONGEST_SLICE: f64 = 2.0;

/// How many of the latest accounts are remembered. A check comes soon after the task that it follows, so
/// older accounts are not needed.
const ACCOUNTS_KEPT: usize = 8192;

/// Why an action is taken.
#[derive(Default)]
pub struct Purpose {
    /// The lines of play that the action serves. Each runs from a goal down to the position that the action
    /// is about.
    pub lines: Vec<Vec<Position>>,
    pub bets: Vec<Bet>,
    pub is_for_far_moves: bool,
}

/// The purposes of the latest tasks.
#[derive(Default)]
pub struct Accounts {
    opened: u64,
    purposes: VecDeque<Arc<Purpose>>,
}

impl Accounts {
    fn open(&mut self, purpose: Arc<Purpose>) -> Account {
        if self.purposes.len() == ACCOUNTS_KEPT {
            self.purposes.pop_back();
        }
        self.purposes.push_front(purpose);
        self.opened += 1;
        Account(self.opened)
    }

    pub fn purpose(&self, Account(number): Account) -> Option<&Purpose> {
        self.purposes.get(self.opened.checked_sub(number)? as usize).map(|purpose| &**purpose)
    }
}

/// Which of the frontier's two agendas a draft becomes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AgendaKind {
    Main,
    /// The attempts on the far moves of long positions.
    FarMoves,
}

/// An action in a draft, with all the goals that it serves so far.
struct DraftedAction {
    action: Action,
    /// The worth that it is expected to gain in a core-second, summed over those goals.
    rate: f64,
    seconds: f64,
    purpose: Purpose,
}

/// An agenda in the making. It gathers attempts, and one that serves several goals counts for all of them.
#[derive(Default)]
pub struct Draft {
    places: FxHashMap<Action, usize>,
    entries: Vec<DraftedAction>,
}

impl Draft {
    /// Adds an attempt, which is expected to gain `rate` of worth in a core-second. A goal's attempts must
    /// come together and best first, as only its first attempt with each action counts.
    pub fn add(&mut self, attempt: &Attempt, rate: f64) {
        let place = *self.places.entry(attempt.action.clone()).or_insert(self.entries.len());
        if place == self.entries.len() {
            self.entries.push(DraftedAction {
                action: attempt.action.clone(),
                rate: 0.0,
                seconds: attempt.seconds,
                purpose: Purpose::default(),
            });
        }
        let DraftedAction { rate: total_rate, purpose: Purpose { lines, bets, .. }, .. } =
            &mut self.entries[place];
        if lines.last().is_none_or(|line| line.first() != attempt.line.last()) {
            *total_rate += rate;
            lines.push(attempt.line.iter().rev().cloned().collect());
        }
        for bet in &attempt.bets {
            if bets.iter().all(|other| other.position != bet.position) {
                bets.push(bet.clone());
            }
        }
    }

    /// Makes an agenda of the actions whose rate is at least `least_rate`. Also returns the best rate among
    /// the actions left out.
    pub fn finish(mut self, least_rate: f64, kind: AgendaKind) -> (Agenda, Option<f64>) {
        self.entries.sort_by(|a, b| b.rate.total_cmp(&a.rate));
        let is_for_far_moves = kind == AgendaKind::FarMoves;
        let mut agenda = Agenda::default();
        for DraftedAction { action, rate, seconds, purpose } in self.entries {
            if rate < least_rate {
                return (agenda, Some(rate));
            }
            agenda.seconds += seconds;
            let lane = if matches!(action, Action::Search(_)) {
                &mut agenda.searches
            } else {
                &mut agenda.cones
            };
            let purpose = Arc::new(Purpose { is_for_far_moves, ..purpose });
            lane.push_back(AgendaItem {
                action,
                rate,
                seconds,
                purpose,
                account: None,
                waits_for: None,
            });
        }
        (agenda, None)
    }
}

struct AgendaItem {
    action: Action,
    rate: f64,
    seconds: f64,
    purpose: Arc<Purpose>,
    account: Option<Account>,
    /// A task that must end before any more can be planned for this item.
    waits_for: Option<SegmentJob>,
}

impl AgendaItem {
    /// Whether the item still serves a goal, along a line on which no position is decided yet.
    fn is_wanted(
        &self,
        knowledge: &Knowledge,
        is_goal: &dyn Fn(&Position) -> bool,
    ) -> Result<bool> {
        'lines: for line in self.purpose.lines.iter().filter(|line| is_goal(&line[0])) {
            for position in line {
                if knowledge.outcome(position)?.is_some() {
                    continue 'lines;
                }
            }
            return Ok(true);
        }
        Ok(false)
    }

    fn account(
        &mut self,
        accounts: &mut Accounts,
        state: &mut FrontierState,
        is_aside: bool,
    ) -> Account {
        *self.account.get_or_insert_with(|| {
            if !is_aside {
                let goal = &self.purpose.lines[0][0];
                state.news.push(News::Activity(format!("{goal}: {}", self.action)));
            }
            if let Action::Cover(segment) = &self.action {
                state
                    .news
                    .push(News::Rebuilding { seconds: state.costs.rebuilding_seconds(segment) });
            }
            accounts.open(self.purpose.clone())
        })
    }
}

/// What an agenda needs to hand out a task.
pub struct Dispatch<'a> {
    pub knowledge: &'a Knowledge,
    pub is_goal: &'a dyn Fn(&Position) -> bool,
    pub accounts: &'a mut Accounts,
    pub state: &'a mut FrontierState,
}

#[derive(Default)]
pub struct Agenda {
    cones: VecDeque<AgendaItem>,
    searches: VecDeque<AgendaItem>,
    /// The core-seconds that all the items together were expected to take when the agenda was made.
    pub seconds: f64,
    /// Whether a cone was dropped because a block in it cannot be built.
    pub has_met_failure: bool,
    /// Whether this agenda is only a sideline to other work. Its items are then not shown as the current
    /// activity.
    pub is_aside: bool,
}

impl Agenda {
    pub fn is_empty(&self) -> bool {
        self.cones.is_empty() && self.searches.is_empty()
    }

    pub fn best_cone_rate(&self) -> f64 {
        self.cones.front().map_or(0.0, |item| item.rate)
    }

    /// The next tasks of the best cone that has any.
    pub fn next_segments(&mut self, dispatch: &mut Dispatch<'_>) -> Result<Option<Vec<Task>>> {
        let Dispatch { knowledge, is_goal, accounts, state } = dispatch;
        let mut place = 0;
        while let Some(item) = self.cones.get_mut(place) {
            if item.waits_for.as_ref().is_some_and(|job| state.planner.is_out(job)) {
                place += 1;
                continue;
            }
            let (true, Action::Cover(segment)) =
                (item.is_wanted(knowledge, is_goal)?, item.action.clone())
            else {
                self.cones.remove(place);
                continue;
            };
            let account = item.account(accounts, state, self.is_aside);
            let want = Want { need: Need::Readable, segment, account };
            let (tasks, standing) = state.planner.plan(knowledge.store(), &want);
            match standing {
                Standing::Submitted(job) | Standing::Behind(job) => item.waits_for = Some(job),
                Standing::Covered => _ = self.cones.remove(place),
                Standing::Failed(_) => self.has_met_failure |= self.cones.remove(place).is_some(),
                Standing::Unfinished => {}
            }
            if !tasks.is_empty() {
                return Ok(Some(tasks));
            }
        }
        Ok(None)
    }

    /// A slice of the best search, if its rate is at least `least_rate`. The slice is as long as all
    /// before it together, and no longer than `most_seconds`.
    pub fn next_search(
        &mut self,
        dispatch: &mut Dispatch<'_>,
        least_rate: f64,
        most_seconds: f64,
    ) -> Result<Option<Task>> {
        let Dispatch { knowledge, is_goal, accounts, state } = dispatch;
        while self.searches.front().is_some_and(|item| item.rate >= least_rate) {
            let mut item = self.searches.pop_front().expect("it has a front");
            let Action::Search(position) = item.action.clone() else { continue };
            if item.is_wanted(knowledge, is_goal)? && state.searching.insert(position.clone()) {
                let slice = state.seconds_searched(&position).max(2.0 * item.seconds);
                let slice = slice.min(most_seconds).clamp(SHORTEST_SLICE, LONGEST_SLICE);
                let job = Job::Search(position, Duration::from_secs_f64(slice));
                return Ok(Some(Task::new(
                    job,
                    slice / 2.0,
                    item.account(accounts, state, self.is_aside),
                )));
            }
        }
        Ok(None)
    }
}
