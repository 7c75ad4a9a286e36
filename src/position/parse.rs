//! Reads a position as people write it.

use super::{MAX_NUMBER, MAX_NUMBERS, Position};
use crate::error::{Error, Result};
use std::collections::BTreeSet;
use std::str::FromStr;
use unicode_normalization::UnicodeNormalization;

const LONGEST_RANGE: u32 = 65_536;

const BRACKETS: [(&str, &str); 10] = [
    ("\"", "\""),
    ("'", "'"),
    ("“", "”"),
    ("\\{", "\\}"),
    ("{", "}"),
    ("[", "]"),
    ("(", ")"),
    ("<", ">"),
    ("⟨", "⟩"),
    ("〈", "〉"),
];

impl FromStr for Position {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Position::new(&parse_nonblank(text)?)
    }
}

/// Whether the numbers of a written position are its generators or its gaps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Naming {
    #[default]
    Generators,
    Gaps,
}

impl Naming {
    pub fn parse(self, text: &str) -> Result<Position> {
        let numbers = parse_nonblank(text)?;
        match self {
            Naming::Gaps => with_gaps(&numbers),
            Naming::Generators if numbers.len() > 1 && numbers[0] == 1 => Err(Error::Input(
                format!("{}; if these are the gaps of a position, add --gaps", too_small("1")),
            )),
            Naming::Generators => Position::new(&numbers),
        }
    }
}

/// Like [`parse_numbers`], but refuses text that holds nothing but separators.
fn parse_nonblank(text: &str) -> Result<Vec<u32>> {
    if text.chars().flat_map(plain_forms).all(is_separator) {
        return Err(Error::Input(
            "the position is empty; write {} for the start of the game".into(),
        ));
    }
    parse_numbers(text)
}

/// The finite position that lacks just these numbers.
fn with_gaps(gaps: &[u32]) -> Result<Position> {
    let gaps = BTreeSet::from_iter(gaps.iter().copied());
    let refuse = |cause: String| Err(Error::Input(cause));
    let (Some(1), Some(&last)) = (gaps.first().copied(), gaps.last()) else {
        return refuse(
            "the gaps of a position start with 1; for generators, leave out --gaps".into(),
        );
    };
    let least = (2..).find(|n| !gaps.contains(n)).expect("the gaps end");
    if last > LONGEST_RANGE || least as usize > MAX_NUMBERS {
        return refuse(format!(
            "gaps go up to {LONGEST_RANGE}, and must leave out a number up to {MAX_NUMBERS}"
        ));
    }
    let position = Position::generated_by((least..=last + least).filter(|n| !gaps.contains(n)));
    let members = position.reduced().expect("its least number is small");
    match gaps.iter().find(|&&gap| members.contains(gap.into())) {
        Some(sum) => refuse(format!(
            "these are not the gaps of a position: {sum} is a sum of numbers that are not listed"
        )),
        None => Ok(position),
    }
}

/// Reads a list of numbers written like a position. It keeps them all, even repeats and sums of others.
pub(crate) fn parse_numbers(text: &str) -> Result<Vec<u32>> {
    numbers_up_to(MAX_NUMBER, text)
}

/// Like [`parse_numbers`], but for moves. A winning move may lie above the limit on a position's numbers,
/// so any 32-bit number is accepted.
pub(crate) fn parse_moves(text: &str) -> Result<Vec<u32>> {
    numbers_up_to(u32::MAX, text)
}

fn numbers_up_to(most: u32, text: &str) -> Result<Vec<u32>> {
    let plain: String = text.chars().flat_map(plain_forms).collect();
    let numbers = |text: &str| {
        text.split(is_separator)
            .filter(|token| !token.is_empty())
            .map(|token| number(token, most))
            .collect::<Result<Vec<u32>>>()
    };
    let inner = unwrapped(&plain);
    match inner.split_once("..").filter(|_| !inner.contains("...")) {
        Some((start, end)) => range(&numbers(start)?, &numbers(end)?),
        None => numbers(inner),
    }
}

/// Expands a range as GAP writes it: `4 .. 7`, or `4, 6 .. 10` with a step. `start` and `end` are the
/// numbers on either side of the dots.
fn range(start: &[u32], end: &[u32]) -> Result<Vec<u32>> {
    let (first, step, last) = match (start, end) {
        (&[first], &[last]) => (first, 1, last),
        (&[first, second], &[last]) => (first, second.saturating_sub(first), last),
        _ => (0, 0, 0),
    };
    if step == 0 || last < first || !(last - first).is_multiple_of(step) {
        return Err(Error::Input(
            "a range must ascend to its last number, as [4 .. 7] and [4, 6 .. 10] do".into(),
        ));
    }
    if (last - first) / step >= LONGEST_RANGE {
        return Err(Error::Input(format!("a range may have at most {LONGEST_RANGE} numbers")));
    }
    Ok((first..=last).step_by(step as usize).collect())
}

/// Full-width forms become ASCII. Other look-alikes stay, or 2⁴ would be read as 24.
fn plain_forms(c: char) -> Vec<char> {
    match c {
        '\u{feff}' | '\u{200b}' => vec![],
        '\u{ff01}'..='\u{ff5e}' | '\u{2329}' | '\u{232a}' => c.nfkc().collect(),
        _ => vec![c],
    }
}

fn is_separator(c: char) -> bool {
    c.is_whitespace() || matches!(c, ',' | ';' | '、')
}

/// The text inside any brackets, quotes and GAP's constructor.
fn unwrapped(mut text: &str) -> &str {
    loop {
        text = text.trim_matches(is_separator);
        let call = text.strip_prefix("NumericalSemigroup").map(str::trim_start);
        let inner = call.filter(|rest| rest.starts_with('(')).or_else(|| {
            BRACKETS.iter().find_map(|(open, close)| text.strip_prefix(open)?.strip_suffix(close))
        });
        match inner {
            Some(inner) => text = inner,
            None => return text,
        }
    }
}

fn number(token: &str, most: u32) -> Result<u32> {
    if token.contains(char::REPLACEMENT_CHARACTER) {
        let token = excerpt(token);
        return Err(Error::Input(format!(
            "`{token}` has a byte that is not UTF-8; save it as UTF-8"
        )));
    }
    let digits = token.strip_prefix(['-', '−']).unwrap_or(token);
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(Error::Input(format!("`{}` is not a whole number", excerpt(token))));
    }
    if digits.len() < token.len() {
        return Err(too_small(token));
    }
    match digits.parse() {
        _ if token.len() == 3 && token.starts_with('0') => Err(Error::Input(format!(
            "`{token}` looks like part of a larger number; write numbers without thousands separators"
        ))),
        Ok(n) if n <= most => Ok(n),
        _ => Err(above_limit(token, most)),
    }
}

pub(super) fn too_small(token: &str) -> Error {
    Error::Input(format!("`{}` cannot be named: a move is a whole number above 1", excerpt(token)))
}

pub(super) fn above_limit(token: &str, most: u32) -> Error {
    Error::Input(format!("`{}` is above the limit of {most}", excerpt(token)))
}

/// The start of some input, fit to be shown in a message.
pub(crate) fn excerpt(token: &str) -> String {
    const SHOWN: usize = 40;
    let visible =
        |c: char| if c.is_control() { c.escape_default().collect() } else { c.to_string() };
    let shown: String = token.chars().take(SHOWN).map(visible).collect();
    if token.chars().count() > SHOWN { shown + "…" } else { shown }
}
