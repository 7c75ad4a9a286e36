//! Rows of a table that have assumptions. Such a row claims only that its conclusion follows from them.

use super::answer::Question;
use super::judge::{Assertion, Ruling, judge};
use super::solve::solve_at_price;
use super::steps::{establish, limit_reached};
use crate::campaign::Campaign;
use crate::campaign::knowledge::assuming::{Assuming, Derivation};
use crate::campaign::knowledge::conditional;
use crate::campaign::knowledge::hinges::is_hinge;
use crate::error::Result;
use crate::format::evidence::Implication;
use crate::input::Claimed;
use crate::position::{Outcome, Position};
use crate::stop::Stop;
use crate::units::show_joined;

/// What a row with assumptions claims.
#[derive(Clone, Copy)]
pub struct Implied<'a> {
    pub assumes: &'a [Position],
    pub conclusion: Assertion<'a>,
}

/// The result of examining an [`Implied`] claim.
pub enum Examined {
    /// The checker has accepted these implications, which together prove the claim.
    Follows(Vec<Derivation>),
    /// The claim's conclusion is proved with no assumption, for this reason.
    HoldsOutright(String),
    NotShown(Ruling, String),
}

impl<'a> Implied<'a> {
    /// What a row claims, or `None` if it has no assumption, or no conclusion either of its own or by
    /// `default`.
    pub fn of(claim: &'a Claimed, default: Option<Outcome>) -> Option<Self> {
        let conclusion =
            Assertion::ignoring_assumptions(claim).or(default.map(Assertion::Outcome))?;
        (!claim.assumes.is_empty()).then_some(Implied { assumes: &claim.assumes, conclusion })
    }

    /// Whether these accepted implications prove the claim, for a row about `position`.
    pub fn is_proved_by(self, position: &Position, implications: &[Implication]) -> bool {
        let is_listed =
            |assumption: &Vec<u32>| self.assumes.iter().any(|it| it.generators() == assumption);
        let usable = implications.iter().filter(|it| it.assumes.iter().all(is_listed));
        let steps =
            usable.flat_map(|it| &it.steps).filter(|it| it.position == position.generators());
        let winners = Vec::from_iter(steps.map(|it| it.step.winning_move()));
        match self.conclusion {
            Assertion::Outcome(Outcome::P) => winners.contains(&None),
            Assertion::Outcome(Outcome::N) => winners.iter().any(Option::is_some),
            Assertion::EachWins(moves) => moves.iter().all(|&n| winners.contains(&Some(n))),
            Assertion::OneWins(moves) => moves.iter().any(|&n| winners.contains(&Some(n))),
        }
    }

    /// Works on the position and the assumptions until the claim follows, or nothing is left to try.
    pub fn examine(
        self,
        campaign: &mut Campaign,
        position: &Position,
        stop: &Stop,
    ) -> Result<Examined> {
        if let Some(other) = self.assumes.iter().find(|it| it.gcd() != 3 || !is_hinge(it)) {
            let why = format!(
                "it assumes {other}, but an assumption is about a long position with gcd 3"
            );
            return Ok(Examined::NotShown(Ruling::Unreadable, why));
        }
        let mut why =
            "the conclusion is not shown to follow from just these assumptions".to_owned();
        for subject in self.assumes.iter().chain([position]) {
            if self.derive(campaign, position).is_some() {
                break;
            }
            let answer = solve_at_price(campaign, subject, Question::verified(), f64::MAX, stop)?;
            let winner = answer.winning_moves.iter().find(|&n| n % 3 != 0);
            if let Some(n) = winner.filter(|_| self.assumes.contains(subject)) {
                why = format!("an assumption is false, as {n} wins in {subject}");
            }
        }
        let Some(derivations) = self.derive(campaign, position) else {
            // An implication is false only if its assumptions are true, and nothing can show that.
            return Ok(
                match campaign
                    .knowledge
                    .outcome(position)?
                    .map(|_| judge(campaign, position, self.conclusion, stop))
                    .transpose()?
                {
                    Some((Ruling::Confirmed, reason)) => Examined::HoldsOutright(reason),
                    Some((Ruling::Refuted, reason)) => Examined::NotShown(
                        Ruling::Unknown,
                        format!("it holds only if an assumption is false, since {reason}"),
                    ),
                    _ => Examined::NotShown(Ruling::Unknown, why),
                },
            );
        };
        let grounds = Vec::from_iter(derivations.iter().flat_map(|it| &it.grounds).cloned());
        let established = campaign.recovering(stop, |campaign| establish(campaign, &grounds, stop));
        Ok(match limit_reached(established, stop)? {
            Ok(true) => {
                let catalogue = campaign.store().catalogue();
                derivations.iter().try_for_each(|it| conditional::check(&catalogue, it))?;
                Examined::Follows(derivations)
            }
            Ok(false) => Examined::NotShown(
                Ruling::Unknown,
                "the checker needs more --memory or disk".into(),
            ),
            Err(limit) => Examined::NotShown(Ruling::Unknown, limit),
        })
    }

    fn derive(self, campaign: &Campaign, position: &Position) -> Option<Vec<Derivation>> {
        let (catalogue, mut assuming) =
            (campaign.store().catalogue(), Assuming::only(self.assumes));
        let mut by_move = |&n: &u32| assuming.winning_move(&catalogue, position, n);
        match self.conclusion {
            Assertion::EachWins(moves) => moves.iter().map(by_move).collect(),
            Assertion::OneWins(moves) => Some(vec![moves.iter().find_map(&mut by_move)?]),
            Assertion::Outcome(outcome) => {
                Some(vec![assuming.outcome(&catalogue, position, outcome)?])
            }
        }
    }
}

impl std::fmt::Display for Implied<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let positions = show_joined(self.assumes, "or");
        write!(formatter, "{} if no move coprime to 3 wins in {positions}", self.conclusion)
    }
}
