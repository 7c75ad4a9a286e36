//! The memory that builds work in: reused from block to block, and shared out within a budget.

use super::even_moves::EvenMoves;
use super::odd_moves::{MovesDown, MovesUp};
use super::sweep::Sweep;
use parking_lot::{Condvar, Mutex};

#[derive(Default)]
pub struct Workspace {
    pub even: EvenMoves,
    pub up: MovesUp,
    pub down: MovesDown,
    pub sweep: Sweep,
}

pub struct Workspaces {
    capacity: u64,
    state: Mutex<State>,
    returned: Condvar,
}

#[derive(Default)]
struct State {
    /// Each with the most that a build in it has needed.
    idle: Vec<(Workspace, u64)>,
    /// Of those idle and those lent.
    bytes: u64,
}

/// Gives the workspace back when dropped.
pub struct Loan<'a> {
    owner: &'a Workspaces,
    bytes: u64,
    pub workspace: Workspace,
}

impl Workspaces {
    pub fn new(capacity: u64) -> Self {
        Workspaces { capacity, state: Mutex::default(), returned: Condvar::new() }
    }

    pub fn capacity(&self) -> u64 {
        self.capacity
    }

    /// Waits until `needed` bytes, which must be within the capacity, are free.
    pub fn borrow(&self, needed: u64) -> Loan<'_> {
        let mut state = self.state.lock();
        loop {
            let (workspace, held) = state.idle.pop().unwrap_or_default();
            let bytes = needed.max(held);
            state.bytes -= held;
            if state.bytes + bytes <= self.capacity {
                state.bytes += bytes;
                return Loan { owner: self, bytes, workspace };
            }
            if held == 0 {
                self.returned.wait(&mut state);
            }
        }
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        self.owner.state.lock().idle.push((std::mem::take(&mut self.workspace), self.bytes));
        self.owner.returned.notify_all();
    }
}
