//! One run of `sylver search`, from resuming to its last checkpoint.

use super::goal::{Goal, Standing};
use super::knowledge::half_of;
use super::openings::products;
use super::plan::Kind;
use super::session::Session;
use crate::error::{Error, Result};
use crate::format::claim::Step;
use crate::position::{Position, Semigroup};
use crate::stop::Stop;
use serde::Serialize;
use std::time::Duration;

/// A claim that a loss withdrew is derived again at once if its jobs cost no more than this.
const MENDING_SECONDS: f64 = 60.0;

/// After the stop, the checker gets this long for the results found last.
const LAST_CHECKS: Duration = Duration::from_millis(1500);

/// What a run works on.
#[derive(Clone, Debug)]
pub enum Target {
    /// Every opening whose prime factors are all among `primes`.
    Products {
        primes: Vec<u32>,
        max_opening: Option<u32>,
        max_reply: Option<u32>,
    },
    Opening {
        opening: u32,
        max_reply: Option<u32>,
    },
    Position(Position),
    WholeCone(Semigroup),
    Survey {
        max_genus: Option<u32>,
        max_shapes: Option<u64>,
    },
}

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Stopped {
    /// Every opening or position asked for has an outcome.
    Decided,
    /// Nothing is left to do within the bounds and budgets.
    Exhausted,
    Time,
    Signal,
    Disk,
}

impl Session {
    /// Works on the targets in turn. An error leaves the store with all the work that was finished.
    pub fn search(&mut self, targets: &[Target], stop: &Stop) -> Result<Stopped> {
        self.is_a_run = true;
        for target in targets {
            let named = match target {
                Target::Position(position) => position.generators().to_vec(),
                Target::WholeCone(half) => Position::scaled(half, 2).generators().to_vec(),
                _ => continue,
            };
            if !self.checkpoint.positions.contains(&named) {
                self.checkpoint.positions.push(named);
            }
        }
        self.sync()?;

        let stopped = match self.recovering(|session| session.work_through(targets, stop)) {
            Ok(true) => Ok(Stopped::Decided),
            Ok(false) => Ok(Stopped::Exhausted),
            Err(Error::Stopped) if stop.signalled() => Ok(Stopped::Signal),
            Err(Error::Stopped) => Ok(Stopped::Time),
            Err(Error::TooLarge(reason)) => {
                self.observer.warn(&format!("left unknown: {reason}"));
                Ok(Stopped::Exhausted)
            }
            Err(Error::Disk(reason)) => {
                self.observer.warn(&reason);
                Ok(Stopped::Disk)
            }
            Err(error) => Err(error),
        };
        let wound_up = if stopped.is_ok() { self.wind_up() } else { Ok(()) };
        self.sample();
        let closed = self.close();
        stopped.and_then(|stopped| wound_up.and(closed).map(|()| stopped))
    }

    /// Says whether the last target is decided.
    fn work_through(&mut self, targets: &[Target], stop: &Stop) -> Result<bool> {
        self.mend(stop)?;
        self.catch_up(stop)?;
        targets.iter().try_fold(false, |_, target| self.work_on(target, stop))
    }

    fn work_on(&mut self, target: &Target, stop: &Stop) -> Result<bool> {
        let is_decided = match target.clone() {
            Target::Products { primes, max_opening, max_reply } => {
                let last = max_opening.unwrap_or(u32::MAX);
                let openings = products(primes).take_while(move |&n| n <= last);
                self.search_openings(openings, max_reply, stop)?
            }
            Target::Opening { opening, max_reply } => {
                self.search_openings([opening].into_iter(), max_reply, stop)?
            }
            Target::Position(position) => {
                if let (None, Some(half)) = (self.known(&position)?, half_of(&position)) {
                    self.announce_cone(&half, stop);
                }
                let mut goal = Goal::new(self, position);
                goal.pursue(self, f64::INFINITY, stop)?;
                if goal.standing == Standing::Exhausted {
                    return Err(Error::TooLarge(goal.state.next_task.unwrap_or_default()));
                }
                true
            }
            Target::WholeCone(half) => {
                self.build_whole_cone(&half, stop)?;
                self.derive_all_even()?;
                let outcome = self.derive_even(&half)?;
                outcome
                    .map(|o| self.conclude(&Position::scaled(&half, 2), o))
                    .transpose()?
                    .is_some()
            }
            Target::Survey { max_genus, max_shapes } => {
                self.survey(max_genus, max_shapes, stop).map(|()| false)?
            }
        };
        self.catch_up(stop)?;
        Ok(is_decided)
    }

    /// Draws the conclusions that are still to be drawn, and checks what is still to be checked.
    fn catch_up(&mut self, stop: &Stop) -> Result<()> {
        if self.settings.verify_as_it_goes {
            self.verify_pending(stop).map(drop)
        } else {
            self.derive_all_even()
        }
    }

    fn wind_up(&mut self) -> Result<()> {
        match self.catch_up(&Stop::default().within(Some(LAST_CHECKS))) {
            Err(Error::Stopped | Error::Disk(_)) => Ok(()),
            result => result,
        }
    }

    /// After a loss: rebuilds the segments that stored ones rest on, then the withdrawn claims.
    pub fn mend(&mut self, stop: &Stop) -> Result<()> {
        let catalogue = self.store.catalogue();
        let Some(claims) = catalogue.to_mend().map(<[_]>::to_vec) else { return Ok(()) };
        let held = catalogue.blocks().filter_map(|(half, block)| {
            Some((Semigroup::generated_by(half.iter().copied())?, block.last_index()?))
        });
        let held: Vec<(Semigroup, u32)> = held.collect();
        drop(catalogue);
        let mut lost = rustc_hash::FxHashSet::default();
        for (half, index) in held {
            stop.check()?;
            let needed = half.gaps().map(|gap| half.adjoin(gap)).chain([half.clone()]);
            let is_lost = |half: &Semigroup| !Kind::Build.done(&self.store, half).covers(index);
            lost.extend(needed.filter(is_lost).map(|half| (half, index)));
        }
        self.observer.begin("rebuilding what was lost", None);
        self.cover(&[Kind::Build], &Vec::from_iter(lost), stop)?;
        self.derive_all_even()?;

        let settings = std::mem::take(&mut self.settings);
        let result = claims.into_iter().try_for_each(|claim| {
            let Ok(position) = Position::new(&claim.position) else { return Ok(()) };
            if let Step::Move(n @ 2..) = claim.step {
                Goal::new(self, position.after(n)).pursue(self, MENDING_SECONDS, stop)?;
                self.try_move(&position, n)?;
            }
            Goal::new(self, position).pursue(self, MENDING_SECONDS, stop)
        });
        self.settings = settings;
        result.and_then(|()| self.store.note_mended())
    }
}
