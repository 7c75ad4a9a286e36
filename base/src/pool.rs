//! One pool of memory for the engines and the checker. Nothing here bears on what is accepted.
//!
//! Work borrows what it needs, and waits for that if it must. Caches use what is free, and give it back when
//! work or a cache of lower rank asks for it. A cache's *rank* is its size in bytes, weighted by how cheap
//! its contents are to get again.

use crate::error::Result;
use crate::stop::Stop;
use lru::LruCache;
use parking_lot::{Condvar, Mutex};
use rustc_hash::FxBuildHasher;
use std::hash::Hash;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Weak};
use std::time::Duration;

/// The weight of a byte of cached segments in a cache's rank, where a byte of a table of finite positions
/// weighs 1. Segments are dropped sooner because they are cheaper to read again.
pub const SEGMENT_RANK: u64 = 4;

/// A cache of segments takes at most 1/`PART_FOR_SEGMENTS` of the pool. Fresh pages cost about as much as
/// reading a segment again, so beyond `FIRST_SEGMENT_BYTES` the cache also grows by only that fraction of the
/// bytes that it is offered.
const PART_FOR_SEGMENTS: u64 = 4;
const FIRST_SEGMENT_BYTES: u64 = 32 << 20;

/// The work on a block is shared among threads by residue class, and few halves have more classes than this.
const MOST_THREADS_PER_BLOCK: u64 = 16;

/// The gauge is read each time that new loans add up to more than 1/`PART_BETWEEN_READINGS` of the pool.
const PART_BETWEEN_READINGS: u64 = 64;

/// Says whether the process has room for so many bytes more. Loans alone cannot tell: the holes that
/// dropped segments leave in the heap stay with the process until their neighbours go too.
pub type Gauge = Box<dyn Fn(u64) -> bool + Send + Sync>;

/// Something that holds memory of the pool, and can give it back on demand.
pub trait Cache: Send + Sync {
    /// When memory is short, the cache with the highest rank gives some back first.
    fn rank(&self) -> u64;

    /// Frees some memory. Returns false if the cache has none to free, or is in use.
    fn shed(&self) -> bool;

    /// The bytes that it has in small pieces all over the heap.
    fn scattered_bytes(&self) -> u64 {
        0
    }
}

/// A budget of memory that is handed out as [`Loan`]s. It only counts bytes, and allocates nothing.
pub struct Pool {
    size: u64,
    threads: usize,
    lent: Mutex<u64>,
    returned: Condvar,
    caches: Mutex<Vec<Weak<dyn Cache>>>,
    /// Held by the one borrower that waits, so that smaller ones cannot keep it waiting for ever.
    turn: Mutex<()>,
    has_waiter: AtomicBool,
    gauge: Option<Gauge>,
    lent_since_reading: AtomicU64,
}

impl Pool {
    pub fn new(size: u64) -> Arc<Self> {
        Self::for_threads(size, 1)
    }

    pub fn for_threads(size: u64, threads: usize) -> Arc<Self> {
        Self::gauged(size, threads, None)
    }

    pub fn gauged(size: u64, threads: usize, gauge: Option<Gauge>) -> Arc<Self> {
        let (lent, returned, caches, turn, has_waiter, lent_since_reading) = Default::default();
        Arc::new(Pool {
            size,
            threads,
            lent,
            returned,
            caches,
            turn,
            has_waiter,
            gauge,
            lent_since_reading,
        })
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// Whether a borrower is waiting for memory. While one is, whatever is kept only for later use should be
    /// dropped.
    pub fn has_waiter(&self) -> bool {
        self.has_waiter.load(Relaxed)
    }

    pub fn register<C: Cache + 'static>(&self, cache: C) -> Arc<C> {
        let (cache, mut caches) = (Arc::new(cache), self.caches.lock());
        caches.retain(|cache| cache.strong_count() > 0);
        caches.push(Arc::downgrade(&cache) as Weak<dyn Cache>);
        cache
    }

    pub fn empty_loan(self: &Arc<Self>) -> Loan {
        Loan { pool: self.clone(), bytes: 0 }
    }

    /// Waits until `bytes`, or the whole pool if that is less, are free. The caller must hold no loan.
    pub fn borrow(self: &Arc<Self>, bytes: u64, stop: &Stop) -> Result<Loan> {
        let (_turn, mut loan) = (self.turn.lock(), self.empty_loan());
        let mut waited = Ok(());
        while waited.is_ok() && !loan.make_room(bytes.min(self.size), 0) {
            self.has_waiter.store(true, Relaxed);
            self.returned.wait_for(&mut self.lent.lock(), Duration::from_millis(20));
            waited = stop.check();
        }
        self.has_waiter.store(false, Relaxed);
        waited.map(|()| loan)
    }

