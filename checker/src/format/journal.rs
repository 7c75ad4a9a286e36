//! The journal: finite P-positions, each with a winning reply to every move.
//!
//! Every reply leads to a member that comes earlier in the journal, so any prefix of the journal
//! is a proof of all its members. A position may appear more than once.

use super::{compress, decompress, malformed, varint};
use crate::error::Result;

/// The most bytes that a batch may hold before compression.
pub const MAX_BATCH_BYTES: usize = 16 << 20;

/// Written in place of a reply when the move leads to a symmetric position other than {2,3}. That position is
/// N by theorem, so no reply need be named.
pub const BY_SYMMETRY: u32 = 0;

/// One finite P-position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Member<'a> {
    /// The Kunz coordinates: the counts of gaps congruent to 1, 2, …, m − 1 modulo the multiplicity m.
    pub kunz: &'a [u32],
    /// For each gap above 1, ascending: a winning reply, or [`BY_SYMMETRY`].
    pub replies: &'a [u32],
}

/// Builds a batch. Each member is written as varints: its multiplicity, its Kunz coordinates and its replies.
#[derive(Debug, Default)]
pub struct BatchWriter {
    members: u32,
    bytes: Vec<u8>,
}

impl BatchWriter {
    pub fn push(&mut self, member: Member<'_>) {
        self.members += 1;
        varint::write(&mut self.bytes, member.kunz.len() as u32 + 1);
        varint::write_all(&mut self.bytes, member.kunz);
        varint::write_all(&mut self.bytes, member.replies);
    }

    /// The uncompressed size so far, which the caller must keep within [`MAX_BATCH_BYTES`].
    pub fn bytes(&self) -> usize {
        self.bytes.len()
    }

    pub fn finish(self) -> Batch {
        Batch { members: self.members, packed: compress(&self.bytes) }
    }
}

/// Consecutive members of the journal, as one zstd frame.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Batch {
    pub members: u32,
    pub packed: Vec<u8>,
}

impl Batch {
    /// Calls `visit` on each member in turn. Only the layout is checked here, not the mathematics.
    pub fn for_each(&self, mut visit: impl FnMut(Member<'_>) -> Result<()>) -> Result<()> {
        let mut replies = vec![];
        self.walk(|kunz, moves, rest| {
            read_into(&mut replies, moves, rest)?;
            visit(Member { kunz, replies: &replies })
        })
    }

    /// Calls `visit` on each member's Kunz coordinates. Skipping the replies saves most of the time.
    pub fn for_each_position(&self, mut visit: impl FnMut(&[u32]) -> Result<()>) -> Result<()> {
        self.walk(|kunz, moves, rest| varint::skip(rest, moves).and_then(|()| visit(kunz)))
    }

    /// Calls `visit` with each member's Kunz coordinates, its count of moves, and the unread bytes. `visit`
    /// must take one reply for each move off the front of those bytes.
    fn walk(&self, mut visit: impl FnMut(&[u32], u64, &mut &[u8]) -> Result<()>) -> Result<()> {
        let bytes = decompress(&self.packed, MAX_BATCH_BYTES as u64)?;
        let mut rest = &bytes[..];
        let mut kunz = vec![];
        for _ in 0..self.members {
            let multiplicity = varint::read(&mut rest)?;
            read_into(&mut kunz, u64::from(multiplicity).saturating_sub(1), &mut rest)?;
            if kunz.is_empty() || kunz.contains(&0) {
                return Err(malformed("a member's multiplicity is wrong"));
            }
            let genus: u64 = kunz.iter().copied().map(u64::from).sum();
            visit(&kunz, genus - 1, &mut rest)?;
        }
        if rest.is_empty() { Ok(()) } else { Err(malformed("data follows the last member")) }
    }
}

/// Takes `count` varints off the front of `bytes`, and puts them in place of the contents of `numbers`.
fn read_into(numbers: &mut Vec<u32>, count: u64, bytes: &mut &[u8]) -> Result<()> {
    numbers.clear();
    let single_bytes = usize::try_from(count).ok().and_then(|count| bytes.split_at_checked(count));
    if let Some((small, rest)) = single_bytes.filter(|(small, _)| small.is_ascii()) {
        numbers.extend(small.iter().copied().map(u32::from));
        *bytes = rest;
        return Ok(());
    }
    for _ in 0..count {
        numbers.push(varint::read(bytes)?);
    }
    Ok(())
}
