//! Checks a segment of a block, given the segments that it rests on. This file has the rules for gcd 2.
//!
//! The cell (H, I, r) stands for 2H ∪ (x + 2I), where x = 2r + 1. It is *closed*, and so a
//! position, if x + I + I ⊆ H. A closed cell must be P exactly when no move leads to a P cell, and
//! any other must equal the cell that it closes to. Both rules refer only to a smaller genus, a
//! lower row or a larger shape, so they have one solution: the outcomes of the game.

use super::additions::Additions;
use super::cells::{BAND, Band, Cells, LoadedSegment, RowReader, fetch, unpack};
use super::moves::{Found, Moves, join};
use super::shapes::{Half, Shapes};
use super::{after_words, block_name, gcd3, name, require, too_large};
use crate::error::{Error, Result};
use crate::format::name::{Engine, SegmentName};
use crate::format::segment::{
    MAX_ROWS, Segment, SegmentHead, SegmentSource, Tail, rows_of_segment,
};
use crate::pool::{Pool, Recent};
use crate::stop::Stop;
use crate::threads::side_by_side;
use std::ops::Range;
use std::sync::Arc;

/// The halves H + ⟨g⟩, for each gap g of the half H. The block of H rests on their blocks.
pub fn children(half: &[u32]) -> Result<Vec<Vec<u32>>> {
    let half = Half::new(half)?;
    half.gaps.iter().map(|&gap| Ok(half.semigroup.with(gap)?.generators)).collect()
}

/// The count of gaps, which is larger for a half than for any of its children.
pub fn genus(half: &[u32]) -> Result<usize> {
    Ok(Half::new(half)?.gaps.len())
}

/// The generators of a half, and the index of a segment in its block.
type SegmentKey = (Vec<u32>, u32);

/// Checks segments, on any number of threads at once.
pub struct BlockChecker {
    /// The P cells of checked segments.
    checked: Arc<Recent<SegmentKey, Arc<Cells>>>,
    pool: Arc<Pool>,
}

impl BlockChecker {
    pub fn new(pool: &Arc<Pool>) -> Self {
        BlockChecker { checked: Recent::new(pool), pool: pool.clone() }
    }

    /// Checks a segment of either kind of block: its cells, count of shapes, winning rows and tail.
    ///
    /// Its earlier segments, and its children's segments up to its index, must have been checked.
    /// Nothing is taken from any later segment that `source` may show.
    pub fn check(&self, source: &dyn SegmentSource, name: &SegmentName, stop: &Stop) -> Result<()> {
        self.check_segment(source, name, stop).map_err(|error| {
            let block = block_name(name.engine, &name.core);
            after_words(format!("segment {} of {block}: ", name.index))(error)
        })
    }

    fn check_segment(
        &self,
        source: &dyn SegmentSource,
        &SegmentName { engine, ref core, index }: &SegmentName,
        stop: &Stop,
    ) -> Result<()> {
        stop.check()?;
        let half = Half::new(core)?;
        if index >= engine.segment_of_row(MAX_ROWS) {
            return Err(Error::TooLarge(format!("the limit for a block is {MAX_ROWS} rows")));
        }
        require!(index < source.summary(engine, core).segments, "it is missing");
        if let Some(previous) = index.checked_sub(1) {
            let tail = fetch(source, engine, core, previous)?.head.tail;
            require!(tail == Tail::Open, "it follows the block's last segment");
        }
        let segment = fetch(source, engine, core, index)?;
        if engine == Engine::Gcd3 {
            return gcd3::check(source, &half, &segment, &self.pool, stop);
        }
        let check = match half.frobenius {
            ..64 => Self::check_with_sets::<1>,
            64..128 => Self::check_with_sets::<2>,
            128..256 => Self::check_with_sets::<4>,
            256..1024 => Self::check_with_sets::<16>,
            1024..4096 => Self::check_with_sets::<64>,
            _ => Self::check_with_sets::<1025>,
        };
        check(self, source, &half, &segment, stop)
    }

