//! What a store survives: kills, damage, a full disk, and later releases.

mod common;

use common::{Folder, Run};
use serde_json::Value;
use std::fs;
use std::process::Command;
use std::time::Duration;

const CONE: &str = "search --position 16,20,34 --whole-cone --resume";
const REPLIES: &str = "search --opening 18 --max-reply 16 --resume";

/// A summary without what depends on timing.
fn knowledge(mut summary: Value) -> Value {
    let by_chance = ["finite_p_positions", "verified_finite_p_positions"];
    summary.as_object_mut().unwrap().retain(|key, _| !by_chance.contains(&key.as_str()));
    let sizes = ["disk_bytes", "ledger_bytes", "disk_budget_bytes"];
    for key in
        sizes.into_iter().chain(["core_seconds", "core_seconds_by_kind", "latest_run", "this_run"])
    {
        summary.as_object_mut().unwrap().remove(key);
    }
    summary
}

/// Each reply with its status and whether that is verified. The answer found first may vary.
fn replies(summary: &Value) -> Vec<[Value; 3]> {
    let replies = summary["openings"][0]["replies"].as_array().unwrap().iter();
    replies.map(|reply| ["reply", "status", "verified"].map(|key| reply[key].clone())).collect()
}

#[test]
fn kills_at_random_moments_change_no_outcome() {
    let (folder, mut random) = (Folder::new(), fastrand::Rng::with_seed(9));
    for round in 0..20 {
        let mut child = folder.start([CONE, REPLIES][round % 2]);
        std::thread::sleep(Duration::from_millis(random.u64(0..60)));
        child.kill().unwrap();
        let errors = String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap();
        assert!(!errors.contains("error") && !errors.contains("warning"), "{errors}");
    }
    assert_eq!(replies(&folder.json(REPLIES)), replies(&Folder::new().json(REPLIES)));
    assert_eq!(folder.json(CONE)["positions"], Folder::new().json(CONE)["positions"]);
}

#[test]
fn a_cut_altered_or_missing_file_is_named_and_rebuilt() {
    let whole = knowledge(Folder::new().json(CONE));
    for file in ["packs/000001.pack", "ledger/first", "ledger/second", "manifest"] {
        for harm in ["cut", "flip", "remove"] {
            let folder = Folder::new();
            folder.ok(CONE);
            let path = folder.path("sylver-store").join(file);
            let mut bytes = fs::read(&path).unwrap();
            let middle = bytes.len() / 2;
            bytes[middle] ^= 4;
            match harm {
                "cut" => fs::write(&path, &bytes[..middle]).unwrap(),
                "flip" => fs::write(&path, &bytes).unwrap(),
                _ => fs::remove_file(&path).unwrap(),
            }
            let run = folder.ok(&format!("{CONE} --json"));
            assert!(run.err.contains(&format!("{file} is damaged")), "{harm} {file}: {}", run.err);
            assert_eq!(knowledge(run.lines().remove(0)), whole, "{harm} {file}");
            assert!(!folder.ok(CONE).err.contains("damaged"), "{harm} {file}");
        }
    }
}

#[test]
fn a_disk_budget_and_a_failing_write_stop_the_run_and_lose_nothing() {
    let folder = Folder::new();
    let budgeted = folder.json(&format!("{CONE} --disk 60K"));
    assert_eq!(budgeted["stopped"], "disk");

    // A limit on file size makes a write fail as a full disk does, and needs no privileges.
    let script = format!("ulimit -f 200; exec \"$0\" {CONE} --json");
    let mut shell = Command::new("sh");
    let run = Run::of(
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_sylver")]).current_dir(folder.path("")),
    );
    assert!(run.code == 2 && run.err.contains("make room"), "{}", run.err);
    assert_eq!(run.lines()[0]["stopped"], "disk");
    assert_eq!(folder.json("status")["blocks"], run.lines()[0]["blocks"]);
    assert!(run.lines()[0]["blocks"].as_u64() > budgeted["blocks"].as_u64());

    let resumed = folder.ok(&format!("{CONE} --json"));
    assert!(!resumed.err.contains("damaged"), "{}", resumed.err);
    assert_eq!(knowledge(resumed.lines().remove(0)), knowledge(Folder::new().json(CONE)));
}

#[test]
fn a_store_of_a_later_format_is_refused_untouched() {
    let folder = Folder::new();
    folder.ok("search --opening 4");
    let mut manifest = fs::read(folder.path("sylver-store/manifest")).unwrap();
    manifest[8] = 99;
    folder.write("sylver-store/manifest", &manifest);
    for line in ["search --opening 6 --resume", "status", "solve 4"] {
        let run = folder.run(line);
        assert!(run.code == 2 && run.err.contains("store format 99"), "{line}: {}", run.err);
    }
    assert_eq!(fs::read(folder.path("sylver-store/manifest")).unwrap(), manifest);
}

#[test]
fn damage_is_still_named_after_a_refused_run_and_takes_no_result() {
    let folder = Folder::new();
    folder.ok(CONE);
    let listed = folder.ok("export").out;
    let pack = fs::read(folder.path("sylver-store/packs/000001.pack")).unwrap();
    folder.write("sylver-store/packs/000001.pack", &pack[..pack.len() - 10]);
    assert_eq!(folder.run("search --opening 4").code, 2);
    let run = folder.ok("solve 16,20,34 --store sylver-store");
    assert!(run.err.contains("000001.pack is damaged") && run.out.contains("is P"), "{}", run.err);
    assert_eq!(folder.ok("export").out, listed);
}

#[test]
fn claims_that_may_rest_on_a_loss_in_the_ledger_are_withdrawn_and_derived_again() {
    let folder = Folder::new();
    folder.ok(CONE);
    let listed = folder.ok("export").out;
    for file in ["sylver-store/ledger/first", "sylver-store/ledger/second"] {
        let mut ledger = fs::read(folder.path(file)).unwrap();
        ledger[100] ^= 1;
        folder.write(file, ledger);
    }
    assert!(folder.ok("status").err.contains("withdrawn"));
    assert!(folder.ok(CONE).err.contains("ledger/first is damaged"));
    assert_eq!(folder.ok("export").out, listed);
}

#[test]
fn damage_to_the_journal_says_how_much_rested_on_it() {
    let folder = Folder::new();
    folder.ok("solve 7,11,15 8,11,21 9,13,20 --engine finite --store sylver-store");
    let mut pack = fs::read(folder.path("sylver-store/packs/000001.pack")).unwrap();
    pack[20] ^= 1;
    folder.write("sylver-store/packs/000001.pack", pack);
    let run = folder.ok("solve 9,13,20 --verify --store sylver-store");
    assert!(run.err.contains("finite P-positions may rest on lost ones"), "{}", run.err);
}

#[test]
fn the_files_of_another_program_are_left_alone() {
    for name in ["lock", "manifest"] {
        let folder = Folder::new();
        fs::create_dir(folder.path("packs")).unwrap();
        folder.write(name, "my own notes");
        let run = folder.run("search --opening 4 --resume --store .");
        assert!(run.code == 2 && run.err.contains("not a sylver store"), "{}", run.err);
        assert_eq!(fs::read_to_string(folder.path(name)).unwrap(), "my own notes");
        assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 2);
    }
}
