//! The checker: the only code that makes a result verified. docs/refereeing.md is its guide.
//!
//! It sees the record formats and nothing of the engines, and it trusts no input. A false piece gives the
//! error `Rejected`. A piece beyond its limits gives `TooLarge`, which says nothing of whether it is true.
//!
//! The terms *half*, *core*, *shape*, *row*, *cell* and *block* are defined in docs/mathematics.md.
//! Throughout, H is a half or a core, f its Frobenius number and m its multiplicity. The *place* of a shape
//! is its index in the order of shapes.

mod additions;
mod bits;
mod block;
mod cases;
mod cells;
mod claim;
mod evidence;
mod finite;
mod gcd3;
mod journal;
mod keys;
mod listing;
mod moves;
mod needs;
mod play;
mod semigroup;
mod shapes;
mod statement;
mod strategy;
mod theorems;

use crate::error::Error;
use crate::format::name::Engine;

pub use block::{BlockChecker, children, genus};
pub use cells::unpack;
pub use claim::{ClaimChecker, Used};
pub use journal::JournalChecker;
pub use listing::{for_each_member, for_each_p_cell, last_row_of_genus};
pub use needs::Needs;
pub use statement::{Progression, Statement};
pub use strategy::{StrategyAnswer, StrategyEntry};
pub use theorems::{Theorem, lemmas};

/// Returns a rejection with the given reason unless the condition holds.
macro_rules! require {
    ($condition:expr, $($reason:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err(crate::error::Error::Rejected(format!($($reason)+)));
        }
    };
}
use require;

/// Puts `words` before the reason for a rejection.
fn after_words(words: String) -> impl FnOnce(Error) -> Error {
    move |error| match error {
        Error::Rejected(reason) => Error::Rejected(words + &reason),
        other => other,
    }
}

/// The name of a block, as messages give it.
pub fn block_name(engine: Engine, core: &[u32]) -> String {
    match engine {
        Engine::Gcd2 => format!("the half {}", name(core)),
        Engine::Gcd3 => format!("the block of 3·{}", name(core)),
    }
}

fn too_large(what: &str, need: u64, allowed: u64) -> Error {
    let [need, allowed] = [need, allowed].map(crate::units::show_size);
    let message =
        format!("checking {what} needs {need} of memory, and --memory leaves it {allowed}");
    Error::TooLarge(message)
}

/// Formats generators as `{a,b,c}` for a message, cut short if the list is long.
pub fn name(generators: &[u32]) -> String {
    const SHOWN: usize = 70;
    let numbers: Vec<String> = generators.iter().take(SHOWN).map(u32::to_string).collect();
    format!("{{{}{}}}", numbers.join(","), if generators.len() > SHOWN { ",…" } else { "" })
}
