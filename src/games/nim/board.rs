//! A bounded board: every position with no heap above a given size.

use super::Base;
use crate::error::{Error, Result};
use crate::stop::Stop;
use crate::units::show_count;
use rayon::prelude::*;

const MAX_POSITIONS: u64 = 1 << 20;

/// The positions with no heap above that of `corner`, and σ of each. They are numbered so that a move
/// subtracts its own number from the position's.
pub struct NimBoard {
    corner: Vec<u64>,
    sigma: Vec<u64>,
}

/// A position whose nim-value is not σ.
#[derive(Debug, PartialEq, Eq, serde::Serialize)]
pub struct Counterexample {
    pub heaps: Vec<u64>,
    pub nim_value: u64,
    pub sigma: u64,
}

impl NimBoard {
    /// The positions that can follow `corner`.
    pub fn new(base: &Base, corner: &[u64]) -> Result<Self> {
        let size = corner.iter().fold(1u64, |size, heap| size.saturating_mul(heap + 1));
        if size > MAX_POSITIONS {
            return Err(too_many_positions(MAX_POSITIONS, "a board"));
        }
        let mut board = NimBoard { corner: corner.to_vec(), sigma: vec![] };
        board.sigma = (0..size as usize).map(|index| base.sigma(&board.heaps(index))).collect();
        Ok(board)
    }

    pub fn size(&self) -> usize {
        self.sigma.len()
    }

    pub(super) fn heaps(&self, mut index: usize) -> Vec<u64> {
        let mut heaps = self.corner.clone();
        for heap in heaps.iter_mut().rev() {
            let sizes = *heap as usize + 1;
            (*heap, index) = ((index % sizes) as u64, index / sizes);
        }
        heaps
    }

    pub(super) fn sigma(&self, index: usize) -> u64 {
        self.sigma[index]
    }

    fn index(&self, heaps: &[u64]) -> usize {
        let sizes = heaps.iter().zip(&self.corner);
        sizes.fold(0, |index, (heap, most)| index * (most + 1) + heap) as usize
    }

    /// For each of `moves` that is legal at position `index`, gives its index in `moves` and σ after it.
    pub(super) fn options<'a>(
        &'a self,
        index: usize,
        moves: &'a [Vec<u64>],
    ) -> impl Iterator<Item = (usize, u64)> + 'a {
        let heaps = self.heaps(index);
        let is_legal = move |taken: &[u64]| taken.iter().zip(&heaps).all(|(n, heap)| n <= heap);
        let legal = moves.iter().enumerate().filter(move |(_, taken)| is_legal(taken));
        legal.map(move |(place, taken)| (place, self.sigma[index - self.index(taken)]))
    }

    /// The first position at which the game with these `moves` departs from σ.
    pub fn check(&self, moves: &[Vec<u64>], stop: &Stop) -> Result<Option<Counterexample>> {
        // Before the first departure σ is the nim-value, so it serves for every option.
        let departure = |index: usize| {
            stop.check()?;
            let mut is_left = vec![false; moves.len() + 1];
            for (_, value) in self.options(index, moves) {
                is_left[(value as usize).min(moves.len())] = true;
            }
            let nim_value = is_left[..moves.len()].iter().take_while(|&&left| left).count() as u64;
            let sigma = self.sigma[index];
            Ok((nim_value != sigma).then(|| Counterexample {
                heaps: self.heaps(index),
                nim_value,
                sigma,
            }))
        };
        (0..self.size())
            .into_par_iter()
            .find_map_first(|index| departure(index).transpose())
            .transpose()
    }
}

pub(super) fn too_many_positions(limit: u64, what: &str) -> Error {
    let limit = show_count(limit);
    Error::Input(format!("{what} may have at most {limit} positions; give smaller or fewer heaps"))
}
