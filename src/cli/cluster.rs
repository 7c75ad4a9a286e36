//! `sylver worker`, and the options that put a search on a cluster.

use super::common::{say, say_json, scratch_warning};
use super::progress::Progress;
use super::signals::stop_on_signals;
use super::{Common, Exit};
use crate::campaign::{Campaign, Observer};
use crate::cluster::{self, Access, ClusterTerms, Coordinator, Secret, WorkerOptions};
use crate::error::{AtPath, Error, Result};
use crate::input::read_text;
use crate::units::{parse_size, parse_time, show_counted, show_size};
use std::path::PathBuf;
use std::time::Duration;

const WORKER_HELP: &str = "\
Examples:
  sylver worker --server nats://127.0.0.1:4222
  sylver worker --server nats://head:4222 --token-file token --threads 16 --memory 48G
  sylver worker --server tls://head:4222 --tls-ca ca.pem --credentials me.creds --run night

A worker needs no store. If --store names the coordinator's, it reads blocks from there instead of
the server. It waits for the next coordinator when a run ends. Ctrl-C hands its tasks back.";

const TOKEN_VARIABLE: &str = "SYLVER_TOKEN";
const CREDENTIALS_VARIABLE: &str = "SYLVER_CREDENTIALS";

const DEFAULT_RUN: &str = "default";
const DEFAULT_LEASE: Duration = Duration::from_secs(20);
const DEFAULT_OUTAGE: Duration = Duration::from_secs(600);
const DEFAULT_SERVER_CACHE: u64 = 2 << 30;

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster options")]
struct Connection {
    /// The NATS server of a cluster run, such as nats://host:4222 or tls://host:4222
    #[arg(long, value_name = "URL")]
    server: Option<String>,
    /// The run's name on the server, so that several can share one [default: default]
    #[arg(long, value_name = "NAME", requires = "server", value_parser = parse_run)]
    run: Option<String>,
    /// A file with the server's token [default: the token in SYLVER_TOKEN]
    #[arg(long, value_name = "FILE", requires = "server", conflicts_with = "credentials")]
    token_file: Option<PathBuf>,
    /// A NATS credentials file [default: the file that SYLVER_CREDENTIALS names]
    #[arg(long, value_name = "FILE", requires = "server")]
    credentials: Option<PathBuf>,
    /// Require TLS, and trust this certificate authority instead of the system's
    #[arg(long, value_name = "FILE", requires = "server")]
    tls_ca: Option<PathBuf>,
    /// This machine's certificate, for a server that asks for one
    #[arg(long, value_name = "FILE", requires_all = ["server", "tls_key"])]
    tls_cert: Option<PathBuf>,
    /// The key of that certificate
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct SearchOptions {
    #[command(flatten)]
    connection: Connection,
    /// A worker that is silent for this long loses its tasks [default: 20s]
    #[arg(long, value_name = "TIME", requires = "server", value_parser = parse_lease)]
    lease: Option<Duration>,
    /// Stop with an error once the server has been away for this long [default: 10m]
    #[arg(long, value_name = "TIME", requires = "server", value_parser = parse_time)]
    max_outage: Option<Duration>,
    /// The most that the server keeps of the store, for workers to fetch [default: 2G]
    #[arg(long, value_name = "SIZE", requires = "server", value_parser = parse_cache)]
    server_cache: Option<u64>,
}

#[derive(clap::Args)]
#[command(after_help = WORKER_HELP, mut_arg("server", |server| server.required(true)))]
pub struct WorkerArguments {
    /// What `status` calls this worker [default: its host and process]
    #[arg(long, value_name = "NAME")]
    name: Option<String>,
    /// Leave once there has been no coordinator for this long
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    idle_exit: Option<Duration>,
    #[command(flatten)]
    connection: Connection,
}

/// Accepts only a plain name for a run, since it goes into the server's subjects and directories.
fn parse_run(text: &str) -> Result<String, &'static str> {
    let is_plain = text.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b));
    let is_valid = is_plain && (1..=64).contains(&text.len());
    is_valid.then(|| text.into()).ok_or("a run's name is 1 to 64 letters, digits, `-` and `_`")
}

