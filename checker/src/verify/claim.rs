//! Checks claims, each one step from what is accepted already, so that there can be no cycle.

use super::cases::check_splits;
use super::cells::{fetch, stored_row, unpack};
use super::journal::JournalChecker;
use super::semigroup::{Semigroup, gcd, minimal_generators};
use super::shapes::Half;
use super::statement::Statement;
use super::theorems::{Theorem, flaw_in_pairing, is_n_by_symmetry, is_prime};
use super::{after_words, name, require};
use crate::error::{Error, Result};
use crate::format::claim::{Cases, Claim, Grounds, Step};
use crate::format::evidence::{Bound, Implication};
use crate::format::name::{Engine, SegmentName};
use crate::format::segment::{SegmentSource, Tail, rows_of_segment, segment_of_row};
use crate::stop::Stop;
use std::collections::{BTreeSet, HashMap, HashSet};

/// The pieces and the theorems that a check used directly.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Used {
    pub grounds: Grounds,
    pub theorems: BTreeSet<Theorem>,
}

/// Checks claims, and holds those accepted so far. Only a position's first claim is kept.
#[derive(Default)]
pub struct ClaimChecker {
    accepted: HashMap<Vec<u32>, Step>,
    /// For each position that cases have shown N, the moves of which one wins.
    one_of: HashMap<Vec<u32>, Vec<u32>>,
}

impl ClaimChecker {
    /// Checks one step over the accepted claims, `journal`'s members and `blocks`, which must show
    /// checked segments only. A claim that holds is accepted; any other leaves no trace.
    pub fn check(
        &mut self,
        claim: &Claim,
        blocks: &dyn SegmentSource,
        journal: &JournalChecker,
    ) -> Result<Used> {
        let mut deduction = self.begin(blocks, journal);
        deduction.claim(claim)?;
        let used = deduction.into_used();
        self.recall(claim);
        Ok(used)
    }

    /// Checks a proof by cases, from the same premises as [`ClaimChecker::check`]. Only its conclusion is
    /// accepted, and nothing from a branch.
    pub fn check_cases(
        &mut self,
        cases: &Cases,
        blocks: &dyn SegmentSource,
        journal: &JournalChecker,
        stop: &Stop,
    ) -> Result<Used> {
        let mut deduction = self.begin(blocks, journal);
        let position = name(&cases.position);
        let checked = deduction.cases(cases, stop);
        checked.map_err(after_words(format!("{position} is not shown N by cases: ")))?;
        let used = deduction.into_used();
        self.one_of.entry(cases.position.clone()).or_insert_with(|| cases.one_of());
        self.recall(&cases.claim());
        Ok(used)
    }

    /// Checks a bound, from the accepted claims and `blocks`, which must show checked segments only.
    pub fn check_bound(
        &self,
        bound: &Bound,
        blocks: &dyn SegmentSource,
        stop: &Stop,
    ) -> Result<Used> {
        let journal = JournalChecker::default();
        let mut deduction = self.begin(blocks, &journal);
        let words =
            format!("the bound {} is not shown for {}: ", bound.up_to, name(&bound.position));
        deduction.bound(bound, stop).map_err(after_words(words))?;
        Ok(deduction.into_used())
    }

    /// Checks an implication, from the same premises as [`ClaimChecker::check`]. Nothing that it concludes is
    /// accepted as an outcome.
    pub fn check_implication(
        &self,
        implication: &Implication,
        blocks: &dyn SegmentSource,
        journal: &JournalChecker,
        stop: &Stop,
    ) -> Result<Used> {
        let mut deduction = self.begin(blocks, journal);
        deduction
            .implication(implication, stop)
            .map_err(after_words("an implication fails: ".into()))?;
        Ok(deduction.into_used())
    }

    /// The moves of which one wins, if the claim is by cases that were accepted here.
    pub fn one_of(&self, claim: &Claim) -> Option<&[u32]> {
        self.one_of.get(&claim.position).filter(|_| claim.step == Step::Cases).map(Vec::as_slice)
    }

