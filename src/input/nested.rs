//! Finds the positions in a list of lists, as JSON or GAP writes it.

use super::claims::Claimed;
use super::columns::Columns;
use super::table::{InputRow, MAX_ROWS, too_many_rows};
use crate::error::{Error, Result};
use crate::position::{Naming, excerpt, parse_numbers};
use crate::units::show_joined;
use serde_json::value::RawValue;
use std::collections::BTreeMap;

const POSITION_FIELDS: [&str; 3] = ["position", "generators", "gaps"];

/// Whether a text is a list of lists in JSON or GAP, judging by its first line that is not a comment.
pub(super) fn begins(line: &str) -> bool {
    let line = line.trim();
    let is_assignment = line.split_once(":=").is_some_and(|(name, _)| is_name(name.trim()));
    let rest = line.get(1..).unwrap_or_default().trim_start();
    let is_open = rest.chars().all(|c| c.is_ascii_digit() || ",. \t".contains(c));
    let is_nested =
        rest.starts_with(['[', '{', '(', '"']) || rest.starts_with("NumericalSemigroup");
    is_assignment
        || line.starts_with('{') && (rest.is_empty() || rest.starts_with('"'))
        || line.starts_with('[') && (is_open || is_nested && parse_numbers(line).is_err())
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || c == '_')
}

/// GAP's notation as JSON, line for line: each innermost list of numbers becomes a string.
fn gap_as_json(text: &str) -> String {
    let (mut json, mut list_start, mut lost_lines) = (String::new(), None, 0);
    for line in text.lines() {
        let line = line.split('#').next().unwrap_or_default().replace("NumericalSemigroup", "");
        let line = line
            .split_once(":=")
            .filter(|(name, _)| is_name(name.trim()))
            .map_or(&line[..], |it| it.1);
        // GAP breaks a long number with a backslash.
        let (line, end) = line.strip_suffix('\\').map_or((line, " "), |start| (start, ""));
        for c in line.trim_end_matches([';', ' ']).chars() {
            match c {
                '[' | '(' | '{' => list_start = Some(json.len()),
                '0'..='9' | ',' | '.' | ' ' | '\t' | ']' | ')' | '}' => {}
                _ => list_start = None,
            }
            json.push(if c == '\t' { ' ' } else { c });
            let closed = list_start.take_if(|_| matches!(c, ']' | ')' | '}'));
            if let Some(start) = closed.filter(|&start| json[start..].contains(char::is_numeric)) {
                json.insert(start, '"');
                json.push('"');
            }
            if list_start.is_none_or(|start| start + 1 == json.len()) && lost_lines > 0 {
                let at = list_start.unwrap_or(json.len());
                json.insert_str(at, &"\n".repeat(lost_lines));
                list_start = list_start.map(|start| start + lost_lines);
                lost_lines = 0;
            }
        }
        // A JSON string cannot hold a line end, so the line end is put off until it is known whether this
        // list is an innermost one.
        lost_lines += usize::from(list_start.is_some());
        json.push_str(if list_start.is_some() { end } else { "\n" });
    }
    json
}

/// Calls `visit` on each row. An error in the whole text is returned before any row, as `refuse` words it.
pub(super) fn read(
    text: &str,
    naming: Naming,
    refuse: impl Fn(String) -> Error,
    visit: &mut dyn FnMut(InputRow) -> Result<()>,
) -> Result<()> {
    fn values(json: &str) -> serde_json::Result<Vec<&RawValue>> {
        serde_json::Deserializer::from_str(json).into_iter().collect()
    }
    let converted;
    let (text, values) = match values(text) {
        Ok(values) => (text, values),
        Err(as_json) => {
            converted = gap_as_json(text);
            let values = values(&converted).map_err(|as_gap| {
                let line = as_json.line().max(as_gap.line());
                refuse(format!("this starts like a list in JSON or GAP, but is malformed or cut short at line {line}"))
            });
            (&converted[..], values?)
        }
    };
    let entries =
        entries(&Vec::from_iter(values.into_iter().map(RawValue::get))).map_err(refuse)?;
    let (mut line, mut counted) = (1, 0);
    entries.into_iter().try_for_each(|entry| {
        let start = entry.as_ptr().addr() - text.as_ptr().addr();
        line += text[std::mem::replace(&mut counted, start)..start].matches('\n').count();
        visit(row(entry, line, naming))
    })
}

fn elements(json: &str) -> Option<Vec<&str>> {
    let elements: Vec<&RawValue> = serde_json::from_str(json).ok()?;
    Some(elements.into_iter().map(RawValue::get).collect())
}

