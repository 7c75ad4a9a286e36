//! The list of conditional P-positions. Each row carries its assumptions, so that none can pass for proved.

use super::formats::Format;
use super::grid::{Grid, GridFormat, GridLayout};
use crate::position::{Kind, Position};
use crate::units::{show_count, show_list};
use std::io::{Result, Write};

const MEANING: &str = "Each position is P if no move coprime to 3 wins in any of the positions that it assumes. \
    That is not proved. The implications are verified, and so is each bound up to which no such move wins.";

#[derive(serde::Serialize)]
pub struct ConditionalRow {
    pub position: Position,
    gcd: u32,
    kind: &'static str,
    assumes: Vec<RowAssumption>,
}

#[derive(serde::Serialize)]
pub struct RowAssumption {
    pub position: Position,
    pub no_winner_up_to: u32,
}

impl ConditionalRow {
    pub fn new(position: Position, assumes: Vec<RowAssumption>) -> Self {
        ConditionalRow { gcd: position.gcd(), kind: Kind::of(&position).name(), position, assumes }
    }

    fn cells(&self, format: GridFormat) -> Vec<String> {
        let least = self.assumes.iter().map(|it| it.no_winner_up_to).min().unwrap_or(0);
        let bound =
            if format.is_for_programs() { least.to_string() } else { show_count(least.into()) };
        let assumes = show_list(self.assumes.iter().map(|it| &it.position));
        match format.is_for_programs() {
            true => vec![
                self.position.to_string(),
                self.gcd.to_string(),
                self.kind.into(),
                assumes,
                bound,
            ],
            false => vec![self.position.to_string(), bound, assumes],
        }
    }
}

pub fn write_conditional(
    rows: &[ConditionalRow],
    format: Format,
    output: &mut dyn Write,
) -> Result<()> {
    let list =
        |position: &Position| format!("[{}]", show_list(position.generators()).replace(' ', ""));
    let as_grid = |format: GridFormat, header: &str, output: &mut dyn Write| {
        let header = header.split(',').map(String::from).collect();
        let rows = [header].into_iter().chain(rows.iter().map(|row| row.cells(format))).collect();
        let title = "Conditional P-positions of Sylver coinage".into();
        Grid { title, layout: GridLayout::List, rows, notes: vec![MEANING.into()] }
            .write(format, output)
    };
    match format {
        Format::Tsv => {
            as_grid(GridFormat::Tsv, "position,gcd,kind,assumes,no_winner_up_to", output)
        }
        Format::Csv => {
            as_grid(GridFormat::Csv, "position,gcd,kind,assumes,no_winner_up_to", output)
        }
        Format::Latex => as_grid(GridFormat::Latex, "position,searched to,assumes", output),
        Format::Jsonl => {
            rows.iter().try_for_each(|row| writeln!(output, "{}", serde_json::to_string(row)?))
        }
        Format::Json => writeln!(output, "{}", serde_json::to_string(rows)?),
        Format::Gap => {
            let record = |row: &ConditionalRow| {
                let assumes = show_list(row.assumes.iter().map(|it| list(&it.position)));
                format!("\n  rec(position := {}, assumes := [{assumes}])", list(&row.position))
            };
            let records = Vec::from_iter(rows.iter().map(record)).join(",");
            writeln!(output, "# {MEANING}\nSylverConditionalPPositions := [{records}\n];")
        }
    }
}
