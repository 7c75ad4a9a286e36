//! `sylver status`, and the same summary at the end of a search.

use super::common::{say, say_json, say_row};
use super::{Common, Exit, overview, setup};
use crate::campaign::checkpoint::Checkpoint;
use crate::campaign::odds::Tally;
use crate::campaign::run_record::{describe_disk, describe_gains, describe_time};
use crate::campaign::status::{
    Finding, OpeningStatus, Outlook, ReplyState, ReplyStatus, RuledOut, Status, outcome_name,
    trust_name,
};
use crate::cluster::overview::Overview;
use crate::error::Result;
use crate::position::Position;
use crate::units::{show_count, show_counted, show_joined, show_list, show_seconds, show_winners};

const HELP: &str = "\
Examples:
  sylver status                    also while a search runs
  sylver status --frontier         with the outlook of every open reply
  sylver status --tsv > replies.tsv
  sylver status --store night --json";

/// Marks a result that the checker has not accepted yet.
const UNVERIFIED: &str = "*";

/// Without `--frontier`, so many of an opening's least open replies have their outlook shown.
const OUTLOOKS_SHOWN: usize = 3;

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Arguments {
    /// List every open reply's likeliest way to an answer with its whole cost, or its hinges
    #[arg(long)]
    frontier: bool,
    /// Print only the replies to the open openings, as a tab-separated table
    #[arg(long, conflicts_with_all = ["frontier", "json"])]
    tsv: bool,
    /// Print only the record of bets that the search takes its odds from, as a tab-separated table
    #[arg(long, conflicts_with_all = ["frontier", "json", "tsv"])]
    bets: bool,
}

#[derive(serde::Serialize)]
struct Summary {
    #[serde(flatten)]
    status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    cluster: Option<Overview>,
}

pub fn run(arguments: Arguments, common: &Common) -> Result<Exit> {
    let store = setup::reader(common)?;
    let status = Status::of(&store);
    let status =
        Status { disk_budget_bytes: common.disk.unwrap_or(status.disk_budget_bytes), ..status };
    let cluster = Overview::read(common.store_path());
    match arguments {
        Arguments { tsv: true, .. } => print_table(&status)?,
        Arguments { bets: true, .. } => print_bets(&Checkpoint::decode(store.checkpoint()).bets)?,
        _ if common.json => say_json(&Summary { status, cluster })?,
        Arguments { frontier, .. } => {
            print(&status, "latest run", frontier)?;
            cluster.iter().try_for_each(overview::print_overview)?;
        }
    }
    Ok(Exit::Done)
}

fn print_table(status: &Status) -> Result<()> {
    say_row(&[
        &"opening",
        &"reply",
        &"status",
        &"answer",
        &"verified",
        &"next_task",
        &"next_task_core_seconds",
    ])?;
    for OpeningStatus { opening, replies, .. } in &status.openings {
        for ReplyStatus { reply, status, answer, verified, outlook } in replies {
            let Outlook { next_task, next_task_core_seconds, .. } = outlook;
            let answer = answer.map_or(String::new(), |answer| answer.to_string());
            let task = next_task.as_deref().unwrap_or_default();
            let cost = next_task_core_seconds.map_or(String::new(), |cost| format!("{cost:.3}"));
            let status = format!("{status:?}").to_lowercase();
            say_row(&[opening, reply, &status, &answer, verified, &task, &cost])?;
        }
    }
    Ok(())
}

/// `run` names the latest run.
pub fn print(status: &Status, run: &str, with_frontier: bool) -> Result<()> {
    let mut lines = vec![];
    for opening in &status.openings {
        describe_opening(opening, with_frontier, &mut lines);
    }
    for known in &status.positions {
        let position = Position::generated_by(known.position.iter().copied());
        let outlook = known.outlook.next_task.iter().map(|_| describe_outlook(&known.outlook));
        let bound = known.outlook.bound.map(|bound| bound.describe(position.gcd()));
        let notes = outlook.chain(bound).map(|words| format!("; {words}"));
        lines.push(format!(
            "{position} is {}{}",
            describe(&known.finding),
            String::from_iter(notes)
        ));
        lines.extend(
            known.outlook.conditional.iter().map(|it| format!("  it is {}", it.describe())),
        );
        lines.extend(known.outlook.hinges.iter().map(|hinge| format!("  {}", hinge.describe())));
    }
    let count = |all: u64, verified: u64| {
        format!("{} ({} verified)", show_count(all), show_count(verified))
    };
    let blocks = count(status.blocks, status.verified_blocks);
    let infinite = count(status.p_positions, status.verified_p_positions);
    let finite = count(status.finite_p_positions, status.verified_finite_p_positions);
    lines.push(format!("blocks: {blocks}, with {}", show_counted(status.shapes, "shape")));
    lines.push(format!("P-positions with gcd above 1: {infinite}; from finite search: {finite}"));
    let time = (show_seconds(status.core_seconds), describe_time(&status.core_seconds_by_kind));
    lines.push(format!("time searched, over all cores: {} ({})", time.0, time.1));
    if let Some(gains) = &status.latest_run {
        let time = (show_seconds(gains.core_seconds), describe_time(&gains.core_seconds_by_kind));
        lines.push(format!("{run} gained {}", describe_gains(gains)));
        lines.push(format!("{run} took, over all cores: {} ({})", time.0, time.1));
    }
    lines.push(format!("store: {}", describe_disk(status, status.latest_run.as_ref())));
    lines.iter().try_for_each(|line| say(line))
}

