//! Checks finite P-positions.
//!
//! Every move from a member must lead to a symmetric position other than {2,3}, or have a legal
//! reply that leads to an earlier member. Then, by induction, every member is P.

use super::finite::Finite;
use super::keys::{KeySet, hash};
use super::semigroup::Semigroup;
use super::{name, require};
use crate::error::{Error, Result};
use crate::format::journal::{BY_SYMMETRY, Batch};
use crate::spill::Room;
use crate::stop::Stop;
use crate::table::{Class, Table};
use parking_lot::Mutex;
use rayon::prelude::*;
use std::collections::BTreeSet;
use std::sync::Arc;

/// Members are checked in parallel, in groups with about this many moves.
const GROUP_MOVES: usize = 1 << 18;

const MOVES_AT_ONCE: usize = 128;

/// Holds the members accepted so far.
#[derive(Default)]
pub struct JournalChecker {
    accepted: KeySet,
    /// The members of these tables count too, if their batch is before the limit.
    sealed: (Vec<Arc<Table>>, u32),
}

/// A member of the batch under check.
struct Candidate {
    position: Finite,
    replies: Vec<u32>,
    /// The keys of the batch's earlier members start before this.
    earlier: usize,
}

impl JournalChecker {
    pub fn new(room: Room) -> Self {
        JournalChecker { accepted: KeySet::new(room), ..JournalChecker::default() }
    }

    /// Takes the batches before `limit` as accepted, as far as the tables hold them.
    pub fn rely_on(&mut self, tables: Vec<Arc<Table>>, limit: u32) {
        self.sealed = (tables, limit);
    }

    pub fn bytes_in_memory(&self) -> u64 {
        self.accepted.bytes()
    }

    /// Checks the next batch on the current rayon pool, and accepts all of its members or none.
    pub fn check(&mut self, batch: &Batch, stop: &Stop) -> Result<()> {
        let members = self.play_out(batch, &|_| false, stop)?;
        self.accepted.insert_all(&members)
    }

