//! What the last runs gained, by name and in a few lines: the first thing to read in the morning.

use super::frontier::checkpoint::{NewResult, RunGains};
use super::run_record::describe_gains;
use super::status::{OpeningStatus, ReplyState, Status};
use crate::position::{Position, theorems};
use crate::units::{show_counted, show_joined, show_seconds, show_some, show_winners};

/// At most this many openings get a line of their own.
const OPENINGS_SHOWN: usize = 4;

/// The summary reaches back to a run if all the later runs together took at most this fraction of its time.
const AFTERTHOUGHT: f64 = 0.25;

pub struct GainsSummary<'a> {
    status: &'a Status,
    runs: &'a [RunGains],
    /// What the headline calls the runs, such as "this run" or "last 3 runs".
    subject: String,
}

/// A reply that one of the runs ruled out, and that is still ruled out.
struct RuledOutReply<'a> {
    result: &'a NewResult,
    is_verified: bool,
}

impl<'a> GainsSummary<'a> {
    /// The gains of the run that has just ended.
    pub fn of_this_run(status: &'a Status) -> Self {
        GainsSummary { status, runs: status.latest_run.as_slice(), subject: "this run".into() }
    }

    /// The gains of the last long run and any short ones after it, so that a quick look does not hide a
    /// night's work. It goes further back if those runs have gained nothing.
    pub fn of_latest_runs(status: &'a Status) -> Self {
        let runs = &status.runs[..];
        let later_seconds =
            |place: usize| runs[place + 1..].iter().map(|it| it.seconds).sum::<f64>();
        let long = (0..runs.len()).find(|&it| later_seconds(it) <= AFTERTHOUGHT * runs[it].seconds);
        let has_gained = |run: &RunGains| run.replies_answered + run.p_positions > 0;
        let first = long.into_iter().chain(runs.iter().rposition(has_gained)).min().unwrap_or(0);
        let subject = match runs.len() - first {
            0 | 1 => "latest run".into(),
            count => format!("last {count} runs"),
        };
        GainsSummary { status, runs: &runs[first..], subject }
    }

