//! Sprague-Grundy values of finite positions.
//!
//! A value depends on every position that can follow, so nothing can be pruned. They are listed
//! genus by genus, and as each move lowers the genus, a whole level is valued in parallel.

use super::gaps::Gaps;
use crate::budget::usable;
use crate::error::{Error, Result};
use crate::position::Position;
use crate::stop::Stop;
use crate::units::{show_count, show_size};
use hashbrown::HashTable;
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;

pub const MAX_FROBENIUS: u32 = Gaps::<64>::MAX_GAP;

/// The nim-value of a position, and of the position after each move.
#[derive(Debug)]
pub struct Grundy {
    pub value: u16,
    options: Vec<ValuedMove>,
}

#[derive(Debug)]
struct ValuedMove {
    number: u32,
    /// The nim-value of the position after the move.
    value: u16,
}

impl Grundy {
    /// Values the finite `position` on the current thread pool, within `memory` bytes.
    pub fn of(position: &Position, memory: u64, stop: &Stop) -> Result<Self> {
        assert_eq!(position.gcd(), 1, "{position} is infinite");
        let semigroup = position.reduced();
        let Some(semigroup) = semigroup.filter(|s| s.frobenius() <= MAX_FROBENIUS.into()) else {
            return Err(Error::TooLarge(format!(
                "its Frobenius number is above the limit of {MAX_FROBENIUS}"
            )));
        };
        match semigroup.frobenius() {
            ..64 => evaluate(Gaps::<1>::new(semigroup.gaps()), memory, stop),
            64..128 => evaluate(Gaps::<2>::new(semigroup.gaps()), memory, stop),
            128..256 => evaluate(Gaps::<4>::new(semigroup.gaps()), memory, stop),
            256..1024 => evaluate(Gaps::<16>::new(semigroup.gaps()), memory, stop),
            _ => evaluate(Gaps::<64>::new(semigroup.gaps()), memory, stop),
        }
    }

    /// The moves that leave the nim-value `value`, ascending.
    pub fn moves_to(&self, value: u16) -> impl Iterator<Item = u32> + '_ {
        self.options.iter().filter(move |option| option.value == value).map(|option| option.number)
    }
}

/// The positions of one genus with their values, and the place of each among them.
#[derive(Default)]
struct GenusLevel<const WORDS: usize> {
    valued: Vec<(Gaps<WORDS>, u16)>,
    places: HashTable<usize>,
}

impl<const WORDS: usize> GenusLevel<WORDS> {
    fn bytes_for(count: u64) -> u64 {
        let places = (count * 8 / 7 + 1).next_power_of_two() * (size_of::<usize>() as u64 + 1);
        count * size_of::<(Gaps<WORDS>, u16)>() as u64 + places
    }

    fn of(valued: Vec<(Gaps<WORDS>, u16)>, stop: &Stop) -> Result<Self> {
        let mut places = HashTable::with_capacity(valued.len());
        let hash = |&place: &usize| FxBuildHasher.hash_one(valued[place].0);
        for place in 0..valued.len() {
            stop.check()?;
            places.insert_unique(hash(&place), place, hash);
        }
        Ok(GenusLevel { valued, places })
    }
}

/// The levels that have been valued so far, indexed by genus.
struct Levels<const WORDS: usize>(Vec<GenusLevel<WORDS>>);

impl<const WORDS: usize> Levels<WORDS> {
    fn value(&self, position: Gaps<WORDS>) -> u16 {
        let GenusLevel { valued, places } = &self.0[position.genus() as usize];
        let place = places.find(FxBuildHasher.hash_one(position), |&at| valued[at].0 == position);
        valued[*place.expect("every position that can follow is listed")].1
    }

    /// The least value that no move leaves. It is below the genus, so a bitset of gaps has room.
    fn least_excluded(&self, position: &Gaps<WORDS>) -> u16 {
        let left =
            Gaps::<WORDS>::new(position.moves().map(|n| self.value(position.after(n)).into()));
        (0..).take_while(|&value| left.has(value)).count() as u16
    }
}

