//! Builds blocks for their own sake: a whole cone, or all of them, cheapest first.

use super::plan::Kind;
use super::session::{LONGEST_PLAN_SECONDS, Session};
use super::solve::about;
use crate::error::{Error, Result};
use crate::format::segment::segment_of_row;
use crate::position::{Position, Semigroup};
use crate::stop::Stop;
use crate::tablebase::{self, cone};
use crate::units::{show_count, show_seconds, show_size};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

/// The rows that a whole cone or a survey is built to, unless told otherwise.
pub const DEFAULT_ROWS: u32 = 512;

/// Counting a cone beforehand stops after this many seconds, with a lower bound.
const COUNTING_SECONDS: f64 = 5.0;

impl Session {
    fn last_segment(&self) -> u32 {
        segment_of_row(self.settings.rows.unwrap_or(DEFAULT_ROWS).saturating_sub(1))
    }

    /// What the cone still lacks, in words, after counting for at most `seconds`.
    pub(super) fn describe_cone(&mut self, half: &Semigroup, seconds: f64) -> String {
        self.cost_cone(half, &Stop::default().within(Some(Duration::from_secs_f64(seconds)))).0
    }

    /// The words, and the count of shapes if it is exact.
    fn cost_cone(&mut self, half: &Semigroup, stop: &Stop) -> (String, Option<u64>) {
        let cost = self.costs.cone((&self.store, &self.pool), (half, 0), f64::INFINITY, stop);
        let (count, roughly, time) = match cost.is_partial {
            true => (
                "more than ",
                "more than",
                format!("more than {}", show_seconds(cost.seconds.max(1.0))),
            ),
            false => ("", "about", about(cost.seconds)),
        };
        let words = format!(
            "the cone of {} lacks {count}{} blocks with {} shapes: {time} of one core, and {roughly} {} of disk",
            Position::scaled(half, 2),
            show_count(cost.blocks),
            show_count(cost.shapes),
            show_size(cost.stored_bytes()),
        );
        (words, (!cost.is_partial).then_some(cost.shapes))
    }

    /// Says what the half's cone will cost, if any of it is missing.
    pub(super) fn announce_cone(&mut self, half: &Semigroup, stop: &Stop) -> Option<u64> {
        if tablebase::accepts(half).is_err() || Kind::Build.done(&self.store, half).covers(0) {
            return None;
        }
        let share = stop.time_left().map_or(f64::INFINITY, |left| left.as_secs_f64() / 4.0);
        let counting = Duration::from_secs_f64(COUNTING_SECONDS.min(share));
        let (words, shapes) = self.cost_cone(half, &stop.within(Some(counting)));
        self.observer.announce(&words);
        shapes
    }

    pub(super) fn build_whole_cone(&mut self, root: &Semigroup, stop: &Stop) -> Result<()> {
        let name = Position::scaled(root, 2);
        let shapes = self.announce_cone(root, stop);
        self.admit(root, 0).map_err(|error| Error::TooLarge(format!("{name}: {error}")))?;
        let passes = self.kinds().len() as u64;
        self.observer
            .begin(&format!("the cone of {name}"), shapes.map(|n| n.saturating_mul(passes)));
        self.cover_all(&[(root.clone(), 0)], stop)?;

        let index = self.last_segment();
        let halves = cone::halves(root, |_| true).map(|half| stop.check().map(|()| (half, index)));
        let mut segments = halves.collect::<Result<Vec<_>>>()?;
        segments.sort_by(|(a, _), (b, _)| a.generators().cmp(b.generators()));
        self.observer.begin(&format!("the blocks still alive in the cone of {name}"), None);
        self.cover_all(&segments, stop)
    }

    fn cover_all(&mut self, segments: &[(Semigroup, u32)], stop: &Stop) -> Result<()> {
        let obstacle = self.cover(self.kinds(), segments, stop)?;
        if self.settings.verify_as_it_goes {
            self.verify_news(stop)?;
        }
        obstacle.map_or(Ok(()), |reason| Err(Error::TooLarge(reason)))
    }

    /// Every half but the naturals comes from one other by removing a generator above that one's
    /// Frobenius number, and has more shapes than it. So this walks that tree, cheapest half first.
    pub(super) fn survey(
        &mut self,
        max_genus: Option<u32>,
        max_shapes: Option<u64>,
        stop: &Stop,
    ) -> Result<()> {
        let index = self.last_segment();
        let mut waiting = BinaryHeap::from([Reverse((0, vec![1]))]);
        let mut obstacle = None;
        let mut batch_seconds = self.executor.grain();
        while !waiting.is_empty() {
            let (mut batch, mut seconds) = (vec![], 0.0);
            while seconds < batch_seconds
                && let Some(Reverse((microseconds, generators))) = waiting.pop()
            {
                stop.check()?;
                let half = Semigroup::generated_by(generators).expect("these were a half's");
                if let Err(error) = self.admit(&half, 0) {
                    obstacle.get_or_insert(format!("{}: {error}", Position::scaled(&half, 2)));
                    continue;
                }
                let is_last = max_genus.is_some_and(|most| half.genus() >= most.into());
                for next in half.descendants().filter(|h| !is_last && tablebase::accepts(h).is_ok())
                {
                    let shapes = self.costs.shapes(&self.store, &next);
                    if max_shapes.is_some_and(|most| shapes > most) {
                        continue;
                    }
                    let cost = 1e6 * self.costs.block_seconds(&next, shapes, 0, 0);
                    waiting.push(Reverse((cost as u64, next.generators().to_vec())));
                }
                if !Kind::Build.done(&self.store, &half).covers(index) {
                    seconds += microseconds as f64 / 1e6;
                    batch.push((half, index));
                }
            }
            let blocks = show_count(self.store.catalogue().block_count() as u64);
            self.observer.begin(&format!("the survey, at {blocks} blocks"), None);
            self.cover_all(&batch, stop)?;
            let longest = LONGEST_PLAN_SECONDS * self.executor.cores() as f64 / 4.0;
            batch_seconds = (1.5 * batch_seconds).min(longest.max(self.executor.grain()));
        }
        obstacle.map_or(Ok(()), |reason| Err(Error::TooLarge(reason)))
    }
}
