//! Refuting moves by look-ups alone, which is where most of the time goes.
//!
//! A hint or the filter picks out a likely reply, and the table has the last word. Waiting for the
//! table would be the largest cost, so a run of moves is refuted on trust while their slots are
//! fetched. Every guess is checked, and taken back if wrong, before anything rests on it.

use super::hints::Hints;
use super::kunz::{Kunz, Lane};
use super::node::Node;
use super::table::{Filter, Slots, Table, hash};
use super::turns::Turn;
use super::vector::Vectors;

/// The most guesses that wait for their check.
const LONGEST_RUN: usize = 64;

/// The replies that a path asks the filter about in one turn. About one in fifteen wins.
const REPLIES_PER_TURN: usize = 12;

/// A refutation that is taken on trust.
#[derive(Clone, Copy, Default)]
pub struct Guess {
    /// The move and its partner.
    refuted: [u16; 2],
    /// Of the position that they reach.
    hash: u64,
}

pub type Guesses = [Guess; LONGEST_RUN];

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
    (table, hints, turn, guesses): (&Table, Hints, Turn, &mut Guesses),
    node: Node<V, L, N>,
    (first, is_fresh): (usize, bool),
    work: &mut usize,
) -> End {
    let mut run = Run { node, slots: table.slots(), guesses, count: 0 };
    if is_fresh {
        run.follow_hints(hints);
    }
    let (filter, mut next) = (table.filter(), first);
    let end = loop {
        let Some(x) = run.node.next_open(next) else { break End::Finished };
        let child = (x, *run.node.target(x));
        let likely = if turn.is_shared() {
            likely_reply_by_turns(&run.node, child, filter, turn)
        } else {
            run.node.find_reply(
                child,
                #[inline(always)]
                |target| filter.passes(hash(target.words())),
            )
        };
        let Some((y, target)) = likely else { break End::Unanswered(x) };
        let Some(partner) = run.guess(x, y, target) else { break End::Doubtful(x) };
        run.node.leave_hints((x, y), partner, hints);
        next = x + 1;
    };
    *work += (run.count + 1) * run.node.span_count();
    if let End::Finished = end {
        turn.pass();
    }
    run.check(first, end, turn)
}

/// The reply that `find_reply` would find by the filter, but with no wait for memory.
#[inline(always)]
fn likely_reply_by_turns<V: Vectors, L: Lane, const N: usize>(
    node: &Node<V, L, N>,
    (x, child): (usize, Kunz<L, N>),
    filter: Filter,
    turn: Turn,
) -> Option<(usize, Kunz<L, N>)> {
    let (mut hashes, mut replies) = ([0; REPLIES_PER_TURN], [0; REPLIES_PER_TURN]);
    let (mut span, mut untried) = (node.span_count(), 0);
    loop {
        let mut count = 0;
        while count < REPLIES_PER_TURN && (untried != 0 || span > 0) {
            if untried == 0 {
                span -= 1;
                untried = node.replies_in_span((x, child), span).reverse_bits();
            }
            while untried != 0 && count < REPLIES_PER_TURN {
                let zeros = untried.trailing_zeros() as usize;
                hashes[count] = hash(node.play_in_span(child, (span, zeros)).words());
                replies[count] = (64 * span + 63 - zeros) as u16;
                filter.fetch(hashes[count]);
                (untried, count) = (untried & (untried - 1), count + 1);
            }
        }
        if count == 0 {
            return None;
        }
        turn.pass();
        if let Some(place) = hashes[..count].iter().position(|&hash| filter.passes(hash)) {
            let y = replies[place].into();
            return Some((y, node.play(child, y)));
        }
    }
}

struct Run<'a, V, L, const N: usize> {
    node: Node<'a, V, L, N>,
    slots: Slots<'a>,
    guesses: &'a mut Guesses,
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
        let hash = hash(target.words());
        self.slots.fetch(hash);
        let partner = self.node.answer(x, y, target);
        self.guesses[self.count] = Guess { refuted: [x as u16, partner as u16], hash };
        self.count += 1;
        Some(partner)
    }

    /// Takes back the wrong guesses, and moves `end` back to the least from `first` on.
    #[inline(always)]
    fn check(mut self, first: usize, mut end: End, turn: Turn) -> End {
        // One key in ten lies beyond the line that was fetched. Their next lines come together.
        let mut displaced = 0;
        for place in 0..self.count.min(LONGEST_RUN) {
            let guess = self.guesses[place];
            self.guesses[displaced % LONGEST_RUN] = guess;
            let key = self.node.target(guess.refuted[0].into()).words();
            displaced += usize::from(!self.slots.have_at_home(key, guess.hash));
        }
        let displaced = &self.guesses[..displaced];
        if !displaced.is_empty() {
            displaced.iter().for_each(|guess| self.slots.fetch_beyond_home(guess.hash));
            turn.pass();
        }
        for &Guess { refuted, hash } in displaced {
            if self.slots.contain(self.node.target(refuted[0].into()).words(), hash) {
                continue;
            }
            for n in refuted.map(usize::from) {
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
