//! The winning moves of the game C_ord.
//!
//! A move to σ = 0 is in C_ord exactly when it changes no digit below the lowest nonzero digit of
//! σ. The other digits are chosen from the top down, and no choice is a dead end.

use super::{Base, DigitPlace, largest};

pub struct WinningMoves {
    /// What each move takes from each heap.
    pub moves: Vec<Vec<u64>>,
    /// Whether these are all the winning moves.
    pub is_complete: bool,
}

/// Returns up to `limit` winning moves, those that take from the fewest heaps first.
pub fn winning_moves(base: &Base, heaps: &[u64], limit: usize) -> WinningMoves {
    let places = base.places(largest(heaps)).skip_while(|place| place.sum(heaps) == 0);
    let places: Vec<DigitPlace> = places.collect();
    let Some(lowest) = places.first() else {
        return WinningMoves { moves: vec![], is_complete: true };
    };
    let kept: Vec<u64> = heaps.iter().map(|heap| heap % lowest.weight).collect();

    // The moves on one heap are listed apart, so that the limit cuts them last.
    let on_one_heap = (0..heaps.len()).filter_map(|heap| {
        let digit = |p: &DigitPlace| (p.digit(heaps[heap]) + p.radix - p.sum(heaps)) % p.radix;
        let left = kept[heap] + places.iter().map(|p| digit(p) * p.weight).sum::<u64>();
        let mut taken = vec![0; heaps.len()];
        taken[heap] = heaps[heap].checked_sub(left)?;
        Some(taken)
    });
    let moves = on_one_heap.collect();
    let mut search = DigitSearch { heaps, left: kept, moves, limit };
    search.choose(&places, 0, 0);

    let mut moves = search.moves;
    moves.sort_by(|a, b| heaps_touched(a).cmp(&heaps_touched(b)).then(b.cmp(a)));
    let is_complete = moves.len() <= limit;
    moves.truncate(limit);
    WinningMoves { moves, is_complete }
}

fn heaps_touched(taken: &[u64]) -> usize {
    taken.iter().filter(|&&n| n != 0).count()
}

struct DigitSearch<'a> {
    heaps: &'a [u64],
    /// What the move leaves of each heap, counting only the digits chosen so far.
    left: Vec<u64>,
    moves: Vec<Vec<u64>>,
    limit: usize,
}

impl DigitSearch<'_> {
    /// Chooses the digit of `heap` in the last of `places`, where earlier heaps' digits make `sum`.
    fn choose(&mut self, places: &[DigitPlace], heap: usize, sum: u64) {
        let Some((place, lower)) = places.split_last() else {
            let taken: Vec<u64> = self.heaps.iter().zip(&self.left).map(|(a, b)| a - b).collect();
            return self.moves.extend((heaps_touched(&taken) > 1).then_some(taken));
        };
        if heap == self.heaps.len() {
            return self.choose(lower, 0, 0);
        }
        let room = |i: usize| ((self.heaps[i] - self.left[i]) / place.weight).min(place.radix - 1);
        let later: u64 = (heap + 1..self.heaps.len()).map(room).sum();
        for digit in (0..=room(heap)).rev() {
            let missing = (place.radix - (sum + digit) % place.radix) % place.radix;
            if missing <= later && self.moves.len() <= self.limit {
                self.left[heap] += digit * place.weight;
                self.choose(places, heap + 1, sum + digit);
                self.left[heap] -= digit * place.weight;
            }
        }
    }
}
