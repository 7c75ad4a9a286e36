//! The disk budget as a user meets it: bulk goes, and every result and mark stays.

mod common;

use common::{Folder, bytes_in, rows};
use serde_json::Value;
use std::collections::BTreeSet;

const REPLIES: &str = "search --opening 18 --max-reply 20 --resume";
const MIB: u64 = 1 << 20;

fn filled() -> Folder {
    let folder = Folder::new();
    folder.ok(REPLIES);
    folder.ok("search --position 10,14 --whole-cone --resume");
    folder.ok("solve 13,19,53 12,15,18 --verify --engine finite --store sylver-store");
    folder
}

/// All that must not depend on what the cache holds.
fn results(folder: &Folder) -> (Value, [String; 3]) {
    let mut status = folder.json("status");
    status.as_object_mut().unwrap().retain(|key, _| !key.ends_with("bytes"));
    let page = folder.ok("report --out -").out;
    let is_lasting = |part: &&str| !part.contains("on disk") && !part.contains("Written by");
    let report = String::from_iter(page.split('<').filter(is_lasting));
    (status, [folder.ok("export").out, folder.ok("table replies").out, report])
}

fn listed(table: &str) -> BTreeSet<String> {
    rows(table).map(|row| row[0].to_owned()).collect()
}

#[test]
fn evicting_everything_changes_no_result_and_no_mark() {
    let folder = filled();
    let (before, size) = (results(&folder), bytes_in(&folder.path("sylver-store")));
    let done = folder.json("compact --results-only");
    assert!(done["evicted_segments"].as_u64() > Some(0) && done["finite_p_positions"] == 0);
    assert_eq!(done["disk_bytes"], done["ledger_bytes"]);
    assert!(bytes_in(&folder.path("sylver-store")) < size / 2);
    assert_eq!(results(&folder), before);

    let resumed = folder.json(REPLIES);
    assert!(resumed["stopped"] == "exhausted" && resumed["this_run"]["replies_answered"] == 0);
}

#[test]
fn commands_that_read_cells_build_them_again() {
    let folder = filled();
    let asked = || {
        let answers = ["responses 8,14", "solve 10,14,37 --all-moves --verify"];
        answers.map(|line| folder.ok(&format!("{line} --store sylver-store")).out)
    };
    let before = asked();
    folder.ok("compact --results-only");
    assert_eq!(asked(), before);
    for line in ["prove 8,14 12,15,18 13,19,53 --out p", "verify p", "verify"] {
        folder.ok("compact --results-only");
        assert!(!folder.ok(line).err.contains("warning"), "{line}");
    }
}

#[test]
fn a_list_of_finite_positions_is_rebuilt_and_says_how_many_have_been_dropped() {
    let folder = filled();
    let (in_blocks, all) = ("export --gcd 1 --within 10,14 --max-genus 30", "export --gcd 1");
    let before = [in_blocks, all].map(|line| folder.ok(line));
    assert!(before.iter().all(|run| !run.err.contains("dropped")));
    let members = folder.json("status")["finite_p_positions"].as_u64().unwrap();
    folder.ok("compact --results-only");

    let after = [in_blocks, all].map(|line| folder.ok(line));
    assert!(listed(&before[0].out).len() > 100);
    assert_eq!(listed(&after[0].out), listed(&before[0].out));
    let (kept, earlier) = (listed(&after[1].out), listed(&before[1].out));
    assert!(kept.is_subset(&earlier) && kept.len() < earlier.len());
    let said = after[1].err.replace(',', "");
    assert!(
        said.contains(&format!("{members} P-positions from finite search have been")),
        "{said}"
    );
}

#[test]
fn a_search_stays_within_its_budget_and_ends_by_its_time() {
    let folder = Folder::new();
    let line = "search --target 2,3 --resume --disk 6M --time 6s --threads 2 --json";
    let (run, most) = folder.run_watching_disk(line);
    assert!(run.err.contains("may use 2 threads") && run.err.contains("6.00 MiB of disk"));
    let summary = run.lines().remove(0);
    assert_eq!((run.code, &summary["stopped"]), (0, &"time".into()), "{}", run.err);
    assert!(most <= 6 * MIB && summary["disk_budget_bytes"] == 6 * MIB, "{most}");
    let (check, most) = folder.run_watching_disk("verify --disk 6M");
    assert!(check.code == 0 && most <= 6 * MIB, "{most}: {}", check.err);
}

#[test]
fn cones_that_fit_one_at_a_time_are_all_decided_and_proved_within_the_budget() {
    let (ample, cramped) = (Folder::new(), Folder::new());
    let positions = "14,26 16,20,34 14,20 16,18 12,38 14,24";
    let solve = format!("solve {positions} --verify --store sylver-store");
    let expected = ample.ok(&solve).out;
    let budget = bytes_in(&ample.path("sylver-store")) * 9 / 10;
    let (run, most) = cramped.run_watching_disk(&format!("{solve} --disk {budget}"));
    assert!(run.out.lines().count() == expected.lines().count() && run.code == 0, "{}", run.err);
    assert!(most <= budget, "{most} of {budget}");
    ample.ok(&format!("compact --disk {}", budget / 2));
    assert!(bytes_in(&ample.path("sylver-store")) <= budget / 2);
    ample.ok(&format!("prove {positions} --out p --disk {budget}"));
    ample.ok("verify p");
}

#[test]
fn without_a_budget_a_search_says_which_one_it_takes() {
    let folder = Folder::new();
    let run = folder.ok("search --opening 4 --json");
    let budget = run.lines()[0]["disk_budget_bytes"].as_u64().unwrap();
    let disk = rustix::fs::statvfs(folder.path("")).unwrap();
    assert!((1..=disk.f_blocks * disk.f_frsize / 2).contains(&budget) && budget <= 100 << 30);
    assert!(run.err.contains("of disk"), "{}", run.err);
}

#[test]
fn status_says_how_much_disk_a_way_needs() {
    let folder = Folder::new();
    let summary = folder.json("search --position 16,26 --whole-cone --disk 300K");
    assert_eq!(summary["stopped"], "disk");
    let summary = folder.json("search --position 16,26,88 --disk 300K --resume");
    assert_eq!(summary["stopped"], "disk");
    let status = folder.ok("status").out;
    assert!(status.contains("its cone would need --disk of about"), "{status}");
}
