//! `sylver nim-value`.

use super::limit_reached;
use crate::budget::Budget;
use crate::cli::common::{group_arguments, say, say_json};
use crate::cli::{Common, Exit};
use crate::error::Result;
use crate::games::grundy::Grundy;
use crate::position::{Outcome, Position, theorems};
use crate::stop::Stop;
use crate::units::show_list;
use serde_json::json;

const HELP: &str = "\
Examples:
  sylver nim-value 3,17
  sylver nim-value 3,7 4,5 2,9      a sum of three games

Limits: the Frobenius number is at most 4095, and every position that can follow must fit in \
--memory. An infinite position has value 0 if it is proved P, and is otherwise unknown.";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Arguments {
    /// A position, or several that are played side by side
    #[arg(value_name = "POS", required = true, allow_negative_numbers = true)]
    positions: Vec<String>,
}

/// The outcome of a position that cannot be played out, if it can be had, and how or why not.
fn outcome_of(
    position: &Position,
    _common: &Common,
    _stop: &Stop,
) -> Result<(Option<Outcome>, String)> {
    Ok(if theorems::is_winning_prime(position) {
        (Some(Outcome::P), "it is a prime of at least 5 (Hutchings)".into())
    } else if theorems::is_paired(position) {
        (Some(Outcome::P), "the pairing strategy answers every move".into())
    } else {
        (None, "neither the prime nor the pairing theorem applies".into())
    })
}

/// One game of a sum.
struct Component {
    position: Position,
    value: Option<u16>,
    /// Only a position that was played out has the values of its moves.
    played: Option<Grundy>,
    reason: String,
}

impl Component {
    fn new(position: Position, common: &Common, budget: &Budget, stop: &Stop) -> Result<Self> {
        let obstacle =
            match (position.gcd() == 1).then(|| Grundy::of(&position, budget.memory, stop)) {
                Some(Ok(grundy)) => {
                    let reason = "every position that can follow was valued".into();
                    return Ok(Component {
                        position,
                        value: Some(grundy.value),
                        played: Some(grundy),
                        reason,
                    });
                }
                Some(Err(error)) => limit_reached(error)?,
                None => "it has infinitely many moves".into(),
            };
        let (value, reason) = match outcome_of(&position, common, stop)? {
            (Some(Outcome::P), how) => (Some(0), format!("it is P: {how}")),
            (Some(Outcome::N), _) => {
                (None, format!("it is N, so its value is not 0, but {obstacle}"))
            }
            (None, why) => (None, format!("{obstacle}; nor is it proved P: {why}")),
        };
        Ok(Component { position, value, played: None, reason })
    }

    /// The moves here that bring a sum of value `total` to 0.
    fn winning_moves(&self, total: Option<u16>) -> Vec<u32> {
        let known = self.played.iter().zip(total);
        known.flat_map(|(grundy, total)| grundy.moves_to(grundy.value ^ total)).collect()
    }

    fn json(&self, total: Option<u16>) -> serde_json::Value {
        json!({
            "position": self.position.generators(),
            "nim_value": self.value,
            "winning_moves": self.winning_moves(total),
            "reason": self.reason,
        })
    }

    fn line(&self) -> String {
        let Component { position, reason, .. } = self;
        match self.value {
            Some(value) if self.played.is_some() => format!("{position} has nim-value {value}"),
            Some(value) => format!("{position} has nim-value {value}, as {reason}"),
            None => format!("{position} has an unknown nim-value: {reason}"),
        }
    }
}

pub fn run(arguments: Arguments, common: &Common, budget: &Budget, stop: &Stop) -> Result<Exit> {
    let texts = group_arguments(&arguments.positions);
    let positions = texts.iter().map(|text| text.parse()).collect::<Result<Vec<Position>>>()?;
    let components = positions.into_iter().map(|p| Component::new(p, common, budget, stop));
    let components = components.collect::<Result<Vec<Component>>>()?;
    let total = components.iter().try_fold(0, |total, component| Some(total ^ component.value?));
    match &components[..] {
        [only] if common.json => say_json(&only.json(total))?,
        [only] => match &only.winning_moves(total)[..] {
            [] => say(&only.line())?,
            moves => say(&format!("{}; winning moves: {}", only.line(), show_list(moves)))?,
        },
        _ => print_sum(&components, total, common)?,
    }
    Ok(if total.is_some() { Exit::Done } else { Exit::Unknown })
}

fn print_sum(components: &[Component], total: Option<u16>, common: &Common) -> Result<()> {
    let winning = components.iter().zip(1..).find_map(|(component, number)| {
        Some((number, &component.position, *component.winning_moves(total).first()?))
    });
    if common.json {
        return say_json(&json!({
            "components": Vec::from_iter(components.iter().map(|component| component.json(total))),
            "nim_value": total,
            "winning_move": winning.map(|(number, position, n)| {
                json!({"component": number, "position": position.generators(), "move": n})
            }),
        }));
    }
    components.iter().try_for_each(|component| say(&component.line()))?;
    say(&match (total, winning) {
        (None, _) => "The sum has an unknown nim-value".into(),
        (Some(total), None) => format!("The sum has nim-value {total}: the player to move loses"),
        (Some(total), Some((number, position, n))) => {
            format!("The sum has nim-value {total}: name {n} in game {number}, {position}, to win")
        }
    })
}
