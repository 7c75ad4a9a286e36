//! Reads the tables of `search --cite`.

use super::claims::{ClaimTable, Omissions};
use crate::campaign::citations::Citations;
use crate::error::{Error, Result};
use crate::input::{Claimed, name_of};
use crate::position::{Naming, Outcome};
use crate::questions::prove::ProofRequest;
use crate::stop::Stop;
use crate::units::show_counted;
use std::path::Path;

pub struct CitedTable {
    pub name: String,
    pub citations: Citations,
    omissions: Omissions,
}

impl CitedTable {
    /// Reads a table. A row that cannot be read, or that names an illegal move, is an error for the whole
    /// table.
    pub fn read(path: &Path, stop: &Stop) -> Result<Self> {
        let name = name_of(path).display().to_string();
        // The name goes into tables, where a spreadsheet must not take it for a formula.
        let name = if name.starts_with(['=', '+', '-', '@']) { format!("./{name}") } else { name };
        let table = ClaimTable::read(path, Naming::Generators, stop)?;
        let (mut omissions, mut rows) = (table.omissions(), table.rows);
        let is_conditional = |claim: &Claimed| {
            let says_so = |column: &String| column.to_lowercase().contains("condition");
            !claim.assumes.is_empty() || claim.unchecked_columns.iter().any(says_so)
        };
        let conditional = rows.extract_if(.., |(_, row)| is_conditional(&row.claim)).count();
        let disowned = rows.extract_if(.., |(_, row)| row.claim.is_disowned).count();
        for (count, why) in [(conditional, "conditional"), (disowned, "marked open or cited")] {
            let rows = show_counted(count as u64, "row");
            omissions.0.extend((count > 0).then(|| format!("not cited, as {why}: {rows}")));
        }
        let (mut citations, mut p_positions) = (Citations::default(), vec![]);
        for (line, ProofRequest { position, claim }) in rows {
            if let Some(n) =
                claim.moves.iter().chain(&claim.one_of).find(|&&n| !position.is_legal(n))
            {
                return Err(Error::Input(format!(
                    "{name}, line {line}: {n} is no legal move in {position}"
                )));
            } else if claim.is_empty() {
                return Err(Error::Input(format!(
                    "{name}, line {line}: the row claims nothing of {position}; give it an outcome, P or N, \
                     or a winning move"
                )));
            } else if claim.outcome == Some(Outcome::P) {
                p_positions.push(position);
            } else {
                citations.add_answer(&position, claim.moves.first().copied(), &name);
                p_positions.extend(claim.moves.iter().map(|&n| position.adjoin(n)));
            }
        }
        // These come last, so that a reply which has a row of its own keeps that row's answer.
        p_positions.iter().for_each(|position| citations.add_p_position(position, &name));
        Ok(CitedTable { name, citations, omissions })
    }

    pub fn describe(&self) -> String {
        let positions = show_counted(self.citations.len() as u64, "position");
        format!(
            "{} is cited for {positions}, which the search leaves alone{}",
            self.name, self.omissions
        )
    }
}
