//! What is established of an undecided position, and what would decide it.

use super::bounds::Bound;
use super::cases::NodeValue;
use super::hinges::{self, is_hinge};
use super::lookup::moves_into_claims;
use super::outcomes::Knowledge;
use crate::error::Result;
use crate::position::{Outcome, Position, moves_keeping_gcd, theorems};
use crate::stop::Stop;
use crate::units::show_joined;

/// A statement that no move up to some number wins may name at most this many undecided moves as
/// exceptions.
const MOST_EXCEPTIONS: usize = 4;

/// Whether the move is illegal, or is known to lose.
fn cannot_win(knowledge: &Knowledge, position: &Position, n: u32) -> bool {
    let child = position.adjoin(n);
    // The search never claims a child that could not be shown P anyway, such as one with gcd 4.
    let is_won =
        || child.gcd() > 1 && !moves_into_claims(&knowledge.store().catalogue(), &child).is_empty();
    child == *position
        || knowledge.outcome_after_move(&child).map_or_else(is_won, |it| it == Outcome::N)
}

/// No move up to `up_to` wins, except perhaps those named.
#[derive(Default)]
struct Exclusions {
    up_to: u32,
    except: Vec<u32>,
}

impl Exclusions {
    /// Goes through the moves in order, until there are too many exceptions or the stop is due.
    fn of(knowledge: &Knowledge, position: &Position, stop: &Stop) -> Self {
        const LAST_MOVE: u32 = 1000;
        let mut exclusions = Exclusions::default();
        for n in (2..=LAST_MOVE).take_while(|_| !stop.is_due()) {
            if cannot_win(knowledge, position, n) {
                exclusions.up_to = n;
            } else if exclusions.except.len() < MOST_EXCEPTIONS {
                exclusions.except.push(n);
            } else {
                break;
            }
        }
        exclusions.except.retain(|&n| n < exclusions.up_to);
        exclusions
    }

    /// The exclusions in words, or `None` if they reach no further than the move 3.
    fn describe(&self) -> Option<String> {
        let Exclusions { up_to, except } = self;
        let but = if except.is_empty() {
            "".into()
        } else {
            format!(", except perhaps {}", show_joined(except, "and"))
        };
        (*up_to > 3).then(|| format!("no move up to {up_to} wins{but}"))
    }
}

/// What is known of the moves of an undecided position, in words. With gcd 2 or 3 that is its bound, and
/// its first undecided moves that keep the gcd. With any other gcd the words are not confirmed by the
/// checker.
pub fn what_is_established(knowledge: &Knowledge, position: &Position, stop: &Stop) -> Vec<String> {
    let (bound, gcd) = (Bound::of(&knowledge.store().catalogue(), position), position.gcd());
    let (Some(bound), Some(core)) = (bound, position.reduced()) else {
        return Vec::from_iter(Exclusions::of(knowledge, position, stop).describe());
    };
    let moves = moves_keeping_gcd(&core, gcd).take_while(|_| !stop.is_due());
    let open = moves.filter(|&n| !cannot_win(knowledge, position, n));
    let open = Vec::from_iter(open.take(MOST_EXCEPTIONS + 1));
    let open = match open.len() {
        _ if stop.is_due() => None,
        1 => Some(format!("the move {} is undecided", open[0])),
        2..=MOST_EXCEPTIONS => {
            Some(format!("the moves {} are undecided", show_joined(&open, "and")))
        }
        _ => None,
    };
    (bound.no_winner_up_to > 3).then(|| bound.describe(gcd)).into_iter().chain(open).collect()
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
    let Some(&NodeValue::Derived(step)) = values.last() else { return Ok(None) };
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
