//! `sylver verify`.

use super::{ProvedStatement, RESUMED, describe};
use crate::campaign::{Observer, Settings};
use crate::cli::claims::ClaimTable;
use crate::cli::common::{NamingOption, say, say_json, warn};
use crate::cli::progress::Progress;
use crate::cli::signals::stop_on_signals;
use crate::cli::{Common, Exit, setup};
use crate::error::{Error, Result};
use crate::input::name_of;
use crate::proof::{Totals, totals_of};
use crate::questions::implied::Implied;
use crate::questions::prove::ProofRequest;
use crate::questions::recheck::{Opened, Recheck, RecheckVerdict};
use crate::questions::{self, Assertion};
use crate::stop::Stop;
use crate::store::tables::Journal;
use crate::store::{Depth, Store, StoreOptions, temporary_budget};
use crate::units::show_counted;
use crate::verify::lemmas;
use serde_json::json;
use std::path::{Path, PathBuf};

const HELP: &str = "\
Examples:
  sylver verify 16-26-88.proof      one proof file; no store is read
  sylver verify t.proof --claims t.csv   and that it proves each row of the table
  sylver verify                     all of sylver-store, afresh
  sylver verify --store run --time 1h

A check of the store or of a recipe that is stopped goes on from there the next time. Checking a \
store takes no mark away unless its piece fails. What is damaged or false is named and made again.

Exit codes: 0 all of it was checked and holds; 1 something is false or damaged; 2 it could not be \
read, or needs more --memory or disk; 3 the check was stopped.";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Arguments {
    /// A proof file, or `-` for standard input [default: the store]
    #[arg(value_name = "PROOF")]
    proof: Option<PathBuf>,
    /// Also confirm that the file proves each row of this list or table
    #[arg(long, value_name = "TABLE", requires = "proof")]
    claims: Option<PathBuf>,
    #[command(flatten)]
    naming: NamingOption,
}

pub fn run(arguments: Arguments, common: &Common) -> Result<Exit> {
    match &arguments.proof {
        Some(path) if path.is_dir() => Err(Error::Input(format!(
            "{0} is a directory; to check a store, run `sylver verify --store {0}`",
            path.display()
        ))),
        Some(path) => {
            let read = |table| read_claims(table, path, &arguments);
            proof(path, arguments.claims.as_deref().map(read).transpose()?, common)
        }
        None => store(common),
    }
}

fn read_claims(table: &Path, proof: &Path, arguments: &Arguments) -> Result<ClaimTable> {
    if [table, proof] == [Path::new("-"); 2] {
        return Err(Error::Input("the proof and --claims cannot both be standard input".into()));
    }
    let claims = ClaimTable::read(table, arguments.naming.naming(), &Stop::default())?;
    if claims.rows.is_empty() {
        let (name, omissions) = (name_of(table).display(), claims.omissions());
        return Err(Error::Input(format!("{name} holds no positions{omissions}")));
    }
    Ok(claims)
}

/// A sentence that names the rows which the file does not prove, or `None` if it proves them all.
fn unproved_rows(verdict: &RecheckVerdict, table: &ClaimTable) -> Option<String> {
    const MOST_NAMED: usize = 10;
    let proved = verdict.claims_by_position();
    let lacking = table.rows.iter().filter_map(|(line, ProofRequest { position, claim })| {
        let own = proved.get(position.generators()).map_or(&[][..], Vec::as_slice);
        if let Some(implied) = Implied::of(claim, None) {
            let is_proved = implied.is_proved_by(position, &verdict.implications)
                || Assertion::proved_by(Some(implied.conclusion), own).is_some();
            return (!is_proved).then(|| format!("{position} {implied} on line {line}"));
        }
        let assertion = Assertion::of(claim);
        Assertion::proved_by(assertion, own).is_none().then(|| match assertion {
            Some(assertion) => format!("{position} {assertion} on line {line}"),
            None => format!("{position} on line {line}"),
        })
    });
    let lacking = Vec::from_iter(lacking);
    let count = show_counted(lacking.len() as u64, "row");
    let more = if lacking.len() > MOST_NAMED { "; …" } else { "" };
    let named = lacking[..lacking.len().min(MOST_NAMED)].join("; ");
    (!lacking.is_empty())
        .then(|| format!("the file holds, but does not prove {count} of the table: {named}{more}"))
}

