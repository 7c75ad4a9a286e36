//! The usual published search for a finite position: every state memoised, moves ascending.

use crate::kunz::{Kunz, Map, Modulus};

/// The least winning move, or 0 in a P-position.
fn solve(modulus: &Modulus, memo: &mut Map<u16>, position: Kunz) -> usize {
    if let Some(&known) = memo.get(&position) {
        return known as usize;
    }
    let top =
        (1..modulus.m).map(|r| (r + modulus.m * position.0[r] as usize).saturating_sub(modulus.m));
    let largest = top.max().unwrap();
    let mut answered = [0u64; 64];
    let (mut quotient, mut residue) = (0, 1);
    let mut winner = 0;
    for n in 2..=largest {
        residue += 1;
        if residue == modulus.m {
            (quotient, residue) = (quotient + 1, 0);
        }
        if quotient >= position.0[residue] || answered[n / 64] >> (n % 64) & 1 == 1 {
            continue;
        }
        let reply = solve(modulus, memo, modulus.adjoin(position, n, largest));
        if reply == 0 {
            winner = n;
            break;
        }
        answered[reply / 64] |= 1 << (reply % 64);
    }
    memo.insert(position, winner as u16);
    winner
}

/// Prints the outcome, a winning move and the count of positions visited.
pub fn run(coins: &[usize]) {
    let modulus = Modulus::new(coins[0]);
    let mut memo = Map::default();
    match solve(&modulus, &mut memo, modulus.generate(coins.iter().copied())) {
        0 => println!("P - {}", memo.len()),
        winner => println!("N {winner} {}", memo.len()),
    }
}
