//! What a run of `search` gains and spends, from which a user can tell whether another is worth it.

use super::frontier::checkpoint::{Checkpoint, NewResult, RunGains, TimeSpent};
use super::status::{OpeningStatus, ReplyState, Status};
use crate::position::Position;
use crate::store::Store;
use crate::units::{show_counted, show_list, show_seconds, show_size};
use rustc_hash::FxHashSet;
use std::time::{Instant, SystemTime};

/// The start of a run and the store as it was then, against which the run's gains are measured.
pub struct RunRecord {
    start: Instant,
    began: String,
    before: Status,
    /// The replies that were ruled out before the run, as (opening, reply).
    known_before: FxHashSet<(u32, u32)>,
}

impl RunRecord {
    pub fn begin(before: Status, checkpoint: &mut Checkpoint) -> Self {
        checkpoint.begin_run();
        let known = before.openings.iter().flat_map(results);
        RunRecord {
            start: Instant::now(),
            began: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            known_before: known.map(|it| (it.opening, it.reply)).collect(),
            before,
        }
    }

    /// Puts the gains so far into the checkpoint, and returns the lines of a progress display.
    pub fn update(&self, store: &Store, checkpoint: &mut Checkpoint) -> Vec<String> {
        let now = Status::with_checkpoint(store, checkpoint);
        let gains = self.gains(&now, checkpoint);
        let shapes = show_counted(now.shapes, "shape");
        let finite = show_counted(now.finite_p_positions, "finite P-position");
        let lines = vec![
            format!("gained {}", describe_gains(&gains)),
            format!("time: {}", describe_time(&gains.core_seconds_by_kind)),
            format!("store: {shapes}, {finite}, {}", describe_disk(&now, Some(&gains))),
        ];
        checkpoint.latest_run = Some(gains);
        checkpoint.add_sample(now.sample());
        lines
    }

    fn gains(&self, now: &Status, checkpoint: &Checkpoint) -> RunGains {
        let before = &self.before;
        let position = |it: &NewResult| Position::generated_by([it.opening, it.reply]);
        let new_results = Vec::from_iter(
            (now.openings.iter().flat_map(results))
                .filter(|it| !self.known_before.contains(&(it.opening, it.reply)))
                .map(|it| NewResult {
                    cited: checkpoint.citations.on(&position(&it)).is_some(),
                    ..it
                }),
        );
        let answered = || new_results.iter().filter(|it| it.answer.is_some());
        let decided = |status: &Status| {
            let decided = status.openings.iter().filter(|it| it.finding.outcome.is_some());
            Vec::from_iter(decided.map(|it| it.opening))
        };
        let (mut openings_decided, decided_before) = (decided(now), decided(before));
        openings_decided.retain(|opening| !decided_before.contains(opening));
        RunGains {
            began: Some(self.began.clone()),
            openings_decided,
            replies_answered: answered().count() as u64,
            positions_answered: FxHashSet::from_iter(answered().map(position)).len() as u64,
            p_positions: now.p_positions.saturating_sub(before.p_positions),
            core_seconds: now.core_seconds - before.core_seconds,
            core_seconds_by_kind: now.core_seconds_by_kind.since(&before.core_seconds_by_kind),
            seconds: self.start.elapsed().as_secs_f64(),
            disk_bytes: now.disk_bytes.saturating_sub(before.disk_bytes),
            new_results,
        }
    }
}

/// The replies to an opening that the engine has ruled out, ascending.
fn results(status: &OpeningStatus) -> Vec<NewResult> {
    let opening = status.opening;
    let result = |reply, answer, one_of| NewResult { opening, reply, answer, one_of, cited: false };
    let answered = status.replies.iter().filter(|it| it.status == ReplyState::Answered);
    let answered = answered.map(|it| result(it.reply, it.answer, vec![]));
    let by_cases = status.ruled_out.iter().map(|it| result(it.reply, None, it.one_of.clone()));
    let mut all = Vec::from_iter(answered.chain(by_cases));
    all.sort_by_key(|it| it.reply);
    all
}

pub fn describe_gains(gains: &RunGains) -> String {
    let answers = show_counted(gains.replies_answered, "answer");
    let p_positions = show_counted(gains.p_positions, "P-position");
    format!("{answers} to replies and {p_positions} with gcd above 1")
}

/// The share of the time that each kind of work took, largest first, in words.
pub fn describe_time(time: &TimeSpent) -> String {
    let mut parts = Vec::from_iter(time.parts().into_iter().filter(|&(_, seconds)| seconds > 0.0));
    parts.sort_by(|a, b| b.1.total_cmp(&a.1));
    let shares = parts
        .iter()
        .map(|(name, seconds)| format!("{name} {:.0}%", 100.0 * seconds / time.total()));
    if parts.is_empty() { "none yet".into() } else { show_list(shares) }
}

pub fn describe_disk(status: &Status, run: Option<&RunGains>) -> String {
    /// A run shorter than this is too short to extrapolate growth per hour from.
    const STEADY_SECONDS: f64 = 10.0;
    let growth = run.map_or(String::new(), |&RunGains { disk_bytes, seconds, .. }| {
        let gained = format!(", {} more in {}", show_size(disk_bytes), show_seconds(seconds));
        let hourly = show_size((disk_bytes as f64 * 3600.0 / seconds) as u64);
        // Near its budget a store evicts, so its growth so far says nothing of the hour to come.
        let may_evict = status.disk_bytes > status.disk_budget_bytes / 2
            || status.core_seconds_by_kind.rebuilding > 0.0;
        if seconds < STEADY_SECONDS || may_evict {
            gained
        } else {
            format!("{gained} ({hourly} an hour)")
        }
    });
    let [bytes, ledger, budget] =
        [status.disk_bytes, status.ledger_bytes, status.disk_budget_bytes].map(show_size);
    format!("{bytes} on disk{growth}; the results take {ledger}, and the budget is {budget}")
}
