//! Reads a store of format 1 or 2, in which one log of packs held results and bulk alike.
//!
//! Its records become entries of a ledger, and its packs become the cache just as they are. So a
//! writer migrates such a store without copying any bulk.

use super::cache::packs::PackReader;
use super::frame::{self, HEADER_BYTES};
use super::layout::Layout;
use super::ledger::catalogue::Catalogue;
use super::ledger::digests;
use super::ledger::entry::{Entry, Mark, NO_DIGEST_YET, SegmentFacts, StoredBatch, Subject};
use super::record::{IndexedRecord, PackState, Place, Record, ReleasedIndex, ReleasedManifest};
use crate::error::{AtPath, Error, Result};
use crate::format::Digest;
use crate::format::claim::{Cases, Claim};
use crate::format::segment::{Segment, SegmentHead};
use crate::stop::Stop;
use crate::units::show_size;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

const NOTICE_INTERVAL: Duration = Duration::from_secs(5);

/// The contents of a store of format 1 or 2, as earlier releases wrote it. In those formats a piece is named by
/// the digest of its frame.
#[derive(Default)]
pub struct ReleasedStore {
    segments: Vec<(SegmentHead, Place)>,
    batches: Vec<StoredBatch>,
    orphans: Vec<StoredBatch>,
    claims: Vec<ReleasedClaim>,
    /// The version of the checker that accepted each piece.
    marks: FxHashMap<Digest, u32>,
    to_mend: Option<Vec<Claim>>,
    /// An [`Error::Damaged`] for each file that was found cut, altered or missing.
    pub damage: Vec<Error>,
    has_loss: bool,
    /// The length of each pack's file, by its number, which shows the segments that were cut off.
    pack_lengths: FxHashMap<u32, u64>,
}

struct ReleasedClaim {
    claim: Claim,
    cases: Option<Arc<Cases>>,
    frame: Digest,
}

impl ReleasedStore {
    /// Replays the records of all the packs, in order. Nothing on disk is changed.
    pub fn read(layout: &Layout, manifest: Option<ReleasedManifest>) -> Result<Self> {
        let present = layout.pack_numbers()?.into_iter().chain(layout.index_numbers()?);
        let unlisted = present.map(|number| PackState { number, ..PackState::default() });
        let listed = manifest.into_iter().flat_map(|manifest| manifest.packs);
        let packs = BTreeMap::from_iter(unlisted.chain(listed).map(|state| (state.number, state)));
        let mut store = ReleasedStore::default();
        packs.into_values().try_for_each(|state| store.read_pack(layout, state))?;
        Ok(store)
    }

    fn note(&mut self, path: PathBuf, detail: &str) {
        self.damage.push(Error::Damaged { path, detail: detail.into() });
    }

    /// An index lists the records at the start of its pack, without their bulk.
    fn read_index(&mut self, layout: &Layout, state: PackState) -> Result<ReleasedIndex> {
        let (path, is_own) =
            (layout.index(state.number), |it: &IndexedRecord| it.place.pack == state.number);
        let bytes = frame::read_if_present(&path)?;
        let frame = bytes.as_deref().and_then(|bytes| frame::decode(bytes.get(HEADER_BYTES..)?));
        let index = frame.and_then(|frame| frame::unarchive::<ReleasedIndex>(frame.head));
        let index = index.filter(|index| index.entries.iter().all(is_own));
        if index.is_none() && (bytes.is_some() || state.indexed) {
            self.note(path, if bytes.is_some() { frame::CHECKSUM_FAILS } else { frame::MISSING });
        }
        Ok(index.unwrap_or_default())
    }

