//! Derives claims from the results of tasks, and from the outcomes that are known.

use super::cases::{Graph, GraphNode};
use super::grounds;
use super::lookup::{Lookup, TablebaseUse, covers_loud_moves, outcome_of, p_by_theorem};
use crate::campaign::task::{Done, Ending, Job};
use crate::engines::finite::Verdict;
use crate::engines::{SegmentId, accepts};
use crate::error::{Error, Result};
use crate::format::claim::{Claim, Grounds, Step};
use crate::format::name::Engine;
use crate::format::segment::Tail;
use crate::position::{ListedMoves, Outcome, Position, moves_keeping_gcd, theorems};
use crate::store::Store;
use num_integer::Integer;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// A graph of undecided positions ends after looking at this many moves.
const MOST_GRAPH_LOOKS: usize = 20_000;

/// A [`Lookup`] that can also add to what is known.
pub struct Knowledge(Lookup);

impl std::ops::Deref for Knowledge {
    type Target = Lookup;

    fn deref(&self) -> &Lookup {
        &self.0
    }
}

impl Knowledge {
    pub fn new(store: Arc<Store>, tablebase: TablebaseUse) -> Self {
        Knowledge(Lookup::new(store, tablebase))
    }

    /// Drops all that is remembered. Call it when something in the store has been voided or lost.
    pub fn forget(&mut self) {
        let tablebase = if self.uses_tablebase() { TablebaseUse::On } else { TablebaseUse::Off };
        *self = Knowledge::new(self.store().clone(), tablebase);
    }

    /// The moves that can be listed in a short position, or in one with a block, and the step that makes it P if
    /// they all lose.
    fn listed_moves(&self, position: &Position) -> (Vec<u32>, Option<Step>) {
        // The position {2} is decided without a block.
        let half =
            self.half(position).filter(|it| it.genus() > 0 && accepts(Engine::Gcd2, it).is_ok());
        match half.map(|half| (self.block(&half), half)) {
            Some((block, half)) => {
                let is_periodic = matches!(block.tail, Tail::Periodic { .. });
                let short = covers_loud_moves(&half, &block).then_some(Step::Short);
                let moves = moves_keeping_gcd(&half, 2).collect();
                (moves, short.or(is_periodic.then_some(Step::Periodic)))
            }
            None => match (ListedMoves::if_short(position), self.first_segment(position)) {
                (Some(moves), _) => (moves.all(), Some(Step::Short)),
                (None, Some(own)) if self.block_of(&own).segments > 0 => {
                    (moves_keeping_gcd(&own.core, position.gcd()).collect(), None)
                }
                (None, _) => (vec![], None),
            },
        }
    }

