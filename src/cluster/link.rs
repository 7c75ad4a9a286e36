//! Calls to the server that outlast outages and slow links, and the frames in its cache.
//!
//! The cache is a capped stream, with a subject for each chunk of each frame. The server drops the
//! oldest when it is full, which an object store would not do, and a read needs no consumer.

use super::connect::{Access, connect};
use super::frames::CheckedFrame;
use super::protocol::{Blob, CHUNK_BYTES, Names};
use super::window::TransferWindow;
use crate::error::{Error, Result};
use crate::stop::Stop;
use crate::units::show_size;
use async_nats::connection::State;
use async_nats::jetstream::ErrorCode;
use async_nats::jetstream::context::PublishError;
use async_nats::jetstream::stream::DirectGetErrorKind;
use async_nats::{Client, jetstream};
use backon::{ConstantBuilder, Retryable};
use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::future::try_join_all;
use futures_util::stream::FuturesUnordered;
use std::error::Error as _;
use std::sync::Arc;
use std::time::Duration;
use tokio::runtime::Runtime;
use tokio::sync::SetOnce;
use tokio::time::{sleep, timeout};

/// A call with no answer after this long may be lost, and is made again.
const PATIENCE: Duration = Duration::from_secs(10);

/// The wait before a call that failed is made again, and between looks at a signal.
pub const PAUSE: Duration = Duration::from_millis(100);

/// A connection to the server, for one run.
pub struct Link {
    pub client: Client,
    pub jetstream: jetstream::Context,
    pub names: Names,
    pub server: String,
    pub window: TransferWindow,
    /// The message for the user, once the server has forbidden this client something.
    denial: Arc<SetOnce<String>>,
}

/// A runtime for the network. One thread is enough, as all computing happens elsewhere.
pub fn runtime() -> Result<Runtime> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.map_err(|error| Error::Internal(format!("cannot set up the network: {error}")))
}

pub async fn until(condition: impl Fn() -> bool) {
    while !condition() {
        sleep(PAUSE).await;
    }
}

impl Link {
    pub async fn open(access: &Access) -> Result<Self> {
        let (denial, server) = (Arc::new(SetOnce::new()), access.server.clone());
        let heard = denial.clone();
        let client = connect(access, move |words| _ = heard.set(words)).await?;
        let (most, needed) = (client.server_info().max_payload, 2 * CHUNK_BYTES);
        if most < needed {
            let [most, needed] = [most, needed].map(|bytes| show_size(bytes as u64));
            return Err(Error::Input(format!(
                "the server {server} has a max_payload of {most}, and a run needs {needed}"
            )));
        }
        let mut jetstream = jetstream::new(client.clone());
        // Calls have time limits of their own. This one frees what a lost call leaves behind.
        jetstream.set_timeout(60 * PATIENCE);
        let (names, window) = (Names(access.run.clone()), TransferWindow::default());
        Ok(Link { client, jetstream, names, server, window, denial })
    }

    pub fn is_connected(&self) -> bool {
        self.client.connection_state() == State::Connected
    }

