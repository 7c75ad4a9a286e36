//! `sylver check`.

use super::claims::UncheckedColumns;
use super::common::{NamingOption, say, say_json, warn};
use super::feed::Feed;
use super::questions::Questions;
use super::signals::stop_on_signals;
use super::{Common, Exit, setup};
use crate::campaign::Settings;
use crate::error::{Error, Result};
use crate::input::{Claimed, InputRow, name_of};
use crate::position::{Outcome, Position};
use crate::questions::implied::{Examined, Implied};
use crate::questions::{self, Assertion, Ruling};
use crate::stop::Stop;
use crate::units::show_count;
use std::collections::BTreeMap;
use std::path::PathBuf;

const HELP: &str = "\
Examples:
  sylver check table.csv --time 5s         columns `position`, and `outcome` or `winning_move`
  sylver check p-positions.txt --claim P   a plain list
  echo '{5,7}: N [9]' | sylver check -     refuted: 9 loses, and 8 wins

A row that names moves claims that each of them wins, and not that no other does. --time is for \
each row. A row with the column `assumes` claims only what follows if no move coprime to 3 wins in \
those positions. Both confirming and refuting rest on the checker.

Exit codes: 1 a row is refuted; else 2 one is unreadable; else 3 one is unknown; else 0.";

const RULINGS: [(Ruling, &str, Exit); 4] = [
    (Ruling::Confirmed, "confirmed", Exit::Done),
    (Ruling::Unknown, "unknown", Exit::Unknown),
    (Ruling::Unreadable, "unreadable", Exit::Error),
    (Ruling::Refuted, "refuted", Exit::VerificationFailed),
];

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Arguments {
    /// A table or list of positions with their claims. `-` is standard input
    file: PathBuf,
    /// The outcome for rows that state none
    #[arg(long, value_enum, ignore_case = true, value_name = "P|N", hide_possible_values = true)]
    claim: Option<DefaultOutcome>,
    #[command(flatten)]
    naming: NamingOption,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum DefaultOutcome {
    P,
    N,
}

#[derive(serde::Serialize)]
struct RulingJson<'a> {
    line: usize,
    input: &'a str,
    position: Option<&'a [u32]>,
    verdict: Ruling,
    reason: &'a str,
}

pub fn run(arguments: Arguments, common: &Common) -> Result<Exit> {
    let mut checking = TableCheck {
        common,
        questions: Questions::new(common, Settings::default())?,
        stop: stop_on_signals()?,
        default: arguments.claim.map(|claim| match claim {
            DefaultOutcome::P => Outcome::P,
            DefaultOutcome::N => Outcome::N,
        }),
        counts: BTreeMap::new(),
        unchecked: UncheckedColumns::default(),
    };
    let rows = Feed::of_rows(arguments.file.clone(), arguments.naming.naming())?;
    let checked = checking.all(&rows);
    let (closed, name) = (checking.questions.close(), name_of(&arguments.file).display());
    let worst = checking.counts.keys().last().copied();
    let least = match checked {
        Ok(()) if worst.is_none() => {
            return Err(Error::Input(format!("{name} holds no positions")));
        }
        Ok(()) => Ruling::Confirmed,
        // Other commands end with 0 on a closed pipe, which here would pass for a verdict.
        Err(Error::Io { source, .. }) if source.kind() == std::io::ErrorKind::BrokenPipe => {
            Ruling::Unknown
        }
        Err(Error::Stopped) => {
            warn(&format!("stopped by a signal, with the rest of {name} not tried"));
            Ruling::Unknown
        }
        Err(error) => return Err(error),
    };
    closed?;
    let count = |(ruling, word, _): &(Ruling, &str, Exit)| {
        format!("{} {word}", show_count(checking.counts.get(ruling).copied().unwrap_or(0)))
    };
    if !common.quiet {
        let counts = Vec::from_iter(RULINGS.iter().map(count)).join(", ");
        warn(&format!("{counts}{}", checking.unchecked));
    }
    Ok(RULINGS[worst.map_or(least, |worst| worst.max(least)) as usize].2)
}

struct TableCheck<'a> {
    common: &'a Common,
    questions: Questions<'a>,
    stop: Stop,
    default: Option<Outcome>,
    counts: BTreeMap<Ruling, u64>,
    unchecked: UncheckedColumns,
}

impl TableCheck<'_> {
    fn all(&mut self, rows: &Feed<InputRow>) -> Result<()> {
        while let Some(row) = rows.next(&self.stop)? {
            let (subject, (verdict, reason)) = match (&row.position, &row.claim) {
                (Ok(position), Ok(claim)) => self.rule_on(position, claim)?,
                (Err(error), _) | (_, Err(error)) => {
                    (String::new(), (Ruling::Unreadable, error.to_string()))
                }
            };
            row.claim.iter().for_each(|claim| self.unchecked.note(claim));
            *self.counts.entry(verdict).or_default() += 1;
            let position = row.position.as_ref().ok().map(Position::generators);
            if self.common.json {
                say_json(&RulingJson {
                    line: row.line,
                    input: &row.input,
                    position,
                    verdict,
                    reason: &reason,
                })?;
            } else {
                say(&format!(
                    "line {}: {subject}{}: {reason}",
                    row.line, RULINGS[verdict as usize].1
                ))?;
            }
        }
        Ok(())
    }

    /// Rules on one row. Returns the claim in words, and the ruling with its reason.
    fn rule_on(
        &mut self,
        position: &Position,
        claim: &Claimed,
    ) -> Result<(String, (Ruling, String))> {
        let (stop, time) = (&self.stop, self.common.time);
        if let Some(implied) = Implied::of(claim, self.default) {
            let examined =
                self.questions.ask(|it| implied.examine(it, position, &stop.within(time)))?;
            let ruling = match examined {
                Examined::Follows(_) => (
                    Ruling::Confirmed,
                    "the implication is verified, and its assumptions are not proved".into(),
                ),
                Examined::HoldsOutright(reason) => {
                    (Ruling::Confirmed, format!("it needs no assumption: {reason}"))
                }
                Examined::NotShown(ruling, reason) => (ruling, reason),
            };
            return Ok((format!("{position} {implied} is "), ruling));
        }
        let Some(assertion) = Assertion::of(claim).or(self.default.map(Assertion::Outcome)) else {
            let reason = format!(
                "it claims nothing of {position}; for a list of P-positions, add --claim P"
            );
            return Ok((String::new(), (Ruling::Unreadable, reason)));
        };
        let ruling = self.questions.ask(|campaign| {
            if claim.moves.is_empty() {
                setup::tell_if_open_problem(campaign, position);
            }
            questions::judge(campaign, position, assertion, &stop.within(time))
        })?;
        Ok((format!("{position} {assertion} is "), ruling))
    }
}
