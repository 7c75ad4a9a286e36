//! Secrets, TLS, versions, and servers that cannot be used.

use crate::common::{Folder, Run};
use crate::impostor::Impostor;
use crate::protocol::{Greeting, version};
use crate::rig::{Rig, TOKEN, wait_for};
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
fn a_wrong_token_or_an_unreachable_server_is_named() {
    let Some(mut rig) = Rig::new() else { return };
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
fn a_server_without_jetstream_is_named() {
    let Some(rig) = Rig::with_settings("") else { return };
    assert_refused(&rig.start(SMALL_SEARCH).end(), "start it with --jetstream");
}

#[test]
fn a_worker_of_another_version_is_refused() {
    let Some(rig) = Rig::new() else { return };
    let (mut coordinator, impostor) =
        (rig.search("s", "--position 8,10,22"), Impostor::connect(&rig));
    let greeting = wait_for("a greeting", || impostor.greet("0.0.1 (protocol 0)".into()));
    let Greeting::Refused(reason) = &greeting else { panic!("{greeting:?}") };
    assert!(reason.contains("0.0.1") && reason.contains(&version()), "{reason}");
    coordinator.wait_to_say("refused the worker impostor");
    drop(coordinator);

    let worker = rig.worker("old", "");
    impostor.answer_a_greeting(&serde_json::to_string(&greeting).unwrap());
    assert_refused(&worker.end(), "run the same release");
}

#[test]
fn a_run_works_over_tls_with_client_certificates() {
    let Some(mut rig) = Rig::without_server() else { return };
    let certify = |name: &str, options: &str| {
        let line = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN={name} \
             -keyout {name}.key -out {name}.pem {options}"
        );
        let mut openssl = Command::new("openssl");
        let made = openssl.args(line.split_whitespace()).current_dir(rig.folder.path(".")).output();
        made.is_ok_and(|made| made.status.success())
    };
    let signed = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE \
                  -addext subjectAltName=IP:127.0.0.1";
    if !(certify("ca", "") && certify("stranger", "") && certify("host", signed)) {
        return eprintln!("skipped, as OpenSSL 3 is missing");
    }
    let settings = "tls { cert_file: host.pem, key_file: host.key, ca_file: ca.pem, verify: true }";
    rig.folder.write("server.conf", format!("jetstream {{}}\n{settings}"));
    rig.start_server();
    let identity = "--tls-cert host.pem --tls-key host.key";
    assert_refused(
        &rig.start(&format!("worker --tls-ca stranger.pem {identity}")).end(),
        "--tls-ca",
    );
    assert_refused(&rig.start("worker --tls-ca ca.pem").end(), "--tls-cert");
    let _worker = rig.start(&format!("worker --threads 1 --tls-ca ca.pem {identity}"));
    let summary = rig.start(&format!("{SMALL_SEARCH} --tls-ca ca.pem {identity}")).summary();
    assert_eq!(summary["positions"][0]["outcome"], "P");
}
