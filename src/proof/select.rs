//! Draws a stream of pieces from a store: all of them, or just those that some claims rest on.

use super::members::NeededMembers;
use crate::error::{Error, Result};
use crate::format::claim::{Cases, Claim, Step};
use crate::format::segment::SegmentSource;
use crate::stop::Stop;
use crate::store::tables::{Journal, Sealing};
use crate::store::{Store, StoredClaim};
use crate::verify::{ClaimChecker, Grounds, JournalChecker, children, genus, name};
use std::collections::{BTreeMap, BTreeSet, HashSet};
use sylver_checker::proof::{Piece, Recipe, Sink, Totals};

/// Halves, each with the index of the last segment that is wanted.
type Depths = BTreeMap<Vec<u32>, u32>;

/// Everything in `store`, whether it is marked as verified or not.
pub fn for_each_in_store(store: &Store, sink: Sink<'_>) -> Result<()> {
    let catalogue = store.catalogue();
    let last = |segments: u32| segments.checked_sub(1);
    let blocks = catalogue.blocks();
    let depths =
        blocks.filter_map(|(half, block)| Some((half.to_vec(), last(block.found.segments)?)));
    for_each_segment(store, &depths.collect(), sink)?;
    (0..catalogue.batches().len()).try_for_each(|index| sink(Piece::Batch(store.batch(index)?)))?;
    catalogue.claims().iter().try_for_each(|stored| sink(piece_of(stored)))
}

fn piece_of(StoredClaim { claim, cases, .. }: &StoredClaim) -> Piece {
    cases.as_deref().cloned().map_or_else(|| Piece::Claim(claim.clone()), Piece::Cases)
}

pub fn totals_of(store: &Store) -> Totals {
    let catalogue = store.catalogue();
    let blocks = || catalogue.blocks().map(|(_, block)| &block.found);
    Totals {
        blocks: blocks().filter(|block| block.segments > 0).count() as u64,
        segments: blocks().map(|block| u64::from(block.segments)).sum(),
        shapes: blocks().map(|block| u64::from(block.shapes)).sum(),
        finite_positions: catalogue.batches().iter().map(|b| u64::from(b.members)).sum(),
        claims: catalogue.claims().len() as u64,
    }
}

/// What some goals rest on.
#[derive(Default)]
pub struct Selection {
    /// Claims and cases, each after those that it rests on. The goals that no other rests on are
    /// left out, but not their cases.
    pub claims: Vec<Piece>,
    /// The segments and members that the claims and the goals use directly.
    pub recipe: Recipe,
}

impl Selection {
    /// The goals must follow from what is verified in `store`.
    pub fn of(store: &Store, goals: &[Claim], memory: u64, stop: &Stop) -> Result<Self> {
        let mut tracer = Tracer {
            store,
            checker: ClaimChecker::default(),

            memory,
            stop,
            seen: HashSet::new(),
            claims: vec![],
            depths: Depths::new(),
            members: BTreeSet::new(),
        };
        let catalogue = store.catalogue();
        let verified = catalogue.claims().iter().filter(|c| catalogue.is_marked(&c.digest));
        verified.for_each(|stored| tracer.checker.recall(&stored.claim));
        goals.iter().try_for_each(|goal| tracer.trace(goal))?;
        let Tracer { claims, depths, members, .. } = tracer;
        let (blocks, members) = (depths.into_iter().collect(), members.into_iter().collect());
        Ok(Selection { claims, recipe: Recipe { blocks, members } })
    }
}

struct Tracer<'a> {
    store: &'a Store,
    checker: ClaimChecker,
    memory: u64,
    stop: &'a Stop,
    seen: HashSet<Claim>,
    claims: Vec<Piece>,
    depths: Depths,
    members: BTreeSet<Vec<u32>>,
}

