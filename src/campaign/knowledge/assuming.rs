//! Works out what follows if no coprime move wins in some long positions with gcd 3.
//!
//! Nothing here is stored, and no look-up of an outcome comes here. A derivation takes a moment, so a far
//! winner corrects everything as soon as the ledger has it.

use super::bounds::{Bound, least_bound};
use super::grounds::{self, Ground};
use super::lookup::moves_into_claims;
use crate::engines::SegmentId;
use crate::format::evidence::{ConditionalClaim, ConditionalStep, Implication};
use crate::position::{Outcome, Position, Semigroup, moves_keeping_gcd, theorems};
use crate::store::Catalogue;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::rc::Rc;

/// No position whose core has a larger Frobenius number is tried as P. Its block is far beyond reach.
pub const MOST_FROBENIUS: u64 = 200;

/// The moves from a position that lead to gcd 3, with a core that is not too large to be tried as P.
pub fn moves_to_gcd_3(position: &Position) -> Vec<(u32, Position)> {
    let Some(&least) = position.generators().first().filter(|_| position.gcd().is_multiple_of(3))
    else {
        return vec![];
    };
    let is_within_reach = |child: &Position| {
        child.gcd() == 3
            && child.generators()[0] <= 3 * crate::engines::MAX_MULTIPLICITY
            && child.reduced().is_some_and(|core| core.frobenius() <= MOST_FROBENIUS)
    };
    // A larger move in the same class modulo the least generator leaves a larger core with the same gcd.
    let class = |first: u32| {
        let children = (first..).step_by(least as usize).map(|n| (n, position.adjoin(n)));
        children.take_while(|(_, child)| child != position && is_within_reach(child))
    };
    let mut moves =
        Vec::from_iter((3..least.min(3 * MOST_FROBENIUS as u32)).step_by(3).flat_map(class));
    moves.sort_unstable_by_key(|&(n, _)| n);
    moves
}

/// Why a position has an outcome, which may be on assumptions.
struct Support {
    /// The step that gives the outcome. It is `None` if the outcome is proved already, on `grounds` or by a
    /// theorem.
    claim: Option<ConditionalClaim>,
    premises: Vec<Rc<Support>>,
    grounds: Vec<Ground>,
    assumes: BTreeSet<Position>,
    /// The least of the bounds up to which the positions in `assumes` have been searched.
    least_searched: u32,
}

impl Support {
    fn proved(ground: Option<Ground>) -> Rc<Self> {
        let (claim, premises, assumes) = Default::default();
        Rc::new(Support {
            claim,
            premises,
            grounds: Vec::from_iter(ground),
            assumes,
            least_searched: u32::MAX,
        })
    }

    fn by_step(position: &Position, step: ConditionalStep, premises: Vec<Rc<Support>>) -> Self {
        Support {
            claim: Some(ConditionalClaim { position: position.generators().to_vec(), step }),
            grounds: vec![],
            assumes: premises.iter().flat_map(|premise| &premise.assumes).cloned().collect(),
            least_searched: premises.iter().map(|it| it.least_searched).min().unwrap_or(u32::MAX),
            premises,
        }
    }
}

/// An implication, with the pieces of the ledger that it rests on.
pub struct Derivation {
    pub implication: Implication,
    pub grounds: Vec<Ground>,
    /// The steps of the implication that depend on an assumption.
    pub conditional_steps: Vec<ConditionalClaim>,
}

impl Derivation {
    fn of(support: &Support) -> Self {
        let assumes = support.assumes.iter().map(|it| it.generators().to_vec()).collect();
        let implication = Implication { assumes, steps: vec![] };
        let mut derivation = Derivation { implication, grounds: vec![], conditional_steps: vec![] };
        derivation.add(support, &mut FxHashSet::default());
        derivation
    }

    fn add<'a>(&mut self, support: &'a Support, seen: &mut FxHashSet<&'a ConditionalClaim>) {
        self.grounds.extend(support.grounds.iter().cloned());
        if let Some(claim) = support.claim.as_ref().filter(|claim| seen.insert(claim)) {
            support.premises.iter().for_each(|premise| self.add(premise, seen));
            self.implication.steps.push(claim.clone());
            self.conditional_steps.extend((!support.assumes.is_empty()).then(|| claim.clone()));
        }
    }

    pub fn assumptions(&self) -> impl Iterator<Item = Position> {
        self.implication.assumes.iter().cloned().map(Position::named)
    }
}

/// Derives conditional results. It remembers what it has worked out, so make a new one after any change to
/// the ledger that could affect them.
#[derive(Default)]
pub struct Assuming {
    /// The positions that may be assumed, however far they have been searched. Without such a list, any
    /// may be that has reached its [`least_bound`].
    listed: Option<Vec<Position>>,
    supports: FxHashMap<(Position, Outcome), Option<Rc<Support>>>,
}

impl Assuming {
    pub fn only(positions: &[Position]) -> Self {
        Assuming { listed: Some(positions.to_vec()), ..Assuming::default() }
    }

    /// How many look-ups of a position and an outcome have been worked out so far.
    pub fn looks(&self) -> usize {
        self.supports.len()
    }