    /// How many threads to give a job that takes `shared` bytes, and `own` more for each thread. If only a
    /// few such jobs fit in the pool at once, the threads that would wait for memory are divided among them,
    /// as far as there is room.
    pub fn threads_for(&self, shared: u64, own: u64) -> usize {
        let side_by_side = (self.size / (shared + own).max(1)).max(1);
        let with_room = self.size.saturating_sub(shared) / own.max(1);
        let kept_waiting = (self.threads as u64).div_ceil(side_by_side);
        kept_waiting.min(with_room).clamp(1, MOST_THREADS_PER_BLOCK) as usize
    }

    fn live_caches(&self) -> Vec<Arc<dyn Cache>> {
        self.caches.lock().iter().filter_map(Weak::upgrade).collect()
    }

    /// Drops segments, if there are any, until the process has room for the `bytes` that were just lent.
    fn heed_gauge(&self, bytes: u64) {
        let (Some(has_room), step) = (&self.gauge, self.size / PART_BETWEEN_READINGS) else {
            return;
        };
        if self.lent_since_reading.fetch_add(bytes, Relaxed) + bytes <= step {
            return;
        }
        self.lent_since_reading.store(0, Relaxed);
        let caches = self.live_caches();
        while let Some(largest) = caches.iter().max_by_key(|cache| cache.scattered_bytes())
            && let held @ 1.. = largest.scattered_bytes()
            && !has_room(bytes)
        {
            while largest.scattered_bytes() + step >= held && largest.shed() {}
        }
    }

    /// Frees some memory from the highest-ranking cache that can, among those of at least `least_rank`.
    /// Returns false if none can.
    fn shed(&self, least_rank: u64) -> bool {
        let caches = self.live_caches();
        let mut ranked = Vec::from_iter(caches.iter().map(|cache| (cache.rank(), cache)));
        ranked.sort_by_key(|&(rank, _)| std::cmp::Reverse(rank));
        ranked.iter().any(|(rank, cache)| *rank >= least_rank && cache.shed())
    }
}

/// Bytes borrowed from a pool. They go back when the loan is dropped.
pub struct Loan {
    pool: Arc<Pool>,
    bytes: u64,
}

impl Loan {
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    pub fn pool(&self) -> &Arc<Pool> {
        &self.pool
    }

    /// Changes the loan to `bytes` without waiting, and takes memory from caches of at least `rank` if it
    /// must. Returns false, with the loan unchanged, if that is not enough, or if the loan would grow while a
    /// borrower waits.
    pub fn resize(&mut self, bytes: u64, rank: u64) -> bool {
        let may_ask = bytes <= self.bytes || bytes <= self.pool.size && !self.pool.has_waiter();
        may_ask && self.make_room(bytes, rank)
    }

    fn make_room(&mut self, bytes: u64, rank: u64) -> bool {
        let growth = bytes.saturating_sub(self.bytes);
        while !self.take_free(bytes) {
            if !self.pool.shed(rank) {
                return false;
            }
        }
        self.pool.heed_gauge(growth);
        true
    }

    fn take_free(&mut self, bytes: u64) -> bool {
        let mut lent = self.pool.lent.lock();
        let others = *lent - self.bytes;
        if bytes > self.pool.size - others {
            return false;
        }
        if bytes < self.bytes {
            self.pool.returned.notify_all();
        }
        (*lent, self.bytes) = (others + bytes, bytes);
        true
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.take_free(0);
    }
}

/// A cache of the most recently used segments, in whatever form `V` its user needs them.
pub struct Recent<K, V> {
    pool: Arc<Pool>,
    entries: Mutex<LruCache<K, (V, Loan), FxBuildHasher>>,
    bytes: AtomicU64,
    offered: AtomicU64,
}

impl<K: Hash + Eq + Send + 'static, V: Clone + Send + 'static> Recent<K, V> {
    pub fn new(pool: &Arc<Pool>) -> Arc<Self> {
        let entries = Mutex::new(LruCache::unbounded_with_hasher(FxBuildHasher));
        pool.register(Recent { pool: pool.clone(), entries, bytes: 0.into(), offered: 0.into() })
    }

    pub fn get(&self, key: &K) -> Option<V> {
        self.entries.lock().get(key).map(|(value, _)| value.clone())
    }

    /// Keeps the value if there is room for its `bytes`.
    pub fn put(&self, key: K, value: V, bytes: u64) {
        let offered = self.offered.fetch_add(bytes, Relaxed) + bytes;
        let most = (self.pool.size / PART_FOR_SEGMENTS)
            .min(FIRST_SEGMENT_BYTES + offered / PART_FOR_SEGMENTS);
        while self.bytes.load(Relaxed) + bytes > most && self.shed() {}
        let mut loan = self.pool.empty_loan();
        if loan.resize(bytes, self.rank()) {
            self.bytes.fetch_add(bytes, Relaxed);
            let replaced = self.entries.lock().put(key, (value, loan));
            self.release(replaced);
        }
    }

    pub fn remove(&self, key: &K) {
        let removed = self.entries.lock().pop(key);
        self.release(removed);
    }

    fn release(&self, entry: Option<(V, Loan)>) -> bool {
        entry.map(|(_, loan)| self.bytes.fetch_sub(loan.bytes, Relaxed)).is_some()
    }
}

