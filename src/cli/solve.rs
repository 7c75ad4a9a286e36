//! `sylver solve`.

use super::common::{AnswerOption, NamingOption, group_arguments, say, say_json, warn};
use super::feed::Feed;
use super::questions::Questions;
use super::signals::stop_on_signals;
use super::{Common, Exit, setup};
use crate::campaign::Settings;
use crate::campaign::status::{outcome_name, trust_name};
use crate::error::{Error, Result};
use crate::input::name_of;
use crate::position::{Naming, Position};
use crate::questions::{self, Answer, Question};
use crate::stop::Stop;
use crate::units::{show_counted, show_winners};
use std::path::PathBuf;

const HELP: &str = "\
Examples:
  sylver solve 16,26                     the outcome and a winning move
  sylver solve 9,10,12 --all-moves       every winning move
  sylver solve 8,10,22 6,9 --verify      two positions, checked before they are answered
  sylver solve --file list.csv --time 1m --json

Put braces in quotes, or the shell may take them apart.

Limits: a position has up to 1,000 numbers, each from 2 to 2,000,000,000. A file has up to 64 MiB, \
2,000,000 rows and 64 KiB a line. --time applies to each position.

It starts from the store in sylver-store if there is one, and keeps its work only in a store named \
by --store.";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Arguments {
    /// Positions, such as 16,26 or "{16, 26}". Bare numbers side by side are one position
    #[arg(value_name = "POS", required_unless_present = "file", allow_negative_numbers = true)]
    positions: Vec<String>,
    /// Read positions from a file: one a line, a table with a column `position`, JSON or GAP. `-` is
    /// standard input, where each line of a plain list is answered as it arrives
    #[arg(long, value_name = "FILE")]
    file: Option<PathBuf>,
    #[command(flatten)]
    naming: NamingOption,
    /// List every winning move that can be found
    #[arg(long)]
    all_moves: bool,
    /// Have the checker accept each result before it is printed
    #[arg(long)]
    verify: bool,
    #[command(flatten)]
    answers: AnswerOption,
    /// Which engines may be used
    #[arg(long, value_enum, default_value_t = EngineChoice::Auto)]
    engine: EngineChoice,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum EngineChoice {
    /// Whichever is cheapest
    Auto,
    /// Finite search alone, with no tablebase look-ups
    Finite,
}

pub fn run(arguments: Arguments, common: &Common) -> Result<Exit> {
    let texts = group_arguments(&arguments.positions);
    let naming = arguments.naming.naming();
    let named = texts.iter().map(|text| naming.parse(text)).collect::<Result<Vec<Position>>>()?;
    let settings =
        Settings { use_tablebase: arguments.engine == EngineChoice::Auto, ..Settings::default() };
    let mut answering = Answering {
        question: Question {
            all_moves: arguments.all_moves,
            verify: arguments.verify,
            max_answer: arguments.answers.max_answer,
        },
        stop: stop_on_signals()?,
        common,
        questions: Questions::new(common, settings)?,
        exit: Exit::Done,
    };
    let answered = answering.answer_all(&named, arguments.file, naming);
    answered.and(answering.questions.close()).map(|()| answering.exit)
}

struct Answering<'a> {
    common: &'a Common,
    question: Question,
    stop: Stop,
    questions: Questions<'a>,
    /// The exit code so far. A bad line outranks an unknown outcome.
    exit: Exit,
}

impl Answering<'_> {
    fn answer_all(
        &mut self,
        named: &[Position],
        file: Option<PathBuf>,
        naming: Naming,
    ) -> Result<()> {
        let rows = file.clone().map(|file| Feed::of_positions(file, naming)).transpose()?;
        let next_row = |stop: &Stop| rows.as_ref().map_or(Ok(None), |rows| rows.next(stop));
        // The first row is read now, so that an error in the whole file comes before any answer is printed
        // or any store is made.
        let mut row = match next_row(&self.stop) {
            Err(error) if !matches!(error, Error::Stopped) => return Err(error),
            row => row,
        };
        let name = file.as_deref().map(|path| name_of(path).display());
        if let (Some(name), Ok(None)) = (&name, &row) {
            warn(&format!("warning: {name} holds no positions"));
        }
        for (place, position) in named.iter().enumerate() {
            // After a signal the position in hand is still reported, as unknown.
            if place > 0 && self.stop.signalled() {
                let waiting = named.len() - place;
                self.leave_untried(&show_counted(waiting as u64, "more position"));
                break;
            }
            self.answer(position)?;
        }
        let mut unheeded = name.as_ref();
        loop {
            let has_claim =
                matches!(&row, Ok(Some(row)) if row.claim.as_ref().is_ok_and(|it| !it.is_empty()));
            if let Some(name) = unheeded.take_if(|_| has_claim) {
                warn(&format!(
                    "note: {name} also claims outcomes or moves, which `solve` does not compare with \
                     its own; `sylver check` confirms or refutes them"
                ));
            }
            match row.map(|row| row.map(|row| row.position)) {
                Ok(None) => return Ok(()),
                Ok(Some(Ok(position))) if !self.stop.signalled() => self.answer(&position)?,
                Ok(Some(Err(error))) => {
                    warn(&format!("error: {error}"));
                    self.exit = Exit::Error;
                }
                Ok(Some(Ok(_))) | Err(Error::Stopped) => {
                    name.iter().for_each(|name| self.leave_untried(&format!("the rest of {name}")));
                    return Ok(());
                }
                Err(error) => return Err(error),
            }
            row = next_row(&self.stop);
        }
    }

    fn leave_untried(&mut self, what: &str) {
        warn(&format!("stopped by a signal, with {what} not tried"));
        self.note_unknown();
    }

    fn note_unknown(&mut self) {
        if self.exit == Exit::Done {
            self.exit = Exit::Unknown;
        }
    }

    fn answer(&mut self, position: &Position) -> Result<()> {
        let (question, stop) = (self.question, self.stop.clone());
        let (time, is_json) = (self.common.time, self.common.json);
        let answer = self.questions.ask(|campaign| {
            setup::tell_if_open_problem(campaign, position);
            questions::solve(campaign, position, question, &stop.within(time))
        })?;
        if !answer.settles(question) {
            self.note_unknown();
        }
        if is_json { say_json(&answer) } else { say(&sentence(&answer)) }
    }
}

fn sentence(answer: &Answer) -> String {
    let Answer { position, outcome, winning_moves, reason, .. } = answer;
    if outcome.is_none() {
        return format!("{position} is unknown: {reason}");
    }
    let moves = show_winners(winning_moves, &answer.one_of);
    let period = answer.period.map_or(String::new(), |period| format!(", with period {period}"));
    let trust = trust_name(answer.verified);
    format!("{position} is {}{moves}{period} ({trust}): {reason}", outcome_name(*outcome))
}
