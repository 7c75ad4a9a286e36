//! The second player's strategy in a P-position: an answer to each move, or to a family of them.

use super::answer::{Answer, Question};
use super::assurance::{Assurance, Checking};
use super::outline::{Family, Outline, RuledAnswer};
use super::solve::solve;
use super::steps::{establish, limit_reached, search_to_the_end};
use crate::campaign::Campaign;
use crate::campaign::certifier::statements::confirm;
use crate::campaign::knowledge::grounds::Ground;
use crate::campaign::status::Finding;
use crate::engines::finite::Verdict;
use crate::engines::gcd2::cells::Cell;
use crate::error::{Error, Result};
use crate::format::claim::Step;
use crate::format::name::Engine;
use crate::format::segment::{SegmentSource, segment_of_row};
use crate::position::{Position, theorems};
use crate::stop::Stop;
use crate::store::Store;
use crate::units::show_joined;
use crate::verify::Statement;
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Response {
    #[serde(rename = "move")]
    pub first_move: u32,
    pub answer: u32,
    pub verified: bool,
}

#[derive(Debug, Default)]
pub struct Strategy {
    /// The answers to single moves, by ascending move.
    pub responses: Vec<Response>,
    pub families: Vec<Family>,
    /// Why some moves are left without an answer.
    pub shortfall: Option<String>,
    /// Whether the checker has accepted the outcome, every answer and, unless there is a shortfall, that
    /// every move has an answer.
    pub verified: bool,
}

/// The strategy for a position that `solved` must give as P. Reaching a limit gives part of the strategy,
/// not an error.
pub fn strategy(
    campaign: &mut Campaign,
    solved: &Answer,
    verify: bool,
    stop: &Stop,
) -> Result<Strategy> {
    strategy_from(|store| Outline::of(store, &solved.position), campaign, solved, verify, stop)
}

/// As [`strategy`], with the moves that `outline` gives. The checker trusts nothing in those.
pub fn strategy_from(
    outline: impl Fn(&Store) -> Result<Outline>,
    campaign: &mut Campaign,
    solved: &Answer,
    verify: bool,
    stop: &Stop,
) -> Result<Strategy> {
    campaign.recovering(stop, |campaign| {
        let outline = outline(campaign.store());
        let mut lister = Lister { campaign, solved, verify, stop, so_far: Strategy::default() };
        let listed = outline.and_then(|it| lister.list(it)).and_then(|()| lister.confirm_cover());
        let (listed, mut strategy) = (limit_reached(listed, stop)?, lister.so_far);
        strategy.responses.sort_by_key(|response| response.first_move);
        let is_each_confirmed = strategy.responses.iter().all(|response| response.verified)
            && strategy.families.iter().all(|family| family.verified);
        let cover = match listed.clone() {
            Ok(true) => Checking::Passed,
            Ok(false) => Checking::NotAskedFor,
            Err(why) => Checking::CutShort { why },
        };
        let verified = Assurance::of_strategy(solved, is_each_confirmed, &cover).is_verified();
        Ok(Strategy { shortfall: listed.err(), verified, ..strategy })
    })
}

struct Lister<'a> {
    campaign: &'a mut Campaign,
    solved: &'a Answer,
    verify: bool,
    stop: &'a Stop,
    so_far: Strategy,
}

