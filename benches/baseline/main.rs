//! The engines at their plainest, to time `sylver` against and to cross-check it. They use one thread,
//! keep everything in memory, and share no code with it.

mod columns;
mod cone;
mod kunz;
mod plain;

use std::process::ExitCode;

const USAGE: &str = "usage: baseline plain NUMBER... | baseline cone ROWS NUMBER... | baseline columns LAST_MOVE NUMBER...";

fn main() -> ExitCode {
    let mut arguments = std::env::args().skip(1);
    let name = arguments.next().unwrap_or_default();
    let numbers: Vec<usize> =
        arguments.map(|n| n.parse()).collect::<Result<_, _>>().unwrap_or_default();
    let ascending = |numbers: &[usize]| {
        Vec::from_iter(std::collections::BTreeSet::from_iter(numbers.iter().copied()))
    };
    match (name.as_str(), &numbers[..]) {
        ("plain", [_, ..]) => plain::run(&ascending(&numbers)),
        ("cone", [rows, position @ ..]) if !position.is_empty() => {
            cone::run(*rows, &ascending(position))
        }
        ("columns", [last_move, position @ ..]) if !position.is_empty() => {
            columns::run(*last_move, position)
        }
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    }
    ExitCode::SUCCESS
}
