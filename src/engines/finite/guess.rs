//! Refuting moves by look-ups alone, which is where most of the time goes.
//!
//! A hint or the Bloom filter picks out a likely reply, and only the table can confirm it. Waiting for the
//! table would be the largest cost, so a *run* of moves is refuted on trust while their slots are fetched.
//! Every guess is checked, and taken back if wrong, before anything rests on it.

use super::hints::Hints;
use super::kunz::{Kunz, Lane};
use super::node::Node;
use super::table::{BloomFilter, KeyTable, Slots, hash};
use super::turns::Turn;
use super::vector::Vectors;

/// The most guesses that wait for their check.
const LONGEST_RUN: usize = 64;

/// How many replies a path asks the filter about in one turn. About one reply in fifteen wins.
const REPLIES_PER_TURN: usize = 12;

/// A refutation that is taken on trust.
#[derive(Clone, Copy, Default)]
pub struct Guess {
    /// The refuted move, and its partner as [`Node::answer`] returns it.
    refuted: [u16; 2],
    /// The hash of the position after the move and its reply, which is guessed to be P.
    hash: u64,
}

pub type Guesses = [Guess; LONGEST_RUN];

/// Where a run ends. The open moves that it passed are refuted for certain.
#[derive(Clone, Copy)]
pub enum RunEnd {
    /// The run went past the last open move.
    Finished,
    /// The run stopped at this move, for which no reply passes the filter.
    Unanswered(usize),
    /// The run stopped at this move, whose guess was wrong or could not be made. A reply to it may still be
    /// in the table.
    Doubtful(usize),
}

/// Refutes the open moves of `node` from `first` on, until one cannot be refuted by look-ups. Adds the
/// count of spans that it scanned to `work`. `is_fresh` says that this is the node's first run, which is
/// the only one that follows hints.
#[inline(always)]
pub fn refute_run<V: Vectors, L: Lane, const N: usize>(
    (table, hints, turn, guesses): (&KeyTable, Hints, Turn, &mut Guesses),
    node: Node<V, L, N>,
    (first, is_fresh): (usize, bool),
    work: &mut usize,
) -> RunEnd {
    let mut run = GuessRun { node, slots: table.slots(), guesses, count: 0 };
    if is_fresh {
        run.follow_hints(hints);
    }
    let (filter, mut next) = (table.filter(), first);
    let end = loop {
        let Some(x) = run.node.next_open(next) else { break RunEnd::Finished };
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
        let Some((y, target)) = likely else { break RunEnd::Unanswered(x) };
        let Some(partner) = run.guess(x, y, target) else { break RunEnd::Doubtful(x) };
        run.node.leave_hints((x, y), partner, hints);
        next = x + 1;
    };
    *work += (run.count + 1) * run.node.span_count();
    if let RunEnd::Finished = end {
        turn.pass();
    }
    run.check(first, end, turn)
}

/// Finds the reply that [`Node::find_reply`] would find by the filter, and the position that it reaches. It
/// fetches the filter's words for several replies, and lets other paths run while they arrive.
#[inline(always)]
fn likely_reply_by_turns<V: Vectors, L: Lane, const N: usize>(
    node: &Node<V, L, N>,
    (x, child): (usize, Kunz<L, N>),
    filter: BloomFilter,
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

/// A run in progress. The first `count` of `guesses` have been made, and wait for their check.
struct GuessRun<'a, V, L, const N: usize> {
    node: Node<'a, V, L, N>,
    slots: Slots<'a>,
    guesses: &'a mut Guesses,
    count: usize,
}

impl<V: Vectors, L: Lane, const N: usize> GuessRun<'_, V, L, N> {
    /// Guesses the hinted reply to every open move that has one. Doing so in a pass of its own spares an
    /// unpredictable branch on each move.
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

    /// Takes it on trust that `y` answers `x` by reaching `target`, and returns the partner (see
    /// [`Node::answer`]). Returns `None` and guesses nothing if the run is full, or if `y` alone reaches
    /// `target` and so may be a winning move.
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

    /// Checks the guesses against the table, and reopens the moves of the wrong ones. Returns `end`, or
    /// `Doubtful` at the least reopened move from `first` on if that comes before `end`.
    #[inline(always)]
    fn check(mut self, first: usize, mut end: RunEnd, turn: Turn) -> RunEnd {
        // One key in ten lies beyond the cache line that was fetched. Gather those guesses first, so that
        // their next lines can be fetched together.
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
                    RunEnd::Finished => true,
                    RunEnd::Unanswered(last) | RunEnd::Doubtful(last) => n < last,
                };
                if n >= first && is_passed {
                    end = RunEnd::Doubtful(n);
                }
            }
        }
        end
    }
}
