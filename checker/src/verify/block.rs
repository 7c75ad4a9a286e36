//! Checks a segment of a block, given the segments that it rests on.
//!
//! The cell (H, I, r) stands for 2H ∪ (x + 2I), where x = 2r + 1. It is *closed*, and so a
//! position, if x + I + I ⊆ H. A closed cell must be P exactly when no move leads to a P cell, and
//! any other must equal the cell that it closes to. Both rules refer only to a smaller genus, a
//! lower row or a larger shape, so they have one solution: the outcomes of the game.

use super::cells::{BAND, Cells, Checked, Reader, fetch, low_bits};
use super::shapes::{Half, Shapes};
use super::{name, require, too_large};
use crate::error::{Error, Result};
use crate::format::segment::{
    MAX_ROWS, SegmentHead, SegmentSource, Tail, rows_of_segment, segment_of_row,
};
use crate::pool::Pool;
use crate::stop::Stop;
use std::ops::Range;
use std::sync::Arc;

/// The halves H + ⟨g⟩ for each gap g of `half`, whose blocks its own rests on.
pub fn children(half: &[u32]) -> Result<Vec<Vec<u32>>> {
    let half = Half::new(half)?;
    half.gaps.iter().map(|&gap| Ok(half.semigroup.with(gap)?.generators)).collect()
}

/// The count of gaps, which is larger for a half than for any of its children.
pub fn genus(half: &[u32]) -> Result<usize> {
    Ok(Half::new(half)?.gaps.len())
}

/// Checks segments, on any number of threads at once.
pub struct BlockChecker {
    checked: Arc<Checked>,
    pool: Arc<Pool>,
}

impl BlockChecker {
    pub fn new(pool: &Arc<Pool>) -> Self {
        BlockChecker { checked: Checked::new(pool), pool: pool.clone() }
    }

    /// Checks segment `index` of `half`: its cells, count of shapes, winning rows and tail.
    ///
    /// Its earlier segments, and its children's segments up to `index`, must have been checked.
    /// Nothing is taken from any later segment that `source` may show.
    pub fn check(
        &self,
        source: &dyn SegmentSource,
        half: &[u32],
        index: u32,
        stop: &Stop,
    ) -> Result<()> {
        self.check_segment(source, half, index, stop).map_err(|error| match error {
            Error::Rejected(reason) => {
                Error::Rejected(format!("segment {index} of the half {}: {reason}", name(half)))
            }
            other => other,
        })
    }

    fn check_segment(
        &self,
        source: &dyn SegmentSource,
        generators: &[u32],
        index: u32,
        stop: &Stop,
    ) -> Result<()> {
        stop.check()?;
        let half = Half::new(generators)?;
        if index >= segment_of_row(MAX_ROWS) {
            return Err(Error::TooLarge(format!("the limit for a block is {MAX_ROWS} rows")));
        }
        require!(index < source.summary(generators).segments, "it is missing");
        if let Some(previous) = index.checked_sub(1) {
            let tail = fetch(source, generators, previous)?.head.tail;
            require!(tail == Tail::Open, "it follows the block's last segment");
        }
        let segment = fetch(source, generators, index)?;
        let (head, rows) = (&segment.head, rows_of_segment(index));

        // A column of joins for each gap, and a bit a row in each of a few segments at a time.
        let bits = 8 * rows.len() as u64 + 4 * u64::from(half.frobenius);
        let bytes_a_shape = 4 * half.gaps.len() as u64 + bits / 8 + 64;
        let (need, memory) = (bytes_a_shape * u64::from(head.shapes), self.pool.size());
        let _loan = self.pool.borrow(need, stop)?;
        let limit = u64::from(head.shapes).min(memory / bytes_a_shape) as u32;
        let Some(shapes) = Shapes::of(&half, limit, stop)? else {
            require!(limit < head.shapes, "the half has more than {limit} shapes");
            return Err(too_large(&format!("the half {}", name(generators)), need, memory));
        };
        let count = shapes.count();
        require!(count == head.shapes as usize, "there are {count} shapes, not {}", head.shapes);

        let cells = Arc::new(Cells::of(&segment, memory)?);
        let own = Reader {
            source,
            checked: &self.checked,
            memory,
            half: generators,
            shapes: count,
            horizon: rows.end,
            tail: Tail::Open,
            loaded: vec![(index, cells.clone())],
        };
        let mut check = Check { half, shapes, head, own, stop };
        let child_tails = check.cells()?;
        check.tail(&child_tails)?;
        self.checked.put((generators.to_vec(), index), cells.clone(), cells.bytes());
        Ok(())
    }
}

