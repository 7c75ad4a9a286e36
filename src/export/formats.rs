//! Writes P-positions one at a time, in constant memory.

use super::delimited::Delimited;
use super::latex;
use crate::position::{Kind, Position};
use std::fmt;
use std::io::{BufWriter, Result, Write};

const GAP_TITLE: &str =
    "# P-positions of Sylver coinage, each as the list of its minimal generators.";

const LATEX_TITLE: &str = r"\documentclass{article}
\usepackage{longtable}
\begin{document}
\section*{P-positions of Sylver coinage}";

/// The start of the LaTeX table. Its widths are fixed, so that one run of LaTeX aligns every page.
const LATEX_HEAD: &str = r"\begin{longtable}{p{0.62\linewidth}p{0.12\linewidth}p{0.14\linewidth}}
Position & gcd & Kind \\
\hline
\endhead
";

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Tab-separated columns: position, gcd and kind
    Tsv,
    /// The same columns, separated by commas
    Csv,
    /// One JSON object a line
    Jsonl,
    /// One JSON array of those objects
    Json,
    /// A GAP file that defines the list SylverPPositions
    Gap,
    /// A LaTeX document with one long table
    Latex,
}

/// Numbers with a separator between them, written with no allocation, as rows come by the million.
struct Joined<'a>(&'a [u32], &'a str);

impl fmt::Display for Joined<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((first, rest)) = self.0.split_first() else { return Ok(()) };
        first.fmt(formatter)?;
        rest.iter().try_for_each(|n| formatter.write_str(self.1).and_then(|()| n.fmt(formatter)))
    }
}

/// A list being written. It is whole only after [`ListWriter::finish`].
pub struct ListWriter<W: Write> {
    format: Format,
    output: ListOutput<W>,
    rows: u64,
}

enum ListOutput<W: Write> {
    Table(Box<Delimited<W>>),
    Text(BufWriter<W>),
}

impl<W: Write> ListWriter<W> {
    /// Begins a list. `scope` says in what sense the list is complete, in the formats that have room for
    /// that.
    pub fn new(format: Format, scope: Option<&str>, output: W) -> Result<Self> {
        let head: String = match format {
            Format::Tsv | Format::Csv => {
                let mut table =
                    Delimited::new(if format == Format::Tsv { b'\t' } else { b',' }, output);
                table.write(["position", "gcd", "kind"])?;
                return Ok(ListWriter { format, output: ListOutput::Table(table.into()), rows: 0 });
            }
            Format::Jsonl => "".into(),
            Format::Json => "[".into(),
            Format::Gap => {
                let scope = scope.map(|scope| format!("# {scope}\n")).unwrap_or_default();
                format!("{GAP_TITLE}\n{scope}SylverPPositions := [")
            }
            Format::Latex => {
                let scope = scope
                    .map(|scope| format!("{{\\raggedright {}\\par}}\n", latex::escaped(scope)));
                format!("{LATEX_TITLE}\n{}{LATEX_HEAD}", scope.unwrap_or_default())
            }
        };
        let mut output = BufWriter::with_capacity(1 << 16, output);
        output.write_all(head.as_bytes())?;
        Ok(ListWriter { format, output: ListOutput::Text(output), rows: 0 })
    }

    pub fn write(&mut self, position: &Position) -> Result<()> {
        let (gcd, kind) = (position.gcd(), Kind::of(position).name());
        let joined = |comma| Joined(position.generators(), comma);
        self.rows += 1;
        let output = match &mut self.output {
            // The braces keep a spreadsheet from reading 16,260 as a number, or 4,6,9 as a date.
            ListOutput::Table(table) => {
                return table.write([&format!("{{{}}}", joined(",")), &gcd.to_string(), kind]);
            }
            ListOutput::Text(output) => output,
        };
        match self.format {
            Format::Tsv | Format::Csv => unreachable!("those are tables"),
            Format::Jsonl | Format::Json => {
                let (before, after) = match (self.format, self.rows) {
                    (Format::Jsonl, _) => ("", "\n"),
                    (_, 1) => ("\n", ""),
                    _ => (",\n", ""),
                };
                write!(
                    output,
                    r#"{before}{{"position":[{}],"gcd":{gcd},"kind":"{kind}"}}{after}"#,
                    joined(",")
                )
            }
            Format::Gap => {
                write!(output, "{}\n  [{}]", if self.rows > 1 { "," } else { "" }, joined(","))
            }
            Format::Latex => {
                let numbers = joined(r",\allowbreak");
                writeln!(output, r"\raggedright $\{{{numbers}\}}$ & {gcd} & {kind} \\")
            }
        }
    }

    /// Ends the list, and returns how many positions it holds.
    pub fn finish(mut self) -> Result<u64> {
        let tail = match self.format {
            Format::Tsv | Format::Csv | Format::Jsonl => "",
            Format::Json => "\n]\n",
            Format::Gap => "\n];\n",
            Format::Latex if self.rows == 0 => "none & & \\\\\n\\end{longtable}\n\\end{document}\n",
            Format::Latex => "\\end{longtable}\n\\end{document}\n",
        };
        match &mut self.output {
            ListOutput::Table(table) => table.flush()?,
            ListOutput::Text(output) => {
                output.write_all(tail.as_bytes()).and_then(|()| output.flush())?
            }
        }
        Ok(self.rows)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::read_positions;
    use crate::testing::position;

    fn samples() -> Vec<Position> {
        [&[2, 3][..], &[7], &[8, 10, 22], &[8, 12]].map(position).into()
    }

    fn written(format: Format, positions: &[Position]) -> String {
        let mut bytes = vec![];
        let mut writer = ListWriter::new(format, None, &mut bytes).unwrap();
        positions.iter().for_each(|position| writer.write(position).unwrap());
        assert_eq!(writer.finish().unwrap(), positions.len() as u64);
        String::from_utf8(bytes).unwrap()
    }

    #[test]
    fn tables_are_read_back() {
        for format in [Format::Tsv, Format::Csv, Format::Json, Format::Jsonl, Format::Gap] {
            for positions in [samples(), vec![position(&[7])], vec![]] {
                let file = tempfile::NamedTempFile::new().unwrap();
                std::fs::write(&file, written(format, &positions)).unwrap();
                let mut read = vec![];
                read_positions(file.path(), Default::default(), &mut |row| {
                    row.position.map(|p| read.push(p))
                })
                .unwrap();
                assert_eq!(read, positions);
            }
        }
    }

    #[test]
    fn json_names_each_kind() {
        let expected = r#"{"position":[2,3],"gcd":1,"kind":"finite"}
{"position":[7],"gcd":7,"kind":"short"}
{"position":[8,10,22],"gcd":2,"kind":"long"}
{"position":[8,12],"gcd":4,"kind":"composite"}
"#;
        assert_eq!(written(Format::Jsonl, &samples()), expected);
    }

    #[test]
    fn gap_and_latex_are_whole_even_when_empty() {
        assert!(written(Format::Gap, &samples()[..2]).ends_with(":= [\n  [2,3],\n  [7]\n];\n"));
        assert!(written(Format::Gap, &[]).ends_with(":= [\n];\n"));
        for (positions, row) in [(samples(), r"$\{8,\allowbreak12\}$ & 4 & "), (vec![], "none &")] {
            let text = written(Format::Latex, &positions);
            assert!(text.contains(row) && text.ends_with("\\end{document}\n"), "{text}");
        }
    }
}
