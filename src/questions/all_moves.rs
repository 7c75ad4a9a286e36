//! Finds all the winning moves of an N-position, or as many as any rule allows.

use super::answer::Question;
use super::assurance::MoveList;
use super::steps::{admit, cover, decide_all, what_is_next};
use crate::campaign::frontier::costs::next_depth;
use crate::campaign::knowledge::grounds::{self, Ground};
use crate::campaign::knowledge::lookup::moves_into_claims;
use crate::campaign::{Bounds, Campaign};
use crate::engines::SegmentId;
use crate::engines::gcd2::cells::Cell;
use crate::error::{Error, Result};
use crate::format::name::Engine;
use crate::position::{ListedMoves, Outcome, Position, moves_keeping_gcd, theorems};
use crate::stop::Stop;
use crate::units::show_count;

/// Where the moves are infinitely many and nothing bounds the winners, this many are tried, each
/// by ways of up to this price.
const SAMPLED_MOVES: usize = 64;
const SAMPLED_PRICE: f64 = 0.5;

/// With no coprime winner in sight, a gcd-3 cone gains a segment only if that takes at most these seconds.
const QUICK_CONE: f64 = 2.0;

/// The moves of a position that can win, and what rules out the rest.
struct Candidates {
    moves: Vec<u32>,
    /// Why other moves may win too, if they may.
    shortfall: Option<String>,
    /// The segment that decides the moves which are not listed.
    block: Option<Ground>,
}

pub struct MoveLister<'a> {
    pub campaign: &'a mut Campaign,
    pub position: &'a Position,
    pub question: Question,
    /// No way with a higher price is tried for any move.
    pub most_price: f64,
    pub stop: &'a Stop,
}

