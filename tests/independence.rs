//! All the code that a verified result rests on is a crate of its own, which can reach no engine.

use std::fs;
use std::path::{Path, PathBuf};

fn files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

fn files_of(directory: &str) -> Vec<PathBuf> {
    files(&Path::new(env!("CARGO_MANIFEST_DIR")).join(directory))
}

fn trusted_files() -> Vec<PathBuf> {
    [files_of("checker/src"), files_of("base/src")].concat()
}

/// The crates of ours that a manifest depends on.
fn own_dependencies(manifest: &str) -> Vec<String> {
    let manifest: toml::Table = manifest.parse().unwrap();
    let dependencies = manifest["dependencies"].as_table().unwrap().iter();
    let own = dependencies.filter(|(name, source)| {
        name.contains("sylver") || source.get("path").or(source.get("git")).is_some()
    });
    own.map(|(name, _)| name.clone()).collect()
}

#[test]
fn the_checker_depends_on_no_code_of_ours_but_the_plumbing() {
    assert_eq!(own_dependencies(include_str!("../checker/Cargo.toml")), ["sylver-base"]);
    assert_eq!(own_dependencies(include_str!("../base/Cargo.toml")), [""; 0]);
    for file in trusted_files() {
        let code = fs::read_to_string(&file).unwrap();
        assert!(!code.contains("#[path") && !code.contains("include!"), "{}", file.display());
    }
}

#[test]
fn the_reader_of_proofs_and_the_formats_are_in_it() {
    for part in ["verify/claim.rs", "verify/listing.rs", "proof/file.rs", "format/segment.rs"] {
        assert!(trusted_files().iter().any(|file| file.ends_with(part)), "{part}");
    }
}

#[test]
fn only_the_mapping_of_files_is_unsafe() {
    let mut allowing = trusted_files();
    allowing.retain(|file| fs::read_to_string(file).unwrap().contains("allow(unsafe_code)"));
    allowing.sort();
    let names = Vec::from_iter(allowing.iter().map(|file| file.file_name().unwrap()));
    assert_eq!(names, ["mapped.rs", "spill.rs"]);
    let manifest: toml::Table = include_str!("../checker/Cargo.toml").parse().unwrap();
    assert_eq!(manifest["lints"]["rust"]["unsafe_code"].as_str(), Some("forbid"));
}

#[test]
fn it_has_overflow_checks_in_every_profile() {
    let manifest: toml::Table = include_str!("../Cargo.toml").parse().unwrap();
    let profiles = &manifest["profile"];
    let released = &profiles["release"]["package"];
    for settings in [&profiles["dev"], &released["sylver-checker"], &released["sylver-base"]] {
        assert_eq!(settings["overflow-checks"].as_bool(), Some(true));
    }
}
