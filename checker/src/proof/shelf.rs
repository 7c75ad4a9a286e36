//! Keeps the pieces of a stream, with their bulk in a temporary file that has no name.

use super::{Piece, Sink};
use crate::disk::{DiskBudget, Reservation};
use crate::error::{AtPath, Error, Result};
use crate::format::name::Engine;
use crate::format::segment::{BlockSummary, Segment, SegmentSource, Tail};
use crate::units::show_size;
use crate::verify::block_name;
use std::collections::HashMap;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

pub struct Shelf {
    file: File,
    directory: PathBuf,
    /// Each piece without its bulk, and where that is in the file.
    pieces: Vec<(Piece, Range<u64>)>,
    /// Each block's summary, and the places of its segments in `pieces`.
    blocks: HashMap<(Engine, Vec<u32>), (BlockSummary, Vec<usize>)>,
    bytes_in_memory: u64,
    memory: u64,
    space: Reservation,
}

fn bulk_of(piece: &mut Piece) -> Option<&mut Vec<u8>> {
    match piece {
        Piece::Segment(segment) => Some(&mut segment.packed_rows),
        Piece::Batch(batch) => Some(&mut batch.packed),
        Piece::Claim(_) | Piece::Cases(_) => None,
    }
}

impl Shelf {
    pub fn new(directory: &Path, memory: u64, disk: &DiskBudget) -> Result<Self> {
        Ok(Shelf {
            file: tempfile::tempfile_in(directory).at(directory)?,
            directory: directory.into(),
            pieces: vec![],
            blocks: HashMap::new(),
            bytes_in_memory: 0,
            memory,
            space: disk.count(0),
        })
    }

    /// A segment must be the next of its block.
    pub fn add(&mut self, mut piece: Piece) -> Result<()> {
        let numbers = match &piece {
            Piece::Segment(Segment { head, .. }) => {
                let (summary, places) = self
                    .blocks
                    .entry((head.engine, head.core.clone()))
                    .or_insert_with(|| (BlockSummary::empty(head.engine), vec![]));
                if head.index != summary.segments || summary.tail != Tail::Open {
                    return Err(Error::Rejected(format!(
                        "segment {} of {} is not the next of its block",
                        head.index,
                        block_name(head.engine, &head.core)
                    )));
                }
                summary.extend(head);
                places.push(self.pieces.len());
                head.core.len() + head.winning_rows.len()
            }
            Piece::Batch(_) => 0,
            Piece::Claim(claim) => claim.position.len(),
            Piece::Cases(cases) => {
                let names = cases.branches.iter().flat_map(|branch| {
                    let assumed = branch.assumptions.iter().map(|it| &it.position);
                    assumed.chain(branch.claims.iter().map(|it| &it.position))
                });
                names.map(|name| 8 + name.len()).sum()
            }
        };
        // This counts the copies in the tables here and in the checker of claims.
        self.bytes_in_memory += 320 + 8 * numbers as u64;
        if self.bytes_in_memory > self.memory {
            return Err(Error::TooLarge(format!(
                "the list of {} pieces so far fills its share of --memory, {}",
                self.pieces.len(),
                show_size(self.memory)
            )));
        }
        let bulk = bulk_of(&mut piece).map(std::mem::take).unwrap_or_default();
        let start = self.pieces.last().map_or(0, |(_, place)| place.end);
        let place = start..start + bulk.len() as u64;
        self.space.ask(bulk.len() as u64)?;
        self.file.write_all_at(&bulk, start).at(&self.directory)?;
        self.pieces.push((piece, place));
        Ok(())
    }

    pub fn for_each(&self, sink: Sink<'_>) -> Result<()> {
        (0..self.pieces.len()).try_for_each(|place| sink(self.piece(place)?))
    }

    fn piece(&self, place: usize) -> Result<Piece> {
        let (mut piece, range) = self.pieces[place].clone();
        if let Some(bulk) = bulk_of(&mut piece) {
            bulk.resize((range.end - range.start) as usize, 0);
            self.file.read_exact_at(bulk, range.start).at(&self.directory)?;
        }
        Ok(piece)
    }
}

impl SegmentSource for Shelf {
    fn summary(&self, engine: Engine, core: &[u32]) -> BlockSummary {
        let block = self.blocks.get(&(engine, core.to_vec()));
        block.map_or(BlockSummary::empty(engine), |(summary, _)| summary.clone())
    }

    fn segment(&self, engine: Engine, core: &[u32], index: u32) -> Result<Segment> {
        let block = self.blocks.get(&(engine, core.to_vec()));
        let place = block.and_then(|(_, places)| places.get(index as usize));
        match place.map(|&place| self.piece(place)).transpose()? {
            Some(Piece::Segment(segment)) => Ok(segment),
            _ => {
                Err(Error::Rejected(format!("{} lacks segment {index}", block_name(engine, core))))
            }
        }
    }
}
