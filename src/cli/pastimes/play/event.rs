//! What a game tells its player, as JSON and in words.

use crate::games::play::{Advice, Board, MoveVerdict, Term};
use crate::units::{show_count, show_list};
use serde::Serialize;
use std::fmt;

const RULES: &str = "\
Take turns to name a number above 1 that is not a sum of those named so far. Who cannot move loses.
Type a number, or: hint, undo (your last move), moves (a longer list), help, quit.";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Participant {
    You,
    Engine,
}

impl Participant {
    pub fn other(self) -> Self {
        if self == Participant::You { Participant::Engine } else { Participant::You }
    }
}

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "lowercase")]
pub enum PlayEvent {
    /// It is the user's turn.
    Turn {
        position: Vec<u32>,
        gcd: u32,
        /// The least of the legal multiples of the gcd.
        moves: Vec<u64>,
        move_count: u64,
    },
    /// The engine has moved.
    Move(Advice),
    Hint(Advice),
    Illegal {
        #[serde(rename = "move")]
        number: u32,
        sum: Vec<Term>,
    },
    Error {
        reason: String,
    },
    Help,
    End {
        winner: Participant,
        can_undo: bool,
    },
}

impl PlayEvent {
    pub fn turn(board: &Board, most_moves: usize) -> Self {
        let (moves, move_count) = board.legal_multiples();
        PlayEvent::Turn {
            position: board.position.generators().to_vec(),
            gcd: board.position.gcd(),
            moves: moves.take(most_moves).collect(),
            move_count,
        }
    }
}

impl fmt::Display for PlayEvent {
    fn fmt(&self, to: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            PlayEvent::Turn { position, gcd, moves, move_count } => {
                let name = show_list(position).replace(' ', "");
                write!(
                    to,
                    "\nPosition {{{name}}}. You may name {}",
                    legal(*gcd, moves, *move_count)
                )
            }
            PlayEvent::Move(Advice { number, verdict, reason }) => {
                let outlook = match verdict {
                    MoveVerdict::Wins => "That is a winning move",
                    MoveVerdict::Loses => "You can win",
                    MoveVerdict::Conditional => "It goes by an assumption",
                    MoveVerdict::Cited => "That answer is cited",
                    MoveVerdict::Guess => "It is guessing",
                };
                write!(to, "The engine names {number}. {outlook}: {reason}.")
            }
            PlayEvent::Hint(Advice { number, verdict, reason }) => match verdict {
                MoveVerdict::Wins => write!(to, "Hint: {number} wins, as {reason}."),
                MoveVerdict::Loses => {
                    write!(
                        to,
                        "Hint: every move loses, as {reason}. {number} keeps the game going."
                    )
                }
                MoveVerdict::Conditional => {
                    write!(to, "Hint: {number}, going by an assumption: {reason}.")
                }
                MoveVerdict::Cited => write!(to, "Hint: {number}, as cited: {reason}."),
                MoveVerdict::Guess => write!(to, "Hint: {number}, but that is a guess: {reason}."),
            },
            PlayEvent::Illegal { number, sum } => match sum[..] {
                [Term { times: 1, .. }] => write!(to, "{number} has been named already."),
                _ => {
                    let terms = Vec::from_iter(sum.iter().map(show_term)).join(" + ");
                    write!(to, "{number} cannot be named: {number} = {terms}.")
                }
            },
            PlayEvent::Error { reason } => write!(to, "error: {reason}"),
            PlayEvent::Help => to.write_str(RULES),
            PlayEvent::End { winner, can_undo } => {
                let result = match winner {
                    Participant::You => "The engine has no move: you win.",
                    Participant::Engine => "You have no move: the engine wins.",
                };
                let offer = if *can_undo { " Type undo or quit." } else { "" };
                write!(to, "\nPosition {{2,3}}. {result}{offer}")
            }
        }
    }
}

fn show_term(&Term { times, number }: &Term) -> String {
    if times == 1 { number.to_string() } else { format!("{times}×{number}") }
}

fn legal(gcd: u32, moves: &[u64], count: u64) -> String {
    let mut list = show_list(moves);
    if (moves.len() as u64) < count {
        list += &format!(", … ({} in all)", show_count(count));
    }
    match (gcd, count) {
        (0, _) => "any number above 1.".into(),
        (1, _) => format!("{list}."),
        (_, 0) => format!("any number above 1 that {gcd} does not divide."),
        _ => format!("any number above 1 that {gcd} does not divide, or {list}."),
    }
}
