//! One self-contained HTML page on a store's campaign.
//!
//! The templates escape all that is put into them. Everything is laid out here except the rows of the table of P-positions, which `table.js` draws
//! a page at a time.

mod charts;
mod conjecture;
mod frontier;
mod strips;
mod table;
mod wedge;

use crate::campaign::checkpoint::Checkpoint;
use crate::campaign::gains::GainsSummary;
use crate::campaign::knowledge::Knowledge;
use crate::campaign::knowledge::lookup::TablebaseUse;
use crate::campaign::run_record::{describe_disk, describe_gains, describe_time};
use crate::campaign::status::{ReplyStatus, Status};
use crate::engines::SegmentId;
use crate::error::Result;
use crate::store::Store;
use crate::units::{show_count, show_seconds};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use std::sync::Arc;
use std::time::SystemTime;
use table::Table;

const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";

pub struct Report {
    pub status: Status,
    checkpoint: Checkpoint,
    goals: Vec<frontier::ReportedGoal>,
    assumptions: Vec<conjecture::AssumptionCard>,
    table: Table,
}

impl Report {
    /// The first segments of the blocks that get a picture, which show the most of each.
    pub fn segments_to_draw(store: &Store) -> Vec<SegmentId> {
        let positions =
            conjecture::assumptions(&Status::of(store)).into_iter().take(conjecture::MOST_PICTURES);
        let firsts = positions.filter_map(|(position, _)| SegmentId::first_of(&position));
        firsts
            .flat_map(|first| {
                (0..=first.engine.segment_of_move(1000)).map(move |index| first.at(index))
            })
            .collect()
    }

    pub fn of(store: &Arc<Store>) -> Result<Self> {
        let mut status = Status::of(store);
        // Each strip shows its first open reply, even if the search has not come to it.
        for opening in &mut status.openings {
            let last = opening.replies.last().map(|last| last.reply);
            let unlisted = opening.least_open_reply.filter(|&reply| Some(reply) > last);
            opening.replies.extend(unlisted.map(ReplyStatus::open));
        }
        let checkpoint = Checkpoint::decode(store.checkpoint());
        let goals = frontier::goals(&status, &Knowledge::new(store.clone(), TablebaseUse::On));
        let assumptions = conjecture::cards(&status, store)?;
        Ok(Report { status, checkpoint, goals, assumptions, table: Table::of(&store.catalogue()) })
    }

    pub fn html(&self) -> String {
        let written = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content=(POLICY);
                    link rel="icon" href="data:,";
                    title { "Sylver coinage: campaign report" }
                    style { (PreEscaped(include_str!("page.css"))) }
                }
                body {
                    header {
                        h1 { "Sylver coinage " span { "campaign report" } }
                        nav {
                            a href="#assumptions" { "Assumptions" }
                            a href="#openings" { "Openings" }
                            a href="#frontier" { "Open replies" }
                            a href="#progress" { "Progress" }
                            a href="#positions" { "P-positions" }
                        }
                    }
                    main {
                        @for words in &self.status.contradicted_citations { p.alarm role="alert" { (words) } }
                        section #conjecture { .heading { h2 { "The conjecture" } } (conjecture::html(&self.status)) }
                        (self.totals()) (self.accounts()) (self.sections()) }
                    footer {
                        p {
                            "A result is " b { "verified" } " once the independent checker has accepted "
                            "everything that it rests on, and only " b { "found" } " until then. Replies "
                            "coprime to their opening are left out: they lose by Hutchings’ theorem."
                        }
                        p {
                            "Written by sylver " (env!("CARGO_PKG_VERSION")) " at "
                            (written.replace('T', " ").replace('Z', " UTC")) "."
                        }
                    }
                }
            }
        };
        page.into_string()
    }

    fn sections(&self) -> Markup {
        let heading = |title: &str, note: &str| html! { h2 { (title) } p.note { (note) } };
        html! {
            section #assumptions {
                .heading {
                    (heading("Assumptions", "Each says that no move coprime to 3 wins in a position. None is proved."))
                }
                (conjecture::html_of_assumptions(&self.assumptions))
            }
            section #openings {
                .heading {
                    (heading("Openings", "Each cell is a reply, over the answer that refutes it."))
                    ul.legend {
                        li { i.cell.verified {} "verified" }
                        li { i.cell.found { "*" } "found, not verified" }
                        li { i.cell.conditional { "‡" } "conditional" }
                        @if self.status.citations > 0 { li { i.cell.cited { "§" } "cited, not checked here" } }
                        li { i.cell.open { "?" } "open" }
                    }
                }
                (strips::html(&self.status))
            }
            section #frontier {
                .heading {
                    (heading("Open replies", "Times are for one core. The cost is that of the whole attempt."))
                }
                (frontier::html(&self.goals))
            }
            section #progress {
                .heading { (heading("Progress", "Against the time searched; verified or not.")) }
                (charts::html(&self.checkpoint.history, self.status.sample()))
            }
            section #positions {
                .heading {
                    (heading("P-positions", "Those with gcd above 1. The player to move loses."))
                }
                (self.table.html())
            }
        }
    }

    /// What the latest run gained, and where the time and the disk went.
    fn accounts(&self) -> Markup {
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
            ("Store", describe_disk(status, status.latest_run.as_ref())),
        ];
        html! {
            ul.digest { @for line in GainsSummary::of_latest_runs(status).lines() { li { (line.trim_start()) } } }
            dl.totals {
                @for (label, text) in run.chain(all) { div { dt { (label) } dd.text { (text) } } }
            }
        }
    }

    fn totals(&self) -> Markup {
        let tile = |label: &str, figure: String, note: Markup| {
            html! { div { dt { (label) } dd { (figure) } dd.note { (note) } } }
        };
        let counted = |label: &str, all: u64, verified: u64| {
            let note = match all - verified {
                _ if all == 0 => html! { "none yet" },
                0 => html! { span.is-verified { "✓ all verified" } },
                found => html! { span.is-found { "* " (show_count(found)) " not verified" } },
            };
            tile(label, show_count(all), note)
        };
        let status = &self.status;
        let replies = status.answered_replies().filter(|(_, reply)| reply.verified).count() as u64;
        let finite = (status.finite_p_positions, status.verified_finite_p_positions);
        let searched = show_seconds(status.core_seconds);
        html! {
            dl.totals {
                (counted("Replies answered", status.sample().answered_replies, replies))
                (counted("P-positions, gcd above 1", status.p_positions, status.verified_p_positions))
                (counted("P-positions by finite search", finite.0, finite.1))
                (counted("Tablebase blocks", status.blocks, status.verified_blocks))
                (tile("Time searched", searched, html! { "summed over all cores" }))
            }
        }
    }
}

/// Stands in for a section that has nothing to show.
fn placeholder(text: impl maud::Render) -> Markup {
    html! { p.empty { (text) } }
}
