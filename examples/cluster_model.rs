//! Estimates how a cone would run on a cluster, without building it. docs/cluster.md explains.
//!
//!     cargo run --release --example cluster_model -- 16,46 16,62

// The library keeps these private, and the model needs just these two.
#[allow(dead_code)]
#[path = "../src/tablebase/cone.rs"]
mod cone;
#[allow(dead_code)]
#[path = "../src/position/semigroup.rs"]
mod position;

use position::Semigroup;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

// Measured; see docs/cluster.md. A shape has about one move for each gap of its half.
const BUILD_SECONDS_PER_MOVE: f64 = 2.7e-8;
const CHECK_SECONDS_PER_MOVE: f64 = 2.3e-8;
const BYTES_PER_SHAPE: f64 = 2.3;

// Assumed: the delay from one task to the next, and the server's link of 10 Gbit/s.
const ROUND_TRIP_SECONDS: f64 = 0.005;
const LINK_BYTES_PER_SECOND: f64 = 1.25e9;

/// A plan of the model has this much work for each core, and ends before the next begins.
const PLAN_SECONDS: f64 = 20.0;

/// Cores, and the workers that they belong to.
const CLUSTERS: [(usize, usize); 3] = [(16, 16), (100, 4), (1000, 32)];

struct Block {
    genus: u64,
    shapes: f64,
    children: Vec<usize>,
    parents: u32,
}

/// A cone in the planner's order: depth first, each block after its children.
#[derive(Default)]
struct Cone {
    blocks: Vec<Block>,
    places: FxHashMap<Vec<u32>, usize>,
}

impl Cone {
    fn add(&mut self, half: &Semigroup) -> usize {
        if let Some(&place) = self.places.get(half.generators()) {
            return place;
        }
        let children: Vec<usize> = half.gaps().map(|gap| self.add(&half.adjoin(gap))).collect();
        children.iter().for_each(|&child| self.blocks[child].parents += 1);
        let shapes = cone::count_shapes(half) as f64;
        self.blocks.push(Block { genus: half.genus(), shapes, children, parents: 0 });
        self.places.insert(half.generators().to_vec(), self.blocks.len() - 1);
        self.blocks.len() - 1
    }

    /// Task 2b builds block b, and task 2b + 1 checks it.
    fn seconds(&self, task: usize) -> f64 {
        let Block { genus, shapes, .. } = self.blocks[task / 2];
        shapes * (genus + 1) as f64 * [BUILD_SECONDS_PER_MOVE, CHECK_SECONDS_PER_MOVE][task % 2]
    }

    fn before(&self, task: usize) -> impl Iterator<Item = usize> {
        let children = self.blocks[task / 2].children.iter().map(move |child| 2 * child + task % 2);
        children.chain((task % 2 == 1).then(|| task - 1))
    }

    /// The time that `cores` take for a run of tasks, low genus first, when all earlier are done.
    fn schedule(&self, tasks: std::ops::Range<usize>, cores: usize) -> f64 {
        let first = tasks.start;
        let (mut lacking, mut followers) = (vec![0; tasks.len()], vec![vec![]; tasks.len()]);
        for task in tasks.clone() {
            for earlier in self.before(task).filter(|&earlier| earlier >= first) {
                lacking[task - first] += 1;
                followers[earlier - first].push(task as u32);
            }
        }
        let turn = |task: usize| Reverse((self.blocks[task / 2].genus, task));
        let mut ready: BinaryHeap<_> =
            tasks.filter(|t| lacking[t - first] == 0).map(turn).collect();
        let (mut running, mut microseconds) = (BinaryHeap::new(), 0);
        loop {
            while running.len() < cores
                && let Some(Reverse((_, task))) = ready.pop()
            {
                let length = 1e6 * (self.seconds(task) + ROUND_TRIP_SECONDS);
                running.push(Reverse((microseconds + length as u64, task)));
            }
            let Some(Reverse((end, task))) = running.pop() else {
                return microseconds as f64 / 1e6;
            };
            microseconds = end;
            for follower in followers[task - first].iter().map(|&task| task as usize) {
                lacking[follower - first] -= 1;
                ready.extend((lacking[follower - first] == 0).then(|| turn(follower)));
            }
        }
    }

    fn schedule_in_plans(&self, cores: usize) -> f64 {
        let (mut first, mut work, mut time) = (0, 0.0, 0.0);
        for task in 0..2 * self.blocks.len() {
            work += self.seconds(task);
            if work >= PLAN_SECONDS * cores as f64 || task + 1 == 2 * self.blocks.len() {
                time += self.schedule(first..task + 1, cores);
                (first, work) = (task + 1, 0.0);
            }
        }
        time
    }

    /// If tasks went to workers at random, and a worker never fetched a block twice.
    fn fetched_bytes(&self, workers: f64) -> f64 {
        let copies =
            |readers: u32| (workers - 1.0) * (1.0 - (1.0 - 1.0 / workers).powf(readers.into()));
        self.blocks.iter().map(|b| BYTES_PER_SHAPE * b.shapes * copies(2 * b.parents + 1)).sum()
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    for argument in std::env::args().skip(1) {
        let root: sylver::Position = argument.parse()?;
        let half = Semigroup::generated_by(root.generators().iter().map(|n| n / 2));
        let half = half.filter(|_| root.gcd() == 2).ok_or(format!("{root} has no gcd-2 cone"))?;
        let mut cone = Cone::default();
        cone.add(&half);

        let (blocks, tasks) = (cone.blocks.len(), 0..2 * cone.blocks.len());
        let shapes: f64 = cone.blocks.iter().map(|block| block.shapes).sum();
        let moves: f64 = cone.blocks.iter().map(|b| b.shapes * (b.genus + 1) as f64).sum();
        let largest = cone.blocks.iter().map(|block| block.shapes).fold(0.0, f64::max);
        let work: f64 = tasks.clone().map(|task| cone.seconds(task)).sum();
        let (path, bytes) = (cone.schedule(tasks.clone(), usize::MAX), BYTES_PER_SHAPE * shapes);
        println!(
            "{root}: {blocks} blocks, {shapes} shapes, {moves:.3e} moves, {:.2} GB",
            bytes / 1e9
        );
        println!("  largest block {largest} shapes, work {work:.0} s, critical path {path:.1} s");
        for (cores, workers) in CLUSTERS {
            let (time, fetched) =
                (cone.schedule_in_plans(cores), cone.fetched_bytes(workers as f64));
            let link = (fetched + bytes) / LINK_BYTES_PER_SECOND;
            println!(
                "  {cores} cores in {workers} workers: {time:.0} s ({:.0} s as one plan), speed-up \
                 {:.0}, {:.1} bytes fetched per byte, link busy {link:.0} s, {:.0} tasks/s",
                cone.schedule(tasks.clone(), cores),
                work / time.max(link),
                fetched / bytes,
                tasks.len() as f64 / time.max(link),
            );
        }
    }
    Ok(())
}
