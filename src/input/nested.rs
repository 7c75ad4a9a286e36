//! Finds the positions in a list of lists, as JSON or GAP writes it.

use super::claims::{self, Claimed};
use super::table::{MAX_ROWS, Row, too_many_rows};
use crate::error::{Error, Result};
use crate::position::Naming;
use serde_json::value::RawValue;
use std::collections::BTreeMap;

const DEEPEST_NESTING: usize = 8;
const POSITION_FIELDS: [&str; 3] = ["position", "generators", "gaps"];

/// Whether a text is such a list, if this is its first line but for comments.
pub(super) fn begins(line: &str) -> bool {
    let line = line.trim();
    let is_assignment = line.split_once(":=").is_some_and(|(name, _)| is_name(name.trim()));
    let rest = line.get(1..).unwrap_or_default().trim_start();
    is_assignment
        || line.starts_with('{') && (rest.is_empty() || rest.starts_with('"'))
        || line.starts_with('[')
            && (rest.starts_with(['[', '{', '(', '"'])
                || rest.starts_with("NumericalSemigroup")
                || !rest.contains(']') && rest.chars().last().is_none_or(|c| c == ','))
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
            if let Some(start) = list_start.take_if(|_| matches!(c, ']' | ')' | '}')) {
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
        // A string cannot hold a line end, so that waits until the list is known to be innermost or not.
        lost_lines += usize::from(list_start.is_some());
        json.push_str(if list_start.is_some() { end } else { "\n" });
    }
    json
}

/// Shows each row. A fault of the whole text comes before any, with what `refuse` makes of its cause.
pub(super) fn read(
    text: &str,
    naming: Naming,
    refuse: impl Fn(String) -> Error,
    visit: &mut dyn FnMut(Row) -> Result<()>,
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
    let mut entries = vec![];
    values
        .into_iter()
        .try_for_each(|value| gather(value.get(), 0, &mut entries))
        .map_err(refuse)?;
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

/// Adds the values that each stand for one position, in the order of the text.
fn gather<'a>(json: &'a str, depth: usize, entries: &mut Vec<&'a str>) -> Result<(), String> {
    if depth > DEEPEST_NESTING {
        return Err(format!("its lists are nested more than {DEEPEST_NESTING} deep"));
    }
    let inner = match (elements(json), fields(json)) {
        (Some(all), _) if is_list_of_positions(json) && (depth == 0 || !all.is_empty()) => all,
        (_, Some(fields)) if !POSITION_FIELDS.iter().any(|&name| fields.contains_key(name)) => {
            let lists = fields.iter().filter(|(_, value)| is_list_of_positions(value));
            let lists =
                lists.filter(|(name, _)| *name == "positions" || !fields.contains_key("positions"));
            match Vec::from_iter(lists)[..] {
                [(_, list)] if depth == 0 => elements(list).unwrap_or_default(),
                [(first, _), (second, _), ..] if depth == 0 => {
                    return Err(format!(
                        "both `{first}` and `{second}` may hold the positions; name that field `positions`"
                    ));
                }
                _ => return add(json, entries),
            }
        }
        _ => return add(json, entries),
    };
    inner.into_iter().try_for_each(|value| gather(value, depth + 1, entries))
}

fn add<'a>(json: &'a str, entries: &mut Vec<&'a str>) -> Result<(), String> {
    entries.push(json);
    if entries.len() > MAX_ROWS { Err(too_many_rows()) } else { Ok(()) }
}

fn row(json: &str, line: usize, naming: Naming) -> Row {
    let plain = |json: &str| serde_json::from_str(json).unwrap_or_else(|_| json.to_owned());
    let input = Vec::from_iter(plain(json).split_whitespace()).join(" ");
    let Some(fields) = fields(json) else {
        return Row { line, position: naming.parse(&input), input, claim: Ok(Claimed::default()) };
    };
    let position = match (fields.get("position").or(fields.get("generators")), fields.get("gaps")) {
        (Some(numbers), _) => naming.parse(&plain(numbers)),
        (None, Some(gaps)) => Naming::Gaps.parse(&plain(gaps)),
        (None, None) => Err(Error::Input("this object has no field named `position`".into())),
    };
    let (names, values): (Vec<&str>, Vec<&str>) =
        fields.iter().map(|(name, value)| (&name[..], *value)).unzip();
    let [outcome, moves] =
        claims::columns(&names).map(|at| at.map(|at| plain(values[at])).unwrap_or_default());
    Row { line, input, position, claim: Claimed::of_cells(&outcome, &moves) }
}
