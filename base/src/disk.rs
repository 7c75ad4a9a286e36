//! Counts all the files of a run against one budget.

use crate::error::{Error, Result};
use crate::units::show_size;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// A limit on disk space, with a count of the bytes in use. Clones share the count.
#[derive(Clone, Debug, Default)]
pub struct DiskBudget {
    limit: Option<u64>,
    used: Arc<AtomicU64>,
}

impl DiskBudget {
    pub fn new(limit: Option<u64>) -> Self {
        DiskBudget { limit, used: Arc::default() }
    }

    pub fn limit(&self) -> Option<u64> {
        self.limit
    }

    /// The bytes of all reservations together.
    pub fn used(&self) -> u64 {
        self.used.load(Relaxed)
    }

    /// How much of the budget bulk data may fill. A sixteenth is left for the small records that are never
    /// refused.
    pub fn limit_for_bulk(&self) -> u64 {
        self.limit.map_or(u64::MAX, |limit| limit - limit / 16)
    }

    /// The error for bulk data that does not fit.
    pub fn refusal(&self) -> Error {
        let limit = show_size(self.limit.unwrap_or(u64::MAX));
        Error::Disk(format!(
            "the files have reached their budget of {limit}; raise --disk to go on"
        ))
    }

    /// Counts bytes that are on disk already, even if they exceed the limit.
    pub fn count(&self, bytes: u64) -> Reservation {
        let mut reservation = Reservation { budget: self.clone(), bytes: 0 };
        reservation.add(bytes);
        reservation
    }

    /// Reserves room for `bytes` of bulk data, or fails if they do not fit.
    pub fn reserve(&self, bytes: u64) -> Result<Reservation> {
        let mut reservation = self.count(0);
        reservation.ask(bytes).map(|()| reservation)
    }
}

/// Bytes that count against a budget until this value is dropped.
#[derive(Debug)]
pub struct Reservation {
    budget: DiskBudget,
    bytes: u64,
}

impl Reservation {
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Adds `bytes` of bulk data, if they fit.
    pub fn ask(&mut self, bytes: u64) -> Result<()> {
        if self.budget.used().saturating_add(bytes) > self.budget.limit_for_bulk() {
            return Err(self.budget.refusal());
        }
        self.add(bytes);
        Ok(())
    }

    /// Adds `bytes` whether or not they fit.
    pub fn add(&mut self, bytes: u64) {
        self.budget.used.fetch_add(bytes, Relaxed);
        self.bytes += bytes;
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.budget.used.fetch_sub(self.bytes, Relaxed);
    }
}
