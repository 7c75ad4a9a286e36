//! `check`, `explain`, `table`, the account of a survey, and proof by cases, as a user meets them.

mod common;

use common::{Folder, Run, rows};
use serde_json::{Value, json};

const CLAIMS: &str = "position,outcome,winning_move,source
\"{5,7}\",N,8,true
\"{5,7}\",N,9,false move
\"{6,9,15}\",P,,not minimally named
\"{18,24,39}\",P,,false outcome
\"{9,10,12}\",N,\"11, 13, 14, 17\",true
\"{9,10,12}\",,\"11, 15\",one false move
\"{5,7}\",P,,symmetric
\"{4,6}\",N,,false
\"{5,7}\",N,12,illegal
\"{12,15,21}\",P,,cannot be decided
\"{5,7}\",,,no claim
five,P,,no position
";

#[test]
fn check_gives_each_row_a_verdict_with_its_reason() {
    let folder = Folder::new();
    folder.write("claims.csv", CLAIMS);
    let run = folder.run("check claims.csv --json");
    let expected = [
        ("confirmed", "8 leads to the P-position {5,7,8}"),
        ("refuted", "9 loses to 13; 8 wins"),
        ("confirmed", "short"),
        ("refuted", "it is N: 10 wins"),
        ("confirmed", "11, 13, 14 and 17"),
        ("refuted", "15 loses to "),
        ("refuted", "it is N: 8 wins"),
        ("refuted", "it is P"),
        ("refuted", "12 is no legal move"),
        ("unknown", "a conditional result agrees with it, but is no proof"),
        ("unreadable", "--claim P"),
        ("unreadable", "`five`"),
    ];
    assert_eq!((run.code, run.lines().len()), (1, expected.len()));
    for (place, (line, (verdict, words))) in run.lines().iter().zip(expected).enumerate() {
        assert!(line["verdict"] == verdict && line["line"] == place + 2, "{line}");
        assert!(line["reason"].as_str().unwrap().contains(words), "{line}");
        assert_eq!(line["input"], CLAIMS.lines().nth(place + 1).unwrap());
    }
    assert_eq!(run.lines()[2]["position"], json!([6, 9]));
    assert!(run.err.contains("3 confirmed, 1 unknown, 2 unreadable, 6 refuted"), "{}", run.err);
}

#[test]
fn the_exit_code_of_check_is_that_of_its_worst_row() {
    let folder = Folder::new();
    for (list, options, code) in [
        ("4,6\n6,9\n", "--claim p", 0),
        ("4,6\n5,7 N\n", "--claim P", 0),
        ("4,6\n5,7\nx\n", "--claim P", 1),
        ("4,6\n", "", 2),
        ("# nothing\n", "", 2),
        ("16,198,685\nx\n", "--claim P --time 0.1s", 2),
        ("16,198,685\n4,6\n", "--claim P --time 0.2s", 3),
        ("[1]\n", "--claim P --gaps", 0),
        ("position,one_of\n{5,7},2 8\n{12,27},30 42\n", "", 0),
        ("position,one_of\n{5,7},2 3\n", "", 1),
    ] {
        folder.write("list", list);
        assert_eq!(folder.run(&format!("check list {options}")).code, code, "{list}");
    }
}

#[test]
fn solve_points_to_check_when_it_sees_claims() {
    let folder = Folder::new();
    folder.write("claims", "{5,7}: N [9]\n{4,6}: P\n");
    folder.write("plain", "{5,7}\n{4,6}*\n");
    assert_eq!(folder.ok("solve --file claims --verify").err.matches("sylver check").count(), 1);
    assert!(!folder.ok("solve --file plain").err.contains("check"));
}

fn moves(line: &Value) -> &Vec<Value> {
    line["moves"].as_array().unwrap()
}

#[test]
fn explain_gives_every_move_to_the_depth_asked() {
    let folder = Folder::new();
    let finite = folder.json("explain 5,7 --depth 2 --verify");
    assert_eq!([&finite["genus"], &finite["frobenius"], &finite["gcd"]], [12, 23, 1]);
    assert!(finite["winning_moves"] == json!([8]) && finite["verified"] == true);
    assert_eq!(moves(&finite).len(), 11);
    for child in moves(&finite) {
        let has_p_child = moves(child).iter().any(|it| it["outcome"] == "P");
        assert_eq!(child["outcome"], if has_p_child { "N" } else { "P" }, "{child}");
        assert!(child["verified"] == true && moves(child).iter().all(|it| it["moves"].is_null()));
    }
    assert!(folder.json("explain 5,7 --depth 0")["moves"].is_null());

    let periodic = folder.json("explain 8,10,22");
    assert!(periodic["outcome"] == "P" && periodic["kind"] == "long");
    assert!(moves(&periodic).iter().all(|child| child["outcome"] == "N"));
    assert_eq!(periodic["families"][0]["period"], 8);
    for position in ["{}", "2", "7", "12", "8,12", "2,3", "6,9", "8,30,34"] {
        assert!(folder.ok(&format!("explain {position}")).out.contains("gcd "), "{position}");
    }
}

