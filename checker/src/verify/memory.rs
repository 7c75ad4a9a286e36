//! Keeps the checker within its memory. Nothing here bears on what is accepted.

use crate::error::{Error, Result};
use crate::stop::Stop;
use crate::units::show_size;
use lru::LruCache;
use parking_lot::{Condvar, Mutex};
use std::hash::Hash;
use std::time::Duration;

pub fn too_large(what: &str, need: u64, allowed: u64) -> Error {
    Error::TooLarge(format!(
        "checking {what} needs {} of memory, and its share of --memory is {}",
        show_size(need),
        show_size(allowed)
    ))
}

/// Bytes that threads borrow for a while.
pub struct Pool {
    pub size: u64,
    lent: Mutex<u64>,
    returned: Condvar,
}

pub struct Loan<'a>(&'a Pool, u64);

impl Pool {
    pub fn new(size: u64) -> Self {
        Pool { size, lent: Mutex::new(0), returned: Condvar::new() }
    }

    /// Waits until `bytes`, or the whole pool if that is less, are free.
    pub fn borrow(&self, bytes: u64, stop: &Stop) -> Result<Loan<'_>> {
        let bytes = bytes.min(self.size);
        let mut lent = self.lent.lock();
        while bytes > self.size - *lent {
            stop.check()?;
            self.returned.wait_for(&mut lent, Duration::from_millis(100));
        }
        *lent += bytes;
        Ok(Loan(self, bytes))
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        *self.0.lent.lock() -= self.1;
        self.0.returned.notify_all();
    }
}

/// Holds the values used last, up to a total size.
pub struct Cache<K, V> {
    size: u64,
    held: Mutex<Held<K, V>>,
}

/// Each value with its size, and the sum of the sizes.
type Held<K, V> = (LruCache<K, (V, u64)>, u64);

impl<K: Hash + Eq, V: Clone> Cache<K, V> {
    pub fn new(size: u64) -> Self {
        Cache { size, held: Mutex::new((LruCache::unbounded(), 0)) }
    }

    pub fn get(&self, key: &K) -> Option<V> {
        self.held.lock().0.get(key).map(|(value, _)| value.clone())
    }

    pub fn put(&self, key: K, value: V, bytes: u64) {
        let (values, total) = &mut *self.held.lock();
        *total += bytes;
        *total -= values.put(key, (value, bytes)).map_or(0, |(_, replaced)| replaced);
        while *total > self.size
            && let Some((_, (_, freed))) = values.pop_lru()
        {
            *total -= freed;
        }
    }
}
