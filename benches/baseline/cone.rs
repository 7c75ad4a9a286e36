//! The gcd-2 tablebase, written straight from docs/mathematics.md.

use crate::kunz::{Kunz, Map, Modulus};

const FIRST_HORIZON: usize = 256;

#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    P,
    N,
    Unknown,
}

/// The ideals of one half semigroup, supersets first, so the pure shape is last.
struct Shapes {
    ideals: Vec<Kunz>,
    slots: Vec<u32>,
    shift: u32,
}

impl Shapes {
    fn new(modulus: &Modulus, half: Kunz, gaps: &[Gap]) -> Self {
        fn grow(modulus: &Modulus, half: Kunz, ideal: Kunz, gaps: &[Gap], out: &mut Vec<Kunz>) {
            for (i, gap) in gaps.iter().enumerate().filter(|(_, gap)| gap.outside(ideal)) {
                grow(
                    modulus,
                    half,
                    ideal.union(modulus.shift(half, gap.value)),
                    &gaps[i + 1..],
                    out,
                );
            }
            out.push(ideal);
        }
        let mut ideals = vec![];
        grow(modulus, half, half, gaps, &mut ideals);
        let size = (2 * ideals.len()).next_power_of_two();
        let (mut slots, shift) = (vec![u32::MAX; size], 64 - size.trailing_zeros());
        for (shape, ideal) in ideals.iter().enumerate() {
            let mut slot = (ideal.hash() >> shift) as usize;
            while slots[slot] != u32::MAX {
                slot = (slot + 1) & (size - 1);
            }
            slots[slot] = shape as u32;
        }
        Shapes { ideals, slots, shift }
    }

    #[inline(always)]
    fn find(&self, ideal: Kunz) -> usize {
        let mut slot = (ideal.hash() >> self.shift) as usize;
        while self.ideals[self.slots[slot] as usize].bits() != ideal.bits() {
            slot = (slot + 1) & (self.slots.len() - 1);
        }
        self.slots[slot] as usize
    }
}

struct Gap {
    value: usize,
    residue: usize,
    quotient: u8,
}

impl Gap {
    #[inline(always)]
    fn outside(&self, set: Kunz) -> bool {
        set.0[self.residue & 15] > self.quotient
    }
}

/// From row `start` on, the rows repeat every `period`.
#[derive(Clone, Copy)]
struct Tail {
    start: usize,
    period: usize,
}

struct Block {
    shapes: Shapes,
    /// `words` words per shape; bit `r` is set where row `r` is P. Later rows of a dead block are N.
    p: Vec<u64>,
    words: usize,
    odd_winners: Vec<usize>,
    tail: Option<Tail>,
    outcome: Outcome,
}

struct Builder<'a> {
    modulus: &'a Modulus,
    half: Kunz,
    gaps: &'a [Gap],
    f: usize,
    shapes: &'a Shapes,
    children: &'a [&'a Block],
    /// By lane and height: that lane's even and odd members, halved and bit-reversed.
    reversed: &'a [Vec<[u128; 2]>],
}

