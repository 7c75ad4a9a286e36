//! Which cells are unclosed: those with a gap g of the half in x + I + I.
//!
//! x + I + I is closed under adding the half, so if it holds a gap it holds a pseudo-Frobenius
//! number, and only those few gaps are asked about.

use crate::engines::shapes::Shapes;
use crate::position::Semigroup;

/// The set I + I of each shape I.
///
/// A set is stored from the Frobenius number f downwards, as one bitmap for each parity p: bit r says
/// whether f − p − (2r + 1) is in the set. Adding a number to the set, or asking about a lower gap, is then
/// a shift to the right.
#[derive(Default)]
pub struct Doubles {
    frobenius: usize,
    /// How many words one bitmap has.
    words: usize,
    /// The two bitmaps of I, for each node in turn.
    ideals: Vec<u64>,
    /// The two bitmaps of I + I, for each node in turn.
    doubles: Vec<u64>,
}

impl Doubles {
    #[inline(always)]
    pub fn compute(&mut self, half: &Semigroup, shapes: &Shapes) {
        let frobenius = shapes.frobenius as usize;
        let words = frobenius / 128 + 1;
        (self.frobenius, self.words) = (frobenius, words);
        let mut own = vec![0u64; 2 * words];
        for distance in (0..frobenius).filter(|d| half.contains((frobenius - 1 - d) as u64)) {
            own[distance % 2 * words + distance / 128] |= 1 << (distance / 2 % 64);
        }
        for sets in [&mut self.ideals, &mut self.doubles] {
            sets.resize(shapes.len() * 2 * words, 0);
            sets[..2 * words].copy_from_slice(&own);
        }
        // Nearly every half needs one word, and the loops then unroll.
        if words == 1 { self.descend(1, &own, shapes) } else { self.descend(words, &own, shapes) }
    }

    /// Fills in the sets of each node from its parent's. If a is its largest generator, then I is the
    /// parent's I together with a + H, and I + I is the parent's I + I together with a + I. `own` holds the
    /// bitmaps of H.
    #[inline(always)]
    fn descend(&mut self, words: usize, own: &[u64], shapes: &Shapes) {
        let size = 2 * words;
        for level in &shapes.levels {
            let shifted = |set: &[u64], i: usize| {
                window(set, words, level.gap as usize + i / words, 64 * (i % words))
            };
            let generated: Vec<u64> = (0..size).map(|i| shifted(own, i)).collect();
            for node in level.nodes.clone() {
                let (at, parent) = (node * size, shapes.parents[node] as usize * size);
                for (i, generated) in generated[..size].iter().enumerate() {
                    self.ideals[at + i] = self.ideals[parent + i] | generated;
                }
                for i in 0..size {
                    let added = shifted(&self.ideals[at..at + size], i);
                    self.doubles[at + i] = self.doubles[parent + i] | added;
                }
            }
        }
    }

    /// For each node, which of the 64 rows from `first_row` on have `gap` in x + I + I.
    #[inline(always)]
    pub fn unclosed(&self, gap: u32, first_row: usize) -> impl Iterator<Item = u64> + '_ {
        let below = self.frobenius - gap as usize;
        let sets = self.doubles.chunks_exact(2 * self.words);
        sets.map(move |set| window(set, self.words, below, first_row))
    }
}

/// The 64 rows r from `first_row` on with f − `below` − (2r + 1) in the set.
#[inline(always)]
fn window(set: &[u64], words: usize, below: usize, first_row: usize) -> u64 {
    let bitmap = &set[below % 2 * words..][..words];
    let start = below / 2 + first_row;
    let word = |i: usize| u128::from(bitmap.get(start / 64 + i).copied().unwrap_or(0));
    ((word(0) | word(1) << 64) >> (start % 64)) as u64
}
