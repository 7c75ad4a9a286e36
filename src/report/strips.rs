//! Each opening's replies, as a strip of cells.

use super::placeholder;
use crate::campaign::knowledge::conditional::Conditional;
use crate::campaign::status::{Finding, OpeningStatus, ReplyState, ReplyStatus, RuledOut, Status};
use crate::position::{Outcome, Position};
use crate::units::{show_joined, show_list, show_winners};
use maud::{Markup, html};
use std::collections::BTreeMap;

/// How many openings are shown unfolded. The least openings get most of the time, so any more are folded
/// away.
const UNFOLDED_OPENINGS: usize = 4;

/// How many cells of a strip are shown before the rest are folded away.
const UNFOLDED_CELLS: usize = 40;

pub fn html(status: &Status) -> Markup {
    if status.openings.is_empty() && status.positions.is_empty() {
        return placeholder(html! {
            "No opening has been taken up. " code { "sylver search --target 2,3" } " starts on them."
        });
    }
    let (with_replies, others): (Vec<_>, Vec<_>) =
        status.openings.iter().partition(|opening| !opening.replies.is_empty());
    let (first, later) = with_replies.split_at(with_replies.len().min(UNFOLDED_OPENINGS));
    let all_are_decided = others.iter().all(|other| other.finding.outcome.is_some());
    let other_cells = others.iter().map(|other| {
        cell(
            &other.opening.to_string(),
            &Position::generated_by([other.opening]),
            &other.finding,
            other.conditional.as_ref(),
        )
    });
    let given_cells = status.positions.iter().map(|given| {
        let position = Position::generated_by(given.position.iter().copied());
        cell(&position.to_string(), &position, &given.finding, given.outlook.conditional.as_ref())
    });
    html! {
        @for opening in first { (replies(opening)) }
        @if !later.is_empty() {
            details {
                summary { "More openings: " (show_list(later.iter().map(|later| later.opening))) }
                @for opening in later { (replies(opening)) }
            }
        }
        @if !others.is_empty() {
            @let title = if all_are_decided { "Decided" } else { "Others" };
            (strip(title, "opening over reply", other_cells))
        }
        @if !status.positions.is_empty() { (strip("Positions", "over a winning move", given_cells)) }
    }
}

fn replies(opening: &OpeningStatus) -> Markup {
    let number = opening.opening;
    let named =
        opening.replies.iter().map(|&ReplyStatus { reply, status, answer, verified, .. }| {
            let outcome = match status {
                ReplyState::Answered => Some(Outcome::N),
                ReplyState::Wins => Some(Outcome::P),
                ReplyState::Open | ReplyState::Cited => None,
            };
            (
                reply,
                Finding {
                    outcome,
                    winning_moves: Vec::from_iter(answer),
                    one_of: vec![],
                    verified,
                },
            )
        });
    let by_cases = opening.ruled_out.iter().cloned().map(|RuledOut { reply, one_of, verified }| {
        (reply, Finding { outcome: Some(Outcome::N), winning_moves: vec![], one_of, verified })
    });
    let conditional =
        |reply| opening.replies.iter().find(|it| it.reply == reply)?.outlook.conditional.as_ref();
    let cells = BTreeMap::from_iter(named.chain(by_cases)).into_iter().map(|(reply, finding)| {
        if let Some(cited) =
            opening.replies.iter().find(|it| it.reply == reply && it.cited_from.is_some())
        {
            return cited_cell(number, cited);
        }
        cell(
            &reply.to_string(),
            &Position::generated_by([number, reply]),
            &finding,
            conditional(reply),
        )
    });
    let winner = opening.replies.iter().find(|reply| reply.status == ReplyState::Wins);
    let note = match (winner, opening.show_least_open()) {
        (Some(winner), _) if winner.verified => format!("the reply {} wins", winner.reply),
        (Some(winner), _) => format!("the reply {} wins, not verified", winner.reply),
        (None, Some(reply)) => format!("least open reply {reply}"),
        (None, None) => String::new(),
    };
    strip(&format!("Opening {number}"), &note, cells)
}

fn cited_cell(opening: u32, ReplyStatus { reply, answer, cited_from, .. }: &ReplyStatus) -> Markup {
    let (position, winner) =
        (Position::generated_by([opening, *reply]), show_winners(answer.as_slice(), &[]));
    let source = cited_from.as_deref().unwrap_or_default();
    let description = format!("{source} has {position} as N{winner} (cited, and not checked here)");
    let below = answer.map_or("N".into(), |answer| answer.to_string());
    html! { li.cell.cited title=(description) aria-label=(description) { b { (reply) } span { (below) "§" } } }
}

fn strip(title: &str, note: &str, cells: impl Iterator<Item = Markup>) -> Markup {
    let cells = Vec::from_iter(cells);
    let (first, later) = cells.split_at(cells.len().min(UNFOLDED_CELLS));
    let list = |cells: &[Markup]| html! { ul.cells { @for cell in cells { (cell) } } };
    html! {
        .strip {
            div { h3 { (title) } p.note { (note) } }
            div {
                (list(first))
                @if !later.is_empty() { details { summary { (later.len()) " more" } (list(later)) } }
            }
        }
    }
}

/// One cell of a strip. Fill, border and sign each tell the states apart, so none depends on colour.
fn cell(
    label: &str,
    position: &Position,
    finding: &Finding,
    conditional: Option<&Conditional>,
) -> Markup {
    if let Some(result) = conditional {
        let description = format!("{position} is {}", result.describe());
        let below = result.winning_moves.first().map_or("P".into(), u32::to_string);
        return html! {
            li.cell.conditional title=(description) aria-label=(description) { b { (label) } span { (below) "‡" } }
        };
    }
    let (state, sign, trust) = match (finding.outcome, finding.verified) {
        (None, _) => ("open", "", ""),
        (_, true) => ("verified", "", " (verified)"),
        (_, false) => ("found", "*", " (found, not verified)"),
    };
    let (below, words) = match (finding.outcome, finding.winning_moves.first()) {
        (None, _) => ("?".into(), "open".into()),
        (Some(Outcome::P), _) => ("★ P".into(), "P".into()),
        (Some(Outcome::N), None) if finding.one_of.is_empty() => ("N".into(), "N".into()),
        (Some(Outcome::N), None) => {
            (show_joined(&finding.one_of, "or"), format!("N{}", show_winners(&[], &finding.one_of)))
        }
        (Some(Outcome::N), Some(n)) => (n.to_string(), format!("N by {n}")),
    };
    let description = format!("{position} is {words}{trust}");
    html! {
        li.cell.(state) title=(description) aria-label=(description) { b { (label) } span { (below) (sign) } }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_winning_reply_is_told_with_its_trust() {
        for (verified, state, note) in [(true, "verified", "wins<"), (false, "found", "wins, not")]
        {
            let reply = ReplyStatus { status: ReplyState::Wins, verified, ..ReplyStatus::open(8) };
            let html = replies(&OpeningStatus {
                opening: 12,
                least_open_reply: Some(10),
                replies: vec![reply],
                ..OpeningStatus::default()
            })
            .into_string();
            assert!(html.contains(&format!("cell {state}\" title=\"{{8,12}} is P")), "{html}");
            assert!(html.contains(&format!("the reply 8 {note}")), "{html}");
        }
    }
}