impl<K: Hash + Eq + Send + 'static, V: Clone + Send + 'static> Cache for Recent<K, V> {
    fn rank(&self) -> u64 {
        self.bytes.load(Relaxed).saturating_mul(SEGMENT_RANK)
    }

    fn shed(&self) -> bool {
        let oldest = self.entries.lock().pop_lru();
        self.release(oldest.map(|(_, entry)| entry))
    }

    fn scattered_bytes(&self) -> u64 {
        self.bytes.load(Relaxed)
    }
}

/// A value whose memory is covered by a loan that it owns.
pub trait Borrower: Send + 'static {
    fn loan(&self) -> &Loan;
}

/// One value that is kept from job to job, and is dropped whole when its memory is needed.
pub struct Kept<T> {
    slot: Mutex<Option<T>>,
    bytes: AtomicU64,
}

impl<T: Borrower> Kept<T> {
    pub fn new(pool: &Pool) -> Arc<Self> {
        pool.register(Kept { slot: Mutex::new(None), bytes: 0.into() })
    }

    /// Runs `work` on the kept value, which is `None` if there is none. Afterwards the value is dropped if a
    /// borrower is waiting for memory.
    pub fn with<R>(&self, work: impl FnOnce(&mut Option<T>) -> R) -> R {
        let mut slot = self.slot.lock();
        let result = work(&mut slot);
        slot.take_if(|value| value.loan().pool.has_waiter());
        self.bytes.store(slot.as_ref().map_or(0, |value| value.loan().bytes), Relaxed);
        result
    }
}

impl<T: Borrower> Cache for Kept<T> {
    fn rank(&self) -> u64 {
        self.bytes.load(Relaxed)
    }

    fn shed(&self) -> bool {
        let value = self.slot.try_lock().and_then(|mut slot| slot.take());
        value.inspect(|_| self.bytes.store(0, Relaxed)).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::Error;

    impl Borrower for Loan {
        fn loan(&self) -> &Loan {
            self
        }
    }

    #[test]
    fn caches_keep_what_is_free_and_work_can_have_it_all() {
        let (pool, stop) = (Pool::new(1200), Stop::default());
        let (segments, table) = (Recent::new(&pool), Kept::new(&pool));
        (0..10).for_each(|key| segments.put(key, (), 50));
        assert_eq!(*pool.lent.lock(), 300);
        table.with(|slot| *slot = Some(pool.borrow(900, &stop).unwrap()));
        drop(pool.borrow(100, &stop).unwrap());
        assert_eq!((*pool.lent.lock(), segments.get(&6), segments.get(&5)), (1100, Some(()), None));

        let all = pool.borrow(1200, &stop).unwrap();
        assert!(table.with(|slot| slot.is_none()) && segments.get(&9).is_none());
        let impatient = stop.within(Some(Duration::from_millis(1)));
        assert!(matches!(pool.borrow(1, &impatient), Err(Error::Stopped)));
        drop(all);
        assert_eq!(*pool.lent.lock(), 0);
    }

    #[test]
    fn segments_go_while_the_process_lacks_room_though_the_pool_has_some() {
        // Each segment takes twice what it borrows.
        let (segment, stop) = (Arc::new(()), Stop::default());
        let alive = Arc::downgrade(&segment);
        let has_room = move |bytes| 100 * (alive.strong_count() as u64 - 1) + bytes <= 1300;
        let pool = Pool::gauged(1280, 1, Some(Box::new(has_room)));
        let (segments, table) = (Recent::new(&pool), Kept::new(&pool));
        table.with(|slot| *slot = Some(pool.borrow(10, &stop).unwrap()));
        (0..6).for_each(|key| segments.put(key, segment.clone(), 50));
        assert_eq!(*pool.lent.lock(), 310);

        drop(pool.borrow(900, &stop).unwrap());
        assert_eq!(Vec::from_iter((0..6).filter(|key| segments.get(key).is_some())), [2, 3, 4, 5]);
        assert!(table.with(|slot| slot.is_some()));
    }

    #[test]
    fn work_is_not_refused_for_what_the_gauge_says() {
        let pool = Pool::gauged(1000, 1, Some(Box::new(|_| false)));
        let segments = Recent::new(&pool);
        segments.put(0, (), 50);
        assert_eq!(pool.borrow(500, &Stop::default()).unwrap().bytes(), 500);
        assert_eq!(segments.get(&0), None);
    }

    #[test]
    fn a_table_grows_at_the_cost_of_a_larger_one_only() {
        let (pool, stop) = (Pool::new(1000), Stop::default());
        let other = Kept::new(&pool);
        for (others_bytes, wanted, is_granted) in [(300, 800, false), (700, 400, true)] {
            other.with(|slot| slot.take());
            other.with(|slot| *slot = Some(pool.borrow(others_bytes, &stop).unwrap()));
            assert_eq!(pool.empty_loan().resize(wanted, wanted), is_granted);
            assert_eq!(other.with(|slot| slot.is_none()), is_granted);
        }
    }
}
