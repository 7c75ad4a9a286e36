//! Splits a row into cells.
//!
//! The `csv` crate will not do here: it does not say which cells were quoted, and one stray quote
//! makes it swallow the rows that follow.

pub(super) const MAX_LINE: usize = 64 << 10;

/// Stands for the delimiter of a table whose columns are lined up, with two spaces or more between them.
pub(super) const ALIGNED: char = ' ';

/// A cell's text, without its quotes and padding.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct CellText<'a> {
    pub text: &'a str,
    /// Whether quotes, brackets or aligned columns show where the cell ends.
    pub enclosed: bool,
}

pub(super) fn first_line(text: &str) -> &str {
    text.split_once('\n').map_or(text, |(line, _)| line)
}

/// The cells of the row that `text` starts with, and the row's length without its line end.
/// A quoted cell may hold line ends.
pub(super) fn split_row(text: &str, delimiter: char) -> (Vec<CellText<'_>>, usize) {
    if delimiter == ALIGNED {
        let line = first_line(text);
        let cells = aligned_cells(line).map(|(_, text)| CellText { text, enclosed: true });
        return (cells.collect(), line.len());
    }
    let ends_cell = |c| c == delimiter || c == '\n';
    let is_padding = |c: char| c.is_whitespace() && !ends_cell(c);
    let mut cells = vec![];
    let mut rest = text;
    loop {
        rest = rest.trim_start_matches(is_padding);
        let enclosed = quoted(rest).or_else(|| bracketed(rest));
        let enclosed = enclosed
            .map(|(inside, after)| (inside, after.trim_start_matches(is_padding)))
            .filter(|(_, after)| after.chars().next().is_none_or(ends_cell));
        let (inside, after) =
            enclosed.unwrap_or_else(|| rest.split_at(rest.find(ends_cell).unwrap_or(rest.len())));
        cells.push(CellText { text: inside.trim(), enclosed: enclosed.is_some() });
        match after.strip_prefix(delimiter) {
            Some(next) => rest = next,
            None => return (cells, text.len() - after.len()),
        }
    }
}

/// The cells of a line whose columns are lined up, each with the count of characters before it.
pub(super) fn aligned_cells(line: &str) -> impl Iterator<Item = (usize, &str)> {
    let cells = line.split("  ").map(str::trim).filter(|cell| !cell.is_empty());
    cells.map(|cell| (line[..cell.as_ptr().addr() - line.as_ptr().addr()].chars().count(), cell))
}

/// What is inside the quotes that `text` starts with, and what follows them.
fn quoted(text: &str) -> Option<(&str, &str)> {
    // `="16,26"` is how a spreadsheet is told to keep a cell as text.
    let inside = text.strip_prefix('=').unwrap_or(text).strip_prefix('"')?;
    let mut end = inside.find('"')?;
    while inside[end + 1..].starts_with('"') {
        end += 2 + inside[end + 2..].find('"')?;
    }
    Some((&inside[..end], &inside[end + 1..]))
}

/// The bracketed list of numbers that `text` starts with, and what follows it.
fn bracketed(text: &str) -> Option<(&str, &str)> {
    let inside = text.strip_prefix(['{', '[', '(', '<', '⟨'])?;
    let close = inside.trim_start_matches(|c: char| c.is_numeric() || ",; ".contains(c));
    let after = close.strip_prefix(['}', ']', ')', '>', '⟩'])?;
    Some(text.split_at(text.len() - after.len()))
}
