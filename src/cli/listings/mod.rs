//! The commands that list what is known.

mod export;
mod grid_options;
mod responses;
mod strategy;
mod table;

use super::{Common, Exit};
use crate::error::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the store's verified P-positions, for a spreadsheet, GAP or LaTeX
    Export(export::Arguments),
    /// For a P-position, a winning answer to each move, or a whole strategy
    Responses(responses::Arguments),
    /// Write a table for a paper: the replies to openings, all pairs, or a family of positions
    Table(table::Arguments),
}

pub fn run(command: Command, common: &Common) -> Result<Exit> {
    match command {
        Command::Export(arguments) => export::run(arguments, common),
        Command::Responses(arguments) => responses::run(arguments, common),
        Command::Table(arguments) => table::run(arguments, common),
    }
}
