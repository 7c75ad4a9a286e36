//! `sylver table`.

use crate::campaign::checkpoint::Checkpoint;
use crate::campaign::knowledge::assuming::Assuming;
use crate::campaign::knowledge::conditional::{Conditional, ConditionalOutcome};
use crate::campaign::status::{self, Finding, OpeningStatus, ReplyState, outcome_name};
use crate::campaign::{Campaign, Settings};
use crate::cli::common::warn;
use crate::cli::questions::Questions;
use crate::cli::signals::stop_on_signals;
use crate::cli::{Common, Exit, setup};
use crate::error::{AtPath, Error, Result};
use crate::export::grid::{Grid, GridFormat};
use crate::output::Destination;
use crate::position::{MAX_NUMBER, Outcome, Position, theorems};
use crate::questions::{self, Question};
use crate::stop::Stop;
use crate::units::{show_joined, show_list};
use clap::ValueEnum;
use serde::Serialize;
use std::path::{Path, PathBuf};
use std::time::Duration;

const HELP: &str = "\
Examples:
  sylver table replies --opening 16 --format latex --out replies.tex
  sylver table pairs --max 12
  sylver table pairs --max 20 --store night --out pairs.csv";

const REPLIES_HELP: &str = "\
Examples:
  sylver table replies                                 every opening that the store has worked on
  sylver table replies --opening 16 --opening 18 --format markdown

It only reads the store, so it can run beside a search.";

const PAIRS_HELP: &str = "\
Examples:
  sylver table pairs --max 12
  sylver table pairs --max 20 --format latex --out pairs.tex --store night

Each pair gets 10 seconds, or --time, and its entry is verified. A list of moves that may be \
incomplete is marked. The exit code is 3 if an outcome stays unknown.";

const TIME_PER_PAIR: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Arguments {
    #[command(subcommand)]
    table: Table,
    /// [default: by the extension of --out, or else text]
    #[arg(long, global = true, value_enum, ignore_case = true)]
    format: Option<GridFormat>,
    /// Write to this file, in full or not at all [default: `-`, standard output]
    #[arg(long, short, global = true, value_name = "FILE")]
    out: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Table {
    /// The replies to openings and their answers, from the store
    #[command(after_help = REPLIES_HELP)]
    Replies {
        /// Only this opening; it may be given several times
        #[arg(long, value_name = "N", value_delimiter = ',', value_parser = clap::value_parser!(u32).range(2..=i64::from(MAX_NUMBER)))]
        opening: Vec<u32>,
    },
    /// Every position of two numbers, with its outcome and winning moves
    #[command(after_help = PAIRS_HELP)]
    Pairs {
        /// The largest number, up to 200
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(3..=200))]
        max: u32,
    },
}

/// One row: the position of two numbers, in the order in which they are named.
#[derive(Serialize)]
struct Entry {
    #[serde(skip_serializing_if = "Option::is_none")]
    opening: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reply: Option<u32>,
    position: Vec<u32>,
    #[serde(flatten)]
    finding: Finding,
    /// Of a pair: whether no other move wins.
    #[serde(skip_serializing_if = "Option::is_none")]
    complete: Option<bool>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    blocked_on: Vec<Vec<u32>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    conditional: Option<Conditional>,
}

pub fn run(arguments: Arguments, common: &Common) -> Result<Exit> {
    let path = arguments.out.as_deref().unwrap_or(Path::new("-"));
    let format = format(arguments.format, path, common)?;
    let out = Destination::of(path, common.store_path())?;
    let (entries, grid, exit) = match &arguments.table {
        Table::Replies { opening } => {
            let entries = replies(opening, common)?;
            let grid = grid_of_replies(&entries, format);
            (entries, grid, Exit::Done)
        }
        Table::Pairs { max } => {
            let Some(entries) = pairs(*max, common)? else {
                warn("stopped by a signal, and no table is written");
                return Ok(Exit::Unknown);
            };
            let is_known = entries.iter().all(|entry| entry.finding.outcome.is_some());
            let grid = grid_of_pairs(&entries, *max, format);
            (entries, grid, if is_known { Exit::Done } else { Exit::Unknown })
        }
    };
    out.write(|output| {
        let as_json = |entry| writeln!(output, "{}", serde_json::to_string(entry)?);
        if common.json { entries.iter().try_for_each(as_json) } else { grid.write(format, output) }
            .at(out.name())
    })?;
    Ok(exit)
}

fn format(given: Option<GridFormat>, path: &Path, common: &Common) -> Result<GridFormat> {
    if given.is_some() && common.json {
        return Err(Error::Input("give either --json or --format".into()));
    }
    let by_extension = path.extension().and_then(|extension| match extension.to_str()? {
        "tex" => Some(GridFormat::Latex),
        "md" => Some(GridFormat::Markdown),
        other => GridFormat::from_str(other, true).ok(),
    });
    Ok(given.or(by_extension).unwrap_or(GridFormat::Text))
}