    /// The positions that the batch's replies need and that are no members, largest genus first.
    /// `None` if the batch has no new member. It accepts nothing.
    pub fn lacking(&mut self, batch: &Batch, stop: &Stop) -> Result<Option<Vec<Vec<u32>>>> {
        let (mut is_new, mut keys) = (false, Keys::default());
        batch.for_each_position(|kunz| {
            is_new = is_new || !self.has(&Finite::from_kunz(kunz)?, &mut keys);
            Ok(())
        })?;
        if !is_new {
            return Ok(None);
        }
        let lacking = Mutex::new(BTreeSet::new());
        let note = |position: &Finite| {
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
            position.write_key(&mut key);
            group.push(Candidate {
                position,
                replies: member.replies.to_vec(),
                earlier: new.end(),
            });
            new.insert(&key)?;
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
        batch.for_each_position(|kunz| {
            Finite::from_kunz(kunz)?.write_key(&mut key);
            new.insert(&key)
        })?;
        self.accepted.insert_all(&new)
    }

    /// Whether the position with these generators is a member.
    pub fn contains(&self, position: &[u32]) -> bool {
        finite(position).is_some_and(|position| self.has(&position, &mut Keys::default()))
    }

    fn has(&self, position: &Finite, keys: &mut Keys) -> bool {
        position.write_key(&mut keys.own);
        self.accepted.find(&keys.own).is_some() || self.is_sealed(position, keys)
    }

    fn is_sealed(&self, position: &Finite, keys: &mut Keys) -> bool {
        let (tables, limit) = &self.sealed;
        !tables.is_empty() && keys.batch_of(position, tables).is_some_and(|batch| batch < *limit)
    }

    fn check_group(
        &mut self,
        group: &[Candidate],
        new: &KeySet,
        is_excused: Excuse<'_>,
        stop: &Stop,
    ) -> Result<()> {
        // A sealed member that is needed once is mostly needed again, and memory is quicker.
        let unsealed = Mutex::new(KeySet::default());
        let check = |(play, keys, key, hashes): &mut (Play, Keys, Vec<u8>, Vec<u64>),
                     member: &Candidate| {
            stop.check()?;
            member.position.check_closed()?;
            let prepare = |positions: &[Finite]| {
                hashes.clear();
                for position in positions {
                    position.write_key(key);
                    hashes.push(hash(key));
                }
                self.accepted.prepare_to_find(hashes);
            };
            play.for_each_answer(&member.position, &member.replies, stop, prepare, |answered| {
                answered.write_key(&mut keys.own);
                if self.accepted.find(&keys.own).is_some()
                    || new.find(&keys.own).is_some_and(|start| start < member.earlier)
                {
                    return Ok(true);
                }
                if self.is_sealed(answered, keys) {
                    return unsealed.lock().insert(&keys.own).map(|()| true);
                }
                Ok(is_excused(answered))
            })
        };
        let verdicts = group.par_iter().map_init(Default::default, |scratch, member| {
            check(scratch, member).map_err(|error| about(&member.position, error))
        });
        verdicts.find_first(Result::is_err).unwrap_or(Ok(()))?;
        self.accepted.insert_all(&unsealed.into_inner())
    }
}

type Excuse<'a> = &'a (dyn Fn(&Finite) -> bool + Sync);

fn generators_of(position: &Finite) -> Vec<u32> {
    let numbers = position.apery_set().skip(1).chain([position.multiplicity()]);
    Semigroup::generated_by(numbers).map(|position| position.generators).unwrap_or_default()
}

fn about(member: &Finite, error: Error) -> Error {
    let Error::Rejected(reason) = error else { return error };
    let position = name(&generators_of(member));
    Error::Rejected(format!("the finite position {position} is not shown P: {reason}"))
}

/// `None` unless the position is finite and small enough to be a member.
pub(super) fn finite(position: &[u32]) -> Option<Finite> {
    let position = Semigroup::generated_by(position.iter().copied()).ok()?;
    let m = Some(u64::from(position.multiplicity())).filter(|&m| m > 1)?;
    let kunz = position.sums.apery_set().skip(1).map(|least| u32::try_from(least / m).ok());
    Finite::from_kunz(&kunz.collect::<Option<Vec<u32>>>()?).ok()
}

/// Room for a position's two keys: that in memory, and that in a table.
#[derive(Default)]
pub(super) struct Keys {
    pub own: Vec<u8>,
    kunz: Vec<u32>,
    sealed: Vec<u8>,
}

impl Keys {
    /// The first batch that holds the position, by tables that are in the journal's order.
    pub fn batch_of(&mut self, position: &Finite, tables: &[Arc<Table>]) -> Option<u32> {
        position.write_kunz(&mut self.kunz);
        let class = Class::write_key(&self.kunz, &mut self.sealed);
        tables.iter().find_map(|table| table.batch_of(class, &self.sealed))
    }
}

#[derive(Default)]
pub(super) struct Play {
    moved: Finite,
    /// Some moves with their replies, and where those lead.
    played: Vec<(u32, u32)>,
    answered: Vec<Finite>,
}

impl Play {
    /// Plays each move and its reply, and requires `is_member` of what they lead to. `prepare` sees
    /// some of those first. There are as many `replies` as moves, by the layout of a batch.
    pub fn for_each_answer(
        &mut self,
        position: &Finite,
        replies: &[u32],
        stop: &Stop,
        mut prepare: impl FnMut(&[Finite]),
        mut is_member: impl FnMut(&Finite) -> Result<bool>,
    ) -> Result<()> {
        let (Play { moved, played, answered }, mut moves) = (self, position.moves());
        answered.resize_with(MOVES_AT_ONCE, Finite::default);
        for replies in replies.chunks(MOVES_AT_ONCE) {
            stop.check()?;
            played.clear();
            for (&reply, n) in replies.iter().zip(&mut moves) {
                moved.set_to_after(position, n);
                if reply == BY_SYMMETRY {
                    require!(moved.is_n_by_symmetry(), "the move {n} is not lost by symmetry");
                    continue;
                }
                require!(
                    reply > 1 && !moved.contains(reply),
                    "the reply {reply} to {n} is illegal"
                );
                answered[played.len()].set_to_after(moved, reply);
                played.push((n, reply));
            }
            prepare(&answered[..played.len()]);
            for ((n, reply), answered) in played.iter().zip(&*answered) {
                require!(
                    is_member(answered)?,
                    "the reply {reply} to {n} leads to no earlier member"
                );
            }
        }
        Ok(())
    }
}
