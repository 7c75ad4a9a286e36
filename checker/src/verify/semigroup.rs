//! Which numbers are sums of given ones.

use super::{name, require};
use crate::error::{Error, Result};
use num_integer::Integer;

const MAX_MULTIPLICITY: u32 = 1 << 18;

/// Bounds the multiplicity times the count of generators, and so the time of one step.
const MAX_WORK: u64 = 1 << 28;

/// The sums of some numbers, as the least sum in each residue class of one of them.
#[derive(Clone)]
pub struct Sums {
    least: Vec<u64>,
}

impl Sums {
    const NONE: u64 = u64::MAX;

    pub fn multiples_of(modulus: u32) -> Self {
        let mut least = vec![Self::NONE; modulus as usize];
        least[0] = 0;
        Sums { least }
    }

    pub fn contains(&self, n: u64) -> bool {
        n >= self.least[self.residue(n)]
    }

    /// The least sum in each residue class that has one, by ascending residue.
    pub fn apery_set(&self) -> impl Iterator<Item = u64> {
        self.least.iter().copied().filter(|&least| least != Self::NONE)
    }

    /// Adds `n` to the numbers whose sums are held.
    ///
    /// Adding `n` again and again goes round a cycle of residues. The first lap passes the least sum on the
    /// cycle, which is final, and the second carries it to all the others.
    pub fn include(&mut self, n: u32) {
        let (modulus, step) = (self.least.len(), self.residue(n.into()));
        let cycles = step.gcd(&modulus);
        for mut from in 0..cycles {
            for _ in 0..2 * (modulus / cycles) {
                let to = if from + step < modulus { from + step } else { from + step - modulus };
                self.least[to] = self.least[to].min(self.least[from].saturating_add(n.into()));
                from = to;
            }
        }
    }

    fn residue(&self, n: u64) -> usize {
        (n % self.least.len() as u64) as usize
    }
}

/// A numerical semigroup: the sums of positive numbers with gcd 1.
pub struct Semigroup {
    /// The minimal generators, ascending.
    pub generators: Vec<u32>,
    pub sums: Sums,
}

impl Semigroup {
    pub fn generated_by(numbers: impl IntoIterator<Item = u32>) -> Result<Self> {
        let mut numbers: Vec<u32> = numbers.into_iter().collect();
        numbers.sort_unstable();
        require!(gcd(&numbers) == 1 && numbers[0] > 0, "{} is no semigroup", name(&numbers));
        let least = numbers[0];
        if least > MAX_MULTIPLICITY || u64::from(least) * numbers.len() as u64 > MAX_WORK {
            return Err(Error::TooLarge(format!(
                "{} is beyond the checker, whose limits are a multiplicity of \
                 {MAX_MULTIPLICITY} and {MAX_WORK} for that times the count of generators",
                name(&numbers)
            )));
        }
        let mut semigroup = Semigroup { generators: vec![least], sums: Sums::multiples_of(least) };
        for n in numbers {
            if !semigroup.contains(n.into()) {
                semigroup.sums.include(n);
                semigroup.generators.push(n);
            }
        }
        Ok(semigroup)
    }

    /// The position with these generators, divided by their gcd.
    pub fn core_of(position: &[u32]) -> Result<Self> {
        let gcd = gcd(position).max(1);
        Self::generated_by(position.iter().map(|n| n / gcd))
    }

    pub fn with(&self, n: u32) -> Result<Self> {
        Self::generated_by(self.generators.iter().copied().chain([n]))
    }

    pub fn contains(&self, n: u64) -> bool {
        self.sums.contains(n)
    }

    pub fn multiplicity(&self) -> u32 {
        self.generators[0]
    }

    /// The least number from which on all are members.
    pub fn conductor(&self) -> u64 {
        self.sums.apery_set().max().unwrap_or(0) + 1 - u64::from(self.multiplicity())
    }

    /// The largest gap, or 0 for the naturals.
    pub fn frobenius(&self) -> u64 {
        self.conductor().saturating_sub(1)
    }

    pub fn gaps(&self) -> impl Iterator<Item = u64> {
        (1..self.conductor()).filter(|&n| !self.contains(n))
    }

    /// Whether half of the numbers below the conductor are gaps.
    pub fn is_symmetric(&self) -> bool {
        let multiplicity = u64::from(self.multiplicity());
        let genus: u128 = self.sums.apery_set().map(|n| u128::from(n / multiplicity)).sum();
        2 * genus == u128::from(self.conductor())
    }
}

/// The greatest common divisor, or 0 for an empty list.
pub fn gcd(numbers: &[u32]) -> u32 {
    numbers.iter().fold(0, |gcd, n| gcd.gcd(n))
}

/// The minimal generators of the sums of some positive numbers, ascending.
pub fn minimal_generators(mut numbers: Vec<u32>) -> Result<Vec<u32>> {
    numbers.sort_unstable();
    numbers.dedup();
    let Some(&least) = numbers.first() else { return Ok(numbers) };
    numbers.retain(|&n| n == least || !n.is_multiple_of(least));
    // Two numbers need no table, however large they are.
    if numbers.len() <= 2 {
        return Ok(numbers);
    }
    let gcd = gcd(&numbers);
    Ok(Semigroup::core_of(&numbers)?.generators.iter().map(|n| n * gcd).collect())
}
