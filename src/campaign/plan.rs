//! Which segments to build and check next, and which must wait for which.

use super::costs::Costs;
use crate::format::segment::{BlockSummary, SegmentSource};
use crate::position::Semigroup;
use crate::store::Store;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Build,
    Check,
}

impl Kind {
    /// The segments of the half's block for which this is done.
    pub fn done(self, store: &Store, half: &Semigroup) -> BlockSummary {
        match self {
            Kind::Build => store.summary(half.generators()),
            Kind::Check => store.verified().summary(half.generators()),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Task {
    pub kind: Kind,
    pub half: Semigroup,
    pub index: u32,
    pub shapes: u64,
    /// An estimate, on one core.
    pub seconds: f64,
    /// The places in the plan of the tasks to finish first, all before this one's.
    pub after: Vec<usize>,
}

/// Tasks that failed for good in this run, by kind and half, each with the reason.
pub type Failures = FxHashMap<(Kind, Vec<u32>), String>;

#[derive(Clone, Copy)]
enum State {
    Done,
    Planned(usize),
    /// Not in this plan: it is full, or something must be done or has failed first.
    Later,
}

/// Walks cones depth first, so that a block comes soon after the children that it reads most.
/// A plan holds at most one segment of a block, because that segment may be its last.
pub struct Planner<'a> {
    store: &'a Store,
    costs: &'a mut Costs,
    failures: &'a Failures,
    most_seconds: f64,
    states: FxHashMap<(Kind, Vec<u32>), (u32, State)>,
    pub tasks: Vec<Task>,
    pub seconds: f64,
    /// The reason of a failure that holds something up.
    pub obstacle: Option<String>,
}

impl<'a> Planner<'a> {
    pub fn new(store: &'a Store, costs: &'a mut Costs, failures: &'a Failures, most: f64) -> Self {
        let (states, tasks) = Default::default();
        Planner {
            store,
            costs,
            failures,
            most_seconds: most,
            states,
            tasks,
            seconds: 0.0,
            obstacle: None,
        }
    }

    pub fn is_full(&self) -> bool {
        self.seconds >= self.most_seconds
    }

    /// Plans the next steps toward having `kind` done for segment `index` of the half's block.
    pub fn add(&mut self, kind: Kind, half: &Semigroup, index: u32) {
        self.reach(kind, half, index);
    }

    fn reach(&mut self, kind: Kind, half: &Semigroup, index: u32) -> State {
        let key = (kind, half.generators().to_vec());
        let (next, state) = match self.states.get(&key) {
            Some(&known) => known,
            None => {
                let done = kind.done(self.store, half);
                if done.covers(index) {
                    return State::Done;
                }
                let state = match self.failures.get(&key) {
                    Some(reason) => {
                        self.obstacle = Some(reason.clone());
                        State::Later
                    }
                    None => self.plan(kind, half, done.segments),
                };
                self.states.insert(key, (done.segments, state));
                (done.segments, state)
            }
        };
        match index.cmp(&next) {
            std::cmp::Ordering::Less => State::Done,
            std::cmp::Ordering::Equal => state,
            std::cmp::Ordering::Greater => State::Later,
        }
    }

    fn plan(&mut self, kind: Kind, half: &Semigroup, index: u32) -> State {
        let mut needs = vec![];
        for gap in half.gaps() {
            if self.is_full() {
                return State::Later;
            }
            needs.push(self.reach(kind, &half.adjoin(gap), index));
        }
        if kind == Kind::Check {
            needs.push(self.reach(Kind::Build, half, index));
        }
        let mut after = vec![];
        for need in needs {
            match need {
                State::Done => {}
                State::Planned(place) => after.push(place),
                State::Later => return State::Later,
            }
        }
        let shapes = self.costs.shapes(self.store, half);
        let seconds = super::costs::segment_seconds(kind, half, shapes, index);
        self.seconds += seconds;
        self.tasks.push(Task { kind, half: half.clone(), index, shapes, seconds, after });
        State::Planned(self.tasks.len() - 1)
    }
}
