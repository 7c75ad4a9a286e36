//! Checks that the branches of a proof by cases leave no case out.

use super::{name, require};
use crate::error::Result;
use crate::format::claim::Branch;

const MOST_ASSUMPTIONS: usize = 32;

/// `branches` agree in their first `depth` assumptions. They must be one branch that assumes no
/// more, or else split on one position into two such sets.
pub fn check_splits(branches: &[&Branch], depth: usize) -> Result<()> {
    require!(!branches.is_empty(), "a branch is missing");
    let Some(split) = branches[0].assumptions.get(depth) else {
        require!(branches.len() == 1, "two branches overlap");
        return Ok(());
    };
    require!(depth < MOST_ASSUMPTIONS, "a branch has more than {MOST_ASSUMPTIONS} assumptions");
    let (mut as_n, mut as_p) = (vec![], vec![]);
    for &branch in branches {
        let next = branch.assumptions.get(depth).filter(|next| next.position == split.position);
        require!(next.is_some(), "a branch assumes nothing of {}", name(&split.position));
        if branch.assumptions[depth].is_p { as_p.push(branch) } else { as_n.push(branch) }
    }
    check_splits(&as_n, depth + 1)?;
    check_splits(&as_p, depth + 1)
}
