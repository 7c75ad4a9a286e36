//! The commands that list what is known.

mod export;
mod responses;

use super::{Common, Exit};
use crate::error::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the store's verified P-positions, for a spreadsheet, GAP or LaTeX
    Export(export::Arguments),
    /// For a P-position, a winning answer to each move
    Responses(responses::Arguments),
}

pub fn run(command: Command, common: &Common) -> Result<Exit> {
    match command {
        Command::Export(arguments) => export::run(arguments, common),
        Command::Responses(arguments) => responses::run(arguments, common),
    }
}
