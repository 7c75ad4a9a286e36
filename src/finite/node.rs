//! One position on the search path: its moves, and the refutations that are known for them.
//!
//! **Moves.** Let `steps(n)` be how often the modulus m must be added to the integer n to reach a
//! member. The m values from 0 on are the Kunz vector, and the m values from −x on are the Kunz
//! vector of the position shifted by x. So with `steps` written out, a move is one unaligned load
//! and one minimum for each of its multiples.
//!
//! **Refutations.** Let y answer x in T, so that Q = T+x+y is P. After any other move z in Q∖{y},
//! y is still legal after x and still reaches Q. Call Q∖{y} the *cover* of x. The covers are stored
//! with a row for each residue and a column for each move, so one comparison along the row of z
//! tells for 64 moves at a time which of them stay refuted after z.

use super::kunz::{Kunz, Lane};
use super::vector::{Operation, Vectors};
use crate::format::journal::BY_SYMMETRY;

/// The numbers from 0 to 63, or the next 64, and so on.
#[derive(Clone, Copy, Default)]
struct Span {
    /// The gaps above 1.
    moves: u64,
    /// The moves with no known refutation.
    open: u64,
}

/// The memory of a node, reused for any size of vector.
#[derive(Default)]
pub struct Buffers {
    steps: Vec<u16>,
    spans: Vec<Span>,
    covers: Vec<u16>,
    replies: Vec<u16>,
}

/// There is no room for the search path.
pub struct Cramped;

/// Makes `buffer` hold `len` items at least, taking the bytes from `room`.
#[inline(always)]
fn reserve<T: Clone + Default>(
    buffer: &mut Vec<T>,
    len: usize,
    room: &mut usize,
) -> Result<(), Cramped> {
    if buffer.len() < len {
        *room = room.checked_sub((len - buffer.len()) * size_of::<T>()).ok_or(Cramped)?;
        buffer.reserve_exact(len - buffer.len());
        buffer.resize(len, T::default());
    }
    Ok(())
}

/// The positions of the set bits, ascending, counted from `first`.
#[inline(always)]
pub fn bits(mut mask: u64, first: usize) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then(|| first + mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        bit
    })
}

pub struct Node<'a, V, L, const N: usize> {
    vectors: V,
    pub kunz: Kunz<L, N>,
    pub modulus: usize,
    /// The largest gap.
    pub frobenius: usize,
    /// `steps` is written out for this many multiples of the modulus on each side of 0.
    rows: usize,
    steps: &'a mut [L],
    spans: &'a mut [Span],
    covers: &'a mut Vec<u16>,
    replies: &'a mut Vec<u16>,
}

impl<'a, V: Vectors, L: Lane, const N: usize> Node<'a, V, L, N> {
    /// A node that can be set to any position with this modulus and no gap above `bound`.
    #[inline(always)]
    pub fn new(
        vectors: V,
        buffers: &'a mut Buffers,
        modulus: usize,
        bound: usize,
        room: &mut usize,
    ) -> Result<Self, Cramped> {
        let Buffers { steps, spans, covers, replies } = buffers;
        let rows = bound / modulus + 1;
        reserve(steps, rows * modulus * size_of::<L>() + 64, room)?;
        reserve(spans, bound / 64 + 1, room)?;
        let (steps, spans) = (bytemuck::cast_slice_mut(steps), &mut spans[..bound / 64 + 1]);
        let kunz = Kunz([L::zeroed(); N]);
        Ok(Node { vectors, kunz, modulus, frobenius: bound, rows, steps, spans, covers, replies })
    }

    /// Sets the node to a position whose largest gap is its bound, with every move open.
    #[inline(always)]
    pub fn set(&mut self, kunz: Kunz<L, N>) {
        self.write_steps(kunz);
        for index in 0..self.spans.len() {
            let within = u64::MAX >> (64 * index + 63).saturating_sub(self.frobenius);
            let above_1 = if index == 0 { !3 } else { !0 };
            let moves = self.gaps(index) & within & above_1;
            self.spans[index] = Span { moves, open: moves };
        }
    }

    /// Sets the node to `kunz`, the position after `parent`'s open move `x`.
    #[inline(always)]
    pub fn set_after(&mut self, parent: &Node<V, L, N>, x: usize, kunz: Kunz<L, N>) {
        self.write_steps(kunz);
        let (quotient, residue) = self.split(x);
        let covers: &[[L; 64]] = bytemuck::cast_slice(parent.covers).as_chunks().0;
        let covers = &covers[residue * parent.span_count()..][..self.spans.len()];
        self.frobenius = 1;
        for (index, (before, covers)) in parent.spans.iter().zip(covers).enumerate() {
            let moves = self.gaps(index) & before.moves;
            let covered = L::at_most(self.vectors, covers, L::saturate(quotient));
            self.spans[index] = Span { moves, open: moves & (before.open | !covered) };
            let last = (64 * index + 63).wrapping_sub(moves.leading_zeros() as usize);
            self.frobenius = if moves == 0 { self.frobenius } else { last };
        }
    }

