//! What a row says of its position: an outcome, winning moves, or both.

use crate::error::{Error, Result};
use crate::position::{Outcome, Position, excerpt, parse_moves};
use unicode_normalization::UnicodeNormalization;

/// What a table writes where it has no outcome of its own.
const UNKNOWN_WORDS: [&str; 4] = ["unknown", "open", "?", "cited"];
const FILLERS: [&str; 9] = ["", "-", "–", "—", "na", "n/a", "nan", "none", "null"];

/// What a row claims of its position.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Claimed {
    pub outcome: Option<Outcome>,
    /// Moves that are each said to win. Others may win too.
    pub moves: Vec<u32>,
    /// Moves of which at least one is said to win.
    pub one_of: Vec<u32>,
    /// The positions that the row assumes. If there are any, it claims only what follows if no move coprime
    /// to 3 wins in them.
    pub assumes: Vec<Position>,
    /// Whether the row says that the outcome is not known.
    pub is_marked_unknown: bool,
    /// The row claims something, and yet a cell of it says unknown, open or cited.
    pub is_disowned: bool,
    /// The names of the columns that have something in this row, and are no part of the claim.
    pub unchecked_columns: Vec<String>,
}

/// Whether a cell starts with a word for an unknown outcome, as `unknown, blocked on …` does.
pub(super) fn says_unknown(cell: &str) -> bool {
    let first = cell.split([',', ':']).next().unwrap_or_default();
    UNKNOWN_WORDS.iter().any(|word| first.eq_ignore_ascii_case(word))
}

pub(super) fn claims_nothing(cell: &str) -> bool {
    says_unknown(cell) || FILLERS.iter().any(|filler| cell.eq_ignore_ascii_case(filler))
}

/// Reads a word as P or N. The letter may be in any typeface, such as 𝓟, and may carry the star of a note.
pub(super) fn outcome(word: &str) -> Option<Outcome> {
    let word = String::from_iter(word.trim_matches(['*', '$']).nfkc()).to_lowercase();
    match word.trim_end_matches("position").trim_end_matches(['-', ' ']) {
        "p" => Some(Outcome::P),
        "n" => Some(Outcome::N),
        _ => None,
    }
}

/// As [`outcome`], for a cell that must hold an outcome or nothing.
pub(super) fn stated_outcome(word: &str) -> Result<Option<Outcome>> {
    let neither = || Error::Input(format!("the outcome `{}` is neither P nor N", excerpt(word)));
    (!claims_nothing(word)).then(|| outcome(word).ok_or_else(neither)).transpose()
}

pub(super) fn moves(text: &str) -> Result<Vec<u32>> {
    if claims_nothing(text) {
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
    parse_moves(text.strip_suffix(".0").unwrap_or(text))
}

/// The positions that a cell lists: in brackets or braces, between semicolons, or as `solve --json` has them.
pub(super) fn positions(text: &str) -> Result<Vec<Position>> {
    #[derive(serde::Deserialize)]
    struct WrittenAssumption {
        position: Vec<u32>,
    }
    if claims_nothing(text) || text == "[]" {
        return Ok(vec![]);
    } else if let Ok(listed) = serde_json::from_str::<Vec<WrittenAssumption>>(text) {
        return listed.iter().map(|it| Position::new(&it.position)).collect();
    }
    let is_padding = |c: char| c.is_whitespace() || ",\"'$\\".contains(c);
    let parts = text.split(['{', '}', '[', ']', '(', ')', '⟨', '⟩', '<', '>', ';']);
    let parts = parts.map(|part| part.trim_matches(is_padding));
    let listed = parts.filter(|part| !["", "and", "or", "&"].contains(part)).map(str::parse);
    let listed = listed.collect::<Result<Vec<Position>>>().ok().filter(|listed| !listed.is_empty());
    listed.ok_or_else(|| {
        Error::Input(format!(
            "the assumptions `{}` are no list of positions; write them as {{15,27,39,48}}, {{15,27,63,66}}",
            excerpt(text)
        ))
    })
}

impl Claimed {
    /// Whether the row names neither an outcome nor a move.
    pub fn is_empty(&self) -> bool {
        self.outcome.is_none() && self.moves.is_empty() && self.one_of.is_empty()
    }

    /// Takes in a cell or a remark that lists winning moves. It may have the marks of a table for
    /// readers: `11, …` if others may win, `30 or 42 †` if one of them wins, and a star.
    pub(super) fn add_moves(&mut self, text: &str) -> Result<()> {
        let text = text.trim_end_matches(['*', '†', '…', ',', ' ']).trim_start();
        self.is_marked_unknown |= says_unknown(text);
        match text {
            "none: the reply wins" => self.outcome = self.outcome.or(Some(Outcome::P)),
            _ if text.contains(" or ") => self.one_of.extend(moves(&text.replace(" or ", " "))?),
            _ => self.moves.extend(moves(text)?),
        }
        Ok(())
    }

    /// The claim, unless its parts contradict each other.
    pub(super) fn consistent(self) -> Result<Self> {
        let flaw = match (self.outcome, &self.moves[..], &self.one_of[..]) {
            (_, [_, ..], [_, ..]) => "it has both winning moves and `one_of`",
            (Some(Outcome::P), [_, ..], _) | (Some(Outcome::P), _, [_, ..]) => {
                "it says P, and names a winning move, which makes N"
            }
            _ => {
                let is_marked_unknown = self.is_marked_unknown && self.is_empty();
                let is_disowned = self.is_marked_unknown && !self.is_empty();
                return Ok(Claimed { is_marked_unknown, is_disowned, ..self });
            }
        };
        Err(Error::Input(flaw.into()))
    }

    /// Reads the claim in what follows a position on its line, such as `: N [13]`, `P` or `is N by 8`.
    pub(super) fn of_remark(remark: &str) -> Result<Self> {
        let is_padding = |c: char| c.is_whitespace() || "*:=,;\"".contains(c);
        let after = |text: &'_ str, word: &str| {
            let text = text.trim_matches(is_padding);
            text.strip_prefix(word).unwrap_or(text).to_owned()
        };
        let (whole, remark) = (remark.trim_matches(is_padding), after(remark, "is "));
        let (word, rest) =
            remark.split_at(remark.find(|c| is_padding(c) || c == '[').unwrap_or(remark.len()));
        if outcome(word).is_some() && !rest.trim_start().starts_with('=')
            || claims_nothing(word) && (rest.is_empty() || rest.starts_with('['))
        {
            let (outcome, is_marked_unknown) = (outcome(word), says_unknown(word));
            let mut claim = Claimed { outcome, is_marked_unknown, ..Claimed::default() };
            claim.add_moves(&after(rest, "by "))?;
            return claim.consistent();
        }
        Err(Error::Input(format!(
            "`{}` follows the position, and does not start with P or N, so it is unclear what it \
             claims; write a claim as {{4,7}}: N [13]",
            excerpt(whole)
        )))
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
    if let Some((numbers, remark)) = line.strip_prefix('[').and_then(|it| it.split_once(']'))
        && parse_moves(numbers).is_ok_and(|numbers| numbers.len() > 1)
        && remark.starts_with(is_padding)
        && remark.trim_start_matches(is_padding).starts_with(char::is_alphabetic)
        && !remark.starts_with(" U ")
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
