//! A small table of text, for a terminal, a spreadsheet or a paper.

use super::delimited::Delimited;
use super::latex;
use std::io::{Result, Write};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum GridFormat {
    /// Aligned columns
    Text,
    /// Tab-separated columns
    Tsv,
    /// Comma-separated columns
    Csv,
    Markdown,
    /// A LaTeX document with one long table
    Latex,
    /// Just the table, for `\input`.
    #[value(skip)]
    LatexFragment,
}

impl GridFormat {
    /// Whether the format is read by programs, which get a column for each fact. People get marks and notes
    /// instead.
    pub fn is_for_programs(self) -> bool {
        matches!(self, GridFormat::Tsv | GridFormat::Csv)
    }
}

/// A matrix in text is cut into panels of at most so many characters a line.
const TEXT_WIDTH: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GridLayout {
    /// A row for each entry. The last column may be long.
    List,
    /// A cell for each entry. The first column names the rows, as the header names the columns.
    Matrix,
}

#[derive(Clone)]
pub struct Grid {
    pub title: String,
    pub layout: GridLayout,
    /// The rows of cells, of which the first is the header.
    pub rows: Vec<Vec<String>>,
    pub notes: Vec<String>,
}

fn markdown_text(text: &str) -> String {
    text.chars()
        .flat_map(|c| "\\*_|<`[".contains(c).then_some('\\').into_iter().chain([c]))
        .collect()
}

impl Grid {
    pub fn write(&self, format: GridFormat, output: &mut dyn Write) -> Result<()> {
        let lines = match format {
            GridFormat::Tsv => return self.write_delimited(b'\t', output),
            GridFormat::Csv => return self.write_delimited(b',', output),
            GridFormat::Text => self.text(),
            GridFormat::Markdown => self.markdown(),
            GridFormat::Latex => latex::document(self),
            GridFormat::LatexFragment => latex::fragment(self),
        };
        lines.iter().try_for_each(|line| writeln!(output, "{line}"))
    }

    /// Writes TSV or CSV. Only a matrix gets its notes, since its cells have marks; a list has a column for
    /// each fact instead.
    fn write_delimited(&self, delimiter: u8, output: &mut dyn Write) -> Result<()> {
        let mut table = Delimited::new(delimiter, output);
        self.rows.iter().try_for_each(|row| table.write(row))?;
        for note in self.notes.iter().filter(|_| self.layout == GridLayout::Matrix) {
            let padding = std::iter::repeat_n(String::new(), self.rows[0].len() - 1);
            table.write([note.clone()].into_iter().chain(padding))?;
        }
        table.flush()
    }

    /// Cuts a matrix into narrower ones, each with the first column and without its empty rows.
    /// `room_taken` gives the part of a line that a column of so many characters takes.
    pub(super) fn panels(&self, room_taken: impl Fn(usize) -> f64) -> Vec<Grid> {
        let (mut groups, mut taken): (Vec<Vec<usize>>, f64) = (vec![], f64::INFINITY);
        for column in 1..self.rows[0].len() {
            if taken + room_taken(self.width(column)) > 1.0 {
                groups.push(vec![0]);
                taken = room_taken(self.width(0));
            }
            groups.last_mut().expect("the first column starts a group").push(column);
            taken += room_taken(self.width(column));
        }
        let panel = |columns: &Vec<usize>| {
            let rows = self
                .rows
                .iter()
                .map(|row| Vec::from_iter(columns.iter().map(|&it| row[it].clone())));
            let rows = rows.filter(|row| row[1..].iter().any(|cell| !cell.is_empty())).collect();
            Grid { title: self.title.clone(), layout: self.layout, rows, notes: vec![] }
        };
        groups.iter().map(panel).collect()
    }

    pub(super) fn width(&self, column: usize) -> usize {
        self.rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0)
    }

    fn text(&self) -> Vec<String> {
        let lines = match self.layout {
            GridLayout::List => self.aligned_rows(),
            GridLayout::Matrix => {
                let panels = self.panels(|width| (width + 2) as f64 / TEXT_WIDTH as f64);
                Vec::from_iter(panels.iter().map(Grid::aligned_rows)).join(&String::new())
            }
        };
        [lines, self.notes.clone()].concat()
    }

    fn aligned_rows(&self) -> Vec<String> {
        let widths = Vec::from_iter((0..self.rows[0].len()).map(|column| self.width(column)));
        let line = |row: &Vec<String>| {
            let cells = row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}  "));
            String::from_iter(cells).trim_end().to_owned()
        };
        self.rows.iter().map(line).collect()
    }

    fn markdown(&self) -> Vec<String> {
        let line = |row: &Vec<String>| {
            format!("| {} |", Vec::from_iter(row.iter().map(|it| markdown_text(it))).join(" | "))
        };
        let mut lines = Vec::from_iter(self.rows.iter().map(line));
        lines.insert(1, "|---".repeat(self.rows[0].len()) + "|");
        lines.extend(self.notes.iter().map(|note| format!("\n{}", markdown_text(note))));
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(format: GridFormat) -> String {
        let rows = [["position", "moves"], ["{4,6}", "5*, a_b | 100% …"]]
            .map(|row| row.map(String::from).into());
        let (grid, mut bytes) = (
            Grid {
                title: "T".into(),
                layout: GridLayout::List,
                rows: rows.into(),
                notes: vec!["* A note".into()],
            },
            vec![],
        );
        grid.write(format, &mut bytes).unwrap();
        String::from_utf8(bytes).unwrap()
    }

    #[test]
    fn text_stays_text_in_every_format() {
        assert_eq!(
            written(GridFormat::Text),
            "position  moves\n{4,6}     5*, a_b | 100% …\n* A note\n"
        );
        assert_eq!(written(GridFormat::Csv), "position,moves\n\"{4,6}\",\"5*, a_b | 100% …\"\n");
        assert!(
            written(GridFormat::Markdown)
                .ends_with("| {4,6} | 5\\*, a\\_b \\| 100% … |\n\n\\* A note\n")
        );
        let latex = written(GridFormat::Latex);
        assert!(
            latex.contains(r"\{4,\allowbreak{}6\}")
                && latex.contains(r"100\% \dots{}")
                && latex.is_ascii()
        );
    }
}
