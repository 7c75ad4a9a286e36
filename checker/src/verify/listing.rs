//! Reads checked blocks and batches back as positions, for lists of P-positions.

use super::cells::unpack;
use super::semigroup::minimal_generators;
use super::shapes::Half;
use crate::error::Result;
use crate::format::journal::Batch;
use crate::format::segment::Segment;
use crate::stop::Stop;

/// A callback that is given a position's minimal generators.
pub type Visit<'a> = &'a mut dyn FnMut(Vec<u32>) -> Result<()>;

/// The last row of a half's block that can hold a position of at most this genus, if any can. A position in
/// row r has r odd gaps or more, and an even one for each gap of its half.
pub fn last_row_of_genus(half_genus: u32, most_genus: u32) -> Option<u32> {
    most_genus.checked_sub(half_genus)
}

/// Calls `visit` on the position of each closed P cell of a checked gcd-2 segment, up to `most_genus`.
pub fn for_each_p_cell(
    segment: &Segment,
    most_genus: u32,
    stop: &Stop,
    visit: Visit<'_>,
) -> Result<()> {
    let half = Half::new(&segment.head.core)?;
    let Some(last_row) = last_row_of_genus(half.gaps.len() as u32, most_genus) else {
        return Ok(());
    };
    // The segment has been checked, so it has been unpacked within the memory before.
    let rows = unpack(segment, u64::MAX)?;
    let numbered = segment.head.rows().zip(rows.iter()).take_while(|&(row, _)| row <= last_row);
    // In a row whose least odd member is a gap of the half, no cell is closed.
    let numbered = numbered.filter(|&(row, _)| half.contains(2 * row + 1));
    let cells = numbered.flat_map(|(row, places)| places.iter().map(move |&at| (at, row)));
    let mut cells = Vec::from_iter(cells);
    cells.sort_unstable_by(|a, b| b.cmp(a));

    let (mut place, mut ending) = (0, Ok(()));
    half.for_each_shape(|shape| {
        while ending.is_ok()
            && let Some((_, row)) = cells.pop_if(|cell| cell.0 == place)
        {
            let cell = Cell { half: &half, shape, x: 2 * row + 1 };
            if cell.is_closed() && cell.lacks_at_most(last_row - row) {
                ending = stop.check().and_then(|()| visit(cell.minimal_generators()));
            }
        }
        place += 1;
        ending.is_ok() && !cells.is_empty()
    });
    ending
}

/// The set 2H ∪ (x + 2I).
struct Cell<'a> {
    half: &'a Half,
    /// The minimal generators of I other than 0, ascending.
    shape: &'a [u32],
    x: u32,
}

impl Cell<'_> {
    fn generators(&self) -> impl Iterator<Item = u32> + Clone {
        std::iter::once(0).chain(self.shape.iter().copied())
    }

    /// Half of each sum of two odd generators.
    fn half_sums(&self) -> impl Iterator<Item = u32> {
        self.generators().flat_map(move |a| self.generators().map(move |b| self.x + a + b))
    }

    fn is_closed(&self) -> bool {
        self.half_sums().all(|sum| self.half.contains(sum))
    }

    /// Whether the shape lacks at most so many numbers.
    fn lacks_at_most(&self, most: u32) -> bool {
        let has = |n: u32| self.shape.iter().any(|&a| a <= n && self.half.contains(n - a));
        let mut lacking = self.half.gaps.iter().filter(|&&gap| !has(gap));
        self.half.gaps.len() <= most as usize || lacking.nth(most as usize).is_none()
    }

    /// For a closed cell. An odd sum has an even part, so each generator of the shape is needed. An even
    /// generator is needed unless it is the sum of two odd ones.
    fn minimal_generators(&self) -> Vec<u32> {
        let of_half = self.half.semigroup.generators.iter();
        let even = of_half.filter(|&&n| n < self.x || self.half_sums().all(|sum| sum != n));
        let odd = self.generators().map(|a| self.x + 2 * a);
        let mut generators = Vec::from_iter(even.map(|n| 2 * n).chain(odd));
        generators.sort_unstable();
        generators
    }
}

/// Calls `visit` on each member of a checked batch, up to `most_genus`.
pub fn for_each_member(batch: &Batch, most_genus: u32, visit: Visit<'_>) -> Result<()> {
    batch.for_each_position(|kunz| {
        if kunz.iter().sum::<u32>() > most_genus {
            return Ok(());
        }
        let m = kunz.len() as u32 + 1;
        let apery_set = (1..).zip(kunz).map(|(residue, gaps)| residue + m * gaps);
        visit(minimal_generators(apery_set.chain([m]).collect())?)
    })
}