    fn begin<'a>(
        &'a self,
        blocks: &'a dyn SegmentSource,
        journal: &'a JournalChecker,
    ) -> Deduction<'a> {
        let (accepted, one_of, (in_branch, grounds, theorems)) =
            (&self.accepted, &self.one_of, Default::default());
        Deduction { accepted, one_of, in_branch, blocks, journal, grounds, theorems }
    }

    /// Checks a statement about a position, from the accepted claims and `blocks`, which must show checked
    /// segments only.
    pub fn confirm(
        &self,
        position: &[u32],
        statement: &Statement,
        blocks: &dyn SegmentSource,
        stop: &Stop,
    ) -> Result<()> {
        let journal = JournalChecker::default();
        let checked = statement.check(&mut self.begin(blocks, &journal), position, stop);
        checked.map_err(after_words(format!("in {}, ", name(position))))
    }

    /// Checks that a strategy wins every position in it for the second player. Only the families of a periodic
    /// position need `blocks`.
    pub fn confirm_strategy(
        &self,
        entries: &[super::StrategyEntry],
        blocks: &dyn SegmentSource,
        stop: &Stop,
    ) -> Result<()> {
        self.begin(blocks, &JournalChecker::default()).strategy(entries, stop)
    }

    /// Takes in a claim that this version of the checker accepted in an earlier run.
    pub fn recall(&mut self, claim: &Claim) {
        self.accepted.entry(claim.position.clone()).or_insert(claim.step);
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Outcome {
    P,
    N,
}

impl Outcome {
    /// P if the condition holds, and N otherwise.
    pub fn p_if(is_p: bool) -> Self {
        if is_p { Outcome::P } else { Outcome::N }
    }
}

/// The check of one claim, proof by cases, bound, implication, statement or strategy. It borrows what has
/// been accepted already, and records in `grounds` and `theorems` what it uses.
pub(super) struct Deduction<'a> {
    pub accepted: &'a HashMap<Vec<u32>, Step>,
    one_of: &'a HashMap<Vec<u32>, Vec<u32>>,
    /// The outcomes that are assumed or derived in the branch or the implication at hand.
    pub in_branch: HashSet<(Vec<u32>, Outcome)>,
    pub blocks: &'a dyn SegmentSource,
    journal: &'a JournalChecker,
    pub grounds: Grounds,
    pub theorems: BTreeSet<Theorem>,
}

