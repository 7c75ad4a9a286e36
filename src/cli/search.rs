//! `sylver search`.

use super::common::{one_position, say, say_json, warn};
use super::signals::stop_on_signals;
use super::{Common, Exit, cluster, setup, status};
use crate::campaign::checkpoint::RunGains;
use crate::campaign::status::Status;
use crate::campaign::{self, Bounds, DEFAULT_ROWS, Settings, Stopped, Target};
use crate::cluster::overview::Overview;
use crate::error::{Error, Result};
use crate::format::segment::MAX_ROWS;
use crate::position::{MAX_NUMBER, Position, Semigroup, theorems};
use crate::store::{Store, StoreOptions};
use crate::tablebase;
use clap::builder::RangedI64ValueParser;
use std::io::ErrorKind;
use std::path::PathBuf;

const HELP: &str = "\
Examples:
  sylver search --target 2,3 --resume                  the main job; Ctrl-C stops it cleanly
  sylver search --target 2,3 --resume --time 8h --memory 8G --disk 40G
  sylver search --opening 18 --max-reply 22 --resume   ends once those replies are settled
  sylver search --position 16,26 --whole-cone --resume
  sylver search --survey --max-genus 12 --resume
  sylver search --job jobs/overnight.toml --time 2h    flags override the file
  sylver search --target 2,3 --resume --server nats://127.0.0.1:4222   `sylver worker`s compute";

/// The options that say what to work on, each with the options that only make sense beside it.
pub const TARGETS: [(&str, &[&str]); 4] = [
    ("target", &["max_opening", "max_reply"]),
    ("opening", &["max_reply"]),
    ("position", &["whole_cone"]),
    ("survey", &["max_genus", "max_shapes"]),
];

fn number() -> RangedI64ValueParser<u32> {
    clap::value_parser!(u32).range(2..=i64::from(MAX_NUMBER))
}

#[derive(clap::Args)]
#[command(after_help = HELP)]
#[command(group = clap::ArgGroup::new("goal").args(["target", "opening", "position"]))]
pub struct Arguments {
    /// Work on every opening whose prime factors are all in this list
    #[arg(long, value_name = "PRIMES", num_args = 1..)]
    target: Option<Vec<String>>,
    /// Work on one opening
    #[arg(long, value_name = "N", value_parser = number())]
    opening: Option<u32>,
    /// Work on one position until it is decided
    #[arg(long, value_name = "POS", num_args = 1.., allow_negative_numbers = true)]
    position: Option<Vec<String>>,
    /// Build every gcd-2 block, cheapest first, to list P-positions. Beside other work it comes
    /// first, and needs a bound
    #[arg(long)]
    survey: bool,
    /// Take options from a TOML file, such as `max-reply = 36`; flags override it
    #[arg(long, value_name = "FILE")]
    job: Option<PathBuf>,
    /// Continue the store, or start it if there is none
    #[arg(long)]
    resume: bool,
    /// With --target: take no opening above N
    #[arg(long, value_name = "N", value_parser = number())]
    max_opening: Option<u32>,
    /// With --target or --opening: take no reply above N
    #[arg(long, value_name = "N", value_parser = number())]
    max_reply: Option<u32>,
    /// Try no answer above N, so that a bounded run always ends
    #[arg(long, value_name = "N", value_parser = number())]
    max_answer: Option<u32>,
    /// Extend no block beyond N rows, rounded up to whole segments; row r is the odd move 2r+1
    /// [default: 512 for --whole-cone and --survey]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_ROWS)))]
    rows: Option<u32>,
    /// With --position: build its entire gcd-2 cone
    #[arg(long)]
    whole_cone: bool,
    /// With --survey: take no half of genus above N
    #[arg(long, value_name = "N")]
    max_genus: Option<u32>,
    /// With --survey: take no block of more than N shapes
    #[arg(long, value_name = "N")]
    max_shapes: Option<u64>,
    /// Leave results unchecked, for `sylver verify` or a later run to check
    #[arg(long, overrides_with = "verify")]
    no_verify: bool,
    /// Check results as they are found, whatever a job file says [default]
    #[arg(long, overrides_with = "no_verify")]
    verify: bool,
    #[command(flatten)]
    cluster: cluster::SearchOptions,
}

#[derive(serde::Serialize)]
struct Summary {
    #[serde(flatten)]
    status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    cluster: Option<Overview>,
    this_run: RunGains,
    stopped: Stopped,
}

