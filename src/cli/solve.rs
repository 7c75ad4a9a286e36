//! `sylver solve`.

use super::common::{group_arguments, say, say_json, stop_on_signals, warn};
use super::{Common, Exit, setup};
use crate::campaign::status::{outcome_name, trust_name};
use crate::campaign::{self, Answer, Question, Settings};
use crate::error::{Error, Result};
use crate::input::{name_of, read_positions};
use crate::position::Position;
use crate::units::show_list;
use std::path::PathBuf;

const HELP: &str = "\
Examples:
  sylver solve 16,26                     the outcome and a winning move
  sylver solve 9,10,12 --all-moves       every winning move
  sylver solve 8,10,22 6,9 --verify      two positions, checked before they are answered
  sylver solve --file list.csv --time 1m --json

Put braces in quotes, or the shell may take them apart.

Limits: a position has up to 1,000 numbers, each from 2 to 2,000,000,000. A file has up to 64 MiB, \
2,000,000 rows and 64 KiB a line. --time applies to each position.

It starts from the store in sylver-store if there is one, and keeps its work only in a store named \
by --store.";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Arguments {
    /// Positions, such as 16,26 or "{16, 26}". Bare numbers side by side are one position
    #[arg(value_name = "POS", required_unless_present = "file", allow_negative_numbers = true)]
    positions: Vec<String>,
    /// Read positions from a file: one a line, or a table with a column `position`. `-` is
    /// standard input
    #[arg(long, value_name = "FILE")]
    file: Option<PathBuf>,
    /// List every winning move that can be found
    #[arg(long)]
    all_moves: bool,
    /// Have the checker accept each result before it is printed
    #[arg(long)]
    verify: bool,
    /// Which engines may be used
    #[arg(long, value_enum, default_value_t = Engine::Auto)]
    engine: Engine,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Engine {
    /// Whichever is cheapest
    Auto,
    /// Finite search alone, with no tablebase look-ups
    Finite,
}

#[derive(serde::Serialize)]
struct Line<'a> {
    position: &'a [u32],
    outcome: &'static str,
    winning_moves: &'a [u32],
    complete: bool,
    verified: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    period: Option<u32>,
    reason: &'a str,
}

pub fn run(arguments: Arguments, common: &Common) -> Result<Exit> {
    let (positions, has_bad_lines) = read(&arguments)?;
    let settings =
        Settings { use_tablebase: arguments.engine == Engine::Auto, ..Settings::default() };
    let question = Question { all_moves: arguments.all_moves, verify: arguments.verify };
    let stop = stop_on_signals()?;
    let (mut campaign, progress) = setup::for_questions(common, settings, question.verify)?;
    setup::remind_of_store(common, &progress);
    let mut any_is_unknown = false;
    let mut waiting = positions.len();
    // After a signal the position in hand is still reported, as unknown.
    let mut wanted = positions.iter().enumerate().take_while(|&(n, _)| n == 0 || !stop.signalled());
    let answered = wanted.try_for_each(|(_, position)| {
        waiting -= 1;
        setup::tell_if_open_problem(&campaign, position);
        let answer = campaign::solve(&mut campaign, position, question, &stop.within(common.time));
        progress.clear();
        let answer = answer?;
        any_is_unknown |= !answer.settles(question);
        if common.json { say_json(&line(&answer)) } else { say(&sentence(&answer)) }
    });
    let closed = campaign.close();
    answered.and(closed)?;
    if waiting > 0 {
        warn(&format!("stopped by a signal, with {waiting} more positions not tried"));
    }
    Ok(match (has_bad_lines, any_is_unknown || waiting > 0) {
        (true, _) => Exit::Error,
        (false, true) => Exit::Unknown,
        (false, false) => Exit::Done,
    })
}

/// The positions, and whether a line of the file was reported as bad.
fn read(arguments: &Arguments) -> Result<(Vec<Position>, bool)> {
    let texts = group_arguments(&arguments.positions);
    let mut positions = texts.iter().map(|text| text.parse()).collect::<Result<Vec<_>>>()?;
    let Some(path) = &arguments.file else { return Ok((positions, false)) };
    let (rows, name) = (read_positions(path)?, name_of(path).display());
    if rows.is_empty() {
        warn(&format!("warning: {name} holds no positions"));
    }
    let mut has_bad_lines = false;
    for (number, row) in rows {
        let report = |error: &Error| warn(&format!("error: {name}, line {number}: {error}"));
        has_bad_lines |= row.is_err();
        positions.extend(row.inspect_err(report).ok());
    }
    Ok((positions, has_bad_lines))
}

fn line(answer: &Answer) -> Line<'_> {
    Line {
        position: answer.position.generators(),
        outcome: outcome_name(answer.outcome),
        winning_moves: &answer.winning_moves,
        complete: answer.complete,
        verified: answer.verified,
        period: answer.period,
        reason: &answer.reason,
    }
}

fn sentence(answer: &Answer) -> String {
    let Answer { position, outcome, winning_moves, reason, .. } = answer;
    if outcome.is_none() {
        return format!("{position} is unknown: {reason}");
    }
    let moves = match &winning_moves[..] {
        [] => String::new(),
        moves => format!(" by {}", show_list(moves)),
    };
    let period = answer.period.map_or(String::new(), |period| format!(", with period {period}"));
    let trust = trust_name(answer.verified);
    format!("{position} is {}{moves}{period} ({trust}): {reason}", outcome_name(*outcome))
}
