//! Takes a file of positions through its reader. Lists and tables take constant memory.

use super::cells::MAX_LINE;
use super::nested;
use super::table::{FirstPass, InputRow, InputRowReader, is_skipped};
use super::text::{Text, name_of};
use crate::error::{AtPath, Error, Result};
use crate::position::Naming;
use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::path::Path;
use tempfile::SpooledTempFile;

/// The most bytes of text that are kept in memory. A longer text waits in a temporary file.
const MOST_IN_MEMORY: usize = 1 << 20;

pub type VisitRow<'a> = &'a mut dyn FnMut(InputRow) -> Result<()>;

/// How a text comes in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arrival {
    /// As a file, which is read to its end before any row is visited.
    Whole,
    /// Through a pipe or a terminal, so the rows of a plain list are visited as they arrive.
    Streamed,
}

/// Calls `visit` on each row of a list or table. A row's error names neither the file nor the line.
///
/// An error in the whole file is returned before any row. From a pipe or a terminal, however, the rows of a
/// plain list are visited as they arrive.
pub fn read_positions(path: &Path, naming: Naming, visit: VisitRow<'_>) -> Result<()> {
    let is_stream = path == Path::new("-") || !path.is_file();
    let arrival = if is_stream { Arrival::Streamed } else { Arrival::Whole };
    read_positions_from(Text::open(path)?, name_of(path), naming, arrival, visit)
}

pub fn read_positions_from(
    mut text: impl Iterator<Item = Result<String>>,
    name: &Path,
    naming: Naming,
    arrival: Arrival,
    visit: VisitRow<'_>,
) -> Result<()> {
    let refuse = |cause: String| Error::Input(format!("{}: {cause}", name.display()));
    let mut start = String::new();
    while let Some(piece) = text.next().transpose()? {
        let is_inside_line = !start.is_empty() && !start.ends_with('\n');
        start.push_str(&piece);
        let mut lines = piece.lines().skip(is_inside_line.into());
        match lines.find(|line| !is_skipped(line)).map(nested::begins) {
            Some(true) => {
                text.try_for_each(|piece| piece.map(|piece| start.push_str(&piece)))?;
                return nested::read(&start, naming, refuse, visit);
            }
            Some(false) => break,
            None => {}
        }
    }
    let text = (!start.is_empty()).then_some(Ok(start)).into_iter().chain(text);
    let (mut spool, temporary) = (SpooledTempFile::new(MOST_IN_MEMORY), tempfile::env::temp_dir());
    let mut list =
        (arrival == Arrival::Streamed).then(|| InputRowReader::new(naming, FirstPass::default()));
    // The line of the first row visited so far, and that of the last.
    let (mut first_shown, mut last_shown) = (None, 0);
    for piece in text {
        let piece = piece?;
        spool.write_all(piece.as_bytes()).at(&temporary)?;
        for line in piece.split_inclusive('\n') {
            let Some(reader) = list.as_mut().filter(|_| line.ends_with('\n')) else {
                list = None;
                break;
            };
            let (_, row) = reader.read(line).map_err(refuse)?;
            let may_be_title = first_shown.is_none() && row.as_ref().is_some_and(InputRow::is_bad);
            if may_be_title || !reader.is_in_list() {
                list = None;
            } else if let Some(row) = row {
                (first_shown, last_shown) = (first_shown.or(Some(row.line)), row.line);
                visit(row)?;
            }
        }
    }
    if list.is_some() {
        return Ok(());
    }
    // How a row reads can depend on later ones, so a first pass looks the whole text over.
    let mut pass = |first_pass: FirstPass, visit: VisitRow<'_>| {
        spool.rewind().at(&temporary)?;
        let mut window = LineWindow::over(BufReader::new(&mut spool));
        let mut reader = InputRowReader::new(naming, first_pass);
        while let Some(text) = window.rest().at(&temporary)? {
            let (length, row) = reader.read(text).map_err(refuse)?;
            window.start += length;
            row.map_or(Ok(()), &mut *visit)?;
        }
        reader.finish().map_err(refuse)
    };
    let first_pass = pass(FirstPass::default(), &mut |_| Ok(()))?;
    // If a header came after all, the first row that was visited is now an error, and is visited again as
    // one.
    let is_new =
        |row: &InputRow| row.line > last_shown || Some(row.line) == first_shown && row.is_bad();
    pass(first_pass, &mut |row| if is_new(&row) { visit(row) } else { Ok(()) }).map(drop)
}

/// A sliding window over the lines of a text, long enough to hold any one row.
struct LineWindow<R> {
    source: R,
    text: String,
    start: usize,
}

impl<R: BufRead> LineWindow<R> {
    fn over(source: R) -> Self {
        LineWindow { source, text: String::new(), start: 0 }
    }

    /// The text from `start` on, or `None` at the end. A line that is too long is cut, but stays over the
    /// limit so that the reader refuses it.
    fn rest(&mut self) -> std::io::Result<Option<&str>> {
        if self.text.len() < self.start + MAX_LINE && !self.source.fill_buf()?.is_empty() {
            self.text.drain(..std::mem::take(&mut self.start));
            let (mut line, most) = (vec![], MAX_LINE as u64 + 1);
            while self.text.len() < 2 * MAX_LINE
                && self.source.by_ref().take(most).read_until(b'\n', &mut line)? > 0
            {
                if !line.ends_with(b"\n") {
                    self.source.skip_until(b'\n')?;
                    line.push(b'\n');
                }
                self.text.push_str(&String::from_utf8_lossy(&line));
                line.clear();
            }
        }
        Ok(self.text.get(self.start..).filter(|rest| !rest.is_empty()))
    }
}
