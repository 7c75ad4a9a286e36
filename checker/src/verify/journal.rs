//! Checks finite P-positions.
//!
//! Every move from a member must lead to a symmetric position other than {2,3}, or have a legal
//! reply that leads to an earlier member. Then, by induction, every member is P.

use super::finite::{Finite, View};
use super::keys::{KeySet, hash};
use super::play::{MoveAndReply, Play};
use super::semigroup::Semigroup;
use super::{name, require};
use crate::error::{Error, Result};
use crate::format::journal::Batch;
use crate::spill::Room;
use crate::stop::Stop;
use crate::table::{Class, Table};
use parking_lot::Mutex;
use rayon::prelude::*;
use std::collections::BTreeSet;
use std::sync::Arc;

/// Members are checked in parallel, in groups with about this many moves.
const GROUP_MOVES: usize = 1 << 18;

/// Checks the journal's batches in order, and holds the members accepted so far.
#[derive(Default)]
pub struct JournalChecker {
    accepted: KeySet,
    /// Sealed tables. Their members count as accepted too, if their batch is before `sealed_limit`.
    sealed_tables: Vec<Arc<Table>>,
    sealed_limit: u32,
}

/// A member of the batch under check.
struct Candidate {
    position: Finite,
    replies: Vec<u32>,
    /// An offset in the set of the batch's own keys. A key that starts before it belongs to an earlier
    /// member.
    earlier: usize,
}

impl JournalChecker {
    pub fn new(room: Room) -> Self {
        JournalChecker { accepted: KeySet::new(room), ..JournalChecker::default() }
    }

    /// Takes the batches before `limit` as accepted, as far as the tables hold them.
    pub fn rely_on(&mut self, tables: Vec<Arc<Table>>, limit: u32) {
        self.sealed_tables = tables;
        self.sealed_limit = limit;
    }

    pub fn bytes_in_memory(&self) -> u64 {
        self.accepted.bytes()
    }

    /// Checks the next batch on the current rayon pool, and accepts all of its members or none.
    pub fn check(&mut self, batch: &Batch, stop: &Stop) -> Result<()> {
        let members = self.play_out(batch, &|_| false, stop)?;
        self.accepted.insert_all(&members)
    }

