//! `sylver search`.

use super::cite::CitedTable;
use super::common::{one_position, say, say_json, warn};
use super::signals::stop_on_signals;
use super::status::Detail;
use super::{Common, Exit, overview, setup, status};
use crate::campaign::checkpoint::Checkpoint;
use crate::campaign::checkpoint::RunGains;
use crate::campaign::gains::GainsSummary;
use crate::campaign::scope::{Classification, Scope};
use crate::campaign::status::Status;
use crate::campaign::{Bounds, Settings};
use crate::cluster::overview::Overview;
use crate::engines::{MAX_FROBENIUS, MAX_MULTIPLICITY, SegmentId, accepts, cone};
use crate::error::{Error, Result};
use crate::format::name::Engine;
use crate::format::segment::MAX_ROWS;
use crate::position::{MAX_NUMBER, Position, theorems};
use crate::questions::{self, Stopped, Target};
use crate::store::{Store, StoreOptions, is_full_disk};
use crate::units::{parse_time, show_list};
use clap::builder::RangedI64ValueParser;
use std::path::PathBuf;
use std::time::Duration;

const HELP: &str = "\
Examples:
  sylver search --target 2,3 --resume                  the main job; Ctrl-C stops it cleanly
  sylver search --target 2,3 --resume --time 8h --memory 8G --disk 40G
  sylver search --target 2,3 --resume --cite data/replies.tsv   goes straight to new ground
  sylver search --opening 18 --max-reply 22 --resume   ends once those replies are settled
  sylver search --position 16,26 --whole-cone --resume
  sylver search --position 15,27,63,66 --whole-cone --max-answer 10000 --resume
  sylver search --survey --max-genus 12 --resume
  sylver search --survey --gcd 3 --max-genus 9 --resume
  sylver search --job jobs/overnight.toml --time 2h    flags override the file
  sylver search --target 2,3 --resume --server nats://127.0.0.1:4222   `sylver worker`s compute";

/// The options that say what to work on, each with the options that only make sense beside it.
pub const TARGETS: [(&str, &[&str]); 4] = [
    ("target", &["max_opening", "max_reply"]),
    ("opening", &["max_reply"]),
    ("position", &["whole_cone"]),
    ("survey", &["max_genus", "max_shapes", "gcd", "within", "effort"]),
];

const DEFAULT_EFFORT: Duration = Duration::from_secs(30);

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
    /// Classify every position with gcd 2, a genus at a time, to list the P-positions. Beside other
    /// work it comes first, and needs a bound
    #[arg(long)]
    survey: bool,
    /// Take options from a TOML file, such as `max-reply = 36`; flags override it
    #[arg(long, value_name = "FILE")]
    job: Option<PathBuf>,
    /// Continue the store, or start it if there is none
    #[arg(long)]
    resume: bool,
    /// Leave alone the replies that this table answers, on trust; it may be given several times. The
    /// store remembers them, apart from its own results
    #[arg(long, value_name = "FILE")]
    cite: Vec<PathBuf>,
    /// Drop what earlier runs have cited, so that the search takes those replies up
    #[arg(long)]
    forget_citations: bool,
    /// With --target: take no opening above N
    #[arg(long, value_name = "N", value_parser = number())]
    max_opening: Option<u32>,
    /// With --target or --opening: take no reply above N
    #[arg(long, value_name = "N", value_parser = number())]
    max_reply: Option<u32>,
    /// Try no answer above N, so that a bounded run always ends [default: 1000 for a whole cone with gcd 3]
    #[arg(long, value_name = "N", value_parser = number())]
    max_answer: Option<u32>,
    /// Extend no gcd-2 block beyond N rows, rounded up to whole segments; row r is the odd move 2r+1
    /// [default: 512 for --whole-cone; a survey goes beyond 512 where it must]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_ROWS)))]
    rows: Option<u32>,
    /// With --position: build its entire cone, for gcd 2 or 3
    #[arg(long)]
    whole_cone: bool,
    /// With --survey: 2, or 3 for the short positions with gcd 3 [default: 2]
    #[arg(long, value_name = "2|3", value_parser = clap::value_parser!(u32).range(2..=3))]
    gcd: Option<u32>,
    /// With --survey: only positions that contain this one
    #[arg(long, value_name = "POS", num_args = 1.., allow_negative_numbers = true)]
    within: Option<Vec<String>>,
    /// With --survey: the time for each position that is hard to decide, summed over runs. Several
    /// threads get half of it [default: 30s]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    effort: Option<Duration>,
    /// With --survey: take no position of genus above N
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
    #[cfg(feature = "cluster")]
    cluster: super::cluster::SearchOptions,
}

#[derive(serde::Serialize)]
struct SearchSummary {
    #[serde(flatten)]
    status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    cluster: Option<Overview>,
    #[serde(skip_serializing_if = "Option::is_none")]
    survey: Option<Classification>,
    this_run: RunGains,
    stopped: Stopped,
}

