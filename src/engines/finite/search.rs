//! The depth-first search of one path.
//!
//! A position is N if a move leads to a known P-position, or if it is symmetric. Otherwise its open
//! moves are tried in ascending order, and it is P if all of them are refuted.

use super::Verdict;
use super::guess::{Guesses, RunEnd, refute_run};
use super::hints::Hints;
use super::kunz::{Coordinates, Kunz, Lane, in_smallest_vector};
use super::moves::Modulus;
use super::node::{Node, PathSpace};
use super::scratch::PathShare;
use super::sealed::SealedMembers;
use super::table::hash;
use super::team::{ExpansionMark, Interrupt, Team};
use super::turns::Turn;
use super::vector::{ReadTime, Vectors};
use crate::error::Error;
use crate::format::journal::Member;
use std::mem::take;
use std::sync::atomic::Ordering::Relaxed;

/// Ascending moves keep a path to some dozens of positions. This only guards the stack.
const MAX_DEPTH: usize = 1000;

/// How much work a path does between two *glances* at the other paths' marks, in spans of 64 numbers. Two
/// threads then repeat about 1% of each other's positions; at 1,024 spans they would repeat 9%.
const SPANS_PER_GLANCE: usize = 64;

/// A *poll* checks the stop and flushes an overdue batch. It costs more than a glance, so it is rarer.
const GLANCES_PER_POLL: u64 = 16;

/// What a visit to a position finds.
#[derive(Clone, Copy)]
enum VisitOutcome {
    P,
    WonBy(usize),
    Symmetric,
    /// Another path is at work on it.
    Busy,
}

/// How much a visit to a position must find out.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Duty {
    /// The visit may leave the position to another path that is at work on it.
    Try,
    /// The visit must decide the position.
    Decide,
    /// The visit must decide the position, and name a winning move even if it is symmetric.
    NameMove,
}

type VisitResult = Result<VisitOutcome, Interrupt>;

pub struct Search<'a, V> {
    team: &'a Team<'a>,
    vectors: V,
    turn: Turn<'a>,
    hints: Hints<'a>,
    guesses: Guesses,
    /// A buffer for the member that is being recorded: its counts, and then its replies.
    numbers: Vec<u32>,
    /// The mark of each position that is being expanded.
    path: Vec<ExpansionMark>,
    spans_since_glance: usize,
    glances: u64,
    polls_left: u64,
}

impl<'a, V: Vectors> Search<'a, V> {
    /// Decides `root` on one path. It ends with `Cramped` if the path does not fit its share of memory, and
    /// with `Outgrown` when it has used up its `polls`.
    pub fn run(
        team: &'a Team<'a>,
        vectors: V,
        turn: Turn<'a>,
        PathShare { hints, room }: PathShare<'a>,
        polls: u64,
        root: &Coordinates,
    ) -> Result<Verdict, Interrupt> {
        let (numbers, path) = (vec![], vec![]);
        let mut search = Search {
            team,
            vectors,
            turn,
            hints,
            guesses: [Default::default(); _],
            numbers,
            path,
            spans_since_glance: 0,
            glances: 0,
            polls_left: polls,
        };
        loop {
            match search.visit_afresh(root, Duty::NameMove, room) {
                Ok(VisitOutcome::P) => return Ok(Verdict::P),
                Ok(VisitOutcome::WonBy(x)) => return Ok(Verdict::N(x as u32)),
                Ok(VisitOutcome::Symmetric | VisitOutcome::Busy) => {
                    unreachable!("the root's duty forbids it")
                }
                Err(Interrupt::Overtaken(_)) => {}
                Err(interrupt) => return Err(interrupt),
            }
        }
    }

    /// Visits the root, or a position that needs another modulus or size of vector than its parent. Neither
    /// inherits any refutations.
    #[inline(never)]
    fn visit_afresh(&mut self, position: &Coordinates, duty: Duty, room: &mut [u8]) -> VisitResult {
        in_smallest_vector!(position, |kunz| self.vectors.run(
            #[inline(always)]
            || self.visit_vector(position, kunz, duty, room)
        ))
    }

    #[inline(always)]
    fn visit_vector<L: Lane, const N: usize>(
        &mut self,
        position: &Coordinates,
        kunz: Kunz<L, N>,
        duty: Duty,
        room: &mut [u8],
    ) -> VisitResult {
        let (known, sealed) =
            (self.team.known, self.team.sealed.with_modulus::<L>(position.multiplicity));
        if known.contains(&kunz) || self.recall(sealed, &kunz)? {
            return Ok(VisitOutcome::P);
        }
        known.check_room::<L, N>().map_err(Interrupt::Full)?;
        let frobenius = position.frobenius();
        let (modulus, room) = Modulus::new(self.vectors, (position.multiplicity, frobenius), room)?;
        let room = bytemuck::pod_align_to_mut(room).1;
        let (mut node, room) = Node::new(modulus, (kunz, frobenius), room)?;
        self.spans_since_glance += node.span_count();
        let mut next = 0;
        while let Some(x) = node.next_open(next) {
            // The root's verdict must follow from the journal alone, which has no aliases. So the root's
            // children are looked up by their own keys.
            let child = node.play(kunz, x);
            let own = (duty == Duty::NameMove).then(|| own_coordinates(&node, x, child)).flatten();
            if own.map_or_else(|| known.contains(&child), |own| known.contains_position(&own))
                || self.recall(sealed, &child)?
            {
                return Ok(VisitOutcome::WonBy(x));
            }
            next = x + 1;
        }
        self.visit(&mut node, duty, room)
    }

