//! Reads the P cells of a stored segment back, to show where they lie.

use crate::error::Result;
use crate::format::lines::{self, CHUNK_HEIGHTS, Lines};
use crate::format::segment::Segment;

/// A P cell, given by the least members x < y of its two sides.
#[derive(Clone, Copy)]
pub struct PCell {
    pub x: u32,
    pub y: u32,
    /// Whether its smaller side is pure. Only such a line can reach a winner, at y = 2x.
    pub is_in_pure_line: bool,
}

pub fn for_each_p_cell(
    Segment { head, packed_rows }: &Segment,
    mut visit: impl FnMut(PCell),
) -> Result<()> {
    let bytes = lines::unpack(packed_rows)?;
    let mut lines = Lines(&bytes);
    for (x, shape) in
        head.rows().filter(|x| x % 3 != 0).flat_map(|x| (0..head.shapes).map(move |it| (x, it)))
    {
        let (mut runs, is_in_pure_line) = (lines.next_line(x)?, shape + 1 == head.shapes);
        while let Some(run) = runs.next_run()? {
            for chunk in run.chunks.clone().take_while(|chunk| chunk * CHUNK_HEIGHTS <= x) {
                run.for_each_cell(head.shapes, |offset, _| {
                    let y = 3 * (chunk * CHUNK_HEIGHTS + offset as u32) + 2 * x % 3;
                    visit(PCell { x, y, is_in_pure_line });
                })?;
            }
        }
    }
    Ok(())
}
