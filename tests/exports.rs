//! `export` and `responses`, as a user runs them.

mod common;

use common::{Folder, Run};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::fs;

fn numbers(list: &Value) -> Vec<u64> {
    list.as_array().unwrap().iter().map(|n| n.as_u64().unwrap()).collect()
}

fn exported(folder: &Folder, options: &str) -> Vec<Vec<u64>> {
    let lines = folder.ok(&format!("export --json {options}")).lines();
    lines.iter().map(|line| numbers(&line["position"])).collect()
}

/// With more gaps than that, more than that lie among the first `2 * most + 1` numbers.
fn has_genus_up_to(most: u64, numbers: &[u64]) -> bool {
    (1..=2 * most + 1).filter(|&n| !is_sum(n, numbers)).count() as u64 <= most
}

fn is_sum(n: u64, numbers: &[u64]) -> bool {
    n == 0
        || numbers
            .split_last()
            .is_some_and(|(&last, rest)| (0..=n / last).any(|times| is_sum(n - times * last, rest)))
}

/// Solved with no store and no tablebase, so by other means than what listed them.
fn assert_all_p(positions: &[Vec<u64>], options: &str) {
    let folder = Folder::new();
    folder.write("list", positions.iter().map(|p| format!("{p:?}\n")).collect::<String>());
    let lines = folder.ok(&format!("solve --file list --json {options}")).lines();
    assert_eq!(lines.len(), positions.len());
    lines.iter().for_each(|line| assert_eq!(line["outcome"], "P", "{line}"));
}

#[test]
fn a_cone_exports_exactly_its_p_positions_once_they_are_verified() {
    let folder = Folder::new();
    folder.ok("search --position 12,16,26 --whole-cone --rows 4096 --no-verify");
    let early = folder.ok("export");
    assert!(early.out == "position\tgcd\tkind\n" && early.err.contains("not verified"));
    assert!(exported(&folder, "--gcd 1").is_empty());

    folder.ok("verify");
    folder.ok("solve 6,9 7 8,14 12,14,16 --verify --store sylver-store");
    let expected: &[&[u64]] = &[
        &[4, 6],
        &[8, 10, 12, 14],
        &[8, 12, 18, 22],
        &[8, 12, 26, 30],
        &[12, 14, 16],
        &[12, 14, 16, 18, 20],
        &[12, 16, 20, 22, 26],
    ];
    assert_eq!(exported(&folder, "--within 12,16,26 --gcd 2"), expected);
    assert_eq!(exported(&folder, "--within 12 16 26"), expected);
    assert_eq!(exported(&folder, "--gcd 3"), [[6, 9]]);
    assert!(exported(&folder, "").is_sorted_by(|a, b| a < b));
}

#[test]
fn every_format_holds_the_same_list_and_tables_are_read_back() {
    let folder = Folder::new();
    folder.ok("solve 8,10,22 6,9 7 8,12 --verify --store sylver-store");
    let positions = exported(&folder, "");
    for (format, file) in [("tsv", "l.tsv"), ("csv", "l.CSV"), ("gap", "l.g"), ("latex", "l.tex")] {
        folder.ok(&format!("export --out {file}"));
        let text = fs::read_to_string(folder.path(file)).unwrap();
        assert_eq!(folder.ok(&format!("export --format {format}")).out, text);
        let read_back: Vec<Vec<u64>> = match format {
            "gap" => {
                let list = text.split(":=").nth(1).unwrap().trim_end().strip_suffix(';').unwrap();
                serde_json::from_str(list).unwrap()
            }
            "latex" => {
                let sets = text.split(r"$\{").skip(1).map(|row| row.split(r"\}$").next().unwrap());
                let list = |set: &str| format!("[{}]", set.replace(r"\allowbreak", ""));
                sets.map(|set| serde_json::from_str(&list(set)).unwrap()).collect()
            }
            _ => {
                let lines = folder.ok(&format!("solve --file {file} --json")).lines();
                assert!(
                    lines.iter().all(|line| line["outcome"] == "P" && line["verified"] == true)
                );
                lines.iter().map(|line| numbers(&line["position"])).collect()
            }
        };
        assert_eq!(read_back, positions, "{format}");
    }
    for options in ["--gcd 0", "--within 1", "--json --format csv", "--store nowhere", "--out a/b"]
    {
        assert_eq!(folder.run(&format!("export {options}")).code, 2, "{options}");
    }
}

