//! `sylver search` and `sylver status`, through the command line.

mod common;

use common::{Folder, Run};
use rustix::process::Signal;
use serde_json::{Value, json};

fn list<'a>(value: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> {
    value[key].as_array().unwrap().iter()
}

#[test]
fn a_bounded_run_settles_the_known_openings_and_leaves_16_unknown() {
    let folder = Folder::new();
    let mut summary = folder.json("search --target 2,3 --max-opening 16 --max-reply 24");
    let openings: Vec<&Value> = list(&summary, "openings").collect();
    let (sixteen, known) = openings.split_last().unwrap();
    assert!(known.iter().map(|o| &o["opening"]).eq(&[2, 3, 4, 6, 8, 9, 12].map(|n| json!(n))));
    assert!(known.iter().all(|o| o["outcome"] == "N" && o["verified"] == true));
    assert_eq!(
        (&sixteen["outcome"], &sixteen["least_open_reply"]),
        (&json!("unknown"), &json!(26))
    );
    let replies: Vec<&Value> = list(sixteen, "replies").collect();
    assert!(
        replies
            .iter()
            .map(|r| &r["reply"])
            .eq(&[2, 4, 6, 8, 10, 12, 14, 18, 20, 22, 24].map(|n| json!(n)))
    );
    for reply in replies {
        assert!(reply["status"] == "answered" && reply["verified"] == true, "{reply}");
        let afresh =
            Folder::new().json(&format!("solve 16,{},{}", reply["reply"], reply["answer"]));
        assert_eq!(afresh["outcome"], "P", "{reply}");
    }
    assert_eq!(summary.as_object_mut().unwrap().remove("stopped").unwrap(), "exhausted");
    let this_run = summary.as_object_mut().unwrap().remove("this_run").unwrap();
    assert_eq!(this_run, summary["latest_run"]);
    assert_eq!(folder.json("status"), summary);
    let table = folder.ok("status --tsv").out;
    assert_eq!(common::rows(&table).count(), 11);
    assert_eq!(
        common::rows(&table).next().unwrap(),
        ["16", "2", "answered", "3", "true", "", "", ""]
    );
}

#[test]
fn a_run_needs_resume_and_then_repeats_nothing() {
    let folder = Folder::new();
    let line = "search --position 16,20,34 --whole-cone";
    let first = folder.json(&format!("{line} --no-verify"));
    assert_eq!([&first["blocks"], &first["shapes"], &first["verified_blocks"]], [267, 72_344, 0]);
    assert_eq!(
        (&first["stopped"], &first["positions"][0]["verified"]),
        (&json!("decided"), &json!(false))
    );
    let refused = folder.run(line);
    assert!(refused.code == 2 && refused.err.contains("--resume"), "{}", refused.err);

    let second = folder.json(&format!("{line} --resume"));
    assert_eq!(
        (&second["verified_blocks"], &second["positions"][0]["verified"]),
        (&json!(267), &json!(true))
    );
    let pack = || std::fs::read(folder.path("sylver-store/packs/000001.pack")).unwrap();
    let before = pack();
    folder.ok(&format!("{line} --resume"));
    assert!(pack() == before);
}

#[test]
fn bounds_on_the_attempts_end_a_run_with_replies_open() {
    let summary = Folder::new().json("search --opening 16 --max-reply 26 --max-answer 20");
    let open = list(&summary["openings"][0], "replies").filter(|reply| reply["status"] == "open");
    assert!(open.map(|reply| &reply["reply"]).eq(&[json!(20), json!(26)]), "{summary}");
    assert_eq!(summary["stopped"], "exhausted");
}

#[test]
fn time_and_each_signal_stop_a_run_cleanly_while_status_reads_it() {
    let folder = Folder::new();
    assert_eq!(folder.json("search --target 2,3 --time 0.3s")["stopped"], "time");
    for signal in [Signal::INT, Signal::TERM, Signal::USR1] {
        let blocks = || folder.json("status")["blocks"].as_u64().unwrap();
        let before = blocks();
        let child = folder.start("search --target 2,3 --resume --json");
        folder.wait_until(|| blocks() > before);
        let second_writer = folder.run("search --target 2,3 --resume");
        let run = Run::after_signal(child, signal);
        assert!(second_writer.code == 2 && second_writer.err.contains("another sylver is writing"));
        assert_eq!((run.code, &run.lines()[0]["stopped"]), (0, &json!("signal")));
    }
}

