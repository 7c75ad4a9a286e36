//! Classifies all the positions of a scope, a genus at a time.

use super::steps::{admit, cover};
use crate::campaign::Bounds;
use crate::campaign::Campaign;
use crate::campaign::certifier::Vigilance;
use crate::campaign::frontier::Aim;
use crate::campaign::frontier::goals::{ConditionalUse, Goals};
use crate::campaign::scope::{Classification, CoreLevel, Scope};
use crate::engines::SegmentId;
use crate::error::{Error, Result};
use crate::position::Position;
use crate::stop::Stop;
use std::time::Duration;

/// When the survey is stopped, the genera that it has not reached get this long to be counted.
const COUNTING_TIME: Duration = Duration::from_millis(400);

/// How many blocks are asked for at once.
const BLOCKS_AT_ONCE: usize = 16_384;

pub struct Survey<'a> {
    pub scope: &'a Scope,
    /// The core-time for each position that its block leaves undecided, which makes the survey end.
    pub effort: Duration,
    pub bounds: Bounds,
}

impl Survey<'_> {
    /// Runs the survey. It leaves what is known in `account`, even after an error.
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
        level: &CoreLevel,
        obstacle: &mut Option<String>,
        stop: &Stop,
    ) -> Result<()> {
        campaign.observer().begin(&format!("the survey, at genus {}", level.genus), None);
        let (cores, mut undecided) = (Vec::from_iter(self.scope.cores(level)), vec![]);
        for halves in cores.chunks(BLOCKS_AT_ONCE).filter(|_| self.scope.gcd == 2) {
            let mut segments = vec![];
            for &half in halves {
                stop.check()?;
                let first = SegmentId::of_half(half.clone(), 0);
                match admit(campaign, &first, self.bounds) {
                    Ok(()) => {
                        segments.push(first.at(self.bounds.last_listed_segment(first.engine)))
                    }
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
        undecided.into_iter().try_for_each(|position| self.deepen(campaign, position, stop))
    }

    /// Gives a position what is left of its effort, over all runs.
    fn deepen(&self, campaign: &mut Campaign, position: Position, stop: &Stop) -> Result<()> {
        let goal = campaign.frontier.checkpoint().goals.get(&position.to_string());
        let spent = Duration::try_from_secs_f64(goal.map_or(0.0, |goal| goal.core_seconds));
        let left = self.effort.saturating_sub(spent.unwrap_or_default());
        // Idle cores are charged to no goal, so a position that has had its time seems to have had less.
        if left < self.effort / 2 {
            return Ok(());
        }
        // One position seldom keeps more than two cores busy.
        let time = left / campaign.executor.capacity().cores.clamp(1, 2) as u32;
        let (goals, bounds) = (Goals::named(vec![position], ConditionalUse::Nothing), self.bounds);
        // Any finite price leaves out a hinge's far moves, which would use up the effort in vain.
        let aim = Aim::Goals { goals, bounds, most_price: f64::MAX };
        match campaign.pursue(aim, Vigilance::Nothing, &stop.within(Some(time))) {
            Ok(_) | Err(Error::Stopped) => stop.check(),
            Err(error) => Err(error),
        }
    }
}
