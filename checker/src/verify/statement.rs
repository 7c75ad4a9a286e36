//! Checks what is said of a position beyond its outcome: lists of moves, and answers to them.

use super::claim::{Deduction, after};
use super::semigroup::{Semigroup, gcd, minimal_generators};
use super::theorems::{flaw_in_pairing, is_prime, mate};
use super::{name, require};
use crate::error::{Error, Result};
use crate::format::claim::Step;
use crate::format::name::Engine;
use crate::format::segment::{BlockSummary, Tail, segment_of_row};
use crate::stop::Stop;
use num_integer::Integer;
use std::collections::{BTreeSet, HashMap, HashSet};

/// Each legal move x = `first` + k · `step` is answered by x + `offset`.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Progression {
    pub first: u32,
    pub step: u32,
    pub offset: i64,
}

/// Something that is said of one position and its moves, for the checker to confirm.
#[derive(Clone, Debug)]
pub enum Statement {
    /// Every move that is not in this list leads to N.
    OnlyWinners(Vec<u32>),
    /// The move is legal, and the answer then wins.
    Answer { first_move: u32, answer: u32 },
    /// The answer that the progression gives to each of its moves wins.
    Family(Progression),
    /// Every move is one of these, or is in one of the families.
    AllMoves(Vec<u32>, Vec<Progression>),
    /// The position is short, and this list has all its *loud* moves, which are those that Quiet End does not
    /// rule out. So every other move leads to a symmetric position other than {2,3}.
    AllLoudMoves(Vec<u32>),
}

type MoveIterator = Box<dyn Iterator<Item = u64>>;

impl Statement {
    pub(super) fn check(
        &self,
        deduction: &mut Deduction<'_>,
        position: &[u32],
        stop: &Stop,
    ) -> Result<()> {
        require!(position.iter().all(|&n| n > 1), "a position holds only numbers above 1");
        require!(minimal_generators(position.to_vec())? == position, "its name is not minimal");
        match self {
            Statement::OnlyWinners(winners) => {
                for n in possible_winners(deduction, position)? {
                    stop.check()?;
                    let next = after(position, n)?;
                    let is_listed = n == 1 || next == position || winners.contains(&(n as u32));
                    require!(is_listed || deduction.is_n(&next)?, "the move {n} may win too");
                }
                Ok(())
            }
            Statement::Answer { first_move, answer } => {
                check_answer(deduction, position, (*first_move).into(), (*answer).into())
            }
            Statement::Family(family) => check_family(deduction, position, *family),
            Statement::AllMoves(moves, families) => check_cover(position, moves, families, stop),
            Statement::AllLoudMoves(moves) => {
                require!(position != [2] && position != [3], "it has a move to {{2,3}}");
                let listed: HashSet<u64> = moves.iter().map(|&n| n.into()).collect();
                let loud = loud_moves(position)?;
                let mut loud = loud.ok_or_else(|| Error::Rejected("it is not short".into()))?;
                require!(loud.all(|n| listed.contains(&n)), "Quiet End leaves another move");
                Ok(())
            }
        }
    }
}

fn gaps(semigroup: Semigroup) -> impl Iterator<Item = u64> {
    (1..semigroup.conductor()).filter(move |&n| !semigroup.contains(n))
}

/// The moves of a short position that Quiet End does not rule out: those that keep the gcd, and the gaps of
/// the core above 1 that are coprime to the gcd. `None` if the position is not short.
fn loud_moves(position: &[u32]) -> Result<Option<MoveIterator>> {
    if !is_prime(gcd(position)) {
        return Ok(None);
    }
    let (g, core) = (u64::from(gcd(position)), Semigroup::core_of(position)?);
    let moves = move |u: u64| {
        [u.saturating_mul(g)].into_iter().chain((u > 1 && !u.is_multiple_of(g)).then_some(u))
    };
    Ok(core.is_symmetric().then(|| Box::new(gaps(core).flat_map(moves)) as MoveIterator))
}

/// A finite list that includes every winning move. It may hold losing and illegal moves too.
fn possible_winners(deduction: &Deduction<'_>, position: &[u32]) -> Result<MoveIterator> {
    if let Some(moves) = loud_moves(position)? {
        // Quiet End does not cover the moves to {2,3}.
        return Ok(Box::new(moves.chain([2, 3])));
    }
    if gcd(position) == 3 {
        let core = Semigroup::core_of(position)?;
        let block = deduction.blocks.summary(Engine::Gcd3, &core.generators);
        require!(block.tail.ends_block(), "nothing bounds its winning moves");
        let coprime = block.winning_rows.into_iter().map(u64::from);
        return Ok(Box::new(gaps(core).map(|gap| 3 * gap).chain(coprime)));
    }
    let least_odd = position.iter().find(|&n| n % 2 == 1);
    let half = match gcd(position) {
        1 => Deduction::half_of_finite(position)?,
        2 => Some(Semigroup::core_of(position)?),
        _ => None,
    };
    let block = half.as_ref().map(|half| deduction.blocks.summary(Engine::Gcd2, &half.generators));
    let (block, half) = (block.unwrap_or(BlockSummary::empty(Engine::Gcd2)), half);
    let near_rows = match (&half, least_odd.map(|x| x / 2)) {
        (Some(_), None) if block.tail.ends_block() => 0..0,
        // By the table of moves, a lower row is reached in its pure cell, and a higher one never.
        (Some(half), Some(row)) if block.covers(segment_of_row(row)) => {
            u64::from(row).saturating_sub(half.frobenius())..u64::from(row) + half.frobenius() + 1
        }
        _ => {
            require!(gcd(position) == 1, "nothing bounds its winning moves");
            return Ok(Box::new(gaps(Semigroup::core_of(position)?)));
        }
    };
    let rows = near_rows.chain(block.winning_rows.into_iter().map(u64::from));
    let even = half.into_iter().flat_map(gaps).map(|gap| 2 * gap);
    Ok(Box::new(even.chain(rows.map(|row| 2 * row + 1))))
}

