//! What the frontier remembers between runs. It steers the search and holds no outcome.

use super::citations::Citations;
use super::odds::BetTally;
use crate::position::Position;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Stored as JSON in the manifest. Positions are keyed by their canonical names.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Checkpoint {
    /// Each opening that a search has taken up, with the highest reply that it has looked at.
    pub openings: BTreeMap<u32, u32>,
    /// The generators of each position given to `search --position`.
    pub positions: Vec<Vec<u32>>,
    /// The goals that are still open.
    pub goals: BTreeMap<String, GoalState>,
    /// Core-seconds spent so far on each finite position that is not yet decided.
    pub finite_seconds: BTreeMap<String, f64>,
    /// The bytes that the search of each undecided finite position has added to the journal.
    pub finite_bytes: BTreeMap<String, u64>,
    /// The disk budget of the latest run.
    pub disk_budget_bytes: Option<u64>,
    /// Core-seconds of searching, over all runs.
    pub core_seconds: f64,
    pub core_seconds_by_kind: TimeSpent,
    pub bets: Vec<BetTally>,
    pub citations: Citations,
    pub latest_run: Option<RunGains>,
    /// The runs before `latest_run`, from the oldest that is kept.
    pub earlier_runs: Vec<RunGains>,
    pub history: Vec<Sample>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct GoalState {
    pub core_seconds: f64,
    /// The goal's likeliest way to be decided, in words, and the whole cost of that way in core-seconds. If
    /// there is no cost, the words say why there is no way.
    pub next_task: Option<String>,
    pub next_seconds: Option<f64>,
    /// The chance that the likeliest way succeeds.
    pub chance: Option<f64>,
    /// The move that the way hopes to show winning, and the position after it.
    pub hoped_for: Option<(u32, Vec<u32>)>,
    /// Whether `next_task` names a limit or a budget that is in the way.
    pub has_obstacle: bool,
    /// The goal's hinges, if it is blocked.
    pub blocked_on: Vec<Vec<u32>>,
    /// The best-priced way to a conditional result.
    pub conditional_way: Option<ConditionalWay>,
}

/// A way to a conditional result, by the cone of the goal itself or of the position after `by_move`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ConditionalWay {
    pub by_move: Option<u32>,
    pub seconds: f64,
    pub chance: f64,
}

impl ConditionalWay {
    fn describe(&self, goal: &Position) -> String {
        match self.by_move {
            Some(n) => format!("the move {n}, conditionally, by the cone of {}", goal.adjoin(n)),
            None => format!("a conditional result, by the cone of {goal}"),
        }
    }
}

/// A way with less than this chance mostly needs a far winner in some long position.
const LEAST_LIKELY_CHANCE: f64 = 0.01;

/// A conditional way is shown in place of a likely proof only if one success by the proof costs this many
/// times as much.
const PROOF_PREFERENCE: f64 = 10.0;

impl GoalState {
    /// A copy that has these words in place of a way to a proof.
    pub fn saying(&self, words: String) -> Self {
        let GoalState { core_seconds, conditional_way, .. } = *self;
        GoalState { core_seconds, conditional_way, next_task: Some(words), ..Default::default() }
    }

    /// The state with the way that is worth showing, now that the goal may have a conditional result, and that
    /// `loses` names the moves that lose outright or conditionally.
    pub fn in_view_of_conditions(
        mut self,
        goal: &Position,
        has_conditional_result: bool,
        mut loses: impl FnMut(u32) -> bool,
    ) -> Self {
        // Such a move could win only if an assumption failed, which its price does not allow for.
        if let Some(&(n, _)) = self.hoped_for.as_ref().filter(|(n, _)| loses(*n)) {
            self = self.saying(format!(
                "the move {n} loses conditionally, and no other has an estimate yet"
            ));
        }
        match self.better_conditional_way() {
            _ if has_conditional_result && self.has_only_long_shot() => {
                self.saying("only unlikely ways to a proof are left".into())
            }
            Some(way) if !has_conditional_result && !way.by_move.is_some_and(loses) => {
                let (next_seconds, chance) = (Some(way.seconds), Some(way.chance));
                GoalState { next_seconds, chance, ..self.saying(way.describe(goal)) }
            }
            _ => self,
        }
    }

    fn has_only_long_shot(&self) -> bool {
        self.chance.is_some_and(|chance| chance < LEAST_LIKELY_CHANCE)
    }

    /// The way to a conditional result, if it is a far better prospect than the way to a proof. A blocked
    /// goal has none, and so goes on naming its hinges.
    pub(super) fn better_conditional_way(&self) -> Option<ConditionalWay> {
        let way = self.conditional_way.filter(|_| self.blocked_on.is_empty())?;
        let is_proof_worth_showing =
            self.next_seconds.zip(self.chance).is_some_and(|(seconds, chance)| {
                seconds / chance <= PROOF_PREFERENCE * way.seconds / way.chance
            });
        (self.has_only_long_shot() || !is_proof_worth_showing).then_some(way)
    }
}

