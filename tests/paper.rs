//! Tables and strategies that are ready to print.

mod common;

use common::Folder;
use serde_json::{Value, json};
use sylver::Position;

fn cells(line: &str) -> Vec<&str> {
    line.split("  ").map(str::trim).filter(|cell| !cell.is_empty()).collect()
}

#[test]
fn a_grid_of_replies_has_the_openings_side_by_side() {
    let folder = Folder::new();
    folder.ok("search --target 2,3 --max-opening 27 --max-reply 12");
    let table = folder.ok("table replies --max-reply 60 --grid").out;
    let rows = Vec::from_iter(table.lines().map(cells));
    assert_eq!(rows[0], ["reply", "16", "18", "24", "27"]);
    assert_eq!(rows[1], ["2", "3", "3", "3"]);
    assert_eq!(rows[40], ["60", "?", "?", "?", "?"]);
    assert!(table.contains("? Unknown."));
    assert_eq!(folder.ok("table replies --opening 16 --max-reply 4 --json").lines().len(), 2);

    let fragment = folder.ok("table replies --max-reply 60 --grid --fragment").out;
    assert_eq!(fragment.matches(r"\begin{tabular}").count(), 2, "it is folded to fit a page");
    assert!(
        fragment.is_ascii() && !fragment.contains("document") && !fragment.contains("longtable")
    );
    assert!(
        folder.ok("table replies --max-reply 60 --grid --format csv").out.contains("? Unknown.")
    );
    for line in ["table replies --grid --json", "table replies --fragment --format csv"] {
        assert_eq!(folder.run(line).code, 2, "{line}");
    }
}

#[test]
fn the_grid_of_pairs_has_the_winning_moves() {
    let table = Folder::new().ok("table pairs --max 7 --grid --format csv").out;
    let rows = Vec::from_iter(table.lines());
    assert_eq!(rows[..3], ["n,2,3,4,5,6", "3,P,,,,", "4,,2,,,"]);
    assert_eq!(rows[4..6], ["6,,,P,19,", "7,3,2,13,8,16"]);
}

#[test]
fn a_family_has_a_row_for_each_legal_move_and_is_read_back() {
    let folder = Folder::new();
    let rows = folder.ok("table family 4,5,x --max 20 --json").lines();
    let found =
        Vec::from_iter(rows.iter().map(|it| json!([it["x"], it["outcome"], it["winning_moves"]])));
    assert_eq!(
        json!(found),
        json!([[2, "N", [3]], [3, "N", [2]], [6, "N", [7]], [7, "N", [6]], [11, "P", []]])
    );
    for spelling in ["{4,5,n}", "4 5 x", "x,5,4"] {
        assert_eq!(folder.ok(&format!("table family {spelling} --max 20 --json")).lines(), rows);
    }
    for format in ["text", "csv", "markdown"] {
        folder
            .write("t", folder.ok(&format!("table family 8,10,x --max 13 --format {format}")).out);
        folder.ok("check t");
    }
    for family in ["4,5", "4,x,x", "1,x", "4,five,x"] {
        assert_eq!(folder.run(&format!("table family {family} --max 9")).code, 2, "{family}");
    }
}

fn position(numbers: &Value) -> Position {
    serde_json::from_value(numbers.clone()).unwrap()
}

#[test]
fn a_whole_strategy_is_short_and_each_answer_leads_to_a_later_position() {
    let folder = Folder::new();
    for (root, most) in
        [("4,5,11", 3), ("8,14", 140), ("12,15,18", 20), ("8,10,22", 70), ("8,12", 1), ("7", 1)]
    {
        let strategy = folder.json(&format!("responses {root} --recursive --verify"));
        let all = strategy["p_positions"].as_array().unwrap();
        assert!(strategy["verified"] == true && all.len() <= most, "{root}: {}", all.len());
        let mut is_used = vec![false; all.len()];
        for (place, entry) in all.iter().enumerate() {
            for response in entry["responses"].as_array().unwrap() {
                let Some(number) = response["leads_to"].as_u64().map(|it| it as usize) else {
                    continue;
                };
                let mut numbers = entry["position"].as_array().unwrap().clone();
                numbers.extend([response["move"].clone(), response["answer"].clone()]);
                assert_eq!(position(&json!(numbers)), position(&all[number - 1]["position"]));
                assert!(number > place + 1 && all[number - 1]["number"] == number);
                is_used[number - 1] = true;
            }
        }
        assert!(is_used[1..].iter().all(|&it| it), "{root}");
    }
    let text = folder.ok("responses 4,5,11 --recursive").out;
    assert!(text.starts_with("{4,5,11} is P (found, not verified), by 3 P-positions"), "{text}");
    assert!(text.contains("1. {4,5,11}\n    2→3 (3), 3→2 (3), 6→7 (2), 7→6 (2)\n"), "{text}");
    assert!(
        folder
            .ok("responses 4,5,11 --recursive --format tsv")
            .out
            .contains("1\t{4,5,11}\t6\t7\t2\tfalse")
    );
    assert!(folder.ok("responses 4,5,11 --recursive --fragment").out.contains(r"6$\to$7 (2)"));
}

#[test]
fn a_strategy_that_cannot_be_printed_is_refused() {
    let folder = Folder::new();
    let run = folder.run("responses 8,12,400001,400003 --recursive --out s.txt");
    assert!(
        run.code == 3 && run.err.contains("has 1 P-position with 400,002 moves"),
        "{}",
        run.err
    );
    assert!(!folder.path("s.txt").exists());
    assert_eq!(folder.run("responses 5,7 --recursive").code, 2);
    assert_eq!(folder.run("responses 12,15,21 --recursive").code, 3);
    assert_eq!(folder.run("responses 4,6 --format csv").code, 2);
}

#[test]
fn a_mate_is_found_however_large_it_is() {
    let answer = Folder::new().json("solve 8,12,1999999998 --verify");
    assert!(answer["winning_moves"] == json!([1999999994]) && answer["verified"] == true);
}
