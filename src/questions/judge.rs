//! Confirms or refutes what someone claims of a position. Both verdicts rest on the checker.

use super::answer::{Answer, Question};
use super::recheck::ProvedGoal;
use super::solve::solve_at_price;
use super::steps::{deciding, limit_reached, search_to_the_end};
use crate::campaign::certifier::Vigilance;
use crate::campaign::knowledge::conditional::{Conditional, ConditionalOutcome};
use crate::campaign::knowledge::lookup::outcome_of;
use crate::campaign::{Bounds, Campaign};
use crate::error::Result;
use crate::format::claim::Step;
use crate::input::Claimed;
use crate::position::{Outcome, Position, theorems};
use crate::stop::Stop;
use crate::units::{show_joined, show_winners};
use std::time::Duration;

/// All the claimed moves get ways of this price first, so that a dear one hides no false one.
const QUICK_PRICE: f64 = 0.2;

/// The extra time that may be spent on a refuted row, to name a move that does win.
const NAMING_TIME: Duration = Duration::from_secs(5);

const VERIFIED: Question = Question::verified();

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Ruling {
    Confirmed,
    Unknown,
    Unreadable,
    Refuted,
}

#[derive(Clone, Copy, Debug)]
pub enum Assertion<'a> {
    Outcome(Outcome),
    EachWins(&'a [u32]),
    OneWins(&'a [u32]),
}

impl<'a> Assertion<'a> {
    /// What a row asserts, or `None` if it claims nothing, or claims it only on assumptions.
    pub fn of(claim: &'a Claimed) -> Option<Self> {
        Self::ignoring_assumptions(claim).filter(|_| claim.assumes.is_empty())
    }

    /// The conclusion of a row, whatever it assumes.
    pub(super) fn ignoring_assumptions(
        Claimed { outcome, moves, one_of, .. }: &'a Claimed,
    ) -> Option<Self> {
        match (&moves[..], &one_of[..]) {
            ([], []) => outcome.map(Assertion::Outcome),
            ([], moves) => Some(Assertion::OneWins(moves)),
            (moves, _) => Some(Assertion::EachWins(moves)),
        }
    }

    /// The claims among `proved`, all on one position, that prove the assertion, or `None` if they do not.
    /// With no assertion, any one claim will do.
    pub fn proved_by(assertion: Option<Self>, proved: &[ProvedGoal]) -> Option<Vec<&ProvedGoal>> {
        let least_move = |goal: &&ProvedGoal| goal.claim.step.winning_move().unwrap_or(u32::MAX);
        let best = |fits: &dyn Fn(&ProvedGoal) -> bool| {
            proved.iter().filter(|goal| fits(goal)).min_by_key(least_move)
        };
        let goal = match assertion {
            None => best(&|_| true),
            Some(Assertion::Outcome(outcome)) => best(&|it| outcome_of(it.claim.step) == outcome),
            Some(Assertion::OneWins(moves)) => best(&|it| match it.claim.step.winning_move() {
                Some(n) => moves.contains(&n),
                None => !it.one_of.is_empty() && it.one_of.iter().all(|n| moves.contains(n)),
            }),
            Some(Assertion::EachWins(moves)) => {
                return moves.iter().map(|&n| best(&|it| it.claim.step == Step::Move(n))).collect();
            }
        };
        goal.map(|goal| vec![goal])
    }
}

impl std::fmt::Display for Assertion<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match *self {
            Assertion::Outcome(outcome) => write!(formatter, "{outcome:?}"),
            Assertion::EachWins(moves) => write!(formatter, "N{}", show_winners(moves, &[])),
            Assertion::OneWins(moves) => write!(formatter, "N{}", show_winners(&[], moves)),
        }
    }
}

/// Rules on an assertion about a position, and gives the reason. With no time limit it gives up once the
/// question is blocked.
pub fn judge(
    campaign: &mut Campaign,
    position: &Position,
    assertion: Assertion<'_>,
    stop: &Stop,
) -> Result<(Ruling, String)> {
    let most_price = if stop.time_left().is_some() { f64::INFINITY } else { f64::MAX };
    let mut judge = Judge { campaign, position, most_price, stop };
    match assertion {
        Assertion::Outcome(outcome) => judge.outcome(outcome),
        Assertion::EachWins(moves) => judge.moves(moves),
        Assertion::OneWins(moves) => judge.one_of(moves),
    }
}

/// The words that begin the reason for an unknown row, if a conditional result has a bearing on it.
fn agreement(agrees: Option<bool>) -> &'static str {
    match agrees {
        None => "",
        Some(true) => "a conditional result agrees with it, but is no proof: ",
        Some(false) => "a conditional result disagrees with it, but is no refutation: ",
    }
}

struct Judge<'a> {
    campaign: &'a mut Campaign,
    position: &'a Position,
    most_price: f64,
    stop: &'a Stop,
}

