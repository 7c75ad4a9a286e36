//! Feeds the checker, and records what it says. Nothing else marks a piece as verified.

use super::executor::Context;
use super::knowledge::{half_of, outcome_of, short_moves};
use super::plan::Kind;
use super::session::Session;
use crate::error::{Error, Result};
use crate::format::Digest;
use crate::format::claim::{Claim, Step};
use crate::format::segment::{SegmentSource, segment_of_row};
use crate::position::{Outcome, Position, Semigroup, theorems};
use crate::spill::Room;
use crate::stop::Stop;
use crate::store::{Catalogue, Store, StoredClaim};
use crate::tablebase::cells::Cell;
use crate::verify::{ClaimChecker, JournalChecker};

/// To be called when the checker has accepted a segment whose children are verified.
pub fn mark_segment(store: &Store, half: &Semigroup, index: u32) -> Result<()> {
    let digest = store.catalogue().block(half.generators()).and_then(|b| b.digest(index));
    digest.map_or(Ok(()), |digest| store.mark(digest))
}

fn unverified_claims(catalogue: &Catalogue) -> impl Iterator<Item = Digest> + '_ {
    catalogue.claims().iter().map(|stored| stored.digest).filter(|d| !catalogue.is_marked(d))
}

/// Voids a rejected segment, the segments that may rest on it, and every unverified claim.
pub fn void_segment(store: &Store, half: &Semigroup, index: u32) -> Result<()> {
    let catalogue = store.catalogue();
    let above = catalogue.blocks().filter(|(h, _)| h.iter().all(|&n| half.contains(n.into())));
    let segments = above.flat_map(|(_, block)| block.digests_from(index));
    let digests = segments.chain(unverified_claims(&catalogue)).collect();
    drop(catalogue);
    store.void(digests)
}

/// Voids the journal from a rejected batch on, and every unverified claim.
pub fn void_batches(store: &Store, first: usize) -> Result<()> {
    let catalogue = store.catalogue();
    let batches = catalogue.batches().iter().skip(first).map(|batch| batch.place.digest);
    let digests = batches.chain(unverified_claims(&catalogue)).collect();
    drop(catalogue);
    store.void(digests)
}

/// The checker's own copy of the verified part of the journal, loaded as far as it is needed.
pub struct CheckedJournal {
    room: Room,
    checker: JournalChecker,
    batches: usize,
    /// Why the next batch does not fit. Checking it again after every job would only waste time.
    outgrown: Option<String>,
}

impl CheckedJournal {
    pub fn new(room: Room) -> Self {
        CheckedJournal {
            checker: JournalChecker::new(room.clone()),
            room,
            batches: 0,
            outgrown: None,
        }
    }

    pub(super) fn forget(&mut self) {
        *self = Self::new(self.room.clone());
    }

    pub(super) fn is_behind(&self, store: &Store) -> bool {
        self.outgrown.is_none() && self.batches < store.catalogue().verified_batches()
    }

    /// The checker, holding every verified batch.
    pub fn load(&mut self, store: &Store, stop: &Stop) -> Result<&JournalChecker> {
        let verified = store.catalogue().verified_batches();
        while self.batches < verified {
            stop.check()?;
            self.checker.recall(&store.batch(self.batches)?)?;
            self.batches += 1;
        }
        Ok(&self.checker)
    }

    pub fn check_rest(&mut self, Context { store, pool, stop, .. }: Context<'_>) -> Result<()> {
        if let Some(reason) = &self.outgrown {
            return Err(Error::TooLarge(reason.clone()));
        }
        self.load(store, stop)?;
        let digest = |index: usize| store.catalogue().batches().get(index).map(|b| b.place.digest);
        while let Some(digest) = digest(self.batches) {
            let batch = store.batch(self.batches)?;
            let checked = pool.install(|| self.checker.check(&batch, stop));
            match &checked {
                Err(Error::Rejected(_)) => void_batches(store, self.batches)?,
                Err(Error::TooLarge(reason)) => self.outgrown = Some(reason.clone()),
                _ => {}
            }
            checked?;
            self.batches += 1;
            store.mark(digest)?;
        }
        Ok(())
    }
}

/// Something that an outcome rests on.
#[derive(Clone, Debug)]
pub enum Ground {
    Claim(StoredClaim),
    Segment(Semigroup, u32),
    Journal,
}

impl Session {
    /// What a known outcome rests on directly; `None` for a theorem that needs no claim.
    pub(super) fn ground_of(&self, position: &Position, outcome: Outcome) -> Option<Ground> {
        let catalogue = self.store.catalogue();
        let claims = catalogue.claims_on(position.generators());
        let agreeing = claims.filter(|stored| outcome_of(stored.claim.step) == outcome);
        let claim = agreeing.min_by_key(|stored| !catalogue.is_marked(&stored.digest)).cloned();
        drop(catalogue);
        let cell = Cell::of(position).map(|cell| (cell.half, segment_of_row(cell.row)));
        let odd_winner = half_of(position).filter(|_| outcome == Outcome::N).and_then(|half| {
            let row = *self.store.summary(half.generators()).winning_rows.first()?;
            Some((half, segment_of_row(row)))
        });
        let segment = cell.or(odd_winner).filter(|(half, index)| {
            self.settings.use_tablebase && self.store.summary(half.generators()).covers(*index)
        });
        let segment = segment.map(|(half, index)| Ground::Segment(half, index));
        let is_finite_p = position.gcd() == 1 && outcome == Outcome::P;
        match (claim.map(Ground::Claim), segment) {
            _ if theorems::is_ender(position) => None,
            (_, Some(segment)) if self.is_verified(&segment) => Some(segment),
            (claim, segment) => claim.or(segment).or(is_finite_p.then_some(Ground::Journal)),
        }
    }

