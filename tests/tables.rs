//! The store's tables of finite P-positions, `compact` and `--scratch`, as a user meets them.

mod common;

use common::{Folder, Run, bytes_in};
use std::fs;
use std::process::Command;

/// Some tens of thousands of finite P-positions, which is enough for a table.
const FILL: &str =
    "solve 13,19,53 16,21,33,34 12,15,18 --verify --engine finite --store sylver-store";

fn tables(folder: &Folder) -> Vec<std::path::PathBuf> {
    let files = fs::read_dir(folder.path("sylver-store/tables")).into_iter().flatten();
    files.map(|file| file.unwrap().path()).collect()
}

#[test]
fn a_later_command_finds_the_members_without_finding_them_again() {
    let folder = Folder::new();
    folder.ok(FILL);
    let before = folder.json("status");
    assert!(!tables(&folder).is_empty());
    assert_eq!(before["disk_bytes"], bytes_in(&folder.path("sylver-store")));
    let again = folder.ok(FILL);
    assert!(again.err.is_empty() && !again.out.contains("not verified"), "{}", again.err);
    // With other members at hand, a search may come upon another winning move first.
    let members = |status: &serde_json::Value| status["finite_p_positions"].as_u64().unwrap();
    assert!(members(&folder.json("status")) - members(&before) < 10);
}

#[test]
fn a_store_without_tables_is_read_as_it_is_and_gets_them_from_its_next_writer() {
    let folder = Folder::new();
    folder.ok(FILL);
    let known = folder.json("solve 13,19,53");
    fs::remove_dir_all(folder.path("sylver-store/tables")).unwrap();
    folder.ok("prove 13,19,53 --out p");
    assert_eq!(folder.json("verify p")["outcome"], known["outcome"]);
    assert!(folder.json("solve 13,17 --all-moves --verify")["verified"] == true);
    assert!(tables(&folder).is_empty());

    let first = folder.ok("search --opening 6 --resume");
    assert!(first.err.contains(".table is missing"), "{}", first.err);
    assert!(!tables(&folder).is_empty());
    assert!(!folder.ok("search --opening 6 --resume").err.contains("missing"));
}

#[test]
fn compact_drops_the_work_on_undecided_positions_and_keeps_every_result() {
    let folder = Folder::new();
    folder.ok(FILL);
    folder.ok("search --opening 8 --resume");
    assert_eq!(folder.run("solve 16,198,685 --time 0.5s --store sylver-store").code, 3);
    let (listed, before) = (folder.ok("export").out, folder.json("status"));
    let done = folder.json("compact");
    let count = |value: &serde_json::Value| value.as_u64().unwrap();
    assert!(count(&done["dropped_finite_p_positions"]) > 0 && count(&done["freed_bytes"]) > 0);
    assert_eq!(count(&done["freed_bytes"]) + count(&done["disk_bytes"]), before["disk_bytes"]);

    let after = folder.json("status");
    assert_eq!(after["verified_finite_p_positions"], done["finite_p_positions"]);
    assert_eq!((folder.ok("export").out, &after["openings"]), (listed, &before["openings"]));
    folder.ok("prove 13,19,53 16,21,33,34 --out p");
    folder.ok("verify p");
    folder.ok("verify");
    assert!(folder.ok("compact").out.starts_with("Dropped 0 "));
    assert!(Folder::new().run("compact").err.contains("there is no store"));
}

#[test]
fn the_disk_budget_counts_the_tables_too() {
    let folder = Folder::new();
    let summary = folder.json("search --position 16,198,685 --memory 32M --disk 24M");
    assert!(summary["stopped"] == "disk" && !tables(&folder).is_empty());
    assert!(bytes_in(&folder.path("sylver-store")) <= 24 << 20);
}

#[test]
fn temporary_files_go_to_scratch_and_a_full_one_is_an_error() {
    let folder = Folder::new();
    let without_tmpdir = |line: &str| Run::of(folder.command(line).env("TMPDIR", "nowhere"));
    assert!(without_tmpdir("solve 9,11,25").err.contains("nowhere"));
    for line in
        ["solve 9,11,25 --store s", "prove 9,11,25 --out p", "verify p", "export --gcd 1 --store s"]
    {
        assert_eq!(without_tmpdir(&format!("{line} --scratch mine")).code, 0, "{line}");
    }
    assert_eq!(fs::read_dir(folder.path("mine")).unwrap().count(), 0);
    assert!(folder.run("solve 5 --scratch p").err.contains("p: "));

    // A limit on file size makes a write fail as a full disk does.
    let script = "ulimit -f 100; exec \"$0\" solve 16,198,685 --time 60s --scratch mine";
    let mut shell = Command::new("sh");
    let run = Run::of(
        shell.args(["-c", script, env!("CARGO_BIN_EXE_sylver")]).current_dir(folder.path("")),
    );
    assert!(run.code == 2 && run.err.contains("mine"), "{}", run.err);
}

#[test]
#[cfg(target_os = "linux")]
fn a_scratch_directory_in_memory_is_warned_of() {
    let Ok(in_memory) = tempfile::tempdir_in("/dev/shm") else { return };
    let run = Folder::new().ok(&format!("solve 5 --scratch {}", in_memory.path().display()));
    assert!(run.err.contains("is a tmpfs"), "{}", run.err);
}
