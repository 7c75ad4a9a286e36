//! Conditional results, through the commands. None may pass for a proved outcome.

mod common;

use common::{Folder, Run};
use serde_json::{Value, json};
use std::sync::LazyLock;

const CONDITION: &str = "no move coprime to 3 wins in {15,27,39,48} or {15,27,63,66}";

/// A store with the result on the opening 27, and the last line and the log of the search that made it.
static NIGHT: LazyLock<(Folder, Value, String)> = LazyLock::new(|| {
    let folder = Folder::new();
    let run = folder.ok("search --opening 27 --max-reply 15 --max-answer 1000 --json");
    let summary = run.lines().pop().unwrap();
    (folder, summary, run.err)
});

fn after_the_night() -> Folder {
    let folder = Folder::new();
    folder.copy(NIGHT.0.path("sylver-store").to_str().unwrap(), "sylver-store");
    folder
}

fn result_on_27(outcome: &str, winning_moves: &[u32]) -> Value {
    let assumed = |position| json!({"position": position, "no_winner_up_to": 1000});
    let assumes = [assumed([15, 27, 39, 48]), assumed([15, 27, 63, 66])];
    json!({"outcome": outcome, "winning_moves": winning_moves, "verified": true, "assumes": assumes})
}

#[track_caller]
fn assert_unknown(answer: &Value) {
    let fields = [&answer["outcome"], &answer["winning_moves"], &answer["verified"]];
    assert_eq!(fields, [&json!("unknown"), &json!([]), &json!(false)], "{answer}");
}

#[test]
fn a_search_states_the_result_on_27_with_just_two_assumptions() {
    let (_, summary, log) = &*NIGHT;
    let opening = &summary["openings"][0];
    assert_unknown(opening);
    assert_eq!(opening["conditional"], result_on_27("N", &[15]));
    let reply = opening["replies"].as_array().unwrap().last().unwrap();
    assert_eq!(
        (&reply["status"], &reply["conditional"]),
        (&json!("open"), &result_on_27("P", &[]))
    );
    assert!(
        log.contains(&format!("conditional result: the opening 27 is N by 15 if {CONDITION}")),
        "{log}"
    );
    assert!(
        after_the_night()
            .ok("status")
            .out
            .contains(&format!("it is N by 15 if {CONDITION}; that is not proved"))
    );
}

#[test]
fn solve_ends_by_itself_and_still_says_unknown() {
    let run = Folder::new().run("solve 12,15,21 --verify --json");
    let answer = &run.lines()[0];
    assert_unknown(answer);
    let assumes =
        json!([{"position": [12, 15, 21], "no_winner_up_to": answer["bound"]["no_winner_up_to"]}]);
    assert_eq!(
        answer["conditional"],
        json!({"outcome": "P", "winning_moves": [], "verified": true, "assumes": assumes})
    );
    assert_eq!(run.code, 3);
    let run = after_the_night().run("solve 27 15,27 --json");
    run.lines().iter().for_each(assert_unknown);
    assert_eq!((run.code, &run.lines()[0]["conditional"]), (3, &result_on_27("N", &[15])));
    assert_eq!(run.lines()[1]["conditional"], result_on_27("P", &[]));
}

#[test]
fn a_position_that_cases_decide_has_no_conditional_result() {
    let answer = Folder::new().json("solve 12,27");
    assert_eq!((&answer["one_of"], &answer["conditional"]), (&json!([30, 42]), &Value::Null));
}

#[test]
fn explain_gives_the_whole_argument_on_one_screen() {
    let run = after_the_night().run("explain 27");
    assert!(run.code == 3 && run.out.lines().count() <= 24, "{}", run.out);
    for step in [
        "{15,27,39,48} would be P",
        "{15,27,48} would be N by 39",
        "{15,27,63} would be N by 66",
        "{15,27} would be P",
        "No assumption is proved",
    ] {
        assert!(run.out.contains(step), "{}", run.out);
    }
}

#[test]
fn only_the_conditional_export_has_them_and_it_claims_only_implications() {
    let folder = after_the_night();
    for format in ["tsv", "csv", "json", "jsonl", "gap", "latex"] {
        let plain = folder.ok(&format!("export --format {format}")).out.replace(r"\allowbreak", "");
        assert!(plain.contains("12,15,18") && !plain.contains("15,27"), "{plain}");
        let listed = folder.ok(&format!("export --conditional --format {format}")).out;
        assert!(listed.contains("assumes") && !listed.contains("12,15,18"), "{listed}");
        if !["gap", "latex"].contains(&format) {
            folder.write("list", listed);
            let checked = folder.ok("check list --claim P").out;
            assert!(checked.lines().all(|line| line.contains(" is P if no move") || line.contains(" P if no move")), "{checked}");
            assert!(
                checked.contains(&format!("{{15,27}} P if {CONDITION} is confirmed")),
                "{checked}"
            );
        }
    }
}

#[test]
fn a_table_marks_them_and_claims_nothing_of_them_when_it_is_read_back() {
    let folder = after_the_night();
    for format in ["--format text", "--format markdown", "--format tsv", "--format csv", "--json"] {
        let table = folder.ok(&format!("table replies {format}")).out;
        assert!(table.contains(CONDITION) || table.contains("\"assumes\""), "{table}");
        folder.write("table", &table);
        let proved = folder.ok("prove --file table --out table.recipe --recipe");
        assert!(
            proved.err.contains("left out as unknown: 1 row") && !proved.out.contains("{15,27}"),
            "{format}"
        );
    }
    assert!(folder.ok("table replies --format latex").out.contains(r"\ddag{}"));
}