    /// Checks a gcd-2 segment, holding each shape in `W` words of bits.
    fn check_with_sets<const W: usize>(
        &self,
        source: &dyn SegmentSource,
        half: &Half,
        segment: &Segment,
        stop: &Stop,
    ) -> Result<()> {
        let (head, memory) = (&segment.head, self.pool.size());
        let (generators, rows) = (&head.core[..], rows_of_segment(head.index));
        let ShapeBytes { shared, per_thread } = bytes_per_shape(half, W, rows.len());
        let count = u64::from(head.shapes);
        let threads = self.pool.threads_for(shared * count, per_thread * count);
        let _loan = self.pool.borrow((shared + per_thread * threads as u64) * count, stop)?;
        let limit = count.min(memory / (shared + per_thread)) as u32;
        let Some(shapes) = Shapes::<W>::of(half, limit) else {
            require!(limit < head.shapes, "the half has more than {limit} shapes");
            let need = (shared + per_thread) * count;
            return Err(too_large(&format!("the half {}", name(generators)), need, memory));
        };
        let count = shapes.count();
        require!(count == head.shapes as usize, "there are {count} shapes, not {}", head.shapes);

        let loaded = vec![LoadedSegment { rows: head.rows(), cells: unpack(segment, memory)? }];
        let horizon = head.rows().end;
        // A dead block's rows stop early. Whether it is dead from there is checked with its tail.
        let tail = match head.tail {
            Tail::Dead { .. } => Tail::Dead { preperiod: horizon },
            Tail::Open | Tail::Periodic { .. } => Tail::Open,
        };
        let own =
            RowReader { source, memory, half: generators, shapes: count, horizon, tail, loaded };
        let mut check = SegmentCheck { half, head, own };
        let children = half.gaps.iter().map(|&gap| ChildBlock::by(gap, half, head.index, source));
        let children = children.collect::<Result<Vec<_>>>()?;
        let child_cells = |gap: u32, shapes: usize| {
            let child = &children[half.gaps.partition_point(|&other| other < gap)];
            self.cells_of(child, shapes, head.index, source)
        };

        let stated = check.own.cells(head.rows())?;
        let reach = half.frobenius.next_multiple_of(BAND);
        let earlier = check.own.cells(rows.start.saturating_sub(reach)..rows.start)?;
        if !stated.is_empty() {
            let additions = Additions::new(half, &shapes, threads, stop)?;
            let moves =
                Moves::new(half, &shapes, &additions, earlier, rows.start, &stated, &child_cells);
            let classes = |first| (first as u32..half.semigroup.multiplicity()).step_by(threads);
            let mut parts =
                side_by_side(0..threads, |first| moves.of_classes(classes(first), stop))?;
            let mut found = parts.pop().expect("there is a thread");
            for part in parts {
                join(&mut found.wins, &part.wins);
                join(&mut found.unclosed, &part.unclosed);
            }
            check.cells(&stated, &found)?;
        }
        check.tail(&children)?;
        self.keep(generators, head.index, Arc::new(stated));
        Ok(())
    }

    /// The P cells of a child in the rows of segment `index`. The bands stop early if the child's block dies.
    fn cells_of(
        &self,
        ChildBlock { half, horizon, tail }: &ChildBlock,
        shapes: usize,
        index: u32,
        source: &dyn SegmentSource,
    ) -> Result<Arc<Cells>> {
        let fits = |cells: &Arc<Cells>| cells.iter().all(|band| band.len() == shapes);
        if let Some(cells) = self.checked.get(&(half.clone(), index)).filter(fits) {
            return Ok(cells);
        }
        let mut rows = rows_of_segment(index);
        if let Tail::Dead { preperiod } = *tail {
            rows.end = rows.end.min(preperiod);
        }
        let (memory, horizon, tail) = (self.pool.size(), *horizon, *tail);
        let mut reader = RowReader { source, memory, half, shapes, horizon, tail, loaded: vec![] };
        let cells = Arc::new(reader.cells(rows)?);
        self.keep(half, index, cells.clone());
        Ok(cells)
    }

    /// Offers a checked segment's P cells to the cache, for the checks of its parents.
    fn keep(&self, half: &[u32], index: u32, cells: Arc<Cells>) {
        let bytes = cells.iter().map(|band| size_of_val(&band[..]) as u64 + 32).sum::<u64>() + 256;
        self.checked.put((half.to_vec(), index), cells, bytes);
    }
}

/// The memory that the check of a segment takes for each shape.
struct ShapeBytes {
    /// What all the threads share.
    shared: u64,
    /// What each thread needs besides.
    per_thread: u64,
}

fn bytes_per_shape(half: &Half, words: usize, rows: usize) -> ShapeBytes {
    let (f, cells) = (u64::from(half.frobenius), rows as u64 / 8);
    let m = u64::from(half.semigroup.multiplicity());
    let longest_class = f / m + 1;
    ShapeBytes {
        shared: 88 + 4 * m + 16 * words as u64 + 3 * cells + f / 2,
        per_thread: 96 + 4 * cells + 4 * longest_class + f / 16,
    }
}

/// A child's block, as far as it is checked.
struct ChildBlock {
    half: Vec<u32>,
    horizon: u32,
    tail: Tail,
}