#[test]
fn finite_positions_are_listed_once_from_blocks_and_journals() {
    let folder = Folder::new();
    folder.ok("search --position 8,10 --whole-cone --rows 256 --store a");
    folder.ok("solve 9,10,12 8,12,1001,1003 --engine finite --verify --store a");
    folder.ok("solve 9,10,12,17 7,15,17 --engine finite --verify --store b");
    folder.ok("import b --store a");
    let all = exported(&folder, "--gcd 1 --store a");
    assert_eq!(BTreeSet::from_iter(&all).len(), all.len());
    for position in [&[2, 3][..], &[9, 10, 12, 17], &[8, 12, 1001, 1003]] {
        assert!(all.iter().any(|listed| listed == position), "{position:?}");
    }
    assert!(exported(&folder, "--gcd 1 --store b").iter().all(|position| all.contains(position)));
    assert_all_p(&all, "--engine finite");

    let within: Vec<&Vec<u64>> = all.iter().filter(|p| is_sum(8, p) && is_sum(13, p)).collect();
    assert!(within.len() > 3);
    assert_eq!(Vec::from_iter(&exported(&folder, "--gcd 1 --within 8,13 --store a")), within);

    for most in [1, 8, 11, 14, 18, 23] {
        let small = BTreeSet::from_iter(all.iter().filter(|p| has_genus_up_to(most, p)));
        let listed = exported(&folder, &format!("--gcd 1 --max-genus {most} --store a"));
        assert_eq!(BTreeSet::from_iter(&listed), small, "{most}");
    }

    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let unheard = Run::of(folder.command("export --gcd 1 --store a").stdout(writer));
    assert_eq!((unheard.code, &*unheard.err), (0, ""));
}

#[test]
fn stores_built_apart_and_merged_export_the_union() {
    let folder = Folder::new();
    for store in ["a", "a2"] {
        folder.ok(&format!("search --position 10,14 --whole-cone --store {store}"));
    }
    folder.ok("search --position 8,18 --whole-cone --rows 2048 --store b");
    folder.ok("solve 12,15,18 --verify --store b");
    let lists = |options: &str| {
        ["a", "b"].map(|store| {
            BTreeSet::from_iter(exported(&folder, &format!("{options} --store {store}")))
        })
    };
    let before = ["", "--gcd 1"].map(lists);
    folder.ok("import b --store a");
    folder.ok("import a2 --store b");
    for ([a, b], options) in before.into_iter().zip(["", "--gcd 1"]) {
        assert!(!a.is_subset(&b) && !b.is_subset(&a));
        assert_eq!(lists(options), [&a | &b, &a | &b]);
    }
    assert_eq!(folder.ok("export --store a").out, folder.ok("export --store b").out);
    folder.ok("verify --store a");
}

#[test]
fn every_move_has_one_answer_and_it_wins() {
    for position in [
        &[2, 3][..],
        &[4, 5, 11],
        &[9, 10, 12, 17],
        &[5, 9, 31],
        &[8, 10, 22],
        &[8, 10, 12, 14],
        &[8, 12],
        &[8, 12, 26, 30],
        &[8, 12, 13, 15],
        &[8, 14],
        &[12, 15, 18],
        &[7],
    ] {
        let text = format!("{position:?}").replace(' ', "");
        let line = Folder::new().json(&format!("responses {text} --verify"));
        assert_eq!([&line["complete"], &line["verified"]], [true, true], "{line}");
        let (responses, families) =
            (line["responses"].as_array().unwrap(), line["families"].as_array().unwrap());
        let mut reached = vec![];
        for x in (2..120).filter(|&x| !is_sum(x, position)) {
            let listed = responses.iter().filter(|response| response["move"] == x);
            let by_family = families.iter().filter_map(|family| {
                let (first, step) = (family["first"].as_u64()?, family["step"].as_u64()?);
                (x.checked_sub(first)? % step == 0)
                    .then(|| x.checked_add_signed(family["offset"].as_i64()?))?
            });
            let answers = listed.map(|response| response["answer"].as_u64().unwrap());
            match answers.chain(by_family).collect::<Vec<_>>()[..] {
                [answer] => {
                    assert!(answer > 1 && !is_sum(answer, &[position, &[x]].concat()));
                    reached.push([position, &[x, answer]].concat());
                }
                [] => assert!(families[0]["rule"].as_str().unwrap().contains("Hutchings")),
                _ => panic!("{text} has several answers to {x}"),
            }
        }
        assert!(responses.iter().all(|r| !is_sum(r["move"].as_u64().unwrap(), position)));
        assert_all_p(&reached, "");
    }
}

#[test]
fn responses_say_what_is_only_found_and_refuse_other_positions() {
    let folder = Folder::new();
    let out = folder.ok("responses 8 10 22").out;
    assert!(out.contains("period 8 (found, not verified)") && out.contains("+ 8k"), "{out}");
    assert!(!out.contains("(verified)"));
    let won = folder.run("responses 12");
    assert!(won.code == 2 && won.err.contains("{12} is N") && won.err.contains("{8,12}"));
    let open = folder.run("responses 16 --time 0.2s --json");
    assert_eq!((open.code, &open.lines()[0]["outcome"]), (3, &json!("unknown")));
}