fn parse_lease(text: &str) -> Result<Duration, String> {
    let lease = Some(parse_time(text)?).filter(|lease| (1..=86_400).contains(&lease.as_secs()));
    lease.ok_or_else(|| "a lease is from 1s to 24h".into())
}

fn parse_cache(text: &str) -> Result<u64, String> {
    let bytes = Some(parse_size(text)?).filter(|&bytes| bytes >= 1 << 20);
    bytes.ok_or_else(|| "the server's cache is at least 1M".into())
}

impl Connection {
    fn access(self) -> Result<Option<Access>> {
        let Some(server) = self.server.clone() else { return Ok(None) };
        for path in [&self.tls_ca, &self.tls_cert, &self.tls_key].into_iter().flatten() {
            std::fs::File::open(path).at(path)?;
        }
        Ok(Some(Access {
            server,
            secret: self.secret()?,
            run: self.run.unwrap_or(DEFAULT_RUN.into()),
            authority: self.tls_ca,
            identity: self.tls_cert.zip(self.tls_key),
        }))
    }

    /// The token or credentials for the server. A flag outranks the environment.
    fn secret(&self) -> Result<Option<Secret>> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let credentials =
            self.credentials.clone().or(variable(CREDENTIALS_VARIABLE).map(Into::into));
        let (source, token) = match (&self.token_file, credentials, variable(TOKEN_VARIABLE)) {
            (Some(path), ..) => (path.display().to_string(), read_text(path)?),
            (_, Some(path), _) => return Ok(Some(Secret::Credentials(read_text(&path)?))),
            (.., Some(token)) => (TOKEN_VARIABLE.into(), token.to_string_lossy().into()),
            _ => return Ok(None),
        };
        match token.trim() {
            token if token.is_empty() || token.contains('\n') => {
                Err(Error::Input(format!("{source} must hold the token, on one line")))
            }
            token => Ok(Some(Secret::Token(token.into()))),
        }
    }
}

impl SearchOptions {
    /// With `--server`, hands the campaign's computing to workers. Returns whether it did.
    pub fn install(self, campaign: &mut Campaign, common: &Common) -> Result<bool> {
        let Some(access) = self.connection.access()? else { return Ok(false) };
        let terms = ClusterTerms {
            lease: self.lease.unwrap_or(DEFAULT_LEASE),
            server_cache: self.server_cache.unwrap_or(DEFAULT_SERVER_CACHE),
            longest_outage: self.max_outage.unwrap_or(DEFAULT_OUTAGE),
            checks_as_it_goes: campaign.settings.verify_as_it_goes,
            store: common.store_path().into(),
            memory: common.budget()?.memory / 2,
        };
        let coordinator = Coordinator::start(
            &access,
            terms,
            campaign.store().clone(),
            campaign.observer().clone(),
        )?;
        campaign.set_executor(Box::new(coordinator));
        Ok(true)
    }
}

pub fn run_worker(arguments: WorkerArguments, common: &Common) -> Result<Exit> {
    let stop = stop_on_signals()?.within(common.time);
    let access = arguments.connection.access()?.expect("a worker requires --server");
    let host = || sysinfo::System::host_name().unwrap_or_default();
    let options = WorkerOptions {
        name: arguments.name.unwrap_or_else(|| format!("{}:{}", host(), std::process::id())),
        budget: common.budget()?,
        store: common.store.clone(),
        idle_exit: arguments.idle_exit,
    };
    let progress = Progress::start(common);
    scratch_warning()
        .filter(|_| common.scratch.is_none())
        .into_iter()
        .for_each(|it| progress.warn(&it));
    let summary = cluster::serve(&access, options, progress.clone(), &stop);
    progress.clear();
    let summary = summary?;
    if common.json {
        say_json(&summary)?;
    } else {
        let (tasks, fetched) =
            (show_counted(summary.tasks, "task"), show_size(summary.fetched_bytes));
        say(&format!("the worker {} did {tasks}, and fetched {fetched}", summary.name))?;
    }
    Ok(Exit::Done)
}