impl Deduction<'_> {
    fn into_used(self) -> Used {
        Used { grounds: self.grounds, theorems: self.theorems }
    }

    pub fn claim(&mut self, Claim { position, step }: &Claim) -> Result<()> {
        let outcome = if step.proves_p() { 'P' } else { 'N' };
        let checked = self.step(position, *step);
        checked.map_err(after_words(format!("{} is not shown {outcome}: ", name(position))))
    }

    fn cases(&mut self, Cases { position, branches }: &Cases, stop: &Stop) -> Result<()> {
        check_splits(&Vec::from_iter(branches), 0)?;
        for branch in branches {
            self.in_branch.clear();
            for assumption in &branch.assumptions {
                stop.check()?;
                check_name(&assumption.position)?;
                self.in_branch
                    .insert((assumption.position.clone(), Outcome::p_if(assumption.is_p)));
            }
            for claim in &branch.claims {
                stop.check()?;
                self.claim(claim)?;
                self.in_branch
                    .insert((claim.position.clone(), Outcome::p_if(claim.step.proves_p())));
            }
            let wins =
                |last: &Claim| last.position == *position && last.step.winning_move().is_some();
            require!(
                branch.claims.last().is_some_and(wins),
                "a branch does not end in a move that wins it"
            );
        }
        Ok(())
    }

    fn step(&mut self, position: &[u32], step: Step) -> Result<()> {
        match check_name(position) {
            // The step `Move` depends only on the monoid that the generators give, whether or not they are
            // minimal. So it may go on when they are too large for their minimality to be tested.
            Err(Error::TooLarge(_)) if matches!(step, Step::Move(_)) => {}
            checked => checked?,
        }
        let g = gcd(position);
        match step {
            Step::Move(n) => {
                require!(n > 1, "naming {n} is no move");
                let next = after(position, n.into())?;
                // A sum of other members is no minimal generator.
                require!(next.contains(&n) && !position.contains(&n), "the move {n} is illegal");
                require!(self.is_p(&next)?, "{n} leads to {}, not known to be P", name(&next));
            }
            Step::Symmetric => {
                let applies = is_n_by_symmetry(position)?;
                require!(applies, "it is not a finite symmetric position other than {{2,3}}");
                self.theorems.insert(Theorem::Symmetric);
            }
            Step::Prime => {
                require!(position == [g] && g >= 5 && is_prime(g), "it is no prime of at least 5");
                self.theorems.insert(Theorem::Prime);
            }
            Step::Pairing => {
                if let Some(flaw) = flaw_in_pairing(position) {
                    return Err(Error::Rejected(format!("Pairing does not apply, as {flaw}")));
                }
                self.theorems.insert(Theorem::Pairing);
            }
            Step::Short => {
                require!(is_prime(g), "Quiet End needs a prime gcd, and it has {g}");
                require!(position != [2] && position != [3], "it has a move to {{2,3}}");
                let core = Semigroup::core_of(position)?;
                require!(core.is_symmetric(), "Quiet End does not apply, as it is long");
                let g = u64::from(g);
                self.all_lose(position, core.gaps().map(|u| u.saturating_mul(g)))?;
                self.all_lose(position, core.gaps().filter(|&z| z > 1 && z % g != 0))?;
                self.theorems.extend([Theorem::Symmetric, Theorem::QuietEnd]);
            }
            Step::Periodic => {
                require!(g == 2, "Periodicity needs gcd 2, and it has {g}");
                let half = Semigroup::core_of(position)?;
                let block = self.blocks.summary(Engine::Gcd2, &half.generators);
                require!(matches!(block.tail, Tail::Periodic { .. }), "its block is not periodic");
                self.all_lose(position, half.gaps().map(|u| 2 * u))?;
                let last = block.segments.saturating_sub(1);
                self.grounds.segments.insert(SegmentName::of_half(&half.generators, last));
                self.theorems.insert(Theorem::Periodicity);
            }
            Step::Cell => {
                require!(g == 1 && self.cell_is(position, Outcome::P)?, "it is no checked P cell");
            }
            Step::Journal => {
                require!(self.is_member(position), "it is not in the journal");
            }
            Step::Cases => {
                require!(self.one_of.contains_key(position), "no cases are given for it");
            }
        }
        Ok(())
    }

    /// Requires each of `moves` to lead to a position that is known to be N.
    pub fn all_lose(&mut self, position: &[u32], moves: impl Iterator<Item = u64>) -> Result<()> {
        for n in moves {
            let next = after(position, n)?;
            require!(self.is_n(&next)?, "{n} leads to {}, not known to be N", name(&next));
        }
        Ok(())
    }

    /// Whether the position is known to be P. False means only that it is not known to be.
    pub fn is_p(&mut self, position: &[u32]) -> Result<bool> {
        Ok(self.is_claimed(position, Outcome::P)
            || gcd(position) == 1
                && (self.is_member(position) || self.cell_is(position, Outcome::P)?))
    }

    /// Whether the position is known to be N. False means only that it is not known to be.
    pub fn is_n(&mut self, position: &[u32]) -> Result<bool> {
        if is_n_by_symmetry(position)? {
            self.theorems.insert(Theorem::Symmetric);
            return Ok(true);
        }
        Ok(self.is_claimed(position, Outcome::N)
            || gcd(position) == 1 && self.cell_is(position, Outcome::N)?
            || self.has_winning_row(position))
    }

    fn is_claimed(&mut self, position: &[u32], outcome: Outcome) -> bool {
        let step =
            self.accepted.get(position).filter(|step| Outcome::p_if(step.proves_p()) == outcome);
        self.grounds.claims.extend(step.map(|&step| Claim { position: position.to_vec(), step }));
        step.is_some() || self.in_branch.contains(&(position.to_vec(), outcome))
    }

    fn is_member(&mut self, position: &[u32]) -> bool {
        let is_member = self.journal.contains(position);
        self.grounds.members.extend(is_member.then(|| position.to_vec()));
        is_member
    }

    fn has_winning_row(&mut self, position: &[u32]) -> bool {
        let Some(engine) = Engine::for_gcd(gcd(position)) else { return false };
        let core: Vec<u32> = position.iter().map(|n| n / engine.gcd()).collect();
        let row = self.blocks.summary(engine, &core).winning_rows.first().copied();
        let segment = |row| SegmentName::new(engine, &core, engine.segment_of_row(row));
        self.grounds.segments.extend(row.map(segment));
        row.is_some()
    }

    /// The half of a finite position's even members, unless that is too large to have a block.
    pub fn half_of_finite(position: &[u32]) -> Result<Option<Semigroup>> {
        if position[0] > 64 {
            return Ok(None);
        }
        // An even member is a sum of even generators and of pairs of odd ones.
        let (odd, even): (Vec<u32>, Vec<u32>) = position.iter().partition(|&n| n % 2 == 1);
        let pairs = odd.iter().flat_map(|&a| odd.iter().map(move |&b| a.midpoint(b)));
        Semigroup::generated_by(even.iter().map(|n| n / 2).chain(pairs)).map(Some)
    }

    /// Whether a block shows that the finite `position` has this outcome.
    fn cell_is(&mut self, position: &[u32], outcome: Outcome) -> Result<bool> {
        // The look-up with gcd 2 fails if its cells have been evicted. That with gcd 3 needs only the winning
        // rows, so it is tried before such an error is returned.
        match self.gcd2_cell_is(position, outcome) {
            Ok(true) => Ok(true),
            otherwise => {
                if self.gcd3_cell_is(position, outcome)? {
                    Ok(true)
                } else {
                    otherwise
                }
            }
        }
    }

    /// Whether a gcd-3 block shows this outcome. That needs a position with just one generator x that is no
    /// multiple of 3. It is then 3H after the move x, for a core H that holds x, and is P just if x wins in
    /// 3H.
    fn gcd3_cell_is(&mut self, position: &[u32], outcome: Outcome) -> Result<bool> {
        let (thirds, others): (Vec<u32>, Vec<u32>) = position.iter().partition(|&n| n % 3 == 0);
        let (&[x], true) = (&others[..], position[0] <= 96) else { return Ok(false) };
        let core = Semigroup::generated_by(thirds.iter().map(|n| n / 3).chain([x]))?.generators;
        let block = self.blocks.summary(Engine::Gcd3, &core);
        let agrees = block.wins(x).map(Outcome::p_if) == Some(outcome);
        let segment = || SegmentName::new(Engine::Gcd3, &core, block.segment_deciding(x));
        self.grounds.segments.extend(agrees.then(segment));
        Ok(agrees)
    }

    fn gcd2_cell_is(&mut self, position: &[u32], outcome: Outcome) -> Result<bool> {
        let Some(Semigroup { generators: half, .. }) = Self::half_of_finite(position)? else {
            return Ok(false);
        };
        let odd = Vec::from_iter(position.iter().copied().filter(|n| n % 2 == 1));
        let block = self.blocks.summary(Engine::Gcd2, &half);
        let row = odd[0] / 2;
        let index = segment_of_row(row);
        if block.segments == 0 || !block.covers(index) {
            return Ok(false);
        }
        let found_p = match stored_row(row, block.horizon(), block.tail)? {
            None => false,
            Some(row) if odd.len() == 1 => block.winning_rows.contains(&row),
            Some(row) => self.is_p_cell(&half, &odd, row)?,
        };
        let agrees = Outcome::p_if(found_p) == outcome;
        if agrees {
            self.grounds
                .segments
                .insert(SegmentName::of_half(&half, index.min(block.segments - 1)));
        }
        Ok(agrees)
    }

    /// Whether the cell in `row` with the position's shape is P. The position's odd minimal generators x < y
    /// < … give the generators of that shape: 0, (y − x)/2, …
    fn is_p_cell(&mut self, half: &[u32], odd: &[u32], row: u32) -> Result<bool> {
        let generators: Vec<u32> = odd[1..].iter().map(|y| (y - odd[0]) / 2).collect();
        let mut place = 0;
        Half::new(half)?.for_each_shape(|shape| {
            place += u32::from(shape != generators);
            shape != generators
        });
        let index = segment_of_row(row);
        // The segment has been checked, so it has been unpacked within the memory before.
        let rows = unpack(&fetch(self.blocks, Engine::Gcd2, half, index)?, u64::MAX)?;
        let offset = (row - rows_of_segment(index).start) as usize;
        require!(offset < rows.len(), "the half {} lacks row {row}", name(half));
        self.grounds.cells.insert(SegmentName::of_half(half, index));
        Ok(rows.row(offset).contains(&place))
    }
}

/// Requires `position` to be the canonical name of a position: its minimal generators, ascending, all above
/// 1.
pub(super) fn check_name(position: &[u32]) -> Result<()> {
    require!(position.iter().all(|&n| n > 1), "a position holds only numbers above 1");
    require!(position.is_sorted_by(|a, b| a < b), "its generators are not ascending");
    require!(minimal_generators(position.to_vec())? == position, "its generators are not minimal");
    Ok(())
}

/// The minimal generators after the move `n`.
pub(super) fn after(position: &[u32], n: u64) -> Result<Vec<u32>> {
    require!(n <= u32::MAX.into(), "the move {n} is beyond what a claim can hold");
    minimal_generators([position, &[n as u32]].concat())
}
