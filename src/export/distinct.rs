//! Drops the repeats from a stream of positions that need not fit in memory.

use crate::disk::{DiskBudget, Reservation};
use crate::error::{AtPath, Result};
use crate::format::varint;
use crate::position::Position;
use crate::stop::Stop;
use rustc_hash::{FxBuildHasher, FxHashSet};
use std::fs::File;
use std::hash::BuildHasher;
use std::io::{BufWriter, Read, Seek, Write};

/// The positions aimed for in one temporary file. This many take a few megabytes to sift for repeats.
const POSITIONS_A_BUCKET: u64 = 1 << 17;

/// The most temporary files, which is well within the 256 open files that some systems allow.
const MOST_BUCKETS: u64 = 128;

/// A set of positions on disk. Equal positions go to the same temporary file, so the files can be sifted
/// for repeats one at a time.
pub struct Distinct {
    buckets: Vec<BufWriter<File>>,
    space: Reservation,
}

impl Distinct {
    /// An empty set, sized for about `count` positions.
    pub fn new(count: u64, disk: &DiskBudget) -> Result<Self> {
        let buckets = (count / POSITIONS_A_BUCKET + 1).min(MOST_BUCKETS);
        let files = (0..buckets).map(|_| tempfile::tempfile().map(BufWriter::new));
        let buckets = files.collect::<Result<_, _>>().at(&tempfile::env::temp_dir())?;
        Ok(Distinct { buckets, space: disk.count(0) })
    }

    pub fn insert(&mut self, position: &Position) -> Result<()> {
        // No generator is 0, and no other varint has a zero byte, so that can end a record.
        let mut record = vec![];
        position.generators().iter().for_each(|&n| varint::write(&mut record, n));
        record.push(0);
        self.space.ask(record.len() as u64)?;
        let bucket = (FxBuildHasher.hash_one(position) >> 32) as usize % self.buckets.len();
        self.buckets[bucket].write_all(&record).or_else(|e| Err(e).at(&tempfile::env::temp_dir()))
    }

    pub fn for_each(
        self,
        stop: &Stop,
        mut visit: impl FnMut(&Position) -> Result<()>,
    ) -> Result<()> {
        for bucket in self.buckets {
            stop.check()?;
            let records = read_back(bucket).at(&tempfile::env::temp_dir())?;
            let mut seen = FxHashSet::default();
            for mut record in records.split(|&byte| byte == 0) {
                if !record.is_empty() && seen.insert(record) {
                    let generators = std::iter::from_fn(|| varint::read(&mut record).ok());
                    visit(&Position::named(generators.collect()))?;
                }
            }
        }
        Ok(())
    }
}

fn read_back(bucket: BufWriter<File>) -> std::io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (bucket.into_inner()?, vec![]);
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::position;

    #[test]
    fn each_position_comes_out_once_across_buckets() {
        let positions: Vec<Position> = (200..900).map(|n| position(&[128, 2 * n + 1])).collect();
        let mut distinct = Distinct::new(5 * POSITIONS_A_BUCKET, &DiskBudget::default()).unwrap();
        positions.iter().chain(&positions[..300]).for_each(|p| distinct.insert(p).unwrap());
        let mut shown = vec![];
        let keep = |position: &Position| {
            shown.push(position.clone());
            Ok(())
        };
        distinct.for_each(&Stop::default(), keep).unwrap();
        shown.sort();
        assert_eq!(shown, positions);
    }
}
