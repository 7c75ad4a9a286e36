//! A sealed table: the members of a run of the journal's batches, each with the number of its batch.
//!
//! A table is written once and read in place. It says only what those batches hold, so a member is known to
//! be P exactly when its batch is verified. docs/store.md draws the layout.
//!
//! A record that is found has its own checksum tested, so damage can hide a member and never add
//! one. [`Table::is_whole`] finds the rest.

mod write;

pub use write::{Draft, Plan};

use crate::error::{AtPath, Error, Result};
use crate::format::Digest;
use crate::mapped::MappedFile;
use crate::stop::Stop;
use rkyv::rancor;
use std::fs::File;
use std::ops::Range;
use std::path::Path;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64, xxh3_64_with_seed};

const MAGIC: &[u8] = b"sylver table 1\n";

/// A bucket is a word of a Bloom filter, and the place of its first record.
const BUCKET_BYTES: usize = 8 + 4;
/// A record is a key, the number of its batch, and a checksum of both.
const RECORD_EXTRA_BYTES: usize = 4 + 4;

/// A multiplicity and a width of key. The members of one class have keys of one length, and share a section.
#[derive(
    rkyv::Archive,
    rkyv::Serialize,
    rkyv::Deserialize,
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
)]
pub struct Class {
    pub multiplicity: u32,
    /// The bytes that each Kunz coordinate takes in a key: the least of 1, 2 and 4 in which no coordinate has
    /// all its bits set.
    pub width: u32,
}

impl Class {
    /// Writes a member's key: its counts of gaps from residue 1 on, little-endian.
    pub fn write_key(kunz: &[u32], key: &mut Vec<u8>) -> Class {
        key.clear();
        let width = match kunz.iter().copied().max().unwrap_or(0) {
            ..0xff => 1,
            0xff..0xffff => 2,
            _ => 4,
        };
        match width {
            1 => key.extend(kunz.iter().map(|&count| count as u8)),
            _ => kunz.iter().for_each(|count| key.extend(&count.to_le_bytes()[..width as usize])),
        }
        Class { multiplicity: kunz.len() as u32 + 1, width }
    }

    fn record_bytes(self) -> usize {
        (self.multiplicity as usize - 1) * self.width as usize + RECORD_EXTRA_BYTES
    }
}

#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize, Clone, Debug)]
struct Footer {
    batches: Range<u32>,
    /// The digest of the last batch, which depends on the digests of all the batches before it.
    digest: Digest,
    sections: Vec<Extent>,
}

/// Where a section's two arrays are, each with its checksum.
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize, Clone, Debug)]
struct Extent {
    class: Class,
    buckets: StoredArray,
    records: StoredArray,
}

/// Where an array lies in the file, and the checksum of its bytes.
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize, Clone, Debug)]
struct StoredArray {
    place: Range<u64>,
    checksum: u64,
}

pub struct Table {
    map: MappedFile,
    footer: Footer,
}

impl Table {
    /// Maps a table, and tests the checksum of its footer only. `path` is used in error messages.
    pub fn open(file: &File, path: &Path) -> Result<Self> {
        let map = MappedFile::of(file).at(path)?;
        let footer = read_footer(&map).ok_or_else(|| Error::Damaged {
            path: path.into(),
            detail: "it is cut short, or a checksum fails".into(),
        })?;
        Ok(Table { map, footer })
    }

    pub fn batches(&self) -> Range<u32> {
        self.footer.batches.clone()
    }

    pub fn digest(&self) -> Digest {
        self.footer.digest
    }

    pub fn bytes(&self) -> u64 {
        self.map.len() as u64
    }

