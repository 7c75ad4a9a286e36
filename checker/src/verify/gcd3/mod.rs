//! Checks a segment of a gcd-3 block, given the segments that it rests on.
//!
//! The cell of the sides (x, I) and (y, J) stands for 3H ∪ (x + 3I) ∪ (y + 3J). If that set lacks one of its
//! own sums, the cell must equal the one that naming the sum leads to. Any other cell must be P exactly when
//! no move leads to a P cell. Both rules refer only to larger sets, so they have one solution: the
//! outcomes of the game.
//!
//! A move is *far* if it lies more than 3f below the side in its class, and *near* otherwise. A side is *ended*
//! when a far move wins in its cells with all large enough other sides. See "Far moves" in docs/mathematics.md.

mod line;
mod lines;
mod rows;
mod tables;

use super::cells::fetch;
use super::shapes::Half;
use super::{block_name, require, too_large};
use crate::error::{Error, Result};
use crate::format::lines::{
    Lines, MAX_SHAPES, rows_of_segment, segment_of_row, unpack, unpacked_size,
};
use crate::format::name::Engine;
use crate::format::segment::{Segment, SegmentHead, SegmentSource, Tail};
use crate::pool::Pool;
use crate::stop::Stop;
use rows::{ChildRows, RowChecker};
use std::sync::Arc;
use tables::{CoreShapes, Tables};

/// Checks a gcd-3 segment. The segments before it in its block must have been checked, and be open.
pub fn check(
    source: &dyn SegmentSource,
    core: &Half,
    segment: &Segment,
    pool: &Arc<Pool>,
    stop: &Stop,
) -> Result<()> {
    let head = &segment.head;
    let shapes = CoreShapes::of(core, core.semigroup.multiplicity(), MAX_SHAPES as usize);
    let Some(shapes) = shapes else {
        let block = block_name(Engine::Gcd3, &head.core);
        return Err(Error::TooLarge(format!(
            "{block} has more shapes than the limit of {MAX_SHAPES}"
        )));
    };
    let count = shapes.count();
    require!(count == head.shapes as usize, "there are {count} shapes, not {}", head.shapes);
    let check = match count.div_ceil(64) {
        1 => check_with_words::<1>,
        2 => check_with_words::<2>,
        3..=4 => check_with_words::<4>,
        5..=8 => check_with_words::<8>,
        9..=24 => check_with_words::<24>,
        _ => check_with_words::<64>,
    };
    check(source, core, shapes, segment, pool, stop)
}

/// The segment of the child by `gap` that has the same index as the segment under check.
struct ChildSegment {
    gap: u32,
    core: Half,
    segment: Segment,
}

/// A [`ChildSegment`] with its shapes listed and its lines decompressed.
struct UnpackedChild {
    gap: u32,
    shapes: CoreShapes,
    lines: Vec<u8>,
    /// The row before which the segment's rows stop.
    end_row: u32,
}

/// Segment `index` of each child, leaving out the children whose blocks are dead before that segment.
fn child_segments(
    source: &dyn SegmentSource,
    core: &Half,
    index: u32,
) -> Result<Vec<ChildSegment>> {
    let mut children = vec![];
    for &gap in &core.gaps {
        let child = core.semigroup.with(gap)?.generators;
        let summary = source.summary(Engine::Gcd3, &child);
        if index < summary.segments {
            let segment = fetch(source, Engine::Gcd3, &child, index)?;
            children.push(ChildSegment { gap, core: Half::new(&child)?, segment });
        } else {
            let is_dead = matches!(summary.tail, Tail::Dead { .. });
            require!(is_dead, "{} lacks these rows", block_name(Engine::Gcd3, &child));
        }
    }
    Ok(children)
}

fn check_with_words<const W: usize>(
    source: &dyn SegmentSource,
    core: &Half,
    shapes: CoreShapes,
    segment: &Segment,
    pool: &Arc<Pool>,
    stop: &Stop,
) -> Result<()> {
    let (head, f, count) = (&segment.head, core.frobenius, shapes.count() as u64);
    // The lines within reach, and the tables, each take some bytes for each pair of shapes and each height.
    let own_size = unpacked_size(&segment.packed_rows).min(u32::MAX.into());
    let in_reach = (12 * count + 200) * count * (u64::from(f) + 4);
    // No child's segment is much larger than this one, and most are far smaller.
    let need = in_reach + 2 * own_size;
    if need > pool.size() {
        return Err(too_large(&block_name(Engine::Gcd3, &head.core), need, pool.size()));
    }
    let _loan = pool.borrow(need + 4 * own_size, stop)?;

    let (tables, mut inputs) = (Tables::<W>::new(core, shapes), vec![]);
    for ChildSegment { gap, core: child, segment } in child_segments(source, core, head.index)? {
        stop.check()?;
        let shapes = CoreShapes::of(&child, core.semigroup.multiplicity(), count as usize);
        let shapes = shapes.expect("each shape of a child is a shape of its parent");
        let (lines, end_row) = (unpack(&segment.packed_rows)?, segment.head.rows().end);
        inputs.push(UnpackedChild { gap, shapes, lines, end_row });
    }
    let children = inputs.iter().map(|UnpackedChild { gap, shapes, lines, end_row }| {
        ChildRows::new(*gap, &tables.shapes, shapes, lines, *end_row)
    });
    let all_rows = rows_of_segment(head.index);
    let mut winners = source.summary(Engine::Gcd3, &head.core).winning_rows;
    winners.retain(|&row| row < all_rows.start);
    let earlier_winners = winners.len();
    let mut rows = RowChecker::new(core, &tables, children.collect(), all_rows.start, winners);
    recall(&mut rows, source, head, f, stop)?;

    let bytes = unpack(&segment.packed_rows)?;
    let mut lines = Lines(&bytes);
    for x in head.rows() {
        stop.check()?;
        rows.check(x, &mut lines)?;
    }
    let winners = &rows.winners[earlier_winners..];
    require!(winners == head.winning_rows, "its winning rows are not its pure P cells");
    let death = rows.winners.first().map(|first| 2 * first + 3 * f + 1);
    match (head.tail, death.filter(|&death| death <= all_rows.end)) {
        (Tail::Open, None) => rows.check_ended(all_rows.end, &mut lines)?,
        (Tail::Dead { preperiod }, Some(death)) if preperiod == death => {}
        (_, death) => {
            let truth = death.map_or("open".into(), |row| format!("dead from row {row}"));
            return Err(Error::Rejected(format!("its tail is false, as its rows show it {truth}")));
        }
    }
    require!(lines.0.is_empty(), "data follows its last line");
    Ok(())
}

/// Reads the last 3f rows before a segment, and the sides that earlier ones have ended.
fn recall<const W: usize>(
    rows: &mut RowChecker<'_, W>,
    source: &dyn SegmentSource,
    head: &SegmentHead,
    f: u32,
    stop: &Stop,
) -> Result<()> {
    let start = rows_of_segment(head.index).start;
    for index in segment_of_row(start.saturating_sub((3 * f).max(1)))..head.index {
        stop.check()?;
        let bytes = unpack(&fetch(source, Engine::Gcd3, &head.core, index)?.packed_rows)?;
        let mut lines = Lines(&bytes);
        rows_of_segment(index).try_for_each(|x| {
            let within_reach = x + 3 * f >= start;
            rows.recall(x, &mut lines, within_reach)
        })?;
        if index + 1 == head.index {
            rows.recall_ended(start, &mut lines)?;
        }
    }
    Ok(())
}