impl Lister<'_> {
    fn list(&mut self, Outline { open_moves, answers, families }: Outline) -> Result<()> {
        let position = &self.solved.position;
        self.so_far.families = families;
        self.answer_each(open_moves.into_iter())?;
        // The answers of a periodic block are too many to keep as claims, so they are checked only on request.
        let is_to_check = self.verify || theorems::is_paired(position);
        for RuledAnswer { first_move, answer } in answers {
            self.response(first_move, answer, is_to_check.then_some(&[]))?;
        }
        for place in (0..self.so_far.families.len()).filter(|_| is_to_check) {
            if let Some(progression) = self.so_far.families[place].progression {
                self.so_far.families[place].verified =
                    self.confirm(Statement::Family(progression), &[])?;
            }
        }
        Ok(())
    }

    /// Has the checker confirm a statement, and returns true. If the position is not verified, the checker
    /// is not asked and this returns false.
    fn confirm(&self, statement: Statement, grounds: &[Ground]) -> Result<bool> {
        self.stop.check()?;
        if self.solved.verified {
            confirm(
                &self.campaign.knowledge,
                &self.solved.position,
                &statement,
                grounds,
                self.stop,
            )?;
        }
        Ok(self.solved.verified)
    }

    /// Whether the checker has confirmed that no move is left out.
    fn confirm_cover(&mut self) -> Result<bool> {
        let Strategy { responses, families, .. } = &self.so_far;
        let moves = responses.iter().map(|response| response.first_move).collect();
        let progressions = families.iter().map(|family| family.progression).collect();
        let Some(progressions) = progressions else {
            let verified = self.confirm(Statement::AllLoudMoves(moves), &[])?;
            self.so_far.families.iter_mut().for_each(|family| family.verified = verified);
            return Ok(verified);
        };
        self.confirm(Statement::AllMoves(moves, progressions), &[])
    }

    /// Lists a move with its answer, and has it checked on these `grounds`. With `None` it is left unchecked.
    fn response(&mut self, first_move: u32, answer: u32, grounds: Option<&[Ground]>) -> Result<()> {
        self.stop.check()?;
        let statement = Statement::Answer { first_move, answer };
        let verified = grounds.map_or(Ok(false), |grounds| self.confirm(statement, grounds))?;
        self.so_far.responses.push(Response { first_move, answer, verified });
        Ok(())
    }

    fn answer_each(&mut self, moves: impl Iterator<Item = u32>) -> Result<()> {
        for first_move in moves {
            self.stop.check()?;
            let child = self.solved.position.adjoin(first_move);
            self.campaign.observer().begin(&format!("an answer in {child}"), None);
            if self.claimed_move(&child).is_none() {
                self.find_move(&child)?;
            }
            let (answer, ground) = self.claimed_move(&child).ok_or_else(|| {
                let one_of = Finding::of(&self.campaign.store().catalogue(), &child).one_of;
                Error::TooLarge(match &one_of[..] {
                    [] => format!("no answer to {first_move} is found within the limits"),
                    moves => {
                        format!("{first_move} loses by cases, to {}", show_joined(moves, "or"))
                    }
                })
            })?;
            let grounds = [ground];
            let is_grounded = match self.verify {
                true => establish(self.campaign, &grounds, self.stop)?,
                false => grounds[0].is_verified(self.campaign.store()),
            };
            self.response(first_move, answer, is_grounded.then_some(&grounds))?;
        }
        Ok(())
    }

    fn claimed_move(&self, position: &Position) -> Option<(u32, Ground)> {
        let catalogue = self.campaign.store().catalogue();
        catalogue.claims_on(position.generators()).find_map(|stored| match stored.claim.step {
            Step::Move(n) => Some((n, Ground::Claim(stored.clone()))),
            _ => None,
        })
    }

    /// Claims a winning move, also where `solve` would rest on Hutchings' theorem.
    fn find_move(&mut self, position: &Position) -> Result<()> {
        let campaign = &mut *self.campaign;
        if let Some(cell) = Cell::of(position) {
            let block = campaign.store().summary(Engine::Gcd2, cell.half.generators());
            if block.covers(segment_of_row(cell.row)) {
                for n in cell.likely_moves(position, &block.winning_rows) {
                    if campaign.knowledge.derive_move(position, n)? {
                        return Ok(());
                    }
                }
            }
        }
        // Once a search has proved the parent, its table holds the answer.
        let parent = self.solved.position.generators();
        let was_searched =
            campaign.store().catalogue().steps(parent).any(|it| it.step == Step::Journal);
        if !was_searched && !theorems::is_ender(position) {
            solve(campaign, position, Question::default(), self.stop)?;
            return self.stop.check();
        }
        match search_to_the_end(campaign, position, self.stop)? {
            Verdict::N(_) => Ok(()),
            Verdict::P => {
                Err(Error::Inconsistent(format!("{position} is found P, one move from P")))
            }
        }
    }
}
