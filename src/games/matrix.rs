//! The L/R matrix game: a sum of Blue-Red Hackenbush stalks, one to a row.

use crate::error::{Error, Result};
use crate::stop::Stop;
use crate::units::show_count;
use num_bigint::{BigInt, Sign};
use rayon::prelude::*;
use std::fmt;
use std::str::FromStr;

const MAX_ROWS: usize = 10_000;
const MAX_COLUMNS: usize = 100_000;
const MAX_CELLS: usize = 10_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Player {
    Left,
    Right,
}

/// A move, given by the cell at which it cuts its row. Rows and columns count from 1, blanks included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Move {
    pub row: u32,
    pub column: u32,
}

/// The value of a game, which is `numerator / 2^exponent`. A positive value favours Left.
#[derive(Clone, Debug, Default)]
pub struct Value {
    numerator: BigInt,
    exponent: usize,
}

impl Value {
    /// The value of one row. Letters of its opening run weigh 1, and later ones 1/2, 1/4, …
    fn of_stalk(row: &[Option<Player>]) -> Self {
        let letters: Vec<Player> = row.iter().flatten().copied().collect();
        let run = letters.iter().take_while(|&&letter| letter == letters[0]).count();
        let (whole, halves) = letters.split_at(run);
        let weigh = |player| {
            let bits: Vec<u8> = halves.iter().map(|&letter| u8::from(letter == player)).collect();
            let fraction = BigInt::from_radix_be(Sign::Plus, &bits, 2).expect("bits are below 2");
            let whole = if whole.first() == Some(&player) { run } else { 0 };
            (BigInt::from(whole) << halves.len()) + fraction
        };
        Value { numerator: weigh(Player::Left) - weigh(Player::Right), exponent: halves.len() }
    }

    fn plus(&self, other: &Value) -> Self {
        let exponent = self.exponent.max(other.exponent);
        let scaled = |value: &Value| &value.numerator << (exponent - value.exponent);
        Value { numerator: scaled(self) + scaled(other), exponent }
    }

    fn negated(self) -> Self {
        Value { numerator: -self.numerator, ..self }
    }

    /// The player who wins no matter who starts. `None` for the value zero, where the second player wins.
    pub fn winner(&self) -> Option<Player> {
        match self.numerator.sign() {
            Sign::Plus => Some(Player::Left),
            Sign::Minus => Some(Player::Right),
            Sign::NoSign => None,
        }
    }
}

/// Shows the value in lowest terms, such as `-7/4` or `3`.
impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let twos = self.numerator.trailing_zeros().map_or(usize::MAX, |twos| twos as usize);
        let cancelled = twos.min(self.exponent);
        write!(formatter, "{}", &self.numerator >> cancelled)?;
        match self.exponent - cancelled {
            0 => Ok(()),
            exponent => write!(formatter, "/{}", BigInt::from(1) << exponent),
        }
    }
}

/// Rows of letters and blanks.
#[derive(Clone, Debug)]
pub struct MatrixBoard(Vec<Vec<Option<Player>>>);

impl MatrixBoard {
    pub fn cells(&self) -> usize {
        self.0.iter().map(Vec::len).sum()
    }

    pub fn value(&self) -> Value {
        self.0.par_iter().map(|row| Value::of_stalk(row)).reduce(Value::default, |a, b| a.plus(&b))
    }

    /// The moves with which `player` wins when starting, in reading order.
    pub fn winning_moves(&self, player: Player, stop: &Stop) -> Result<Vec<Move>> {
        let total = self.value();
        let in_row = |(index, row): (usize, &Vec<Option<Player>>)| {
            stop.check()?;
            let others = total.plus(&Value::of_stalk(row).negated());
            let own: Vec<usize> =
                (0..row.len()).filter(|&cell| row[cell] == Some(player)).collect();
            // The later the cut, the better for the player who makes it.
            let losing = own.partition_point(|&cell| {
                let left = others.plus(&Value::of_stalk(&row[..cell]));
                left.winner().is_some_and(|winner| winner != player)
            });
            let name = |&cell: &usize| Move { row: index as u32 + 1, column: cell as u32 + 1 };
            Ok(own[losing..].iter().map(name).collect())
        };
        let rows: Result<Vec<Vec<Move>>> = self.0.par_iter().enumerate().map(in_row).collect();
        Ok(rows?.concat())
    }
}

impl FromStr for MatrixBoard {
    type Err = Error;

