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
    /// One for each thread that shares the block.
    pub parts: Vec<(EvenMoves, MovesDown)>,
    pub up: MovesUp,
    pub sweep: Sweep,
}

/// Those that are idle, each with a loan for the most that a build in it has needed.
pub struct Workspaces {
    pool: Arc<Pool>,
    idle: Mutex<Vec<(Workspace, Loan)>>,
}

/// Gives the workspace back when dropped.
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

    /// Waits until `shared` bytes are free, and `own` more for each of the threads that it has parts for.
    pub fn borrow(&self, shared: u64, own: u64, stop: &Stop) -> Result<Borrowed<'_>> {
        let threads = self.pool.threads_for(shared, own);
        let needed = shared + own * threads as u64;
        // The lock must be gone before the loan grows, as the pool may then ask this very cache for room.
        let idle = self.idle.lock().pop();
        let idle = idle.and_then(|(workspace, mut loan)| {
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
        self.idle.lock().iter().map(|(_, loan)| loan.bytes() * SEGMENT_RANK).sum()
    }

    fn shed(&self) -> bool {
        let workspace = self.idle.lock().pop();
        workspace.is_some()
    }
}

impl Drop for Borrowed<'_> {
    fn drop(&mut self) {
        let Workspaces { pool, idle } = self.owner;
        // One that holds much of the pool would keep the children of later, smaller blocks out of it.
        let is_kept = !pool.has_waiter() && self.loan.bytes() <= pool.size() / 4;
        let workspace = std::mem::take(&mut self.workspace);
        if is_kept {
            idle.lock().push((workspace, std::mem::replace(&mut self.loan, pool.empty_loan())));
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
