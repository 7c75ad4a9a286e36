//! `sylver census`.

use super::left_unknown;
use crate::budget::Budget;
use crate::cli::common::{say, say_row};
use crate::cli::{Common, Exit};
use crate::error::{Error, Result};
use crate::games::census::{Counts, Size, census};
use crate::stop::Stop;
use clap::{ArgGroup, ValueEnum, value_parser};

const HELP: &str = "\
Examples:
  sylver census --genus 25
  sylver census --frobenius 40 --format bfile --column p_positions > b-file.txt

Limits: genus 64, Frobenius number 127. Each row is printed once it is complete; at --time or \
--memory the list ends early, with exit code 3.";

#[derive(clap::Args)]
#[command(after_help = HELP, group = ArgGroup::new("size").required(true))]
pub struct Arguments {
    /// Count the positions with up to N gaps
    #[arg(long, value_name = "N", group = "size", allow_negative_numbers = true,
          value_parser = value_parser!(u32).range(0..=i64::from(Size::Genus.max())))]
    genus: Option<u32>,
    /// Count the positions whose largest gap is up to N
    #[arg(long, value_name = "N", group = "size", allow_negative_numbers = true,
          value_parser = value_parser!(u32).range(1..=i64::from(Size::Frobenius.max())))]
    frobenius: Option<u32>,
    /// How to print the counts [default: table]
    #[arg(long, ignore_case = true)]
    format: Option<CensusFormat>,
    /// The column that a b-file holds [default: positions]
    #[arg(long, ignore_case = true)]
    column: Option<CensusColumn>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum CensusFormat {
    /// Aligned columns
    Table,
    /// Tab-separated columns
    Tsv,
    /// One column, as an OEIS b-file
    Bfile,
}

#[derive(Clone, Copy, ValueEnum)]
enum CensusColumn {
    Positions,
    #[value(name = "p_positions", alias = "p-positions")]
    PPositions,
    Symmetric,
    Irreducible,
}

const COLUMN_NAMES: [&str; 4] = ["positions", "p_positions", "symmetric", "irreducible"];

fn columns(counts: Counts) -> [u64; 4] {
    [counts.positions, counts.p_positions, counts.symmetric, counts.irreducible]
}

pub fn run(arguments: Arguments, common: &Common, budget: &Budget, stop: &Stop) -> Result<Exit> {
    let Arguments { genus, frobenius, format, column } = arguments;
    let size = if genus.is_some() { Size::Genus } else { Size::Frobenius };
    let last = genus.or(frobenius).expect("clap requires one of them");
    if common.json && format.is_some() {
        return Err(Error::Input("give --json or --format, not both".into()));
    }
    if column.is_some() && format != Some(CensusFormat::Bfile) {
        return Err(Error::Input("--column needs --format bfile".into()));
    }
    let row = |first: String, cells: [String; 4]| match format {
        Some(CensusFormat::Tsv) => say_row(&[&first, &cells[0], &cells[1], &cells[2], &cells[3]]),
        _ => say(&format!("{first:>9}{}", cells.map(|cell| format!(" {cell:>13}")).concat())),
    };
    if !common.json && format != Some(CensusFormat::Bfile) {
        row(size.name().into(), COLUMN_NAMES.map(String::from))?;
    }
    let mut next = 1;
    let print = |n: u32, counts: Counts| {
        next = n + 1;
        let counts = columns(counts);
        if common.json {
            let fields =
                COLUMN_NAMES.iter().zip(counts).map(|(name, n)| format!(",\"{name}\":{n}"));
            say(&format!("{{\"{}\":{n}{}}}", size.name(), String::from_iter(fields)))
        } else if format == Some(CensusFormat::Bfile) {
            say(&format!("{n} {}", counts[column.unwrap_or(CensusColumn::Positions) as usize]))
        } else {
            row(n.to_string(), counts.map(|count| count.to_string()))
        }
    };
    match census(size, last, budget.memory, stop, print) {
        Ok(()) => Ok(Exit::Done),
        Err(error) => left_unknown(&format!("the row for {} {next}", size.name()), error),
    }
}
