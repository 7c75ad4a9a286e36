//! The run's streams on the server. The queue is made anew from the roster whenever it is lost.

use super::gateway::Gateway;
use crate::cluster::protocol::{CHUNK_BYTES, Ticket};
use crate::error::{Error, Result};
use crate::store::frame::archive;
use crate::units::{show_seconds, show_size};
use async_nats::jetstream::ErrorCode;
use async_nats::jetstream::context::{
    CreateStreamError, CreateStreamErrorKind, GetStreamErrorKind,
};
use async_nats::jetstream::stream::{Config, DiscardPolicy, RetentionPolicy, StorageType};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

const LOOK_INTERVAL: Duration = Duration::from_millis(500);

/// After this long with no server, the run stops with an error.
const LONGEST_OUTAGE: Duration = Duration::from_secs(600);

/// A server with too little disk gets a smaller cache, down to this.
const SMALLEST_CACHE: u64 = 16 << 20;

enum Finding {
    Sound,
    Lost,
    TakenOver,
    NoAnswer,
}

impl Gateway {
    /// Replaces the task stream, and queues every order that is out again.
    pub async fn make_queue(self: &Arc<Self>) -> Result<()> {
        let (names, jetstream) = (&self.link.names, &self.link.jetstream);
        self.make_cache().await?;
        // Most often there is none to delete.
        let _ = jetstream.delete_stream(names.task_stream()).await;
        let tasks = Config {
            name: names.task_stream(),
            description: Some(self.signature()),
            subjects: vec![names.tasks("*")],
            retention: RetentionPolicy::WorkQueue,
            storage: StorageType::Memory,
            discard: DiscardPolicy::New,
            ..Config::default()
        };
        jetstream.create_stream(tasks).await.map_err(|error| self.refusal(&error))?;
        let mut roster = self.roster.lock();
        (roster.queue, roster.reopened) = (fastrand::u32(..), Instant::now());
        self.queue_is_broken.store(false, Relaxed);
        roster.has_dismissed = false;
        for (&number, order) in &mut roster.pending {
            order.is_queued = false;
            tokio::spawn(self.clone().publish(number));
        }
        Ok(())
    }

    async fn make_cache(&self) -> Result<()> {
        let wanted = self.roster.lock().terms.server_cache;
        let (jetstream, mut bytes) = (&self.link.jetstream, wanted);
        while let Err(error) = jetstream.create_or_update_stream(self.link.blob_stream(bytes)).await
        {
            let lacks_room = matches!(error.kind(), CreateStreamErrorKind::JetStream(error)
                if error.error_code() == ErrorCode::STORAGE_RESOURCES_EXCEEDED);
            if !lacks_room || bytes / 2 < SMALLEST_CACHE {
                return Err(self.refusal(&error));
            }
            bytes /= 2;
        }
        if bytes < wanted {
            let (bytes, wanted) = (show_size(bytes), show_size(wanted));
            self.observer
                .warn(&format!("the server has room for a cache of {bytes}, not {wanted}"));
        }
        Ok(())
    }

    fn refusal(&self, error: &CreateStreamError) -> Error {
        let server = &self.link.server;
        Error::Input(match error.kind() {
            CreateStreamErrorKind::JetStreamUnavailable => {
                format!("the server {server} has no JetStream; start it with --jetstream")
            }
            _ => format!("the server {server} cannot hold the run's streams: {error}"),
        })
    }

    fn signature(&self) -> String {
        format!("coordinator {:x}", self.roster.lock().coordinator)
    }

