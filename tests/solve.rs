//! `sylver solve`, through the command line.

mod common;

use common::{Folder, Run};
use serde_json::{Value, json};
use std::io::Read;
use std::process::Stdio;

fn solve(line: &str) -> Value {
    Folder::new().json(&format!("solve {line}"))
}

#[test]
fn each_rule_proves_its_p_positions() {
    for (position, period) in [
        ("7", None),
        ("8,12", None),
        ("6,9", None),
        ("12,15,18", None),
        ("4,5,11", None),
        ("16,20,34", None),
        ("8,10,22", Some(8)),
        ("16,22,24,26,28,30,34", Some(5040)),
    ] {
        let answer = solve(&format!("{position} --verify"));
        assert_eq!((&answer["outcome"], &answer["verified"]), (&json!("P"), &json!(true)));
        assert_eq!((answer["period"].as_u64(), &answer["complete"]), (period, &json!(true)));
    }
}

#[test]
fn winning_moves_are_named_and_not_called_verified_unasked() {
    for (position, moves) in
        [("{}", 5), ("2", 3), ("3", 2), ("12", 8), ("8,30,34", 49337), ("35", 5)]
    {
        let answer = solve(position);
        assert_eq!(answer["winning_moves"], json!([moves]), "{position}");
        assert_eq!((&answer["outcome"], &answer["verified"]), (&json!("N"), &json!(false)));
    }
}

#[test]
fn all_moves_are_listed_where_a_rule_bounds_them() {
    for (line, moves, complete) in [
        ("9,10,12", json!([11, 13, 14, 17]), true),
        ("9,10,12 --engine finite", json!([11, 13, 14, 17]), true),
        ("2,65537", json!([3]), true),
        ("2,1000000001", json!([3]), true),
        ("6,40,74", json!([4]), true),
        ("4", json!([6]), false),
    ] {
        let answer = solve(&format!("{line} --all-moves"));
        assert_eq!(
            (&answer["winning_moves"], &answer["complete"]),
            (&moves, &json!(complete)),
            "{line}"
        );
    }
    let long = solve("10,16,24,28 --all-moves");
    assert!([5, 13].iter().all(|&n| long["winning_moves"].as_array().unwrap().contains(&json!(n))));
}

#[test]
fn a_limit_gives_unknown_and_says_what_is_needed() {
    for (line, needed) in [
        ("16 --time 0.3s", "time limit"),
        ("16,42 --time 0.5s", "shapes"),
        ("16,198,685 --time 0.3s --engine finite", "time limit"),
        ("1000000007,1000000009,1999999999 --time 5s", "at most 64"),
        ("1073741824 --time 0.3s", "only a winning move"),
    ] {
        let run = Folder::new().run(&format!("solve {line} --json"));
        let answer = &run.lines()[0];
        assert_eq!((run.code, &answer["outcome"]), (3, &json!("unknown")), "{line}");
        assert!(answer["reason"].as_str().unwrap().contains(needed), "{line}: {answer}");
        assert_eq!((&answer["complete"], &answer["verified"]), (&json!(false), &json!(false)));
    }
}

#[test]
fn a_list_of_moves_that_a_limit_cut_short_exits_as_unknown() {
    let run = Folder::new().run("solve 41,43 --all-moves --time 0.2s --json");
    let answer = &run.lines()[0];
    assert_eq!(
        (run.code, &answer["outcome"], &answer["complete"]),
        (3, &json!("N"), &json!(false))
    );
}

#[test]
fn finite_search_alone_verifies_beside_stored_blocks() {
    let folder = Folder::new();
    folder.ok("search --position 10,14 --whole-cone --no-verify");
    folder.ok("solve 4,10,11,17 4,5,11 5,14,16 --store sylver-store");
    let answer = folder.json("solve 4,5,11 --engine finite --verify");
    assert!(
        answer["verified"] == true && answer["reason"].as_str().unwrap().contains("finite search")
    );
}

