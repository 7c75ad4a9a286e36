//! Chooses the packs that are cheapest to do without.
//!
//! Building a byte again costs about the same in any block, so what matters is how soon it will be
//! read. Small blocks lie in every cone, while the top blocks of a finished cone are seldom read again.

use super::holds::{Holds, Recency};
use super::packs::PackLength;
use crate::store::ledger::catalogue::Catalogue;
use crate::store::ledger::entry::Trust;
use rustc_hash::FxHashSet;

/// A pack with a segment that is still to be checked may lie idle this many times as long as another.
const UNCHECKED_PATIENCE: f64 = 16.0;

/// The packs that the journal or its orphans have a batch in. Those go only with the journal.
pub fn packs_of_journal(catalogue: &Catalogue) -> FxHashSet<u32> {
    catalogue.batches().iter().chain(catalogue.orphans()).map(|batch| batch.place.pack).collect()
}

/// Returns the numbers of the packs that may be evicted, in the order in which they should go.
pub fn order(
    packs: impl Iterator<Item = PackLength>,
    catalogue: &Catalogue,
    recency: &Recency,
) -> Vec<u32> {
    let of_journal = packs_of_journal(catalogue);
    let dispensability = |pack: u32, bytes: u64| {
        let (mut count, mut live_bytes, mut patience) = (0.0, 0.0, 1.0);
        for (_, segment) in catalogue.segments_in(pack) {
            (count, live_bytes) = (count + 1.0, live_bytes + f64::from(segment.facts.bytes));
            if segment.trust == Trust::Unchecked {
                patience = UNCHECKED_PATIENCE;
            }
        }
        if count == 0.0 {
            return f64::INFINITY;
        }
        let (idle, waste) = (recency.idle_bytes(pack) as f64 + 1.0, bytes as f64 / live_bytes);
        idle * (live_bytes / count).sqrt() * waste / patience
    };
    let packs = packs.filter(|it| !of_journal.contains(&it.pack));
    let mut ranked = Vec::from_iter(packs.map(|it| (dispensability(it.pack, it.length), it.pack)));
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    ranked.into_iter().map(|(_, pack)| pack).collect()
}

/// Whether the pack has a segment of a block that someone holds against eviction.
pub fn is_held(pack: u32, catalogue: &Catalogue, holds: &Holds) -> bool {
    catalogue.segments_in(pack).any(|(block, _)| holds.is_held(block.engine, block.core()))
}
