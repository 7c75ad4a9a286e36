//! Checks a store afresh, and takes in or recomputes what comes from elsewhere.

use super::executor::Attempt;
use super::plan::Kind;
use super::session::Session;
use super::verification::Ground;
use crate::error::{Error, Result};
use crate::finite::Verdict;
use crate::format::claim::Claim;
use crate::format::segment::{MAX_ROWS, segment_of_row};
use crate::position::{Position, Semigroup};
use crate::proof::{Checked, Recipe, Totals, merge};
use crate::stop::Stop;
use crate::store::Store;
use crate::verify::name;
use std::time::Duration;

/// A search for a recipe is taken up again after this long, until it ends.
const SEARCH_SLICE: Duration = Duration::from_secs(3600);

impl Session {
    /// Withdraws every mark and checks the store again, or goes on with such a check. What is
    /// false or damaged is added to `faults`, and made again.
    pub fn audit(&mut self, faults: &mut Vec<String>, stop: &Stop) -> Result<()> {
        self.store.begin_audit()?;
        self.forget();
        let mut claims: Vec<Claim> =
            self.store.catalogue().claims().iter().map(|stored| stored.claim.clone()).collect();
        let is_whole = self.recovering(|session| {
            let result = session.mend(stop).and_then(|()| session.verify_pending(stop));
            if let Err(fault @ (Error::Rejected(_) | Error::Damaged { .. })) = &result {
                faults.push(fault.to_string());
            }
            // A rejection voids every claim without a mark, which here may be all of them. As a
            // loss they are derived again instead, as far as they are true.
            if matches!(result, Err(Error::Rejected(_))) && !claims.is_empty() {
                claims.drain(..).try_for_each(|claim| session.store.add_claim(claim))?;
                session.store.note_loss()?;
            }
            result
        })?;
        if !is_whole {
            return Err(Error::TooLarge(
                "part of the store needs a larger --memory or more disk".into(),
            ));
        }
        self.store.end_audit()
    }

    /// Merges a checked stream into the store, and returns what was new.
    pub fn import(&mut self, checked: &Checked, stop: &Stop) -> Result<Totals> {
        let mut added = Totals::default();
        self.recovering(|session| {
            // The journal is verified only up to its first batch without a mark.
            if checked.totals.finite_positions > 0 && !session.establish(&Ground::Journal, stop)? {
                return Err(Error::TooLarge(
                    "this store's journal must be checked first, and needs more --memory or disk"
                        .into(),
                ));
            }
            if merge(&session.store, checked, &mut added, stop)? {
                return Ok(());
            }
            // The checker finds the store's own segment false, and the merge is then repeated.
            session.verify_pending(stop).map(drop)
        })?;
        Ok(added)
    }

    /// Computes what a recipe names, and returns the store that holds it. None of it is checked.
    pub fn follow(mut self, recipe: &Recipe, stop: &Stop) -> Result<Store> {
        let flaw = |numbers: &[u32], what: &str| {
            Error::Rejected(format!("the recipe names {}, which is {what}", name(numbers)))
        };
        let mut segments = vec![];
        for (generators, index) in &recipe.blocks {
            stop.check()?;
            crate::verify::genus(generators)?;
            let half = Semigroup::generated_by(generators.iter().copied());
            let half = half.filter(|_| *index < segment_of_row(MAX_ROWS));
            let half = half.ok_or_else(|| flaw(generators, "no half with such a segment"))?;
            self.admit(&half, *index)?;
            segments.push((half, *index));
        }
        self.observer.begin("computing the recipe's blocks", None);
        if let Some(obstacle) = self.cover(&[Kind::Build], &segments, stop)? {
            return Err(Error::TooLarge(obstacle));
        }
        self.observer.begin("searching the recipe's finite positions", None);
        for member in &recipe.members {
            let position = Position::new(member).ok().filter(|position| position.gcd() == 1);
            let position = position.ok_or_else(|| flaw(member, "no finite position"))?;
            if self.search_to_the_end(&position, stop)? != Verdict::P {
                return Err(flaw(member, "not P"));
            }
        }
        Ok(self.store)
    }

    pub(super) fn search_to_the_end(
        &mut self,
        position: &Position,
        stop: &Stop,
    ) -> Result<Verdict> {
        loop {
            stop.check()?;
            let (executor, _, context) = self.split(stop);
            match executor.search(context, std::slice::from_ref(position), SEARCH_SLICE)?.pop() {
                Some(Attempt::Decided(verdict)) => return Ok(verdict),
                Some(Attempt::Failed(reason)) => return Err(Error::TooLarge(reason)),
                Some(Attempt::Paused(_)) | None => {}
            }
        }
    }
}
