//! `sylver prove`.

use super::{ProvedStatement, describe};
use crate::campaign::Settings;
use crate::cli::claims::{ClaimTable, Omissions};
use crate::cli::common::{AnswerOption, NamingOption, group_arguments, say, warn};
use crate::cli::signals::stop_on_signals;
use crate::cli::{Common, Exit, setup};
use crate::error::{Error, Result};
use crate::output::Destination;
use crate::proof::MAX_LIST;
use crate::questions::Assertion;
use crate::questions::implied::Implied;
use crate::questions::prove::{Manner, Proof, ProofRequest, Unproved, prove};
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
  sylver prove 27 --conditional --out 27.proof             if two positions have no coprime winner
  sylver prove 12,15,21 --bound --max-answer 1000 --out bound.proof
  sylver verify 16-26-88.proof

It starts from the store in sylver-store if there is one, and keeps its work only in a store named \
by --store. No file is written if a row is refuted, with exit code 1, or if a position stays \
unknown, with exit code 3. Rows that are marked unknown are left out. --time is for all of them together. A file proves up to 65,536 positions.";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Arguments {
    /// Positions, such as 16,26,88. Bare numbers side by side are one position
    #[arg(value_name = "POS", required_unless_present = "file", allow_negative_numbers = true)]
    positions: Vec<String>,
    /// Prove each row of a list or table, with the outcome and the moves that it claims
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
    #[command(flatten)]
    answers: AnswerOption,
    /// Of a position that stays unknown, prove that no coprime move up to --max-answer wins in it
    #[arg(long, requires = "max_answer")]
    bound: bool,
    /// Of a position that stays unknown, prove its conditional result as an implication. With
    /// --max-answer, also prove that its assumptions hold that far
    #[arg(long)]
    conditional: bool,
}

pub fn run(arguments: Arguments, common: &Common) -> Result<Exit> {
    let stop = stop_on_signals()?.within(common.time);
    let out = Destination::of(&arguments.out, common.store_path())?;
    if out.is_standard_output() && std::io::stdout().is_terminal() {
        return Err(Error::Input("a proof is binary data; send it to a file or a pipe".into()));
    }
    let (requests, omissions) = match read(&arguments, &stop) {
        Err(Error::Stopped) => {
            warn("stopped before all the positions were read, and no file is written");
            return Ok(Exit::Unknown);
        }
        read => read?,
    };
    let (mut campaign, progress) = setup::for_questions(common, Settings::default())?;
    for ProofRequest { position, .. } in requests.iter().filter(|it| it.claim.moves.is_empty()) {
        setup::tell_if_open_problem(&campaign, position);
    }
    setup::remind_of_store(common, &progress);
    let manner = Manner {
        is_recipe: arguments.recipe,
        max_answer: arguments.answers.max_answer,
        takes_bound: arguments.bound,
        takes_conditional: arguments.conditional,
    };
    let proof = prove(&mut campaign, &requests, &out, manner, &stop);
    progress.clear();
    let closed = campaign.close();
    let (lines, exit) = match proof {
        Ok(Ok(proof)) => (tell_of_proof(&proof, &arguments, &out, common), Exit::Done),
        Ok(Err(unproved)) => tell_of_unproved(unproved, common),
        Err(error @ (Error::TooLarge(_) | Error::Disk(_) | Error::Stopped)) => {
            let unproved = requests.iter().map(|it| Unproved::unknown(&it.position, &error));
            tell_of_unproved(unproved.collect(), common)
        }
        Err(error) => return Err(error),
    };
    closed?;
    for line in lines {
        if out.is_standard_output() { warn(&line) } else { say(&line)? }
    }
    if !omissions.0.is_empty() && !common.quiet {
        warn(&format!("note: {}", omissions.0.join("; ")));
    }
    Ok(exit)
}

/// The requests of the arguments and the file, and words on what the file has beside them.
fn read(arguments: &Arguments, stop: &Stop) -> Result<(Vec<ProofRequest>, Omissions)> {
    let (naming, mut requests) = (arguments.naming.naming(), vec![]);
    for text in group_arguments(&arguments.positions) {
        requests.push(ProofRequest { position: naming.parse(&text)?, claim: Default::default() });
    }
    let table = arguments.file.as_deref().map(|file| ClaimTable::read(file, naming, stop));
    let table = table.transpose()?.unwrap_or_default();
    let omissions = table.omissions();
    requests.extend(table.rows.into_iter().map(|(_, request)| request));

    let mut seen = FxHashSet::default();
    requests.retain(|ProofRequest { position, claim }| {
        let implied = Implied::of(claim, None).map(|it| it.to_string());
        seen.insert((position.clone(), Assertion::of(claim).map(|it| it.to_string()).or(implied)))
    });
    let goals: usize = requests.iter().map(|request| request.claim.moves.len().max(1)).sum();
    if goals > MAX_LIST as usize {
        let most = show_count(MAX_LIST.into());
        return Err(Error::Input(format!("one file proves at most {most} positions or moves")));
    }
    if goals == 0 {
        return Err(Error::Input(format!(
            "the list holds no positions, so there is nothing to prove{omissions}"
        )));
    }
    Ok((requests, omissions))
}

fn tell_of_unproved(unproved: Vec<Unproved>, common: &Common) -> (Vec<String>, Exit) {
    let is_refuted = unproved.iter().any(|it| it.refuted.is_some());
    let line = |Unproved { position, refuted, reason }| match (common.json, refuted) {
        (true, refuted) => json!({
            "position": position.generators(),
            "outcome": "unknown",
            "winning_moves": [],
            "verified": false,
            "refuted": refuted.is_some(),
            "reason": reason,
        })
        .to_string(),
        (false, Some(claim)) => {
            format!("{position} {claim} is refuted, and no file is written: {reason}")
        }
        (false, None) => format!("{position} is not proved, and no file is written: {reason}"),
    };
    let exit = if is_refuted { Exit::VerificationFailed } else { Exit::Unknown };
    (unproved.into_iter().map(line).collect(), exit)
}

fn tell_of_proof(
    proof: &Proof,
    arguments: &Arguments,
    out: &Destination,
    common: &Common,
) -> Vec<String> {
    let statements = ProvedStatement::all(&proof.goals, &proof.bounds, &proof.implications);
    let file = arguments.out.display().to_string();
    if common.json {
        let line = |statement| {
            let mut line = json!(statement);
            line["file"] = file.clone().into();
            line["bytes"] = proof.bytes.into();
            line["recipe"] = arguments.recipe.into();
            line.to_string()
        };
        return statements.iter().map(line).collect();
    }
    let contents = if arguments.recipe { "a recipe".into() } else { describe(proof.totals) };
    let file = if out.is_standard_output() { "to standard output" } else { &file };
    let written = format!("Wrote {file}, {}: {contents}.", show_size(proof.bytes));
    statements.iter().map(ToString::to_string).chain([written]).collect()
}
