//! Keeps the pieces of a stream so that they can be read again. Their *bulk*, which is the cells of a segment
//! or the members of a batch, goes to an unnamed temporary file.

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
    pieces: Vec<ShelvedPiece>,
    /// The blocks that have a segment here, by their engine and core.
    blocks: HashMap<(Engine, Vec<u32>), ShelvedBlock>,
    bytes_in_memory: u64,
    /// The most bytes that the shelf may keep in memory.
    memory: u64,
    /// Counts the file against the disk budget.
    space: Reservation,
}

#[derive(Clone)]
struct ShelvedPiece {
    /// The piece, with its bulk taken out.
    piece: Piece,
    /// Where the bulk is in the file.
    range: Range<u64>,
}

struct ShelvedBlock {
    summary: BlockSummary,
    /// For each of the block's segments, its place in [`Shelf::pieces`].
    places: Vec<usize>,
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

    /// Stores a piece. A segment is rejected unless it is the next of its block.
    pub fn add(&mut self, mut piece: Piece) -> Result<()> {
        let numbers = match &piece {
            Piece::Segment(Segment { head, .. }) => {
                let ShelvedBlock { summary, places } =
                    self.blocks.entry((head.engine, head.core.clone())).or_insert_with(|| {
                        ShelvedBlock { summary: BlockSummary::empty(head.engine), places: vec![] }
                    });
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
        // This estimate covers the piece's copies both in the shelf and in the checker of claims.
        self.bytes_in_memory += 320 + 8 * numbers as u64;
        if self.bytes_in_memory > self.memory {
            return Err(Error::TooLarge(format!(
                "the list of {} pieces so far fills its share of --memory, {}",
                self.pieces.len(),
                show_size(self.memory)
            )));
        }
        let bulk = bulk_of(&mut piece).map(std::mem::take).unwrap_or_default();
        let start = self.pieces.last().map_or(0, |last| last.range.end);
        let range = start..start + bulk.len() as u64;
        self.space.ask(bulk.len() as u64)?;
        self.file.write_all_at(&bulk, start).at(&self.directory)?;
        self.pieces.push(ShelvedPiece { piece, range });
        Ok(())
    }

    pub fn for_each(&self, sink: Sink<'_>) -> Result<()> {
        (0..self.pieces.len()).try_for_each(|place| sink(self.piece(place)?))
    }

    fn piece(&self, place: usize) -> Result<Piece> {
        let ShelvedPiece { mut piece, range } = self.pieces[place].clone();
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
        block.map_or(BlockSummary::empty(engine), |block| block.summary.clone())
    }

    fn segment(&self, engine: Engine, core: &[u32], index: u32) -> Result<Segment> {
        let block = self.blocks.get(&(engine, core.to_vec()));
        let place = block.and_then(|block| block.places.get(index as usize));
        match place.map(|&place| self.piece(place)).transpose()? {
            Some(Piece::Segment(segment)) => Ok(segment),
            _ => {
                Err(Error::Rejected(format!("{} lacks segment {index}", block_name(engine, core))))
            }
        }
    }
}
