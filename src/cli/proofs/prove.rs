//! `sylver prove`.

use super::{Statement, describe};
use crate::campaign::{self, Campaign, Question, Settings};
use crate::cli::common::{one_position, say, say_json, stop_on_signals};
use crate::cli::output::OutputFile;
use crate::cli::{Common, Exit, setup};
use crate::error::{Error, Result};
use crate::format::claim::{Claim, Step};
use crate::position::Position;
use crate::proof::{Heading, Piece, ProofWriter, Selection, Totals};
use crate::stop::Stop;
use crate::units::show_size;
use serde_json::json;
use std::path::PathBuf;

const HELP: &str = "\
Examples:
  sylver prove 16,26,88 --out 16-26-88.proof
  sylver prove 16,26,88 --out 16-26-88.recipe --recipe      under a kilobyte
  sylver verify 16-26-88.proof

It starts from the store in sylver-store if there is one, and keeps its work only in a store named \
by --store. If the position stays unknown, no file is written and the exit code is 3.";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Arguments {
    /// The position, such as 16,26,88
    #[arg(value_name = "POS", required = true, allow_negative_numbers = true)]
    position: Vec<String>,
    /// The file to write
    #[arg(long, short, value_name = "PROOF")]
    out: PathBuf,
    /// Name the bulk data instead of holding it; `verify` computes it again, and then checks it
    #[arg(long)]
    recipe: bool,
}

struct Proof {
    goal: Claim,
    period: Option<u32>,
    totals: Totals,
    bytes: u64,
}

pub fn run(arguments: Arguments, common: &Common) -> Result<Exit> {
    let position = one_position(&arguments.position)?;
    let stop = stop_on_signals()?.within(common.time);
    // A file that cannot be written should be heard of before the work, not after it.
    OutputFile::create(&arguments.out)?;
    let (mut campaign, progress) = setup::for_questions(common, Settings::default(), true)?;
    setup::tell_if_open_problem(&campaign, &position);
    setup::remind_of_store(common, &progress);
    let memory = common.budget()?.memory;
    let proof =
        campaign.recovering(|campaign| prove(campaign, &position, &arguments, memory, &stop));
    progress.clear();
    let closed = campaign.close();
    let reason = match proof {
        Ok(Ok(proof)) => return closed.and_then(|()| print(&proof, &arguments, common)),
        Ok(Err(reason)) | Err(Error::TooLarge(reason)) => reason,
        Err(error @ Error::Stopped) => error.to_string(),
        Err(error) => return Err(error),
    };
    closed?;
    if common.json {
        say_json(&json!({
            "position": position.generators(),
            "outcome": "unknown",
            "winning_moves": [],
            "verified": false,
            "reason": reason,
        }))?;
    } else {
        say(&format!("{position} is not proved, and no file is written: {reason}"))?;
    }
    Ok(Exit::Unknown)
}

/// The proof that was written, or what is missing for one.
fn prove(
    campaign: &mut Campaign,
    position: &Position,
    arguments: &Arguments,
    memory: u64,
    stop: &Stop,
) -> Result<Result<Proof, String>> {
    // After a loss, a block may be held without the blocks that it rests on.
    campaign::mend(campaign, stop)?;
    let answer =
        campaign::solve(campaign, position, Question { all_moves: false, verify: true }, stop)?;
    let steps = Vec::from_iter(campaign.store().catalogue().steps(position.generators()));
    let verified = steps.into_iter().filter_map(|(step, is_verified)| is_verified.then_some(step));
    let least_move = |step: &Step| if let Step::Move(n) = step { *n } else { u32::MAX };
    let Some(step) = verified.min_by_key(least_move) else { return Ok(Err(answer.reason)) };
    let goal = Claim { position: position.generators().to_vec(), step };

    // The engines are done, and their memory is needed.
    campaign.forget();
    campaign.observer().begin("writing the proof", None);
    let Selection { claims, recipe } = Selection::of(campaign.store(), &goal, memory / 2, stop)?;
    let heading = Heading { goal, recipe: arguments.recipe.then(|| recipe.clone()) };
    let mut writer =
        ProofWriter::new(OutputFile::create(&arguments.out)?, &arguments.out, &heading)?;
    let mut totals = Totals { claims: 1, ..Totals::default() };
    let mut write = |piece: Piece| {
        stop.check()?;
        totals.count(&piece);
        writer.write(&piece)
    };
    if !arguments.recipe {
        let batches = campaign.store().catalogue().verified_batches();
        recipe.for_each(campaign.store(), batches, memory / 2, stop, &mut write)?;
    }
    claims.into_iter().map(Piece::Claim).try_for_each(write)?;
    let bytes = writer.finish()?.keep()?;
    Ok(Ok(Proof { goal: heading.goal, period: answer.period, totals, bytes }))
}

fn print(proof: &Proof, arguments: &Arguments, common: &Common) -> Result<Exit> {
    let statement = Statement::of(&proof.goal, proof.period.map(u64::from));
    let file = arguments.out.display().to_string();
    if common.json {
        let mut line = json!(statement);
        line["verified"] = true.into();
        line["file"] = file.into();
        line["bytes"] = proof.bytes.into();
        line["recipe"] = arguments.recipe.into();
        say_json(&line)?;
    } else {
        let contents = if arguments.recipe { "a recipe".into() } else { describe(proof.totals) };
        let size = show_size(proof.bytes);
        say(&format!("{statement} (verified)\nWrote {file}, {size}: {contents}."))?;
    }
    Ok(Exit::Done)
}
