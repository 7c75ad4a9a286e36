//! An explanation as lines of text.

use super::analyse::{Explanation, LineOfPlay};
use crate::campaign::status::{Hinge, outcome_name, trust_name};
use crate::position::Outcome;
use crate::units::{show_count, show_winners};

pub fn text(explained: &Explanation) -> Vec<String> {
    let Explanation { line, gcd, kind, .. } = explained;
    let mut lines = vec![sentence(line, TrustNote::Given)];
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
    let hinges = explained.hinges.iter().filter(|hinge| hinge.position != line.position);
    lines
        .extend(hinges.map(|Hinge { position, bound }| {
            format!("hinge {position}: {}", bound.describe(*gcd))
        }));
    lines.extend(explained.would_decide.clone());
    if let Some(conditional) = &explained.conditional {
        lines.push(format!("{}:", conditional.sentence(&line.position)));
        lines.extend(explained.argument.iter().map(|step| format!("  {step}")));
        lines.push(
            "Every other move that these steps need is proved to lose. No assumption is proved."
                .into(),
        );
    }
    lines
}

/// Whether a sentence goes on to say if its outcome is verified.
#[derive(Clone, Copy, PartialEq, Eq)]
enum TrustNote {
    Given,
    /// The line above has said the same.
    LeftOut,
}

/// One sentence on a position.
fn sentence(LineOfPlay { position, finding, reason, .. }: &LineOfPlay, note: TrustNote) -> String {
    let winners = show_winners(&finding.winning_moves, &finding.one_of);
    let trust = finding
        .outcome
        .filter(|_| note == TrustNote::Given)
        .map(|_| format!(" ({})", trust_name(finding.verified)));
    format!(
        "{position} is {}{winners}{}: {reason}",
        outcome_name(finding.outcome),
        trust.unwrap_or_default()
    )
}

fn add_moves(line: &LineOfPlay, indent: &str, lines: &mut Vec<String>) {
    for child in line.moves.iter().flatten() {
        let verdict = match child.finding.outcome {
            Some(Outcome::P) => "wins",
            Some(Outcome::N) => "loses",
            None => "is open",
        };
        let is_news =
            line.finding.outcome.is_none() || child.finding.verified != line.finding.verified;
        let words = sentence(child, if is_news { TrustNote::Given } else { TrustNote::LeftOut });
        lines.push(format!("{indent}{} {verdict}: {words}", child.by_move.unwrap_or_default()));
        add_moves(child, &format!("{indent}  "), lines);
    }
    lines.extend(line.families.iter().map(|family| {
        let verdict = if family.outcome == Some(Outcome::N) { " loses" } else { ", unknown" };
        format!("{indent}{}{verdict}: {}", family.moves, family.rule)
    }));
}
