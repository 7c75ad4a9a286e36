//! `sylver games matrix`.

use super::left_unknown;
use crate::budget::Budget;
use crate::cli::common::{say, say_json};
use crate::cli::{Common, Exit};
use crate::error::{Error, Result};
use crate::games::matrix::{MatrixBoard, Move, Player};
use crate::input::{name_of, read_text};
use crate::stop::Stop;
use crate::units::show_size;
use std::path::PathBuf;

const HELP: &str = "\
Left picks an L and Right an R; that cell and all to its right become blank. Who cannot move loses.

Examples:
  sylver games matrix '*LRR*;RLLLL;RL*LL'
  sylver games matrix --file board.txt

Limits: 10,000 rows, 100,000 cells in a row and 10,000,000 cells in all.";

/// The memory allowed for each cell, since any cell may be a winning move that is listed and then printed.
const BYTES_PER_CELL: u64 = 64;

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Arguments {
    /// Rows of L, R and * (blank), with `;` between them or one to an argument
    #[arg(value_name = "BOARD", required_unless_present = "file", conflicts_with = "file")]
    rows: Vec<String>,
    /// Read the board from a file, one row a line; - is standard input
    #[arg(long, value_name = "FILE")]
    file: Option<PathBuf>,
}

#[derive(serde::Serialize)]
struct Solution {
    value: String,
    winner: &'static str,
    outcome: &'static str,
    left_winning_moves: Vec<Move>,
    right_winning_moves: Vec<Move>,
}

impl Solution {
    fn new(board: &MatrixBoard, memory: u64, stop: &Stop) -> Result<Self> {
        let needed = board.cells() as u64 * BYTES_PER_CELL;
        if needed > memory {
            return Err(Error::TooLarge(format!("it needs {} of memory", show_size(needed))));
        }
        let value = board.value();
        let (winner, outcome) = match value.winner() {
            Some(Player::Left) => ("Left", "L"),
            Some(Player::Right) => ("Right", "R"),
            None => ("second player", "P"),
        };
        Ok(Solution {
            value: value.to_string(),
            winner,
            outcome,
            left_winning_moves: board.winning_moves(Player::Left, stop)?,
            right_winning_moves: board.winning_moves(Player::Right, stop)?,
        })
    }
}

pub fn run(arguments: Arguments, common: &Common, budget: &Budget, stop: &Stop) -> Result<Exit> {
    let board: MatrixBoard = match &arguments.file {
        None => arguments.rows.join(";").parse()?,
        Some(path) => read_text(path)?
            .parse()
            .map_err(|error| Error::Input(format!("{}: {error}", name_of(path).display())))?,
    };
    let solution = match Solution::new(&board, budget.memory, stop) {
        Ok(solution) => solution,
        Err(error) => return left_unknown("the board's solution", error),
    };
    if common.json {
        say_json(&solution)?;
    } else {
        say(&format!("value: {}\nwinner: {}", solution.value, solution.winner))?;
        say(&format!("Left's winning moves: {}", show_moves(&solution.left_winning_moves)))?;
        say(&format!("Right's winning moves: {}", show_moves(&solution.right_winning_moves)))?;
    }
    Ok(Exit::Done)
}

fn show_moves(moves: &[Move]) -> String {
    let in_row = |moves: &[Move]| {
        let columns = crate::units::show_list(moves.iter().map(|cell| cell.column));
        format!("row {}, column{} {columns}", moves[0].row, if moves.len() > 1 { "s" } else { "" })
    };
    let rows: Vec<String> = moves.chunk_by(|a, b| a.row == b.row).map(in_row).collect();
    if rows.is_empty() { "none".into() } else { rows.join("; ") }
}
