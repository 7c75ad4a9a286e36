//! `sylver play`.

mod event;
mod keyboard;

use crate::campaign::{Campaign, Settings};
use crate::cli::common::{one_position, say, say_json};
use crate::cli::signals::stop_on_signals;
use crate::cli::{Common, Exit, setup};
use crate::error::{Error, Result};
use crate::games::play::{Advice, Board};
use crate::position::{Position, parse_numbers};
use crate::stop::Stop;
use event::{Participant, PlayEvent};
use keyboard::Keyboard;
use std::time::Duration;

const HELP: &str = "\
Examples:
  sylver play                        from the start; you name the first number
  sylver play 9,11 --engine-first
  sylver play 16,26 --time 30s       the engine may think for longer
  echo hint | sylver play 5,7 --json

At the prompt, type a number, or hint, undo, moves, help or quit.

Limits: a move is from 2 to 2,000,000,000, and a position's least number is at most 262,144 times \
its gcd. --time applies to each move and hint, and is 2s by default. Where that is too short to \
decide, the engine says that it is guessing.";

const DEFAULT_THINKING_TIME: Duration = Duration::from_secs(2);

/// How many legal moves are listed at each turn, and how many on request.
const MOVES_AT_A_TURN: usize = 60;
const MOVES_ON_REQUEST: usize = 10_000;

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Arguments {
    /// The position to start from [default: the start of the game]
    #[arg(value_name = "POS", allow_negative_numbers = true)]
    position: Vec<String>,
    /// Let the engine make the first move
    #[arg(long)]
    engine_first: bool,
}

pub fn run(arguments: Arguments, common: &Common) -> Result<Exit> {
    let board = Board::new(match &arguments.position[..] {
        [] => Position::default(),
        words => one_position(words)?,
    })?;
    let stop = stop_on_signals()?;
    // Progress bars would draw over the prompt.
    let quiet = Common { quiet: true, ..common.clone() };
    let (campaign, _) = setup::for_questions(&quiet, Settings::default())?;
    let mut game = GameInPlay {
        board,
        earlier: vec![],
        campaign,
        stop,
        thinking_time: common.time.unwrap_or(DEFAULT_THINKING_TIME),
        is_json: common.json,
        is_over: false,
    };
    let played =
        game.play(if arguments.engine_first { Participant::Engine } else { Participant::You });
    played.and(game.campaign.close()).map(|()| Exit::Done)
}

struct GameInPlay {
    board: Board,
    /// The position before each of the user's moves.
    earlier: Vec<Position>,
    campaign: Campaign,
    stop: Stop,
    thinking_time: Duration,
    is_json: bool,
    is_over: bool,
}

impl GameInPlay {
    fn play(&mut self, first: Participant) -> Result<()> {
        if !self.is_json {
            self.show(PlayEvent::Help)?;
        }
        self.pass_to(first)?;
        let keyboard = Keyboard::open(!self.is_json)?;
        // A finished game stays open for as long as a move can be taken back.
        while !(self.is_over && self.earlier.is_empty())
            && let Some(line) = keyboard.next_line(&self.stop)?
        {
            let obeyed = match line.trim().to_lowercase().as_str() {
                "" => Ok(()),
                "quit" | "q" | "exit" => break,
                "help" | "?" => self.show(PlayEvent::Help),
                "undo" | "u" => self.undo(),
                _ if self.is_over => Err(Error::Input("the game is over: undo or quit".into())),
                "hint" | "h" => self.hint(),
                "moves" | "m" => self.show(PlayEvent::turn(&self.board, MOVES_ON_REQUEST)),
                _ => self.name(&line),
            };
            match obeyed {
                Err(Error::Input(reason)) => self.show(PlayEvent::Error { reason })?,
                other => other?,
            }
        }
        Ok(())
    }

    fn show(&self, event: PlayEvent) -> Result<()> {
        if self.is_json { say_json(&event) } else { say(&event.to_string()) }
    }

    /// Goes on until it is the user's turn or the game is over.
    fn pass_to(&mut self, player: Participant) -> Result<()> {
        self.is_over = self.board.is_over();
        if self.is_over {
            let can_undo = !self.earlier.is_empty();
            return self.show(PlayEvent::End { winner: player.other(), can_undo });
        }
        if player == Participant::You {
            return self.show(PlayEvent::turn(&self.board, MOVES_AT_A_TURN));
        }
        let Some(advice) = self.think()? else { return Ok(()) };
        self.board = self.board.after(advice.number)?;
        self.show(PlayEvent::Move(advice))?;
        self.pass_to(Participant::You)
    }

    /// The engine's advice on the position, or `None` if a signal cut the thinking short, which also ends
    /// the game.
    fn think(&mut self) -> Result<Option<Advice>> {
        let stop = self.stop.within(Some(self.thinking_time));
        let advice = Advice::on(&self.board, &mut self.campaign, &stop)?;
        Ok((!stop.signalled()).then_some(advice))
    }

    fn hint(&mut self) -> Result<()> {
        self.think()?.map_or(Ok(()), |advice| self.show(PlayEvent::Hint(advice)))
    }

    fn name(&mut self, line: &str) -> Result<()> {
        let numbers =
            parse_numbers(line).map_err(|error| match line.contains(char::is_numeric) {
                true => error,
                false => Error::Input(format!("{error}, nor hint, undo, moves, help or quit")),
            })?;
        let [number] = numbers[..] else {
            return Err(Error::Input("name one number, without separators".into()));
        };
        // This refuses a number that is out of range.
        Position::new(&numbers)?;
        if let Some(sum) = self.board.as_sum(number) {
            return self.show(PlayEvent::Illegal { number, sum });
        }
        let next = self.board.after(number)?;
        self.earlier.push(std::mem::replace(&mut self.board, next).position);
        self.pass_to(Participant::Engine)
    }

    fn undo(&mut self) -> Result<()> {
        let nothing = || Error::Input("you have made no move to take back".into());
        self.board = Board::new(self.earlier.pop().ok_or_else(nothing)?)?;
        self.pass_to(Participant::You)
    }
}
