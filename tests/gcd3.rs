//! The gcd-3 tablebase and bounds, through the commands.

mod common;

use common::{Folder, Run};
use rustix::process::Signal;
use serde_json::{Value, json};

fn bound(no_winner_up_to: u32, verified: bool) -> Value {
    json!({"no_winner_up_to": no_winner_up_to, "verified": verified})
}

#[test]
fn a_whole_cone_gives_its_winners_and_p_positions_and_a_verified_bound() {
    let folder = Folder::new();
    let summary = folder.json("search --position 12,15,21 --whole-cone");
    assert_eq!(summary["positions"][0]["bound"], bound(1000, true));
    assert_eq!((&summary["blocks"], &summary["verified_blocks"]), (&json!(6), &json!(6)));
    assert!(folder.ok("export --gcd 3").out.contains("6,9"));
    folder.ok("verify");
    let deeper = folder
        .json("search --position 12,15,21 --whole-cone --max-answer 1400 --no-verify --resume");
    assert_eq!(deeper["positions"][0]["bound"], bound(1000, true));
    let deeper = folder
        .json("search --position 12,15,21 --whole-cone --max-answer 5000 --no-verify --resume");
    assert_eq!(deeper["positions"][0]["bound"], bound(5000, false));
}

#[test]
fn every_command_gives_the_same_bound_after_a_signal() {
    let folder = Folder::new();
    let search = folder
        .start("search --position 12,15,21 --whole-cone --max-answer 100000000 --quiet --json");
    let reached = |status: &Value| status["positions"][0]["bound"]["no_winner_up_to"].as_u64();
    folder
        .wait_until(|| folder.run("status --json").lines().first().and_then(reached) > Some(2000));
    let summary = Run::after_signal(search, Signal::INT).lines().pop().unwrap();
    let stated = &summary["positions"][0]["bound"];
    assert_eq!(stated["verified"], true);
    assert_eq!(&folder.json("status")["positions"][0]["bound"], stated);
    let figure = reached(&summary).unwrap().to_string();
    let (thousands, rest) = figure.split_at(figure.len() - 3);
    let sentence = format!("no move coprime to 3 up to {thousands},{rest} wins (verified)");
    for command in ["solve", "explain"] {
        let line = format!("{command} 12,15,21 --max-answer 100");
        assert_eq!(&folder.run(&format!("{line} --json")).lines()[0]["bound"], stated, "{command}");
        let run = folder.run(&line);
        assert!(
            run.code == 3 && run.out.contains(&format!(" up to {thousands},{rest} ")),
            "{}",
            run.out
        );
    }
    let explained = folder.run("explain 12,15,21").out;
    assert!(
        explained.contains(&format!("the coprime moves above {thousands},{rest}, unknown")),
        "{explained}"
    );
    assert!(folder.ok("status").out.contains(&sentence));
    folder.ok("report --out page.html");
    assert!(std::fs::read_to_string(folder.path("page.html")).unwrap().contains(&sentence));
}

#[test]
fn a_bound_with_gcd_2_is_verified_and_proved_too() {
    let folder = Folder::new();
    let answer = &folder.run("solve 8,30,34 --max-answer 2000 --verify --json").lines()[0];
    assert_eq!((&answer["outcome"], &answer["bound"]), (&json!("unknown"), &bound(2048, true)));
    assert_eq!(folder.run("prove 8,30,34 --max-answer 2000 --out p").code, 3);
    folder.ok("prove 8,30,34 --max-answer 2000 --bound --out p");
    let verified = folder.ok("verify p").out;
    assert!(
        verified
            .starts_with("No move up to 2,000 that is coprime to 2 wins in {8,30,34} (verified)")
    );
}

#[test]
fn a_bound_travels_in_a_proof_and_in_a_recipe() {
    for recipe in ["", "--recipe"] {
        let folder = Folder::new();
        folder.ok(&format!("prove 12,15,21 --bound --max-answer 600 --out p {recipe}"));
        let verified = folder.json("verify p");
        let proved = &verified["proves"][0];
        assert_eq!((&verified["verified"], &proved["bound"]), (&json!(true), &bound(600, true)));
        assert_eq!((&proved["outcome"], &proved["verified"]), (&json!("unknown"), &json!(false)));
        folder.ok("import p");
        assert_eq!(
            folder.run("solve 12,15,21 --max-answer 2 --json").lines()[0]["bound"],
            bound(600, true)
        );
    }
}

#[test]
fn a_coprime_winner_gives_a_complete_list() {
    let folder = Folder::new();
    for (position, winners) in
        [("9,12,15", json!([6, 7, 8])), ("15,18,21,24,27", json!([4, 5, 17]))]
    {
        let answer = folder.json(&format!("solve {position} --all-moves --verify"));
        assert_eq!(answer["winning_moves"], winners);
        assert!(answer["complete"] == true && answer["verified"] == true, "{answer}");
    }
    // The move 21 leads to a position that is blocked.
    let answer = folder.json("solve 15,24,27 --all-moves --verify");
    assert_eq!(
        (&answer["winning_moves"], &answer["complete"]),
        (&json!([14, 47, 64]), &json!(false))
    );
    assert!(
        answer["reason"].as_str().unwrap().contains("no other coprime move wins, but the move 21")
    );
}

#[test]
fn a_deep_cone_goes_on_within_a_disk_that_holds_a_part_of_it() {
    let folder = Folder::new();
    let line = |last: u32| {
        format!(
            "search --position 15,24,27,36 --whole-cone --max-answer {last} --disk 20M --resume --json"
        )
    };
    folder.ok(&line(10_000));
    let (run, most) = folder.run_watching_disk(&line(25_000));
    let summary = run.lines().pop().unwrap();
    assert_eq!(summary["positions"][0]["bound"], bound(25_000, true), "{}", run.err);
    assert!(most <= 20 << 20, "{most}");
    let time = &summary["core_seconds_by_kind"];
    assert!(time["rebuilding"].as_f64() < time["building"].as_f64(), "{time}");
}

#[test]
fn a_cone_beyond_the_limits_is_refused_before_a_store_is_made() {
    let folder = Folder::new();
    for (position, cause) in [
        ("99,102", "multiplicity 33"),
        ("6,12297", "Frobenius number 4097"),
        ("27,30", "4,096 shapes"),
        ("10,15", "gcd 2 or 3"),
    ] {
        let run = folder.run(&format!("search --position {position} --whole-cone"));
        assert!(run.code == 2 && run.err.contains(cause), "{}", run.err);
    }
    assert!(!folder.path("sylver-store").exists());
}

#[test]
fn the_same_core_has_a_block_for_each_gcd() {
    let folder = Folder::new();
    folder.ok("search --position 8,10,12 --whole-cone");
    folder.ok("search --position 12,15,18 --whole-cone --resume");
    let outcome =
        |position: &str| folder.json(&format!("solve {position} --verify"))["outcome"].clone();
    assert_eq!([outcome("8,10,12"), outcome("12,15,18")], [json!("N"), json!("P")]);
    assert_eq!(folder.json("verify")["blocks"], 12);
}
