//! Classifies all the positions of a scope, a genus at a time.

use super::steps::{admit, cover};
use crate::campaign::certifier::Vigilance;
use crate::campaign::frontier::Aim;
use crate::campaign::frontier::goals::Goals;
use crate::campaign::main_loop::Campaign;
use crate::campaign::scope::{Classification, Level, Scope};
use crate::campaign::settings::Bounds;
use crate::error::{Error, Result};
use crate::position::Position;
use crate::stop::Stop;
use std::time::Duration;

/// When it is stopped, the genera that it has not reached get this long to be counted.
const COUNTING_TIME: Duration = Duration::from_millis(400);

/// So many blocks are wanted at once.
const BLOCKS_AT_ONCE: usize = 16_384;

pub struct Survey<'a> {
    pub scope: &'a Scope,
    /// The highest price of a way to decide one position, which makes the survey end.
    pub effort: Duration,
    pub bounds: Bounds,
}

impl Survey<'_> {
    /// Leaves in `account` what is known, also after an error.
    pub fn run(
        &self,
        campaign: &mut Campaign,
        account: &mut Classification,
        stop: &Stop,
    ) -> Result<()> {
        *account = Classification::of(self.scope);
        let (mut next, mut obstacle) = (self.scope.first_level(), None);
        while let Some(level) = next {
            let worked = self.work_on(campaign, &level, &mut obstacle, stop);
            let outcome = |position: &Position| campaign.knowledge.outcome(position);
            let counted = worked.and_then(|()| account.add(self.scope, &level, outcome, stop));
            if let Err(error @ (Error::Stopped | Error::Disk(_))) = counted {
                let last = self.scope.max_genus.unwrap_or(level.genus);
                let scope = Scope { max_genus: Some(last), ..self.scope.clone() };
                scope.count_from(
                    level,
                    account,
                    outcome,
                    &Stop::default().within(Some(COUNTING_TIME)),
                )?;
                return Err(error);
            }
            next = counted.and_then(|()| self.scope.level_after(&level, stop))?;
        }
        account.recount(|position| campaign.knowledge.outcome(position))?;
        obstacle.map_or(Ok(()), |reason| Err(Error::TooLarge(reason)))
    }

    fn work_on(
        &self,
        campaign: &mut Campaign,
        level: &Level,
        obstacle: &mut Option<String>,
        stop: &Stop,
    ) -> Result<()> {
        campaign.observer().begin(&format!("the survey, at genus {}", level.genus), None);
        let (cores, mut undecided) = (Vec::from_iter(self.scope.cores(level)), vec![]);
        for halves in cores.chunks(BLOCKS_AT_ONCE).filter(|_| self.scope.gcd == 2) {
            let mut segments = vec![];
            for &half in halves {
                stop.check()?;
                match admit(campaign, half, 0, self.bounds) {
                    Ok(()) => segments.push((half.clone(), self.bounds.last_listed_segment())),
                    Err(error) => {
                        _ = obstacle.get_or_insert(format!("{}: {error}", Position::twice(half)))
                    }
                }
            }
            match cover(campaign, segments, stop) {
                Err(Error::TooLarge(reason)) => _ = obstacle.get_or_insert(reason),
                covered => covered?,
            }
        }
        for core in cores {
            stop.check()?;
            let position = Position::scaled(core, self.scope.gcd);
            undecided.extend(campaign.knowledge.derive(&position)?.is_none().then_some(position));
        }
        let (goals, most_price) = (Goals::named(undecided), self.effort.as_secs_f64());
        campaign
            .pursue(Aim::Goals { goals, bounds: self.bounds, most_price }, Vigilance::Nothing, stop)
            .map(drop)
    }
}
