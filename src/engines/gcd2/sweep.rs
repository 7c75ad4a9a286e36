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

/// How many words of a row ahead to prefetch, which is enough to cover a trip to memory.
const FETCH_AHEAD: usize = 6;

/// The moves of one block.
pub struct BlockMoves<'a> {
    pub shapes: &'a Shapes,
    pub even: &'a EvenMoves,
    pub up: &'a MovesUp,
    /// The moves down, in one part for each thread that listed them.
    pub down: Vec<&'a mut MovesDown>,
}

/// The sweep's buffers. To *strike* a cell is to mark it as N, because it has a move to a P cell.
#[derive(Default)]
pub struct Sweep {
    /// The cells known to be N, as a row of bits for each of the current 128 rows and the f after them.
    struck: Vec<u64>,
    /// The unclosed cells that are P, as a row of bits for each of the current rows that can have any.
    given: Vec<u64>,
    /// A buffer for the ranks of one row's P cells.
    p_ranks: Vec<u32>,
    /// A queue of the overflow lines of the moves up to those cells.
    overflow: Vec<u32>,
}

impl Sweep {
    /// The P cells of `rows`, cut short where the block is dead. `earlier` holds the rows just
    /// before, up to f of them, and `first_win` is the least row so far whose pure cell is P.
    #[inline(always)]
    pub fn run(
        &mut self,
        mut moves: BlockMoves<'_>,
        rows: Range<u32>,
        earlier: &Rows,
        mut first_win: Option<u32>,
        stop: &Stop,
    ) -> Result<Rows> {
        let shapes = moves.shapes;
        // The unused places of a line name the first few words from a row on, so those words must exist.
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
    fn start_plane(&mut self, moves: &BlockMoves<'_>, plane: usize, first_row: u32) {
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

    /// Decides the row that lies in these `words` of `struck`. The first cell that is not struck is P, and
    /// strikes the later ones that have a move to it. Puts the P cells in `p_ranks` and returns their
    /// count.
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
            // Prefetch four at a time, so that the branch is predictable.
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
            // An overflow line is read one word later than it was listed, which gives it time to be
            // fetched.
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
