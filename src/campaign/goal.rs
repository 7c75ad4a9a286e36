//! One position to decide, worked on a slice of time at a time.

use super::checkpoint::GoalState;
use super::executor::Attempt;
use super::explore::{Explorer, Job, Work};
use super::knowledge::half_of;
use super::plan::{Kind, Planner};
use super::session::Session;
use crate::error::{Error, Result};
use crate::finite::Verdict;
use crate::format::claim::Step;
use crate::format::segment::rows_of_segment;
use crate::position::{Outcome, Position};
use crate::stop::Stop;
use crate::units::show_count;
use std::collections::VecDeque;
use std::time::{Duration, Instant};

const FIRST_ALLOWANCE: f64 = 0.002;

/// A turn lasts a quarter of the time that the goal has had in this run, within these bounds.
const SHORTEST_TURN: f64 = 0.05;
const LONGEST_TURN: f64 = 4.0;

/// A search starts from its root each time, so a shorter slice would get nowhere.
const SHORTEST_SEARCH: f64 = 0.004;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Open,
    Decided(Outcome),
    /// Nothing more can be tried within the bounds and budgets.
    Exhausted,
}

pub struct Goal {
    pub position: Position,
    pub standing: Standing,
    pub state: GoalState,
    /// Seconds that it has had in this run.
    pub seconds: f64,
    /// Those seconds, each times the weight of the job that it went to.
    pub effort: f64,
    /// Of the job at hand, or else of the last.
    weight: f64,
    /// Jobs priced up to this many seconds are being tried. It starts low in every run, as the
    /// bounds may have changed, and climbs back quickly past the work that is done.
    allowance: f64,
    /// Cheapest first.
    jobs: VecDeque<Job>,
    claims_seen: usize,
}

impl Goal {
    pub fn new(session: &Session, position: Position) -> Self {
        let state =
            session.checkpoint.goals.get(&position.to_string()).cloned().unwrap_or_default();
        let (standing, jobs) = (Standing::Open, VecDeque::new());
        Goal {
            position,
            standing,
            state,
            seconds: 0.0,
            effort: 0.0,
            weight: 1.0,
            allowance: FIRST_ALLOWANCE,
            jobs,
            claims_seen: 0,
        }
    }

    /// Works until the goal is decided or exhausted, or the jobs left cost more than `most_seconds`.
    pub fn pursue(&mut self, session: &mut Session, most_seconds: f64, stop: &Stop) -> Result<()> {
        while self.standing == Standing::Open && self.allowance <= most_seconds {
            self.take_turn(session, stop)?;
        }
        Ok(())
    }

    pub fn take_turn(&mut self, session: &mut Session, stop: &Stop) -> Result<()> {
        let start = Instant::now();
        let charged = session.checkpoint.core_seconds;
        let result = self.step(session, stop).and_then(|()| self.find_next_job(session, stop));
        let seconds = start.elapsed().as_secs_f64();
        self.seconds += seconds;
        self.effort += seconds * self.weight;
        // Whatever the step charged for its parts is within this.
        session.checkpoint.core_seconds = charged;
        self.state.core_seconds += session.charge(start);
        if self.standing == Standing::Open
            && let Some(job) = self.jobs.front()
        {
            self.state.next_task = Some(describe(&job.work));
            self.state.next_seconds = Some(job.seconds);
        }
        let goals = &mut session.checkpoint.goals;
        match self.standing {
            Standing::Decided(_) => goals.remove(&self.position.to_string()),
            _ => goals.insert(self.position.to_string(), self.state.clone()),
        };
        result.and_then(|()| session.sync_if_due())
    }

