//! Says when the goals are walked over again, and how dear the ways on the next agenda may be.
//!
//! A way gets on the agenda if its price is within the *allowance* times the worth of its goal. The allowance
//! starts small, so that cheap work comes first, and grows when the ways run out. All times are core-seconds.

use crate::campaign::task::Capacity;

const FIRST_ALLOWANCE: f64 = 0.002;
const GROWTH: f64 = 1.5;

/// While tasks are out, the allowance rises to feed idle cores only up to this many times the
/// core-seconds so far. Otherwise a quick question would wait for dear work that it does not need.
const SPECULATION: f64 = 8.0;

/// A walk is due after work of this many times its own cost, and of this part of all so far.
const WORK_PER_WALK: f64 = 60.0;
const PART_PER_WALK: f64 = 0.03;

/// The allowance falls while the agenda has this many times the work done between two walks.
const AMPLE_AGENDA: f64 = 10.0;

/// What a walk found, as far as it bears on the next one.
#[derive(Default)]
pub struct WalkReport {
    /// An estimate of the time that the walk itself took.
    pub effort: f64,
    /// The expected time of all the work on its agenda.
    pub agenda_seconds: f64,
    /// The least allowance at which it would have found more ways, if there is one.
    pub next_allowance: Option<f64>,
}

pub struct Pace {
    /// The time since the pursuit began.
    pub now: f64,
    pub allowance: f64,
    /// The pursuit ends rather than raise the allowance beyond this.
    pub most_allowance: f64,
    /// What the executor's clock said when the pursuit began.
    start: Option<f64>,
    last_walk: WalkReport,
    last_walk_at: f64,
    /// Whether anything has happened since the last walk that could change the agenda.
    has_news: bool,
}

impl Pace {
    pub fn new(most_allowance: f64) -> Self {
        Pace {
            now: 0.0,
            allowance: FIRST_ALLOWANCE,
            most_allowance,
            start: None,
            last_walk: WalkReport::default(),
            last_walk_at: 0.0,
            has_news: true,
        }
    }

    pub fn read_clock(&mut self, capacity: Capacity) {
        self.now = capacity.core_seconds - *self.start.get_or_insert(capacity.core_seconds);
    }

    /// Notes that something has happened which may make the agenda out of date.
    pub fn note_news(&mut self) {
        self.has_news = true;
    }

    pub fn note_walk(&mut self, report: WalkReport) {
        (self.last_walk, self.last_walk_at, self.has_news) = (report, self.now, false);
    }

    fn since_last_walk(&self) -> f64 {
        self.now - self.last_walk_at
    }

    /// Whether so much has been done since the last walk that the agenda is likely to be out of date.
    pub fn is_walk_due(&self, capacity: Capacity) -> bool {
        let cores = capacity.cores as f64;
        let least = (WORK_PER_WALK * self.last_walk.effort).max(0.1 * cores);
        self.has_news
            && self.since_last_walk() > least.max((PART_PER_WALK * self.now).min(30.0 * cores))
    }

    /// The allowance falls if the agenda of several goals was long. Most of a long agenda is never reached, and
    /// only makes the walks dear.
    pub fn allowance_for_due_walk(&self, capacity: Capacity, open_goals: usize) -> f64 {
        let work_between_walks = self.since_last_walk().max(capacity.cores as f64);
        let is_ample = self.last_walk.agenda_seconds > AMPLE_AGENDA * work_between_walks;
        if is_ample && open_goals > 1 { self.allowance / GROWTH } else { self.allowance }
    }

    /// The next higher allowance that would let in another way, unless that is beyond the most.
    fn raised_allowance(&self) -> Option<f64> {
        let next = self.last_walk.next_allowance.filter(|&next| next <= self.most_allowance)?;
        Some(next.max((GROWTH * self.allowance).min(self.most_allowance)))
    }

    /// The allowance for a walk that would feed idle cores while other tasks are out, if one is worth making.
    pub fn allowance_for_idle_cores(&self, capacity: Capacity) -> Option<f64> {
        let has_rested =
            self.since_last_walk() >= 4.0 * self.last_walk.effort * capacity.cores as f64;
        let raised = self.raised_allowance().filter(|&raised| raised <= SPECULATION * self.now);
        raised
            .or((self.has_news && has_rested).then_some(self.allowance))
            .filter(|_| capacity.takes_segments)
    }

    /// The allowance for a walk once all work is done, or `None` if no walk could find any more.
    pub fn allowance_for_new_work(&self) -> Option<f64> {
        let raised = self.raised_allowance();
        let modest = raised.filter(|&raised| raised <= SPECULATION * self.now);
        modest.or(self.has_news.then_some(self.allowance)).or(raised)
    }
}
