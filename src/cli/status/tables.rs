//! The tables that `sylver status` prints in place of its summary.

use crate::campaign::gains::{GainsSummary, show_moment};
use crate::campaign::odds::BetTally;
use crate::campaign::run_record::describe_gains;
use crate::campaign::status::{OpeningStatus, Outlook, ReplyStatus, Status};
use crate::cli::common::{say, say_row, warn};
use crate::error::Result;
use crate::units::{show_seconds, show_some};

pub fn print_replies(status: &Status) -> Result<()> {
    status.contradicted_citations.iter().for_each(|words| warn(&format!("warning: {words}")));
    say_row(&[
        &"opening",
        &"reply",
        &"status",
        &"answer",
        &"verified",
        &"next_task",
        &"next_task_core_seconds",
        &"cited_from",
    ])?;
    for OpeningStatus { opening, replies, .. } in &status.openings {
        for ReplyStatus { reply, status, answer, verified, cited_from, outlook } in replies {
            let Outlook { next_task, next_task_core_seconds, .. } = outlook;
            let answer = answer.map_or(String::new(), |answer| answer.to_string());
            let task = next_task.as_deref().unwrap_or_default();
            let cost = next_task_core_seconds.map_or(String::new(), |cost| format!("{cost:.3}"));
            let status = format!("{status:?}").to_lowercase();
            let source = cited_from.as_deref().unwrap_or_default();
            say_row(&[opening, reply, &status, &answer, verified, &task, &cost, &source])?;
        }
    }
    Ok(())
}

pub fn print_runs(status: &Status) -> Result<()> {
    if status.runs.is_empty() {
        return say("no search has run on this store");
    }
    for run in &status.runs {
        let began = run.began.as_deref().map_or("an earlier run".into(), show_moment);
        let names = GainsSummary::names_in_run(status, run);
        let names =
            if names.is_empty() { String::new() } else { format!(" ({})", show_some(&names, 40)) };
        say(&format!(
            "{began:20}  {:>8}  {}{names}",
            show_seconds(run.seconds),
            describe_gains(run)
        ))?;
    }
    Ok(())
}

pub fn print_bets(record: &[BetTally]) -> Result<()> {
    say_row(&[&"kind", &"size", &"bets", &"wins", &"core_seconds", &"won_ratios", &"lost_ratios"])?;
    for BetTally { kind, size, bets, wins, core_seconds, won_ratios, lost_ratios } in record {
        let (kind, seconds) = (serde_json::json!(kind), format!("{core_seconds:.3}"));
        let [won, lost] = [won_ratios, lost_ratios].map(|ratios| format!("{ratios:.4}"));
        say_row(&[&kind.as_str().unwrap_or_default(), size, bets, wins, &seconds, &won, &lost])?;
    }
    Ok(())
}
