//! Reads a position as people write it.

use super::{MAX_NUMBER, Position};
use crate::error::{Error, Result};
use std::str::FromStr;
use unicode_normalization::UnicodeNormalization;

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
        if text.chars().flat_map(plain_forms).all(is_separator) {
            return Err(Error::Input(
                "the position is empty; write {} for the start of the game".into(),
            ));
        }
        Position::new(&parse_numbers(text)?)
    }
}

/// The numbers of a list written as a position is, with none dropped.
pub(crate) fn parse_numbers(text: &str) -> Result<Vec<u32>> {
    let plain: String = text.chars().flat_map(plain_forms).collect();
    unwrapped(&plain).split(is_separator).filter(|token| !token.is_empty()).map(number).collect()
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

fn number(token: &str) -> Result<u32> {
    let digits = token.strip_prefix(['-', '−']).unwrap_or(token);
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(Error::Input(format!("`{}` is not a whole number", excerpt(token))));
    }
    if digits.len() < token.len() {
        return Err(out_of_range(token, true));
    }
    match digits.parse() {
        _ if token.len() == 3 && token.starts_with('0') => Err(Error::Input(format!(
            "`{token}` looks like part of a larger number; write numbers without thousands separators"
        ))),
        Ok(n @ ..=MAX_NUMBER) => Ok(n),
        _ => Err(out_of_range(token, false)),
    }
}

pub(super) fn out_of_range(token: &str, too_small: bool) -> Error {
    let token = excerpt(token);
    Error::Input(if too_small {
        format!("`{token}` cannot be named: a move is a whole number above 1")
    } else {
        format!("`{token}` is above the limit of {MAX_NUMBER}")
    })
}

fn excerpt(token: &str) -> String {
    const SHOWN: usize = 40;
    let visible =
        |c: char| if c.is_control() { c.escape_default().collect() } else { c.to_string() };
    let shown: String = token.chars().take(SHOWN).map(visible).collect();
    if token.chars().count() > SHOWN { shown + "…" } else { shown }
}
