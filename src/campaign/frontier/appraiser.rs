//! Prices whole ways to an outcome, as proof-number search does: any one of the moves that might
//! win, or all of those that must lose.
//!
//! Only ways up to a ceiling are worked out, which keeps the walk finite.

use super::costs;
use super::leaves::{Leaves, Pricing, Terms};
use super::moves::{Moves, is_hopeless_from, last_near_move};
use super::odds::{self, BetClass, BetKind};
use super::state::FrontierState;
use super::ways::{Action, Appraisal, Attempt, Bet, Way};
use crate::campaign::knowledge::assuming::Assuming;
use crate::campaign::knowledge::bounds::Bound;
use crate::campaign::knowledge::hinges::{is_hinge, undecided_through_short};
use crate::campaign::knowledge::lookup::covers_loud_moves;
use crate::engines::{SegmentId, accepts, finite};
use crate::error::Result;
use crate::format::name::Engine;
use crate::format::segment::Tail;
use crate::position::{ListedMoves, Outcome, Position, Semigroup, moves_keeping_gcd, theorems};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// The chance that doubling its rows decides a block that is still open.
const DEEPER_CHANCE: f64 = 0.3;
/// The chance that a position is P, given that none of its moves to a smaller gcd has won.
const SURVIVOR_CHANCE: f64 = 0.5;
/// The chance that a child turns out N when nothing but far moves is left to show it.
const STALLED_CHANCE: f64 = 0.05;
const LEAST_CHANCE: f64 = 1e-4;

/// To price showing a child N, its ways are added up until the chance that they all fail is at most this.
const STANDING_CHANCE: f64 = 0.3;

/// Proving a short position P costs about this many times what refuting its finite children does.
const SHORT_PROOF_FACTOR: f64 = 4.0;

/// Before a dear proof, the ways to refute the position are tried up to this part of its cost.
const REFUTING_SHARE: f64 = 0.5;
const DEAR_SECONDS: f64 = 0.05;

/// What it costs the campaign's thread to look a position up.
const SECONDS_PER_LOOK_UP: f64 = 4e-6;

/// Reading a cell takes as long as so many look-ups.
const LOOK_UPS_PER_CELL: u64 = 4;

/// In a finite position beyond the engines' limits, the moves up to `LAST_SMALL_MOVE` are tried, by ways
/// that cost at most `SMALL_MOVE_PRICE`.
const LAST_SMALL_MOVE: u32 = 64;
const SMALL_MOVE_PRICE: f64 = 0.1;

/// The cells after the odd moves up to this lie in small blocks, which are quick to read.
const LAST_SMALL_ODD_MOVE: u32 = 15;

/// Looking at the first `FREE_LOOKS` moves of a position is free. Beyond them, the looks count against the
/// ceiling too.
const FREE_LOOKS: u32 = 256;
const PRICE_PER_LOOK: f64 = 2e-4;

/// Of 181 long positions with gcd 3 and a coprime winner, none has its least winner above this move. A
/// block that takes at most `QUICK_BLOCK_SECONDS` for each doubling is built that far before its position
/// counts as blocked.
const LAST_LIKELY_WINNER: u32 = 400;
const QUICK_BLOCK_SECONDS: f64 = 2.0;

/// The move that wins an undecided infinite position by a theorem alone, if there is one.
fn plain_winner(position: &Position) -> Option<u32> {
    match *position.generators() {
        [] => Some(5),
        [n @ (2 | 3)] => Some(5 - n),
        _ => theorems::prime_factors(position.gcd()).into_iter().find(|&prime| prime >= 5),
    }
}