    /// The position's conditional result. There is none if the ledger has its outcome, or that follows
    /// with no assumption.
    pub fn result(&mut self, catalogue: &Catalogue, position: &Position) -> Option<Derivation> {
        let outcomes =
            [Outcome::N, Outcome::P].into_iter().filter(|_| position.gcd().is_multiple_of(3));
        let support =
            outcomes.filter_map(|outcome| self.support(catalogue, position, outcome)).next()?;
        (!support.assumes.is_empty()).then(|| Derivation::of(&support))
    }

    /// Whether the position is N, with assumptions or without.
    pub fn is_n(&mut self, catalogue: &Catalogue, position: &Position) -> bool {
        self.support(catalogue, position, Outcome::N).is_some()
    }

    /// A derivation of this outcome, unless the ledger has one of its own.
    pub fn outcome(
        &mut self,
        catalogue: &Catalogue,
        position: &Position,
        outcome: Outcome,
    ) -> Option<Derivation> {
        let support = self.support(catalogue, position, outcome).filter(|it| it.claim.is_some())?;
        Some(Derivation::of(&support))
    }

    /// A derivation that the move `n` wins.
    pub fn winning_move(
        &mut self,
        catalogue: &Catalogue,
        position: &Position,
        n: u32,
    ) -> Option<Derivation> {
        let child = position.is_legal(n).then(|| position.adjoin(n))?;
        let premise = self.support(catalogue, &child, Outcome::P)?;
        Some(Derivation::of(&Support::by_step(position, ConditionalStep::Move(n), vec![premise])))
    }

    fn support(
        &mut self,
        catalogue: &Catalogue,
        position: &Position,
        outcome: Outcome,
    ) -> Option<Rc<Support>> {
        if theorems::is_ender(position) {
            return (outcome == Outcome::N).then(|| Support::proved(None));
        }
        let key = (position.clone(), outcome);
        if let Some(known) = self.supports.get(&key) {
            return known.clone();
        }
        let support = match (grounds::in_ledger(catalogue, position), outcome) {
            (Some((known, ground)), _) => (known == outcome).then(|| Support::proved(Some(ground))),
            (None, Outcome::N) => self.by_best_move(catalogue, position).map(Rc::new),
            (None, Outcome::P) => self.by_all_moves(catalogue, position).map(Rc::new),
        };
        self.supports.insert(key, support.clone());
        support
    }

    /// Shows a position N by a move to gcd 3. It prefers a move that wins with no assumption, and then the
    /// fewest and best searched assumptions.
    fn by_best_move(&mut self, catalogue: &Catalogue, position: &Position) -> Option<Support> {
        let winners = moves_to_gcd_3(position).into_iter();
        let winners = winners
            .filter_map(|(n, child)| Some((n, self.support(catalogue, &child, Outcome::P)?)));
        let (n, premise) =
            winners.min_by_key(|(_, it)| (it.assumes.len(), Reverse(it.least_searched)))?;
        Some(Support::by_step(position, ConditionalStep::Move(n), vec![premise]))
    }

    /// Shows a position with gcd 3 to be P, by showing that all its moves lose. The coprime moves come
    /// first, as they rule out most positions in one look.
    fn by_all_moves(&mut self, catalogue: &Catalogue, position: &Position) -> Option<Support> {
        let core = SegmentId::first_of(position).filter(|_| position.gcd() == 3)?.core;
        if core.frobenius() > MOST_FROBENIUS || position.generators() == [3] {
            return None;
        }
        let (mut moves, mut own_bound) = (vec![], None);
        if core.is_symmetric() {
            moves.extend(core.gaps().filter(|&gap| gap > 1 && gap % 3 != 0));
            moves.reverse();
        } else {
            own_bound = Some(self.bound_if_assumable(catalogue, position, &core)?);
        }
        let children =
            moves.into_iter().chain(moves_keeping_gcd(&core, 3)).map(|n| position.adjoin(n));
        let premises = children.map(|child| self.support(catalogue, &child, Outcome::N));
        let step =
            if own_bound.is_some() { ConditionalStep::Assumed } else { ConditionalStep::Short };
        let mut support = Support::by_step(position, step, premises.collect::<Option<_>>()?);
        if let Some(bound) = own_bound {
            support.assumes.insert(position.clone());
            support.least_searched = support.least_searched.min(bound);
        }
        Some(support)
    }

    fn bound_if_assumable(
        &self,
        catalogue: &Catalogue,
        position: &Position,
        core: &Semigroup,
    ) -> Option<u32> {
        let bound = || Some(Bound::of(catalogue, position)?.no_winner_up_to);
        match &self.listed {
            Some(listed) => listed.contains(position).then(|| bound().unwrap_or(0)),
            // Only a block can reach the least bound, and looking for a block is quicker than working out a
            // bound.
            None => {
                catalogue.block(crate::format::name::Engine::Gcd3, core.generators())?;
                // A winner beyond the bound may have been found by a question about that one move.
                let bound = bound().filter(|&bound| bound >= least_bound(core))?;
                moves_into_claims(catalogue, position).is_empty().then_some(bound)
            }
        }
    }
}
