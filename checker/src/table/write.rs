//! Writes a table in one pass: from batches, or from the tables of consecutive runs of them.

use super::{
    BUCKET_BYTES, Class, Extent, Footer, MAGIC, StoredArray, StoredRecord, Table, bucket_of, hash,
    parse_record, pattern, record_checksum,
};
use crate::error::{AtPath, Result};
use crate::format::Digest;
use crate::format::journal::Batch;
use crate::stop::Stop;
use std::cmp::Reverse;
use std::collections::binary_heap::PeekMut;
use std::collections::{BTreeMap, BinaryHeap};
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

/// With this many records in a bucket, about one absent key in a hundred passes the bucket's filter.
const RECORDS_PER_BUCKET: u64 = 5;
const BUFFER_BYTES: usize = 1 << 18;

/// A member on its way into a table, where the records ascend by the hash of their key.
#[derive(Clone, Copy)]
struct Record<'a> {
    hash: u64,
    key: &'a [u8],
    batch: u32,
}

/// The members of some consecutive batches, collected in memory to be written as a table.
pub struct Draft {
    batches: Range<u32>,
    classes: BTreeMap<Class, Members>,
    bytes: u64,
}

/// A draft's members of one class. Their keys, all of one length, lie end to end in `keys`.
#[derive(Default)]
struct Members {
    keys: Vec<u8>,
    entries: Vec<DraftMember>,
}

#[derive(Clone, Copy)]
struct DraftMember {
    hash: u64,
    /// How many keys come before this member's in [`Members::keys`].
    place: u32,
    batch: u32,
}

impl Draft {
    pub fn new(first_batch: u32) -> Self {
        Draft { batches: first_batch..first_batch, classes: BTreeMap::new(), bytes: 0 }
    }

    pub fn next_batch(&self) -> u32 {
        self.batches.end
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Adds the members of the next batch. If the batch is malformed this fails, but it still uses up its
    /// number.
    pub fn add(&mut self, batch: &Batch) -> Result<()> {
        let mut key = vec![];
        let index = self.batches.end;
        self.batches.end += 1;
        batch.for_each_position(|kunz| {
            let members = self.classes.entry(Class::write_key(kunz, &mut key)).or_default();
            let place = members.entries.len() as u32;
            members.entries.push(DraftMember { hash: hash(&key), place, batch: index });
            members.keys.extend_from_slice(&key);
            self.bytes += (key.len() + size_of::<DraftMember>()) as u64;
            Ok(())
        })
    }

    pub fn plan(&mut self) -> Plan<'_> {
        let sources = self.classes.iter_mut().map(|(&class, members)| {
            members.entries.sort_unstable_by_key(|member| (member.hash, member.place));
            (class, vec![Source::Memory(members)])
        });
        Plan { batches: self.batches.clone(), sources: sources.collect() }
    }
}

/// Records of one class, by ascending hash, that go into a new table.
#[derive(Clone, Copy)]
enum Source<'a> {
    Memory(&'a Members),
    Sealed(super::Section<'a>),
}

impl<'a> Source<'a> {
    fn len(self) -> usize {
        match self {
            Source::Memory(members) => members.entries.len(),
            Source::Sealed(section) => section.records().len(),
        }
    }

    fn record(self, place: usize) -> Option<Record<'a>> {
        match self {
            Source::Memory(Members { keys, entries }) => {
                let (&DraftMember { hash, place: at, batch }, length) =
                    (entries.get(place)?, keys.len() / entries.len());
                Some(Record { hash, key: &keys[at as usize * length..][..length], batch })
            }
            Source::Sealed(section) => {
                let length = section.class.record_bytes();
                let StoredRecord { key, batch, .. } =
                    parse_record(section.records.get(place * length..)?.get(..length)?)?;
                Some(Record { hash: hash(key), key, batch })
            }
        }
    }
}

/// What a new table will hold.
pub struct Plan<'a> {
    batches: Range<u32>,
    sources: BTreeMap<Class, Vec<Source<'a>>>,
}