#[test]
fn check_tells_a_plain_claim_from_an_implication() {
    let folder = after_the_night();
    let both = "{15,27,39,48}, {15,27,63,66}";
    for (row, code, words) in [
        ("{15,27}\tP\t\t".to_owned(), 3, "a conditional result agrees with it"),
        ("{15,27}\tN\t\t".to_owned(), 3, "a conditional result disagrees with it"),
        ("{27}\tN\t15\t".to_owned(), 3, "a conditional result agrees with it"),
        (format!("{{27}}\tN\t15\t{both}"), 0, "the implication is verified"),
        ("{27}\tN\t15\t{15,27,39,48}".to_owned(), 3, "not shown to follow"),
        (format!("{{15,27}}\tN\t\t{both}"), 3, "not shown to follow"),
        (format!("{{6,9}}\tP\t\t{both}"), 0, "it needs no assumption"),
        ("{15,27,48,51}\tP\t\t{15,27,48,51}".to_owned(), 3, "only if an assumption is false"),
        ("{27}\tN\t15\t{8,10,22}".to_owned(), 2, "a long position with gcd 3"),
        ("{27}\tN\t15\tprobably".to_owned(), 2, "no list of positions"),
    ] {
        folder.write("claims.tsv", format!("position\toutcome\twinning_moves\tassumes\n{row}\n"));
        let run = folder.run("check claims.tsv");
        assert!(run.code == code && run.out.contains(words), "{row}: {}", run.out);
    }
}

#[test]
fn a_proof_holds_the_implication_and_no_outcome() {
    let folder = after_the_night();
    let refused = folder.run("prove 27 --out 27.proof");
    assert!(
        refused.code == 3
            && refused.out.contains("--conditional")
            && !folder.path("27.proof").exists()
    );
    folder.ok("prove 27 --conditional --out 27.proof");
    let sentence = format!("If {CONDITION}, then {{27}} is N by 15 (verified as an implication)\n");
    assert!(folder.ok("verify 27.proof").out.starts_with(&sentence));
    let proved = &folder.json("verify 27.proof")["proves"][0];
    assert_unknown(proved);
    assert_eq!(
        proved["conditional"]["assumes"],
        json!([{"position": [15, 27, 39, 48]}, {"position": [15, 27, 63, 66]}])
    );
    for (assumes, code) in [("", 1), ("{15,27,39,48}", 1), ("{15,27,39,48}, {15,27,63,66}", 0)] {
        folder.write(
            "claims.tsv",
            format!("position\twinning_moves\tassumes\n{{27}}\t15\t{assumes}\n"),
        );
        assert_eq!(folder.run("verify 27.proof --claims claims.tsv").code, code, "{assumes}");
    }
    let fresh = Folder::new();
    fresh.ok(&format!("import {}", folder.path("27.proof").display()));
    let opening = fresh.json("status")["openings"].as_array().unwrap().last().unwrap().clone();
    assert!(
        opening["opening"] == 27
            && opening["outcome"] == "unknown"
            && opening["conditional"].is_null(),
        "{opening}"
    );
}

#[test]
fn a_recipe_with_bounds_carries_a_conditional_result_to_another_store() {
    let folder = Folder::new();
    folder.write(
        "claims.csv",
        "position,outcome,answer,assumes\n\"{12,21,27}\",N,15,\"{12,15,21}\"\n",
    );
    folder.ok("prove --file claims.csv --max-answer 1250 --recipe --out claims.recipe");
    folder.ok("verify claims.recipe --claims claims.csv");
    folder.ok("import claims.recipe");
    let answer = &folder.run("solve 12,21,27 --verify --json").lines()[0];
    assert_unknown(answer);
    assert_eq!(
        answer["conditional"]["assumes"],
        json!([{"position": [12, 15, 21], "no_winner_up_to": 1250}])
    );
}

#[test]
fn play_and_the_report_say_what_they_assume() {
    let folder = after_the_night();
    folder.write("moves", "hint\nquit\n");
    let mut play = folder.command("play 27 --time 1m");
    let played = Run::of(play.stdin(std::fs::File::open(folder.path("moves")).unwrap()));
    assert!(
        played.out.contains(&format!(
            "Hint: 15, going by an assumption: {{27}} is N by 15 if {CONDITION}"
        )),
        "{}",
        played.out
    );
    folder.ok("compact --results-only");
    let page = folder.ok("report --out -").out;
    assert!(
        page.find("The conjecture") < page.find("Replies answered") && page.contains(CONDITION)
    );
    assert_eq!(page.matches("class=\"wedge\"").count(), 2);
    assert!(!page.contains("class=\"pure\" d=\"\""), "the evicted cells are not drawn");
}

#[test]
fn a_bound_that_is_verified_in_part_hides_no_result() {
    let folder = Folder::new();
    let solve = |options: &str| {
        folder.run(&format!("solve 12,15,21 --store s --json {options}")).lines().remove(0)
    };
    assert!(solve("--verify --max-answer 500")["conditional"].is_null());
    let found = solve("--max-answer 1000");
    assert_eq!(found["bound"], json!({"no_winner_up_to": 1000, "verified": false}));
    assert_eq!(found["conditional"]["verified"], false);
    assert_eq!(solve("--max-answer 1000 --verify")["conditional"]["verified"], true);
}

#[test]
fn the_fixtures_of_format_3_hold() {
    let (folder, fixtures) =
        (Folder::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures"));
    for (name, words) in [
        ("12-15-21-bound", "No move up to 100 that is coprime to 3 wins in {12,15,21}"),
        (
            "12-15-21-conditional",
            "If no move coprime to 3 wins in {12,15,21}, then {12,15,21} is P",
        ),
    ] {
        std::fs::copy(format!("{fixtures}/{name}.proof"), folder.path("p")).unwrap();
        assert!(folder.ok("verify p").out.starts_with(words));
    }
}