#[test]
fn a_survey_builds_every_half_up_to_a_genus() {
    // The numerical semigroups of genus 0 to 7 number 1, 1, 2, 4, 7, 12, 23 and 39.
    let summary = Folder::new().json("search --survey --max-genus 7");
    assert_eq!([&summary["blocks"], &summary["verified_blocks"]], [89, 89]);
}

#[test]
fn a_survey_bounded_by_shapes_comes_before_other_work() {
    // The halves with at most 4 shapes: the naturals, <2,3>, <2,5>, <2,7> and <3,4,5>.
    let summary = Folder::new().json("search --survey --max-shapes 4 --opening 5");
    assert_eq!([&summary["blocks"], &summary["shapes"]], [5, 1 + 2 + 3 + 4 + 4]);
    assert!(summary["stopped"] == "decided" && summary["openings"][0]["outcome"] == "P");
}

#[test]
fn a_long_thin_cone_is_built_and_verified() {
    let summary = Folder::new().json("search --position 4,602 --whole-cone");
    assert_eq!([&summary["blocks"], &summary["verified_blocks"]], [151, 151]);
    assert_eq!(summary["positions"][0]["winning_moves"], json!([6]));
}

#[test]
fn a_cone_beyond_the_memory_says_what_it_needs() {
    let run = Folder::new().ok("search --position 16,62 --whole-cone --memory 64M --time 4s");
    assert!(
        run.err.contains("would need --memory") && run.out.contains("{16,62} is unknown"),
        "{}",
        run.err
    );
}

#[test]
fn job_files_are_read_as_people_save_them_and_flags_override_them() {
    let folder = Folder::new();
    folder.write("job.toml", "\u{feff}[search]\r\nTarget = “2, 3”\r\nmax_opening = 9\r\nresume = true\r\nverify = false\r\n");
    let count = |flags: &str| {
        let summary = folder.json(&format!("search --job job.toml {flags}"));
        let verified = list(&summary, "openings").filter(|opening| opening["verified"] == true);
        (list(&summary, "openings").count(), verified.count())
    };
    assert_eq!(count("--max-opening 4"), (3, 0));
    assert_eq!(count(""), (6, 0));
    assert_eq!(count("--opening 12 --verify"), (7, 7));
}

#[test]
fn the_job_files_run() {
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/jobs")).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "toml") {
            let folder = Folder::new();
            std::os::unix::fs::symlink(
                concat!(env!("CARGO_MANIFEST_DIR"), "/data"),
                folder.path("data"),
            )
            .unwrap();
            let run = Run::of(folder.command("search --time 0.2s --json --job").arg(&path));
            assert_eq!((run.code, &run.lines()[0]["stopped"]), (0, &json!("time")), "{path:?}");
        }
    }
}

#[test]
fn bad_requests_are_named_and_start_no_store() {
    for (line, job, cause) in [
        ("", "", "--target"),
        ("--target 2,4", "", "4 is not one"),
        ("--target 2,x", "", "`x`"),
        ("--opening 1", "", "--opening"),
        ("--opening 16 --survey", "", "--max-genus"),
        ("--opening 16 --target 2,3", "", "--target"),
        ("--opening 16 --max-genus 3", "", "--max-genus"),
        ("--position 10,15 --whole-cone", "", "gcd is 5"),
        ("--position 66,68 --whole-cone", "", "multiplicity 33"),
        ("--position 4,10006 --whole-cone", "", "Frobenius number 5001"),
        ("--job missing.toml", "", "missing.toml"),
        ("--job job.toml", "target = [2, 3]\ntiem = \"8h\"", "`tiem`"),
        ("--job job.toml", "target = [2, 3]\ntime = 8h", "line 2"),
        ("--job job.toml", "target = [2, 3]\ntime = \"long\"", "job.toml: invalid value 'long'"),
        ("--job job.toml", "survey = 3", "true or false"),
    ] {
        let folder = Folder::new();
        folder.write("job.toml", job);
        let run = folder.run(&format!("search {line}"));
        assert!(run.code == 2 && run.err.contains(cause), "{line}: {}", run.err);
        assert!(!folder.path("sylver-store").exists(), "{line}");
    }
}