    /// The positions that the batch's replies lead to but that are not earlier members, largest genus first.
    /// Returns `None` if the batch has no new member. No member of the batch is accepted.
    pub fn lacking(&mut self, batch: &Batch, stop: &Stop) -> Result<Option<Vec<Vec<u32>>>> {
        let (mut is_new, mut keys) = (false, KeyBuffers::default());
        batch.for_each_position(|kunz| {
            is_new = is_new || !self.has(Finite::from_kunz(kunz)?.view(), &mut keys);
            Ok(())
        })?;
        if !is_new {
            return Ok(None);
        }
        let lacking = Mutex::new(BTreeSet::new());
        let note = |position: View<'_>| {
            lacking.lock().insert((position.genus(), generators_of(position)));
            true
        };
        self.play_out(batch, &note, stop)?;
        Ok(Some(lacking.into_inner().into_iter().rev().map(|(_, generators)| generators).collect()))
    }

    /// Requires every reply to lead to an earlier member, or to a position that `is_excused`.
    /// Returns the batch's own members.
    fn play_out(&mut self, batch: &Batch, is_excused: Excuse<'_>, stop: &Stop) -> Result<KeySet> {
        let (mut new, mut key) = (KeySet::default(), vec![]);
        let (mut group, mut moves) = (vec![], 0);
        batch.for_each(|member| {
            let position = Finite::from_kunz(member.kunz)?;
            let earlier = new.end();
            new.insert(position.view().key(&mut key))?;
            group.push(Candidate { position, replies: member.replies.to_vec(), earlier });
            moves += member.replies.len() + 16;
            if moves >= GROUP_MOVES {
                moves = 0;
                self.check_group(&std::mem::take(&mut group), &new, is_excused, stop)?;
            }
            Ok(())
        })?;
        self.check_group(&group, &new, is_excused, stop).map(|()| new)
    }

    /// Takes in a batch that this version of the checker accepted in an earlier run.
    pub fn recall(&mut self, batch: &Batch) -> Result<()> {
        let (mut new, mut key) = (KeySet::default(), vec![]);
        batch
            .for_each_position(|kunz| new.insert(Finite::from_kunz(kunz)?.view().key(&mut key)))?;
        self.accepted.insert_all(&new)
    }

    /// Takes in one member that this version of the checker accepted in an earlier run.
    pub fn recall_member(&mut self, position: &[u32]) -> Result<()> {
        let member = finite(position)
            .ok_or_else(|| Error::Rejected(format!("{} is no finite position", name(position))))?;
        self.accepted.insert(member.view().key(&mut vec![]))
    }

    /// Whether the position with these generators is a member.
    pub fn contains(&self, position: &[u32]) -> bool {
        finite(position)
            .is_some_and(|position| self.has(position.view(), &mut KeyBuffers::default()))
    }

    fn has(&self, position: View<'_>, keys: &mut KeyBuffers) -> bool {
        self.accepted.find(position.key(&mut keys.in_memory)).is_some()
            || self.is_sealed(position, keys)
    }

    fn is_sealed(&self, position: View<'_>, keys: &mut KeyBuffers) -> bool {
        let (tables, limit) = (&self.sealed_tables, self.sealed_limit);
        !tables.is_empty() && keys.batch_of(position, tables).is_some_and(|batch| batch < limit)
    }

    fn check_group(
        &mut self,
        group: &[Candidate],
        new: &KeySet,
        is_excused: Excuse<'_>,
        stop: &Stop,
    ) -> Result<()> {
        // Members that are found in sealed tables are copied to `accepted`. One that is needed once is mostly
        // needed again, and memory is quicker.
        let unsealed = Mutex::new(KeySet::default());
        let check = |(play, keys, guesses): &mut (Play, KeyBuffers, Vec<u64>),
                     member: &Candidate| {
            stop.check()?;
            member.position.view().check_closed()?;
            play.for_each_group(member.position.view(), &member.replies, stop, |answers| {
                guesses.clear();
                guesses.extend(
                    answers.positions().map(|answered| hash(answered.key(&mut keys.in_memory))),
                );
                self.accepted.guess_starts(guesses);
                for ((answered, &guess), MoveAndReply { n, reply }) in
                    answers.positions().zip(&*guesses).zip(answers.played)
                {
                    let key = answered.key(&mut keys.in_memory);
                    if self.accepted.contains(key, guess)
                        || new.find(key).is_some_and(|start| start < member.earlier)
                    {
                        continue;
                    }
                    if self.is_sealed(answered, keys) {
                        unsealed.lock().insert(answered.key(&mut keys.in_memory))?;
                        continue;
                    }
                    require!(
                        is_excused(answered),
                        "the reply {reply} to {n} leads to no earlier member"
                    );
                }
                Ok(())
            })
        };
        let verdicts = group.par_iter().map_init(Default::default, |scratch, member| {
            check(scratch, member).map_err(|error| about(member.position.view(), error))
        });
        verdicts.find_first(Result::is_err).unwrap_or(Ok(()))?;
        self.accepted.insert_all(&unsealed.into_inner())
    }
}

/// Says whether a reply may lead to this position although it is not an earlier member.
type Excuse<'a> = &'a (dyn Fn(View<'_>) -> bool + Sync);

fn generators_of(position: View<'_>) -> Vec<u32> {
    let numbers = position.apery_set().skip(1).chain([position.multiplicity()]);
    Semigroup::generated_by(numbers).map(|position| position.generators).unwrap_or_default()
}

/// Adds the name of the member to the reason for a rejection.
fn about(member: View<'_>, error: Error) -> Error {
    let Error::Rejected(reason) = error else { return error };
    let position = name(&generators_of(member));
    Error::Rejected(format!("the finite position {position} is not shown P: {reason}"))
}

/// The position with these generators as a bitset. `None` unless it is finite and small enough to be a
/// member.
pub(super) fn finite(position: &[u32]) -> Option<Finite> {
    let position = Semigroup::generated_by(position.iter().copied()).ok()?;
    let m = Some(u64::from(position.multiplicity())).filter(|&m| m > 1)?;
    let kunz = position.sums.apery_set().skip(1).map(|least| u32::try_from(least / m).ok());
    Finite::from_kunz(&kunz.collect::<Option<Vec<u32>>>()?).ok()
}

/// Reusable buffers for a position's two keys: its key in a [`KeySet`], and its key in a sealed table.
#[derive(Default)]
pub(super) struct KeyBuffers {
    pub in_memory: Vec<u8>,
    kunz: Vec<u32>,
    in_table: Vec<u8>,
}

impl KeyBuffers {
    /// The first batch that holds the position. `tables` must be in the journal's order.
    pub fn batch_of(&mut self, position: View<'_>, tables: &[Arc<Table>]) -> Option<u32> {
        position.write_kunz(&mut self.kunz);
        let class = Class::write_key(&self.kunz, &mut self.in_table);
        tables.iter().find_map(|table| table.batch_of(class, &self.in_table))
    }
}
