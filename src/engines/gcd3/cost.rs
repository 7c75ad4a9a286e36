//! What blocks and cones with gcd 3 cost. Estimates only order the work.
//!
//! A row of a block with n shapes has about n²/2 P cells for as long as the block is alive. Time, disk and
//! memory are all proportional to the number of P cells.

use crate::engines::estimates::{ConeCost, Inventory, Stock};
use crate::engines::{children, cone};
use crate::format::lines::rows_of_segment;
use crate::position::Semigroup;
use crate::stop::Stop;
use rustc_hash::FxHashSet;
use std::ops::Range;

const CELLS_PER_PAIR_OF_SHAPES: f64 = 0.5;
const SECONDS_PER_CELL: f64 = 2e-8;
const STORED_BYTES_PER_CELL: f64 = 1.1;

/// The time to check a segment, as a multiple of the time to build it.
pub const CHECK_RATIO: f64 = 1.2;

/// Most blocks have a winning move w up to about this one, and so are dead from about row 2w + 3f on.
const USUAL_WINNER: u32 = 30;
/// The fraction of blocks that have no such winner, and stay alive.
const SURVIVING_SHARE: f64 = 0.3;

/// How many segments of each block must be in the cache at once to extend a cone.
const SEGMENTS_AT_ONCE: u32 = 3;

const MOST_BLOCKS_SIZED: usize = 5000;

fn cells(shapes: u64, rows: f64) -> f64 {
    CELLS_PER_PAIR_OF_SHAPES * (shapes as f64 + 8.0).powi(2) * rows
}

/// Estimates the seconds that one processor core takes to build segment `index` of the block of `core`.
pub fn build_seconds(core: &Semigroup, shapes: u64, index: u32) -> f64 {
    let tables = 1e-4 + 5e-8 * (shapes * core.frobenius()) as f64;
    tables + SECONDS_PER_CELL * cells(shapes, rows_of_segment(index).len() as f64)
}

/// The bytes of the pool that building a segment takes, for the earlier rows within reach of a move, the
/// segment itself, and its children's segments.
pub fn memory_needed(core: &Semigroup, shapes: u64, index: u32) -> u64 {
    let (rows, f) = (rows_of_segment(index), core.frobenius() as f64);
    let in_reach = 8.0 * (3.0 * f + 3.0).min(rows.end.into());
    let tables = 64.0 * shapes as f64 * (f + shapes as f64 / 16.0);
    (tables + cells(shapes, in_reach + 8.0 * rows.len() as f64)) as u64
}

/// How many of these rows a block is expected to have.
fn expected_rows(core: &Semigroup, stock: Stock, rows: Range<u32>) -> f64 {
    let usual_end = 2 * USUAL_WINNER + 3 * core.frobenius() as u32;
    if rows_of_segment(stock.segments).start > usual_end {
        return rows.len() as f64;
    }
    let early = (rows.start..rows.end.min(usual_end)).len() as f64;
    early + SURVIVING_SHARE * (rows.len() as f64 - early)
}

/// Estimates the seconds to build a whole cone from nothing up to segment `index`, to within a factor of a
/// few.
pub fn guess_cone_seconds(root: &Semigroup, shapes: u64, index: u32) -> f64 {
    SECONDS_PER_CELL * guess_cone_cells(root, shapes, rows_of_segment(index).end)
}

/// Estimates the bytes that the cache must hold at one time to reach segment `index`, to within a factor of
/// a few.
pub fn guess_cone_bytes(root: &Semigroup, shapes: u64, index: u32) -> f64 {
    STORED_BYTES_PER_CELL * guess_cone_cells(root, shapes, rows_at_once(index).len() as u32)
}

fn guess_cone_cells(root: &Semigroup, shapes: u64, rows: u32) -> f64 {
    cells(shapes, rows.into()) * (root.genus() as f64 / 7.0).powi(3).max(1.0)
}

fn rows_at_once(index: u32) -> Range<u32> {
    rows_of_segment((index + 1).saturating_sub(SEGMENTS_AT_ONCE)).start..rows_of_segment(index).end
}

/// Like [`guess_cone_bytes`], but summed over the blocks of the cone. The sum stops after
/// [`MOST_BLOCKS_SIZED`] blocks, so it is too low for a larger cone.
pub fn cone_bytes(
    inventory: Inventory<'_>,
    root: &Semigroup,
    index: u32,
    mut shapes_of: impl FnMut(&Semigroup) -> u64,
) -> f64 {
    let mut bytes = 0.0;
    for core in cone::cores(root, |_| true).take(MOST_BLOCKS_SIZED) {
        let (stock, rows) = (inventory(&core), rows_at_once(index));
        let end = if stock.has_ended { rows_of_segment(stock.segments).start } else { u32::MAX };
        let rows = expected_rows(&core, stock, rows.start..rows.end.min(end));
        bytes += STORED_BYTES_PER_CELL * cells(shapes_of(&core), rows);
    }
    bytes
}

/// The cost of making segment `index` of the root's block readable, summed until it passes `most_seconds`
/// or the stop is due.
pub fn estimate_cone(
    inventory: Inventory<'_>,
    root: &Semigroup,
    index: u32,
    most_seconds: f64,
    mut shapes_of: impl FnMut(&Semigroup) -> u64,
    stop: &Stop,
) -> ConeCost {
    let (mut cost, end) = (ConeCost::default(), rows_of_segment(index).end);
    // A block that starts from its first row reads all of its children's.
    let starts_afresh = inventory(root).segments == 0 || inventory(root).last_is_evicted;
    let is_gone = |stock: Stock| {
        stock.last_is_evicted && !stock.covers(index) || starts_afresh && stock.first_is_evicted
    };
    let takes_work = |stock: Stock| !stock.covers(index) || is_gone(stock);
    // A dead block hides none of its parent's other children, so every child is looked at.
    let (mut stack, mut seen) = (vec![root.clone()], FxHashSet::default());
    while let Some(core) = stack.pop() {
        let stock = inventory(&core);
        if !takes_work(stock) {
            continue;
        }
        stack.extend(children(&core).filter(|child| seen.insert(child.generators().to_vec())));
        let shapes = if stock.segments > 0 { stock.shapes.into() } else { shapes_of(&core) };
        let known_rows = rows_of_segment(stock.segments).start.min(end);
        if is_gone(stock) {
            cost.rebuilding_seconds += SECONDS_PER_CELL * cells(shapes, known_rows.into());
        }
        if !stock.covers(index) {
            let rows = expected_rows(&core, stock, known_rows..end);
            let segment = rows_of_segment(index).len() as f64;
            cost.seconds += build_seconds(&core, shapes, index) * rows / segment;
            cost.bytes += STORED_BYTES_PER_CELL * cells(shapes, rows);
            (cost.blocks, cost.shapes) = (cost.blocks + 1, cost.shapes.saturating_add(shapes));
        }
        cost.visits += 1;
        if cost.all_seconds() > most_seconds || stop.is_due() {
            return ConeCost { is_partial: true, ..cost };
        }
    }
    cost
}
