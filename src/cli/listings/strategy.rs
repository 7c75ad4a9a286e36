//! Prints the whole strategy of `sylver responses --recursive`.

use crate::export::grid::{Grid, GridFormat, GridLayout};
use crate::position::theorems::is_paired;
use crate::questions::outline::Family;
use crate::questions::whole_strategy::NumberedPosition;
use crate::units::{show_counted, show_list, trust_name};
use crate::verify::StrategyAnswer;
use std::io::{Result, Write};

/// A line of text is broken before it has so many characters.
const TEXT_WIDTH: usize = 96;

const HOW_TO_READ: &str = "In each position the second player answers the move m with a, which leads to position j. \
    That is written m→a (j). Who cannot move loses.";

const ON_PAIRING: &str = "A paired position holds 8, 12 and both or neither of each pair: 2 and 3, 4 and 6, 4k+1 and \
    4k+3, 8k+2 and 8k+6. Answering each move with its mate leaves it paired.";

const ON_PERIODS: &str = "The families of a periodic position lead to infinitely many finite P-positions, which are \
    not listed. They rest on a period that was found by computer.";

const ON_FAMILIES: &str =
    "In a family, k is 0, 1, 2 and so on, and x is any such move that is legal.";

pub struct PrintedStrategy<'a> {
    pub positions: &'a [NumberedPosition],
    pub is_verified: bool,
}

impl PrintedStrategy<'_> {
    pub fn write_json(&self, output: &mut dyn Write) -> Result<()> {
        #[derive(serde::Serialize)]
        struct StrategyJson<'a> {
            position: &'a [u32],
            outcome: &'static str,
            verified: bool,
            p_positions: &'a [NumberedPosition],
        }
        let position = self.positions[0].position.generators();
        let line = StrategyJson {
            position,
            outcome: "P",
            verified: self.is_verified,
            p_positions: self.positions,
        };
        writeln!(output, "{}", serde_json::to_string(&line)?)
    }

    pub fn write(&self, format: GridFormat, output: &mut dyn Write) -> Result<()> {
        let rows = match format {
            GridFormat::Text => {
                return self.text().iter().try_for_each(|line| writeln!(output, "{line}"));
            }
            _ if format.is_for_programs() => self.row_for_each_move(),
            _ => self.row_for_each_position(),
        };
        let title =
            format!("A winning strategy in {} of Sylver coinage", self.positions[0].position);
        Grid { title, layout: GridLayout::List, rows, notes: self.notes() }.write(format, output)
    }

    fn notes(&self) -> Vec<String> {
        let any = |test: fn(&NumberedPosition) -> bool| self.positions.iter().any(test);
        let moves = self.positions.iter().map(|it| it.responses.len() as u64).sum();
        let headline = format!(
            "{} is P ({}), by {} with {}.",
            self.positions[0].position,
            trust_name(self.is_verified),
            show_counted(self.positions.len() as u64, "P-position"),
            show_counted(moves, "move")
        );
        let notes = [
            Some(HOW_TO_READ),
            any(|it| is_paired(&it.position)).then_some(ON_PAIRING),
            any(NumberedPosition::is_periodic).then_some(ON_PERIODS),
            any(|it| it.families.iter().any(|family| family.progression.is_some()))
                .then_some(ON_FAMILIES),
        ];
        [headline].into_iter().chain(notes.into_iter().flatten().map(String::from)).collect()
    }

    fn text(&self) -> Vec<String> {
        let mut lines = self.notes();
        lines.push(String::new());
        for entry in self.positions {
            lines.push(format!("{}. {}", entry.number, label(entry)));
            let first_line = lines.len();
            for phrase in phrases(entry) {
                match lines[first_line..].last_mut() {
                    Some(line) if line.chars().count() + phrase.chars().count() < TEXT_WIDTH => {
                        *line += &format!(", {phrase}")
                    }
                    _ => lines.push(format!("    {phrase}")),
                }
            }
        }
        lines
    }

    fn row_for_each_position(&self) -> Vec<Vec<String>> {
        let header = ["no.", "position", "moves and answers"].map(String::from).into();
        let row =
            |it: &NumberedPosition| vec![it.number.to_string(), label(it), show_list(phrases(it))];
        [header].into_iter().chain(self.positions.iter().map(row)).collect()
    }

    fn row_for_each_move(&self) -> Vec<Vec<String>> {
        let header = ["number", "position", "move", "answer", "leads_to", "verified"];
        let mut rows = vec![header.map(String::from).into()];
        for entry in self.positions {
            let singles = entry.responses.iter().map(|it| {
                [it.first_move.to_string(), it.answer.to_string(), show_list(it.leads_to)]
            });
            let families =
                entry.families.iter().map(|it| [it.moves.clone(), it.rule.clone(), String::new()]);
            let none = phrases(entry).is_empty().then(Default::default);
            let start = [entry.number.to_string(), entry.position.to_string()];
            let row =
                |cells: [String; 3]| [&start[..], &cells, &[self.is_verified.to_string()]].concat();
            rows.extend(singles.chain(families).chain(none).map(row));
        }
        rows
    }
}

fn label(entry: &NumberedPosition) -> String {
    let kind = match &entry.position {
        position if position.generators() == [2, 3] => ", with no move left",
        position if is_paired(position) => ", paired",
        _ if entry.is_periodic() => ", periodic",
        _ => "",
    };
    format!("{}{kind}", entry.position)
}

/// Each move or family, with its answer.
fn phrases(entry: &NumberedPosition) -> Vec<String> {
    let single = |StrategyAnswer { first_move, answer, leads_to }: &StrategyAnswer| {
        format!(
            "{first_move}→{answer}{}",
            leads_to.map_or(String::new(), |number| format!(" ({number})"))
        )
    };
    let family = |Family { moves, rule, progression, .. }: &Family| match progression {
        Some(_) => format!("{moves} → {rule}"),
        None => format!("{moves}: {rule}"),
    };
    entry.responses.iter().map(single).chain(entry.families.iter().map(family)).collect()
}
