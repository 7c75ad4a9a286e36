//! The tables whose positions are solved for the purpose: all pairs, and a family.

use super::entry::{TableEntry, header, notes};
use crate::campaign::status::{Finding, outcome_name};
use crate::campaign::{Campaign, Settings};
use crate::cli::Common;
use crate::cli::questions::Questions;
use crate::cli::signals::stop_on_signals;
use crate::error::{Error, Result};
use crate::export::grid::{Grid, GridFormat, GridLayout};
use crate::position::{Outcome, Position, excerpt, theorems};
use crate::questions::{self, Question};
use crate::stop::Stop;
use crate::units::show_list;
use rustc_hash::FxHashMap;
use std::time::Duration;

const TIME_PER_POSITION: Duration = Duration::from_secs(10);

const HOW_TO_READ_THE_MATRIX: &str = "The entry in column m and row n has the winning moves in {m,n}, or P if \
    there is none. It is empty if m divides n.";

pub fn pairs(max: u32, common: &Common) -> Result<Vec<TableEntry>> {
    let with = |m: u32| {
        (m + 1..=max).filter(move |n| n % m != 0).map(move |n| Position::named(vec![m, n]))
    };
    solve_each((2..max).flat_map(with), common)
}

/// Solves each position for its entry. After a signal it returns `Error::Stopped`.
fn solve_each(
    positions: impl Iterator<Item = Position>,
    common: &Common,
) -> Result<Vec<TableEntry>> {
    let (stop, mut questions) = (stop_on_signals()?, Questions::new(common, Settings::default())?);
    let time = common.time.unwrap_or(TIME_PER_POSITION);
    let entries = positions
        .take_while(|_| !stop.signalled())
        .map(|position| questions.ask(|campaign| solve(campaign, &position, time, &stop)));
    let (entries, closed) = (entries.collect::<Result<Vec<TableEntry>>>(), questions.close());
    let entries = entries.and_then(|entries| closed.map(|()| entries))?;
    stop.check().map(|()| entries)
}

/// Solves one position. It looks for a single winning move first, so that the entry has one even if the
/// whole list is too dear.
fn solve(
    campaign: &mut Campaign,
    position: &Position,
    time: Duration,
    stop: &Stop,
) -> Result<TableEntry> {
    let stop = stop.within(Some(time));
    questions::name_a_winner(campaign, position, &stop.within(Some(time.mul_f64(0.6))))?;
    let can_be_listed = position.gcd() <= 2 || theorems::is_short(position);
    let (question, price) =
        (Question { all_moves: true, verify: true, ..Question::default() }, time.as_secs_f64());
    let first = questions::solve_at_price(
        campaign,
        position,
        Question { all_moves: false, ..question },
        f64::MAX,
        &stop,
    )?;
    let answer = if first.outcome.is_some() {
        questions::solve_at_price(campaign, position, question, price, &stop)?
    } else {
        first
    };
    let is_complete = answer.complete && can_be_listed || answer.outcome == Some(Outcome::P);
    let finding = Finding::of(&campaign.store().catalogue(), position);
    let complete =
        Some(is_complete && answer.verified && finding.winning_moves == answer.winning_moves);
    let (position, conditional) = (position.clone(), answer.conditional);
    Ok(TableEntry { position, finding, complete, conditional, ..TableEntry::default() })
}

/// The header, and a row for each entry.
fn list(entries: &[TableEntry], format: GridFormat) -> Vec<Vec<String>> {
    let for_programs = |entry: &TableEntry| {
        let is_complete = entry.complete == Some(true);
        [&entry.facts()[..], &[is_complete.to_string(), entry.condition()]].concat()
    };
    let for_readers = |entry: &TableEntry| {
        let moves = match entry.finding.outcome {
            None => entry.marked_as_conditional().unwrap_or_default(),
            Some(Outcome::P) => "none".into(),
            Some(Outcome::N) => entry.winners(),
        };
        let outcome = format!("{}{}", outcome_name(entry.finding.outcome), entry.star());
        vec![entry.position.to_string(), outcome, moves]
    };
    let (names, rows): (_, Vec<_>) = match format.is_for_programs() {
        true => (
            "position,outcome,winning_moves,one_of,verified,complete,conditional",
            entries.iter().map(for_programs).collect(),
        ),
        false => ("position,outcome,winning moves", entries.iter().map(for_readers).collect()),
    };
    [vec![header(names)], rows].concat()
}

pub fn grid_of_pairs(
    entries: &[TableEntry],
    max: u32,
    layout: GridLayout,
    format: GridFormat,
) -> Grid {
    let rows =
        if layout == GridLayout::Matrix { matrix(entries, max) } else { list(entries, format) };
    let first_note = (layout == GridLayout::Matrix).then(|| HOW_TO_READ_THE_MATRIX.to_owned());
    let notes = first_note.into_iter().chain(notes(entries, layout)).collect();
    Grid { title: format!("Pairs up to {max} in Sylver coinage"), layout, rows, notes }
}

fn matrix(entries: &[TableEntry], max: u32) -> Vec<Vec<String>> {
    let cells =
        FxHashMap::from_iter(entries.iter().map(|it| (it.position.generators(), it.cell())));
    let row = |n: u32| {
        let cells = (2..max).map(|m| cells.get(&[m, n][..]).cloned().unwrap_or_default());
        Vec::from_iter([n.to_string()].into_iter().chain(cells))
    };
    let header = ["n".into()].into_iter().chain((2..max).map(|m| m.to_string())).collect();
    [header].into_iter().chain((3..=max).map(row)).collect()
}

/// The positions that one move x leads to from a base.
pub struct PositionFamily {
    base: Position,
}

impl PositionFamily {
    /// Reads a family such as `16,20,28,x`, also in braces or with spaces, and with any one letter.
    pub fn read(words: &[String]) -> Result<Self> {
        let text = words.join(" ");
        let parts = text.split(|c: char| c.is_whitespace() || ",;，{}[]()<>⟨⟩".contains(c));
        let is_letter =
            |part: &&str| part.chars().count() == 1 && part.chars().all(char::is_alphabetic);
        let (letters, numbers): (Vec<&str>, Vec<&str>) =
            parts.filter(|it| !it.is_empty()).partition(is_letter);
        if letters.len() != 1 {
            return Err(Error::Input(format!(
                "`{}` is no family: it needs the letter x just once, as in 16,20,28,x",
                excerpt(&text)
            )));
        }
        Ok(PositionFamily { base: format!("{{{}}}", numbers.join(", ")).parse()? })
    }

    pub fn entries(&self, max: u32, common: &Common) -> Result<Vec<TableEntry>> {
        let moves = || (2..=max).filter(|&x| self.base.is_legal(x));
        let entries = solve_each(moves().map(|x| self.base.adjoin(x)), common)?;
        Ok(entries
            .into_iter()
            .zip(moves())
            .map(|(entry, x)| TableEntry { x: Some(x), ..entry })
            .collect())
    }

    pub fn grid(&self, entries: &[TableEntry], format: GridFormat) -> Grid {
        let mut rows = list(entries, format);
        let firsts = ["x".into()].into_iter().chain(entries.iter().map(|it| show_list(it.x)));
        rows.iter_mut().zip(firsts).for_each(|(row, first)| row.insert(0, first));
        let numbers = String::from_iter(self.base.generators().iter().map(|n| format!("{n},")));
        let title = format!("The positions {{{numbers}x}} in Sylver coinage");
        Grid { title, layout: GridLayout::List, notes: notes(entries, GridLayout::List), rows }
    }
}