fn fields(json: &str) -> Option<BTreeMap<String, &str>> {
    let fields: BTreeMap<String, &RawValue> = serde_json::from_str(json).ok()?;
    Some(fields.into_iter().map(|(name, value)| (name.to_lowercase(), value.get())).collect())
}

/// Whether a value is a list of lists or of objects, or of strings that are more than one number each.
fn is_list_of_positions(json: &str) -> bool {
    let is_number = |element: &&str| element.trim_matches('"').parse::<f64>().is_ok();
    elements(json).is_some_and(|all| {
        let has_bare_number = all.iter().any(|it| is_number(it) && !it.starts_with('"'));
        !has_bare_number && (all.is_empty() || !all.iter().all(is_number))
    })
}

/// The values that each stand for one position: those of the text, or those of its one list.
fn entries<'a>(values: &[&'a str]) -> Result<Vec<&'a str>, String> {
    let lists = values.iter().map(|value| list_in(value)).collect::<Result<Vec<_>, _>>()?;
    let is_bare = |value: &&str| !value.starts_with(['[', '{', '"']);
    let entries = match lists[..] {
        [Some(list)] => elements(list).unwrap_or_default(),
        _ if lists.iter().any(Option::is_some) || values.iter().any(is_bare) => {
            return Err("this holds several things in JSON or GAP, and it is not clear which are positions; keep just their list".into());
        }
        _ => values.into(),
    };
    if entries.len() > MAX_ROWS { Err(too_many_rows()) } else { Ok(entries) }
}

/// The list of positions that a value is, or has as a field.
fn list_in(json: &str) -> Result<Option<&str>, String> {
    let Some(fields) = fields(json) else { return Ok(is_list_of_positions(json).then_some(json)) };
    if POSITION_FIELDS.iter().any(|&name| fields.contains_key(name)) {
        return Ok(None);
    }
    let may_be_it = |name: &str, list: &str| match fields.contains_key("positions") {
        true => name == "positions",
        false => {
            Columns::among(&[name]).are_none() && elements(list).is_some_and(|it| !it.is_empty())
        }
    };
    match Vec::from_iter(
        fields.iter().filter(|(name, it)| may_be_it(name, it) && is_list_of_positions(it)),
    )[..]
    {
        [] => Ok(None),
        [(_, list)] => Ok(Some(list)),
        [(first, _), (second, _), ..] => Err(format!(
            "both `{first}` and `{second}` may hold the positions; name that field `positions`"
        )),
    }
}

fn row(json: &str, line: usize, naming: Naming) -> InputRow {
    let plain = |json: &str| serde_json::from_str(json).unwrap_or_else(|_| json.to_owned());
    let input = Vec::from_iter(plain(json).split_whitespace()).join(" ");
    let Some(fields) = fields(json) else {
        let position = refuse_lists_of_lists(json).and_then(|()| naming.parse(&input));
        return InputRow { line, position, input, claim: Ok(Claimed::default()) };
    };
    let position = match (fields.get("position").or(fields.get("generators")), fields.get("gaps")) {
        (Some(numbers), _) => naming.parse(&plain(numbers)),
        (None, Some(gaps)) => Naming::Gaps.parse(&plain(gaps)),
        (None, None) => {
            let names = Vec::from_iter(fields.keys().map(|name| format!("`{}`", excerpt(name))));
            let others = if names.is_empty() { "none".into() } else { show_joined(&names, "and") };
            Err(Error::Input(format!(
                "no field of this object is named `position`; those that it has are {others}"
            )))
        }
    };
    let others = fields.iter().filter(|(name, _)| !POSITION_FIELDS.contains(&&name[..]));
    let (names, values): (Vec<&str>, Vec<String>) =
        others.map(|(name, value)| (&name[..], plain(value))).unzip();
    let values = Vec::from_iter(values.iter().map(String::as_str));
    let claim = Columns::among(&names).claim(&values, position.as_ref().ok());
    InputRow { line, input, position, claim }
}

fn refuse_lists_of_lists(entry: &str) -> Result<()> {
    // In GAP's notation the innermost lists have become strings.
    let is_list = |element: &&str| element.trim_start_matches('"').starts_with(['[', '(', '{']);
    let lists = match elements(entry).filter(|all| all.iter().all(is_list)).map(|all| all.len()) {
        None | Some(0 | 1) => return Ok(()),
        Some(2) => "a pair of lists".into(),
        Some(count) => format!("a list of {count} lists"),
    };
    Err(Error::Input(format!(
        "this entry is {lists}, where one list was expected; keep just the numbers of the position"
    )))
}
