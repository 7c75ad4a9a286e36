//! Secrets, TLS, versions, and servers that cannot be used.

use crate::SMALL_CONE;
use crate::common::{Folder, Run};
use crate::impostor::Impostor;
use crate::protocol::{Greeting, version};
use crate::rig::{Rig, TOKEN, wait_for, worker_entry};
use std::process::Command;

const SMALL_SEARCH: &str = "search --position 8,10,22 --resume --json";

#[track_caller]
fn assert_refused(run: &Run, words: &str) {
    assert!(run.code == 2 && run.err.contains(words), "{}: {}", run.code, run.err);
    assert!(!run.err.contains("sesame"), "{}", run.err);
}

#[test]
fn bad_options_are_named_without_a_server() {
    let folder = Folder::new();
    folder.write("empty", "\n");
    for (options, words) in [
        ("worker", "--server"),
        ("search --position 4,6 --run night", "--server"),
        ("worker --server nats://sesame@127.0.0.1:1", "must not hold a token"),
        ("worker --server http://127.0.0.1:1", "is not an address"),
        ("worker --server nats://127.0.0.1:port", "is not an address"),
        ("worker --server 127.0.0.1:1 --run a.b", "letters, digits"),
        ("worker --server 127.0.0.1:1 --token-file absent", "absent"),
        ("worker --server 127.0.0.1:1 --token-file empty", "must hold the token"),
        ("worker --server 127.0.0.1:1 --credentials empty", "JWT and seed"),
        ("worker --server 127.0.0.1:1 --tls-ca absent", "absent"),
        ("search --position 4,6 --server 127.0.0.1:1 --lease 10ms", "from 1s"),
    ] {
        assert_refused(&folder.run(options), words);
    }
}

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn a_wrong_token_or_an_unreachable_server_is_named() {
    let mut rig = Rig::new();
    rig.folder.write("wrong", "shut-sesame");
    for command in ["worker", SMALL_SEARCH] {
        assert_refused(&rig.start(command).end(), "wants a token");
        assert_refused(
            &rig.start(&format!("{command} --token-file wrong")).end(),
            "refused the token",
        );
    }
    assert!(!Run::of(rig.command("worker --help").env("SYLVER_TOKEN", TOKEN)).out.contains(TOKEN));
    rig.kill_server();
    for process in ["worker", SMALL_SEARCH].map(|command| rig.start(command)) {
        assert_refused(&process.end(), &format!("cannot reach the server {}", rig.url()));
    }
}

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn a_server_that_comes_back_and_refuses_the_token_is_no_outage() {
    let mut rig = Rig::new();
    let (worker, search) = (rig.worker("a", ""), rig.search("s", "--target 2,3"));
    rig.wait_for_status("s", |cluster| cluster["tasks"]["done"] != 0);
    rig.kill_server();
    rig.folder.write("server.conf", "authorization { token: \"another\" }\njetstream {}");
    rig.start_server();
    [worker, search].into_iter().for_each(|it| assert_refused(&it.end(), "refused the token"));
}

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn a_server_without_jetstream_is_named() {
    let rig = Rig::with_settings("");
    assert_refused(&rig.start(SMALL_SEARCH).end(), "start it with --jetstream");
}

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn a_worker_of_another_version_is_refused() {
    let rig = Rig::new();
    let (mut coordinator, impostor) =
        (rig.search("s", "--position 8,10,22"), Impostor::connect(&rig));
    let greeting = wait_for("a greeting", || impostor.greet("0.0.1 (protocol 0)".into(), false));
    let Greeting::Refused(reason) = &greeting else { panic!("{greeting:?}") };
    assert!(reason.contains("0.0.1") && reason.contains(&version()), "{reason}");
    coordinator.wait_to_say("refused the worker impostor");
    drop(coordinator);

    let worker = rig.worker("old", "");
    impostor.answer_a_greeting(&serde_json::to_string(&greeting).unwrap());
    assert_refused(&worker.end(), "run the same release");
}

