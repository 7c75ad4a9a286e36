//! Stores that earlier releases wrote open whole.

mod common;

use common::Folder;
use serde_json::{Value, json};
use std::fs;

const RELEASED_STORES: [&str; 4] =
    ["store-format-1", "store-format-2", "store-with-table", "store-format-3"];

/// The status without the sizes of files, and the exported lists.
fn knowledge(folder: &Folder) -> (Value, String, String) {
    let mut status = folder.json("status");
    status.as_object_mut().unwrap().retain(|key, _| !key.ends_with("bytes"));
    (status, folder.ok("export").out, folder.ok("export --gcd 1").out)
}

#[test]
fn a_store_of_each_format_says_the_same_before_and_after_it_is_migrated() {
    for fixture in RELEASED_STORES {
        let folder = Folder::new();
        folder.copy_store(fixture);
        let manifest = || fs::read(folder.path("sylver-store/manifest")).unwrap();
        let (as_released, before) = (manifest(), knowledge(&folder));
        assert_eq!(manifest(), as_released, "reading {fixture} changes nothing");

        let first_writer = folder.ok("solve 5 --store sylver-store");
        assert_eq!(first_writer.err.contains("migrating"), fixture != "store-format-3");
        assert!(!first_writer.err.contains("warning"), "{fixture}: {}", first_writer.err);
        let after = knowledge(&folder);
        assert_eq!(before.2, after.2, "{fixture}");
        assert!(before.1.lines().all(|row| after.1.contains(row)), "{fixture}");
        for key in
            ["blocks", "verified_blocks", "shapes", "verified_finite_p_positions", "openings"]
        {
            assert_eq!(before.0[key], after.0[key], "{fixture}: {key}");
        }
        assert!(folder.ok("verify --quiet").err.is_empty(), "{fixture}");
    }
}

#[test]
fn a_store_of_each_format_is_imported_and_checked_as_it_is() {
    for fixture in RELEASED_STORES {
        let folder = Folder::new();
        folder.copy_store(fixture);
        let manifest = || fs::read(folder.path("sylver-store/manifest")).unwrap();
        let (as_released, listed) = (manifest(), folder.ok("export").out);
        let run = folder.ok("import sylver-store --store merged");
        assert!(!run.err.contains("warning"), "{fixture}: {}", run.err);
        let merged = folder.ok("export --store merged").out;
        assert!(listed.lines().all(|row| merged.contains(row)), "{fixture}");
        folder.ok("verify --store merged");
        assert!(!folder.ok("prove 8,10,22 10,14 --out p").err.contains("warning"), "{fixture}");
        assert_eq!(manifest(), as_released);
    }
}

#[test]
fn a_store_of_format_1_has_the_status_that_its_release_gave() {
    let folder = Folder::new();
    folder.copy_store("store-format-1");
    let expected: Value =
        serde_json::from_slice(&fs::read(folder.path("sylver-store/status.json")).unwrap())
            .unwrap();
    assert!(folder.ok("verify --quiet").err.is_empty());
    let status = folder.json("status");
    for (key, value) in
        expected.as_object().unwrap().iter().filter(|(key, _)| *key != "core_seconds")
    {
        assert_eq!(&status[key], value, "{key}");
    }
    assert_eq!(status["core_seconds_by_kind"]["unrecorded"], status["core_seconds"]);
    assert_eq!(folder.json("solve 8,10,22")["verified"], json!(true));
}

#[test]
fn a_table_of_format_1_is_still_read() {
    let folder = Folder::new();
    folder.copy_store("store-with-table");
    let table = folder.path("sylver-store/tables/00000000-00000001.table");
    let held = || (fs::read(&table).unwrap(), folder.json("status")["finite_p_positions"].clone());
    let before = held();
    let run = folder.ok("solve 9,11,25 --verify --engine finite --store sylver-store --quiet");
    assert!(run.err.is_empty() && held() == before, "{}", run.err);
}

#[test]
fn a_migrated_store_proves_its_results_after_everything_is_evicted() {
    for fixture in RELEASED_STORES {
        let folder = Folder::new();
        folder.copy_store(fixture);
        folder.ok("verify");
        folder.ok("compact --results-only");
        folder.write("list.tsv", folder.ok("export").out);
        folder.ok("prove 9,11,25 --file list.tsv --out all");
        folder.ok("verify all");
        folder.ok("verify");
    }
}

#[test]
fn a_flipped_bit_in_the_version_of_any_manifest_is_damage() {
    for (fixture, bit) in RELEASED_STORES.into_iter().zip([4, 2, 6, 2]) {
        let folder = Folder::new();
        folder.copy_store(fixture);
        let listed = folder.ok("export").out;
        let mut manifest = fs::read(folder.path("sylver-store/manifest")).unwrap();
        manifest[8] ^= 1 << bit;
        folder.write("sylver-store/manifest", manifest);
        let run = folder.run("verify");
        assert!(run.code == 1 && run.err.contains("manifest is damaged"), "{fixture}: {}", run.err);
        let again = folder.ok("export").out;
        assert!(listed.lines().all(|row| again.contains(row)), "{fixture}");
    }
}
