//! The executor that hands its tasks to workers.
//!
//! The campaign's thread decides what to send and stores what comes back, at the [`desk`]. A second
//! thread, the [`office`], talks to the server, also while the campaign is thinking.

mod backlog;
mod blocks;
mod board;
mod desk;
mod finite;
mod inputs;
mod office;
mod placing;
mod queue;

use super::link::Access;
use super::protocol::Uses;
use crate::campaign::executor::{Attempt, Context, Executor, Failure};
use crate::campaign::plan::Task;
use crate::campaign::verification::CheckedJournal;
use crate::campaign::{Observer, Settings};
use crate::error::Result;
use crate::position::Position;
use desk::Desk;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

/// A task that has failed this often is given up until the next run.
const MOST_ATTEMPTS: usize = 3;

/// How a run uses its cluster.
#[derive(Clone, Debug)]
pub struct Terms {
    /// A worker that is silent for this long loses its tasks.
    pub lease: Duration,
    /// The most bytes in the server's cache.
    pub server_cache: u64,
    pub settings: Settings,
    /// The store's directory, which gets the overview.
    pub store: PathBuf,
    /// What the coordinator may use to settle a dispute between two workers.
    pub memory: u64,
}

impl Terms {
    fn uses(&self) -> Uses {
        let Settings { use_finite_search, verify_as_it_goes, .. } = self.settings;
        Uses { finite_search: use_finite_search, checker: verify_as_it_goes }
    }
}

pub struct Coordinator {
    desk: Desk,
}

impl Coordinator {
    /// Connects, and sets up the run on the server. Dropping it clears the run away again.
    pub fn start(access: &Access, terms: Terms, observer: Arc<dyn Observer>) -> Result<Self> {
        Ok(Coordinator { desk: Desk::open(access, terms, observer)? })
    }

    /// However `work` ends, no order outlives it, so a late report finds nothing to act on.
    fn shift<T>(&mut self, work: impl FnOnce(&mut Desk) -> Result<T>) -> Result<T> {
        let result = work(&mut self.desk);
        self.desk.withdraw_orders();
        result
    }
}

impl Executor for Coordinator {
    fn cores(&self) -> usize {
        self.desk.crew().iter().map(|hand| hand.threads).sum::<usize>().max(1)
    }

    fn grain(&self) -> f64 {
        // A plan's critical path is a round trip for each genus, during which cores must be fed.
        0.1 * self.cores() as f64
    }

    fn finite_slots(&self) -> usize {
        self.desk.crew().len().max(1)
    }

    fn tablebase_memory(&self) -> u64 {
        self.desk.largest_tablebase().unwrap_or(u64::MAX)
    }

    fn run(&mut self, context: Context<'_>, plan: &[Task]) -> Result<Vec<Failure>> {
        self.shift(|desk| blocks::run(desk, context, plan))
    }

    fn search(
        &mut self,
        context: Context<'_>,
        positions: &[Position],
        limit: Duration,
    ) -> Result<Vec<Attempt>> {
        self.shift(|desk| finite::search(desk, context, positions, limit))
    }

    fn check_journal(&mut self, context: Context<'_>, journal: &mut CheckedJournal) -> Result<()> {
        self.shift(|desk| finite::check_journal(desk, context, journal))
    }

    fn forget(&mut self) {
        self.desk.begin_epoch();
    }
}
