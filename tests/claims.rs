//! No claim in a table passes unchecked, and the commands that answer a question agree.

mod common;

use common::Folder;
use serde_json::json;

#[test]
fn check_refutes_a_false_move_under_any_plain_name_and_names_what_it_left_unchecked() {
    let folder = Folder::new();
    for name in ["reply", "response", "best move"] {
        folder.write("t.csv", format!("position,outcome,{name},source\n\"{{4,5}}\",N,6,ours\n"));
        let run = folder.run("check t.csv");
        assert!(run.code == 1 && run.out.contains("6 loses"), "{name}: {}", run.out);
        assert!(run.err.contains("1 refuted; the column `source` was not checked"), "{}", run.err);
    }
    folder.write("t.csv", "position,outcome,result\n\"{4,5}\",N,P\n");
    let run = folder.run("check t.csv");
    assert!(run.code == 2 && run.out.contains("`outcome` says N and the column `result` says P"));
}

#[test]
fn check_reads_what_solve_and_table_write() {
    let folder = Folder::new();
    folder.ok("search --opening 18 --max-reply 16");
    folder.ok("search --opening 12 --resume");
    let mut lines = vec!["solve 8,10,22,1999999999 4,6 5,7 --json".to_owned()];
    for format in ["text", "markdown", "tsv", "csv"] {
        lines.push(format!("table pairs --max 7 --format {format}"));
        lines.push(format!("table replies --format {format}"));
    }
    for line in lines {
        let written = folder.ok(&line).out;
        let is_known = |row: &&str| !row.contains("unknown");
        folder.write("t", Vec::from_iter(written.lines().filter(is_known)).join("\n"));
        assert!(folder.ok("check t").out.lines().count() >= 3, "{line}");
        folder.write("t", written);
        folder.ok("prove --file t --recipe --out p");
        folder.ok("verify p --claims t");
    }
    folder.write("t", "{8,12}: N [4294967295]\n{5,7}: N [4294967295]\n");
    assert_eq!(folder.run("check t --time 5s").code, 1);
}

#[test]
fn prove_proves_what_each_row_claims_or_writes_nothing() {
    let folder = Folder::new();
    for false_row in ["{5,7} N 9", "{18,24,39} P", "{4,6} N", "{9,10,12} N [11, 15]"] {
        folder.write("t", format!("{{4,7}} N 13\n{false_row}\n"));
        let run = folder.run("prove --file t --out p");
        assert!(run.code == 1 && run.out.contains("is refuted"), "{false_row}: {}", run.out);
        assert!(!folder.path("p").exists());
    }
    folder.write("t", "{9,10,12} N [14, 17]\n{16} unknown\n{12,27} N 30 or 42\n8,14\n");
    let run = folder.ok("prove --file t --out p --json");
    assert!(run.err.contains("left out as unknown: 1 row"), "{}", run.err);
    let goals = run.lines().into_iter().map(|it| json!([it["winning_moves"], it["one_of"]]));
    let expected = json!([[[14], null], [[17], null], [[], [30, 42]], [[], null]]);
    assert_eq!(json!(Vec::from_iter(goals)), expected);
    assert_eq!(
        folder.json("verify p --claims t")["rows"],
        json!({"proved": 3, "unknown": 1, "unchecked_columns": []})
    );

    for unproved in ["{9,10,12} N 11", "{9,10,12} P", "{8,14} N", "{12,27} N 30", "{10,26}"] {
        folder.write("other", format!("{{8,14}} P\n{unproved}\n"));
        let run = folder.run("verify p --claims other --json");
        assert!(run.code == 1 && run.err.contains("on line 2"), "{unproved}: {}", run.err);
        assert_eq!(run.lines()[0]["verified"], false);
    }
    folder.write("t", "{4,7} perhaps N\n");
    for line in ["prove --file t --out q", "verify p --claims t"] {
        let run = folder.run(line);
        assert!(run.code == 2 && run.err.contains("t, line 1"), "{}", run.err);
    }
}

#[test]
fn solve_explain_check_and_prove_agree() {
    let folder = Folder::new();
    for (position, outcome, winner) in [
        ("3,65539,65540", "N", Some(2)),
        ("4,100001,100003", "N", Some(6)),
        ("2", "N", Some(3)),
        ("3", "N", Some(2)),
        ("6,15", "N", Some(9)),
        ("8,10,22", "P", None),
        ("8,20", "N", None),
    ] {
        let solved = folder.json(&format!("solve {position} --verify"));
        let explained = folder.json(&format!("explain {position} --time 1s"));
        let proved = folder.json(&format!("prove {position} --out p"));
        for answer in [&solved, &explained, &proved] {
            let moves = answer["winning_moves"].as_array().unwrap();
            assert_eq!(answer["outcome"], outcome, "{answer}");
            assert!(winner.is_none_or(|n| moves.contains(&n.into())), "{answer}");
        }
        folder.write("t", format!("{{{position}}} {outcome} {}\n", proved["winning_moves"]));
        folder.ok("check t");
        folder.ok("verify p --claims t");
    }
}

#[test]
fn an_import_shows_the_openings_and_the_answers_that_follow() {
    let folder = Folder::new();
    folder.ok("prove 16,20,34 8,14 --out p");
    folder.ok("import p");
    let table = folder.ok("table replies --format tsv").out;
    for row in [
        "16\t20\t{16,20}\tN\t34\t\ttrue",
        "16\t34\t{16,34}\tN\t20\t\ttrue",
        "16\t14\t{14,16}\tN\t8\t\ttrue",
    ] {
        assert!(table.contains(row), "{table}");
    }
    folder.ok("search --opening 18 --max-reply 12");

    folder.ok("import sylver-store --store merged");
    let replies = |store| folder.ok(&format!("table replies --opening 18 --store {store}")).out;
    assert!(
        replies("merged").starts_with(replies("sylver-store").split("18       14").next().unwrap())
    );
    assert_eq!(folder.json("status --store merged")["openings"].as_array().unwrap().len(), 2);
}
