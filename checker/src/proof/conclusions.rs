//! The claims of a proof file or a recipe, checked in their order.

use super::Goals;
use crate::error::Result;
use crate::format::claim::{Cases, Claim, Grounds, Step};
use crate::format::name::Engine;
use crate::format::segment::{SegmentSource, Tail};
use crate::stop::Stop;
use crate::verify::{ClaimChecker, JournalChecker, Theorem};
use std::collections::BTreeSet;

/// A claim that the checker has accepted, with what it used for that.
#[derive(Clone, Debug)]
pub struct AcceptedClaim {
    pub claim: Claim,
    /// The branches of a claim by cases.
    pub cases: Option<Cases>,
    pub grounds: Grounds,
}

#[derive(Default)]
pub struct Conclusions {
    checker: ClaimChecker,
    /// Each comes after those that it rests on.
    pub accepted: Vec<AcceptedClaim>,
    /// The theorems that any piece calls on.
    pub theorems: BTreeSet<Theorem>,
    /// The kinds of block that there are, each of which rests on lemmas of its own.
    pub engines: BTreeSet<Engine>,
}

impl Conclusions {
    /// Checks the next claim, or the cases that prove it. `blocks` must show checked segments only.
    /// An error leaves no trace, so the same claim may be tried again.
    pub fn check(
        &mut self,
        claim: &Claim,
        cases: Option<&Cases>,
        blocks: &dyn SegmentSource,
        journal: &JournalChecker,
        stop: &Stop,
    ) -> Result<()> {
        let (used, claim) = match cases {
            Some(cases) => (self.checker.check_cases(cases, blocks, journal, stop)?, cases.claim()),
            None => (self.checker.check(claim, blocks, journal)?, claim.clone()),
        };
        self.theorems.extend(used.theorems);
        // A claim by cases that comes without them only repeats what its cases have shown.
        if cases.is_some() || claim.step != Step::Cases {
            self.accepted.push(AcceptedClaim {
                claim,
                cases: cases.cloned(),
                grounds: used.grounds,
            });
        }
        Ok(())
    }

    /// Checks the bounds and the implications among some goals. Neither leaves an outcome behind.
    pub fn check_evidence(
        &mut self,
        goals: &Goals,
        blocks: &dyn SegmentSource,
        journal: &JournalChecker,
        stop: &Stop,
    ) -> Result<()> {
        for bound in &goals.bounds {
            self.theorems.extend(self.checker.check_bound(bound, blocks, stop)?.theorems);
        }
        for implication in &goals.implications {
            let used = self.checker.check_implication(implication, blocks, journal, stop)?;
            self.theorems.extend(used.theorems);
        }
        Ok(())
    }

    /// The moves of which one wins, if the claim is by cases.
    pub fn one_of(&self, claim: &Claim) -> &[u32] {
        self.checker.one_of(claim).unwrap_or_default()
    }
}

/// The period in the odd move that an accepted claim rests on, if it does so directly.
pub fn period_of(claim: &Claim, blocks: &dyn SegmentSource) -> Option<u64> {
    let half: Vec<u32> = claim.position.iter().map(|n| n / 2).collect();
    match (claim.step, blocks.summary(Engine::Gcd2, &half).tail) {
        (Step::Periodic, Tail::Periodic { period, .. }) => Some(2 * u64::from(period)),
        _ => None,
    }
}
