//! The options that every command takes, and printing that survives a closed pipe.

use crate::budget::Budget;
use crate::disk::DiskBudget;
use crate::error::{AtPath, Error, Result};
use crate::export::Delimited;
use crate::position::{MAX_NUMBER, Naming, Position};
use crate::stop::Stop;
use crate::store::StoreOptions;
use crate::units::{parse_size, parse_time};
use std::fmt::Display;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

const DEFAULT_STORE: &str = "sylver-store";

#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Common options")]
pub struct Common {
    /// The store's directory [default: sylver-store]
    #[arg(long, global = true, value_name = "DIR")]
    pub store: Option<PathBuf>,
    /// Threads to compute on [default: the cores this process may use]
    #[arg(long, global = true, value_name = "N")]
    pub threads: Option<usize>,
    /// Memory budget, such as 8G [default: half of what the machine or control group allows]
    #[arg(long, global = true, value_name = "SIZE", value_parser = parse_size)]
    pub memory: Option<u64>,
    /// Disk budget for the store and temporary files, such as 40G; what can be built again is evicted to
    /// keep it [default: half of the free space and the store together, at most 100G]
    #[arg(long, global = true, value_name = "SIZE", value_parser = parse_size)]
    pub disk: Option<u64>,
    /// The directory for temporary files, best on a local disk [default: TMPDIR]
    #[arg(long, global = true, value_name = "DIR")]
    pub scratch: Option<PathBuf>,
    /// Time limit, such as 90s, 10m or 8h
    #[arg(long, global = true, value_name = "TIME", value_parser = parse_time)]
    pub time: Option<Duration>,
    /// Write to a store whose file system has no locks. Two writers at once then damage it
    #[arg(long, global = true)]
    pub no_lock: bool,
    /// Print results as JSON, one object a line
    #[arg(long, global = true)]
    pub json: bool,
    /// Show no progress
    #[arg(long, short, global = true)]
    pub quiet: bool,
}

impl Common {
    pub fn store_path(&self) -> &Path {
        self.store.as_deref().unwrap_or(Path::new(DEFAULT_STORE))
    }

    pub fn store_options(&self) -> StoreOptions {
        StoreOptions {
            disk: self.disk_budget(),
            may_do_without_locks: self.no_lock,
            scratch: self.scratch.clone(),
            is_thorough: false,
            tell: (!self.quiet).then_some(warn),
            stop: Stop::default(),
        }
    }

    /// A fresh disk budget of the size that `--disk` gives, if that is given.
    pub fn disk_budget(&self) -> Option<DiskBudget> {
        self.disk.map(|limit| DiskBudget::new(Some(limit)))
    }

    /// Sends all temporary files to `--scratch`, which is made if it is not there.
    pub fn place_temporary_files(&self) -> Result<()> {
        let Some(scratch) = &self.scratch else { return Ok(()) };
        std::fs::create_dir_all(scratch)
            .and_then(|()| tempfile::tempfile_in(scratch))
            .at(scratch)?;
        // Nothing else overrides the temporary directory, so this cannot fail.
        let _ = tempfile::env::override_temp_dir(scratch);
        scratch_warning().into_iter().for_each(|warning| warn(&format!("warning: {warning}")));
        Ok(())
    }

    pub fn budget(&self) -> Result<Budget> {
        Budget::new(self.threads, self.memory, self.disk).map(Budget::for_process)
    }
}

#[derive(clap::Args)]
pub struct NamingOption {
    /// Each list of numbers is the gaps of a position, and not its generators
    #[arg(long)]
    gaps: bool,
}

impl NamingOption {
    pub fn naming(&self) -> Naming {
        if self.gaps { Naming::Gaps } else { Naming::Generators }
    }
}

#[derive(clap::Args)]
pub struct AnswerOption {
    /// Where no rule bounds the winning moves, search them up to N and no further
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..=i64::from(MAX_NUMBER)))]
    pub max_answer: Option<u32>,
}

/// A warning, if the temporary directory is a tmpfs and its files would take memory.
pub fn scratch_warning() -> Option<String> {
    let directory = tempfile::env::temp_dir();
    #[cfg(target_os = "linux")]
    let is_in_memory = rustix::fs::statfs(&directory)
        .is_ok_and(|it| i128::from(it.f_type) == i128::from(libc::TMPFS_MAGIC));
    #[cfg(not(target_os = "linux"))]
    let is_in_memory = false;
    is_in_memory.then(|| {
        format!(
            "{} is a tmpfs, so temporary files there take memory beyond --memory; name a directory \
             on a disk with --scratch",
            directory.display()
        )
    })
}

/// Prints a line of results.
pub fn say(line: &str) -> Result<()> {
    writeln!(std::io::stdout(), "{line}").at(Path::new("standard output"))
}

/// Prints a row of a table, with tabs between its cells.
pub fn say_row(cells: &[&dyn Display]) -> Result<()> {
    let mut table = Delimited::new(b'\t', std::io::stdout());
    table
        .write(cells.iter().map(ToString::to_string))
        .and_then(|()| table.flush())
        .at(Path::new("standard output"))
}

pub fn say_json(value: &impl serde::Serialize) -> Result<()> {
    say(&serde_json::to_string(value).expect("results have no maps with other keys than strings"))
}

/// Prints a line to standard error, where a failure has nowhere to be reported.
pub fn warn(line: &str) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

/// Splits arguments into positions. Bare numbers side by side are one position, and so is a list
/// that the shell split at its spaces, such as `16, 26` or `[16, 26]`.
pub fn group_arguments(arguments: &[String]) -> Vec<String> {
    let is_bare = |text: &str| {
        !text.trim().contains(|c: char| c.is_whitespace() || ",;，；、{}[]()<>⟨⟩〈〉".contains(c))
    };
    let is_unfinished = |text: &str| {
        let count = |brackets: &str| text.chars().filter(|&c| brackets.contains(c)).count();
        text.ends_with([',', '，', '、']) || count("{[(<⟨〈") > count("}])>⟩〉")
    };
    let mut groups: Vec<String> = vec![];
    let mut after_bare = false;
    for argument in arguments {
        match groups.last_mut() {
            Some(last)
                if is_unfinished(last)
                    || argument.starts_with(',')
                    || (after_bare && is_bare(argument.trim_end_matches(','))) =>
            {
                last.push(' ');
                last.push_str(argument);
            }
            _ => groups.push(argument.clone()),
        }
        after_bare = is_bare(argument);
    }
    groups
}

/// The position that `arguments` spell, for a command that takes just one.
pub fn one_position(arguments: &[String]) -> Result<Position> {
    match &group_arguments(arguments)[..] {
        [text] => text.parse(),
        groups => Err(Error::Input(format!("expected one position, and got {}", groups.len()))),
    }
}
