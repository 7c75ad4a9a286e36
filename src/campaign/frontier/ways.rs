//! The ways to an outcome, each with its price.

use super::odds::BetClass;
use crate::engines::SegmentId;
use crate::position::{Outcome, Position};
use crate::units::show_count;
use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    /// Build this segment, with all that it needs.
    Cover(SegmentId),
    Search(Position),
}

impl fmt::Display for Action {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Action::Cover(segment) if segment.index == 0 => {
                write!(formatter, "the cone of {}", segment.position())
            }
            Action::Cover(segment) => {
                let last = show_count(segment.engine.last_move(segment.index + 1).into());
                write!(formatter, "the cone of {} up to the move {last}", segment.position())
            }
            Action::Search(position) => write!(formatter, "a search of {position}"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Bet {
    pub position: Position,
    pub class: BetClass,
    pub estimate: f64,
}

/// One action, and what it is for.
#[derive(Clone, Debug)]
pub struct Attempt {
    pub action: Action,
    /// The core-seconds that the action is expected to take.
    pub seconds: f64,
    /// The line of play from the position that the action is about back to the one appraised. Once any
    /// position on it is decided, the attempt is pointless.
    pub line: Vec<Position>,
    pub bets: Vec<Bet>,
}

#[derive(Clone, Debug)]
pub struct Way {
    /// The whole cost in core-seconds, if it succeeds.
    pub seconds: f64,
    pub chance: f64,
    /// The expected cost of one success, with the failures that go with it.
    pub price: f64,
    /// The move that this way hopes to show winning.
    pub by_move: Option<u32>,
    /// The attempts that can be made for this way now, in order.
    pub attempts: Vec<Attempt>,
}

impl Way {
    /// A way that consists of a single action on `position`.
    pub fn direct(position: &Position, action: Action, seconds: f64, chance: f64) -> Self {
        let attempt = Attempt { action, seconds, line: vec![position.clone()], bets: vec![] };
        Way { seconds, chance, price: seconds / chance, by_move: None, attempts: vec![attempt] }
    }

    /// Turns this way to show a child P into a way to show `parent` N by the move `n`.
    pub fn as_move(&self, parent: &Position, n: u32) -> Self {
        let mut way = Way { by_move: Some(n), ..self.clone() };
        way.attempts.iter_mut().for_each(|attempt| attempt.line.push(parent.clone()));
        way
    }

    pub fn betting(mut self, bet: Bet) -> Self {
        self.attempts.iter_mut().for_each(|attempt| attempt.bets.push(bet.clone()));
        self
    }

    pub fn describe(&self, goal: &Position) -> String {
        let own = self
            .attempts
            .last()
            .filter(|attempt| attempt.line.len() <= 1 + self.by_move.iter().len());
        let child = self.by_move.map(|n| (n, goal.adjoin(n)));
        match (child, own.map(|attempt| &attempt.action)) {
            (Some((n, child)), Some(action))
                if *action == Action::Search(child.clone()) || child.gcd() == 2 =>
            {
                format!("the move {n}, by {action}")
            }
            (Some((n, child)), _) => format!("the move {n}, by proving {child} P"),
            (None, Some(action)) => action.to_string(),
            (None, None) => format!("refuting every move of {goal}"),
        }
    }
}

/// What can be done toward one outcome of one position, up to a ceiling on the price.
#[derive(Clone, Debug, Default)]
pub struct Appraisal {
    /// The outcome, if it is known or follows at once. There are then no ways.
    pub outcome: Option<Outcome>,
    /// The ways within the ceiling, lowest price first.
    pub ways: Vec<Way>,
    /// A lower bound on the prices above the ceiling. `None` means that no way was left out.
    pub beyond: Option<f64>,
    /// The first limit met, other than the ceiling.
    pub obstacle: Option<String>,
    /// Whether positions that lie inside this one, and so are harder, can be skipped: they cannot be shown
    /// P within the ceiling either.
    pub bars_harder: bool,
}

impl Appraisal {
    pub fn decided(outcome: Outcome) -> Self {
        Appraisal { outcome: Some(outcome), ..Appraisal::default() }
    }

    pub fn with(way: Way) -> Self {
        Appraisal { ways: vec![way], ..Appraisal::default() }
    }

    /// Makes each of the ways part of a bet.
    pub fn betting(self, bet: Bet) -> Self {
        let ways = self.ways.into_iter().map(|way| way.betting(bet.clone())).collect();
        Appraisal { ways, ..self }
    }

    /// A lower bound on the price of every way, or `None` if there is no way at any price.
    pub fn least_price(&self) -> Option<f64> {
        self.ways.first().map(|way| way.price).or(self.beyond)
    }

    pub fn too_dear(price: f64) -> Self {
        Appraisal { beyond: Some(price), bars_harder: true, ..Appraisal::default() }
    }

    pub fn impossible(obstacle: String) -> Self {
        Appraisal { obstacle: Some(obstacle), bars_harder: true, ..Appraisal::default() }
    }

    /// Keeps a way if it is within the ceiling.
    pub fn offer(&mut self, way: Way, ceiling: f64) {
        if way.price > ceiling {
            return self.leave_out(way.price);
        }
        let place = self.ways.partition_point(|other| other.price <= way.price);
        self.ways.insert(place, way);
    }

    pub fn leave_out(&mut self, price: f64) {
        self.beyond = Some(self.beyond.map_or(price, |least| least.min(price)));
    }

    /// Takes in the ways of `other`, each as `adapt` makes it, and its limits.
    pub fn absorb(&mut self, other: &Appraisal, ceiling: f64, adapt: impl Fn(&Way) -> Way) {
        other.ways.iter().for_each(|way| self.offer(adapt(way), ceiling));
        other.beyond.into_iter().for_each(|price| self.leave_out(price));
        if self.obstacle.is_none() {
            self.obstacle.clone_from(&other.obstacle);
        }
    }

    /// Whether the position is undecided, and has no way at any price.
    pub fn is_barren(&self) -> bool {
        self.outcome.is_none() && self.ways.is_empty() && self.beyond.is_none()
    }
}
