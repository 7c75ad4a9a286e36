//! The summary of a store in words, for `sylver status` and the end of a search.

use crate::campaign::gains::{GainsSummary, show_decided};
use crate::campaign::run_record::{describe_disk, describe_time};
use crate::campaign::status::{
    Finding, OpeningStatus, Outlook, PositionStatus, ReplyState, ReplyStatus, RuledOut, Status,
    outcome_name, trust_name,
};
use crate::cli::common::say;
use crate::error::Result;
use crate::position::Position;
use crate::units::{
    show_count, show_counted, show_joined, show_list, show_seconds, show_some, show_winners,
};
use std::collections::BTreeSet;

/// Marks a result that the checker has not accepted yet.
const UNVERIFIED: &str = "*";

/// A brief summary lists the replies of up to so many open openings, with the outlook of the least open ones.
const MOST_OPENINGS_IN_FULL: usize = 2;
const OUTLOOKS_SHOWN: usize = 3;

/// With more open openings than `MOST_OPENINGS_IN_FULL`, this many get a line each.
const OPENINGS_SHOWN: usize = 4;

/// A list is cut short after so many characters.
const LIST_WIDTH: usize = 60;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// A summary that fits about one screen.
    Brief,
    EveryReply,
}

pub fn print(status: &Status, gains: &GainsSummary<'_>, detail: Detail) -> Result<()> {
    let mut lines = status.contradicted_citations.clone();
    lines.extend(gains.lines());
    let open = status.openings.iter().filter(|it| it.finding.outcome.is_none());
    if detail == Detail::EveryReply || open.count() <= MOST_OPENINGS_IN_FULL {
        lines.extend(status.openings.iter().flat_map(|it| opening_in_full(it, detail)));
    } else {
        lines.extend(conditional_results(status));
        lines.extend(openings_in_brief(status));
    }
    lines.extend(status.positions.iter().flat_map(given_position));
    lines.extend(totals(status));
    lines.iter().try_for_each(|line| say(line))
}

/// Lines on the conditional results. The first few on openings are stated in full, and the others only
/// named.
fn conditional_results(status: &Status) -> Vec<String> {
    let (of_openings, others): (Vec<_>, Vec<_>) =
        status.conditional_results().into_iter().partition(|(it, _)| it.generators().len() == 1);
    let mut lines = vec![];
    let others = others.iter().filter(|(position, result)| !result.is_routine(position));
    let mut names = Vec::from_iter(others.map(|(position, _)| position.to_string()));
    for (position, result) in of_openings.iter().take(MOST_OPENINGS_IN_FULL) {
        let opening = position.generators()[0];
        lines.push(format!("conditional: the opening {opening} is {}", result.describe()));
    }
    names.splice(..0, of_openings.iter().skip(MOST_OPENINGS_IN_FULL).map(|it| it.0.to_string()));
    lines.extend((!names.is_empty()).then(|| {
        format!("with a conditional result, not proved: {}", show_some(&names, LIST_WIDTH))
    }));
    lines
}

fn openings_in_brief(status: &Status) -> Vec<String> {
    let (open, decided): (Vec<_>, Vec<_>) =
        status.openings.iter().partition(|it| it.finding.outcome.is_none());
    let line = |opening: &&OpeningStatus| {
        let least = opening.replies.iter().find(|it| Some(it.reply) == opening.least_open_reply);
        let outlook =
            least.map_or(String::new(), |it| format!(": {}", describe_outlook(&it.outlook)));
        heading(opening) + &outlook
    };
    let mut lines = Vec::from_iter(open.iter().take(OPENINGS_SHOWN).map(line));
    let later = open.iter().skip(OPENINGS_SHOWN).map(|it| it.opening.to_string());
    let decided = decided.into_iter().rev().map(show_decided);
    for (label, names) in [("also unknown", Vec::from_iter(later)), ("decided", decided.collect())]
    {
        lines.extend(
            (!names.is_empty()).then(|| format!("{label}: {}", show_some(&names, LIST_WIDTH))),
        );
    }
    lines.push(
        "(`sylver status --opening N` has each reply, and what each conditional result assumes)"
            .into(),
    );
    lines
}

fn heading(opening: &OpeningStatus) -> String {
    let least = opening.show_least_open().map(|reply| format!("; least open reply {reply}"));
    format!(
        "opening {} is {}{}",
        opening.opening,
        describe(&opening.finding),
        least.unwrap_or_default()
    )
}

