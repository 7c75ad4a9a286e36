//! Reads a block's cells, 64 rows at a time.
//!
//! A *band* is 64 consecutive rows, held as one word for each shape. Bit k of a shape's word is
//! set if its cell in the band's k-th row is P.

use super::{name, require, too_large};
use crate::error::Result;
use crate::format::segment::{Rows, Segment, SegmentSource, Tail, rows_of_segment, segment_of_row};
use crate::pool::Recent;
use std::sync::Arc;

pub const BAND: u32 = u64::BITS;

/// The word with its lowest `count` bits set, or all 64.
pub fn low_bits(count: u32) -> u64 {
    1u64.checked_shl(count).map_or(u64::MAX, |bit| bit - 1)
}

/// Segment `index` of `half`, and no other.
pub fn fetch(source: &dyn SegmentSource, half: &[u32], index: u32) -> Result<Segment> {
    let segment = source.segment(half, index)?;
    let is_it = segment.head.half == half && segment.head.index == index;
    require!(is_it, "another segment stands for segment {index} of the half {}", name(half));
    Ok(segment)
}

/// The P cells of a segment, if unpacking them takes at most `memory` bytes.
pub fn unpack(segment: &Segment, memory: u64) -> Result<Rows> {
    let head = &segment.head;
    let size = zstd::zstd_safe::get_frame_content_size(&segment.packed_rows).ok().flatten();
    // A size that the rows cannot have is for `Segment::unpack` to reject.
    let possible = head.rows().len() as u64 * (u64::from(head.shapes) + 5);
    let need = 5 * size.filter(|&size| size <= possible).unwrap_or(0);
    if need > memory {
        return Err(too_large(
            &format!("the cells of the half {}", name(&head.half)),
            need,
            memory,
        ));
    }
    segment.unpack()
}

/// The bands of one segment. A band with no P cell is empty.
pub struct Cells {
    shapes: usize,
    bands: Vec<Vec<u64>>,
}

/// Checked segments, by half and index.
pub type Checked = Recent<(Vec<u32>, u32), Arc<Cells>>;

impl Cells {
    pub fn of(segment: &Segment, memory: u64) -> Result<Self> {
        let shapes = segment.head.shapes as usize;
        let mut bands = vec![vec![]; rows_of_segment(segment.head.index).len() / BAND as usize];
        for (offset, row) in unpack(segment, memory)?.iter().enumerate() {
            let band = &mut bands[offset / BAND as usize];
            if !row.is_empty() {
                band.resize(shapes, 0);
            }
            row.iter().for_each(|&shape| band[shape as usize] |= 1 << (offset % BAND as usize));
        }
        Ok(Cells { shapes, bands })
    }

    pub fn bytes(&self) -> u64 {
        self.bands.iter().map(|band| 8 * band.capacity() as u64 + 32).sum::<u64>() + 256
    }
}

/// The rows of one block, as far as they are known.
pub struct Reader<'a> {
    pub source: &'a dyn SegmentSource,
    pub checked: &'a Checked,
    pub memory: u64,
    pub half: &'a [u32],
    pub shapes: usize,
    /// The rows from this one on follow from `tail`. It is a multiple of 64.
    pub horizon: u32,
    pub tail: Tail,
    /// The segments read so far, by index.
    pub loaded: Vec<(u32, Arc<Cells>)>,
}

impl Reader<'_> {
    /// The band from row `first` on, or `None` if it is plain that it has no P cell.
    /// Rows before 0 have none, and neither have those beyond an open block's horizon.
    pub fn band(&mut self, first: i64) -> Result<Option<Vec<u64>>> {
        let mut band: Option<Vec<u64>> = None;
        let mut filled = (-first).clamp(0, BAND.into()) as u32;
        while filled < BAND {
            let Some(row) = stored_row((first + i64::from(filled)) as u32, self.horizon, self.tail)
            else {
                break;
            };
            // The rest of the stored band that holds `row` gives the next rows.
            let (skipped, index) = (row % BAND, segment_of_row(row));
            let offset = row - rows_of_segment(index).start;
            let stored = &self.segment(index)?.bands[(offset / BAND) as usize];
            let moved = stored.iter().map(|word| word >> skipped << filled);
            match &mut band {
                _ if stored.is_empty() => {}
                None => band = Some(moved.collect()),
                Some(band) => band.iter_mut().zip(moved).for_each(|(word, more)| *word |= more),
            }
            filled += BAND - skipped;
        }
        Ok(band)
    }

    /// As [`Reader::band`], with a word for every shape in any case.
    pub fn full_band(&mut self, first: i64) -> Result<Vec<u64>> {
        Ok(self.band(first)?.unwrap_or_else(|| vec![0; self.shapes]))
    }

    fn segment(&mut self, index: u32) -> Result<&Cells> {
        let place = self.loaded.iter().position(|(loaded, _)| *loaded == index);
        let place = place.unwrap_or(self.loaded.len());
        if place == self.loaded.len() {
            let cells = self.load(index)?;
            self.loaded.push((index, cells));
        }
        Ok(&self.loaded[place].1)
    }

    fn load(&self, index: u32) -> Result<Arc<Cells>> {
        let key = (self.half.to_vec(), index);
        if let Some(cells) = self.checked.get(&key).filter(|cells| cells.shapes == self.shapes) {
            return Ok(cells);
        }
        let segment = fetch(self.source, self.half, index)?;
        let (stated, shapes) = (segment.head.shapes, self.shapes);
        let half = || name(self.half);
        require!(
            stated as usize == shapes,
            "the half {} has {shapes} shapes, not {stated}",
            half()
        );
        let cells = Arc::new(Cells::of(&segment, self.memory)?);
        self.checked.put(key, cells.clone(), cells.bytes());
        Ok(cells)
    }
}

/// The row below `horizon` that equals `row`. `None` beyond the horizon unless the block repeats.
pub fn stored_row(row: u32, horizon: u32, tail: Tail) -> Option<u32> {
    match tail {
        _ if row < horizon => Some(row),
        Tail::Periodic { preperiod, period } => {
            Some(preperiod + row.checked_sub(preperiod)?.checked_rem(period)?)
        }
        _ => None,
    }
}
