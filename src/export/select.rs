//! Which of a store's P-positions are listed: the verified ones that pass a filter.

use super::distinct::Distinct;
use crate::engines::SegmentId;
use crate::engines::gcd2::cells::Cell;
use crate::error::Result;
use crate::format::name::Engine;
use crate::format::segment::{Segment, SegmentSource, segment_of_row};
use crate::position::{Position, Semigroup};
use crate::stop::Stop;
use crate::store::{ClaimState, Store};
use crate::verify::{for_each_member, for_each_p_cell, last_row_of_genus};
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
    /// Only positions that contain this one. Every position contains the start of the game, which is the
    /// default.
    pub within: Position,
    /// Only positions with this gcd, or with any gcd above 1 if it is `None`.
    pub gcd: Option<u32>,
    /// Only positions that have at most this genus when divided by their gcd.
    pub max_genus: Option<u32>,
}

impl Filter {
    /// The last row of a half's block that can hold a position that passes, if any can.
    fn last_row(&self, half: &Semigroup) -> Option<u32> {
        let halved = |&n: &u32| u64::from(if n % 2 == 0 { n / 2 } else { n });
        let last_row = last_row_of_genus(half.genus() as u32, self.most_genus());
        last_row.filter(|_| self.within.generators().iter().map(halved).all(|n| half.contains(n)))
    }

    /// The verified segments that can hold a finite position that passes.
    pub(crate) fn segments(&self, store: &Store) -> Vec<SegmentId> {
        let (catalogue, mut segments) = (store.catalogue(), vec![]);
        for block in catalogue.blocks().filter(|block| block.engine == Engine::Gcd2) {
            let Some(first) = SegmentId::new(block.engine, block.core(), 0) else { continue };
            let count = self.last_row(&first.core).map_or(0, |row| segment_of_row(row) + 1);
            segments.extend((0..count.min(block.verified.segments)).map(|index| first.at(index)));
        }
        segments
    }

    /// Calls `visit` on each position that passes among the P cells of a segment from [`Self::segments`].
    pub(crate) fn for_each_in(
        &self,
        segment: &Segment,
        stop: &Stop,
        visit: &mut impl FnMut(&Position) -> Result<()>,
    ) -> Result<()> {
        for_each_p_cell(segment, self.most_genus(), stop, &mut |name| {
            let position = Position::named(name);
            if self.is_within(&position) { visit(&position) } else { Ok(()) }
        })
    }

    /// Whether `sylver verify` could add to the list.
    pub(crate) fn leaves_out_unverified(&self, store: &Store) -> bool {
        let catalogue = store.catalogue();
        let has_unchecked_bulk = || {
            catalogue.verified_batches() < catalogue.batches().len()
                || catalogue.blocks().any(|b| b.verified.segments < b.found.segments)
        };
        let claimed = |state| self.claimed(store, state);
        !claimed(ClaimState::Unverified).is_subset(&claimed(ClaimState::Verified))
            || self.gcd == Some(1) && has_unchecked_bulk()
    }

    pub(crate) fn passes(&self, position: &Position) -> bool {
        let gcd = position.gcd();
        let is_small =
            |most: u32| position.reduced().is_some_and(|core| core.genus() <= most.into());
        self.gcd.map_or(gcd > 1, |wanted| gcd == wanted)
            && self.is_within(position)
            && self.max_genus.is_none_or(is_small)
    }

    fn is_within(&self, position: &Position) -> bool {
        self.within.generators().is_empty() || position.includes(&self.within)
    }

    fn most_genus(&self) -> u32 {
        self.max_genus.unwrap_or(u32::MAX)
    }

    /// The positions that pass and have a P claim in this state.
    pub(crate) fn claimed(&self, store: &Store, state: ClaimState) -> BTreeSet<Position> {
        let catalogue = store.catalogue();
        let claims = catalogue
            .claims()
            .iter()
            .filter(|stored| stored.claim.step.proves_p() && catalogue.state_of(stored) == state);
        let names = claims.map(|stored| &stored.claim.position);
        let names = names.filter(|name| name.iter().all(|&n| n > 1));
        let positions = names.map(|name| Position::generated_by(name.iter().copied()));
        positions.filter(|position| self.passes(position)).collect()
    }

    /// The finite positions of the journal and the claims that no verified segment holds.
    pub(crate) fn outside_blocks(&self, store: &Store, stop: &Stop) -> Result<Distinct> {
        let catalogue = store.catalogue();
        let batches = catalogue.verified_batches();
        let mut distinct = Distinct::new(catalogue.members_in(batches), store.disk())?;
        // The checker has read these from the journal, which may no longer have them.
        let grounds = catalogue
            .claims()
            .iter()
            .filter(|it| catalogue.is_verified(it))
            .flat_map(|it| &it.grounds);
        let named =
            Vec::from_iter(grounds.flat_map(|it| &it.members).cloned().map(Position::named));
        drop(catalogue);
        let is_in_block = |position: &Position| {
            let horizon = |cell: &Cell| {
                store.verified().summary(Engine::Gcd2, cell.half.generators()).horizon()
            };
            Cell::of(position).is_some_and(|cell| cell.row < horizon(&cell))
        };
        let mut offer = |position: Position| {
            let is_new = self.passes(&position) && !is_in_block(&position);
            if is_new { distinct.insert(&position) } else { Ok(()) }
        };
        self.claimed(store, ClaimState::Verified)
            .into_iter()
            .chain(named)
            .try_for_each(&mut offer)?;
        for index in 0..batches {
            stop.check()?;
            for_each_member(&store.batch(index)?, self.most_genus(), &mut |name| {
                offer(Position::named(name))
            })?;
        }
        Ok(distinct)
    }
}