impl Tracer<'_> {
    /// This ends, because a claim rests only on claims about later positions.
    fn trace(&mut self, claim: &Claim) -> Result<()> {
        self.stop.check()?;
        let cases = self.cases_of(claim);
        if cases.is_some() && !self.seen.insert(claim.clone()) {
            return Ok(());
        }
        let grounds = self.grounds(claim, cases.as_ref())?;
        for (half, index) in grounds.segments {
            deepen(&mut self.depths, &half, index);
        }
        self.members.extend(grounds.members);
        for claim in grounds.claims {
            if claim.step == Step::Cases {
                self.trace(&claim)?;
            } else if self.seen.insert(claim.clone()) {
                self.trace(&claim)?;
                self.claims.push(Piece::Claim(claim));
            }
        }
        self.claims.extend(cases.map(Piece::Cases));
        Ok(())
    }

    fn cases_of(&self, claim: &Claim) -> Option<Cases> {
        let catalogue = self.store.catalogue();
        let is_it =
            |stored: &&StoredClaim| stored.claim == *claim && catalogue.is_marked(&stored.digest);
        catalogue.claims_on(&claim.position).find(is_it)?.cases.as_deref().cloned()
    }

    fn grounds(&mut self, claim: &Claim, cases: Option<&Cases>) -> Result<Grounds> {
        let (store, stop, mut journal) = (self.store, self.stop, JournalChecker::default());
        let mut check = |journal: &JournalChecker| match cases {
            Some(cases) => self.checker.check_cases(cases, &store.verified(), journal, stop),
            None => self.checker.check(claim, &store.verified(), journal),
        };
        match check(&journal) {
            // The journal may have to be sealed first, so that waits until a step fails without it.
            Err(Error::Rejected(_)) => store.tables().retrying(stop, || {
                let verified = store.catalogue().verified_batches() as u32;
                let sealing = Sealing::within(self.memory).leaving_no_tail();
                journal.rely_on(store.tables().cover(store, verified, sealing, stop)?, verified);
                check(&journal)
            }),
            grounds => grounds,
        }
    }
}

/// Whether `index` is deeper than what was wanted of `half` so far.
fn deepen(depths: &mut Depths, half: &[u32], index: u32) -> bool {
    let is_deeper = depths.get(half).is_none_or(|&depth| depth < index);
    if is_deeper {
        depths.insert(half.to_vec(), index);
    }
    is_deeper
}

/// The segments and members that the recipe names and all that they rest on.
pub fn for_each_needed(
    recipe: &Recipe,
    store: &Store,
    memory: u64,
    stop: &Stop,
    sink: Sink<'_>,
) -> Result<()> {
    let (mut depths, mut wanted) = (Depths::new(), recipe.blocks.clone());
    while let Some((half, index)) = wanted.pop() {
        stop.check()?;
        let block = store.summary(&half);
        if !block.covers(index) {
            let half = name(&half);
            return Err(Error::Input(format!(
                "the store lacks segment {index} of the half {half}; run `sylver verify`"
            )));
        }
        // A dead or periodic block ends early.
        let index = index.min(block.segments - 1);
        if deepen(&mut depths, &half, index) {
            wanted.extend(children(&half)?.into_iter().map(|child| (child, index)));
        }
    }
    for_each_segment(store, &depths, sink)?;
    let members = NeededMembers::of(store, &recipe.members, memory, stop)?;
    members.for_each(store, stop, &mut |batch| sink(Piece::Batch(batch)))
}

/// By index, then by genus: so each comes after what it rests on, and soon after.
fn for_each_segment(store: &Store, depths: &Depths, sink: Sink<'_>) -> Result<()> {
    let with_genus = depths.iter().map(|(half, &last)| Ok((genus(half)?, half, last)));
    let mut blocks: Vec<_> = with_genus.collect::<Result<_>>()?;
    blocks.sort();
    let mut index = 0;
    while !blocks.is_empty() {
        for (_, half, _) in &blocks {
            sink(Piece::Segment(store.segment(half, index)?))?;
        }
        blocks.retain(|&(_, _, last)| last > index);
        index += 1;
    }
    Ok(())
}
