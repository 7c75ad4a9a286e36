//! The depth-first search of one thread.
//!
//! A position is N if a move leads to a known P-position, or if it is symmetric. Otherwise its open
//! moves are tried in ascending order, and it is P if all of them are refuted.

use super::Verdict;
use super::kunz::{Coordinates, Kunz, Lane, in_smallest_vector};
use super::node::{Buffers, Node, bits};
use super::table::hash;
use super::team::{Interrupt, Mark, Team};
use super::vector::Vectors;
use crate::error::Error;
use crate::format::journal::Member;
use std::sync::atomic::Ordering::Relaxed;

/// Ascending moves keep a path to some dozens of positions. This only guards the stack.
const MAX_DEPTH: usize = 1000;

/// The work between two looks at the clock and at the other threads, in spans of 64 numbers.
const POLL_SPANS: usize = 512;

/// What a visit to a position finds.
#[derive(Clone, Copy)]
enum Finding {
    P,
    WonBy(usize),
    Symmetric,
    /// Another thread is at work on it.
    Busy,
}

/// What a visit may leave undone.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Duty {
    /// It may leave the position to another thread.
    Try,
    Decide,
    /// It must name a winning move, even in a symmetric position.
    NameMove,
}

type Found = Result<Finding, Interrupt>;

/// The memory of one thread, kept from one search to the next.
#[derive(Default)]
pub struct Scratch {
    spare: Vec<Buffers>,
    numbers: Vec<u32>,
    /// The bytes in `spare`.
    pub bytes: usize,
}

pub struct Search<'a, V> {
    team: &'a Team<'a>,
    vectors: V,
    scratch: &'a mut Scratch,
    /// The bytes that the path may still take.
    room: usize,
    /// For each position being expanded, its mark if it has one.
    path: Vec<Option<Mark>>,
    spans_since_poll: usize,
    polls_left: u64,
}

impl<'a, V: Vectors> Search<'a, V> {
    /// The path may take `memory` bytes, and the search is `Outgrown` after `polls` looks around.
    pub fn run(
        team: &'a Team<'a>,
        vectors: V,
        scratch: &'a mut Scratch,
        (memory, polls): (usize, u64),
        root: &Coordinates,
    ) -> Result<Verdict, Interrupt> {
        if scratch.bytes > memory / 2 {
            *scratch = Scratch::default();
        }
        let (room, path) = (memory - scratch.bytes, vec![]);
        let mut search =
            Search { team, vectors, scratch, room, path, spans_since_poll: 0, polls_left: polls };
        let verdict = loop {
            match search.visit_afresh(root, Duty::NameMove) {
                Ok(Finding::P) => break Ok(Verdict::P),
                Ok(Finding::WonBy(x)) => break Ok(Verdict::N(x as u32)),
                Ok(Finding::Symmetric | Finding::Busy) => {
                    unreachable!("the root's duty forbids it")
                }
                Err(Interrupt::Overtaken(_)) => {}
                Err(interrupt) => break Err(interrupt),
            }
        };
        search.scratch.bytes = memory - search.room;
        verdict
    }

    /// Visits the root, or a position with a new multiplicity. Neither inherits refutations.
    #[inline(never)]
    fn visit_afresh(&mut self, position: &Coordinates, duty: Duty) -> Found {
        in_smallest_vector!(position, |kunz| self.visit_vector(position, kunz, duty))
    }

    #[inline(never)]
    fn visit_vector<L: Lane, const N: usize>(
        &mut self,
        position: &Coordinates,
        kunz: Kunz<L, N>,
        duty: Duty,
    ) -> Found {
        if self.team.known.contains(&kunz) {
            return Ok(Finding::P);
        }
        self.with_buffers(
            #[inline(always)]
            |search, buffers| {
                let (modulus, bound) = (position.multiplicity, position.frobenius());
                let mut node =
                    Node::new(search.vectors, buffers, modulus, bound, &mut search.room)?;
                node.set(kunz);
                search.visit(&mut node, None, duty)
            },
        )
    }

    #[inline(always)]
    fn visit<L: Lane, const N: usize>(
        &mut self,
        node: &mut Node<V, L, N>,
        parent: Option<&Node<V, L, N>>,
        duty: Duty,
    ) -> Found {
        // A move below the modulus changes the key's modulus too. Such moves are tried first anyway.
        let mut same_modulus = !1 << (node.modulus - 1);
        for span in 0..node.span_count() {
            for x in bits(node.open(span) & same_modulus, 64 * span) {
                if self.team.known.contains(&node.after(x)) {
                    return Ok(Finding::WonBy(x));
                }
            }
            same_modulus = !0;
        }
        if duty != Duty::NameMove && node.is_ender() {
            return Ok(Finding::Symmetric);
        }
        self.expand(node, parent, duty)
    }

