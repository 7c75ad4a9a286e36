//! Reads checked blocks and batches back as positions, for lists of P-positions.

use super::cells::unpack;
use super::semigroup::minimal_generators;
use super::shapes::Half;
use crate::error::Result;
use crate::format::journal::Batch;
use crate::format::segment::Segment;
use crate::stop::Stop;

/// A callback that is given a position's minimal generators.
pub type Visit<'a> = &'a mut dyn FnMut(Vec<u32>) -> Result<()>;

/// Calls `visit` on the position of each closed P cell of a checked gcd-2 segment, up to `last_row`.
pub fn for_each_p_cell(
    segment: &Segment,
    last_row: u32,
    stop: &Stop,
    visit: Visit<'_>,
) -> Result<()> {
    let half = Half::new(&segment.head.core)?;
    // The segment has been checked, so it has been unpacked within the memory before.
    let rows = unpack(segment, u64::MAX)?;
    let numbered = segment.head.rows().zip(rows.iter()).take_while(|&(row, _)| row <= last_row);
    let cells = numbered.flat_map(|(row, places)| places.iter().map(move |&at| (at, row)));
    let mut cells = Vec::from_iter(cells);
    cells.sort_unstable_by(|a, b| b.cmp(a));

    let (mut place, mut ending) = (0, Ok(()));
    half.for_each_shape(|shape| {
        while ending.is_ok()
            && let Some((_, row)) = cells.pop_if(|cell| cell.0 == place)
        {
            ending = stop.check().and_then(|()| visit_if_closed(&half, shape, row, visit));
        }
        place += 1;
        ending.is_ok() && !cells.is_empty()
    });
    ending
}

/// `shape` is the shape's minimal generators other than 0.
fn visit_if_closed(half: &Half, shape: &[u32], row: u32, visit: Visit<'_>) -> Result<()> {
    let (x, shape) = (2 * row + 1, || shape.iter().copied().chain([0]));
    if !shape().all(|a| shape().all(|b| half.contains(x + a + b))) {
        return Ok(());
    }
    let even = half.semigroup.generators.iter().map(|n| 2 * n);
    visit(minimal_generators(even.chain(shape().map(|a| x + 2 * a)).collect())?)
}

/// Calls `visit` on each member of a checked batch.
pub fn for_each_member(batch: &Batch, visit: Visit<'_>) -> Result<()> {
    batch.for_each_position(|kunz| {
        let m = kunz.len() as u32 + 1;
        let apery_set = (1..).zip(kunz).map(|(residue, gaps)| residue + m * gaps);
        visit(minimal_generators(apery_set.chain([m]).collect())?)
    })
}