impl ChildBlock {
    fn by(gap: u32, parent: &Half, index: u32, source: &dyn SegmentSource) -> Result<Self> {
        let half = parent.semigroup.with(gap)?.generators;
        let summary = source.summary(Engine::Gcd2, &half);
        require!(summary.covers(index), "the child {} lacks these rows", name(&half));
        let tail = if summary.segments <= index + 1 { summary.tail } else { Tail::Open };
        Ok(ChildBlock { half, horizon: summary.horizon(), tail })
    }
}

/// The segment under check, with a reader of the rows of its own block.
struct SegmentCheck<'a> {
    half: &'a Half,
    head: &'a SegmentHead,
    own: RowReader<'a>,
}

impl SegmentCheck<'_> {
    /// A closed cell must be P exactly when it has no move to a P cell.
    fn cells(&mut self, stated: &Cells, found: &Found) -> Result<()> {
        let rows = self.head.rows();
        require!(rows.start > 0 || self.own.row(0)?.is_empty(), "row 0 has a win by naming 1");
        for (band, first) in rows.clone().step_by(BAND as usize).enumerate() {
            let in_segment = Band::of(|offset| (1..rows.end).contains(&(first + offset)));
            for (shape, (&stated, &wins)) in stated[band].iter().zip(&found.wins[band]).enumerate()
            {
                let unclosed = found.unclosed.get(band).map_or(Band::NONE, |band| band[shape]);
                let wrong = in_segment & !unclosed & (stated & wins | !stated & !wins);
                if wrong != Band::NONE {
                    let offset = wrong.least();
                    let fault = match stated.contains(offset) {
                        true => "P, but has a move to P",
                        false => "N, but has no move to P",
                    };
                    let row = first + offset;
                    return Err(Error::Rejected(format!(
                        "shape {shape} in row {row} is given as {fault}"
                    )));
                }
            }
        }
        Ok(())
    }

    /// Checks the winning rows, and what the segment says of all later rows.
    fn tail(&mut self, children: &[ChildBlock]) -> Result<()> {
        let (rows, f) = (rows_of_segment(self.head.index), self.half.frobenius);
        let winning = self.winning_rows(rows.clone())?;
        require!(winning == self.head.winning_rows, "its winning rows are not its pure P cells");
        // The previous segment is checked and open, so no pure cell is P before these rows.
        let first_win =
            self.winning_rows(rows.start.saturating_sub(f + 1)..rows.end)?.first().copied();
        let death = first_win.map(|row| row + f + 1);
        match self.head.tail {
            Tail::Open => {
                let death = death.unwrap_or(rows.end);
                require!(rows.end <= death, "it is open, but the block is dead from row {death}");
            }
            Tail::Dead { preperiod } => {
                let is_true = death == Some(preperiod) && preperiod <= rows.end;
                require!(is_true, "its rows do not show the block to be dead from row {preperiod}");
            }
            Tail::Periodic { preperiod, period } => {
                require!(first_win.is_none(), "it is called periodic, but has a pure P cell");
                self.period(preperiod, period, children)?;
            }
        }
        Ok(())
    }

    fn winning_rows(&mut self, rows: Range<u32>) -> Result<Vec<u32>> {
        let (mut winning, pure) = (vec![], self.head.shapes - 1);
        for row in rows {
            winning.extend((self.own.row(row)?.last() == Some(&pure)).then_some(row));
        }
        Ok(winning)
    }

    /// Checks a periodic tail with the period `p`. With no pure P cell, a row beyond f follows from the f
    /// rows before it and the children's row. If all of those are the same at row a = `preperiod` + f and at
    /// row a + p, they stay so.
    fn period(&mut self, preperiod: u32, p: u32, children: &[ChildBlock]) -> Result<()> {
        let f = self.half.frobenius;
        require!(preperiod > 0 && p > 0, "its preperiod or period is 0");
        let end = u64::from(preperiod) + u64::from(f) + u64::from(p);
        require!(end <= self.own.horizon.into(), "its period needs the rows below {end}");
        let a = preperiod + f;
        for (child, g) in children.iter().zip(&self.half.gaps) {
            let repeats = match child.tail {
                Tail::Open => false,
                Tail::Dead { preperiod } => preperiod <= a,
                Tail::Periodic { preperiod, period } => preperiod <= a && p.is_multiple_of(period),
            };
            require!(repeats, "the child by {g} is not shown to repeat every {p} rows from {a}");
        }
        for row in preperiod..a {
            let same = self.own.row(row)?.to_vec() == self.own.row(row + p)?;
            require!(same, "rows {preperiod} to {} do not recur after {p} rows", a - 1);
        }
        Ok(())
    }
}
