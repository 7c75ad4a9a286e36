//! Decides a segment's cells, row by row and larger ideals first.

use super::even_moves::EvenMoves;
use super::odd_moves::{MovesDown, MovesUp};
use super::plane::{BAND_ROWS, transpose_into};
use super::shapes::Shapes;
use crate::error::Result;
use crate::format::segment::Rows;
use crate::stop::Stop;
use std::ops::Range;

/// The moves of one block.
#[derive(Clone, Copy)]
pub struct Moves<'a> {
    pub shapes: &'a Shapes,
    pub even: &'a EvenMoves,
    pub up: &'a MovesUp,
    pub down: &'a MovesDown,
}

#[derive(Default)]
pub struct Sweep {
    /// By row, for the 256 rows at hand and the f after them: the cells known to be N.
    struck: Vec<u64>,
    /// By row, for the rows at hand: the unclosed cells that are P.
    given: Vec<u64>,
    /// By node: whether its cell in the current row has been found P.
    is_p: Vec<bool>,
}

impl Sweep {
    /// The P cells of `rows`, cut short where the block is dead. `earlier` holds the rows just
    /// before, up to f of them, and `first_win` is the least row so far whose pure cell is P.
    #[inline(always)]
    pub fn run(
        &mut self,
        moves: Moves<'_>,
        rows: Range<u32>,
        earlier: &Rows,
        mut first_win: Option<u32>,
        stop: &Stop,
    ) -> Result<Rows> {
        let shapes = moves.shapes;
        let (stride, reach) = (shapes.len().div_ceil(64), shapes.frobenius as usize);
        self.is_p.clear();
        self.is_p.resize(shapes.len(), false);
        self.struck.clear();
        self.struck.resize((earlier.len() + BAND_ROWS + reach) * stride, 0);
        for (offset, ranks) in earlier.iter().enumerate() {
            for &rank in ranks {
                let node = shapes.nodes_by_rank[rank as usize];
                strike(&mut self.struck[offset * stride..], moves.down, node);
            }
        }
        self.struck.drain(..earlier.len() * stride);

        let mut found = Rows::default();
        for row in rows {
            if first_win.is_some_and(|first| row > first + shapes.frobenius) {
                break;
            }
            let (plane, offset) = (found.len() / BAND_ROWS, found.len() % BAND_ROWS);
            if offset == 0 {
                self.start_plane(moves, plane);
            }
            if stride > 1 << 10 {
                stop.check()?;
            }
            // Row 0 is the move 1, and is never P.
            if row > 0 {
                self.decide_row(moves, offset * stride..(offset + 1) * stride, &mut found);
            }
            found.end_row();
            let ranks = found.row(found.len() - 1);
            for &rank in ranks {
                self.is_p[shapes.nodes_by_rank[rank as usize] as usize] = false;
            }
            if ranks.last() == Some(&(shapes.len() as u32 - 1)) {
                first_win.get_or_insert(row);
            }
        }
        Ok(found)
    }

    #[inline(always)]
    fn start_plane(&mut self, moves: Moves<'_>, plane: usize) {
        let nodes_by_rank = &moves.shapes.nodes_by_rank;
        let stride = nodes_by_rank.len().div_ceil(64);
        if plane > 0 {
            let size = self.struck.len();
            self.struck.drain(..BAND_ROWS * stride);
            self.struck.resize(size, 0);
        }
        transpose_into(moves.even.winning(plane), nodes_by_rank, &mut self.struck);
        let padding = !(u64::MAX >> (64 * stride - nodes_by_rank.len()));
        self.struck.chunks_exact_mut(stride).for_each(|row| row[stride - 1] |= padding);
        self.given.clear();
        self.given.resize(BAND_ROWS * stride, 0);
        if let Some(closed_to_p) = moves.even.closed_to_p(plane) {
            transpose_into(closed_to_p, nodes_by_rank, &mut self.given);
        }
    }

    #[inline(always)]
    fn decide_row(&mut self, moves: Moves<'_>, words: Range<usize>, found: &mut Rows) {
        let (struck, given) = (&mut self.struck[words.start..], &self.given[words]);
        for (word, &given) in given.iter().enumerate() {
            let mut candidates = !struck[word] | given;
            while candidates != 0 {
                let bit = candidates.trailing_zeros();
                candidates &= candidates - 1;
                let rank = 64 * word as u32 + bit;
                let node = moves.shapes.nodes_by_rank[rank as usize];
                let is_p = |&target: &u32| self.is_p[target as usize];
                if given >> bit & 1 == 1 || !moves.up.from(node).iter().any(is_p) {
                    self.is_p[node as usize] = true;
                    found.push(rank);
                    strike(struck, moves.down, node);
                }
            }
        }
    }
}

/// Marks as N the cells with a move down to `node` in the row that `struck` starts with.
#[inline(always)]
fn strike(struck: &mut [u64], down: &MovesDown, node: u32) {
    for run in down.to(node) {
        struck[run.word as usize] |= run.bits();
    }
}
