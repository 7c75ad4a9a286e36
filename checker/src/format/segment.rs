//! A block's rows, in segments whose bounds are the same in every block and every store.
//!
//! The cells of a segment depend only on its name, so building it twice, here or on another machine, gives
//! the same cells. With gcd 2 they are encoded as [`Rows`], and with gcd 3 as [lines](super::lines).

use super::name::{Engine, SegmentName};
use super::{compress, decompress, malformed, varint};
use crate::error::Result;
use rkyv::{Archive, Deserialize, Serialize};
use std::ops::Range;

const FIRST_ROWS: u32 = 256;
const DOUBLINGS: u32 = 5;
const LONGEST_ROWS: u32 = FIRST_ROWS << DOUBLINGS;

/// No block is built beyond this many rows, which reach every odd move below 2^31.
pub const MAX_ROWS: u32 = 1 << 30;

/// The rows of segment `index` for gcd 2: 0..256, 256..512, 512..1024 and so on, then 8,192 at a time.
pub fn rows_of_segment(index: u32) -> Range<u32> {
    let start = |index: u32| match index {
        0 => 0,
        1..=DOUBLINGS => FIRST_ROWS << (index - 1),
        _ => (index - DOUBLINGS).saturating_mul(LONGEST_ROWS),
    };
    start(index)..start(index.saturating_add(1))
}

/// The index of the gcd-2 segment that holds `row`.
pub fn segment_of_row(row: u32) -> u32 {
    if row < LONGEST_ROWS {
        (row / FIRST_ROWS).checked_ilog2().map_or(0, |doublings| doublings + 1)
    } else {
        DOUBLINGS + row / LONGEST_ROWS
    }
}

/// What is known of the rows after a segment.
#[derive(
    Archive,
    Serialize,
    Deserialize,
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    serde::Serialize,
    serde::Deserialize,
)]
pub enum Tail {
    /// Nothing is known of later rows until the next segment is built.
    #[default]
    Open,
    /// Every cell from row `preperiod` on is N. The segment's rows stop there.
    Dead { preperiod: u32 },
    /// From row `preperiod` on, rows repeat every `period` rows, and no pure cell is ever P.
    Periodic { preperiod: u32, period: u32 },
}

impl Tail {
    /// Whether this tail gives the value of every later cell, so that no segment follows.
    pub fn ends_block(self) -> bool {
        match self {
            Tail::Open => false,
            Tail::Dead { .. } | Tail::Periodic { .. } => true,
        }
    }
}

/// Everything in a segment except its cells.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SegmentHead {
    pub engine: Engine,
    /// The minimal generators of the block's position divided by its gcd, ascending; `[1]` for the naturals.
    pub core: Vec<u32>,
    /// The segment's number within its block, from 0.
    pub index: u32,
    /// How many shapes the core has.
    pub shapes: u32,
    /// The rows of this segment whose pure cell is P, ascending.
    pub winning_rows: Vec<u32>,
    /// Anything but `Open` makes this the block's last segment.
    pub tail: Tail,
}

impl SegmentHead {
    pub fn name(&self) -> SegmentName {
        SegmentName::new(self.engine, &self.core, self.index)
    }

    /// The rows that the segment holds.
    pub fn rows(&self) -> Range<u32> {
        let rows = self.engine.rows_of_segment(self.index);
        match self.tail {
            Tail::Dead { preperiod } => rows.start..preperiod.clamp(rows.start, rows.end),
            Tail::Open | Tail::Periodic { .. } => rows,
        }
    }
}

/// A run of rows of one block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Segment {
    pub head: SegmentHead,
    /// The P cells, as one zstd frame.
    pub packed_rows: Vec<u8>,
}

impl Segment {
    /// The cells of a segment with gcd 2.
    pub fn unpack(&self) -> Result<Rows> {
        Rows::unpack(&self.packed_rows, self.head.rows().len(), self.head.shapes)
    }
}

/// For each of a run of rows, the places of its P cells in the order of shapes, ascending.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rows {
    ends: Vec<usize>,
    shapes: Vec<u32>,
}

impl Rows {
    /// Adds a P cell to the row that [`Rows::end_row`] will end.
    #[inline]
    pub fn push(&mut self, shape: u32) {
        self.shapes.push(shape);
    }

    /// Adds several P cells, as [`Rows::push`] adds one.
    pub fn extend(&mut self, shapes: &[u32]) {
        self.shapes.extend_from_slice(shapes);
    }

