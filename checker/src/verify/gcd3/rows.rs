//! Checks the rows of a segment in order, and keeps what later rows can move to.

use super::line::{Ahead, ByChild, CellBelow, LineCheck};
use super::lines::{ChildLine, EndedSides, Line, add_cells_beyond, at_height, read_own};
use super::tables::{CoreShapes, Tables, Target};
use crate::error::Result;
use crate::format::lines::{CHUNK_HEIGHTS, Lines, first_chunk};
use crate::verify::bits::Bits;
use crate::verify::shapes::Half;
use crate::verify::{after_words, require};
use std::collections::VecDeque;

/// A child's rows, from the one at hand on.
pub struct ChildRows<'a, const W: usize> {
    gap: u32,
    /// For each shape of the parent, the child's shape that the move 3 · `gap` takes it to.
    targets: Vec<usize>,
    /// For each shape of the child, the parent's shapes that the move takes to it.
    sources: Vec<Bits<W>>,
    /// The child's lines after the row at hand.
    later: Lines<'a>,
    /// The row at which the child's segment stops. Within the segment under check, it has no P cell from
    /// there on.
    end_row: u32,
    /// The child's lines in the row at hand, one for each of its shapes.
    row: Vec<ChildLine<'a, W>>,
}

impl<'a, const W: usize> ChildRows<'a, W> {
    pub fn new(
        gap: u32,
        parent: &CoreShapes,
        shapes: &CoreShapes,
        lines: &'a [u8],
        end_row: u32,
    ) -> Self {
        let targets =
            Vec::from_iter(parent.generators.iter().map(|it| shapes.place(it.iter().copied())));
        let mut sources = vec![Bits::NONE; shapes.count()];
        (0..).zip(&targets).for_each(|(shape, &target)| sources[target].insert(shape));
        let row = sources.iter().map(|_| ChildLine::default()).collect();
        ChildRows { gap, targets, sources, later: Lines(lines), end_row, row }
    }
}

/// Checks one row after another, and holds what the moves of the next row can lead to.
pub struct RowChecker<'a, const W: usize> {
    tables: &'a Tables<W>,
    pseudo_frobenius: Vec<u32>,
    children: Vec<ChildRows<'a, W>>,
    /// The lines of the last 3f rows, the latest row first. The row of a multiple of 3 has no lines.
    earlier: VecDeque<Vec<Line<W>>>,
    /// The sides that are ended by rows older than those in `earlier`, indexed by their class modulo 3.
    ended: [EndedSides<W>; 3],
    /// The block's winning rows so far.
    pub winners: Vec<u32>,
    /// For each shape, the most heights by which a side can move down to it.
    reach: Vec<u32>,
}

impl<'a, const W: usize> RowChecker<'a, W> {
    pub fn new(
        core: &Half,
        tables: &'a Tables<W>,
        children: Vec<ChildRows<'a, W>>,
        first_row: u32,
        winners: Vec<u32>,
    ) -> Self {
        let pseudo_frobenius =
            core.gaps.iter().copied().filter(|&it| core.is_pseudo_frobenius(it)).collect();
        let highest = |shape: usize| tables.sources[shape].iter().map(|it| it.heights as u32).max();
        // The pure shape always gets the reach f, since `last_height` needs every P cell with a pure side
        // that lies within f heights below a line.
        let reach = (0..tables.pure()).filter_map(highest).chain([tables.f]).collect();
        let ended = [(); 3].map(|()| EndedSides::from_chunk(first_chunk(first_row)));
        RowChecker {
            tables,
            pseudo_frobenius,
            children,
            earlier: VecDeque::new(),
            ended,
            winners,
            reach,
        }
    }

    /// Reads row `x` of a checked segment. It is kept only if it is `within_reach` of the rows to check.
    pub fn recall(&mut self, x: u32, lines: &mut Lines<'_>, within_reach: bool) -> Result<()> {
        let (mut row, mut written, count) = (vec![], vec![], self.tables.shapes.count());
        for _ in 0..if x.is_multiple_of(3) { 0 } else { count } {
            let runs = lines.next_line(x)?;
            if within_reach {
                let mut line = read_own(runs, count, 2 * x / 3, &mut written)?;
                add_cells_beyond(&mut line, x, self.tables);
                row.push(line);
            }
        }
        if within_reach {
            self.earlier.push_front(row);
        }
        Ok(())
    }

    /// Reads the two lines of ended sides that close an open segment whose rows stop before `row`. The result
    /// is indexed by class modulo 3, and class 0 is empty.
    fn read_ended(&self, row: u32, lines: &mut Lines<'_>) -> Result<[EndedSides<W>; 3]> {
        let (mut ended, all) =
            ([(); 3].map(|()| EndedSides::from_chunk(first_chunk(row))), self.tables.all);
        for ended in &mut ended[1..] {
            let count = self.tables.shapes.count();
            let line = read_own(lines.next_line(row)?, count, 2 * row / 3, &mut vec![])?;
            ended.add(&line, 0..u32::MAX, all);
        }
        Ok(ended)
    }

    /// Takes the ended sides from the checked segment that stops before `row`.
    pub fn recall_ended(&mut self, row: u32, lines: &mut Lines<'_>) -> Result<()> {
        self.read_ended(row, lines).map(|ended| self.ended = ended)
    }

    /// Checks the ended sides of a segment whose rows, which stop before `row`, have been checked.
    pub fn check_ended(&self, row: u32, lines: &mut Lines<'_>) -> Result<()> {
        for (class, (stated, own)) in
            (0..).zip(self.read_ended(row, lines)?.iter().zip(&self.ended))
        {
            for height in
                first_chunk(row) * CHUNK_HEIGHTS..stated.end().max(own.end()) * CHUNK_HEIGHTS
            {
                let y = 3 * height + class;
                let expected = if y >= row { own.at_height(height) } else { Bits::NONE };
                require!(stated.at_height(height) == expected, "its ended sides are wrong at {y}");
            }
        }
        Ok(())
    }

