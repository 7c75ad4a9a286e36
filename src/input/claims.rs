//! What a row says of its position: an outcome, winning moves, or both.

use crate::error::{Error, Result};
use crate::position::{Outcome, parse_numbers};

/// The names of columns and of JSON fields, in lower case and without what is no letter.
const OUTCOME_NAMES: [&str; 4] = ["outcome", "result", "claim", "pn"];
const MOVE_NAMES: [&str; 10] = [
    "winningmoves",
    "winningmove",
    "winningreplies",
    "winningreply",
    "winners",
    "wonby",
    "moves",
    "move",
    "answers",
    "answer",
];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Claimed {
    pub outcome: Option<Outcome>,
    /// Each is said to win. Others may win too.
    pub moves: Vec<u32>,
    /// At least one is said to win.
    pub one_of: Vec<u32>,
}

/// Where the parts of a claim are in a row.
pub(super) struct Columns {
    outcome: Option<usize>,
    moves: Vec<usize>,
    one_of: Option<usize>,
    /// It may hold a move, or the number of a player.
    winner: Option<usize>,
}

impl Columns {
    pub fn among(names: &[&str]) -> Self {
        // `# moves` is a count.
        let plain =
            |name: &&str| name.to_lowercase().replace(|c: char| !c.is_alphabetic() && c != '#', "");
        let plain = Vec::from_iter(names.iter().map(plain));
        let find = |known: &[&str]| {
            known.iter().find_map(|known| plain.iter().position(|name| name == known))
        };
        // A spreadsheet may have one move a cell: under `move 1` and `move 2`, or under no name.
        let moves = find(&MOVE_NAMES).into_iter().flat_map(|first| {
            let is_unnamed_since =
                move |at: usize| names[first + 1..=at].iter().all(|name| name.is_empty());
            let plain = &plain;
            (first..names.len())
                .filter(move |&at| plain[at] == plain[first] || is_unnamed_since(at))
        });
        Columns {
            outcome: find(&OUTCOME_NAMES),
            moves: moves.collect(),
            one_of: find(&["oneof"]),
            winner: find(&["winner"]),
        }
    }

    pub fn are_none(&self) -> bool {
        self.outcome.is_none() && self.moves.is_empty() && self.one_of.is_none()
    }

    pub fn claim(&self, cells: &[&str]) -> Result<Claimed> {
        let cell = |at: Option<usize>| at.and_then(|at| cells.get(at)).copied().unwrap_or_default();
        if self.outcome.is_none() && cells.iter().any(|cell| outcome(cell).is_some()) {
            return Err(Error::Input(
                "a cell says P or N, but no column is named `outcome`".into(),
            ));
        }
        if self.moves.is_empty() && cell(self.winner).contains(char::is_numeric) {
            return Err(Error::Input(
                "`winner` may be a move or a player; name that column `winning move` or `player`"
                    .into(),
            ));
        }
        let moves = Vec::from_iter(self.moves.iter().map(|&at| cell(Some(at))));
        Claimed::of_cells(cell(self.outcome), &moves, cell(self.one_of))
    }
}

fn is_empty(cell: &str) -> bool {
    let fillers = ["", "-", "–", "—", "?", "na", "n/a", "nan", "none", "null", "open", "unknown"];
    fillers.iter().any(|filler| cell.eq_ignore_ascii_case(filler))
}

fn outcome(word: &str) -> Option<Outcome> {
    match word.to_lowercase().trim_end_matches("position").trim_end_matches(['-', ' ']) {
        "p" | "𝒫" => Some(Outcome::P),
        "n" | "𝒩" => Some(Outcome::N),
        _ => None,
    }
}

fn moves(text: &str) -> Result<Vec<u32>> {
    if is_empty(text) {
        return Ok(vec![]);
    }
    let groups = Vec::from_iter(text.split(','));
    let is_grouped = groups.len() > 1
        && groups[0].len() <= 3
        && groups[1..].iter().all(|group| group.len() == 3)
        && groups.concat().bytes().all(|byte| byte.is_ascii_digit());
    if is_grouped {
        let (one, several) = (groups.concat(), groups.join(", "));
        return Err(Error::Input(format!(
            "`{text}` may be one move or several; write {one}, or [{several}]"
        )));
    }
    // A column with empty cells often comes back from a data frame as 8.0.
    parse_numbers(text.strip_suffix(".0").unwrap_or(text))
}

impl Claimed {
    pub fn is_empty(&self) -> bool {
        *self == Claimed::default()
    }

    fn of_cells(word: &str, lists: &[&str], one_of: &str) -> Result<Self> {
        let neither =
            || Error::Input(format!("the outcome `{}` is neither P nor N", word.escape_debug()));
        let outcome = (!is_empty(word)).then(|| outcome(word).ok_or_else(neither)).transpose()?;
        let one_of = moves(one_of)?;
        let moves =
            lists.iter().map(|list| moves(list.trim())).collect::<Result<Vec<_>>>()?.concat();
        if outcome == Some(Outcome::P) && moves.len() + one_of.len() > 0 {
            return Err(Error::Input("it says P, and names a winning move, which makes N".into()));
        }
        Ok(Claimed { outcome, moves, one_of })
    }

    /// What follows a position on its line, such as `: N [13]`, `P` or `is N by 8`.
    pub(super) fn of_remark(remark: &str) -> Result<Self> {
        let is_padding = |c: char| c.is_whitespace() || "*:=,;\"".contains(c);
        let after = |text: &'_ str, word: &str| {
            let text = text.trim_matches(is_padding);
            text.strip_prefix(word).unwrap_or(text).to_owned()
        };
        let remark = after(remark, "is ");
        let (word, rest) =
            remark.split_at(remark.find(|c| is_padding(c) || c == '[').unwrap_or(remark.len()));
        if outcome(word).is_some() && !rest.trim_start().starts_with('=')
            || is_empty(word) && (rest.is_empty() || rest.starts_with('['))
        {
            return Claimed::of_cells(word, &[&after(rest, "by ")], "");
        }
        let example = "write a claim as {4,7}: N [13]";
        Err(Error::Input(format!("`{}` is no outcome; {example}", word.escape_debug())))
    }
}

/// Splits a line into a position, and a remark that is clearly no part of it.
pub(super) fn split_remark(line: &str) -> (&str, &str) {
    let is_padding = |c: char| c.is_whitespace() || "*:=,;".contains(c);
    // Other brackets may hold a label, as in `(2) 5,7`.
    if let Some(inside) = line.strip_prefix(['{', '⟨'])
        && let Some((_, remark)) = inside.split_once(['}', '⟩'])
        && remark.starts_with(is_padding)
        && !remark.contains(['{', '}', '⟨', '⟩'])
        && !remark.trim_start().starts_with(['+', '∪', '\\'])
        && !remark.starts_with(" U ")
        && !remark
            .strip_prefix(',')
            .is_some_and(|rest| rest.trim_start().starts_with(char::is_numeric))
    {
        return line.split_at(line.len() - remark.len());
    }
    let first_letter = line.char_indices().find(|&(at, c)| {
        c.is_alphabetic()
            && line[..at].ends_with(is_padding)
            && line[..at].contains(char::is_numeric)
    });
    match first_letter.map(|(at, _)| line.split_at(at)) {
        Some((position, remark))
            if Claimed::of_remark(remark).is_ok_and(|it| it.outcome.is_some()) =>
        {
            (position.trim_end_matches(is_padding), remark)
        }
        _ => (line.trim_end_matches('*'), ""),
    }
}
