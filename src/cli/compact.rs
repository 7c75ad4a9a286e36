//! `sylver compact`.

use super::common::{say, say_json, warn};
use super::signals::stop_on_signals;
use super::{Common, Exit, setup};
use crate::campaign::{self, Settings};
use crate::error::{Error, Result};
use crate::store::Store;
use crate::units::{show_count, show_counted, show_size};

const HELP: &str = "\
Examples:
  sylver compact
  sylver compact --store night --scratch /local/tmp

Finite search keeps every P-position that it meets. This drops those that no outcome in the store \
rests on, such as the work on positions that are still undecided, which a later search has to do \
again. Every outcome stays, and stays verified. Meanwhile it needs room for two more copies of what \
it keeps. It may be stopped or killed at any moment, and run again.";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Arguments {}

pub fn run(Arguments {}: Arguments, common: &Common) -> Result<Exit> {
    let (path, stop) = (common.store_path(), stop_on_signals()?.within(common.time));
    Store::require(path)?;
    let store = Store::open_writer(path, &common.store_options())?;
    let (mut campaign, progress) = setup::over(store, common, Settings::default())?;
    let compaction = campaign::compact(&mut campaign, &stop);
    progress.clear();
    let compaction = match compaction {
        Err(Error::Stopped) => {
            warn("stopped, and nothing is lost; `sylver compact` again completes it");
            return campaign.close().map(|()| Exit::Unknown);
        }
        compaction => compaction?,
    };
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
    Ok(Exit::Done)
}
