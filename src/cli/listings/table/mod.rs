//! `sylver table`.

mod entry;
mod replies;
mod solved;

use super::grid_options::GridOptions;
use crate::cli::common::warn;
use crate::cli::{Common, Exit};
use crate::error::{AtPath, Error, Result};
use crate::export::grid::GridLayout;
use crate::position::MAX_NUMBER;
use solved::PositionFamily;

const HELP: &str = "\
Examples:
  sylver table replies --opening 16 --format latex --out replies.tex
  sylver table replies --max-reply 60 --grid --fragment --out replies.tex
  sylver table pairs --max 12 --grid
  sylver table family 16,20,28,x --max 40 --store night --out family.csv";

const REPLIES_HELP: &str = "\
Examples:
  sylver table replies                                 every opening that the store has worked on
  sylver table replies --opening 16 --opening 18 --format markdown
  sylver table replies --opening 16,18,24,27 --max-reply 60 --grid

It only reads the store, so it can run beside a search.";

const PAIRS_HELP: &str = "\
Examples:
  sylver table pairs --max 12 --grid
  sylver table pairs --max 20 --format latex --out pairs.tex --store night

Each pair gets 10 seconds, or --time, and its entry is verified. A list of moves that may be \
incomplete is marked. The exit code is 3 if an outcome stays unknown.";

const FAMILY_HELP: &str = "\
Examples:
  sylver table family 16,20,28,x --max 40
  sylver table family 10,x --max 30 --fragment --out family.tex

Each position gets 10 seconds, or --time, and its entry is verified. A list of moves that may be \
incomplete is marked. The exit code is 3 if an outcome stays unknown.";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Arguments {
    #[command(subcommand)]
    table: TableKind,
    #[command(flatten)]
    output: GridOptions,
}

#[derive(clap::Subcommand)]
enum TableKind {
    /// The replies to openings and their answers, from the store
    #[command(after_help = REPLIES_HELP)]
    Replies {
        /// Only this opening; it may be given several times
        #[arg(long, value_name = "N", value_delimiter = ',', value_parser = clap::value_parser!(u32).range(2..=i64::from(MAX_NUMBER)))]
        opening: Vec<u32>,
        /// Every reply up to N, which is at most 10,000 [default: as far as the search has looked]
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..=10_000))]
        max_reply: Option<u32>,
        /// Put the openings side by side. Without --opening, those are the undecided ones
        #[arg(long)]
        grid: bool,
    },
    /// Every position of two numbers, with its outcome and winning moves
    #[command(after_help = PAIRS_HELP)]
    Pairs {
        /// The largest number, up to 200
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(3..=200))]
        max: u32,
        /// Lay them out as a square, with a column for the lesser number and a row for the greater
        #[arg(long)]
        grid: bool,
    },
    /// The position after each legal move x in one position, with its outcome and winning moves
    #[command(after_help = FAMILY_HELP)]
    Family {
        /// Some numbers and the letter x, such as 16,20,28,x
        #[arg(value_name = "FAMILY", required = true)]
        family: Vec<String>,
        /// The largest x, up to 10,000
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..=10_000))]
        max: u32,
    },
}

pub fn run(Arguments { table, output }: Arguments, common: &Common) -> Result<Exit> {
    let (format, out) = (output.format(common)?, output.destination(common)?);
    let layout = match table {
        TableKind::Replies { grid: true, .. } | TableKind::Pairs { grid: true, .. } => {
            GridLayout::Matrix
        }
        _ => GridLayout::List,
    };
    if layout == GridLayout::Matrix && common.json {
        return Err(Error::Input(
            "give either --json, which has an object for each entry, or --grid".into(),
        ));
    }
    let made = match &table {
        TableKind::Replies { opening, max_reply, .. } => {
            replies::entries(opening, *max_reply, layout, common)
                .map(|entries| (replies::grid(&entries, layout, format), entries))
        }
        TableKind::Pairs { max, .. } => solved::pairs(*max, common)
            .map(|entries| (solved::grid_of_pairs(&entries, *max, layout, format), entries)),
        TableKind::Family { family, max } => {
            let family = PositionFamily::read(family)?;
            family.entries(*max, common).map(|entries| (family.grid(&entries, format), entries))
        }
    };
    let (grid, entries) = match made {
        Err(Error::Stopped) => {
            warn("stopped by a signal, and no table is written");
            return Ok(Exit::Unknown);
        }
        made => made?,
    };
    out.write(|output| {
        let as_json = |entry| writeln!(output, "{}", serde_json::to_string(entry)?);
        if common.json { entries.iter().try_for_each(as_json) } else { grid.write(format, output) }
            .at(out.name())
    })?;
    let only_reads = matches!(table, TableKind::Replies { .. });
    let is_known = entries.iter().all(|entry| entry.finding.outcome.is_some());
    Ok(if only_reads || is_known { Exit::Done } else { Exit::Unknown })
}
