//! Prices whole ways to an outcome, as proof-number search does: any one of the moves that might
//! win, or all of those that must lose.
//!
//! Only ways up to a ceiling are worked out, which keeps the walk finite.
//!
//! This file has the walk's start and its memory. The ways for each kind of position are in `gcd2_ways`,
//! `short_ways` and `move_ways`.

use super::leaves::{Leaves, Pricing, Terms};
use super::odds::BetKind;
use super::state::FrontierState;
use super::ways::{Appraisal, Way};
use crate::campaign::knowledge::assuming::Assuming;
use crate::campaign::knowledge::hinges::{is_hinge, undecided_through_short};
use crate::error::Result;
use crate::position::{Outcome, Position, theorems};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// A long shot is given this chance, and setbacks lower no chance below it.
pub(super) const LEAST_CHANCE: f64 = 1e-4;

/// Before a dear proof, the ways to refute the position are tried up to this part of its cost.
const REFUTING_SHARE: f64 = 0.5;
pub(super) const DEAR_SECONDS: f64 = 0.05;

/// What it costs the campaign's thread to look a position up.
const SECONDS_PER_LOOK_UP: f64 = 4e-6;

/// Reading a cell takes as long as so many look-ups.
const LOOK_UPS_PER_CELL: u64 = 4;

/// The move that wins an undecided infinite position by a theorem alone, if there is one.
fn plain_winner(position: &Position) -> Option<u32> {
    match *position.generators() {
        [] => Some(5),
        [n @ (2 | 3)] => Some(5 - n),
        _ => theorems::prime_factors(position.gcd()).into_iter().find(|&prime| prime >= 5),
    }
}

/// What an appraisal was asked for.
#[derive(PartialEq, Eq, Hash)]
struct AppraisalKey {
    position: Position,
    want: Outcome,
    /// The value of `Appraiser::is_refuting` at the time.
    is_refuting: bool,
}

/// An appraisal, with the ceiling that it was made under.
struct KeptAppraisal {
    ceiling: f64,
    appraisal: Rc<Appraisal>,
}

impl KeptAppraisal {
    /// Whether it has every way up to `ceiling`.
    fn reaches(&self, ceiling: f64) -> bool {
        self.ceiling >= ceiling || self.appraisal.beyond.is_none_or(|least| least > ceiling)
    }
}

pub struct Appraiser<'a> {
    pub(super) terms: Terms<'a>,
    pub(super) leaves: Leaves<'a>,
    pub(super) assuming: Assuming,
    /// The appraisals made so far.
    appraised: FxHashMap<AppraisalKey, KeptAppraisal>,
    concluded: FxHashMap<Position, Outcome>,
    /// Lines of play along which an outcome can be derived. Each comes after the lines that it needs.
    pub findings: Vec<Vec<Position>>,
    pub stalled: Vec<Position>,
    /// The goal whose likeliest way is being priced for display. Only its short children are likely enough
    /// to count.
    pub(super) shown: Option<Position>,
    is_refuting: bool,
    look_ups: u64,
    earlier_effort: f64,
}

impl<'a> Appraiser<'a> {
    pub fn new(terms: Terms<'a>, state: &'a mut FrontierState) -> Self {
        let (appraised, concluded, findings, stalled) = Default::default();
        let earlier_effort = state.costs.effort;
        Appraiser {
            terms,
            leaves: Leaves { terms, state },
            assuming: Assuming::default(),
            appraised,
            concluded,
            findings,
            stalled,
            shown: None,
            is_refuting: false,
            look_ups: 0,
            earlier_effort,
        }
    }

    /// An estimate of the seconds that this appraiser has used so far. It does not depend on the clock.
    pub fn effort(&self) -> f64 {
        (self.look_ups + self.assuming.looks() as u64) as f64 * SECONDS_PER_LOOK_UP
            + self.leaves.state.costs.effort
            - self.earlier_effort
    }

