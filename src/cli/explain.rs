//! `sylver explain`.

use super::common::{AnswerOption, one_position, say, say_json};
use super::questions::Questions;
use super::signals::stop_on_signals;
use super::{Common, Exit, setup};
use crate::campaign::Settings;
use crate::campaign::status::Finding;
use crate::error::Result;
use crate::questions::analyse::{MOST_DEPTH, explain};
use crate::questions::{Question, wording};

const HELP: &str = "\
Examples:
  sylver explain 5,7                             each move, and why it wins or loses
  sylver explain 6,9 --depth 2                   with the moves after each move
  sylver explain 15,27 --store night --time 10s  what is known of an open position

It works on the position until that is decided or blocked. The moves then get 10 seconds, or the rest \
of --time, and are shown as unknown if they need more. At most 20,000 are listed. Ctrl-C shows what is \
known so far. The exit code is 3 if the position stays unknown.";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Arguments {
    /// A position, such as 15,27
    #[arg(value_name = "POS", required = true, allow_negative_numbers = true)]
    position: Vec<String>,
    /// How many moves deep to go
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(0..=i64::from(MOST_DEPTH)))]
    depth: u32,
    /// Have the checker accept each outcome
    #[arg(long)]
    verify: bool,
    #[command(flatten)]
    answers: AnswerOption,
}

pub fn run(arguments: Arguments, common: &Common) -> Result<Exit> {
    let (position, stop) = (one_position(&arguments.position)?, stop_on_signals()?);
    let mut questions = Questions::new(common, Settings::default())?;
    let (verify, max_answer) = (arguments.verify, arguments.answers.max_answer);
    let question = Question { verify, max_answer, ..Question::default() };
    let explained = questions.ask(|campaign| {
        setup::tell_if_open_problem(campaign, &position);
        explain(campaign, &position, arguments.depth, question, &stop.within(common.time))
    });
    let closed = questions.close();
    let explained = explained.and_then(|explained| closed.map(|()| explained))?;
    if common.json { say_json(&explained) } else { say(&wording::text(&explained).join("\n")) }?;
    let Finding { outcome, verified, .. } = explained.line.finding;
    Ok(if outcome.is_some() && (verified || !arguments.verify) {
        Exit::Done
    } else {
        Exit::Unknown
    })
}
