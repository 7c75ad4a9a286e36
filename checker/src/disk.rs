//! Counts all the files of a run against one budget.

use crate::error::{Error, Result};
use crate::units::show_size;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// Its clones share the count.
#[derive(Clone, Debug, Default)]
pub struct DiskBudget {
    limit: Option<u64>,
    used: Arc<AtomicU64>,
}

impl DiskBudget {
    pub fn new(limit: Option<u64>) -> Self {
        DiskBudget { limit, used: Arc::default() }
    }

    /// For bytes that are on disk already.
    pub fn count(&self, bytes: u64) -> Reservation {
        let mut reservation = Reservation { budget: self.clone(), bytes: 0 };
        reservation.add(bytes);
        reservation
    }

    pub fn reserve(&self, bytes: u64) -> Result<Reservation> {
        let mut reservation = self.count(0);
        reservation.ask(bytes).map(|()| reservation)
    }
}

/// The bytes of some files, which count until it is dropped.
#[derive(Debug)]
pub struct Reservation {
    budget: DiskBudget,
    bytes: u64,
}

impl Reservation {
    /// Adds `bytes` if they fit, with a sixteenth left for the small records that are never refused.
    pub fn ask(&mut self, bytes: u64) -> Result<()> {
        let needed = (self.budget.used.load(Relaxed) + bytes) / 16 * 17;
        if let Some(limit) = self.budget.limit.filter(|&limit| needed > limit) {
            return Err(Error::Disk(format!(
                "the files have reached their budget of {}; raise --disk to go on",
                show_size(limit)
            )));
        }
        self.add(bytes);
        Ok(())
    }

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
