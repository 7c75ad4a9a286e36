//! The command line: it parses, calls the library and prints.

mod common;
mod listings;
mod pastimes;
mod proofs;

use crate::error::{Error, Result};
use clap::{Parser, Subcommand};
use common::Common;
use std::io::ErrorKind;
use std::process::ExitCode;

/// A fast, self-checking engine for Sylver coinage.
#[derive(Parser)]
#[command(name = "sylver", version, after_help = EXIT_CODES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: Common,
}

const EXIT_CODES: &str = "Exit codes: 0 done; 1 verification failed; 2 bad input or another \
                          error; 3 something was left unknown.";

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Proofs(proofs::Command),
    #[command(flatten)]
    Listings(listings::Command),
    #[command(flatten)]
    Pastimes(pastimes::Command),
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
    let Arguments { command, common } = Arguments::parse();
    let exit = run(command, &common).unwrap_or_else(|error| match error {
        Error::Io { source, .. } if source.kind() == ErrorKind::BrokenPipe => Exit::Done,
        error => {
            common::warn(&format!("error: {error}"));
            if matches!(error, Error::Rejected(_)) { Exit::VerificationFailed } else { Exit::Error }
        }
    });
    ExitCode::from(exit as u8)
}

fn run(command: Command, common: &Common) -> Result<Exit> {
    match command {
        Command::Proofs(command) => proofs::run(command, common),
        Command::Listings(command) => listings::run(command, common),
        Command::Pastimes(command) => pastimes::run(command, common),
    }
}