    fn step(&mut self, session: &mut Session, stop: &Stop) -> Result<()> {
        if session.look(&self.position, &mut self.claims_seen)?.is_none() {
            stop.check()?;
            self.drop_moot_jobs(session)?;
            let turn = (self.seconds / 4.0).clamp(SHORTEST_TURN, LONGEST_TURN);
            self.weight = self.jobs.front().map_or(self.weight, Job::weight);
            match self.jobs.front().map(|job| &job.work) {
                None => self.explore(session, stop)?,
                Some(work) => {
                    session.observer.begin(&format!("{}: {}", self.position, describe(work)), None);
                    match work {
                        Work::Blocks(..) => self.build(session, turn, stop)?,
                        Work::Search(_) => self.search(session, turn, stop)?,
                    }
                }
            }
        }
        self.take_stock(session, stop)
    }

    /// Ends a turn with a job at hand, so that what is reported as next is not done already.
    fn find_next_job(&mut self, session: &mut Session, stop: &Stop) -> Result<()> {
        /// A walk that finds no job raises the allowance to the cheapest that it passed.
        const MOST_WALKS: usize = 2;
        for _ in 0..MOST_WALKS {
            if self.standing != Standing::Open {
                break;
            }
            self.drop_moot_jobs(session)?;
            if !self.jobs.is_empty() {
                break;
            }
            self.explore(session, stop)?;
            self.take_stock(session, stop)?;
        }
        Ok(())
    }

    fn take_stock(&mut self, session: &mut Session, stop: &Stop) -> Result<()> {
        if let Some(outcome) = session.look(&self.position, &mut self.claims_seen)? {
            session.conclude(&self.position, outcome)?;
            self.standing = Standing::Decided(outcome);
        }
        if session.settings.verify_as_it_goes { session.verify_news(stop) } else { Ok(()) }
    }

    fn explore(&mut self, session: &mut Session, stop: &Stop) -> Result<()> {
        let start = Instant::now();
        let allowance = self.allowance;
        let grain = session.executor.grain();
        let claims = session.store.catalogue().claims().len();
        // A long walk must not hold up the other goals. The next one may be twice as long.
        let slice = stop.within(Some(Duration::from_secs_f64(self.seconds.max(LONGEST_TURN))));
        let mut explorer = Explorer::new(session, allowance, &slice);
        let is_cut_short = match explorer.explore(&self.position, 1.0) {
            Ok(Some(_)) => return Ok(()),
            Ok(None) => false,
            Err(Error::Stopped) if !stop.is_due() => true,
            Err(error) => return Err(error),
        };
        let Explorer { mut jobs, next_price, obstacle, .. } = explorer;
        jobs.sort_by(|a, b| a.price().total_cmp(&b.price()));
        // The allowance also grows while the jobs are too few to be worth the walk that found them.
        let worth = grain.max(8.0 * start.elapsed().as_secs_f64());
        let is_meagre = jobs.iter().map(|job| job.seconds).sum::<f64>() < worth;
        self.allowance = match next_price {
            _ if is_cut_short => allowance,
            Some(price) if jobs.is_empty() => price.max(2.0 * allowance),
            Some(_) if is_meagre => 2.0 * allowance,
            _ => allowance,
        };
        // What the walk concluded on its way may have opened something that it had passed.
        let is_final = !is_cut_short && claims == session.store.catalogue().claims().len();
        if is_final && jobs.is_empty() && next_price.is_none() {
            self.standing = Standing::Exhausted;
            let no_rule =
                || format!("no rule can prove {} P, and no move is left to try", self.position);
            self.state.next_task = Some(obstacle.unwrap_or_else(no_rule));
            self.state.next_seconds = None;
        }
        self.jobs = jobs.into();
        Ok(())
    }

    fn drop_moot_jobs(&mut self, session: &mut Session) -> Result<()> {
        while let Some(job) = self.jobs.front() {
            let is_done = match &job.work {
                Work::Blocks(half, index) => Kind::Build.done(&session.store, half).covers(*index),
                Work::Search(_) => false,
            };
            if !pass_up(session, &job.path)? && !is_done {
                break;
            }
            self.jobs.pop_front();
        }
        Ok(())
    }