#[test]
fn positions_are_read_as_people_write_them() {
    for line in [
        "6 9",
        "6 9, 15",
        "9,6,6,15",
        "{6, 9}",
        "⟨6,9⟩",
        "[6;9]",
        "NumericalSemigroup(6,9)",
        "６，９",
    ] {
        assert_eq!(solve(line)["position"], json!([6, 9]), "{line}");
    }
    let two = Folder::new().ok("solve 6,9 4,6 --json").lines();
    assert_eq!([&two[0]["position"], &two[1]["position"]], [&json!([6, 9]), &json!([4, 6])]);
}

#[test]
fn bad_input_is_named() {
    for (line, cause) in [
        ("0", "`0`"),
        ("4,1", "`1`"),
        ("4 -6", "`-6`"),
        ("2.5", "`2.5`"),
        ("2,048", "thousands separators"),
        ("300000,300001,300002,300003,300004,300005,1999999999", "too many numbers"),
        ("4,six", "`six`"),
        ("99999999999999999999", "limit of 2000000000"),
        ("--file nowhere.txt", "nowhere.txt"),
        ("5 --threads 0", "--threads"),
        ("5 --memory 1K", "--memory"),
        ("5 --time soon", "`soon`"),
    ] {
        let run = Folder::new().run(&format!("solve {line}"));
        assert!(
            run.code == 2 && run.err.contains(cause) && run.out.is_empty(),
            "{line}: {}",
            run.err
        );
    }
}

#[test]
fn a_bad_line_is_reported_and_the_others_are_solved() {
    let folder = Folder::new();
    let text = "\u{feff}My list\r\n\r\nnote,Position\r\na,\"6,9\"\r\nb,\"4,x\"\r\nc,{4 5}\r\n";
    folder.write("list.csv", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>());
    let run = folder.run("solve --file list.csv --json");
    assert!(run.code == 2 && run.err.contains("list.csv, line 5: `x`"), "{}", run.err);
    let outcomes: Vec<Value> = run.lines().iter().map(|line| line["outcome"].clone()).collect();
    assert_eq!(outcomes, [json!("P"), json!("N")]);
}

#[test]
fn only_a_named_store_is_written_to() {
    let folder = Folder::new();
    folder.ok("solve 8,10,22");
    assert!(!folder.path("sylver-store").exists());
    folder.ok("solve 8,10,22 --verify --store sylver-store");
    let before = folder.json("status --disk 1G");
    assert_eq!(folder.json("solve 8,10,22")["verified"], json!(true));
    folder.ok("solve 16,20,34");
    assert_eq!(folder.json("status --disk 1G"), before);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let folder = Folder::new();
    folder.write("list.txt", "4,6\n".repeat(5000));
    let mut command = folder.command("solve --file list.txt");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]));
}

#[test]
fn a_signal_leaves_the_position_unknown_and_the_rest_untried() {
    let folder = Folder::new();
    let child = folder.start("solve {16} {18} {24} --json --store kept");
    folder.wait_until(|| folder.path("kept/manifest").exists());
    let run = Run::after_signal(child, rustix::process::Signal::INT);
    assert_eq!((run.code, &run.lines()[0]["outcome"]), (3, &json!("unknown")));
    assert!(run.lines().len() == 1 && run.err.contains("2 more positions"), "{}", run.err);
}

#[test]
fn an_open_problem_is_named_and_uses_its_time_though_some_candidates_are_too_large() {
    let run = Folder::new().run("solve {32} --time 2.5s --memory 256M");
    assert!(run.code == 3 && run.out.contains("the time limit was reached"), "{}", run.out);
    let notes = Vec::from_iter(run.err.lines());
    assert!(
        notes[0].contains("open problem") && notes[1].contains("will not be kept"),
        "{notes:?}"
    );

    let kept = Folder::new().run("responses 16 --time 2.5s --store kept");
    assert!(kept.err.starts_with("note: the outcome of {16} is an open problem"), "{}", kept.err);
    assert!(!kept.err.contains("will not be kept"));
}

#[test]
fn the_outcome_is_verified_before_the_time_goes_to_more_moves() {
    let run = Folder::new().run("solve 12,15 --all-moves --verify --time 2s --json");
    let answer = &run.lines()[0];
    assert_eq!((run.code, &answer["winning_moves"]), (3, &json!([18])));
    assert_eq!((&answer["verified"], &answer["complete"]), (&json!(true), &json!(false)));
}
