//! Ordinary mishaps: a lost terminal, a careless `--out`, a deleted lock, and awkward positions.

mod common;

use common::{Folder, Run};
use rustix::process::Signal;
use rustix::pty;
use serde_json::json;
use std::fs::{self, File, Permissions};
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

const ENDLESS: &str = "search --target 2,3 --resume --threads 1 --json";

#[cfg(target_os = "linux")]
fn hidden_files(folder: &Folder) -> Vec<String> {
    let names = fs::read_dir(folder.path("")).unwrap().map(|entry| entry.unwrap().file_name());
    names.map(|name| name.into_string().unwrap()).filter(|name| name.starts_with('.')).collect()
}

fn answered(folder: &Folder) -> u64 {
    let status = folder.run("status --json").lines().pop().unwrap_or_default();
    let replies = status["openings"].as_array().into_iter().flatten();
    let replies = replies.flat_map(|opening| opening["replies"].as_array().unwrap());
    replies.filter(|reply| reply["status"] == "answered").count() as u64
}

#[test]
fn a_search_outlives_its_terminal() {
    // Under `nohup` the search would inherit an ignored SIGHUP. A handler is not inherited.
    signal_hook::flag::register(signal_hook::consts::SIGHUP, Arc::new(AtomicBool::new(false)))
        .unwrap();
    let folder = Folder::new();
    let master = pty::openpt(pty::OpenptFlags::RDWR | pty::OpenptFlags::NOCTTY).unwrap();
    rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC).unwrap();
    pty::grantpt(&master).and_then(|()| pty::unlockpt(&master)).unwrap();
    let name = pty::ptsname(&master, vec![]).unwrap().into_string().unwrap();
    let terminal = File::options().write(true).open(name).unwrap();
    let mut command = folder.command(ENDLESS);
    command.env("TERM", "xterm").stdout(Stdio::piped()).stderr(terminal);
    let child = command.spawn().unwrap();

    let (mut screen, mut master) = (Vec::<u8>::new(), File::from(master));
    while !screen.windows(2).any(|bytes| bytes == b"\x1b[") {
        let mut bytes = [0; 4096];
        let count = master.read(&mut bytes).unwrap();
        screen.extend(&bytes[..count]);
    }
    drop(master);
    // Each answer is announced between the bars.
    let before = answered(&folder);
    folder.wait_until(|| answered(&folder) > before + 2);
    let run = Run::after_signal(child, Signal::HUP);
    assert_eq!((run.code, &run.lines()[0]["stopped"]), (0, &json!("signal")));
}

#[test]
fn a_search_goes_on_where_standard_error_fails_and_sighup_is_ignored() {
    let folder = Folder::new();
    let script = format!("trap '' HUP; exec \"$0\" {ENDLESS} --time 2s 2>/dev/full");
    let mut shell = Command::new("sh");
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_sylver")]).current_dir(folder.path(""));
    let child = shell.stdout(Stdio::piped()).spawn().unwrap();
    folder.wait_until(|| folder.path("sylver-store/manifest").exists());
    let run = Run::after_signal(child, Signal::HUP);
    assert_eq!((run.code, &run.lines()[0]["stopped"]), (0, &json!("time")));
}

#[test]
fn no_output_file_lands_among_a_stores_files() {
    let folder = Folder::new();
    folder.ok("search --opening 6");
    folder.ok("search --opening 4 --store other");
    symlink("sylver-store/packs", folder.path("door")).unwrap();
    symlink("sylver-store/manifest", folder.path("link")).unwrap();
    fs::create_dir(folder.path("new")).unwrap();
    let before = folder.ok("export").out;
    for command in ["export", "report", "prove 4,6"] {
        for path in [
            "sylver-store/packs/000001.pack",
            "sylver-store/packs/000002.pack",
            "sylver-store/packs/../manifest",
            "sylver-store/lock",
            "other/manifest",
            "door/000001.index",
            "link",
            "new/manifest --store new",
        ] {
            let run = folder.run(&format!("{command} --out {path}"));
            assert!(run.code == 2 && run.err.contains("files of the store"), "{path}: {}", run.err);
        }
        folder.ok(&format!("{command} --out sylver-store/mine"));
        folder.ok(&format!("{command} --out manifest"));
    }
    assert!(folder.ok("verify --quiet").err.is_empty());
    assert_eq!(folder.ok("export").out, before);
}

