//! One position of a table, and the marks and notes that say how far it can be trusted.

use crate::campaign::knowledge::conditional::{Conditional, ConditionalOutcome};
use crate::campaign::status::{Finding, outcome_name};
use crate::export::grid::GridLayout;
use crate::position::{Outcome, Position};
use crate::units::{show_count, show_joined, show_list};
use serde::Serialize;
use std::collections::BTreeSet;

/// The note that goes under a table which has a sign, and the test of whether an entry has that sign.
struct Sign {
    note: &'static str,
    marks: fn(&TableEntry, GridLayout) -> bool,
}

const SIGNS: [Sign; 4] = [
    Sign {
        note: "? Unknown.",
        marks: |entry, layout| {
            let has_hint = entry.cited_from.is_some() || entry.conditional.is_some();
            layout == GridLayout::Matrix && entry.finding.outcome.is_none() && !has_hint
        },
    },
    Sign {
        note: "… The list is incomplete: other moves may win.",
        marks: |entry, _| entry.lists_only_some_winners(),
    },
    Sign {
        note: "† By cases: one of these wins, and it is not known which.",
        marks: |entry, _| !entry.finding.one_of.is_empty(),
    },
    Sign { note: "* Found, and not verified.", marks: |entry, _| entry.is_unverified() },
];

#[derive(Default, Serialize)]
pub struct TableEntry {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub opening: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply: Option<u32>,
    /// In a family, the number that varies.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub x: Option<u32>,
    pub position: Position,
    #[serde(flatten)]
    pub finding: Finding,
    /// Whether no other move wins. It is `None` unless the position was solved for the table.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub complete: Option<bool>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub blocked_on: Vec<Vec<u32>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conditional: Option<Conditional>,
    /// What a cited table says of a position whose outcome the engine does not know.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cited_answer: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cited_from: Option<String>,
}

impl TableEntry {
    pub fn hinges(&self) -> String {
        show_list(self.blocked_on.iter().cloned().map(Position::named))
    }

    /// The whole conditional result in words, for a column that no reader takes for a claim.
    pub fn condition(&self) -> String {
        self.conditional.as_ref().map_or(String::new(), Conditional::describe)
    }

    /// What a table for readers has in place of a conditional entry's outcome. It starts with a word for
    /// an unknown outcome, so that the table claims nothing there when it is read back.
    pub fn marked_as_conditional(&self) -> Option<String> {
        self.conditional.as_ref().map(|result| match (result.outcome, self.reply) {
            (ConditionalOutcome::P, Some(_)) => "unknown: conditionally the reply wins ‡".into(),
            (ConditionalOutcome::N, Some(_)) => {
                format!("unknown: conditionally {} ‡", show_list(&result.winning_moves))
            }
            (_, None) => format!("unknown: conditionally {} ‡", result.conclusion()),
        })
    }

    pub fn star(&self) -> &'static str {
        if self.is_unverified() { "*" } else { "" }
    }

    fn is_unverified(&self) -> bool {
        self.finding.outcome.is_some() && !self.finding.verified
    }

    fn lists_only_some_winners(&self) -> bool {
        let Finding { outcome, one_of, .. } = &self.finding;
        *outcome == Some(Outcome::N) && one_of.is_empty() && self.complete == Some(false)
    }

    /// The columns that every table has for programs. `sylver check` reads them.
    pub fn facts(&self) -> [String; 5] {
        let Finding { outcome, winning_moves, one_of, verified } = &self.finding;
        [
            self.position.to_string(),
            outcome_name(*outcome).into(),
            show_list(winning_moves),
            show_list(one_of),
            verified.to_string(),
        ]
    }

    /// The moves that are known to win in an N-position.
    pub fn winners(&self) -> String {
        let Finding { winning_moves, one_of, .. } = &self.finding;
        if !one_of.is_empty() {
            return format!("{} †", show_joined(one_of, "or"));
        }
        let more = self.lists_only_some_winners().then(|| "…".into());
        show_list(winning_moves.iter().map(u32::to_string).chain(more))
    }

    pub fn cited_words(&self) -> Option<String> {
        self.cited_from.as_ref().map(|_| self.cited_answer.map_or("N".into(), |n| n.to_string()))
    }

    /// The whole entry, as short as a cell of a matrix must be.
    pub fn cell(&self) -> String {
        let winners = match (self.finding.outcome, self.cited_words(), &self.conditional) {
            (Some(Outcome::P), ..) => "P".into(),
            (Some(Outcome::N), ..) => self.winners().replace(" †", "†"),
            (None, Some(answer), _) => format!("{answer}§"),
            (None, None, Some(result)) => {
                format!("{}‡", result.winning_moves.first().map_or("P".into(), u32::to_string))
            }
            (None, None, None) => "?".into(),
        };
        winners + self.star()
    }
}

pub fn header(names: &str) -> Vec<String> {
    names.split(',').map(String::from).collect()
}

/// The notes on the signs that these entries have, and on all that they cite or assume.
pub fn notes(entries: &[TableEntry], layout: GridLayout) -> Vec<String> {
    let signs = SIGNS.iter().filter(|sign| entries.iter().any(|entry| (sign.marks)(entry, layout)));
    let mut notes = Vec::from_iter(signs.map(|sign| sign.note.to_owned()));
    let sources = BTreeSet::from_iter(entries.iter().filter_map(|it| it.cited_from.as_ref()));
    if !sources.is_empty() {
        notes.push(format!(
            "§ Cited from {}, and not checked here.",
            show_joined(&Vec::from_iter(sources), "or")
        ));
    }
    let mut seen = rustc_hash::FxHashSet::default();
    let shown = entries.iter().filter(|it| it.cited_from.is_none() && seen.insert(&it.position));
    let results =
        Vec::from_iter(shown.filter_map(|it| Some((&it.position, it.conditional.as_ref()?))));
    match &results[..] {
        [] => {}
        [(position, result)] => notes.push(format!("‡ {position} is {}.", result.describe())),
        several => notes.push(format!(
            "‡ Not proved. Each holds if no move coprime to 3 wins in the positions named with it, and none \
             up to the number in brackets does. {}.",
            Vec::from_iter(several.iter().map(|(position, result)| in_brief(position, result))).join("; ")
        )),
    }
    notes
}

fn in_brief(position: &Position, result: &Conditional) -> String {
    let assumes = Vec::from_iter(result.assumes.iter().map(|it| &it.position));
    let bound = show_count(result.least_bound().unwrap_or(0).into());
    let trust = if result.verified { "" } else { ", not verified" };
    format!(
        "{position} is {}, given {} ({bound}{trust})",
        result.conclusion(),
        show_joined(&assumes, "and")
    )
}
