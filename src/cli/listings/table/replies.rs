//! The table of the replies to openings, as the store has them.

use super::entry::{TableEntry, header, notes};
use crate::campaign::checkpoint::Checkpoint;
use crate::campaign::knowledge::assuming::Assuming;
use crate::campaign::knowledge::conditional::Conditional;
use crate::campaign::status::{self, Finding, OpeningStatus};
use crate::cli::common::warn;
use crate::cli::{Common, setup};
use crate::error::Result;
use crate::export::grid::{Grid, GridFormat, GridLayout};
use crate::position::{Outcome, Position, theorems};
use crate::store::Catalogue;
use std::collections::{BTreeMap, BTreeSet};

const COLUMNS_FOR_PROGRAMS: &str = "opening,reply,position,outcome,winning_moves,one_of,verified,blocked_on,\
    conditional,cited_answer,cited_from";

const WHAT_IS_LEFT_OUT: &str = "Other answers may win too. Replies coprime to an opening above 3 lose by \
    Hutchings' theorem, and are left out.";

const HOW_TO_READ_THE_MATRIX: &str = "Each column is an opening, and each row a reply. An entry is an answer that \
    refutes the reply, or P if the reply wins.";

pub fn entries(
    wanted: &[u32],
    max_reply: Option<u32>,
    layout: GridLayout,
    common: &Common,
) -> Result<Vec<TableEntry>> {
    let store = setup::reader(common)?;
    let (catalogue, mut checkpoint) = (store.catalogue(), Checkpoint::decode(store.checkpoint()));
    checkpoint.citations.review(&catalogue);
    checkpoint
        .citations
        .contradictions()
        .iter()
        .for_each(|words| warn(&format!("warning: {words}")));
    let openings = if wanted.is_empty() {
        checkpoint.openings.keys().copied().collect()
    } else {
        wanted.to_vec()
    };
    let (mut entries, mut assuming) = (vec![], Assuming::default());
    for opening in openings {
        let status = status::opening(&catalogue, &checkpoint, opening);
        if layout == GridLayout::Matrix && wanted.is_empty() && status.finding.outcome.is_some() {
            continue;
        }
        let listed = listed_replies(&catalogue, &status, max_reply);
        if listed.is_empty() && !wanted.is_empty() {
            warn(&format!("note: the store has no reply to list for the opening {opening}"));
        }
        for reply in listed {
            let position = Position::generated_by([opening, reply]);
            let finding = Finding::of(&catalogue, &position);
            let citation = checkpoint.citations.on(&position).filter(|_| finding.outcome.is_none());
            let outlook = status.replies.iter().find(|it| it.reply == reply).map(|it| &it.outlook);
            entries.push(TableEntry {
                opening: Some(opening),
                reply: Some(reply),
                finding,
                conditional: assuming
                    .result(&catalogue, &position)
                    .map(|it| Conditional::by(&catalogue, &it)),
                blocked_on: outlook.map(|it| it.blocked_on.clone()).unwrap_or_default(),
                cited_answer: citation.and_then(|it| it.answer),
                cited_from: citation.map(|it| it.from.clone()),
                position,
                ..TableEntry::default()
            });
        }
    }
    Ok(entries)
}

/// The replies that get a row in the table. For a decided opening those are only the replies that win.
fn listed_replies(
    catalogue: &Catalogue,
    status: &OpeningStatus,
    max_reply: Option<u32>,
) -> BTreeSet<u32> {
    let OpeningStatus { opening, finding, least_open_reply, replies, ruled_out, .. } = status;
    let would_win = Conditional::of(catalogue, &Position::generated_by([*opening]));
    let mut listed = BTreeSet::from_iter(would_win.into_iter().flat_map(|it| it.winning_moves));
    listed.extend(replies.iter().map(|it| it.reply).chain(ruled_out.iter().map(|it| it.reply)));
    listed.extend(least_open_reply.iter().chain(&finding.winning_moves));
    if let Some(last) = max_reply {
        listed.retain(|&reply| reply <= last);
        if least_open_reply.is_some() {
            listed.extend(theorems::replies(*opening).take_while(|&reply| reply <= last));
        }
    }
    listed
}

pub fn grid(entries: &[TableEntry], layout: GridLayout, format: GridFormat) -> Grid {
    let list = |names: &str, row: fn(&TableEntry) -> Vec<String>| {
        Vec::from_iter([header(names)].into_iter().chain(entries.iter().map(row)))
    };
    let rows = match layout {
        GridLayout::Matrix => matrix(entries),
        GridLayout::List if format.is_for_programs() => {
            list(COLUMNS_FOR_PROGRAMS, row_for_programs)
        }
        GridLayout::List => list("opening,reply,answer", row_for_readers),
    };
    let first_note = match layout {
        GridLayout::Matrix => format!("{HOW_TO_READ_THE_MATRIX} {WHAT_IS_LEFT_OUT}"),
        GridLayout::List => WHAT_IS_LEFT_OUT.into(),
    };
    let notes = [vec![first_note], notes(entries, layout)].concat();
    Grid { title: "Replies to openings of Sylver coinage".into(), layout, rows, notes }
}

fn show(number: Option<u32>) -> String {
    number.map_or(String::new(), |number| number.to_string())
}

fn row_for_programs(entry: &TableEntry) -> Vec<String> {
    let source = entry.cited_from.clone().unwrap_or_default();
    let evidence = [entry.hinges(), entry.condition(), show(entry.cited_answer), source];
    [&[show(entry.opening), show(entry.reply)][..], &entry.facts(), &evidence].concat()
}

/// An entry's row in a table for people. If it has no outcome, its answer starts with a word that says so,
/// and claims nothing when the table is read back.
fn row_for_readers(entry: &TableEntry) -> Vec<String> {
    let answer = match (entry.finding.outcome, entry.cited_words()) {
        (Some(Outcome::P), _) => "none: the reply wins".into(),
        (Some(Outcome::N), _) => entry.winners(),
        (None, Some(answer)) => format!("cited: {answer} §"),
        (None, None) => {
            entry.marked_as_conditional().unwrap_or_else(|| match entry.blocked_on[..] {
                [] => "unknown".into(),
                _ => format!("unknown, blocked on {}", entry.hinges()),
            })
        }
    };
    vec![show(entry.opening), show(entry.reply), answer + entry.star()]
}

fn matrix(entries: &[TableEntry]) -> Vec<Vec<String>> {
    let cells = BTreeMap::from_iter(entries.iter().map(|it| ((it.reply, it.opening), it.cell())));
    let openings = BTreeSet::from_iter(entries.iter().map(|it| it.opening));
    let row = |reply: Option<u32>| {
        let cells = openings.iter().map(|&it| cells.get(&(reply, it)).cloned().unwrap_or_default());
        Vec::from_iter([show(reply)].into_iter().chain(cells))
    };
    let header = ["reply".into()].into_iter().chain(openings.iter().map(|&it| show(it))).collect();
    let replies = BTreeSet::from_iter(entries.iter().map(|it| it.reply));
    [header].into_iter().chain(replies.into_iter().map(row)).collect()
}
