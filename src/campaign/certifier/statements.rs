//! Has the checker confirm what an answer says beyond an outcome. That is not kept in the store.

use super::voiding::{Culprit, void_rejected};
use crate::campaign::knowledge::Knowledge;
use crate::campaign::knowledge::grounds::Ground;
use crate::error::{Error, Result};
use crate::format::evidence::Bound;
use crate::format::segment::SegmentSource;
use crate::position::Position;
use crate::stop::Stop;
use crate::verify::{ClaimChecker, Statement};

/// Has the checker confirm a statement about a position. The checker sees the verified blocks, and the
/// verified claims among `grounds`. A rejection voids the claims that may have led to the statement, so no
/// task may be running.
pub fn confirm(
    knowledge: &Knowledge,
    position: &Position,
    statement: &Statement,
    grounds: &[Ground],
    stop: &Stop,
) -> Result<()> {
    judge(knowledge, grounds, |checker, blocks| {
        checker.confirm(position.generators(), statement, blocks, stop)
    })
}

/// Has the checker confirm that no coprime move up to a bound wins, from the verified `grounds`.
pub fn confirm_bound(
    knowledge: &Knowledge,
    bound: &Bound,
    grounds: &[Ground],
    stop: &Stop,
) -> Result<()> {
    judge(knowledge, grounds, |checker, blocks| checker.check_bound(bound, blocks, stop).map(drop))
}

fn judge(
    knowledge: &Knowledge,
    grounds: &[Ground],
    check: impl FnOnce(&ClaimChecker, &dyn SegmentSource) -> Result<()>,
) -> Result<()> {
    let (store, mut checker) = (knowledge.store(), ClaimChecker::default());
    for ground in grounds.iter().filter(|ground| ground.is_verified(store)) {
        if let Ground::Claim(stored) = ground {
            checker.recall(&stored.claim);
        }
    }
    let verdict = check(&checker, &store.verified());
    if let Err(Error::Rejected(_)) = verdict {
        void_rejected(knowledge, Culprit::Unmarked, &[])?;
    }
    verdict
}
