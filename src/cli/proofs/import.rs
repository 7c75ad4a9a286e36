//! `sylver import`.

use super::{ProvedStatement, RESUMED, describe};
use crate::campaign::{Campaign, Observer, Settings};
use crate::cli::common::{say, say_json, warn};
use crate::cli::progress::Progress;
use crate::cli::signals::stop_on_signals;
use crate::cli::{Common, Exit};
use crate::error::{Error, Result};
use crate::proof::Totals;
use crate::questions;
use crate::questions::recheck::{Opened, Recheck, RecheckVerdict};
use crate::store::{Store, temporary_budget};
use serde_json::json;
use std::path::PathBuf;

const HELP: &str = "\
Examples:
  sylver import 16-26-88.proof
  sylver import ../laptop/sylver-store --store run

Everything is checked before anything is merged, whatever the other store calls verified. If any of \
it is false, nothing is merged and the exit code is 1. The other store is only read. The check of a \
recipe goes on after a stop.";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Arguments {
    /// Another store's directory, or a proof file
    #[arg(value_name = "STORE|PROOF")]
    source: PathBuf,
}

pub fn run(arguments: Arguments, common: &Common) -> Result<Exit> {
    match import(&arguments, common) {
        Err(Error::Stopped) => {
            warn(
                "stopped before all was imported; run the same command again. Only the check of a recipe goes on from where it was",
            );
            Ok(Exit::Unknown)
        }
        result => result.map(|()| Exit::Done),
    }
}

fn import(Arguments { source }: &Arguments, common: &Common) -> Result<()> {
    let (path, budget) = (common.store_path(), common.budget()?);
    if source.canonicalize().is_ok_and(|source| path.canonicalize().is_ok_and(|own| own == source))
    {
        return Err(Error::Input(format!(
            "{} is this store itself; name the store to merge it into with --store",
            source.display()
        )));
    }
    // An existing store is opened now, so that a lock on it is reported before the long check. A new store
    // is made only afterwards, so that a failed check leaves none.
    let options = common.store_options();
    let open = || Store::open_writer(path, &options);
    let store = Store::exists(path).then(open).transpose()?;
    let (file, progress) =
        ((!source.is_dir()).then(|| Opened::of(source, budget.memory)), Progress::start(common));
    let stop = stop_on_signals()?.within(common.time);
    let disk = store.as_ref().map(|it| it.disk().clone()).or(options.disk.clone());
    let recheck = Recheck {
        budget,
        observer: progress.clone(),
        disk: disk.unwrap_or_else(temporary_budget),
        destination: store.as_ref(),
        stop: &stop,
    };
    let verdict = match file {
        Some(file) => file.and_then(|file| recheck.file(file)),
        None => recheck.store(source),
    };
    progress.clear();
    let verdict = verdict.map_err(|error| match error {
        Error::Rejected(_) | Error::Damaged { .. } => {
            Error::Rejected(format!("nothing was imported from {}: {error}", source.display()))
        }
        error => error,
    })?;

    let store = store.map_or_else(open, Ok)?;
    let mut campaign = Campaign::new(store, budget, Settings::default(), progress.clone())?;
    progress.begin("merging", None);
    let added = questions::import(&mut campaign, &verdict, &stop);
    progress.clear();
    let closed = campaign.close();
    let added = closed.and(added)?;

    let printed = print(&verdict, added, common);
    verdict.clear_away();
    printed
}

fn print(verdict: &RecheckVerdict, added: Totals, common: &Common) -> Result<()> {
    let proves = ProvedStatement::all(&verdict.goals, &verdict.bounds, &verdict.implications);
    if common.json {
        let (claim, totals) = (proves.first().filter(|_| proves.len() == 1), verdict.totals);
        return say_json(&json!({
            "verified": true, "claim": claim, "proves": proves, "checked": totals, "added": added,
            "resumed": verdict.is_resumed,
        }));
    }
    proves.iter().try_for_each(|statement| say(&statement.to_string()))?;
    say(&format!("Checked {}.", describe(verdict.totals)))?;
    verdict.is_resumed.then(|| say(RESUMED)).transpose()?;
    say(&format!("Added {} to {}.", describe(added), common.store_path().display()))
}
