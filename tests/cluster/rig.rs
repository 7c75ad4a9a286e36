//! A real server on loopback, with real workers and coordinators around it.

use crate::common::{Folder, Run};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use std::fs::File;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

pub const TOKEN: &str = "open-sesame";

/// Short, since tests wait for leases to run out.
pub const LEASE: &str = "2s";

/// Only a run that hangs takes this long.
const PATIENCE: Duration = Duration::from_secs(120);

#[track_caller]
pub fn wait_for<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// It is killed when dropped.
pub struct Process {
    child: Child,
    log: PathBuf,
}

impl Process {
    pub fn start(command: &mut Command, folder: &Folder) -> Self {
        let log = folder.path(&format!("log-{}", fastrand::u64(..)));
        let file = |extension| File::create(log.with_extension(extension)).unwrap();
        let child = command.stdin(Stdio::null()).stdout(file("out")).stderr(file("err")).spawn();
        Process { child: child.unwrap(), log }
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn err(&self) -> String {
        std::fs::read_to_string(self.log.with_extension("err")).unwrap_or_default()
    }

    #[track_caller]
    pub fn wait_to_say(&mut self, words: &str) {
        wait_for(words, || {
            let (has_ended, err) = (self.child.try_wait().unwrap().is_some(), self.err());
            assert!(err.contains(words) || !has_ended, "it ended without saying `{words}`");
            err.contains(words).then_some(())
        });
    }

    #[track_caller]
    pub fn end(mut self) -> Run {
        let code = wait_for("a process to end", || self.child.try_wait().unwrap()).code().unwrap();
        let out = std::fs::read_to_string(self.log.with_extension("out")).unwrap();
        assert!(!self.err().contains("panicked") && !(self.err() + &out).contains(TOKEN));
        Run { code, out, err: self.err() }
    }

    /// The summary of a search that must succeed.
    #[track_caller]
    pub fn summary(self) -> Value {
        let run = self.end();
        assert_eq!(run.code, 0, "{}", run.err);
        run.lines().pop().unwrap()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
        if std::thread::panicking() {
            eprintln!("--- a process said:\n{}", self.err());
        }
    }
}

pub struct Rig {
    server: Option<Process>,
    program: PathBuf,
    port: Option<u16>,
    pub folder: Folder,
}

impl Rig {
    pub fn new() -> Self {
        Self::with_settings(&format!("authorization {{ token: \"{TOKEN}\" }}\njetstream {{}}"))
    }

    pub fn with_settings(settings: &str) -> Self {
        let mut rig = Self::without_server();
        rig.folder.write("server.conf", settings);
        rig.start_server();
        rig
    }

    pub fn without_server() -> Self {
        let program =
            std::env::var_os("NATS_SERVER").expect("NATS_SERVER names the server's program");
        let folder = Folder::new();
        folder.write("token", format!("{TOKEN}\r\n"));
        Rig { server: None, program: program.into(), port: None, folder }
    }

    /// On the same port as before, if there was a server before.
    pub fn start_server(&mut self) {
        let port = self.port.map_or("-1".into(), |port| port.to_string());
        let mut command = Command::new(&self.program);
        command.args(["--config", "server.conf", "--addr", "127.0.0.1", "--port", &port]);
        // The server keeps its streams in the temporary directory.
        std::fs::create_dir_all(self.folder.path("server")).unwrap();
        command.env("TMPDIR", self.folder.path("server")).current_dir(self.folder.path("."));
        let mut server = Process::start(&mut command, &self.folder);
        server.wait_to_say("Server is ready");
        let log = server.err();
        let port = log.split("connections on 127.0.0.1:").nth(1).and_then(|s| s.lines().next());
        (self.port, self.server) = (Some(port.unwrap().parse().unwrap()), Some(server));
    }

    pub fn kill_server(&mut self) {
        self.server = None;
    }

    pub fn port(&self) -> u16 {
        self.port.unwrap()
    }

    pub fn url(&self) -> String {
        format!("nats://127.0.0.1:{}", self.port())
    }

    /// A command with `--server`, and no secret from the environment.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.folder.command(&format!("{line} --server {}", self.url()));
        command.env_remove("SYLVER_TOKEN").env_remove("SYLVER_CREDENTIALS");
        command
    }

    pub fn start(&self, line: &str) -> Process {
        Process::start(&mut self.command(line), &self.folder)
    }

    /// A one-thread worker that is connected. It takes its token from the environment.
    pub fn worker(&self, name: &str, options: &str) -> Process {
        let memory = if options.contains("--memory") { "" } else { "--memory 1G" };
        let mut command =
            self.command(&format!("worker --name {name} --threads 1 {memory} {options}"));
        let mut worker = Process::start(command.env("SYLVER_TOKEN", TOKEN), &self.folder);
        worker.wait_to_say("the run");
        worker
    }

    pub fn two_workers(&self) -> [Process; 2] {
        ["a", "b"].map(|name| self.worker(name, ""))
    }

    /// A coordinator on the store `store`.
    pub fn search(&self, store: &str, options: &str) -> Process {
        self.start(&format!(
            "search {options} --store {store} --resume --json --token-file token --lease {LEASE}"
        ))
    }

    /// Waits until a store's log has grown to this size, so that a fault comes in mid-run.
    pub fn wait_for_bytes(&self, store: &str, bytes: u64) {
        let size = || {
            let packs = std::fs::read_dir(self.folder.path(store).join("packs")).ok()?;
            Some(packs.filter_map(|pack| Some(pack.ok()?.metadata().ok()?.len())).sum::<u64>())
        };
        wait_for("the store to grow", || size().filter(|&size| size >= bytes));
    }

    /// The cluster's part of `status`, once it satisfies `condition`.
    #[track_caller]
    pub fn wait_for_status(&self, store: &str, condition: impl Fn(&Value) -> bool) -> Value {
        wait_for("a status", || {
            std::thread::sleep(Duration::from_millis(100));
            let status =
                self.folder.run(&format!("status --store {store} --json")).lines().pop()?;
            Some(status["cluster"].clone())
                .filter(|cluster| !cluster.is_null() && condition(cluster))
        })
    }

    pub fn export(&self, store: &str) -> String {
        export(&self.folder, store)
    }
}

pub fn export(folder: &Folder, store: &str) -> String {
    folder.ok(&format!("export --store {store} --format jsonl")).out
}

/// A worker's entry in the cluster's part of a summary.
#[track_caller]
pub fn worker_entry<'a>(cluster: &'a Value, name: &str) -> &'a Value {
    cluster["workers"].as_array().unwrap().iter().find(|worker| worker["name"] == name).unwrap()
}
