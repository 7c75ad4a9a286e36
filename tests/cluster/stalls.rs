//! A run that is held up goes on when it can, and otherwise says why or ends.

use crate::impostor::Impostor;
use crate::protocol::version;
use crate::rig::{Process, Rig, wait_for, worker_entry};
use crate::{CONE, SMALL_CONE};
use rustix::process::Signal;
use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::time::Duration;

const TINY_CONE: &str = "--position 8,10,22 --whole-cone";

/// A new worker, which has collected an order.
fn holder(rig: &Rig, id: u64) -> Impostor {
    let mut impostor = Impostor::connect(rig);
    impostor.id = id;
    wait_for("an order", || impostor.take().unwrap());
    impostor
}

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn workers_that_leave_cleanly_cost_their_task_no_attempt() {
    let rig = Rig::new();
    let search = rig.search("s", TINY_CONE);
    for id in 1..=5 {
        let leaver = holder(&rig, id);
        leaver.greet(version(), true);
        assert_eq!(leaver.consumers(), 0);
    }
    let _worker = rig.worker("last", "");
    let run = search.end();
    let summary = run.lines().pop().unwrap();
    assert!(summary["verified_blocks"] == 8 && !run.err.contains("silent"), "{}", run.err);
    assert_eq!(summary["cluster"]["tasks"]["failed"], 0);
}

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn a_task_that_keeps_killing_its_workers_is_given_up() {
    let rig = Rig::new();
    let search = rig.search("s", TINY_CONE);
    (1..=3).for_each(|id| drop(holder(&rig, id)));
    let summary = search.summary();
    assert_eq!(summary["positions"][0]["outcome"], "unknown");
    let failure = &summary["cluster"]["failures"][0];
    assert!(failure["reason"].as_str().unwrap().contains("died or fell silent"), "{failure}");
}

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn a_run_with_no_progress_says_why() {
    let rig = Rig::new();
    let mut search = rig.search("s", TINY_CONE);
    let _sluggard = Impostor::connect(&rig).serve(|_, _, _| vec![]);
    search.wait_to_say(
        "the worker impostor is still computing, with the task of building segment 0 of {2}",
    );
}

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn a_run_ends_with_an_error_when_an_outage_passes_its_limit() {
    let mut rig = Rig::new();
    let _workers = rig.two_workers();
    let search = rig.search("s", &format!("{} --max-outage 2s", CONE.options));
    rig.wait_for_bytes("s", CONE.tenths(1));
    rig.kill_server();
    let run = search.end();
    assert!(run.code == 2 && run.err.contains("kept for --resume"), "{}", run.err);
    assert!(rig.folder.json("status --store s")["blocks"] != 0);
}

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn a_frozen_coordinator_finds_its_run_taken_over_and_leaves_it_alone() {
    let rig = Rig::new();
    let mut first = rig.search("one", TINY_CONE);
    first.wait_to_say("waiting for a worker");
    first.signal(Signal::STOP);
    let mut second = rig.search("two", &SMALL_CONE.options);
    second.wait_to_say("waiting for a worker");
    first.signal(Signal::CONT);
    let run = first.end();
    assert!(run.code == 2 && run.err.contains("has taken over the run"), "{}", run.err);
    let _workers = rig.two_workers();
    let run = second.end();
    assert!(!run.err.contains("has lost"), "{}", run.err);
    SMALL_CONE.assert_built(&rig, "two", &run.lines().pop().unwrap());
}

/// The port of a proxy on loopback that carries so many bytes a second each way.
fn throttle(server: u16, rate: f64) -> u16 {
    let pump = move |mut from: TcpStream, mut to: TcpStream| {
        let mut buffer = [0; 2048];
        while let Ok(count @ 1..) = from.read(&mut buffer)
            && to.write_all(&buffer[..count]).is_ok()
        {
            std::thread::sleep(Duration::from_secs_f64(count as f64 / rate));
        }
        let _ = to.shutdown(Shutdown::Both);
    };
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let server = TcpStream::connect(("127.0.0.1", server)).unwrap();
            let ends = [&client, &server]
                .map(|end| end.set_nodelay(true).and_then(|()| end.try_clone()).unwrap());
            let [near, far] = ends;
            std::thread::spawn(move || pump(near, far));
            std::thread::spawn(move || pump(server, client));
        }
    });
    port
}

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn a_slow_link_slows_a_run_but_costs_no_lease_and_no_second_fetch() {
    let rig = Rig::new();
    // One order, which needs far more than the link carries in a lease.
    let rate = std::env::var("SYLVER_TEST_RATE").map_or(200e3, |rate| rate.parse().unwrap());
    rig.folder.ok("search --position 16,26,166 --whole-cone --rows 1 --no-verify --store s");
    let line = format!(
        "worker --name far --token-file token --server 127.0.0.1:{}",
        throttle(rig.port(), rate)
    );
    let _worker = Process::start(&mut rig.folder.command(&line), &rig.folder);
    let run = rig.search("s", "--position 16,26 --whole-cone --rows 1 --no-verify").end();
    let cluster = &run.lines().pop().unwrap()["cluster"];
    assert!(run.code == 0 && !run.err.contains("silent"), "{}", run.err);
    let far = worker_entry(cluster, "far");
    assert!(far["tasks"] == 1 && far["fetched_bytes"].as_u64() > Some(600_000), "{cluster}");
    assert_eq!(cluster["fetched_bytes"], cluster["refilled_bytes"]);
}
