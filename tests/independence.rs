//! All the code that a verified result rests on is a crate of its own, which can reach no engine.

use std::fs;
use std::path::{Path, PathBuf};

fn files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

fn trusted_files() -> Vec<PathBuf> {
    files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("checker/src"))
}

#[test]
fn the_checker_depends_on_no_code_of_ours() {
    let manifest: toml::Table = include_str!("../checker/Cargo.toml").parse().unwrap();
    for (name, source) in manifest["dependencies"].as_table().unwrap() {
        assert!(!name.contains("sylver") && source.get("path").or(source.get("git")).is_none());
    }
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
fn only_its_mapping_of_files_is_unsafe() {
    let mut allowing = trusted_files();
    allowing.retain(|file| fs::read_to_string(file).unwrap().contains("allow(unsafe_code)"));
    assert!(allowing.len() == 1 && allowing[0].ends_with("spill.rs"), "{allowing:?}");
    assert!(include_str!("../checker/src/verify/mod.rs").contains("#![forbid(unsafe_code)]"));
}

#[test]
fn it_has_overflow_checks_in_every_profile() {
    let manifest: toml::Table = include_str!("../Cargo.toml").parse().unwrap();
    let profiles = &manifest["profile"];
    for settings in [&profiles["dev"], &profiles["release"]["package"]["sylver-checker"]] {
        assert_eq!(settings["overflow-checks"].as_bool(), Some(true));
    }
}
