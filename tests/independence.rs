//! The checker, and the record formats that it reads, share no code with the engines.

use std::fs;
use std::path::{Path, PathBuf};

/// The modules that know no move of the game, and the checker itself.
const ALLOWED: [&str; 6] = ["error", "format", "spill", "stop", "units", "verify"];

fn files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

/// Each way in which `code`, in a module `depth` levels below the crate, reaches forbidden code.
fn escapes(code: &str, depth: usize) -> Vec<String> {
    let code: String =
        code.lines().flat_map(|line| line.split("//").next()).collect::<Vec<_>>().join(" ");
    let mut found = vec![];
    for root in ["crate::".to_owned(), "super::".repeat(depth)] {
        for rest in code.split(&root).skip(1) {
            let module = rest.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
            if !ALLOWED.contains(&module) {
                found.push(format!("{root}{module}"));
            }
        }
    }
    let tricks = ["#[path", "include!", "extern crate", "crate as", "super as", "sylver::"];
    found.extend(tricks.into_iter().filter(|trick| code.contains(trick)).map(String::from));
    found
}

#[test]
fn the_checker_reaches_no_engine() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for module in ALLOWED {
        let folder = source.join(module);
        for file in files(&if folder.is_dir() { folder } else { folder.with_extension("rs") }) {
            let code = fs::read_to_string(&file).unwrap();
            let code = code.split("#[cfg(test)]\nmod tests {").next().unwrap();
            let levels = file.strip_prefix(&source).unwrap().components().count();
            let depth = levels - usize::from(file.ends_with("mod.rs"));
            assert_eq!(escapes(code, depth), [""; 0], "{}", file.display());
        }
    }
}

#[test]
fn the_checker_forbids_unsafe_code() {
    assert!(include_str!("../src/verify/mod.rs").contains("#![forbid(unsafe_code)]"));
}

#[test]
fn every_way_out_is_noticed() {
    for code in [
        "use crate::tablebase::build;",
        "use crate::{error::Error, finite};",
        "let p = super::super::position::Position::new(&[]);",
        "use crate::Position;",
        "#[path = \"../store/mod.rs\"] mod store;",
    ] {
        assert_eq!(escapes(code, 2).len(), 1, "{code}");
    }
    assert!(escapes("use crate::format::varint; use super::name; // crate::store", 2).is_empty());
}
