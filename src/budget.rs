//! How much of the machine a run may use.

use crate::error::{Error, Result};
use crate::units::show_size;
use std::thread::JoinHandle;
use sysinfo::System;

const MIN_MEMORY: u64 = 32 << 20;
const MIN_RESERVE: u64 = 16 << 20;
const MAX_THREADS: usize = 1024;

/// Threads, and bytes of memory and disk.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub threads: usize,
    pub memory: u64,
    pub disk: Option<u64>,
}

impl Budget {
    /// Fills what is not given from what the machine, or its control group, allows.
    pub fn new(threads: Option<usize>, memory: Option<u64>, disk: Option<u64>) -> Result<Self> {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let threads = threads.unwrap_or_else(cores);
        if !(1..=MAX_THREADS).contains(&threads) {
            return Err(Error::Input(format!(
                "--threads must be from 1 to {MAX_THREADS}, not {threads}"
            )));
        }
        let allowed = allowed_memory();
        let memory = memory.unwrap_or((allowed / 2).max(MIN_MEMORY));
        if memory < MIN_MEMORY {
            return Err(Error::Input(format!(
                "--memory must be at least {}, not {}",
                show_size(MIN_MEMORY),
                show_size(memory)
            )));
        }
        Ok(Budget { threads, memory: memory.min(allowed.max(MIN_MEMORY)), disk })
    }

    pub fn thread_pool(&self) -> Result<rayon::ThreadPool> {
        let builder = rayon::ThreadPoolBuilder::new().num_threads(self.threads);
        let pool = builder.spawn_handler(|thread| spawn(|| thread.run()).map(drop)).build();
        pool.map_err(|error| self.thread_failure(&error))
    }

    pub fn thread_failure(&self, cause: &dyn std::error::Error) -> Error {
        Error::Internal(format!("cannot start {} threads: {cause}", self.threads))
    }
}

/// A fifth of a memory budget is kept for bookkeeping and for the allocator's slack. That slack
/// comes in huge pages and does not shrink with the budget, so a small one keeps more, up to half.
pub fn usable(memory: u64) -> u64 {
    (memory / 5 * 4).min(memory - MIN_RESERVE.min(memory / 2))
}

/// Starts a thread with the stack that the engines need.
pub fn spawn(work: impl FnOnce() + Send + 'static) -> std::io::Result<JoinHandle<()>> {
    #[cfg(test)]
    let work = crate::testing::Fault::handed_down(work);
    std::thread::Builder::new().stack_size(16 << 20).spawn(work)
}

fn allowed_memory() -> u64 {
    let mut system = System::new();
    system.refresh_memory();
    control_group_limit().unwrap_or(u64::MAX).min(system.total_memory())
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
    use super::usable;

    #[test]
    fn a_small_budget_keeps_more_than_a_fifth_for_the_allocator() {
        let in_mib = [28, 32, 48, 80, 1000].map(|memory| usable(memory << 20) >> 20);
        assert_eq!(in_mib, [14, 16, 32, 64, 800]);
    }
}
