//! Which worker gets a task.

use crate::campaign::task::BlockMemory;
use crate::cluster::protocol::WorkerId;

/// A worker that is present.
#[derive(Clone, Copy, Debug)]
pub struct WorkerSlot {
    pub id: WorkerId,
    pub threads: usize,
    pub memory: BlockMemory,
}

impl WorkerSlot {
    /// A shard belongs to the worker nearest to it. This is rendezvous hashing: workers get shards
    /// in proportion to their threads, and one that joins or leaves moves no shards but its own.
    pub fn distance(&self, shard: u64) -> f64 {
        let uniform = fastrand::Rng::with_seed(self.id ^ shard).f64();
        -(1.0 - uniform).ln() / self.threads as f64
    }
}

/// Most moves add a large number and leave the least generators as they are. So positions that
/// agree in those read the same blocks, or meet the same P-positions.
pub fn shard_of(generators: &[u32]) -> u64 {
    // On 16 workers, 3 and 4 fetch a quarter less than 2 or all of them.
    const DECIDING_GENERATORS: usize = 3;
    let least = &generators[..generators.len().min(DECIDING_GENERATORS)];
    let hash = blake3::hash(bytemuck::cast_slice(least));
    u64::from_le_bytes(*hash.as_bytes().first_chunk().expect("a hash has 32 bytes"))
}

/// What speaks against giving a task to a worker. The least is best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Objection {
    /// It would be checking its own result.
    pub made_it: bool,
    pub failures: usize,
}

impl Objection {
    pub fn to(slot: &WorkerSlot, makers: &[WorkerId], failed_on: &[WorkerId]) -> Self {
        let failures = failed_on.iter().filter(|&&id| id == slot.id).count();
        Objection { made_it: makers.contains(&slot.id), failures }
    }
}

/// The worker with the least objection, and of those the nearest.
pub fn choose<'a>(
    crew: impl IntoIterator<Item = &'a WorkerSlot>,
    objection: impl Fn(&WorkerSlot) -> Objection,
    distance: impl Fn(&WorkerSlot) -> f64,
) -> Option<(&'a WorkerSlot, Objection)> {
    let ranked = crew.into_iter().map(|slot| (slot, objection(slot), distance(slot)));
    let best = ranked.min_by(|a, b| a.1.cmp(&b.1).then(a.2.total_cmp(&b.2)));
    best.map(|(slot, objection, _)| (slot, objection))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn owner(crew: &[WorkerSlot], shard: u64, makers: &[WorkerId]) -> WorkerId {
        choose(crew, |h| Objection::to(h, makers, &[]), |h| h.distance(shard)).unwrap().0.id
    }

    fn crew() -> [WorkerSlot; 3] {
        let memory = BlockMemory { pool: 0, budget: 0 };
        [(11, 1), (12, 3), (13, 4)].map(|(id, threads)| WorkerSlot { id, threads, memory })
    }

    #[test]
    fn shards_follow_threads_and_stay_put_when_another_worker_leaves() {
        let shards = (2..4002).map(|n| shard_of(&[n, n + 1]));
        let owners: Vec<_> =
            shards.map(|s| (owner(&crew(), s, &[]), owner(&crew()[..2], s, &[]))).collect();
        for slot in crew() {
            let count = owners.iter().filter(|(before, _)| *before == slot.id).count();
            assert!(count.abs_diff(500 * slot.threads) < 120, "{slot:?} has {count}");
        }
        assert!(owners.iter().all(|(before, after)| before == after || *before == 13));
    }

    #[test]
    fn a_maker_checks_its_own_work_only_when_alone() {
        assert!((0..200).all(|shard| owner(&crew(), shard, &[13, 12]) == 11));
        assert_eq!(owner(&crew()[2..], 0, &[13]), 13);
    }
}
