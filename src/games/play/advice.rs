//! The move that the engine would make, and how sure it is.

use super::Board;
use crate::campaign::Campaign;
use crate::error::Result;
use crate::position::{Outcome, Position};
use crate::questions::{self, Question};
use crate::stop::Stop;
use std::time::Duration;

/// The engine tries for this long to do without a citation.
const OWN_TRY: Duration = Duration::from_millis(100);

/// With no winning move at hand, the choice is among this many of the least legal moves.
const CANDIDATES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum MoveVerdict {
    /// The move leads to a P-position.
    Wins,
    /// The position is P, so every move loses.
    Loses,
    /// The move would win, or every move would lose, on assumptions that the reason names.
    Conditional,
    /// A cited table says that the move wins.
    Cited,
    /// No winning move was found, nor was the position proved P.
    Guess,
}

#[derive(Clone, Debug, serde::Serialize)]
pub struct Advice {
    #[serde(rename = "move")]
    pub number: u32,
    pub verdict: MoveVerdict,
    pub reason: String,
}

impl Advice {
    /// The cited answer, unless the engine decides the position in a moment, or contradicts that answer.
    fn by_citation(
        position: &Position,
        campaign: &mut Campaign,
        stop: &Stop,
    ) -> Result<Option<Self>> {
        let cited = |campaign: &Campaign| {
            let citation = campaign.frontier.checkpoint().citations.on(position)?;
            let (number, from) = (citation.answer?, &citation.from);
            let reason =
                format!("{from} has {position} as N by {number}, which is not checked here");
            Some(Advice { number, verdict: MoveVerdict::Cited, reason })
        };
        if cited(campaign).is_none() {
            return Ok(None);
        }
        let own =
            questions::solve(campaign, position, Question::default(), &stop.within(Some(OWN_TRY)))?;
        campaign.review_citations();
        Ok(cited(campaign).filter(|_| own.winning_moves.is_empty()))
    }

    /// The game must not be over.
    pub fn on(board: &Board, campaign: &mut Campaign, stop: &Stop) -> Result<Self> {
        let position = &board.position;
        if let Some(advice) = Self::by_citation(position, campaign, stop)? {
            return Ok(advice);
        }
        let mut answer = questions::solve(campaign, position, Question::default(), stop)?;
        if answer.outcome == Some(Outcome::N) && answer.winning_moves.is_empty() {
            // Hutchings' theorem says that a move wins, and not which.
            answer = questions::solve(
                campaign,
                position,
                Question { all_moves: true, verify: false, ..Question::default() },
                stop,
            )?;
        }
        let wins = |number| Advice {
            number,
            verdict: MoveVerdict::Wins,
            reason: format!("{} is P", position.adjoin(number)),
        };
        if let Some(&number) = answer.winning_moves.first() {
            return Ok(wins(number));
        }

        // Large moves rule out little, and so leave the opponent the most room to go wrong.
        let candidates = Vec::from_iter(board.moves().take(CANDIDATES));
        let largest = *candidates.last().expect("a game that is not over has a move");
        if answer.outcome == Some(Outcome::P) {
            let reason = format!("{position} is P");
            return Ok(Advice { number: largest, verdict: MoveVerdict::Loses, reason });
        }
        if let Some(result) = &answer.conditional {
            let number = result.winning_moves.first().copied().unwrap_or(largest);
            let reason = format!("{position} is {}", result.describe());
            return Ok(Advice { number, verdict: MoveVerdict::Conditional, reason });
        }
        let mut unrefuted = None;
        for number in candidates {
            match campaign.knowledge().outcome_with_cells(&position.adjoin(number))? {
                Some(Outcome::P) => return Ok(wins(number)),
                Some(Outcome::N) => {}
                None => unrefuted = Some(number),
            }
        }
        let limit = if stop.is_due() { "in time" } else { "within the engines' limits" };
        let reason = match answer.outcome {
            Some(_) => format!("{position} is N, but no winning move was found {limit}"),
            None => format!("{position} could not be decided {limit}"),
        };
        Ok(Advice { number: unrefuted.unwrap_or(largest), verdict: MoveVerdict::Guess, reason })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::budget::Budget;
    use crate::campaign::{Settings, Silent};
    use crate::store::Store;
    use crate::testing::{Naive, random_finite};
    use std::sync::Arc;

    #[test]
    fn plays_small_positions_perfectly() {
        let budget = Budget::new(Some(1), Some(256 << 20), None).unwrap();
        let store = Store::open_scratch(None, None).unwrap();
        let mut campaign =
            Campaign::new(store, budget, Settings::default(), Arc::new(Silent)).unwrap();
        let (mut random, mut naive) = (fastrand::Rng::with_seed(3), Naive::default());
        for _ in 0..60 {
            let mut board = Board::new(random_finite(&mut random, 9, 30)).unwrap();
            while !board.is_over() {
                let advice = Advice::on(&board, &mut campaign, &Stop::default()).unwrap();
                let winning = naive.winning_moves(board.position.generators());
                let expected =
                    if winning.is_empty() { MoveVerdict::Loses } else { MoveVerdict::Wins };
                assert_eq!(advice.verdict, expected, "{}", board.position);
                assert!(board.position.is_legal(advice.number));
                assert!(winning.is_empty() || winning.contains(&advice.number));
                board = board.after(advice.number).unwrap();
            }
        }
    }
}
