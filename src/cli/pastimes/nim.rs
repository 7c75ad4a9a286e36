//! `sylver games nim`.

use super::left_unknown;
use crate::cli::common::{say, say_json};
use crate::cli::{Common, Exit};
use crate::error::{Error, Result};
use crate::games::nim::{self, Base, NimBoard};
use crate::input::{name_of, read_text};
use crate::stop::Stop;
use crate::units::{show_count, show_list};
use clap::value_parser;
use serde_json::json;
use std::path::{Path, PathBuf};

const HELP: &str = "\
The nim-value is σ, the sum of the heaps digit by digit without carry. A move is written as what \
it takes from each heap. Winning moves are those of the game C_ord.

Examples:
  sylver games nim --base 3,2,5 16 27
  sylver games nim --base 3 --move 2,10
  sylver games nim --base 3 8 8 --check moves.txt
  sylver games nim --base 3 4 4 --minimal

Limits: 64 heaps of up to 10^15, and radices up to 1,000. A board has up to 1,048,576 positions \
for --check, with up to 100,000 moves, and 1,024 positions for --minimal.";

const MAX_MOVES: usize = 100_000;

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Arguments {
    /// The heap sizes; with --check or --minimal, the largest position of the board
    #[arg(required_unless_present = "taken", allow_negative_numbers = true)]
    heaps: Vec<String>,
    /// The radices, least significant first; the last repeats
    #[arg(long, value_name = "RADICES", default_value = "2")]
    base: String,
    /// Test whether this move is in C_ord and in C_max
    #[arg(long = "move", value_name = "MOVE", group = "question")]
    taken: Option<String>,
    /// Test whether the moves in this file, one a line, give nim-value σ all over the board
    #[arg(long, value_name = "FILE", group = "question")]
    check: Option<PathBuf>,
    /// Find the minimal sets of moves that give nim-value σ all over the board
    #[arg(long, group = "question")]
    minimal: bool,
    /// With --minimal, use only moves in C_max, which are safe on every larger board too
    #[arg(long, requires = "minimal")]
    within_c_max: bool,
    /// List at most this many winning moves or minimal games, up to 1000
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = value_parser!(u16).range(1..=1000))]
    limit: u16,
}

pub fn run(arguments: Arguments, common: &Common, stop: &Stop) -> Result<Exit> {
    let base: Base = arguments.base.parse()?;
    let heaps = || nim::parse_heaps(&arguments.heaps.join(" "));
    let limit = arguments.limit.into();
    if let Some(taken) = &arguments.taken {
        let count = (!arguments.heaps.is_empty()).then(heaps).transpose()?.map(|heaps| heaps.len());
        test_move(&base, &nim::parse_move(taken, count)?, common)
    } else if let Some(path) = &arguments.check {
        check(&base, &heaps()?, path, common, stop)
    } else if arguments.minimal {
        minimal(&base, &heaps()?, arguments.within_c_max, limit, common, stop)
    } else {
        solve(&base, &heaps()?, limit, common)
    }
}

fn show(heaps: &[u64]) -> String {
    format!("({})", show_list(heaps).replace(' ', ""))
}

fn show_all(moves: &[impl AsRef<[u64]>]) -> String {
    if moves.is_empty() { "none".into() } else { show_list(moves.iter().map(|c| show(c.as_ref()))) }
}

fn solve(base: &Base, heaps: &[u64], limit: usize, common: &Common) -> Result<Exit> {
    let value = base.sigma(heaps);
    let outcome = if value == 0 { "P" } else { "N" };
    let nim::WinningMoves { moves, is_complete: complete } = nim::winning_moves(base, heaps, limit);
    if common.json {
        say_json(&json!({
            "base": base.radices(), "heaps": heaps, "nim_value": value, "outcome": outcome,
            "winning_moves": moves, "complete": complete,
        }))?;
    } else {
        say(&format!("{} has nim-value {value}: {outcome}", show(heaps)))?;
        let more = if complete { "" } else { ", and more than --limit allows" };
        say(&format!("winning moves, as taken from each heap: {}{more}", show_all(&moves)))?;
    }
    Ok(Exit::Done)
}