fn check_answer(
    deduction: &mut Deduction<'_>,
    position: &[u32],
    n: u64,
    answer: u64,
) -> Result<()> {
    require!(n > 1 && answer > 1, "a move is a number above 1");
    let moved = after(position, n)?;
    let answered = after(&moved, answer)?;
    require!(moved != position && answered != moved, "{n} or its answer {answer} is illegal");
    let wins = deduction.accepted.get(&moved) == Some(&Step::Move(answer as u32))
        || flaw_in_pairing(&answered).is_none()
        || deduction.is_p(&answered)?;
    require!(wins, "{n} and {answer} lead to {}, not known to be P", name(&answered));
    Ok(())
}

fn check_family(
    deduction: &mut Deduction<'_>,
    position: &[u32],
    family: Progression,
) -> Result<()> {
    let (first, step) = (u64::from(family.first), u64::from(family.step));
    let answer_to = |n: u64| n.checked_add_signed(family.offset);
    require!(step > 0, "a family has the step 0");
    if flaw_in_pairing(position).is_none() {
        // Apart from 2, 3, 4 and 6, the way to a mate depends on the residue modulo 8.
        let is_regular = step.is_multiple_of(4) && first > 4 && first != 6;
        let are_mates =
            [first, first + step].iter().all(|&n| mate(n).is_some_and(|m| Some(m) == answer_to(n)));
        require!(is_regular && are_mates, "the answers from {first} on are not the mates");
        return Ok(());
    }
    // An odd x above f and an odd answer lead to a cell whose shape depends on the offset alone.
    // Its row moves on by whole periods, so the first member stands for all.
    require!(gcd(position) == 2, "a family needs Pairing or a period");
    let half = Semigroup::core_of(position)?;
    let Tail::Periodic { preperiod, period } =
        deduction.blocks.summary(Engine::Gcd2, &half.generators).tail
    else {
        return Err(Error::Rejected("its block is not periodic".into()));
    };
    let answer = answer_to(first).unwrap_or(0);
    let repeats = first % 2 == 1
        && answer % 2 == 1
        && first.min(answer) > half.frobenius()
        && first.min(answer) / 2 >= preperiod.into()
        && step.is_multiple_of(2 * u64::from(period));
    require!(repeats, "the answers from {first} on are not shown to repeat every {step}");
    check_answer(deduction, position, first, answer)
}

/// Checks that every legal move is in `moves` or in a family. It goes up each residue class until it meets a
/// member of the position or of a family, since all the rest of the class is then covered in the same way.
fn check_cover(
    position: &[u32],
    moves: &[u32],
    families: &[Progression],
    stop: &Stop,
) -> Result<()> {
    require!(!position.is_empty(), "the start has more moves");
    let (g, core) = (u64::from(gcd(position)), Semigroup::core_of(position)?);
    let listed: HashSet<u64> = moves.iter().map(|&n| n.into()).collect();
    let steps: BTreeSet<u64> = families.iter().map(|family| family.step.into()).collect();
    require!(!steps.contains(&0), "a family has the step 0");
    let class = |family: &Progression| (family.step.into(), (family.first % family.step).into());
    let firsts: HashMap<(u64, u64), u64> =
        families.iter().map(|family| (class(family), family.first.into())).collect();
    let ends_class = |n: u64| {
        let has_n = |&step: &u64| firsts.get(&(step, n % step)).is_some_and(|&first| first <= n);
        n.is_multiple_of(g) && core.contains(n / g) || steps.iter().any(has_n)
    };
    let modulus = steps.iter().try_fold(u64::from(position[0]), |modulus, step| {
        Some(modulus.lcm(step)).filter(|&modulus| modulus <= u32::MAX.into())
    });
    let modulus =
        modulus.ok_or_else(|| Error::TooLarge("the families have too long a period".into()))?;
    for residue in 0..modulus {
        stop.check()?;
        for n in (0..).map(|k| residue + k * modulus).take_while(|&n| !ends_class(n)) {
            require!(n == 1 || listed.contains(&n), "the move {n} has no answer");
        }
    }
    Ok(())
}
