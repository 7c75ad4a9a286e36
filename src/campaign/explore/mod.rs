//! Walks down from a goal, drawing the conclusions that it can and listing the jobs worth doing.
//!
//! A job's *price* is its estimated cost times the odds against its mattering. Only jobs priced
//! within an allowance are listed, and the goal doubles that when they run out.

mod hunt;

use super::costs::finite_seconds;
use super::knowledge::short_moves;
use super::session::Session;
use crate::error::{Error, Result};
use crate::format::claim::Step;
use crate::format::segment::{SegmentSource, Tail, segment_of_row};
use crate::position::{Outcome, Position, Semigroup, theorems};
use crate::stop::Stop;
use crate::tablebase::{self, cells::Cell, cone};
use hunt::SHORT_ODDS;
use rustc_hash::FxHashMap;

/// Many finite positions that look hard are won by a small move, which a search finds at once. So
/// where N is worth knowing, a search gets a share of the time whatever its estimate.
const PROBE_ODDS: f64 = 8.0;
const FIRST_PROBE_SECONDS: f64 = 0.004;

/// However long its odds, no goal starves.
const MOST_WEIGHT: f64 = 10.0;

#[derive(Clone, Debug, PartialEq)]
pub enum Work {
    /// Cover this segment of the half's block.
    Blocks(Semigroup, u32),
    Search(Position),
}

#[derive(Clone, Debug)]
pub struct Job {
    pub work: Work,
    pub seconds: f64,
    /// Against its mattering.
    pub odds: f64,
    /// From the goal down to the position that the work is about. Deciding any makes it moot.
    pub path: Vec<Position>,
}

impl Job {
    pub fn price(&self) -> f64 {
        self.seconds * self.odds
    }

    /// How many seconds of its goal's share one second of this job uses up. Weighing by the odds in
    /// full would trust them too far; not at all, and a goal with only long shots left would take as
    /// much time as one that is close to an answer.
    pub fn weight(&self) -> f64 {
        (self.odds / SHORT_ODDS).sqrt().clamp(1.0, MOST_WEIGHT)
    }
}

/// Whether a line of work is within the allowance.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Within,
    Beyond,
}

pub struct Explorer<'a> {
    session: &'a mut Session,
    stop: &'a Stop,
    allowance: f64,
    path: Vec<Position>,
    /// The best odds at which each position has been explored.
    visited: FxHashMap<Position, f64>,
    pub jobs: Vec<Job>,
    /// The least price that was beyond the allowance. `None` means that nothing was left out.
    pub next_price: Option<f64>,
    /// The first limit met, other than the allowance.
    pub obstacle: Option<String>,
}

impl<'a> Explorer<'a> {
    pub fn new(session: &'a mut Session, allowance: f64, stop: &'a Stop) -> Self {
        let (path, visited, jobs) = Default::default();
        Explorer { session, stop, allowance, path, visited, jobs, next_price: None, obstacle: None }
    }

    pub fn explore(&mut self, position: &Position, odds: f64) -> Result<Option<Outcome>> {
        if let Some(outcome) = self.session.known(position)? {
            return Ok(Some(outcome));
        }
        if self.visited.get(position).is_some_and(|&best| best <= odds) {
            return Ok(None);
        }
        self.stop.check()?;
        self.visited.insert(position.clone(), odds);
        self.path.push(position.clone());
        let outcome = self.explore_unknown(position, odds);
        self.path.pop();
        outcome
    }

    fn explore_unknown(&mut self, position: &Position, odds: f64) -> Result<Option<Outcome>> {
        let gcd = position.gcd();
        if gcd == 1 {
            self.finite(position, Some(PROBE_ODDS), odds)?;
            return Ok(None);
        }
        // A prime from 5 up that divides every number wins. At the start, 5 is such a prime.
        let factors = if gcd == 0 { vec![5] } else { theorems::prime_factors(gcd) };
        if let Some(&prime) = factors.iter().find(|&&p| p >= 5) {
            return self.session.try_move(position, prime);
        }
        if let [n @ (2 | 3)] = *position.generators() {
            return self.try_child(position, 5 - n, odds);
        }
        let Some(core) = position.reduced() else {
            self.block(format!("{position} is too large to analyse"));
            return self.hunt(position, None, odds);
        };
        let last_listed_move = core.frobenius().saturating_mul(gcd.into());
        let is_cut_off = self.path.len() == 1
            && self
                .session
                .settings
                .max_answer
                .is_some_and(|most| u64::from(most) < last_listed_move);
        match short_moves(position) {
            _ if is_cut_off => self.hunt(position, Some(&core), odds),
            _ if gcd == 2 && self.session.settings.use_tablebase => {
                self.even(position, &core, odds)
            }
            Some(moves) if theorems::is_short(position) => self.short(position, &core, moves, odds),
            _ => self.hunt(position, Some(&core), odds),
        }
    }

