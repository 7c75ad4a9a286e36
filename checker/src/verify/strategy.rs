//! Checks a whole strategy: a list of positions in which each move has an answer that leads back into the list.
//!
//! Every game ends, and the second player always has an answer. So all the positions listed are P.

use super::claim::{Deduction, after};
use super::statement::{Progression, Statement};
use super::{after_words, name, require};
use crate::error::Result;
use crate::stop::Stop;
use std::collections::HashSet;

/// A move in a position of a strategy, with the second player's answer to it.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct StrategyAnswer {
    #[serde(rename = "move")]
    pub first_move: u32,
    pub answer: u32,
    /// The number in the list, counting from 1, of the position that the move and the answer lead to. If this
    /// is `None`, that position must be paired or a P cell.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub leads_to: Option<usize>,
}

/// One position of a strategy, with its answers to single moves and to whole families of moves.
#[derive(Clone, Debug)]
pub struct StrategyEntry {
    pub position: Vec<u32>,
    pub answers: Vec<StrategyAnswer>,
    pub families: Vec<Progression>,
    /// Whether the moves that are not listed are left to Quiet End and Symmetric.
    pub uses_quiet_end: bool,
}

impl Deduction<'_> {
    pub(super) fn strategy(&mut self, entries: &[StrategyEntry], stop: &Stop) -> Result<()> {
        let distinct: HashSet<&[u32]> = entries.iter().map(|entry| &entry.position[..]).collect();
        require!(distinct.len() == entries.len(), "a position is listed twice");
        entries.iter().try_for_each(|entry| {
            let words = format!("in {}, ", name(&entry.position));
            self.strategy_entry(entry, entries, stop).map_err(after_words(words))
        })
    }

    fn strategy_entry(
        &mut self,
        entry: &StrategyEntry,
        all: &[StrategyEntry],
        stop: &Stop,
    ) -> Result<()> {
        let (position, moves) =
            (&entry.position, entry.answers.iter().map(|it| it.first_move).collect());
        let cover = match entry.uses_quiet_end {
            true => Statement::AllLoudMoves(moves),
            false => Statement::AllMoves(moves, entry.families.clone()),
        };
        cover.check(self, position, stop)?;
        for &family in &entry.families {
            Statement::Family(family).check(self, position, stop)?;
        }
        for &StrategyAnswer { first_move, answer, leads_to } in &entry.answers {
            stop.check()?;
            let Some(number) = leads_to else {
                Statement::Answer { first_move, answer }.check(self, position, stop)?;
                continue;
            };
            require!(first_move > 1 && answer > 1, "a move is a number above 1");
            let moved = after(position, first_move.into())?;
            let answered = after(&moved, answer.into())?;
            require!(
                moved != *position && answered != moved,
                "{first_move} or its answer {answer} is illegal"
            );
            let listed = number.checked_sub(1).and_then(|place| all.get(place));
            require!(
                listed.is_some_and(|listed| listed.position == answered),
                "{first_move} and {answer} lead to {}, which is not position {number}",
                name(&answered)
            );
        }
        Ok(())
    }
}
