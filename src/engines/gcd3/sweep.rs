//! Decides the rows of a segment in order, from what the segments before it have left.

use super::children::ChildReader;
use super::closure::Closure;
use super::ended::Ended;
use super::line::{CellBelow, LineSweep, LineWorkspace, first_height};
use super::masks::HEIGHTS;
use super::moves::SideMoves;
use super::rows::{GrowingLine, Window};
use super::struck::Struck;
use crate::engines::shapes::RankedShapes;
use crate::error::Result;
use crate::format::lines::{LineWriter, Lines, first_chunk};
use crate::position::Semigroup;
use std::ops::Range;

pub struct RowSweep<'a, const W: usize> {
    moves: SideMoves<W>,
    closure: Closure<'a, W>,
    window: Window<W>,
    /// The ended sides whose least member is 1 modulo 3, and those where it is 2.
    ended: [Ended<W>; 2],
    /// The block's winning rows so far.
    pub winners: Vec<u32>,
    /// For each rise, the shapes that have a strike of at least that rise. The pure shape is in every list.
    far_striking: Vec<Vec<u32>>,
    /// For each line of the current row, the P cells of earlier rows that its first cells can move to.
    cells_below: Vec<Vec<CellBelow>>,
    work: LineWorkspace<'a, W>,
}

/// The place of the class of `n` in [`RowSweep::ended`].
fn class_of(n: u32) -> usize {
    n as usize % 3 - 1
}

impl<'a, const W: usize> RowSweep<'a, W> {
    /// `winners` are the block's winning rows before `first_row`.
    pub fn new(
        core: &Semigroup,
        shapes: &'a RankedShapes,
        children: Vec<ChildReader<'a, W>>,
        first_row: u32,
        winners: Vec<u32>,
    ) -> Self {
        let moves = SideMoves::new(core, shapes);
        let (f, count) = (moves.frobenius, moves.count);
        let mut far_striking = vec![vec![]; f as usize + 1];
        for shape in 0..count {
            let highest = moves.strikes_above(shape).map(|strike| strike.rise).max().unwrap_or(0);
            let reach = if shape == moves.pure() { f as usize } else { highest };
            far_striking.iter_mut().take(reach + 1).for_each(|shapes| shapes.push(shape as u32));
        }
        let work = LineWorkspace {
            children,
            child_cursors: vec![],
            struck: Struck::new(f),
            places: vec![0; HEIGHTS * count],
            found: GrowingLine::default(),
            writer: LineWriter::default(),
        };
        RowSweep {
            closure: Closure::new(core, shapes),
            window: Window::new(f),
            ended: [(); 2].map(|()| Ended::new(first_chunk(first_row), moves.all)),
            cells_below: vec![vec![]; count],
            moves,
            winners,
            far_striking,
            work,
        }
    }

    /// Reads the `rows` of an earlier segment, and keeps those from `first_kept` on. Returns what follows them.
    #[inline(always)]
    pub fn recall_rows<'b>(
        &mut self,
        mut lines: Lines<'b>,
        rows: Range<u32>,
        first_kept: u32,
    ) -> Result<Lines<'b>> {
        for x in rows.filter(|x| x % 3 != 0) {
            self.window.begin_row(x);
            for _ in 0..self.moves.count {
                let runs = lines.next_line(x)?;
                if x >= first_kept {
                    self.work.found.read(runs, self.moves.count)?;
                    self.keep_line(x);
                }
            }
        }
        Ok(lines)
    }

    /// Reads the ended sides that follow the last row before `first_row`.
    pub fn recall_ended_sides(&mut self, mut lines: Lines<'_>, first_row: u32) -> Result<()> {
        for ended in &mut self.ended {
            self.work.found.read(lines.next_line(first_row)?, self.moves.count)?;
            // No earlier row has a cell that high, whatever the segment says.
            ended.add(self.work.found.line(), first_row + self.moves.frobenius);
        }
        Ok(())
    }

    /// The row from which the block is dead, once it has a winner.
    pub fn dead_from(&self) -> Option<u32> {
        self.winners.first().map(|first| 2 * first + 3 * self.moves.frobenius + 1)
    }

    #[inline(always)]
    pub fn decide_row(&mut self, x: u32) -> Result<()> {
        if x.is_multiple_of(3) {
            return Ok(());
        }
        let (f, pure) = (self.moves.frobenius, self.moves.pure());
        let mut place = 0;
        while let Some(child) = self.work.children.get_mut(place) {
            if child.begin_row(x)? { place += 1 } else { _ = self.work.children.swap_remove(place) }
        }
        self.window.begin_row(x);
        self.find_cells_below(x);
        let far_winner = self.winners.iter().find(|&&it| it % 3 == x % 3 && it + 3 * f < x);
        let last_height = far_winner.map_or(2 * x / 3, |winner| 2 * winner / 3 + f);
        for shape in 0..self.moves.count {
            self.work.found.clear();
            self.work.writer.begin_line(x);
            if x > 1 && !self.ended[class_of(x)].contains(x / 3, shape) {
                let RowSweep { moves, closure, window, ended, .. } = self;
                let ended = &ended[class_of(2 * x)];
                LineSweep { x, shape, last_height, moves, closure, window, ended }
                    .run(&self.cells_below[shape], &mut self.work)?;
            }
            self.work.writer.end_line();
            self.keep_line(x);
        }
        let wins = self.window.row(x).line(pure).at_height(2 * x / 3).contains(pure);
        self.winners.extend(wins.then_some(x));
        // From the next row on, a move to this pure side is a far one.
        if let Some(far) = x.checked_sub(3 * f) {
            self.ended[class_of(2 * x)].add(self.window.row(far).line(pure), 2 * far / 3 + f);
        }
        Ok(())
    }

    #[inline(always)]
    fn keep_line(&mut self, x: u32) {
        self.work.found.add_margin(x, &self.moves);
        self.window.row_mut(x).push(self.work.found.line());
    }

    /// Fills `cells_below` for row `x`. A move on the larger side that passes below x leads into an earlier
    /// row of the other class.
    #[inline(always)]
    fn find_cells_below(&mut self, x: u32) {
        self.cells_below.iter_mut().for_each(Vec::clear);
        for rise in 1..=self.moves.frobenius.min(first_height(x)) {
            let height = first_height(x) - rise;
            let row = self.window.row(3 * height + 3 - x % 3);
            for &shape in &self.far_striking[rise as usize] {
                let lines = row.line(shape as usize).at_height(x / 3);
                lines.for_each(|line| self.cells_below[line].push(CellBelow { height, shape }));
            }
        }
    }

    /// Returns the packed lines. If the block goes on at `next_row`, its ended sides from that row on
    /// follow them.
    pub fn finish(mut self, next_row: Option<u32>) -> Vec<u8> {
        for (class, ended) in (1..).zip(&self.ended) {
            if let Some(row) = next_row {
                let first_height = (row - class).div_ceil(3);
                ended.write(row, first_height, self.moves.count, &mut self.work.writer);
            }
        }
        self.work.writer.pack()
    }
}
