//! Takes back what the checker rejected, and all that may rest on it.

use crate::campaign::task::Job;
use crate::error::Result;
use crate::format::Digest;
use crate::format::claim::Claim;
use crate::position::Semigroup;
use crate::store::{Catalogue, Store};

/// Any claim without a mark may rest on the rejected piece, so all of those go too. No task may be
/// running, as it could build on what is voided.
pub fn void_rejected(store: &Store, job: &Job, suspects: &[(Semigroup, u32)]) -> Result<()> {
    let catalogue = store.catalogue();
    let mut digests = unmarked_claims(&catalogue);
    match job {
        Job::Segment(job) => digests.extend(resting_on(&catalogue, &job.half, job.index)),
        Job::CheckBatch(index, _) => {
            digests
                .extend(catalogue.batches().iter().skip(*index as usize).map(|b| b.place.digest));
        }
        Job::Search(..) | Job::CheckClaims(_) => {}
    }
    digests.extend(suspects.iter().flat_map(|(half, index)| resting_on(&catalogue, half, *index)));
    drop(catalogue);
    digests.sort_unstable();
    digests.dedup();
    store.void(digests)
}

pub fn void_unmarked_claims(store: &Store) -> Result<()> {
    let digests = unmarked_claims(&store.catalogue());
    store.void(digests)
}

fn unmarked_claims(catalogue: &Catalogue) -> Vec<Digest> {
    let claims = catalogue.claims().iter().map(|stored| stored.digest);
    claims.filter(|digest| !catalogue.is_marked(digest)).collect()
}

/// A segment, and those that may rest on it.
fn resting_on(catalogue: &Catalogue, half: &Semigroup, index: u32) -> Vec<Digest> {
    let above = catalogue.blocks().filter(|(h, _)| h.iter().all(|&n| half.contains(n.into())));
    above.flat_map(|(_, block)| block.digests_from(index)).collect()
}

/// Withdraws every mark for a fresh check, unless one is under way, and returns the claims.
pub fn begin_audit(store: &Store) -> Result<Vec<Claim>> {
    store.begin_audit()?;
    Ok(store.catalogue().claims().iter().map(|stored| stored.claim.clone()).collect())
}

/// A rejection voids every claim without a mark, which in an audit may be all of them. As a loss
/// they are derived again instead, as far as they are true.
pub fn count_as_lost(store: &Store, claims: Vec<Claim>) -> Result<()> {
    claims.into_iter().try_for_each(|claim| store.add_claim(claim))?;
    store.note_loss()
}