    /// The results of note that one run gained and that still stand, each as its opening, reply and answer.
    pub fn names_in_run(status: &'a Status, run: &'a RunGains) -> Vec<String> {
        let summary =
            GainsSummary { status, runs: std::slice::from_ref(run), subject: String::new() };
        let names = |opening: &'a OpeningStatus| {
            let gains = summary.gains_in(opening).into_iter();
            let of_note = gains.filter(|it| {
                !it.is_routine() && !opening.in_cited_tables.contains(&it.result.reply)
            });
            of_note.map(|gain| format!("{}: {}", opening.opening, gain.name()))
        };
        status.openings.iter().flat_map(names).collect()
    }

    /// The gains as lines of text. There are none if no search has run.
    pub fn lines(&self) -> Vec<String> {
        let Some(first) = self.runs.first() else { return vec![] };
        let sum = |part: fn(&RunGains) -> u64| self.runs.iter().map(part).sum();
        let all = RunGains {
            replies_answered: sum(|it| it.replies_answered),
            p_positions: sum(|it| it.p_positions),
            ..RunGains::default()
        };
        let time = show_seconds(self.runs.iter().map(|it| it.seconds).sum());
        let began =
            first.began.as_deref().map_or(String::new(), |it| format!(" from {}", show_moment(it)));
        let headline =
            format!("{} gained {}, in {time}{began}", self.subject, describe_gains(&all));
        let details = self.decided_openings().into_iter().chain(self.replies());
        [headline].into_iter().chain(details.map(|line| format!("  {line}"))).collect()
    }

    fn decided_openings(&self) -> Option<String> {
        let is_new = |it: &&OpeningStatus| {
            it.finding.outcome.is_some()
                && self.runs.iter().any(|run| run.openings_decided.contains(&it.opening))
        };
        // The largest opening comes first: it matters most, and a long list is cut off at its end.
        let decided =
            Vec::from_iter(self.status.openings.iter().rev().filter(is_new).map(show_decided));
        (!decided.is_empty()).then(|| format!("openings decided: {}", show_some(&decided, 76)))
    }

    fn gains_in(&self, opening: &OpeningStatus) -> Vec<RuledOutReply<'a>> {
        let is_verified = |reply: u32| {
            let answered = opening.replies.iter().filter(|it| it.status == ReplyState::Answered);
            let by_cases = opening.ruled_out.iter().map(|it| (it.reply, it.verified));
            let mut known = answered.map(|it| (it.reply, it.verified)).chain(by_cases);
            known.find_map(|(other, is_verified)| (other == reply).then_some(is_verified))
        };
        let results = self.runs.iter().flat_map(|run| &run.new_results);
        let own = results.filter(|it| it.opening == opening.opening);
        let gains = own.filter_map(|result| {
            Some(RuledOutReply { result, is_verified: is_verified(result.reply)? })
        });
        let mut gains = Vec::from_iter(gains);
        gains.sort_by_key(|gain| gain.result.reply);
        gains
    }

    fn replies(&self) -> Vec<String> {
        let (mut lines, mut later, mut any_unverified) = (vec![], vec![], false);
        let (mut cited, mut routine, mut named) = (0, 0, 0);
        for opening in &self.status.openings {
            let mut gains = self.gains_in(opening);
            cited += gains
                .extract_if(.., |gain| opening.in_cited_tables.contains(&gain.result.reply))
                .count();
            let least = gains.first().map(|gain| gain.result.reply);
            routine += gains.extract_if(.., |gain| gain.is_routine()).count();
            named += gains.len();
            any_unverified |= gains.iter().any(|gain| !gain.is_verified);
            let names = Vec::from_iter(gains.iter().map(RuledOutReply::name));
            let moved = least.filter(|&from| Some(from) < opening.least_open_reply);
            let moved = moved
                .zip(opening.show_least_open())
                .map(|(from, to)| format!("least open reply was {from}, now {to}"));
            if lines.len() >= OPENINGS_SHOWN {
                later.extend(names.iter().map(|name| format!("{name} in {}", opening.opening)));
            } else if !names.is_empty() || moved.is_some() {
                let names = (!names.is_empty()).then(|| show_some(&names, 130));
                let parts = Vec::from_iter(moved.into_iter().chain(names));
                lines.push(format!("opening {}: {}", opening.opening, parts.join("; ")));
            }
        }
        lines.extend(
            (!later.is_empty()).then(|| format!("later openings: {}", show_some(&later, 76))),
        );
        let results = |count: usize| show_counted(count as u64, "result");
        if self.status.citations > 0 {
            let are = if named == 1 { "is" } else { "are" };
            lines.insert(0, format!("{} of note {are} beyond the cited tables", results(named)));
        }
        let notes = [
            (named > 0).then(|| "r→a: the answer a refutes the reply r".to_string()),
            any_unverified.then(|| "* found, not verified".into()),
            (routine > 0).then(|| format!("left out as routine: {routine}")),
            (cited > 0).then(|| format!("as cited already: {cited}")),
        ];
        let notes = Vec::from_iter(notes.into_iter().flatten());
        lines.extend((!notes.is_empty()).then(|| format!("({})", notes.join("; "))));
        lines
    }
}

impl RuledOutReply<'_> {
    fn is_routine(&self) -> bool {
        let position = Position::generated_by([self.result.opening, self.result.reply]);
        self.result.answer.is_some_and(|answer| theorems::is_routine_answer(&position, answer))
    }

    fn name(&self) -> String {
        format!("{}{}", show_result(self.result), if self.is_verified { "" } else { "*" })
    }
}

/// A reply and its answer, such as `26→88`, or `12→30 or 42`.
fn show_result(NewResult { reply, answer, one_of, .. }: &NewResult) -> String {
    format!("{reply}→{}", answer.map_or_else(|| show_joined(one_of, "or"), |n| n.to_string()))
}

/// A decided opening in words, such as `12 is N by 8`.
pub fn show_decided(OpeningStatus { opening, finding, .. }: &OpeningStatus) -> String {
    let winners =
        show_winners(&finding.winning_moves[..finding.winning_moves.len().min(1)], &finding.one_of);
    let trust = if finding.verified { "" } else { " (not verified)" };
    format!("{opening} is {}{winners}{trust}", super::status::outcome_name(finding.outcome))
}

/// Rewrites a time such as `2027-01-02T23:00:00Z` as `2027-01-02 23:00 UTC`.
pub fn show_moment(moment: &str) -> String {
    format!("{} UTC", moment.get(..16).unwrap_or(moment).replace('T', " "))
}
