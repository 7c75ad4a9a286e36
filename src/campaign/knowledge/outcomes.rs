//! Looks outcomes up, which writes nothing, and derives claims from them.

use super::cases::{Graph, Node};
use crate::campaign::task::{Done, Ending, Job, SegmentJob};
use crate::error::{Error, Result};
use crate::finite::Verdict;
use crate::format::claim::{Claim, Step};
use crate::format::segment::{BlockSummary, SegmentSource, Tail};
use crate::position::theorems::{self, ShortMoves};
use crate::position::{Outcome, Position, Semigroup};
use crate::store::{Catalogue, Store};
use crate::tablebase::{self, cells::Cell};
use num_integer::Integer;
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::sync::Arc;

/// The values of cells are dropped beyond this many, as all can be read again.
const MOST_CELLS_KEPT: usize = 100_000;

/// A graph of undecided positions ends after looking at this many moves.
const MOST_GRAPH_LOOKS: usize = 20_000;

pub fn outcome_of(step: Step) -> Outcome {
    if step.proves_p() { Outcome::P } else { Outcome::N }
}

/// The P-positions claimed from place `from` on.
pub fn claimed_p_positions(catalogue: &Catalogue, from: usize) -> impl Iterator<Item = &[u32]> {
    let claims = catalogue.claims().iter().skip(from).map(|stored| &stored.claim);
    claims.filter(|claim| claim.step.proves_p()).map(|claim| &claim.position[..])
}

/// The moves from `position` into claimed P-positions, ascending.
pub fn moves_into_claims(catalogue: &Catalogue, position: &Position) -> Vec<u32> {
    let mut moves =
        Vec::from_iter(claimed_p_positions(catalogue, 0).filter_map(|p| position.move_to(p)));
    moves.sort_unstable();
    moves.dedup();
    moves
}

/// Whether a block holds every odd move that Quiet End leaves in a short position.
pub fn covers_loud_moves(half: &Semigroup, block: &BlockSummary) -> bool {
    half.is_symmetric() && 2 * u64::from(block.horizon()) > half.frobenius().max(3)
}

/// The theorem that makes a position P with nothing else known.
fn p_by_theorem(position: &Position) -> Option<Step> {
    let pairing = theorems::is_paired(position).then_some(Step::Pairing);
    pairing.or(theorems::is_winning_prime(position).then_some(Step::Prime))
}

pub struct Knowledge {
    store: Arc<Store>,
    /// Without the tablebase, the store's blocks are left alone, and so are its claims, which may
    /// rest on them. These are then the outcomes claimed since.
    own_claims: Option<FxHashMap<Position, Outcome>>,
    /// Reading a cell means unpacking its segment.
    cells: RefCell<FxHashMap<Position, Outcome>>,
}

impl Knowledge {
    pub fn new(store: Arc<Store>, use_tablebase: bool) -> Self {
        let own_claims = (!use_tablebase).then(FxHashMap::default);
        Knowledge { store, own_claims, cells: RefCell::default() }
    }

    pub fn store(&self) -> &Arc<Store> {
        &self.store
    }

    /// To be called when something in the store has been voided or lost.
    pub fn forget(&mut self) {
        *self = Knowledge::new(self.store.clone(), self.own_claims.is_none());
    }

    pub fn block(&self, half: &Semigroup) -> BlockSummary {
        self.store.summary(half.generators())
    }

    /// The half of a position with gcd 2, if the tablebase may be used for it.
    pub fn half(&self, position: &Position) -> Option<Semigroup> {
        position.half().filter(|_| self.own_claims.is_none())
    }

    /// The cell of a finite position, likewise.
    pub fn cell(&self, position: &Position) -> Option<Cell> {
        (self.own_claims.is_none() && position.gcd() == 1).then(|| Cell::of(position)).flatten()
    }

    /// The outcome that the position's own claim gives it.
    pub fn claimed(&self, position: &Position) -> Option<Outcome> {
        match &self.own_claims {
            Some(own) => own.get(position).copied(),
            None => {
                self.store.catalogue().steps(position.generators()).next().map(|s| outcome_of(s.0))
            }
        }
    }

    /// The outcome, if a claim, a block or a theorem gives it directly.
    pub fn outcome(&self, position: &Position) -> Result<Option<Outcome>> {
        if theorems::is_ender(position) {
            return Ok(Some(Outcome::N));
        }
        if let Some(outcome) = self.claimed(position) {
            return Ok(Some(outcome));
        }
        if self.half(position).is_some_and(|half| !self.block(&half).winning_rows.is_empty()) {
            return Ok(Some(Outcome::N));
        }
        Ok(self.cell_outcome(position)?.or(p_by_theorem(position).map(outcome_of)))
    }

