//! `sylver responses`.

use super::grid_options::GridOptions;
use super::strategy::PrintedStrategy;
use crate::campaign::Settings;
use crate::campaign::status::outcome_name;
use crate::cli::common::{one_position, say, say_json, warn};
use crate::cli::signals::stop_on_signals;
use crate::cli::{Common, Exit, setup};
use crate::error::{AtPath, Error, Result};
use crate::position::{Outcome, Position};
use crate::questions::outline::Family;
use crate::questions::responses::{Response, Strategy, strategy};
use crate::questions::whole_strategy::{verify_strategy, whole_strategy};
use crate::questions::{self, Answer, Question};
use crate::units::trust_name;

const HELP: &str = "\
Examples:
  sylver responses 4,5,11         every move of a finite position
  sylver responses 8,10,22        the odd moves repeat, so they show as families
  sylver responses 8,12 --json    the pairing strategy
  sylver responses 14,26 --verify
  sylver responses 8,14 --recursive --verify --out proof.tex   a whole strategy, for a reader

In a family such as `x = 21 + 8k`, k is 0, 1, 2 and so on, and x is any such move that is legal. \
An N-position is an error that names a winning move.";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Arguments {
    /// A P-position, such as 8,10,22
    #[arg(value_name = "POS", required = true, allow_negative_numbers = true)]
    position: Vec<String>,
    /// Have the checker accept the position and each answer
    #[arg(long)]
    verify: bool,
    /// Go on through the P-positions that the answers lead to, and list each once. At most 50,000 moves are
    /// printed. --format, --fragment and --out go with this
    #[arg(long)]
    recursive: bool,
    #[command(flatten)]
    output: GridOptions,
}

#[derive(serde::Serialize)]
struct ResponsesJson<'a> {
    position: &'a [u32],
    outcome: &'static str,
    /// Whether every move is in `responses` or in `families`.
    complete: bool,
    /// Whether the outcome and every answer are verified.
    verified: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    period: Option<u32>,
    reason: &'a str,
    responses: &'a [Response],
    families: &'a [Family],
}

pub fn run(arguments: Arguments, common: &Common) -> Result<Exit> {
    let (position, verify) = (one_position(&arguments.position)?, arguments.verify);
    if arguments.recursive {
        return run_recursively(&position, &arguments, common);
    } else if arguments.output.are_given() {
        return Err(Error::Input("--format, --fragment and --out go with --recursive".into()));
    }
    let stop = stop_on_signals()?.within(common.time);
    let (mut campaign, progress) = setup::for_questions(common, Settings::default())?;
    setup::tell_if_open_problem(&campaign, &position);
    setup::remind_of_store(common, &progress);
    let solved = questions::solve(
        &mut campaign,
        &position,
        Question { all_moves: false, verify, ..Question::default() },
        &stop,
    );
    let listed = solved.and_then(|solved| match solved.outcome {
        Some(Outcome::P) => Ok((strategy(&mut campaign, &solved, verify, &stop)?, solved)),
        Some(Outcome::N) => Err(not_p(&solved)),
        None => {
            Ok((Strategy { shortfall: Some(solved.reason.clone()), ..Strategy::default() }, solved))
        }
    });
    progress.clear();
    let closed = campaign.close();
    let (Strategy { responses, families, shortfall, verified }, solved) = listed?;
    closed?;

    let line = ResponsesJson {
        position: position.generators(),
        outcome: outcome_name(solved.outcome),
        complete: shortfall.is_none(),
        verified,
        period: solved.period,
        reason: shortfall.as_ref().unwrap_or(&solved.reason),
        responses: &responses,
        families: &families,
    };
    if common.json { say_json(&line) } else { say(&table(&solved, &line)) }?;
    Ok(if line.complete && (line.verified || !verify) { Exit::Done } else { Exit::Unknown })
}

fn not_p(Answer { position, verified, reason, .. }: &Answer) -> Error {
    let trust = trust_name(*verified);
    Error::Input(format!("{position} is N ({trust}), so not every move has an answer: {reason}"))
}

fn run_recursively(position: &Position, arguments: &Arguments, common: &Common) -> Result<Exit> {
    let (format, out) = (arguments.output.format(common)?, arguments.output.destination(common)?);
    let stop = stop_on_signals()?.within(common.time);
    let (mut campaign, progress) = setup::for_questions(common, Settings::default())?;
    setup::tell_if_open_problem(&campaign, position);
    setup::remind_of_store(common, &progress);
    let made =
        questions::solve(&mut campaign, position, Question::default(), &stop).and_then(|solved| {
            match solved.outcome {
                Some(Outcome::P) => {}
                Some(Outcome::N) => return Err(not_p(&solved)),
                None => {
                    return Err(Error::TooLarge(format!(
                        "{position} is unknown: {}",
                        solved.reason
                    )));
                }
            }
            let mut strategy = whole_strategy(&mut campaign, position, &stop)?;
            arguments
                .verify
                .then(|| verify_strategy(&mut campaign, &mut strategy, &stop))
                .transpose()?;
            Ok(strategy)
        });
    progress.clear();
    let closed = campaign.close();
    let positions = match made {
        Err(Error::Stopped) => Err("stopped before the strategy was whole".into()),
        Err(Error::TooLarge(reason)) => Err(reason),
        made => Ok(made.and_then(|positions| closed.map(|()| positions))?),
    };
    let Ok(positions) =
        positions.inspect_err(|reason| warn(&format!("no strategy is printed: {reason}")))
    else {
        return Ok(Exit::Unknown);
    };
    let printed = PrintedStrategy { positions: &positions, is_verified: arguments.verify };
    out.write(|output| {
        if common.json { printed.write_json(output) } else { printed.write(format, output) }
            .at(out.name())
    })?;
    Ok(Exit::Done)
}

fn table(solved: &Answer, line: &ResponsesJson<'_>) -> String {
    let Answer { position, reason, .. } = solved;
    if solved.outcome.is_none() {
        return format!("{position} is unknown: {reason}");
    }
    let period = solved.period.map_or(String::new(), |period| format!(", with period {period}"));
    let mut lines =
        vec![format!("{position} is P{period} ({}): {reason}", trust_name(solved.verified))];
    let singles = line.responses.iter().map(|r| (r.first_move.to_string(), r.answer.to_string()));
    let families = line.families.iter().map(|family| (family.moves.clone(), family.rule.clone()));
    let rows: Vec<(String, String)> = singles.chain(families).collect();
    let width = rows.iter().map(|(moves, _)| moves.len()).fold("move".len(), usize::max);
    if !rows.is_empty() {
        lines.push(format!("{:width$}  answer ({})", "move", trust_name(line.verified)));
    } else if line.complete {
        lines.push("It has no move.".into());
    }
    lines.extend(rows.iter().map(|(moves, answer)| format!("{moves:width$}  {answer}")));
    if !line.complete {
        lines.push(format!("The other moves are left without an answer: {}", line.reason));
    }
    lines.join("\n")
}
