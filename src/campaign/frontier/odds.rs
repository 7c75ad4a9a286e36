//! The record of bets, and the odds that follow from it. A bet is work on a position in the hope
//! that it is P.

use serde::{Deserialize, Serialize};
use std::sync::LazyLock;

/// The output of `sylver status --bets` after the run that docs/choosing-work.md names.
static PRIORS: LazyLock<Vec<BetTally>> = LazyLock::new(|| {
    let mut table = csv::ReaderBuilder::new();
    let table = table.delimiter(b'\t').from_reader(include_str!("priors.tsv").as_bytes());
    table.into_deserialize().collect::<Result<_, _>>().expect("a test reads the priors")
});

/// A prior counts as no more bets than this, so that a store's own record soon outweighs it.
const PRIOR_BETS: f64 = 60.0;

/// The odds of each size are blended with those of the size below. That size counts as this many bets for
/// the chance, and as `NEIGHBOUR_WINS` bets for the cost ratios.
const NEIGHBOUR_BETS: f64 = 12.0;
const NEIGHBOUR_WINS: f64 = 3.0;

/// A search that is ten times as long to prove P is refuted in about four times as long.
const LOST_SEARCH_RATIO_A_SIZE: f64 = 0.4;

/// The cap on a bet's cost over its estimate. One bet that far outran its estimate must not set the price
/// of all others.
const MOST_COST_RATIO: f64 = 8.0;

const SIZES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BetKind {
    /// A short position with gcd 2, decided by building its cone. `LongEven` is the same for a long one.
    ShortEven,
    LongEven,
    /// A short position, by the outcomes of all its children.
    ShortByMoves,
    Finite,
    /// A finite child of a long position. It shares most of its search with those before it.
    NearMove,
    FarMove,
}

const KINDS: [BetKind; 6] = {
    use BetKind::*;
    [ShortEven, LongEven, ShortByMoves, Finite, NearMove, FarMove]
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BetClass {
    pub kind: BetKind,
    /// The power of ten of the microseconds that the position's own block or search is estimated at.
    pub size: u8,
}

impl BetClass {
    pub fn new(kind: BetKind, own_seconds: f64) -> Self {
        BetClass { kind, size: ((1e6 * own_seconds).log10() as u8).min(SIZES as u8 - 1) }
    }
}

/// The settled bets of one kind and size.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct BetTally {
    pub kind: BetKind,
    pub size: u8,
    pub bets: u64,
    pub wins: u64,
    pub core_seconds: f64,
    /// The sums of cost over estimate, for the bets won and for those lost.
    pub won_ratios: f64,
    pub lost_ratios: f64,
}

/// Adds a settled bet to a record.
pub fn tally(record: &mut Vec<BetTally>, class: BetClass, has_won: bool, cost: f64, estimate: f64) {
    let BetClass { kind, size } = class;
    let place = record.partition_point(|tally| (tally.kind, tally.size) < (kind, size));
    if record.get(place).is_none_or(|tally| (tally.kind, tally.size) != (kind, size)) {
        let (bets, wins, core_seconds, won_ratios, lost_ratios) = Default::default();
        record.insert(
            place,
            BetTally { kind, size, bets, wins, core_seconds, won_ratios, lost_ratios },
        );
    }
    let tally = &mut record[place];
    let ratio = (cost / estimate.max(1e-6)).min(MOST_COST_RATIO);
    *(if has_won { &mut tally.won_ratios } else { &mut tally.lost_ratios }) += ratio;
    (tally.bets, tally.wins) = (tally.bets + 1, tally.wins + u64::from(has_won));
    tally.core_seconds += cost;
}

/// What to expect of a bet.
#[derive(Clone, Copy, Debug)]
pub struct Odds {
    pub chance: f64,
    /// The bet's cost divided by its estimate, if it is won and if it is lost.
    pub won_ratio: f64,
    pub lost_ratio: f64,
}

impl Odds {
    /// The expected cost of one win, for each second of an estimate.
    pub fn markup(&self) -> f64 {
        price(self.won_ratio, self.lost_ratio, self.chance)
    }
}

/// The cost of a win, and of the losses that go with each win.
pub fn price(if_won: f64, if_lost: f64, chance: f64) -> f64 {
    if_won + if_lost * (1.0 - chance) / chance
}

pub struct OddsTable([[Odds; SIZES]; KINDS.len()]);

impl OddsTable {
    pub fn of(record: &[BetTally]) -> Self {
        OddsTable(KINDS.map(|kind| {
            let is_search = kind >= BetKind::ShortByMoves;
            let mut odds = Odds {
                chance: if is_search { 0.05 } else { 0.2 },
                won_ratio: 1.0,
                lost_ratio: 1.0,
            };
            std::array::from_fn(|size| {
                let is_of_class =
                    |tally: &&BetTally| tally.kind == kind && usize::from(tally.size) == size;
                let priors = PRIORS
                    .iter()
                    .filter(is_of_class)
                    .map(|t| (t, (PRIOR_BETS / t.bets as f64).min(1.0)));
                let tallies = Vec::from_iter(
                    priors.chain(record.iter().filter(is_of_class).map(|t| (t, 1.0))),
                );
                let sum = |field: fn(&BetTally) -> f64| {
                    tallies.iter().map(|(t, weight)| weight * field(t)).sum::<f64>()
                };
                let (bets, wins) = (sum(|t| t.bets as f64), sum(|t| t.wins as f64));
                let blend = |sum: f64, count: f64, below: f64, weight: f64| {
                    (sum + weight * below) / (count + weight)
                };
                let lost_below = odds.lost_ratio
                    * if is_search && size > 3 { LOST_SEARCH_RATIO_A_SIZE } else { 1.0 };
                odds = Odds {
                    chance: blend(wins, bets, odds.chance, NEIGHBOUR_BETS.max(0.5 / odds.chance)),
                    won_ratio: blend(sum(|t| t.won_ratios), wins, odds.won_ratio, NEIGHBOUR_WINS),
                    lost_ratio: blend(
                        sum(|t| t.lost_ratios),
                        bets - wins,
                        lost_below,
                        NEIGHBOUR_WINS,
                    ),
                };
                odds
            })
        }))
    }

    pub fn get(&self, class: BetClass) -> Odds {
        self.0[class.kind as usize][usize::from(class.size)]
    }
}
