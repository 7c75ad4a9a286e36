//! Takes a file of positions through its reader. Lists and tables take constant memory.

use super::cells::MAX_LINE;
use super::nested;
use super::table::{Overview, Reader, Row, is_skipped};
use super::text::{Text, name_of};
use crate::error::{AtPath, Error, Result};
use crate::position::Naming;
use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::path::Path;
use tempfile::SpooledTempFile;

/// A longer text waits in a temporary file.
const MOST_IN_MEMORY: usize = 1 << 20;

pub type Visit<'a> = &'a mut dyn FnMut(Row) -> Result<()>;

/// Shows each row of a list or table. A row's error names neither the file nor the line.
///
/// A fault of a whole file comes before any row. From a pipe or a terminal, the rows of a plain list
/// are shown as they arrive.
pub fn read_positions(path: &Path, naming: Naming, visit: Visit<'_>) -> Result<()> {
    let is_stream = path == Path::new("-") || !path.is_file();
    read_positions_from(Text::open(path)?, name_of(path), naming, is_stream, visit)
}

pub fn read_positions_from(
    mut text: impl Iterator<Item = Result<String>>,
    name: &Path,
    naming: Naming,
    is_stream: bool,
    visit: Visit<'_>,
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
    let mut list = is_stream.then(|| Reader::new(naming, Overview::default()));
    // The line of the first position shown so far, and that of the last row.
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
            let may_be_title = first_shown.is_none() && row.as_ref().is_some_and(Row::is_bad);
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
    let mut pass = |overview: Overview, visit: Visit<'_>| {
        spool.rewind().at(&temporary)?;
        let mut window = Window::over(BufReader::new(&mut spool));
        let mut reader = Reader::new(naming, overview);
        while let Some(text) = window.rest().at(&temporary)? {
            let (length, row) = reader.read(text).map_err(refuse)?;
            window.start += length;
            row.map_or(Ok(()), &mut *visit)?;
        }
        reader.finish().map_err(refuse)
    };
    let overview = pass(Overview::default(), &mut |_| Ok(()))?;
    // A header may have come after all, which makes a title of what was shown.
    let is_new = |row: &Row| row.line > last_shown || Some(row.line) == first_shown && row.is_bad();
    pass(overview, &mut |row| if is_new(&row) { visit(row) } else { Ok(()) }).map(drop)
}

/// The lines from some place on, as many as one row can take.
struct Window<R> {
    source: R,
    text: String,
    start: usize,
}

impl<R: BufRead> Window<R> {
    fn over(source: R) -> Self {
        Window { source, text: String::new(), start: 0 }
    }

    /// `None` at the end. A line that is too long is cut, and is still too long then.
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