    pub fn sections(&self) -> impl Iterator<Item = Section<'_>> {
        self.footer.sections.iter().map(|extent| self.section_at(extent))
    }

    /// The first of its batches that holds the member with this key.
    pub fn batch_of(&self, class: Class, key: &[u8]) -> Option<u32> {
        let place =
            self.footer.sections.binary_search_by_key(&class, |extent| extent.class).ok()?;
        self.section_at(&self.footer.sections[place]).batch_of(key, hash(key))
    }

    /// Whether every array matches its checksum. This reads the whole file.
    pub fn is_whole(&self, stop: &Stop) -> Result<bool> {
        let arrays = self.footer.sections.iter().flat_map(|it| [&it.buckets, &it.records]);
        for StoredArray { place, checksum } in arrays {
            let mut hasher = Xxh3Default::new();
            for piece in self.part(place).chunks(1 << 24) {
                stop.check()?;
                hasher.update(piece);
            }
            if hasher.digest() != *checksum {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn section_at(&self, Extent { class, buckets, records }: &Extent) -> Section<'_> {
        let (buckets, records) =
            (self.part(&buckets.place).as_chunks().0, self.part(&records.place));
        Section { class: *class, buckets, records }
    }

    fn part(&self, place: &Range<u64>) -> &[u8] {
        self.map.get(place.start as usize..place.end as usize).unwrap_or_default()
    }
}

/// The file ends with the footer, its length and its checksum.
fn read_footer(bytes: &[u8]) -> Option<Footer> {
    let (rest, checksum) = bytes.strip_prefix(MAGIC)?.split_last_chunk()?;
    let (rest, length) = rest.split_last_chunk()?;
    let footer = &rest[rest.len().checked_sub(u32::from_le_bytes(*length) as usize)?..];
    let mut aligned = rkyv::util::AlignedVec::<16>::new();
    (xxh3_64(footer) == u64::from_le_bytes(*checksum))
        .then(|| aligned.extend_from_slice(footer))?;
    let footer = rkyv::from_bytes::<Footer, rancor::Error>(&aligned).ok()?;
    footer.sections.iter().all(|extent| extent.class.multiplicity > 1).then_some(footer)
}

/// The records of one class, by ascending hash.
#[derive(Clone, Copy)]
pub struct Section<'a> {
    pub class: Class,
    /// The buckets, and then an extra one that only marks where the records of the last bucket end.
    buckets: &'a [[u8; BUCKET_BYTES]],
    records: &'a [u8],
}

impl<'a> Section<'a> {
    /// The first batch that holds the member with this key. `hash` must be the key's [`hash()`]. The key
    /// itself is compared in full.
    #[inline]
    pub fn batch_of(&self, key: &[u8], hash: u64) -> Option<u32> {
        let bucket = bucket_of(hash, self.buckets.len().checked_sub(1)? as u64);
        let filter = u64::from_le_bytes(*self.buckets[bucket].first_chunk()?);
        if pattern(hash) & !filter == 0 { self.search(bucket, key, hash) } else { None }
    }

    fn search(&self, bucket: usize, key: &[u8], hash: u64) -> Option<u32> {
        let length = self.class.record_bytes();
        let start = |bucket: usize| {
            Some(u32::from_le_bytes(*self.buckets.get(bucket)?.last_chunk()?) as usize * length)
        };
        let mut records =
            self.records.get(start(bucket)?..start(bucket + 1)?)?.chunks_exact(length);
        let StoredRecord { batch, checksum, .. } =
            records.find_map(|record| parse_record(record).filter(|it| it.key == key))?;
        (checksum == record_checksum(hash, batch)).then_some(batch)
    }

    fn records(&self) -> std::slice::ChunksExact<'a, u8> {
        self.records.chunks_exact(self.class.record_bytes())
    }
}

/// The fields of a record as the file has them. The checksum has not been tested.
struct StoredRecord<'a> {
    key: &'a [u8],
    batch: u32,
    checksum: u32,
}

fn parse_record(record: &[u8]) -> Option<StoredRecord<'_>> {
    let (rest, checksum) = record.split_last_chunk()?;
    let (key, batch) = rest.split_last_chunk()?;
    Some(StoredRecord {
        key,
        batch: u32::from_le_bytes(*batch),
        checksum: u32::from_le_bytes(*checksum),
    })
}

#[inline]
pub fn hash(key: &[u8]) -> u64 {
    xxh3_64(key)
}