#[test]
fn an_output_file_keeps_its_mode_and_a_dash_is_standard_output() {
    let folder = Folder::new();
    folder.ok("search --opening 6");
    for command in ["export", "report", "prove 4,6"] {
        folder.write("kept", "earlier");
        fs::set_permissions(folder.path("kept"), Permissions::from_mode(0o640)).unwrap();
        folder.ok(&format!("{command} --out kept"));
        assert_eq!(folder.path("kept").metadata().unwrap().permissions().mode() & 0o777, 0o640);

        let piped = folder.command(&format!("{command} --out -")).output().unwrap();
        assert!(piped.status.success() && !folder.path("-").exists());
        assert_eq!(piped.stdout.len(), fs::read(folder.path("kept")).unwrap().len(), "{command}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn no_draft_stays_after_a_signal() {
    let folder = Folder::new();
    folder.ok("search --position 16,20,34 --whole-cone");
    for signal in [Signal::INT, Signal::HUP, Signal::QUIT, Signal::KILL] {
        let mut child = folder.start("export --gcd 1 --out list.tsv");
        let written = || {
            let counts = fs::read_to_string(format!("/proc/{}/io", child.id())).unwrap_or_default();
            counts.lines().any(|line| line.starts_with("wchar") && !line.ends_with(" 0"))
        };
        folder.wait_until(written);
        rustix::process::kill_process(rustix::process::Pid::from_child(&child), signal).unwrap();
        let has_ended_first = child.wait().unwrap().success();
        assert_eq!(hidden_files(&folder), [""; 0]);
        assert_eq!(fs::remove_file(folder.path("list.tsv")).is_ok(), has_ended_first);
    }
}

#[test]
fn a_question_reads_a_named_store_beside_a_search_and_says_that_its_work_is_not_kept() {
    let folder = Folder::new();
    folder.ok("solve 8,14 --verify --store sylver-store");
    let search = folder.start(&format!("{ENDLESS} --quiet"));
    folder.wait_until(|| !fs::read(folder.path("sylver-store/lock")).unwrap().is_empty());
    let asked = ["solve 8,14", "explain 8,14", "prove 8,14 --out p", "responses 8,14"]
        .map(|line| folder.run(&format!("{line} --store sylver-store")));
    assert_eq!(Run::after_signal(search, Signal::TERM).code, 0);
    assert!(asked[0].out.contains("is P (verified)"));
    for run in asked {
        assert!(run.code == 0 && run.err.contains("not be kept, as the store"), "{}", run.err);
    }
}

#[test]
fn a_question_reads_a_named_store_that_is_read_only() {
    const NOBODY: u32 = 65_534;
    let folder = Folder::new();
    folder.ok("solve 8,14 --verify --store sylver-store");
    // The superuser may write anywhere, and another user may be unable to reach the program.
    fs::copy(env!("CARGO_BIN_EXE_sylver"), folder.path("sylver")).unwrap();
    let change_mode = |mode| Command::new("chmod").args(["-R", mode]).arg(folder.path("")).status();
    assert!(change_mode("a+rX,a-w").unwrap().success());
    let mut command = Command::new("sh");
    command
        .args(["-c", "./sylver solve 8,14 10,14 --store sylver-store"])
        .current_dir(folder.path(""));
    if rustix::process::geteuid().is_root() {
        command.uid(NOBODY).env("TMPDIR", "/tmp");
    }
    let run = Run::of(&mut command);
    assert!(change_mode("u+w").unwrap().success());
    assert!(run.code == 0 && run.err.contains("is read-only"), "{}", run.err);
    assert!(run.out.contains("{8,14} is P (verified)") && run.out.contains("{10,14} is P"));
}

#[test]
fn deleting_the_lock_admits_no_second_writer() {
    let folder = Folder::new();
    let first = folder.start(&format!("{ENDLESS} --quiet"));
    folder.wait_until(|| folder.path("sylver-store/manifest").exists());
    fs::remove_file(folder.path("sylver-store/lock")).unwrap();
    let second =
        ["search --opening 4 --resume", "verify", "compact --no-lock"].map(|line| folder.run(line));
    assert_eq!(Run::after_signal(first, Signal::TERM).code, 0);
    assert!(second.iter().all(|run| run.code == 2 && run.err.contains("is locked")));
    assert!(folder.ok("verify --quiet").err.is_empty());
    assert_eq!(fs::read(folder.path("sylver-store/lock")).unwrap(), b"");
}

#[test]
fn each_line_of_a_plain_list_is_answered_as_it_arrives() {
    let folder = Folder::new();
    let mut command = folder.command("solve --file -");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();
    for (lines, answer) in [("# mine\r\n4,6\r\n", "{4,6} is P"), ("six\n\n5 7\n", "{5,7} is N")] {
        input.write_all(lines.as_bytes()).unwrap();
        assert!(answers.next().unwrap().unwrap().starts_with(answer));
    }
    let run = Run::after_signal(child, Signal::INT);
    assert!(
        run.code == 2 && run.err.contains("line 3") && run.err.contains("signal"),
        "{}",
        run.err
    );
}

/// Each once ran on for a minute or for ever, so the patience can be far above the 2 s of the manual.
#[test]
fn awkward_positions_stop_when_the_time_is_up() {
    const PATIENCE: Duration = Duration::from_secs(20);
    let folder = Folder::new();
    for line in include_str!("awkward.txt").lines().filter(|line| !line.starts_with('#')) {
        let mut command = folder.command(&format!("{line} --time 0.3s --quiet"));
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let start = Instant::now();
        while child.try_wait().unwrap().is_none() && start.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_millis(10));
        }
        child.kill().unwrap();
        assert!(matches!(child.wait().unwrap().code(), Some(0 | 2 | 3)), "{line}");
    }
}

