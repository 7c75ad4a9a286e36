//! Checks finite P-positions.
//!
//! Every move from a member must lead to a symmetric position other than {2,3}, or have a legal
//! reply that leads to an earlier member. Then, by induction, every member is P.

use super::finite::Finite;
use super::keys::KeySet;
use super::semigroup::Semigroup;
use super::{name, require};
use crate::error::{Error, Result};
use crate::format::journal::{BY_SYMMETRY, Batch};
use crate::spill::Room;
use crate::stop::Stop;
use rayon::prelude::*;

/// Members are checked in parallel, in groups with about this many moves.
const GROUP_MOVES: usize = 1 << 18;

/// Holds the members accepted so far.
#[derive(Default)]
pub struct JournalChecker {
    accepted: KeySet,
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
        JournalChecker { accepted: KeySet::new(room) }
    }

    /// Checks the next batch on the current rayon pool, and accepts all of its members or none.
    pub fn check(&mut self, batch: &Batch, stop: &Stop) -> Result<()> {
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
                self.check_group(&std::mem::take(&mut group), &new, stop)?;
            }
            Ok(())
        })?;
        self.check_group(&group, &new, stop)?;
        self.accepted.insert_all(&new)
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

    pub(super) fn contains(&self, position: &[u32]) -> bool {
        key_of(position).is_some_and(|key| self.accepted.find(&key).is_some())
    }

    fn check_group(&self, group: &[Candidate], new: &KeySet, stop: &Stop) -> Result<()> {
        let check = |scratch: &mut Scratch, member: &Candidate| {
            stop.check()?;
            member.position.check_closed()?;
            scratch.for_each_answer(&member.position, &member.replies, stop, |key| {
                Ok(self.accepted.find(key).is_some()
                    || new.find(key).is_some_and(|start| start < member.earlier))
            })
        };
        let verdicts = group.par_iter().map_init(Scratch::default, |scratch, member| {
            check(scratch, member).map_err(|error| about(&member.position, error))
        });
        verdicts.find_first(Result::is_err).unwrap_or(Ok(()))
    }
}

fn about(member: &Finite, error: Error) -> Error {
    let Error::Rejected(reason) = error else { return error };
    let numbers = member.apery_set().skip(1).chain([member.multiplicity()]);
    let generators = Semigroup::generated_by(numbers).map(|position| position.generators);
    let generators = generators.unwrap_or_default();
    Error::Rejected(format!("the finite position {} is not shown P: {reason}", name(&generators)))
}

/// `None` unless the position is finite and small enough to be a member.
fn key_of(position: &[u32]) -> Option<Vec<u8>> {
    let position = Semigroup::generated_by(position.iter().copied()).ok()?;
    let m = u64::from(position.multiplicity());
    let kunz = position.sums.apery_set().skip(1).map(|least| u32::try_from(least / m).ok());
    let mut key = vec![];
    Finite::from_kunz(&kunz.collect::<Option<Vec<u32>>>()?).ok()?.write_key(&mut key);
    Some(key)
}

#[derive(Default)]
struct Scratch {
    moved: Finite,
    answered: Finite,
    key: Vec<u8>,
}

impl Scratch {
    /// Plays each move and its reply, and requires `is_member` of the key of what they lead to.
    /// There are as many `replies` as moves, by the layout of a batch.
    fn for_each_answer(
        &mut self,
        position: &Finite,
        replies: &[u32],
        stop: &Stop,
        mut is_member: impl FnMut(&[u8]) -> Result<bool>,
    ) -> Result<()> {
        let Scratch { moved, answered, key } = self;
        for (count, (n, &reply)) in position.moves().zip(replies).enumerate() {
            if count % 1024 == 1023 {
                stop.check()?;
            }
            moved.set_to_after(position, n);
            if reply == BY_SYMMETRY {
                require!(moved.is_n_by_symmetry(), "the move {n} is not lost by symmetry");
                continue;
            }
            require!(reply > 1 && !moved.contains(reply), "the reply {reply} to {n} is illegal");
            answered.set_to_after(moved, reply);
            answered.write_key(key);
            require!(is_member(key)?, "the reply {reply} to {n} leads to no earlier member");
        }
        Ok(())
    }
}

/// The members that some positions rest on, found by reading a journal backwards.
/// This serves to write small proofs, and has no say in what is accepted.
pub struct Needs {
    wanted: KeySet,
    scratch: Scratch,
}

impl Needs {
    pub fn new(room: Room) -> Self {
        Needs { wanted: KeySet::new(room), scratch: Scratch::default() }
    }

    pub fn want(&mut self, position: &[u32]) -> Result<()> {
        key_of(position).iter().try_for_each(|key| self.wanted.insert(key))
    }

    /// For each member of `batch`, whether it is wanted. What its replies lead to is wanted too.
    pub fn take(&mut self, batch: &Batch, stop: &Stop) -> Result<Vec<bool>> {
        let mut members = vec![];
        batch.for_each(|member| {
            members.push((Finite::from_kunz(member.kunz)?, member.replies.to_vec()));
            Ok(())
        })?;
        let mut is_wanted = vec![false; members.len()];
        for ((position, replies), is_wanted) in members.iter().zip(&mut is_wanted).rev() {
            stop.check()?;
            position.write_key(&mut self.scratch.key);
            *is_wanted = self.wanted.find(&self.scratch.key).is_some();
            if *is_wanted {
                self.scratch.for_each_answer(position, replies, stop, |key| {
                    self.wanted.insert(key).map(|()| true)
                })?;
            }
        }
        Ok(is_wanted)
    }
}
