//! `sylver prove`.

use super::{Statement, describe};
use crate::campaign::Settings;
use crate::cli::common::{NamingOption, group_arguments, say, warn};
use crate::cli::feed::Feed;
use crate::cli::signals::stop_on_signals;
use crate::cli::{Common, Exit, setup};
use crate::error::{Error, Result};
use crate::output::Destination;
use crate::position::Position;
use crate::proof::MAX_LIST;
use crate::questions::prove::{Proof, Unproved, prove};
use crate::stop::Stop;
use crate::units::{show_count, show_size};
use rustc_hash::FxHashSet;
use serde_json::json;
use std::io::IsTerminal;
use std::path::PathBuf;

const HELP: &str = "\
Examples:
  sylver prove 16,26,88 --out 16-26-88.proof
  sylver prove 16,26,88 --out 16-26-88.recipe --recipe      under a kilobyte
  sylver prove 8,14 8,10,22 12 --out three.proof            one file, in which they share their work
  sylver prove --file table.csv --out table.recipe --recipe
  sylver verify 16-26-88.proof

It starts from the store in sylver-store if there is one, and keeps its work only in a store named \
by --store. If a position stays unknown, no file is written and the exit code is 3. --time is for \
all of them together. A file proves up to 65,536 positions.";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Arguments {
    /// Positions, such as 16,26,88. Bare numbers side by side are one position
    #[arg(value_name = "POS", required_unless_present = "file", allow_negative_numbers = true)]
    positions: Vec<String>,
    /// Read positions from a file, as `solve --file` does
    #[arg(long, value_name = "LIST")]
    file: Option<PathBuf>,
    #[command(flatten)]
    naming: NamingOption,
    /// The file to write. `-` is standard output
    #[arg(long, short, value_name = "PROOF")]
    out: PathBuf,
    /// Name the bulk data instead of holding it; `verify` computes it again, and then checks it
    #[arg(long)]
    recipe: bool,
}

pub fn run(arguments: Arguments, common: &Common) -> Result<Exit> {
    let stop = stop_on_signals()?.within(common.time);
    let out = Destination::of(&arguments.out, common.store_path())?;
    if out.is_standard_output() && std::io::stdout().is_terminal() {
        return Err(Error::Input("a proof is binary data; send it to a file or a pipe".into()));
    }
    let positions = match read(&arguments, &stop) {
        Err(Error::Stopped) => {
            warn("stopped before all the positions were read, and no file is written");
            return Ok(Exit::Unknown);
        }
        positions => positions?,
    };
    let (mut campaign, progress) = setup::for_questions(common, Settings::default())?;
    positions.iter().for_each(|position| setup::tell_if_open_problem(&campaign, position));
    setup::remind_of_store(common, &progress);
    let proof = prove(&mut campaign, &positions, &out, arguments.recipe, &stop);
    progress.clear();
    let closed = campaign.close();
    let (lines, exit) = match proof {
        Ok(Ok(proof)) => (tell_of_proof(&proof, &arguments, &out, common), Exit::Done),
        Ok(Err(unproved)) => (tell_of_unproved(unproved, common), Exit::Unknown),
        Err(error @ (Error::TooLarge(_) | Error::Disk(_) | Error::Stopped)) => {
            let unproved = positions.into_iter().map(|position| (position, error.to_string()));
            (tell_of_unproved(unproved.collect(), common), Exit::Unknown)
        }
        Err(error) => return Err(error),
    };
    closed?;
    for line in lines {
        if out.is_standard_output() { warn(&line) } else { say(&line)? }
    }
    Ok(exit)
}

/// Each position once. A bad row refuses them all, as the proof would not be that of the table.
fn read(arguments: &Arguments, stop: &Stop) -> Result<Vec<Position>> {
    let (mut positions, mut seen) = (vec![], FxHashSet::default());
    let mut add = |position: Position| {
        positions.extend(seen.insert(position.clone()).then_some(position));
        let most = || show_count(MAX_LIST.into());
        match positions.len() > MAX_LIST as usize {
            true => Err(Error::Input(format!("one file proves at most {} positions", most()))),
            false => Ok(()),
        }
    };
    let naming = arguments.naming.naming();
    group_arguments(&arguments.positions).iter().try_for_each(|text| add(naming.parse(text)?))?;
    if let Some(rows) =
        arguments.file.clone().map(|file| Feed::of_positions(file, naming)).transpose()?
    {
        while let Some(row) = rows.next(stop)? {
            add(row.position?)?;
        }
    }
    if positions.is_empty() {
        return Err(Error::Input(
            "the list holds no positions, so there is nothing to prove".into(),
        ));
    }
    Ok(positions)
}

fn tell_of_unproved(unproved: Unproved, common: &Common) -> Vec<String> {
    let line = |(position, reason): (Position, String)| match common.json {
        true => json!({
            "position": position.generators(),
            "outcome": "unknown",
            "winning_moves": [],
            "verified": false,
            "reason": reason,
        })
        .to_string(),
        false => format!("{position} is not proved, and no file is written: {reason}"),
    };
    unproved.into_iter().map(line).collect()
}

fn tell_of_proof(
    proof: &Proof,
    arguments: &Arguments,
    out: &Destination,
    common: &Common,
) -> Vec<String> {
    let statements = proof
        .goals
        .iter()
        .map(|(goal, answer)| Statement::of(goal, answer.period.map(u64::from), &answer.one_of));
    let file = arguments.out.display().to_string();
    if common.json {
        let line = |statement| {
            let mut line = json!(statement);
            line["verified"] = true.into();
            line["file"] = file.clone().into();
            line["bytes"] = proof.bytes.into();
            line["recipe"] = arguments.recipe.into();
            line.to_string()
        };
        return statements.map(line).collect();
    }
    let contents = if arguments.recipe { "a recipe".into() } else { describe(proof.totals) };
    let file = if out.is_standard_output() { "to standard output" } else { &file };
    let written = format!("Wrote {file}, {}: {contents}.", show_size(proof.bytes));
    statements.map(|statement| format!("{statement} (verified)")).chain([written]).collect()
}