    pub fn end_row(&mut self) {
        self.ends.push(self.shapes.len());
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The row `offset` rows after the first.
    #[inline]
    pub fn row(&self, offset: usize) -> &[u32] {
        let start = offset.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        &self.shapes[start..self.ends[offset]]
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u32]> {
        (0..self.len()).map(|offset| self.row(offset))
    }

    /// One zstd frame of varints: for each row its count of P cells, then for each of those the
    /// count of N cells since the one before.
    pub fn pack(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(2 * (self.ends.len() + self.shapes.len()));
        for row in self.iter() {
            varint::write(&mut bytes, row.len() as u32);
            let mut next = 0;
            for &shape in row {
                varint::write(&mut bytes, shape - next);
                next = shape + 1;
            }
        }
        compress(&bytes)
    }

    fn unpack(packed: &[u8], count: usize, shapes: u32) -> Result<Self> {
        let bytes = decompress(packed, count as u64 * (u64::from(shapes) + 5))?;
        let mut rest = &bytes[..];
        let mut rows =
            Rows { ends: Vec::with_capacity(count), shapes: Vec::with_capacity(bytes.len()) };
        for _ in 0..count {
            let (start, cells) = (rows.shapes.len(), varint::read(&mut rest)?);
            varint::read_all(&mut rest, cells.into(), &mut rows.shapes)?;
            let mut next = 0u64;
            for number in &mut rows.shapes[start..] {
                next += u64::from(*number) + 1;
                *number = (next - 1) as u32;
            }
            if next > shapes.into() {
                return Err(malformed("a cell lies beyond the last shape"));
            }
            rows.end_row();
        }
        if rest.is_empty() { Ok(rows) } else { Err(malformed("data follows the last row")) }
    }
}

/// What the heads of a block's segments say together, from the first segment to the last that is present.
#[derive(Archive, Serialize, Deserialize, Clone, Debug, PartialEq, Eq)]
pub struct BlockSummary {
    pub engine: Engine,
    /// How many segments are present. Their indices are `0..segments`.
    pub segments: u32,
    /// How many shapes the core has.
    pub shapes: u32,
    /// The winning rows of all those segments, ascending.
    pub winning_rows: Vec<u32>,
    /// The tail of the last segment that is present.
    pub tail: Tail,
}

impl BlockSummary {
    /// The summary of a block that has no segment yet.
    pub fn empty(engine: Engine) -> Self {
        BlockSummary { engine, segments: 0, shapes: 0, winning_rows: vec![], tail: Tail::Open }
    }

    /// Adds the block's next segment to the summary.
    pub fn extend(&mut self, head: &SegmentHead) {
        self.segments += 1;
        self.shapes = head.shapes;
        self.winning_rows.extend(&head.winning_rows);
        self.tail = head.tail;
    }

    /// Whether the value of every cell in the rows of segment `index` is known.
    pub fn covers(&self, index: u32) -> bool {
        self.tail.ends_block() || index < self.segments
    }

    /// The first row after the segments that are present.
    pub fn horizon(&self) -> u32 {
        self.engine.rows_of_segment(self.segments).start
    }

    /// The coprime moves that are known to win in the block's position, ascending.
    pub fn winning_moves(&self) -> impl Iterator<Item = u32> {
        self.winning_rows.iter().map(|&row| self.engine.move_of_row(row))
    }

    /// Whether the coprime move `n` wins in the block's position, if the block covers it.
    pub fn wins(&self, n: u32) -> Option<bool> {
        let row = self.engine.row_of_move(n);
        self.covers(self.engine.segment_of_row(row)).then(|| self.winning_rows.contains(&row))
    }

    /// The index of the last segment that is needed to know whether the move `n` wins. The block must cover
    /// that move.
    pub fn segment_deciding(&self, n: u32) -> u32 {
        self.engine.segment_of_move(n).min(self.segments.saturating_sub(1))
    }
}

/// Somewhere to read blocks from: a store, a proof file, or a worker's cache.
pub trait SegmentSource: Sync {
    /// The summary of a block. It is [empty](BlockSummary::empty) if the source lacks the block.
    fn summary(&self, engine: Engine, core: &[u32]) -> BlockSummary;

    /// Reads one segment. `index` must be below the count of segments in [`SegmentSource::summary`].
    fn segment(&self, engine: Engine, core: &[u32], index: u32) -> Result<Segment>;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn segments_tile_the_rows() {
        for index in 0..40 {
            let rows = rows_of_segment(index);
            assert_eq!(rows.end, rows_of_segment(index + 1).start);
            assert_eq!([segment_of_row(rows.start), segment_of_row(rows.end - 1)], [index; 2]);
        }
        assert_eq!([0, 1, 2, 6].map(rows_of_segment), [0..256, 256..512, 512..1024, 8192..16384]);
    }

    #[test]
    fn rows_survive_packing_and_wrong_sizes_are_refused() {
        let mut rows = Rows::default();
        for row in [&[][..], &[0, 1, 200, 70_000], &[5]] {
            row.iter().for_each(|&shape| rows.push(shape));
            rows.end_row();
        }
        assert_eq!(Rows::unpack(&rows.pack(), 3, 70_001).unwrap(), rows);
        for (count, shapes) in [(3, 70_000), (2, 70_001), (4, 70_001)] {
            assert!(Rows::unpack(&rows.pack(), count, shapes).is_err());
        }
    }

    #[test]
    fn a_row_whose_places_wrap_around_or_run_out_is_refused() {
        for numbers in [&[2, u32::MAX, 0][..], &[3, 5, u32::MAX - 5, 1], &[u32::MAX, 1]] {
            let mut bytes = vec![];
            varint::write_all(&mut bytes, numbers);
            assert!(Rows::unpack(&compress(&bytes), 1, u32::MAX).is_err());
        }
    }
}