    /// N if the child turns out to be P.
    fn try_child(&mut self, position: &Position, n: u32, odds: f64) -> Result<Option<Outcome>> {
        match self.explore(&position.after(n), odds)? {
            Some(Outcome::P) => self.session.claim(position, Step::Move(n)).map(Some),
            _ => Ok(None),
        }
    }

    fn block(&mut self, obstacle: String) {
        self.obstacle.get_or_insert(obstacle);
    }

    fn afford(&mut self, price: f64) -> Reach {
        if price <= self.allowance {
            return Reach::Within;
        }
        self.next_price = Some(self.next_price.map_or(price, |least| least.min(price)));
        Reach::Beyond
    }

    fn offer(&mut self, work: Work, seconds: f64, odds: f64) -> Reach {
        let reach = self.afford(seconds * odds);
        if reach == Reach::Within {
            self.jobs.push(Job { work, seconds, odds, path: self.path.clone() });
        }
        reach
    }

    /// A lower bound on what a block that is not begun will cost, found without counting.
    fn least_seconds(&self, half: &Semigroup) -> f64 {
        let is_begun = self.session.store.summary(half.generators()).segments > 0;
        if is_begun || tablebase::accepts(half).is_err() {
            return 0.0;
        }
        self.session.costs.block_seconds(half, cone::fewest_shapes(half), 0, 0)
    }

    /// The cost of covering a segment, counted up to `most`; or `None` if a limit forbids it.
    fn cone_seconds(&mut self, half: &Semigroup, index: u32, most: f64) -> Result<Option<f64>> {
        // `most` is an allowance over some odds. Rounded down, it could let a count stop at a lower
        // bound whose price is just within that allowance, and a far dearer cone would be begun.
        let most = most * (1.0 + 1e-9);
        // Most candidates are far too dear, and the dearest are the slowest to count.
        let least = self.least_seconds(half);
        if least > most {
            return Ok(Some(least));
        }
        match self.session.admit(half, index) {
            Err(Error::TooLarge(reason)) => {
                self.block(format!("{}: {reason}", Position::scaled(half, 2)));
                return Ok(None);
            }
            admitted => admitted?,
        }
        let Session { costs, store, pool, .. } = &mut *self.session;
        let cost = costs.cone((store, pool), (half, index), most, self.stop);
        self.stop.check().map(|()| Some(cost.seconds))
    }

    /// Offers a search or the position's cell, whichever looks cheaper. With `probe_odds`, a slice
    /// of the search may be offered at those odds in place of the whole.
    fn finite(&mut self, position: &Position, probe_odds: Option<f64>, odds: f64) -> Result<Reach> {
        let spent = self.session.admit_search(position);
        let spent = spent.map_err(|error| self.block(format!("{position}: {error}"))).ok();
        // Seconds, and the odds against that being enough. Both grow with the time already spent.
        let search = spent.map(|spent| {
            let probe = 2.0 * spent + FIRST_PROBE_SECONDS;
            let whole = finite_seconds(position).max(2.0 * spent);
            let probe_odds = probe_odds.filter(|odds| probe * odds < whole);
            probe_odds.map_or((whole, 1.0), |odds| (probe, odds))
        });
        let search_price = search.map_or(f64::MAX, |(seconds, odds)| seconds * odds);
        let cell = Cell::of(position).filter(|_| self.session.settings.use_tablebase);
        // Counting a cone would cost more than a search of a millisecond. Counting a large block
        // costs more than a short probe, however long the odds make that one's price.
        let search_seconds = search.map_or(f64::MAX, |(seconds, _)| seconds);
        let is_worth_counting = |cell: &Cell| {
            search_price > 1e-3 && self.least_seconds(&cell.half) <= PROBE_ODDS * search_seconds
        };
        if let Some(cell) = cell.filter(is_worth_counting) {
            let most = search_price.min(self.allowance / odds);
            let index = segment_of_row(cell.row).min(self.session.next_depth(&cell.half));
            if let Some(seconds) = self.cone_seconds(&cell.half, index, most)?
                && seconds <= search_price
            {
                return Ok(self.offer(Work::Blocks(cell.half, index), seconds, odds));
            }
        }
        Ok(search.map_or(Reach::Beyond, |(seconds, own_odds)| {
            self.offer(Work::Search(position.clone()), seconds, odds * own_odds)
        }))
    }

