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

/// The claims of a proof that have been accepted so far, and the mathematics that the proof relies on.
#[derive(Default)]
pub struct Conclusions {
    checker: ClaimChecker,
    /// The accepted claims, each after those that it rests on.
    pub accepted: Vec<AcceptedClaim>,
    /// The theorems that any piece calls on.
    pub theorems: BTreeSet<Theorem>,
    /// The kinds of block that occur in the proof. Each kind rests on lemmas of its own.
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
        // A claim with the step `Cases` but no branches only repeats an earlier proof by cases, which is
        // listed already.
        if cases.is_some() || claim.step != Step::Cases {
            self.accepted.push(AcceptedClaim {
                claim,
                cases: cases.cloned(),
                grounds: used.grounds,
            });
        }
        Ok(())
    }

    /// Checks the bounds and the implications among some goals. They add nothing to the accepted claims.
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

    /// For a claim by cases, the moves of which at least one wins. For any other claim, no moves.
    pub fn one_of(&self, claim: &Claim) -> &[u32] {
        self.checker.one_of(claim).unwrap_or_default()
    }
}

/// For an accepted claim with the step `Periodic`, the period of its block in the odd move x, which is twice
/// the period in rows. `None` for any other step.
pub fn period_of(claim: &Claim, blocks: &dyn SegmentSource) -> Option<u64> {
    let half: Vec<u32> = claim.position.iter().map(|n| n / 2).collect();
    match (claim.step, blocks.summary(Engine::Gcd2, &half).tail) {
        (Step::Periodic, Tail::Periodic { period, .. }) => Some(2 * u64::from(period)),
        _ => None,
    }
}