    /// The result of `work`, unless the server forbids this client something first.
    pub async fn unless_denied<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            result = work => result,
            words = self.denial.wait() => Err(Error::Input(words.clone())),
        }
    }

    /// The result of `call`, or `None` if it is late, or the connection is down.
    pub async fn once<T>(&self, call: impl IntoFuture<Output = T>) -> Option<T> {
        self.while_connected(timeout(PATIENCE, call)).await?.ok()
    }

    async fn while_connected<T>(&self, call: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = until(|| !self.is_connected()) => None,
            result = call => Some(result),
        }
    }

    /// Makes `call` until it gives an answer. One that is merely late is not given up: it is made
    /// again, ever more rarely, and the first answer counts.
    pub async fn persist<T, F>(&self, stop: &Stop, call: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Option<T>>,
    {
        let first_answer = || async {
            let (mut calls, mut patience) = (FuturesUnordered::new(), PATIENCE);
            loop {
                calls.push(call());
                if let Ok(answer) = timeout(patience, calls.next()).await {
                    return answer.flatten();
                }
                patience *= 2;
            }
        };
        let attempt = || async { self.while_connected(first_answer()).await.flatten().ok_or(()) };
        let for_ever = ConstantBuilder::new().with_delay(PAUSE).with_jitter().without_max_times();
        tokio::select! {
            biased;
            () = until(|| stop.is_due()) => Err(Error::Stopped),
            Ok(answer) = attempt.retry(for_ever) => Ok(answer),
        }
    }

    pub async fn put(&self, frame: &CheckedFrame, stop: &Stop) -> Result<()> {
        let put = |(number, chunk)| {
            let subject = self.names.chunk(frame.blob().digest, number);
            self.put_chunk(subject, frame.bytes().slice_ref(chunk), stop)
        };
        try_join_all(frame.bytes().chunks(CHUNK_BYTES).enumerate().map(put)).await.map(drop)
    }

    async fn put_chunk(&self, subject: String, chunk: Bytes, stop: &Stop) -> Result<()> {
        let transfer = self.window.admit(chunk.len()).await;
        let put = || async {
            let sent = self.jetstream.publish(subject.clone(), chunk.clone()).await.ok()?;
            match sent.await {
                Err(error) if !is_final(&error) => None,
                answer => Some(answer),
            }
        };
        let answer = self.persist(stop, put).await?;
        transfer.finish(chunk.len());
        answer.map(drop).map_err(|error| Error::TooLarge(format!("the server's cache: {error}")))
    }

    /// Fetches a frame from the server's cache. `None` if it is missing, incomplete or not true to its digest.
    pub async fn get(&self, blob: Blob, stop: &Stop) -> Result<Option<CheckedFrame>> {
        let numbers = 0..(blob.length as usize).div_ceil(CHUNK_BYTES);
        let chunks = try_join_all(numbers.map(|number| self.get_chunk(blob, number, stop))).await?;
        // Always a copy: a payload would keep the connection's whole read buffer alive.
        Ok(CheckedFrame::matching(blob, chunks.concat().into()))
    }

    async fn get_chunk(&self, blob: Blob, number: usize, stop: &Stop) -> Result<Bytes> {
        let length = CHUNK_BYTES.min(blob.length as usize - number * CHUNK_BYTES);
        let transfer = self.window.admit(length).await;
        let get = || async {
            let cache = self.jetstream.get_stream_no_info(self.names.blob_stream()).await.ok()?;
            match cache.direct_get_last_for_subject(self.names.chunk(blob.digest, number)).await {
                Ok(message) => Some(message.payload),
                Err(error) => (error.kind() == DirectGetErrorKind::NotFound).then(Bytes::new),
            }
        };
        let chunk = self.persist(stop, get).await?;
        transfer.finish(chunk.len());
        Ok(chunk)
    }
}

/// Whether the server has refused a message for good, and not for being busy or briefly unavailable.
fn is_final(error: &PublishError) -> bool {
    const TOO_MANY_REQUESTS: usize = 429;
    let passing = [ErrorCode::CLUSTER_NOT_AVAILABLE, ErrorCode::STREAM_OFFLINE];
    let answer = error.source().and_then(|cause| cause.downcast_ref::<jetstream::Error>());
    answer.is_some_and(|it| it.code() != TOO_MANY_REQUESTS && !passing.contains(&it.error_code()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use async_nats::jetstream::context::PublishErrorKind;

    #[test]
    fn only_a_refusal_that_will_not_pass_is_final() {
        let refusal = |code: u32, err_code: u32| {
            let answer = serde_json::json!({"code": code, "err_code": err_code});
            let answer: jetstream::Error = serde_json::from_value(answer).unwrap();
            is_final(&PublishError::with_source(PublishErrorKind::Other, answer))
        };
        assert_eq!(
            [refusal(400, 10054), refusal(429, 10167), refusal(503, 10008)],
            [true, false, false]
        );
        assert!(!is_final(&PublishError::new(PublishErrorKind::TimedOut)));
    }
}
