//! `sylver status`.

mod summary;
mod tables;

pub use summary::{Detail, print};

use super::common::say_json;
use super::{Common, Exit, overview, setup};
use crate::campaign::checkpoint::Checkpoint;
use crate::campaign::gains::GainsSummary;
use crate::campaign::status::Status;
use crate::cluster::overview::Overview;
use crate::error::Result;
use crate::position::MAX_NUMBER;

const HELP: &str = "\
Examples:
  sylver status                    what the last run gained; also while a search runs
  sylver status --opening 16       each reply to one opening
  sylver status --runs             a line for each run
  sylver status --frontier         every opening, with the outlook of every open reply
  sylver status --tsv > replies.tsv
  sylver status --store night --json";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Arguments {
    /// Show only this opening, with each of its replies
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..=i64::from(MAX_NUMBER)))]
    opening: Option<u32>,
    /// List every open reply's likeliest answer, with the time that trying it would take, or its hinges
    #[arg(long)]
    frontier: bool,
    /// Print only a line for each run, with what it gained
    #[arg(long, conflicts_with_all = ["opening", "frontier", "tsv"])]
    runs: bool,
    /// Print only the replies to the open openings, as a tab-separated table
    #[arg(long, conflicts_with_all = ["frontier", "json"])]
    tsv: bool,
    /// Print only how often each kind of attempt to show a position P has succeeded, as a tab-separated table
    #[arg(long, conflicts_with_all = ["opening", "frontier", "runs", "json", "tsv"])]
    bets: bool,
}

#[derive(serde::Serialize)]
struct StatusSummary {
    #[serde(flatten)]
    status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    cluster: Option<Overview>,
}

pub fn run(arguments: Arguments, common: &Common) -> Result<Exit> {
    let store = setup::reader(common)?;
    let mut status = match arguments.opening {
        Some(opening) => Status::of_opening(&store, opening),
        None => Status::of(&store),
    };
    status.disk_budget_bytes = common.disk.unwrap_or(status.disk_budget_bytes);
    let cluster = Overview::read(common.store_path());
    match arguments {
        Arguments { tsv: true, .. } => tables::print_replies(&status)?,
        Arguments { bets: true, .. } => {
            tables::print_bets(&Checkpoint::decode(store.checkpoint()).bets)?
        }
        Arguments { runs: true, .. } if common.json => status.runs.iter().try_for_each(say_json)?,
        Arguments { runs: true, .. } => tables::print_runs(&status)?,
        _ if common.json => say_json(&StatusSummary { status, cluster })?,
        Arguments { frontier, opening, .. } => {
            let detail =
                if frontier || opening.is_some() { Detail::EveryReply } else { Detail::Brief };
            print(&status, &GainsSummary::of_latest_runs(&status), detail)?;
            cluster.iter().try_for_each(overview::print_overview)?;
        }
    }
    Ok(Exit::Done)
}
