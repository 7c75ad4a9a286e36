//! The memory that builds work in: reused from block to block, and borrowed from the pool.

use super::even_moves::EvenMoves;
use super::moves_down::MovesDown;
use super::moves_up::MovesUp;
use super::sweep::Sweep;
use crate::error::Result;
use crate::pool::{Cache, Loan, Pool, SEGMENT_RANK};
use crate::stop::Stop;
use parking_lot::Mutex;
use std::sync::Arc;

#[derive(Default)]
pub struct Workspace {
    /// One part for each thread that shares the block.
    pub parts: Vec<ThreadPart>,
    pub up: MovesUp,
    pub sweep: Sweep,
}

/// The moves that one thread lists, when several share a block.
#[derive(Default)]
pub struct ThreadPart {
    pub even: EvenMoves,
    pub down: MovesDown,
}

struct IdleWorkspace {
    workspace: Workspace,
    /// Covers the most memory that a build in the workspace has needed.
    loan: Loan,
}

/// The workspaces that no build is using, kept for the next builds.
pub struct Workspaces {
    pool: Arc<Pool>,
    idle: Mutex<Vec<IdleWorkspace>>,
}

/// A workspace in use by one build. Dropping it returns the workspace to the idle ones, or frees it.
pub struct Borrowed<'a> {
    owner: &'a Workspaces,
    loan: Loan,
    pub workspace: Workspace,
}

impl Workspaces {
    pub fn new(pool: &Arc<Pool>) -> Arc<Self> {
        pool.register(Workspaces { pool: pool.clone(), idle: Mutex::default() })
    }

    pub fn capacity(&self) -> u64 {
        self.pool.size()
    }

    /// Borrows a workspace with a part for each thread that the pool allows. Waits until the pool has
    /// `shared` bytes free, and `per_thread` more for each of those threads.
    pub fn borrow(&self, shared: u64, per_thread: u64, stop: &Stop) -> Result<Borrowed<'_>> {
        let threads = self.pool.threads_for(shared, per_thread);
        let needed = shared + per_thread * threads as u64;
        // The lock must be gone before the loan grows, as the pool may then ask this very cache for room.
        let idle = self.idle.lock().pop();
        let idle = idle.and_then(|IdleWorkspace { workspace, mut loan }| {
            loan.resize(needed.max(loan.bytes()), 0).then_some((workspace, loan))
        });
        let (mut workspace, loan) = match idle {
            Some(idle) => idle,
            None => (Workspace::default(), self.pool.borrow(needed, stop)?),
        };
        workspace.parts.resize_with(threads, Default::default);
        Ok(Borrowed { owner: self, loan, workspace })
    }
}

impl Cache for Workspaces {
    fn rank(&self) -> u64 {
        self.idle.lock().iter().map(|idle| idle.loan.bytes() * SEGMENT_RANK).sum()
    }

    fn shed(&self) -> bool {
        let workspace = self.idle.lock().pop();
        workspace.is_some()
    }
}

impl Drop for Borrowed<'_> {
    fn drop(&mut self) {
        let Workspaces { pool, idle } = self.owner;
        // A workspace that holds much of the pool would leave no room to cache the children of later,
        // smaller blocks.
        let is_kept = !pool.has_waiter() && self.loan.bytes() <= pool.size() / 4;
        let workspace = std::mem::take(&mut self.workspace);
        if is_kept {
            let loan = std::mem::replace(&mut self.loan, pool.empty_loan());
            idle.lock().push(IdleWorkspace { workspace, loan });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pool::Recent;

    #[test]
    fn an_idle_workspace_grows_at_the_cost_of_the_caches() {
        let (pool, stop) = (Pool::new(1000), Stop::default());
        let (workspaces, segments) = (Workspaces::new(&pool), Recent::new(&pool));
        drop([200, 100].map(|bytes| workspaces.borrow(bytes, 0, &stop).unwrap()));
        segments.put("segment", (), 200);
        assert_eq!((workspaces.idle.lock().len(), segments.get(&"segment")), (2, Some(())));

        let grown = workspaces.borrow(1000, 0, &stop).unwrap();
        assert_eq!(grown.loan.bytes(), 1000);
        assert_eq!((workspaces.idle.lock().len(), segments.get(&"segment")), (0, None));
    }
}