pub fn run(arguments: Arguments, common: &Common) -> Result<Exit> {
    let signals = stop_on_signals()?;
    let stop = signals.within(common.time);
    let targets = arguments.targets()?;
    // A bad budget must be reported before a store is made.
    common.budget()?;
    let cited = arguments.cite.iter().map(|path| CitedTable::read(path, &signals));
    let cited = cited.collect::<Result<Vec<_>>>()?;
    let settings = Settings { verify_as_it_goes: !arguments.no_verify, ..Settings::default() };
    let bounds = arguments.bounds();
    // This opens a reader, since a writer would repair any damage before the user had been told of it.
    let holds_a_run =
        |path| Store::open_reader(path).map(|it| Checkpoint::decode(it.checkpoint()).has_run());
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
        &StoreOptions { is_thorough: true, stop: signals, ..common.store_options() },
    )?;
    let (mut campaign, progress) = setup::over(store, common, settings)?;
    if arguments.forget_citations {
        campaign.frontier.checkpoint_mut().citations = Default::default();
    }
    for table in cited {
        let words = table.describe();
        campaign.frontier.checkpoint_mut().citations.replace_table(&table.name, table.citations)?;
        campaign.observer().announce(&words);
    }
    #[cfg(feature = "cluster")]
    let is_on_cluster = arguments.cluster.install(&mut campaign, common)?;
    #[cfg(not(feature = "cluster"))]
    let is_on_cluster = false;
    let ending = questions::search(&mut campaign, &targets, bounds, &stop);
    progress.clear();
    let (stopped, exit) = match ending {
        Ok(Stopped::Disk) if campaign.store().is_short_of_disk() => {
            warn(
                "error: the disk is nearly full. The work so far is kept: make room, then --resume",
            );
            (Stopped::Disk, Exit::Error)
        }
        Ok(stopped) => (stopped, Exit::Done),
        Err(error) if is_full_disk(&error) => {
            warn(&format!("error: {error}. The work so far is kept: make room, then --resume"));
            (Stopped::Disk, Exit::Error)
        }
        Err(error) => return Err(error),
    };
    let (status, survey) = (campaign.status(), campaign.survey.take());
    // A coordinator writes its last overview as it ends.
    is_on_cluster.then(|| drop(campaign));
    let cluster = Overview::read(common.store_path()).filter(|_| is_on_cluster);
    if common.json {
        let this_run = status.latest_run.clone().unwrap_or_default();
        say_json(&SearchSummary { status, cluster, survey, this_run, stopped })?;
    } else {
        status::print(&status, &GainsSummary::of_this_run(&status), Detail::Brief)?;
        cluster.iter().try_for_each(overview::print_overview)?;
        if let (Some(survey), Some(Target::Survey(scope, _))) = (&survey, targets.first()) {
            print_survey(survey, scope, stopped)?;
        }
        say(describe(stopped))?;
    }
    Ok(exit)
}

fn print_survey(survey: &Classification, scope: &Scope, stopped: Stopped) -> Result<()> {
    let genus = |position: &Position| position.reduced().map_or(0, |core| core.genus());
    for same in survey.p_positions.chunk_by(|a, b| genus(a) == genus(b)).filter(|_| scope.gcd == 3)
    {
        say(&format!("P at genus {}: {}", genus(&same[0]), show_list(same)))?;
    }
    say(&survey.describe(scope))?;
    if survey.undecided.is_empty() || stopped != Stopped::Exhausted {
        return Ok(());
    }
    say("A higher --effort, with no --rows or --max-answer, may decide more of them.")?;
    if scope.gcd == 3 {
        say(
            "Those that are blocked need far moves in their hinges, which `search --position` tries.",
        )?;
    }
    Ok(())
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
                Some(("position", Target::WholeCone(root_of_cone(&one_position(words)?)?)))
            }
            (.., Some(words)) => Some(("position", Target::Position(one_position(words)?))),
            _ => None,
        };
        let effort = self.effort.unwrap_or(DEFAULT_EFFORT);
        let survey = self
            .survey
            .then(|| self.scope())
            .transpose()?
            .map(|scope| ("survey", Target::Survey(scope, effort)));
        let (names, targets): (Vec<&str>, Vec<Target>) = survey.into_iter().chain(goal).unzip();
        let bounds = [
            ("max_opening", max_opening.is_some()),
            ("max_reply", max_reply.is_some()),
            ("whole_cone", self.whole_cone),
            ("max_genus", max_genus.is_some()),
            ("max_shapes", max_shapes.is_some()),
            ("gcd", self.gcd.is_some()),
            ("within", self.within.is_some()),
            ("effort", self.effort.is_some()),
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

    fn scope(&self) -> Result<Scope> {
        let within = self.within.as_deref().map(one_position).transpose()?.unwrap_or_default();
        let (gcd, Arguments { max_genus, max_shapes, .. }) = (self.gcd.unwrap_or(2), self);
        if !within.gcd().is_multiple_of(gcd) {
            return Err(Error::Input(format!("no position with gcd {gcd} contains {within}")));
        }
        if gcd == 3 && max_shapes.is_some() {
            return Err(Error::Input("--max-shapes has no meaning with --gcd 3".into()));
        }
        Ok(Scope { gcd, within, max_genus: *max_genus, max_shapes: *max_shapes })
    }

    fn bounds(&self) -> Bounds {
        let bounds = Bounds::up_to(self.max_answer);
        Bounds { rows: self.rows.or(bounds.rows), ..bounds }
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

fn root_of_cone(position: &Position) -> Result<SegmentId> {
    let refuse = |why: String| Error::Input(format!("{position} has no cone to build: {why}"));
    if Engine::for_gcd(position.gcd()).is_none() {
        let gcd = position.gcd();
        return Err(refuse(format!("its gcd is {gcd}, and --whole-cone needs gcd 2 or 3")));
    }
    let first = SegmentId::first_of(position).ok_or_else(|| {
        refuse(format!(
            "over its gcd, the limits are multiplicity {MAX_MULTIPLICITY} and Frobenius number {MAX_FROBENIUS}"
        ))
    })?;
    let accepted = accepts(first.engine, &first.core)
        .and_then(|()| first.accepts_shapes(cone::count_shapes(&first.core)));
    accepted.map(|()| first).map_err(|error| refuse(error.to_string()))
}
