//! Positions as Kunz vectors: for each residue of the multiplicity, the count of gaps.

use crate::error::{Error, Result};
use crate::position::Position;
use bytemuck::Pod;
use num_integer::Integer;

/// The largest multiplicity that the search takes.
pub const MAX_MULTIPLICITY: usize = 64;

/// The largest gap that the search takes, so that a move fits 16 bits.
pub const MAX_GAP: usize = u16::MAX as usize;

/// The integer type of one *lane* of a vector, which holds one count of gaps.
pub trait Lane: Pod + Ord + Into<usize> {
    /// The value of the unused lanes, those from the modulus on. It is above every count.
    const SPARE: Self;
    /// `n`, or `SPARE` if that is less.
    fn saturate(n: usize) -> Self;
    fn saturating_add(self, other: Self) -> Self;
}

macro_rules! impl_lane {
    ($($lane:ty),*) => {$(
        impl Lane for $lane {
            const SPARE: Self = Self::MAX;
            #[inline(always)]
            fn saturate(n: usize) -> Self {
                n.min(Self::MAX.into()) as Self
            }
            #[inline(always)]
            fn saturating_add(self, other: Self) -> Self {
                <$lane>::saturating_add(self, other)
            }
        }
    )*};
}
impl_lane!(u8, u16);

/// Lane `r` counts the gaps congruent to `r` modulo a member, the *modulus*. The first spare lane shows
/// what the modulus is, so equal vectors are equal positions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, align(16))]
pub struct Kunz<L, const N: usize>(pub [L; N]);

impl<L: Lane, const N: usize> Kunz<L, N> {
    #[inline(always)]
    pub fn first_of(lanes: &[L]) -> Self {
        Kunz(*lanes.first_chunk().expect("a whole vector follows"))
    }

    /// Whether every count is below the spare value of a byte.
    #[inline(always)]
    pub fn fits_bytes(&self) -> bool {
        let too_large = |count: L| count != L::SPARE && count.into() >= u8::SPARE.into();
        !self.0.iter().fold(false, |any, &count| any | too_large(count))
    }

    #[inline(always)]
    pub fn words(&self) -> &[u64] {
        bytemuck::cast_slice(std::slice::from_ref(self))
    }
}

/// A position within the search's limits, as its Kunz vector modulo its own multiplicity. The vector is of
/// the largest size, which holds any such position.
#[derive(Clone, Copy)]
pub struct Coordinates {
    pub multiplicity: usize,
    pub kunz: Kunz<u16, MAX_MULTIPLICITY>,
}

/// Evaluates `$body` with `$kunz` bound to the coordinates in the smallest vector that holds them.
macro_rules! in_smallest_vector {
    ($coordinates:expr, |$kunz:ident| $body:expr) => {
        in_smallest_vector!($coordinates, $kunz, $body,
            (..=16, true) => u8 16, (..=32, true) => u8 32, (_, true) => u8 64,
            (..=16, false) => u16 16, (..=32, false) => u16 32, (_, false) => u16 64)
    };
    ($coordinates:expr, $kunz:ident, $body:expr, $($size:pat => $lane:ident $lanes:literal),*) => {
        match ($coordinates.multiplicity, $coordinates.kunz.fits_bytes()) {
            $($size => {
                let $kunz = $coordinates.in_lanes::<$lane, $lanes>();
                $body
            })*
        }
    };
}
pub(super) use in_smallest_vector;

impl Coordinates {
    pub fn of(position: &Position) -> Result<Self> {
        if position.gcd() != 1 {
            return Err(Error::Input(format!("{position} is not finite: its gcd is not 1")));
        }
        let beyond = |what: &str, value: u64, limit: usize| {
            Error::TooLarge(format!(
                "the finite search takes a {what} of at most {limit}, and this position's is {value}"
            ))
        };
        let multiplicity = position.generators()[0];
        let is_small = multiplicity as usize <= MAX_MULTIPLICITY;
        let Some(semigroup) = is_small.then(|| position.reduced()).flatten() else {
            return Err(beyond("multiplicity", multiplicity.into(), MAX_MULTIPLICITY));
        };
        if semigroup.frobenius() > MAX_GAP as u64 {
            return Err(beyond("largest gap", semigroup.frobenius(), MAX_GAP));
        }
        Ok(Self::from_counts(
            multiplicity as usize,
            semigroup.kunz().skip(1).map(|count| count as usize),
        ))
    }

    /// Converts the counts of a journal's member, which start at residue 1. Returns `None` if the position
    /// is beyond the search's limits.
    pub fn of_member(counts: &[u32]) -> Option<Self> {
        let fits =
            counts.len() < MAX_MULTIPLICITY && counts.iter().all(|&n| (n as usize) < MAX_GAP);
        fits.then(|| Self::from_counts(counts.len() + 1, counts.iter().map(|&n| n as usize)))
    }

    /// Converts `kunz`, a position's counts modulo `modulus`, to its counts modulo its multiplicity
    /// `least`.
    pub fn rebased<L: Lane>(kunz: &[L], modulus: usize, least: usize) -> Self {
        let (modulus, least) = (modulus as u32, least as u32);
        let mut apery = [u32::MAX; MAX_MULTIPLICITY];
        for (residue, &count) in (0..modulus).zip(kunz) {
            let member = residue + modulus * count.into() as u32;
            let known = &mut apery[(member % least) as usize];
            *known = member.min(*known);
        }
        // Every member is one of those just entered plus a multiple of the old modulus. Adding the old
        // modulus walks the residues in cycles, and two laps of a cycle pass its least member and all after
        // it.
        let (step, cycles) = (modulus % least, modulus.gcd(&least));
        for mut residue in 0..cycles {
            let mut member = apery[residue as usize];
            for _ in 0..2 * least / cycles {
                residue += step;
                residue -= if residue >= least { least } else { 0 };
                member = member.saturating_add(modulus).min(apery[residue as usize]);
                apery[residue as usize] = member;
            }
        }
        Self::from_counts(least as usize, apery[1..].iter().map(|member| (member / least) as usize))
    }

    /// The counts start at residue 1.
    fn from_counts(multiplicity: usize, counts: impl Iterator<Item = usize>) -> Self {
        let mut kunz = Kunz([u16::SPARE; MAX_MULTIPLICITY]);
        kunz.0[0] = 0;
        for (lane, count) in kunz.0[1..multiplicity].iter_mut().zip(counts) {
            *lane = count as u16;
        }
        Coordinates { multiplicity, kunz }
    }

    /// Narrows the vector to `N` lanes of type `L`, which must be enough to hold the counts.
    #[inline(always)]
    pub fn in_lanes<L: Lane, const N: usize>(&self) -> Kunz<L, N> {
        Kunz(std::array::from_fn(|lane| L::saturate(self.kunz.0[lane].into())))
    }

    pub fn frobenius(&self) -> usize {
        let counts = self.kunz.0[..self.multiplicity].iter().enumerate();
        let apery = counts.map(|(residue, &count)| residue + self.multiplicity * count as usize);
        apery.fold(0, usize::max) - self.multiplicity
    }
}