    /// Only a guide to what to check first: the checker works out for itself what a step needs.
    fn grounds_of_claim(&self, claim: &Claim) -> Vec<Ground> {
        // A claim that names no position has no grounds, and the checker says what is wrong.
        let is_sane = claim.position.iter().all(|&n| n > 1) && claim.step != Step::Move(0);
        let position = Position::generated_by(claim.position.iter().copied().filter(|_| is_sane));
        let after = |moves: Vec<u32>, outcome: Outcome| -> Vec<Ground> {
            let children = moves.into_iter().map(|n| position.after(n)).filter(|c| *c != position);
            children.filter_map(|child| self.ground_of(&child, outcome)).collect()
        };
        match (claim.step, half_of(&position).filter(|_| self.settings.use_tablebase)) {
            _ if !is_sane => vec![],
            (Step::Move(n), _) => after(vec![n], Outcome::P),
            (Step::Short, _) => short_moves(&position)
                .map_or(vec![], |(same_gcd, loud)| after([same_gcd, loud].concat(), Outcome::N)),
            (Step::Periodic, Some(half)) => {
                let last = self.store.summary(half.generators()).segments.saturating_sub(1);
                let mut grounds = after(half.gaps().map(|gap| 2 * gap).collect(), Outcome::N);
                grounds.push(Ground::Segment(half, last));
                grounds
            }
            (Step::Cell, _) => Cell::of(&position)
                .map_or(vec![], |cell| vec![Ground::Segment(cell.half, segment_of_row(cell.row))]),
            (Step::Journal, _) => vec![Ground::Journal],
            _ => vec![],
        }
    }

    pub(super) fn is_verified(&self, ground: &Ground) -> bool {
        match ground {
            Ground::Claim(stored) => self.store.catalogue().is_marked(&stored.digest),
            Ground::Segment(half, index) => Kind::Check.done(&self.store, half).covers(*index),
            Ground::Journal => {
                let catalogue = self.store.catalogue();
                catalogue.verified_batches() == catalogue.batches().len()
            }
        }
    }

    /// Checks a ground and all that it rests on. False if there is no room for that.
    pub(super) fn establish(&mut self, ground: &Ground, stop: &Stop) -> Result<bool> {
        if self.is_verified(ground) {
            return Ok(true);
        }
        stop.check()?;
        let result = match ground {
            Ground::Claim(stored) => self.check_claim(stored, stop),
            Ground::Segment(half, index) => {
                self.cover(&[Kind::Check], &[(half.clone(), *index)], stop).map(drop)
            }
            Ground::Journal => {
                let (executor, journal, context) = self.split(stop);
                executor.check_journal(context, journal)
            }
        };
        match result {
            Err(Error::TooLarge(reason)) => {
                self.warn_once(format!("some results stay unverified: {reason}"));
            }
            result => result?,
        }
        Ok(self.is_verified(ground))
    }

    fn check_claim(&mut self, stored: &StoredClaim, stop: &Stop) -> Result<()> {
        let mut checker = ClaimChecker::default();
        let mut journal = &JournalChecker::default();
        let grounds = self.grounds_of_claim(&stored.claim);
        for ground in &grounds {
            if !self.establish(ground, stop)? {
                return Ok(());
            }
            if let Ground::Claim(verified) = ground {
                checker.recall(&verified.claim);
            }
        }
        if grounds.iter().any(|ground| matches!(ground, Ground::Journal)) {
            journal = self.journal.load(&self.store, stop)?;
        }
        let checked = checker.check(&stored.claim, &self.store.verified(), journal);
        if let Err(Error::Rejected(_)) = checked {
            let digests = unverified_claims(&self.store.catalogue()).collect();
            self.store.void(digests)?;
        }
        checked.and_then(|_| self.store.mark(stored.digest))
    }

    /// Checks the claims made since the last call, and the journal so far.
    pub(super) fn verify_news(&mut self, stop: &Stop) -> Result<()> {
        let claim =
            |session: &Self| session.store.catalogue().claims().get(session.claims_tried).cloned();
        while let Some(stored) = claim(self) {
            self.establish(&Ground::Claim(stored), stop)?;
            self.claims_tried += 1;
        }
        self.establish(&Ground::Journal, stop).map(drop)
    }

    /// Checks all that lacks a mark, and says whether everything in the store now has one. Each
    /// piece is marked as it passes, so a later call goes on from where this one stops.
    pub fn verify_pending(&mut self, stop: &Stop) -> Result<bool> {
        let catalogue = self.store.catalogue();
        let pending = catalogue.blocks().filter(|(_, b)| b.verified.segments < b.found.segments);
        let (mut segments, mut shapes) = (vec![], 0);
        for (generators, block) in pending {
            let half = Semigroup::generated_by(generators.iter().copied());
            let half = half.filter(|half| half.generators() == generators).ok_or_else(|| {
                Error::Rejected(format!(
                    "the store has a block of {generators:?}, which is no half"
                ))
            })?;
            let unchecked = block.found.segments - block.verified.segments;
            shapes += u64::from(block.found.shapes) * u64::from(unchecked);
            segments.push((half, block.found.segments - 1));
        }
        drop(catalogue);
        if !segments.is_empty() {
            segments.sort_by(|(a, _), (b, _)| a.generators().cmp(b.generators()));
            self.observer.begin("checking stored blocks", Some(shapes));
            self.cover(&[Kind::Check], &segments, stop)?;
        }
        self.derive_all_even()?;
        self.verify_news(stop)?;
        let catalogue = self.store.catalogue();
        Ok(catalogue.blocks().all(|(_, block)| block.verified.segments == block.found.segments)
            && catalogue.verified_batches() == catalogue.batches().len()
            && unverified_claims(&catalogue).next().is_none())
    }
}
