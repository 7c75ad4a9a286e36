//! One self-contained HTML page on a store's campaign.
//!
//! Everything is laid out here except the rows of the table of P-positions, which `table.js` draws
//! a page at a time.

mod charts;
mod frontier;
mod strips;
mod table;

use crate::campaign::checkpoint::{Checkpoint, Sample};
use crate::campaign::status::{ReplyState, ReplyStatus, Status};
use crate::store::Store;
use crate::units::{show_count, show_seconds};
use std::time::SystemTime;
use table::Table;

pub struct Report {
    pub status: Status,
    checkpoint: Checkpoint,
    table: Table,
}

impl Report {
    pub fn of(store: &Store) -> Self {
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
                core_seconds: None,
                next_task: None,
                next_task_core_seconds: None,
            }));
        }
        let checkpoint = Checkpoint::decode(store.checkpoint());
        Report { status, checkpoint, table: Table::of(&store.catalogue()) }
    }

    pub fn html(&self) -> String {
        let written = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        format!(
            include_str!("page.html"),
            style = include_str!("page.css"),
            totals = self.totals(),
            strips = strips::html(&self.status),
            frontier = frontier::html(&self.status, &self.checkpoint),
            charts = charts::html(&self.checkpoint.history, self.now()),
            table = self.table.html(),
            version = env!("CARGO_PKG_VERSION"),
            written = written.replace('T', " ").replace('Z', " UTC"),
        )
    }

    fn answered_replies(&self) -> impl Iterator<Item = &ReplyStatus> {
        let replies = self.status.openings.iter().flat_map(|opening| &opening.replies);
        replies.filter(|reply| reply.status == ReplyState::Answered)
    }

    fn now(&self) -> Sample {
        let Status { core_seconds, blocks, shapes, p_positions, finite_p_positions, .. } =
            self.status;
        let answered_replies = self.answered_replies().count() as u64;
        Sample { core_seconds, blocks, shapes, p_positions, finite_p_positions, answered_replies }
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
        let verified_replies = self.answered_replies().filter(|reply| reply.verified).count();
        let finite = (status.finite_p_positions, status.verified_finite_p_positions);
        [
            counted("Replies answered", self.now().answered_replies, verified_replies as u64),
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