/// The segment under check.
struct Check<'a> {
    half: Half,
    shapes: Shapes,
    head: &'a SegmentHead,
    own: Reader<'a>,
    stop: &'a Stop,
}

/// 64 rows of the segment under check, as a word for each shape.
struct Band {
    first: i64,
    /// The cells that the segment says are P.
    stated: Vec<u64>,
    /// The cells with a move to a P cell.
    wins: Vec<u64>,
    /// The cells that are no positions.
    unclosed: Vec<u64>,
}

impl Band {
    /// Takes in a move that leads from each shape to its entry of `targets` in `reached`.
    fn add_move(&mut self, targets: &[u32], reached: &[u64]) {
        for (wins, &target) in self.wins.iter_mut().zip(targets) {
            *wins |= reached[target as usize];
        }
    }

    fn cell(&self, shape: usize, bits: u64) -> String {
        let is_p = self.stated[shape] >> bits.trailing_zeros() & 1 == 1;
        let (row, value) =
            (self.first + i64::from(bits.trailing_zeros()), if is_p { 'P' } else { 'N' });
        format!("shape {shape} in row {row} is given as {value}")
    }
}

impl Check<'_> {
    /// Checks every cell, and returns the children's tails as far as they are checked.
    fn cells(&mut self) -> Result<Vec<Tail>> {
        let rows = self.head.rows();
        let mut bands = vec![];
        for first in rows.clone().step_by(BAND as usize).map(i64::from) {
            let (stated, none) = (self.own.full_band(first)?, vec![0; self.shapes.count()]);
            bands.push(Band { first, stated, wins: none.clone(), unclosed: none });
        }
        let child_tails = self.even_moves(&mut bands)?;
        self.odd_moves_up(&mut bands)?;
        self.odd_moves_down(&mut bands)?;

        for band in &bands {
            // Row 0 is the move 1, which is illegal.
            let row_zero = u64::from(band.first == 0);
            let in_segment = low_bits(rows.end - band.first as u32);
            for (shape, &stated) in band.stated.iter().enumerate() {
                require!(stated & row_zero == 0, "{}: a win by naming 1", band.cell(shape, 1));
                let closed = in_segment & !row_zero & !band.unclosed[shape];
                let false_p = closed & stated & band.wins[shape];
                require!(false_p == 0, "{}, but has a move to P", band.cell(shape, false_p));
                let false_n = closed & !stated & !band.wins[shape];
                require!(false_n == 0, "{}, but has no move to P", band.cell(shape, false_n));
            }
        }
        Ok(child_tails)
    }

    /// The move 2g, for a gap g, leads to (H + ⟨g⟩, I + ⟨g⟩, r).
    fn even_moves(&self, bands: &mut [Band]) -> Result<Vec<Tail>> {
        let (index, first_row) = (self.head.index, self.head.rows().start);
        let doubled =
            if 2 * first_row < self.half.frobenius { self.shapes.doubled() } else { vec![] };
        let mut tails = vec![];
        for &g in &self.half.gaps {
            self.stop.check()?;
            let child = self.half.semigroup.with(g)?.generators;
            let summary = self.own.source.summary(&child);
            let tail = if summary.segments <= index + 1 { summary.tail } else { Tail::Open };
            require!(summary.covers(index), "the child {} lacks these rows", name(&child));
            tails.push(tail);
            if matches!(tail, Tail::Dead { preperiod } if preperiod <= first_row && doubled.is_empty())
            {
                continue;
            }
            let (targets, shapes) = self.shapes.in_child(g);
            let horizon = summary.horizon();
            let mut reader =
                Reader { half: &child, shapes, horizon, tail, loaded: vec![], ..self.own };
            for band in &mut *bands {
                if let Some(reached) = reader.band(band.first)? {
                    band.add_move(&targets, &reached);
                }
                // x + I + I is closed under adding H, so if it holds a gap, it holds one of these.
                if 2 * band.first < g.into() && self.half.is_pseudo_frobenius(g) {
                    let reached = reader.full_band(band.first)?;
                    self.closure(band, g, &doubled, &targets, &reached)?;
                }
            }
        }
        Ok(tails)
    }

    /// Where the gap g lies in x + I + I, the move 2g is made already, and the cell must equal the
    /// one that this move leads to.
    fn closure(
        &self,
        band: &mut Band,
        g: u32,
        doubled: &[u32],
        targets: &[u32],
        reached: &[u64],
    ) -> Result<()> {
        // For each a, the band's rows in which g lies in x + a + H.
        let rows_for = |a: u32| {
            let rest = |bit: u32| g.checked_sub(2 * (band.first as u32 + bit) + 1 + a);
            let bits = (0..BAND).map_while(|bit| Some((bit, rest(bit)?)));
            bits.fold(0, |rows, (bit, rest)| rows | u64::from(self.half.contains(rest)) << bit)
        };
        let rows_for: Vec<u64> = (0..=self.half.frobenius).map(rows_for).collect();
        // For each shape J, the rows in which g lies in x + J.
        let rows = self.shapes.derive(rows_for[0], |rows, a| rows | rows_for[a as usize]);
        for shape in 0..self.shapes.count() {
            let unclosed = rows[doubled[shape] as usize];
            let wrong = unclosed & (band.stated[shape] ^ reached[targets[shape] as usize]);
            require!(wrong == 0, "{}, unlike its closure", band.cell(shape, wrong));
            band.unclosed[shape] |= unclosed;
        }
        Ok(())
    }

    /// The move x + 2j, for j not in I, leads to (H, I ∪ (j + H), r).
    fn odd_moves_up(&self, bands: &mut [Band]) -> Result<()> {
        for &j in &self.half.gaps {
            self.stop.check()?;
            for Band { stated, wins, .. } in &mut *bands {
                for (shape, (wins, &target)) in
                    wins.iter_mut().zip(self.shapes.joined(j)).enumerate()
                {
                    let is_legal = target as usize != shape;
                    *wins |= stated[target as usize] * u64::from(is_legal);
                }
            }
        }
        Ok(())
    }

    /// The move x − 2j leads to (H, H ∪ (j + I), r − j). For j > f that is a pure cell, and
    /// [`Check::tail`] sees to it that the rows end before such a move can win.
    fn odd_moves_down(&mut self, bands: &mut [Band]) -> Result<()> {
        for j in 1..=self.half.frobenius {
            self.stop.check()?;
            let targets = self.shapes.shifted(j);
            for band in &mut *bands {
                if let Some(reached) = self.own.band(band.first - i64::from(j))? {
                    band.add_move(&targets, &reached);
                }
            }
        }
        Ok(())
    }

    /// Checks the winning rows, and what the segment says of all later rows.
    fn tail(&mut self, child_tails: &[Tail]) -> Result<()> {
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
                self.period(preperiod, period, child_tails)?;
            }
        }
        Ok(())
    }

    fn winning_rows(&mut self, rows: Range<u32>) -> Result<Vec<u32>> {
        let mut winning = vec![];
        for first in rows.clone().step_by(BAND as usize) {
            let band = self.own.band(first.into())?;
            let pure = band.map_or(0, |band| band[self.shapes.pure() as usize]);
            let in_band = first..rows.end.min(first + BAND);
            winning.extend(in_band.filter(|row| pure >> (row - first) & 1 == 1));
        }
        Ok(winning)
    }

    /// With no pure P cell, a row beyond f follows from the f rows before it and the children's
    /// row. If all of those are the same at a and at a + p, they stay so.
    fn period(&mut self, preperiod: u32, p: u32, child_tails: &[Tail]) -> Result<()> {
        let f = self.half.frobenius;
        require!(preperiod > 0 && p > 0, "its preperiod or period is 0");
        let end = u64::from(preperiod) + u64::from(f) + u64::from(p);
        require!(end <= self.own.horizon.into(), "its period needs the rows below {end}");
        let a = preperiod + f;
        for (tail, g) in child_tails.iter().zip(&self.half.gaps) {
            let repeats = match *tail {
                Tail::Open => false,
                Tail::Dead { preperiod } => preperiod <= a,
                Tail::Periodic { preperiod, period } => preperiod <= a && p.is_multiple_of(period),
            };
            require!(repeats, "the child by {g} is not shown to repeat every {p} rows from {a}");
        }
        for first in (preperiod..a).step_by(BAND as usize) {
            let early = self.own.full_band(first.into())?;
            let late = self.own.full_band((first + p).into())?;
            let same = early.iter().zip(late).all(|(x, y)| (x ^ y) & low_bits(a - first) == 0);
            require!(same, "rows {preperiod} to {} do not recur after {p} rows", a - 1);
        }
        Ok(())
    }
}