#[test]
fn an_unknown_says_what_is_established_and_what_would_decide_it() {
    let folder = Folder::new();
    let run = folder.run("explain 12,27,30 --json --store sylver-store");
    let unknown = run.lines().remove(0);
    assert!(run.code == 3 && unknown["outcome"] == "unknown" && unknown["kind"] == "short");
    assert_eq!(unknown["hinges"][0]["position"], json!([12, 21, 27, 30]));
    assert!(unknown["hinges"][0]["no_winner_up_to"].as_u64().unwrap() > 64);
    assert_eq!(unknown["would_decide"], "{12,27,30} is P exactly when all its hinges are N");
    let open = Vec::from_iter(moves(&unknown).iter().filter(|it| it["outcome"] != "N"));
    assert!(open.len() == 1 && open[0]["move"] == 21, "{open:?}");

    assert!(
        folder.run("explain 18,30 --depth 0 --time 1s --json").lines()[0]["would_decide"].is_null()
    );

    let brief = folder.run("solve 12,27,30 --time 3s").out;
    assert!(brief.contains("it is P if no move coprime to 3 wins in {12,15,21};"), "{brief}");
    let brief = folder.run("solve 12,27,30 --max-answer 200 --store other").out;
    assert!(
        brief.contains("the move 21 is undecided") && brief.contains("exactly when"),
        "{brief}"
    );
}

#[test]
fn a_reply_that_loses_by_cases_is_proved_kept_and_listed() {
    let folder = Folder::new();
    let summary = folder.json("search --opening 27 --max-reply 12");
    let opening = &summary["openings"][0];
    assert_eq!(opening["ruled_out"], json!([{"reply": 12, "one_of": [30, 42], "verified": true}]));
    assert_eq!(opening["least_open_reply"], 15);
    assert!(opening["replies"].as_array().unwrap().iter().all(|reply| reply["reply"] != 12));

    let solved = folder.json("solve 12,27 --verify");
    assert!(solved["outcome"] == "N" && solved["verified"] == true);
    assert_eq!([&solved["winning_moves"], &solved["one_of"]], [&json!([]), &json!([30, 42])]);
    for assumed in ["12,27,30", "12,27,42", "12,21,27,30"] {
        assert_eq!(folder.run(&format!("solve {assumed} --time 0.3s")).code, 3);
        assert!(!folder.ok("export").out.contains(&format!("{{{assumed}}}")));
    }
    assert!(folder.ok("table replies").out.contains("30 or 42 †"));
    folder.ok("report --out page.html");

    for line in ["compact", "verify", "prove 12,27 --out p", "prove 12,27 --out r --recipe"] {
        folder.ok(line);
    }
    for file in ["p", "r"] {
        assert!(
            folder.ok(&format!("verify {file}")).out.starts_with("{12,27} is N by 30 or 42 (v")
        );
    }
    for (source, store) in [("p", "from-proof"), ("sylver-store", "from-store")] {
        folder.ok(&format!("import {source} --store {store}"));
        assert_eq!(folder.json(&format!("solve 12,27 --store {store}")), solved);
        folder.ok(&format!("verify --store {store}"));
    }
}

