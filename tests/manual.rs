//! The examples of the guide are run, and each command's help is whole.

mod common;

use common::{Folder, Run};
use std::path::Path;
use std::process::Command;

/// Whether `text` is `pattern`, where each … stands for anything.
fn fits(pattern: &str, text: &str) -> bool {
    match pattern.split_once('…') {
        None => pattern == text,
        Some((start, rest)) => text.strip_prefix(start).is_some_and(|text| {
            text.char_indices()
                .map(|(at, _)| at)
                .chain([text.len()])
                .any(|at| fits(rest, &text[at..]))
        }),
    }
}

/// Runs the commands in the `console` blocks of `page`, in order and in one fresh folder, and
/// compares what each prints with the lines under it. There must be `at_least` that many commands.
fn assert_examples_hold(page: &str, at_least: usize) {
    let (folder, binary) = (Folder::new(), Path::new(env!("CARGO_BIN_EXE_sylver")));
    let path = format!("{}:{}", binary.parent().unwrap().display(), std::env::var("PATH").unwrap());
    let blocks = page.split("```console").skip(1);
    let examples = Vec::from_iter(
        blocks.flat_map(|block| block.split_once("\n```").unwrap().0.split("\n$ ").skip(1)),
    );
    assert!(examples.len() >= at_least, "only {} examples", examples.len());
    for example in examples {
        let (line, expected) = example.split_once('\n').unwrap_or((example, ""));
        let run = Run::of(
            Command::new("sh").args(["-c", line]).env("PATH", &path).current_dir(folder.path("")),
        );
        assert!(
            run.code != 2 && fits(expected, run.out.trim_end()),
            "{line}\n{}{}",
            run.out,
            run.err
        );
    }
}

#[test]
fn the_tutorial_shows_what_its_commands_print() {
    assert_examples_hold(include_str!("../docs/tutorial.md"), 9);
}

#[test]
fn the_overnight_guide_shows_what_its_commands_print() {
    assert_examples_hold(include_str!("../docs/overnight.md"), 3);
}

#[test]
fn the_paper_guide_shows_what_its_commands_print() {
    assert_examples_hold(include_str!("../docs/paper.md"), 9);
}

#[test]
fn the_sharing_guide_shows_what_its_commands_print() {
    assert_examples_hold(include_str!("../docs/sharing.md"), 11);
}

#[test]
fn the_refereeing_guide_shows_what_its_commands_print() {
    assert_examples_hold(include_str!("../docs/refereeing.md"), 3);
}

#[test]
fn each_help_has_an_example_and_defines_its_words() {
    let (folder, mut commands, mut count) = (Folder::new(), vec![String::new()], 0);
    while let Some(command) = commands.pop() {
        let help = folder.ok(&format!("{command} --help")).out;
        let (text, words) = help.split_once("\nWords:\n").unwrap();
        let example = text.split_once("Example").map_or("", |it| it.1);
        assert!(example.contains(&format!("sylver{command}")), "{command}");
        for word in ["P-position", "cone", "block", "shape", "genus", "hinge", "tablebase", "store"]
        {
            let meaning = format!("  {}", word.trim_end_matches("-position"));
            assert!(
                !text.contains(&format!(" {word} ")) || words.contains(&meaning),
                "{command}: {word}"
            );
        }
        let listed =
            text.split_once("Commands:\n").map_or("", |it| it.1.split("\n\n").next().unwrap());
        let names = listed
            .lines()
            .filter(|line| !line.starts_with("   "))
            .flat_map(|line| line.split_whitespace().next());
        commands
            .extend(names.filter(|&name| name != "help").map(|name| format!("{command} {name}")));
        count += 1;
    }
    assert!(count > 20, "{count}");
}
