//! Sets a table in LaTeX. A fragment needs no package, so a long one is cut into tables that each fit a page.

use super::grid::{Grid, GridLayout};

/// The measures of LaTeX's `article`, in points.
const LINE_WIDTH: f64 = 340.0;
const CHARACTER_WIDTH: f64 = 4.7;
const COLUMN_GAP: f64 = 8.0;
const LINES_PER_PAGE: usize = 40;

/// A cell of a matrix with more characters is broken into lines.
const WIDEST_CELL: usize = 9;

/// A column of a list, other than the last, takes at most so many ems.
const WIDEST_COLUMN: usize = 12;

/// Text that LaTeX prints as it is, with a chance to break the line after each comma in a position.
pub(super) fn escaped(text: &str) -> String {
    let is_in_braces = |at: usize| text[..at].rfind('{') > text[..at].rfind('}');
    let escape = |(at, c): (usize, char)| match c {
        '{' | '}' | '&' | '%' | '$' | '#' | '_' => format!("\\{c}"),
        '\\' | '^' | '~' | '<' | '>' | '|' | '"' => format!("\\texttt{{\\symbol{{{}}}}}", c as u32),
        '…' => r"\dots{}".into(),
        '†' => r"\dag{}".into(),
        '‡' => r"\ddag{}".into(),
        '§' => r"\S{}".into(),
        '→' => r"$\to$".into(),
        ',' if is_in_braces(at) => r",\allowbreak{}".into(),
        // The standard fonts lack these letters, and LaTeX would stop at them.
        'Ð' | 'Þ' | 'ð' | 'þ' | '«' | '»' | '\u{100}'.. => format!("U+{:04X}", c as u32),
        _ => c.into(),
    };
    text.char_indices().map(escape).collect()
}

pub fn document(grid: &Grid) -> Vec<String> {
    let mut lines = vec![
        "\\documentclass{article}\n\\usepackage{longtable}\n\\begin{document}".into(),
        format!(r"\section*{{{}}}", escaped(&grid.title)),
    ];
    match grid.layout {
        GridLayout::Matrix => lines.extend(fragment(grid)),
        GridLayout::List => {
            lines
                .push(format!(r"\begin{{longtable}}{{{}}}", ListColumns::of(grid).specification()));
            lines.push(list_row(&grid.rows[0]) + "\n\\hline\n\\endhead");
            lines.extend(grid.rows[1..].iter().map(|row| list_row(row)));
            lines.push(r"\end{longtable}".into());
            lines.extend(notes(grid));
        }
    }
    lines.push(r"\end{document}".into());
    lines
}

pub fn fragment(grid: &Grid) -> Vec<String> {
    let tables = match grid.layout {
        GridLayout::List => list_tables(grid),
        GridLayout::Matrix => grid.panels(room_taken).iter().flat_map(matrix_tables).collect(),
    };
    // The tables are set like the words of a paragraph, so narrow ones stand side by side.
    let start =
        r"\par\begingroup\small\setlength{\tabcolsep}{4pt}{\centering\setlength{\lineskip}{1em}";
    let body = [start.into(), tables.join("\n\\hspace{1em}\n"), r"\par}\medskip".into()];
    body.into_iter().chain(notes(grid)).chain([r"\endgroup".into()]).collect()
}

fn notes(grid: &Grid) -> impl Iterator<Item = String> {
    grid.notes.iter().map(|note| format!(r"{{\footnotesize\raggedright {}\par}}", escaped(note)))
}

/// Cuts the rows into `tabular`s of at most `most_lines` lines, each under its own copy of the header.
fn tabulars(
    grid: &Grid,
    specification: &str,
    most_lines: usize,
    lines_of: impl Fn(&[String]) -> usize,
    set_row: impl Fn(&[String]) -> String,
) -> Vec<String> {
    let (mut bodies, mut lines) = (vec![String::new()], 0);
    for row in &grid.rows[1..] {
        if lines > 0 && lines + lines_of(row) > most_lines {
            bodies.push(String::new());
            lines = 0;
        }
        *bodies.last_mut().expect("there is one") += &(set_row(row) + "\n");
        lines += lines_of(row);
    }
    let head =
        format!("\\begin{{tabular}}[t]{{{specification}}}\n{}\n\\hline", set_row(&grid.rows[0]));
    bodies.iter().map(|body| format!("{head}\n{body}\\end{{tabular}}%")).collect()
}

