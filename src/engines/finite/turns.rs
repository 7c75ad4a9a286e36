//! Several search paths on one thread, which take turns.
//!
//! In a table far larger than the processor's caches, a lone path mostly waits for memory. So a path
//! asks for the cache lines that it needs next, and passes the turn to the others while those arrive.

use corosensei::stack::DefaultStack;
use corosensei::{ScopedCoroutine, Yielder};
use std::cell::Cell;
use std::io;

/// Two paths leave some of the wait for memory, and four gain nothing over three.
const PATHS_PER_THREAD: usize = 3;

/// The stack of each path, which is as large as a thread's. Only the pages that it reaches take memory.
const STACK_BYTES: usize = 16 << 20;

/// How many threads search in a round, and whether each runs several paths by turns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Crew {
    pub threads: usize,
    pub takes_turns: bool,
}

impl Crew {
    pub const SOLO: Crew = Crew { threads: 1, takes_turns: false };

    pub fn paths(self) -> usize {
        self.threads * if self.takes_turns { PATHS_PER_THREAD } else { 1 }
    }

    pub fn with_fewer_paths(self) -> Crew {
        let threads = if self.takes_turns { self.threads } else { self.threads / 2 };
        Crew { threads, takes_turns: false }
    }
}

/// The hashes of positions that the paths of one thread are expanding. Unlike the team's marks they are set
/// at once, or paths that take turns would follow each other step for step.
type Occupied = [Cell<u64>; 256];

/// A path's link to the others on its thread.
#[derive(Clone, Copy)]
pub struct Turn<'a>(Option<(&'a Yielder<(), ()>, &'a Occupied)>);

impl<'a> Turn<'a> {
    pub const ALONE: Self = Turn(None);

    #[inline(always)]
    pub fn is_shared(self) -> bool {
        self.0.is_some()
    }

    /// Lets each of the other paths run until it passes too. The caller must hold no lock.
    #[inline(always)]
    pub fn pass(self) {
        if let Some((yielder, _)) = self.0 {
            yielder.suspend(());
        }
    }

    /// Whether another path on this thread seems to be expanding the position with this hash. A wrong
    /// answer costs only time.
    #[inline(always)]
    pub fn is_occupied(self, hash: u64) -> bool {
        self.slot(hash).is_some_and(|slot| slot.get() == hash)
    }

    #[inline(always)]
    pub fn occupy(self, hash: u64) {
        self.slot(hash).inspect(|slot| slot.set(hash));
    }

    #[inline(always)]
    pub fn vacate(self, hash: u64) {
        self.slot(hash).filter(|slot| slot.get() == hash).inspect(|slot| slot.set(0));
    }

    #[inline(always)]
    fn slot(self, hash: u64) -> Option<&'a Cell<u64>> {
        self.0.map(|(_, occupied)| &occupied[hash as usize % occupied.len()])
    }
}

/// Runs `work` on each share as a coroutine, by turns, until all have ended. It fails only if their stacks
/// cannot be allocated.
pub fn take_turns<S>(shares: [S; PATHS_PER_THREAD], work: impl Fn(S, Turn)) -> io::Result<()> {
    let (occupied, work) = (&[const { Cell::new(0) }; _], &work);
    let bytes = STACK_BYTES;
    #[cfg(test)]
    let bytes = crate::testing::Fault::StacksRefused.spoil(bytes, |bytes| *bytes = usize::MAX / 4);
    let [first, second, third] = shares.map(|share| {
        let path = move |yielder: &_, ()| work(share, Turn(Some((yielder, occupied))));
        DefaultStack::new(bytes).map(|stack| ScopedCoroutine::with_stack(stack, path))
    });
    let (first, second, third) = (first?, second?, third?);
    first.scope(|mut first| {
        second.scope(|mut second| {
            third.scope(|mut third| {
                let mut paths = [first.as_mut(), second.as_mut(), third.as_mut()];
                while paths.iter().any(|path| !path.done()) {
                    for path in paths.iter_mut().filter(|path| !path.done()) {
                        path.resume(());
                    }
                }
            });
        });
    });
    Ok(())
}
