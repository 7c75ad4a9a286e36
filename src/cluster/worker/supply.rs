//! Gets pieces to a worker and results away from it, through any outage, until told to stop.
//!
//! A piece comes from the worker's own cache, the store's directory or the server, in that order.
//! Wherever it comes from, it is used only if it has the digest that was asked for.

use crate::cluster::frames::CheckedFrame;
use crate::cluster::link::{Link, PAUSE};
use crate::cluster::protocol::{Blob, FrameName, Reply, Request};
use crate::error::{Error, Result};
use crate::format::Digest;
use crate::stop::Stop;
use crate::store::frame::{archive, unarchive};
use crate::store::layout::Layout;
use crate::store::record::Place;
use futures_util::future::try_join_all;
use lru::LruCache;
use parking_lot::Mutex;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use tokio::runtime::Handle;
use tokio::sync::{OnceCell, Semaphore};
use tokio::time::sleep;

/// The most pieces that the whole worker fetches at once.
const DOWNLOADS_AT_ONCE: usize = 32;

/// A frame that vanishes from the server this often before it is read does not fit its cache.
const MOST_MISSES: usize = 8;

/// What a slot of the cache costs in memory besides its frame.
const SLOT_BYTES: u64 = 300;

/// What a computing thread needs to wait for the network on behalf of an order.
#[derive(Clone)]
pub struct OrderContext {
    pub network: Handle,
    /// The subject on which the order's coordinator takes requests.
    pub requests: String,
    /// Tells the work to stop once the order is cancelled.
    pub stop: Stop,
}

/// The frames that the worker has used lately, by their digests.
struct FrameCache {
    slots: LruCache<Digest, CacheSlot>,
    /// The bytes of all the slots together.
    total: u64,
}

/// A slot is made before its frame arrives, so that two orders do not both fetch the frame.
struct CacheSlot {
    frame: Arc<OnceCell<CheckedFrame>>,
    bytes: u64,
}

pub struct Supply {
    pub link: Link,
    store: Option<Layout>,
    /// The most bytes that the worker's cache of frames may hold.
    pub capacity: u64,
    cache: Mutex<FrameCache>,
    downloads: Semaphore,
    fetched: AtomicU64,
    /// How many of the `fetched` bytes have been reported to the coordinator.
    reported: AtomicU64,
}

impl Supply {
    pub fn new(link: Link, store: Option<Layout>, capacity: u64) -> Self {
        Supply {
            link,
            store,
            capacity,
            cache: Mutex::new(FrameCache { slots: LruCache::unbounded(), total: 0 }),
            downloads: Semaphore::new(DOWNLOADS_AT_ONCE),
            fetched: 0.into(),
            reported: 0.into(),
        }
    }

    pub fn fetched_bytes(&self) -> u64 {
        self.fetched.load(Relaxed)
    }

    pub fn take_unreported_bytes(&self) -> u64 {
        let fetched = self.fetched_bytes();
        fetched.saturating_sub(self.reported.fetch_max(fetched, Relaxed))
    }

    fn cell_for(&self, blob: Blob) -> Arc<OnceCell<CheckedFrame>> {
        let FrameCache { slots, total } = &mut *self.cache.lock();
        if let Some(slot) = slots.get(&blob.digest) {
            return slot.frame.clone();
        }
        let (frame, bytes) = (Arc::new(OnceCell::new()), u64::from(blob.length) + SLOT_BYTES);
        slots.put(blob.digest, CacheSlot { frame: frame.clone(), bytes });
        *total += bytes;
        while *total > self.capacity
            && let Some((_, oldest)) = slots.pop_lru()
        {
            *total -= oldest.bytes;
        }
        frame
    }

    pub fn keep(&self, frame: &CheckedFrame) {
        let _ = self.cell_for(frame.blob()).set(frame.clone());
    }

    pub fn holds(&self, digest: &Digest) -> bool {
        self.cache.lock().slots.get(digest).is_some_and(|slot| slot.frame.initialized())
    }

    /// Gets a stored piece from the worker's cache, or else fetches it and keeps it there.
    pub async fn fetch(
        &self,
        piece: FrameName,
        place: Place,
        context: &OrderContext,
    ) -> Result<CheckedFrame> {
        let fetch = async || {
            let _turn = self.downloads.acquire().await;
            let frame = match self.read_from_store(place).await {
                Some(frame) => frame,
                None => self.download(piece, place.into(), context).await?,
            };
            self.fetched.fetch_add(place.length.into(), Relaxed);
            Ok(frame)
        };
        self.cell_for(place.into()).get_or_try_init(fetch).await.cloned()
    }

    /// Reads a frame from the store's directory, if this machine can see it. A network file system may not show
    /// the newest frames yet, and the caller then turns to the server.
    async fn read_from_store(&self, place: Place) -> Option<CheckedFrame> {
        let path = self.store.as_ref()?.pack(place.pack);
        let read = move || {
            let mut bytes = vec![0; place.length as usize];
            std::fs::File::open(path).ok()?.read_exact_at(&mut bytes, place.offset).ok()?;
            CheckedFrame::matching(place.into(), bytes.into())
        };
        tokio::task::spawn_blocking(read).await.ok()?
    }

    pub async fn download(
        &self,
        piece: FrameName,
        blob: Blob,
        context: &OrderContext,
    ) -> Result<CheckedFrame> {
        for _ in 0..MOST_MISSES {
            if let Some(frame) = self.link.get(blob, &context.stop).await? {
                return Ok(frame);
            }
            let Reply::Done =
                self.ask(&Request::Refill(piece.clone(), blob.digest), context).await?
            else {
                return Err(Error::Input(format!("the store no longer has {piece:?}")));
            };
        }
        Err(cache_too_small())
    }

    /// Puts `frames` on the server, and then makes the request that names them.
    pub async fn deliver(
        &self,
        frames: &[CheckedFrame],
        request: &Request,
        context: &OrderContext,
    ) -> Result<Reply> {
        for _ in 0..MOST_MISSES {
            try_join_all(frames.iter().map(|frame| self.link.put(frame, &context.stop))).await?;
            match self.ask(request, context).await? {
                Reply::Missing => sleep(PAUSE).await,
                reply => return Ok(reply),
            }
        }
        Err(cache_too_small())
    }

    pub async fn ask(&self, request: &Request, context: &OrderContext) -> Result<Reply> {
        let payload = bytes::Bytes::from(archive(request).to_vec());
        if payload.len() > self.link.client.server_info().max_payload {
            return Err(Error::TooLarge("a report exceeds the server's max_payload".into()));
        }
        let transfer = self.link.window.admit(payload.len()).await;
        let ask = || async {
            let reply = self.link.client.request(context.requests.clone(), payload.clone()).await;
            unarchive(&reply.ok()?.payload)
        };
        let reply = self.link.persist(&context.stop, ask).await?;
        transfer.finish(payload.len());
        Ok(reply)
    }
}

fn cache_too_small() -> Error {
    Error::TooLarge(
        "a piece leaves the server's cache before it can be read; raise --server-cache".into(),
    )
}
