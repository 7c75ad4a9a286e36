//! Nim-values, the census, play and the companion games.

mod census;
mod matrix;
mod nim;
mod nim_value;
mod play;

use super::{Common, Exit};
use crate::error::{Error, Result};
use crate::stop::Stop;

const GAMES_HELP: &str =
    "Example:\n  sylver games nim --help      the rules of that game, with examples";

#[derive(clap::Subcommand)]
pub enum Command {
    /// The Sprague-Grundy value of a position, or of a sum of positions
    NimValue(nim_value::Arguments),
    /// Count all finite positions, and the P-positions, by genus or Frobenius number
    Census(census::Arguments),
    /// Play against the engine in the terminal
    Play(play::Arguments),
    /// Solve two companion games: mixed-radix Nim and the L/R matrix game
    #[command(subcommand, after_help = GAMES_HELP)]
    Games(Game),
}

#[derive(clap::Subcommand)]
pub enum Game {
    /// Mixed-radix Nim: nim-values, winning moves, and the games that share them
    Nim(nim::Arguments),
    /// The L/R matrix game: its exact value, the winner and the winning moves
    Matrix(matrix::Arguments),
}

pub fn run(command: Command, common: &Common) -> Result<Exit> {
    let budget = common.budget()?;
    // Apart from play, these commands have nothing to wind up, so a signal may simply end them.
    let stop = Stop::default().within(common.time);
    match command {
        Command::Play(arguments) => play::run(arguments, common),
        Command::NimValue(arguments) => nim_value::run(arguments, common, &budget, &stop),
        Command::Census(arguments) => {
            budget.thread_pool()?.install(|| census::run(arguments, common, &budget, &stop))
        }
        Command::Games(game) => budget.thread_pool()?.install(|| match game {
            Game::Nim(arguments) => nim::run(arguments, common, &stop),
            Game::Matrix(arguments) => matrix::run(arguments, common, &budget, &stop),
        }),
    }
}

/// Why a result is unknown, if `error` is a limit. Any other error is passed on.
fn limit_reached(error: Error) -> Result<String> {
    match error {
        Error::Stopped => Ok("the time ran out".into()),
        Error::TooLarge(reason) => Ok(reason),
        error => Err(error),
    }
}

/// Ends a command that `error` kept from finding `what`.
fn left_unknown(what: &str, error: Error) -> Result<Exit> {
    super::common::warn(&format!("{what} is unknown: {}", limit_reached(error)?));
    Ok(Exit::Unknown)
}