/// Core-seconds, by what they went to.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TimeSpent {
    pub building: f64,
    pub finite_search: f64,
    pub checking: f64,
    /// Making again what the store has evicted.
    pub rebuilding: f64,
    /// Searching and checking for blocked goals.
    pub blocked: f64,
    /// Time in which a core ran no task.
    pub idle: f64,
    /// Time from runs that did not record it by kind.
    pub unrecorded: f64,
}

impl TimeSpent {
    pub fn parts(&self) -> [(&'static str, f64); 7] {
        [
            ("building", self.building),
            ("finite search", self.finite_search),
            ("checking", self.checking),
            ("rebuilding", self.rebuilding),
            ("far moves", self.blocked),
            ("idle", self.idle),
            ("not recorded", self.unrecorded),
        ]
    }

    pub fn total(&self) -> f64 {
        self.parts().iter().map(|(_, seconds)| seconds).sum()
    }

    pub fn since(&self, earlier: &TimeSpent) -> TimeSpent {
        TimeSpent {
            building: self.building - earlier.building,
            finite_search: self.finite_search - earlier.finite_search,
            checking: self.checking - earlier.checking,
            rebuilding: self.rebuilding - earlier.rebuilding,
            blocked: self.blocked - earlier.blocked,
            idle: self.idle - earlier.idle,
            unrecorded: self.unrecorded - earlier.unrecorded,
        }
    }
}

/// What one run of `search` has gained, and what it has cost.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RunGains {
    /// When the run began, in UTC, such as `2027-01-02T23:00:00Z`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub began: Option<String>,
    /// The replies that it ruled out, to the openings that were still open at its end.
    pub new_results: Vec<NewResult>,
    pub openings_decided: Vec<u32>,
    pub replies_answered: u64,
    /// The different positions among those replies: {16,54} is a reply to both 16 and 54.
    pub positions_answered: u64,
    /// How many P-positions with gcd above 1 the run found.
    pub p_positions: u64,
    pub core_seconds: f64,
    pub core_seconds_by_kind: TimeSpent,
    /// How long the run took by the wall clock.
    pub seconds: f64,
    pub disk_bytes: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NewResult {
    pub opening: u32,
    pub reply: u32,
    /// The move that refutes the reply. It is `None` if the reply loses by cases, to one of the moves in
    /// `one_of`.
    pub answer: Option<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub one_of: Vec<u32>,
    /// Whether a cited table had ruled the reply out already.
    pub cited: bool,
}

/// The store's totals at one moment of the campaign.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Sample {
    pub core_seconds: f64,
    pub blocks: u64,
    pub shapes: u64,
    pub p_positions: u64,
    pub finite_p_positions: u64,
    pub answered_replies: u64,
}

impl Checkpoint {
    /// Whether a search has written this checkpoint. An import writes only the openings.
    pub fn has_run(&self) -> bool {
        self.latest_run.is_some() || self.core_seconds > 0.0
    }

    /// All the runs that are kept, in order.
    pub fn runs(&self) -> Vec<RunGains> {
        self.earlier_runs.iter().chain(&self.latest_run).cloned().collect()
    }

    /// Makes room for a new run. Beyond a limit, the shortest of the earlier ones is forgotten.
    pub fn begin_run(&mut self) {
        const MOST_RUNS: usize = 200;
        let runs = &mut self.earlier_runs;
        if runs.len() >= MOST_RUNS {
            let shortest =
                (0..runs.len()).min_by(|&a, &b| runs[a].seconds.total_cmp(&runs[b].seconds));
            runs.remove(shortest.expect("there are runs"));
        }
        runs.extend(self.latest_run.replace(RunGains::default()));
    }

    /// An empty or unreadable checkpoint starts the frontier afresh, which loses no result.
    pub fn decode(bytes: &[u8]) -> Self {
        let mut checkpoint: Checkpoint = serde_json::from_slice(bytes).unwrap_or_default();
        if checkpoint.latest_run.is_none() {
            checkpoint.core_seconds_by_kind =
                TimeSpent { unrecorded: checkpoint.core_seconds, ..TimeSpent::default() };
        }
        checkpoint
    }

    pub fn encode(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("a checkpoint holds only numbers, strings, lists and maps")
    }

    /// Samples thin out as the campaign grows, so the history stays at a few hundred of them. The
    /// last is always the newest.
    pub fn add_sample(&mut self, sample: Sample) {
        if let [.., kept, last] = self.history[..]
            && last.core_seconds <= 1.03 * kept.core_seconds + 1.0
        {
            self.history.pop();
        }
        self.history.push(sample);
    }
}
