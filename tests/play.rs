//! `sylver play`, through pipes.

mod common;

use common::{Folder, Run};
use serde_json::{Value, json};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

fn play(arguments: &str, typed: impl AsRef<[u8]>) -> Run {
    let folder = Folder::new();
    folder.write("typed", typed);
    let typed = File::open(folder.path("typed")).unwrap();
    let run = Run::of(folder.command(&format!("play {arguments}")).stdin(typed));
    assert!(!folder.path("sylver-store").exists());
    run
}

/// The time is generous, so that a busy machine does not make the engine guess.
fn events(arguments: &str, typed: &str) -> Vec<Value> {
    let run = play(&format!("{arguments} --json --time 10m"), typed);
    assert_eq!(run.code, 0, "{}", run.err);
    run.lines()
}

#[test]
fn the_engine_wins_a_won_game_and_undo_takes_it_back() {
    let events = events("4,5 --engine-first", "7\n2\n9\nundo\nundo\nundo\nquit\nhint\n");
    let kinds = Vec::from_iter(events.iter().map(|event| event["event"].as_str().unwrap()));
    let expected = "move turn move turn move end error turn turn error";
    assert_eq!(kinds.join(" "), expected);
    assert_eq!((&events[0]["move"], &events[0]["verdict"]), (&json!(11), &json!("wins")));
    assert_eq!(events[1]["moves"], json!([2, 3, 6, 7]));
    assert_eq!(events[5]["winner"], "engine");
    assert_eq!((&events[7], &events[8]), (&events[3], &events[1]));
}

#[test]
fn a_hint_wins() {
    let events = events("2,7", "hint\n3\n");
    assert_eq!((&events[1]["move"], &events[1]["verdict"]), (&json!(3), &json!("wins")));
    assert_eq!(events[2], json!({"event": "end", "winner": "you", "can_undo": true}));
}

#[test]
fn plays_infinite_positions() {
    for (arguments, verdict) in [("", "wins"), ("12", "wins"), ("8,10,22", "loses"), ("5", "loses")]
    {
        let events = events(&format!("{arguments} --engine-first"), "");
        assert_eq!(events[0]["verdict"], verdict, "{arguments}");
    }
    assert_eq!(events("2,3", "")[0]["winner"], "engine");
}

#[test]
fn says_when_it_is_guessing() {
    for (position, reason) in [("16", "could not be decided"), ("1001,1003", "is N, but")] {
        let out = play(&format!("{position} --engine-first --time 0.05"), "").out;
        assert!(out.contains("It is guessing") && out.contains(reason), "{out}");
    }
}

#[test]
fn shows_the_legal_moves_and_explains_the_others() {
    let typed =
        b"\xef\xbb\xbfMOVES\r\n20\n8\n2000000000\n1\n-3\n2.5\n3 5\nhnit\n\xff\n9999999999\n\n";
    let Run { code, out, .. } = play("6,8", typed);
    assert_eq!(code, 0);
    assert_eq!(out.matches("any number above 1 that 2 does not divide, or 2, 4, 10.").count(), 2);
    for line in [
        "20 cannot be named: 20 = 2×6 + 8.",
        "8 has been named already.",
        "2000000000 = 250000000×8.",
        "`1` cannot be named",
        "`-3` cannot be named",
        "`2.5` is not a whole number",
        "name one number",
        "`hnit` is not a whole number, nor hint",
        "above the limit",
    ] {
        assert!(out.contains(line), "{line}: {out}");
    }
    assert!(!out.contains("The engine names"), "{out}");
    assert!(play("101,103", "").out.contains(", … (5,099 in all)."));
}

#[test]
fn bad_starts_and_endless_lines_are_errors() {
    let long = "7".repeat(5000);
    for (arguments, typed, cause) in [
        ("5,x", "", "`x`"),
        ("5,7 6,7", "", "one position"),
        ("1000003,1000033", "", "262,144"),
        ("5,7", &long, "longer than"),
    ] {
        let run = play(arguments, typed);
        assert!(run.code == 2 && run.err.contains(cause), "{arguments}: {}", run.err);
    }
}

#[test]
fn a_signal_ends_the_wait_for_a_move() {
    let folder = Folder::new();
    let mut command = folder.command("play 5,7 --json");
    let mut game = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let _open_input = game.stdin.take();
    BufReader::new(game.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    let process = rustix::process::Pid::from_child(&game);
    rustix::process::kill_process(process, rustix::process::Signal::INT).unwrap();
    assert_eq!(game.wait().unwrap().code(), Some(0));
}