impl Builder<'_> {
    /// Per shape: the rows that even moves or closure decide, and the rows that closure makes P.
    fn even_moves(&self, words: usize) -> (Vec<u64>, Vec<u128>) {
        let (modulus, ideals) = (self.modulus, &self.shapes.ideals);
        let doubled: Vec<[u128; 2]> = ideals.iter().map(|&ideal| self.doubled(ideal)).collect();
        let mut decided = vec![0u64; ideals.len() * words];
        let mut forced = vec![0u128; ideals.len()];
        let mut targets = vec![0u32; ideals.len()];
        for (gap, child) in self.gaps.iter().zip(self.children) {
            for (target, &ideal) in targets.iter_mut().zip(ideals) {
                *target = child.shapes.find(modulus.adjoin(ideal, gap.value, self.f)) as u32;
            }
            for (shape, rows) in decided.chunks_exact_mut(words).enumerate() {
                let p = &child.p[targets[shape] as usize * child.words..][..child.words];
                rows.iter_mut().zip(p).for_each(|(row, p)| *row |= p);
                let unclosed = doubled[shape][(gap.value + 1) % 2] >> (127 - (gap.value - 1) / 2);
                rows[0] |= unclosed as u64 | 1;
                rows[1] |= (unclosed >> 64) as u64;
                forced[shape] |= unclosed & (p[0] as u128 | (p[1] as u128) << 64);
            }
        }
        (decided, forced)
    }

    /// `ideal + ideal`, in the form of `reversed`.
    fn doubled(&self, ideal: Kunz) -> [u128; 2] {
        let modulus = self.modulus;
        let least = |lane: usize| ideal.0[lane] as usize * modulus.m + lane;
        let sum =
            (1..modulus.m).fold(ideal, |sum, lane| sum.union(modulus.shift(ideal, least(lane))));
        let lanes = (0..modulus.m).map(|lane| self.reversed[lane][sum.0[lane] as usize]);
        lanes.fold([0, 0], |a, b| [a[0] | b[0], a[1] | b[1]])
    }

    /// For each shape, the cells with an odd move to it, as bit offsets from its own row.
    fn predecessors(&self, stride: usize) -> (Vec<u32>, Vec<u32>) {
        let (modulus, shapes) = (self.modulus, self.shapes);
        let mut edges = Vec::with_capacity(shapes.ideals.len() * (self.f + self.gaps.len()));
        let mut starts = vec![0u32; shapes.ideals.len() + 2];
        for (shape, &ideal) in shapes.ideals.iter().enumerate() {
            let above = self.gaps.iter().filter(|gap| gap.outside(ideal));
            let above = above.map(|gap| (ideal.union(modulus.shift(self.half, gap.value)), 0));
            let below = (1..=self.f).map(|j| (self.half.union(modulus.shift(ideal, j)), j));
            above.chain(below).for_each(|(target, j)| {
                let target = shapes.find(target);
                starts[target + 2] += 1;
                edges.push((target as u32, (j * stride * 64 + shape) as u32));
            });
        }
        (1..starts.len()).for_each(|i| starts[i] += starts[i - 1]);
        let mut offsets = vec![0; edges.len()];
        for (target, offset) in edges {
            offsets[starts[target as usize + 1] as usize] = offset;
            starts[target as usize + 1] += 1;
        }
        (starts, offsets)
    }

    /// The P cells of each row, up to `rows` or to the row after which the block is dead.
    fn sweep(&self, rows: usize) -> Vec<Vec<u32>> {
        let count = self.shapes.ideals.len();
        let (words, stride) = (rows / 64, count.div_ceil(64));
        let (decided, forced) = self.even_moves(words);
        let mut open = vec![0u64; stride * (rows + self.f + 1)];
        let mut given = vec![0u64; stride * 128];
        for shape in 0..count {
            let (word, bit) = (shape / 64, 1 << (shape % 64));
            for (w, &rows) in decided[shape * words..][..words].iter().enumerate() {
                ones(!rows).for_each(|r| open[(w * 64 + r) * stride + word] |= bit);
            }
            for w in 0..2 {
                let rows = (forced[shape] >> (64 * w)) as u64;
                ones(rows).for_each(|r| given[(w * 64 + r) * stride + word] |= bit);
            }
        }
        let (starts, offsets) = self.predecessors(stride);
        let (mut found, mut end) = (vec![vec![]], rows);
        while found.len() < end {
            let (r, mut cells) = (found.len(), vec![]);
            let open = &mut open[r * stride..];
            for w in 0..stride {
                let mut given = given.get(r * stride + w).copied().unwrap_or(0);
                while let Some(bit) = ones(open[w] | given).next() {
                    (open[w], given) = (open[w] & !(1 << bit), given & !(1 << bit));
                    let shape = w * 64 + bit;
                    cells.push(shape as u32);
                    for &o in &offsets[starts[shape] as usize..starts[shape + 1] as usize] {
                        open[o as usize / 64] &= !(1 << (o % 64));
                    }
                }
            }
            if cells.last() == Some(&(count as u32 - 1)) {
                end = end.min(r + self.f + 1);
            }
            found.push(cells);
        }
        found
    }

    /// An exact repeat of the last `f` rows, in step with every child's period.
    fn repeat(&self, found: &[Vec<u32>]) -> Option<Tail> {
        let (mut floor, mut step) = (self.f + 1, 1usize);
        for child in self.children {
            let tail = child.tail?;
            floor = floor.max(tail.start);
            step = (step / gcd(step, tail.period)).checked_mul(tail.period)?;
        }
        let end = found.len();
        let mut periods = (step..=end.checked_sub(floor)?).step_by(step);
        let period = periods.find(|p| found[end - self.f..] == found[end - p - self.f..end - p])?;
        let start = (0..end - period).rfind(|&r| found[r] != found[r + period]);
        Some(Tail { start: start.map_or(0, |r| r + 1), period })
    }
}

fn ones(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        bit
    })
}

fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}