/// The bucket for a hash. It rises with the hash, so a table can be written and merged in one pass.
#[inline]
fn bucket_of(hash: u64, buckets: u64) -> usize {
    (u128::from(hash).wrapping_mul(buckets.into()) >> 64) as usize
}

/// The four bits that a key sets in its bucket's filter.
#[inline]
fn pattern(hash: u64) -> u64 {
    1 << (hash & 63) | 1 << (hash >> 6 & 63) | 1 << (hash >> 12 & 63) | 1 << (hash >> 18 & 63)
}

fn record_checksum(hash: u64, batch: u32) -> u32 {
    xxh3_64_with_seed(&batch.to_le_bytes(), hash) as u32
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::journal::{BatchWriter, Member};
    use std::collections::HashMap;
    use std::os::unix::fs::FileExt;

    /// Two tables of three batches each, their merger, and the first batch of each member.
    fn sample() -> (File, HashMap<Vec<u32>, u32>) {
        let (mut random, mut firsts) = (fastrand::Rng::with_seed(14), HashMap::new());
        let sealed = |plan: Plan<'_>| {
            let file = tempfile::tempfile().unwrap();
            plan.write(&file, Path::new("table"), [7; 32], &Stop::default()).unwrap();
            assert!(file.metadata().unwrap().len() <= plan.most_bytes());
            file
        };
        let parts = [0, 3].map(|first| {
            let mut draft = Draft::new(first);
            for batch in first..first + 3 {
                let mut writer = BatchWriter::default();
                for _ in 0..100 {
                    let most = random.choice([3, 3, 3, 3, 3, 3, 3, 3, 3, 300]).unwrap();
                    let kunz = Vec::from_iter((0..random.u32(1..6)).map(|_| random.u32(1..most)));
                    let replies = vec![0; kunz.iter().sum::<u32>() as usize - 1];
                    writer.push(Member { kunz: &kunz, replies: &replies });
                    firsts.entry(kunz).or_insert(batch);
                }
                draft.add(&writer.finish()).unwrap();
            }
            Table::open(&sealed(draft.plan()), Path::new("table")).unwrap()
        });
        (sealed(Plan::merging(&[&parts[0], &parts[1]])), firsts)
    }

    fn batch_of(table: &Table, kunz: &[u32]) -> Option<u32> {
        let mut key = vec![];
        table.batch_of(Class::write_key(kunz, &mut key), &key)
    }

    #[test]
    fn a_merged_table_has_just_the_members_each_with_its_first_batch() {
        let (file, firsts) = sample();
        let table = Table::open(&file, Path::new("table")).unwrap();
        assert!(table.batches() == (0..6) && table.is_whole(&Stop::default()).unwrap());
        for kunz in firsts.keys() {
            for step in [0, 1, 256] {
                let other = [&[kunz[0] + step], &kunz[1..]].concat();
                assert_eq!(batch_of(&table, &other), firsts.get(&other).copied());
            }
        }
    }

    #[test]
    fn no_flipped_bit_adds_a_member_or_moves_one_and_each_is_found() {
        let ((file, firsts), mut random) = (sample(), fastrand::Rng::with_seed(1));
        for _ in 0..300 {
            let (place, mut byte) = (random.u64(..file.metadata().unwrap().len()), [0]);
            file.read_exact_at(&mut byte, place).unwrap();
            let bit = random.u32(..8);
            file.write_all_at(&[byte[0] ^ 1 << bit], place).unwrap();
            if let Ok(table) = Table::open(&file, Path::new("table")) {
                assert!(!table.is_whole(&Stop::default()).unwrap());
                for (kunz, lane) in firsts.keys().flat_map(|k| (0..k.len()).map(move |l| (k, l))) {
                    let mut other = kunz.clone();
                    other[lane] ^= 1 << bit;
                    for kunz in [kunz, &other] {
                        let found = batch_of(&table, kunz);
                        assert!(found.is_none() || found == firsts.get(kunz).copied());
                    }
                }
            }
            file.write_all_at(&byte, place).unwrap();
        }
    }
}
