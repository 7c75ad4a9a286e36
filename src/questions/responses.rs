//! The second player's strategy in a P-position: an answer to each move, or to a family of them.

use super::answer::{Answer, Question};
use super::solve::solve;
use super::steps::{establish, limit_reached, search_to_the_end};
use crate::campaign::Campaign;
use crate::campaign::certifier::statements::confirm;
use crate::campaign::knowledge::grounds::Ground;
use crate::campaign::status::Finding;
use crate::engines::finite::Verdict;
use crate::engines::gcd2::answers::answers_to_odd_moves;
use crate::engines::gcd2::cells::Cell;
use crate::error::{Error, Result};
use crate::format::claim::Step;
use crate::format::name::Engine;
use crate::format::segment::{SegmentSource, Tail, segment_of_row};
use crate::position::{ListedMoves, Position, Semigroup, moves_keeping_gcd, theorems};
use crate::stop::Stop;
#[cfg(test)]
use crate::testing::Fault;
use crate::units::{show_count, show_joined};
use crate::verify::{Progression, Statement};
use serde::Serialize;

const MOST_MOVES_LISTED: u64 = 1 << 20;

#[derive(Debug, Serialize)]
pub struct Response {
    #[serde(rename = "move")]
    pub first_move: u32,
    pub answer: u32,
    pub verified: bool,
}

/// Infinitely many moves that are answered alike.
#[derive(Debug, Serialize)]
pub struct Family {
    pub moves: String,
    pub rule: String,
    /// Absent where a theorem shows that an answer exists without naming it.
    #[serde(flatten)]
    pub progression: Option<Progression>,
    pub verified: bool,
}

#[derive(Debug, Default)]
pub struct Strategy {
    /// By ascending move.
    pub responses: Vec<Response>,
    pub families: Vec<Family>,
    /// Why some moves are left without an answer.
    pub shortfall: Option<String>,
    /// The checker has accepted the outcome, every answer and, unless there is a shortfall, that
    /// every move has one.
    pub verified: bool,
}

