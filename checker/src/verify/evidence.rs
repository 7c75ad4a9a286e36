//! Checks bounds and implications, which say less of a position than its outcome.

use super::claim::{Deduction, Outcome, after, check_name};
use super::semigroup::{Semigroup, gcd};
use super::theorems::Theorem;
use super::{after_words, name, require};
use crate::error::{Error, Result};
use crate::format::claim::{Claim, Step};
use crate::format::evidence::{Bound, ConditionalClaim, ConditionalStep, Implication};
use crate::format::name::{Engine, SegmentName};
use crate::stop::Stop;

impl Deduction<'_> {
    pub(super) fn bound(&mut self, Bound { position, up_to }: &Bound, stop: &Stop) -> Result<()> {
        check_name(position)?;
        let (g, core) = (gcd(position), Semigroup::core_of(position));
        let engine = Engine::for_gcd(g);
        let engine =
            engine.ok_or_else(|| Error::Rejected(format!("its gcd is {g}, not 2 or 3")))?;
        let (core, mut last) = (core?, u64::from(*up_to));
        if core.is_symmetric() && last > core.frobenius().max(3) {
            last = core.frobenius().max(3);
            self.theorems.extend([Theorem::Symmetric, Theorem::QuietEnd]);
        }
        let block = self.blocks.summary(engine, &core.generators);
        if let Some(winner) = block.winning_moves().find(|&winner| u64::from(winner) <= last) {
            return Err(Error::Rejected(format!("the move {winner} wins")));
        }
        let covered =
            if block.tail.ends_block() { u32::MAX } else { engine.last_move(block.segments) };
        if block.segments > 0 {
            let index = block.segment_deciding(last as u32);
            self.grounds.segments.insert(SegmentName::new(engine, &core.generators, index));
        }
        for n in (u64::from(covered).max(1) + 1..=last).filter(|n| n % u64::from(g) != 0) {
            stop.check()?;
            require!(self.is_n(&after(position, n)?)?, "the move {n} is not known to lose");
        }
        Ok(())
    }

    pub(super) fn implication(&mut self, implication: &Implication, stop: &Stop) -> Result<()> {
        for assumption in &implication.assumes {
            stop.check()?;
            check_name(assumption)?;
            let is_long = gcd(assumption) == 3 && !Semigroup::core_of(assumption)?.is_symmetric();
            require!(
                is_long,
                "it assumes {}, which is no long position with gcd 3",
                name(assumption)
            );
        }
        require!(!implication.steps.is_empty(), "it has no step");
        for ConditionalClaim { position, step } in &implication.steps {
            stop.check()?;
            let claim = |step| Claim { position: position.clone(), step };
            match *step {
                ConditionalStep::Move(n) => self.claim(&claim(Step::Move(n)))?,
                ConditionalStep::Short => self.claim(&claim(Step::Short))?,
                ConditionalStep::Assumed => {
                    let words = format!("{} is not shown P: ", name(position));
                    self.assumed(position, implication).map_err(after_words(words))?;
                }
            }
            self.in_branch.insert((position.clone(), Outcome::p_if(step.winning_move().is_none())));
        }
        Ok(())
    }

    fn assumed(&mut self, position: &[u32], implication: &Implication) -> Result<()> {
        let is_listed = implication.assumes.iter().any(|assumption| assumption == position);
        require!(is_listed, "it is not among the assumptions");
        self.all_lose(
            position,
            Semigroup::core_of(position)?.gaps().map(|gap| gap.saturating_mul(3)),
        )
    }
}