/// The widths in ems of a list's columns. They are fixed, so that one run of LaTeX aligns every page. The last
/// column is not among them, and takes the rest of the line.
struct ListColumns(Vec<usize>);

impl ListColumns {
    fn of(grid: &Grid) -> Self {
        let ems = |column: usize| (1 + grid.width(column) * 11 / 20).min(WIDEST_COLUMN);
        ListColumns((0..grid.rows[0].len() - 1).map(ems).collect())
    }

    fn specification(&self) -> String {
        let fixed = String::from_iter(self.0.iter().map(|ems| format!("p{{{ems}em}}")));
        let (ems, gaps) = (self.0.iter().sum::<usize>(), 2 * self.0.len() + 2);
        format!(r"{fixed}p{{\dimexpr\linewidth-{ems}em-{gaps}\tabcolsep\relax}}")
    }

    /// About how many lines a row takes, at two characters to the em.
    fn lines_of(&self, row: &[String]) -> usize {
        let rest =
            (LINE_WIDTH as usize / 10).saturating_sub(self.0.iter().map(|ems| ems + 1).sum());
        let ems = self.0.iter().copied().chain([rest.max(1)]);
        row.iter()
            .zip(ems)
            .map(|(cell, ems)| cell.chars().count().div_ceil(2 * ems))
            .fold(1, usize::max)
    }
}

fn list_row(row: &[String]) -> String {
    let cells = Vec::from_iter(row.iter().map(|cell| format!(r"\raggedright {}", escaped(cell))));
    cells.join(" & ") + r" \tabularnewline"
}

fn list_tables(grid: &Grid) -> Vec<String> {
    let columns = ListColumns::of(grid);
    tabulars(grid, &columns.specification(), LINES_PER_PAGE, |row| columns.lines_of(row), list_row)
}

fn points(characters: usize) -> f64 {
    CHARACTER_WIDTH * characters.min(WIDEST_CELL) as f64
}

/// The part of a line that a matrix's column with so many characters takes.
fn room_taken(characters: usize) -> f64 {
    (points(characters) + COLUMN_GAP) / LINE_WIDTH
}

fn matrix_tables(panel: &Grid) -> Vec<String> {
    let widths = Vec::from_iter((0..panel.rows[0].len()).map(|column| panel.width(column)));
    let column = |&width: &usize| match width > WIDEST_CELL {
        true => format!("p{{{:.0}pt}}", points(width)),
        false => "c".into(),
    };
    let specification = format!("r|{}", String::from_iter(widths[1..].iter().map(column)));
    let lines_of = |row: &[String]| {
        row.iter().map(|cell| cell.chars().count().div_ceil(WIDEST_CELL)).fold(1, usize::max)
    };
    let set_row = |row: &[String]| {
        let centred = |(cell, &width): (&String, &usize)| match width > WIDEST_CELL {
            true => format!(r"\centering {}", escaped(cell)),
            false => escaped(cell),
        };
        Vec::from_iter(row.iter().zip(&widths).map(centred)).join(" & ") + r" \tabularnewline"
    };
    let all_lines: usize = panel.rows[1..].iter().map(|row| lines_of(row)).sum();
    let has_room_for_two = widths.iter().map(|&width| room_taken(width)).sum::<f64>() < 0.48;
    let most_lines = match has_room_for_two && all_lines > LINES_PER_PAGE / 2 {
        true => all_lines.div_ceil(2).min(LINES_PER_PAGE),
        false => LINES_PER_PAGE,
    };
    tabulars(panel, &specification, most_lines, lines_of, set_row)
}