    /// Readies the node for `refute`, with the refutations that `set_after` found to hold still.
    #[inline(always)]
    pub fn inherit(
        &mut self,
        parent: Option<&Node<V, L, N>>,
        room: &mut usize,
    ) -> Result<(), Cramped> {
        let spans = self.span_count();
        reserve(self.covers, self.modulus * spans * 32 * size_of::<L>(), room)?;
        reserve(self.replies, spans * 64, room)?;
        let Some(parent) = parent else { return Ok(()) };
        self.replies[..spans * 64].copy_from_slice(&parent.replies[..spans * 64]);
        let from: &[[L; 64]] = bytemuck::cast_slice(parent.covers).as_chunks().0;
        let to: &mut [[L; 64]] = bytemuck::cast_slice_mut(self.covers).as_chunks_mut().0;
        let stride = parent.span_count();
        for span in 0..spans {
            for residue in 1..self.modulus {
                to[residue * spans + span] = from[residue * stride + span];
            }
        }
        Ok(())
    }

    /// The position after `x`.
    #[inline(always)]
    pub fn after(&self, x: usize) -> Kunz<L, N> {
        // A shift beyond the largest gap adds nothing, and costs less than a branch.
        let mut kunz = self.with_shift(self.kunz, x);
        kunz = self.with_shift(kunz, (2 * x).min(self.frobenius + 1));
        let mut multiple = 3 * x;
        while multiple <= self.frobenius && multiple < self.modulus * x {
            kunz = self.with_shift(kunz, multiple);
            multiple += x;
        }
        kunz
    }

    /// Notes that `reply` answers `x` and reaches `target`. With no reply, `target` is symmetric.
    #[inline(always)]
    pub fn refute(&mut self, x: usize, reply: Option<usize>, target: &Kunz<L, N>) {
        let width = 64 * self.span_count();
        let removed = reply.map(|reply| self.split(reply));
        let covers: &mut [L] = &mut bytemuck::cast_slice_mut(self.covers)[x..];
        for (residue, &count) in target.0.iter().enumerate().take(self.modulus).skip(1) {
            covers[residue * width] = count;
        }
        if let Some((quotient, residue)) = removed {
            covers[residue * width] = L::saturate(quotient + 1);
        }
        self.replies[x] = reply.map_or(BY_SYMMETRY as u16, |reply| reply as u16);
        self.spans[x / 64].open &= !(1 << (x % 64));
    }

    /// How many spans of 64 numbers hold the moves.
    #[inline(always)]
    pub fn span_count(&self) -> usize {
        self.frobenius / 64 + 1
    }

    /// The open moves of one span, as a mask.
    #[inline(always)]
    pub fn open(&self, span: usize) -> u64 {
        self.spans[span].open
    }

    #[inline(always)]
    pub fn is_open(&self, x: usize) -> bool {
        (self.open(x / 64) >> (x % 64)) & 1 == 1
    }

    /// Symmetric, and not {2,3}.
    #[inline(always)]
    pub fn is_ender(&self) -> bool {
        self.frobenius > 1 && 2 * self.kunz.genus() == self.frobenius + 1
    }

    /// Appends the reply to each move, once all are refuted.
    #[inline(always)]
    pub fn list_replies(&self, out: &mut Vec<u32>) {
        for (span, replies) in self.spans.iter().zip(self.replies.as_chunks::<64>().0) {
            let mut moves = span.moves;
            out.extend((0..moves.count_ones()).map(|_| {
                let reply = replies[moves.trailing_zeros() as usize % 64];
                moves &= moves - 1;
                u32::from(reply)
            }));
        }
    }

    #[inline(always)]
    fn split(&self, n: usize) -> (usize, usize) {
        let (n, modulus) = (n as u32, self.modulus as u32);
        ((n / modulus) as usize, (n % modulus) as usize)
    }

    /// Where `steps(0)` is stored.
    #[inline(always)]
    fn origin(&self) -> usize {
        self.rows * self.modulus
    }

    /// Rows go upwards, so that each overwrites the spare lanes of the one before.
    #[inline(always)]
    fn write_steps(&mut self, kunz: Kunz<L, N>) {
        self.kunz = kunz;
        let mut start = 0;
        for row in (1..=self.rows).rev() {
            let steps = kunz.zip(self.vectors, Operation::Plus, &[L::saturate(row); N]);
            self.steps[start..start + N].copy_from_slice(&steps.0);
            start += self.modulus;
        }
        let mut steps = kunz;
        for _ in 0..self.rows {
            self.steps[start..start + N].copy_from_slice(&steps.0);
            steps = steps.zip(self.vectors, Operation::Minus, &[L::saturate(1); N]);
            start += self.modulus;
        }
    }

    /// The gaps of one span. Bits beyond the bound mean nothing.
    #[inline(always)]
    fn gaps(&self, span: usize) -> u64 {
        let steps = self.steps[self.origin() + 64 * span..].first_chunk();
        !L::at_most(self.vectors, steps.expect("`new` reserved a spare span"), L::zeroed())
    }

    /// The union of `kunz` and this position shifted by `distance`.
    #[inline(always)]
    fn with_shift(&self, kunz: Kunz<L, N>, distance: usize) -> Kunz<L, N> {
        let shifted = self.steps[self.origin() - distance..].first_chunk();
        kunz.zip(self.vectors, Operation::Min, shifted.expect("`new` reserved both sides of 0"))
    }
}
