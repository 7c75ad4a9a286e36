//! The positions that a survey or a list is about, and how many of them are P, N or undecided.

use crate::engines::cone;
use crate::error::{Error, Result};
use crate::position::{Outcome, Position, Semigroup};
use crate::stop::Stop;
use crate::units::{show_count, show_list};
use serde::Serialize;

/// A sentence names no more of the undecided positions than this.
const MOST_NAMED: usize = 100;

/// All the positions with gcd 2, or the short ones with gcd 3, within some bounds on their cores.
#[derive(Clone, Debug)]
pub struct Scope {
    pub gcd: u32,
    pub within: Position,
    pub max_genus: Option<u32>,
    pub max_shapes: Option<u64>,
}

/// The cores of one genus, including those that are not in the scope but lead to cores that are.
pub struct CoreLevel {
    pub genus: u32,
    cores: Vec<Semigroup>,
}

impl CoreLevel {
    pub fn width(&self) -> usize {
        self.cores.len()
    }
}

impl Scope {
    /// The level of genus 0, or `None` if no position with this gcd contains `within`.
    pub fn first_level(&self) -> Option<CoreLevel> {
        let naturals = Semigroup::generated_by([1]).expect("1 generates the naturals");
        self.within
            .gcd()
            .is_multiple_of(self.gcd)
            .then(|| CoreLevel { genus: 0, cores: vec![naturals] })
    }

    /// The level of the next genus, or `None` if it is empty. Every core comes from a core of the genus
    /// before, which contains it and has fewer shapes, so nothing is lost by dropping cores that do not
    /// fit.
    pub fn level_after(&self, level: &CoreLevel, stop: &Stop) -> Result<Option<CoreLevel>> {
        let fits = |core: &Semigroup| {
            self.within.generators().iter().all(|n| core.contains((n / self.gcd).into()))
                && self.max_shapes.is_none_or(|most| cone::count_shapes(core) <= most)
        };
        let mut cores = vec![];
        for core in
            level.cores.iter().filter(|_| self.max_genus.is_none_or(|most| level.genus < most))
        {
            stop.check()?;
            cores.extend(core.descendants().filter(fits));
        }
        Ok((!cores.is_empty()).then(|| CoreLevel { genus: level.genus + 1, cores }))
    }

    pub fn cores<'a>(&'a self, level: &'a CoreLevel) -> impl Iterator<Item = &'a Semigroup> {
        level.cores.iter().filter(|core| self.gcd == 2 || core.is_symmetric())
    }

    /// Counts the levels from `first` on into `account`, until the stop.
    pub fn count_from(
        &self,
        first: CoreLevel,
        account: &mut Classification,
        outcome: impl Fn(&Position) -> Result<Option<Outcome>>,
        stop: &Stop,
    ) -> Result<()> {
        let mut next = Some(first);
        while let Some(level) = next {
            let counted = account.add(self, &level, &outcome, stop);
            next = match counted.and_then(|()| self.level_after(&level, stop)) {
                Err(Error::Stopped) => None,
                next => next?,
            };
        }
        Ok(())
    }
}

/// How many of the positions in a scope, up to some genus, are P, N or undecided.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Classification {
    pub gcd: u32,
    /// The last genus that is counted.
    pub max_genus: u32,
    pub in_scope: u64,
    pub p: u64,
    pub n: u64,
    pub undecided: Vec<Vec<u32>>,
    /// The P-positions, by ascending genus.
    #[serde(skip)]
    pub p_positions: Vec<Position>,
}

impl Classification {
    pub fn of(scope: &Scope) -> Self {
        Classification { gcd: scope.gcd, ..Classification::default() }
    }

    /// Counts a whole level, or nothing of it.
    pub fn add(
        &mut self,
        scope: &Scope,
        level: &CoreLevel,
        outcome: impl Fn(&Position) -> Result<Option<Outcome>>,
        stop: &Stop,
    ) -> Result<()> {
        let mut outcomes = vec![];
        for core in scope.cores(level) {
            stop.check()?;
            let position = Position::scaled(core, scope.gcd);
            outcomes.push((outcome(&position)?, position));
        }
        outcomes.sort_by(|a, b| a.1.cmp(&b.1));
        (self.max_genus, self.in_scope) = (level.genus, self.in_scope + outcomes.len() as u64);
        outcomes.into_iter().for_each(|(outcome, position)| self.count(position, outcome));
        Ok(())
    }

    /// Looks the undecided positions up again, since work on a later level can decide one of them.
    pub fn recount(
        &mut self,
        outcome: impl Fn(&Position) -> Result<Option<Outcome>>,
    ) -> Result<()> {
        for position in std::mem::take(&mut self.undecided).into_iter().map(Position::named) {
            let outcome = outcome(&position)?;
            self.count(position, outcome);
        }
        self.p_positions.sort_by_cached_key(|position| position.reduced().map(|core| core.genus()));
        Ok(())
    }

    fn count(&mut self, position: Position, outcome: Option<Outcome>) {
        match outcome {
            Some(Outcome::P) => {
                self.p += 1;
                self.p_positions.push(position);
            }
            Some(Outcome::N) => self.n += 1,
            None => self.undecided.push(position.generators().to_vec()),
        }
    }

    pub fn describe(&self, scope: &Scope) -> String {
        let class =
            if self.gcd == 2 { "positions with gcd 2" } else { "short positions with gcd 3" };
        let within = (scope.within.gcd() > 0).then(|| format!(" that contain {}", scope.within));
        let shapes =
            scope.max_shapes.map(|most| format!(" and at most {} shapes", show_count(most)));
        let [all, p, n, undecided] =
            [self.in_scope, self.p, self.n, self.undecided.len() as u64].map(show_count);
        let named = show_list(self.undecided.iter().take(MOST_NAMED).cloned().map(Position::named));
        let rest = match self.undecided.len() {
            0 => "none is undecided".into(),
            1 => format!("1 is undecided: {named}"),
            2..=MOST_NAMED => format!("{undecided} are undecided: {named}"),
            _ => format!("{undecided} are undecided, the first of them {named}"),
        };
        format!(
            "Of the {all} {class}{}, with genus up to {}{}, {p} are P, {n} are N, and {rest}.",
            within.unwrap_or_default(),
            self.max_genus,
            shapes.unwrap_or_default(),
        )
    }
}
