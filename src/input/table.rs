//! Finds the positions in a list or table. A row that can be read in two ways is an error.

use super::cells::{ALIGNED, CellText, MAX_LINE, aligned_cells, first_line, split_row};
use super::claims::{Claimed, split_remark};
use super::columns::Columns;
use crate::error::{Error, Result};
use crate::position::{Naming, Position};
use crate::units::{show_count, show_size};

pub(super) const MAX_ROWS: usize = 2_000_000;
const DELIMITERS: [char; 3] = ['\t', ';', ','];

/// The delimiters of tables that are meant to be read by people: Markdown, and plain text.
const READERS_DELIMITERS: [char; 2] = ['|', ALIGNED];

const SPREADSHEET_ERRORS: [&str; 6] = ["#N/A", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#DIV/0!"];

/// A position, or why its row cannot be read.
#[derive(Debug)]
pub struct InputRow {
    /// The number of the row's first line, from 1.
    pub line: usize,
    /// The row as it was written.
    pub input: String,
    pub position: Result<Position>,
    pub claim: Result<Claimed>,
}

/// A row's position and claim.
struct RowContent {
    position: Result<Position>,
    claim: Result<Claimed>,
}

pub(super) fn too_many_rows() -> String {
    format!("a file may have at most {} rows", show_count(MAX_ROWS as u64))
}

impl InputRow {
    pub fn is_bad(&self) -> bool {
        self.position.is_err()
    }
}

/// What a first pass learns of the whole text, which a single row cannot show.
#[derive(Default)]
pub(super) struct FirstPass {
    /// The line of the first header, if there is one.
    first_header: Option<usize>,
    /// For each table, whether some row with a plainly whole position has a number in the column after
    /// `position`. A row such as `16,26` is then two cells, and otherwise may be one position without its
    /// quotes.
    numbers_follow: Vec<bool>,
}

/// Reads a list or table, a row at a time. Its rows are final only if it has the result of an earlier pass,
/// or they are those of a plain list.
#[derive(Default)]
pub(super) struct InputRowReader {
    naming: Naming,
    /// What an earlier pass found, and what this pass has found so far.
    known: FirstPass,
    seen: FirstPass,
    lines: usize,
    rows: usize,
    declared_delimiter: Option<char>,
    table: Option<TableHeader>,
    /// The first two rows, in case they belong to a table that has no `position` column.
    first_rows: Vec<String>,
    /// Whether the last line left a bracket open, so that this line only continues it.
    is_in_brackets: bool,
}

impl InputRowReader {
    pub fn new(naming: Naming, known: FirstPass) -> Self {
        InputRowReader { naming, known, ..InputRowReader::default() }
    }

    pub fn is_in_list(&self) -> bool {
        self.table.as_ref().is_none_or(|table| table.is_list() && self.first_rows.is_empty())
    }

    /// Reads the row that `text` starts with, and returns its length with its line end. An error
    /// says why none of the text can be read.
    pub fn read(&mut self, text: &str) -> Result<(usize, Option<InputRow>), String> {
        let line = self.lines + 1;
        let (length, content) =
            self.read_row(text).map_err(|cause| format!("line {line} {cause}"))?;
        self.lines = line + text[..length].matches('\n').count();
        self.rows += usize::from(content.is_some());
        if self.rows > MAX_ROWS {
            return Err(too_many_rows());
        }
        // What comes before a header is a title, unless it reads as a position: that must not vanish.
        let content = match self.known.first_header.filter(|&header| line < header) {
            None => content,
            Some(header) => content.filter(|it| it.position.is_ok()).map(|_| {
                unclaimed(bad(format!(
                    "these numbers stand above the header on line {header}; move them below it, or \
                     start a title with #"
                )))
            }),
        };
        let row = |RowContent { position, claim }| InputRow {
            line,
            input: text[..length].into(),
            position,
            claim,
        };
        Ok((text.len().min(length + 1), content.map(row)))
    }

    fn read_row(&mut self, text: &str) -> Result<(usize, Option<RowContent>), String> {
        let line = first_line(text);
        if line.len() > MAX_LINE {
            let limit = show_size(MAX_LINE as u64);
            let error = bad(format!("the line is longer than the limit of {limit}"));
            return Ok((line.len(), Some(unclaimed(error))));
        } else if let Some(delimiter) = declared_delimiter(line) {
            self.declared_delimiter = Some(delimiter);
        } else if let Some((table, length)) = self.header(text)? {
            if self.table.replace(table).is_none() {
                self.seen.first_header = Some(self.lines + 1);
            }
            self.seen.numbers_follow.push(false);
            return Ok((length, None));
        } else if !is_skipped(line) {
            if let Some(table) = self.table.as_ref().filter(|table| !table.is_list()) {
                if table.is_rule_or_note(line) {
                    return Ok((line.len(), None));
                }
                let (cells, length) = split_row(text, table.delimiter);
                let place = self.seen.numbers_follow.len() - 1;
                let numbers_follow = &mut self.seen.numbers_follow[place];
                *numbers_follow |= self.known.numbers_follow.get(place) == Some(&true);
                let position = table
                    .require_alignment(line)
                    .and_then(|()| table.position(&cells, numbers_follow, self.naming));
                let claim = table.claim(&cells, position.as_ref().ok());
                return Ok((length, Some(RowContent { position, claim })));
            }
            if self.first_rows.len() < 2 && self.table.is_none() {
                self.first_rows.push(line.into());
            }
            return Ok((line.len(), Some(self.listed_with_remark(line))));
        }
        Ok((line.len(), None))
    }

    fn listed_with_remark(&mut self, line: &str) -> RowContent {
        let text = without_comment(line).trim_end();
        let [opened, closed] =
            [['[', '{', '('], [']', '}', ')']].map(|it| text.matches(it).count());
        let was_in_brackets = self.is_in_brackets;
        self.is_in_brackets =
            opened + usize::from(was_in_brackets) > closed && text.ends_with([',', '[', '{', '(']);
        if was_in_brackets && opened == 0 {
            return unclaimed(bad(
                "this continues a list from the line above; write each position on one line".into(),
            ));
        }
        let (position, remark) = split_remark(text.trim_matches(is_padding));
        RowContent { position: listed(position, self.naming), claim: Claimed::of_remark(remark) }
    }

    /// The table whose header `text` starts with, if it does, and the header's length.
    fn header(&self, text: &str) -> Result<Option<(TableHeader, usize)>, String> {
        let line = first_line(text);
        let commented = is_comment(line);
        let has = |name: &[u8]| {
            line.as_bytes().windows(name.len()).any(|word| word.eq_ignore_ascii_case(name))
        };
        if !(has(b"position") || has(b"opening")) || (commented && self.table.is_some()) {
            return Ok(None);
        }
        let header = text.trim_start_matches('#');
        for delimiter in
            self.declared_delimiter.into_iter().chain(DELIMITERS).chain(READERS_DELIMITERS)
        {
            let (cells, length) = split_row(header, delimiter);
            let names: Vec<&str> = cells.iter().map(|cell| cell.text).collect();
            let is_ours = |name: &&str| name.eq_ignore_ascii_case("position");
            let find = |wanted| names.iter().position(|name| name.eq_ignore_ascii_case(wanted));
            let (column, reply_column) = match ["position", "opening", "reply", "answer"].map(find)
            {
                [Some(column), ..] => (column, None),
                [None, Some(opening), reply @ Some(_), Some(_)] => (opening, reply),
                _ => continue,
            };
            let is_prose = delimiter != '\t' && header[..length].trim().contains(' ');
            let is_row = self.table.as_ref().is_some_and(|table| {
                let cell = names.get(table.column).filter(|_| table.delimiter == delimiter);
                cell.is_some_and(|cell| parse(cell, self.naming).is_ok())
            });
            if is_row || (commented && (is_prose || names.len() == 1)) {
                return Ok(None);
            }
            if names[column + 1..].iter().any(is_ours) {
                return Err("has two columns named `position`; rename one".into());
            }
            let table = TableHeader {
                delimiter,
                claim_columns: Columns::among(&names),
                names: names.into_iter().map(Into::into).collect(),
                column,
                reply_column,
                starts: aligned_cells(line).map(|(start, _)| start).collect(),
            };
            return Ok(Some((table, text.len() - header.len() + length)));
        }
        Ok(None)
    }

    pub fn finish(self) -> Result<FirstPass, String> {
        match (self.table, &self.first_rows[..]) {
            (None, [header, row]) if is_other_table(header, row) => {
                Err("this looks like a table, but no column is named `position`; \
                     separate columns by tabs, commas or semicolons"
                    .into())
            }
            _ => Ok(self.seen),
        }
    }
}

/// What a table's header says about how to read the rows under it.
struct TableHeader {
    delimiter: char,
    names: Vec<String>,
    /// The column of the position, or of the opening if there is a `reply_column`.
    column: usize,
    reply_column: Option<usize>,
    claim_columns: Columns,
    /// Where each column starts, if they are lined up.
    starts: Vec<usize>,
}

impl TableHeader {
    fn is_list(&self) -> bool {
        self.column == 0 && self.names[1..].iter().all(|name| name.is_empty())
    }

    /// Whether the line is the rule under the header of a table for readers, or a sentence after it.
    fn is_rule_or_note(&self, line: &str) -> bool {
        let is_sentence = line.trim_end().ends_with('.')
            && !line.trim_start().starts_with(|c: char| c.is_numeric() || "{[(<⟨".contains(c))
            && split_row(line, self.delimiter).0.len() == 1;
        READERS_DELIMITERS.contains(&self.delimiter)
            && (is_sentence || line.chars().all(|c| "|-=:+ ".contains(c)))
    }

    /// Refuses a row of an aligned table that does not line up with the header. Where spaces divide the
    /// cells, only their places show which of them are empty.
    fn require_alignment(&self, line: &str) -> Result<()> {
        let starts = || Vec::from_iter(aligned_cells(line).map(|(start, _)| start));
        match (self.delimiter == ALIGNED).then(starts) {
            Some(starts)
                if starts.len() < self.starts.len() && !self.starts.starts_with(&starts) =>
            {
                Err(Error::Input("the cells of this row do not line up with the header".into()))
            }
            _ => Ok(()),
        }
    }

    fn claim(&self, cells: &[CellText], position: Option<&Position>) -> Result<Claimed> {
        let text = |column: usize| match cells.get(column) {
            Some(_) if column == self.column && self.reply_column.is_none() => String::new(),
            // Markdown writes a star as `\*`.
            Some(cell) if self.delimiter == '|' => cell.text.replace('\\', ""),
            cell => cell.map_or("", |cell| cell.text).into(),
        };
        let texts = Vec::from_iter((0..self.names.len()).map(text));
        self.claim_columns.claim(&Vec::from_iter(texts.iter().map(String::as_str)), position)
    }

    fn position(
        &self,
        cells: &[CellText],
        numbers_follow: &mut bool,
        naming: Naming,
    ) -> Result<Position> {
        let cell = |column: usize| cells.get(column).copied().unwrap_or_default();
        let (ours, next) = (cell(self.column), cell(self.column + 1));
        if cells.iter().skip(self.names.len()).any(|cell| !cell.text.is_empty()) {
            return bad(format!(
                "the row has {} cells and the header {}; put quotes around a cell that holds {:?}",
                cells.len(),
                self.names.len(),
                self.delimiter
            ));
        }
        if let Some(reply) = self.reply_column.map(cell) {
            return match [ours, reply].map(|cell| count_numbers(cell.text)) {
                [1, 1] => parse(&format!("{} {}", ours.text, reply.text), Naming::Generators),
                _ => bad("the `opening` and the `reply` must be one number each".into()),
            };
        }
        if ours.text.is_empty() {
            return bad("the `position` cell is empty".into());
        }
        if cells.len() == 1 && !ours.enclosed {
            return listed(ours.text, naming);
        }
        if count_numbers(next.text) == 0 || next.text.contains(char::is_alphabetic) {
            return parse(ours.text, naming);
        }
        let is_next_named = self.names.get(self.column + 1).is_some_and(|name| !name.is_empty());
        let is_whole = ours.enclosed || count_numbers(ours.text) > 1;
        *numbers_follow |= is_whole;
        if !(is_whole || next.enclosed || (is_next_named && ['\t', '|'].contains(&self.delimiter)))
        {
            let position = parse(ours.text, naming)?;
            let is_as_it_seems =
                is_next_named && cells.len() == self.names.len() && *numbers_follow;
            return if is_as_it_seems { Ok(position) } else { spilled() };
        }
        parse(ours.text, naming)
    }
}

fn unclaimed(position: Result<Position>) -> RowContent {
    RowContent { position, claim: Ok(Claimed::default()) }
}

fn bad(cause: String) -> Result<Position> {
    Err(Error::Input(cause))
}

fn spilled() -> Result<Position> {
    bad("the position may run on into the next column; write it in braces, as {16,26} or {16}"
        .into())
}

/// Reads a line that should hold a position and nothing else, but for padding and a comment.
fn listed(line: &str, naming: Naming) -> Result<Position> {
    let text = without_comment(line).trim_matches(is_padding);
    let has_columns = |delimiter| {
        let parts: Vec<&str> = text.split(delimiter).map(str::trim).collect();
        let is_broken_at_comma = |part: &&str| part.starts_with(',') || part.ends_with(',');
        parts.len() > 1
            && parts.iter().any(|part| count_numbers(part) > 1)
            && !parts.iter().any(is_broken_at_comma)
    };
    let is_bare = text.starts_with(char::is_numeric) && !text.contains("..");
    let is_unclear = is_bare && ['\t', ';', ' '].into_iter().any(has_columns);
    let has_remark =
        is_bare && text.split(is_padding).skip(1).any(|word| word.contains(char::is_alphabetic));
    let advice =
        "write the position in braces, or separate columns as in a header that names `position`";
    match parse(text, naming) {
        Err(error) if has_remark => {
            bad(format!("{error}, and it is not clear where the position ends; {advice}"))
        }
        _ if is_unclear => {
            bad(format!("the line may be one position or several columns; {advice}"))
        }
        position => position,
    }
}

/// Reads a cell, without the marks that keep a spreadsheet from taking it for a number.
fn parse(cell: &str, naming: Naming) -> Result<Position> {
    let text = without_comment(cell).trim().trim_matches(['`', '$']);
    let formula = text.strip_prefix('=').filter(|rest| rest.starts_with('"'));
    let marked = text.strip_prefix('\'').filter(|rest| !rest.ends_with('\''));
    // A star marks a long position in some lists.
    naming.parse(formula.or(marked).unwrap_or(text).trim_end_matches('*'))
}

fn without_comment(text: &str) -> &str {
    text.split_once('#').filter(|(before, _)| !is_blank(before)).map_or(text, |(before, _)| before)
}

fn count_numbers(text: &str) -> usize {
    text.split(|c: char| !c.is_numeric()).filter(|digits| !digits.is_empty()).count()
}

fn is_padding(c: char) -> bool {
    c.is_whitespace() || DELIMITERS.contains(&c)
}

pub(super) fn is_skipped(line: &str) -> bool {
    is_blank(line) || is_comment(line)
}

fn is_blank(line: &str) -> bool {
    line.chars().all(|c| is_padding(c) || c == '"')
}

fn is_comment(line: &str) -> bool {
    let text = line.trim_start().trim_start_matches('"');
    text.starts_with('#') && !SPREADSHEET_ERRORS.iter().any(|error| text.starts_with(error))
}

/// The delimiter that a line such as Excel's `sep=;` declares.
fn declared_delimiter(line: &str) -> Option<char> {
    let (key, value) = line.trim_start_matches('"').split_at_checked(4)?;
    value.chars().next().filter(|_| key.eq_ignore_ascii_case("sep="))
}

/// Whether `header` is all words, one for each cell of `row`.
fn is_other_table(header: &str, row: &str) -> bool {
    DELIMITERS.into_iter().any(|delimiter| {
        let (names, _) = split_row(header, delimiter);
        names.len() > 1
            && names.iter().all(|name| name.text.starts_with(char::is_alphabetic))
            && names.len() == split_row(row, delimiter).0.len()
    })
}
