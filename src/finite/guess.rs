//! Refuting moves by look-ups alone, which is where most of the time goes.
//!
//! A hint or the filter picks out a likely reply, and the table has the last word. Waiting for the
//! table would be the largest cost, so a run of moves is refuted on trust while their slots are
//! fetched. Every guess is checked, and taken back if wrong, before anything rests on it.

use super::hints::Hints;
use super::kunz::Lane;
use super::node::Node;
use super::table::{Table, hash};
use super::vector::Vectors;

/// The most guesses that wait for their check.
const LONGEST_RUN: usize = 32;

/// Where a run ends. The open moves that it passed are refuted for certain.
pub enum End {
    /// Past the last open move.
    Finished,
    /// At a move that no position in the table answers.
    Unanswered(usize),
    /// At a move that needs a closer look.
    Doubtful(usize),
}

/// Refutes the open moves of `node` from `first` on, and adds the spans that it scanned to `work`.
#[inline(always)]
pub fn refute_run<V: Vectors, L: Lane, const N: usize>(
    (table, mut hints): (&Table, Hints),
    mut node: Node<V, L, N>,
    mut first: usize,
    work: &mut usize,
) -> End {
    // Each move, and its reply if the guess refuted that too.
    let (mut guesses, mut count) = ([[0u16; 2]; LONGEST_RUN], 0);
    let (filter, slots) = (table.filter(), table.slots());
    let mut end = loop {
        let Some(x) = node.next_open(first) else { break End::Finished };
        if count == LONGEST_RUN {
            break End::Doubtful(x);
        }
        let child = *node.target(x);
        let child_hash = hash(child.words());
        let likely = match hints.get(child_hash) {
            Some(y) if node.is_legal(&child, y) => Some((y, node.play(child, y))),
            _ => node.find_reply(
                (x, child),
                #[inline(always)]
                |target| filter.passes(hash(target.words())),
            ),
        };
        let Some((y, target)) = likely else { break End::Unanswered(x) };
        // A lower move is open only if it was left to another thread. It may win on its own.
        if (y < x) & node.is_open(y) {
            break End::Doubtful(x);
        }
        slots.fetch(hash(target.words()));
        hints.put(child_hash, y);
        let partner = if node.answer(x, y, target) { y } else { x };
        guesses[count] = [x as u16, partner as u16];
        (first, count) = (x + 1, count + 1);
    };
    *work += (count + 1) * node.span_count();
    for &[x, partner] in guesses[..count].iter().rev() {
        if !slots.contain(node.target(x.into()).words()) {
            node.reopen(x.into());
            node.reopen(partner.into());
            end = End::Doubtful(x.into());
        }
    }
    end
}
