//! Minimal generators, also for numbers too large for an Apéry set.

use super::semigroup::{Apery, MAX_MULTIPLICITY};
use num_integer::Integer;
use std::collections::BTreeSet;

/// Returns those of the positive `numbers` that are not sums of the others, ascending.
pub(super) fn minimal_generators(mut numbers: Vec<u32>) -> Vec<u32> {
    numbers.sort_unstable();
    numbers.dedup();
    let Some(&least) = numbers.first() else { return numbers };
    numbers.retain(|&n| n == least || n % least != 0);
    if numbers.len() <= 2 {
        return numbers;
    }
    let gcd = numbers.iter().fold(0, |gcd, n| n.gcd(&gcd));
    numbers.iter_mut().for_each(|n| *n /= gcd);
    if numbers[0] <= MAX_MULTIPLICITY {
        Apery::sift(&mut numbers);
    } else {
        sift_large(&mut numbers);
    }
    numbers.iter_mut().for_each(|n| *n *= gcd);
    numbers
}

/// Whether [`minimal_generators`] would take more than a moment. Every move in the position would pay that
/// cost again.
pub(super) fn is_too_costly(numbers: &[u32]) -> bool {
    const MOST_STEPS: u64 = 1 << 27;
    let gcd = numbers.iter().fold(0, |gcd, n| n.gcd(&gcd));
    let reduced: BTreeSet<u64> = numbers.iter().map(|n| (n / gcd).into()).collect();
    let (Some(&least), Some(&largest)) = (reduced.first(), reduced.last()) else { return false };
    let steps = match least <= MAX_MULTIPLICITY.into() {
        true => 2 * least * reduced.len() as u64,
        false => largest / 64 * reduced.range(..=largest - least).count() as u64,
    };
    steps > MOST_STEPS
}

/// Keeps those of the ascending `numbers` that are not sums of earlier ones, using a sieve of all sums.
/// Only the pages that hold a sum are ever written.
fn sift_large(numbers: &mut Vec<u32>) {
    let (least, largest) = (numbers[0] as usize, numbers[numbers.len() - 1] as usize);
    let mut sums = vec![0u64; largest / 64 + 2];
    sums[0] = 1;
    numbers.retain(|&n| {
        let n = n as usize;
        let (words, bits) = (n / 64, n % 64);
        if sums[words] >> bits & 1 == 1 {
            return false;
        }
        if n + least <= largest {
            // `n` is at least 64, so each word is final before it is read.
            for word in 0..=(largest - n) / 64 {
                let moved = u128::from(sums[word]) << bits;
                if moved != 0 {
                    sums[word + words] |= moved as u64;
                    sums[word + words + 1] |= (moved >> 64) as u64;
                }
            }
        }
        true
    });
}