    /// Searches a position that no look-up decides, with its mark set.
    #[inline(never)]
    fn expand<L: Lane, const N: usize>(
        &mut self,
        node: &mut Node<V, L, N>,
        parent: Option<&Node<V, L, N>>,
        duty: Duty,
    ) -> Found {
        if self.team.known.contains(&node.kunz) {
            return Ok(Finding::P);
        }
        if self.path.len() == MAX_DEPTH {
            let limit = format!("the finite search follows at most {MAX_DEPTH} moves in a row");
            return Err(Error::TooLarge(limit).into());
        }
        let (marks, mark) = (&self.team.marks, Mark::new(hash(node.kunz.words())));
        let is_first = marks.set(mark);
        let is_marked = is_first || marks.is_set(mark);
        if is_marked && !is_first && duty == Duty::Try {
            return Ok(Finding::Busy);
        }
        self.path.push(is_marked.then_some(mark));
        let found = self.with_buffers(
            #[inline(always)]
            |search, buffers| {
                node.inherit(parent, &mut search.room)?;
                let mut child = Node::new(
                    search.vectors,
                    buffers,
                    node.modulus,
                    node.frobenius,
                    &mut search.room,
                )?;
                search.try_moves(node, &mut child)
            },
        );
        self.path.pop();
        if is_first || found.is_ok() {
            marks.clear(mark);
        }
        found
    }

    #[inline(always)]
    fn try_moves<L: Lane, const N: usize>(
        &mut self,
        node: &mut Node<V, L, N>,
        child: &mut Node<V, L, N>,
    ) -> Found {
        let mut duty = Duty::Try;
        while (0..node.span_count()).any(|span| node.open(span) != 0) {
            for span in 0..node.span_count() {
                let mut untried = !0;
                while let Some(x) = bits(node.open(span) & untried, 64 * span).next() {
                    match self.try_move(node, child, x, duty) {
                        Ok(None) => untried = !1 << (x % 64),
                        Ok(Some(winner)) => return Ok(Finding::WonBy(winner)),
                        Err(Interrupt::Overtaken(depth)) if depth == self.path.len() => {}
                        Err(interrupt) => return Err(interrupt),
                    }
                }
            }
            duty = Duty::Decide;
        }
        self.record(node)?;
        Ok(Finding::P)
    }

    /// Refutes the open move `x`, leaves it to another thread, or returns a winning move.
    #[inline(always)]
    fn try_move<L: Lane, const N: usize>(
        &mut self,
        node: &mut Node<V, L, N>,
        child: &mut Node<V, L, N>,
        x: usize,
        duty: Duty,
    ) -> Result<Option<usize>, Interrupt> {
        self.spans_since_poll += node.span_count();
        if self.spans_since_poll >= POLL_SPANS {
            self.poll()?;
        }
        let kunz = node.after(x);
        child.set_after(node, x, kunz);
        let finding = if x < node.modulus {
            self.visit_afresh(&Coordinates::rebased(&kunz.0, node.modulus, x), duty)?
        } else {
            self.visit(child, Some(node), duty)?
        };
        match finding {
            #[cfg(test)]
            Finding::P if crate::testing::Fault::WinOverlooked.is_planted() => {
                node.refute(x, None, &kunz);
            }
            Finding::P => return Ok(Some(x)),
            Finding::Busy => {}
            Finding::Symmetric => node.refute(x, None, &kunz),
            Finding::WonBy(y) => {
                let target = child.after(y);
                node.refute(x, Some(y), &target);
                // Either y alone reaches the P-position, or x answers y as y answers x.
                if node.is_open(y) {
                    if y < x && node.after(y) == target {
                        return Ok(Some(y));
                    }
                    node.refute(y, Some(x), &target);
                }
            }
        }
        Ok(None)
    }

    #[inline(always)]
    fn record<L: Lane, const N: usize>(&mut self, node: &Node<V, L, N>) -> Result<(), Interrupt> {
        let Team { known, recorder, journal, batch_numbers, .. } = *self.team;
        let numbers = &mut self.scratch.numbers;
        numbers.clear();
        numbers.extend(node.kunz.0[1..node.modulus].iter().map(|&count| count.into() as u32));
        node.list_replies(numbers);
        let (kunz, replies) = numbers.split_at(node.modulus - 1);
        let waiting = recorder.record(known, &node.kunz, Member { kunz, replies });
        if waiting.map_err(Interrupt::Full)? >= batch_numbers {
            recorder.flush(journal)?;
        }
        Ok(())
    }

    #[cold]
    fn poll(&mut self) -> Result<(), Interrupt> {
        let team = self.team;
        self.spans_since_poll = 0;
        team.stop.check()?;
        if team.halted.load(Relaxed) {
            return Err(Interrupt::Halted);
        }
        if team.recorder.is_overdue() {
            team.recorder.flush(team.journal)?;
        }
        self.polls_left = self.polls_left.checked_sub(1).ok_or(Interrupt::Outgrown)?;
        let is_cleared = |mark: &Option<Mark>| mark.is_some_and(|mark| !team.marks.is_set(mark));
        self.path.iter().position(is_cleared).map_or(Ok(()), |at| Err(Interrupt::Overtaken(at)))
    }

    /// Lends `work` the memory for one more node, and compiles it for the vector instructions.
    #[inline(always)]
    fn with_buffers(&mut self, work: impl FnOnce(&mut Self, &mut Buffers) -> Found) -> Found {
        let mut buffers = self.scratch.spare.pop().unwrap_or_default();
        let found = self.vectors.run(
            #[inline(always)]
            || work(self, &mut buffers),
        );
        self.scratch.spare.push(buffers);
        found
    }
}
