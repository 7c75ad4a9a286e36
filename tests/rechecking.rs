//! Checks of a store or a recipe that are stopped, and go on.

mod common;

use common::{Folder, Run, bytes_in};
use rustix::process::Signal;
use std::fs;
use std::process::Stdio;

/// A recipe with blocks that take some seconds, and a finite position.
fn with_recipe() -> Folder {
    let folder = Folder::new();
    folder.ok("prove 16,26,88 14,26 13,19,53 --recipe --out recipe");
    fs::create_dir(folder.path("tmp")).unwrap();
    folder
}

fn run_in_tmp(folder: &Folder, line: &str) -> Run {
    Run::of(folder.command(line).env("TMPDIR", folder.path("tmp")))
}

/// Stops the command once its own directory holds some work.
fn stop_midway(folder: &Folder, line: &str) -> Run {
    let mut command = folder.command(line);
    command.env("TMPDIR", folder.path("tmp")).stdout(Stdio::piped()).stderr(Stdio::piped());
    let child = command.spawn().unwrap();
    folder.wait_until(|| bytes_in(&folder.path("tmp")) > 100_000);
    Run::after_signal(child, Signal::TERM)
}

#[test]
fn verify_turns_found_into_verified() {
    let folder = Folder::new();
    folder.ok("search --position 10,14 --whole-cone --no-verify");
    folder.ok("solve 12,15,18 --store sylver-store");
    let is_verified = || folder.json("solve 12,15,18")["verified"] == true;
    assert!(!is_verified());
    assert_eq!(folder.json("verify")["resumed"], false);
    assert!(is_verified());
}

#[test]
fn a_stopped_verify_takes_no_mark_and_counts_only_its_own_checks() {
    let folder = Folder::new();
    folder.ok("search --position 14,26 --whole-cone");
    let listed = folder.ok("export").out;
    let stopped = folder.run("verify --time 1ns --json");
    assert_eq!((stopped.code, &stopped.lines()[0]["verified"]), (3, &false.into()));
    assert_eq!(folder.ok("export").out, listed);

    // Whatever a search marks in between, the check still has all its work to do.
    folder.ok("search --position 14,26 --whole-cone --resume");
    assert_eq!(folder.run("verify --time 1ns").code, 3);
    let resumed = folder.json("verify");
    assert_eq!([&resumed["resumed"], &resumed["verified"]], [true, true]);
    assert_eq!(folder.ok("export").out, listed);
    assert_eq!(folder.json("verify")["resumed"], false);
}

#[test]
fn a_check_that_was_stopped_elsewhere_starts_afresh() {
    let folder = Folder::new();
    folder.ok("search --position 14,26 --whole-cone");
    assert_eq!(folder.run("verify --time 1ns").code, 3);
    folder.copy("sylver-store", "received");
    assert_eq!(folder.json("verify --store received")["resumed"], false);
    assert_eq!(folder.json("verify")["resumed"], true);
}

#[test]
fn a_recipe_says_its_cost_and_goes_on_after_a_stop() {
    let folder = with_recipe();
    for command in ["verify", "import"] {
        let stopped = stop_midway(&folder, &format!("{command} recipe"));
        assert_eq!(stopped.code, 3, "{}", stopped.err);
        assert!(stopped.err.contains("of one core") && stopped.err.contains("is kept in"));
        assert!(!folder.path("sylver-store").exists());

        let resumed = run_in_tmp(&folder, &format!("{command} recipe --json")).lines().remove(0);
        assert_eq!([&resumed["resumed"], &resumed["verified"]], [true, true]);
        assert_eq!(fs::read_dir(folder.path("tmp")).unwrap().count(), 0);
    }
    assert_eq!(folder.json("solve 16,26,88")["verified"], true);
}

#[test]
fn the_check_of_a_recipe_trusts_no_copy_of_its_directory() {
    let folder = with_recipe();
    stop_midway(&folder, "verify recipe");
    fs::rename(folder.path("tmp"), folder.path("original")).unwrap();
    folder.copy("original", "tmp");
    let verdict = run_in_tmp(&folder, "verify recipe --json").lines().remove(0);
    assert_eq!([&verdict["resumed"], &verdict["verified"]], [false, true]);
}

#[test]
fn a_recipe_is_checked_within_the_budget_or_refused_with_what_it_needs() {
    let folder = Folder::new();
    let positions = "14,26 16,20,34 14,20 16,18 12,38 14,24";
    folder.ok(&format!("solve {positions} --verify --store first"));
    folder.ok(&format!("prove {positions} --store first --recipe --out recipe"));
    let (_, ample) = folder.run_watching_disk("verify recipe");
    let elsewhere = bytes_in(&folder.path(""));
    let budget = (ample - elsewhere) * 9 / 10;
    let (run, most) = folder.run_watching_disk(&format!("verify recipe --disk {budget}"));
    assert!(run.code == 0 && most - elsewhere <= budget, "{most} {budget} {}", run.err);

    let (run, most) = folder.run_watching_disk(&format!("import recipe --disk {budget}"));
    assert!(run.code == 0 && most - elsewhere <= budget, "{most} {budget} {}", run.err);
    assert_eq!(folder.json("solve 14,26")["verified"], true);

    let refused = run_in_tmp(&folder, "verify recipe --disk 40K");
    assert!(refused.code == 2 && refused.err.contains("needs about"), "{}", refused.err);
}

#[test]
fn importing_a_store_counts_both_the_copy_and_the_check_against_one_budget() {
    let folder = Folder::new();
    folder.ok("solve 14,26 --store first --verify");
    let bytes = bytes_in(&folder.path("first"));
    folder.ok("compact --store first --results-only");
    let others = bytes_in(&folder.path(""));
    let line = format!("import first --store second --disk {}", 3 * bytes);
    let (run, most) = folder.run_watching_disk(&line);
    assert!(run.code == 0 && most - others <= 3 * bytes, "{}", run.err);
    let merged = folder.ok("export --store second").out;
    assert!(folder.ok("export --store first").out.lines().all(|row| merged.contains(row)));
}