    /// Rows end at `;` or a line end. Blank lines and `#` comments are skipped.
    fn from_str(text: &str) -> Result<Self> {
        let lines = || {
            let lines = text.lines().filter_map(|line| line.split('#').next());
            lines.filter(|line| !line.trim().is_empty())
        };
        let has_lone_cells = |line: &str| {
            line.trim().trim_end_matches(';').contains(';')
                && line.split(';').all(|row| row.trim().trim_matches('"').len() <= 1)
        };
        if lines().count() > 1 && lines().all(has_lone_cells) {
            let cause =
                "`;` separates rows; put commas, tabs or nothing between the cells of a row";
            return Err(Error::Input(cause.into()));
        }
        let over = |limit: usize, what: &str| {
            Error::Input(format!("a board may have at most {} {what}", show_count(limit as u64)))
        };
        let (mut rows, mut cells) = (vec![], 0);
        for row in lines().flat_map(|line| line.split(';')) {
            let row = parse_row(row)
                .map_err(|cause| Error::Input(format!("row {}: {cause}", rows.len() + 1)))?;
            cells += row.len();
            match row.len() {
                0 => {}
                length if length > MAX_COLUMNS => return Err(over(MAX_COLUMNS, "cells in a row")),
                _ if rows.len() == MAX_ROWS => return Err(over(MAX_ROWS, "rows")),
                _ if cells > MAX_CELLS => return Err(over(MAX_CELLS, "cells")),
                _ => rows.push(row),
            }
        }
        if rows.is_empty() {
            return Err(Error::Input("the board is empty; write * for a blank one".into()));
        }
        Ok(MatrixBoard(rows))
    }
}

/// Reads `L*R`, `L * R`, or a spreadsheet's `L,,R`.
fn parse_row(text: &str) -> Result<Vec<Option<Player>>, String> {
    let text = text.replace('"', "");
    let text = text.trim_end_matches(|c: char| c.is_whitespace() || c == ',');
    let words = || text.split(|c: char| c.is_whitespace() || c == ',').filter(|w| !w.is_empty());
    let letters: String = if words().nth(1).is_none() && words().any(|word| word.len() > 1) {
        words().collect()
    } else if text.contains([',', '\t']) {
        text.split([',', '\t']).map(str::trim).map(|c| if c.is_empty() { "*" } else { c }).collect()
    } else {
        text.split_whitespace().collect()
    };
    let cell = |(index, letter): (usize, char)| match letter {
        'L' | 'l' => Ok(Some(Player::Left)),
        'R' | 'r' => Ok(Some(Player::Right)),
        '*' => Ok(None),
        _ => Err(format!("`{}` in column {} is not L, R or *", letter.escape_debug(), index + 1)),
    };
    let row =
        letters.chars().filter(|&c| c != ' ').enumerate().map(cell).collect::<Result<_, _>>()?;
    if words().nth(1).is_some() && words().any(|word| word.len() > 1) {
        return Err("it holds several groups of cells; put `;` between rows".into());
    }
    Ok(row)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(board: &str) -> String {
        board.parse::<MatrixBoard>().unwrap().value().to_string()
    }

    fn played_out(board: &MatrixBoard, player: Player) -> impl Iterator<Item = Move> {
        let opponent = if player == Player::Left { Player::Right } else { Player::Left };
        let cells = (0..board.0.len()).flat_map(|r| (0..board.0[r].len()).map(move |c| (r, c)));
        let wins = move |&(row, column): &(usize, usize)| {
            let mut after = board.clone();
            after.0[row][column..].fill(None);
            board.0[row][column] == Some(player) && played_out(&after, opponent).next().is_none()
        };
        cells.filter(wins).map(|(r, c)| Move { row: r as u32 + 1, column: c as u32 + 1 })
    }

    #[test]
    fn values_are_in_lowest_terms() {
        for (board, expected) in [
            ("*LRR*", "1/4"),
            ("RL*LL", "-1/8"),
            ("RLLLL", "-1/16"),
            ("LLR", "3/2"),
            ("LRL", "3/4"),
            ("RRLR", "-7/4"),
            ("LR;R", "-1/2"),
            ("LRRL;RLLR", "0"),
            ("LR;LR;L", "2"),
            ("*", "0"),
        ] {
            assert_eq!(value(board), expected, "{board}");
        }
        let long = format!("L{}", "R".repeat(9999));
        assert_eq!(value(&long), format!("1/{}", BigInt::from(2).pow(9999)));
    }

    #[test]
    fn agrees_with_play() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let cells = [None, Some(Player::Left), Some(Player::Right)];
            let mut row = || (0..random.usize(1..6)).map(|_| cells[random.usize(..3)]).collect();
            let board = MatrixBoard(vec![row(), row(), row()]);
            for player in [Player::Left, Player::Right] {
                let expected: Vec<Move> = played_out(&board, player).collect();
                assert_eq!(board.winning_moves(player, &Stop::default()).unwrap(), expected);
                assert_eq!(board.value().winner() == Some(player), !expected.is_empty());
            }
        }
    }

    #[test]
    fn reads_boards_as_people_write_them() {
        let expected = "*LR;R*L".parse::<MatrixBoard>().unwrap().0;
        for text in
            ["# two rows\n*lr\n\n r*l ;", "* L R\nR * L", ",L,R,\n\"R\",,L\n,,", "\tL\tR\nR\t*\tL"]
        {
            assert_eq!(text.parse::<MatrixBoard>().unwrap().0, expected, "{text}");
        }
        for (text, cause) in [
            ("LR;LX", "row 2: `X` in column 2"),
            ("LR RL", "between rows"),
            ("L;R\nR;L", "separates rows"),
            (" ", "empty"),
            (&"L".repeat(MAX_COLUMNS + 1), "100,000"),
        ] {
            assert!(
                text.parse::<MatrixBoard>().unwrap_err().to_string().contains(cause),
                "{cause}"
            );
        }
    }
}