#[test]
fn a_winning_reply_settles_its_opening_whichever_run_found_it() {
    let folder = Folder::new();
    folder.ok("search --opening 12 --max-reply 6");
    folder.ok("solve 8,12 --store sylver-store");
    let found = &folder.json("status")["openings"][0];
    assert_eq!(
        [&found["outcome"], &found["winning_moves"], &found["verified"]],
        [&json!("N"), &json!([8]), &json!(false)]
    );
    let resumed = folder.json("search --opening 12 --max-reply 6 --resume");
    assert!(resumed["stopped"] == "decided" && resumed["openings"][0]["verified"] == true);
}

#[test]
fn bounds_that_exhausted_one_run_do_not_hold_back_the_next() {
    let folder = Folder::new();
    assert_eq!(folder.json("search --position 16,20 --max-answer 11")["stopped"], "exhausted");
    assert_eq!(folder.json("search --position 16,20 --resume")["positions"][0]["outcome"], "N");
    assert_eq!(
        folder.json("search --position 8,14 --rows 16 --resume")["positions"][1]["outcome"],
        "P"
    );
}

#[test]
fn a_run_says_what_it_gained_and_where_the_time_and_the_disk_went() {
    let folder = Folder::new();
    let first = folder.json("search --opening 16 --max-reply 14");
    let second = folder.json("search --opening 16 --max-reply 24 --resume");
    let number = |value: &Value| value.as_f64().unwrap();
    assert_eq!(
        [&first["this_run"]["replies_answered"], &second["this_run"]["replies_answered"]],
        [7, 4]
    );
    for key in ["p_positions", "core_seconds"] {
        let gained = number(&second[key]) - number(&first[key]);
        assert!((number(&second["this_run"][key]) - gained).abs() < 1e-6 && gained > 0.0, "{key}");
    }
    let parts: f64 = second["core_seconds_by_kind"].as_object().unwrap().values().map(number).sum();
    assert!(
        (parts - number(&second["core_seconds"])).abs() < 1e-6
            && second["core_seconds_by_kind"]["blocked"] == 0.0
    );

    assert_eq!(second["disk_bytes"], common::bytes_in(&folder.path("sylver-store")));
    assert!(
        (1.0..number(&second["disk_bytes"])).contains(&number(&second["this_run"]["disk_bytes"]))
    );

    let (status, page) = (folder.ok("status").out, folder.ok("report --out -").out);
    for words in ["4 answers to replies", "building", "on disk"] {
        assert!(status.contains(words) && page.contains(words), "{words}: {status}");
    }
    assert!(folder.ok("status --bets").out.contains("\nshort_even\t"));
}

#[test]
fn a_blocked_position_is_announced_with_its_hinges() {
    let folder = Folder::new();
    let run = folder.ok("search --position 12,27,30 --max-answer 116 --json");
    assert!(run.err.contains("{12,27,30} is blocked on {12,21,27,30}"), "{}", run.err);
    let summary = &run.lines()[0];
    assert_eq!(summary["positions"][0]["blocked_on"], json!([[12, 21, 27, 30]]));
    assert!(summary["positions"][0]["hinges"][0]["no_winner_up_to"].as_u64() >= Some(116));
    assert!(folder.ok("status").out.contains("; {12,27,30} is blocked on "));
}

#[test]
fn a_blocked_reply_is_announced_with_its_hinges() {
    let folder = Folder::new();
    let run = folder.ok("search --opening 27 --max-reply 15 --max-answer 160 --json");
    let words = "{15,27} is blocked on {15,27,48}, {15,27,63}, {15,27,66}";
    assert!(run.err.contains(&format!("opening 27: 15 is left open: {words}")), "{}", run.err);
    assert!(folder.ok("status").out.contains(&format!("open 15: {words}")));
    assert!(folder.run("explain 15,27 --max-answer 160").out.contains("the opening 27 is settled"));
}
