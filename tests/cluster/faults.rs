//! Processes die, freeze and join in mid-run, and the result is that of an unbroken local run.

use crate::CONE;
use crate::rig::{Rig, worker_entry};
use rustix::process::Signal;

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn a_worker_is_killed() {
    let rig = Rig::new();
    let [victim, _survivor] = rig.two_workers();
    let coordinator = rig.search("s", &CONE.options);
    rig.wait_for_bytes("s", CONE.tenths(3));
    drop(victim);
    let summary = coordinator.summary();
    CONE.assert_built(&rig, "s", &summary);
    assert_eq!(worker_entry(&summary["cluster"], "a")["state"], "lost");
}

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn every_worker_is_killed_and_another_joins_late() {
    let rig = Rig::new();
    let workers = rig.two_workers();
    let mut coordinator = rig.search("s", &CONE.options);
    rig.wait_for_bytes("s", CONE.tenths(3));
    drop(workers);
    coordinator.wait_to_say("waiting for a worker");
    let _late = rig.worker("late", "");
    let summary = coordinator.summary();
    CONE.assert_built(&rig, "s", &summary);
    assert!(worker_entry(&summary["cluster"], "late")["shapes_built"] != 0);
}

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn the_coordinator_is_killed_and_resumed() {
    let rig = Rig::new();
    let _workers = rig.two_workers();
    for tenths in [2, 5] {
        let _killed = rig.search("s", &CONE.options);
        rig.wait_for_bytes("s", CONE.tenths(tenths));
    }
    let summary = rig.search("s", &CONE.options).summary();
    CONE.assert_built(&rig, "s", &summary);
    assert!(summary["cluster"]["tasks"]["done"] != 0 && summary["cluster"]["self_checked"] == 0);
}

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn the_server_is_killed_and_then_loses_its_storage() {
    let mut rig = Rig::new();
    let _workers = rig.two_workers();
    let mut coordinator = rig.search("s", &CONE.options);
    rig.wait_for_bytes("s", CONE.tenths(2));
    rig.kill_server();
    coordinator.wait_to_say("does not answer");
    rig.start_server();
    coordinator.wait_to_say("is back");

    rig.wait_for_bytes("s", CONE.tenths(6));
    rig.kill_server();
    std::fs::remove_dir_all(rig.folder.path("server/nats")).unwrap();
    rig.start_server();
    let summary = coordinator.summary();
    CONE.assert_built(&rig, "s", &summary);
    assert!(summary["cluster"]["refilled_bytes"] != 0);
}

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn a_worker_is_frozen_past_its_lease_and_thawed() {
    let rig = Rig::new();
    let [frozen, other] = rig.two_workers();
    let mut coordinator = rig.search("s", &CONE.options);
    rig.wait_for_bytes("s", CONE.tenths(2));
    frozen.signal(Signal::STOP);
    coordinator.wait_to_say("the worker a is silent");
    rig.wait_for_bytes("s", CONE.tenths(6));
    // The thawed worker's reports are for orders long done, and it must finish the run alone.
    other.signal(Signal::STOP);
    frozen.signal(Signal::CONT);
    let summary = coordinator.summary();
    CONE.assert_built(&rig, "s", &summary);
    assert_eq!(worker_entry(&summary["cluster"], "a")["state"], "present");
}

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn a_finite_search_survives_its_worker_and_the_server() {
    let mut rig = Rig::new();
    let first = rig.worker("first", "");
    let coordinator = rig.search("s", "--position 13,19,53");
    rig.wait_for_bytes("s", 10_000);
    drop(first);
    rig.kill_server();
    rig.start_server();
    let _workers = rig.two_workers();
    let found = &coordinator.summary()["positions"][0];
    assert_eq!(found["outcome"], rig.folder.json("solve 13,19,53")["outcome"]);
    assert_eq!(found["verified"], true);
    rig.folder.ok("verify --store s");
}

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn files_that_are_cut_or_go_away_under_the_workers_cost_only_retries() {
    let rig = Rig::new();
    rig.folder.ok("search --position 13,19,42,53 --store s");
    rig.folder.ok(&format!("search {} --store s --resume --no-verify", CONE.options));
    // The workers get a view of the store of their own, as they do over a network.
    rig.folder.copy("s", "view");
    let _workers = ["a", "b"].map(|name| rig.worker(name, "--store view"));
    let search = rig.search("s", &CONE.options);
    rig.wait_for_status("s", |cluster| cluster["tasks"]["done"] != 0);
    let folders = ["view/packs", "view/tables"].map(|it| std::fs::read_dir(rig.folder.path(it)));
    for (place, file) in folders.into_iter().flatten().flatten().enumerate() {
        let path = file.unwrap().path();
        match place % 2 {
            0 => std::fs::File::options().write(true).open(path).unwrap().set_len(100).unwrap(),
            _ => std::fs::remove_file(path).unwrap(),
        }
    }
    let summary = search.summary();
    assert_eq!([&summary["blocks"], &summary["verified_blocks"]], [&CONE.blocks; 2]);
    let finite = rig.search("s", "--position 13,19,53").summary();
    assert_eq!(finite["positions"][2]["verified"], true, "{finite}");
    rig.folder.ok("verify --store s");
}
