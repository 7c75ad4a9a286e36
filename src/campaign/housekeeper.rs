//! Decides when the journal must make way on disk.
//!
//! The store evicts segments by itself, whenever it needs room. The journal can only go whole, and
//! only while no task is using it, so that is planned here.

use super::task::{Done, Ending, Job};
use crate::position::Position;
use crate::store::Store;
use crate::units::show_size;
use std::collections::BTreeMap;

/// A byte of a block saves several times as much work as a byte of the journal. So beside blocks the
/// journal gets this part of the cache, or its part of the recent time if that is more.
const LEAST_JOURNAL_SHARE: f64 = 0.15;

/// If finite work takes this fraction of the recent time, it counts as the only work, and the journal may
/// fill the cache.
const SOLE_WORK_SHARE: f64 = 0.9;

/// Work counts for half as much in the recent time after so many core-seconds for each core.
const HALF_LIFE_SECONDS: f64 = 10.0;

/// The cache counts as full when less than one part in this many is free.
const FULL_PART: u64 = 16;

/// The journal is measured again after work of this many core-seconds.
const SECONDS_BETWEEN_LOOKS: f64 = 0.2;

/// What has to be done about the disk.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Chore {
    #[default]
    Nothing,
    /// Start no search, and evict the journal once the checks that read it are done.
    RetireJournal,
    /// A task has found its input evicted, so all tasks must be planned again.
    PlanAgain,
    /// A task has found no room, for this reason. If the journal cannot give it any, the run must end.
    MakeRoom(String),
}

#[derive(Default)]
pub struct Housekeeper {
    pub chore: Chore,
    /// Whether a search has been given up because it does not fit the disk.
    pub has_lacked_disk: bool,
    /// Whether the journal is about to be read, and so may go only if nothing else makes room.
    pub spares_journal: bool,
    /// Recent core-seconds, by what they went to.
    finite_seconds: f64,
    block_seconds: f64,
    seconds_since_look: f64,
    /// The journal's size when a search last ended.
    batch_bytes: Option<u64>,
}

impl Housekeeper {
    /// Notes the journal's size. Call it before any task is submitted, and again whenever the journal has
    /// shrunk.
    pub fn note_journal(&mut self, store: &Store) {
        self.batch_bytes = Some(store.catalogue().batch_bytes());
    }

    /// Takes in a result, and turns it into a failure if it is a search that cannot fit the disk.
    /// `searched_bytes` has what the search of each undecided position has added to the journal.
    pub fn review(
        &mut self,
        done: &mut Done,
        cores: usize,
        store: &Store,
        searched_bytes: &mut BTreeMap<String, u64>,
    ) {
        if let Job::Search(position, _) = &done.task.job
            && self.outgrows_disk(position, &done.ending, store, searched_bytes)
        {
            let room = show_size(store.room_for_cache());
            done.ending = Ending::Failed(format!(
                "its search needs more than the {room} that --disk leaves for it"
            ));
            self.has_lacked_disk = true;
        }
        let kept = 0.5f64.powf(done.core_seconds / (HALF_LIFE_SECONDS * cores.max(1) as f64));
        (self.finite_seconds, self.block_seconds) =
            (kept * self.finite_seconds, kept * self.block_seconds);
        *match done.task.job {
            Job::Segment(_) => &mut self.block_seconds,
            Job::Search(..) | Job::CheckBatch(..) | Job::CheckClaims(_) => &mut self.finite_seconds,
        } += done.core_seconds;
        self.seconds_since_look += done.core_seconds;

        match (&done.ending, &self.chore) {
            (Ending::OutOfDisk(reason), _) => self.chore = Chore::MakeRoom(reason.clone()),
            (Ending::InputEvicted, Chore::Nothing | Chore::RetireJournal) => {
                self.chore = Chore::PlanAgain
            }
            (_, Chore::Nothing) if self.seconds_since_look >= SECONDS_BETWEEN_LOOKS => {
                self.seconds_since_look = 0.0;
                if !self.spares_journal && self.is_journal_beyond_its_share(store) {
                    self.chore = Chore::RetireJournal;
                }
            }
            _ => {}
        }
    }

    /// Whether a search cannot fit the disk, even if the journal is evicted for it. That is so if it has
    /// filled most of the journal itself, or has added twice the cache's room over all its slices.
    fn outgrows_disk(
        &mut self,
        position: &Position,
        ending: &Ending,
        store: &Store,
        searched_bytes: &mut BTreeMap<String, u64>,
    ) -> bool {
        let now = store.catalogue().batch_bytes();
        let added = now.saturating_sub(self.batch_bytes.replace(now).unwrap_or(now));
        if let Ending::Decided(_) = ending {
            searched_bytes.remove(&position.to_string());
            return false;
        }
        let own = searched_bytes.entry(position.to_string()).or_default();
        *own += added;
        match ending {
            Ending::OutOfDisk(_) => *own >= now / 4 * 3,
            Ending::Paused(_) => added > 0 && *own / 2 > store.room_for_cache(),
            _ => false,
        }
    }

    fn is_journal_beyond_its_share(&self, store: &Store) -> bool {
        let time_share = self.finite_seconds / (self.finite_seconds + self.block_seconds);
        let room = store.room_for_cache();
        time_share < SOLE_WORK_SHARE
            && store.free_room() < room / FULL_PART
            && store.journal_bytes() as f64 > time_share.max(LEAST_JOURNAL_SHARE) * room as f64
    }
}