    /// The graph of the undecided positions that moves lead to from `start`, which is its last node. It is
    /// empty if `start` is decided.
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
            match self.outcome_after_move(&child) {
                Some(Outcome::N) => {}
                // This position is N, but claiming that is left to the usual steps.
                Some(Outcome::P) => if_all_lose = None,
                None => open.push((n, child)),
            }
        }
        let mut moves = vec![];
        for (n, child) in open {
            moves.push((n, self.add_node(&child, graph, places, looks_left)?));
        }
        places.insert(position.clone(), graph.0.len());
        graph.0.push(GraphNode { position: position.clone(), moves, if_all_lose });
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
        let grounds = grounds::of_cases(self, &cases);
        self.store().add_claim(cases.claim(), Some(cases.clone()), grounds)?;
        if let Some(own) = &mut self.0.own_claims {
            own.insert(Position::named(cases.position), Outcome::N);
        }
        Ok(())
    }

    /// The step that decides an even or a short position from its children's outcomes.
    fn step_from_children(&self, position: &Position) -> Option<Step> {
        let (moves, mut if_all_lose) = self.listed_moves(position);
        for n in moves {
            match self.outcome_after_move(&position.adjoin(n)) {
                Some(Outcome::P) => return Some(Step::Move(n)),
                Some(Outcome::N) => {}
                None => if_all_lose = None,
            }
        }
        if_all_lose
    }

    /// Claims whatever a task's result shows about the task's own position.
    pub fn record(&mut self, Done { task, ending, .. }: &Done) -> Result<()> {
        match (&task.job, ending) {
            // The conclusions from rebuilt work were drawn when it was first done.
            _ if task.is_rebuilding => Ok(()),
            (Job::Segment(job), Ending::Built(_)) => self.derive(&job.segment.position()).map(drop),
            (Job::Search(position, _), Ending::Decided(Verdict::P)) => {
                self.claim(position, Step::Journal)
            }
            (Job::Search(position, _), &Ending::Decided(Verdict::N(n))) => {
                self.claim_searched_move(position, n)
            }
            _ => Ok(()),
        }
    }

    /// Claims the winning move `n` that a search found. The search has put the position after `n` into the
    /// journal, and the claim rests on that member unless the ledger has the outcome. It does not rest on a
    /// cell, which may have been evicted and be dear to build again.
    fn claim_searched_move(&mut self, position: &Position, n: u32) -> Result<()> {
        let child = position.adjoin(n);
        if self.outcome(&child)?.is_some() {
            return self.claim(position, Step::Move(n));
        }
        let grounds = Grounds { members: vec![child.generators().to_vec()], ..Grounds::default() };
        self.add_claim(position, Step::Move(n), |_, _| grounds)
    }

    fn claim(&mut self, position: &Position, step: Step) -> Result<()> {
        // The checker applies these theorems only where a claim names them.
        if let Step::Move(n) = step {
            self.claim_theorem(&position.adjoin(n))?;
        }
        self.add_claim(position, step, grounds::of_claim)
    }

    fn add_claim(
        &mut self,
        position: &Position,
        step: Step,
        grounds: impl FnOnce(&Lookup, &Claim) -> Grounds,
    ) -> Result<()> {
        let claim = Claim { position: position.generators().to_vec(), step };
        if self.store().catalogue().stored(&claim).is_none() {
            let grounds = grounds(self, &claim);
            self.store().add_claim(claim, None, grounds)?;
        }
        if let Some(own) = &mut self.0.own_claims {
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
        let wins = self.outcome_with_cells(&position.adjoin(n))? == Some(Outcome::P);
        if wins {
            self.claim(position, Step::Move(n))?;
        }
        Ok(wins)
    }

    /// The outcome, if it is known or follows in one step, which is then claimed.
    pub fn derive(&mut self, position: &Position) -> Result<Option<Outcome>> {
        self.claim_theorem(position)?;
        if let Some(outcome) = self.outcome_with_cells(position)? {
            return Ok(Some(outcome));
        }
        let step = self.step_from_children(position);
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

    /// Derives all that can be about the stored blocks that have no coprime winner.
    pub fn derive_from_blocks(&mut self) -> Result<()> {
        let catalogue = self.store().catalogue();
        let alive = catalogue.blocks().filter(|it| it.summary(it.found).winning_rows.is_empty());
        let alive = alive.filter_map(|block| SegmentId::new(block.engine, block.core(), 0));
        let is_open = |it: &SegmentId| catalogue.steps(it.position().generators()).next().is_none();
        let mut alive = Vec::from_iter(alive.filter(is_open));
        drop(catalogue);
        alive.sort_by_cached_key(|it| (it.core.genus(), it.name()));
        alive.iter().try_for_each(|it| self.derive(&it.position()).map(drop))
    }

    /// Gives a position with this known outcome a claim of its own, which for N names a move unless
    /// a theorem stands in for one.
    fn conclude(&mut self, position: &Position, outcome: Outcome) -> Result<()> {
        if self.claimed(position).is_some() {
            return Ok(());
        }
        let moves = match (outcome, self.cell(position), self.first_segment(position)) {
            (Outcome::P, ..) => return self.claim(position, Step::Cell),
            _ if theorems::is_ender(position) => return self.claim(position, Step::Symmetric),
            (_, Some(cell), _) => cell.likely_moves(position, &self.block(&cell.half).winning_rows),
            (_, _, Some(own)) => self.block_of(&own).winning_moves().collect(),
            _ => vec![],
        };
        for &n in &moves {
            if self.derive_move(position, n)? {
                return Ok(());
            }
        }
        // The winner's cell must then be among those that have been evicted.
        for n in moves {
            self.outcome_insisting_on_cells(&position.adjoin(n))?;
            if self.derive_move(position, n)? {
                return Ok(());
            }
        }
        Err(Error::Inconsistent(format!("it has {position} as N, but no winning move for it")))
    }
}