    fn cell_outcome(&self, position: &Position) -> Result<Option<Outcome>> {
        let mut cells = self.cells.borrow_mut();
        if let Some(&outcome) = cells.get(position) {
            return Ok(Some(outcome));
        }
        let outcome =
            self.cell(position).map(|cell| cell.outcome(&*self.store)).transpose()?.flatten();
        if cells.len() >= MOST_CELLS_KEPT {
            cells.clear();
        }
        cells.extend(outcome.map(|outcome| (position.clone(), outcome)));
        Ok(outcome)
    }

    /// The moves that can be listed in an even or a short position, and the step that makes it P if
    /// they all lose.
    fn listed_moves(&self, position: &Position) -> (Vec<u32>, Option<Step>) {
        // Quiet End does not cover the moves from {2} and {3} to {2,3}.
        if let [n @ (2 | 3)] = *position.generators() {
            return (vec![5 - n], None);
        }
        let half = self.half(position).filter(|half| tablebase::accepts(half).is_ok());
        match half.map(|half| (self.block(&half), half)) {
            Some((block, half)) => {
                let is_periodic = matches!(block.tail, Tail::Periodic { .. });
                let short = covers_loud_moves(&half, &block).then_some(Step::Short);
                let moves = half.gaps().map(|gap| 2 * gap).collect();
                (moves, short.or(is_periodic.then_some(Step::Periodic)))
            }
            None => {
                ShortMoves::of(position).map_or((vec![], None), |m| (m.all(), Some(Step::Short)))
            }
        }
    }

    /// The undecided positions that moves lead to from `start`, which is the last. It is empty if
    /// `start` is decided.
    pub fn undecided_graph(&self, start: &Position) -> Result<Graph> {
        let (mut graph, mut looks_left) = (Graph::default(), MOST_GRAPH_LOOKS);
        if self.outcome(start)?.is_none() {
            self.add_node(start, &mut graph, &mut FxHashMap::default(), &mut looks_left)?;
        }
        Ok(graph)
    }

    fn add_node(
        &self,
        position: &Position,
        graph: &mut Graph,
        places: &mut FxHashMap<Position, usize>,
        looks_left: &mut usize,
    ) -> Result<usize> {
        if let Some(&place) = places.get(position) {
            return Ok(place);
        }
        let (listed, mut if_all_lose) = self.moves_for_graph(position, *looks_left);
        *looks_left -= listed.len();
        let mut open = vec![];
        for n in listed {
            let child = position.adjoin(n);
            match self.outcome(&child)? {
                Some(Outcome::N) => {}
                // This position is N, which is for the usual steps to say.
                Some(Outcome::P) => if_all_lose = None,
                None => open.push((n, child)),
            }
        }
        let mut moves = vec![];
        for (n, child) in open {
            moves.push((n, self.add_node(&child, graph, places, looks_left)?));
        }
        places.insert(position.clone(), graph.0.len());
        graph.0.push(Node { position: position.clone(), moves, if_all_lose });
        Ok(graph.0.len() - 1)
    }

    /// As [`Self::listed_moves`], and in any other infinite position its early moves that keep it
    /// infinite. There are none if they would be more than `most`.
    fn moves_for_graph(&self, position: &Position, most: usize) -> (Vec<u32>, Option<Step>) {
        const LAST_MOVE: u32 = 1024;
        let gcd = position.gcd();
        let is_small = gcd > 1 && position.generators().iter().all(|&n| n <= LAST_MOVE);
        let last = is_small
            .then(|| position.reduced())
            .flatten()
            .map(|core| core.frobenius() * u64::from(gcd));
        let Some(last) = last.filter(|&last| last <= LAST_MOVE.into()) else {
            return (vec![], None);
        };
        let (moves, if_all_lose) = match self.listed_moves(position) {
            (moves, None) if moves.is_empty() => {
                let early = (2..=last as u32 + 2 * gcd).filter(|n| n.gcd(&gcd) > 1);
                (early.filter(|&n| position.is_legal(n)).collect(), None)
            }
            listed => listed,
        };
        if moves.len() <= most { (moves, if_all_lose) } else { (vec![], None) }
    }

    /// Claims by cases that the position is N, or else a later one, if either can be shown so.
    pub fn derive_by_cases(&mut self, position: &Position) -> Result<()> {
        let Some(cases) = self.undecided_graph(position)?.find_cases() else { return Ok(()) };
        self.store.add_cases(&cases)?;
        if let Some(own) = &mut self.own_claims {
            own.insert(Position::named(cases.position), Outcome::N);
        }
        Ok(())
    }

    /// The step that decides an even or a short position from its children's outcomes.
    fn step_from_children(&self, position: &Position) -> Result<Option<Step>> {
        let (moves, mut if_all_lose) = self.listed_moves(position);
        for n in moves {
            match self.outcome(&position.adjoin(n))? {
                Some(Outcome::P) => return Ok(Some(Step::Move(n))),
                Some(Outcome::N) => {}
                None => if_all_lose = None,
            }
        }
        Ok(if_all_lose)
    }

