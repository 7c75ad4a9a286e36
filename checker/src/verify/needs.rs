//! The members that some positions rest on, found by reading a journal backwards. This serves to
//! write small proofs and journals, and has no say in what is accepted.

use super::finite::{Finite, View};
use super::journal::{KeyBuffers, finite};
use super::keys::KeySet;
use super::play::{MoveAndReply, Play};
use super::require;
use crate::error::Result;
use crate::format::journal::Batch;
use crate::spill::Room;
use crate::stop::Stop;
use crate::table::Table;
use std::collections::BTreeSet;
use std::sync::Arc;

/// The members that are wanted so far, and the batches that must still be read for them.
pub struct Needs {
    tables: Vec<Arc<Table>>,
    wanted: KeySet,
    /// The batches that hold wanted members and have not been read.
    batches: BTreeSet<u32>,
    keys: KeyBuffers,
}

impl Needs {
    /// The tables must cover the whole journal.
    pub fn new(room: Room, tables: Vec<Arc<Table>>) -> Self {
        Needs {
            tables,
            wanted: KeySet::new(room),
            batches: BTreeSet::new(),
            keys: KeyBuffers::default(),
        }
    }

    /// Marks a position as wanted. Returns false if it is not a member of the journal.
    pub fn want(&mut self, position: &[u32]) -> Result<bool> {
        finite(position).map_or(Ok(false), |position| self.want_member(position.view()))
    }

    fn want_member(&mut self, position: View<'_>) -> Result<bool> {
        if self.wanted.find(position.key(&mut self.keys.in_memory)).is_some() {
            return Ok(true);
        }
        let Some(batch) = self.keys.batch_of(position, &self.tables) else { return Ok(false) };
        self.batches.insert(batch);
        self.wanted.insert(position.key(&mut self.keys.in_memory)).map(|()| true)
    }

    /// The batch to [`Needs::take`] next.
    pub fn last_batch(&self) -> Option<u32> {
        self.batches.last().copied()
    }

    /// Reads the batch that [`Needs::last_batch`] names, and returns for each of its members whether it is
    /// needed. The positions that a needed member's replies lead to become wanted too.
    pub fn take(&mut self, batch: &Batch, stop: &Stop) -> Result<Vec<bool>> {
        let (index, mut play, mut members) = (self.last_batch(), Play::default(), vec![]);
        batch.for_each(|member| {
            members.push((Finite::from_kunz(member.kunz)?, member.replies.to_vec()));
            Ok(())
        })?;
        let mut is_needed = vec![false; members.len()];
        for ((position, replies), is_needed) in members.iter().zip(&mut is_needed).rev() {
            let position = position.view();
            *is_needed = self.wanted.find(position.key(&mut self.keys.in_memory)).is_some()
                && self.keys.batch_of(position, &self.tables) == index;
            if *is_needed {
                stop.check()?;
                play.for_each_group(position, replies, stop, |answers| {
                    for (answered, MoveAndReply { n, reply }) in
                        answers.positions().zip(answers.played)
                    {
                        require!(
                            self.want_member(answered)?,
                            "the reply {reply} to {n} leads to no member"
                        );
                    }
                    Ok(())
                })?;
            }
        }
        self.batches.retain(|&other| Some(other) < index);
        Ok(is_needed)
    }
}
