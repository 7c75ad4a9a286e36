//! The commands that check results and write proofs.

mod import;
mod prove;
mod verify;

use super::{Common, Exit};
use crate::error::Result;
use crate::format::claim::Claim;
use crate::proof::Totals;
use crate::questions::recheck::ProvedGoal;
use crate::units::{show_counted, show_winners};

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

/// A claim as the JSON of `solve` has it.
#[derive(serde::Serialize)]
struct Statement<'a> {
    position: &'a [u32],
    outcome: &'static str,
    winning_moves: Vec<u32>,
    #[serde(skip_serializing_if = "<[u32]>::is_empty")]
    one_of: &'a [u32],
    #[serde(skip_serializing_if = "Option::is_none")]
    period: Option<u64>,
}

impl<'a> Statement<'a> {
    fn of_goal(ProvedGoal { claim, period, one_of }: &'a ProvedGoal) -> Self {
        let Claim { position, step } = claim;
        let outcome = if step.proves_p() { "P" } else { "N" };
        let winning_moves = Vec::from_iter(step.winning_move());
        Statement { position, outcome, winning_moves, one_of, period: *period }
    }
}

impl std::fmt::Display for Statement<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let numbers: Vec<String> = self.position.iter().map(u32::to_string).collect();
        write!(formatter, "{{{}}} is {}", numbers.join(","), self.outcome)?;
        formatter.write_str(&show_winners(&self.winning_moves, self.one_of))?;
        self.period.iter().try_for_each(|period| write!(formatter, ", with period {period}"))
    }
}

/// Stands in a verdict that rests on the checks of an earlier run too.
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
