//! What the commands that take a table of claims have in common.

use super::feed::Feed;
use crate::error::{Error, Result};
use crate::input::{Claimed, name_of};
use crate::position::{Naming, Outcome, excerpt};
use crate::questions::prove::ProofRequest;
use crate::stop::Stop;
use crate::units::{show_counted, show_joined};
use std::fmt;
use std::path::Path;

/// The closing line names at most this many unchecked columns.
const MOST_COLUMNS: usize = 20;

/// The columns that had something in them, and were no part of any claim.
#[derive(Default, serde::Serialize)]
pub struct UncheckedColumns(Vec<String>);

impl UncheckedColumns {
    pub fn note(&mut self, claim: &Claimed) {
        for name in &claim.unchecked_columns {
            if self.0.len() < MOST_COLUMNS && !self.0.contains(name) {
                self.0.push(name.clone());
            }
        }
    }
}

impl UncheckedColumns {
    fn describe(&self) -> Option<String> {
        let names = Vec::from_iter(self.0.iter().map(|name| format!("`{}`", excerpt(name))));
        match &names[..] {
            [] => None,
            [name] => Some(format!("the column {name} was not checked")),
            _ => Some(format!("the columns {} were not checked", show_joined(&names, "and"))),
        }
    }
}

/// Writes a clause that ends a sentence, or nothing if no column was unchecked.
impl fmt::Display for UncheckedColumns {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        Omissions(Vec::from_iter(self.describe())).fmt(formatter)
    }
}

/// A clause for each part of a table that was passed over. They are displayed to end a sentence with.
pub struct Omissions(pub Vec<String>);

impl fmt::Display for Omissions {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|clause| write!(formatter, "; {clause}"))
    }
}

/// A whole table, of which every row can be read.
#[derive(Default)]
pub struct ClaimTable {
    /// Each row that is not marked unknown, with its line.
    pub rows: Vec<(usize, ProofRequest)>,
    pub unknown_rows: u64,
    pub unchecked: UncheckedColumns,
}

impl ClaimTable {
    /// Reads a table. One bad row is an error for the whole table, or what is then proved would not be the
    /// table.
    pub fn read(path: &Path, naming: Naming, stop: &Stop) -> Result<Self> {
        let (mut table, rows) = (ClaimTable::default(), Feed::of_positions(path.into(), naming)?);
        while let Some(row) = rows.next(stop)? {
            let name = name_of(path).display();
            let locate = |error| Error::Input(format!("{name}, line {}: {error}", row.line));
            let (position, claim) = (row.position?, row.claim.map_err(locate)?);
            table.unchecked.note(&claim);
            // A list of conditional P-positions has no column for the outcome.
            let is_bare = claim.is_empty() && !claim.is_marked_unknown && !claim.assumes.is_empty();
            let claim =
                Claimed { outcome: claim.outcome.or(is_bare.then_some(Outcome::P)), ..claim };
            if claim.is_marked_unknown {
                table.unknown_rows += 1;
            } else {
                table.rows.push((row.line, ProofRequest { position, claim }));
            }
        }
        Ok(table)
    }

    pub fn omissions(&self) -> Omissions {
        let unknown = (self.unknown_rows > 0)
            .then(|| format!("left out as unknown: {}", show_counted(self.unknown_rows, "row")));
        Omissions(unknown.into_iter().chain(self.unchecked.describe()).collect())
    }
}