    pub(super) fn count_look_up(&mut self) -> Result<()> {
        self.look_ups += 1;
        if self.look_ups % 64 <= LOOK_UPS_PER_CELL { self.terms.stop.check() } else { Ok(()) }
    }

    fn outcome(&mut self, position: &Position) -> Result<Option<Outcome>> {
        self.count_look_up()?;
        Ok(self.concluded.get(position).copied().or(self.terms.knowledge.outcome(position)?))
    }

    /// As [`Appraiser::outcome`], for a position that need not be given a winning move of its own.
    pub(super) fn outcome_after_move(&mut self, child: &Position) -> Result<Option<Outcome>> {
        self.count_look_up()?;
        let concluded = self.concluded.get(child).copied();
        Ok(concluded.or_else(|| self.terms.knowledge.outcome_after_move(child)))
    }

    pub(super) fn outcome_with_cells(&mut self, position: &Position) -> Result<Option<Outcome>> {
        match self.outcome(position)? {
            None if position.gcd() == 1 => {
                self.look_ups += LOOK_UPS_PER_CELL;
                self.terms.knowledge.outcome_with_cells(position)
            }
            outcome => Ok(outcome),
        }
    }

    /// Notes that a position's outcome follows: it is N by a move to `winner`, or P if there is no winner.
    pub(super) fn conclude(&mut self, position: &Position, winner: Option<Position>) -> Appraisal {
        let outcome = if winner.is_some() { Outcome::N } else { Outcome::P };
        self.findings.push([position.clone()].into_iter().chain(winner).collect());
        self.concluded.insert(position.clone(), outcome);
        Appraisal::decided(outcome)
    }

    /// Appraises the ways to either outcome of a goal. The ways to N come first, as most positions are N.
    pub fn goal(&mut self, position: &Position, ceiling: f64) -> Result<Appraisal> {
        if let Some(outcome) = self.outcome_with_cells(position)? {
            self.findings.push(vec![position.clone()]);
            return Ok(Appraisal::decided(outcome));
        }
        let (gcd, core) = (position.gcd(), position.reduced());
        if gcd == 1 {
            let search = self.leaves.finite(position, BetKind::Finite, Outcome::N, f64::MAX);
            let own = self.leaves.search_or_cell(position, search, ceiling);
            return if own.is_barren() {
                self.small_moves(position, own, ceiling)
            } else {
                Ok(own)
            };
        }
        let is_for_show = self.terms.pricing != Pricing::ForWork;
        self.shown = (is_for_show && !is_hinge(position)).then(|| position.clone());
        if let Some(n) = plain_winner(position) {
            return Ok(self.conclude(position, Some(position.adjoin(n))));
        }
        let last_listed = core.as_ref().map(|core| core.frobenius().saturating_mul(gcd.into()));
        if self.terms.bounds.max_answer.is_some_and(|most| Some(most.into()) < last_listed) {
            return self.any_move(position, ceiling);
        }
        let mut all = Appraisal::clone(&*self.appraise(position, Outcome::N, ceiling)?);
        let block =
            self.terms.knowledge.half(position).map(|half| self.terms.knowledge.block(&half));
        // A search, or a block that is not begun, is the same way to both outcomes.
        if all.outcome.is_none() && block.is_none_or(|block| block.segments > 0) {
            let as_p = self.appraise(position, Outcome::P, ceiling)?;
            all.outcome = as_p.outcome;
            all.absorb(&as_p, ceiling, Way::clone);
        }
        if all.is_barren() && gcd > 2 && !is_for_show {
            self.add_long_shots(position, &mut all, ceiling)?;
        }
        Ok(all)
    }

