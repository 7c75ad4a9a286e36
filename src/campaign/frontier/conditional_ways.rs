//! Prices the ways to a conditional result, and the attempts on the far moves of long positions.
//!
//! The block of a position with gcd 3, built up to its least bound, gives that position an outcome or a
//! conditional result. So a goal gets one from its own block, or from that of a child which would be P.

use super::appraiser::Appraiser;
use super::costs::next_depth;
use super::moves::last_near_move;
use super::odds::{self, BetKind};
use super::ways::{Action, Appraisal, Attempt, Way};
use crate::campaign::knowledge::assuming::{Derivation, moves_to_gcd_3};
use crate::campaign::knowledge::bounds::{Bound, least_bound};
use crate::error::Result;
use crate::position::{Outcome, Position};
use rustc_hash::FxHashSet;

/// The chance that a child with gcd 3 would be P. It is `FIRST_CHANCE` while nothing is known, and rises
/// toward `SURVIVOR_CHANCE` as the child's block passes the move `USUAL_WINNERS` with no winner.
const FIRST_CHANCE: f64 = 0.1;
const SURVIVOR_CHANCE: f64 = 0.35;
const USUAL_WINNERS: f64 = 100.0;

/// A child that turns out N mostly does so early, after this part of the cost of its whole block.
const COST_IF_REFUTED: f64 = 0.3;

const FAR_MOVES_AT_ONCE: usize = 16;

/// How many doublings of a bound one walk plans. The first doublings are quick, so one for each walk would
/// leave most of their share of the time unused.
const DOUBLINGS_AHEAD: usize = 4;

/// What a position's block must show for a way to succeed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum BlockAim {
    EitherOutcome,
    /// The way fails if the position is N.
    P,
}

impl Appraiser<'_> {
    /// The goal's conditional result, if it has one.
    pub fn conditional_result(&mut self, goal: &Position) -> Option<Derivation> {
        let knowledge = self.terms.knowledge;
        knowledge
            .uses_tablebase()
            .then(|| self.assuming.result(&knowledge.store().catalogue(), goal))?
    }

    /// The ways to a conditional result for a goal that has none.
    pub fn conditional_ways(&mut self, goal: &Position, ceiling: f64) -> Result<Appraisal> {
        let mut all = Appraisal::default();
        if goal.gcd() == 3 {
            all = self.by_block(goal, BlockAim::EitherOutcome, ceiling)?;
        }
        // Within a class modulo the least generator, a larger move leaves a dearer child.
        let mut too_dear = FxHashSet::default();
        for (n, child) in moves_to_gcd_3(goal) {
            let class = n % goal.generators()[0];
            let catalogue = || self.terms.knowledge.store().catalogue();
            if too_dear.contains(&class) || self.assuming.is_n(&catalogue(), &child) {
                continue;
            }
            let of_child = self.by_block(&child, BlockAim::P, ceiling)?;
            too_dear.extend(of_child.bars_harder.then_some(class));
            all.absorb(&of_child, ceiling, |way| way.as_move(goal, n));
        }
        Ok(all)
    }

    /// The way that builds a position's block up to its least bound, a doubling at a time.
    fn by_block(&mut self, position: &Position, aim: BlockAim, ceiling: f64) -> Result<Appraisal> {
        self.count_look_up()?;
        let Some(first) = self.terms.knowledge.first_segment(position) else {
            return Ok(Appraisal::default());
        };
        let (block, engine) = (self.terms.knowledge.block_of(&first), first.engine);
        let last = first.at(engine.segment_of_move(least_bound(&first.core)));
        if block.covers(last.index) {
            return Ok(Appraisal::default());
        }
        let reach = f64::from(engine.last_move(block.segments));
        let survival = (SURVIVOR_CHANCE - FIRST_CHANCE) * reach / (reach + USUAL_WINNERS);
        let chance = if aim == BlockAim::P { FIRST_CHANCE + survival } else { 1.0 };
        let markup = odds::price(1.0, COST_IF_REFUTED, chance);
        let seconds = match self.leaves.optional_cone(&last, ceiling / markup) {
            Ok(seconds) if seconds * markup > ceiling => {
                return Ok(Appraisal::too_dear(seconds * markup));
            }
            Ok(seconds) => seconds,
            Err(obstacle) => return Ok(Appraisal::impossible(obstacle)),
        };
        let next = first.at(next_depth(&block, self.terms.bounds).min(last.index));
        let way = Way {
            price: seconds * markup,
            ..Way::direct(position, Action::Cover(next), seconds, chance)
        };
        if aim == BlockAim::P {
            self.refuted_first(position, way)
        } else {
            Ok(Appraisal::with(way))
        }
    }

    /// The next attempts on a hinge's far moves. They extend its block if that takes at most
    /// `most_seconds`, and otherwise search its first few open moves, one at a time.
    pub fn far_moves(&mut self, hinge: &Position, most_seconds: f64) -> Result<Vec<Attempt>> {
        let bound = Bound::of(&self.terms.knowledge.store().catalogue(), hinge);
        let first = bound.map_or(0, |bound| bound.no_winner_up_to) + 1;
        let (mut attempts, last) = (vec![], self.terms.bounds.last_move());
        if first <= last
            && let Some(way) = self.leaves.deeper_block(hinge, most_seconds)
        {
            return Ok(way.attempts);
        }
        let near = hinge.reduced().map_or(0, |core| last_near_move(hinge, &core));
        let moves = first.max(near.saturating_add(1))..=last;
        for n in moves.filter(|n| !n.is_multiple_of(hinge.gcd())) {
            let child = hinge.adjoin(n);
            match self.outcome_after_move(&child)? {
                Some(Outcome::N) => continue,
                Some(Outcome::P) => {
                    self.conclude(hinge, Some(child));
                    break;
                }
                None => {}
            }
            let Some(way) =
                self.leaves.finite(&child, BetKind::FarMove, Outcome::N, f64::MAX).ways.pop()
            else {
                break;
            };
            attempts.extend(way.as_move(hinge, n).attempts);
            if attempts.len() >= FAR_MOVES_AT_ONCE {
                break;
            }
        }
        Ok(attempts)
    }

    /// The attempts that double the bound of an assumption, again and again, as far as the bounds and the
    /// budgets allow.
    pub fn deepenings(&mut self, assumption: &Position) -> Vec<Attempt> {
        let Some(own) = self.terms.knowledge.first_segment(assumption) else { return vec![] };
        let (mut block, mut attempts) = (self.terms.knowledge.block_of(&own), vec![]);
        while attempts.len() < DOUBLINGS_AHEAD
            && !block.tail.ends_block()
            && own.engine.last_move(block.segments) < self.terms.bounds.last_move()
            && let Some(mut way) = self.leaves.block_beyond(assumption, &block, f64::MAX)
        {
            attempts.append(&mut way.attempts);
            block.segments = next_depth(&block, self.terms.bounds) + 1;
        }
        attempts
    }
}