    /// Gcd 2. The block tries every odd move at once, but a child's smaller cone may spare it.
    fn even(
        &mut self,
        position: &Position,
        half: &Semigroup,
        odds: f64,
    ) -> Result<Option<Outcome>> {
        if tablebase::accepts(half).is_ok()
            && let Some(outcome) = self.session.derive_even(half)?
        {
            return Ok(Some(outcome));
        }
        let block = self.session.store.summary(half.generators());
        let has_loud_rows =
            half.is_symmetric() && 2 * u64::from(block.horizon()) > half.frobenius();
        let mut own_seconds = None;
        if block.tail == Tail::Open && !has_loud_rows {
            let index = self.session.next_depth(half);
            own_seconds = self.cone_seconds(half, index, self.allowance / odds)?;
            if let Some(seconds) = own_seconds {
                self.offer(Work::Blocks(half.clone(), index), seconds, odds);
            }
        }
        if block.segments > 0 {
            // Deeper rows here would take the children along.
            let odds = if own_seconds.is_some() { odds * SHORT_ODDS } else { odds };
            for gap in half.gaps() {
                if let Some(outcome) = self.try_child(position, 2 * gap, odds)? {
                    return Ok(Some(outcome));
                }
            }
            return self.session.derive_even(half);
        }
        let is_small = own_seconds.is_some_and(|s| s * odds <= self.allowance && s < 0.05);
        let parent = self.path.iter().rev().nth(1);
        // A child's own children have cones within its parent's, and are tried from there.
        if is_small || parent.is_some_and(|parent| parent.gcd() == 2) {
            return Ok(None);
        }
        self.hunt(position, Some(half), odds)
    }

    /// A short position: P if all its listed moves lose. The finite children come first, and until
    /// they are all N the others are tried only as ways to win.
    fn short(
        &mut self,
        position: &Position,
        core: &Semigroup,
        (same_gcd, loud): (Vec<u32>, Vec<u32>),
        odds: f64,
    ) -> Result<Option<Outcome>> {
        for moves in [loud, same_gcd] {
            let mut all_lose = true;
            for n in moves {
                match self.explore(&position.after(n), odds)? {
                    Some(Outcome::P) => {
                        return self.session.claim(position, Step::Move(n)).map(Some);
                    }
                    Some(Outcome::N) => {}
                    None => all_lose = false,
                }
            }
            if !all_lose {
                return self.hunt(position, Some(core), odds);
            }
        }
        self.session.claim(position, Step::Short).map(Some)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::campaign::{Settings, tests::session};

    #[test]
    fn an_allowance_that_just_meets_a_lower_bound_has_the_cone_counted() {
        let (mut session, stop) = (session(Settings::default()), Stop::default());
        let half = Semigroup::generated_by([8, 13]).unwrap();
        let mut explorer = Explorer::new(&mut session, 0.0, &stop);
        let least = explorer.cone_seconds(&half, 0, 0.0).unwrap().unwrap();
        let counted = explorer.cone_seconds(&half, 0, least.next_down()).unwrap().unwrap();
        assert!(counted > 2.0 * least, "{counted} {least}");
    }

    #[test]
    fn a_far_child_is_probed_without_counting_its_block() {
        let (mut session, stop) = (session(Settings::default()), Stop::default());
        let child: Position = "15,24,81,1000".parse().unwrap();
        let mut explorer = Explorer::new(&mut session, 1e4, &stop);
        explorer.finite(&child, Some(1e4), 1.0).unwrap();
        let jobs = Vec::from_iter(explorer.jobs.into_iter().map(|job| job.work));
        let half = Cell::of(&child).unwrap().half;
        assert_eq!(jobs, [Work::Search(child)]);
        assert!(tablebase::accepts(&half).is_ok());
        assert_eq!(session.costs.known_shapes(&session.store, &half), None);
    }
}
