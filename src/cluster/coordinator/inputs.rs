//! Lists the stored pieces that an order of segments may read, by their digests.

use crate::campaign::task::{SegmentJob, Stage};
use crate::cluster::protocol::{Input, Listed};
use crate::error::{Error, Result};
use crate::format::Digest;
use crate::format::segment::{Tail, segment_of_row};
use crate::store::Catalogue;
use rustc_hash::FxHashMap;
use std::ops::Range;

pub struct Inputs<'a> {
    catalogue: &'a Catalogue,
    blocks: FxHashMap<Vec<u32>, Input>,
    /// The pieces that the checks take as true. Each must be verified for a verdict to count.
    grounds: Vec<Digest>,
}

impl<'a> Inputs<'a> {
    pub fn new(catalogue: &'a Catalogue) -> Self {
        Inputs { catalogue, blocks: FxHashMap::default(), grounds: vec![] }
    }

    pub fn add(&mut self, SegmentJob { stage, half, index }: &SegmentJob) -> Result<()> {
        let (own, index) = (half.generators(), *index);
        // All but the segment before are read only to find or check a period.
        self.list(own, 0..index, false)?;
        self.list(own, index.saturating_sub(1)..index, true)?;
        if *stage == Stage::Check {
            self.list(own, index..index + 1, true)?;
            self.rest_on(own, 0..index)?;
        }
        for gap in half.gaps() {
            let child = half.adjoin(gap);
            let child = child.generators();
            let found = &self.catalogue.block(child).ok_or_else(|| lacks(child, index))?.found;
            let (read, is_needed) = match found.tail {
                _ if index < found.segments => (index..index + 1, true),
                Tail::Periodic { preperiod, .. } => {
                    (segment_of_row(preperiod)..found.segments, false)
                }
                Tail::Dead { .. } => (0..0, false),
                Tail::Open => return Err(lacks(child, index)),
            };
            self.list(child, read, is_needed)?;
            if *stage == Stage::Check {
                self.rest_on(child, 0..found.segments.min(index + 1))?;
            }
        }
        Ok(())
    }

    fn list(&mut self, half: &[u32], indexes: Range<u32>, is_needed: bool) -> Result<()> {
        // A block that is not begun has the default summary, which need not be sent.
        let Some(block) = self.catalogue.block(half) else { return Ok(()) };
        if !self.blocks.contains_key(half) {
            let found = block.found.clone();
            let input = Input {
                half: half.to_vec(),
                segments: found.segments,
                shapes: found.shapes,
                winning_rows: found.winning_rows,
                tail: found.tail,
                listed: vec![],
            };
            self.blocks.insert(half.to_vec(), input);
        }
        let listed = &mut self.blocks.get_mut(half).expect("it has just been put in").listed;
        for index in indexes {
            let place = block.segment(index).ok_or_else(|| lacks(half, index))?.1;
            match listed.binary_search_by_key(&index, |listed| listed.index) {
                Ok(at) => listed[at].is_needed |= is_needed,
                Err(at) => listed.insert(at, Listed { index, place, is_needed }),
            }
        }
        Ok(())
    }

    /// A mark covers all that its segment rests on, so the last of a run of segments stands for all.
    fn rest_on(&mut self, half: &[u32], indexes: Range<u32>) -> Result<()> {
        if let Some(index) = indexes.last() {
            let digest = self.catalogue.block(half).and_then(|block| block.digest(index));
            self.grounds.push(digest.ok_or_else(|| lacks(half, index))?);
        }
        Ok(())
    }

    /// The inputs, and the grounds.
    pub fn finish(self) -> (Vec<Input>, Vec<Digest>) {
        (self.blocks.into_values().collect(), self.grounds)
    }
}

fn lacks(half: &[u32], index: u32) -> Error {
    Error::Internal(format!("the store has no segment {index} of the half {half:?}"))
}
