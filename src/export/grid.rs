//! A small table of text, for a terminal, a spreadsheet or a paper.

use super::delimited::Delimited;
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
}

impl GridFormat {
    /// Programs get a column for each fact, and readers get marks and notes.
    pub fn is_for_programs(self) -> bool {
        matches!(self, GridFormat::Tsv | GridFormat::Csv)
    }
}

pub struct Grid {
    pub title: String,
    /// The first is the header.
    pub rows: Vec<Vec<String>>,
    pub notes: Vec<String>,
}

/// Text that LaTeX prints as it is, with a chance to break the line after each comma.
pub(super) fn latex_text(text: &str) -> String {
    let is_in_braces = |at: usize| text[..at].rfind('{') > text[..at].rfind('}');
    let escaped = |(at, c): (usize, char)| match c {
        '{' | '}' | '&' | '%' | '$' | '#' | '_' => format!("\\{c}"),
        '\\' | '^' | '~' | '<' | '>' | '|' => format!("\\texttt{{\\symbol{{{}}}}}", c as u32),
        '…' => r"\dots{}".into(),
        '†' => r"\dag{}".into(),
        '‡' => r"\ddag{}".into(),
        ',' if is_in_braces(at) => r",\allowbreak{}".into(),
        _ => c.into(),
    };
    text.char_indices().map(escaped).collect()
}

fn markdown_text(text: &str) -> String {
    text.chars()
        .flat_map(|c| "\\*_|<`[".contains(c).then_some('\\').into_iter().chain([c]))
        .collect()
}

impl Grid {
    pub fn write(&self, format: GridFormat, output: &mut dyn Write) -> Result<()> {
        let lines = match format {
            GridFormat::Tsv | GridFormat::Csv => {
                let delimiter = if format == GridFormat::Tsv { b'\t' } else { b',' };
                let mut table = Delimited::new(delimiter, output);
                return self
                    .rows
                    .iter()
                    .try_for_each(|row| table.write(row))
                    .and_then(|()| table.flush());
            }
            GridFormat::Text => self.text(),
            GridFormat::Markdown => self.markdown(),
            GridFormat::Latex => self.latex(),
        };
        lines.iter().try_for_each(|line| writeln!(output, "{line}"))
    }

    fn width(&self, column: usize) -> usize {
        self.rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0)
    }

    fn text(&self) -> Vec<String> {
        let widths = Vec::from_iter((0..self.rows[0].len()).map(|column| self.width(column)));
        let line = |row: &Vec<String>| {
            let cells = row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}  "));
            String::from_iter(cells).trim_end().to_owned()
        };
        self.rows.iter().map(line).chain(self.notes.iter().cloned()).collect()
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

    /// The widths are fixed, so that one run of LaTeX aligns every page. The last column takes the rest.
    fn latex(&self) -> Vec<String> {
        let ems =
            Vec::from_iter((1..self.rows[0].len()).map(|next| 1 + self.width(next - 1) * 11 / 20));
        let columns = String::from_iter(ems.iter().map(|ems| format!("p{{{ems}em}}")));
        let rest = format!(
            r"\dimexpr\linewidth-{}em-{}\tabcolsep\relax",
            ems.iter().sum::<usize>(),
            2 * ems.len() + 2
        );
        let line = |row: &Vec<String>| {
            let cells = Vec::from_iter(
                row.iter().map(|cell| format!(r"\raggedright {}", latex_text(cell))),
            );
            cells.join(" & ") + r" \tabularnewline"
        };
        let mut lines = vec![
            "\\documentclass{article}\n\\usepackage{longtable}\n\\begin{document}".into(),
            format!(r"\section*{{{}}}", latex_text(&self.title)),
            format!(r"\begin{{longtable}}{{{columns}p{{{rest}}}}}"),
            line(&self.rows[0]) + "\n\\hline\n\\endhead",
        ];
        lines.extend(self.rows[1..].iter().map(line));
        lines.push(r"\end{longtable}".into());
        lines.extend(self.notes.iter().map(|note| format!(r"\noindent {}\par", latex_text(note))));
        lines.push(r"\end{document}".into());
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(format: GridFormat) -> String {
        let rows = [["position", "moves"], ["{4,6}", "5*, a_b | 100% …"]]
            .map(|row| row.map(String::from).into());
        let (grid, mut bytes) =
            (Grid { title: "T".into(), rows: rows.into(), notes: vec!["* A note".into()] }, vec![]);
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
