//! Checks a stream of pieces in order, taking nothing as known beforehand.

use super::conclusions::Conclusions;
use super::shelf::Shelf;
use super::{Goals, Heading, Piece, ProofReader, Sink};
use crate::disk::DiskBudget;
use crate::error::{Error, Result};
use crate::format::claim::{Cases, Claim};
use crate::format::journal::{BY_SYMMETRY, Batch};
use crate::format::name::SegmentName;
use crate::format::segment::{SegmentHead, SegmentSource, Tail};
use crate::pool::Pool;
use crate::spill::Room;
use crate::stop::Stop;

use crate::verify::{BlockChecker, JournalChecker, Theorem, genus};
use rayon::prelude::*;
use std::io::Read;
use std::path::PathBuf;

/// The most segments that wait unchecked, which bounds what a false stream can put on disk.
const LONGEST_WAVE: usize = 256;

/// How much a stream holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Totals {
    pub blocks: u64,
    pub segments: u64,
    pub shapes: u64,
    pub finite_positions: u64,
    pub claims: u64,
}

impl Totals {
    pub fn count_segment(&mut self, index: u32, shapes: u32) {
        let is_first = u64::from(index == 0);
        self.segments += 1;
        self.blocks += is_first;
        self.shapes += is_first * u64::from(shapes);
    }

    pub fn count(&mut self, piece: &Piece) {
        match piece {
            Piece::Segment(segment) => self.count_segment(segment.head.index, segment.head.shapes),
            Piece::Batch(batch) => self.finite_positions += u64::from(batch.members),
            Piece::Claim(_) | Piece::Cases(_) => self.claims += 1,
        }
    }
}

/// The memory and the disk space that a check may use.
#[derive(Clone, Debug)]
pub struct Limits {
    pub memory: u64,
    pub disk: DiskBudget,
    /// Where the pieces wait in a temporary file.
    pub directory: PathBuf,
}

/// Segments that wait to be checked in parallel. They have the same index and genus, so none can rest on
/// another.
#[derive(Default)]
struct Wave {
    index: u32,
    genus: usize,
    segments: Vec<SegmentName>,
}

/// Checks a stream in which all segments come before the batches and claims. It works on the current rayon
/// pool.
pub struct Checker<'a> {
    /// The checker of segments. It is dropped after the last segment, which leaves its memory to the journal.
    blocks: Option<BlockChecker>,
    journal: JournalChecker,
    wave: Wave,
    so_far: Checked,
    stop: &'a Stop,
}

/// A stream of which the checker has accepted every piece.
pub struct Checked {
    shelf: Shelf,
    pub conclusions: Conclusions,
    pub totals: Totals,
}

impl<'a> Checker<'a> {
    pub fn new(Limits { memory, disk, directory }: Limits, stop: &'a Stop) -> Result<Self> {
        let shelf = Shelf::new(&directory, memory / 8, &disk)?;
        let memory = memory / 8 * 5;
        Ok(Checker {
            blocks: Some(BlockChecker::new(&Pool::for_threads(
                memory,
                rayon::current_num_threads(),
            ))),
            journal: JournalChecker::new(Room { memory, directory, disk }),
            wave: Wave::default(),
            so_far: Checked {
                shelf,
                conclusions: Conclusions::default(),
                totals: Totals::default(),
            },
            stop,
        })
    }

    /// Checks a whole file, and returns what it proves. `watch` sees each piece first. The blocks and
    /// members that a recipe only names count for nothing here.
    pub fn check_file<R: Read>(
        mut self,
        (file, Heading { goals, .. }): (ProofReader<R>, Heading),
        watch: impl Fn(&Piece),
    ) -> Result<(Goals, Checked)> {
        let mut take = |piece: Piece| {
            watch(&piece);
            self.take(piece)
        };
        file.for_each(&mut take)?;
        goals.claims.iter().cloned().map(Piece::Claim).try_for_each(take)?;
        self.end_segments()?;
        let Checked { shelf, conclusions, .. } = &mut self.so_far;
        conclusions.check_evidence(&goals, shelf, &self.journal, self.stop)?;
        Ok((goals, self.so_far))
    }

    /// Takes the next piece. The check of a segment is put off until its wave is complete, so a fault in it
    /// is reported by a later call. After an error the checker must be dropped.
    pub fn take(&mut self, piece: Piece) -> Result<()> {
        self.stop.check()?;
        match &piece {
            Piece::Segment(segment) => self.join_wave(&segment.head)?,
            Piece::Batch(batch) => self.check_batch(batch)?,
            Piece::Claim(claim) => self.check_step(claim, None)?,
            Piece::Cases(cases) => self.check_step(&cases.claim(), Some(cases))?,
        }
        self.so_far.totals.count(&piece);
        self.so_far.shelf.add(piece)
    }

    pub fn finish(mut self) -> Result<Checked> {
        self.end_segments()?;
        Ok(self.so_far)
    }

    fn join_wave(&mut self, head: &SegmentHead) -> Result<()> {
        if self.blocks.is_none() {
            return Err(Error::Rejected("a segment follows a batch or a claim".into()));
        }
        let (index, genus) = (head.index, genus(&head.core)?);
        let Wave { segments, .. } = &self.wave;
        if (index, genus) != (self.wave.index, self.wave.genus) || segments.len() == LONGEST_WAVE {
            self.check_wave()?;
            self.wave = Wave { index, genus, segments: vec![] };
        }
        self.wave.segments.push(head.name());
        self.so_far.conclusions.engines.insert(head.engine);
        if let Tail::Periodic { .. } = head.tail {
            self.so_far.conclusions.theorems.insert(Theorem::Periodicity);
        }
        Ok(())
    }

    fn check_wave(&self) -> Result<()> {
        let Some(blocks) = &self.blocks else { return Ok(()) };
        let check = |name: &SegmentName| blocks.check(&self.so_far.shelf, name, self.stop);
        self.wave
            .segments
            .par_iter()
            .with_max_len(1)
            .map(check)
            .find_first(Result::is_err)
            .unwrap_or(Ok(()))
    }

    fn end_segments(&mut self) -> Result<()> {
        self.check_wave()?;
        self.blocks = None;
        Ok(())
    }

    fn check_batch(&mut self, batch: &Batch) -> Result<()> {
        self.end_segments()?;
        self.journal.check(batch, self.stop)?;
        let theorems = &mut self.so_far.conclusions.theorems;
        if theorems.contains(&Theorem::Symmetric) {
            return Ok(());
        }
        batch.for_each(|member| {
            theorems.extend(member.replies.contains(&BY_SYMMETRY).then_some(Theorem::Symmetric));
            Ok(())
        })
    }

    fn check_step(&mut self, claim: &Claim, cases: Option<&Cases>) -> Result<()> {
        self.end_segments()?;
        let Checked { shelf, conclusions, .. } = &mut self.so_far;
        conclusions.check(claim, cases, shelf, &self.journal, self.stop)
    }
}

impl Checked {
    /// Passes the segments and the batches to `sink` again, in their order.
    pub fn for_each_bulk(&self, sink: Sink<'_>) -> Result<()> {
        self.shelf.for_each(&mut |piece| match piece {
            Piece::Segment(_) | Piece::Batch(_) => sink(piece),
            Piece::Claim(_) | Piece::Cases(_) => Ok(()),
        })
    }

    pub fn blocks(&self) -> &dyn SegmentSource {
        &self.shelf
    }
}