fn describe(Finding { outcome, winning_moves, one_of, verified }: &Finding) -> String {
    let (name, trust) = (outcome_name(*outcome), trust_name(*verified));
    let winners = show_winners(winning_moves, one_of);
    if outcome.is_none() { name.into() } else { format!("{name}{winners} ({trust})") }
}

fn describe_opening(opening: &OpeningStatus, with_frontier: bool, lines: &mut Vec<String>) {
    let least = opening
        .least_open_reply
        .map_or(String::new(), |reply| format!("; least open reply {reply}"));
    lines.push(format!("opening {} is {}{least}", opening.opening, describe(&opening.finding)));
    lines.extend(opening.conditional.iter().map(|it| format!("  it is {}", it.describe())));
    let with =
        |state: ReplyState| opening.replies.iter().filter(move |reply| reply.status == state);
    let answer = |reply: &ReplyStatus| {
        let mark = if reply.verified { "" } else { UNVERIFIED };
        let answer = reply.answer.map_or(String::new(), |answer| format!("→{answer}"));
        format!("{}{answer}{mark}", reply.reply)
    };
    if with(ReplyState::Answered).next().is_some() {
        let key = match with(ReplyState::Answered).all(|reply| reply.verified) {
            true => "all verified".into(),
            false => format!("{UNVERIFIED} found, not verified"),
        };
        lines.push(format!(
            "  answered ({key}): {}",
            show_list(with(ReplyState::Answered).map(answer))
        ));
    }
    lines.extend(opening.ruled_out.iter().map(|RuledOut { reply, one_of, verified }| {
        format!(
            "  {reply} loses by cases, to {} ({})",
            show_joined(one_of, "or"),
            trust_name(*verified)
        )
    }));
    let shown = if with_frontier { usize::MAX } else { OUTLOOKS_SHOWN };
    let open = Vec::from_iter(with(ReplyState::Open).map(|reply| reply.reply));
    if !with_frontier && !open.is_empty() {
        lines.push(format!("  open: {}", show_list(open)));
    }
    for ReplyStatus { reply, outlook, .. } in with(ReplyState::Open) {
        let position = Position::generated_by([opening.opening, *reply]);
        let conditional = outlook.conditional.iter();
        lines.extend(
            conditional.map(|it| format!("  conditional {reply}: {position} is {}", it.describe())),
        );
    }
    for ReplyStatus { reply, outlook, .. } in with(ReplyState::Open).take(shown) {
        let gcd = num_integer::gcd(opening.opening, *reply);
        let bound = outlook.bound.map_or(String::new(), |it| format!("; {}", it.describe(gcd)));
        lines.push(format!("  open {reply}: {}{bound}", describe_outlook(outlook)));
        lines.extend(outlook.hinges.iter().map(|hinge| format!("    {}", hinge.describe())));
    }
}

fn describe_outlook(outlook: &Outlook) -> String {
    let way = outlook.next_task.as_deref().unwrap_or("not taken up yet");
    outlook.price().map_or(way.into(), |price| format!("{way} ({price})"))
}

fn print_bets(record: &[Tally]) -> Result<()> {
    say_row(&[&"kind", &"size", &"bets", &"wins", &"core_seconds", &"won_ratios", &"lost_ratios"])?;
    for Tally { kind, size, bets, wins, core_seconds, won_ratios, lost_ratios } in record {
        let (kind, seconds) = (serde_json::json!(kind), format!("{core_seconds:.3}"));
        let [won, lost] = [won_ratios, lost_ratios].map(|ratios| format!("{ratios:.4}"));
        say_row(&[&kind.as_str().unwrap_or_default(), size, bets, wins, &seconds, &won, &lost])?;
    }
    Ok(())
}
