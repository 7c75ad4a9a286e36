//! Plays each move of a finite position, and the reply that is given for it.

use super::finite::{Finite, View};
use super::require;
use crate::error::Result;
use crate::format::journal::BY_SYMMETRY;
use crate::stop::Stop;

const MOVES_AT_ONCE: usize = 128;

/// The move `n`, and the reply that a batch gives to it.
pub struct MoveAndReply {
    pub n: u32,
    pub reply: u32,
}

/// Reusable buffers for playing moves and replies.
#[derive(Default)]
pub struct Play {
    /// The bitset of the position after the current move.
    moved: Vec<u64>,
    /// The moves of the current group that have a reply.
    played: Vec<MoveAndReply>,
    /// For each entry of `played` in turn, the bitset of the position after the move and the reply.
    answered: Vec<u64>,
}

/// Some moves, each with a legal reply.
pub struct Answers<'a> {
    pub played: &'a [MoveAndReply],
    words: &'a [u64],
    words_each: usize,
}

impl Answers<'_> {
    /// Where each move and its reply lead.
    pub fn positions(&self) -> impl Iterator<Item = View<'_>> {
        let all = self.words.chunks_exact(self.words_each).take(self.played.len());
        all.map(|words| Finite { words }.trimmed())
    }
}

impl Play {
    /// Requires each move to lose by symmetry or to have a legal reply, and passes the replies to `visit` a
    /// group at a time. The layout of a batch ensures that there are as many `replies` as moves.
    pub fn for_each_group(
        &mut self,
        position: View<'_>,
        replies: &[u32],
        stop: &Stop,
        mut visit: impl FnMut(Answers<'_>) -> Result<()>,
    ) -> Result<()> {
        let (words_each, mut moves) = (position.words.len(), position.moves());
        self.moved.resize(words_each, 0);
        self.answered.resize(MOVES_AT_ONCE * words_each, 0);
        for replies in replies.chunks(MOVES_AT_ONCE) {
            stop.check()?;
            let pairs = replies.iter().zip(&mut moves).map(|(&reply, n)| MoveAndReply { n, reply });
            // All the arms do the same. The first four let the compiler specialize `play` for a known length.
            match words_each {
                1 => self.play(&position.words[..1], pairs),
                2 => self.play(&position.words[..2], pairs),
                3 => self.play(&position.words[..3], pairs),
                4 => self.play(&position.words[..4], pairs),
                _ => self.play(position.words, pairs),
            }?;
            visit(Answers { played: &self.played, words: &self.answered, words_each })?;
        }
        Ok(())
    }

    #[inline(always)]
    fn play(&mut self, words: &[u64], pairs: impl Iterator<Item = MoveAndReply>) -> Result<()> {
        self.played.clear();
        let moved = &mut self.moved[..words.len()];
        for MoveAndReply { n, reply } in pairs {
            Finite { words }.play(n, moved);
            let moved = Finite { words: &*moved };
            if reply == BY_SYMMETRY {
                require!(
                    moved.trimmed().is_n_by_symmetry(),
                    "the move {n} is not lost by symmetry"
                );
                continue;
            }
            require!(reply > 1 && !moved.contains(reply), "the reply {reply} to {n} is illegal");
            moved.play(reply, &mut self.answered[self.played.len() * words.len()..][..words.len()]);
            self.played.push(MoveAndReply { n, reply });
        }
        Ok(())
    }
}
