//! Which of a store's P-positions are listed: the verified ones that pass a filter.

use super::distinct::Distinct;
use crate::error::Result;
use crate::format::segment::SegmentSource;
use crate::position::{Position, Semigroup};
use crate::stop::Stop;
use crate::store::Store;
use crate::tablebase::cells::Cell;
use crate::verify::{for_each_member, for_each_p_cell};
use std::collections::BTreeSet;

/// Which P-positions are listed. The default takes all with gcd above 1.
///
/// ```
/// let mut filter = sylver::Filter::default();
/// (filter.within, filter.gcd, filter.max_genus) = ("8,10".parse()?, Some(2), Some(4));
/// let mut options = sylver::Options::default();
/// options.verify = true;
/// let mut solver = sylver::Solver::new(&options)?;
/// solver.solve(&"8,10,22".parse()?, &options)?;
/// let listed = solver.p_positions(&filter, &options)?;
/// assert!(listed.contains(&"4,6".parse()?) && !listed.contains(&"8,10,22".parse()?));
/// # Ok::<(), sylver::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Filter {
    /// Only those that contain this one. Every position contains the start of the game, which is the default.
    pub within: Position,
    /// `None` for any above 1.
    pub gcd: Option<u32>,
    /// Of the position over its gcd.
    pub max_genus: Option<u32>,
}

impl Filter {
    /// Shows each position once: in order if they are infinite, and as a stream if finite.
    pub(crate) fn for_each(
        &self,
        store: &Store,
        stop: &Stop,
        mut visit: impl FnMut(&Position) -> Result<()>,
    ) -> Result<()> {
        if self.gcd != Some(1) {
            return self.claimed(store, true).iter().try_for_each(visit);
        }
        for half in self.halves(store) {
            stop.check()?;
            // A position in row r has r odd gaps or more, and an even one for each gap of its half.
            let last_row = self.max_genus.map_or(u32::MAX, |most| most - half.genus() as u32);
            for_each_p_cell(&store.verified(), half.generators(), last_row, stop, &mut |name| {
                let position = Position::named(name);
                if self.is_within_bounds(&position) { visit(&position) } else { Ok(()) }
            })?;
        }
        self.outside_blocks(store, stop)?.for_each(stop, visit)
    }

    /// Whether `sylver verify` could add to the list.
    pub(crate) fn leaves_out_unverified(&self, store: &Store) -> bool {
        let catalogue = store.catalogue();
        let has_unchecked_bulk = || {
            catalogue.verified_batches() < catalogue.batches().len()
                || catalogue.blocks().any(|(_, b)| b.verified.segments < b.found.segments)
        };
        !self.claimed(store, false).is_subset(&self.claimed(store, true))
            || self.gcd == Some(1) && has_unchecked_bulk()
    }

    fn passes(&self, position: &Position) -> bool {
        let gcd = position.gcd();
        self.gcd.map_or(gcd > 1, |wanted| gcd == wanted) && self.is_within_bounds(position)
    }

    fn is_within_bounds(&self, position: &Position) -> bool {
        let is_small =
            |most: u32| position.reduced().is_some_and(|core| core.genus() <= most.into());
        (self.within.generators().is_empty() || position.includes(&self.within))
            && self.max_genus.is_none_or(is_small)
    }

    /// The positions with a P claim that has a mark, or that has none.
    fn claimed(&self, store: &Store, is_marked: bool) -> BTreeSet<Position> {
        let catalogue = store.catalogue();
        let claims = catalogue.claims().iter().filter(|stored| {
            stored.claim.step.proves_p() && catalogue.is_marked(&stored.digest) == is_marked
        });
        let names = claims.map(|stored| &stored.claim.position);
        let names = names.filter(|name| name.iter().all(|&n| n > 1));
        let positions = names.map(|name| Position::generated_by(name.iter().copied()));
        positions.filter(|position| self.passes(position)).collect()
    }

    /// The halves of the verified blocks that can hold a position that passes, by ascending genus.
    fn halves(&self, store: &Store) -> Vec<Semigroup> {
        let halved = |&n: &u32| u64::from(if n % 2 == 0 { n / 2 } else { n });
        let needed: Vec<u64> = self.within.generators().iter().map(halved).collect();
        let catalogue = store.catalogue();
        let verified = catalogue.blocks().filter(|(_, block)| block.verified.segments > 0);
        let halves = verified.filter_map(|(half, _)| Semigroup::generated_by(half.iter().copied()));
        let mut halves: Vec<Semigroup> =
            halves.filter(|half| needed.iter().all(|&n| half.contains(n))).collect();
        halves.retain(|half| self.max_genus.is_none_or(|most| half.genus() <= most.into()));
        halves.sort_by_cached_key(|half| (half.genus(), half.generators().to_vec()));
        halves
    }

    /// The finite positions of the journal and the claims that no verified segment holds.
    fn outside_blocks(&self, store: &Store, stop: &Stop) -> Result<Distinct> {
        let catalogue = store.catalogue();
        let batches = &catalogue.batches()[..catalogue.verified_batches()];
        let mut distinct = Distinct::new(batches.iter().map(|b| u64::from(b.members)).sum())?;
        let is_in_block = |position: &Position| {
            let horizon = |cell: &Cell| store.verified().summary(cell.half.generators()).horizon();
            Cell::of(position).is_some_and(|cell| cell.row < horizon(&cell))
        };
        let mut offer = |position: Position| {
            let is_new = self.passes(&position) && !is_in_block(&position);
            if is_new { distinct.insert(&position) } else { Ok(()) }
        };
        self.claimed(store, true).into_iter().try_for_each(&mut offer)?;
        for index in 0..batches.len() {
            stop.check()?;
            for_each_member(&store.batch(index)?, &mut |name| offer(Position::named(name)))?;
        }
        Ok(distinct)
    }
}
