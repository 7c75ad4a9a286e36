//! Reads bulk data for a proof or a list, and makes again whatever has been evicted.

use super::steps::{establish, search_to_the_end};
use crate::campaign::Campaign;
use crate::campaign::knowledge::grounds::Ground;
use crate::campaign::planner::Need;
use crate::engines::SegmentId;
use crate::engines::finite::{self, Verdict};
use crate::error::{Error, Result};
use crate::format::journal::Batch;
use crate::format::segment::Segment;
use crate::position::Position;
use crate::proof::NeededMembers;
use crate::stop::Stop;
use crate::store::tables::{Journal, Sealing};
use crate::verify::JournalChecker;

/// Evicted segments are built again in groups. This many groups must fit the cache, and none may exceed
/// `MOST_GROUP_BYTES`.
const GROUPS_IN_CACHE: u64 = 4;
const MOST_GROUP_BYTES: u64 = 64 << 20;

/// An estimate of the core-seconds that finding these members again takes.
pub fn seconds_to_find<'a>(members: impl IntoIterator<Item = &'a Vec<u32>>) -> f64 {
    let semigroups = members.into_iter().filter_map(|it| Position::new(it).ok()?.reduced());
    semigroups.map(|member| finite::cost::proof_seconds(&member)).sum()
}

/// Calls `visit` once on each segment, rebuilding any that are evicted. If each of `segments` comes after
/// those that it needs, it is visited after them too.
pub fn for_each_segment(
    campaign: &mut Campaign,
    mut segments: &mut [SegmentId],
    stop: &Stop,
    mut visit: impl FnMut(Segment) -> Result<()>,
) -> Result<()> {
    let store = campaign.store().clone();
    let evicted_bytes = |it: &SegmentId| {
        store
            .catalogue()
            .segment(&it.name())
            .filter(|it| it.place.is_none())
            .map_or(0, |it| u64::from(it.facts.bytes))
    };
    while !segments.is_empty() {
        let (most, mut bytes) = (MOST_GROUP_BYTES.min(store.room_for_cache() / GROUPS_IN_CACHE), 0);
        let is_beyond = |it: &SegmentId| {
            bytes += evicted_bytes(it);
            bytes > most
        };
        let length = segments.iter().position(is_beyond).unwrap_or(segments.len()).max(1);
        let group = segments.split_off_mut(..length).expect("it is that long");
        let evicted = Vec::from_iter(group.iter().filter(|it| evicted_bytes(it) > 0).cloned());
        let _hold = store.hold(evicted.iter().map(SegmentId::block));
        if !evicted.is_empty() {
            // Any that are not readable afterwards are made one at a time below, or meet their error there.
            match campaign.recovering(stop, |it| it.cover(Need::Readable, evicted.clone(), stop)) {
                Ok(()) | Err(Error::Disk(_)) => {}
                Err(error) => return Err(error),
            }
        }
        // In this order a checker can take many at once, and each soon after what it reads.
        group.sort_by_cached_key(|it| (it.index, it.core.genus(), it.name()));
        for segment in &*group {
            stop.check()?;
            visit(campaign.recovering(stop, |_| store.read_segment(&segment.name()))?)?;
        }
    }
    Ok(())
}

/// The finite positions among `members` that the journal does not hold.
pub fn lacking_members(
    campaign: &Campaign,
    members: &[Vec<u32>],
    stop: &Stop,
) -> Result<Vec<Vec<u32>>> {
    let (store, mut journal) = (&**campaign.store(), JournalChecker::default());
    let length = if members.is_empty() { 0 } else { store.journal_length() };
    let sealing = Sealing::within(campaign.budget.memory / 2).leaving_no_tail();
    journal.rely_on(store.tables().cover(store, length, sealing, stop)?, length);
    Ok(members.iter().filter(|member| !journal.contains(member)).cloned().collect())
}

/// Calls `visit` on batches that prove these finite P-positions and hold nothing else. Positions that the
/// journal has lost are searched and checked again.
pub fn for_each_batch(
    campaign: &mut Campaign,
    members: &[Vec<u32>],
    stop: &Stop,
    visit: &mut dyn FnMut(Batch) -> Result<()>,
) -> Result<()> {
    if members.is_empty() {
        return Ok(());
    }
    let needed = campaign.recovering(stop, |campaign| {
        let is_whole = campaign.sparing_journal(|it| find_again(it, members, stop))?;
        // The engines are done, and their memory is needed.
        campaign.forget();
        let memory = campaign.budget.memory / 2;
        is_whole.then(|| NeededMembers::of(campaign.store(), members, memory, stop)).transpose()
    })?;
    match needed {
        Some(needed) => needed.for_each(campaign.store(), stop, visit),
        None if members.len() == 1 => Err(campaign.store().disk().refusal()),
        // The members do not fit the journal all at once, so each half of them gets a proof of its own.
        None => members
            .chunks(members.len().div_ceil(2))
            .try_for_each(|half| for_each_batch(campaign, half, stop, visit)),
    }
}

/// Searches again for the members that the journal lacks. Returns whether it then has them all, verified,
/// which can fail if it was evicted on the way.
fn find_again(campaign: &mut Campaign, members: &[Vec<u32>], stop: &Stop) -> Result<bool> {
    let lacking = lacking_members(campaign, members, stop)?;
    for member in &lacking {
        let position = Position::new(member)?;
        if search_to_the_end(campaign, &position, stop)? != Verdict::P {
            return Err(Error::Internal(format!(
                "{position} is verified as P, and is now found N"
            )));
        }
    }
    let journal = Ground::whole_journal(campaign.store());
    if !lacking.is_empty() && !establish(campaign, &[journal], stop)? {
        return Err(Error::TooLarge("checking the journal needs more --memory or disk".into()));
    }
    Ok(lacking.is_empty() || lacking_members(campaign, members, stop)?.is_empty())
}
