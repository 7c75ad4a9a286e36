//! Walks down from a goal, drawing the conclusions that it can and listing the jobs worth doing.
//!
//! A job's *price* is its estimated cost times the odds against its mattering. Only jobs priced
//! within an allowance are listed, and the goal doubles that when they run out.

use super::costs::finite_seconds;
use super::knowledge::{half_of, short_moves};
use super::session::Session;
use crate::error::{Error, Result};
use crate::finite::FiniteEngine;
use crate::format::claim::Step;
use crate::format::segment::{MAX_ROWS, SegmentSource, Tail, segment_of_row};
use crate::position::{MAX_NUMBER, Outcome, Position, Semigroup, theorems};
use crate::stop::Stop;
use crate::tablebase::{self, Tablebase, cells::Cell};
use crate::units::{show_count, show_size};
use num_integer::Integer;
use rustc_hash::{FxHashMap, FxHashSet};

/// The odds against a child of each kind being the P-position that its parent needs.
const SHORT_ODDS: f64 = 3.0;
const FINITE_ODDS: f64 = 12.0;
const LONG_ODDS: f64 = 30.0;

/// Proving a short position P costs about this many times its hardest finite child.
const SHORT_PROOF_FACTOR: f64 = 8.0;

/// What it costs just to look at one more move.
const SECONDS_PER_LOOK: f64 = 2e-5;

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
    pub price: f64,
    /// From the goal down to the position that the work is about. Deciding any makes it moot.
    pub path: Vec<Position>,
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
            self.finite(position, odds)?;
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
        let price = seconds * odds;
        let reach = self.afford(price);
        if reach == Reach::Within {
            self.jobs.push(Job { work, seconds, price, path: self.path.clone() });
        }
        reach
    }

    /// The cost of covering a segment, counted up to `most`; or `None` if a limit forbids it.
    fn cone_seconds(&mut self, half: &Semigroup, index: u32, most: f64) -> Result<Option<f64>> {
        match self.session.admit(half, index) {
            Err(Error::TooLarge(reason)) => {
                self.block(format!("{}: {reason}", Position::scaled(half, 2)));
                return Ok(None);
            }
            admitted => admitted?,
        }
        let Session { costs, store, .. } = &mut *self.session;
        let cost = costs.cone(store, (half, index), most, self.stop);
        self.stop.check().map(|()| Some(cost.seconds))
    }

    /// Offers a search or the position's cell, whichever looks cheaper.
    fn finite(&mut self, position: &Position, odds: f64) -> Result<Reach> {
        let search = match self.session.search_seconds(position) {
            Ok(seconds) => Some(seconds),
            Err(error) => {
                self.block(format!("{position}: {error}"));
                None
            }
        };
        let cell = Cell::of(position).filter(|_| self.session.settings.use_tablebase);
        // Below a millisecond, counting the cone would cost more than the search.
        if let Some(cell) = cell.filter(|_| search.is_none_or(|seconds| seconds > 1e-3)) {
            let most = search.unwrap_or(f64::MAX).min(self.allowance / odds);
            let index = segment_of_row(cell.row).min(self.session.next_depth(&cell.half));
            if let Some(seconds) = self.cone_seconds(&cell.half, index, most)?
                && search.is_none_or(|search| seconds <= search)
            {
                return Ok(self.offer(Work::Blocks(cell.half, index), seconds, odds));
            }
        }
        let work = Work::Search(position.clone());
        Ok(search.map_or(Reach::Beyond, |seconds| self.offer(work, seconds, odds)))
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
            return Ok(None);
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

    /// Looks for one winning move among infinitely many. Within a residue class of the least
    /// generator, a larger move leaves a harder position, so a class ends at the first too dear.
    fn hunt(
        &mut self,
        position: &Position,
        core: Option<&Semigroup>,
        odds: f64,
    ) -> Result<Option<Outcome>> {
        let modulus = position.generators()[0];
        let last = self.session.settings.max_answer.unwrap_or(MAX_NUMBER).min(MAX_NUMBER);
        let mut ended: FxHashSet<u32> = FxHashSet::default();
        let mut looks = 0.0;
        for n in 2..=last {
            if ended.len() == modulus as usize {
                return Ok(None);
            }
            if ended.contains(&(n % modulus)) {
                continue;
            }
            looks += 1.0;
            if looks > 256.0 && self.afford(looks * SECONDS_PER_LOOK * odds) == Reach::Beyond {
                return Ok(None);
            }
            self.stop.check()?;
            let child = position.after(n);
            let reach = match self.session.known(&child)? {
                _ if is_hopeless_from(position, core, n, &child) => Reach::Beyond,
                Some(Outcome::P) => return self.session.claim(position, Step::Move(n)).map(Some),
                Some(Outcome::N) => Reach::Within,
                None => {
                    let (reach, child_odds) = self.candidate(&child, odds)?;
                    if let Some(odds) = child_odds
                        && let Some(outcome) = self.try_child(position, n, odds)?
                    {
                        return Ok(Some(outcome));
                    }
                    reach
                }
            };
            if reach == Reach::Beyond {
                ended.insert(n % modulus);
            }
        }
        if ended.len() < modulus as usize {
            self.block(format!("no move up to {last} is known to win in {position}"));
        }
        Ok(None)
    }

    /// Whether children as large as this undecided one could be proved P within the allowance, and
    /// the odds at which to explore it, if it is worth that.
    fn candidate(&mut self, child: &Position, odds: f64) -> Result<(Reach, Option<f64>)> {
        let is_short = theorems::is_short(child);
        let seconds = match half_of(child).filter(|_| self.session.settings.use_tablebase) {
            _ if child.gcd() == 1 => {
                self.path.push(child.clone());
                let reach = self.finite(child, odds * FINITE_ODDS);
                self.path.pop();
                return Ok((reach?, None));
            }
            Some(half) => self.cone_seconds(&half, 0, self.allowance / odds / SHORT_ODDS)?,
            None if is_short => self.short_proof_seconds(child),
            None if child.reduced().is_none() => None,
            None => return Ok((Reach::Within, None)),
        };
        let Some(seconds) = seconds else { return Ok((Reach::Beyond, None)) };
        let child_odds = odds * if is_short { SHORT_ODDS } else { LONG_ODDS };
        let is_worth_it = self.afford(seconds * child_odds) == Reach::Within;
        Ok((self.afford(seconds * odds * SHORT_ODDS), is_worth_it.then_some(child_odds)))
    }

    fn short_proof_seconds(&mut self, position: &Position) -> Option<f64> {
        let last = u32::try_from(position.reduced()?.frobenius()).ok()?;
        let coprime = (2..=last).rev().find(|z| z.gcd(&position.gcd()) == 1);
        let Some(hardest) = coprime.map(|z| position.after(z)) else { return Some(0.0) };
        if let Err(error) = FiniteEngine::accepts(&hardest) {
            self.block(format!("{hardest}: {error}"));
            return None;
        }
        Some(SHORT_PROOF_FACTOR * finite_seconds(&hardest))
    }
}

