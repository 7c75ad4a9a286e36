//! One self-contained HTML page on a store's campaign.
//!
//! Everything is laid out here except the rows of the table of P-positions, which `table.js` draws
//! a page at a time.

mod charts;
mod frontier;
mod strips;
mod table;

use crate::campaign::checkpoint::Checkpoint;
use crate::campaign::knowledge::Knowledge;
use crate::campaign::run_record::{describe_disk, describe_gains, describe_time};
use crate::campaign::status::{Outlook, ReplyState, ReplyStatus, Status};
use crate::error::Result;
use crate::store::Store;
use crate::units::{show_count, show_seconds};
use std::sync::Arc;
use std::time::SystemTime;
use table::Table;

pub struct Report {
    pub status: Status,
    checkpoint: Checkpoint,
    goals: Vec<frontier::Goal>,
    table: Table,
}

impl Report {
    pub fn of(store: &Arc<Store>) -> Result<Self> {
        let mut status = Status::of(store);
        // Each strip shows its first open reply, even if the search has not come to it.
        for opening in &mut status.openings {
            let last = opening.replies.last().map(|last| last.reply);
            let unlisted = opening.least_open_reply.filter(|&reply| Some(reply) > last);
            opening.replies.extend(unlisted.map(|reply| ReplyStatus {
                reply,
                status: ReplyState::Open,
                answer: None,
                verified: false,
                outlook: Outlook::default(),
            }));
        }
        let checkpoint = Checkpoint::decode(store.checkpoint());
        let goals = frontier::goals(&status, &Knowledge::new(store.clone(), true))?;
        Ok(Report { status, checkpoint, goals, table: Table::of(&store.catalogue()) })
    }

    pub fn html(&self) -> String {
        let written = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        format!(
            include_str!("page.html"),
            style = include_str!("page.css"),
            totals = self.totals(),
            accounts = self.accounts(),
            strips = strips::html(&self.status),
            frontier = frontier::html(&self.goals),
            charts = charts::html(&self.checkpoint.history, self.status.sample()),
            table = self.table.html(),
            version = env!("CARGO_PKG_VERSION"),
            written = written.replace('T', " ").replace('Z', " UTC"),
        )
    }

    /// What the latest run gained, and where the time and the disk went.
    fn accounts(&self) -> String {
        let status = &self.status;
        let run = status.latest_run.iter().flat_map(|gains| {
            let time =
                (show_seconds(gains.core_seconds), describe_time(&gains.core_seconds_by_kind));
            [
                ("Latest run gained", describe_gains(gains)),
                ("Its time", format!("{} over all cores: {}", time.0, time.1)),
            ]
        });
        let all = [
            ("Time of all runs", describe_time(&status.core_seconds_by_kind)),
            ("Store", describe_disk(status.disk_bytes, status.latest_run.as_ref())),
        ];
        run.chain(all)
            .map(|(label, text)| {
                format!("<div><dt>{label}</dt><dd class=\"text\">{text}</dd></div>\n")
            })
            .collect()
    }

    fn totals(&self) -> String {
        let tile = |figure: String, label: &str, note: &str| {
            format!("<div><dt>{label}</dt><dd>{figure}</dd><dd class=\"note\">{note}</dd></div>\n")
        };
        let counted = |label: &str, all: u64, verified: u64| {
            let note = match all - verified {
                _ if all == 0 => "none yet".into(),
                0 => "<span class=\"is-verified\">✓ all verified</span>".into(),
                found => {
                    format!("<span class=\"is-found\">* {} not verified</span>", show_count(found))
                }
            };
            tile(show_count(all), label, &note)
        };
        let status = &self.status;
        let verified_replies =
            status.answered_replies().filter(|(_, reply)| reply.verified).count();
        let finite = (status.finite_p_positions, status.verified_finite_p_positions);
        [
            counted(
                "Replies answered",
                self.status.sample().answered_replies,
                verified_replies as u64,
            ),
            counted("P-positions, gcd above 1", status.p_positions, status.verified_p_positions),
            counted("P-positions by finite search", finite.0, finite.1),
            counted("Tablebase blocks", status.blocks, status.verified_blocks),
            tile(show_seconds(status.core_seconds), "Time searched", "summed over all cores"),
        ]
        .concat()
    }
}

/// Makes text safe in an element or a quoted attribute.
fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// Stands in for a section that has nothing to show.
fn placeholder(text: &str) -> String {
    format!("<p class=\"empty\">{text}</p>")
}
