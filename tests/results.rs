//! Our own tables in data/. Their small entries are derived afresh, and their recipes cover the rest.

mod common;

use common::{Folder, rows};
use std::collections::BTreeSet;

const REPLIES: &str = include_str!("../data/replies.tsv");
const P_POSITIONS: &str = include_str!("../data/p-positions.tsv");

/// The opening, the reply and the answer of each reply that has one.
fn answered() -> impl Iterator<Item = [u32; 3]> {
    let rows = rows(REPLIES).filter(|row| row[2] == "answered");
    rows.map(|row| [row[0], row[1], row[3]].map(|number| number.parse().unwrap()))
}

#[test]
fn each_reply_is_answered_and_verified_or_open_with_a_reason() {
    for row in rows(REPLIES) {
        let is_settled = row[2] == "answered" && row[4] == "true";
        assert!(is_settled || (row[2] == "open" && !row[5].is_empty()), "{row:?}");
    }
    let openings = BTreeSet::from_iter(answered().map(|[opening, ..]| opening));
    assert!(openings.into_iter().eq([16, 18, 24, 27, 32, 36, 48, 54, 64]));
}

#[test]
fn the_small_answers_are_confirmed() {
    let small = answered().filter(|numbers| {
        let mut numbers = *numbers;
        numbers.sort();
        numbers[0] * numbers[1] <= 200 && numbers[2] <= 64
    });
    let claims = Vec::from_iter(small.map(|[m, n, answer]| format!("{{{m},{n}}}: N [{answer}]")));
    let folder = Folder::new();
    folder.write("claims.txt", claims.join("\n"));
    let verdicts = folder.ok("check claims.txt --json").lines();
    assert!(claims.len() > 60 && verdicts.len() == claims.len(), "{}", claims.len());
    assert!(verdicts.iter().all(|row| row["verdict"] == "confirmed"));
}

#[test]
fn the_list_has_all_that_a_small_survey_finds() {
    let folder = Folder::new();
    folder.ok("search --survey --max-genus 9");
    let found = folder.ok("export --gcd 2 --max-genus 9").out;
    let listed = BTreeSet::from_iter(rows(P_POSITIONS));
    assert!(rows(&found).count() > 10 && rows(&found).all(|row| listed.contains(&row)), "{found}");
}

#[test]
fn the_recipe_for_the_opening_27_proves_its_row_of_the_conditional_table() {
    let table = include_str!("../data/conditional.tsv");
    let own = table.lines().filter(|it| it.starts_with("position\t") || it.starts_with("{27}\t"));
    let folder = Folder::new();
    folder.write("table.tsv", Vec::from_iter(own).join("\n"));
    folder.write("recipe", include_bytes!("../data/opening27.recipe"));
    let said = folder.ok("verify recipe --claims table.tsv").out;
    assert!(said.contains("then {27} is N by 15") && said.contains("which has 1 row"), "{said}");
}
