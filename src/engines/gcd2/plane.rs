//! Cells as bits, by shape and by row, and the transposition between the two.
//!
//! ```text
//! by shape, for even moves                      by row, for the sweep
//!            rows 0..128   rows 128..256                ranks 0..64  ranks 64..128
//! plane 0    [node 0]                           row 0   [word]       [word]   …
//!            [node 1] …                         row 1   [word]       [word]   …
//! plane 1                  [node 0] …
//! ```

/// How many rows one plane covers. Most blocks are dead before this row, and so have one plane.
pub const BAND_ROWS: usize = 128;
pub const LANES: usize = BAND_ROWS / 64;

/// One shape's cells in 128 consecutive rows, the lowest row in the lowest bit.
#[derive(Clone, Copy, Default)]
#[repr(align(16))]
pub struct Band(pub [u64; LANES]);

const _: () = assert!(size_of::<Band>() * 8 == BAND_ROWS);

impl Band {
    #[inline(always)]
    pub fn or(self, other: Band) -> Band {
        Band(std::array::from_fn(|i| self.0[i] | other.0[i]))
    }
}

/// Sets in `by_row` the bits that `plane` has, in as many of its 128 rows as `by_row` holds. A row has one
/// bit for each rank.
#[inline(always)]
pub fn transpose_into(plane: &[Band], nodes_by_rank: &[u32], by_row: &mut [u64]) {
    let stride = nodes_by_rank.len().div_ceil(64);
    for (word, nodes) in nodes_by_rank.chunks(64).enumerate() {
        let mut square = [Band::default(); 64];
        square.iter_mut().zip(nodes).for_each(|(band, &node)| *band = plane[node as usize]);
        swap_corners::<32>(&mut square);
        swap_corners::<16>(&mut square);
        swap_corners::<8>(&mut square);
        swap_corners::<4>(&mut square);
        swap_corners::<2>(&mut square);
        swap_corners::<1>(&mut square);
        for (lane, rows) in by_row.chunks_mut(64 * stride).take(LANES).enumerate() {
            rows.chunks_exact_mut(stride)
                .zip(&square)
                .for_each(|(row, band)| row[word] |= band.0[lane]);
        }
    }
}

/// One step of two 64 × 64 bit transpositions, side by side: in each square of side 2 · `SIDE`,
/// the two corners off the diagonal change places.
#[inline(always)]
fn swap_corners<const SIDE: usize>(square: &mut [Band; 64]) {
    let mask = u64::MAX / ((1 << SIDE) + 1);
    for pair in square.chunks_exact_mut(2 * SIDE) {
        let (upper, lower) = pair.split_at_mut(SIDE);
        for (upper, lower) in upper.iter_mut().zip(lower) {
            for lane in 0..LANES {
                let differing = (upper.0[lane] >> SIDE ^ lower.0[lane]) & mask;
                lower.0[lane] ^= differing;
                upper.0[lane] ^= differing << SIDE;
            }
        }
    }
}