fn proof(path: &Path, claims: Option<ClaimTable>, common: &Common) -> Result<Exit> {
    let (budget, progress) = (common.budget()?, Progress::start(common));
    let verdict = Opened::of(path, budget.memory).and_then(|file| {
        // Checking a proof, unlike a recipe, leaves no work to save, so a signal may simply end the
        // process.
        let stop = if let Opened::Recipe(_) = file { stop_on_signals()? } else { Stop::default() };
        let (disk, stop) =
            (common.disk_budget().unwrap_or_else(temporary_budget), &stop.within(common.time));
        Recheck { budget, observer: progress.clone(), disk, destination: None, stop }.file(file)
    });
    progress.clear();
    match verdict {
        Ok(verdict) => {
            let exit = match claims.as_ref().and_then(|table| unproved_rows(&verdict, table)) {
                None => print_proof(&verdict, claims.as_ref(), common).map(|()| Exit::Done),
                Some(reason) => {
                    let line = json!({"verified": false, "reason": reason});
                    Ok(not_verified(Exit::VerificationFailed, line, &reason, common))
                }
            };
            verdict.clear_away();
            exit
        }
        Err(error) => {
            let (exit, reason) = failure(error);
            Ok(not_verified(exit, json!({"verified": false, "reason": reason}), &reason, common))
        }
    }
}

fn print_proof(
    verdict: &RecheckVerdict,
    table: Option<&ClaimTable>,
    common: &Common,
) -> Result<()> {
    #[derive(serde::Serialize)]
    struct ProofJson<'a> {
        /// The file's goal, if it has just one and that is an outcome. Its fields then stand at the top
        /// level.
        #[serde(flatten)]
        only_goal: Option<&'a ProvedStatement>,
        /// For any other file, `verified` says that all of it holds, and `proves` lists what it states.
        #[serde(skip_serializing_if = "Option::is_none")]
        verified: Option<bool>,
        #[serde(skip_serializing_if = "Option::is_none")]
        proves: Option<&'a [ProvedStatement]>,
        theorems: Vec<&'static str>,
        lemmas: &'a [&'a str],
        resumed: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        rows: Option<serde_json::Value>,
        #[serde(flatten)]
        totals: Totals,
    }
    let proves = ProvedStatement::all(&verdict.goals, &verdict.bounds, &verdict.implications);
    let RecheckVerdict { totals, theorems, is_resumed, engines, .. } = verdict;
    let lemmas = &Vec::from_iter(engines.iter().flat_map(|&engine| lemmas(engine)).copied());
    if common.json {
        let only_goal = proves.first().filter(|it| proves.len() == 1 && it.has_outcome());
        let proves = only_goal.is_none().then_some(&proves[..]);
        let verified = proves.map(|_| true);
        let theorems = theorems.iter().map(|theorem| theorem.name()).collect();
        let rows = table.map(|it| json!({"proved": it.rows.len(), "unknown": it.unknown_rows, "unchecked_columns": it.unchecked}));
        let (resumed, totals) = (*is_resumed, *totals);
        return say_json(&ProofJson {
            only_goal,
            verified,
            proves,
            theorems,
            lemmas,
            resumed,
            rows,
            totals,
        });
    }
    for statement in proves {
        let reason = statement.has_outcome().then(|| format!(": {}", statement.reason));
        say(&format!("{statement}{}", reason.unwrap_or_default()))?;
    }
    say(&format!("Checked {}.", describe(*totals)))?;
    is_resumed.then(|| say(RESUMED)).transpose()?;
    if let Some(table) = table {
        let rows = show_counted(table.rows.len() as u64, "row");
        say(&format!("It proves the table, which has {rows}{}.", table.omissions()))?;
    }
    let uses_none = theorems.is_empty() && lemmas.is_empty();
    say(if uses_none { "Theorems used: none." } else { "Theorems used:" })?;
    theorems
        .iter()
        .try_for_each(|used| say(&format!("  {}: {}", used.name(), used.statement())))?;
    if !lemmas.is_empty() {
        say(&format!("  The lemmas on blocks: {} (docs/mathematics.md)", lemmas.join(", ")))?;
    }
    Ok(())
}