#[test]
fn a_store_and_a_proof_of_format_2_are_still_read() {
    let (folder, fixtures) =
        (Folder::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures"));
    std::fs::create_dir_all(folder.path("sylver-store/packs")).unwrap();
    for file in ["manifest", "packs/000001.pack", "packs/000001.index"] {
        let target = folder.path("sylver-store").join(file);
        std::fs::copy(format!("{fixtures}/store-format-2/{file}"), target).unwrap();
    }
    let solved = folder.json("solve 12,27");
    assert!(solved["verified"] == true && solved["one_of"] == json!([30, 42]));
    assert!(folder.ok("verify --quiet").err.is_empty());
    std::fs::copy(format!("{fixtures}/12-27.proof"), folder.path("p")).unwrap();
    assert_eq!(folder.json("verify p")["one_of"], json!([30, 42]));
}

#[test]
fn a_survey_deepens_what_is_undecided_and_accounts_for_its_scope() {
    let folder = Folder::new();
    let shallow = folder.json("search --survey --max-genus 12 --rows 512");
    let undecided = json!([[16, 22, 24, 26, 28, 30, 34]]);
    let survey = &shallow["survey"];
    assert!(survey["in_scope"] == 1413 && survey["p"] == 55 && survey["undecided"] == undecided);
    let partial = folder.ok("export --max-genus 12 --gcd 2 --format gap");
    let scope = "55 are P, 1,357 are N, and 1 is undecided: {16,22,24,26,28,30,34}.";
    assert!(partial.out.contains(scope) && partial.err.contains(scope), "{}", partial.err);

    let scope =
        "Of the 1,413 positions with gcd 2, with genus up to 12, 56 are P, 1,357 are N, and none";
    assert!(folder.ok("search --survey --max-genus 12 --resume").out.contains(scope));
    assert!(folder.ok("export --max-genus 12 --format latex").out.contains(scope));
    let list: Value =
        serde_json::from_str(&folder.ok("export --max-genus 12 --gcd 2 --format json").out)
            .unwrap();
    assert_eq!(list.as_array().unwrap().len(), 56);
    assert_eq!(rows(&folder.ok("export --max-genus 1").out).count(), 1);
}

#[test]
fn a_survey_can_be_narrowed_or_turned_to_gcd_3() {
    // The halves that hold 2 are the naturals and <2,2g+1>, of which only <2,3> is P.
    let within = &Folder::new().json("search --survey --within 4 --max-genus 20")["survey"];
    assert_eq!([&within["in_scope"], &within["p"], &within["n"]], [21, 1, 20]);
    let third = Folder::new().ok("search --survey --gcd 3 --max-genus 4").out;
    assert!(
        third.contains("P at genus 1: {6,9}\nP at genus 4: {12,15,18}\nOf the 8 short"),
        "{third}"
    );
    assert!(Folder::new().run("search --survey --within 9").err.contains("no position with gcd 2"));
    assert!(Folder::new().run("search --opening 4 --gcd 3").err.contains("no meaning"));
}

#[test]
fn a_survey_leaves_a_blocked_position_without_using_up_its_effort() {
    let summary = Folder::new().json("search --survey --gcd 3 --max-genus 6 --effort 1h");
    assert_eq!(summary["survey"]["undecided"], serde_json::json!([[15, 21, 24, 27]]));
    assert_eq!(summary["core_seconds_by_kind"]["blocked"], 0.0);
}

#[test]
fn the_table_of_pairs_names_winning_moves_and_can_be_checked() {
    let folder = Folder::new();
    let text = folder.ok("table pairs --max 9").out;
    let row = |pair: &str| {
        let line = text.lines().find(|line| line.starts_with(pair)).unwrap();
        Vec::from_iter(line.split_whitespace().skip(1)).join(" ")
    };
    assert_eq!(
        ["{2,3}", "{4,5}", "{4,6}", "{7,9}"].map(row),
        ["P none", "N 11", "P none", "N 19, 24"]
    );
    for file in ["pairs.csv", "pairs.tsv"] {
        folder.ok(&format!("table pairs --max 9 --out {file}"));
        assert!(folder.ok(&format!("check {file}")).err.contains("22 confirmed"));
    }
    let hurried = folder.run("table pairs --max 16 --time 1ns --format markdown").out;
    assert!(
        hurried.starts_with("| position | outcome |") && hurried.contains("| {14,16} | unknown")
    );
    assert!(hurried.contains("… The list is incomplete"), "{hurried}");
}

#[test]
fn the_table_of_replies_marks_what_is_open_or_not_verified() {
    let folder = Folder::new();
    folder.ok("search --opening 16 --max-reply 8 --no-verify");
    let text = folder.ok("table replies --opening 16").out;
    assert!(text.contains("16       4      6*\n") && text.contains("* Found, and not"), "{text}");
    assert!(text.contains("unknown"), "{text}");
    let first = folder.ok("table replies --json").lines().remove(0);
    assert!(first["reply"] == 2 && first["winning_moves"] == json!([3]));
    assert!(folder.ok("table replies --format latex").out.ends_with("\\end{document}\n"));
}

#[test]
fn a_signal_leaves_explain_time_to_list_the_moves() {
    let folder = Folder::new();
    let child = folder.start("explain 16 --json --store kept");
    folder.wait_until(|| folder.path("kept/manifest").exists());
    let run = Run::after_signal(child, rustix::process::Signal::INT);
    let explained = run.lines().remove(0);
    assert_eq!((run.code, &moves(&explained)[0]["move"]), (3, &json!(2)));
}
