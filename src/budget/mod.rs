//! How much of the machine a run may use.

mod allocator;

use crate::error::{Error, Result};
use crate::pool::{Gauge, Pool};
use crate::units::show_size;
use rustix::process::{Resource, getrlimit};
use std::sync::Arc;
use std::thread::JoinHandle;
use sysinfo::System;

const MIN_MEMORY: u64 = 32 << 20;
/// The default budget on a system that does not report its memory, such as a container without `/proc`.
const BLIND_DEFAULT_MEMORY: u64 = 1 << 30;
/// The least memory that [`usable`] holds back, unless that is more than half of the budget.
const MIN_RESERVE: u64 = 16 << 20;
/// Segments are dropped from memory when less than the budget divided by this is left. The margin covers what
/// is allocated between two readings of the process's size.
const PART_KEPT_FREE: u64 = 16;
const STACK_BYTES: usize = 16 << 20;
const MAX_THREADS: usize = 1024;

/// Threads, and bytes of memory and disk.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub threads: usize,
    pub memory: u64,
    pub disk: Option<u64>,
    /// Whether all the memory of the process counts against the budget. In a program that uses the library it
    /// does not.
    pub is_for_process: bool,
}

impl Budget {
    /// Fills what is not given from what the machine, its control group and `ulimit` allow.
    pub fn new(threads: Option<usize>, memory: Option<u64>, disk: Option<u64>) -> Result<Self> {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let threads = threads.unwrap_or_else(cores);
        if !(1..=MAX_THREADS).contains(&threads) {
            return Err(Error::Input(format!(
                "--threads must be from 1 to {MAX_THREADS}, not {threads}"
            )));
        }
        if let Some(memory @ ..MIN_MEMORY) = memory {
            return Err(Error::Input(format!(
                "--memory must be at least {}, not {}",
                show_size(MIN_MEMORY),
                show_size(memory)
            )));
        }
        let memory = memory_within(memory, allowed_memory(threads));
        Ok(Budget { threads, memory, disk, is_for_process: false })
    }

    /// Makes the budget count all the memory that this process holds, and tunes the allocator to it.
    pub fn for_process(self) -> Self {
        allocator::fit_to(self.memory);
        Budget { is_for_process: true, ..self }
    }

    /// A budget of one thread and `memory` bytes, for a part of the work.
    pub const fn single(memory: u64) -> Self {
        Budget { threads: 1, memory, disk: None, is_for_process: false }
    }

    /// The pool for all of the memory but `set_aside` bytes.
    pub fn memory_pool(&self, set_aside: u64) -> Arc<Pool> {
        let most = self.memory - self.memory / PART_KEPT_FREE;
        let gauge: Gauge =
            Box::new(move |bytes| allocator::can_hold_within(most.saturating_sub(bytes)));
        Pool::gauged(
            usable(self.memory - set_aside),
            self.threads,
            self.is_for_process.then_some(gauge),
        )
    }

    pub fn thread_pool(&self) -> Result<rayon::ThreadPool> {
        let builder = rayon::ThreadPoolBuilder::new().num_threads(self.threads);
        let pool = builder.spawn_handler(|thread| spawn(|| thread.run()).map(drop)).build();
        pool.map_err(|error| self.thread_failure(&error))
    }

    pub fn thread_failure(&self, cause: &dyn std::error::Error) -> Error {
        Error::Internal(format!(
            "cannot start {} threads: {cause}; give fewer --threads, or a smaller --memory",
            self.threads
        ))
    }
}

/// The part of a memory budget that the work itself may use. A fifth is kept for bookkeeping and for the
/// allocator's slack. Some of that does not shrink with the budget, so a small one keeps more, up to half.
pub fn usable(memory: u64) -> u64 {
    (memory / 5 * 4).min(memory - MIN_RESERVE.min(memory / 2))
}

/// Starts a thread with the stack that the engines need.
pub fn spawn(work: impl FnOnce() + Send + 'static) -> std::io::Result<JoinHandle<()>> {
    #[cfg(test)]
    let work = crate::testing::Fault::handed_down(work);
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(work)
}

fn memory_within(asked: Option<u64>, allowed: Option<u64>) -> u64 {
    let wanted = asked.or(allowed.map(|allowed| allowed / 2)).unwrap_or(BLIND_DEFAULT_MEMORY);
    wanted.min(allowed.unwrap_or(u64::MAX)).max(MIN_MEMORY)
}

fn allowed_memory(threads: usize) -> Option<u64> {
    let mut system = System::new();
    system.refresh_memory();
    let total = Some(system.total_memory()).filter(|&total| total > 0);
    total.into_iter().chain(control_group_limit()).chain(process_limit(threads)).min()
}

/// The largest budget that `ulimit -d` and `ulimit -v` allow. They also count addresses that are reserved and
/// never used, which in a search come to over half as much again.
fn process_limit(threads: usize) -> Option<u64> {
    /// The addresses taken by the program itself, and by the threads that only wait.
    const FIXED_BYTES: u64 = 64 << 20;
    let limits = [Resource::Data, Resource::As].map(|resource| getrlimit(resource).current);
    let stacks = (threads * STACK_BYTES) as u64;
    Some(limits.into_iter().flatten().min()?.saturating_sub(FIXED_BYTES + stacks) / 8 * 5)
}

/// The least limit on this process's control group or any above it. Slurm sets one on the job.
fn control_group_limit() -> Option<u64> {
    let groups = std::fs::read_to_string("/proc/self/cgroup").ok()?;
    let limits = groups.lines().filter_map(|line| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (root, file) = match controllers {
            "" => ("/sys/fs/cgroup", "memory.max"),
            "memory" => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes"),
            _ => return None,
        };
        let limit = |group: &std::path::Path| {
            let text = std::fs::read_to_string(format!("{root}{}/{file}", group.display()));
            text.ok()?.trim().parse::<u64>().ok()
        };
        std::path::Path::new(group).ancestors().filter_map(limit).min()
    });
    limits.min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(target_os = "linux")]
    fn memory_outside_the_pool_drives_out_segments_only_if_the_budget_is_for_the_process() {
        let _outside = std::hint::black_box(vec![1u8; MIN_MEMORY as usize]);
        for is_for_process in [false, true] {
            let pool = Budget { is_for_process, ..Budget::single(MIN_MEMORY) }.memory_pool(0);
            let segments = crate::pool::Recent::new(&pool);
            (0..2).for_each(|key| segments.put(key, (), 1 << 20));
            assert_eq!(segments.get(&0).is_none(), is_for_process);
        }
    }

    #[test]
    fn memory_is_cut_only_to_a_limit_that_is_known() {
        let in_mib = |asked: Option<u64>, allowed: Option<u64>| {
            memory_within(asked.map(|n| n << 20), allowed.map(|n| n << 20)) >> 20
        };
        assert_eq!([Some(900), None].map(|asked| in_mib(asked, Some(500))), [500, 250]);
        assert_eq!([Some(9000), None].map(|asked| in_mib(asked, None)), [9000, 1024]);
        assert_eq!(in_mib(None, Some(20)), 32);
    }

    #[test]
    fn a_small_budget_keeps_more_than_a_fifth_for_the_allocator() {
        let in_mib = [28, 32, 48, 80, 1000].map(|memory| usable(memory << 20) >> 20);
        assert_eq!(in_mib, [14, 16, 32, 64, 800]);
    }
}