/// Whether neither the move `n` nor any larger one in its residue class can be shown to win.
fn is_hopeless_from(
    position: &Position,
    core: Option<&Semigroup>,
    n: u32,
    child: &Position,
) -> bool {
    /// No larger move can bring 8 and 12 into a position, as Pairing needs.
    const LAST_PAIRING_MOVE: u32 = 12;
    let gcd = child.gcd();
    // Such a child is symmetric over its gcd exactly when the position is.
    let glued = core.filter(|core| gcd < position.gcd() && core.contains((n / gcd).into()));
    match gcd {
        _ if child == position => true,
        1 => glued.is_some_and(Semigroup::is_symmetric),
        2 => false,
        3 => glued.is_some_and(|core| !core.is_symmetric()),
        _ => n > LAST_PAIRING_MOVE,
    }
}

impl Session {
    /// The segment to aim for next in a block that is not deep enough: twice its horizon.
    pub(super) fn next_depth(&self, half: &Semigroup) -> u32 {
        let built = self.store.summary(half.generators());
        let rows = built.horizon().saturating_mul(2).min(self.settings.rows.unwrap_or(MAX_ROWS));
        segment_of_row(rows.saturating_sub(1)).max(built.segments)
    }

    /// `Error::TooLarge` if a limit or the budget rules out covering this segment.
    pub(super) fn admit(&mut self, half: &Semigroup, index: u32) -> Result<()> {
        tablebase::accepts(half)?;
        if self.store.summary(half.generators()).covers(index) {
            return Ok(());
        }
        let rows = self.settings.rows.unwrap_or(MAX_ROWS).min(MAX_ROWS);
        if index > segment_of_row(rows.saturating_sub(1)) {
            return Err(Error::TooLarge(format!(
                "it needs more than {} rows",
                show_count(rows.into())
            )));
        }
        let key = (super::plan::Kind::Build, half.generators().to_vec());
        if let Some(reason) = self.failed_blocks.get(&key) {
            return Err(Error::TooLarge(reason.clone()));
        }
        let shapes = self.costs.shapes(&self.store, half);
        let (needed, held) =
            (Tablebase::memory_needed(half, shapes, index), self.executor.tablebase_memory());
        if needed > held {
            let whole_budget = needed as f64 * self.memory as f64 / held.max(1) as f64;
            return Err(Error::TooLarge(format!(
                "its block has at least {} shapes, and would need --memory of about {}",
                show_count(shapes),
                show_size(whole_budget as u64)
            )));
        }
        Ok(())
    }

    /// The estimate for a finite search, which doubles with the time already spent on it.
    fn search_seconds(&self, position: &Position) -> Result<f64> {
        FiniteEngine::accepts(position)?;
        if let Some(reason) = self.failed_searches.get(position) {
            return Err(Error::TooLarge(reason.clone()));
        }
        let spent = self.checkpoint.finite_seconds.get(&position.to_string());
        Ok(finite_seconds(position).max(spent.map_or(0.0, |spent| 2.0 * spent)))
    }
}
