//! Whole commands, store included. Compare the figures within a group: they come from one run.

use criterion::{Criterion, SamplingMode};
use std::process::Command;

const CONE: &str = "search --position 16,26 --whole-cone --rows 512";
const DEEP: &str = "solve 8,30,34 --all-moves";
const FINITE: &str = "solve 16,21,156 --engine finite";

const GROUPS: [(&str, &str, &[&str]); 3] = [
    ("cone", CONE, &["--threads 1 --no-verify", "--threads 2 --no-verify", "--threads 1"]),
    ("deep rows", DEEP, &["--threads 1", "--threads 1 --verify"]),
    ("finite search", FINITE, &["--threads 1", "--threads 2", "--threads 1 --verify"]),
];

fn run(line: &str) {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let mut command = Command::new(env!("CARGO_BIN_EXE_sylver"));
    let output = command.args(line.split(' ')).current_dir(&folder).output().expect("sylver runs");
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
}

fn main() {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    for (name, command, variants) in GROUPS {
        let mut group = criterion.benchmark_group(name);
        group.sampling_mode(SamplingMode::Flat);
        for &flags in variants {
            group.bench_function(flags, |timer| timer.iter(|| run(&format!("{command} {flags}"))));
        }
        group.finish();
    }
    criterion.final_summary();
}
