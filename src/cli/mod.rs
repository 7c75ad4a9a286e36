//! The command line: it parses, calls the library and prints.

mod check;
mod cite;
mod claims;
#[cfg(feature = "cluster")]
mod cluster;
mod common;
mod compact;
mod completions;
mod explain;
mod feed;
mod glossary;
mod job;
mod listings;
mod overview;
mod pastimes;
mod progress;
mod proofs;
mod questions;
mod report;
mod search;
mod setup;
mod signals;
mod solve;
mod status;

use crate::error::{Error, Result};
use crate::units::show_list;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use common::Common;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::LazyLock;

/// A fast, self-checking engine for Sylver coinage.
#[derive(Parser)]
#[command(name = "sylver", version = version(), after_help = HELP)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: Common,
}

const HELP: &str = "Example:\n  sylver solve 5,7 --all-moves\n\nExit codes: 0 done; 1 verification failed; 2 bad input or another \
                          error; 3 a question was left unknown (never for search).";

fn version() -> &'static str {
    static VERSION: LazyLock<String> = LazyLock::new(|| {
        let (stores, proofs) = (1..=crate::store::frame::FORMAT_VERSION, crate::proof::VERSIONS);
        let (release, stores, proofs) =
            (env!("CARGO_PKG_VERSION"), show_list(stores), show_list(proofs));
        format!("{release}\nstore formats: {stores}\nproof formats: {proofs}")
    });
    &VERSION
}

#[derive(Subcommand)]
enum Command {
    /// Work on the conjecture, an opening or a position, and keep the results in the store
    Search(Box<search::Arguments>),
    /// Find the outcome of positions, and a winning move
    Solve(solve::Arguments),
    /// Show why a position is P or N, or what is known of it and what would decide it
    Explain(explain::Arguments),
    /// Confirm or refute each claim of a table
    Check(check::Arguments),
    /// Show what the store knows, also while a search runs
    Status(status::Arguments),
    /// Drop the finite P-positions that no result rests on, and give their space back
    Compact(compact::Arguments),
    /// Write one self-contained HTML page on the campaign
    Report(report::Arguments),
    /// Compute for a `search --server URL` run on another machine
    #[cfg(feature = "cluster")]
    Worker(cluster::WorkerArguments),
    #[command(flatten)]
    Proofs(proofs::Command),
    #[command(flatten)]
    Listings(listings::Command),
    #[command(flatten)]
    Pastimes(pastimes::Command),
    /// Print a script that completes commands and options in a shell
    Completions(completions::Arguments),
}

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    VerificationFailed = 1,
    Error = 2,
    Unknown = 3,
}

/// Runs the `sylver` command on this process's arguments.
pub fn run_command_line() -> ExitCode {
    run_command_line_with(std::env::args_os().collect()).into()
}

/// Runs the `sylver` command on these arguments, of which the first names the program. Returns the exit
/// code.
pub fn run_command_line_with(words: Vec<OsString>) -> u8 {
    let ending = parse(words).and_then(|Arguments { command, common }| run(command, &common));
    let exit = ending.unwrap_or_else(|error| match error {
        Error::Io { source, .. } if source.kind() == ErrorKind::BrokenPipe => Exit::Done,
        error => {
            common::warn(&format!("error: {error}"));
            if matches!(error, Error::Rejected(_) | Error::Inconsistent(_)) {
                Exit::VerificationFailed
            } else {
                Exit::Error
            }
        }
    });
    exit as u8
}

/// Parses the arguments, and adds those of the job file if they name one.
fn parse(words: Vec<OsString>) -> Result<Arguments> {
    let mut command = glossary::with_words_defined(Arguments::command());
    let matches = command.try_get_matches_from_mut(&words).unwrap_or_else(|error| error.exit());
    let search = matches.subcommand_matches("search").zip(command.find_subcommand("search"));
    let job = search.and_then(|(given, _)| given.get_one::<PathBuf>("job"));
    let (Some(path), Some((given, search))) = (job, search) else {
        return Ok(Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()));
    };
    let flags = job::flags(path, &Vec::from_iter(search.get_arguments()), given)?;
    let words = words.into_iter().chain(flags.into_iter().map(Into::into));
    Arguments::try_parse_from(words).map_err(|error| {
        let message = error.to_string();
        let cause = message.lines().next().unwrap_or_default().trim_start_matches("error: ");
        Error::Input(format!("{}: {cause}", path.display()))
    })
}

fn run(command: Command, common: &Common) -> Result<Exit> {
    common.place_temporary_files()?;
    match command {
        Command::Check(arguments) => check::run(arguments, common),
        Command::Explain(arguments) => explain::run(arguments, common),
        Command::Compact(arguments) => compact::run(arguments, common),
        Command::Search(arguments) => search::run(*arguments, common),
        Command::Solve(arguments) => solve::run(arguments, common),
        Command::Status(arguments) => status::run(arguments, common),
        Command::Report(arguments) => report::run(arguments, common),
        #[cfg(feature = "cluster")]
        Command::Worker(arguments) => cluster::run_worker(arguments, common),
        Command::Proofs(command) => proofs::run(command, common),
        Command::Listings(command) => listings::run(command, common),
        Command::Pastimes(command) => pastimes::run(command, common),
        Command::Completions(arguments) => completions::run(arguments, common),
    }
}
