//! `sylver export`.

use crate::campaign::scope::{Classification, CoreLevel, Scope};
use crate::campaign::status::Finding;
use crate::campaign::{Campaign, Settings};
use crate::cli::common::{one_position, warn};
use crate::cli::signals::stop_on_signals;
use crate::cli::{Common, Exit, setup};
use crate::engines::SegmentId;
use crate::error::{AtPath, Error, Result};
use crate::export::conditional::write_conditional;
use crate::export::{Filter, Format, ListWriter};
use crate::format::segment::SegmentSource;
use crate::output::Destination;
use crate::position::{Outcome, Position};
use crate::questions::{ConditionalListing, conditional_p_positions, for_each_p_position};
use crate::stop::Stop;
use crate::store::Store;
use crate::units::show_counted;
use clap::ValueEnum;
use std::io::Write;
use std::path::{Path, PathBuf};

const HELP: &str = "\
Examples:
  sylver export > p-positions.tsv
  sylver export --within 16,26 --gcd 2 --format latex --out table.tex
  sylver export --gcd 2 --max-genus 12 --format gap    with a line on how complete it is
  sylver export --gcd 1 --format jsonl | head
  sylver export --conditional                          those that rest on assumptions, and no others

Only verified P-positions are listed. Without --gcd 1 those are the ones with gcd above 1, sorted. \
With it they are the finite ones, each once, in no set order. Evicted blocks are built again for that, and it says \
how many positions from finite search have been dropped. It can run beside a search.";

/// The sentence on how complete a list is stops counting further genera once any of these limits is passed.
const MOST_UNDECIDED: usize = 10_000;
const LAST_GENUS: u32 = 100;
const WIDEST_LEVEL: usize = 500_000;

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Arguments {
    /// [default: by the extension of --out, jsonl with --json, or else tsv]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,
    /// Only positions that contain this one
    #[arg(long, value_name = "POS", num_args = 1.., allow_negative_numbers = true)]
    within: Vec<String>,
    /// Only positions with this gcd; 1 lists the finite ones
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    gcd: Option<u32>,
    /// Only positions of genus up to N. The list then says how complete it is
    #[arg(long, value_name = "N")]
    max_genus: Option<u32>,
    /// List the conditional P-positions instead, each with what it assumes
    #[arg(long)]
    conditional: bool,
    /// Write to this file, in full or not at all [default: `-`, standard output]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
}

pub fn run(arguments: Arguments, common: &Common) -> Result<Exit> {
    let format = format(&arguments, common)?;
    let within = (!arguments.within.is_empty()).then(|| one_position(&arguments.within));
    let filter = Filter {
        within: within.transpose()?.unwrap_or_default(),
        gcd: arguments.gcd,
        max_genus: arguments.max_genus,
    };
    let path = arguments.out.as_deref().unwrap_or(Path::new("-"));
    let out = Destination::of(path, common.store_path())?;
    if arguments.conditional {
        return list_conditional(&filter, format, &out, common);
    }
    let (mut campaign, progress) =
        setup::over(setup::reader(common)?, common, Settings::default())?;
    let store = campaign.store().clone();
    // Signals are caught only for a file, which has a draft to delete. A signal must still end a write to a
    // pipe that nobody reads.
    let stop = if let Destination::File(_) = out { stop_on_signals()? } else { Stop::default() };
    let stop = stop.within(common.time);
    let scope = filter.max_genus.map(|most| completeness(&store, &filter, most, &stop)).transpose();
    let written = scope.and_then(|scope| {
        scope.iter().for_each(|scope| warn(scope));
        let listing = Listing { filter: &filter, format, scope, stop };
        out.write(|output| listing.write(&mut campaign, output, out.name()))
    });
    progress.clear();
    let rows = match written {
        Err(Error::Stopped) => {
            warn("stopped before the list was whole");
            return Ok(Exit::Unknown);
        }
        written => written?.0,
    };
    if !out.is_standard_output() && !common.quiet {
        let rows = show_counted(rows, "verified P-position");
        warn(&format!("wrote {rows} to {}", path.display()));
    }
    if filter.leaves_out_unverified(&store) {
        warn("warning: results that are found but not verified are left out; run `sylver verify`");
    }
    Ok(Exit::Done)
}