impl MoveLister<'_> {
    /// Claims every winning move that it can, and says whether those are all.
    pub fn list_moves(&mut self) -> Result<MoveList> {
        let (position, mut grounds) = (self.position, vec![]);
        let claimed = moves_into_claims(&self.campaign.store().catalogue(), position);
        for n in claimed {
            self.campaign.knowledge.derive_move(position, n)?;
        }
        let Candidates { moves, mut shortfall, block } = self.candidates()?;
        #[cfg(test)]
        let moves =
            crate::testing::Fault::MoveLeftOut.spoil(moves, |moves| moves.retain(|&n| n != 13));
        let has_all_coprime = position.gcd() == 3 && block.is_some();
        grounds.extend(block);
        let mut open = vec![];
        for n in moves {
            self.stop.check()?;
            open.extend((!self.settle(n, &mut grounds)?).then_some(n));
        }
        // A child that only a far move could decide must not keep the list from ending.
        let most_price = match position.gcd() {
            _ if shortfall.is_some() => SAMPLED_PRICE,
            3 if !theorems::is_short(position) => self.most_price.min(f64::MAX),
            _ => self.most_price,
        };
        let children = open.iter().map(|&n| position.adjoin(n)).collect();
        let decided = decide_all(self.campaign, children, self.question, most_price, self.stop);
        // After a limit, the moves that were decided in time are still claimed.
        let limit = match decided {
            Err(limit @ (Error::Stopped | Error::Disk(_))) => Some(limit),
            decided => decided.map(|()| None)?,
        };
        for n in open {
            let child = position.adjoin(n);
            if !(self.campaign.knowledge.claimed(&child).is_some()
                && self.settle(n, &mut grounds)?)
            {
                let why = what_is_next(self.campaign, &child).unwrap_or_default();
                let others = if has_all_coprime { "no other coprime move wins, but " } else { "" };
                shortfall
                    .get_or_insert_with(|| format!("{others}the move {n} is undecided ({why})"));
            }
        }
        match (limit, shortfall) {
            (Some(limit), _) => Err(limit),
            (None, Some(why)) => Ok(MoveList::Partial { why }),
            (None, None) => Ok(MoveList::Complete { grounds }),
        }
    }

    /// Claims the move `n` if it wins, or adds the ground on which it loses. False if that is unknown.
    fn settle(&mut self, n: u32, grounds: &mut Vec<Ground>) -> Result<bool> {
        let (knowledge, child) = (&mut self.campaign.knowledge, self.position.adjoin(n));
        match knowledge.outcome_with_cells(&child)? {
            Some(Outcome::P) => _ = knowledge.derive_move(self.position, n)?,
            Some(Outcome::N) => grounds.extend(grounds::of_outcome(knowledge, &child, Outcome::N)),
            None => return Ok(false),
        }
        Ok(true)
    }

    fn candidates(&mut self) -> Result<Candidates> {
        let position = self.position;
        let all = |moves| Candidates { moves, shortfall: None, block: None };
        let some = |why: String| {
            let moves = (2..).filter(|&n| position.is_legal(n)).take(SAMPLED_MOVES).collect();
            Candidates { moves, shortfall: Some(why), block: None }
        };
        let listed = ListedMoves::of(position).filter(|moves| moves.are_all_that_can_win);
        if position.gcd() == 1 {
            let is_narrower = |cell: &Cell| {
                let most = 8 * cell.half.frobenius() + 256;
                listed.as_ref().is_none_or(|moves| moves.same_gcd.len() as u64 >= most)
            };
            if let Some(cell) = self.campaign.knowledge.cell(position).filter(is_narrower)
                && self.deepen(&cell.segment())?.is_none()
            {
                let rows = self.campaign.knowledge.block(&cell.half).winning_rows;
                let moves = cell.likely_moves(position, &rows);
                return Ok(Candidates {
                    block: Some(Ground::Segment(cell.segment())),
                    ..all(moves)
                });
            }
        }
        if let Some(moves) = listed {
            return Ok(all(moves.all()));
        } else if position.gcd() == 1 {
            return Ok(some("it has too many moves to try them all".into()));
        }
        const UNBOUNDED: &str = "it has infinitely many, and no rule bounds the winners";
        let Some(own) = self.campaign.knowledge.first_segment(position) else {
            return Ok(some(UNBOUNDED.into()));
        };
        let deepened = match own.engine {
            Engine::Gcd2 => self.deepen(&own.at(u32::MAX)),
            Engine::Gcd3 => self.find_coprime_winners(&own),
        };
        let block = self.campaign.knowledge.block_of(&own);
        for n in block.winning_moves() {
            self.campaign.knowledge.derive_move(position, n)?;
        }
        let shortfall = deepened?.or_else(|| {
            let last = show_count(own.engine.last_move(block.segments).into());
            let searched =
                format!("no coprime move up to {last} wins, and no rule bounds the winners");
            let why = if block.segments == 0 { UNBOUNDED.into() } else { searched };
            (!block.tail.ends_block()).then_some(why)
        });
        Ok(match shortfall {
            Some(why) if block.segments == 0 => some(why),
            shortfall => Candidates {
                moves: moves_keeping_gcd(&own.core, position.gcd()).collect(),
                shortfall,
                block: Some(Ground::Segment(own.at(block.segments.saturating_sub(1)))),
            },
        })
    }

    /// A gcd-3 block ends only if a coprime move wins. So until one is known to, it is built no further than
    /// the bounds say, and only while that is quick unless they were given.
    fn find_coprime_winners(&mut self, own: &SegmentId) -> Result<Option<String>> {
        let last = self.question.bounds().last_listed_segment(own.engine);
        loop {
            let block = self.campaign.knowledge.block_of(own);
            let catalogue = self.campaign.store().catalogue();
            let steps = catalogue.steps(self.position.generators());
            let has_winner = steps.filter_map(|it| it.step.winning_move()).any(|n| n % 3 != 0);
            drop(catalogue);
            if !block.winning_rows.is_empty() || has_winner {
                return self.deepen(&own.at(u32::MAX));
            }
            let next = own.at(block.segments);
            let most = if self.question.max_answer.is_some() { f64::INFINITY } else { QUICK_CONE };
            let Campaign { frontier, knowledge, .. } = &mut *self.campaign;
            if next.index > last
                || !frontier.costs_at_most(knowledge.store(), &next, most, self.stop)
            {
                return Ok(None);
            }
            if let obstacle @ Some(_) = self.deepen(&next)? {
                return Ok(obstacle);
            }
        }
    }

    /// Extends a block until it covers this segment, or says what prevents that.
    fn deepen(&mut self, target: &SegmentId) -> Result<Option<String>> {
        self.campaign.observer().begin(&format!("the rows of {}", target.position()), None);
        while !self.campaign.knowledge.block_of(target).covers(target.index) {
            let next = next_depth(&self.campaign.knowledge.block_of(target), Bounds::default());
            let next = target.at(next.min(target.index));
            let admitted = admit(self.campaign, &next, Bounds::default());
            match admitted.and_then(|()| cover(self.campaign, vec![next], self.stop)) {
                Err(Error::TooLarge(obstacle)) => return Ok(Some(obstacle)),
                Err(Error::Disk(obstacle)) if target.engine == Engine::Gcd3 => {
                    return Ok(Some(obstacle));
                }
                covered => covered?,
            }
        }
        Ok(None)
    }
}