    /// Draws what a task's result says about its own position.
    pub fn record(&mut self, Done { task, ending, .. }: &Done) -> Result<()> {
        match (&task.job, ending) {
            (Job::Segment(SegmentJob { half, .. }), Ending::Built(_)) => {
                self.derive(&Position::twice(half)).map(drop)
            }
            (Job::Search(position, _), Ending::Decided(Verdict::P)) => {
                self.claim(position, Step::Journal)
            }
            (Job::Search(position, _), Ending::Decided(Verdict::N(n))) => {
                self.claim(position, Step::Move(*n))
            }
            _ => Ok(()),
        }
    }

    fn claim(&mut self, position: &Position, step: Step) -> Result<()> {
        // The checker applies these theorems only where a claim names them.
        if let Step::Move(n) = step {
            self.claim_theorem(&position.adjoin(n))?;
        }
        self.store.add_claim(Claim { position: position.generators().to_vec(), step })?;
        if let Some(own) = &mut self.own_claims {
            own.insert(position.clone(), outcome_of(step));
        }
        Ok(())
    }

    fn claim_theorem(&mut self, position: &Position) -> Result<()> {
        let step = p_by_theorem(position).filter(|_| self.claimed(position).is_none());
        step.map_or(Ok(()), |step| self.claim(position, step))
    }

    /// Claims the legal move `n` if it is known to win, and says whether it is.
    pub fn derive_move(&mut self, position: &Position, n: u32) -> Result<bool> {
        let wins = self.outcome(&position.adjoin(n))? == Some(Outcome::P);
        if wins {
            self.claim(position, Step::Move(n))?;
        }
        Ok(wins)
    }

    /// The outcome, if it is known or follows in one step, which is then claimed.
    pub fn derive(&mut self, position: &Position) -> Result<Option<Outcome>> {
        self.claim_theorem(position)?;
        if let Some(outcome) = self.outcome(position)? {
            return Ok(Some(outcome));
        }
        let step = self.step_from_children(position)?;
        step.map(|step| self.claim(position, step).map(|()| outcome_of(step))).transpose()
    }

    /// Carries what is known at the end of a line of play back to its start, which gets a claim of
    /// its own if it is decided.
    pub fn derive_along(&mut self, line: &[Position]) -> Result<()> {
        let mut later: Option<(&Position, Option<Outcome>)> = None;
        for position in line.iter().rev() {
            if let Some((child, Some(Outcome::P))) = later
                && self.outcome(position)?.is_none()
                && let Some(n) = position.move_to(child.generators())
            {
                self.derive_move(position, n)?;
            }
            // While a short position's child is open, only another child's own line can decide it.
            let is_held_up = matches!(later, Some((_, None))) && position.gcd() != 2;
            later = Some((
                position,
                if is_held_up { self.outcome(position)? } else { self.derive(position)? },
            ));
        }
        match later {
            Some((start, Some(outcome))) => self.conclude(start, outcome),
            _ => Ok(()),
        }
    }

    /// Derives all that can be about the stored blocks that have no odd winner.
    pub fn derive_all_even(&mut self) -> Result<()> {
        let catalogue = self.store.catalogue();
        let alive = catalogue
            .blocks()
            .filter(|(_, block)| block.summary(block.found).winning_rows.is_empty());
        let halves = alive.filter_map(|(half, _)| Semigroup::generated_by(half.iter().copied()));
        let mut halves =
            Vec::from_iter(halves.filter(|h| self.claimed(&Position::twice(h)).is_none()));
        drop(catalogue);
        halves.sort_by_cached_key(|half| (half.genus(), half.generators().to_vec()));
        halves.iter().try_for_each(|half| self.derive(&Position::twice(half)).map(drop))
    }

    /// Gives a position with this known outcome a claim of its own, which for N names a move unless
    /// a theorem stands in for one.
    fn conclude(&mut self, position: &Position, outcome: Outcome) -> Result<()> {
        if self.claimed(position).is_some() {
            return Ok(());
        }
        let moves = match (outcome, self.cell(position), self.half(position)) {
            (Outcome::P, ..) => return self.claim(position, Step::Cell),
            _ if theorems::is_ender(position) => return self.claim(position, Step::Symmetric),
            (_, Some(cell), _) => cell.likely_moves(position, &self.block(&cell.half).winning_rows),
            (_, _, Some(half)) => {
                self.block(&half).winning_rows.iter().map(|row| 2 * row + 1).collect()
            }
            _ => vec![],
        };
        for n in moves {
            if self.derive_move(position, n)? {
                return Ok(());
            }
        }
        Err(Error::Rejected(format!(
            "the store has {position} as N, but no winning move for it; run `sylver verify`"
        )))
    }
}
