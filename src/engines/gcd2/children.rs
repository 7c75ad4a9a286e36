//! Segments in the form that a parent block reads, and a bounded cache of them.

use super::plane::{BAND_ROWS, Band};
use super::reader::RowReader;
use crate::engines::shapes::{Links, Shapes};
use crate::error::{Error, Result};
use crate::format::segment::{Rows, SegmentSource, Tail, rows_of_segment};
use crate::pool::{Pool, Recent};
use crate::position::Semigroup;
use std::sync::Arc;

/// The P cells of one segment of a child block, as planes of bits (see `plane.rs`).
pub struct ChildPlanes {
    pub links: Links,
    shapes: usize,
    bands: Vec<Band>,
}

impl ChildPlanes {
    pub fn from_rows(shapes: Shapes, rows: &Rows) -> Self {
        let mut bands = vec![Band::default(); rows.len().div_ceil(BAND_ROWS) * shapes.len()];
        rows.iter().enumerate().for_each(|(offset, row)| set_row(&mut bands, &shapes, offset, row));
        ChildPlanes { shapes: shapes.len(), links: shapes.links, bands }
    }

    /// Reads segment `index` of the half's block. Returns `None` if the block is dead before that segment.
    fn read(source: &dyn SegmentSource, half: &Semigroup, index: u32) -> Result<Option<Self>> {
        let mut reader = RowReader::new(source, half.generators());
        let mut rows = rows_of_segment(index);
        if let Tail::Dead { preperiod } = reader.summary().tail {
            rows.end = rows.end.min(preperiod);
        }
        if rows.is_empty() {
            return Ok(None);
        }
        let name = || format!("the block of the half {:?}", half.generators());
        if !reader.summary().covers(index) {
            return Err(Error::Internal(format!("{} does not reach row {}", name(), rows.start)));
        }
        let count = reader.summary().shapes as usize;
        let shapes = Shapes::new(half, count).filter(|shapes| shapes.len() == count);
        let shapes = shapes.ok_or_else(|| Error::Rejected(format!("{} lacks shapes", name())))?;
        let mut bands = vec![Band::default(); rows.len().div_ceil(BAND_ROWS) * count];
        for (offset, row) in rows.enumerate() {
            set_row(&mut bands, &shapes, offset, reader.row(row)?);
        }
        Ok(Some(ChildPlanes { shapes: count, links: shapes.links, bands }))
    }

    /// One plane for each 128 rows, until the segment ends or the block is dead. Each is indexed by node.
    pub fn planes(&self) -> impl Iterator<Item = &[Band]> {
        self.bands.chunks_exact(self.shapes)
    }

    fn bytes(&self) -> u64 {
        const BOOKKEEPING: usize = 256;
        (BOOKKEEPING + self.links.bytes() + size_of_val(&self.bands[..])) as u64
    }
}

#[inline]
fn set_row(bands: &mut [Band], shapes: &Shapes, offset: usize, ranks: &[u32]) {
    let plane = &mut bands[offset / BAND_ROWS * shapes.len()..];
    let (lane, bit) = (offset % BAND_ROWS / 64, 1 << (offset % 64));
    for &rank in ranks {
        plane[shapes.nodes_by_rank[rank as usize] as usize].0[lane] |= bit;
    }
}

/// The generators of a half, and the index of a segment of its block.
type SegmentKey = (Vec<u32>, u32);

pub struct ChildCache(Arc<Recent<SegmentKey, Arc<ChildPlanes>>>);

impl ChildCache {
    pub fn new(pool: &Arc<Pool>) -> Self {
        ChildCache(Recent::new(pool))
    }

    /// Returns segment `index` of the half's block, from the cache or else from `source`. Returns `None` if
    /// the block is dead before that segment.
    pub fn get(
        &self,
        source: &dyn SegmentSource,
        half: &Semigroup,
        index: u32,
    ) -> Result<Option<Arc<ChildPlanes>>> {
        if let Some(child) = self.0.get(&(half.generators().to_vec(), index)) {
            return Ok(Some(child));
        }
        Ok(ChildPlanes::read(source, half, index)?.map(|child| self.insert(half, index, child)))
    }

    pub fn insert(&self, half: &Semigroup, index: u32, child: ChildPlanes) -> Arc<ChildPlanes> {
        let child = Arc::new(child);
        let key = |index| (half.generators().to_vec(), index);
        // Deep rows are built in order, so the segment before will not be asked for again soon.
        if index > 1 {
            self.0.remove(&key(index - 1));
        }
        self.0.put(key(index), child.clone(), child.bytes());
        child
    }
}
