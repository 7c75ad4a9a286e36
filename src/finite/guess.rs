//! Refuting moves by look-ups alone, which is where most of the time goes.
//!
//! A hint or the filter picks out a likely reply, and the table has the last word. Waiting for the
//! table would be the largest cost, so a run of moves is refuted on trust while their slots are
//! fetched. Every guess is checked, and taken back if wrong, before anything rests on it.

use super::hints::Hints;
use super::kunz::{Kunz, Lane};
use super::node::Node;
use super::table::{Slots, Table, hash};
use super::vector::Vectors;

/// The most guesses that wait for their check.
const LONGEST_RUN: usize = 64;

/// Where a run ends. The open moves that it passed are refuted for certain.
#[derive(Clone, Copy)]
pub enum End {
    /// Past the last open move.
    Finished,
    /// At a move that no position in the table answers.
    Unanswered(usize),
    /// At a move that needs a closer look.
    Doubtful(usize),
}

/// Refutes the open moves of `node` from `first` on, and adds the spans that it scanned to `work`.
/// Hints are followed in a node's first run, which is the one that `is_fresh`.
#[inline(always)]
pub fn refute_run<V: Vectors, L: Lane, const N: usize>(
    (table, hints): (&Table, Hints),
    node: Node<V, L, N>,
    (first, is_fresh): (usize, bool),
    work: &mut usize,
) -> End {
    let guesses = &mut [[0; 2]; LONGEST_RUN];
    let mut run = Run { node, slots: table.slots(), guesses, count: 0 };
    if is_fresh {
        run.follow_hints(hints);
    }
    let (filter, mut next) = (table.filter(), first);
    let end = loop {
        let Some(x) = run.node.next_open(next) else { break End::Finished };
        let likely = run.node.find_reply(
            (x, *run.node.target(x)),
            #[inline(always)]
            |target| filter.passes(hash(target.words())),
        );
        let Some((y, target)) = likely else { break End::Unanswered(x) };
        let Some(partner) = run.guess(x, y, target) else { break End::Doubtful(x) };
        run.node.leave_hints((x, y), partner, hints);
        next = x + 1;
    };
    *work += (run.count + 1) * run.node.span_count();
    run.check(first, end)
}

struct Run<'a, V, L, const N: usize> {
    node: Node<'a, V, L, N>,
    slots: Slots<'a>,
    /// Each move and its partner.
    guesses: &'a mut [[u16; 2]; LONGEST_RUN],
    count: usize,
}

impl<V: Vectors, L: Lane, const N: usize> Run<'_, V, L, N> {
    /// Taking the hinted moves together spares a branch on each that could not be foreseen.
    #[inline(always)]
    fn follow_hints(&mut self, hints: Hints) {
        for index in 0..self.node.span_count() {
            let mut hinted = self.node.read_hints(index, hints);
            while hinted != 0 {
                let x = 64 * index + hinted.trailing_zeros() as usize;
                let (child, y) = (*self.node.target(x), self.node.hint(x));
                if self.node.is_legal(&child, y) {
                    self.guess(x, y, self.node.play(child, y));
                }
                hinted &= (hinted - 1) & self.node.open_in_span(index);
            }
        }
    }

    /// Takes it on trust that `y` answers `x`, unless the run is full or `y` may win on its own.
    /// Returns the partner.
    #[inline(always)]
    fn guess(&mut self, x: usize, y: usize, target: Kunz<L, N>) -> Option<usize> {
        if self.count >= LONGEST_RUN || self.node.leads_to(y, &target) {
            return None;
        }
        self.slots.fetch(hash(target.words()));
        let partner = self.node.answer(x, y, target);
        self.guesses[self.count] = [x as u16, partner as u16];
        self.count += 1;
        Some(partner)
    }

    /// Takes back the wrong guesses, and moves `end` back to the least from `first` on.
    #[inline(always)]
    fn check(mut self, first: usize, mut end: End) -> End {
        for &[x, partner] in &self.guesses[..self.count] {
            if self.slots.contain(self.node.target(x.into()).words()) {
                continue;
            }
            for n in [x, partner].map(usize::from) {
                self.node.reopen(n);
                let is_passed = match end {
                    End::Finished => true,
                    End::Unanswered(last) | End::Doubtful(last) => n < last,
                };
                if n >= first && is_passed {
                    end = End::Doubtful(n);
                }
            }
        }
        end
    }
}
