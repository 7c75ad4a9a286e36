//! The commands that check results and write proofs.

mod import;
mod prove;
mod statement;
mod verify;

use super::{Common, Exit};
use crate::error::Result;
use crate::proof::Totals;
use crate::units::show_counted;
use statement::ProvedStatement;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check the whole store afresh, or one proof file
    Verify(verify::Arguments),
    /// Decide positions, and write one self-contained proof file
    Prove(prove::Arguments),
    /// Check another store or a proof file, and merge it into this store
    Import(import::Arguments),
}

pub fn run(command: Command, common: &Common) -> Result<Exit> {
    match command {
        Command::Verify(arguments) => verify::run(arguments, common),
        Command::Prove(arguments) => prove::run(arguments, common),
        Command::Import(arguments) => import::run(arguments, common),
    }
}

/// The sentence added to a verdict that also rests on the checks of an earlier run.
const RESUMED: &str =
    "This went on from a check that was stopped, and rests on the part done then.";

fn describe(totals: Totals) -> String {
    format!(
        "{} ({}, {}), {} and {}",
        show_counted(totals.blocks, "block"),
        show_counted(totals.shapes, "shape"),
        show_counted(totals.segments, "segment"),
        show_counted(totals.finite_positions, "finite P-position"),
        show_counted(totals.claims, "claim"),
    )
}