fn store(common: &Common) -> Result<Exit> {
    let (path, stop) = (common.store_path(), stop_on_signals()?);
    if !Store::exists(path) {
        return Err(Error::Input(format!(
            "there is no store at {}; name a proof file, or another store with --store",
            path.display()
        )));
    }
    let store =
        Store::open_writer(path, &StoreOptions { stop: stop.clone(), ..common.store_options() })?;
    let stop = stop.within(common.time);
    store.scrub(Depth::AllPacks)?;
    // This can fail only by the stop, which the audit below meets and reports.
    let _ = store.tables().scrub(&stop);
    let mut faults: Vec<String> = store.take_damage().iter().map(Error::to_string).collect();
    let is_resumed = store.has_stopped_audit();
    let (mut campaign, progress) = setup::over(store, common, Settings::default())?;
    faults.iter().for_each(|fault| progress.warn(&format!("{fault}; what was lost is rebuilt")));
    if is_resumed {
        progress.announce("going on with the check that was stopped");
    }
    let audited = questions::audit(&mut campaign, &mut faults, &stop);
    let ending = audited.and(campaign.close());
    progress.clear();

    let totals = totals_of(campaign.store());
    let mut line = json!(totals);
    line["verified"] = (ending.is_ok() && faults.is_empty()).into();
    line["resumed"] = is_resumed.into();
    line["faults"] = faults.clone().into();
    let (exit, reason) = match (ending.map_err(failure), faults.first()) {
        (Ok(()), None) if common.json => return say_json(&line).map(|()| Exit::Done),
        (Ok(()), None) => {
            let sentence =
                format!("The store {} is verified: {}.", path.display(), describe(totals));
            say(&sentence)?;
            return is_resumed.then(|| say(RESUMED)).transpose().map(|_| Exit::Done);
        }
        (Ok(()), Some(fault)) => (
            Exit::VerificationFailed,
            format!("{fault}. The store is mended, and all that it now holds has been checked"),
        ),
        (Err((_, reason)), Some(fault)) => {
            (Exit::VerificationFailed, format!("{fault}. Mending it did not end: {reason}"))
        }
        (Err((Exit::Unknown, reason)), None) => {
            (Exit::Unknown, format!("{reason}; `sylver verify` goes on from here"))
        }
        (Err(failure), None) => failure,
    };
    line["reason"] = reason.clone().into();
    Ok(not_verified(exit, line, &reason, common))
}

fn failure(error: Error) -> (Exit, String) {
    match error {
        Error::Rejected(_) | Error::Damaged { .. } => (Exit::VerificationFailed, error.to_string()),
        Error::Stopped => (Exit::Unknown, "stopped before all was checked".into()),
        _ => (Exit::Error, error.to_string()),
    }
}

fn not_verified(exit: Exit, line: serde_json::Value, reason: &str, common: &Common) -> Exit {
    let verdict = match exit {
        Exit::VerificationFailed => "verification failed",
        Exit::Error => "error",
        _ => "not verified",
    };
    warn(&format!("{verdict}: {reason}"));
    if common.json {
        // A closed pipe ends other commands with 0, which here would pass for a verdict.
        let _ = say_json(&line);
    }
    exit
}