pub fn run(arguments: Arguments, common: &Common) -> Result<Exit> {
    let stop = stop_on_signals()?.within(common.time);
    let targets = arguments.targets()?;
    // A bad budget must be heard of before a store is made.
    common.budget()?;
    let settings = Settings { verify_as_it_goes: !arguments.no_verify, ..Settings::default() };
    let bounds = arguments.bounds();
    // Asked of a reader, as a writer would put damage right before anyone had heard of it.
    let holds_a_run = |path| Ok::<_, Error>(!Store::open_reader(path)?.checkpoint().is_empty());
    if !arguments.resume && Store::exists(common.store_path()) && holds_a_run(common.store_path())?
    {
        return Err(Error::Input(format!(
            "the store {} already holds a run; add --resume to continue it, or name another with \
             --store",
            common.store_path().display()
        )));
    }
    let store = Store::open_writer(
        common.store_path(),
        &StoreOptions { is_thorough: true, ..common.store_options() },
    )?;
    let (mut campaign, progress) = setup::over(store, common, settings)?;
    let is_on_cluster = arguments.cluster.install(&mut campaign, common)?;
    let ending = campaign::search(&mut campaign, &targets, bounds, &stop);
    progress.clear();
    let (stopped, exit) = match ending {
        Ok(stopped) => (stopped, Exit::Done),
        Err(error) if is_full_disk(&error) => {
            warn(&format!("error: {error}. The work so far is kept: make room, then --resume"));
            (Stopped::Disk, Exit::Error)
        }
        Err(error) => return Err(error),
    };
    let status = campaign.status();
    // A coordinator writes its last overview as it ends.
    is_on_cluster.then(|| drop(campaign));
    let cluster = Overview::read(common.store_path()).filter(|_| is_on_cluster);
    if common.json {
        let this_run = status.latest_run.unwrap_or_default();
        say_json(&Summary { status, cluster, this_run, stopped })?;
    } else {
        status::print(&status, "this run", false)?;
        cluster.iter().try_for_each(cluster::print_overview)?;
        say(describe(stopped))?;
    }
    Ok(exit)
}

fn is_full_disk(error: &Error) -> bool {
    let full = [ErrorKind::StorageFull, ErrorKind::QuotaExceeded, ErrorKind::FileTooLarge];
    matches!(error, Error::Io { source, .. } if full.contains(&source.kind()))
}

fn describe(stopped: Stopped) -> &'static str {
    match stopped {
        Stopped::Decided => "stopped: everything asked for is decided",
        Stopped::Exhausted => "stopped: nothing is left to do within the bounds and budgets",
        Stopped::Time => "stopped: the time is up; --resume goes on from here",
        Stopped::Signal => "stopped by a signal; --resume goes on from here",
        Stopped::Disk => "stopped for want of disk space; --resume goes on from here",
    }
}

impl Arguments {
    fn targets(&self) -> Result<Vec<Target>> {
        let Arguments { max_opening, max_reply, max_genus, max_shapes, .. } = *self;
        let goal = match (&self.target, self.opening, &self.position) {
            (Some(list), ..) => {
                Some(("target", Target::Products { primes: primes(list)?, max_opening, max_reply }))
            }
            (_, Some(opening), _) => Some(("opening", Target::Opening { opening, max_reply })),
            (.., Some(words)) if self.whole_cone => {
                Some(("position", Target::WholeCone(half_for_cone(&one_position(words)?)?)))
            }
            (.., Some(words)) => Some(("position", Target::Position(one_position(words)?))),
            _ => None,
        };
        let survey = self.survey.then_some(("survey", Target::Survey { max_genus, max_shapes }));
        let (names, targets): (Vec<&str>, Vec<Target>) = survey.into_iter().chain(goal).unzip();
        let bounds = [
            ("max_opening", max_opening.is_some()),
            ("max_reply", max_reply.is_some()),
            ("whole_cone", self.whole_cone),
            ("max_genus", max_genus.is_some()),
            ("max_shapes", max_shapes.is_some()),
        ];
        let fits = |bound| TARGETS.iter().any(|(n, its)| names.contains(n) && its.contains(&bound));
        let stray = bounds.into_iter().find(|&(bound, is_given)| is_given && !fits(bound));
        Err(Error::Input(match (&names[..], stray) {
            ([], _) => {
                "say what to work on, with --target, --opening, --position or --survey; the \
                        main job is `sylver search --target 2,3 --resume`"
                    .into()
            }
            ([.., name], Some((bound, _))) => {
                format!("--{} has no meaning with --{name}", bound.replace('_', "-"))
            }
            ([_, name], _) if max_genus.is_none() && max_shapes.is_none() => {
                format!(
                    "--survey never ends without --max-genus or --max-shapes, so --{name} would never start"
                )
            }
            _ => return Ok(targets),
        }))
    }

    /// `--max-answer` bounds the rows too, or a run could not be sure to end.
    fn bounds(&self) -> Bounds {
        Bounds {
            rows: self.rows.or(self.max_answer.map(|most| (most / 2 + 1).max(DEFAULT_ROWS))),
            max_answer: self.max_answer,
        }
    }
}

fn primes(words: &[String]) -> Result<Vec<u32>> {
    let numbers = crate::position::parse_numbers(&words.join(" "));
    let numbers = numbers.map_err(|error| Error::Input(format!("--target: {error}")))?;
    match numbers.iter().find(|&&n| !theorems::is_prime(n)) {
        None if numbers.is_empty() => Err(Error::Input("--target lists no prime".into())),
        None => Ok(numbers),
        Some(n) => Err(Error::Input(format!(
            "--target lists primes, and {n} is not one; for a single opening use --opening {n}"
        ))),
    }
}

fn half_for_cone(position: &Position) -> Result<Semigroup> {
    let refuse = |why: String| Error::Input(format!("{position} has no cone to build: {why}"));
    if position.gcd() != 2 {
        return Err(refuse(format!("its gcd is {}, and --whole-cone needs gcd 2", position.gcd())));
    }
    let half = position.reduced().ok_or_else(|| {
        let most = (tablebase::MAX_MULTIPLICITY, tablebase::MAX_FROBENIUS);
        refuse(format!(
            "a half's limits are multiplicity {} and Frobenius number {}",
            most.0, most.1
        ))
    })?;
    tablebase::accepts(&half).map_err(|error| refuse(error.to_string()))?;
    Ok(half)
}