fn opening_in_full(opening: &OpeningStatus, detail: Detail) -> Vec<String> {
    let mut lines =
        Vec::from_iter(opening.conditional.iter().map(|it| format!("it is {}", it.describe())));
    lines.extend(settled_replies(opening));
    let open = || opening.replies.iter().filter(|reply| reply.status == ReplyState::Open);
    if detail == Detail::Brief && open().next().is_some() {
        lines.push(format!("open: {}", show_list(open().map(|it| it.reply))));
    }
    for ReplyStatus { reply, outlook, .. } in open() {
        let position = Position::generated_by([opening.opening, *reply]);
        let conditional = outlook.conditional.iter();
        lines.extend(
            conditional.map(|it| format!("conditional {reply}: {position} is {}", it.describe())),
        );
    }
    let shown = if detail == Detail::Brief { OUTLOOKS_SHOWN } else { usize::MAX };
    for ReplyStatus { reply, outlook, .. } in open().take(shown) {
        let gcd = num_integer::gcd(opening.opening, *reply);
        let bound = outlook.bound.map_or(String::new(), |it| format!("; {}", it.describe(gcd)));
        lines.push(format!("open {reply}: {}{bound}", describe_outlook(outlook)));
        lines.extend(outlook.hinges.iter().map(|hinge| format!("  {}", hinge.describe())));
    }
    [heading(opening)].into_iter().chain(lines.iter().map(|line| format!("  {line}"))).collect()
}

/// The replies that the engine or a cited table rules out.
fn settled_replies(opening: &OpeningStatus) -> Vec<String> {
    let with =
        |state: ReplyState| opening.replies.iter().filter(move |reply| reply.status == state);
    let name = |reply: &ReplyStatus| {
        format!(
            "{}{}",
            reply.reply,
            reply.answer.map_or(String::new(), |answer| format!("→{answer}"))
        )
    };
    let mut lines = vec![];
    if with(ReplyState::Answered).next().is_some() {
        let key = match with(ReplyState::Answered).all(|reply| reply.verified) {
            true => "all verified".into(),
            false => format!("{UNVERIFIED} found, not verified"),
        };
        let marked =
            |reply: &ReplyStatus| name(reply) + if reply.verified { "" } else { UNVERIFIED };
        lines.push(format!(
            "answered ({key}): {}",
            show_list(with(ReplyState::Answered).map(marked))
        ));
    }
    lines.extend(opening.ruled_out.iter().map(|RuledOut { reply, one_of, verified }| {
        format!(
            "{reply} loses by cases, to {} ({})",
            show_joined(one_of, "or"),
            trust_name(*verified)
        )
    }));
    for source in
        BTreeSet::from_iter(opening.replies.iter().filter_map(|it| it.cited_from.as_ref()))
    {
        let cited = opening.replies.iter().filter(|it| it.cited_from.as_ref() == Some(source));
        lines.push(format!(
            "cited from {source} (not checked here): {}",
            show_list(cited.map(name))
        ));
    }
    lines
}

fn given_position(PositionStatus { position, finding, outlook }: &PositionStatus) -> Vec<String> {
    let position = Position::named(position.clone());
    let next = outlook.next_task.iter().map(|_| describe_outlook(outlook));
    let bound = outlook.bound.map(|bound| bound.describe(position.gcd()));
    let notes = String::from_iter(next.chain(bound).map(|words| format!("; {words}")));
    let mut lines = vec![format!("{position} is {}{notes}", describe(finding))];
    lines.extend(outlook.conditional.iter().map(|it| format!("  it is {}", it.describe())));
    lines.extend(outlook.hinges.iter().map(|hinge| format!("  {}", hinge.describe())));
    lines
}

fn totals(status: &Status) -> Vec<String> {
    let count = |all: u64, verified: u64| {
        format!("{} ({} verified)", show_count(all), show_count(verified))
    };
    let blocks = count(status.blocks, status.verified_blocks);
    let infinite = count(status.p_positions, status.verified_p_positions);
    let finite = count(status.finite_p_positions, status.verified_finite_p_positions);
    let (time, parts) =
        (show_seconds(status.core_seconds), describe_time(&status.core_seconds_by_kind));
    let mut lines = vec![
        format!("blocks: {blocks}, with {}", show_counted(status.shapes, "shape")),
        format!("P-positions with gcd above 1: {infinite}; from finite search: {finite}"),
        format!("time searched, over all cores: {time} ({parts})"),
    ];
    lines.extend(status.latest_run.iter().filter(|_| status.runs.len() > 1).map(|run| {
        let (time, parts) =
            (show_seconds(run.core_seconds), describe_time(&run.core_seconds_by_kind));
        format!("the latest run took, over all cores: {time} ({parts})")
    }));
    lines.push(format!("store: {}", describe_disk(status, status.latest_run.as_ref())));
    lines
}

fn describe(Finding { outcome, winning_moves, one_of, verified }: &Finding) -> String {
    let (name, trust) = (outcome_name(*outcome), trust_name(*verified));
    let winners = show_winners(winning_moves, one_of);
    if outcome.is_none() { name.into() } else { format!("{name}{winners} ({trust})") }
}

fn describe_outlook(outlook: &Outlook) -> String {
    let task = outlook.next_task.as_deref().unwrap_or("not taken up yet");
    outlook.price().map_or(task.into(), |price| format!("{task} ({price})"))
}