    /// Checks the row `x`, whose lines are the next in `lines`. Rows must be checked in ascending order.
    pub fn check(&mut self, x: u32, lines: &mut Lines<'_>) -> Result<()> {
        let (f, pure) = (self.tables.f, self.tables.pure());
        let row = if x.is_multiple_of(3) { vec![] } else { self.check_lines(x, lines)? };
        let wins = row.last().is_some_and(|line| at_height(line, 2 * x / 3).contains(pure as u32));
        self.winners.extend(wins.then_some(x));
        self.earlier.push_front(row);
        // A move to the pure side of the row x − 3f is a far one from now on.
        if self.earlier.len() > 3 * f as usize
            && let Some(line) = self.earlier.pop_back().and_then(|mut row| row.pop())
        {
            let last_y = 2 * (x - 3 * f) + 3 * f;
            self.ended[last_y as usize % 3].add(&line, 0..last_y / 3 + 1, self.tables.all);
        }
        Ok(())
    }

    fn check_lines(&mut self, x: u32, lines: &mut Lines<'_>) -> Result<Vec<Line<W>>> {
        self.children.retain(|child| x < child.end_row);
        for child in &mut self.children {
            for line in &mut child.row {
                line.unread = child.later.next_line(x)?;
                line.line.clear();
            }
        }
        let (tables, below) = (self.tables, self.cells_below(x));
        let (mut row, mut written, mut ahead) = (vec![], vec![], Ahead::new(tables.f));
        for (shape, below) in below.iter().enumerate() {
            let mut stated =
                read_own(lines.next_line(x)?, tables.shapes.count(), 2 * x / 3, &mut written)?;
            let in_line =
                |error| after_words(format!("in the line of {x} and shape {shape}, "))(error);
            match self.last_height(x, shape, &stated, below) {
                None => {
                    require!(
                        stated.is_empty(),
                        "the line of {x} and shape {shape} can have no P cell"
                    );
                }
                Some(last) => {
                    for ChildRows { targets, sources, row, .. } in &mut self.children {
                        row[targets[shape]].read_through(last / CHUNK_HEIGHTS, sources)?;
                    }
                    let children = Vec::from_iter(self.children.iter().map(|child| ByChild {
                        gap: child.gap,
                        line: &child.row[child.targets[shape]].line,
                    }));
                    let mut targets =
                        Vec::with_capacity(children.len() + tables.targets[shape].len());
                    targets.extend(children.iter().map(|child| child.line));
                    for &Target { down, shape: target } in
                        tables.targets[shape].iter().filter(|it| 3 * it.down < x)
                    {
                        let row =
                            if down == 0 { &row } else { &self.earlier[3 * down as usize - 1] };
                        targets.push(&row[target][..]);
                    }
                    let check = LineCheck {
                        tables,
                        x,
                        shape,
                        heights: (x + 1) / 3..=last,
                        stated: &stated,
                        written: &written,
                        same_row: &row,
                        children: &children,
                        pseudo_frobenius: &self.pseudo_frobenius,
                        ended: &self.ended[2 * x as usize % 3],
                    };
                    check.run(&mut targets, below, &mut ahead).map_err(in_line)?;
                }
            }
            add_cells_beyond(&mut stated, x, tables);
            row.push(stated);
        }
        Ok(row)
    }

    /// For each line of row `x`, the P cells in earlier rows that a near move on its larger side can lead to.
    fn cells_below(&self, x: u32) -> Vec<Vec<CellBelow>> {
        let (first, mut below) = ((x + 1) / 3, vec![vec![]; self.tables.shapes.count()]);
        for down in 1..=self.tables.f.min(first) {
            let smaller = 3 * (first - down) + 3 - x % 3;
            let lines = self.earlier[(x - smaller - 1) as usize].iter().zip(&self.reach);
            for (shape, (line, _)) in lines.enumerate().filter(|(_, (_, reach))| **reach >= down) {
                let sides = at_height(line, x / 3).members();
                sides.for_each(|own| {
                    below[own as usize].push(CellBelow { height: first - down, shape })
                });
            }
        }
        below
    }

    /// The last height of a line at which no far move leads to a P cell, or `None` if there is no such
    /// height. The first `stated` P cell with a pure larger side is taken as true here, which is safe because
    /// that cell is among those that are then checked.
    fn last_height(
        &self,
        x: u32,
        shape: usize,
        stated: &Line<W>,
        below: &[CellBelow],
    ) -> Option<u32> {
        let (f, pure) = (self.tables.f, self.tables.pure());
        if x == 1 || self.ended[x as usize % 3].at_height(x / 3).contains(shape as u32) {
            return None;
        }
        let own = stated.iter().find_map(|stretch| {
            let offset = stretch.cells.iter().position(|cells| cells.contains(pure as u32))?;
            Some(stretch.chunks.start * CHUNK_HEIGHTS + offset as u32)
        });
        let earlier = below.iter().filter(|cell| cell.shape == pure).map(|cell| cell.height);
        let winners =
            self.winners.iter().filter(|&&winner| winner % 3 == x % 3 && winner + 3 * f < x);
        let ends = earlier.chain(own).chain(winners.map(|winner| 2 * winner / 3));
        Some(ends.map(|height| height + f).fold(2 * x / 3, u32::min))
            .filter(|&last| last >= (x + 1) / 3)
    }
}