impl<'a> Plan<'a> {
    /// Plans one table with the members of all of `tables`. They must be whole, and each must start at the
    /// batch where the one before ends.
    pub fn merging(tables: &[&'a Table]) -> Self {
        assert!(tables.windows(2).all(|pair| pair[0].batches().end == pair[1].batches().start));
        let mut sources: BTreeMap<Class, Vec<Source<'a>>> = BTreeMap::new();
        for section in tables.iter().flat_map(|table| table.sections()) {
            sources.entry(section.class).or_default().push(Source::Sealed(section));
        }
        Plan { batches: tables[0].batches().start..tables[tables.len() - 1].batches().end, sources }
    }

    pub fn batches(&self) -> Range<u32> {
        self.batches.clone()
    }

    /// An upper bound on the size of the file.
    pub fn most_bytes(&self) -> u64 {
        const MOST_FOOTER_BYTES: u64 = 128;
        let section = |(class, sources): (&Class, &Vec<Source<'_>>)| {
            let Counts { records, buckets } = counts(sources);
            records * class.record_bytes() as u64 + (buckets + 1) * BUCKET_BYTES as u64
        };
        let sections = self.sources.iter().map(|entry| section(entry) + MOST_FOOTER_BYTES);
        sections.sum::<u64>() + MOST_FOOTER_BYTES
    }

    /// Writes the table to `file`, which must be empty. `digest` is the digest of the last batch.
    pub fn write(&self, file: &File, path: &Path, digest: Digest, stop: &Stop) -> Result<()> {
        file.write_all_at(MAGIC, 0).at(path)?;
        let (mut end, mut sections) = (MAGIC.len() as u64, vec![]);
        for (&class, sources) in &self.sources {
            let extent = write_section(class, sources, Output::new(file, path, end), stop)?;
            end = extent.records.place.end;
            sections.push(extent);
        }
        let footer = Footer { batches: self.batches(), digest, sections };
        let footer = rkyv::to_bytes::<rkyv::rancor::Error>(&footer).expect("a footer is small");
        let (length, checksum) = ((footer.len() as u32).to_le_bytes(), xxh3_64(&footer));
        file.write_all_at(&[&footer[..], &length, &checksum.to_le_bytes()].concat(), end).at(path)
    }
}

/// The size of a section that is to be written.
struct Counts {
    /// The records in its sources. A member that occurs more than once is counted each time.
    records: u64,
    buckets: u64,
}

fn counts(sources: &[Source<'_>]) -> Counts {
    let records: u64 = sources.iter().map(|source| source.len() as u64).sum();
    Counts { records, buckets: records.div_ceil(RECORDS_PER_BUCKET).max(1) }
}

fn write_section(
    class: Class,
    sources: &[Source<'_>],
    mut buckets: Output<'_>,
    stop: &Stop,
) -> Result<Extent> {
    let bucket_count = counts(sources).buckets;
    let records_start = buckets.place.start + (bucket_count + 1) * BUCKET_BYTES as u64;
    let mut records = Output::new(buckets.file, buckets.path, records_start);
    // A heap of each source's next hash. An earlier source has earlier batches, and so comes first.
    let mut nexts = Vec::from_iter(sources.iter().map(|source| (source.record(0), 0)));
    let firsts =
        nexts.iter().enumerate().filter_map(|(at, next)| Some(Reverse((next.0?.hash, at))));
    let mut heap = BinaryHeap::from_iter(firsts);
    let (mut written, mut last_key) = (0u32, None);
    for bucket in 0..=bucket_count as usize {
        if bucket % 4096 == 0 {
            stop.check()?;
        }
        let (start, mut filter) = (written, 0u64);
        while let Some(mut least) = heap.peek_mut()
            && bucket_of(least.0.0, bucket_count) == bucket
        {
            let (next, place) = &mut nexts[least.0.1];
            let Record { hash, key, batch } = next.expect("it is on the heap");
            *place += 1;
            *next = sources[least.0.1].record(*place);
            match next {
                Some(Record { hash, .. }) => least.0.0 = *hash,
                None => _ = PeekMut::pop(least),
            }
            if last_key.replace((hash, key)) != Some((hash, key)) {
                let checksum = record_checksum(hash, batch);
                records.push([key, &batch.to_le_bytes(), &checksum.to_le_bytes()])?;
                (written, filter) = (written + 1, filter | pattern(hash));
            }
        }
        buckets.push([&filter.to_le_bytes(), &start.to_le_bytes()])?;
    }
    Ok(Extent { class, buckets: buckets.finish()?, records: records.finish()? })
}

/// One array of a file, written in order.
struct Output<'a> {
    file: &'a File,
    path: &'a Path,
    place: Range<u64>,
    buffer: Vec<u8>,
    hasher: Xxh3Default,
}

impl<'a> Output<'a> {
    fn new(file: &'a File, path: &'a Path, start: u64) -> Self {
        Output { file, path, place: start..start, buffer: vec![], hasher: Xxh3Default::new() }
    }

    #[inline]
    fn push<const N: usize>(&mut self, parts: [&[u8]; N]) -> Result<()> {
        parts.into_iter().for_each(|part| self.buffer.extend_from_slice(part));
        if self.buffer.len() < BUFFER_BYTES { Ok(()) } else { self.flush() }
    }

    fn flush(&mut self) -> Result<()> {
        self.file.write_all_at(&self.buffer, self.place.end).at(self.path)?;
        self.hasher.update(&self.buffer);
        self.place.end += self.buffer.len() as u64;
        self.buffer.clear();
        Ok(())
    }

    fn finish(mut self) -> Result<StoredArray> {
        self.flush().map(|()| StoredArray { place: self.place, checksum: self.hasher.digest() })
    }
}
