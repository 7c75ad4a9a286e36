//! Prices what one engine does alone: a cone, or a finite search. Every way is made of these.

use super::costs;
use super::odds::{self, BetClass, BetKind, OddsTable};
use super::state::FrontierState;
use super::ways::{Action, Appraisal, Bet, Way};
use crate::campaign::knowledge::Knowledge;
use crate::campaign::settings::Bounds;
use crate::campaign::task::{BlockMemory, Stage};
use crate::engines::finite::{self, FiniteEngine};
use crate::engines::{SegmentId, accepts};
use crate::error::Result;
use crate::format::segment::BlockSummary;
use crate::format::segment::segment_of_row;
use crate::position::{Outcome, Position, Semigroup};
use crate::stop::Stop;
use rustc_hash::FxHashSet;
use std::fmt::Display;

/// A search with at most this price is simply run, as estimating a cone instead would take longer.
const QUICK_SEARCH: f64 = 1e-3;

/// What any task costs at least.
const SECONDS_PER_TASK: f64 = 1e-4;

/// The chance that the first segment of a hinge's block has a winner. The chance of each later stretch
/// falls as the block passes `USUAL_WINNERS`, the move by which most winners have come.
const FIRST_WINNER_CHANCE: f64 = 0.5;
const USUAL_WINNERS: f64 = 50.0;

/// What prices depend on.
#[derive(Clone, Copy)]
pub struct Terms<'a> {
    pub knowledge: &'a Knowledge,
    pub odds: &'a OddsTable,
    pub bounds: Bounds,
    pub memory: BlockMemory,
    /// How many bytes the store's cache can hold.
    pub room: u64,
    pub stop: &'a Stop,
    /// Positions that an earlier walk found no way for.
    pub stalled: &'a FxHashSet<Position>,
    pub pricing: Pricing,
}

/// What the prices are for. To show a goal's likeliest way, only its short children are priced.
#[derive(Clone, Copy, PartialEq)]
pub enum Pricing {
    ForWork,
    ForShow,
    /// As `ForShow`, but a new cone is priced by its own block alone, which is quick enough to do for every
    /// goal.
    RoughlyForShow,
}

pub struct Leaves<'a> {
    pub terms: Terms<'a>,
    pub state: &'a mut FrontierState,
}

