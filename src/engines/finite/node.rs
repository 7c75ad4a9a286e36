//! One position on the search path: its moves, and the refutations that are known for them.
//!
//! Let y answer x in T, so that Q = T+x+y is P. After any other move z in Q∖{y}, y is still legal
//! after x and still reaches Q. Call Q∖{y} the *cover* of x. The covers are stored with a row for
//! each residue and a column for each move, so one comparison along the row of z tells for 64 moves
//! at a time which of them stay refuted after z.

use super::hints::Hints;
use super::kunz::{Kunz, Lane};
use super::moves::Modulus;
use super::table::hash;
use super::team::Cramped;
use super::vector::{ReadTime, Vectors};
use crate::format::journal::BY_SYMMETRY;
use std::hint::select_unpredictable;

/// What a node knows about 64 numbers: those from 0 to 63, or the next 64, and so on.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Span<L, const N: usize> {
    /// The legal moves, which are the gaps above 1.
    moves: u64,
    /// The moves with no known refutation. The others have a reply.
    open: u64,
    /// The moves with no cover. Writing a column is slow, so it waits until a child needs it.
    uncovered: u64,
    _rest_of_line: [u64; 5],
    /// The reply that refutes each move. For an open move this holds its hint instead.
    replies: [u16; 64],
    /// The hash of the position after each move that `make_children` found open.
    hashes: [u64; 64],
    /// The cover of each refuted move, indexed by residue and then by move.
    covers: [[L; 64]; N],
    /// For an open move, the position after it. For a refuted move whose cover is not written yet, the
    /// position after the move and its reply.
    targets: [Kunz<L, N>; 64],
}

/// The memory that the rest of the path may use.
pub type PathSpace<'a, L, const N: usize> = &'a mut [Span<L, N>];

/// The positions of the set bits, ascending.
#[inline(always)]
fn bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        bit
    })
}

pub struct Node<'a, V, L, const N: usize> {
    /// Arithmetic modulo the position's multiplicity.
    pub modulus: Modulus<'a, V, L, N>,
    pub kunz: Kunz<L, N>,
    /// The largest gap.
    frobenius: usize,
    /// The spans up to the one with the largest gap.
    spans: &'a mut [Span<L, N>],
}

impl<'a, V: Vectors, L: Lane, const N: usize> Node<'a, V, L, N> {
    /// Makes a node with every move open at the start of `room`, and returns it with the rest of `room`.
    /// `kunz` must have no gap above `bound`.
    #[inline(always)]
    pub fn new(
        modulus: Modulus<'a, V, L, N>,
        (kunz, bound): (Kunz<L, N>, usize),
        room: PathSpace<'a, L, N>,
    ) -> Result<(Self, PathSpace<'a, L, N>), Cramped> {
        let mut frobenius = 1;
        for (index, span) in room.get_mut(..=bound / 64).ok_or(Cramped)?.iter_mut().enumerate() {
            let moves = modulus.moves(kunz, index);
            (span.moves, span.open, span.uncovered) = (moves, moves, moves);
            let last = 64 * index + (moves | 1).ilog2() as usize;
            frobenius = select_unpredictable(moves == 0, frobenius, last);
        }
        let (spans, room) = room.split_at_mut(frobenius / 64 + 1);
        Ok((Node { modulus, kunz, frobenius, spans }, room))
    }