    /// Builds toward the first job, and toward the next few if it is too small to fill the cores.
    fn build(&mut self, session: &mut Session, turn: f64, stop: &Stop) -> Result<()> {
        let (kinds, grain) = (session.kinds(), session.executor.grain());
        let mut planner = session.planner(turn);
        for job in &self.jobs {
            if let Work::Blocks(half, index) = &job.work {
                kinds.iter().for_each(|&kind| planner.add(kind, half, *index));
            }
            if planner.seconds >= grain || planner.tasks.is_empty() {
                break;
            }
        }
        let Planner { tasks, obstacle, seconds, .. } = planner;
        if tasks.is_empty() {
            if let (Some(Job { work: Work::Blocks(half, _), .. }), Some(reason)) =
                (self.jobs.pop_front(), obstacle)
            {
                session.failed_blocks.insert((Kind::Build, half.generators().to_vec()), reason);
            }
            return Ok(());
        }
        session.run_plan(&tasks, stop)?;
        self.jobs[0].seconds = (self.jobs[0].seconds - seconds).max(seconds);
        pass_up(session, &self.jobs[0].path).map(drop)
    }

    /// Searches the first few finite positions. One that outlasts its estimate is priced anew.
    fn search(&mut self, session: &mut Session, turn: f64, stop: &Stop) -> Result<()> {
        let slots = session.executor.finite_slots().max(1);
        let cores_each = (session.executor.cores() as f64 / slots as f64).max(1.0);
        let searches = self.jobs.iter().enumerate().filter_map(|(place, job)| match &job.work {
            Work::Search(position) => Some((place, position.clone())),
            Work::Blocks(..) => None,
        });
        let (places, positions): (Vec<usize>, Vec<Position>) = searches.take(slots).unzip();
        let longest = places.iter().map(|&place| self.jobs[place].seconds).fold(0.0, f64::max);
        let limit = Duration::from_secs_f64(turn.min(longest.max(SHORTEST_SEARCH)));
        let attempts = session.search_finite(&positions, limit, stop)?;
        for ((place, position), attempt) in places.into_iter().zip(positions).zip(attempts).rev() {
            let name = position.to_string();
            match attempt {
                Attempt::Decided(verdict) => {
                    let step = match verdict {
                        Verdict::P => Step::Journal,
                        Verdict::N(n) => Step::Move(n),
                    };
                    session.claim(&position, step)?;
                    session.checkpoint.finite_seconds.remove(&name);
                    pass_up(session, &self.jobs[place].path)?;
                }
                Attempt::Paused(time) => {
                    let spent = session.checkpoint.finite_seconds.entry(name).or_default();
                    *spent += time.as_secs_f64() * cores_each;
                    if *spent < self.jobs[place].seconds {
                        continue;
                    }
                }
                Attempt::Failed(reason) => _ = session.failed_searches.insert(position, reason),
            }
            self.jobs.remove(place);
        }
        Ok(())
    }
}

/// Carries what is known at the end of a path up toward the goal, and says whether any position on
/// the path is decided.
fn pass_up(session: &mut Session, path: &[Position]) -> Result<bool> {
    let mut any_is_decided = false;
    let mut p_child: Option<&Position> = None;
    for position in path.iter().rev() {
        let mut outcome = session.known(position)?;
        if let (None, Some(n)) = (outcome, p_child.and_then(|c| position.move_to(c.generators()))) {
            outcome = session.try_move(position, n)?;
        }
        let half = half_of(position).filter(|half| crate::tablebase::accepts(half).is_ok());
        if let (None, Some(half), true) = (outcome, half, session.settings.use_tablebase) {
            outcome = session.derive_even(&half)?;
        }
        any_is_decided |= outcome.is_some();
        p_child = (outcome == Some(Outcome::P)).then_some(position);
    }
    Ok(any_is_decided)
}

fn describe(work: &Work) -> String {
    match work {
        Work::Blocks(half, 0) => format!("the cone of {}", Position::scaled(half, 2)),
        Work::Blocks(half, index) => {
            let rows = show_count(rows_of_segment(*index).end.into());
            format!("{rows} rows of {}", Position::scaled(half, 2))
        }
        Work::Search(position) => format!("a search of {position}"),
    }
}