fn replies(wanted: &[u32], common: &Common) -> Result<Vec<Entry>> {
    let store = setup::reader(common)?;
    let (catalogue, checkpoint) = (store.catalogue(), Checkpoint::decode(store.checkpoint()));
    let openings = if wanted.is_empty() {
        Vec::from_iter(checkpoint.openings.keys().copied())
    } else {
        wanted.into()
    };
    let (mut entries, mut assuming) = (vec![], Assuming::default());
    for opening in openings {
        let OpeningStatus { finding, least_open_reply, replies, ruled_out, .. } =
            status::opening(&catalogue, &checkpoint, opening);
        let listed = replies.iter().map(|it| it.reply).chain(ruled_out.iter().map(|it| it.reply));
        let would_win = Conditional::of(&catalogue, &Position::generated_by([opening]))
            .map(|it| it.winning_moves);
        let listed = std::collections::BTreeSet::from_iter(
            listed
                .chain(least_open_reply)
                .chain(finding.winning_moves)
                .chain(would_win.into_iter().flatten()),
        );
        if listed.is_empty() && !wanted.is_empty() {
            warn(&format!("note: the store has no reply to list for the opening {opening}"));
        }
        entries.extend(listed.into_iter().map(|reply| {
            let position = Position::generated_by([opening, reply]);
            let open = replies.iter().find(|it| it.reply == reply && it.status == ReplyState::Open);
            Entry {
                opening: Some(opening),
                reply: Some(reply),
                finding: Finding::of(&catalogue, &position),
                position: position.generators().to_vec(),
                complete: None,
                conditional: assuming
                    .result(&catalogue, &position)
                    .map(|it| Conditional::by(&catalogue, &it)),
                blocked_on: open.map(|it| it.outlook.blocked_on.clone()).unwrap_or_default(),
            }
        }));
    }
    Ok(entries)
}

/// `None` after a signal.
fn pairs(max: u32, common: &Common) -> Result<Option<Vec<Entry>>> {
    let (stop, mut questions) = (stop_on_signals()?, Questions::new(common, Settings::default())?);
    let time = common.time.unwrap_or(TIME_PER_PAIR);
    let pairs = (2..max).flat_map(|m| {
        (m + 1..=max).filter(move |n| n % m != 0).map(move |n| Position::named(vec![m, n]))
    });
    let entries = pairs
        .take_while(|_| !stop.signalled())
        .map(|pair| questions.ask(|campaign| solve_pair(campaign, &pair, time, &stop)));
    let entries = entries.collect::<Result<Vec<Entry>>>();
    let closed = questions.close();
    Ok(Some(entries.and_then(|entries| closed.map(|()| entries))?).filter(|_| !stop.signalled()))
}

/// One winning move comes first, so that a pair whose list is too dear still has that.
fn solve_pair(
    campaign: &mut Campaign,
    pair: &Position,
    time: Duration,
    stop: &Stop,
) -> Result<Entry> {
    let stop = stop.within(Some(time));
    questions::name_a_winner(campaign, pair, &stop.within(Some(time.mul_f64(0.6))))?;
    let can_be_listed = pair.gcd() <= 2 || theorems::is_short(pair);
    let (question, price) =
        (Question { all_moves: true, verify: true, ..Question::default() }, time.as_secs_f64());
    let first = questions::solve_at_price(
        campaign,
        pair,
        Question { all_moves: false, ..question },
        f64::MAX,
        &stop,
    )?;
    let answer = if first.outcome.is_some() {
        questions::solve_at_price(campaign, pair, question, price, &stop)?
    } else {
        first
    };
    let is_complete = answer.complete && can_be_listed || answer.outcome == Some(Outcome::P);
    let finding = Finding::of(&campaign.store().catalogue(), pair);
    let complete =
        Some(is_complete && answer.verified && finding.winning_moves == answer.winning_moves);
    Ok(Entry {
        opening: None,
        reply: None,
        position: pair.generators().to_vec(),
        finding,
        complete,
        blocked_on: vec![],
        conditional: answer.conditional,
    })
}

const UNVERIFIED: &str = "* Found, and not verified.";

impl Entry {
    fn name(&self) -> String {
        Position::named(self.position.clone()).to_string()
    }

    fn hinges(&self) -> String {
        show_list(self.blocked_on.iter().cloned().map(Position::named))
    }

    /// The whole conditional result in words, for a column that no reader takes for a claim.
    fn condition(&self) -> String {
        self.conditional.as_ref().map_or(String::new(), Conditional::describe)
    }

    /// What a table for readers has in place of a conditional entry's outcome. It starts with a word for
    /// an unknown outcome, so that the table claims nothing there when it is read back.
    fn marked_as_conditional(&self) -> Option<String> {
        self.conditional.as_ref().map(|result| match (result.outcome, self.reply) {
            (ConditionalOutcome::P, Some(_)) => "unknown: conditionally the reply wins ‡".into(),
            (ConditionalOutcome::N, Some(_)) => {
                format!("unknown: conditionally {} ‡", show_list(&result.winning_moves))
            }
            (_, None) => format!("unknown: conditionally {} ‡", result.conclusion()),
        })
    }

