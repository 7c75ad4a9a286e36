//! Moves on Kunz vectors.
//!
//! Adding a distance to every member rotates the vector, and raises each count by how often the
//! modulus was passed. The union of two sets is the minimum of their vectors. A move x takes the
//! union with the shift by x, then by 2x, 4x and so on, until the distance passes the largest gap.

use super::kunz::{Kunz, Lane};
use super::team::Cramped;
use super::vector::{Operation, Vectors};

/// The two vectors that add one distance to every member: the byte order of a rotation, and what to add to
/// each lane after it.
type Shift<L, const N: usize> = [Kunz<L, N>; 2];

/// Precomputed arithmetic for one *span*: the numbers from 0 to 63, or the next 64, and so on.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct SpanTables<L, const N: usize> {
    residues: [u8; 64],
    quotients: [L; 64],
    /// For each number, the shifts by it and by its double. A needless second shift costs less than a
    /// branch. The highest number comes first, so that a count of leading zeros is an index.
    shifts: [[Shift<L, N>; 2]; 64],
}

/// Arithmetic modulo a position's multiplicity, which serves that position and those after it.
#[derive(Clone, Copy)]
pub struct Modulus<'a, V, L, const N: usize> {
    pub vectors: V,
    /// The number that residues are taken modulo.
    pub value: usize,
    /// The tables of each span, up to the one with the position's largest gap.
    spans: &'a [SpanTables<L, N>],
}

impl<'a, V: Vectors, L: Lane, const N: usize> Modulus<'a, V, L, N> {
    /// Builds the tables for the modulus `value` and the numbers up to `frobenius`. They are placed at the
    /// start of `room`, and the rest of it is returned.
    #[inline(always)]
    pub fn new(
        vectors: V,
        (value, frobenius): (usize, usize),
        room: &'a mut [u8],
    ) -> Result<(Self, &'a mut [u8]), Cramped> {
        let room = bytemuck::pod_align_to_mut::<u8, SpanTables<L, N>>(room).1;
        let (spans, room) = room.split_at_mut_checked(frobenius / 64 + 1).ok_or(Cramped)?;
        // With the lanes written out twice, each rotation's order is a window of `order`, and its carries
        // are the same window of `carries`.
        let (mut order, mut carries) = ([[L::zeroed(); N]; 2], [[L::zeroed(); N]; 2]);
        let (order, carries) = (order.as_flattened_mut(), carries.as_flattened_mut());
        let mut spare = Kunz([L::SPARE; N]);
        for lane in 0..value {
            let pair = u16::from_ne_bytes([2 * lane as u8, 2 * lane as u8 + 1]);
            let places = L::saturate(if size_of::<L>() == 1 { lane } else { pair.into() });
            (order[lane], order[lane + value]) = (places, places);
            (carries[lane], spare.0[lane]) = (L::saturate(1), L::zeroed());
        }
        let (mut quotient, mut residue) = (0, 0);
        for numbers in spans.iter_mut() {
            for bit in 0..64 {
                numbers.residues[bit] = residue as u8;
                numbers.quotients[bit] = L::saturate(quotient);
                let carry = usize::from(2 * residue >= value);
                let double = (2 * quotient + carry, 2 * residue - carry * value);
                for (times, (quotient, residue)) in [(0, (quotient, residue)), (1, double)] {
                    let (add, first) = (Operation::SaturatingAdd, value - residue);
                    let addend = vectors.zip(add, spare, Kunz([L::saturate(quotient); N]));
                    let addend = vectors.zip(add, addend, Kunz::first_of(&carries[first..]));
                    numbers.shifts[63 - bit][times] = [Kunz::first_of(&order[first..]), addend];
                }
                let wraps = residue + 1 == value;
                (quotient, residue) =
                    if wraps { (quotient + 1, 0) } else { (quotient, residue + 1) };
            }
        }
        Ok((Modulus { vectors, value, spans }, bytemuck::cast_slice_mut(room)))
    }

    /// The quotient and the residue of `n`.
    #[inline(always)]
    pub fn split(self, n: usize) -> (L, usize) {
        let numbers = &self.spans[n / 64];
        // `% N` changes nothing, but spares the callers their bounds checks.
        (numbers.quotients[n % 64], usize::from(numbers.residues[n % 64]) % N)
    }

    /// The legal moves of `kunz` in one span, as bits. They are its gaps above 1.
    #[inline(always)]
    pub fn moves(self, kunz: Kunz<L, N>, span: usize) -> u64 {
        let SpanTables { residues, quotients, .. } = &self.spans[span];
        self.vectors.exceed(kunz, residues, quotients) & !(u64::from(span == 0) << 1)
    }

    /// Returns the position after the move `x`. `kunz` must have no gap above `bound`.
    #[inline(always)]
    pub fn play(self, kunz: Kunz<L, N>, x: usize, bound: usize) -> Kunz<L, N> {
        self.play_in_span(kunz, (x / 64, !x % 64), bound)
    }

    /// Like [`Modulus::play`], with the move given as its span and the leading zeros of its bit there.
    #[inline(always)]
    pub fn play_in_span(
        self,
        kunz: Kunz<L, N>,
        (span, zeros): (usize, usize),
        bound: usize,
    ) -> Kunz<L, N> {
        let mut kunz = self.with_shifts(kunz, &self.spans[span].shifts[zeros]);
        if zeros >= (64 * span + 63).saturating_sub(bound / 4) {
            let mut distance = 4 * (64 * span + 63 - zeros);
            while distance <= bound {
                kunz = self.with_shifts(kunz, &self.spans[distance / 64].shifts[!distance % 64]);
                distance *= 4;
            }
        }
        kunz
    }

    /// Finds the largest of a span's `moves` that leads to a position that passes `test`. Returns the move
    /// and that position. `kunz` must have no gap above `bound`.
    #[inline(always)]
    pub fn find_move(
        self,
        kunz: Kunz<L, N>,
        (span, moves): (usize, u64),
        bound: usize,
        test: &mut impl FnMut(&Kunz<L, N>) -> bool,
    ) -> Option<(usize, Kunz<L, N>)> {
        let shifts = &self.spans[span].shifts;
        let found = if 2 * 64 * span > bound {
            find_bit(
                moves,
                test,
                #[inline(always)]
                |zeros| self.with_shifts(kunz, &shifts[zeros][..1]),
            )
        } else {
            find_bit(
                moves,
                test,
                #[inline(always)]
                |zeros| self.play_in_span(kunz, (span, zeros), bound),
            )
        };
        found.map(|(zeros, target)| (64 * span + 63 - zeros, target))
    }

    #[inline(always)]
    fn with_shifts(self, mut kunz: Kunz<L, N>, shifts: &[Shift<L, N>]) -> Kunz<L, N> {
        for &[order, addend] in shifts {
            let rotated = self.vectors.rotate(kunz, order, self.value);
            let shifted = self.vectors.zip(Operation::SaturatingAdd, rotated, addend);
            kunz = self.vectors.zip(Operation::Min, kunz, shifted);
        }
        kunz
    }
}

/// Finds the highest set bit whose position passes `test`. Returns its leading zeros and that position.
#[inline(always)]
fn find_bit<K>(
    mut bits: u64,
    test: &mut impl FnMut(&K) -> bool,
    position: impl Fn(usize) -> K,
) -> Option<(usize, K)> {
    while bits != 0 {
        let zeros = bits.leading_zeros() as usize;
        let target = position(zeros);
        if test(&target) {
            return Some((zeros, target));
        }
        bits ^= (1 << 63) >> zeros;
    }
    None
}