/// Runs the manual's recipe, for a server with this address.
fn make_certificates(rig: &Rig, name: &str) -> bool {
    let blocks = include_str!("../../docs/cluster.md").split("```sh\n").skip(1);
    let mut blocks = blocks.map(|block| block.split_once("```").unwrap().0);
    let recipe =
        blocks.find(|block| block.contains("openssl req")).unwrap().replace("DNS:head", name);
    let made = Command::new("sh").args(["-ec", &recipe]).current_dir(rig.folder.path(".")).output();
    made.unwrap().status.success()
}

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn a_run_works_over_tls_by_the_manuals_recipe_and_each_mistake_is_named() {
    let mut rig = Rig::without_server();
    if Command::new("openssl").arg("version").output().is_err() {
        return eprintln!("skipped, as OpenSSL is missing");
    }
    let serve = |rig: &mut Rig, name: &str| {
        let files = format!("cert_file: {name}.pem, key_file: {name}.key, ca_file: ca.pem");
        rig.folder.write("server.conf", format!("jetstream {{}}\ntls {{ {files}, verify: true }}"));
        rig.kill_server();
        rig.start_server();
    };
    let identity = "--tls-cert head.pem --tls-key head.key";
    let worker = |rig: &Rig, authority| {
        rig.start(&format!("worker --threads 1 --tls-ca {authority} {identity}"))
    };
    assert!(make_certificates(&rig, "DNS:another"));
    serve(&mut rig, "head");
    assert_refused(&worker(&rig, "ca.pem").end(), "subjectAltName");
    serve(&mut rig, "ca");
    assert_refused(&worker(&rig, "ca.pem").end(), "CA:FALSE");

    std::fs::rename(rig.folder.path("ca.pem"), rig.folder.path("stranger.pem")).unwrap();
    assert!(make_certificates(&rig, "IP:127.0.0.1"));
    serve(&mut rig, "head");
    assert_refused(&worker(&rig, "stranger.pem").end(), "--tls-ca");
    assert_refused(&rig.start("worker --tls-ca ca.pem").end(), "--tls-cert");
    std::fs::copy(rig.folder.path("ca.pem"), rig.folder.path("first.pem")).unwrap();
    let connected = worker(&rig, "first.pem");
    let summary = rig.start(&format!("{SMALL_SEARCH} --tls-ca ca.pem {identity}")).summary();
    assert_eq!(summary["positions"][0]["outcome"], "P");

    // The server comes back with a certificate from another authority, which is no passing outage.
    assert!(make_certificates(&rig, "IP:127.0.0.1"));
    serve(&mut rig, "head");
    assert_refused(&connected.end(), "--tls-ca");
}

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn a_run_keeps_within_a_strict_accounts_limits_and_makes_no_consumer() {
    let limits =
        "max_consumers: 2, max_streams: 2, max_bytes_required: true, max_file: 300M, max_mem: 8M";
    let settings = format!(
        "jetstream {{ limits {{ max_request_batch: 1000 }} }}\nno_auth_user: u\n\
         accounts {{ strict {{ jetstream {{ {limits} }}, users: [{{ user: u, password: p }}] }} }}"
    );
    let rig = Rig::with_settings(&settings);
    let mut workers =
        ["a", "b", "c"].map(|name| rig.start(&format!("worker --threads 1 --name {name}")));
    workers.iter_mut().for_each(|worker| worker.wait_to_say("the run"));
    let run = rig.start(&format!("search {} --store s --json", SMALL_CONE.options)).end();
    assert!(run.err.contains("room for a cache of 256"), "{}", run.err);
    let summary = run.lines().pop().unwrap();
    SMALL_CONE.assert_built(&rig, "s", &summary);
    assert!(
        ["a", "b", "c"].iter().all(|name| worker_entry(&summary["cluster"], name)["tasks"] != 0)
    );
}

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn a_limit_that_a_run_cannot_keep_within_is_named() {
    let rig = Rig::with_settings("jetstream {}\nmax_payload: 64KB");
    assert_refused(&rig.start("worker").end(), "max_payload of 64");
    let account = "jetstream { max_streams: 1 }, users: [{ user: u, password: p }]";
    let settings =
        format!("jetstream {{}}\nno_auth_user: u\naccounts {{ strict {{ {account} }} }}");
    let rig = Rig::with_settings(&settings);
    assert_refused(&rig.start(SMALL_SEARCH).end(), "maximum number of streams");
}

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn a_missing_permission_is_named_by_whoever_lacks_it() {
    let denying = |subject: &str| {
        let user =
            format!("user: u, password: p, permissions: {{ publish: {{ deny: \"{subject}\" }} }}");
        Rig::with_settings(&format!(
            "jetstream {{}}\nno_auth_user: u\nauthorization {{ users: [{{ {user} }}] }}"
        ))
    };
    let rig = denying("$JS.API.>");
    assert_refused(
        &rig.start(SMALL_SEARCH).end(),
        "Permissions Violation for Publish to \"$JS.API",
    );
    let rig = denying("sylver.*.blob.*");
    let _search = rig.start(SMALL_SEARCH);
    assert_refused(&rig.start("worker").end(), "Violation for Publish to \"sylver.default.blob");
}
