//! Counts every finite position of each genus or Frobenius number.
//!
//! A move lowers the genus and never raises the Frobenius number. So the positions that share both
//! are independent, and are decided in parallel from the P-positions of smaller sizes. Only those
//! are kept.

use super::gaps::Gaps;
use crate::error::{Error, Result};
use crate::stop::Stop;
use crate::units::{show_count, show_size};
use parking_lot::Mutex;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

/// The bytes that a stored P-position takes for each word of its key. This covers the key and its control
/// byte in a table that is being doubled, and its copy in a list.
const BYTES_PER_KEY_WORD: u64 = 44;

/// Branches with fewer gaps than this left to fill are too small to share between threads.
const SHARED_EXCESS: u32 = 6;

/// The measure of a position's size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    Genus,
    Frobenius,
}

impl Size {
    pub fn name(self) -> &'static str {
        match self {
            Size::Genus => "genus",
            Size::Frobenius => "frobenius",
        }
    }

    /// The largest size whose gaps all fit in `WORDS` words.
    const fn limit<const WORDS: usize>(self) -> u32 {
        match self {
            Size::Genus => Gaps::<WORDS>::MAX_GAP.div_ceil(2),
            Size::Frobenius => Gaps::<WORDS>::MAX_GAP,
        }
    }

    pub const fn max(self) -> u32 {
        self.limit::<2>()
    }
}

/// The positions of one size.
#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub positions: u64,
    pub p_positions: u64,
    pub symmetric: u64,
    /// How many of the positions are symmetric or pseudo-symmetric.
    pub irreducible: u64,
}

/// Reports each size up to `last`, at most [`Size::max`], as soon as it is counted.
///
/// Genus 0 is the naturals. They are no position, and never P, but published tables count them.
pub fn census(
    size: Size,
    last: u32,
    memory: u64,
    stop: &Stop,
    mut report: impl FnMut(u32, Counts) -> Result<()>,
) -> Result<()> {
    if size == Size::Genus {
        report(0, Counts { positions: 1, p_positions: 0, symmetric: 1, irreducible: 1 })?;
    }
    let run = if last <= size.limit::<1>() { count_sizes::<1> } else { count_sizes::<2> };
    run(size, last, memory, stop, &mut report)
}

fn count_sizes<const WORDS: usize>(
    size: Size,
    last: u32,
    memory: u64,
    stop: &Stop,
    report: &mut dyn FnMut(u32, Counts) -> Result<()>,
) -> Result<()> {
    let mut known = FxHashSet::<Gaps<WORDS>>::default();
    for n in 1..=last {
        let layers: Vec<(u32, u32)> = match size {
            Size::Genus => (n..2 * n).map(|frobenius| (n, frobenius)).collect(),
            Size::Frobenius => (n / 2 + 1..=n).map(|genus| (genus, n)).collect(),
        };
        let mut counts = Counts::default();
        for (genus, frobenius) in layers {
            let found = Mutex::default();
            let layer = Layer { genus, frobenius, known: &known, found, memory, stop };
            let positions = layer.walk(Gaps::new(1..=frobenius), 1)?;
            let found = layer.found.into_inner();
            counts.positions += positions;
            counts.p_positions += found.len() as u64;
            counts.symmetric += if 2 * genus == frobenius + 1 { positions } else { 0 };
            counts.irreducible += if genus == frobenius / 2 + 1 { positions } else { 0 };
            known.extend(found);
        }
        report(n, counts)?;
    }
    Ok(())
}

/// The positions of one genus and Frobenius number.
struct Layer<'a, const WORDS: usize> {
    genus: u32,
    frobenius: u32,
    known: &'a FxHashSet<Gaps<WORDS>>,
    found: Mutex<Vec<Gaps<WORDS>>>,
    memory: u64,
    stop: &'a Stop,
}

impl<const WORDS: usize> Layer<'_, WORDS> {
    /// Decides and counts the positions of this layer that arise from `gaps` by adding generators above
    /// `last`.
    fn walk(&self, gaps: Gaps<WORDS>, last: u32) -> Result<u64> {
        let excess = gaps.genus().checked_sub(self.genus).filter(|_| gaps.has(self.frobenius));
        let excess = match excess {
            None => return Ok(0),
            Some(0) => return self.decide(gaps).map(|()| 1),
            Some(excess) => excess,
        };
        // If f − n is a member, then adding n would also add the Frobenius number f, which must stay a gap.
        let fillable = || gaps.above(last).filter(|n| gaps.has(self.frobenius - n));
        let next = fillable().take((fillable().count() + 1).saturating_sub(excess as usize));
        let descend = |n| self.walk(gaps.after(n), n);
        if excess < SHARED_EXCESS {
            return next.map(descend).sum();
        }
        self.stop.check()?;
        next.collect::<Vec<u32>>().into_par_iter().map(descend).sum()
    }

    fn decide(&self, position: Gaps<WORDS>) -> Result<()> {
        if position.moves().any(|n| self.known.contains(&position.after(n))) {
            return Ok(());
        }
        let mut found = self.found.lock();
        found.push(position);
        let held = (self.known.len() + found.len()) as u64;
        if held * BYTES_PER_KEY_WORD * WORDS as u64 > crate::budget::usable(self.memory) {
            return Err(Error::TooLarge(format!(
                "it needs more than {} of memory, which {} P-positions have filled",
                show_size(self.memory),
                show_count(held)
            )));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Naive;

    #[test]
    fn agrees_with_play_on_every_subset() {
        const BOUND: u32 = 18;
        let mut naive = Naive::default();
        let (mut by_genus, mut by_frobenius) = ([(0, 0); 18], [(0, 0); 18]);
        for gaps in (2..1u64 << BOUND).step_by(4) {
            let members = || (2..2 * BOUND).filter(|n| gaps >> n & 1 == 0);
            if members().all(|n| !gaps << n & gaps == 0) {
                let is_p = u64::from(naive.is_p(&members().collect::<Vec<_>>()));
                let (genus, frobenius) = (gaps.count_ones() as usize, gaps.ilog2() as usize);
                for counts in [&mut by_genus[genus], &mut by_frobenius[frobenius]] {
                    *counts = (counts.0 + 1, counts.1 + is_p);
                }
            }
        }
        for (size, expected) in
            [(Size::Genus, &by_genus[1..10]), (Size::Frobenius, &by_frobenius[1..])]
        {
            for run in [count_sizes::<1>, count_sizes::<2>] {
                let mut rows = vec![];
                let mut report = |_, counts: Counts| {
                    rows.push((counts.positions, counts.p_positions));
                    Ok(())
                };
                run(size, expected.len() as u32, 1 << 30, &Stop::default(), &mut report).unwrap();
                assert_eq!(rows, expected, "{size:?}");
            }
        }
    }

    #[test]
    fn stays_within_its_memory() {
        let result = census(Size::Genus, 20, 1000, &Stop::default(), |_, _| Ok(()));
        assert!(matches!(result, Err(Error::TooLarge(_))));
    }
}
