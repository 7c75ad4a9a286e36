//! Runs in which nothing breaks.

use crate::common::bytes_in;
use crate::rig::{Rig, wait_for, worker_entry};
use crate::{CONE, SMALL_CONE};
use rustix::process::Signal;
use serde_json::Value;

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn two_workers_build_a_cone_and_check_each_other() {
    let rig = Rig::new();
    let _workers = rig.two_workers();
    let summary = rig.search("s", &CONE.options).summary();
    CONE.assert_built(&rig, "s", &summary);
    let cluster = &summary["cluster"];
    let (a, b) = (worker_entry(cluster, "a"), worker_entry(cluster, "b"));
    assert!(a["shapes_built"] != 0 && b["shapes_built"] != 0, "{cluster}");
    assert_eq!(
        [&a["shapes_built"], &b["shapes_built"]],
        [&b["shapes_checked"], &a["shapes_checked"]]
    );
    assert!(cluster["fetched_bytes"].as_u64() <= cluster["built_bytes"].as_u64(), "{cluster}");
    assert!(rig.folder.ok("status --store s").out.contains("worker a (1 thread"));
}

/// Each opening's outcome and each reply's state, and whether they are verified.
fn settled(summary: &Value) -> Vec<String> {
    let mut lines = vec![];
    for opening in summary["openings"].as_array().unwrap() {
        lines
            .push(format!("{} {} {}", opening["opening"], opening["outcome"], opening["verified"]));
        for reply in opening["replies"].as_array().unwrap() {
            lines.push(format!("{} {} {}", reply["reply"], reply["status"], reply["verified"]));
        }
    }
    lines
}

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn a_bounded_search_settles_the_same_replies() {
    let rig = Rig::new();
    let (_workers, options) = (rig.two_workers(), "--target 2,3 --max-opening 18 --max-reply 16");
    let summary = rig.search("s", options).summary();
    assert_eq!(settled(&summary), settled(&rig.folder.json(&format!("search {options}"))));
    assert!(settled(&summary).contains(&"15 \"answered\" true".into()));
    assert_eq!(summary["cluster"]["self_checked"], 0);
    rig.folder.ok("verify --store s");
}

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn workers_build_and_check_a_cone_with_gcd_3() {
    let rig = Rig::new();
    let _workers = rig.two_workers();
    let summary =
        rig.search("s", "--position 15,27,39,48 --whole-cone --max-answer 1500").summary();
    let bound = &summary["positions"][0]["bound"];
    assert!(bound["no_winner_up_to"] == 1500 && bound["verified"] == true, "{summary}");
    let (a, b) = (worker_entry(&summary["cluster"], "a"), worker_entry(&summary["cluster"], "b"));
    assert!(a["shapes_built"] != 0 && b["shapes_built"] != 0, "{summary}");
    assert_eq!(summary["cluster"]["self_checked"], 0);
    rig.folder.ok("verify --store s");
}

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn deep_rows_and_long_periods_are_found_and_checked() {
    let rig = Rig::new();
    let _workers = rig.two_workers();
    let periodic =
        &rig.search("periodic", "--position 16,22,24,26,28,30,34").summary()["positions"][0];
    assert!(periodic["outcome"] == "P" && periodic["verified"] == true, "{periodic}");
    let deep = &rig.search("deep", "--position 8,30,34").summary()["positions"][0];
    assert!(deep["winning_moves"][0] == 49337 && deep["verified"] == true, "{deep}");
}

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn a_finite_search_goes_on_from_the_journal_on_other_workers() {
    let rig = Rig::new();
    let local = rig.folder.json("search --position 13,19,53 --store local --threads 1");
    // The position after a losing move, which the search must refute on its way.
    let before = rig.folder.json("search --position 13,19,42,53 --store s --no-verify --threads 1");
    let _workers = rig.two_workers();
    let summary = rig.search("s", "--position 13,19,53").summary();
    let (found, expected) = (&summary["positions"][1], &local["positions"][0]);
    assert_eq!(
        [&found["position"], &found["outcome"]],
        [&expected["position"], &expected["outcome"]]
    );
    assert_eq!(found["verified"], true);
    assert_eq!(summary["verified_finite_p_positions"], summary["finite_p_positions"]);
    let new = ["a", "b"]
        .map(|name| worker_entry(&summary["cluster"], name)["finite_p_positions"].as_u64());
    let new = new[0].unwrap() + new[1].unwrap();
    let [whole, old] = [local, before].map(|run| run["finite_p_positions"].as_u64().unwrap());
    assert!(0 < new && old > whole / 4 && new < whole - old / 2, "{whole} {old} {summary}");
    rig.folder.ok("verify --store s");
}

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn a_store_moves_between_one_machine_and_the_cluster() {
    let rig = Rig::new();
    let mut local =
        rig.folder.command(&format!("search {} --store s --threads 1 --quiet", CONE.options));
    let mut local = local.spawn().unwrap();
    rig.wait_for_bytes("s", CONE.tenths(2));
    local.kill().and_then(|()| local.wait()).unwrap();

    let _workers = rig.two_workers();
    let coordinator = rig.search("s", &CONE.options);
    rig.wait_for_bytes("s", CONE.tenths(6));
    coordinator.signal(Signal::TERM);
    let summary = coordinator.summary();
    assert!(summary["cluster"]["refilled_bytes"] != 0, "{summary}");

    let summary = rig.folder.json(&format!("search {} --store s --resume", CONE.options));
    assert!(summary["cluster"].is_null());
    CONE.assert_built(&rig, "s", &summary);
}

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn two_runs_share_a_server_but_not_a_name() {
    let rig = Rig::new();
    let mut first = rig.search("one", &format!("{} --run one", SMALL_CONE.options));
    first.wait_to_say("waiting for a worker");
    let intruder = rig.search("other", "--position 8,10,22 --run one").end();
    assert!(
        intruder.code == 2 && intruder.err.contains("has a coordinator already"),
        "{}",
        intruder.err
    );

    let second = rig.search("two", "--position 8,10,22 --run two");
    let workers =
        ["one", "two"].map(|run| rig.worker(run, &format!("--run {run} --idle-exit 3s --json")));
    let (first, second) = (first.summary(), second.summary());
    SMALL_CONE.assert_built(&rig, "one", &first);
    assert_eq!(
        [&second["positions"][0]["outcome"], &second["blocks"]],
        [&Value::from("P"), &8.into()]
    );
    assert_eq!(second["positions"][0]["verified"], true);
    for (worker, summary) in workers.into_iter().zip([first, second]) {
        assert_eq!(worker.summary()["tasks"], summary["cluster"]["tasks"]["done"]);
    }
}

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn workers_that_see_the_store_read_from_it() {
    let rig = Rig::new();
    rig.folder.ok(&format!("search {} --store s --no-verify", SMALL_CONE.options));
    let _workers = ["a", "b"].map(|name| rig.worker(name, "--store s"));
    let summary = rig.search("s", &SMALL_CONE.options).summary();
    SMALL_CONE.assert_built(&rig, "s", &summary);
    assert!(summary["cluster"]["fetched_bytes"] != 0 && summary["cluster"]["refilled_bytes"] == 0);
}

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn a_task_too_large_for_every_worker_is_left_for_the_next_run() {
    let rig = Rig::new();
    // The root's block has 2^16 shapes.
    let options = "--position 34,36,38,40,42,44,46,48,50,52,54,56,58,60,62,64,66 --whole-cone";
    let _small = rig.worker("small", "--memory 32M");
    let run = rig.search("s", options).end();
    assert!(run.code == 0 && run.err.contains("--memory"), "{}", run.err);
    assert_eq!(run.lines()[0]["positions"][0]["outcome"], "unknown");

    let _large = rig.worker("large", "");
    let summary = rig.search("s", options).summary();
    assert_eq!([&summary["blocks"], &summary["verified_blocks"]], [785, 785]);
    assert_eq!(summary["cluster"]["tasks"]["failed"], 0);
}

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn a_server_cache_smaller_than_the_cone_is_refilled() {
    let rig = Rig::new();
    let _workers = ["a", "b", "c"].map(|name| rig.worker(name, "--memory 96M"));
    let summary = rig.search("s", &format!("{} --server-cache 1M", CONE.options)).summary();
    CONE.assert_built(&rig, "s", &summary);
}

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn status_shows_the_work_while_the_run_goes_on() {
    let rig = Rig::new();
    let coordinator = rig.search("s", "--position 16,38 --whole-cone");
    let cluster = rig.wait_for_status("s", |cluster| cluster["tasks"]["waiting"] != 0);
    assert!(cluster["running"] == true && cluster["tasks"]["running"] == 0);

    let worker = rig.worker("late", "");
    rig.wait_for_status("s", |cluster| {
        cluster["tasks"]["running"] != 0
            && cluster["workers"][0]["shapes_per_second"].as_f64() > Some(0.0)
    });
    assert!(rig.folder.ok("status --store s").out.contains("shapes/s"));
    worker.signal(Signal::INT);
    assert_eq!(worker.end().code, 0);
    wait_for("the farewell", || coordinator.err().contains("the worker late left").then_some(()));
    coordinator.signal(Signal::USR1);
    assert_eq!(coordinator.summary()["stopped"], "signal");
    assert_eq!(rig.folder.json("status --store s")["cluster"]["running"], false);
}

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn a_worker_that_joins_late_builds_blocks_without_the_journal() {
    let rig = Rig::new();
    rig.folder.ok("search --position 13,19,53 --store s");
    let journal = rig.folder.json("status --store s")["disk_bytes"].as_u64().unwrap();
    let search = rig.search("s", "--position 8,14 --whole-cone");
    let _worker = rig.worker("late", "");
    let summary = search.summary();
    assert!(summary["blocks"] != 0 && summary["blocks"] == summary["verified_blocks"], "{summary}");
    assert!(summary["cluster"]["fetched_bytes"].as_u64().unwrap() < journal / 20, "{summary}");
}

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn a_run_keeps_within_its_disk_budget_while_workers_read_the_store() {
    const BUDGET: u64 = 3 << 20;
    let rig = Rig::new();
    rig.folder.ok("search --opening 4 --store s");
    let _workers = ["a", "b"].map(|name| rig.worker(name, "--store s"));
    let search = rig.search("s", &format!("--target 2,3 --disk {BUDGET}"));
    // A pack takes at least 16K here, so this many do not fit the budget together.
    let has_evicted = || {
        let packs = std::fs::read_dir(rig.folder.path("s/packs")).unwrap().flatten();
        packs.map(|pack| pack.file_name()).max().is_some_and(|last| *last > *"000400.pack")
    };
    wait_for("many packs to have been evicted", || {
        assert!(bytes_in(&rig.folder.path("s")) <= BUDGET);
        has_evicted().then_some(())
    });
    search.signal(Signal::TERM);
    let summary = search.summary();
    assert!(summary["stopped"] == "signal" && summary["cluster"]["tasks"]["failed"] == 0);
    rig.folder.ok("verify --store s");
}
