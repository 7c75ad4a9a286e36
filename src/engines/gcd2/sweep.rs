//! Decides a segment's cells, row by row and larger ideals first.

use super::even_moves::EvenMoves;
use super::moves_down::{GROUPS_IN_LINE, MovesDown};
use super::moves_up::MovesUp;
use super::plane::{BAND_ROWS, transpose_into};
use crate::engines::shapes::Shapes;
use crate::error::Result;
use crate::format::segment::Rows;
use crate::stop::Stop;
use std::ops::Range;

/// In words of a row: enough to cover a trip to memory.
const FETCH_AHEAD: usize = 6;

/// The moves of one block.
pub struct Moves<'a> {
    pub shapes: &'a Shapes,
    pub even: &'a EvenMoves,
    pub up: &'a MovesUp,
    /// In the parts that were listed side by side.
    pub down: Vec<&'a mut MovesDown>,
}

#[derive(Default)]
pub struct Sweep {
    /// By row, for the 128 rows at hand and the f after them: the cells known to be N.
    struck: Vec<u64>,
    /// By row, for those at hand that can have any: the unclosed cells that are P.
    given: Vec<u64>,
    /// Room for those of one row, and for the further lines of moves up to them.
    p_ranks: Vec<u32>,
    overflow: Vec<u32>,
}

impl Sweep {
    /// The P cells of `rows`, cut short where the block is dead. `earlier` holds the rows just
    /// before, up to f of them, and `first_win` is the least row so far whose pure cell is P.
    #[inline(always)]
    pub fn run(
        &mut self,
        mut moves: Moves<'_>,
        rows: Range<u32>,
        earlier: &Rows,
        mut first_win: Option<u32>,
        stop: &Stop,
    ) -> Result<Rows> {
        let shapes = moves.shapes;
        // The spare entries of a line name the first words from a row on, which must be there.
        let reach = GROUPS_IN_LINE.max(shapes.frobenius as usize);
        let stride = shapes.len().div_ceil(64);

        self.p_ranks.resize(shapes.len(), 0);
        self.overflow.resize(moves.up.line_count() + 1, 0);
        self.struck.clear();
        self.struck.resize((earlier.len() + BAND_ROWS + reach) * stride, 0);
        for (offset, ranks) in earlier.iter().enumerate() {
            for down in &mut moves.down {
                down.strike(ranks, &mut self.struck[offset * stride..]);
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
                self.start_plane(&moves, plane, row);
            }
            if stride > 1 << 10 {
                stop.check()?;
            }
            // Row 0 is the move 1, and is never P.
            if row > 0 {
                let count = self.decide_row(moves.up, offset * stride..(offset + 1) * stride);
                let p_ranks = &self.p_ranks[..count];
                found.extend(p_ranks);
                for down in &mut moves.down {
                    down.strike(p_ranks, &mut self.struck[offset * stride..]);
                }
            }
            found.end_row();
            if found.row(found.len() - 1).last() == Some(&(shapes.len() as u32 - 1)) {
                first_win.get_or_insert(row);
            }
        }
        Ok(found)
    }

    #[inline(always)]
    fn start_plane(&mut self, moves: &Moves<'_>, plane: usize, first_row: u32) {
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
        if let Some(closed_to_p) = moves.even.closed_to_p(plane) {
            let low_rows = moves.shapes.frobenius.div_ceil(2) - first_row;
            self.given.resize(BAND_ROWS.min(low_rows as usize) * stride, 0);
            transpose_into(closed_to_p, nodes_by_rank, &mut self.given);
        }
    }

    /// The first cell that is not struck is P, and strikes the later ones that have a move to it.
    /// Returns their count.
    #[inline(always)]
    fn decide_row(&mut self, up: &MovesUp, words: Range<usize>) -> usize {
        let Sweep { struck, given, p_ranks, overflow } = self;
        let (row, given) = (&mut struck[words.start..], given.get(words.clone()).unwrap_or(&[]));
        let given = |word: usize| given.get(word).copied().unwrap_or(0);
        let (p_ranks, overflow) = (&mut p_ranks[..], &mut overflow[..]);
        let (mut count, mut done, mut listed, mut due) = (0, 0, 0, 0);
        for word in 0..words.len() {
            let ahead = word + FETCH_AHEAD;
            let mut soon = row.get(ahead).map_or(0, |struck| !struck | given(ahead));
            // Four at a time, so that the branch can be foreseen.
            loop {
                for _ in 0..4 {
                    up.fetch(64 * ahead + soon.trailing_zeros() as usize);
                    soon &= soon.wrapping_sub(1);
                }
                if soon == 0 {
                    break;
                }
            }
            let given = given(word);
            let mut open = !row[word] | given;
            while open != 0 {
                let rank = 64 * word + open.trailing_zeros() as usize;
                let (own, next) = up.strike(rank, row);
                (p_ranks[count], overflow[listed]) = (rank as u32, next);
                (count, listed) = (count + 1, listed + usize::from(next != 0));
                open &= (open - 1) & (!own | given);
            }
            // A further line waits for one word, while it is fetched.
            while done < due {
                let (_, next) = up.strike(overflow[done] as usize, row);
                overflow[listed] = next;
                (done, listed) = (done + 1, listed + usize::from(next != 0));
            }
            due = listed;
        }
        count
    }
}