impl Judge<'_> {
    fn solve(&mut self, position: &Position) -> Result<Answer> {
        solve_at_price(self.campaign, position, VERIFIED, self.most_price, self.stop)
    }

    fn outcome(&mut self, claimed: Outcome) -> Result<(Ruling, String)> {
        let position = self.position;
        let answer = self.solve(position)?;
        Ok(match answer.outcome.filter(|_| answer.verified) {
            None => {
                let would_be_p = |it: &Conditional| it.outcome == ConditionalOutcome::P;
                let agrees =
                    answer.conditional.as_ref().map(|it| would_be_p(it) == (claimed == Outcome::P));
                (Ruling::Unknown, format!("{}{}", agreement(agrees), answer.reason))
            }
            Some(outcome) if outcome == claimed => (Ruling::Confirmed, answer.reason),
            Some(Outcome::P) => (Ruling::Refuted, format!("it is P: {}", answer.reason)),
            Some(Outcome::N) => (
                Ruling::Refuted,
                match self.winners(position)? {
                    Some(winners) => format!("it is N: {winners} wins"),
                    None => format!("it is N: {}", answer.reason),
                },
            ),
        })
    }

    fn moves(&mut self, moves: &[u32]) -> Result<(Ruling, String)> {
        let position = self.position;
        if let Some(&n) = moves.iter().find(|&&n| !position.is_legal(n)) {
            let why =
                if n > 1 { "it is a sum of the position's numbers" } else { "a move is above 1" };
            return self.refuted(format!("{n} is no legal move, as {why}"));
        }
        let mut children = Vec::from_iter(moves.iter().map(|&n| (n, position.adjoin(n))));
        if children.len() > 1 {
            let all = Vec::from_iter(children.iter().map(|(_, child)| child.clone()));
            let quick = |campaign: &mut Campaign| {
                campaign.pursue(
                    deciding(all.clone(), Bounds::default(), QUICK_PRICE),
                    Vigilance::Searches,
                    self.stop,
                )
            };
            let _ = limit_reached(self.campaign.recovering(self.stop, quick), self.stop)?;
            children.sort_by_cached_key(|(_, child)| {
                self.campaign.knowledge.claimed(child) != Some(Outcome::N)
            });
        }
        let mut doubt = None;
        for (n, child) in children {
            let answer = self.solve(&child)?;
            match answer.outcome.filter(|_| answer.verified) {
                Some(Outcome::P) => _ = self.campaign.knowledge.derive_move(position, n)?,
                Some(Outcome::N) => {
                    let loses =
                        self.winners(&child)?.map(|winners| format!("{n} loses to {winners}"));
                    return self.refuted(
                        loses.unwrap_or(format!("{n} loses, as {child} is {}", answer.reason)),
                    );
                }
                None => {
                    let agrees =
                        answer.conditional.as_ref().map(|it| it.outcome == ConditionalOutcome::P);
                    doubt = doubt.or(Some(format!(
                        "{}{n} leads to {child}, which is undecided: {}",
                        agreement(agrees),
                        answer.reason
                    )))
                }
            }
            if doubt.is_some() && self.stop.is_due() {
                break;
            }
        }
        if let Some(doubt) = doubt {
            return Ok((Ruling::Unknown, doubt));
        }
        let answer = self.solve(position)?;
        Ok(match moves {
            _ if !answer.verified => (Ruling::Unknown, answer.reason),
            [n] => {
                (Ruling::Confirmed, format!("{n} leads to the P-position {}", position.adjoin(*n)))
            }
            _ => (
                Ruling::Confirmed,
                format!("{} each lead to a P-position", show_joined(moves, "and")),
            ),
        })
    }

    fn one_of(&mut self, moves: &[u32]) -> Result<(Ruling, String)> {
        let answer = self.solve(self.position)?;
        if answer.verified
            && !answer.one_of.is_empty()
            && answer.one_of.iter().all(|n| moves.contains(n))
        {
            return Ok((Ruling::Confirmed, answer.reason));
        }
        let mut rulings = vec![];
        for &n in moves {
            match self.moves(&[n])? {
                confirmed @ (Ruling::Confirmed, _) => return Ok(confirmed),
                other => rulings.push(other),
            }
        }
        let mildest = rulings.iter().map(|(ruling, _)| *ruling).min().unwrap_or(Ruling::Unknown);
        Ok((mildest, Vec::from_iter(rulings.into_iter().map(|(_, reason)| reason)).join("; ")))
    }

    /// The ruling `Refuted`. What is true instead is added to the reason, if that is quickly found.
    fn refuted(&mut self, mut reason: String) -> Result<(Ruling, String)> {
        if let Some(winners) = self.winners(self.position)? {
            reason += &format!("; {winners} wins");
        } else if self
            .campaign
            .store()
            .catalogue()
            .steps(self.position.generators())
            .any(|it| it.is_verified && it.step.proves_p())
        {
            reason += "; the position is P";
        }
        Ok((Ruling::Refuted, reason))
    }

    /// A verified winning move, or the moves of which one wins.
    fn winners(&mut self, position: &Position) -> Result<Option<String>> {
        let stop = &self.stop.within(Some(NAMING_TIME));
        name_a_winner(self.campaign, position, stop)?;
        let answer =
            solve_at_price(self.campaign, position, VERIFIED, NAMING_TIME.as_secs_f64(), stop)?;
        let moves = answer.winning_moves.get(..1).unwrap_or(&answer.one_of);
        Ok((answer.verified && !moves.is_empty()).then(|| show_joined(moves, "or")))
    }
}

/// Searches for a winning move in a position that is N by Hutchings' theorem, which names none. It gives up
/// at the stop.
pub fn name_a_winner(campaign: &mut Campaign, position: &Position, stop: &Stop) -> Result<()> {
    let has_one = campaign
        .store()
        .catalogue()
        .steps(position.generators())
        .any(|it| it.step.winning_move().is_some());
    if has_one || !theorems::is_ender(position) {
        return Ok(());
    }
    let searched =
        campaign.recovering(stop, |campaign| search_to_the_end(campaign, position, stop));
    limit_reached(searched, stop).map(drop)
}