    /// Makes the node of `child`, the position after `x`. It inherits the refutations that still hold.
    #[inline(always)]
    pub fn after<'b>(
        &mut self,
        (x, child): (usize, Kunz<L, N>),
        room: PathSpace<'b, L, N>,
    ) -> Result<(Node<'b, V, L, N>, PathSpace<'b, L, N>), Cramped>
    where
        'a: 'b,
    {
        self.write_covers();
        let (child, room) = Node::new(self.modulus, (child, self.frobenius), room)?;
        for (span, before) in child.spans.iter_mut().zip(&*self.spans) {
            span.open &= self.uncovered_after(before, x);
            span.uncovered = span.open;
            span.replies = before.replies;
            for row in 1..self.rows() {
                span.covers[row] = before.covers[row];
            }
        }
        Ok((child, room))
    }

    /// Returns a shorter-lived copy of this node. A copy in a local variable can stay in registers.
    #[inline(always)]
    pub fn reborrow(&mut self) -> Node<'_, V, L, N> {
        Node { spans: &mut *self.spans, ..*self }
    }

    /// Plays one of this node's moves in `position`, which is its own or a later one.
    #[inline(always)]
    pub fn play(&self, position: Kunz<L, N>, x: usize) -> Kunz<L, N> {
        self.modulus.play(position, x, self.frobenius)
    }

    /// Like [`Node::play`], with the move given as its span and the leading zeros of its bit there.
    #[inline(always)]
    pub fn play_in_span(&self, position: Kunz<L, N>, place: (usize, usize)) -> Kunz<L, N> {
        self.modulus.play_in_span(position, place, self.frobenius)
    }

    /// Works out the position after each open move, and starts to fetch its hint.
    #[inline(always)]
    pub fn make_children(&mut self, hints: Hints, need: ReadTime) {
        let Node { modulus, kunz, frobenius, .. } = *self;
        for (index, span) in self.spans.iter_mut().enumerate() {
            for bit in bits(span.open) {
                let child = modulus.play_in_span(kunz, (index, 63 - bit), frobenius);
                (span.targets[bit], span.hashes[bit]) = (child, hash(child.words()));
                hints.fetch(span.hashes[bit], need);
            }
        }
    }

    /// Looks up a hint for each open move of one span, and returns the moves that have one, as bits.
    #[inline(always)]
    pub fn read_hints(&mut self, index: usize, hints: Hints) -> u64 {
        let span = &mut self.spans[index];
        bits(span.open).fold(0, |hinted, bit| {
            let is_hinted;
            (is_hinted, span.replies[bit]) = hints.get(span.hashes[bit]);
            hinted | u64::from(is_hinted) << bit
        })
    }

    /// The reply that `read_hints` found for `x`, which must still be open.
    #[inline(always)]
    pub fn hint(&self, x: usize) -> usize {
        self.spans[x / 64].replies[x % 64].into()
    }

    /// The largest move in `child`, the position after `x`, that leads to a position that passes
    /// `test`, and that position. Moves that are known to lose are passed over.
    ///
    /// Large moves come first because they are the cheapest to play, and may still be open here.
    #[inline(always)]
    pub fn find_reply(
        &self,
        (x, child): (usize, Kunz<L, N>),
        mut test: impl FnMut(&Kunz<L, N>) -> bool,
    ) -> Option<(usize, Kunz<L, N>)> {
        for index in (0..self.spans.len()).rev() {
            let replies = self.replies_in_span((x, child), index);
            let found = self.modulus.find_move(child, (index, replies), self.frobenius, &mut test);
            if found.is_some() {
                return found;
            }
        }
        None
    }

    /// The moves of one span in `child`, the position after `x`, that are not known to lose.
    #[inline(always)]
    pub fn replies_in_span(&self, (x, child): (usize, Kunz<L, N>), index: usize) -> u64 {
        self.modulus.moves(child, index) & self.uncovered_after(&self.spans[index], x)
    }

    /// Whether `n` is a move in `position`, which is this node's or a later one.
    #[inline(always)]
    pub fn is_legal(&self, position: &Kunz<L, N>, n: usize) -> bool {
        (2..=self.frobenius).contains(&n) && {
            let (quotient, residue) = self.modulus.split(n);
            quotient < position.0[residue]
        }
    }

    /// Notes that `x` and `y` together reach the P-position `target`, and neither does alone. So each
    /// answers the other, but an older refutation of `y` stays.
    ///
    /// Returns the *partner*, the second move that was refuted. That is `y` if it was open, and otherwise
    /// `x` again, as refuting `x` twice costs less than a branch.
    #[inline(always)]
    pub fn answer(&mut self, x: usize, y: usize, target: Kunz<L, N>) -> usize {
        let (partner, its_reply) = select_unpredictable(self.is_open(y), (y, x), (x, y));
        self.refute(x, y, target);
        self.refute(partner, its_reply, target);
        partner
    }

    /// After [`Node::answer`], stores the replies to `x` and to its partner as hints for later visits.
    #[inline(always)]
    pub fn leave_hints(&self, (x, y): (usize, usize), partner: usize, hints: Hints) {
        for (refuted, reply) in [(x, y), (partner, x + y - partner)] {
            hints.put(self.spans[refuted / 64].hashes[refuted % 64], reply);
        }
    }

    /// Whether `x` is open and leads to `position`.
    #[inline(always)]
    pub fn leads_to(&self, x: usize, position: &Kunz<L, N>) -> bool {
        // The rarer condition comes first, so that the branch is predictable.
        self.target(x) == position && self.is_open(x)
    }

    /// Notes that `x` leads to the symmetric position `child`.
    #[inline(always)]
    pub fn refute_by_symmetry(&mut self, x: usize, child: Kunz<L, N>) {
        self.refute(x, BY_SYMMETRY as usize, child);
    }

    /// The position after the open move `x`, once `make_children` has run. When `x` is refuted, this
    /// becomes the position after `x` and its reply, until the next call of `after`.
    #[inline(always)]
    pub fn target(&self, x: usize) -> &Kunz<L, N> {
        &self.spans[x / 64].targets[x % 64]
    }

    /// Takes back a refutation made since the last `after`.
    #[inline(always)]
    pub fn reopen(&mut self, x: usize) {
        self.spans[x / 64].targets[x % 64] = self.play(self.kunz, x);
        self.spans[x / 64].open |= 1 << (x % 64);
    }

    /// The least open move from `first` on.
    #[inline(always)]
    pub fn next_open(&self, first: usize) -> Option<usize> {
        let (mut index, mut wanted) = (first / 64, !0 << (first % 64));
        loop {
            if let Some(bit) = bits(self.spans.get(index)?.open & wanted).next() {
                return Some(64 * index + bit);
            }
            (index, wanted) = (index + 1, !0);
        }
    }

    #[inline(always)]
    pub fn is_open(&self, x: usize) -> bool {
        (self.spans[x / 64].open >> (x % 64)) & 1 == 1
    }

    #[inline(always)]
    pub fn open_in_span(&self, index: usize) -> u64 {
        self.spans[index].open
    }

    /// How many spans of 64 numbers hold the moves.
    #[inline(always)]
    pub fn span_count(&self) -> usize {
        self.spans.len()
    }

    /// Whether the position is symmetric and not {2,3}, and so is N by Hutchings' theorem.
    #[inline(always)]
    pub fn is_ender(&self) -> bool {
        let moves: usize = self.spans.iter().map(|span| span.moves.count_ones() as usize).sum();
        self.frobenius > 1 && 2 * (moves + 1) == self.frobenius + 1
    }

    /// Appends the reply to each move, once all are refuted.
    #[inline(always)]
    pub fn list_replies(&self, out: &mut Vec<u32>) {
        for span in &*self.spans {
            let mut moves = span.moves;
            out.extend((0..moves.count_ones()).map(|_| {
                let reply = span.replies[moves.trailing_zeros() as usize % 64];
                moves &= moves - 1;
                u32::from(reply)
            }));
        }
    }

    #[inline(always)]
    fn refute(&mut self, x: usize, reply: usize, target: Kunz<L, N>) {
        let (span, column) = (&mut self.spans[x / 64], x % 64);
        (span.replies[column], span.targets[column]) = (reply as u16, target);
        span.open &= !(1 << column);
    }

    #[inline(always)]
    fn write_covers(&mut self) {
        let rows = self.rows();
        for span in &mut *self.spans {
            for column in bits(span.uncovered & !span.open) {
                for row in 1..rows {
                    span.covers[row][column] = span.targets[column].0[row];
                }
                // `BY_SYMMETRY` is 0, and no move is compared along row 0.
                let (quotient, residue) = self.modulus.split(span.replies[column].into());
                span.covers[residue][column] = quotient.saturating_add(L::saturate(1));
            }
            span.uncovered = span.open;
        }
    }

    /// The numbers of a span, legal or not, that have no cover which still refutes them after the move `x`.
    #[inline(always)]
    fn uncovered_after(&self, span: &Span<L, N>, x: usize) -> u64 {
        let (quotient, residue) = self.modulus.split(x);
        span.uncovered | !self.modulus.vectors.at_most(&span.covers[residue], quotient)
    }

    /// How many rows of covers are kept. With 16 lanes this is a constant, so loops over the rows unroll.
    #[inline(always)]
    fn rows(&self) -> usize {
        self.modulus.value.clamp(16, N)
    }
}
