//! Adds a checked stream to a store.

use crate::error::Result;
use crate::format::Digest;
use crate::format::claim::{Cases, Claim, Step};
use crate::format::journal::Batch;
use crate::format::segment::{Segment, SegmentSource, Tail};
use crate::proof::{Checked, Piece, Totals};
use crate::stop::Stop;
use crate::store::Store;
use std::collections::HashMap;

/// Adds and marks the pieces in order, so a merge that is stopped can simply be repeated. Those
/// that the store lacked are counted in `added`.
///
/// False if the store holds a segment that differs from the checked one. The pieces from there on
/// are left unmarked, to be checked again with what the store does hold.
pub fn merge(store: &Store, checked: &Checked, added: &mut Totals, stop: &Stop) -> Result<bool> {
    let mut agrees = true;
    let claims = store.catalogue().claims().iter().map(|c| (c.claim.clone(), c.digest)).collect();
    let mut merge = Merge { store, batches: HashMap::new(), claims };
    if checked.totals.finite_positions > 0 {
        let batches = store.catalogue().batches().to_vec();
        for (index, stored) in batches.iter().enumerate() {
            stop.check()?;
            merge.batches.insert(blake3::hash(&store.batch(index)?.packed), stored.place.digest);
        }
    }
    checked.for_each(&mut |piece| {
        stop.check()?;
        let mut with_piece = *added;
        with_piece.count(&piece);
        let (digest, is_new) = match piece {
            Piece::Segment(segment) => merge.segment(segment)?,
            Piece::Batch(batch) => merge.batch(batch)?,
            // It only repeats what its cases have shown.
            Piece::Claim(claim) if claim.step == Step::Cases => return Ok(()),
            Piece::Claim(claim) => merge.claim(claim)?,
            Piece::Cases(cases) => merge.cases(&cases)?,
        };
        if is_new {
            *added = with_piece;
        }
        agrees &= digest.is_some();
        let unmarked = digest.filter(|digest| !store.catalogue().is_marked(digest));
        unmarked.filter(|_| agrees).map_or(Ok(()), |digest| store.mark(digest))
    })?;
    Ok(agrees)
}

/// Makes the batches of a checked stream the store's whole journal.
pub fn replace_journal(store: &Store, checked: &Checked, stop: &Stop) -> Result<()> {
    store.replace_journal(|add| {
        checked.for_each(&mut |piece| match piece {
            Piece::Batch(batch) => stop.check().and_then(|()| add(batch)),
            Piece::Segment(_) | Piece::Claim(_) | Piece::Cases(_) => Ok(()),
        })
    })
}

struct Merge<'a> {
    store: &'a Store,
    /// The digest of each batch in the store's journal, by a hash of its members.
    batches: HashMap<blake3::Hash, Digest>,
    claims: HashMap<Claim, Digest>,
}

/// The digest of the store's record, if that equals the piece; and whether it is new.
type Placed = (Option<Digest>, bool);

impl Merge<'_> {
    fn segment(&self, segment: Segment) -> Result<Placed> {
        let (half, index) = (segment.head.half.clone(), segment.head.index);
        let digest = || self.store.catalogue().block(&half)?.digest(index);
        if digest().is_some() {
            let held = self.store.segment(&half, index)?;
            let same_cells =
                || matches!((held.unpack(), segment.unpack()), (Ok(a), Ok(b)) if a == b);
            let is_same = held == segment || held.head == segment.head && same_cells();
            return Ok((digest().filter(|_| is_same), false));
        }
        if self.store.summary(&half).tail != Tail::Open {
            return Ok((None, false));
        }
        self.store.add_segment(segment)?;
        Ok((digest(), true))
    }

    fn batch(&self, batch: Batch) -> Result<Placed> {
        if let Some(&digest) = self.batches.get(&blake3::hash(&batch.packed)) {
            return Ok((Some(digest), false));
        }
        self.store.add_batch(batch)?;
        Ok((self.store.catalogue().batches().last().map(|stored| stored.place.digest), true))
    }

    fn cases(&self, cases: &Cases) -> Result<Placed> {
        let claims = || self.store.catalogue().claims().len();
        let (before, digest) = (claims(), self.store.add_cases(cases)?);
        Ok((Some(digest), claims() > before))
    }

    fn claim(&mut self, claim: Claim) -> Result<Placed> {
        if let Some(&digest) = self.claims.get(&claim) {
            return Ok((Some(digest), false));
        }
        self.store.add_claim(claim.clone())?;
        let digest = self.store.catalogue().claims().last().map(|stored| stored.digest);
        self.claims.extend(digest.map(|digest| (claim, digest)));
        Ok((digest, true))
    }
}
