//! The cluster's part of `status`, and of a search's summary.

use super::common::say;
use crate::cluster::overview::{self, Overview, Presence, Tasks, WorkerOverview};
use crate::error::Result;
use crate::units::{show_count, show_counted, show_seconds, show_size};

pub fn print_overview(overview: &Overview) -> Result<()> {
    let Overview { run, server, tasks, built_bytes, fetched_bytes, self_checked, .. } = overview;
    let Tasks { waiting, running, failing, failed, done } = *tasks;
    let [waiting, running, failing, failed, done] =
        [waiting, running, failing, failed, done].map(show_count);
    let age = overview::now().saturating_sub(overview.updated);
    let (state, current) = match overview.running {
        true => {
            ("running".into(), format!("{waiting} waiting, {running} running, {failing} failing, "))
        }
        false if age < 2 => ("ended".into(), String::new()),
        false => (format!("ended {} ago", show_seconds(age as f64)), String::new()),
    };
    say(&format!("cluster run `{run}` on {server}: {state}"))?;
    say(&format!("  tasks: {current}{failed} given up, {done} done"))?;
    say(&format!(
        "  traffic: {} built, {} fetched",
        show_size(*built_bytes),
        show_size(*fetched_bytes)
    ))?;
    if *self_checked > 0 {
        say(&format!(
            "  checked by their own maker, for want of another worker: {}",
            show_count(*self_checked)
        ))?;
    }
    overview
        .workers
        .iter()
        .try_for_each(|worker| say(&describe_worker(worker, overview.running)))?;
    overview.failures.iter().try_for_each(|f| say(&format!("  gave up {}: {}", f.task, f.reason)))
}

fn describe_worker(worker: &WorkerOverview, is_running: bool) -> String {
    let WorkerOverview { name, threads, memory, totals, .. } = worker;
    let state = match worker.state {
        Presence::Present if is_running => format!(
            ", {} running, {} shapes/s, {} finite P-positions/s",
            show_count(worker.running),
            show_count(worker.shapes_per_second as u64),
            show_count(worker.finite_p_positions_per_second as u64)
        ),
        Presence::Present => String::new(),
        Presence::Left => ", left".into(),
        Presence::Lost => ", silent".into(),
        Presence::Dismissed => ", dismissed".into(),
    };
    let wrong = match totals.wrong_results {
        0 => String::new(),
        count => format!("; wrong results: {count}"),
    };
    let (done, threads) = (show_count(totals.tasks), show_counted(*threads as u64, "thread"));
    format!("  worker {name} ({threads}, {}): {done} done{state}{wrong}", show_size(*memory))
}
