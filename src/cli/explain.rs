//! `sylver explain`.

use super::common::{one_position, say, say_json};
use super::questions::Questions;
use super::signals::stop_on_signals;
use super::{Common, Exit, setup};
use crate::campaign::Settings;
use crate::campaign::analyse::{Explanation, Hinge, Line, explain};
use crate::campaign::status::{Finding, outcome_name, trust_name};
use crate::error::Result;
use crate::position::Outcome;
use crate::units::{show_count, show_winners};

const HELP: &str = "\
Examples:
  sylver explain 5,7                  each move, and why it wins or loses
  sylver explain 6,9 --depth 2        with the moves after each move
  sylver explain 15,27 --store night  what is known of an open position, and what it hinges on

It works on the position until that is decided or blocked. The moves then get 10 seconds, or the rest \
of --time, and are shown as unknown if they need more. At most 20,000 are listed. Ctrl-C shows what is \
known so far. The exit code is 3 if the position stays unknown.";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Arguments {
    /// A position, such as 15,27
    #[arg(value_name = "POS", required = true, allow_negative_numbers = true)]
    position: Vec<String>,
    /// How many moves deep to go
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(0..=16))]
    depth: u32,
    /// Have the checker accept each outcome
    #[arg(long)]
    verify: bool,
}

pub fn run(arguments: Arguments, common: &Common) -> Result<Exit> {
    let (position, stop) = (one_position(&arguments.position)?, stop_on_signals()?);
    let mut questions = Questions::new(common, Settings::default())?;
    let explained = questions.ask(|campaign| {
        setup::tell_if_open_problem(campaign, &position);
        explain(campaign, &position, arguments.depth, arguments.verify, &stop.within(common.time))
    });
    let closed = questions.close();
    let explained = explained.and_then(|explained| closed.map(|()| explained))?;
    if common.json { say_json(&explained) } else { say(&text(&explained).join("\n")) }?;
    let Finding { outcome, verified, .. } = explained.line.finding;
    Ok(if outcome.is_some() && (verified || !arguments.verify) {
        Exit::Done
    } else {
        Exit::Unknown
    })
}

fn text(explained: &Explanation) -> Vec<String> {
    let Explanation { line, gcd, kind, .. } = explained;
    let mut lines = vec![sentence(line, true)];
    let invariants = explained.genus.zip(explained.frobenius).map(|(genus, frobenius)| {
        let over = if *gcd > 1 { format!(" divided by {gcd},") } else { String::new() };
        let symmetric =
            if explained.symmetric == Some(true) { "symmetric" } else { "not symmetric" };
        format!(
            ";{over} genus {}, Frobenius number {}, {symmetric}",
            show_count(genus),
            show_count(frobenius)
        )
    });
    lines.push(format!("gcd {gcd}, {kind}{}", invariants.unwrap_or_default()));
    add_moves(line, "  ", &mut lines);
    lines.extend(explained.hinges.iter().map(|Hinge { position, no_winner_up_to }| {
        format!(
            "hinge {position}: no move up to {} that makes it finite wins",
            show_count((*no_winner_up_to).into())
        )
    }));
    lines.extend(explained.would_decide.clone());
    lines
}

/// Trust is told unless it is that of the line above.
fn sentence(Line { position, finding, reason, .. }: &Line, tells_trust: bool) -> String {
    let winners = show_winners(&finding.winning_moves, &finding.one_of);
    let trust = finding
        .outcome
        .filter(|_| tells_trust)
        .map(|_| format!(" ({})", trust_name(finding.verified)));
    format!(
        "{position} is {}{winners}{}: {reason}",
        outcome_name(finding.outcome),
        trust.unwrap_or_default()
    )
}

fn add_moves(line: &Line, indent: &str, lines: &mut Vec<String>) {
    for child in line.moves.iter().flatten() {
        let verdict = match child.finding.outcome {
            Some(Outcome::P) => "wins",
            Some(Outcome::N) => "loses",
            None => "is open",
        };
        let words = sentence(
            child,
            line.finding.outcome.is_none() || child.finding.verified != line.finding.verified,
        );
        lines.push(format!("{indent}{} {verdict}: {words}", child.by_move.unwrap_or_default()));
        add_moves(child, &format!("{indent}  "), lines);
    }
    lines.extend(line.families.iter().map(|family| {
        let verdict = if family.outcome == "N" { " loses" } else { ", unknown" };
        format!("{indent}{}{verdict}: {}", family.moves, family.rule)
    }));
}
