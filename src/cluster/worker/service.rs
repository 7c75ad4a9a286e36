//! A worker's standing with the coordinator of the moment, from greeting to farewell.

use super::orders::Session;
use super::resources::Worker;
use crate::budget::Budget;
use crate::campaign::Observer;
use crate::cluster::connect::Access;
use crate::cluster::link::{self, Link, PAUSE, until};
use crate::cluster::protocol::{Greeting, Hello, Welcome, version};
use crate::error::{Error, Result};
use crate::stop::Stop;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use tokio::time::{sleep, timeout};

const FAREWELL_TIME: Duration = Duration::from_secs(2);

/// A silence shorter than this is not worth a message.
const NOTABLE_SILENCE: Duration = Duration::from_secs(3);

/// What a worker offers, and for how long.
pub struct WorkerOptions {
    pub name: String,
    pub budget: Budget,
    /// The coordinator's store, if this machine can see it.
    pub store: Option<PathBuf>,
    /// Leave when there has been no coordinator for this long.
    pub idle_exit: Option<Duration>,
}

/// What a worker did before it left.
#[derive(serde::Serialize)]
pub struct WorkerSummary {
    pub name: String,
    pub tasks: u64,
    pub fetched_bytes: u64,
}

/// Serves the run until `stop`, or until there has been no coordinator for too long.
pub fn serve(
    access: &Access,
    WorkerOptions { name, budget, store, idle_exit }: WorkerOptions,
    observer: Arc<dyn Observer>,
    stop: &Stop,
) -> Result<WorkerSummary> {
    let runtime = link::runtime()?;
    let worker =
        Arc::new(Worker::new(runtime.block_on(Link::open(access))?, budget, store, observer)?);
    let (link, Budget { threads, memory, .. }) = (&worker.supply.link, budget);
    let (version, id, pool) = (version(), worker.id, worker.memory.size());
    let hello = Hello { version, name, id, threads, memory, pool, is_leaving: false };
    let ending = runtime.block_on(async {
        let mut session = None;
        let ending = tokio::select! {
            ending = link.unless_denied(attend(&worker, &hello, idle_exit, &mut session)) => ending,
            () = until(|| stop.is_due()) => Ok(()),
        };
        // The farewell hands the orders back, so that no one waits for the lease to run out.
        if session.take().is_some() {
            let _ =
                timeout(FAREWELL_TIME, greet(link, &Hello { is_leaving: true, ..hello.clone() }))
                    .await;
        }
        ending
    });
    // Computing threads may still be waiting on the network, and end with the process.
    std::mem::forget(runtime);
    let (tasks, fetched_bytes) = (worker.tasks_done.load(Relaxed), worker.supply.fetched_bytes());
    ending.map(|()| WorkerSummary { name: hello.name, tasks, fetched_bytes })
}

async fn greet(link: &Link, hello: &Hello) -> Option<Greeting> {
    let hello = serde_json::to_vec(hello).expect("its keys are strings");
    let reply = link.once(link.client.request(link.names.hello(), hello.into())).await?.ok()?;
    let unreadable = || Greeting::Refused(format!("the coordinator is not sylver {}", version()));
    Some(serde_json::from_slice(&reply.payload).unwrap_or_else(|_| unreadable()))
}

/// Greets, serves for as long as all goes well, and greets again. Orders in hand go on meanwhile.
async fn attend(
    worker: &Arc<Worker>,
    hello: &Hello,
    idle_exit: Option<Duration>,
    session: &mut Option<Session>,
) -> Result<()> {
    let link = &worker.supply.link;
    let (server, run) = (&link.server, &link.names.0);
    let (mut last_heard, mut last_said) = (Instant::now(), String::new());
    let mut say = |state: String| {
        if state != last_said {
            worker.observer.announce(&state);
            worker.observer.begin(&state, None);
            last_said = state;
        }
    };
    loop {
        match greet(link, hello).await {
            Some(Greeting::Refused(reason)) => {
                return Err(Error::Input(format!("the coordinator refused this worker: {reason}")));
            }
            Some(Greeting::Welcome(welcome)) => {
                say(format!("serving the run `{run}` on {server}"));
                session.take_if(|session| session.welcome.coordinator != welcome.coordinator);
                let session = session.get_or_insert_with(|| Session::new(worker.clone(), welcome));
                tokio::select! {
                    _ = keep_lease(link, welcome, hello) => {}
                    _ = session.take_orders() => {}
                }
                last_heard = Instant::now();
            }
            None if idle_exit.is_some_and(|most| last_heard.elapsed() >= most) => return Ok(()),
            None if session.is_some() && last_heard.elapsed() < NOTABLE_SILENCE => {}
            None if link.is_connected() => {
                say(format!("waiting for a coordinator of the run `{run}` on {server}"));
            }
            None => say(format!("waiting for the server {server} to come back")),
        }
        session.take_if(|session| last_heard.elapsed() > 3 * session.welcome.lease);
        sleep(PAUSE).await;
    }
}

/// Renews the worker's lease until a renewal fails, as it does once the coordinator has gone or been replaced.
async fn keep_lease(
    link: &Link,
    Welcome { coordinator, lease }: Welcome,
    hello: &Hello,
) -> Option<()> {
    let renew = || async {
        let subject = link.names.lease(coordinator, hello.id);
        link.jetstream.publish(subject, "".into()).await.ok()?.await.ok()
    };
    loop {
        let pause = sleep((lease / 5).min(Duration::from_secs(1)));
        link.once(renew()).await??;
        pause.await;
    }
}