    /// Visits a position that no look-up decides.
    #[inline(always)]
    fn visit<L: Lane, const N: usize>(
        &mut self,
        node: &mut Node<V, L, N>,
        duty: Duty,
        room: PathSpace<L, N>,
    ) -> VisitResult {
        if duty != Duty::NameMove && node.is_ender() {
            return Ok(VisitOutcome::Symmetric);
        }
        if self.path.len() == MAX_DEPTH {
            let limit = format!("the finite search follows at most {MAX_DEPTH} moves in a row");
            return Err(Error::TooLarge(limit).into());
        }
        let (hash, may_leave) = (hash(node.kunz.words()), duty == Duty::Try);
        if may_leave && self.turn.is_occupied(hash) {
            return Ok(VisitOutcome::Busy);
        }
        let Some(mark) = self.team.marks.enter(hash, may_leave) else {
            return Ok(VisitOutcome::Busy);
        };
        self.turn.occupy(hash);
        self.path.push(mark);
        let found = self.expand(node, room);
        let mark = self.path.pop().expect("it was pushed above");
        self.turn.vacate(hash);
        self.team.marks.leave(mark, found.is_ok());
        found
    }

    /// The recursion passes through here, so this function cannot be inlined. It must therefore enable the
    /// vector instructions again.
    #[inline(never)]
    fn expand<L: Lane, const N: usize>(
        &mut self,
        node: &mut Node<V, L, N>,
        room: PathSpace<L, N>,
    ) -> VisitResult {
        self.vectors.run(
            #[inline(always)]
            || self.try_moves(node, room),
        )
    }

    /// Tries every open move, and records the position if it is P. A first pass may leave moves to other
    /// paths, and a second pass decides those.
    #[inline(always)]
    fn try_moves<L: Lane, const N: usize>(
        &mut self,
        node: &mut Node<V, L, N>,
        room: PathSpace<L, N>,
    ) -> VisitResult {
        let table = self.team.known.table::<L, N>();
        let is_in_order = self.path.len() <= self.team.marks.levels_in_order();
        let mut duty = if is_in_order { Duty::Decide } else { Duty::Try };
        let (mut next, mut is_fresh) = (0, true);
        node.make_children(
            self.hints,
            if self.turn.is_shared() { ReadTime::NextTurn } else { ReadTime::Soon },
        );
        // Fetch the position's own slot now, in case it turns out to be P and must be stored.
        table.fetch(node.kunz.words());
        self.turn.pass();
        loop {
            if self.spans_since_glance >= SPANS_PER_GLANCE {
                self.glance()?;
            }
            let (start, work) = ((next, take(&mut is_fresh)), &mut self.spans_since_glance);
            let means = (table, self.hints, self.turn, &mut self.guesses);
            let (x, is_probed) = match refute_run(means, node.reborrow(), start, work) {
                RunEnd::Unanswered(x) => (x, true),
                RunEnd::Doubtful(x) => (x, false),
                RunEnd::Finished if node.next_open(0).is_none() => break,
                RunEnd::Finished => {
                    (next, duty) = (0, Duty::Decide);
                    continue;
                }
            };
            match self.try_move(node, x, is_probed, duty, room) {
                Ok(None) => next = x + 1,
                Ok(Some(winner)) => return Ok(VisitOutcome::WonBy(winner)),
                Err(Interrupt::Overtaken(depth)) if depth == self.path.len() => next = x,
                Err(interrupt) => return Err(interrupt),
            }
        }
        self.record(node)?;
        Ok(VisitOutcome::P)
    }