fn build(
    modulus: &Modulus,
    half: Kunz,
    children: &[&Block],
    reversed: &[Vec<[u128; 2]>],
    rows: usize,
) -> Block {
    let gap =
        |value| Gap { value, residue: value % modulus.m, quotient: (value / modulus.m) as u8 };
    let gaps: Vec<Gap> = modulus.gaps(half).into_iter().map(gap).collect();
    let f = gaps.last().map_or(0, |gap| gap.value);
    let shapes = Shapes::new(modulus, half, &gaps);
    let builder = Builder { modulus, half, gaps: &gaps, f, shapes: &shapes, children, reversed };

    let mut horizon = FIRST_HORIZON.min(rows);
    let mut found = builder.sweep(horizon);
    while found.len() == horizon && horizon < rows {
        horizon = (horizon * 8).min(rows);
        found = builder.sweep(horizon);
    }
    let pure = shapes.ideals.len() as u32 - 1;
    let wins = (0..found.len()).filter(|&r| found[r].last() == Some(&pure));
    let odd_winners: Vec<usize> = wins.map(|r| 2 * r + 1).collect();
    let tail = match (found.len() < horizon, odd_winners.is_empty()) {
        (true, _) => Some(Tail { start: found.len(), period: 1 }),
        (false, true) => builder.repeat(&found),
        (false, false) => None,
    };

    let short = 2 * gaps.len() == f + 1;
    let member = |n| modulus.contains(half, n);
    let paired = member(4) && member(6) && !member(1) && member(2) == member(3);
    let paired = paired && (5..=f).step_by(4).all(|n| member(n) == member(n + 2));
    let has = |outcome| children.iter().any(|child| child.outcome == outcome);
    let outcome = if !odd_winners.is_empty() || has(Outcome::P) {
        Outcome::N
    } else if paired || (short || tail.is_some()) && !has(Outcome::Unknown) {
        Outcome::P
    } else {
        Outcome::Unknown
    };

    let words = found.len().div_ceil(64).max(2);
    let mut p = vec![0; shapes.ideals.len() * words];
    for (r, cells) in found.iter().enumerate() {
        cells.iter().for_each(|&shape| p[shape as usize * words + r / 64] |= 1 << (r % 64));
    }
    Block { shapes, p, words, odd_winners, tail, outcome }
}

fn list(numbers: impl Iterator<Item = usize>) -> String {
    numbers.map(|n| n.to_string()).collect::<Vec<_>>().join(",")
}

/// Solves every even position that contains `coins`, with odd moves below 2 · `rows`, and prints
/// a line for each. The root comes last.
pub fn run(rows: usize, coins: &[usize]) {
    let rows = rows.next_multiple_of(64).max(128);
    assert!(coins.iter().all(|coin| coin % 2 == 0), "the position must have gcd 2");
    let modulus = Modulus::new(coins[0] / 2);
    let root = modulus.generate(coins.iter().map(|coin| coin / 2));
    let f = modulus.gaps(root).last().copied().unwrap_or(0);
    assert!(f < 256, "the half's Frobenius number must be below 256");

    let members = |least: usize| {
        (least..256).step_by(modulus.m).fold([0u128; 2], |mut bits, n| {
            bits[n % 2] |= 1 << (127 - n / 2);
            bits
        })
    };
    let reversed: Vec<Vec<_>> =
        (0..modulus.m).map(|l| (0..256).map(|q| members(q * modulus.m + l)).collect()).collect();

    let (mut halves, mut seen, mut next) = (vec![root], Map::default(), 0);
    while let Some(&half) = halves.get(next) {
        let children = modulus.gaps(half).into_iter().map(|gap| modulus.adjoin(half, gap, f));
        halves.extend(children.filter(|&child| seen.insert(child, ()).is_none()));
        next += 1;
    }
    halves.sort_by_cached_key(|&half| modulus.gaps(half).len());

    println!("position\toutcome\todd_winners\teven_winners\tperiod");
    let mut blocks: Map<Block> = Map::default();
    for &half in &halves {
        let gaps = modulus.gaps(half);
        let children: Vec<&Block> =
            gaps.iter().map(|&g| &blocks[&modulus.adjoin(half, g, f)]).collect();
        let block = build(&modulus, half, &children, &reversed, rows);
        let has = |n: &usize| modulus.contains(half, *n);
        let generators =
            (1..=f + modulus.m).filter(has).filter(|&n| !(1..n).any(|a| has(&a) && has(&(n - a))));
        let even = gaps.iter().zip(&children).filter(|(_, child)| child.outcome == Outcome::P);
        println!(
            "{}\t{}\t{}\t{}\t{}",
            list(generators.map(|n| 2 * n)),
            ["P", "N", "?"][block.outcome as usize],
            list(block.odd_winners.iter().copied()),
            list(even.map(|(gap, _)| 2 * gap)),
            list(
                block
                    .tail
                    .filter(|_| block.odd_winners.is_empty())
                    .iter()
                    .map(|tail| 2 * tail.period)
            ),
        );
        blocks.insert(half, block);
    }
    let shapes: usize = blocks.values().map(|block| block.shapes.ideals.len()).sum();
    eprintln!("{} blocks, {shapes} shapes", halves.len());
}
