//! Puts new P-positions in the table and in the journal, in the same order.
//!
//! A position is added to both under one lock. So if a thread finds it in the table and uses it to prove
//! another position, that other position comes later in the journal.

use super::known::{Known, VectorSize};
use super::kunz::{Kunz, Lane};
use crate::error::Result;
use crate::format::journal::{Batch, BatchWriter, Member};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// The callback that appends a batch to the journal. It is given the batches in order.
pub type AppendBatch<'a> = &'a (dyn Fn(Batch) -> Result<()> + Sync);

/// How long a member may wait for its batch to fill.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Recorder {
    filling: Mutex<BatchDraft>,
    outbox: Mutex<Outbox>,
}

/// The batch that is being filled. It is compressed only after it has been taken out of the lock.
#[derive(Default)]
struct BatchDraft {
    /// The batch's place in the order of the journal.
    serial: u64,
    /// When its first member was added, or `None` while it is empty.
    started: Option<Instant>,
    writer: BatchWriter,
}

/// Finished batches wait here until all earlier ones are in the journal. A batch that the journal refuses
/// stays, and holds up the rest.
#[derive(Default)]
struct Outbox {
    /// The serial number of the batch that must go next.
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
    ) -> Result<usize, VectorSize> {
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
    ) -> Result<(), VectorSize> {
        let _one_at_a_time = self.filling.lock();
        known.insert(kunz).map(drop)
    }

    pub fn is_overdue(&self) -> bool {
        let started = self.filling.try_lock().and_then(|draft| draft.started);
        started.is_some_and(|started| started.elapsed() >= LONGEST_WAIT)
    }

    /// Offers the journal again what it refused before.
    pub fn retry(&mut self, journal: AppendBatch<'_>) -> Result<()> {
        self.outbox.get_mut().refused = false;
        self.flush(journal)
    }

    /// Hands the members recorded so far to the journal. If the journal refuses a batch, only the call that
    /// offered it returns the error; later calls queue their batches until [`Recorder::retry`].
    pub fn flush(&self, journal: AppendBatch<'_>) -> Result<()> {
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

    fn take_draft(&self) -> Option<BatchDraft> {
        let mut draft = self.filling.lock();
        let next = BatchDraft { serial: draft.serial + 1, ..BatchDraft::default() };
        draft.started.map(|_| std::mem::replace(&mut *draft, next))
    }
}