    fn star(&self) -> &'static str {
        if self.finding.outcome.is_some() && !self.finding.verified { "*" } else { "" }
    }

    /// The columns that both tables have for programs. `sylver check` reads them.
    fn facts(&self) -> [String; 5] {
        let Finding { outcome, winning_moves, one_of, verified } = &self.finding;
        [
            self.name(),
            outcome_name(*outcome).into(),
            show_list(winning_moves),
            show_list(one_of),
            verified.to_string(),
        ]
    }
}

fn header(names: &str) -> Vec<String> {
    names.split(',').map(String::from).collect()
}

/// Those of the notes whose mark or word is in a row.
fn notes_for(rows: &[Vec<String>], notes: &[(&str, &str)]) -> Vec<String> {
    let is_used = |sign: &str| rows.iter().flatten().any(|cell| cell.contains(sign));
    notes.iter().filter(|(sign, _)| is_used(sign)).map(|&(_, note)| note.into()).collect()
}

/// A note for each conditional entry, with all that it assumes.
fn notes_on_assumptions(entries: &[Entry]) -> Vec<String> {
    let mut seen = rustc_hash::FxHashSet::default();
    let conditional =
        entries.iter().filter(|it| it.conditional.is_some() && seen.insert(&it.position));
    conditional.map(|entry| format!("‡ {} is {}.", entry.name(), entry.condition())).collect()
}

fn grid_of_replies(entries: &[Entry], format: GridFormat) -> Grid {
    let row = |entry: &Entry| {
        let Finding { outcome, winning_moves, one_of, .. } = &entry.finding;
        let numbers = [entry.opening, entry.reply].map(|n| n.unwrap_or_default().to_string());
        let answer = match outcome {
            _ if format.is_for_programs() => {
                return [&numbers[..], &entry.facts(), &[entry.hinges(), entry.condition()]]
                    .concat();
            }
            Some(Outcome::P) => "none: the reply wins".into(),
            Some(Outcome::N) if winning_moves.is_empty() => {
                format!("{} †", show_joined(one_of, "or"))
            }
            Some(Outcome::N) => show_list(winning_moves),
            None => entry.marked_as_conditional().unwrap_or_else(|| match entry.blocked_on[..] {
                [] => "unknown".into(),
                _ => format!("unknown, blocked on {}", entry.hinges()),
            }),
        };
        [&numbers[..], &[answer + entry.star()]].concat()
    };
    let names = match format.is_for_programs() {
        true => {
            "opening,reply,position,outcome,winning_moves,one_of,verified,blocked_on,conditional"
        }
        false => "opening,reply,answer",
    };
    let rows = Vec::from_iter([header(names)].into_iter().chain(entries.iter().map(row)));
    let always = "Other answers may win too. Replies coprime to an opening above 3 lose by Hutchings' theorem, and are left out.";
    let mut notes = notes_for(&rows, &[("", always), ("†", BY_CASES), ("*", UNVERIFIED)]);
    notes.extend(notes_on_assumptions(entries));
    Grid { title: "Replies to openings of Sylver coinage".into(), rows, notes }
}

const BY_CASES: &str = "† By cases: one of these wins, and it is not known which.";

fn grid_of_pairs(entries: &[Entry], max: u32, format: GridFormat) -> Grid {
    let row = |entry: &Entry| {
        let (Finding { outcome, winning_moves, one_of, .. }, is_complete) =
            (&entry.finding, entry.complete == Some(true));
        let moves = match outcome {
            _ if format.is_for_programs() => {
                return [&entry.facts()[..], &[is_complete.to_string(), entry.condition()]]
                    .concat();
            }
            None => entry.marked_as_conditional().unwrap_or_default(),
            Some(_) if !one_of.is_empty() => format!("{} †", show_joined(one_of, "or")),
            Some(Outcome::P) => "none".into(),
            Some(Outcome::N) => show_list(
                winning_moves.iter().map(u32::to_string).chain((!is_complete).then(|| "…".into())),
            ),
        };
        vec![entry.name(), format!("{}{}", outcome_name(*outcome), entry.star()), moves]
    };
    let names = match format.is_for_programs() {
        true => "position,outcome,winning_moves,one_of,verified,complete,conditional",
        false => "position,outcome,winning moves",
    };
    let rows = Vec::from_iter([header(names)].into_iter().chain(entries.iter().map(row)));
    let notes = [
        ("…", "… The list is incomplete: other moves may win."),
        ("†", BY_CASES),
        ("*", UNVERIFIED),
    ];
    Grid {
        title: format!("Pairs up to {max} in Sylver coinage"),
        notes: notes_for(&rows, &notes).into_iter().chain(notes_on_assumptions(entries)).collect(),
        rows,
    }
}
