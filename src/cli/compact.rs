//! `sylver compact`.

use super::common::{say, say_json, warn};
use super::signals::stop_on_signals;
use super::{Common, Exit, setup};
use crate::campaign::Settings;
use crate::error::{Error, Result};
use crate::questions::compact::{Holding, Keep, compact};
use crate::store::{Store, StoreOptions};
use crate::units::{show_count, show_counted, show_size};

const HELP: &str = "\
Examples:
  sylver compact                      drops the finite P-positions that no result rests on
  sylver compact --disk 5G            also evicts blocks, down to that size
  sylver compact --results-only       leaves the results alone, in some tens of megabytes

Every result stays, and stays verified. A later command builds again whatever it needs of the rest. \
It works on a full disk, and may be stopped or killed at any moment and run again.";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Arguments {
    /// Evict everything that can be built again
    #[arg(long)]
    results_only: bool,
}

pub fn run(Arguments { results_only }: Arguments, common: &Common) -> Result<Exit> {
    let (path, signals) = (common.store_path(), stop_on_signals()?);
    let stop = signals.within(common.time);
    Store::require(path)?;
    let store =
        Store::open_writer(path, &StoreOptions { stop: signals, ..common.store_options() })?;
    let (before, keep) =
        (Holding::of(&store), if results_only { Keep::ResultsOnly } else { Keep::WhatIsNeeded });
    let (mut campaign, progress) = setup::over(store, common, Settings::default())?;
    let compaction = compact(&mut campaign, keep, before, &stop);
    progress.clear();
    let compaction = match compaction {
        Err(Error::Stopped) => {
            warn("stopped, and nothing is lost; `sylver compact` again completes it");
            return campaign.close().map(|()| Exit::Unknown);
        }
        compaction => compaction?,
    };
    if common.disk.is_some_and(|limit| compaction.disk_bytes > limit) {
        warn(&format!(
            "warning: the results alone take {}, and are never evicted",
            show_size(compaction.ledger_bytes)
        ));
    }
    if common.json {
        return say_json(&compaction).map(|()| Exit::Done);
    }
    say(&format!(
        "Dropped {} and kept {}. That freed {}, and the store now takes {}.",
        show_counted(compaction.dropped_finite_p_positions, "finite P-position"),
        show_count(compaction.finite_p_positions),
        show_size(compaction.freed_bytes),
        show_size(compaction.disk_bytes),
    ))?;
    if compaction.evicted_segments > 0 {
        let evicted = show_counted(compaction.evicted_segments, "segment");
        say(&format!(
            "The cells of {evicted} are evicted, and will be built again where they are needed."
        ))?;
    }
    Ok(Exit::Done)
}
