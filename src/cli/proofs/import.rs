//! `sylver import`.

use super::{Statement, describe};
use crate::campaign::recheck::Check;
use crate::campaign::{self, Campaign, Observer, Settings};
use crate::cli::common::{say, say_json, warn};
use crate::cli::progress::Progress;
use crate::cli::signals::stop_on_signals;
use crate::cli::{Common, Exit};
use crate::disk::DiskBudget;
use crate::error::{Error, Result};
use crate::store::Store;
use serde_json::json;
use std::path::PathBuf;

const HELP: &str = "\
Examples:
  sylver import 16-26-88.proof
  sylver import ../laptop/sylver-store --store run

Everything is checked before anything is merged, whatever the other store calls verified. If any of \
it is false, nothing is merged and the exit code is 1. The other store is only read.";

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
            warn("stopped before all was imported; the same command again completes it");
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
    // A locked store should be heard of before the check, and a failed check should make no store.
    let open = || Store::open_writer(path, &common.store_options());
    let store = Store::exists(path).then(open).transpose()?;
    let directory = store.as_ref().map_or_else(tempfile::env::temp_dir, Store::spill_directory);
    let (stop, progress) = (stop_on_signals()?.within(common.time), Progress::start(common));
    let check = Check {
        budget: common.budget()?,
        observer: progress.clone(),
        directory: &directory,
        disk: store.as_ref().map_or_else(|| DiskBudget::new(common.disk), |it| it.disk().clone()),
        stop: &stop,
    };
    let checked = if source.is_dir() {
        check.store(source).map(|checked| (vec![], checked))
    } else {
        check.proof(source)
    };
    progress.clear();
    let (goals, checked) = checked.map_err(|error| match error {
        Error::Rejected(_) | Error::Damaged { .. } => {
            Error::Rejected(format!("nothing was imported from {}: {error}", source.display()))
        }
        error => error,
    })?;

    let store = store.map_or_else(open, Ok)?;
    let mut campaign = Campaign::new(store, budget, Settings::default(), progress.clone())?;
    progress.begin("merging", None);
    let added = campaign::import(&mut campaign, &checked, &stop);
    progress.clear();
    let closed = campaign.close();
    let added = closed.and(added)?;

    let proves = Vec::from_iter(goals.iter().map(|goal| Statement::of_goal(goal, &checked)));
    if common.json {
        let (claim, totals) = (proves.first().filter(|_| proves.len() == 1), checked.totals);
        return say_json(&json!({
            "verified": true, "claim": claim, "proves": proves, "checked": totals, "added": added,
        }));
    }
    proves.iter().try_for_each(|statement| say(&format!("{statement} (verified)")))?;
    say(&format!("Checked {}.", describe(checked.totals)))?;
    say(&format!("Added {} to {}.", describe(added), path.display()))
}
