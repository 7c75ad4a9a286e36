//! `sylver report`.

use super::common::{say, say_json};
use super::signals::stop_on_signals;
use super::{Common, Exit, setup};
use crate::campaign::Settings;
use crate::campaign::planner::Need;
use crate::error::{AtPath, Result};
use crate::output::Destination;
use crate::report::Report;
use crate::stop::Stop;
use crate::units::{show_count, show_size};
use std::path::PathBuf;
use std::time::Duration;

/// Evicted segments that a picture shows are built again for at most this long.
const REBUILDING_TIME: Duration = Duration::from_secs(5);

const HELP: &str = "\
Examples:
  sylver report --out report.html                  also while a search runs
  sylver report --store night --out night.html

The page is one file, and loads nothing from the network. It lists the P-positions with gcd above \
1; `sylver export --gcd 1` lists the finite ones.";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Arguments {
    /// The HTML file to write or replace. `-` is standard output
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

pub fn run(Arguments { out }: Arguments, common: &Common) -> Result<Exit> {
    let destination = Destination::of(&out, common.store_path())?;
    let (mut campaign, progress) =
        setup::over(setup::reader(common)?, common, Settings::default())?;
    let (segments, stop) =
        (Report::segments_to_draw(campaign.store()), Stop::default().within(Some(REBUILDING_TIME)));
    // What cannot be built again in time is left out of its picture.
    let _ = campaign.cover(Need::Readable, segments, &stop);
    progress.clear();
    let report = Report::of(campaign.store())?;
    let page = report.html();
    // Writing takes a moment, and a signal must not leave a draft behind.
    (!destination.is_standard_output()).then(stop_on_signals).transpose()?;
    let ((), bytes) =
        destination.write(|file| file.write_all(page.as_bytes()).at(destination.name()))?;
    if destination.is_standard_output() {
        return Ok(Exit::Done);
    }
    let (listed, verified) = (report.status.p_positions, report.status.verified_p_positions);
    if common.json {
        say_json(&serde_json::json!({
            "out": out.to_string_lossy(),
            "bytes": bytes,
            "p_positions": listed,
            "verified_p_positions": verified,
        }))?;
    } else {
        let (listed, verified) = (show_count(listed), show_count(verified));
        let (name, size) = (out.display(), show_size(bytes));
        say(&format!("wrote {name} ({size}); P-positions listed: {listed} ({verified} verified)"))?;
    }
    Ok(Exit::Done)
}
