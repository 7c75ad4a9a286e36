//! The server's cache of frames: a capped stream, with a subject for each chunk of each frame.
//!
//! The server drops the oldest frames when the stream is full, which a JetStream object store
//! would not do, and a read is one request with no consumer to set up.

use super::frames::Frame;
use super::link::Link;
use super::protocol::{Blob, CHUNK_BYTES};
use async_nats::jetstream::stream::{Config, DirectGetErrorKind, DiscardPolicy, StorageType};

/// Chunks in order for one frame, far below what makes the server drop a slow client.
const CHUNKS_AT_ONCE: usize = 4;

/// The server did not answer, or has no cache at the moment. Trying again later may help.
pub struct Unavailable;

impl Link {
    pub fn blob_stream(&self, bytes: u64) -> Config {
        Config {
            name: self.names.blob_stream(),
            subjects: vec![self.names.blobs()],
            storage: StorageType::File,
            max_bytes: bytes.try_into().unwrap_or(i64::MAX),
            max_messages_per_subject: 1,
            discard: DiscardPolicy::Old,
            allow_direct: true,
            ..Config::default()
        }
    }

    pub async fn put(&self, frame: &Frame) -> Result<(), Unavailable> {
        let put = async |number: usize| {
            let (start, bytes) = (number * CHUNK_BYTES, frame.bytes());
            let chunk = bytes.slice(start..bytes.len().min(start + CHUNK_BYTES));
            let subject = self.names.chunk(frame.blob().digest, number);
            let sent = self.jetstream.publish(subject, chunk).await.map_err(|_| Unavailable)?;
            sent.await.map(drop).map_err(|_| Unavailable)
        };
        let puts = in_turns((0..chunks(frame.blob())).map(&put), CHUNKS_AT_ONCE);
        self.while_connected(puts).await.ok_or(Unavailable)?.map(drop)
    }

    /// `None` if the frame is not there, or is not whole and true to its digest.
    pub async fn get(&self, blob: Blob) -> Result<Option<Frame>, Unavailable> {
        let stream = self.jetstream.get_stream_no_info(self.names.blob_stream()).await;
        let stream = stream.map_err(|_| Unavailable)?;
        let get = async |number: usize| match stream
            .direct_get_last_for_subject(self.names.chunk(blob.digest, number))
            .await
        {
            Ok(message) => Ok(message.payload),
            Err(error) if error.kind() == DirectGetErrorKind::NotFound => Ok(Default::default()),
            Err(_) => Err(Unavailable),
        };
        let gets = in_turns((0..chunks(blob)).map(&get), CHUNKS_AT_ONCE);
        let chunks = self.while_connected(gets).await.ok_or(Unavailable)??;
        // Always a copy: a payload would keep the connection's whole read buffer alive.
        Ok(Frame::matching(blob, chunks.concat().into()))
    }
}

fn chunks(blob: Blob) -> usize {
    (blob.length as usize).div_ceil(CHUNK_BYTES)
}

/// The results of `calls`, with at most `at_once` of them under way.
pub fn in_turns<T, E>(
    calls: impl IntoIterator<Item = impl Future<Output = Result<T, E>>>,
    at_once: usize,
) -> impl Future<Output = Result<Vec<T>, E>> {
    use futures_util::{StreamExt, TryStreamExt};
    futures_util::stream::iter(Vec::from_iter(calls)).buffered(at_once).try_collect()
}
