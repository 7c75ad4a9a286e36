//! The engine against the results in data/published, all of which it derives afresh.

mod common;

use common::{Folder, rows};
use serde_json::{Value, json};

/// Solves the positions in one run, so that they share their work.
fn solve(positions: impl IntoIterator<Item = String>, flags: &str) -> Vec<Value> {
    let folder = Folder::new();
    let positions: Vec<String> = positions.into_iter().collect();
    folder.write("list.txt", positions.join("\n"));
    let answers = folder.ok(&format!("solve --file list.txt --json {flags}")).lines();
    assert!(!answers.is_empty() && answers.len() == positions.len());
    answers
}

fn numbers(list: &str) -> Vec<u64> {
    list.split([',', ' ']).filter(|n| !n.is_empty()).map(|n| n.parse().unwrap()).collect()
}

#[test]
fn outcomes_agree_and_each_published_winning_move_leads_to_p() {
    let mut expected = vec![];
    for row in rows(include_str!("../data/published/outcomes.tsv")) {
        expected.extend(numbers(row[2]).iter().map(|n| (format!("{},{n}", row[0]), "P")));
        expected.push((row[0].to_string(), row[1]));
    }
    let answers = solve(expected.iter().map(|(position, _)| position.clone()), "--verify");
    for ((position, outcome), answer) in expected.iter().zip(answers) {
        assert!(
            answer["outcome"] == *outcome && answer["verified"] == true,
            "{position}: {answer}"
        );
    }
}

#[test]
fn the_small_answers_to_the_opening_16_lead_to_p() {
    let pairs = rows(include_str!("../data/published/opening16.tsv")).map(|row| row[..2].join(","));
    let is_small =
        |pair: &String| matches!(numbers(pair)[..], [reply, answer] if reply + answer < 55);
    for answer in solve(pairs.filter(is_small).map(|pair| format!("16,{pair}")), "") {
        assert_eq!(answer["outcome"], "P", "{answer}");
    }
}

#[test]
#[ignore = "slow; `scripts/test -- --include-ignored` runs it"]
fn all_of_sichermans_gcd_2_positions_are_verified() {
    let table = rows(include_str!("../data/published/sicherman_gcd2.tsv"));
    for answer in solve(table.map(|row| row[0].into()), "--verify") {
        assert!(answer["outcome"] == "P" && answer["verified"] == true, "{answer}");
    }
}

#[test]
fn deep_wins_are_found() {
    let table: Vec<_> = rows(include_str!("../data/published/deep_wins.tsv")).collect();
    for (row, answer) in table.iter().zip(solve(table.iter().map(|r| r[0].into()), "--all-moves")) {
        let moves = answer["winning_moves"].as_array().unwrap().iter().map(|n| n.as_u64().unwrap());
        let odd: Vec<u64> = moves.filter(|n| n % 2 == 1).collect();
        let place = odd.iter().position(|&n| n == numbers(row[1])[0]);
        assert!(place.is_some_and(|place| place == 0 || row[2] != "yes"), "{answer}");
    }
}

#[test]
fn the_deepest_known_win_is_found() {
    let answer = Folder::new().json("solve 6,44,82 --all-moves");
    assert_eq!(
        (&answer["winning_moves"], &answer["complete"]),
        (&json!([4, 5_993_171]), &json!(true))
    );
}
