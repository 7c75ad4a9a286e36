//! Runs the `sylver` binary as a user would, in a directory of its own.

// Each test file uses its own part of this.
#![allow(dead_code)]

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

pub struct Folder(tempfile::TempDir);

pub struct Run {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Folder {
    pub fn new() -> Self {
        Folder(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    /// Copies a store of `tests/fixtures` to where commands look for one.
    pub fn copy_store(&self, fixture: &str) {
        let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(fixture);
        self.copy(fixture.to_str().unwrap(), "sylver-store");
    }

    /// Copies a directory, with its modes.
    pub fn copy(&self, from: &str, to: &str) {
        let mut copy = Command::new("cp");
        assert!(
            copy.arg("-Rp").args([from, to].map(|it| self.path(it))).status().unwrap().success()
        );
    }

    /// Runs a command with its temporary files in `tmp`, and returns the most that all files here took.
    pub fn run_watching_disk(&self, line: &str) -> (Run, u64) {
        std::fs::create_dir_all(self.path("tmp")).unwrap();
        let (mut command, mut most) = (self.command(line), 0);
        command.env("TMPDIR", self.path("tmp"));
        std::thread::scope(|scope| {
            let running = scope.spawn(|| Run::of(&mut command));
            while !running.is_finished() {
                most = most.max(bytes_in(self.0.path()));
                std::thread::sleep(Duration::from_millis(5));
            }
            (running.join().unwrap(), most)
        })
    }

    /// `line` is split at its spaces.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sylver"));
        command.args(line.split_whitespace()).current_dir(&self.0);
        command
    }

    pub fn run(&self, line: &str) -> Run {
        Run::of(&mut self.command(line))
    }

    /// Starts a command whose output is small enough to wait in its pipes.
    pub fn start(&self, line: &str) -> Child {
        self.command(line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    #[track_caller]
    pub fn wait_until(&self, condition: impl Fn() -> bool) {
        let start = Instant::now();
        while !condition() {
            assert!(start.elapsed() < Duration::from_secs(120), "the wait is hopeless");
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// Runs a command that must succeed.
    #[track_caller]
    pub fn ok(&self, line: &str) -> Run {
        let run = self.run(line);
        assert_eq!(run.code, 0, "sylver {line}: {}{}", run.out, run.err);
        run
    }

    /// The last line of a command that must succeed, run with `--json`.
    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        self.ok(&format!("{line} --json")).lines().pop().unwrap()
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        Self::ended(command.output().unwrap())
    }

    pub fn after_signal(child: Child, signal: Signal) -> Self {
        kill_process(Pid::from_child(&child), signal).unwrap();
        Self::ended(child.wait_with_output().unwrap())
    }

    fn ended(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let run = Run {
            code: output.status.code().unwrap(),
            out: text(output.stdout),
            err: text(output.stderr),
        };
        assert!(!run.err.contains("panicked"), "{}", run.err);
        run
    }

    /// Standard output, as one JSON value a line.
    pub fn lines(&self) -> Vec<Value> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

/// The size of a file, or of all the files in a directory. Those that go away meanwhile count as empty.
pub fn bytes_in(path: &Path) -> u64 {
    match std::fs::read_dir(path) {
        Ok(entries) => {
            // Listing them all first keeps a file from being counted with the one that replaces it.
            let paths = Vec::from_iter(entries.flatten().map(|entry| entry.path()));
            paths.iter().map(|path| bytes_in(path)).sum()
        }
        Err(_) => path.metadata().map_or(0, |file| file.len()),
    }
}

/// The rows of a TSV table, without its header and comments.
pub fn rows(table: &str) -> impl Iterator<Item = Vec<&str>> {
    table
        .lines()
        .filter(|line| !line.starts_with('#'))
        .skip(1)
        .map(|line| line.split('\t').collect())
}