    fn read_pack(&mut self, layout: &Layout, state: PackState) -> Result<()> {
        let (path, index) = (layout.pack(state.number), self.read_index(layout, state)?);
        let promised = state.synced.max(index.covered);
        // What an index lists is known even if its bulk is lost.
        index.entries.into_iter().for_each(|it| self.apply(it.record, it.place));
        let length = match path.metadata() {
            Err(error) if frame::is_gone(&error) => 0,
            metadata => metadata.at(&path)?.len(),
        };
        let mut is_altered = false;
        self.pack_lengths.insert(state.number, length);
        if length > index.covered {
            let bytes = frame::read_if_present(&path)?.unwrap_or_default();
            // A writer may have made it longer meanwhile.
            self.pack_lengths.insert(state.number, bytes.len() as u64);
            let start = (index.covered as usize).max(HEADER_BYTES);
            is_altered = self.scan(&bytes, state.number, start, promised);
        }
        if length < promised || is_altered {
            let cut = if length == 0 { frame::MISSING } else { frame::CUT_SHORT };
            self.note(path, if length < promised { cut } else { frame::CHECKSUM_FAILS });
            self.has_loss = true;
        }
        Ok(())
    }

    /// Takes in the records from `offset` on, and says whether any of the first `promised` bytes are
    /// broken. Beyond those, a broken frame is just where a crash ended the log.
    fn scan(&mut self, bytes: &[u8], pack: u32, mut offset: usize, promised: u64) -> bool {
        let mut is_altered = false;
        while offset < bytes.len() {
            let frame = frame::decode(&bytes[offset..]);
            match frame.and_then(|frame| Some((frame::unarchive(frame.head)?, frame))) {
                Some((record, frame)) => {
                    let (length, digest) = (frame.bytes.len() as u32, frame.digest);
                    self.apply(record, Place { pack, offset: offset as u64, length, digest });
                    offset += frame.bytes.len();
                }
                // Stop at a broken frame beyond the promised bytes. If none were promised, whole frames further
                // on are still worth looking for.
                None if offset as u64 >= promised && promised > 0 => break,
                None => {
                    let next = frame::next_marker(bytes, offset);
                    is_altered |= promised > 0 || next.is_some();
                    offset = next.unwrap_or(bytes.len());
                }
            }
        }
        is_altered
    }

    fn apply(&mut self, record: Record, place: Place) {
        let last_batch = self.batches.last().map(|batch| batch.place.digest).unwrap_or_default();
        let frame = place.digest;
        match record {
            Record::Segment(_) | Record::Gcd3Segment(_) => {
                self.segments.extend(record.into_segment_head().map(|head| (head, place)));
            }
            Record::Batch { previous, members } if previous == last_batch => {
                self.batches.push(StoredBatch { members, place });
            }
            Record::Batch { members, .. } => self.orphans.push(StoredBatch { members, place }),
            Record::Claim(claim) => self.claims.push(ReleasedClaim { claim, cases: None, frame }),
            Record::Cases(cases) => {
                self.claims.push(ReleasedClaim {
                    claim: cases.claim(),
                    cases: Some(cases.into()),
                    frame,
                });
            }
            Record::Verified { digest, checker } => _ = self.marks.insert(digest, checker),
            Record::Void(digests) => self.void(&digests.into_iter().collect()),
            Record::Loss => self.withdraw_claims(),
            Record::Mended => self.to_mend = None,
            Record::Audit => self.marks.clear(),
            Record::Audited => {}
        }
    }

    fn void(&mut self, digests: &rustc_hash::FxHashSet<Digest>) {
        digests.iter().for_each(|digest| _ = self.marks.remove(digest));
        self.segments.retain(|(_, place)| !digests.contains(&place.digest));
        self.claims.retain(|stored| !digests.contains(&stored.frame));
        self.orphans.retain(|orphan| !digests.contains(&orphan.place.digest));
        let kept = self.batches.iter().take_while(|batch| !digests.contains(&batch.place.digest));
        self.batches.truncate(kept.count());
    }

    fn withdraw_claims(&mut self) {
        for ReleasedClaim { claim, frame, .. } in std::mem::take(&mut self.claims) {
            self.marks.remove(&frame);
            self.to_mend.get_or_insert_default().push(claim);
        }
        self.to_mend.get_or_insert_default();
    }

