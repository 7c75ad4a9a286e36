//! `sylver nim-value`.

use super::limit_reached;
use crate::budget::Budget;
use crate::campaign::Settings;
use crate::cli::common::{group_arguments, say, say_json};
use crate::cli::{Common, Exit, setup};
use crate::error::Result;
use crate::games::grundy::Grundy;
use crate::position::{Outcome, Position};
use crate::questions::{self, Answer, Question};
use crate::stop::Stop;
use crate::units::show_list;
use serde_json::json;
use std::time::Duration;

const HELP: &str = "\
Examples:
  sylver nim-value 3,17
  sylver nim-value 3,7 4,5 2,9      a sum of three games
  sylver nim-value 8,10,22          infinite, and P

Limits: the Frobenius number is at most 4095, and every position that can follow must fit in \
--memory. An infinite position has value 0 if it is proved P, and is otherwise unknown. Without \
--time, the solver has 10s for each position.";

const DEFAULT_SOLVING_TIME: Duration = Duration::from_secs(10);

/// A finite position with at most this many gaps is valued without asking the solver first.
const SMALL_GENUS: u64 = 40;

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Arguments {
    /// A position, or several that are played side by side
    #[arg(value_name = "POS", required = true, allow_negative_numbers = true)]
    positions: Vec<String>,
}

/// What the solver says of each position that is not small. Proving P is far cheaper than valuing.
fn solve_large(
    positions: &[Position],
    common: &Common,
    stop: &Stop,
) -> Result<Vec<Option<Answer>>> {
    let is_small = |position: &Position| {
        position.gcd() == 1 && position.reduced().is_some_and(|all| all.genus() <= SMALL_GENUS)
    };
    if positions.iter().all(is_small) {
        return Ok(vec![None; positions.len()]);
    }
    let time = Some(common.time.map_or(DEFAULT_SOLVING_TIME, |all| all / positions.len() as u32));
    let (mut campaign, progress) =
        setup::for_questions(&Common { time, ..common.clone() }, Settings::default())?;
    let answers = positions.iter().map(|position| {
        let solve =
            || questions::solve(&mut campaign, position, Question::default(), &stop.within(time));
        let answer = (!is_small(position)).then(solve).transpose();
        progress.clear();
        answer
    });
    let answers = answers.collect::<Result<_>>();
    campaign.close().and(answers)
}

/// One game of a sum.
struct Component {
    position: Position,
    value: Option<u16>,
    /// The values of the position's moves, if it was played out in full.
    played: Option<Grundy>,
    reason: String,
}

impl Component {
    fn new(position: Position, answer: Option<Answer>, memory: u64, stop: &Stop) -> Result<Self> {
        if let Some(Answer { outcome: Some(Outcome::P), reason, .. }) = answer {
            let reason = format!("it is P: {reason}");
            return Ok(Component { position, value: Some(0), played: None, reason });
        }
        let obstacle = match (position.gcd() == 1).then(|| Grundy::of(&position, memory, stop)) {
            Some(Ok(grundy)) => {
                let reason = "every position that can follow was valued".into();
                let value = Some(grundy.value);
                return Ok(Component { position, value, played: Some(grundy), reason });
            }
            Some(Err(error)) => limit_reached(error)?,
            None => "it has infinitely many moves".into(),
        };
        let reason = match answer {
            Some(Answer { outcome: None, reason, .. }) => {
                format!("{obstacle}, and it is not proved P: {reason}")
            }
            Some(Answer { reason, .. }) => {
                format!("it is N ({reason}), so its value is not 0, but {obstacle}")
            }
            None => obstacle,
        };
        Ok(Component { position, value: None, played: None, reason })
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
    let answers = solve_large(&positions, common, stop)?;
    let components = (positions.into_iter().zip(answers))
        .map(|(position, answer)| Component::new(position, answer, budget.memory, stop));
    let components = budget.thread_pool()?.install(|| components.collect::<Result<Vec<_>>>())?;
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
