//! `search --cite`, and the summary of what a run has gained.

mod common;

use common::Folder;
use serde_json::{Value, json};

fn reply(status: &Value, number: u32) -> &Value {
    let replies = status["openings"][0]["replies"].as_array().unwrap();
    replies.iter().find(|it| it["reply"] == number).unwrap()
}

fn citing() -> Folder {
    let folder = Folder::new();
    folder.write("t.csv", "opening,reply,answer\n16,20,34\n16,26,88\n16,28,unknown\n");
    folder.ok("search --opening 16 --max-reply 26 --cite t.csv");
    folder
}

#[test]
fn cited_replies_are_left_alone_and_shown_as_cited_everywhere() {
    let folder = citing();
    let status = folder.json("search --opening 16 --max-reply 26 --resume");
    let cited = json!({"reply": 26, "status": "cited", "answer": 88, "verified": false, "cited_from": "t.csv"});
    assert_eq!(*reply(&status, 26), cited);
    assert_eq!(status["openings"][0]["least_open_reply"], 28);
    assert_eq!(status["openings"][0]["least_unproved_reply"], 20);
    assert!(folder.ok("status").out.contains("was 2, now 28, going by citations"));
    assert!(folder.ok("report --out -").out.contains(">least open reply 28, going by citations"));
    assert!(status["shapes"].as_u64() < Some(1_000_000), "the cone of {{16,26,88}} is not built");
    assert!(folder.ok("status").out.contains("cited from t.csv (not checked here): 20→34, 26→88"));
    assert!(folder.ok("status --tsv").out.contains("16\t26\tcited\t88\tfalse\t\t\tt.csv"));
    let table = folder.ok("table replies").out;
    assert!(
        table.contains("26     cited: 88 §") && table.contains("§ Cited from t.csv"),
        "{table}"
    );
    assert!(folder.ok("table replies --grid").out.contains("88§"));
    assert!(folder.ok("report --out -").out.contains("t.csv has {16,26} as N by 88 (cited"));

    folder.write("moves", "26\nquit\n");
    let mut play = folder.command("play 16 --json --time 10m");
    let game =
        common::Run::of(play.stdin(std::fs::File::open(folder.path("moves")).unwrap())).lines();
    assert!(game[1]["move"] == 88 && game[1]["verdict"] == "cited", "{game:?}");
}

#[test]
fn a_citation_is_no_result_and_no_ground() {
    let folder = citing();
    for position in ["16,26", "16,26,88", "26,88"] {
        assert_eq!(folder.run(&format!("solve {position} --time 1ns")).code, 3, "{position}");
    }
    assert!(!folder.ok("export").out.contains("88"));
    for format in ["tsv", "text", "markdown"] {
        folder.write(
            "own",
            folder.ok(&format!("table replies --max-reply 26 --format {format}")).out,
        );
        let run = folder.ok("prove --file own --out p");
        assert!(
            run.err.contains("left out as unknown: 2 rows") && !run.out.contains("88"),
            "{}",
            run.err
        );
    }
    let status = folder.json("search --opening 16 --max-reply 20 --resume --forget-citations");
    assert!(reply(&status, 20)["verified"] == true && status["citations"] == 0);
}

#[test]
fn a_contradicted_citation_is_told_of_and_its_reply_is_searched() {
    let folder = Folder::new();
    folder.write("t", "{10,16} N 5\n{16,20} N 18\n{4,6} N\n");
    let run = folder.ok("search --opening 16 --max-reply 20 --cite t --quiet");
    assert!(
        run.err.contains("CONTRADICTED: t has {10,16} as N by 5, but the engine finds {5,16} N")
    );
    assert!(run.err.contains("t has {4,6} as N, but the engine finds it P"), "{}", run.err);
    assert_eq!(reply(&folder.json("status"), 10)["status"], "answered");

    let run = folder.ok("solve 16,18,20 --store sylver-store --quiet");
    assert!(
        run.err.contains("t has {16,20} as N by 18, but the engine finds {16,18,20} N"),
        "{}",
        run.err
    );
    assert_eq!(reply(&folder.json("status"), 20)["status"], "open");
    assert!(folder.ok("status").out.starts_with("A CITED RESULT IS CONTRADICTED"));
    assert!(folder.ok("report --out -").out.contains("CONTRADICTED"));
    assert_eq!(
        reply(&folder.json("search --opening 16 --max-reply 20 --resume"), 20)["answer"],
        34
    );
}

#[test]
fn p_positions_are_cited_and_conditional_or_bad_rows_are_not() {
    let folder = Folder::new();
    folder.write("t", "position\toutcome\twinning_moves\tassumes\n{16,20,34}\tP\t\t\n{16,18}\tN\t21\t{12,15,21}\n");
    folder.write("job.toml", "opening = 16\nmax-reply = 20\ncite = [\"t\"]\n");
    let run = folder.ok("search --job job.toml --json");
    assert!(run.err.contains("not cited, as conditional: 1 row"), "{}", run.err);
    let status = &run.lines()[0];
    assert!(reply(status, 20)["status"] == "cited" && reply(status, 18)["status"] == "answered");

    for (table, cause) in [
        ("{16,20} N 36", "line 1: 36 is no legal move"),
        ("{16,20}", "claims nothing"),
        ("x", "line 1"),
    ] {
        folder.write("bad", table);
        let run = folder.run("search --opening 16 --cite bad --store other");
        assert!(run.code == 2 && run.err.contains(cause), "{}", run.err);
        assert!(!folder.path("other").exists());
    }
}

