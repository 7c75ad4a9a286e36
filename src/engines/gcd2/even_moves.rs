//! What the children decide: cells with an even move to P, and unclosed cells whose closure is P.
//!
//! An unclosed cell whose closure is N needs no care. The closure's winning move is a move of the
//! cell too, and leads to a cell with the same closure, so the cell is struck out like any other.

use super::children::ChildPlanes;
use super::closure::Doubles;
use super::plane::{BAND_ROWS, Band, LANES};
use crate::engines::shapes::{PURE, Shapes};
use crate::position::Semigroup;
use std::ops::Range;

/// What the children's P cells imply for one segment. Each plane covers 128 rows, and is indexed by node.
#[derive(Default)]
pub struct EvenMoves {
    rows: Range<usize>,
    shapes: usize,
    /// The planes of the cells that have an even move to a P cell.
    winning: Vec<Band>,
    /// The planes of the unclosed cells whose closure is P. Only the planes with a row low enough to hold
    /// an unclosed cell are kept.
    closed_to_p: Vec<Band>,
    doubles: Doubles,
    /// The node that each node becomes in the child that is being added.
    images: Vec<u32>,
}

impl EvenMoves {
    #[inline(always)]
    pub fn reset(&mut self, half: &Semigroup, shapes: &Shapes, rows: Range<u32>) {
        self.rows = rows.start as usize..rows.end as usize;
        self.shapes = shapes.len();
        let low_rows = rows.start..rows.end.min(shapes.frobenius.div_ceil(2));
        for (planes, rows) in [(&mut self.winning, &rows), (&mut self.closed_to_p, &low_rows)] {
            planes.clear();
            planes.resize(rows.len().div_ceil(BAND_ROWS) * shapes.len(), Band::default());
        }
        if !low_rows.is_empty() {
            self.doubles.compute(half, shapes);
        }
        self.images.resize(shapes.len(), PURE);
    }

    /// Marks the cells that the move 2 · `gap` decides. `child` is the segment that this move leads to.
    #[inline(always)]
    pub fn add(&mut self, half: &Semigroup, shapes: &Shapes, gap: u32, child: &ChildPlanes) {
        // A block from a proof file may be called open at its last row, and then has an empty segment.
        let Some(first_plane) = child.planes().next() else { return };
        // Below the gap the two halves agree, and so do their trees.
        let levels = shapes.levels_from(gap);
        let same = levels[0].nodes.start;
        self.images[..same].iter_mut().zip(PURE..).for_each(|(image, node)| *image = node);
        for (winning, p_cells) in self.winning.chunks_exact_mut(self.shapes).zip(child.planes()) {
            winning[..same].iter_mut().zip(p_cells).for_each(|(band, &p)| *band = band.or(p));
        }
        let winning = &mut self.winning[..self.shapes];
        shapes.map_into(&child.links, (levels, 0), &mut self.images, winning, |band, image| {
            *band = band.or(first_plane[image as usize]);
        });
        let planes = self.winning.chunks_exact_mut(self.shapes).zip(child.planes());
        for (winning, p_cells) in planes.skip(1) {
            for (band, &image) in winning[same..].iter_mut().zip(&self.images[same..]) {
                *band = band.or(p_cells[image as usize]);
            }
        }
        if !half.is_pseudo_frobenius(gap) {
            return;
        }
        let planes = self.closed_to_p.chunks_exact_mut(self.shapes).zip(child.planes());
        for ((closed_to_p, p_cells), first_row) in planes.zip(self.rows.clone().step_by(BAND_ROWS))
        {
            for lane in (0..LANES).take_while(|lane| 2 * (first_row + 64 * lane) < gap as usize) {
                let unclosed = self.doubles.unclosed(gap, first_row + 64 * lane);
                let cells = closed_to_p.iter_mut().zip(&self.images).zip(unclosed);
                for ((band, &image), unclosed) in cells {
                    band.0[lane] |= unclosed & p_cells[image as usize].0[lane];
                }
            }
        }
    }

    /// Merges in the cells that another thread has marked for its share of the even moves.
    pub fn join(&mut self, other: &EvenMoves) {
        let own = self.winning.iter_mut().chain(&mut self.closed_to_p);
        let others = other.winning.iter().chain(&other.closed_to_p);
        own.zip(others).for_each(|(band, other)| *band = band.or(*other));
    }

    /// The cells of the segment's `plane`th 128 rows that have an even move to a P cell.
    pub fn winning(&self, plane: usize) -> &[Band] {
        &self.winning[plane * self.shapes..][..self.shapes]
    }

    /// The unclosed cells of that plane whose closure is P. `None` if its rows are too high to hold an
    /// unclosed cell.
    pub fn closed_to_p(&self, plane: usize) -> Option<&[Band]> {
        self.closed_to_p.chunks_exact(self.shapes).nth(plane)
    }
}