fn evaluate<const WORDS: usize>(root: Gaps<WORDS>, memory: u64, stop: &Stop) -> Result<Grundy> {
    let mut levels = Levels(vec![GenusLevel::default()]);
    let mut level = vec![(Gaps::new([1]), 0)];
    let mut bytes = 0;
    while !level.is_empty() {
        level.par_iter_mut().try_for_each(|(position, value)| {
            stop.check().map(|()| *value = levels.least_excluded(position))
        })?;
        levels.0.push(GenusLevel::of(level, stop)?);

        let parents = &levels.0[levels.0.len() - 1].valued;
        let count = |(parent, _): &(Gaps<WORDS>, u16)| {
            stop.check().map(|()| children(*parent, &root).count() as u64)
        };
        let count = parents.par_iter().map(count).sum::<Result<u64>>()?;
        bytes += GenusLevel::<WORDS>::bytes_for(count);
        if bytes > usable(memory) {
            let listed =
                count + levels.0.iter().map(|level| level.valued.len() as u64).sum::<u64>();
            return Err(Error::TooLarge(format!(
                "it needs more than {} of memory: {} positions can follow it up to genus {} of {}",
                show_size(memory),
                show_count(listed),
                levels.0.len(),
                root.genus()
            )));
        }
        level = Vec::with_capacity(count as usize);
        for (parent, _) in parents {
            stop.check()?;
            level.extend(children(*parent, &root).map(|child| (child, 0)));
        }
    }
    let options = root
        .moves()
        .map(|n| ValuedMove { number: n, value: levels.value(root.after(n)) })
        .collect();
    Ok(Grundy { value: levels.value(root), options })
}

/// The semigroups that contain `root` and become `parent` when their largest gap is named.
fn children<const WORDS: usize>(
    parent: Gaps<WORDS>,
    root: &Gaps<WORDS>,
) -> impl Iterator<Item = Gaps<WORDS>> {
    let frobenius = parent.moves().last().unwrap_or(1);
    let is_generator = move |&n: &u32| (2..=n / 2).all(|a| parent.has(a) || parent.has(n - a));
    let multiplicity = (1..=frobenius).take_while(|&n| parent.has(n)).count() as u32 + 1;
    let candidates = root.above(frobenius).take_while(move |&n| n <= frobenius + multiplicity);
    candidates.filter(is_generator).map(move |n| parent.with(n))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Naive, position, random_finite};
    use std::collections::HashMap;

    fn grundy(position: &Position) -> Grundy {
        Grundy::of(position, 1 << 30, &Stop::default()).unwrap()
    }

    fn played_out(position: &Position, known: &mut HashMap<Position, u16>) -> u16 {
        if let Some(&value) = known.get(position) {
            return value;
        }
        let semigroup = position.reduced().unwrap();
        let left: Vec<u16> =
            semigroup.gaps().skip(1).map(|n| played_out(&position.adjoin(n), known)).collect();
        let value = (0..).find(|value| !left.contains(value)).unwrap();
        known.insert(position.clone(), value);
        value
    }

    #[test]
    fn agrees_with_play() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut naive, mut known) = (Naive::default(), HashMap::new());
        for _ in 0..150 {
            let position = random_finite(&mut random, 9, 28);
            let found = grundy(&position);
            assert_eq!(found.value, played_out(&position, &mut known), "{position}");
            let winning: Vec<u32> = found.moves_to(0).collect();
            assert_eq!(winning, naive.winning_moves(position.generators()), "{position}");
        }
        for wide in [position(&[3, 34]), position(&[3, 67])] {
            assert_eq!(grundy(&wide).value, played_out(&wide, &mut known), "{wide}");
        }
    }

    #[test]
    fn two_and_an_odd_number_is_a_nim_heap() {
        for heap in [0, 31, 32, 63, 64, 127, 128, 512] {
            assert_eq!(u32::from(grundy(&position(&[2, 2 * heap + 3])).value), heap);
        }
    }
}