/// `solved` must say P. A limit reached gives part of the strategy, not an error.
pub fn strategy(
    campaign: &mut Campaign,
    solved: &Answer,
    verify: bool,
    stop: &Stop,
) -> Result<Strategy> {
    campaign.recovering(stop, |campaign| {
        let mut lister = Lister { campaign, solved, verify, stop, so_far: Strategy::default() };
        let listed = lister.list().and_then(|()| lister.confirm_cover());
        let (listed, mut strategy) = (limit_reached(listed, stop)?, lister.so_far);
        strategy.responses.sort_by_key(|response| response.first_move);
        let verified = solved.verified
            && listed != Ok(false)
            && strategy.responses.iter().all(|response| response.verified)
            && strategy.families.iter().all(|family| family.verified);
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
    fn list(&mut self) -> Result<()> {
        let position = &self.solved.position;
        let too_many = || {
            let most = show_count(MOST_MOVES_LISTED);
            Error::TooLarge(format!("{position} has more than {most} moves to list"))
        };
        let core = position.reduced().filter(|core| core.genus() <= MOST_MOVES_LISTED);
        if theorems::is_paired(position) {
            self.pairs(core)
        } else if theorems::is_winning_prime(position) {
            self.by_symmetry("every move", "it makes a coprime pair");
            Ok(())
        } else if position.gcd() == 1 {
            self.each(core.ok_or_else(too_many)?.gaps().skip(1))
        } else if theorems::is_short(position) {
            let moves = ListedMoves::if_short(position).ok_or_else(too_many)?;
            self.by_symmetry("every other move", "by Quiet End it makes a symmetric position");
            self.each(moves.all().into_iter())
        } else {
            self.periodic(&position.half().ok_or_else(too_many)?)
        }
    }

    /// Whether the checker has confirmed it. It is asked only about a position that is verified.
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

    /// It is verified once the other moves are known.
    fn by_symmetry(&mut self, moves: &str, why: &str) {
        self.so_far.families.push(Family {
            moves: moves.into(),
            rule: format!("{why}, which is N by Hutchings' theorem; that names no answer"),
            progression: None,
            verified: false,
        });
    }

    fn response(&mut self, first_move: u32, answer: u32, grounds: Option<&[Ground]>) -> Result<()> {
        self.stop.check()?;
        let statement = Statement::Answer { first_move, answer };
        let verified = grounds.map_or(Ok(false), |grounds| self.confirm(statement, grounds))?;
        self.so_far.responses.push(Response { first_move, answer, verified });
        Ok(())
    }

    fn family(&mut self, progression: Progression, is_to_check: bool) -> Result<()> {
        #[cfg(test)]
        let progression = Fault::StepHalved.spoil(progression, |family| family.step /= 2);
        self.stop.check()?;
        let verified = is_to_check && self.confirm(Statement::Family(progression), &[])?;
        let Progression { first, step, offset } = progression;
        let (moves, rule) = (format!("x = {first} + {step}k"), format!("x{offset:+}"));
        self.so_far.families.push(Family { moves, rule, progression: Some(progression), verified });
        Ok(())
    }

    /// `core` is the position divided by its gcd, if its gaps are few enough to list.
    fn pairs(&mut self, core: Option<Semigroup>) -> Result<()> {
        let position = &self.solved.position;
        let gcd = position.gcd();
        let core = core.filter(|_| gcd <= 2);
        let same_gcd = core.iter().flat_map(Semigroup::gaps).map(|gap| gcd * gap);
        let small = [2, 3, 4, 6].into_iter().filter(|&n| position.is_legal(n));
        for n in small.chain(same_gcd.filter(|&n| n > 4 && n != 6)) {
            let mate = theorems::mate(n);
            #[cfg(test)]
            let mate = Fault::MateMistaken.spoil(mate, |mate| *mate += 8);
            self.response(n, mate, Some(&[]))?;
        }
        for (first, step, offset) in [(5, 4, 2), (7, 4, -2), (10, 8, 4), (14, 8, -4)] {
            if core.is_none() || first % gcd != 0 {
                self.family(Progression { first, step, offset }, true)?;
            }
        }
        Ok(())
    }

    fn periodic(&mut self, half: &Semigroup) -> Result<()> {
        let (position, f) = (&self.solved.position, half.frobenius() as u32);
        let block = self.campaign.store().summary(Engine::Gcd2, half.generators());
        let Tail::Periodic { preperiod, period } = block.tail else {
            return Err(Error::TooLarge(format!("the store has lost the block of {position}")));
        };
        self.each(moves_keeping_gcd(half, 2).chain((1..=f).map(|row| 2 * row + 1)))?;

        // From this row on, the rows within reach repeat, and no child has a pure P cell.
        let steady = preperiod + f;
        let rows = f + 1..steady + period;
        let answers = answers_to_odd_moves(&**self.campaign.store(), half, rows.clone())?;
        for (row, answer) in rows.zip(answers) {
            let first = 2 * row + 1;
            // These answers are too many to keep as claims.
            if row < steady {
                self.response(first, answer, self.verify.then_some(&[]))?;
            } else {
                let offset = i64::from(answer) - i64::from(first);
                self.family(Progression { first, step: 2 * period, offset }, self.verify)?;
            }
        }
        Ok(())
    }

    fn each(&mut self, moves: impl Iterator<Item = u32>) -> Result<()> {
        for first_move in moves {
            #[cfg(test)]
            if first_move == 2 && Fault::MoveLeftOut.is_planted() {
                continue;
            }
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
        let was_searched = campaign.store().catalogue().steps(parent).any(|s| s.0 == Step::Journal);
        if !was_searched && !theorems::is_ender(position) {
            solve(campaign, position, Question::default(), self.stop)?;
            return self.stop.check();
        }
        match search_to_the_end(campaign, position, self.stop)? {
            Verdict::N(_) => Ok(()),
            Verdict::P => Err(Error::Rejected(format!("{position} is found P, one move from P"))),
        }
    }
}