    /// Refutes the open move `x`, leaves it to another path, or returns a winning move. `is_probed` says
    /// that the table is already known to hold no reply to `x`.
    #[inline(always)]
    fn try_move<L: Lane, const N: usize>(
        &mut self,
        node: &mut Node<V, L, N>,
        x: usize,
        is_probed: bool,
        duty: Duty,
        room: PathSpace<L, N>,
    ) -> Result<Option<usize>, Interrupt> {
        let (known, child) = (self.team.known, *node.target(x));
        let sealed = self.team.sealed.with_modulus::<L>(node.modulus.value);
        let finding = if known.contains(&child) || self.recall(sealed, &child)? {
            VisitOutcome::P
        } else if !is_probed
            && let Some((y, _)) = node.find_reply((x, child), |to| known.contains(to))
        {
            VisitOutcome::WonBy(y)
        } else if !sealed.are_none()
            && let Some((y, target)) = self.sealed_reply(sealed, node, (x, child))
        {
            self.alias(&target)?;
            VisitOutcome::WonBy(y)
        } else if let Some(own) = own_coordinates(node, x, child) {
            let finding = self.visit_afresh(&own, duty, bytemuck::cast_slice_mut(room))?;
            match finding {
                VisitOutcome::P => self.alias(&child)?,
                VisitOutcome::WonBy(y) => self.alias(&node.play(child, y))?,
                VisitOutcome::Symmetric | VisitOutcome::Busy => {}
            }
            finding
        } else {
            let (mut child, room) = node.after((x, child), room)?;
            self.visit(&mut child, duty, room)?
        };
        match finding {
            #[cfg(test)]
            VisitOutcome::P if crate::testing::Fault::WinOverlooked.is_planted() => {
                node.refute_by_symmetry(x, child);
            }
            VisitOutcome::P => return Ok(Some(x)),
            VisitOutcome::Busy => {}
            VisitOutcome::Symmetric => node.refute_by_symmetry(x, child),
            VisitOutcome::WonBy(y) => {
                let target = node.play(child, y);
                if y < x && target == node.play(node.kunz, y) {
                    return Ok(Some(y));
                }
                let partner = node.answer(x, y, target);
                node.leave_hints((x, y), partner, self.hints);
            }
        }
        Ok(None)
    }

    /// Whether the position is in a sealed table. If so, it is also copied into the table in memory.
    #[inline(always)]
    fn recall<L: Lane, const N: usize>(
        &self,
        sealed: SealedMembers<'_>,
        kunz: &Kunz<L, N>,
    ) -> Result<bool, Interrupt> {
        if sealed.contain(kunz) { self.alias(kunz).map(|()| true) } else { Ok(false) }
    }

    #[inline(never)]
    fn sealed_reply<L: Lane, const N: usize>(
        &self,
        sealed: SealedMembers<'_>,
        node: &Node<V, L, N>,
        child: (usize, Kunz<L, N>),
    ) -> Option<(usize, Kunz<L, N>)> {
        self.vectors.run(
            #[inline(always)]
            || node.find_reply(child, |target| sealed.contain(target)),
        )
    }

    /// Puts a P-position that is in the journal already into the table, under these coordinates.
    fn alias<L: Lane, const N: usize>(&self, kunz: &Kunz<L, N>) -> Result<(), Interrupt> {
        self.team.recorder.alias(self.team.known, kunz).map_err(Interrupt::Full)
    }

    #[inline(always)]
    fn record<L: Lane, const N: usize>(&mut self, node: &Node<V, L, N>) -> Result<(), Interrupt> {
        let Team { known, recorder, journal, batch_bytes, .. } = *self.team;
        let (numbers, multiplicity) = (&mut self.numbers, node.modulus.value);
        numbers.clear();
        numbers.extend(node.kunz.0[1..multiplicity].iter().map(|&count| count.into() as u32));
        node.list_replies(numbers);
        let (kunz, replies) = numbers.split_at(multiplicity - 1);
        let waiting = recorder.record(known, &node.kunz, Member { kunz, replies });
        if waiting.map_err(Interrupt::Full)? >= batch_bytes {
            recorder.flush(journal)?;
        }
        Ok(())
    }

    /// Publishes this path's marks, and polls if that is due. Fails with `Overtaken` if another path has
    /// finished a position that this one is still expanding.
    #[inline(never)]
    fn glance(&mut self) -> Result<(), Interrupt> {
        let polled = self.glances / GLANCES_PER_POLL;
        // One run in a position with many moves can be the work of many glances.
        self.glances += (take(&mut self.spans_since_glance) / SPANS_PER_GLANCE) as u64;
        if self.glances / GLANCES_PER_POLL > polled {
            self.poll()?;
        }
        self.team.marks.publish(&mut self.path).map_or(Ok(()), |at| Err(Interrupt::Overtaken(at)))
    }

    #[cold]
    fn poll(&mut self) -> Result<(), Interrupt> {
        let team = self.team;
        team.stop.check()?;
        if team.halted.load(Relaxed) {
            return Err(Interrupt::Halted);
        }
        if team.recorder.is_overdue() {
            team.recorder.flush(team.journal)?;
        }
        self.polls_left = self.polls_left.checked_sub(1).ok_or(Interrupt::Outgrown)?;
        Ok(())
    }
}

/// Converts `child`, the position after `x`, to its own coordinates. Returns `None` if it already has them:
/// that is, unless `x` lowers the multiplicity or narrower lanes now hold the counts.
#[inline(always)]
fn own_coordinates<V: Vectors, L: Lane, const N: usize>(
    node: &Node<V, L, N>,
    x: usize,
    child: Kunz<L, N>,
) -> Option<Coordinates> {
    let modulus = node.modulus.value;
    let differs = x < modulus || (size_of::<L>() > 1 && child.fits_bytes());
    differs.then(|| Coordinates::rebased(&child.0, modulus, x.min(modulus)))
}
