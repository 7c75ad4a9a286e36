//! The second player's strategy in a P-position: an answer to each move, or to a family of them.

use super::solve::{Answer, Question, solve};
use super::steps::{establish, limit_reached, search_to_the_end};
use crate::campaign::knowledge::grounds::Ground;
use crate::campaign::main_loop::Campaign;
use crate::error::{Error, Result};
use crate::finite::Verdict;
use crate::format::claim::{Claim, Step};
use crate::format::segment::{SegmentSource, Tail, segment_of_row};
use crate::position::theorems::{self, ShortMoves};
use crate::position::{Position, Semigroup};
use crate::stop::Stop;
use crate::tablebase::answers::answers_to_odd_moves;
use crate::tablebase::cells::Cell;
use crate::units::show_count;
use crate::verify::{ClaimChecker, JournalChecker};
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

/// Each legal move x = `first` + k · `step` is answered by x + `offset`.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Progression {
    pub first: u32,
    pub step: u32,
    pub offset: i64,
}

#[derive(Debug, Default)]
pub struct Strategy {
    /// By ascending move.
    pub responses: Vec<Response>,
    pub families: Vec<Family>,
    /// Why some moves are left without an answer.
    pub shortfall: Option<String>,
}

/// `solved` must say P. A limit reached gives part of the strategy, not an error.
pub fn strategy(
    campaign: &mut Campaign,
    solved: &Answer,
    verify: bool,
    stop: &Stop,
) -> Result<Strategy> {
    campaign.recovering(|campaign| {
        let mut lister = Lister { campaign, solved, verify, stop, so_far: Strategy::default() };
        let shortfall = limit_reached(lister.list(), stop)?.err();
        lister.so_far.responses.sort_by_key(|response| response.first_move);
        Ok(Strategy { shortfall, ..lister.so_far })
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
            self.pairs(core);
            Ok(())
        } else if theorems::is_winning_prime(position) {
            self.by_symmetry("every move", "it makes a coprime pair");
            Ok(())
        } else if position.gcd() == 1 {
            self.each(core.ok_or_else(too_many)?.gaps().skip(1))
        } else if theorems::is_short(position) {
            let moves = ShortMoves::of(position).ok_or_else(too_many)?;
            self.by_symmetry("every other move", "by Quiet End it makes a symmetric position");
            self.each(moves.all().into_iter())
        } else {
            self.periodic(&position.half().ok_or_else(too_many)?)
        }
    }

    fn by_symmetry(&mut self, moves: &str, why: &str) {
        self.so_far.families.push(Family {
            moves: moves.into(),
            rule: format!("{why}, which is N by Hutchings' theorem; that names no answer"),
            progression: None,
            verified: self.solved.verified,
        });
    }

    fn family(&mut self, progression: Progression, verified: bool) {
        let Progression { first, step, offset } = progression;
        let (moves, rule) = (format!("x = {first} + {step}k"), format!("x{offset:+}"));
        self.so_far.families.push(Family { moves, rule, progression: Some(progression), verified });
    }

    /// `core` is the position divided by its gcd, if its gaps are few enough to list.
    fn pairs(&mut self, core: Option<Semigroup>) {
        let Answer { position, verified, .. } = self.solved;
        let gcd = position.gcd();
        let core = core.filter(|_| gcd <= 2);
        let same_gcd = core.iter().flat_map(Semigroup::gaps).map(|gap| gcd * gap);
        let mut moves: Vec<u32> = same_gcd.filter(|&n| n > 4 && n != 6).collect();
        moves.extend([2, 3, 4, 6].into_iter().filter(|&n| position.is_legal(n)));
        self.so_far.responses.extend(moves.into_iter().map(|n| Response {
            first_move: n,
            answer: theorems::mate(n),
            verified: *verified,
        }));
        for (first, step, offset) in [(5, 4, 2), (7, 4, -2), (10, 8, 4), (14, 8, -4)] {
            if core.is_none() || first % gcd != 0 {
                self.family(Progression { first, step, offset }, *verified);
            }
        }
    }

    fn periodic(&mut self, half: &Semigroup) -> Result<()> {
        let (position, f) = (&self.solved.position, half.frobenius() as u32);
        let block = self.campaign.store().summary(half.generators());
        let Tail::Periodic { preperiod, period } = block.tail else {
            return Err(Error::TooLarge(format!("the store has lost the block of {position}")));
        };
        self.each(half.gaps().map(|gap| 2 * gap).chain((1..=f).map(|row| 2 * row + 1)))?;

        // From this row on, the rows within reach repeat, and no child has a pure P cell.
        let steady = preperiod + f;
        let rows = f + 1..steady + period;
        let answers = answers_to_odd_moves(&**self.campaign.store(), half, rows.clone())?;
        for (row, answer) in rows.zip(answers) {
            let first = 2 * row + 1;
            let verified = self.verify && self.check_in_block(first, answer)?;
            if row < steady {
                self.so_far.responses.push(Response { first_move: first, answer, verified });
            } else {
                let offset = i64::from(answer) - i64::from(first);
                self.family(Progression { first, step: 2 * period, offset }, verified);
            }
        }
        Ok(())
    }

    /// These answers are too many to keep as claims.
    fn check_in_block(&self, first_move: u32, answer: u32) -> Result<bool> {
        self.stop.check()?;
        if !self.solved.verified {
            return Ok(false);
        }
        let position = self.solved.position.after(first_move).generators().to_vec();
        let (claim, blocks) =
            (Claim { position, step: Step::Move(answer) }, self.campaign.store().verified());
        ClaimChecker::default().check(&claim, &blocks, &JournalChecker::default()).map(|_| true)
    }

    fn each(&mut self, moves: impl Iterator<Item = u32>) -> Result<()> {
        for first_move in moves {
            self.stop.check()?;
            let child = self.solved.position.after(first_move);
            self.campaign.observer().begin(&format!("an answer in {child}"), None);
            if self.claimed_move(&child).is_none() {
                self.find_move(&child)?;
            }
            let (answer, ground) = self.claimed_move(&child).ok_or_else(|| {
                Error::TooLarge(format!("no answer to {first_move} is found within the limits"))
            })?;
            let verified = if self.verify {
                establish(self.campaign, &[ground], self.stop)?
            } else {
                ground.is_verified(self.campaign.store())
            };
            self.so_far.responses.push(Response { first_move, answer, verified });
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
            let block = campaign.store().summary(cell.half.generators());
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
