//! Puts new P-positions in the table and in the journal, in one order.
//!
//! A position joins both under one lock. So a thread that finds it in the table, and rests a
//! position of its own on it, appends that one later.

use super::known::{Known, Size};
use super::kunz::{Kunz, Lane};
use crate::error::Result;
use crate::format::journal::{Batch, BatchWriter, Member};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// Takes the batches, in order.
pub type Journal<'a> = &'a (dyn Fn(Batch) -> Result<()> + Sync);

/// How long a member may wait for its batch to fill.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Recorder {
    filling: Mutex<Draft>,
    outbox: Mutex<Outbox>,
}

/// A batch before it is compressed, which happens outside the lock.
#[derive(Default)]
struct Draft {
    serial: u64,
    started: Option<Instant>,
    writer: BatchWriter,
}

/// Batches wait here for their turn. One that the journal refuses stays, and holds up the rest.
#[derive(Default)]
struct Outbox {
    next: u64,
    waiting: BTreeMap<u64, Batch>,
    refused: bool,
}

impl Recorder {
    /// Records `member`, whose key is `kunz`. Returns how many bytes now wait for a `flush`.
    pub fn record<L: Lane, const N: usize>(
        &self,
        known: &Known,
        kunz: &Kunz<L, N>,
        member: Member<'_>,
    ) -> Result<usize, Size> {
        let mut draft = self.filling.lock();
        if known.insert_member(kunz)? {
            draft.started.get_or_insert_with(Instant::now);
            draft.writer.push(member);
        }
        Ok(draft.writer.bytes())
    }

    /// Adds another key for a position that is recorded already.
    pub fn alias<L: Lane, const N: usize>(
        &self,
        known: &Known,
        kunz: &Kunz<L, N>,
    ) -> Result<(), Size> {
        let _one_at_a_time = self.filling.lock();
        known.insert(kunz).map(drop)
    }

    pub fn is_overdue(&self) -> bool {
        let started = self.filling.try_lock().and_then(|draft| draft.started);
        started.is_some_and(|started| started.elapsed() >= LONGEST_WAIT)
    }

    /// Offers the journal again what it refused before.
    pub fn retry(&mut self, journal: Journal<'_>) -> Result<()> {
        self.outbox.get_mut().refused = false;
        self.flush(journal)
    }

    /// Hands over the members so far. Only the call that meets a refusal returns the error.
    pub fn flush(&self, journal: Journal<'_>) -> Result<()> {
        let batch = self.take_draft().map(|draft| (draft.serial, draft.writer.finish()));
        let outbox = &mut *self.outbox.lock();
        outbox.waiting.extend(batch);
        while let Some(batch) = outbox.waiting.get(&outbox.next).filter(|_| !outbox.refused) {
            journal(batch.clone()).inspect_err(|_| outbox.refused = true)?;
            outbox.waiting.remove(&outbox.next);
            outbox.next += 1;
        }
        Ok(())
    }

    fn take_draft(&self) -> Option<Draft> {
        let mut draft = self.filling.lock();
        let next = Draft { serial: draft.serial + 1, ..Draft::default() };
        draft.started.map(|_| std::mem::replace(&mut *draft, next))
    }
}
