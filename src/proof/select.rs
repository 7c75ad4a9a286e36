//! Finds what some claims rest on, from the grounds that the ledger has for them.

use crate::engines::{SegmentId, with_all_needs};
use crate::error::{Error, Result};
use crate::format::claim::{Claim, Grounds};
use crate::format::name::{Engine, SegmentName};
use crate::stop::Stop;
use crate::store::{Store, StoredClaim};
use crate::verify::name;
use rustc_hash::FxHashSet;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use sylver_checker::proof::{Piece, Recipe, Totals};

pub fn piece_of(StoredClaim { claim, cases, .. }: &StoredClaim) -> Piece {
    cases.as_deref().cloned().map_or_else(|| Piece::Claim(claim.clone()), Piece::Cases)
}

/// Counts what the ledger knows. Of finite positions it counts only those that the journal still has.
pub fn totals_of(store: &Store) -> Totals {
    let catalogue = store.catalogue();
    let blocks = || catalogue.blocks().map(|block| &block.found);
    Totals {
        blocks: blocks().filter(|block| block.segments > 0).count() as u64,
        segments: blocks().map(|block| u64::from(block.segments)).sum(),
        shapes: blocks().map(|block| u64::from(block.shapes)).sum(),
        finite_positions: catalogue.members_in(usize::MAX),
        claims: catalogue.claims().len() as u64,
    }
}

/// Every segment that the ledger knows, up to any missing one, in the order in which the blocks were begun.
pub fn all_segments(store: &Store) -> Vec<SegmentId> {
    let catalogue = store.catalogue();
    let firsts = catalogue
        .blocks()
        .filter_map(|it| Some((SegmentId::new(it.engine, it.core(), 0)?, it.found.segments)));
    firsts.flat_map(|(first, count)| (0..count).map(move |index| first.at(index))).collect()
}

/// Gives the grounds of a claim.
pub type GroundsOf<'a> = &'a dyn Fn(&StoredClaim) -> Arc<Grounds>;

/// Some goals, with all the claims that they rest on.
pub struct Selection {
    /// The claims, each after those that it rests on.
    pub claims: Vec<SelectedClaim>,
    /// The grounds that the evidence, which is the bounds and implications among the goals, uses directly.
    pub of_evidence: Grounds,
}

pub struct SelectedClaim {
    pub stored: StoredClaim,
    pub grounds: Arc<Grounds>,
}

impl Selection {
    pub fn of(
        store: &Store,
        goals: &[Claim],
        of_evidence: Grounds,
        grounds_of: GroundsOf<'_>,
        stop: &Stop,
    ) -> Result<Self> {
        let mut selection = Selection { claims: vec![], of_evidence: Grounds::default() };
        let mut seen = FxHashSet::default();
        for claim in goals.iter().chain(&of_evidence.claims) {
            selection.add(store, claim, grounds_of, &mut seen, stop)?;
        }
        Ok(Selection { of_evidence, ..selection })
    }

    /// What each of the claims, and the evidence, uses directly.
    pub fn grounds(&self) -> impl Iterator<Item = &Grounds> {
        self.claims.iter().map(|it| &*it.grounds).chain([&self.of_evidence])
    }

    fn add(
        &mut self,
        store: &Store,
        claim: &Claim,
        grounds_of: GroundsOf<'_>,
        seen: &mut FxHashSet<Claim>,
        stop: &Stop,
    ) -> Result<()> {
        stop.check()?;
        if !seen.insert(claim.clone()) {
            return Ok(());
        }
        let stored = store.catalogue().stored(claim).cloned();
        let stored =
            stored.ok_or_else(|| lacks(&format!("a claim on {}", name(&claim.position))))?;
        let grounds = grounds_of(&stored);
        grounds.claims.iter().try_for_each(|it| self.add(store, it, grounds_of, seen, stop))?;
        self.claims.push(SelectedClaim { stored, grounds });
        Ok(())
    }

    /// The claims that a proof file holds beside its goals. A goal that no other claim rests on is left out,
    /// unless it is proved by cases.
    pub fn pieces(&self) -> Vec<Piece> {
        let premises = FxHashSet::from_iter(self.grounds().flat_map(|it| &it.claims));
        let claims = self.claims.iter().map(|it| &it.stored);
        claims
            .filter(|it| it.cases.is_some() || premises.contains(&it.claim))
            .map(piece_of)
            .collect()
    }

    /// The segments and members that the claims use directly.
    pub fn recipe(&self) -> Recipe {
        let mut depths: BTreeMap<(Engine, &[u32]), u32> = BTreeMap::new();
        for SegmentName { engine, core, index } in self.grounds().flat_map(|it| &it.segments) {
            let depth = depths.entry((*engine, core)).or_default();
            *depth = (*depth).max(*index);
        }
        let blocks =
            depths.into_iter().map(|((engine, core), index)| SegmentName::new(engine, core, index));
        let members = BTreeSet::from_iter(self.grounds().flat_map(|it| &it.members).cloned());
        Recipe { blocks: blocks.collect(), members: members.into_iter().collect() }
    }
}

fn lacks(what: &str) -> Error {
    Error::Input(format!("the store lacks {what}; run `sylver verify`"))
}

/// The segments that a recipe names, and all that they rest on, each after those that it needs.
pub fn needed_segments(recipe: &Recipe, store: &Store, stop: &Stop) -> Result<Vec<SegmentId>> {
    let roots = recipe.blocks.iter().filter_map(SegmentId::named);
    let catalogue = store.catalogue();
    with_all_needs(roots, |need| {
        stop.check()?;
        let (engine, core) = need.block();
        let found =
            catalogue.block(engine, core).map(|it| it.found).filter(|it| it.covers(need.index));
        let found = found
            .ok_or_else(|| lacks(&format!("segment {} of {}", need.index, need.position())))?;
        // A dead or periodic block ends early.
        Ok(vec![need.index.min(found.segments - 1)])
    })
}