    /// Queues an order, if it is still out.
    pub async fn publish(self: Arc<Self>, number: u64) {
        let (queue, subject, ticket) = {
            let roster = self.roster.lock();
            let Some(order) = roster.pending.get(&number) else { return };
            let bytes = order.frame.bytes();
            let frame = (bytes.len() <= CHUNK_BYTES).then(|| bytes.to_vec());
            let subject = self.link.names.tasks(&roster.shard_name(order.shard));
            (
                roster.queue,
                subject,
                Ticket { number, floor: roster.floor(), order: order.frame.blob(), frame },
            )
        };
        let ticket = archive(&ticket).to_vec().into();
        let stored = async { self.link.jetstream.publish(subject, ticket).await?.await };
        let is_stored = matches!(self.link.while_connected(stored).await, Some(Ok(_)));
        let mut roster = self.roster.lock();
        if roster.queue == queue
            && let Some(order) = roster.pending.get_mut(&number)
        {
            order.is_queued = is_stored;
            self.queue_is_broken.fetch_or(!is_stored, Relaxed);
        }
    }

    async fn inspect_streams(&self) -> Finding {
        let queued = self.roster.lock().pending.iter().find(|(_, f)| f.is_queued).map(|(n, _)| *n);
        let is_still_out =
            || queued.is_some_and(|number| self.roster.lock().pending.contains_key(&number));
        for name in [self.link.names.task_stream(), self.link.names.blob_stream()] {
            match self.link.jetstream.get_stream(name).await {
                Ok(stream) => match &stream.cached_info().config.description {
                    Some(owner) if *owner != self.signature() => return Finding::TakenOver,
                    // A worker acknowledged an order without a report that counts.
                    Some(_) if stream.cached_info().state.messages == 0 && is_still_out() => {
                        return Finding::Lost;
                    }
                    _ => {}
                },
                Err(error) => {
                    let is_lost = matches!(error.kind(), GetStreamErrorKind::JetStream(error)
                        if error.error_code() == ErrorCode::STREAM_NOT_FOUND);
                    return if is_lost { Finding::Lost } else { Finding::NoAnswer };
                }
            }
        }
        let is_broken = self.queue_is_broken.load(Relaxed) || self.roster.lock().has_dismissed;
        if is_broken { Finding::Lost } else { Finding::Sound }
    }

    /// Keeps the queue in being, and returns only with the reason why the run cannot go on.
    pub async fn keep_queue(self: &Arc<Self>) -> Error {
        let (server, run) = (&self.link.server, &self.link.names.0);
        let mut outage: Option<Instant> = None;
        loop {
            tokio::time::sleep(LOOK_INTERVAL).await;
            let silence = || Error::Input(format!("the server {server} does not answer"));
            let state = match self.link.while_connected(self.inspect_streams()).await {
                Some(Finding::Sound) => Ok(()),
                Some(Finding::Lost) => {
                    self.observer
                        .announce("orders may have been lost from the queue; making it again");
                    let made = self.link.while_connected(self.make_queue()).await;
                    made.unwrap_or_else(|| Err(silence()))
                }
                Some(Finding::TakenOver) => {
                    return Error::Input(format!(
                        "another coordinator has taken over the run `{run}` on {server}; give each \
                         its own --run"
                    ));
                }
                Some(Finding::NoAnswer) | None => Err(silence()),
            };
            match (state, outage) {
                (Ok(()), None) => self.roster.lock().notice_silence(),
                (Ok(()), Some(_)) => {
                    self.observer.announce(&format!("the server {server} is back"));
                    (self.roster.lock().reopened, outage) = (Instant::now(), None);
                }
                (Err(error), None) => {
                    let patience = show_seconds(LONGEST_OUTAGE.as_secs_f64());
                    self.observer.warn(&format!("{error}; waiting up to {patience} for it"));
                    outage = Some(Instant::now());
                }
                (Err(error), Some(start)) if start.elapsed() > LONGEST_OUTAGE => {
                    return Error::Input(format!("{error}. The work so far is kept for --resume"));
                }
                (Err(_), Some(_)) => {}
            }
        }
    }

    /// Frees the server's disk and memory, unless another coordinator is using them now.
    pub async fn delete_streams(&self) {
        if let Finding::Sound | Finding::Lost = self.inspect_streams().await {
            for name in [self.link.names.task_stream(), self.link.names.blob_stream()] {
                let _ = self.link.jetstream.delete_stream(name).await;
            }
        }
    }
}
