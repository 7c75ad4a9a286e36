//! `sylver report`.

use super::common::{say, say_json};
use super::output::OutputFile;
use super::{Common, Exit, setup};
use crate::error::{AtPath, Result};
use crate::report::Report;
use crate::units::{show_count, show_size};
use std::io::Write;
use std::path::{Path, PathBuf};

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
    let report = Report::of(&setup::reader(common)?);
    let page = report.html();
    if out == Path::new("-") {
        return say(page.trim_end()).map(|()| Exit::Done);
    }
    let mut file = OutputFile::create(&out)?;
    file.write_all(page.as_bytes()).at(&out)?;
    let bytes = file.keep()?;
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
