//! `sylver status`, and the same summary at the end of a search.

use super::common::{say, say_json};
use super::{Common, Exit, cluster, session};
use crate::campaign::status::{
    Finding, OpeningStatus, ReplyState, ReplyStatus, Status, outcome_name, trust_name,
};
use crate::cluster::overview::Overview;
use crate::error::Result;
use crate::position::Position;
use crate::units::{show_count, show_list, show_seconds};

const HELP: &str = "\
Examples:
  sylver status                    also while a search runs
  sylver status --frontier         with the next task of each open reply
  sylver status --tsv > replies.tsv
  sylver status --store night --json";

/// Marks a result that the checker has not accepted yet.
const UNVERIFIED: &str = "*";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Arguments {
    /// Also list each open reply's cheapest task, with its estimated cost
    #[arg(long)]
    frontier: bool,
    /// Print only the replies to the open openings, as a tab-separated table
    #[arg(long, conflicts_with_all = ["frontier", "json"])]
    tsv: bool,
}

#[derive(serde::Serialize)]
struct Summary {
    #[serde(flatten)]
    status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    cluster: Option<Overview>,
}

pub fn run(arguments: Arguments, common: &Common) -> Result<Exit> {
    let status = Status::of(&session::reader(common)?);
    let cluster = Overview::read(common.store_path());
    match arguments {
        Arguments { tsv: true, .. } => print_table(&status)?,
        _ if common.json => say_json(&Summary { status, cluster })?,
        Arguments { frontier, .. } => {
            print(&status, frontier)?;
            cluster.iter().try_for_each(cluster::print_overview)?;
        }
    }
    Ok(Exit::Done)
}

fn print_table(status: &Status) -> Result<()> {
    say("opening\treply\tstatus\tanswer\tverified\tnext_task\tnext_task_core_seconds")?;
    for OpeningStatus { opening, replies, .. } in &status.openings {
        for ReplyStatus {
            reply,
            status,
            answer,
            verified,
            next_task,
            next_task_core_seconds,
            ..
        } in replies
        {
            let answer = answer.map_or(String::new(), |answer| answer.to_string());
            let task = next_task.as_deref().unwrap_or_default();
            let cost = next_task_core_seconds.map_or(String::new(), |cost| format!("{cost:.3}"));
            let status = format!("{status:?}").to_lowercase();
            say(&format!("{opening}\t{reply}\t{status}\t{answer}\t{verified}\t{task}\t{cost}"))?;
        }
    }
    Ok(())
}

pub fn print(status: &Status, with_frontier: bool) -> Result<()> {
    let mut lines = vec![];
    for opening in &status.openings {
        describe_opening(opening, with_frontier, &mut lines);
    }
    for known in &status.positions {
        let position = Position::generated_by(known.position.iter().copied());
        lines.push(format!("{position} is {}", describe(&known.finding)));
    }
    let count = |all: u64, verified: u64| {
        format!("{} ({} verified)", show_count(all), show_count(verified))
    };
    let blocks = count(status.blocks, status.verified_blocks);
    let infinite = count(status.p_positions, status.verified_p_positions);
    let finite = count(status.finite_p_positions, status.verified_finite_p_positions);
    lines.push(format!("blocks: {blocks}, with {} shapes", show_count(status.shapes)));
    lines.push(format!("P-positions with gcd above 1: {infinite}; from finite search: {finite}"));
    lines.push(format!("time searched, over all cores: {}", show_seconds(status.core_seconds)));
    lines.iter().try_for_each(|line| say(line))
}

fn describe(Finding { outcome, winning_moves, verified }: &Finding) -> String {
    let (name, trust) = (outcome_name(*outcome), trust_name(*verified));
    match &winning_moves[..] {
        _ if outcome.is_none() => name.into(),
        [] => format!("{name} ({trust})"),
        moves => format!("{name} by {} ({trust})", show_list(moves)),
    }
}

fn describe_opening(opening: &OpeningStatus, with_frontier: bool, lines: &mut Vec<String>) {
    let least = opening
        .least_open_reply
        .map_or(String::new(), |reply| format!("; least open reply {reply}"));
    lines.push(format!("opening {} is {}{least}", opening.opening, describe(&opening.finding)));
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
    if with_frontier {
        lines.extend(with(ReplyState::Open).map(|reply| {
            let task = reply.next_task.as_deref().unwrap_or("not taken up yet");
            let cost = reply.next_task_core_seconds.map(show_seconds);
            let cost =
                cost.map_or(String::new(), |cost| format!(" (estimate: {cost} of one core)"));
            format!("  open {}: {task}{cost}", reply.reply)
        }));
    } else if with(ReplyState::Open).next().is_some() {
        lines.push(format!(
            "  open: {}",
            show_list(with(ReplyState::Open).map(|reply| reply.reply))
        ));
    }
}
