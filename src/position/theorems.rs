//! The theorems of docs/mathematics.md, as the engines use them. The checker has its own copy.

use super::{MAX_NUMBER, Position};
use num_integer::Integer;

pub fn is_prime(n: u32) -> bool {
    n > 1 && prime_factors(n) == [n]
}

/// The distinct prime factors of `n`, ascending.
pub fn prime_factors(mut n: u32) -> Vec<u32> {
    let mut factors = vec![];
    let mut p = 2;
    while n > 1 && p <= n / p {
        if n.is_multiple_of(p) {
            factors.push(p);
        }
        while n.is_multiple_of(p) {
            n /= p;
        }
        p += 1;
    }
    factors.extend((n > 1).then_some(n));
    factors
}

/// Whether the position divided by its gcd is known to be symmetric, as every coprime pair is.
pub fn has_symmetric_core(position: &Position) -> bool {
    matches!(position.generators().len(), 1 | 2)
        || position.reduced().is_some_and(|core| core.is_symmetric())
}

/// Hutchings: a finite symmetric position other than {2,3} is N.
pub fn is_ender(position: &Position) -> bool {
    position.gcd() == 1 && position.generators() != [2, 3] && has_symmetric_core(position)
}

/// Hutchings: {p} is P for a prime p of at least 5.
pub fn is_winning_prime(position: &Position) -> bool {
    matches!(*position.generators(), [p] if p >= 5 && is_prime(p))
}

/// Whether the position is short: its gcd is prime, and it is known to be symmetric once divided by that.
pub fn is_short(position: &Position) -> bool {
    is_prime(position.gcd()) && has_symmetric_core(position)
}

/// The least opening that the literature leaves open. It is for messages, and decides nothing.
pub const LEAST_OPEN_OPENING: u32 = 16;

/// Whether an opening can only be decided through its replies: a product of several 2s and 3s.
pub fn needs_replies(opening: u32) -> bool {
    opening > 3 && prime_factors(opening).iter().all(|&p| p < 5)
}

/// The legal replies to an opening that Hutchings' theorem does not rule out, ascending.
pub fn replies(opening: u32) -> impl Iterator<Item = u32> {
    (2..=MAX_NUMBER).filter(move |reply| reply.gcd(&opening) > 1 && !reply.is_multiple_of(&opening))
}

/// Whether an answer makes the opening or the reply redundant, as 3 does after 16 and 2. It then only
/// repeats what is known of a smaller position. This is for messages, and decides nothing.
pub fn is_routine_answer(position: &Position, answer: u32) -> bool {
    position.adjoin(answer).generators().len() <= 2
}

/// The number that the Pairing rule pairs with `n`, which must be above 1 and not a sum of 8s and 12s.
pub fn mate(n: u32) -> u32 {
    match n {
        2 | 3 => 5 - n,
        4 | 6 => 10 - n,
        _ if n % 2 == 1 => n ^ 2,
        _ => n ^ 4,
    }
}

/// The paired position that one move leads to, if the position lacks only the mate of a generator.
pub fn paired_child(position: &Position) -> Option<Position> {
    let holds_8_and_12 = !position.is_legal(8) && !position.is_legal(12);
    let unpaired =
        position.generators().iter().filter(|&&n| holds_8_and_12 && (n == 4 || n % 4 != 0));
    let mates = unpaired.map(|&n| mate(n)).filter(|&n| n <= MAX_NUMBER && position.is_legal(n));
    mates.map(|n| position.adjoin(n)).find(is_paired)
}

/// Pairing: a position that holds 8 and 12 and, of each pair, both or neither, is P.
pub fn is_paired(position: &Position) -> bool {
    if position.generators().first().is_none_or(|&least| least > 8) {
        return false;
    }
    let mut apery = super::semigroup::Apery::of_multiples(8);
    position.generators().iter().for_each(|&n| apery.adjoin(n));
    // Adding 8 keeps pairs together from 5 on, so the least member of each residue class decides.
    let small = (2..=15).filter(|&n| apery.contains(n));
    let mut members = small.chain(apery.members());
    let is_paired_up = |n: u64| {
        let mate = u32::try_from(n).map_or(n ^ if n % 2 == 1 { 2 } else { 4 }, |n| mate(n).into());
        (n.is_multiple_of(4) && n != 4) || apery.contains(mate)
    };
    !position.is_legal(8) && !position.is_legal(12) && members.all(is_paired_up)
}
