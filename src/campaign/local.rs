//! The executor that needs no server: the engines and the checker, on this process's threads.

use super::executor::{Attempt, Context, Executor, Failure};
use super::plan::{Kind, Task};
use super::schedule::run_plan;
use super::session::Shares;
use super::verification::{mark_segment, void_segment};
use crate::error::{Error, Result};
use crate::finite::FiniteEngine;
use crate::format::journal::Batch;
use crate::position::Position;
use crate::tablebase::Tablebase;
use crate::verify::BlockChecker;
use parking_lot::Mutex;
use std::time::{Duration, Instant};

pub struct Local {
    threads: usize,
    shares: Shares,
    tablebase: Tablebase,
    checker: BlockChecker,
    /// Made when first needed, with the count of the journal's batches that its table holds.
    finite: Option<(FiniteEngine, usize)>,
}

impl Local {
    pub fn new(threads: usize, shares: Shares) -> Self {
        let tablebase = Tablebase::new(shares.tablebase);
        let checker = BlockChecker::new(shares.block_checker);
        Local { threads, shares, tablebase, checker, finite: None }
    }
}

impl Executor for Local {
    fn cores(&self) -> usize {
        self.threads
    }

    fn grain(&self) -> f64 {
        0.005 * (self.threads * self.threads) as f64
    }

    fn finite_slots(&self) -> usize {
        1
    }

    fn tablebase_memory(&self) -> u64 {
        self.shares.tablebase
    }

    fn run(&mut self, context: Context<'_>, plan: &[Task]) -> Result<Vec<Failure>> {
        let Context { store, stop, observer, .. } = context;
        let rejected = Mutex::new(vec![]);
        let result = run_plan(context, plan, |task| {
            let Task { half, index, .. } = task;
            match task.kind {
                Kind::Build => {
                    store.add_segment(self.tablebase.build(store, half, *index, stop)?)?
                }
                Kind::Check => {
                    let checked = self.checker.check(store, half.generators(), *index, stop);
                    if let Err(Error::Rejected(_)) = checked {
                        rejected.lock().push((half.clone(), *index));
                    }
                    checked.and_then(|()| mark_segment(store, half, *index))?;
                }
            }
            observer.advance(task.shapes);
            Ok(())
        });
        // Only now, when no thread is still building on them.
        for (half, index) in rejected.into_inner() {
            void_segment(store, &half, index)?;
            self.forget();
        }
        result
    }

    fn search(
        &mut self,
        Context { store, pool, observer, stop }: Context<'_>,
        positions: &[Position],
        limit: Duration,
    ) -> Result<Vec<Attempt>> {
        let new = || (FiniteEngine::new(self.shares.finite, store.spill_directory()), 0);
        let (engine, loaded) = self.finite.get_or_insert_with(new);
        if *loaded < store.catalogue().batches().len() {
            observer.begin("loading the journal of finite P-positions", None);
        }
        while *loaded < store.catalogue().batches().len() {
            stop.check()?;
            engine.load(&store.batch(*loaded)?)?;
            *loaded += 1;
        }
        let journal = |batch: Batch| {
            observer.found_finite(batch.members.into());
            store.add_batch(batch)
        };
        let mut attempts = vec![];
        for position in positions {
            let (start, slice) = (Instant::now(), stop.within(Some(limit)));
            let verdict = pool.install(|| engine.solve(position, &slice, &journal));
            *loaded = store.catalogue().batches().len();
            attempts.push(match verdict {
                Ok(verdict) => Attempt::Decided(verdict),
                Err(Error::Stopped) => Attempt::Paused(start.elapsed()),
                Err(Error::TooLarge(reason)) => Attempt::Failed(reason),
                Err(error) => return Err(error),
            });
        }
        Ok(attempts)
    }

    fn forget(&mut self) {
        *self = Local::new(self.threads, self.shares);
    }
}