    /// The catalogue for a command that only reads. Its segments have [`NO_DIGEST_YET`], as reading every one
    /// of them for its digest would take too long.
    pub fn catalogue_to_read(&mut self) -> Catalogue {
        let is_there = |place: &Place| place.end() <= self.pack_lengths[&place.pack];
        let places = self.segments.iter().map(|(_, place)| place);
        let digests = places.map(|place| is_there(place).then_some(NO_DIGEST_YET)).collect();
        self.catalogue(digests)
    }

    /// The catalogue for a migration. This reads every segment, to give it the digest of its cells.
    pub fn catalogue_to_keep(
        &mut self,
        packs: &PackReader,
        tell: fn(&str),
        stop: &Stop,
    ) -> Result<Catalogue> {
        let total: u64 = self.segments.iter().map(|(_, place)| u64::from(place.length)).sum();
        let (mut digests, mut done, mut told) = (vec![], 0, Instant::now());
        tell(&format!(
            "migrating the store to format {}, which reads {} once",
            frame::FORMAT_VERSION,
            show_size(total)
        ));
        for (head, place) in &self.segments {
            stop.check()?;
            digests.push(match packs.bulk(*place) {
                Ok(packed_rows) => {
                    Some(digests::of_segment(&Segment { head: head.clone(), packed_rows }))
                }
                Err(Error::Damaged { path, detail }) => {
                    if !self
                        .damage
                        .iter()
                        .any(|it| matches!(it, Error::Damaged { path: p, .. } if *p == path))
                    {
                        self.damage.push(Error::Damaged { path, detail });
                    }
                    self.has_loss = true;
                    None
                }
                Err(error) => return Err(error),
            });
            done += u64::from(place.length);
            if told.elapsed() >= NOTICE_INTERVAL {
                tell(&format!("migrating the store: {} of {}", show_size(done), show_size(total)));
                told = Instant::now();
            }
        }
        Ok(self.catalogue(digests))
    }

    /// Builds the catalogue. `segment_digests` has each segment's digest, in order, or `None` if it is lost.
    fn catalogue(&mut self, segment_digests: Vec<Option<Digest>>) -> Catalogue {
        if self.has_loss {
            self.withdraw_claims();
        }
        let mut catalogue = Catalogue::default();
        let mark = |frame: &Digest| {
            self.marks.get(frame).map(|&checker| Mark { checker, by_audit: false })
        };
        for ((head, place), digest) in self.segments.iter().zip(segment_digests) {
            let Some(digest) = digest else { continue };
            let (name, facts) = (head.name(), SegmentFacts::of(head, digest, place.length));
            catalogue.apply(Entry::Segment {
                name,
                facts,
                place: Some(*place),
                mark: mark(&place.digest),
            });
        }
        // The orphans of a loss that has been mended were only waiting to be deleted.
        let orphans = if self.to_mend.is_some() { self.orphans.clone() } else { vec![] };
        catalogue.apply(Entry::JournalCut { length: 0, orphans, dropped: Default::default() });
        for (index, &batch) in self.batches.iter().enumerate() {
            let (subject, digest) = (Subject::Batch(index as u32), batch.place.digest);
            catalogue.apply(Entry::Batch { previous: catalogue.last_batch(), batch });
            mark(&digest).into_iter().for_each(|mark| {
                catalogue.apply(Entry::Verified { subject: subject.clone(), digest, mark });
            });
        }
        for ReleasedClaim { claim, cases, frame } in &self.claims {
            catalogue.apply(Entry::Claim {
                claim: claim.clone(),
                cases: cases.clone(),
                grounds: None,
            });
            if let Some(mark) = mark(frame) {
                let subject = Subject::Claim { position: claim.position.clone(), grounds: None };
                let digest = digests::of_claim(claim, cases.as_deref());
                catalogue.apply(Entry::Verified { subject, digest, mark });
            }
        }
        self.to_mend.iter().for_each(|claims| catalogue.apply(Entry::ToMend(claims.clone())));
        catalogue
    }
}