    /// Adds the ways to refute each undecided position that the goal reaches through short ones. The goal
    /// counts as blocked only when all of these have been tried, even where they alone could not decide it.
    fn add_long_shots(&mut self, goal: &Position, all: &mut Appraisal, ceiling: f64) -> Result<()> {
        for position in undecided_through_short(self.terms.knowledge, goal)? {
            let appraisal = self.appraise(&position, Outcome::N, ceiling)?;
            all.absorb(&appraisal, ceiling, |way| Way {
                by_move: None,
                chance: LEAST_CHANCE,
                ..way.as_move(goal, 0)
            });
        }
        Ok(())
    }

    pub(super) fn appraise(
        &mut self,
        position: &Position,
        want: Outcome,
        ceiling: f64,
    ) -> Result<Rc<Appraisal>> {
        if let Some(outcome) = self.outcome(position)? {
            return Ok(Rc::new(Appraisal::decided(outcome)));
        }
        if position.gcd() == 1 {
            return Ok(Rc::new(self.leaves.finite(position, BetKind::Finite, want, ceiling)));
        }
        if let Some(n) = plain_winner(position) {
            return Ok(Rc::new(self.conclude(position, Some(position.adjoin(n)))));
        }
        let key = AppraisalKey { position: position.clone(), want, is_refuting: self.is_refuting };
        if let Some(kept) = self.appraised.get(&key).filter(|kept| kept.reaches(ceiling)) {
            return Ok(kept.appraisal.clone());
        }
        let mut appraisal = match (self.terms.knowledge.half(position), want) {
            (Some(half), _) if self.terms.knowledge.block(&half).segments > 0 => {
                self.begun_block(position, &half, want, ceiling)?
            }
            (Some(half), Outcome::P) => self.new_block_as_p(position, &half, ceiling)?,
            (Some(half), Outcome::N) => self.new_block_as_n(position, &half, ceiling)?,
            (None, Outcome::P) => self.short_as_p(position, ceiling)?,
            (None, Outcome::N) if is_hinge(position) => self.hinge_as_n(position, ceiling)?,
            (None, Outcome::N) => self.any_move(position, ceiling)?,
        };
        if appraisal.is_barren() && want == Outcome::N && theorems::is_short(position) {
            appraisal.outcome = self.appraise(position, Outcome::P, ceiling)?.outcome;
        }
        if appraisal.is_barren()
            && appraisal.obstacle.is_none()
            && (want == Outcome::N || theorems::is_short(position))
        {
            self.stalled.push(position.clone());
        }
        let appraisal = Rc::new(appraisal);
        self.appraised.insert(key, KeptAppraisal { ceiling, appraisal: appraisal.clone() });
        Ok(appraisal)
    }

    /// Puts the cheap ways to N in front of a dear way to P, since one of them may make the proof needless.
    pub(super) fn refuted_first(&mut self, position: &Position, mut way: Way) -> Result<Appraisal> {
        // A refutation is not itself refuted first, or the walk would grow with a power of the ceiling.
        if way.seconds > DEAR_SECONDS && self.terms.pricing == Pricing::ForWork && !self.is_refuting
        {
            self.is_refuting = true;
            let refutations = self.any_move(position, REFUTING_SHARE * way.seconds)?;
            self.is_refuting = false;
            if refutations.outcome.is_some() {
                return Ok(refutations);
            }
            way.attempts.splice(..0, refutations.ways.into_iter().flat_map(|way| way.attempts));
        }
        Ok(Appraisal::with(way))
    }

    /// The undecided children after these moves. If one child is P, gives `Err` with the position's
    /// appraisal as N instead.
    pub(super) fn open_children(
        &mut self,
        position: &Position,
        moves: impl Iterator<Item = u32>,
    ) -> Result<Result<Vec<(u32, Position)>, Appraisal>> {
        let mut open = vec![];
        for n in moves {
            let child = position.adjoin(n);
            match self.outcome(&child)? {
                Some(Outcome::P) => return Ok(Err(self.conclude(position, Some(child)))),
                Some(Outcome::N) => {}
                None => open.push((n, child)),
            }
        }
        Ok(Ok(open))
    }
}
