//! Job files: the options of `search` as TOML. Each key becomes the flag of the same name, so a
//! file can say exactly what a command line can.

use super::search::TARGETS;
use crate::error::{Error, Result};
use crate::input::read_text;
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches};
use std::path::Path;
use toml::Value;

/// The flags that the job file adds to the `given` ones, among the `options` of `search`.
pub fn flags(path: &Path, options: &[&Arg], given: &ArgMatches) -> Result<Vec<String>> {
    let fault = |cause: String| Error::Input(format!("{}: {cause}", path.display()));
    let table = parse(&read_text(path)?).map_err(fault)?;
    let is_given = |id: &str| given.value_source(id) == Some(ValueSource::CommandLine);
    let new_targets = Vec::from_iter(TARGETS.iter().filter(|(name, _)| is_given(name)));
    let is_overridden = |id: &str| {
        let is_about_a_target = TARGETS.iter().any(|(name, its)| *name == id || its.contains(&id));
        let still_fits =
            new_targets.is_empty() || new_targets.iter().any(|(_, its)| its.contains(&id));
        is_given(id)
            || (is_about_a_target && !still_fits)
            || (id.ends_with("verify") && (is_given("verify") || is_given("no_verify")))
    };

    let options = options.iter().filter(|o| !["job", "help"].contains(&o.get_id().as_str()));
    let options: Vec<(&str, &Arg)> = options.filter_map(|&o| Some((o.get_long()?, o))).collect();
    let mut flags = vec![];
    for (key, value) in table {
        let name = key.to_lowercase().replace('_', "-");
        let Some(&(_, option)) = options.iter().find(|(long, _)| *long == name) else {
            let names = crate::units::show_list(options.iter().map(|(long, _)| long));
            return Err(fault(format!("`{key}` is not an option of search, which has: {names}")));
        };
        if is_overridden(option.get_id().as_str()) {
            continue;
        }
        let wrong = || fault(format!("`{key}` must be a number, a string or a list"));
        match (option.get_action().takes_values(), &value) {
            (false, Value::Boolean(false)) if name == "verify" => flags.push("--no-verify".into()),
            (false, Value::Boolean(is_on)) => flags.extend(is_on.then(|| format!("--{name}"))),
            (false, _) => return Err(fault(format!("`{key}` must be true or false"))),
            (true, Value::Array(files)) if name == "cite" => {
                for file in files {
                    flags.push(format!("--cite={}", text_of(file).ok_or_else(wrong)?));
                }
            }
            (true, _) => {
                flags.push(format!("--{name}={}", text_of(&value).ok_or_else(wrong)?));
            }
        }
    }
    Ok(flags)
}

/// Parses a job file. It forgives the curled quotation marks of word processors, and a `[search]` heading.
fn parse(text: &str) -> Result<toml::Table, String> {
    let straightened =
        || text.replace(['“', '”'], "\"").replace(['‘', '’'], "'").replace('\u{a0}', " ");
    let parsed = text.parse::<toml::Table>();
    let mut table =
        parsed.or_else(|error| straightened().parse().map_err(|_| error)).map_err(|error| {
            format!(
                "{}\nA line looks like `time = \"8h\"` or `target = [2, 3]`",
                error.to_string().trim_end()
            )
        })?;
    if table.get("search").is_some_and(Value::is_table)
        && let Some(Value::Table(section)) = table.remove("search")
    {
        table.extend(section);
    }
    Ok(table)
}

fn text_of(value: &Value) -> Option<String> {
    match value {
        // No shell reads a job file, so nothing else would expand the home directory.
        Value::String(text) if text.starts_with("~/") => {
            Some(std::env::home_dir()?.join(&text[2..]).display().to_string())
        }
        Value::String(text) => Some(text.clone()),
        Value::Integer(number) => Some(number.to_string()),
        Value::Float(number) => Some(number.to_string()),
        Value::Array(items) => {
            let items = items.iter().map(text_of).collect::<Option<Vec<_>>>()?;
            Some(format!("{{{}}}", items.join(",")))
        }
        _ => None,
    }
}
