//! Winning answers to a long run of odd moves in an even position, in one pass over its block.

use super::reader::RowReader;
use crate::engines::shapes::Shapes;
use crate::error::{Error, Result};
use crate::format::name::Engine;
use crate::format::segment::SegmentSource;
use crate::position::{Position, Semigroup};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// Returns a winning answer to the odd move 2r + 1 for each r in `rows`. The rows must lie beyond the
/// half's Frobenius number, in a block that covers them and has no pure P cell.
pub fn answers_to_odd_moves(
    source: &dyn SegmentSource,
    half: &Semigroup,
    rows: Range<u32>,
) -> Result<Vec<u32>> {
    let flaw = || {
        let position = Position::twice(half);
        Error::Inconsistent(format!("the block of {position} lacks an answer"))
    };
    let mut reader = RowReader::new(source, half.generators());
    let shapes = Shapes::new(half, reader.summary().shapes as usize).ok_or_else(flaw)?;
    let gaps: FxHashMap<u32, u32> = half.gaps().map(|gap| (shapes.rank([gap]), gap)).collect();

    let mut answers = vec![None; rows.len()];
    let mut offer = |row: u32, answer: u32| {
        if rows.contains(&row) {
            answers[(row - rows.start) as usize].get_or_insert(answer);
        }
    };
    // A P cell of shape H ∪ (j + H) is 2H + x + (x + 2j): each of the two answers the other.
    for row in rows.start.saturating_sub(shapes.frobenius)..rows.end {
        for &j in reader.row(row)?.iter().filter_map(|rank| gaps.get(rank)) {
            offer(row, 2 * (row + j) + 1);
            offer(row + j, 2 * row + 1);
        }
    }
    for gap in half.gaps() {
        let child = source.summary(Engine::Gcd2, half.adjoin(gap).generators());
        child.winning_rows.into_iter().for_each(|row| offer(row, 2 * gap));
    }
    answers.into_iter().map(|answer| answer.ok_or_else(flaw)).collect()
}
