//! What is established of an undecided position, and what would decide it.

use super::cases::Value;
use super::hinges::{self, is_hinge};
use super::lookup::moves_into_claims;
use super::outcomes::Knowledge;
use crate::error::Result;
use crate::position::{MAX_NUMBER, Outcome, Position, theorems};
use crate::stop::Stop;
use crate::units::show_joined;

/// So many undecided moves are passed over.
const MOST_EXCEPTIONS: usize = 4;

/// Whether the move is illegal, or is known to lose.
fn cannot_win(knowledge: &Knowledge, position: &Position, n: u32) -> Result<bool> {
    let block = knowledge.half(position).filter(|_| n % 2 == 1).map(|half| knowledge.block(&half));
    if let Some(block) = block.filter(|block| n / 2 < block.horizon()) {
        return Ok(!block.winning_rows.contains(&(n / 2)));
    }
    let child = position.adjoin(n);
    // The search never claims a child that could not be shown P anyway, such as one with gcd 4.
    let is_won =
        || child.gcd() > 1 && !moves_into_claims(&knowledge.store().catalogue(), &child).is_empty();
    Ok(child == *position || knowledge.outcome(&child)?.map_or_else(is_won, |it| it == Outcome::N))
}

/// No move up to `up_to` wins, except perhaps those named.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
pub struct Exclusions {
    pub up_to: u32,
    pub except: Vec<u32>,
}

impl Exclusions {
    /// As far as the stop allows.
    pub fn of(knowledge: &Knowledge, position: &Position, stop: &Stop) -> Result<Self> {
        const LAST_MOVE: u32 = 1000;
        let mut exclusions = Exclusions::default();
        for n in (2..=LAST_MOVE).take_while(|_| !stop.is_due()) {
            if cannot_win(knowledge, position, n)? {
                exclusions.up_to = n;
            } else if exclusions.except.len() < MOST_EXCEPTIONS {
                exclusions.except.push(n);
            } else {
                break;
            }
        }
        exclusions.except.retain(|&n| n < exclusions.up_to);
        Ok(exclusions)
    }

    /// `None` if it says next to nothing.
    pub fn describe(&self) -> Option<String> {
        let Exclusions { up_to, except } = self;
        let but = if except.is_empty() {
            "".into()
        } else {
            format!(", except perhaps {}", show_joined(except, "and"))
        };
        (*up_to > 3).then(|| format!("no move up to {up_to} wins{but}"))
    }
}

/// How far a hinge has been searched: no move up to this wins, of those that make it finite.
pub fn no_winner_up_to(knowledge: &Knowledge, hinge: &Position, stop: &Stop) -> Result<u32> {
    for n in (2..MAX_NUMBER).filter(|n| !n.is_multiple_of(hinge.gcd())) {
        if stop.is_due() || !cannot_win(knowledge, hinge, n)? {
            return Ok(n - 1);
        }
    }
    Ok(MAX_NUMBER - 1)
}

/// What follows for an undecided position if its hinges are all N, in words.
pub fn if_hinges_lose(knowledge: &Knowledge, position: &Position) -> Result<Option<String>> {
    let graph = knowledge.undecided_graph(position)?;
    let Some(root) = graph
        .0
        .last()
        .filter(|_| theorems::is_short(position) && !hinges::among(&graph).is_empty())
    else {
        return Ok(None);
    };
    let is_hinge_at = |place: usize| is_hinge(&graph.0[place].position);
    let values = graph.values(|place| is_hinge_at(place).then_some(Outcome::N));
    let Some(&Value::Derived(step)) = values.last() else { return Ok(None) };
    if let Some(n) = step.winning_move() {
        return Ok(Some(format!("{position} is N by {n} if all its hinges are N")));
    }
    let when =
        if root.moves.iter().all(|&(_, child)| is_hinge_at(child)) { "exactly when" } else { "if" };
    let mut words = format!("{position} is P {when} all its hinges are N");
    if let [first, second] = *position.generators() {
        for (opening, reply) in [(first, second), (second, first)] {
            let is_open = knowledge.outcome(&Position::generated_by([opening]))?.is_none();
            if theorems::needs_replies(opening)
                && opening >= theorems::LEAST_OPEN_OPENING
                && is_open
            {
                words +=
                    &format!(", and then the opening {opening} is settled: it loses to {reply}");
            }
        }
    }
    Ok(Some(words))
}
