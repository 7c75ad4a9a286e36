//! The minimal games with Sprague-Grundy function σ on a small board.
//!
//! No move may keep σ, and each position needs a move to each smaller value. So the minimal games
//! are the minimal sets of moves that meet every such need.

use super::board::too_many_positions;
use super::{Base, NimBoard};
use crate::error::Result;
use crate::stop::Stop;

const MAX_POSITIONS: u64 = 1024;

/// The games found. Each consists of the `forced` moves and one of the lists of `further` moves.
#[derive(Debug)]
pub struct MinimalGames {
    pub forced: Vec<Vec<u64>>,
    /// The further moves of each game, as indexes into `moves`.
    further: Vec<Vec<usize>>,
    moves: Vec<Vec<u64>>,
    /// Whether these are all the minimal games on the board.
    pub complete: bool,
}

impl MinimalGames {
    pub fn further(&self) -> impl ExactSizeIterator<Item = Vec<&[u64]>> {
        self.further.iter().map(|game| game.iter().map(|&m| &self.moves[m][..]).collect())
    }
}

/// Finds up to `limit` minimal games, or as many as it can before `stop` is due. If `c_max_of` gives a
/// base, only moves in that base's C_max are used.
pub fn minimal_games(
    board: &NimBoard,
    c_max_of: Option<&Base>,
    limit: usize,
    stop: &Stop,
) -> Result<MinimalGames> {
    if board.size() as u64 > MAX_POSITIONS {
        return Err(too_many_positions(MAX_POSITIONS, "a board searched for minimal games"));
    }
    let moves: Vec<Vec<u64>> = (1..board.size()).map(|index| board.heaps(index)).collect();
    let is_barred =
        |taken: &Vec<u64>| c_max_of.map_or(Ok(false), |b| b.is_in_c_max(taken).map(|is| !is));
    let mut barred = moves.iter().map(is_barred).collect::<Result<Vec<bool>>>()?;
    let mut needs: Vec<Vec<usize>> = vec![];
    for index in 0..board.size() {
        let sigma = board.sigma(index);
        let mut to_value = vec![vec![]; sigma as usize];
        for (taken, value) in board.options(index, &moves) {
            barred[taken] |= value == sigma;
            to_value.get_mut(value as usize).into_iter().for_each(|need| need.push(taken));
        }
        needs.extend(to_value);
    }
    needs.iter_mut().for_each(|need| need.retain(|&taken| !barred[taken]));

    let mut is_forced = vec![false; moves.len()];
    needs.iter().filter(|need| need.len() == 1).for_each(|need| is_forced[need[0]] = true);
    needs.retain(|need| !need.iter().any(|&taken| is_forced[taken]));
    needs.sort();
    needs.dedup();

    let mut meets = vec![vec![]; moves.len()];
    for (index, need) in needs.iter().enumerate() {
        need.iter().for_each(|&taken| meets[taken].push(index));
    }
    let met = vec![0; needs.len()];
    let mut search = GameSearch {
        needs: &needs,
        meets: &meets,
        met,
        barred,
        chosen: vec![],
        games: vec![],
        limit,
        stop,
    };
    let complete = search.extend();
    let forced = moves.iter().zip(is_forced).filter(|pair| pair.1).map(|pair| pair.0.clone());
    Ok(MinimalGames { forced: forced.collect(), further: search.games, moves, complete })
}

struct GameSearch<'a> {
    /// For each need, the moves that meet it.
    needs: &'a [Vec<usize>],
    /// For each move, the needs that it meets.
    meets: &'a [Vec<usize>],
    /// How many chosen moves meet each need.
    met: Vec<u32>,
    /// Whether each move is ruled out: from the start, or because an earlier branch has listed its games.
    barred: Vec<bool>,
    chosen: Vec<usize>,
    games: Vec<Vec<usize>>,
    limit: usize,
    stop: &'a Stop,
}

impl GameSearch<'_> {
    /// Lists the minimal games that hold the chosen moves. Returns false if the limit or the stop cut it
    /// short.
    fn extend(&mut self) -> bool {
        let Some(candidates) = self.scarcest_need() else {
            if self.games.len() == self.limit {
                return false;
            }
            let mut game = self.chosen.clone();
            game.sort_unstable();
            self.games.push(game);
            return true;
        };
        for &taken in &candidates {
            self.chosen.push(taken);
            self.meets[taken].iter().for_each(|&need| self.met[need] += 1);
            if self.stop.is_due() || !self.extend() {
                return false;
            }
            self.meets[taken].iter().for_each(|&need| self.met[need] -= 1);
            self.chosen.pop();
            self.barred[taken] = true;
        }
        candidates.iter().for_each(|&taken| self.barred[taken] = false);
        true
    }

    /// The usable moves of the unmet need that has the fewest, or `None` if every need is met. A move that
    /// would make a chosen one needless is not usable, so a hopeless branch ends early.
    fn scarcest_need(&self) -> Option<Vec<usize>> {
        let mut unusable = self.barred.clone();
        for &chosen in &self.chosen {
            let mut own = self.meets[chosen].iter().filter(|&&need| self.met[need] == 1);
            let first = own.next().expect("no chosen move is needless");
            for &taken in &self.needs[*first] {
                unusable[taken] |= own.clone().all(|&need| self.needs[need].contains(&taken));
            }
        }
        let usable = |need: usize| self.needs[need].iter().copied().filter(|&m| !unusable[m]);
        let unmet = (0..self.needs.len()).filter(|&need| self.met[need] == 0);
        Some(usable(unmet.min_by_key(|&need| usable(need).count())?).collect())
    }
}