fn test_move(base: &Base, taken: &[u64], common: &Common) -> Result<Exit> {
    let (in_ord, in_max) = (base.is_in_c_ord(taken), base.is_in_c_max(taken)?);
    if common.json {
        say_json(&json!({
            "base": base.radices(), "move": taken, "in_c_ord": in_ord, "in_c_max": in_max,
        }))?;
    } else {
        let verdict = match (in_ord, in_max) {
            (true, _) => "in C_ord, and so in C_max",
            (false, true) => "in C_max, but not in C_ord",
            (false, false) => "forbidden: in neither C_ord nor C_max",
        };
        say(&format!("{} is {verdict}", show(taken)))?;
    }
    Ok(Exit::Done)
}

fn read_moves(path: &Path, heaps: usize) -> Result<Vec<Vec<u64>>> {
    let text = read_text(path)?;
    let lines = text.lines().zip(1..).filter_map(|(line, n)| Some((nim::content(line)?, n)));
    let mut lines = lines.peekable();
    // A header names the columns. A line with a number of its own is a move, good or bad.
    let is_name = |word: &str| word.trim_matches(['"', ' ']).starts_with(char::is_alphabetic);
    lines.next_if(|(line, _)| line.split([',', ';', '\t']).all(is_name));
    let parse = |(count, (line, number)): (usize, (&str, usize))| {
        let taken = match count {
            MAX_MOVES => {
                Err(Error::Input(format!("the limit is {} moves", show_count(count as u64))))
            }
            _ => nim::parse_move(line, Some(heaps)),
        };
        let name = name_of(path).display();
        taken.map_err(|error| Error::Input(format!("{name}, line {number}: {error}")))
    };
    lines.enumerate().map(parse).collect()
}

fn check(base: &Base, corner: &[u64], path: &Path, common: &Common, stop: &Stop) -> Result<Exit> {
    let board = NimBoard::new(base, corner)?;
    let counterexample = match board.check(&read_moves(path, corner.len())?, stop) {
        Ok(counterexample) => counterexample,
        Err(error) => return left_unknown("the game's Sprague-Grundy function", error),
    };
    if common.json {
        say_json(&json!({
            "base": base.radices(), "board": corner, "has_sigma": counterexample.is_none(),
            "counterexample": counterexample,
        }))?;
    } else if let Some(found) = counterexample {
        let (heaps, value, sigma) = (show(&found.heaps), found.nim_value, found.sigma);
        say(&format!("no: {heaps} has nim-value {value}, but σ is {sigma}"))?;
    } else {
        say(&format!("yes: the nim-value is σ at every position up to {}", show(corner)))?;
    }
    Ok(Exit::Done)
}

fn minimal(
    base: &Base,
    corner: &[u64],
    within_c_max: bool,
    limit: usize,
    common: &Common,
    stop: &Stop,
) -> Result<Exit> {
    let board = NimBoard::new(base, corner)?;
    let games = nim::minimal_games(&board, within_c_max.then_some(base), limit, stop)?;
    let count = games.further().len();
    if common.json {
        #[derive(serde::Serialize)]
        struct MinimalGamesJson<'a> {
            base: &'a [u64],
            board: &'a [u64],
            count: usize,
            complete: bool,
            forced_moves: &'a [Vec<u64>],
            further_moves: Vec<Vec<&'a [u64]>>,
        }
        say_json(&MinimalGamesJson {
            base: base.radices(),
            board: corner,
            count,
            complete: games.complete,
            forced_moves: &games.forced,
            further_moves: games.further().collect(),
        })?;
    } else {
        let bound = if games.complete { "" } else { "at least " };
        say(&format!("minimal games on the board up to {}: {bound}{count}", show(corner)))?;
        say(&format!("moves in every game: {}", show_all(&games.forced)))?;
        for (further, number) in games.further().zip(1..).filter(|game| !game.0.is_empty()) {
            say(&format!("game {number} adds: {}", show_all(&further)))?;
        }
    }
    if !games.complete && count < limit {
        return left_unknown("the rest of the list", Error::Stopped);
    }
    Ok(Exit::Done)
}