fn list_conditional(
    filter: &Filter,
    format: Format,
    out: &Destination,
    common: &Common,
) -> Result<Exit> {
    let ConditionalListing { rows, has_unverified } =
        conditional_p_positions(&setup::reader(common)?, filter);
    // Writing takes a moment, and a signal must not leave a draft behind.
    (!out.is_standard_output()).then(stop_on_signals).transpose()?;
    out.write(|output| write_conditional(&rows, format, output).at(out.name()))?;
    if !common.quiet {
        let rows = show_counted(rows.len() as u64, "conditional P-position");
        warn(&format!(
            "listed {rows}; none is proved, as each rests on the assumptions in its row"
        ));
    }
    if has_unverified {
        warn("warning: results that are found but not verified are left out; run `sylver verify`");
    }
    Ok(Exit::Done)
}

/// A sentence that says in what sense the list is complete, going by what is verified.
fn completeness(store: &Store, filter: &Filter, max_genus: u32, stop: &Stop) -> Result<String> {
    let gcd = filter.gcd.unwrap_or(if filter.within.gcd().is_multiple_of(2) { 2 } else { 3 });
    let scope =
        Scope { gcd, within: filter.within.clone(), max_genus: Some(max_genus), max_shapes: None };
    let Some(first) = scope.first_level().filter(|_| matches!(gcd, 2 | 3)) else {
        return Ok(format!(
            "These are the P-positions of genus up to {max_genus} that are verified so far. There may be more."
        ));
    };
    let verified = |position: &Position| {
        let finding = Finding::of(&store.catalogue(), position);
        let block = SegmentId::first_of(position)
            .map(|it| store.verified().summary(it.engine, it.core.generators()));
        let by_coprime_move =
            block.is_some_and(|block| !block.winning_rows.is_empty()).then_some(Outcome::N);
        Ok(finding.outcome.filter(|_| finding.verified).or(by_coprime_move))
    };
    let (mut account, mut next) = (Classification::of(&scope), Some(first));
    let has_room = |level: &mut CoreLevel, account: &Classification| {
        account.undecided.len() < MOST_UNDECIDED && level.genus <= LAST_GENUS
    };
    while let Some(level) = next.take_if(|level| has_room(level, &account)) {
        account.add(&scope, &level, verified, stop)?;
        next = scope.level_after(&level, stop)?.filter(|next| next.width() <= WIDEST_LEVEL);
    }
    let is_all = filter.gcd == Some(2) && account.max_genus == max_genus;
    let others =
        if is_all { "" } else { " Of other positions, only those verified so far are listed." };
    Ok(account.describe(&scope) + others)
}

fn format(arguments: &Arguments, common: &Common) -> Result<Format> {
    let extension = arguments.out.as_deref().and_then(|path| path.extension()?.to_str());
    let by_extension = extension.and_then(|extension| match extension {
        "g" => Some(Format::Gap),
        "tex" => Some(Format::Latex),
        "json" => Some(Format::Jsonl),
        _ => Format::from_str(extension, true).ok(),
    });
    match (arguments.format, common.json) {
        (None | Some(Format::Jsonl), true) => Ok(Format::Jsonl),
        (Some(Format::Json), true) => Ok(Format::Json),
        (Some(_), true) => {
            Err(Error::Input("--json means --format jsonl, unless that is json".into()))
        }
        (format, false) => Ok(format.or(by_extension).unwrap_or(Format::Tsv)),
    }
}

struct Listing<'a> {
    filter: &'a Filter,
    format: Format,
    scope: Option<String>,
    stop: Stop,
}

impl Listing<'_> {
    fn write(&self, campaign: &mut Campaign, output: impl Write, name: &Path) -> Result<u64> {
        let mut writer = ListWriter::new(self.format, self.scope.as_deref(), output).at(name)?;
        for_each_p_position(campaign, self.filter, &self.stop, |position| {
            writer.write(position).at(name)
        })?;
        writer.finish().at(name)
    }
}