pub struct Appraiser<'a> {
    pub(super) terms: Terms<'a>,
    pub(super) leaves: Leaves<'a>,
    pub(super) assuming: Assuming,
    /// The appraisals made so far, each with the ceiling that it was made under. The key is the position,
    /// the outcome wanted, and the value of `is_refuting` at the time.
    appraised: FxHashMap<(Position, Outcome, bool), (f64, Rc<Appraisal>)>,
    concluded: FxHashMap<Position, Outcome>,
    /// Lines of play along which an outcome can be derived. Each comes after the lines that it needs.
    pub findings: Vec<Vec<Position>>,
    pub stalled: Vec<Position>,
    /// The goal whose likeliest way is being priced for display. Only its short children are likely enough
    /// to count.
    shown: Option<Position>,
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

    fn outcome_with_cells(&mut self, position: &Position) -> Result<Option<Outcome>> {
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

    /// A finite position that no engine can take may still be won by a move that leaves a small one.
    /// `all` is the position's appraisal so far.
    fn small_moves(
        &mut self,
        position: &Position,
        mut all: Appraisal,
        ceiling: f64,
    ) -> Result<Appraisal> {
        for n in (2..=LAST_SMALL_MOVE).filter(|&n| position.is_legal(n)) {
            let child = position.adjoin(n);
            match self.outcome_with_cells(&child)? {
                Some(Outcome::P) => return Ok(self.conclude(position, Some(child))),
                Some(Outcome::N) => continue,
                None => {}
            }
            let search = self.leaves.finite(&child, BetKind::Finite, Outcome::N, f64::MAX);
            let cheap = self.leaves.search_or_cell(&child, search, SMALL_MOVE_PRICE);
            cheap.ways.iter().for_each(|way| all.offer(way.as_move(position, n), ceiling));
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

    fn appraise(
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
        let key = (position.clone(), want, self.is_refuting);
        if let Some((_, known)) = self.appraised.get(&key).filter(|(was, known)| {
            *was >= ceiling || known.beyond.is_none_or(|least| least > ceiling)
        }) {
            return Ok(known.clone());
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
        self.appraised.insert(key, (ceiling, appraisal.clone()));
        Ok(appraisal)
    }

    fn new_block_as_p(
        &mut self,
        position: &Position,
        half: &Semigroup,
        ceiling: f64,
    ) -> Result<Appraisal> {
        if let Err(error) = accepts(Engine::Gcd2, half) {
            return Ok(Appraisal::impossible(format!("{position}: {error}")));
        }
        // A harder position may be short where this one is long.
        let as_short = self.leaves.even_class(BetKind::ShortEven, half);
        let least_markup = self.terms.odds.get(as_short).markup();
        let first = SegmentId::of_half(half.clone(), 0);
        let estimate = match self.leaves.cone(&first, ceiling / least_markup) {
            Ok(seconds) if seconds * least_markup > ceiling => {
                return Ok(Appraisal::too_dear(seconds * least_markup));
            }
            Ok(seconds) => seconds,
            Err(obstacle) => return Ok(Appraisal::impossible(obstacle)),
        };
        let class = if half.is_symmetric() {
            as_short
        } else {
            BetClass { kind: BetKind::LongEven, ..as_short }
        };
        let (odds, mut appraisal) = (self.terms.odds.get(class), Appraisal::default());
        if estimate * odds.markup() > ceiling {
            appraisal.leave_out(estimate * odds.markup());
            return Ok(appraisal);
        }
        if let Err(decided) = self.open_children(position, moves_keeping_gcd(half, 2))? {
            return Ok(decided);
        }
        // A way that is worked on tries its cheap refutations first. One that is only shown must at least
        // not be refuted already.
        if self.terms.pricing != Pricing::ForWork && estimate > DEAR_SECONDS {
            for child in (3..=LAST_SMALL_ODD_MOVE).step_by(2).map(|n| position.adjoin(n)) {
                if self.outcome_with_cells(&child)? == Some(Outcome::P) {
                    return Ok(self.conclude(position, Some(child)));
                }
            }
        }
        let way =
            Way::direct(position, Action::Cover(first), estimate * odds.won_ratio, odds.chance);
        let way = Way { price: estimate * odds.markup(), ..way };
        Ok(self.refuted_first(position, way)?.betting(Bet {
            position: position.clone(),
            class,
            estimate,
        }))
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

    /// The ways to N for a position with gcd 2 whose block is not begun. The block tries every odd move at
    /// once, but a child's smaller cone or search may make it needless.
    fn new_block_as_n(
        &mut self,
        position: &Position,
        half: &Semigroup,
        ceiling: f64,
    ) -> Result<Appraisal> {
        let first = SegmentId::of_half(half.clone(), 0);
        let own = self.leaves.cone(&first, ceiling);
        let mut appraisal = match own {
            Ok(seconds) if seconds <= DEAR_SECONDS.min(ceiling) => {
                self.open_children(position, moves_keeping_gcd(half, 2))?.err().unwrap_or_default()
            }
            Ok(seconds) if seconds <= ceiling => {
                Appraisal { beyond: None, ..self.any_move(position, seconds)? }
            }
            _ => self.any_move(position, ceiling)?,
        };
        match own {
            _ if appraisal.outcome.is_some() => {}
            Ok(seconds) => {
                appraisal.offer(Way::direct(position, Action::Cover(first), seconds, 1.0), ceiling)
            }
            Err(obstacle) => appraisal.obstacle = Some(obstacle),
        }
        Ok(appraisal)
    }

    /// Appraises a position with gcd 2 whose block is begun and has no odd winner so far. What is left to
    /// try is deeper rows, and the even moves.
    fn begun_block(
        &mut self,
        position: &Position,
        half: &Semigroup,
        want: Outcome,
        ceiling: f64,
    ) -> Result<Appraisal> {
        let open = match self.open_children(position, moves_keeping_gcd(half, 2))? {
            Ok(open) => open,
            Err(decided) => return Ok(decided),
        };
        let (block, mut own) = (self.terms.knowledge.block(half), Appraisal::default());
        let needs_rows = block.tail == Tail::Open && !covers_loud_moves(half, &block);
        if needs_rows {
            let next =
                SegmentId::of_half(half.clone(), costs::next_depth(&block, self.terms.bounds));
            match self.leaves.cone(&next, ceiling * DEEPER_CHANCE) {
                Ok(seconds) => own.offer(
                    Way::direct(position, Action::Cover(next), seconds, DEEPER_CHANCE),
                    ceiling,
                ),
                Err(obstacle) => own.obstacle = Some(obstacle),
            }
        }
        if want == Outcome::P && needs_rows {
            // Deeper rows must come first, and building them deepens the children's blocks too.
            return Ok(own);
        } else if want == Outcome::P {
            return self.all_must_lose(position, &open, ceiling);
        }
        for (n, child) in open {
            let as_p = self.appraise(&child, Outcome::P, ceiling)?;
            if as_p.outcome == Some(Outcome::P) {
                return Ok(self.conclude(position, Some(child)));
            }
            own.absorb(&as_p, ceiling, |way| way.as_move(position, n));
        }
        Ok(own)
    }

    /// The undecided children after these moves. If one child is P, gives `Err` with the position's
    /// appraisal as N instead.
    fn open_children(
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

    /// The way to P for a position with no gcd-2 block, for which the Short rule is the only one left. The
    /// finite children come first, and the others have only a rough price until those are all N.
    fn short_as_p(&mut self, position: &Position, ceiling: f64) -> Result<Appraisal> {
        let Some(ListedMoves { same_gcd, loud, .. }) = ListedMoves::if_short(position) else {
            let is_too_large = theorems::is_prime(position.gcd())
                && (theorems::is_short(position) || position.reduced().is_none());
            return Ok(if is_too_large {
                Appraisal::impossible(format!("{position} is too large to analyse"))
            } else {
                Appraisal::default()
            });
        };
        let hardest = loud.last().and_then(|&z| position.adjoin(z).reduced());
        let class = BetClass::new(
            BetKind::ShortByMoves,
            hardest.map_or(0.0, |all| finite::cost::proof_seconds(&all)),
        );
        let (odds, mut estimate, mut attempts) = (self.terms.odds.get(class), 0.0, vec![]);
        for z in loud.into_iter().rev() {
            let child = position.adjoin(z);
            let as_n = self.appraise(&child, Outcome::N, f64::MAX)?;
            match (as_n.outcome, as_n.ways.first()) {
                (Some(Outcome::P), _) => return Ok(self.conclude(position, Some(child))),
                (Some(Outcome::N), _) => continue,
                (None, None) => {
                    return Ok(Appraisal::impossible(as_n.obstacle.clone().unwrap_or_default()));
                }
                (None, Some(way)) => {
                    estimate += SHORT_PROOF_FACTOR * way.seconds;
                    attempts.extend(way.as_move(position, z).attempts);
                }
            }
            if estimate * odds.markup() > ceiling {
                return Ok(Appraisal::too_dear(estimate * odds.markup()));
            }
        }
        let open = match self.open_children(position, same_gcd.into_iter())? {
            Ok(open) => open,
            Err(decided) => return Ok(decided),
        };
        let bet = Bet { position: position.clone(), class, estimate };
        if attempts.is_empty() {
            let mut appraisal = self.all_must_lose(position, &open, ceiling)?;
            let bet = |way: Way| Bet { estimate: way.seconds, ..bet.clone() };
            appraisal.ways =
                appraisal.ways.into_iter().map(|way| way.clone().betting(bet(way))).collect();
            return Ok(appraisal);
        }
        // Most such bets are lost before it comes to these children, but every win pays for them.
        let later: f64 = open.iter().map(|(_, child)| self.leaves.typical_refutation(child)).sum();
        if later > ceiling {
            return Ok(Appraisal::too_dear(later));
        }
        let stalled = open.iter().filter(|(_, child)| self.terms.stalled.contains(child)).count();
        let chance =
            (odds.chance * STALLED_CHANCE.powi(stalled as i32)).max(LEAST_CHANCE.min(odds.chance));
        let (seconds, if_lost) = (estimate * odds.won_ratio, estimate * odds.lost_ratio);
        let price = odds::price(seconds + later, if_lost, chance);
        if price > ceiling {
            return Ok(Appraisal { beyond: Some(price), ..Appraisal::default() });
        }
        attempts.sort_by(|a: &Attempt, b| a.seconds.total_cmp(&b.seconds));
        let mut appraisal = self
            .refuted_first(position, Way { seconds, chance, price, by_move: None, attempts })?
            .betting(bet);
        appraisal.ways.iter_mut().for_each(|way| way.seconds += later);
        Ok(appraisal)
    }

    /// The one way to P, in which every open child is shown N. Its cost is the sum of the children's costs.
    fn all_must_lose(
        &mut self,
        position: &Position,
        open: &[(u32, Position)],
        ceiling: f64,
    ) -> Result<Appraisal> {
        let (mut seconds, mut chance, mut attempts) = (0.0, SURVIVOR_CHANCE, vec![]);
        let (mut appraisal, mut all_lose) = (Appraisal::default(), true);
        for (n, child) in open {
            let as_n = self.appraise(child, Outcome::N, ceiling)?;
            match as_n.outcome {
                Some(Outcome::P) => return Ok(self.conclude(position, Some(child.clone()))),
                Some(Outcome::N) => continue,
                None if as_n.is_barren() && as_n.obstacle.is_some() => {
                    return Ok(Appraisal {
                        obstacle: as_n.obstacle.clone(),
                        ..Appraisal::default()
                    });
                }
                None => all_lose = false,
            }
            let mut standing = 1.0;
            for way in &as_n.ways {
                if standing > STANDING_CHANCE {
                    seconds += standing * way.chance * way.price;
                    standing *= 1.0 - way.chance;
                    attempts.extend(way.as_move(position, *n).attempts);
                }
            }
            match as_n.beyond {
                _ if standing <= STANDING_CHANCE => {}
                Some(price) => {
                    seconds += standing * price;
                    appraisal.leave_out(price);
                }
                None => chance = (chance * (1.0 - standing).max(STALLED_CHANCE)).max(LEAST_CHANCE),
            }
            if seconds / chance > ceiling {
                return Ok(Appraisal { beyond: Some(seconds / chance), ..Appraisal::default() });
            }
        }
        if all_lose {
            return Ok(self.conclude(position, None));
        }
        if !attempts.is_empty() {
            attempts.sort_by(|a: &Attempt, b| a.seconds.total_cmp(&b.seconds));
            appraisal.offer(
                Way { seconds, chance, price: seconds / chance, by_move: None, attempts },
                ceiling,
            );
        }
        Ok(appraisal)
    }

    /// A hinge's near moves are tried one at a time, and all together by its block. A block that is quick
    /// goes on a little further, to where nearly all winners have come.
    fn hinge_as_n(&mut self, hinge: &Position, ceiling: f64) -> Result<Appraisal> {
        let mut appraisal = self.any_move(hinge, ceiling)?;
        let bound = Bound::of(&self.terms.knowledge.store().catalogue(), hinge);
        let (None, Some(bound), Some(core)) = (appraisal.outcome, bound, hinge.reduced()) else {
            return Ok(appraisal);
        };
        let has_near_moves = bound.no_winner_up_to + 2 < last_near_move(hinge, &core);
        let most = match bound.no_winner_up_to {
            // Finite search can always try the near moves, so a dear block need not be noted as a way.
            _ if has_near_moves => ceiling.max(QUICK_BLOCK_SECONDS),
            ..LAST_LIKELY_WINNER => QUICK_BLOCK_SECONDS,
            _ => return Ok(appraisal),
        };
        if let Some(way) = self.leaves.deeper_block(hinge, most) {
            appraisal.offer(way, ceiling);
        }
        Ok(appraisal)
    }

    /// The ways to N by a move, of which there are infinitely many. A hinge's far moves are left out.
    fn any_move(&mut self, position: &Position, ceiling: f64) -> Result<Appraisal> {
        let (core, bound) = (position.reduced(), self.terms.bounds.last_move());
        let last_near =
            core.as_ref().filter(|_| is_hinge(position)).map(|core| last_near_move(position, core));
        let has_block = self.terms.knowledge.half(position).is_some();
        let is_symmetric = theorems::has_symmetric_core(position);
        let kind = if has_block || is_symmetric { BetKind::Finite } else { BetKind::NearMove };
        let mut moves = Moves::up_to(position, last_near.map_or(bound, |near| near.min(bound)));
        let (mut appraisal, mut looks) = (Appraisal::default(), 0);
        while let Some(n) = moves.next() {
            looks += 1;
            if looks > FREE_LOOKS && f64::from(looks) * PRICE_PER_LOOK > ceiling {
                appraisal.leave_out(f64::from(looks) * PRICE_PER_LOOK);
                return Ok(appraisal);
            }
            let child = position.adjoin(n);
            let as_p = match self.outcome_after_move(&child)? {
                _ if is_hopeless_from(position, core.as_ref(), n, &child) => {
                    moves.end_class(n);
                    continue;
                }
                Some(outcome) => Rc::new(Appraisal::decided(outcome)),
                None if self.shown.as_ref() == Some(position) && !theorems::is_short(&child) => {
                    if child.gcd() == 1 || !is_symmetric {
                        moves.end_class(n);
                    }
                    continue;
                }
                None if child.gcd() == 1 => {
                    Rc::new(self.leaves.finite(&child, kind, Outcome::P, ceiling))
                }
                None => self.appraise(&child, Outcome::P, ceiling)?,
            };
            if as_p.outcome == Some(Outcome::P) {
                return Ok(self.conclude(position, Some(child)));
            }
            if as_p.bars_harder {
                moves.end_class(n);
            }
            appraisal.absorb(&as_p, ceiling, |way| way.as_move(position, n));
        }
        if !moves.all_classes_have_ended() && last_near.is_none_or(|near| near > bound) {
            appraisal
                .obstacle
                .get_or_insert(format!("no move up to {bound} is known to win in {position}"));
        }
        Ok(appraisal)
    }
}
