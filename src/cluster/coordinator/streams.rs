//! The run's two streams on the server: the cache of frames, and the workers' leases.
//!
//! The leases are a key-value bucket in all but name, with a subject for each worker that the server
//! lets expire. They are the only way in which a silent worker is noticed. Neither stream has a consumer.

use super::roster::Roster;
use super::terms::ClusterTerms;
use crate::campaign::Observer;
use crate::cluster::link::Link;
use crate::cluster::protocol::CoordinatorId;
use crate::error::{Error, Result};
use crate::units::{show_seconds, show_size};
use async_nats::jetstream::ErrorCode;
use async_nats::jetstream::context::{
    CreateStreamError, CreateStreamErrorKind, GetStreamErrorKind,
};
use async_nats::jetstream::stream::{Config, StorageType};
use futures_util::TryStreamExt;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::time::{Duration, Instant};

const INSPECTION_INTERVAL: Duration = Duration::from_millis(300);

/// A server with too little disk gets a smaller cache, down to this.
const SMALLEST_CACHE: u64 = 16 << 20;
const LACKS_OF_ROOM: [ErrorCode; 2] =
    [ErrorCode::STORAGE_RESOURCES_EXCEEDED, ErrorCode::STREAM_MAX_STREAM_BYTES_EXCEEDED];

/// The size of the stream of leases, which is enough for some tens of thousands of workers.
const LEASE_BYTES: i64 = 4 << 20;

/// The state in which the run's streams were found.
enum Inspection {
    /// Both streams are in order. The keys are the subjects of the leases that have not expired.
    Sound(FxHashMap<String, usize>),
    /// The server no longer has one of the streams.
    Lost,
    /// The stream of leases now belongs to another coordinator.
    TakenOver,
}

pub struct Streams<'a> {
    pub link: &'a Link,
    pub coordinator: CoordinatorId,
    pub terms: &'a ClusterTerms,
    pub observer: &'a dyn Observer,
}

impl Streams<'_> {
    fn leases(&self) -> String {
        self.link.names.lease(self.coordinator, "*")
    }

    fn silence(&self) -> Error {
        Error::Input(format!("the server {} does not answer", self.link.server))
    }

    /// Makes both streams, and so takes the run over from any earlier coordinator.
    pub async fn make(&self) -> Result<()> {
        self.link.once(self.try_to_make()).await.unwrap_or_else(|| Err(self.silence()))
    }

    async fn try_to_make(&self) -> Result<()> {
        let Link { names, jetstream, .. } = self.link;
        let last_only = Config { max_messages_per_subject: 1, ..Config::default() };
        let leases = Config {
            name: names.lease_stream(),
            subjects: vec![self.leases()],
            storage: StorageType::Memory,
            max_bytes: LEASE_BYTES,
            max_age: self.terms.lease,
            ..last_only.clone()
        };
        // Most often there is none to delete.
        let _ = jetstream.delete_stream(names.lease_stream()).await;
        jetstream.create_stream(leases).await.map_err(|error| self.refusal(&error))?;
        let cache = |bytes: u64| Config {
            name: names.blob_stream(),
            subjects: vec![names.blobs()],
            max_bytes: bytes.try_into().unwrap_or(i64::MAX),
            allow_direct: true,
            ..last_only.clone()
        };
        let mut bytes = self.terms.server_cache;
        while let Err(error) = jetstream.create_or_update_stream(cache(bytes)).await {
            let lacks_room = matches!(error.kind(), CreateStreamErrorKind::JetStream(error)
                if LACKS_OF_ROOM.contains(&error.error_code()));
            if !lacks_room || bytes / 2 < SMALLEST_CACHE {
                let _ = jetstream.delete_stream(names.lease_stream()).await;
                return Err(self.refusal(&error));
            }
            bytes /= 2;
        }
        if bytes < self.terms.server_cache {
            let (bytes, wanted) = (show_size(bytes), show_size(self.terms.server_cache));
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

    /// Asks the server for the state of the streams. `None` if it gives no usable answer.
    async fn inspect(&self) -> Option<Inspection> {
        let Link { names, jetstream, .. } = self.link;
        let streams = futures_util::future::try_join(
            jetstream.get_stream(names.lease_stream()),
            jetstream.get_stream(names.blob_stream()),
        );
        match streams.await {
            Ok((leases, _)) if leases.cached_info().config.subjects != [self.leases()] => {
                Some(Inspection::TakenOver)
            }
            Ok((leases, _)) => {
                let subjects = leases.info_with_subjects(self.leases()).await.ok()?;
                subjects.try_collect().await.ok().map(Inspection::Sound)
            }
            Err(error) => matches!(error.kind(), GetStreamErrorKind::JetStream(error)
                if error.error_code() == ErrorCode::STREAM_NOT_FOUND)
            .then_some(Inspection::Lost),
        }
    }

    /// Keeps the streams in being and the roster true to the leases, until the run cannot go on.
    pub async fn keep(&self, roster: &Mutex<Roster>) -> Result<()> {
        let (Link { server, names, .. }, mut outage) = (self.link, None);
        loop {
            tokio::time::sleep(INSPECTION_INTERVAL).await;
            let deadline = Instant::now().checked_sub(self.terms.lease);
            let state = match self.link.once(self.inspect()).await.flatten() {
                Some(Inspection::Sound(leases)) => {
                    let has_lease = |id| leases.contains_key(&names.lease(self.coordinator, id));
                    deadline.inspect(|&deadline| roster.lock().expire(has_lease, deadline));
                    Ok(())
                }
                Some(Inspection::Lost) => {
                    self.observer
                        .announce("the server has lost the run's streams; making them again");
                    self.make().await.map(|()| roster.lock().reopened = Some(Instant::now()))
                }
                Some(Inspection::TakenOver) => {
                    return Err(Error::Input(format!(
                        "another coordinator has taken over the run `{}` on {server}; give each its \
                         own --run",
                        names.0
                    )));
                }
                None => Err(self.silence()),
            };
            match (state, outage) {
                (Ok(()), Some(_)) => {
                    self.observer.announce(&format!("the server {server} is back"));
                    (roster.lock().reopened, outage) = (Some(Instant::now()), None);
                }
                (Err(error), None) => {
                    let patience = show_seconds(self.terms.longest_outage.as_secs_f64());
                    self.observer.warn(&format!("{error}; waiting up to {patience} for it"));
                    (roster.lock().reopened, outage) = (None, Some(Instant::now()));
                }
                (Err(error), Some(start)) if start.elapsed() > self.terms.longest_outage => {
                    return Err(Error::Input(format!(
                        "{error}. The work so far is kept for --resume"
                    )));
                }
                _ => {}
            }
        }
    }

    /// Frees the server's disk and memory, unless another coordinator is using them now.
    pub async fn delete(&self) {
        if let Some(Inspection::Sound(_) | Inspection::Lost) = self.inspect().await {
            for name in [self.link.names.lease_stream(), self.link.names.blob_stream()] {
                let _ = self.link.jetstream.delete_stream(name).await;
            }
        }
    }
}