impl Leaves<'_> {
    /// The cost of covering a segment, which above `most` is a lower bound; or what forbids it.
    pub fn cone(&mut self, segment: &SegmentId, most: f64) -> Result<f64, String> {
        let Terms { knowledge, bounds, memory, room, pricing, .. } = self.terms;
        let FrontierState { costs, planner, has_lacked_disk, .. } = &mut *self.state;
        let obstacle = |reason: &dyn Display| format!("{}: {reason}", segment.position());
        accepts(segment.engine, &segment.core).map_err(|error| obstacle(&error))?;
        if let Some(reason) = planner.failure(Stage::Build, segment) {
            return Err(obstacle(reason));
        }
        let is_rough =
            pricing == Pricing::RoughlyForShow && knowledge.block_of(segment).segments == 0;
        let seconds = match is_rough {
            true => costs.guess_cone(segment),
            false => costs.cone(knowledge.store(), segment, most, self.terms.stop),
        };
        if seconds <= most {
            let shapes = || costs.shapes_to_admit(segment, memory);
            costs::admit(knowledge.store(), segment, bounds, memory, shapes)
                .map_err(|error| obstacle(&error))?;
            // A rough price is too uncertain to rule a way out, and a closer one follows it.
            if !is_rough && let Err(error) = costs.admit_to_disk(knowledge.store(), segment, room) {
                *has_lacked_disk |= pricing == Pricing::ForWork;
                return Err(obstacle(&error));
            }
        }
        Ok(seconds)
    }

    /// As [`Leaves::cone`], for a cone that no proof depends on. If it does not fit the disk, that is not
    /// recorded in `has_lacked_disk`.
    pub fn optional_cone(&mut self, segment: &SegmentId, most: f64) -> Result<f64, String> {
        let has_lacked_disk = self.state.has_lacked_disk;
        let seconds = self.cone(segment, most);
        self.state.has_lacked_disk = has_lacked_disk;
        seconds
    }

    /// The next stretch of a hinge's coprime moves, by the tablebase: up to twice as far as its block has come.
    /// There is none beyond the bounds or the budgets, or if it takes more than `most` seconds.
    pub fn deeper_block(&mut self, hinge: &Position, most: f64) -> Option<Way> {
        let own = self.terms.knowledge.first_segment(hinge)?;
        self.block_beyond(hinge, &self.terms.knowledge.block_of(&own), most)
    }

    /// As [`Self::deeper_block`], supposing that the block has come as far as `block` says.
    pub fn block_beyond(
        &mut self,
        hinge: &Position,
        block: &BlockSummary,
        most: f64,
    ) -> Option<Way> {
        let own = self.terms.knowledge.first_segment(hinge)?;
        let next = own.at(costs::next_depth(block, self.terms.bounds));
        let seconds = self.optional_cone(&next, most);
        let reach = f64::from(own.engine.last_move(block.segments));
        let chance = FIRST_WINNER_CHANCE / (1.0 + reach / USUAL_WINNERS);
        let seconds = seconds.ok().filter(|&seconds| seconds <= most)?;
        Some(Way::direct(hinge, Action::Cover(next), seconds.max(SECONDS_PER_TASK), chance))
    }

    pub fn finite(
        &mut self,
        position: &Position,
        kind: BetKind,
        want: Outcome,
        ceiling: f64,
    ) -> Appraisal {
        let failure = self.state.failed_searches.get(position).cloned();
        let refusal =
            FiniteEngine::accepts(position).err().map(|error| error.to_string()).or(failure);
        let mut appraisal = Appraisal::default();
        let estimate = position.reduced().map_or(f64::MAX, |all| finite::cost::proof_seconds(&all));
        let (class, estimate) = (
            BetClass::new(kind, estimate),
            self.state.costs.with_checks(estimate, finite::cost::CHECK_RATIO),
        );
        let odds = self.terms.odds.get(class);
        let chance = if want == Outcome::P { odds.chance } else { 1.0 - odds.chance };
        let search = refusal.is_none().then(|| {
            // A search that has outlasted its estimate is taken to be a third done.
            let least = SECONDS_PER_TASK + 2.0 * self.state.seconds_searched(position);
            let if_lost = least.max(estimate * odds.lost_ratio);
            let if_won = if_lost.max(estimate * odds.won_ratio);
            let way = Way::direct(position, Action::Search(position.clone()), if_lost, chance);
            let way = way.betting(Bet { position: position.clone(), class, estimate });
            match want {
                Outcome::P => {
                    Way { seconds: if_won, price: odds::price(if_won, if_lost, chance), ..way }
                }
                Outcome::N => way,
            }
        });
        appraisal.obstacle = refusal.map(|reason| format!("{position}: {reason}"));
        search.into_iter().for_each(|way| appraisal.offer(way, ceiling));
        Appraisal { bars_harder: appraisal.ways.is_empty(), ..appraisal }
    }

    /// For a finite goal, the cheaper of searching it and building the block that holds its cell. This is
    /// not done for the many finite children of other goals, where estimating a cone for each would take
    /// longer than it could save.
    pub fn search_or_cell(
        &mut self,
        position: &Position,
        search: Appraisal,
        ceiling: f64,
    ) -> Appraisal {
        let Appraisal { mut ways, obstacle, .. } = search;
        let search_price = ways.first().map_or(f64::MAX, |way| way.price);
        let cell =
            (search_price > QUICK_SEARCH).then(|| self.terms.knowledge.cell(position)).flatten();
        let by_cell = cell.and_then(|cell| {
            let depth =
                costs::next_depth(&self.terms.knowledge.block(&cell.half), self.terms.bounds);
            let segment = SegmentId::of_half(cell.half, segment_of_row(cell.row).min(depth));
            let seconds = self.cone(&segment, search_price.min(ceiling)).ok()?;
            Some(Way::direct(position, Action::Cover(segment), seconds, 1.0))
        });
        let mut appraisal = Appraisal { obstacle, ..Appraisal::default() };
        let way = by_cell.filter(|way| way.price <= search_price).or(ways.pop());
        way.into_iter().for_each(|way| appraisal.offer(way, ceiling));
        appraisal
    }

    /// The typical seconds to show an infinite position N, supposing that its least winning move is near
    /// its last move that keeps the gcd.
    pub fn typical_refutation(&self, position: &Position) -> f64 {
        let last = position.reduced().map(|core| core.frobenius() * u64::from(position.gcd()));
        let winner = last.and_then(|last| u32::try_from(last + 1).ok()).filter(|&n| n > 1);
        let after = winner.and_then(|n| position.adjoin(n).reduced());
        let seconds = after.map_or(0.0, |all| finite::cost::proof_seconds(&all));
        self.state.costs.with_checks(seconds, finite::cost::CHECK_RATIO)
    }

    pub fn even_class(&mut self, kind: BetKind, half: &Semigroup) -> BetClass {
        let first = SegmentId::of_half(half.clone(), 0);
        BetClass::new(kind, first.build_seconds(self.state.costs.shapes(half)))
    }
}