#[test]
fn the_version_names_the_formats() {
    let lines = Folder::new().ok("--version").out;
    let lines = Vec::from_iter(lines.lines());
    assert_eq!(lines[0], concat!("sylver ", env!("CARGO_PKG_VERSION")));
    assert!(lines[1].starts_with("store formats: 1") && lines[2] == "proof formats: 1, 2, 3");
}

/// The most private memory that a command has at any glance, in MiB.
#[cfg(target_os = "linux")]
fn peak_memory(folder: &Folder, line: &str) -> u64 {
    let mut child =
        folder.command(line).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let mut peak = 0;
    while child.try_wait().unwrap().is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let private = status.lines().find_map(|line| line.strip_prefix("RssAnon:"));
        peak = peak.max(private.map_or(0, |kb| kb.trim_end_matches("kB").trim().parse().unwrap()));
        std::thread::sleep(Duration::from_millis(5));
    }
    assert!(matches!(child.wait().unwrap().code(), Some(0 | 3)), "{line}");
    peak >> 10
}

#[test]
#[cfg(target_os = "linux")]
fn a_long_list_and_a_large_nim_value_stay_within_the_memory() {
    let folder = Folder::new();
    let pairs = (0..150_000).map(|k| format!("{},{}\n", k + 100, k + 101));
    folder.write("list.txt", String::from_iter(pairs));
    for line in ["solve --file list.txt", "nim-value 17,19"] {
        let peak = peak_memory(&folder, &format!("{line} --memory 48M --threads 2"));
        assert!(peak <= 48, "{line}: {peak}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_small_memory_budget_does_without_huge_pages() {
    let folder = Folder::new();
    let child = folder.start("search --target 2,3 --memory 200M --time 2m --store kept");
    folder.wait_until(|| folder.path("kept/manifest").exists());
    let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
    assert_eq!(Run::after_signal(child, Signal::INT).code, 0);
    assert!(!status.contains("THP_enabled:\t1"), "{status}");
}

#[test]
#[cfg(target_os = "linux")]
fn a_run_fits_the_limits_of_ulimit_or_names_its_memory() {
    let folder = Folder::new();
    let under = |limit: &str, line: &str| {
        let script = format!("ulimit {limit} && exec \"$0\" {line}");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_sylver")]).current_dir(folder.path(""));
        Run::of(&mut shell)
    };
    for limit in ["-d 300000", "-v 600000"] {
        let run = under(limit, "search --target 2,3 --resume --time 3s --threads 2 --memory 8G");
        assert!(run.code == 0 && run.err.contains("MiB of memory"), "{limit}: {}", run.err);
    }
    let run = under("-d 60000", "solve 16,30 --threads 2 --time 20s");
    assert!(run.code == 0 || (run.err + &run.out).contains("--memory"));
}