#[test]
fn the_summary_names_the_gains_first_and_outlasts_a_run_that_gains_nothing() {
    let folder = Folder::new();
    folder.write("t", "{10,16} N 9\n");
    // Each of these two replies has just one answer, so the threads cannot find another first.
    let log = folder.ok("search --opening 16 --max-reply 10 --cite t").err;
    assert!(!log.contains(" 2 is answered") && !log.contains(" 4 is answered"), "{log}");
    let table = folder.ok("table replies --format csv").out;
    assert!(table.contains(",N,3,") && table.contains(",N,6,"), "{table}");
    let run = folder.ok("search --opening 16 --max-reply 20 --resume --json");
    assert!(run.err.contains("20 is answered by 34"), "{}", run.err);
    let new_results = run.lines()[0]["this_run"]["new_results"].as_array().unwrap().clone();
    assert!(
        new_results.contains(&json!({"opening": 16, "reply": 20, "answer": 34, "cited": false}))
    );

    let idle = folder.ok("search --opening 16 --max-reply 20 --resume").out;
    assert!(idle.starts_with("this run gained 0 answers"), "{idle}");
    let status = folder.ok("status").out;
    let head = Vec::from_iter(status.lines().take(3));
    assert!(
        head[0].starts_with("last ") && head[1].contains("beyond the cited tables"),
        "{status}"
    );
    assert!(head[2].contains(", now 22") && head[2].ends_with("20→34"), "{status}");
    let runs = folder.ok("status --runs").out;
    assert!(
        runs.lines().count() == 3 && runs.lines().nth(1).unwrap().contains("16: 20→34"),
        "{runs}"
    );
    assert_eq!(folder.ok("status --runs --json").lines()[1]["new_results"], json!(new_results));
}

#[test]
fn the_status_of_many_openings_fits_a_screen_and_has_none_of_the_frontiers_words() {
    let folder = Folder::new();
    let search = folder.ok("search --target 2,3 --time 2s");
    let status = folder.ok("status").out;
    assert!(status.lines().count() <= 24 && !status.contains("answered ("), "{status}");
    let one = folder.json("status --opening 18");
    assert!(one["openings"].as_array().unwrap().len() == 1 && one["openings"][0]["opening"] == 18);

    let mut texts = vec![search.out, search.err, status];
    for line in [
        "status --frontier",
        "solve 16,40 --time 0.3s",
        "explain 12,15,21 --max-answer 200",
        "--help",
    ] {
        let run = folder.run(line);
        texts.extend([run.out, run.err]);
    }
    let commands =
        ["search", "status", "solve", "explain", "check", "prove", "table", "responses", "report"];
    texts.extend(commands.map(|command| folder.ok(&format!("{command} --help")).out));
    let page = folder.ok("report --out -").out;
    texts.push(page[page.find("<body").unwrap()..page.find("<script").unwrap()].into());
    for text in texts {
        for word in text.to_lowercase().split(|c: char| !c.is_alphabetic()) {
            let coined = ["way", "ways", "price", "priced", "allowance", "near", "agenda", "bet"];
            assert!(!coined.contains(&word), "`{word}` in {text}");
        }
    }
}

#[test]
fn rows_that_disown_their_answer_are_not_cited() {
    let folder = Folder::new();
    let rows = "16,18,5,unknown,\n16,20,34,conjectured,yes\n16,22,12,cited,\n16,26,88,,\n";
    folder.write("t.csv", format!("opening,reply,answer,status,conditional\n{rows}"));
    let run = folder.ok("search --opening 16 --max-reply 26 --cite t.csv --json");
    assert!(
        run.err.contains("as conditional: 1 row; not cited, as marked open or cited: 2 rows"),
        "{}",
        run.err
    );
    let states = [18, 20, 22, 26].map(|number| reply(&run.lines()[0], number)["status"].clone());
    assert_eq!(states, ["answered", "answered", "answered", "cited"]);
}

#[test]
fn each_table_keeps_its_own_citations_and_the_summary_goes_by_the_current_ones() {
    let folder = Folder::new();
    folder.ok("search --opening 16 --max-reply 20 --no-verify");
    assert!(folder.ok("status --runs").out.contains("16: 20→34*"));
    folder.write("u", "{16,20} N 34\n{16,26} N 88\n");
    for second in ["{16,26} N\n", "{16,28} N 50\n"] {
        folder.write("v", second);
        let cites = if second.contains("50") { "--cite v" } else { "--cite u --cite v" };
        let status = folder.json(&format!("search --opening 16 --max-reply 26 --resume {cites}"));
        assert!(reply(&status, 26)["answer"] == 88 && reply(&status, 26)["cited_from"] == "u");
    }
    assert!(!folder.ok("status --runs").out.contains("20→34"));
}
