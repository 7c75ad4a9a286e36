//! Decides a segment's cells, row by row and larger ideals first.

use super::cpu::prefetch;
use super::even_moves::EvenMoves;
use super::odd_moves::{MovesDown, MovesUp, Run};
use super::plane::{BAND_ROWS, transpose_into};
use super::shapes::Shapes;
use crate::error::Result;
use crate::format::segment::Rows;
use crate::stop::Stop;
use std::ops::Range;

/// In cells: enough to cover a trip to memory.
const FETCH_AHEAD: usize = 10;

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
    /// A bit for each node: whether its cell in the current row has been found P.
    is_p: Vec<u64>,
    /// The current row's cells that are not struck, each as its rank and node.
    open: Vec<(u32, u32)>,
    p_nodes: Vec<u32>,
    spans: Vec<Range<u32>>,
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
        self.is_p.resize(stride, 0);
        self.struck.clear();
        self.struck.resize((earlier.len() + BAND_ROWS + reach) * stride, 0);
        for (offset, ranks) in earlier.iter().enumerate() {
            for &rank in ranks {
                let span = moves.down.span(shapes.nodes_by_rank[rank as usize]);
                let runs = &moves.down.items()[span.start as usize..span.end as usize];
                strike(&mut self.struck[offset * stride..], runs);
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
            if found.row(found.len() - 1).last() == Some(&(shapes.len() as u32 - 1)) {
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

    /// Strikes fall only on later rows, so the cells still open are known at the start. Taking them
    /// in passes lets each pass fetch its scattered lists of moves ahead of their use.
    #[inline(always)]
    fn decide_row(&mut self, moves: Moves<'_>, words: Range<usize>, found: &mut Rows) {
        let Sweep { struck, given, is_p, open, p_nodes, spans } = self;
        let (struck, given) = (&mut struck[words.start..], &given[words]);
        open.clear();
        for (word, (&struck, &given)) in struck.iter().zip(given).enumerate() {
            let mut bits = !struck | given;
            while bits != 0 {
                let rank = 64 * word as u32 + bits.trailing_zeros();
                bits &= bits - 1;
                open.push((rank, moves.shapes.nodes_by_rank[rank as usize]));
            }
        }

        spans.clear();
        spans.extend(open.iter().map(|&(rank, node)| {
            let is_given = given[rank as usize / 64] >> (rank % 64) & 1 == 1;
            let span = moves.up.span(node);
            span.start..std::hint::select_unpredictable(is_given, span.start, span.end)
        }));
        p_nodes.clear();
        for (&(rank, node), targets) in open.iter().zip(fetched(moves.up.items(), spans)) {
            if !targets.iter().any(|&target| is_p[target as usize / 64] >> (target % 64) & 1 == 1) {
                is_p[node as usize / 64] |= 1 << (node % 64);
                p_nodes.push(node);
                found.push(rank);
            }
        }

        p_nodes.iter().for_each(|&node| is_p[node as usize / 64] = 0);
        spans.clear();
        spans.extend(p_nodes.iter().map(|&node| moves.down.span(node)));
        for runs in fetched(moves.down.items(), spans) {
            strike(struck, runs);
        }
    }
}

/// Each span of `items`, asked for some turns before it is due.
#[inline(always)]
fn fetched<'a, T>(items: &'a [T], spans: &'a [Range<u32>]) -> impl Iterator<Item = &'a [T]> {
    spans.iter().enumerate().map(
        #[inline(always)]
        |(place, span)| {
            if let Some(soon) = spans.get(place + FETCH_AHEAD) {
                prefetch(items, soon.start as usize);
                prefetch(items, soon.end as usize);
            }
            &items[span.start as usize..span.end as usize]
        },
    )
}

/// Marks as N the cells of `runs`, which move down to the row that `struck` starts with.
#[inline(always)]
fn strike(struck: &mut [u64], runs: &[Run]) {
    for run in runs {
        struck[run.word as usize] |= run.bits();
    }
}
