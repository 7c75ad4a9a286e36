//! `nim-value`, `census` and the companion games, through the command line.

use serde_json::{Value, json};
use std::process::Command;

/// The exit code, standard output and standard error of a command line without quotes.
fn sylver(line: &str) -> (i32, String, String) {
    sylver_with_file(line, "")
}

/// The command runs in a directory of its own, where `input.txt` holds `text`.
fn sylver_with_file(line: &str, text: &str) -> (i32, String, String) {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("input.txt"), text).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_sylver"));
    let output = command.args(line.split(' ')).current_dir(&directory).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

fn json_of(line: &str) -> Value {
    let (code, output, errors) = sylver(&format!("{line} --json"));
    assert_eq!(code, 0, "{line}: {errors}");
    serde_json::from_str(&output).unwrap()
}

fn rows(table: &str) -> impl Iterator<Item = Vec<&str>> {
    table.lines().skip(1).map(|line| line.split('\t').collect())
}

#[test]
fn nim_values_match_the_published_ones() {
    for row in rows(include_str!("../data/published/nim_values.tsv")) {
        assert_eq!(json_of(&format!("nim-value {}", row[0]))["nim_value"].to_string(), row[1]);
    }
}

#[test]
fn a_sum_is_won_by_a_move_to_zero() {
    let sum = json_of("nim-value 3,7 8,12 3,8");
    assert_eq!(sum["nim_value"], 4 ^ 6);
    assert_eq!(sum["winning_move"]["component"], 1 + 2);
    let after = format!("nim-value 3,7 8,12 3,8,{}", sum["winning_move"]["move"]);
    assert_eq!(json_of(&after)["nim_value"], 0);
}

#[test]
fn a_position_that_the_solver_proves_p_has_value_zero() {
    // By Prime, Short at gcd 2 and 3, Pairing and Periodicity; the last is too large to play out.
    for position in ["7", "4,6", "6,9", "8,12", "8,10,22", "8,12,4097,4099"] {
        assert_eq!(json_of(&format!("nim-value {position}"))["nim_value"], 0, "{position}");
    }
    assert_eq!(json_of("nim-value 8,10,22 3,7")["winning_move"]["component"], 2);
}

#[test]
fn the_value_is_zero_exactly_for_p_positions() {
    let triples = (4..8).flat_map(|a| (9..20).map(move |b| format!("{a},{b},{}", b + 2 + b % 2)));
    let finite = triples.map(|triple| format!("{triple},23"));
    let positions = Vec::from_iter(finite).join(" ");
    let (_, outcomes, _) = sylver(&format!("solve {positions} --json"));
    let values = json_of(&format!("nim-value {positions}"));
    let is_zero = values["components"].as_array().unwrap().iter().map(|c| c["nim_value"] == 0);
    let is_p = Vec::from_iter(outcomes.lines().map(|line| line.contains(r#""outcome":"P""#)));
    assert_eq!(Vec::from_iter(is_zero), is_p);
    assert!(is_p.contains(&true) && is_p.contains(&false));
}

#[test]
fn a_nim_value_out_of_reach_is_unknown() {
    for (arguments, reason) in [
        ("6", "its value is not 0"),
        ("16 --time 0.2", "not proved P"),
        ("3,4 6", "infinitely many"),
        ("2,4099", "4095"),
        ("31,37 --time 0.01", "time ran out"),
        ("61,67 --memory 32M", "memory"),
    ] {
        let (code, output, _) = sylver(&format!("nim-value {arguments} --json"));
        assert_eq!(code, 3, "{arguments}");
        assert!(serde_json::from_str::<Value>(&output).unwrap()["nim_value"].is_null());
        assert!(output.contains(reason), "{output}");
    }
}

#[test]
fn the_census_matches_the_published_counts() {
    for (series, arguments, count) in [
        ("semigroups_by_genus", "--genus 22", 23),
        ("semigroups_by_frobenius", "--frobenius 32 --threads 1", 32),
        ("irreducible_(enders)_by_frobenius", "--frobenius 30 --column irreducible", 30),
    ] {
        let published = rows(include_str!("../data/published/census.tsv"));
        let published = published.filter(|row| row[0] == series).take(count);
        let expected: String = published.map(|row| format!("{} {}\n", row[1], row[2])).collect();
        assert_eq!(sylver(&format!("census --format bfile {arguments}")).1, expected);
    }
}

#[test]
fn a_census_that_runs_out_of_time_keeps_its_rows() {
    let (code, output, errors) = sylver("census --genus 64 --time 0.3 --json");
    assert_eq!(code, 3);
    let first: Value = serde_json::from_str(output.lines().next().unwrap()).unwrap();
    assert_eq!((&first["genus"], &first["p_positions"]), (&json!(0), &json!(0)));
    assert!(errors.contains(&format!("genus {} is unknown", output.lines().count())), "{errors}");
}

#[test]
fn nim_answers_each_question() {
    assert_eq!(json_of("games nim --base 3,2,5 16 27")["nim_value"], 7);
    assert_eq!(json_of("games nim 1 2")["winning_moves"], json!([[0, 1], [1, 2]]));
    let tested = json_of("games nim --base 3 --move 2,10");
    assert_eq!((&tested["in_c_ord"], &tested["in_c_max"]), (&json!(false), &json!(true)));
    assert_eq!(json_of("games nim --base 3,2 7 7 --minimal --within-c-max")["count"], 1);

    let moves = "\u{feff}a;b\r\n1;0\r\n2;0\r\n\r\n(0, 1)\r\n0 2 # all of it\r\n";
    let check =
        |base| sylver_with_file(&format!("games nim 2 2 --check input.txt --base {base}"), moves);
    assert!(check(2).1.starts_with("yes"));
    assert_eq!(check(3).1, "no: (1,1) has nim-value 0, but σ is 2\n");
}

#[test]
fn a_matrix_comes_from_an_argument_or_a_file() {
    let expected = json!({
        "value": "1/16", "winner": "Left", "outcome": "L",
        "left_winning_moves": [{"row": 2, "column": 5}], "right_winning_moves": [],
    });
    assert_eq!(json_of("games matrix *LRR*;RLLLL;RL*LL"), expected);
    let board = format!("L{}\r\nR{}\r\n", "R".repeat(9999), "L".repeat(10_000));
    let (_, output, _) = sylver_with_file("games matrix --file input.txt", &board);
    assert!(output.contains("Left's winning moves: row 2, column 10001\n"));
}

#[test]
fn bad_input_is_named() {
    for (line, cause) in [
        ("nim-value 3,x", "`x`"),
        ("nim-value 3 -4", "`-4`"),
        ("census", "--genus"),
        ("census --genus 65", "64"),
        ("census --genus 3 --column symmetric", "bfile"),
        ("games nim --base 1 3", "`1` is not a radix"),
        ("games nim 3 -2", "`-2`"),
        ("games nim --move 0,0", "take something"),
        ("games nim 3 3 --check input.txt", "line 2"),
        ("games nim 99 99 --minimal", "1,024"),
        ("games matrix LXR", "`X`"),
        ("games matrix --file absent.txt", "absent.txt"),
    ] {
        let (code, _, errors) = sylver_with_file(line, "1,0\n1,0,0\n");
        assert_eq!(code, 2, "{line}");
        assert!(errors.contains(cause), "{line}: {errors}");
    }
}
